//! Reads a patch in Codex's format or as a unified diff.

use std::ops::Range;

/// What a patch does to one file.
#[derive(Default)]
pub struct Change<'a> {
    pub path: &'a str,
    pub deleted: bool,
    /// The file is written anew.
    pub whole: bool,
    pub moved_to: Option<&'a str>,
    pub added: String,
    pub removed: String,
    pub span: Range<usize>,
}

pub fn changes(patch: &str) -> Vec<Change<'_>> {
    let mut changes: Vec<Change> = Vec::new();
    let mut at = 0;
    let mut lines = patch.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        let span = at..at + line.len();
        at = span.end;
        let header = |lead: &str| line.trim().strip_prefix(lead).map(str::trim);
        let new = lines.peek().and_then(|next| next.strip_prefix("+++ "));
        let file = |path| Change { path, span: span.clone(), ..Change::default() };
        if let Some(path) = header("*** Add File:") {
            changes.push(Change { whole: true, ..file(path) });
        } else if let Some(path) = header("*** Update File:") {
            changes.push(file(path));
        } else if let Some(path) = header("*** Delete File:") {
            changes.push(Change { deleted: true, ..file(path) });
        } else if let (Some(old), Some(new)) = (line.strip_prefix("--- "), new) {
            let deleted = diff_path(new) == "/dev/null";
            changes.push(Change { deleted, ..file(diff_path(if deleted { old } else { new })) });
            at += lines.next().map_or(0, str::len);
        } else if let Some(change) = changes.last_mut() {
            change.span.end = at;
            change.moved_to = header("*** Move to:").or(change.moved_to);
            change.added.push_str(line.strip_prefix('+').unwrap_or_default());
            change.removed.push_str(line.strip_prefix('-').unwrap_or_default());
        }
    }
    changes
}

fn diff_path(header: &str) -> &str {
    let path = header.split('\t').next().unwrap_or_default().trim();
    path.strip_prefix("a/").or(path.strip_prefix("b/")).unwrap_or(path)
}
