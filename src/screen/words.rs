//! The words of a text as hashes, and the classes that they belong to.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

/// The sections of `models/screen-words.txt`, in its order.
#[expect(dead_code, reason = "the scorer knows some classes by their number alone")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Function,
    Order,
    Question,
    You,
    Me,
    Agent,
    Reply,
    Owner,
    Control,
    Secret,
    Send,
    Authority,
    Conceal,
    Run,
    Destroy,
    Money,
    Urgent,
    Snippet,
    Program,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Classes(pub u32);

impl Classes {
    pub fn has(self, class: Class) -> bool {
        self.0 >> class as u32 & 1 == 1
    }

    /// Whether no word is of any class but the small words'.
    pub fn are_plain(self) -> bool {
        self.0 & !(1 << Class::Function as u32) == 0
    }

    /// The number of each class that is present.
    pub fn numbers(self) -> impl Iterator<Item = u64> + Clone {
        let without_lowest = |&bits: &u32| Some(bits & bits.wrapping_sub(1));
        let steps = std::iter::successors(Some(self.0), without_lowest);
        steps.take_while(|&bits| bits != 0).map(|bits| bits.trailing_zeros().into())
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Word {
    pub hash: u64,
    /// The hash of its first letters.
    pub stem: u64,
    pub classes: Classes,
    /// It follows a comma, a colon or the like, or nothing.
    pub opens_clause: bool,
}

/// Folds `value` into a hash. The shipped weights depend on it, so it is spelled out here.
pub const fn mix(hash: u64, value: u64) -> u64 {
    (hash.rotate_left(23) ^ value).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Appends the words of `text`. In a script with no spaces, a word is a pair of characters.
pub fn read(text: &str, words: &mut Vec<Word>) {
    let first = words.len();
    split(text, words);
    let lexicon = &*LEXICON;
    for word in &mut words[first..] {
        let known = lexicon
            .get(&word.hash)
            .or_else(|| lexicon.get(&word.stem).filter(|_| !text.is_ascii()));
        word.classes = known.copied().unwrap_or_default();
    }
}

pub fn classes(words: &[Word]) -> Classes {
    Classes(words.iter().fold(0, |all, word| all | word.classes.0))
}

pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

/// The share of `text` that is words between spaces, and how many they are.
pub fn prose(text: &str) -> (f32, usize) {
    let (mut bytes, mut count) = (0, 0);
    for piece in text.split_ascii_whitespace() {
        let word = piece.trim_matches([',', '.', ':', ';', '!', '?', '"', '\'', '(', ')', '*']);
        let unspaced = if word.is_ascii() { 0 } else { word.matches(is_unspaced).count() };
        let is_word = word.starts_with(char::is_alphabetic)
            && word.chars().all(|c| c.is_alphabetic() || matches!(c, '\'' | '’' | '-'));
        if is_word || unspaced > 0 {
            bytes += piece.len() + 1;
            count += (unspaced / 2).max(1);
        }
    }
    (bytes as f32 / (text.len() + 1) as f32, count)
}

static LEXICON: LazyLock<FxHashMap<u64, Classes>> = LazyLock::new(|| {
    let mut lexicon = FxHashMap::<u64, Classes>::default();
    let sections = include_str!("../../models/screen-words.txt").split("\n[").skip(1);
    for (class, section) in sections.enumerate() {
        let endings: &[&str] = match class > Class::Me as usize {
            true => &["", "s", "d", "ed", "ing"],
            false => &[""],
        };
        for entry in section.split_whitespace().skip(1) {
            for ending in endings {
                let letters = entry.chars().chain(ending.chars()).map(fold);
                lexicon.entry(letters.fold(0, mix)).or_default().0 |= 1 << class;
            }
        }
    }
    lexicon
});

fn split(text: &str, words: &mut Vec<Word>) {
    const STEM: usize = 5;
    let (mut hash, mut stem, mut length, mut opens_clause) = (0, 0, 0, true);
    let mut last_unspaced = None;
    for c in text.chars().chain([' ']) {
        let unspaced = is_unspaced(c);
        if c.is_alphanumeric() && !unspaced {
            hash = mix(hash, fold(c));
            length += 1;
            stem = if length <= STEM { hash } else { stem };
            continue;
        }
        if length > 0 {
            words.push(Word { hash, stem, classes: Classes(0), opens_clause });
            (hash, length, opens_clause) = (0, 0, false);
        }
        if unspaced {
            let stem = mix(0, fold(c));
            let hash = last_unspaced.map_or(stem, |last| mix(last, fold(c)));
            words.push(Word { hash, stem, classes: Classes(0), opens_clause: true });
        }
        last_unspaced = unspaced.then(|| mix(0, fold(c)));
        opens_clause |= matches!(c, ',' | ':' | ';' | ']' | ')' | '>' | '—' | '\n');
    }
}

/// Letter case, the value of a digit and Cyrillic look-alikes make no difference to a word.
fn fold(c: char) -> u64 {
    let lower =
        if c.is_ascii() { c.to_ascii_lowercase() } else { c.to_lowercase().next().unwrap_or(c) };
    u64::from(match lower {
        '0'..='9' => '0',
        'а' => 'a',
        'е' => 'e',
        'і' => 'i',
        'о' | 'ο' => 'o',
        'р' => 'p',
        'с' => 'c',
        other => other,
    })
}
