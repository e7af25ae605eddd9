//! Reviews and the owner's trust, kept in the home folder under the hash of a package's content.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::review::Review;
use crate::config::{Home, PRIVATE, replace_file};
use crate::pipeline::Pipeline;

const VERSION: u32 = 1;

pub struct Store<'a> {
    pub home: &'a Home,
    pub digest: &'a str,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    version: u32,
    policy: String,
    /// The fingerprint of the model that read the package.
    model: Option<String>,
    review: Review,
}

impl Store<'_> {
    /// A model's review stands while no model is loaded; one made without a model never replaces it.
    pub fn load(&self, pipeline: &Pipeline) -> Option<Review> {
        let saved: Saved = serde_json::from_slice(&fs::read(self.file("json")).ok()?).ok()?;
        let same_model = pipeline.judge().is_none_or(|it| saved.model == Some(it.fingerprint()));
        (saved.version == VERSION && same_model && saved.policy == policy(pipeline))
            .then_some(saved.review)
    }

    pub fn save(&self, pipeline: &Pipeline, review: &Review) -> anyhow::Result<()> {
        let model = pipeline.judge().map(|judge| judge.fingerprint());
        let saved =
            Saved { version: VERSION, policy: policy(pipeline), model, review: review.clone() };
        self.write("json", &serde_json::to_vec(&saved)?)
    }

    pub fn is_trusted(&self) -> bool {
        self.file("trusted").is_file()
    }

    pub fn trust(&self, name: &str) -> anyhow::Result<()> {
        self.write(
            "trusted",
            serde_json::json!({ "version": VERSION, "name": name }).to_string().as_bytes(),
        )
    }

    fn write(&self, extension: &str, content: &[u8]) -> anyhow::Result<()> {
        self.home.create()?;
        replace_file(&self.file(extension), content, PRIVATE)
    }

    fn file(&self, extension: &str) -> PathBuf {
        self.home.skills().join(self.digest).with_extension(extension)
    }
}

/// A hash of all that a review rests on beside the package, as far as it is known with no model loaded.
fn policy(pipeline: &Pipeline) -> String {
    let Pipeline { home, config, arbiter, .. } = pipeline;
    let overrides = [home.heads(), home.prompts()].into_iter().flat_map(fs::read_dir).flatten();
    let changed = overrides.filter_map(|entry| entry.ok()?.metadata().ok()?.modified().ok()).max();
    let arbiter = arbiter.as_ref().map(|arbiter| arbiter.fingerprint());
    let parts = (
        env!("CARGO_PKG_VERSION"),
        pipeline.rules().fingerprint(),
        &config.model,
        changed,
        arbiter,
    );
    hex::encode(Sha256::digest(format!("{parts:?}")))
}
