//! Where Sluice keeps its state, and the owner's settings.

use std::path::PathBuf;

/// The folder that holds all state.
#[derive(Clone, Debug)]
pub struct Home {
    pub dir: PathBuf,
}

impl Home {
    /// `dir`, else the platform's usual folder.
    pub fn locate(dir: Option<PathBuf>) -> anyhow::Result<Self> {
        let dir = dir.or_else(|| Some(dirs::data_local_dir()?.join("sluice")));
        let dir = dir.ok_or_else(|| anyhow::anyhow!("no home folder is known; pass --home DIR"))?;
        Ok(Self { dir: std::path::absolute(dir)? })
    }

    pub fn socket(&self) -> PathBuf {
        self.dir.join("sluice.sock")
    }

    pub fn token(&self) -> PathBuf {
        self.dir.join("token")
    }

    /// The owner's own rules and allowances.
    pub fn rules(&self) -> PathBuf {
        self.dir.join("rules")
    }

    /// Templates that override the built-in ones.
    pub fn prompts(&self) -> PathBuf {
        self.dir.join("prompts")
    }

    /// Heads that the owner fitted.
    pub fn heads(&self) -> PathBuf {
        self.dir.join("heads")
    }

    /// Cases that the owner's approvals and corrections make, for `sluice calibrate`.
    pub fn corrections(&self) -> PathBuf {
        self.dir.join("corrections.jsonl")
    }
}

/// The settings of `config.toml`.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub model: Option<String>,
    pub device: Option<String>,
    pub threads: Option<usize>,
    /// Record what would have been stopped, and stop nothing.
    pub observe: bool,
    pub trusted_hosts: Vec<String>,
}

impl Config {
    pub fn load(_home: &Home) -> anyhow::Result<Self> {
        Ok(Self::default())
    }
}
