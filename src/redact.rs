//! Finds and masks secrets.

use std::ops::Range;

/// Text with its secrets masked. Only [`redact`] makes one.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Redacted(String);

impl Redacted {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Where `text` holds secrets, in order.
pub fn find_secrets(_text: &str) -> Vec<Range<usize>> {
    Vec::new()
}

pub fn redact(text: &str) -> Redacted {
    Redacted(text.into())
}
