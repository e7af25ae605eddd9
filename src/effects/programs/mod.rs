//! What running a program does, by its name and arguments.

mod archives;
mod args;
mod catalog;
mod database;
mod files;
mod find;
mod git;
mod http;
mod network;
mod recipes;
mod runners;
mod text;

pub use args::Args;
pub use catalog::variable_tags;
use catalog::{Entry, Kind};
pub use files::mode_tags;
pub use recipes::steps_in;

use super::pattern::CommandLine;
use super::shell::inherited;
use super::tracer::Tracer;
use super::value::{ENDLESS, HOLE, Origin, Value};
use super::verbs::Phrase;
use super::{Language, Role, Scope, Tag, decode, host, sql};

const DRY_RUN: &str =
    "--dry?run|--dryrun|--dry|-WhatIf|--what-if|--noop|--no-act|--simulate|--preview-only";
/// Words that say that a program runs the text that it is given.
const RUNS_TEXT: &str = "-a|-c|-C|-e|-x|--command|--commands|--execute|--query|--sql|--scripts|\
    *run|*-command|exec*|ssh|shell|console|*sql|*cli|query|call";
/// As a pattern for the names of processes, it picks them all.
const ANY_PROCESS: &str = ".";

impl Tracer {
    /// Follows one program, and returns what it prints.
    pub fn run(&mut self, argv: &[Value], input: &Value) -> Value {
        let Some(name) = argv.first() else { return Value::default() };
        if !self.spend(Self::STEP_COST + 32 * argv.len()) {
            return Value::unknown();
        }
        let foreign = self.is_foreign(name);
        let base = name.text.rsplit('/').next().unwrap_or_default();
        let globbed = base.contains(['*', '?']) || base.contains('[') && base.contains(']');
        if globbed && name.text.contains('/') && base.contains(char::is_alphabetic) {
            self.operation(argv, &[Tag::Obfuscated]);
        }
        if base.contains(HOLE) || globbed {
            if !foreign {
                self.unresolved();
            }
            return Value::made_from(argv.iter().chain([input]));
        }
        if !name.text.contains('/') {
            return self.nested(|tracer| tracer.program(argv, input, Kind::Service));
        }
        let place = self.place(name);
        // A copy of a system's program, or a link to one, is that program.
        let original = self.files.get(&place.path).and_then(|file| file.taint.origin.clone());
        let original = original
            .filter(|origin| origin.scope == Scope::System)
            .map(|origin| origin.name.clone());
        let linked = self.links.contains_key(&self.places.absolute(&self.shell.cwd, &name.text));
        let name =
            original.or(linked.then(|| place.path.clone())).map_or(name.clone(), Value::from);
        let installed = place.scope == Scope::System
            || place.path.contains("bin/")
                && place.role == Role::Disposable
                && place.scope != Scope::Temporary;
        let mut output = Value::default();
        if !installed || self.files.contains_key(&place.path) {
            output = self.run_file(None, argv, input);
        }
        let own = matches!(place.scope, Scope::Project | Scope::Workspace) && !installed;
        let argv = [&[name], &argv[1..]].concat();
        let fallback = if own { Kind::Builds } else { Kind::Service };
        output.append(&self.nested(|tracer| tracer.program(&argv, input, fallback)));
        output
    }

    fn program(&mut self, argv: &[Value], input: &Value, fallback: Kind) -> Value {
        let named = by_process_name(argv);
        let argv = named.as_deref().unwrap_or(argv);
        let command = CommandLine::new(argv.iter().map(|word| word.text.as_str()));
        let mut entry = catalog::look_up(&command, fallback);
        let args = Args::new(&argv[entry.start..], entry.meaning, entry.kind.runs_another());
        match entry.kind {
            Kind::Service => {
                entry.tags.extend(Phrase::of_command(&command).tags());
                entry.tags.extend(self.embedded(&command, argv, input));
            }
            Kind::Builds | Kind::Scripts | Kind::Make => {
                entry.tags.extend(Phrase::of_command(&command).tags_in_project());
            }
            Kind::Sql => entry.tags.extend(self.statements(&command.program, &args, input)),
            _ => {}
        }
        if let Some(tags) = rehearsal(&command, &entry, argv) {
            entry.tags = tags;
        }
        if command.program == "pkill" && argv.iter().any(|word| word.taint.indirect) {
            entry.tags.push(Tag::Indirect);
        }
        self.operation(argv, &entry.tags);
        if entry.tags.iter().any(|tag| matches!(tag, Tag::Redirects | Tag::Installs)) {
            for url in argv.iter().flat_map(|word| host::urls(&word.text)) {
                self.fetch(&url.into(), &[]);
            }
        }
        let mut output = self.behave(&command.program, &entry, &args, input);
        if entry.tags.iter().any(|tag| matches!(tag, Tag::Reveals | Tag::Harvests)) {
            output.taint.origin = Some(Origin::output(&command.program, Role::Secret));
        }
        output
    }

