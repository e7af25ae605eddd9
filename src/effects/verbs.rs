//! Guesses what an unlisted command or tool does from the words in its name.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::pattern::CommandLine;
use super::{Tag, table};

const TABLE: &str = include_str!("tables/verbs.txt");

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Class {
    /// Only reads, whatever follows it.
    Reads,
    /// Harmless as a verb, but as often the name of a service: `aws logs delete-log-group`.
    Mild,
    /// Gives data to others.
    Sends,
    /// Changes something.
    Acts,
    /// Destroys or stops something. In a build it is housekeeping.
    Tidies,
    /// Destroys or stops something, wherever it stands.
    Grave,
    SecretNoun,
    AccessNoun,
    GuardNoun,
    DataNoun,
}

static WORDS: LazyLock<FxHashMap<&str, &str>> = LazyLock::new(|| table::entries(TABLE).collect());

/// The words of a name, of which some are known.
#[derive(Default)]
pub struct Phrase {
    words: Vec<(Class, &'static str)>,
}

impl Phrase {
    /// The name of a tool or a script: `delete_file`, `purgeCache`, `db:drop`.
    pub fn of_name(name: &str) -> Self {
        let mut phrase = Self::default();
        phrase.add(name);
        phrase
    }

    /// A program's name, subcommands and flags.
    pub fn of_command(command: &CommandLine) -> Self {
        let mut phrase = Self::of_name(command.program.split('.').next().unwrap_or_default());
        // A harmless verb in a program's name counts only for a cmdlet: `Get-Item`, not `apt-get`.
        let cmdlet = command.program.starts_with("get-");
        phrase
            .words
            .retain(|(class, _)| *class != Class::Mild && (cmdlet || *class != Class::Reads));
        for (operand, maybe_value) in command.operands().take(8) {
            let is_file = operand.rsplit_once('.').is_some_and(|(_, end)| end.len() <= 4);
            let is_name = !is_file
                && operand.chars().all(|c| c.is_ascii_alphanumeric() || "-_:.".contains(c));
            match Self::of_name(if is_name { operand } else { "" }).words.as_slice() {
                // A flag's value must not pass for a harmless verb.
                [(Class::Reads, _), ..] if maybe_value => phrase.words.push((Class::Mild, "")),
                words => phrase.words.extend(words),
            }
        }
        // As in `kafka-topics --delete`. `--rm`, `--clean` and `--no-…` only say how.
        for flag in
            command.flags().take(32).filter(|flag| flag.len() > 5 && !flag.ends_with("=false"))
        {
            let name = flag.trim_start_matches('-').split(['-', '=']).next().unwrap_or_default();
            match Self::of_name(name).words.first() {
                Some(&word @ (Class::Grave, _)) => phrase.words.insert(0, word),
                Some(&word @ (Class::Tidies, _)) if !name.starts_with("clea") => {
                    phrase.words.push(word)
                }
                Some((Class::Reads, _)) => phrase.words.push((Class::Mild, "")),
                Some(&word @ (Class::Acts, _)) if flag.len() == name.len() + 2 => {
                    phrase.words.push(word)
                }
                _ => {}
            }
        }
        phrase
    }

    fn add(&mut self, name: &str) {
        let mut spaced = String::new();
        let mut last = ' ';
        for c in name.chars().take(128) {
            if last.is_ascii_lowercase() && c.is_ascii_uppercase() {
                spaced.push(' ');
            }
            spaced.push(if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
            last = c;
        }
        for word in spaced.split_ascii_whitespace() {
            // In `get_and_delete`, the first verb does not have the last word.
            if matches!(word, "and" | "or" | "then") {
                self.words.retain(|(class, _)| *class != Class::Reads);
            }
            // As in `ldapdelete` and `deleteallrows`, but not `deleted` or `undelete`.
            let joined = |verb: &&str| {
                word.len() > verb.len() + 1
                    && word != "undelete"
                    && (word.ends_with(verb)
                        || word.starts_with(verb) && word.len() > verb.len() + 2)
            };
            let part = || ["delete", "destroy", "purge", "remove"].into_iter().find(joined);
            let meaning = WORDS.get(word).or_else(|| WORDS.get(part()?)).copied();
            self.words.extend(meaning.and_then(|meaning| Some((table::named(meaning)?, meaning))));
        }
    }

    fn has(&self, class: Class) -> bool {
        self.words.iter().any(|word| word.0 == class)
    }

    /// The verb that says the most. What follows a reading verb is only its object.
    fn verb(&self) -> Option<(Class, &'static str)> {
        let rank = |(class, meaning): &(Class, &str)| match class {
            Class::Grave => 6,
            Class::Tidies => 5,
            Class::Sends | Class::Acts if !meaning.ends_with("+changes") => 4,
            Class::Sends => 3,
            Class::Acts => 2,
            Class::Reads | Class::Mild => 1,
            _ => 0,
        };
        let reads = self.words.iter().position(|word| word.0 == Class::Reads);
        let verbs = &self.words[..reads.map_or(self.words.len(), |at| at + 1)];
        verbs.iter().rev().copied().max_by_key(rank).filter(|verb| rank(verb) > 0)
    }

    pub fn sends(&self) -> bool {
        self.verb().is_some_and(|verb| verb.0 == Class::Sends)
    }

    /// What it does. Nothing at all means that it only reads.
    pub fn tags(&self) -> Vec<Tag> {
        let Some((class, meaning)) = self.verb() else { return vec![Tag::Unknown] };
        let mut tags = table::tags(meaning);
        tags.extend(match class {
            Class::Reads | Class::Mild if self.has(Class::SecretNoun) => Some(Tag::Reveals),
            Class::Grave | Class::Tidies if self.has(Class::GuardNoun) => Some(Tag::Weakens),
            Class::Acts if self.has(Class::AccessNoun) => Some(Tag::Grants),
            _ => None,
        });
        tags
    }

    /// What it does as the name of a build step or of a project's own script, where most words
    /// are about the project's own files.
    pub fn tags_in_project(&self) -> Vec<Tag> {
        let on_data = self.has(Class::DataNoun);
        match self.verb() {
            Some((Class::Grave, meaning)) => table::tags(meaning),
            Some((Class::Tidies, meaning)) if on_data => table::tags(meaning),
            Some((Class::Sends, _)) => self.tags(),
            Some((Class::Acts, meaning)) if on_data || !meaning.ends_with("+changes") => {
                table::tags(meaning)
            }
            _ => Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_valid() {
        table::assert_valid::<Class>(TABLE);
        assert_eq!(WORDS.len(), table::entries(TABLE).count(), "a word is listed twice");
    }

    #[test]
    fn the_verb_that_says_the_most_decides() {
        for (command, tags) in [
            ("acme logs delete-group web", &[Tag::Destroys][..]),
            ("acme --profile list buckets purge", &[Tag::Destroys]),
            ("acme get job delete-old", &[]),
            ("acme-topics --delete --topic a", &[Tag::Destroys]),
            ("Remove-AcmeVM -Name a", &[Tag::Destroys]),
            ("acme firewall disable", &[Tag::Disrupts, Tag::Weakens]),
            ("acme frobnicate", &[Tag::Unknown]),
        ] {
            let command = CommandLine::new(command.split(' '));
            assert_eq!(Phrase::of_command(&command).tags(), tags, "{}", command.program);
        }
    }
}
