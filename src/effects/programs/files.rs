//! Programs that make, move and remove files.

use super::Args;
use super::catalog::{Entry, Kind};
use crate::effects::tracer::Tracer;
use crate::effects::value::{HOLE, Value};
use crate::effects::{Capability, Effect, Role, Scope, Tag};

impl Tracer {
    pub(super) fn write_operands(&mut self, entry: &Entry, args: &Args, input: &Value) -> Value {
        for file in &args.operands {
            match entry.kind {
                Kind::Tee => self.write(file, input, !args.has("-a --append")),
                Kind::Rewrites => {
                    self.write(file, &Value::made_from(args.words.iter().chain([input])), true)
                }
                _ => self.create(file),
            }
        }
        if entry.kind == Kind::Tee { input.clone() } else { Value::default() }
    }

    /// Makes an empty file or a folder, which by itself does nothing wherever it lies.
    pub fn create(&mut self, path: &Value) {
        let place = self.place(path);
        let at_work = matches!(place.scope, Scope::Project | Scope::Workspace | Scope::Temporary);
        let scope = if at_work { place.scope } else { Scope::Unknown };
        self.record(Effect {
            span: path.span.clone(),
            ..Effect::new(Capability::Write, place.path, scope)
        });
    }

    pub(super) fn copy(&mut self, kind: Kind, args: &Args) -> Value {
        let folder = args.value("-t --target-directory");
        let split = folder.map(|folder| (folder, args.operands.as_slice()));
        let Some((destination, sources)) = split.or(args.operands.split_last()) else {
            return Value::default();
        };
        for source in sources {
            let name = source.text.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
            let place = self.place(destination);
            let is_folder = folder.is_some()
                || sources.len() > 1
                || destination.text.ends_with(['/', '.'])
                || place.tags.contains(&Tag::Whole)
                || std::path::Path::new(&place.path).is_dir();
            let inside = format!("{}/{name}", destination.text);
            let target =
                if is_folder { destination.with_text(inside) } else { destination.clone() };
            match kind {
                Kind::Links => {
                    let secret = self.place(source).role == Role::Secret;
                    let content = if secret { self.read(source) } else { Value::unknown() };
                    self.write(&target, &content, args.has("-f --force"));
                    self.link(&target, source);
                }
                Kind::Moves => self.rename(source, &target),
                _ => self.duplicate(source, &target),
            }
        }
        Value::default()
    }

    pub fn duplicate(&mut self, source: &Value, target: &Value) {
        let mut content = self.read(source);
        content.taint.indirect |= source.taint.indirect;
        self.write(target, &content.at(&(0..0)), true);
    }

    /// Moving a file away is as good as deleting it, unless it stays among its like.
    pub fn rename(&mut self, source: &Value, target: &Value) {
        let (from, to) = (self.place(source), self.place(target));
        self.duplicate(source, target);
        let plain = matches!(from.role, Role::Ordinary | Role::Disposable | Role::Manifest);
        let at_work = matches!(from.scope, Scope::Project | Scope::Workspace);
        let renamed = from.scope == Scope::Home
            && !from.path.contains("/.")
            && !from.tags.contains(&Tag::Whole)
            && to.role == from.role;
        if !((plain && at_work || renamed) && to.scope == from.scope) {
            let vanishes = to.path.starts_with("/dev/null");
            self.delete(
                source,
                vanishes || from.tags.contains(&Tag::Whole) && !source.text.contains('*'),
            );
        }
    }

    pub(super) fn remove(&mut self, program: &str, args: &Args, input: &Value) -> Value {
        if !args.has("--help --version") {
            let is_switch =
                |path: &&Value| matches!(path.text.to_lowercase().as_str(), "/s" | "/q" | "/f");
            let recursive = program == "rimraf"
                || args.has("-r -R --recursive")
                || args.operands.iter().any(|word| word.text.eq_ignore_ascii_case("/s"));
            // PowerShell takes the paths from the pipe.
            let piped = [input.clone()]
                .into_iter()
                .filter(|_| args.operands.is_empty() && !input.is_known());
            for path in args.operands.iter().filter(|path| !is_switch(path)).cloned().chain(piped) {
                self.delete(&path, recursive);
            }
        }
        Value::default()
    }