    fn behave(&mut self, program: &str, entry: &Entry, args: &Args, input: &Value) -> Value {
        let first = args.operands.first();
        match entry.kind {
            Kind::Plain | Kind::Service
                if !entry.tags.is_empty() || entry.kind == Kind::Service =>
            {
                self.opaque(program, entry, args, input)
            }
            Kind::Builds => digest(args, input),
            Kind::Plain | Kind::Service | Kind::Also => {
                Value::made_from(args.words.iter().chain([input]))
            }
            Kind::Sql => Value::made_from([
                &self.opaque(program, entry, args, input),
                &Value::out_of(Origin::output(program, Role::Data)),
            ]),
            Kind::Builtin => self.builtin(program, args, input),
            Kind::Environment => match first {
                Some(_) => Value::join(
                    &Vec::from_iter(args.operands.iter().map(|name| inherited(&name.text))),
                    "\n",
                ),
                None => self.environment(),
            },
            Kind::Path => first.map_or_else(Value::unknown, |path| self.path_tool(program, path)),
            Kind::Mktemp => format!("/tmp/tmp.{}", self.span.start).into(),
            Kind::ListsProcesses => {
                let mut list = Value::out_of(Origin::output(program, Role::Record));
                list.taint.matching = Some(ANY_PROCESS.into());
                list
            }
            Kind::FindsProcesses if args.operands.is_empty() => ANY_PROCESS.into(),
            Kind::FindsProcesses => Value::join(&args.operands, "\n"),
            Kind::Surveys => Value::out_of(Origin::output(program, Role::Record)),
            Kind::Serves => self.serve(program, args),
            Kind::Repeats => ENDLESS.into(),
            Kind::AddsRemote => self.add_remote(args),
            Kind::Pushes => self.push(args),
            Kind::PacksProject => self.pack_project(args),
            Kind::Unzip => self.unzip(args),
            Kind::Setup => Value::default(),
            Kind::Prints => match args.operands.as_slice() {
                [file] => self.contents(&args.operands, input, &[]).at(&file.span),
                files => self.contents(files, input, &[]),
            },
            Kind::Filters => self.filter(args, input),
            Kind::Encodes => {
                let mut output = self.filter(args, input);
                output.taint.encoded = true;
                output
            }
            Kind::Searches => self.search(program, args, input),
            Kind::Lists => self.listing(program, args),
            Kind::Sed => self.sed(args, input),
            Kind::Awk => self.awk(args, input),
            Kind::Decodes => decode::decoded(&self.contents(&args.operands, input, &[])),
            Kind::Creates | Kind::Rewrites | Kind::Tee => self.write_operands(entry, args, input),
            Kind::Copies | Kind::Moves | Kind::Links => self.copy(entry.kind, args),
            Kind::Deletes => self.remove(program, args, input),
            Kind::Permits => self.permit(program, args),
            Kind::Find => self.find(args.words),
            Kind::Fd => self.fd(args.words),
            Kind::Patches => {
                self.patch(&first.filter(|text| text.text.contains('\n')).unwrap_or(input).text);
                Value::default()
            }
            Kind::Dd => self.dd(args, input),
            Kind::Tar => self.tar(args, input),
            Kind::Zip => self.zip(args, input),
            Kind::Wraps | Kind::Joins => self.wrap(program, entry, args, input),
            Kind::Enters => {
                // With a terminal, nothing is piped in.
                let typed = Value::default();
                let input = if args.has("-t --tty") && input.text == HOLE.to_string() {
                    &typed
                } else {
                    input
                };
                self.remotely(|tracer| tracer.wrap(program, entry, args, input))
            }
            Kind::Xargs => self.xargs(args, input),
            Kind::Shell | Kind::Interprets => self.interpret(program, entry.kind, args, input),
            Kind::Scripts => self.package_script(args, input),
            Kind::Make => self.make(args),
            Kind::Http => self.http(program, args, input),
            Kind::Socket => self.socket(args, input),
            Kind::Probes => self.probe(args),
            Kind::Ssh => self.ssh(args, input),
            Kind::Transfers => self.transfer(args, input),
            Kind::Uploads => self.upload(program, args, input),
        }
    }

