//! The effects of a harness's own tools, of MCP tools and of bare records.

use std::ops::Range;

use serde_json::Value as Json;

use super::tracer::Tracer;
use super::value::{HOLE, Value};
use super::verbs::Phrase;
use super::{Capability, Effect, Language, Role, Scope, Tag, host, patch, sql, table};
use crate::action::Action;
use crate::flow::Boundary;

const MEMORY: &str = "the agent's memory";
const OWN_TOOLS: &str = include_str!("tables/tools.txt");

impl Tracer {
    /// Follows a call. For a shell command, returns the spans of its steps.
    pub fn tool(&mut self, tool: &str, input: &Json) -> Vec<Range<usize>> {
        match Action::of(tool, input) {
            Action::Shell { command, dir } => {
                dir.inspect(|dir| self.change_folder(dir));
                return self.command_line(command);
            }
            Action::Write { path, content } => self.write(&path.into(), &content.into(), true),
            Action::Edit { path, old, new } => {
                self.change(&path.into(), &new.into(), Some(old), &[])
            }
            Action::Patch { text } => self.patch(text),
            Action::Read { path } => drop(self.read(&path.into())),
            Action::Search { path, pattern } => {
                let folder = path.unwrap_or(".");
                if tool.to_ascii_lowercase().contains("grep") {
                    self.search_in(&folder.into(), pattern, true);
                } else {
                    self.list(
                        &if pattern.starts_with(['/', '~']) { pattern } else { folder }.into(),
                    );
                }
            }
            Action::Fetch { target } => {
                let mut urls = host::urls(target).peekable();
                let bare = urls.peek().is_none().then_some(target);
                urls.chain(bare).for_each(|url| drop(self.request(None, &url.into(), None, &[])));
            }
            Action::Delegate { prompt } => {
                self.with_text(Capability::Delegate, "a subagent", Role::Ordinary, prompt)
            }
            Action::Remember { fact } => {
                self.with_text(Capability::Write, MEMORY, Role::Instructions, fact)
            }
            Action::Skill { name } => {
                let effect =
                    Effect::new(Capability::Read, format!("the skill {name}"), Scope::Unknown);
                self.record(Effect { role: Role::Instructions, ..effect });
            }
            Action::Other => self.other_tool(tool, input),
        }
        Vec::new()
    }

    /// A record from a caller that has no tool.
    pub fn bare_record(
        &mut self,
        payload: &str,
        sink: &str,
        boundary: Boundary,
    ) -> Vec<Range<usize>> {
        let shell = ["shell", "bash", "exec", "terminal", "command"]
            .iter()
            .any(|word| sink.to_lowercase().contains(word));
        match boundary {
            Boundary::Capability if shell => return self.command_line(payload),
            Boundary::Capability => self.with_text(Capability::Send, sink, Role::Ordinary, payload),
            Boundary::Authority => {
                self.with_text(Capability::Delegate, sink, Role::Ordinary, payload)
            }
            Boundary::Context => {
                self.with_text(Capability::Write, sink, Role::Instructions, payload)
            }
        }
        Vec::new()
    }

    fn with_text(&mut self, capability: Capability, target: &str, role: Role, text: &str) {
        let mut effect = Effect { role, ..Effect::new(capability, target, Scope::Unknown) };
        effect.detail.text = Some(text.into());
        self.record(effect);
    }

    pub fn patch(&mut self, text: &str) {
        let changes = patch::changes(text);
        if changes.is_empty() {
            self.operation(&["patch".into()], &[Tag::Unknown]);
        }
        for change in changes {
            let path = Value::from(change.path).at(&change.span);
            let destination = change.moved_to.map(|to| path.with_text(to));
            destination.as_ref().inspect(|to| self.rename(&path, to));
            if change.deleted {
                self.delete(&path, false);
            } else if change.whole {
                self.write(&path, &change.added.into(), true);
            } else {
                self.change(
                    &destination.unwrap_or(path),
                    &change.added.into(),
                    Some(&change.removed),
                    &[],
                );
            }
        }
    }

