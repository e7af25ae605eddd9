//! L3: a remote model that looks for evidence on a hard case, with read-only tools and a budget.
//!
//! It only advises. Whatever goes wrong, its advice is [`Advice::Unsure`], and policy holds the flow.

mod case;
mod files;
mod hearing;
mod manifest;
mod spending;
mod tools;

pub use case::Case;

use crate::budget::Budget;
use crate::config::{Config, Home};
use crate::policy::Advice;
use crate::redact::redact;
use crate::remote::Client;
use spending::DayBook;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ruling {
    pub advice: Advice,
    /// One short line: the arbiter's own words, or why it gave none.
    pub reason: String,
}

/// Shared between threads.
pub struct Arbiter {
    home: Home,
    client: Client,
    day_book: DayBook,
}

impl Arbiter {
    /// `None` unless the owner has configured one. Touches no file and no network.
    pub fn configured(home: &Home, config: &Config) -> Option<Self> {
        Some(Self {
            home: home.clone(),
            client: Client::new(home, config.arbiter.as_ref()?),
            day_book: DayBook::new(home, config.arbiter_daily),
        })
    }

    /// Blocks until there is an answer, or `budget` or the review's own limits are spent.
    pub fn review(&self, case: &Case, budget: &Budget) -> Ruling {
        let answer = manifest::choose(&self.home, case)
            .and_then(|manifest| hearing::hear(self, case, &manifest, budget));
        answer.unwrap_or_else(|error| {
            let reason = String::from(redact(&format!("no answer, as {error:#}.")));
            tracing::warn!("the arbiter gave {reason}");
            Ruling { advice: Advice::Unsure, reason }
        })
    }

    /// Changes whenever the model or the manifests do.
    pub fn fingerprint(&self) -> String {
        let endpoint = &self.client.endpoint;
        format!("{} {} {}", endpoint.url, endpoint.model, manifest::digest(&self.home))
    }
}
