//! What is known of programs, from the tables.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::effects::Tag;
use crate::effects::pattern::CommandLine;
use crate::effects::table::{self, wildcard};

const TABLES: [&str; 5] = [
    include_str!("../tables/basics.txt"),
    include_str!("../tables/development.txt"),
    include_str!("../tables/machine.txt"),
    include_str!("../tables/services.txt"),
    include_str!("../tables/windows.txt"),
];
const VARIABLES: &str = include_str!("../tables/variables.txt");

/// How a program treats its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The row only adds its tags, and later rows still apply.
    Also,
    /// It does what its tags say, and no more.
    Plain,
    /// Its verbs say what it does.
    Service,
    /// It runs a step of the project's own, whose name says what it does.
    Builds,
    Builtin,
    Environment,
    Path,
    Mktemp,
    /// It prints who and what is on this machine.
    Surveys,
    ListsProcesses,
    /// It prints the ids of processes, for which their names stand.
    FindsProcesses,
    /// It prints shell code that sets up a well-known tool.
    Setup,
    /// It prints without end.
    Repeats,
    Sql,
    // git.
    AddsRemote,
    Pushes,
    PacksProject,
    // Files.
    Prints,
    Filters,
    Searches,
    Lists,
    Sed,
    Awk,
    Encodes,
    Decodes,
    Creates,
    Rewrites,
    Tee,
    Copies,
    Moves,
    Links,
    Deletes,
    Permits,
    Find,
    Fd,
    Patches,
    Dd,
    Tar,
    Zip,
    Unzip,
    // Other programs.
    Wraps,
    Joins,
    Enters,
    Xargs,
    Shell,
    Interprets,
    Scripts,
    Make,
    // The network.
    Http,
    Socket,
    Serves,
    Probes,
    Ssh,
    Transfers,
    Uploads,
}

impl Kind {
    /// Whether its first operand starts another command.
    pub fn runs_another(self) -> bool {
        use Kind::*;
        matches!(self, Wraps | Joins | Enters | Xargs | Shell | Interprets | Ssh)
    }
}

pub struct Entry {
    pub kind: Kind,
    pub tags: Vec<Tag>,
    /// The row's right side, which also lists the flags that take a value.
    pub meaning: &'static str,
    /// Where the arguments start, after the subcommand.
    pub start: usize,
}

/// The pattern for the arguments, and the meaning.
type Row = (&'static str, &'static str);

#[derive(Default)]
struct Catalog {
    named: FxHashMap<&'static str, Vec<Row>>,
    /// Rows whose program has a wildcard. They come after a program's own.
    families: Vec<(&'static str, Row)>,
}

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    let mut catalog = Catalog::default();
    for (pattern, meaning) in TABLES.into_iter().flat_map(table::rows) {
        let (programs, arguments) = pattern.split_once(' ').unwrap_or((pattern, ""));
        for program in programs.split('|') {
            if program.contains('*') {
                catalog.families.push((program, (arguments, meaning)));
            } else {
                catalog.named.entry(program).or_default().push((arguments, meaning));
            }
        }
    }
    catalog
});

/// The first row that fits, or else `fallback`.
pub fn look_up(command: &CommandLine, fallback: Kind) -> Entry {
    let name = command.program.as_str();
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || ".-".contains(c));
    let own = CATALOG.named.get(name).or_else(|| CATALOG.named.get(unversioned));
    let families = CATALOG.families.iter().filter(|(family, _)| wildcard(family, name));
    let mut entry = Entry { kind: fallback, tags: Vec::new(), meaning: "", start: 1 };
    for (pattern, meaning) in own.into_iter().flatten().chain(families.map(|family| &family.1)) {
        let Some(start) = command.matches_arguments(pattern) else { continue };
        entry.tags.extend(table::tags(meaning));
        match table::named(meaning).unwrap_or(Kind::Plain) {
            Kind::Also => {}
            kind => return Entry { kind, meaning, start, ..entry },
        }
    }
    entry
}

/// Whether `word` names a program that does more than print.
pub fn is_program(word: &str) -> bool {
    let acts = |row: &Row| {
        !matches!(row.1.split(' ').next(), Some("plain" | "builtin" | "filters" | "encodes"))
    };
    CATALOG.named.get(word).is_some_and(|rows| rows.iter().any(acts))
}

/// What setting an environment variable does.
pub fn variable_tags(name: &str, value: &str) -> Vec<Tag> {
    let fits = |key: &str| {
        let (wanted_name, wanted_value) = key.split_once('=').unwrap_or((key, "*"));
        wildcard(wanted_name, name) && wildcard(wanted_value, value)
    };
    let shouted = !name.contains(|c: char| c.is_ascii_lowercase()) || name.contains('_');
    let row = table::entries(VARIABLES).find(|(key, _)| shouted && fits(key));
    row.map(|row| table::tags(row.1)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_are_valid() {
        TABLES.into_iter().chain([VARIABLES]).for_each(table::assert_valid::<Kind>);
    }

    #[test]
    fn no_row_is_hidden_by_an_earlier_one() {
        for (program, rows) in &CATALOG.named {
            let catches_all = |row: &Row| row.0.is_empty() && !row.1.starts_with("also");
            let last = rows.iter().position(catches_all).unwrap_or(rows.len() - 1);
            assert_eq!(last, rows.len() - 1, "{program}");
        }
    }
}