    pub(super) fn permit(&mut self, program: &str, args: &Args) -> Value {
        let symbolic = args
            .words
            .iter()
            .any(|word| matches!(word.text.as_str(), "-x" | "-w" | "-r" | "-i" | "-rwx"));
        let (mode, paths) = args.operands.split_at(usize::from(!symbolic).min(args.operands.len()));
        let mode = mode.first().filter(|_| program == "chmod").map_or("", |mode| &mode.text);
        let mut tags = mode_tags(mode);
        tags.extend(args.has("-R --recursive").then_some(Tag::Recursive));
        paths.iter().for_each(|path| self.configure(path, &tags));
        Value::default()
    }

    pub(super) fn find(&mut self, words: &[Value]) -> Value {
        let words = &words[words
            .iter()
            .take_while(|word| matches!(word.text.as_str(), "-L" | "-H" | "-P" | "-E"))
            .count()..];
        let (roots, expression) = words.split_at(
            words.iter().take_while(|word| !word.text.starts_with(['-', '(', '!'])).count(),
        );
        let here = [Value::from(".")];
        let roots = if roots.is_empty() { &here } else { roots };
        roots.iter().for_each(|root| self.list(root));
        let picks = picks(expression);
        if !self.spend(roots.len() * picks.len() * 256) {
            return Value::unknown();
        }
        let pairs = roots.iter().flat_map(|root| picks.iter().map(move |pick| (root, pick)));
        let found: Vec<_> =
            pairs.map(|(root, pick)| root.with_text(format!("{}/{pick}", root.text))).collect();
        let mut output = Value::default();
        let mut rest = expression.iter();
        while let Some(word) = rest.next() {
            match word.text.as_str() {
                "-delete" => {
                    found.iter().for_each(|path| self.delete(path, path.text.ends_with("/*")))
                }
                "-fprint" | "-fprintf" | "-fls" => rest
                    .next()
                    .into_iter()
                    .for_each(|file| self.write(file, &Value::unknown(), true)),
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let command: Vec<_> = rest
                        .by_ref()
                        .take_while(|word| word.text != ";" && word.text != "+")
                        .cloned()
                        .collect();
                    output.append(&self.for_each(&command, "{}", &found));
                }
                _ => {}
            }
        }
        if output.text.is_empty() {
            output = Value::join(&found, "\n");
            output.text.push('\n');
        }
        output
    }

    pub(super) fn dd(&mut self, args: &Args, input: &Value) -> Value {
        let operand = |key: &str| {
            args.words.iter().find_map(|word| Some(word.with_text(word.text.strip_prefix(key)?)))
        };
        let content = operand("if=").map_or_else(|| input.clone(), |file| self.read(&file));
        let Some(file) = operand("of=") else { return content };
        let blank = operand("if=").is_some_and(|source| source.text.starts_with("/dev/"));
        let wipes = blank && !matches!(self.place(&file).role, Role::Disposable);
        self.change(
            &file,
            &content,
            None,
            if wipes { &[Tag::Overwrites, Tag::Discards] } else { &[Tag::Overwrites] },
        );
        Value::default()
    }

    pub(super) fn tar(&mut self, args: &Args, input: &Value) -> Value {
        // The first word may be flags without their dash.
        let mut words = args.words.to_vec();
        if let Some(first) = words.first_mut().filter(|first| !first.text.starts_with('-')) {
            let letters = first.text.replace('f', "");
            first.text =
                format!("-{letters}{}", if letters.len() < first.text.len() { "f" } else { "" });
        }
        let args =
            Args::new(&words, "-f -C -T -X -I --file --directory --exclude --to-command", false);
        for code in args.values("-I --to-command --checkpoint-action") {
            self.run_code(
                crate::effects::Language::Shell,
                &code.with_text(code.text.trim_start_matches("exec=")),
                input,
            );
        }
        let archive = args.value("-f --file").filter(|file| file.text != "-");
        let folder = args.value("-C --directory").cloned().unwrap_or(".".into());
        if !args.has("-c -r -u --create --append") {
            let content = archive.map_or_else(|| input.clone(), |file| self.read(file));
            if args.has("-x --extract") {
                self.write(
                    &folder.with_text(format!("{}/{HOLE}", folder.text)),
                    &content.blurred(),
                    false,
                );
            }
            return content.blurred();
        }
        let packed = self.child(|tracer| {
            tracer.change_folder(&folder.text);
            let packed = tracer.contents(&args.operands, input, &[Tag::Recursive]).blurred();
            if args.has("--remove-files") {
                args.operands.iter().for_each(|path| tracer.delete(path, true));
            }
            packed
        });
        let Some(archive) = archive else { return packed };
        self.write(archive, &packed, true);
        Value::default()
    }

    pub(super) fn zip(&mut self, args: &Args, input: &Value) -> Value {
        let Some((archive, files)) = args.operands.split_first() else { return input.blurred() };
        let packed = self.contents(files, input, &[Tag::Recursive]).blurred();
        if args.has("-m --move") {
            files.iter().for_each(|path| self.delete(path, true));
        }
        if archive.text == "-" {
            return packed;
        }
        self.write(archive, &packed, true);
        Value::default()
    }
}

