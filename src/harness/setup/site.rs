//! Where each harness keeps its settings.

use std::env;
use std::path::{Path, PathBuf};

use crate::config::owners_home;
use crate::harness::Harness;

/// Whose settings are meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    User,
    /// An administrator's, which hold for every user and which a repository cannot override.
    Managed,
}

/// The machine whose harnesses are wired.
pub struct Site {
    owner: PathBuf,
    root: PathBuf,
}

impl Site {
    /// Managed settings lie below `root`.
    pub fn new(root: &Path) -> anyhow::Result<Self> {
        Ok(Self { owner: owners_home()?, root: std::path::absolute(root)? })
    }

    /// The harnesses that have a settings folder, or a program on the path.
    pub fn found(&self) -> Vec<Harness> {
        let path = env::var_os("PATH").unwrap_or_default();
        let is_found = |&harness: &Harness| {
            let program = Names::of(harness).program;
            self.folder(harness).is_dir()
                || env::split_paths(&path).any(|folder| folder.join(program).is_file())
        };
        Harness::ALL.into_iter().filter(is_found).collect()
    }

    /// The harnesses that have settings of `scope`.
    pub fn with(&self, scope: Scope) -> Vec<Harness> {
        Harness::ALL.into_iter().filter(|&harness| self.hooks(harness, scope).is_some()).collect()
    }

    /// The file that lists hooks. `None` where the harness has no such scope.
    pub(super) fn hooks(&self, harness: Harness, scope: Scope) -> Option<PathBuf> {
        let names = Names::of(harness);
        match scope {
            Scope::User => Some(self.folder(harness).join(names.hooks)),
            Scope::Managed => Some(self.root.join(names.managed?)),
        }
    }

    /// The user's file of switches, which in Codex is not the one that lists hooks.
    pub(super) fn settings(&self, harness: Harness) -> PathBuf {
        self.folder(harness).join(Names::of(harness).settings)
    }

    /// The files with which the repository around `cwd` can configure a harness.
    pub(super) fn project_settings(&self, harness: Harness, cwd: &Path) -> Vec<PathBuf> {
        let names = Names::of(harness);
        let folders = cwd.ancestors().take_while(|folder| *folder != self.owner);
        let paths = folders.flat_map(|it| names.project.iter().map(|file| it.join(file)));
        // A repository can link one to a device, which has no end to read to.
        paths.filter(|path| path.is_file()).collect()
    }

    fn folder(&self, harness: Harness) -> PathBuf {
        let Names { folder, variable, .. } = Names::of(harness);
        let moved = env::var_os(variable).and_then(|moved| std::path::absolute(moved).ok());
        match (harness, moved) {
            (_, None) => self.owner.join(folder),
            (Harness::GeminiCli, Some(home)) => home.join(folder),
            // Codex resolves this path, and names it in its record of trust.
            (_, Some(moved)) => moved.canonicalize().unwrap_or(moved),
        }
    }
}

struct Names {
    program: &'static str,
    /// Below the owner's home, unless `variable` moves it.
    folder: &'static str,
    variable: &'static str,
    hooks: &'static str,
    settings: &'static str,
    project: &'static [&'static str],
    managed: Option<&'static str>,
}

impl Names {
    fn of(harness: Harness) -> Self {
        let on = |linux, macos| Some(if cfg!(target_os = "macos") { macos } else { linux });
        match harness {
            Harness::ClaudeCode => Self {
                program: "claude",
                folder: ".claude",
                variable: "CLAUDE_CONFIG_DIR",
                hooks: "settings.json",
                settings: "settings.json",
                project: &[".claude/settings.json", ".claude/settings.local.json"],
                managed: on(
                    "etc/claude-code/managed-settings.json",
                    "Library/Application Support/ClaudeCode/managed-settings.json",
                ),
            },
            Harness::Codex => Self {
                program: "codex",
                folder: ".codex",
                variable: "CODEX_HOME",
                hooks: "hooks.json",
                settings: "config.toml",
                project: &[".codex/config.toml"],
                managed: Some("etc/codex/requirements.toml"),
            },
            Harness::GeminiCli => Self {
                program: "gemini",
                folder: ".gemini",
                variable: "GEMINI_CLI_HOME",
                hooks: "settings.json",
                settings: "settings.json",
                project: &[".gemini/settings.json"],
                managed: on(
                    "etc/gemini-cli/settings.json",
                    "Library/Application Support/GeminiCli/settings.json",
                ),
            },
            Harness::KimiCode => Self {
                program: "kimi",
                folder: ".kimi-code",
                variable: "KIMI_CODE_HOME",
                hooks: "config.toml",
                settings: "config.toml",
                project: &[],
                managed: None,
            },
        }
    }
}
