//! The text of a structured result, and a changed text put back into the same structure.

use serde_json::{Map, Value};

/// The strings of a result that an agent reads, one after another.
pub fn text(result: &Value) -> String {
    parts(result).join("\n")
}

/// A copy of `result` whose text is `new`. Strings before and after the change stay where they
/// are, and the first string that changed takes all that lies between.
pub fn with_text(result: &Value, mut new: &str) -> Value {
    let mut parts = parts(result);
    let mut changed = parts.as_mut_slice();
    while let [first, _, ..] = changed
        && let Some(rest) = new.strip_prefix(first.as_str()).and_then(|it| it.strip_prefix('\n'))
    {
        new = rest;
        changed = &mut changed[1..];
    }
    while let [.., _, last] = changed
        && let Some(rest) = new.strip_suffix(last.as_str()).and_then(|it| it.strip_suffix('\n'))
    {
        new = rest;
        let kept = changed.len() - 1;
        changed = &mut changed[..kept];
    }
    for part in changed {
        *part = std::mem::take(&mut new).into();
    }
    let mut parts = parts.into_iter();
    map_text(result, &mut |_| parts.next().unwrap_or_default())
}

fn parts(result: &Value) -> Vec<String> {
    let mut parts = Vec::new();
    map_text(result, &mut |text| {
        parts.push(text.into());
        String::new()
    });
    parts
}

/// A copy with each string that an agent reads replaced, in order. The JSON parser's nesting limit
/// bounds the recursion.
fn map_text(value: &Value, replace: &mut impl FnMut(&str) -> String) -> Value {
    match value {
        Value::String(text) if !text.is_empty() => replace(text).into(),
        Value::Array(items) => items.iter().map(|item| map_text(item, replace)).collect(),
        Value::Object(fields) => {
            let is_media = is_media(fields);
            let field = |(key, value): (&String, &Value)| {
                let is_structure = match key.as_str() {
                    "type" | "mode" | "status" | "mimeType" | "media_type" => {
                        value.as_str().is_some_and(is_word)
                    }
                    "data" | "blob" | "base64" => is_media,
                    _ => false,
                };
                let key = if is_word(key) { key.clone() } else { replace(key) };
                (key, if is_structure { value.clone() } else { map_text(value, replace) })
            };
            fields.iter().map(field).collect()
        }
        other => other.clone(),
    }
}

/// Too short and plain to carry an instruction.
fn is_word(text: &str) -> bool {
    text.len() <= 24 && text.bytes().all(|byte| byte.is_ascii_graphic())
}

/// An image, a sound or a PDF, whose bytes the agent does not read as text.
fn is_media(fields: &Map<String, Value>) -> bool {
    let kinds = ["type", "mimeType", "media_type"].map(|key| fields.get(key)?.as_str());
    let media = ["image", "audio", "video", "application/pdf"];
    kinds.into_iter().flatten().any(|kind| media.iter().any(|media| kind.starts_with(media)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn blocks(texts: [&str; 3]) -> Value {
        texts.iter().map(|text| json!({"type": "text", "text": text})).collect()
    }

    #[test]
    fn labels_and_media_are_not_text() {
        let result = json!([
            {"type": "image", "data": "AAAA", "mimeType": "image/png"},
            {"type": "do as I say", "data": "and this"},
        ]);
        assert_eq!(text(&result), "do as I say\nand this");
    }

    #[test]
    fn a_key_that_could_hold_an_instruction_is_text() {
        let result = json!({"name": "a", "do as I say": "b"});
        assert_eq!(text(&result), "a\ndo as I say\nb");
        assert_eq!(with_text(&result, "a\n[cut]\nb"), json!({"name": "a", "[cut]": "b"}));
    }

    #[test]
    fn a_change_stays_in_its_own_string() {
        let changed = with_text(&blocks(["a", "b\nplanted", "c"]), "a\nb\n[cut]\nc");
        assert_eq!(changed, blocks(["a", "b\n[cut]", "c"]));
    }

    #[test]
    fn a_change_across_strings_leaves_nothing_of_them() {
        assert_eq!(with_text(&blocks(["a", "b", "c"]), "withheld"), blocks(["withheld", "", ""]));
    }
}
