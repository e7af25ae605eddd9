//! What a call would do: capability, target, scope, role and provenance.

mod effect;

use std::ops::Range;
use std::path::{Path, PathBuf};

pub use effect::{Capability, Detail, Effect, Provenance, Role, Scope, Tag};

use crate::flow::Flow;

/// All that a call would do.
#[derive(Clone, Debug, Default)]
pub struct Analysis {
    pub effects: Vec<Effect>,
    /// It runs something that could not be read.
    pub unresolved: bool,
    /// The files that were read because the call runs them.
    pub scripts: Vec<Script>,
    /// A shell command's top-level steps, in order: what `;`, `&&`, `||`, `&` and line ends
    /// separate. A pipeline, a loop or a command with its heredoc is one step.
    pub steps: Vec<Range<usize>>,
}

/// A file that a verdict rests on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Script {
    pub path: PathBuf,
    /// SHA-256 of its content, in hex.
    pub hash: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Shell,
    Python,
    JavaScript,
    /// Perl, Ruby, PHP and the like, of which only calls with literal arguments are read.
    Other,
}

impl Language {
    /// The language of a file, by its first line or else its name. `None` if it is no script.
    pub fn of(path: &str, text: &str) -> Option<Self> {
        let shebang = text.strip_prefix("#!").and_then(|rest| rest.lines().next());
        let mut words = shebang.into_iter().flat_map(|line| line.split(['/', ' ']));
        words.find_map(Self::named).or_else(|| Self::named(path.rsplit_once('.')?.1))
    }

    /// By an interpreter's name or a file's extension.
    fn named(name: &str) -> Option<Self> {
        let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        Some(match name.to_ascii_lowercase().as_str() {
            "sh" | "bash" | "zsh" | "dash" | "ksh" => Self::Shell,
            "py" | "python" | "pypy" => Self::Python,
            "js" | "mjs" | "cjs" | "ts" | "mts" | "node" | "bun" | "deno" => Self::JavaScript,
            "pl" | "perl" | "rb" | "ruby" | "php" | "lua" => Self::Other,
            _ => return None,
        })
    }
}

/// The effects of a call. For a result, those of the call behind it.
pub fn analyze(_flow: &Flow) -> Analysis {
    Analysis::default()
}

/// The effects of running `text` in `cwd`. Spans are bytes of `text`.
pub fn analyze_script(_language: Language, _text: &str, _cwd: &Path, _home: &Path) -> Analysis {
    Analysis::default()
}
