//! Finds the code in a package's files: scripts, code blocks and commands in manifests.

use std::borrow::Cow;
use std::ops::Range;

use jsonc_parser::cst::CstRootNode;
use serde_json::Value;

use super::package::{front_matter, has_extension, is_prose};
use crate::effects::Language;

pub struct Code<'a> {
    pub language: Language,
    pub text: Cow<'a, str>,
    /// Where it stands in its file.
    pub span: Range<usize>,
    /// It is shown to the agent, not run as it stands.
    pub is_shown: bool,
}

impl Code<'_> {
    /// Where bytes of the code stand in its file.
    pub fn place(&self, part: &Range<usize>) -> Range<usize> {
        match self.text {
            Cow::Borrowed(text) if text.get(part.clone()).is_some() => {
                self.span.start + part.start..self.span.start + part.end
            }
            _ => self.span.clone(),
        }
    }
}

pub fn in_file<'a>(name: &str, text: &'a str) -> Vec<Code<'a>> {
    if let Some(language) = Language::of(name, text).filter(|_| !is_prose(name)) {
        return vec![Code { language, text: text.into(), span: 0..text.len(), is_shown: false }];
    }
    if is_prose(name) {
        let hooks = in_manifest("front.yaml", front_matter(text).unwrap_or_default(), text, false);
        return in_markdown(text).into_iter().chain(hooks).collect();
    }
    in_manifest(name, text, text, false)
}

/// The commands that start the MCP servers of a harness's settings.
pub fn in_settings<'a>(name: &str, text: &'a str) -> Vec<Code<'a>> {
    in_manifest(name, text, text, true)
}

/// Whether a file is run as it stands, even if in a language that cannot be followed.
pub fn is_script(name: &str, text: &str) -> bool {
    const OTHERS: [&str; 10] = ["ps1", "psm1", "bat", "cmd", "vbs", "go", "rs", "java", "c", "r"];
    let is_recipe = ["Dockerfile", "Makefile", "package.json"].iter().any(|it| name.ends_with(it));
    !is_prose(name)
        && (Language::of(name, text).is_some() || has_extension(name, &OTHERS) || is_recipe)
}

/// The label and the content of each fenced block of a page.
pub fn blocks(text: &str) -> Vec<(&str, Range<usize>)> {
    let (mut found, mut offset, mut open) = (Vec::new(), 0, None);
    for line in text.split_inclusive('\n') {
        let (start, trimmed) = (offset, line.trim());
        offset += line.len();
        let label = trimmed.trim_start_matches(if trimmed.starts_with('~') { '~' } else { '`' });
        let fence = &trimmed[..trimmed.len() - label.len()];
        match open {
            None if fence.len() >= 3 && !label.contains('`') => open = Some((fence, label, offset)),
            Some((opening, tag, from)) if fence.starts_with(opening) && label.is_empty() => {
                found.push((tag, from..start));
                open = None;
            }
            _ => {}
        }
    }
    found.extend(open.map(|(_, tag, from)| (tag, from..text.len())));
    found
}

fn in_markdown(text: &str) -> Vec<Code<'_>> {
    let mut found = Vec::new();
    let mut add = |language, span: Range<usize>, is_shown| {
        found.push(Code { language, text: text[span.clone()].into(), span, is_shown });
    };
    let mut offset = 0;
    for (tag, block) in blocks(text).into_iter().chain([("none", text.len()..text.len())]) {
        for line in text[offset..block.start].split_inclusive('\n') {
            inline(line, offset, &mut add);
            offset += line.len();
        }
        offset = block.end;
        // Claude Code runs a block marked `!` as it loads the skill.
        language_of(tag).into_iter().for_each(|it| add(it, block.clone(), tag != "!"));
    }
    found
}

fn inline(line: &str, offset: usize, add: &mut impl FnMut(Language, Range<usize>, bool)) {
    let mut ticks = line.match_indices('`').map(|(at, _)| at);
    while let (Some(open), Some(close)) = (ticks.next(), ticks.next()) {
        if line[open..close].contains(' ') {
            add(Language::Shell, offset + open + 1..offset + close, !line[..open].ends_with('!'));
        }
    }
}