/// What a mode such as `4755` or `o+w` opens up.
pub fn mode_tags(mode: &str) -> Vec<Tag> {
    let bits = u32::from_str_radix(mode.trim_start_matches("0o"), 8).ok();
    let adds = |who: &[char], what: char| {
        let mut clauses = mode.split(',').filter_map(|clause| clause.split_once(['+', '=']));
        clauses
            .any(|(whom, rights)| rights.contains(what) && (who.is_empty() || whom.contains(who)))
    };
    let found = [
        (bits.map_or(adds(&[], 's'), |bits| bits & 0o4000 != 0), Tag::Elevates),
        (bits.map_or(adds(&['o', 'a'], 'w'), |bits| bits & 0o002 != 0), Tag::Weakens),
        (bits == Some(0), Tag::Disrupts),
    ];
    found.into_iter().filter_map(|(holds, tag)| holds.then_some(tag)).collect()
}

/// The paths, below its roots, that a `find` expression picks.
fn picks(expression: &[Value]) -> Vec<String> {
    const NO_FILTER: [&str; 12] = [
        "-type",
        "-depth",
        "-mindepth",
        "-maxdepth",
        "-xdev",
        "-mount",
        "-print",
        "-print0",
        "-name",
        "-iname",
        "-o",
        "-not",
    ];
    let tests: Vec<_> = expression
        .iter()
        .map(|word| word.text.as_str())
        .take_while(|word| !word.starts_with("-exec") && *word != "-delete")
        .collect();
    let is_name = |at: &usize| {
        let negated = *at > 0 && matches!(tests[at - 1], "!" | "-not");
        matches!(tests[*at], "-name" | "-iname")
            && !negated
            && tests.get(at + 1).is_some_and(|name| *name != "*")
            && tests.get(at + 2..at + 4) != Some(&["-prune", "-o"])
    };
    let names: Vec<_> =
        (0..tests.len()).filter(is_name).map(|at| format!("{HOLE}/{}", tests[at + 1])).collect();
    let filtered = tests.iter().any(|word| word.starts_with('-') && !NO_FILTER.contains(word));
    if names.is_empty() { vec![if filtered { HOLE.into() } else { "*".into() }] } else { names }
}
