//! From what the owner calls a model to its checkpoint.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::bail;

use crate::engine::hub::{self, Download, Source};
use crate::engine::{Backend, Checkpoint, quantized};

const PROFILES: &str = include_str!("../../models/profiles.toml");

pub fn default_for(backend: &Backend) -> &'static str {
    if backend.device.is_cpu() { "smollm2-1.7b" } else { "qwen3-4b" }
}

/// `model` is a profile's name, a GGUF file, a folder of safetensors or a hub id.
pub fn open(model: &str, download: Download) -> anyhow::Result<Checkpoint> {
    let profiles: BTreeMap<String, Source> = toml::from_str(PROFILES)?;
    let path = if let Some(profile) = profiles.get(&model.to_lowercase()) {
        profile.fetch(download)?
    } else if Path::new(model).exists() {
        model.into()
    } else if is_hub_id(model) {
        let unknown = Source { repo: model.into(), revision: None, file: None };
        profiles
            .values()
            .find(|profile| profile.repo == model)
            .unwrap_or(&unknown)
            .fetch(download)?
    } else {
        let names = profiles.into_keys().collect::<Vec<_>>().join(", ");
        bail!(
            "there is no model {model:?}; name a profile ({names}), a GGUF file, a folder, or a hub id such as owner/name"
        );
    };
    if path.is_dir() { quantized(&path, &hub::assets()) } else { Checkpoint::open(&path) }
}

fn is_hub_id(model: &str) -> bool {
    let is_name = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
    };
    !model.to_lowercase().ends_with(".gguf")
        && model.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name))
}
