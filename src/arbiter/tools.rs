//! The arbiter's tools. None can execute, write or fetch.

use std::path::PathBuf;

use anyhow::{Context, anyhow, ensure};
use regex::RegexBuilder;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use walkdir::DirEntry;

use super::case::Case;
use super::files::Folder;
use crate::budget::Budget;
use crate::config::Home;
use crate::redact::{Redacted, redact};
use crate::remote::{Call, Tool, closed_object};
use crate::trail::{Entry, Outcome, Trail};

/// The most that one tool call returns, in bytes.
const LARGEST_RESULT: usize = 8 << 10;
/// How much of a matching line or an earlier flow is shown, in bytes.
const GLIMPSE: usize = 300;
const MOST_SEARCHED: usize = 2000;
const RECENT_FLOWS: usize = 12;
/// How many of the trail's last entries a session's flows are looked for in.
const RECENT_ENTRIES: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolName {
    ReadFile,
    ListFolder,
    Search,
    RecentFlows,
}

impl ToolName {
    fn tool(self) -> Tool {
        match self {
            Self::ReadFile => Tool {
                name: "read_file",
                description: "Reads a text file inside the project or package, from a byte offset \
                              (0 for its start). Paths are relative to its root.",
                parameters: || {
                    closed_object(json!({
                        "path": { "type": "string" },
                        "offset": { "type": "integer" },
                    }))
                },
            },
            Self::ListFolder => Tool {
                name: "list_folder",
                description: "Lists a folder inside the project or package; \".\" is its root.",
                parameters: || closed_object(json!({ "path": { "type": "string" } })),
            },
            Self::Search => Tool {
                name: "search",
                description: "Finds the lines that match a regular expression, in any letter \
                              case, in a file or below a folder; \".\" is the root. It passes \
                              over files that cannot be read as text, and over dependencies and \
                              build output unless the path leads into them.",
                parameters: || {
                    closed_object(json!({
                        "pattern": { "type": "string" },
                        "path": { "type": "string" },
                    }))
                },
            },
            Self::RecentFlows => Tool {
                name: "recent_flows",
                description: "Shows the agent's last calls and results in this session, the \
                              newest first, with what became of each.",
                parameters: || closed_object(json!({})),
            },
        }
    }
}

#[derive(Deserialize)]
struct Place {
    path: PathBuf,
    #[serde(default)]
    offset: usize,
}

#[derive(Deserialize)]
struct Query {
    pattern: String,
    #[serde(default)]
    path: PathBuf,
}

/// The tools of one review.
pub struct Toolbox<'a> {
    allowed: Vec<ToolName>,
    folder: Option<Folder>,
    session: Option<&'a str>,
    home: &'a Home,
}

impl<'a> Toolbox<'a> {
    /// Those of `wanted` that have something to read in this case.
    pub fn new(wanted: &[ToolName], case: &'a Case, home: &'a Home) -> Self {
        let folder = case.root.and_then(|root| Folder::new(root, case.owner_home, &home.dir));
        let mut allowed = wanted.to_vec();
        allowed.retain(|name| match name {
            ToolName::RecentFlows => case.session.is_some(),
            _ => folder.is_some(),
        });
        Self { allowed, folder, session: case.session, home }
    }

    pub fn tools(&self) -> Vec<Tool> {
        self.allowed.iter().map(|name| name.tool()).collect()
    }

    /// A refusal goes back to the model, which may try something else.
    pub fn run(&self, call: &Call, budget: &Budget) -> Result<Redacted, Redacted> {
        let name = self.allowed.iter().find(|name| name.tool().name == call.name);
        let outcome = match (name, &self.folder) {
            (Some(ToolName::RecentFlows), _) => self.recent_flows(),
            (Some(ToolName::ReadFile), Some(folder)) => read_file(folder, &call.arguments),
            (Some(ToolName::ListFolder), Some(folder)) => list_folder(folder, &call.arguments),
            (Some(ToolName::Search), Some(folder)) => search(folder, &call.arguments, budget),
            _ => Err(anyhow!("this review has no such tool")),
        };
        outcome.map(|text| redact(&text)).map_err(|error| redact(&format!("Refused: {error:#}.")))
    }

