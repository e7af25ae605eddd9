//! What is remembered of an agent session.
