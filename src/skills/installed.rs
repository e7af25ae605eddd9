//! What the four harnesses would load, for an owner in a project.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::package::{Package, is_manifest};

/// Folders that hold skills, and how far down a `SKILL.md` may lie.
const SKILLS: [(&str, usize); 8] = [
    (".claude/skills", 3),
    (".claude/plugins/cache", 6),
    (".agents/skills", 4),
    (".codex/skills", 4),
    (".gemini/skills", 2),
    (".gemini/extensions", 4),
    (".kimi-code/skills", 2),
    (".config/agents/skills", 2),
];

/// Files of instructions, and folders of them.
const INSTRUCTIONS: [&str; 12] = [
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
    ".claude/CLAUDE.md",
    ".claude/agents",
    ".claude/commands",
    ".claude/rules",
    ".codex/AGENTS.md",
    ".gemini/GEMINI.md",
    ".kimi-code/AGENTS.md",
];

/// Files that name MCP servers.
const SETTINGS: [&str; 5] = [
    ".mcp.json",
    ".claude.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    ".kimi-code/mcp.json",
];

/// An agent's working folder and its owner's home folder.
#[derive(Clone, Copy)]
pub struct Installed<'a> {
    pub cwd: &'a Path,
    pub home: &'a Path,
}

impl Installed<'_> {
    /// The folder of each skill.
    pub fn skills(self) -> BTreeSet<PathBuf> {
        let below = |&(folder, depth): &(&'static str, usize)| {
            self.places(folder)
                .flat_map(move |it| WalkDir::new(it).follow_links(true).max_depth(depth))
        };
        let manifests = SKILLS.iter().flat_map(below).flatten().filter(|it| is_manifest(it.path()));
        manifests.filter_map(|manifest| Some(manifest.path().parent()?.into())).collect()
    }

    /// Skills, files of instructions and MCP settings, each read when its turn comes.
    pub fn packages(self) -> impl Iterator<Item = anyhow::Result<Package>> {
        let files = |names: &[&'static str]| -> BTreeSet<PathBuf> {
            let places = names.iter().flat_map(|name| self.places(name));
            let found = places.flat_map(WalkDir::new).flatten().map(|entry| entry.into_path());
            found.filter(|path| path.is_file()).collect()
        };
        let settings = files(&SETTINGS).into_iter();
        let settings =
            settings.map(|path| Ok(Package { is_settings: true, ..Package::read(&path)? }));
        let texts = self.skills().into_iter().chain(files(&INSTRUCTIONS));
        texts.map(|path| Package::read(&path)).chain(settings)
    }

    fn places(self, name: &'static str) -> impl Iterator<Item = PathBuf> {
        self.cwd.ancestors().chain([self.home]).map(move |folder| folder.join(name))
    }
}
