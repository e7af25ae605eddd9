//! The rules, kept in step with the owner's files, so that a running server needs no restart.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use crate::config::{Config, Home};
use crate::precheck::Rules;

/// The coarsest step in which a file system keeps times.
const TICK: Duration = Duration::from_secs(2);

pub(super) struct Rulebook(Mutex<Edition>);

struct Edition {
    listing: Listing,
    rules: Arc<Rules>,
    /// Why the files as they are now are not the ones in force.
    fault: Option<String>,
}

/// The owner's folder of rules and each file in it, as they were `at` some time.
struct Listing {
    at: SystemTime,
    stamps: Vec<(PathBuf, Option<Stamp>)>,
}

/// The size, and the time of the last change.
type Stamp = (u64, SystemTime);

impl Rulebook {
    pub fn load(home: &Home, config: &Config) -> anyhow::Result<Self> {
        let (listing, rules) = (Listing::of(home), Arc::new(Rules::load(home, config)?));
        Ok(Self(Mutex::new(Edition { listing, rules, fault: None })))
    }

    /// Leaves out whatever is broken among the owner's rules, and keeps the fault.
    pub fn load_or_salvage(home: &Home, config: &Config) -> anyhow::Result<Self> {
        Self::load(home, config).or_else(|fault| {
            let (listing, rules) = (Listing::of(home), Arc::new(Rules::salvage(home, config)?));
            Ok(Self(Mutex::new(Edition { listing, rules, fault: Some(format!("{fault:#}")) })))
        })
    }

    pub fn fault(&self, home: &Home, config: &Config) -> Option<String> {
        self.edition(home, config).fault.clone()
    }

    pub fn current(&self, home: &Home, config: &Config) -> Arc<Rules> {
        self.edition(home, config).rules.clone()
    }

    /// A file that was saved with a fault leaves the last good rules in force.
    fn edition(&self, home: &Home, config: &Config) -> MutexGuard<'_, Edition> {
        let mut edition = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if edition.listing.still_holds() {
            return edition;
        }
        let earlier = std::mem::replace(&mut edition.listing, Listing::of(home));
        if earlier.stamps != edition.listing.stamps {
            let loaded = Rules::load(home, config).map(|fresh| edition.rules = Arc::new(fresh));
            edition.fault = loaded.err().map(|error| format!("{error:#}"));
            edition.fault.iter().for_each(|it| tracing::warn!("keeping the earlier rules: {it}"));
        }
        edition
    }
}

impl Listing {
    fn of(home: &Home) -> Self {
        let (at, folder) = (SystemTime::now(), home.rules());
        let files = folder.read_dir().into_iter().flatten().flatten().map(|file| file.path());
        let paths = std::iter::once(folder).chain(files);
        Self { at, stamps: paths.map(|path| (path.clone(), stamp(&path))).collect() }
    }

    /// Cheaper than a new listing, since every flow asks. A stamp that was fresh when it was taken
    /// proves nothing: a change in the same tick would not have moved it.
    fn still_holds(&self) -> bool {
        let was_old = |(_, time): Stamp| self.at.duration_since(time).is_ok_and(|age| age > TICK);
        self.stamps.iter().all(|(path, then)| then.is_none_or(was_old) && *then == stamp(path))
    }
}

fn stamp(path: &Path) -> Option<Stamp> {
    let file = path.metadata().ok()?;
    Some((file.len(), file.modified().ok()?))
}
