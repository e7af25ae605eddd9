//! Codex skips, in silence, a user's hook that its `config.toml` does not record as trusted.

use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::document::{Document, at};
use super::handlers::{self, Handler};
use crate::harness::Harness;

/// Brings the record in `config` from the `old` content of `hooks_file` to the `new`. Trust is
/// kept by position, so that of other hooks has to move when they do.
pub fn update(
    config: &mut Document,
    hooks_file: &Path,
    [old, new]: [&Value; 2],
    original: &Value,
) -> anyhow::Result<()> {
    let split = |hooks| -> (Vec<_>, Vec<_>) {
        handlers::all(Harness::Codex, hooks).into_iter().partition(Handler::is_sluice)
    };
    let ((old_own, old_others), (new_own, new_others)) = (split(old), split(new));
    let before = config.value();
    if old_own == new_own && new_own.iter().all(|it| is_trusted(&before, hooks_file, it)) {
        return Ok(());
    }
    let key = |handler| key(hooks_file, handler);
    let moved = old_others.iter().zip(&new_others).filter(|(old, new)| old.keys != new.keys);
    for stale in old_own.iter().chain(&new_own).chain(moved.clone().map(|(old, _)| old)) {
        config.remove_with_empty_parents(&["hooks", "state", &key(stale)], original);
    }
    for (old, new) in moved {
        let state = at(&before, &["hooks", "state", &key(old)]);
        for (field, value) in state.as_object().into_iter().flatten() {
            config.set(&["hooks", "state", &key(new), field], value)?;
        }
    }
    new_own.iter().try_for_each(|own| {
        config.set(&["hooks", "state", &key(own), "trusted_hash"], &hash(own).into())
    })
}

pub fn is_trusted(config: &Value, hooks_file: &Path, handler: &Handler) -> bool {
    let state = at(config, &["hooks", "state", &key(hooks_file, handler)]);
    state["trusted_hash"] == hash(handler) && state["enabled"] != false
}

fn key(hooks_file: &Path, handler: &Handler) -> String {
    let position = |depth: usize| handler.keys.get(depth).map_or("", String::as_str);
    format!(
        "{}:{}:{}:{}",
        hooks_file.display(),
        snake_case(&handler.event),
        position(2),
        position(4)
    )
}

fn hash(handler: &Handler) -> String {
    let mut entry = json!({"async": false, "timeout": 600});
    for (field, value) in handler.entry.as_object().into_iter().flatten() {
        entry[field] = value.clone();
    }
    let mut identity = json!({"event_name": snake_case(&handler.event), "hooks": [entry]});
    identity.sort_all_objects();
    format!("sha256:{}", hex::encode(Sha256::digest(identity.to_string())))
}

fn snake_case(event: &str) -> String {
    let mut name = String::new();
    for letter in event.chars() {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}
