//! The rules, kept in step with the owner's files, so that a running server needs no restart.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use crate::config::{Config, Home};
use crate::precheck::Rules;

/// Each file of the owner's rules, with its size and time.
type Stamp = Vec<(PathBuf, u64, SystemTime)>;

pub(super) struct Rulebook(Mutex<(Stamp, Arc<Rules>)>);

impl Rulebook {
    pub fn load(home: &Home, config: &Config) -> anyhow::Result<Self> {
        Ok(Self(Mutex::new((stamp(home), Arc::new(Rules::load(home, config)?)))))
    }

    /// A file that was saved with a fault leaves the last good rules in force.
    pub fn current(&self, home: &Home, config: &Config) -> Arc<Rules> {
        let now = stamp(home);
        let (loaded, rules) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if *loaded != now {
            *loaded = now;
            match Rules::load(home, config) {
                Ok(fresh) => *rules = Arc::new(fresh),
                Err(error) => tracing::warn!("keeping the earlier rules: {error:#}"),
            }
        }
        rules.clone()
    }
}

fn stamp(home: &Home) -> Stamp {
    let paths = home.rules().read_dir().into_iter().flatten().flatten().map(|file| file.path());
    let stamps = paths.filter_map(|path| {
        let file = path.metadata().ok()?;
        Some((path, file.len(), file.modified().ok()?))
    });
    stamps.collect()
}
