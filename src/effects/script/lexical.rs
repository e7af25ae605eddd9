//! For languages without a parser here: finds known calls by name, with their literal arguments.

use super::calls::Context;
use super::library::{self, Kind};
use super::{Call, Object};
use crate::effects::Language;
use crate::effects::tracer::Tracer;
use crate::effects::value::Value;

/// Idioms of AppleScript, Ruby, Perl and PHP, as the calls that they come to.
const RESPELLINGS: [(&str, &str); 11] = [
    ("do shell script", "system"),
    ("Dir.home)", "\"~\")"),
    ("Dir.home+\"", "\"~"),
    ("Dir.home + \"", "\"~"),
    ("#{Dir.home}", "~"),
    ("#{ENV['HOME']}", "~"),
    ("$ENV{HOME})", "\"~\")"),
    ("$ENV{HOME}/", "~/"),
    ("$ENV{HOME}.\"", "\"~"),
    ("(File.expand_path(", "("),
    ("unlink glob", "unlink"),
];

pub fn follow(tracer: &mut Tracer, text: &str, input: &Value) -> Value {
    let mut context = Context::new(tracer, Language::Other);
    let mut output = Value::made_from([input]);
    let text = &RESPELLINGS.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to));
    let (mut rest, prints) = (text.as_str(), text.contains("print"));
    let is_name = |c: char| c.is_ascii_alphanumeric() || "_.:$@".contains(c);
    while let Some(first) = rest.chars().next().filter(|_| context.tracer.spend(8)) {
        if let Some(code) = bracketed_command(&mut rest) {
            output.taint.add(&context.tracer.run_code(Language::Shell, &code.into(), input).taint);
            continue;
        }
        let piped = prints && (rest.starts_with("|\"") || rest.starts_with("| \""));
        let name = match rest.find(|c| !is_name(c)).unwrap_or(rest.len()) {
            // Backticks, and awk's `print | "command"`.
            0 if first == '`' => "system",
            0 if piped => {
                rest = &rest[1..];
                "system"
            }
            0 => {
                rest = &rest[first.len_utf8()..];
                // A string is no code, unless it interpolates some.
                let string = (first == '"').then(|| rest.split_once('"')).flatten();
                rest = string
                    .filter(|(inside, _)| !inside.contains(['{', '(', '`']))
                    .map_or(rest, |cut| cut.1);
                continue;
            }
            length => {
                let name;
                (name, rest) = rest.split_at(length);
                name
            }
        };
        // Outside Python and JavaScript, `exec` starts a program.
        let name = if name == "exec" { "system" } else { name };
        let Some(kind) = library::kind(name) else { continue };
        let called = rest.starts_with(['(', ' ']);
        if kind == Kind::Opens {
            // Perl's file handle.
            let after =
                rest.trim_start_matches(|c: char| c.is_ascii_uppercase() || "( ".contains(c));
            rest = after.strip_prefix(',').unwrap_or(rest);
        }
        let arguments = literals(&mut rest, first == '`');
        let grave = matches!(
            kind,
            Kind::Runs | Kind::Evaluates | Kind::DeletesTree | Kind::Deletes | Kind::Connects
        );
        if !arguments.is_empty() || grave && called {
            let callee = Object { name: name.into(), ..Value::unknown().into() };
            output
                .taint
                .add(&context.apply(&Call { callee, arguments, options: Vec::new() }).value.taint);
        }
    }
    output
}

/// Takes the `%x(…)` or `qx{…}` that `rest` starts with.
fn bracketed_command<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let after = rest.strip_prefix("%x").or(rest.strip_prefix("qx"))?;
    let (inside, close) = [('(', ')'), ('{', '}'), ('[', ']')]
        .into_iter()
        .find_map(|(open, close)| Some((after.strip_prefix(open)?, close)))?;
    let code;
    (code, *rest) = inside.split_once(close).unwrap_or((inside, ""));
    Some(code)
}

/// Takes the quoted strings that `rest` starts with. What they interpolate is a hole.
fn literals(rest: &mut &str, backticks: bool) -> Vec<Object> {
    let mut found = Vec::new();
    loop {
        let start = rest.trim_start_matches([' ', '(', ',']);
        let quote =
            start.chars().next().filter(|c| "'\"".contains(*c) || backticks && found.is_empty());
        let Some((text, after)) =
            quote.and_then(|quote| start[quote.len_utf8()..].split_once(quote))
        else {
            if backticks && found.is_empty() {
                *rest = &rest[1..];
            }
            return found;
        };
        let continued = after.trim_start().starts_with(['.', '+', '$']);
        let text = text.replace("#{", "${") + if continued { "\u{e000}" } else { "" };
        found.push(Value::from(text).into());
        *rest = after;
    }
}
