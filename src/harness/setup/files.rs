//! Reads and replaces settings files, and remembers what they held before Sluice was wired in.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::document::Document;
use crate::config::Home;

const VERSION: u32 = 1;
/// Settings can hold API keys.
pub const PRIVATE: u32 = 0o600;
pub const PUBLIC: u32 = 0o644;

/// A file as it is now. A missing one has no text and an empty document.
pub struct File {
    pub path: PathBuf,
    pub text: Option<String>,
}

impl File {
    pub fn read(path: PathBuf) -> anyhow::Result<Self> {
        let text = match fs::read_to_string(&path) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                None
            }
            text => Some(text.with_context(|| format!("cannot read {}", path.display()))?),
        };
        Ok(Self { path, text })
    }

    pub fn document(&self) -> anyhow::Result<Document> {
        Document::parse(&self.path, self.text.as_deref().unwrap_or_default())
            .with_context(|| format!("{} is broken; mend it and try again", self.path.display()))
    }
}

/// Replaces a file in one step, through any link, keeping its owner and mode. A new one gets `mode`.
pub fn write(path: &Path, text: &str, mode: u32) -> anyhow::Result<()> {
    let replace = || -> anyhow::Result<()> {
        let target = path.canonicalize().unwrap_or_else(|_| path.into());
        let folder = target.parent().context("it has no folder")?;
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(text.as_bytes())?;
        let old = target.metadata().ok();
        if let Some(old) = &old {
            // Only root may give a file away, and only for root does it matter.
            let _ = std::os::unix::fs::fchown(&file, Some(old.uid()), Some(old.gid()));
        }
        file.as_file().set_permissions(Permissions::from_mode(old.map_or(mode, |it| it.mode())))?;
        file.as_file().sync_all()?;
        file.persist(&target)?;
        Ok(())
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

#[derive(Serialize, Deserialize)]
pub struct Backups {
    version: u32,
    pub files: BTreeMap<PathBuf, Backup>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Backup {
    /// `None` where Sluice made the file.
    pub original: Option<String>,
    /// Of what Sluice wrote, to tell whether anyone has changed it since.
    pub digest: String,
    pub made_folder: bool,
}

impl Backups {
    pub fn load(home: &Home) -> anyhow::Result<Self> {
        let file = File::read(Self::path(home))?;
        let Some(text) = &file.text else {
            return Ok(Self { version: VERSION, files: BTreeMap::new() });
        };
        let fault = || format!("cannot use {}; remove it and try again", file.path.display());
        let backups: Self = serde_json::from_str(text).with_context(fault)?;
        ensure!(backups.version == VERSION, fault());
        Ok(backups)
    }

    pub fn save(&self, home: &Home) -> anyhow::Result<()> {
        let path = Self::path(home);
        if !self.files.is_empty() {
            return write(&path, &serde_json::to_string_pretty(self)?, PRIVATE);
        }
        match fs::remove_file(path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn path(home: &Home) -> PathBuf {
        home.dir.join("harness-backups.json")
    }
}

pub fn digest(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}
