//! Secrets that are known by their name: `password=…`, `"apiKey": "…"`, `--token …`, and headers.

use std::ops::Range;

use super::{Scan, is_placeholder};

/// Every name of a secret holds one of these.
pub const KEYWORDS: [&str; 9] =
    ["pass", "pwd", "secret", "token", "key", "auth", "credential", "cookie", "bearer"];

const LONGEST_NAME: usize = 64;
/// Words that make `key` a secret one, unlike a cache key or a primary key.
const KEY_KINDS: [&str; 15] = [
    "api",
    "access",
    "secret",
    "private",
    "auth",
    "signing",
    "encryption",
    "master",
    "account",
    "license",
    "client",
    "app",
    "admin",
    "service",
    "subscription",
];
/// Words that may follow the telling one, as in `SECRET_KEY_BASE`.
const QUALIFIERS: [&str; 12] = [
    "base",
    "data",
    "value",
    "prod",
    "production",
    "staging",
    "dev",
    "live",
    "test",
    "old",
    "new",
    "b64",
];

#[derive(Clone, Copy, PartialEq)]
enum Name {
    /// Chosen by a person, so it may be a plain word.
    Password,
    /// Made by a machine.
    Key,
    /// A scheme such as `Bearer`, then a key.
    Authorization,
    Cookie,
}

/// How a value is tied to its name.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Quoted,
    /// `NAME=value` or `--name value`, where a bare word is text.
    Shell,
    /// `name: value` or `name = value`, where a bare word may be code.
    Bare,
    /// `name value`, which is usually prose.
    Adjacent,
}

pub(super) fn is_secret_field(key: &str, value: &str) -> bool {
    key.len() <= LONGEST_NAME
        && Name::of(key).is_some_and(|name| match name {
            Name::Authorization => {
                name.holds(value.rsplit(' ').next().unwrap_or(value), Form::Quoted)
            }
            _ => name.holds(value, Form::Quoted),
        })
}

/// The value after the name that has a keyword at `keyword`.
pub(super) fn read(scan: &mut Scan, keyword: usize) -> Option<Range<usize>> {
    let in_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let before = scan.text[..keyword].chars().rev().take(LONGEST_NAME).take_while(|&c| in_name(c));
    let mut start = keyword - before.count();
    if start < keyword && scan.text[..start].ends_with('\\') {
        start += 1;
    }
    scan.take_while(in_name);
    let spelling = Some(&scan.text[start..scan.at]).filter(|name| name.len() <= LONGEST_NAME)?;
    let form = separator(scan, spelling, scan.text[..start].ends_with('<'))?;
    let name = Name::of(spelling)?;
    let (mut span, form) = match scan.quoted() {
        Some(span) if form == Form::Adjacent => (span, form),
        Some(span) => (span, Form::Quoted),
        None => (bare_value(scan, name, form)?, form),
    };
    if name == Name::Authorization {
        span.start += scan.text[span.clone()].find(' ').map_or(0, |space| space + 1);
    }
    name.holds(&scan.text[span.clone()], form).then_some(span)
}

fn separator(scan: &mut Scan, name: &str, in_tag: bool) -> Option<Form> {
    let is_blank = |c: char| c == ' ' || c == '\t';
    if in_tag && scan.eat(">") {
        // Not in `<user>:<password>@host`.
        return (!scan.rest().starts_with('@')).then_some(Form::Shell);
    }
    let closers = scan.take_while(|c| "\"'\\]".contains(c));
    let space = scan.take_while(is_blank);
    if scan.rest().starts_with("==") || scan.rest().starts_with("::") {
        return None;
    }
    let is_flag = name.starts_with("--");
    match [":=", "=>", "=", ":"].into_iter().find(|sign| scan.eat(sign)) {
        Some(sign) => {
            let is_tight = scan.take_while(is_blank).is_empty() && space.is_empty();
            let is_shell = is_flag || !name.contains(|c: char| c.is_ascii_lowercase());
            Some(if sign == "=" && is_tight && is_shell { Form::Shell } else { Form::Bare })
        }
        None if space.is_empty() || !closers.is_empty() => None,
        None => Some(if is_flag && name.contains("pass") { Form::Shell } else { Form::Adjacent }),
    }
}

