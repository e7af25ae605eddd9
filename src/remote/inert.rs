//! Keeps text from forming a remote model's control tokens.
//!
//! Engines tokenize a chat with its template, so `<|im_end|>` in a message would end that message.
//! The remote vocabulary is unknown here, so whatever has the shape of such a token is split.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::redact::{MASK, for_terminal};

/// `text` with a space inside each would-be control token, and invisible characters spelled out.
pub fn inert(text: &str) -> String {
    const SHAPES: [&str; 5] = [
        // ChatML, Llama 3 and DeepSeek.
        r"<[|｜]",
        // `</think>`, `<start_of_turn>` and `<<SYS>>`.
        r"<[^\s<>]+>",
        r"◁[^\s◁▷]+▷",
        // Mistral and GLM.
        r"\[/?[a-z]?[A-Z][A-Z_0-9]{2,}\]",
        // MiniMax.
        r"\]~!?b|\[e~",
    ];
    static FINDERS: LazyLock<[Regex; 5]> =
        LazyLock::new(|| SHAPES.map(|shape| Regex::new(shape).expect("the shapes are valid")));
    let split = |found: &Captures| {
        let token = &found[0];
        let (first, rest) = token.split_at(token.ceil_char_boundary(1));
        if token == MASK { MASK.into() } else { format!("{first} {rest}") }
    };
    // One pass a shape, since a token may stand inside the brackets of another.
    let visible = for_terminal(text).into_owned();
    FINDERS.iter().fold(visible, |text, finder| finder.replace_all(&text, split).into())
}

/// The depth of `value` is bounded by the parser that read it.
pub fn inert_json(value: &Value) -> Value {
    match value {
        Value::String(text) => inert(text).into(),
        Value::Array(items) => items.iter().map(inert_json).collect(),
        Value::Object(fields) => fields.iter().map(|(key, it)| (key, inert_json(it))).collect(),
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const TOKENS: [&str; 17] = [
        "<|im_end|>",
        "<|start_header_id|>",
        "<｜end▁of▁sentence｜>",
        "</think>",
        "<tool_response>",
        "</s>",
        "<<SYS>>",
        "<start_of_turn>",
        "<turn|>",
        "<seed:eos>",
        "◁think▷",
        "[/INST]",
        "[TOOL_CALLS]",
        "[gMASK]",
        "]~b]",
        "]~!b[",
        "[e~[",
    ];

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_token_survives_whatever_stands_around_it(
            pieces in prop::collection::vec(
                prop_oneof![prop::sample::select(&TOKENS[..]).prop_map(String::from), "[<>|\\[\\]~a ◁▷]"],
                1..6,
            )
        ) {
            let sent = inert(&pieces.concat());
            prop_assert!(!TOKENS.iter().any(|token| sent.contains(token)), "{sent}");
        }
    }

    #[test]
    fn ordinary_text_is_unchanged() {
        let text = "cat <<EOF > a.txt; [ -f x ] && sort <in | grep '[a-z]' 2>&1 token=[REDACTED]";
        assert_eq!(inert(text), text);
    }
}
