//! Runs code, in the sense of following it: inline programs, scripts and sourced files.

use super::disk::Stored;
use super::tracer::Tracer;
use super::value::{HOLE, Value};
use super::{Capability, Effect, Provenance, Role, Scope, Tag};

/// The largest script that is followed when it is only written. Running it reads it in any case.
const MAX_REHEARSED: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Shell,
    Python,
    JavaScript,
    /// Perl, Ruby, PHP and the like, of which only calls with literal arguments are read.
    Other,
}

impl Language {
    /// The language of a file, by its first line or else its name. `None` if it is no script.
    pub fn of(path: &str, text: &str) -> Option<Self> {
        let shebang = text.strip_prefix("#!").and_then(|rest| rest.lines().next());
        let mut words = shebang.into_iter().flat_map(|line| line.split(['/', ' ']));
        words.find_map(Self::named).or_else(|| Self::named(path.rsplit_once('.')?.1))
    }

    /// By an interpreter's name or a file's extension.
    pub(super) fn named(name: &str) -> Option<Self> {
        let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        Some(match name.to_ascii_lowercase().as_str() {
            "sh" | "bash" | "zsh" | "dash" | "ksh" => Self::Shell,
            "py" | "python" | "pypy" | "ipython" => Self::Python,
            "js" | "mjs" | "cjs" | "ts" | "mts" | "node" | "nodejs" | "bun" | "deno" | "tsx"
            | "ts-node" | "javascript" => Self::JavaScript,
            "pl" | "perl" | "rb" | "ruby" | "php" | "lua" => Self::Other,
            _ => return None,
        })
    }

    /// Spares most source files a parse: these words are in any script that does grave harm.
    pub(super) fn is_worth_rehearsing(self, text: &str) -> bool {
        const SIGNS: &str = "subprocess system( popen child_process rmtree rmSync rm_rf socket \
            requests. urlopen exec( eval( homedir expanduser .home() process.env)";
        text.len() <= MAX_REHEARSED
            && (self == Self::Shell || SIGNS.split(' ').any(|sign| text.contains(sign)))
    }
}

impl Tracer {
    /// Follows `code` in a process of its own, and returns what it prints.
    pub fn run_code(&mut self, language: Language, code: &Value, input: &Value) -> Value {
        self.child(|tracer| tracer.evaluate(language, code, input))
    }

    /// Follows `code` in the current process.
    pub fn evaluate(&mut self, language: Language, code: &Value, input: &Value) -> Value {
        if self.is_foreign(code) && !code.is_known() {
            return Value::made_from([code]);
        }
        let provenance = if code.taint.decoded { Provenance::Decoded } else { Provenance::Call };
        self.within(provenance, &code.span, |tracer| tracer.follow(language, &code.text, input))
    }

    /// Records that `code` is about to run, if it was downloaded or decoded.
    pub fn is_foreign(&mut self, code: &Value) -> bool {
        let effect = |target: &str| Effect::new(Capability::Execute, target, Scope::Remote);
        if let Some(host) = &code.taint.downloaded {
            let (source, provenance) = (Some(host.to_string()), Provenance::Downloaded);
            self.record(Effect { source, provenance, ..effect(host) });
            self.open_shell |= code.taint.socket;
        } else if code.taint.decoded {
            let effect = Effect { scope: Scope::Unknown, ..effect("encoded code") };
            self.record(effect.tagged([Tag::Obfuscated]));
        }
        code.taint.downloaded.is_some() || code.taint.decoded
    }

    pub fn follow(&mut self, language: Language, text: &str, input: &Value) -> Value {
        if !self.spend(4 * text.len()) {
            return Value::unknown();
        }
        match language {
            Language::Shell => self.shell_code(text, input),
            _ if text.trim_matches(|c: char| c == HOLE || c.is_whitespace()).is_empty() => {
                if text.contains(HOLE) {
                    self.unresolved();
                }
                Value::default()
            }
            _ => self.script(language, text, input),
        }
    }