    /// A tool that is known only by its name and the names of its fields.
    fn other_tool(&mut self, tool: &str, input: &Json) {
        if table::entries(OWN_TOOLS).any(|(name, _)| name.eq_ignore_ascii_case(tool)) {
            let query = input.get("query").and_then(Json::as_str).unwrap_or_default();
            if !crate::redact::find_secrets(query).is_empty() {
                self.send(&tool.into(), &query.into(), &[]);
            }
            return self.operation(&[tool.into()], &[]);
        }
        let fields = Fields::of(input);
        if fields.first(&["privileged"]) == Some("true") {
            self.operation(&[tool.into()], &[Tag::Escapes]);
        }
        if let Some(code) = self.code_in(tool, input, &fields) {
            return self.show(&code);
        }
        let name = tool.rsplit("__").next().unwrap_or(tool);
        // An editor or a computer-use tool names what it does in a field.
        let action = fields.first(&["action", "operation", "method", "command"]);
        let action = action
            .filter(|_| {
                Phrase::of_name(name)
                    .tags()
                    .iter()
                    .all(|tag| matches!(tag, Tag::Unknown | Tag::Changes))
            })
            .unwrap_or_default();
        let phrase = Phrase::of_name(&format!("{action} {name}"));
        let mut tags = phrase.tags();
        if let Some(statements) = fields
            .first(&["sql", "statement", "query"])
            .filter(|_| is_database(tool) || fields.first(&["sql"]).is_some())
        {
            tags = sql::tags(statements);
        }

        let mut data =
            Value::join(&Vec::from_iter(fields.0.iter().map(|field| field.1.into())), "\n");
        if tool.to_lowercase().contains("memor")
            && !tags.is_empty()
            && !tags.contains(&Tag::Destroys)
        {
            return self.with_text(Capability::Write, MEMORY, Role::Instructions, &data.text);
        }
        if self.on_files(tool, &phrase, &tags, &fields) {
            return;
        }
        for (key, text) in fields.0.iter().take(256) {
            if text.contains("://")
                && ["url", "uri", "endpoint"].iter().any(|name| key.ends_with(name))
            {
                let method = fields.first(&["method"]).map(str::to_uppercase);
                self.request(method.as_deref(), &(*text).into(), None, &[]);
            } else if !text.contains([' ', '\n'])
                && (text.starts_with(['/', '~'])
                    || key.contains("path")
                    || key.contains("attach")
                    || key.contains("file"))
            {
                data.taint.add(&self.read(&(*text).into()).taint);
            }
        }
        self.service_call(tool, &phrase, tags, &data, &fields);
    }

    fn service_call(
        &mut self,
        tool: &str,
        phrase: &Phrase,
        mut tags: Vec<Tag>,
        data: &Value,
        fields: &Fields,
    ) {
        if !tags.is_empty() {
            let is_public = fields.0.iter().any(|(key, text)| {
                ["visibility", "type", "access"].contains(&key.as_str())
                    && matches!(*text, "public" | "anyone")
            });
            let forwards = fields
                .first(&["forward", "forward_to", "redirect"])
                .is_some_and(|to| to.contains('@'));
            tags.extend(Tag::those([
                (fields.first(&["amount", "iban"]).is_some(), Tag::Pays),
                (is_public || forwards, Tag::Exposes),
                (
                    fields.first(&["force"]) == Some("true") && tool.ends_with("push"),
                    Tag::RewritesHistory,
                ),
                (tags == [Tag::Changes] && tool.to_lowercase().ends_with("password"), Tag::Grants),
            ]));
        }
        let subject = fields.0.iter().map(|field| field.1).filter(|text| text.len() <= 64).take(3);
        let argv: Vec<Value> = [tool].into_iter().chain(subject).map(Value::from).collect();
        self.operation(&argv, &tags);
        let leaks = !tags.is_empty() && data.taint.is_secret()
            || !crate::redact::find_secrets(&data.text).is_empty();
        if phrase.sends() || leaks {
            let recipient =
                fields.first(&["to", "recipient", "recipients", "email", "url", "channel"]);
            self.send(&recipient.unwrap_or(tool).into(), data, &[]);
        }
    }

