//! Undoes the encodings that hide text.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::value::Value;

/// What a decoder makes of `value`: base64 and hex are undone, and the rest is unknown.
pub fn decoded(value: &Value) -> Value {
    let compact: String = value.text.split_whitespace().collect();
    let base64 = || {
        let standard = compact.trim_end_matches('=').replace('-', "+").replace('_', "/");
        STANDARD_NO_PAD.decode(standard).ok()
    };
    let bytes = hex::decode(&compact).ok().or_else(base64);
    // PowerShell encodes UTF-16, which for ASCII is every other byte.
    let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok()).map(|t| t.replace('\0', ""));
    let mut plain = text.map_or_else(|| value.blurred(), |text| value.with_text(text));
    plain.taint.decoded = true;
    plain
}

/// Resolves the backslash escapes that C, the shell, Python and JavaScript share.
pub fn unescape(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        plain.push_str(before);
        let number = |skip: usize, radix: u32, most: usize| {
            let digits = after[skip..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
            let code = u32::from_str_radix(&after[skip..skip + digits], radix).ok()?;
            Some((char::from_u32(code)?, skip + digits))
        };
        let escape = match after.chars().next() {
            Some('n') => Some(('\n', 1)),
            Some('t') => Some(('\t', 1)),
            Some('r') => Some(('\r', 1)),
            Some(quote @ ('\\' | '\'' | '"' | '`')) => Some((quote, 1)),
            Some('x') => number(1, 16, 2),
            Some('u') => number(1, 16, 4),
            Some('U') => number(1, 16, 8),
            Some('0'..='7') => number(0, 8, 3),
            _ => None,
        };
        let (character, length) = escape.unwrap_or(('\\', 0));
        plain.push(character);
        rest = &after[length..];
    }
    plain + rest
}
