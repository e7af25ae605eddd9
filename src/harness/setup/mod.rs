//! Wires Sluice into each harness's settings, takes it out again, and checks that it bites.

mod diagnosis;
mod document;
mod files;
mod handlers;
mod programs;
mod site;
mod trust;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde_json::Value;

pub use diagnosis::{Check, diagnose};
use document::{Document, at, is_empty};
use files::{Backup, Backups, File};
pub use handlers::TIMEOUT_SECONDS;
pub use programs::hand_over;
pub use site::{Scope, Site};

use super::Harness;
use super::owner::Environment;
use crate::config::{Home, PRIVATE, replace_file};

/// Changes to settings files, all worked out before any is made.
pub struct Plan<'a> {
    home: &'a Home,
    site: &'a Site,
    scope: Scope,
    backups: Backups,
    pub changes: Vec<Change>,
}

/// `None` is no file.
pub struct Change {
    pub path: PathBuf,
    pub old: Option<String>,
    pub new: Option<String>,
    /// What to remember of the file from now on.
    backup: Option<Backup>,
}

impl<'a> Plan<'a> {
    pub fn new(home: &'a Home, site: &'a Site, scope: Scope) -> anyhow::Result<Self> {
        Ok(Self { home, site, scope, backups: Backups::load(home)?, changes: Vec::new() })
    }

    pub fn install(&mut self, harness: Harness) -> anyhow::Result<()> {
        let command = handlers::command(harness, self.scope, self.home)?;
        let wired = self.edit(harness, Some(&command))?;
        for ((file, new), (_, unwired)) in wired.into_iter().zip(self.edit(harness, None)?) {
            // Writing it would put a file in the link's place.
            ensure!(
                file.text.is_some() || !file.path.is_symlink(),
                "{} is a link to a missing file; mend it and try again",
                file.path.display()
            );
            let made_folder = match self.backups.files.get(&file.path) {
                Some(backup) => backup.made_folder,
                None => file.path.parent().is_some_and(|folder| !folder.exists()),
            };
            let digest = files::digest(new.as_deref().unwrap_or_default());
            let backup = Backup { original: self.restored(&file, unwired), digest, made_folder };
            self.note(file, new, Some(backup));
        }
        Ok(())
    }

    pub fn uninstall(&mut self, harness: Harness) -> anyhow::Result<()> {
        for (file, unwired) in self.edit(harness, None)? {
            let new = self.restored(&file, unwired);
            self.note(file, new, None);
        }
        Ok(())
    }

    pub fn apply(mut self) -> anyhow::Result<()> {
        // A user's settings can hold API keys, and every user must read the administrator's.
        let mode = if self.scope == Scope::User { PRIVATE } else { 0o644 };
        let mut made_folders = Vec::new();
        for Change { path, new, backup, .. } in self.changes {
            // The original is saved before it is replaced, and forgotten after it is back.
            if let Some(backup) = &backup {
                self.backups.files.insert(path.clone(), backup.clone());
                self.backups.save(self.home)?;
            }
            match new {
                Some(text) => {
                    if self.scope == Scope::Managed {
                        create_shared_folders(&path)?;
                    }
                    replace_file(&path, text, mode)?;
                }
                None => fs::remove_file(&path)
                    .with_context(|| format!("cannot remove {}", path.display()))?,
            }
            if backup.is_none() {
                let made = self.backups.files.remove(&path).is_some_and(|it| it.made_folder);
                made_folders.extend(path.parent().filter(|_| made).map(Path::to_owned));
                self.backups.save(self.home)?;
            }
        }
        for folder in made_folders {
            // It stays if anything else is in it by now.
            let _ = fs::remove_dir(folder);
        }
        Ok(())
    }

    fn note(&mut self, file: File, new: Option<String>, backup: Option<Backup>) {
        if file.text != new {
            self.changes.push(Change { path: file.path, old: file.text, new, backup });
        }
    }

    /// The file without Sluice: byte for byte the original, unless someone has edited it since.
    fn restored(&self, file: &File, unwired: Option<String>) -> Option<String> {
        match (self.backups.files.get(&file.path), &file.text) {
            (Some(backup), Some(text)) if backup.digest == files::digest(text) => {
                backup.original.clone()
            }
            _ => unwired,
        }
    }