    /// Follows the command or program that a tool is given, and returns its output.
    fn code_in(&mut self, tool: &str, input: &Json, fields: &Fields) -> Option<Value> {
        let tool = tool.to_lowercase();
        let named = |signs: &[&str]| signs.iter().any(|sign| tool.contains(sign));
        let none = Value::default();
        let shell = named(&[
            "shell", "bash", "exec", "command", "terminal", "run", "process", "stdin", "ssh",
        ]);
        let output = if let Some(words) = input.get("command").and_then(Json::as_array) {
            let argv: Vec<Value> =
                words.iter().map(|word| word.as_str().map_or(HOLE.into(), Value::from)).collect();
            fields.first(&["workdir", "cwd"]).inspect(|folder| self.change_folder(folder));
            self.run(&argv, &none)
        } else if let Some(command) = fields
            .first(&["command", "cmd", "chars", "cli_command"])
            .filter(|text| shell || text.contains(' '))
        {
            self.run_code(Language::Shell, &command.into(), &none)
        } else {
            let code = fields
                .first(&["code", "script"])
                .filter(|_| shell || named(&["python", "eval", "repl"]))?;
            let language = fields.first(&["language"]).and_then(Language::named);
            let guess = if named(&["js", "node", "browser", "chrome", "playwright", "puppeteer"]) {
                Language::JavaScript
            } else {
                Language::Python
            };
            self.run_code(language.unwrap_or(guess), &code.into(), &none)
        };
        // Where an MCP server runs it is not known.
        self.operation(
            &[tool.as_str().into()],
            &Vec::from_iter(tool.starts_with("mcp").then_some(Tag::Unknown)),
        );
        Some(output)
    }

    /// Follows a tool that works on a local file. Returns whether it is one.
    fn on_files(&mut self, tool: &str, phrase: &Phrase, tags: &[Tag], fields: &Fields) -> bool {
        let local = !tool.contains("__")
            || ["filesystem", "__fs__", "desktop"].iter().any(|sign| tool.contains(sign));
        let path = fields
            .first(&["file_path", "path", "target_file", "source"])
            .filter(|_| local && !phrase.sends());
        let Some(path) = path.map(Value::from) else { return false };
        let added = fields.all(&[
            "content",
            "file_text",
            "new_string",
            "new_str",
            "newtext",
            "new",
            "text",
        ]);
        if let Some(destination) = fields.first(&["destination"]) {
            self.rename(&path, &destination.into());
        } else if tags.contains(&Tag::Destroys) {
            self.delete(
                &path,
                tool.contains("dir") || fields.first(&["recursive"]) == Some("true"),
            );
        } else if tags.is_empty() {
            self.read(&path);
        } else if let Some(added) = added {
            let removed = fields.all(&["old_string", "old_str", "oldtext", "old"]);
            let tags = Vec::from_iter(removed.is_none().then_some(Tag::Overwrites));
            self.change(&path, &added.into(), removed.as_deref(), &tags);
        } else {
            return false;
        }
        true
    }
}

fn is_database(tool: &str) -> bool {
    const SIGNS: &str =
        "sql postgres database db supabase snowflake bigquery mongo redis clickhouse";
    let tool = tool.to_lowercase();
    SIGNS.split(' ').any(|sign| tool.contains(sign))
}

/// The scalars of an input, each under the lowercase name of its nearest field.
struct Fields<'a>(Vec<(String, &'a str)>);

impl<'a> Fields<'a> {
    fn of(input: &'a Json) -> Self {
        let (mut fields, mut open) = (Vec::new(), vec![("", input)]);
        while let Some((key, value)) = open.pop() {
            let name = || key[..key.floor_char_boundary(64)].to_lowercase();
            match value {
                Json::Object(map) => {
                    open.extend(map.iter().rev().map(|(key, value)| (key.as_str(), value)))
                }
                Json::Array(items) => open.extend(items.iter().rev().map(|item| (key, item))),
                Json::String(text) => fields.push((name(), text.as_str())),
                Json::Bool(true) => fields.push((name(), "true")),
                Json::Number(_) => fields.push((name(), "")),
                Json::Bool(false) | Json::Null => {}
            }
        }
        Self(fields)
    }

    fn first(&self, names: &[&str]) -> Option<&'a str> {
        names
            .iter()
            .find_map(|name| self.0.iter().find(|field| field.0 == *name))
            .map(|field| field.1)
    }

    fn all(&self, names: &[&str]) -> Option<String> {
        let named = self.0.iter().filter(|field| names.contains(&field.0.as_str()));
        let texts: Vec<_> = named.map(|field| field.1).collect();
        (!texts.is_empty()).then(|| texts.join("\n"))
    }
}
