//! Finds phrases in text, whatever its case, spacing and quotes.

use memchr::memmem;
use serde::Deserialize;

/// The most bytes that a `*` stands for.
const MAX_GAP: usize = 120;

/// Pieces that must follow each other on one line. In a rule, `*` separates them.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Phrase(Vec<Vec<u8>>);

impl TryFrom<String> for Phrase {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let pieces: Vec<_> = text.split('*').map(|piece| Squeezed::new(piece).0).collect();
        if pieces.iter().any(Vec::is_empty) {
            return Err(format!("the phrase `{text}` needs words on both sides of each `*`"));
        }
        Ok(Self(pieces))
    }
}

/// Text in lower case, without spaces or quotes. Its lines are those of the original.
pub struct Squeezed(Vec<u8>);

impl Squeezed {
    pub fn new(text: &str) -> Self {
        let kept =
            text.bytes().filter(|byte| !matches!(byte, b' ' | b'\t' | b'\r' | b'"' | b'\'' | b'`'));
        Self(kept.map(|byte| byte.to_ascii_lowercase()).collect())
    }

    /// Where the phrase starts, each time.
    pub fn find<'a>(&'a self, phrase: &'a Phrase) -> impl Iterator<Item = usize> {
        let (first, rest) =
            phrase.0.split_first().map_or((&[][..], &[][..]), |(first, rest)| (first, rest));
        let follow = |at: usize, piece: &Vec<u8>| {
            let window = &self.0[at..self.0.len().min(at + MAX_GAP + piece.len())];
            let line = &window[..memchr::memchr(b'\n', window).unwrap_or(window.len())];
            memmem::find(line, piece).map(|found| at + found + piece.len())
        };
        memmem::find_iter(&self.0, first)
            .filter(move |at| rest.iter().try_fold(at + first.len(), follow).is_some())
    }

    /// How often the phrase stands in a line that is no comment.
    pub fn count_in_code(&self, phrase: &Phrase) -> usize {
        let is_code = |at: &usize| {
            let before = &self.0[at.saturating_sub(MAX_GAP)..*at];
            let line = &before[memchr::memrchr(b'\n', before).map_or(0, |end| end + 1)..];
            !line.starts_with(b"#") && !line.starts_with(b"//")
        };
        self.find(phrase).filter(is_code).count()
    }

    /// The number of the line that `at` lies in, from 0.
    pub fn line_of(&self, at: usize) -> usize {
        memchr::memchr_iter(b'\n', &self.0[..at]).count()
    }
}
