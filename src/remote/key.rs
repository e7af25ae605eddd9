//! An API key. It is read for each request, so a new one needs no restart.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, ensure};
use reqwest::header::HeaderValue;

use crate::config::{Endpoint, Home, expand_tilde};
use crate::redact::MASK;

const LONGEST: u64 = 16 << 10;
/// A shorter key is a stand-in such as `none`, and masking it would garble ordinary text.
const SHORTEST_MASKED: usize = 8;

/// It has neither `Debug` nor `Display`, so it cannot be logged.
pub struct Key(Option<String>);

impl Key {
    /// An error may be shown to the agent, so none says where the key is.
    pub fn read(endpoint: &Endpoint, home: &Home) -> anyhow::Result<Self> {
        let text = match (&endpoint.key_file, &endpoint.key_env) {
            (Some(path), _) => read_file(path, home).context("cannot read `key_file`")?,
            (None, Some(name)) => std::env::var(name).ok().context(
                "the variable in `key_env` is not set; a server that a hook starts has no \
                 variables, so give it `key_file`",
            )?,
            (None, None) => return Ok(Self(None)),
        };
        let key = text.trim_start_matches('\u{feff}').trim();
        ensure!(
            !key.is_empty() && key.chars().all(|c| c.is_ascii_graphic()),
            "`key_file` or `key_env` must hold the key alone, on one line"
        );
        Ok(Self(Some(key.into())))
    }

    pub fn header(&self, prefix: &str) -> Option<HeaderValue> {
        let mut value = HeaderValue::from_str(&format!("{prefix}{}", self.0.as_ref()?)).ok()?;
        value.set_sensitive(true);
        Some(value)
    }

    /// Redaction knows keys by their format, and this one may have none.
    pub fn mask(&self, text: &str) -> String {
        match self.0.as_ref().filter(|key| key.len() >= SHORTEST_MASKED) {
            Some(key) => text.replace(key, MASK),
            None => text.into(),
        }
    }
}

fn read_file(path: &Path, home: &Home) -> std::io::Result<String> {
    let mut text = String::new();
    File::open(home.dir.join(expand_tilde(path)))?.take(LONGEST).read_to_string(&mut text)?;
    Ok(text)
}
