//! Reviews a skill package before its first use.
