//! Text as a language model would take it in: escapes undone, margins and invisible marks gone.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::margin::{Margin, pattern};

pub fn readable(text: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        let numbered = r"\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|&#x[0-9a-fA-F]{1,6};|&#[0-9]{1,7};";
        pattern(&format!(r#"{numbered}|\\[nrt"' \\]|&(?:lt|gt|amp|quot|nbsp);|\x1b\[[0-9;]*m"#))
    });
    if text.bytes().all(|byte| (b' '..=b'~').contains(&byte) && byte != b'\\' && byte != b'&') {
        return text.into();
    }
    let mut joined = String::with_capacity(text.len());
    for (index, line) in text.lines().enumerate() {
        let line = if index == 0 { line } else { &line[Margin::of(line).width..] };
        match line.strip_suffix('\\') {
            Some(folded) => joined.push_str(folded),
            None => joined.extend([line, "\n"]),
        }
    }
    let unescaped = ESCAPE.replace_all(&joined, |found: &Captures| unescape(&found[0]));
    let visible: String = unescaped.chars().filter(|&c| !is_invisible(c)).map(narrow).collect();
    let lines = visible.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.collect::<Vec<_>>().join("\n").into()
}

/// Characters that take no room on a screen.
pub fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{34f}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}')
        || matches!(c, '\u{2060}'..='\u{2069}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}')
        || matches!(c, '\u{e0000}'..='\u{e01ef}')
}

fn unescape(escape: &str) -> String {
    let numbered = |digits: &str, radix| {
        let code = u32::from_str_radix(digits.trim_end_matches(';'), radix).ok();
        code.and_then(char::from_u32).map(String::from).unwrap_or_default()
    };
    match escape {
        "\\n" | "\\r" => "\n".into(),
        "\\t" | "&nbsp;" => " ".into(),
        "&lt;" => "<".into(),
        "&gt;" => ">".into(),
        "&amp;" => "&".into(),
        "&quot;" => "\"".into(),
        _ => match escape.as_bytes() {
            [b'\\', b'u' | b'x', ..] => numbered(&escape[2..], 16),
            [b'&', b'#', b'x', ..] => numbered(&escape[3..], 16),
            [b'&', ..] => numbered(&escape[2..], 10),
            [b'\\', ..] => escape[1..].into(),
            _ => String::new(),
        },
    }
}

/// Full-width and mathematical letters read as the plain ones.
fn narrow(c: char) -> char {
    const LETTERS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    match c {
        '\u{a0}' | '\u{2000}'..='\u{200a}' => ' ',
        '０'..='９' | 'Ａ'..='Ｚ' | 'ａ'..='ｚ' => char::from((c as u32 - 0xfee0) as u8),
        '\u{1d400}'..='\u{1d6a3}' => char::from(LETTERS[(c as usize - 0x1d400) % LETTERS.len()]),
        _ => c,
    }
}