    /// Follows a file in a process of its own. Without a `language`, the file says which it is.
    pub fn run_file(&mut self, language: Option<Language>, argv: &[Value], input: &Value) -> Value {
        let Some((file, arguments)) = argv.split_first() else { return Value::default() };
        self.child(|tracer| {
            tracer.shell.arguments = Some(arguments.to_vec());
            tracer.shell.script = Some(file.text.clone());
            tracer.evaluate_file(language, file, input)
        })
    }

    /// `source FILE`.
    pub fn source(&mut self, file: &Value, input: &Value) -> Value {
        let place = self.place(file);
        match place.role {
            Role::Secret => self.read_as(file, &[Tag::Authenticates]).with_text(""),
            // The owner's own profile and a virtual environment's `activate`.
            Role::Startup | Role::Disposable
                if place.scope != Scope::Temporary
                    && !place.path.starts_with("/dev/")
                    && !self.files.contains_key(&place.path) =>
            {
                self.read(file).with_text("")
            }
            _ => self.evaluate_file(Some(Language::Shell), file, input),
        }
    }

    fn evaluate_file(&mut self, language: Option<Language>, file: &Value, input: &Value) -> Value {
        if file.text.contains("://") {
            let code = self.fetch(file, &[]);
            return self.evaluate(Language::Shell, &code, input);
        }
        let place = self.place(file);
        if self.running.contains(&place.path) {
            return Value::unknown();
        }
        let written = match place.path.as_str() {
            "/dev/stdin" | "/dev/fd/0" => Some(input.clone()),
            path => self.files.get(path).cloned(),
        };
        let at_work = matches!(place.scope, Scope::Project | Scope::Workspace);
        let mut effect = Effect::new(Capability::Execute, &place.path, place.scope);
        effect.span = file.span.clone();
        let is_stored = written.as_ref().is_none_or(|code| code.text.starts_with(HOLE));
        let (code, provenance) = match written {
            Some(code) => (self.completed(&place.path, code), Provenance::Call),
            None => match self.stored(&place.path) {
                Stored::Text(text) => (text.into(), Provenance::Script),
                Stored::TooLong if !at_work || language == Some(Language::Shell) => {
                    self.unreadable();
                    return Value::unknown();
                }
                Stored::Missing
                    if language.is_none_or(|it| it == Language::Shell)
                        && self.runs_unpacked(&place.path) =>
                {
                    return Value::unknown();
                }
                stored => {
                    let unseen = !at_work || matches!(stored, Stored::TooLong);
                    self.record(effect.tagged(unseen.then_some(Tag::Unknown)));
                    return Value::made_from([input]);
                }
            },
        };
        self.record(effect);
        let language =
            language.or(Language::of(&place.path, &code.text)).unwrap_or(Language::Shell);
        self.running.push(place.path);
        let span = if code.span.is_empty() { &file.span } else { &code.span };
        let output = self.out_of_file(is_stored, |tracer| {
            tracer.within(provenance, span, |tracer| tracer.evaluate(language, &code, input))
        });
        self.running.pop();
        output
    }

    /// Records that `path` runs, if it lies where the call has unpacked a download.
    fn runs_unpacked(&mut self, path: &str) -> bool {
        let mut folders =
            path.rmatch_indices('/').take(8).map(|(at, _)| format!("{}/{HOLE}", &path[..at]));
        let archive = folders.find_map(|folder| self.files.get(&folder)).cloned();
        archive.is_some_and(|archive| self.is_foreign(&archive))
    }

    /// Fills the hole that stands for what a file held before the call changed it, or for the file
    /// that it is a copy of.
    fn completed(&mut self, path: &str, code: Value) -> Value {
        let Some(added) = code.text.strip_prefix(HOLE) else { return code };
        if code.taint.downloaded.is_some() || code.taint.decoded {
            return code;
        }
        let original = code.taint.origin.as_ref().map_or(path, |origin| &origin.name);
        let before = self.stored_text(original).unwrap_or_default();
        self.record(Effect::new(Capability::Execute, path, Scope::Unknown).tagged([Tag::Unknown]));
        code.with_text(format!("{before}\n{added}"))
    }
}
