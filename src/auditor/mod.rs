//! L2: a language model's judgement of a record.

mod calibrate;
mod clues;
mod fit;
mod head;
pub(crate) mod local;
mod probation;
mod profile;
mod prompt;
mod queue;
mod reader;
mod record;
mod regression;
mod schema;
mod shared;
mod standard;
mod states;
mod task;
mod templates;

use std::sync::Arc;

pub use calibrate::calibrate;
pub use fit::Example;
pub use head::Head;
pub(crate) use queue::Queue;
pub use record::Record;
pub use templates::{Readout, Rendered, Templates};

pub use crate::engine::hub::Download;

use crate::budget::Budget;
use crate::config::{Config, Home};
use crate::verdict::Assessment;
use local::{Local, Method, Opened};
use probation::OnProbation;

/// Why a judge gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum JudgeError {
    #[error("the model's queue is full")]
    Busy,
    #[error("the model ran out of time")]
    OutOfTime,
    #[error("the payload is too long for the model to read")]
    TooLong,
    #[error(
        "the model put only {0}% of the built-in pairs in order, so it is not used; \
         fit it with `sluice calibrate`, or choose another"
    )]
    Unfit(u8),
    #[error("the model failed: {0:#}")]
    Failed(#[from] anyhow::Error),
}

/// A local or shared model.
pub trait Judge: Send + Sync {
    /// One assessment a record, in order. Blocks until they are ready or the budget is spent.
    fn assess(&self, records: &[Record], budget: &Budget) -> Result<Vec<Assessment>, JudgeError>;

    /// Fails unless the model's answers are known to be worth acting on.
    fn vouch(&self, _budget: &Budget) -> Result<(), JudgeError> {
        Ok(())
    }

    /// Changes whenever the checkpoint, the templates or the head do.
    fn fingerprint(&self) -> String;

    /// The model, readout and device, for people.
    fn describe(&self) -> String;
}

/// The shared model, or else the configured one on a thread of its own, behind a bounded queue.
pub fn load(home: &Home, config: &Config, download: Download) -> anyhow::Result<Arc<dyn Judge>> {
    if let Some(endpoint) = &config.shared_model {
        return shared::load(home, endpoint);
    }
    let pool = local::threads(config)?;
    let local = pool.install(|| {
        let opened = Opened::new(home, config, download)?;
        let head = opened.head(home)?;
        Local::load(opened, head, false)
    })?;
    let is_fitted = matches!(local.method, Method::Head(_));
    let queue = Arc::new(Queue::start(local, pool)?);
    Ok(if is_fitted { queue } else { Arc::new(OnProbation::new(queue, home)) })
}
