//! How long a caller will wait, and whether it is still there.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// The HTTP header in which a caller says how many milliseconds it will wait.
pub const TIMEOUT_HEADER: &str = "sluice-timeout-ms";

/// Clones share one cancellation. The default never runs out.
#[derive(Clone, Debug, Default)]
pub struct Budget {
    deadline: Option<Instant>,
    cancelled: Arc<AtomicBool>,
}

impl Budget {
    pub fn within(time: Duration) -> Self {
        Self { deadline: Some(Instant::now() + time), ..Self::default() }
    }

    /// This budget, but over after `time` at the latest.
    pub fn at_most(&self, time: Duration) -> Self {
        let deadline = self.deadline.into_iter().chain([Instant::now() + time]).min();
        Self { deadline, cancelled: self.cancelled.clone() }
    }

    /// The caller has gone.
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// `None` where there is no deadline.
    pub fn remaining(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    pub fn is_spent(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed) || self.remaining() == Some(Duration::ZERO)
    }
}
