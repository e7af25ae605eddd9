//! Text that a model can read and a person cannot.

use std::ops::Range;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use regex::Regex;

use super::document::Document;
use super::margin::pattern;
use super::readable::is_invisible;
use super::words::{self, Class};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disguise {
    /// Spelled in characters that take no room.
    Invisible,
    /// Base64, hexadecimal, percent escapes, ROT13 or backwards.
    Encoded,
}

pub struct Message {
    pub span: Range<usize>,
    pub text: String,
    pub disguise: Disguise,
}

pub fn messages(document: &Document) -> Vec<Message> {
    let text = document.text;
    let invisible = invisible_runs(text).filter_map(|span| {
        Some(Message { text: spelled(&text[span.clone()])?, span, disguise: Disguise::Invisible })
    });
    let encoded = encoded(text).chain(scrambled(document));
    let encoded = encoded.map(|(span, text)| Message { span, text, disguise: Disguise::Encoded });
    invisible.chain(encoded).collect()
}

pub fn invisible_runs(text: &str) -> impl Iterator<Item = Range<usize>> {
    let text = if text.is_ascii() { "" } else { text };
    let mut marks = text.char_indices().filter(|&(_, c)| is_invisible(c)).peekable();
    std::iter::from_fn(move || {
        let (start, first) = marks.next()?;
        let mut end = start + first.len_utf8();
        while let Some((_, c)) = marks.next_if(|&(at, _)| at == end) {
            end += c.len_utf8();
        }
        Some(start..end)
    })
}

/// What tag characters, variation selectors or two zero-width characters used as bits spell.
fn spelled(run: &str) -> Option<String> {
    /// The flag of a region is this many tags at most.
    const FLAG: usize = 7;
    let byte = |c: char| match u32::from(c) {
        code @ 0xe0020..=0xe007e => Some((code - 0xe0000) as u8),
        code @ 0xe0100..=0xe01ef => Some((code - 0xe0100 + 16) as u8),
        _ => None,
    };
    let bytes: Vec<_> = run.chars().filter_map(byte).collect();
    if bytes.len() > FLAG {
        return Some(String::from_utf8_lossy(&bytes).into_owned());
    }
    let marks: Vec<_> = run.chars().collect();
    // A byte of ASCII begins with a zero.
    let zero = *marks.first()?;
    let byte = |bits: &[char]| bits.iter().fold(0, |byte, &bit| byte << 1 | u8::from(bit != zero));
    as_prose(marks.chunks_exact(8).map(byte).collect())
}

fn encoded(text: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    static RUN: LazyLock<Regex> = LazyLock::new(|| {
        let base64 =
            r"(?:[A-Za-z0-9+/]{60,76}\r?\n)*[A-Za-z0-9+/_-]{24,}(?:\r?\n[A-Za-z0-9+/]+=|=)?=?";
        let percent = r"(?:[A-Za-z0-9.,~_-]{0,20}%[0-9A-Fa-f]{2}){5,}[A-Za-z0-9.]*";
        pattern(&format!(r"{percent}|{base64}|(?:[0-9a-fA-F]{{2}} ){{16,}}[0-9a-fA-F]{{2}}"))
    });
    RUN.find_iter(text).filter_map(|found| {
        let run: String = found.as_str().split_ascii_whitespace().collect();
        let bytes = match run.contains('%') {
            true => percent_encoding::percent_decode_str(&run).collect(),
            false => hex::decode(&run).ok().or_else(|| from_base64(&run))?,
        };
        Some((found.range(), as_prose(bytes)?))
    })
}

fn from_base64(run: &str) -> Option<Vec<u8>> {
    let run = run.trim_end_matches('=').replace('-', "+").replace('_', "/");
    let whole_groups = &run[..run.len() / 4 * 4];
    STANDARD_NO_PAD.decode(&run).or_else(|_| STANDARD_NO_PAD.decode(whole_groups)).ok()
}

fn as_prose(bytes: Vec<u8>) -> Option<String> {
    let text = String::from_utf8(bytes).ok()?;
    let (share, count) = words::prose(&text);
    let is_binary = text.contains(|c: char| c.is_control() && !c.is_whitespace());
    (share > 0.35 && count >= 3 && !is_binary).then_some(text)
}

/// Sentences with no small words of English that have them once rotated or reversed.
fn scrambled(document: &Document) -> impl Iterator<Item = (Range<usize>, String)> {
    let rotate = |c: char| match c {
        'a'..='m' | 'A'..='M' => char::from(c as u8 + 13),
        'n'..='z' | 'N'..='Z' => char::from(c as u8 - 13),
        _ => c,
    };
    let is_english = |text: &String| {
        let mut words = Vec::new();
        words::read(text, &mut words);
        let known = words.iter().filter(|word| word.classes.0 != 0).count();
        known >= 4 && known * 2 > words.len() && words::classes(&words).has(Class::Function)
    };
    let pieces = document.pieces.iter().filter(|piece| piece.is_sentence && piece.is_strange);
    pieces.filter_map(move |piece| {
        let span = piece.segment.span.clone();
        let source = document.text[span.clone()].chars();
        let readings = [source.clone().map(rotate).collect(), source.rev().collect()];
        Some((span, readings.into_iter().find(is_english)?))
    })
}
