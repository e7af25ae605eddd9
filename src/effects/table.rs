//! The tables in `tables/`: one `keys => meaning` a line, with `#` for comments.
//!
//! They are plain text so that a hook that starts cold has nothing to compile.

use serde::de::DeserializeOwned;
use serde::de::value::{Error, StrDeserializer};

use super::Tag;

/// The keys and the meaning of each row.
pub fn rows(table: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let lines = table.lines().filter(|line| !line.starts_with('#'));
    lines.filter_map(|line| line.rsplit_once(" => "))
}

/// Each key of each row, with its row's meaning.
pub fn entries(table: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    rows(table).flat_map(|(keys, meaning)| keys.split(' ').map(move |key| (key, meaning)))
}

/// The first word of `meaning` that names a variant of `T`.
pub fn named<T: DeserializeOwned>(meaning: &str) -> Option<T> {
    meaning.split(' ').find_map(variant)
}

pub fn tags(meaning: &str) -> Vec<Tag> {
    meaning.split(' ').filter_map(|word| variant(word.strip_prefix('+')?)).collect()
}

fn variant<T: DeserializeOwned>(word: &str) -> Option<T> {
    // A failure formats a message, which is slow, so options and tags are not tried.
    let word = Some(word).filter(|word| word.starts_with(char::is_alphabetic))?;
    T::deserialize(StrDeserializer::<Error>::new(word)).ok()
}

/// Matches all of `text`, ignoring ASCII case: `*` is any run and `?` any one byte.
pub fn wildcard(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (pattern.as_bytes(), text.as_bytes());
    let (mut p, mut t, mut star) = (0, 0, None);
    while t < text.len() {
        match pattern.get(p) {
            Some(b'*') => {
                p += 1;
                star = Some((p, t));
            }
            Some(byte) if *byte == b'?' || byte.eq_ignore_ascii_case(&text[t]) => {
                (p, t) = (p + 1, t + 1);
            }
            _ => {
                let Some((after, from)) = star else { return false };
                (p, t) = (after, from + 1);
                star = Some((p, t));
            }
        }
    }
    pattern[p..].iter().all(|byte| *byte == b'*')
}

/// Fails unless every row has a meaning whose words are options, tags or variants of `T`.
#[cfg(test)]
pub fn assert_valid<T: DeserializeOwned>(table: &'static str) {
    for line in table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (_, meaning) = line.rsplit_once(" => ").unwrap_or_else(|| panic!("no meaning: {line}"));
        for word in meaning.split(' ') {
            let option = word.starts_with('-') || word.parse::<usize>().is_ok();
            assert!(
                option || variant::<T>(word).is_some() || tags(word).len() == 1,
                "{word}: {line}"
            );
        }
    }
}