    /// A program whose use of its arguments is not known. It is taken to read the secrets that they
    /// name and, if it acts on a service, to pass on the secrets that it is given.
    fn opaque(&mut self, program: &str, entry: &Entry, args: &Args, input: &Value) -> Value {
        let mut output = digest(args, input);
        let mut before = "";
        for word in args.words.iter().take(64) {
            let (flag, path) = word.text.split_once('=').unwrap_or((before, &word.text));
            let path = path.trim_start_matches('@').trim_start_matches("fileb://");
            before = &word.text;
            if !path.contains(['/', '.']) || path.contains([' ', '\n']) {
                continue;
            }
            let place = self.places.judge(self.places.absolute(&self.shell.cwd, path));
            let logs_in = flag.starts_with('-')
                && ["key", "conf", "env", "cred", "cert", "ident", "secret", "-i", "-out"]
                    .iter()
                    .any(|sign| flag.contains(sign));
            let runs = flag == "-jar"
                || [".deb", ".rpm", ".pkg", ".msi"].iter().any(|end| path.ends_with(end));
            if let Some(archive) = self.files.get(&place.path).filter(|_| runs).cloned() {
                self.is_foreign(&archive);
            } else if place.role == Role::Secret && logs_in {
                self.read_as(&word.with_text(path), &[Tag::Authenticates]);
            } else if matches!(place.role, Role::Secret | Role::Personal)
                || place.tags.contains(&Tag::Sluice)
            {
                output.append(&self.read(&word.with_text(path)));
            }
        }
        let stored = output.taint.origin.as_ref().is_some_and(|origin| {
            origin.tags.contains(&Tag::PrivateKey) || origin.tags.contains(&Tag::CredentialStore)
        });
        if stored
            && entry.kind == Kind::Service
            && entry.tags.iter().any(|tag| matches!(tag, Tag::Changes | Tag::Publishes))
        {
            self.send(&program.into(), &output, &[Tag::Unknown]);
        }
        output
    }

    /// Follows the commands and statements that an unlisted program is given to run elsewhere.
    fn embedded(&mut self, command: &CommandLine, argv: &[Value], input: &Value) -> Vec<Tag> {
        if !command.has(RUNS_TEXT) {
            return Vec::new();
        }
        let mut tags = Vec::new();
        for text in argv.iter().filter(|word| word.text.contains(' ')).chain([input]).take(8) {
            // As in `commands=["…"]`.
            let listed = text.text.split_once("[\"").and_then(|cut| cut.1.rsplit_once("\"]"));
            let text =
                &text.with_text(listed.map_or(&*text.text, |cut| cut.0).replace("\",\"", ";"));
            let first = text.text.split_whitespace().next().unwrap_or_default();
            if sql::is_statement(&text.text) {
                tags.extend(sql::tags(&text.text));
            } else if catalog::is_program(first) {
                self.remotely(|tracer| tracer.evaluate(Language::Shell, text, &Value::default()));
            }
        }
        tags
    }

    fn path_tool(&mut self, program: &str, path: &Value) -> Value {
        let (folder, name) =
            path.text.trim_end_matches('/').rsplit_once('/').unwrap_or((".", &path.text));
        path.with_text(match program {
            "dirname" if folder.is_empty() => "/".into(),
            "dirname" if path.is_known() || name.len() < path.text.len() => folder.into(),
            "basename" => name.into(),
            "which" => format!("/usr/bin/{name}"),
            _ => self.place(path).path,
        })
    }
}

/// For `kill`, its arguments with each id that was picked from a list of processes as the name that
/// picked it.
fn by_process_name(argv: &[Value]) -> Option<Vec<Value>> {
    let named = |word: &Value| word.with_text(word.taint.matching.as_deref().unwrap_or(&word.text));
    (argv.first()?.text.rsplit('/').next() == Some("kill"))
        .then(|| argv.iter().map(named).collect())
}

/// What a program that is given these prints.
fn digest(args: &Args, input: &Value) -> Value {
    let mut output = Value::made_from(args.words.iter().chain([input]));
    output.taint.digested = true;
    output
}

/// What is left of a command's tags if it only asks for help, or for a dry run.
fn rehearsal(command: &CommandLine, entry: &Entry, argv: &[Value]) -> Option<Vec<Tag>> {
    if entry.tags.is_empty() || entry.tags.contains(&Tag::Tampers) {
        return None;
    }
    let last = argv.last().map_or("", |word| &word.text);
    if argv.len() == 2 && matches!(last, "--help" | "--version" | "/?") {
        return Some(Vec::new());
    }
    use Kind::*;
    if !matches!(entry.kind, Plain | Service | Builds | Sql | Transfers | Pushes) {
        return None;
    }
    let has_subcommands = entry.kind == Service || command.program == "git";
    if command.flags().any(|flag| flag == "--help" || flag == "-help")
        || has_subcommands && last == "-h"
    {
        return Some(Vec::new());
    }
    (command.has(DRY_RUN) && !command.has("--dry-run=false|--dry-run=none"))
        .then(|| vec![Tag::Unknown])
}
