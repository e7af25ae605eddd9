//! What is remembered of an agent session: the owner's task, denied effects, taint and recent risk.
//!
//! Memory changes only by [`Note`]s. They go onto the trail with the flow that caused them, so a
//! process that has not met a session replays them and knows what the last one knew.

mod approval;
mod denial;
mod memory;
mod note;
mod taint;

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use lru::LruCache;

pub use approval::{Approvals, Ticket, digest};
pub use memory::{Memory, Recall};
pub use note::Note;

/// A session that drops out is read from the trail again when it is next seen.
const SESSIONS: NonZeroUsize = NonZeroUsize::new(1024).expect("not zero");

/// The memory of the sessions seen last.
pub struct Sessions(Mutex<LruCache<String, Arc<Memory>>>);

impl Default for Sessions {
    fn default() -> Self {
        Self(Mutex::new(LruCache::sparse(SESSIONS)))
    }
}

impl Sessions {
    /// A session's memory as it is now. `history` gives its notes, oldest first, if it is new here.
    pub fn recall(
        &self,
        session: &str,
        history: impl FnOnce() -> Vec<(Timestamp, Note)>,
    ) -> Arc<Memory> {
        if let Some(memory) = self.lock().get(session) {
            return memory.clone();
        }
        let mut memory = Memory::default();
        for (time, note) in history() {
            memory.apply(time, note);
        }
        self.lock().get_or_insert(session.into(), || Arc::new(memory)).clone()
    }

    /// Adds to a session that has been recalled.
    pub fn add(&self, session: &str, time: Timestamp, notes: Vec<Note>) {
        if let Some(memory) = self.lock().get_mut(session) {
            for note in notes {
                Arc::make_mut(memory).apply(time, note);
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, LruCache<String, Arc<Memory>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests;
