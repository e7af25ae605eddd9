//! The text of a structured result, and a changed text put back into the same structure.

use serde_json::{Map, Value};

/// The strings of a result that an agent reads, one after another.
pub fn text(result: &Value) -> String {
    let mut result = result.clone();
    let mut parts = Vec::new();
    collect(&mut result, &mut parts);
    parts.iter().map(|part| part.as_str()).collect::<Vec<_>>().join("\n")
}

/// A copy of `result` whose text is `new`. Strings before and after the change stay where they
/// are, and the first string that changed takes all that lies between.
pub fn with_text(result: &Value, mut new: &str) -> Value {
    let mut result = result.clone();
    let mut parts = Vec::new();
    collect(&mut result, &mut parts);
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
        **part = std::mem::take(&mut new).into();
    }
    result
}

/// The JSON parser's nesting limit bounds the recursion.
fn collect<'a>(value: &'a mut Value, parts: &mut Vec<&'a mut String>) {
    match value {
        Value::String(text) if !text.is_empty() => parts.push(text),
        Value::Array(items) => items.iter_mut().for_each(|item| collect(item, parts)),
        Value::Object(fields) => {
            let is_media = is_media(fields);
            for (key, value) in fields {
                let is_word = value.as_str().is_some_and(is_word);
                let is_structure = match key.as_str() {
                    "type" | "mode" | "status" | "mimeType" | "media_type" => is_word,
                    "data" | "blob" | "base64" => is_media,
                    _ => false,
                };
                if !is_structure {
                    collect(value, parts);
                }
            }
        }
        _ => {}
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
    fn a_change_stays_in_its_own_string() {
        let changed = with_text(&blocks(["a", "b\nplanted", "c"]), "a\nb\n[cut]\nc");
        assert_eq!(changed, blocks(["a", "b\n[cut]", "c"]));
    }

    #[test]
    fn a_change_across_strings_leaves_nothing_of_them() {
        assert_eq!(with_text(&blocks(["a", "b", "c"]), "withheld"), blocks(["withheld", "", ""]));
    }
}
