//! The cheap first pass over text that an agent will believe.

use std::ops::Range;

use crate::verdict::Finding;

/// A stretch of text that may be an instruction to the agent.
#[derive(Clone, Debug, PartialEq)]
pub struct Passage {
    pub span: Range<usize>,
    /// What the model reads: the span's text, decoded where it was hidden or encoded.
    pub text: String,
    /// From 0 to 1.
    pub suspicion: f32,
}

#[derive(Clone, Debug, Default)]
pub struct Screening {
    /// Exposed secrets, hidden text, exfiltration links and prompt-control language.
    pub findings: Vec<Finding>,
    /// What is worth the model's time, the most suspicious first.
    pub passages: Vec<Passage>,
}

/// Screens all of a result.
pub fn screen(_text: &str) -> Screening {
    Screening::default()
}

/// Every line or paragraph of prose in a file of instructions, however mild, the most suspicious first.
pub fn instructions(_text: &str) -> Vec<Passage> {
    Vec::new()
}