fn bare_value(scan: &mut Scan, name: Name, form: Form) -> Option<Range<usize>> {
    let in_word = |c: char| !c.is_whitespace() && !"\"'`\\&;,<>()[]{}|".contains(c);
    let start = scan.at;
    if name == Name::Cookie {
        scan.take_while(|c| in_word(c) || c == ';' || c == ' ');
    } else {
        let word = scan.take_while(in_word).to_ascii_lowercase();
        let is_scheme = ["bearer", "basic", "token", "apikey", "bot"].contains(&&*word);
        if name == Name::Authorization && is_scheme && scan.eat(" ") {
            scan.take_while(in_word);
        }
    }
    let is_expression = scan.rest().starts_with(['(', '[', '{']);
    let is_option = form == Form::Shell && scan.text[start..].starts_with('-');
    (!is_expression && !is_option).then_some(start..scan.at)
}

impl Name {
    fn of(spelling: &str) -> Option<Self> {
        let lower = spelling.to_ascii_lowercase();
        let mut name = lower.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
        if let Some((head, _)) =
            name.rsplit_once(['_', '-']).filter(|it| QUALIFIERS.contains(&it.1))
        {
            name = head;
        }
        let ends = |words: &[&str]| words.iter().any(|word| name.ends_with(word));
        let is_secret_key = name.strip_suffix("key").is_some_and(|kind| {
            let kind = kind.trim_end_matches(['_', '-']);
            let is_variable = spelling.ends_with("_KEY") && !kind.ends_with("public");
            is_variable || KEY_KINDS.iter().any(|word| kind.ends_with(word))
        });
        if ends(&["password", "passwd", "passphrase", "_pass", "-pass", "_pwd", "sshpass"]) {
            Some(Self::Password)
        } else if ends(&["authorization"]) {
            Some(Self::Authorization)
        } else if ends(&["cookie"]) {
            Some(Self::Cookie)
        } else {
            let is_key = ends(&["secret", "token", "auth", "credential", "credentials", "bearer"]);
            (is_key || is_secret_key || name == "pwd").then_some(Self::Key)
        }
    }

    fn holds(self, value: &str, form: Form) -> bool {
        let has = |class: fn(&u8) -> bool| value.as_bytes().iter().any(class);
        let is_mixed = has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic);
        let is_place =
            ["./", "../", "~/", "http://", "https://"].iter().any(|it| value.starts_with(it))
                || value.starts_with('/') && !(is_mixed && has(u8::is_ascii_uppercase));
        let is_text = matches!(form, Form::Quoted | Form::Shell);
        let fits = match self {
            Self::Cookie => {
                form != Form::Adjacent && value.len() >= 16 && value.contains('=') && is_mixed
            }
            Self::Key
                if form == Form::Shell && value.bytes().all(|it| it.is_ascii_alphabetic()) =>
            {
                value.len() >= 12
            }
            Self::Password if is_text => value.len() >= 4 && !is_label(value),
            Self::Password => value.len() >= 6 && is_mixed && !is_identifier(value),
            Self::Authorization if is_text || form == Form::Bare => {
                let is_opaque = is_mixed || value.ends_with('=') || is_random_letters(value);
                value.len() >= 8 && is_opaque && !value.contains(' ')
            }
            Self::Key | Self::Authorization => {
                value.len() >= if form == Form::Adjacent { 16 } else { 8 }
                    && !value.contains(' ')
                    && (is_mixed || is_random_letters(value))
                    && (is_text || !is_identifier(value))
            }
        };
        fits && !is_place && !is_placeholder(value)
    }
}

/// Such as `Enter a password` or `DB_PASSWORD`: words about a password.
fn is_label(value: &str) -> bool {
    let is_words = value.chars().all(|c| c.is_alphabetic() || " _.:-".contains(c));
    is_words && (value.to_lowercase().contains("password") || value.starts_with(' '))
}

/// Such as `self.password2`, `sha256_digest` or `Base64String`: words with a few digits among them.
fn is_identifier(value: &str) -> bool {
    let is_word = |word: &str| {
        let digits = word.bytes().filter(u8::is_ascii_digit).count();
        word.len() <= 16 && digits <= 3 && word.chars().all(|c| c.is_ascii_alphanumeric())
    };
    let mut words = value.trim_end_matches([':', '.']).split(['.', '_', '?']);
    let names_a_secret = || {
        let lower = value.to_ascii_lowercase();
        lower == value && KEYWORDS.iter().any(|word| lower.contains(word))
    };
    let has_one_digit = value.bytes().filter(u8::is_ascii_digit).count() == 1;
    words.all(is_word) && (value.contains(['.', '_']) || has_one_digit && names_a_secret())
}

/// Unlike `camelCaseWords`, random letters change case about every other letter.
fn is_random_letters(value: &str) -> bool {
    let changes = value
        .as_bytes()
        .windows(2)
        .filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    value.len() >= 12 && changes.count() * 6 >= value.len()
}
