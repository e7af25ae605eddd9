//! The engine and the auditor, on the real SmolLM2-135M and on a small synthetic Qwen3.

mod auditor;
mod engine;
mod synthetic;

use std::path::PathBuf;
use std::sync::LazyLock;

use sluice::engine::hub::{self, Download, Source};
use sluice::engine::quantized;

/// The quantized file of the `smollm2-135m` profile, fetched into the usual cache on first use.
pub static SMALL_MODEL: LazyLock<PathBuf> = LazyLock::new(|| {
    let profiles: toml::Table = include_str!("../../../models/profiles.toml").parse().unwrap();
    let source: Source = profiles["smollm2-135m"].clone().try_into().unwrap();
    quantized(&source.fetch(Download::Allowed).unwrap(), &hub::assets()).unwrap().path
});