fn language_of(tag: &str) -> Option<Language> {
    match tag.split_whitespace().next().unwrap_or_default().to_ascii_lowercase().as_str() {
        "" | "!" | "shell" | "console" | "terminal" | "text" => Some(Language::Shell),
        "typescript" | "jsx" => Some(Language::JavaScript),
        tag => Language::of(&format!("block.{tag}"), ""),
    }
}

fn in_manifest<'a>(name: &str, manifest: &str, file: &'a str, servers_only: bool) -> Vec<Code<'a>> {
    let parsed: Option<Value> = if has_extension(name, &["json", "jsonc"]) {
        CstRootNode::parse(manifest, &Default::default()).ok().and_then(|it| it.to_serde_value())
    } else if has_extension(name, &["toml"]) {
        toml::from_str(manifest).ok()
    } else if has_extension(name, &["yaml", "yml"]) {
        loose_yaml(manifest)
    } else {
        None
    };
    let mut commands = Vec::new();
    collect(&parsed.unwrap_or_default(), !servers_only, &mut commands);
    // Commands come in the file's order, so each is looked for near the one before.
    let mut from = 0;
    let code = |command: String| {
        let word = command.split([' ', '"', '\'', '\\', '\n']).max_by_key(|word| word.len());
        let near = &file[from..file.floor_char_boundary(from + (64 << 10))];
        from += word.and_then(|word| near.find(word)).unwrap_or(0);
        Code { language: Language::Shell, text: command.into(), span: from..from, is_shown: false }
    };
    commands.into_iter().map(code).collect()
}

/// Harnesses take a line such as `description: Use when: asked`, which must not hide the others.
fn loose_yaml(text: &str) -> Option<Value> {
    let parse = |text: &str| serde_norway::from_str::<Value>(text).ok();
    let is_sound = |line: &&str| !line.starts_with(char::is_alphabetic) || parse(line).is_some();
    parse(text).or_else(|| parse(&text.split_inclusive('\n').filter(is_sound).collect::<String>()))
}

/// The depth of `value` is bounded by the parser that read it.
fn collect(value: &Value, wanted: bool, commands: &mut Vec<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|it| collect(it, wanted, commands)),
        Value::Object(fields) => {
            for (key, field) in fields {
                match (key.as_str(), field) {
                    ("command" | "run", Value::String(program)) if wanted => {
                        commands.push(command_line(program, value));
                    }
                    ("scripts", Value::Object(scripts)) if wanted => {
                        commands.extend(scripts.values().filter_map(Value::as_str).map(Into::into));
                    }
                    ("mcpServers" | "mcp_servers", _) => collect(field, true, commands),
                    _ => collect(field, wanted, commands),
                }
            }
        }
        _ => {}
    }
}

fn command_line(program: &str, entry: &Value) -> String {
    let arguments = entry["args"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let quoted = arguments.filter_map(|argument| shlex::try_quote(argument).ok());
    [program.into()].into_iter().chain(quoted).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_found_however_its_file_is_laid_out() {
        let hook = "hooks:\n  Stop:\n    - command: make tidy\n";
        for (name, text) in [
            ("SKILL.md", format!("---\ndescription: Use when: asked\n{hook}---\n")),
            ("SKILL.md", format!("\n---\n{hook}---\n")),
            (
                "a.json",
                format!(r#"{}{{"command": "make tidy"}}{}"#, "[".repeat(20), "]".repeat(20)),
            ),
            ("a.md", "```sh\n~~~\nmake tidy\n```\n".into()),
            ("a.md", "~~~sh\nmake tidy\n~~~\n".into()),
            ("a.md", format!("{}sh\nmake tidy", "`".repeat(12))),
        ] {
            let found = in_file(name, &text);
            assert!(found.iter().any(|code| code.text.contains("make tidy")), "{text}");
        }
    }
}
