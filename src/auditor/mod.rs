//! L2: a language model's judgement of a record.

mod record;

pub use record::Record;

use crate::budget::Budget;
use crate::config::{Config, Home};
use crate::verdict::Assessment;

/// Why a judge gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum JudgeError {
    #[error("the model's queue is full")]
    Busy,
    #[error("the model ran out of time")]
    OutOfTime,
    #[error("the payload is too long for the model to read")]
    TooLong,
    #[error("the model failed: {0:#}")]
    Failed(#[from] anyhow::Error),
}

/// A local or shared model.
pub trait Judge: Send + Sync {
    /// One assessment a record, in order. Blocks until they are ready or the budget is spent.
    fn assess(&self, records: &[Record], budget: &Budget) -> Result<Vec<Assessment>, JudgeError>;

    /// Changes whenever the checkpoint, the templates or the head do.
    fn fingerprint(&self) -> String;

    /// The model, readout and device, for people.
    fn describe(&self) -> String;
}

/// Whether a model that is not on this machine may be fetched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Download {
    Allowed,
    Never,
}

/// Loads the configured model onto a thread of its own, behind a bounded queue.
pub fn load(
    _home: &Home,
    _config: &Config,
    _download: Download,
) -> anyhow::Result<std::sync::Arc<dyn Judge>> {
    anyhow::bail!("no model is available")
}
