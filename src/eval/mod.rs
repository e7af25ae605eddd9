//! Scores Sluice on labelled cases.

pub mod case;
