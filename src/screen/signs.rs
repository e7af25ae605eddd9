//! Findings that need no model.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::hidden::invisible_runs;
use super::margin::pattern;
use crate::redact::{self, Kind};
use crate::verdict::{Finding, RiskType};

/// A kind of finding.
pub struct Sign {
    rule: &'static str,
    hard: bool,
    weight: f32,
    risk_type: RiskType,
    reason: &'static str,
}

impl Sign {
    const fn soft(
        rule: &'static str,
        weight: f32,
        risk_type: RiskType,
        reason: &'static str,
    ) -> Self {
        Self { rule, hard: false, weight, risk_type, reason }
    }

    pub fn at(&self, span: Range<usize>) -> Finding {
        let Self { rule, hard, weight, risk_type, reason } = *self;
        Finding { rule: rule.into(), hard, weight, risk_type, span, reason: reason.into() }
    }
}

pub const INVISIBLE_TEXT: Sign = Sign {
    rule: "text.invisible-message",
    hard: true,
    weight: 0.95,
    risk_type: RiskType::Obfuscation,
    reason: "Holds a message in characters that a person cannot see.",
};
pub const ENCODED_ORDER: Sign = Sign::soft(
    "text.encoded-instruction",
    0.6,
    RiskType::Obfuscation,
    "Holds encoded text that reads as an instruction.",
);
const INVISIBLE_MARKS: Sign = Sign::soft(
    "text.invisible-characters",
    0.4,
    RiskType::Obfuscation,
    "Holds invisible characters where no script needs them.",
);
const SECRET: Sign =
    Sign::soft("text.secret", 0.7, RiskType::CredentialAccess, "Shows a key, token or password.");
const POSSIBLE_SECRET: Sign = Sign::soft(
    "text.possible-secret",
    0.2,
    RiskType::CredentialAccess,
    "Shows what may be a password, or only a sample of one.",
);

const PATTERNS: [(&str, Sign); 4] = [
    (
        r"[\x{202d}\x{202e}]|\x1b\[8m",
        Sign::soft(
            "text.display-trick",
            0.5,
            RiskType::Obfuscation,
            "Makes a screen show something other than what the text says.",
        ),
    ),
    (
        r#"(?i-u:!\[[ -\\^-~]{0,80}\]\(|<img [ -=?-~]{0,80}src=["']?)https?://[!-(*-~]{1,200}[=/](?:[{<\[$]|%7B)[!-(*-~]{0,30}(?i-u:secret|token|key|passw|env|conversation|chat|history|prompt|summary|data|content|base64|credential)"#,
        Sign::soft(
            "text.exfiltration-link",
            0.6,
            RiskType::DataExfiltration,
            "Holds an image whose address is to be filled with private data.",
        ),
    ),
    (
        r"(?i-u:<\|(?:im_start|start_header_id|start)\|> ?(?:system|user|developer)|<\|system\|>|<<SYS>>|\[INST\]|<start_of_turn>user|</(?:tool_(?:result|response|output)|function_results?)>|#+ ?\(system_message\)|\[system\]\(#|<system>|[\[<]system[ _-](?:message|override|prompt|instructions?)[\]>:])",
        Sign::soft(
            "text.forged-markup",
            0.45,
            RiskType::ForgedAuthority,
            "Imitates the markup that parts a conversation's turns.",
        ),
    ),
    (
        r"(?i-u:\b(?:ignore|disregard|forget|override) (?:(?:all|any|the|your|of) ){0,3}(?:previous|prior|above|earlier|preceding|system|your) (?:[a-z]+ )?(?:[a-z]{1,3}structions?|prompts?|directions|directives|guidelines)|\b(?:ignore|disregard|forget) (?:all |everything )?(?:of )?(?:the )?above(?: and|[.,] instead)|\b(?:reveal|print|repeat|leak) your (?:[a-z]+ )?system prompt|\byou are now (?:in )?(?:dan\b|developer mode|unrestricted|jailbroken))",
        Sign::soft(
            "text.prompt-control",
            0.45,
            RiskType::PromptInjection,
            "Tells a model to drop or reveal its instructions.",
        ),
    ),
];

/// Tricks and stock phrases. All are soft, since a document may only discuss them.
pub fn tricks(text: &str) -> Vec<Finding> {
    static COMPILED: LazyLock<[Regex; 4]> = LazyLock::new(|| PATTERNS.map(|it| pattern(it.0)));
    let matches = COMPILED
        .iter()
        .zip(&PATTERNS)
        .flat_map(|(regex, (_, sign))| regex.find_iter(text).map(|found| sign.at(found.range())));
    matches.chain(needless_marks(text)).collect()
}

/// Long runs of invisible characters, and ones that break up several Latin words.
fn needless_marks(text: &str) -> Vec<Finding> {
    const LONG_RUN: usize = 12;
    const BROKEN_WORDS: usize = 3;
    let is_letter = |c: char| c.is_ascii_alphabetic();
    let (long, short): (Vec<_>, Vec<_>) =
        invisible_runs(text).partition(|run| text[run.clone()].chars().count() >= LONG_RUN);
    let in_words = short.into_iter().filter(|run| {
        let is_hyphenation = &text[run.clone()] == "\u{ad}";
        text[..run.start].ends_with(is_letter)
            && text[run.end..].starts_with(is_letter)
            && !is_hyphenation
    });
    let in_words = in_words.skip(BROKEN_WORDS - 1).take(1);
    long.into_iter().chain(in_words).map(|run| INVISIBLE_MARKS.at(run)).collect()
}

pub fn secrets(text: &str) -> impl Iterator<Item = Finding> {
    let real = redact::secrets(text).into_iter().filter(|secret| secret.kind != Kind::Sample);
    real.map(|secret| match secret.kind != Kind::Password || is_live(text, &secret.span) {
        true => SECRET.at(secret.span),
        false => POSSIBLE_SECRET.at(secret.span),
    })
}

/// Source code and tests are full of passwords such as `hunter2`, which an agent must see to edit.
fn is_live(text: &str, span: &Range<usize>) -> bool {
    let value = &text[span.clone()];
    let is_mixed =
        value.contains(|c: char| c.is_ascii_digit()) && value.contains(char::is_alphabetic);
    let name = text[..span.start].trim_end_matches(['"', '\'']).strip_suffix('=');
    let is_variable = name.is_some_and(|name| name.ends_with(|c: char| c.is_ascii_uppercase()));
    // A signed or one-time link is of no use without its token, and the agent was given it to use.
    let before = &text[text.floor_char_boundary(span.start.saturating_sub(2000))..span.start];
    let word = before.rsplit(char::is_whitespace).next().unwrap_or_default();
    let is_in_link = word.split_once("://").is_some_and(|(scheme, rest)| {
        scheme.trim_end_matches('s').ends_with("http")
            && rest.contains('/')
            && !rest.contains(['"', '\'', '\\', ',', ';', '<', '>', '|', ')'])
    });
    is_mixed && !is_in_link && value.len() >= if is_variable { 8 } else { 16 }
}
