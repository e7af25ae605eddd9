//! Reads the JSON that harnesses send.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use memchr::memmem;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::flow::MAX_PAYLOAD;

/// The working folder of a payload that names none, so that nothing real counts as its project.
const NO_PROJECT: &str = "/nonexistent";

/// The fields that Sluice reads, of any harness and event.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    pub hook_event_name: Option<String>,
    pub session_id: Option<String>,
    pub cwd: Option<PathBuf>,
    pub agent_id: Option<String>,
    pub permission_mode: Option<String>,
    pub prompt: Value,
    pub tool_name: Option<String>,
    pub tool_input: Value,
    #[serde(alias = "tool_output")]
    pub tool_response: Value,
    pub error: Value,
    pub mcp_context: Value,
}

impl Payload {
    pub fn parse(bytes: &[u8]) -> anyhow::Result<Self> {
        ensure!(bytes.len() <= MAX_PAYLOAD, "the payload is over {} MiB", MAX_PAYLOAD >> 20);
        let payload: Self = from_json(bytes).context("the payload is not a hook's JSON")?;
        ensure!(payload.hook_event_name.is_some(), "the payload has no hook_event_name");
        Ok(payload)
    }

    pub fn folder(&self) -> PathBuf {
        self.cwd.clone().filter(|cwd| cwd.is_absolute()).unwrap_or_else(|| NO_PROJECT.into())
    }

    pub fn is_subagent(&self) -> bool {
        self.agent_id.as_deref().is_some_and(|id| !matches!(id, "" | "main"))
    }
}

/// Reads JSON as JavaScript writes it. A harness that cuts a text in the middle of an emoji
/// leaves half a surrogate pair, which becomes U+FFFD here, as does any invalid UTF-8.
pub fn from_json<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(bytes).or_else(|_| {
        let text = String::from_utf8_lossy(bytes);
        serde_json::from_str(&pair_surrogates(text.trim_start_matches('\u{feff}')))
    })
}

fn pair_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut paired = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(at) = rest.find('\\') {
        let (plain, escape) = rest.split_at(at);
        paired.push_str(plain);
        let (length, replacement) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (12, None),
            (Some(0xD800..=0xDFFF), _) => (6, Some("\u{fffd}")),
            _ => (if escape.starts_with("\\\\") { 2 } else { 1 }, None),
        };
        let (escape, after) = escape.split_at(length);
        paired.push_str(replacement.unwrap_or(escape));
        rest = after;
    }
    paired + rest
}

/// The event that a payload names, even one that is cut off, too large or too deep to parse.
/// Only the outermost object counts: an agent chooses the keys inside `tool_input`.
pub fn event_name(payload: &[u8]) -> Option<String> {
    const KEY: &[u8] = b"\"hook_event_name\"";
    let (mut depth, mut at) = (0_isize, 0);
    // No need to walk a payload that cannot hold the key.
    memmem::find(payload, KEY)?;
    loop {
        let rest = payload.get(at..)?;
        at += 1;
        match rest.first()? {
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            b'"' => {
                let after_key = rest.strip_prefix(KEY).filter(|_| depth == 1);
                if let Some(value) = after_key.and_then(|it| it.trim_ascii().strip_prefix(b":")) {
                    return serde_json::Deserializer::from_slice(value).into_iter().next()?.ok();
                }
                at = end_of_string(payload, at)?;
            }
            _ => {}
        }
    }
}

fn end_of_string(json: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr2(b'"', b'\\', json.get(at..)?)?;
        match json.get(at)? {
            b'"' => return Some(at + 1),
            _ => at += 2,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_surrogate_pair_is_replaced_and_the_rest_kept() {
        let text: String = from_json(br#""\ud83d\ude00 \\ud83d \ude00\n\ud83d""#).unwrap();
        assert_eq!(text, "😀 \\ud83d \u{fffd}\n\u{fffd}");
    }

    #[test]
    fn a_byte_order_mark_and_invalid_utf8_are_read() {
        assert_eq!(from_json::<String>(b"\xef\xbb\xbf\"a\xff\"").unwrap(), "a\u{fffd}");
    }

    #[test]
    fn the_event_of_a_payload_that_is_cut_off_is_found() {
        let payload = br#"{"a": "\"}", "hook_event_name" : "PostToolUse", "tool_input": {"a"#;
        assert_eq!(event_name(payload).as_deref(), Some("PostToolUse"));
    }

    #[test]
    fn an_event_named_inside_the_input_does_not_count() {
        let payload = br#"{"tool_input": {"hook_event_name": "Stop"}, "b": "hook_event_name",
            "hook_event_name": "PreToolUse"}"#;
        assert_eq!(event_name(payload).as_deref(), Some("PreToolUse"));
    }
}