    /// Each file of the harness with its new text: wired to `command`, or unwired.
    fn edit(
        &self,
        harness: Harness,
        command: Option<&str>,
    ) -> anyhow::Result<Vec<(File, Option<String>)>> {
        let path = self.site.hooks(harness, self.scope);
        let hooks =
            File::read(path.with_context(|| format!("{harness} has no managed settings"))?)?;
        let (mut document, original) = (hooks.document()?, self.original(&hooks.path));
        let old = document.value();
        let pins = if self.scope == Scope::Managed { pins(harness) } else { &[] };
        let wire = |document: &mut Document| match command {
            Some(command) => {
                handlers::add(document, harness, command)?;
                pins.iter().try_for_each(|pin| document.set(pin, &true.into()))
            }
            None => {
                handlers::remove(document, harness, &original);
                // Without a backup, a pin may be the administrator's own.
                pins.iter().filter(|_| !original.is_null()).try_for_each(|pin| {
                    match at(&original, pin) {
                        Value::Null => document.remove_with_empty_parents(pin, &original),
                        value => document.set(pin, value)?,
                    }
                    Ok(())
                })
            }
        };
        wire(&mut document).with_context(|| cannot_edit(&hooks.path))?;

        let mut edited = Vec::new();
        if (harness, self.scope) == (Harness::Codex, Scope::User) {
            let file = File::read(self.site.settings(harness))?;
            let (mut config, original) = (file.document()?, self.original(&file.path));
            trust::update(&mut config, &hooks.path, [&old, &document.value()], &original)
                .with_context(|| cannot_edit(&file.path))?;
            edited.push((file, config));
        }
        edited.insert(0, (hooks, document));
        edited.into_iter().map(|(file, document)| self.outcome(file, &document)).collect()
    }

    /// A file whose meaning is the same keeps its bytes, and one that Sluice made goes once empty.
    fn outcome(&self, file: File, edited: &Document) -> anyhow::Result<(File, Option<String>)> {
        let was_made = self.backups.files.get(&file.path).is_some_and(|it| it.original.is_none());
        let text = match edited.value() {
            value if value == file.document()?.value() => file.text.clone(),
            value if was_made && is_empty(&value) => None,
            _ => Some(edited.to_string()),
        };
        Ok((file, text))
    }

    /// What the file said before Sluice was wired in, or null where that is unknown.
    fn original(&self, path: &Path) -> Value {
        let text =
            self.backups.files.get(path).map(|it| it.original.as_deref().unwrap_or_default());
        let document = text.and_then(|text| Document::parse(path, text).ok());
        document.map_or(Value::Null, |document| document.value())
    }
}

/// Makes the missing folders above `file` so that every user can enter them, whatever the umask.
fn create_shared_folders(file: &Path) -> anyhow::Result<()> {
    let folders: Vec<_> = file.ancestors().skip(1).collect();
    folders.into_iter().rev().filter(|folder| !folder.exists()).try_for_each(|folder| {
        fs::create_dir(folder)
            .and_then(|()| fs::set_permissions(folder, Permissions::from_mode(0o755)))
            .with_context(|| format!("cannot create {}", folder.display()))
    })
}

/// Records the owner's paths, for hooks and for the server that they start.
pub fn record_environment(home: &Home) -> anyhow::Result<()> {
    let record = serde_json::to_string_pretty(&Environment::current())?;
    replace_file(&Environment::file(home), record, PRIVATE)
}

/// Sets `model` in the owner's `config.toml`.
pub fn record_model(home: &Home, model: &str) -> anyhow::Result<()> {
    let file = File::read(home.config())?;
    let mut config = file.document()?;
    config.set(&["model"], &model.into())?;
    replace_file(&file.path, config.to_string(), PRIVATE)
}

/// The managed switches that keep a user or a repository from turning the hook off, or from
/// adding one that changes a call after its audit.
fn pins(harness: Harness) -> &'static [&'static [&'static str]] {
    match harness {
        Harness::ClaudeCode => &[&["allowManagedHooksOnly"]],
        Harness::Codex => &[&["allow_managed_hooks_only"], &["features", "hooks"]],
        Harness::GeminiCli => &[&["hooksConfig", "enabled"]],
        Harness::KimiCode => &[],
    }
}

fn cannot_edit(path: &Path) -> String {
    format!("cannot edit {}; mend it and try again", path.display())
}