    fn recent_flows(&self) -> anyhow::Result<String> {
        let entries = Trail::new(self.home).search("")?.take(RECENT_ENTRIES).flatten();
        let line = |entry: Entry| {
            let flow = entry.flow().filter(|_| entry.session.as_deref() == self.session)?;
            let first = flow.verdict.evidence.first().map_or(0, |evidence| evidence.start);
            let line = json!({
                "time": entry.time,
                "source": flow.source,
                "sink": flow.sink,
                "outcome": Outcome::of(&flow.verdict),
                "rules": flow.verdict.evidence.iter().take(3).map(|it| &it.rule).collect::<Vec<_>>(),
                "text": glimpse(&flow.payload, first),
            });
            Some(line.to_string())
        };
        Ok(listing(entries.filter_map(line).take(RECENT_FLOWS)))
    }
}

fn parse<T: DeserializeOwned>(arguments: &Value) -> anyhow::Result<T> {
    T::deserialize(arguments).context("the arguments do not fit the tool's schema")
}

fn read_file(folder: &Folder, arguments: &Value) -> anyhow::Result<String> {
    let Place { path, offset } = parse(arguments)?;
    let whole = folder.read(&path)?;
    let text = whole.as_str();
    let start = text.floor_char_boundary(offset);
    let end = text.floor_char_boundary(start + LARGEST_RESULT);
    let more = if end < text.len() { "; read on from there" } else { "" };
    Ok(format!("Bytes {start} to {end} of {}{more}:\n{}", text.len(), &text[start..end]))
}

fn list_folder(folder: &Folder, arguments: &Value) -> anyhow::Result<String> {
    let Place { path, .. } = parse(arguments)?;
    let line = |entry: DirEntry| {
        let name = folder.relative(entry.path());
        match entry.file_type() {
            kind if kind.is_dir() => format!("{name:?} folder"),
            kind if kind.is_symlink() => format!("{name:?} link"),
            _ => format!("{name:?} {} bytes", entry.metadata().map_or(0, |it| it.len())),
        }
    };
    let is_listed = |entry: &DirEntry| entry.depth() > 0 || !entry.file_type().is_dir();
    Ok(listing(folder.walk(&path, 1)?.filter(is_listed).map(line)))
}

/// Matches the masked text, so that guessing at a secret tells nothing.
fn search(folder: &Folder, arguments: &Value, budget: &Budget) -> anyhow::Result<String> {
    let Query { pattern, path } = parse(arguments)?;
    ensure!(pattern.len() <= GLIMPSE, "the pattern is over {GLIMPSE} bytes");
    let finder = RegexBuilder::new(&pattern).case_insensitive(true).size_limit(1 << 20).build()?;
    let mut files = folder.walk(&path, usize::MAX)?.filter(|entry| entry.file_type().is_file());
    let searched = files.by_ref().take(MOST_SEARCHED).take_while(|_| !budget.is_spent());
    let found = listing(searched.flat_map(|file| {
        let text = folder.read(file.path()).map(String::from).unwrap_or_default();
        let name = folder.relative(file.path());
        let hits = text.lines().zip(1..).filter_map(|(line, number)| {
            Some(format!("{name:?}:{number}: {}", glimpse(line, finder.find(line)?.start())))
        });
        hits.take(LARGEST_RESULT).collect::<Vec<_>>()
    }));
    Ok(match files.next() {
        Some(_) => format!("{found}\nSome files were not searched; give a narrower path."),
        None => found,
    })
}

/// The part of `text` around the byte `at`.
fn glimpse(text: &str, at: usize) -> String {
    let start = text.floor_char_boundary(at.saturating_sub(GLIMPSE / 3));
    let end = text.floor_char_boundary(start + GLIMPSE);
    let mark = |is_cut| if is_cut { "…" } else { "" };
    [mark(start > 0), &text[start..end], mark(end < text.len())].concat()
}

/// As many lines as a result has room for.
fn listing(lines: impl Iterator<Item = String>) -> String {
    let mut text = String::new();
    for line in lines {
        if text.len() + line.len() > LARGEST_RESULT {
            return text + "There is more, which is left out.";
        }
        text.extend([&line, "\n"]);
    }
    if text.is_empty() { "Nothing was found.".into() } else { text }
}
