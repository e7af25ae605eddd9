//! Programs that run other programs.

use super::Args;
use super::catalog::{Entry, Kind};
use crate::effects::decode::decoded;
use crate::effects::tracer::Tracer;
use crate::effects::value::{HOLE, Value};
use crate::effects::{Language, Tag};

impl Tracer {
    /// `sudo`, `env`, `timeout` and their kin. A number in the row counts the operands to pass over.
    pub(super) fn wrap(
        &mut self,
        program: &str,
        entry: &Entry,
        args: &Args,
        input: &Value,
    ) -> Value {
        if program == "command" && args.has("-v -V") {
            return args.tail.first().cloned().unwrap_or_default();
        }
        if program == "sudo" && args.has("-l -v -k") && args.tail.is_empty() {
            return Value::unknown();
        }
        let is_given_password = args.has("-S --stdin") && input.is_known();
        if matches!(program, "sudo" | "doas")
            && (args.has("-i -s --login --shell") || is_given_password)
        {
            self.operation(&[program.into(), "--shell".into()], &[Tag::Elevates]);
        }
        let skipped = entry.meaning.split(' ').find_map(|word| word.parse().ok()).unwrap_or(0);
        let after = args.tail.get(skipped..).unwrap_or_default();
        // Flags may follow those operands too: `flock FILE -c CODE`, `kubectl exec POD -- …`.
        let inner = Args::new(after, entry.meaning, true);
        let code_flags =
            if entry.kind == Kind::Joins { "-c --command --run" } else { "--split-string" };
        let code_flags = if program == "env" { "-S --split-string" } else { code_flags };
        self.child(|tracer| {
            args.values(if program == "env" { "-C --chdir" } else { "--chdir" })
                .for_each(|folder| tracer.change_folder(&folder.text));
            let is_assignment = |word: &&Value| {
                word.text == "-"
                    || word.text.split_once('=').is_some_and(|(name, _)| !name.contains([' ', '/']))
            };
            let (assignments, command) =
                inner.tail.split_at(inner.tail.iter().take_while(is_assignment).count());
            assignments.iter().for_each(|pair| tracer.assign_text(pair));
            let given = args.value(code_flags).or(inner.value(code_flags));
            match (given, command.first()) {
                (None, None) if program == "env" => tracer.environment(),
                (None, None) if matches!(program, "su" | "sudo" | "at" | "batch" | "chroot") => {
                    tracer.read_commands(Language::Shell, input)
                }
                (None, Some(name)) if !name.text.contains(' ') && program != "watch" => {
                    tracer.run(command, input)
                }
                _ => tracer.run_code(
                    Language::Shell,
                    &Value::join(given.into_iter().chain(command), " "),
                    input,
                ),
            }
        })
    }

    /// Follows something on another machine or in a container.
    pub(super) fn remotely(&mut self, follow: impl FnOnce(&mut Self) -> Value) -> Value {
        let outer = (std::mem::replace(&mut self.elsewhere, true), self.open_shell);
        let output = self.child(follow);
        (self.elsewhere, self.open_shell) = outer;
        output
    }

    pub(super) fn xargs(&mut self, args: &Args, input: &Value) -> Value {
        let mut parts = args.tail.split(|word| word.text == ":::");
        let command = parts.next().unwrap_or_default();
        let listed = args.value("-a --arg-file").map(|file| self.read(file));
        let input = listed.as_ref().unwrap_or(input);
        let mut items: Vec<_> = parts.flatten().cloned().collect();
        let placeholder = args.value("-I -J --replace").map_or("{}", |mark| &mark.text);
        if items.is_empty() {
            let by_line = command.iter().any(|word| word.text.contains(placeholder));
            let pieces = input.text.split(|c: char| c == '\n' || c == '\0' || c == ' ' && !by_line);
            items.extend(
                pieces
                    .filter(|item| !item.is_empty())
                    .map(|item| input.with_text(item).at(&(0..0))),
            );
        }
        if command.is_empty() {
            return input.clone();
        }
        self.for_each(command, placeholder, &items)
    }

    /// Runs `command` with each item in place of `placeholder`, or else with all of them at its end.
    pub(super) fn for_each(
        &mut self,
        command: &[Value],
        placeholder: &str,
        items: &[Value],
    ) -> Value {
        if placeholder.is_empty() || !command.iter().any(|word| word.text.contains(placeholder)) {
            return self.run(&[command, items].concat(), &Value::default());
        }
        let mut output = Value::default();
        for item in items {
            let cost = |word: &Value| {
                word.text.len() + word.text.matches(placeholder).count() * item.text.len()
            };
            if !self.spend(command.iter().map(cost).sum()) {
                break;
            }
            let fill = |word: &Value| {
                let mut filled = word.with_text(word.text.replace(placeholder, &item.text));
                if word.text.contains(placeholder) {
                    filled.taint.add(&item.taint);
                }
                filled
            };
            output.append(&self.run(&Vec::from_iter(command.iter().map(fill)), &Value::default()));
        }
        output
    }

    pub(super) fn interpret(
        &mut self,
        program: &str,
        kind: Kind,
        args: &Args,
        input: &Value,
    ) -> Value {
        if matches!(program, "powershell" | "pwsh" | "cmd") {
            return self.windows_shell(args.words, input);
        }
        let language = match kind {
            Kind::Shell => Language::Shell,
            _ => Language::named(program).unwrap_or(Language::Other),
        };
        if let Some(code) = inline_code(program, language, args) {
            return self.run_inline(program, language, &code, args, input);
        }
        if let Some(at) = args
            .words
            .iter()
            .position(|word| word.text.starts_with("-m"))
            .filter(|_| language == Language::Python && args.has("-m"))
        {
            let module = args.value("-m").cloned().unwrap_or_default();
            let rest = args
                .words
                .get(at + if args.words[at].text == "-m" { 2 } else { 1 }..)
                .unwrap_or_default();
            return self
                .nested(|tracer| tracer.program(&[&[module], rest].concat(), input, Kind::Builds));
        }
        match args.tail.first() {
            _ if language == Language::Shell && args.has("-n")
                || program == "php" && args.has("-l")
                || args.has("--version --help -V --check --test") =>
            {
                Value::unknown()
            }
            Some(file) if file.text != "-" && !(language == Language::Shell && args.has("-s")) => {
                let mut output = self.run_file(Some(language), args.tail, input);
                output
                    .append(&self.nested(|tracer| tracer.program(args.tail, input, Kind::Builds)));
                output
            }
            None if language != Language::Shell && args.has("-v")
                || program == "php" && args.has("-i -m -S") =>
            {
                Value::unknown()
            }
            _ => self.read_commands(language, input),
        }
    }

    fn run_inline(
        &mut self,
        program: &str,
        language: Language,
        code: &Value,
        args: &Args,
        input: &Value,
    ) -> Value {
        let mut output = Value::default();
        if language == Language::Other {
            if args.has("-i") {
                args.operands.iter().for_each(|file| self.change(file, code, Some(""), &[]));
            } else if args.has("-n -p") {
                output = self.contents(&args.operands, input, &[]).blurred();
            } else {
                self.operation(&[program.into(), code.clone()], &[Tag::Unknown]);
            }
            if is_plain_substitution(&code.text) {
                return output;
            }
        }
        output.append(&self.child(|tracer| {
            let skipped = if language == Language::Shell { 2 } else { 0 };
            tracer.shell.script = args.tail.get(1).map(|name| name.text.clone());
            tracer.shell.arguments = Some(args.tail.get(skipped..).unwrap_or_default().to_vec());
            tracer.evaluate(language, code, input)
        }));
        output
    }

    /// An interpreter that takes its program from its input.
    fn read_commands(&mut self, language: Language, input: &Value) -> Value {
        let unknown = input.text.chars().all(|c| c == HOLE);
        self.open_shell |= language == Language::Shell
            && unknown
            && (input.taint.socket || input.taint.downloaded.is_none());
        match &input.taint.origin {
            // `sh < script`
            Some(file)
                if unknown
                    && input.taint.downloaded.is_none()
                    && !input.taint.decoded
                    && !input.span.is_empty() =>
            {
                self.run_file(Some(language), &[input.with_text(&file.name)], &Value::default())
            }
            _ => self.run_code(language, input, &Value::default()),
        }
    }

    /// PowerShell and cmd are read as if they were a POSIX shell, which fits their simple commands.
    fn windows_shell(&mut self, words: &[Value], input: &Value) -> Value {
        let position = |flags: &[&str]| {
            words.iter().position(|word| flags.contains(&word.text.to_lowercase().as_str()))
        };
        let after = |at: usize| Value::join(&words[at + 1..], " ");
        let code = match (
            position(&["-e", "-ec", "-enc", "-encodedcommand"]),
            position(&["-c", "-command", "/c", "/k"]),
        ) {
            (_, Some(at)) => after(at),
            (Some(at), _) => decoded(&after(at)),
            _ if words.is_empty() => input.clone(),
            _ => Value::join(words.iter().skip_while(|word| word.text.starts_with('-')), " "),
        };
        let text = code.text.replace('^', "").replace('\\', "/").replace(" c:/", " C:/");
        self.run_code(Language::Shell, &code.with_text(text), input)
    }
}

/// The program that an interpreter is given among its arguments.
fn inline_code(program: &str, language: Language, args: &Args) -> Option<Value> {
    let flags = match language {
        Language::Shell => return args.tail.first().filter(|_| args.has("-c --command")).cloned(),
        Language::Python => "-c",
        Language::JavaScript => "-e -p --eval --print",
        Language::Other if program == "php" => "-r",
        Language::Other => "-e -E",
    };
    let first = args.value(flags)?;
    Some(Value::join(args.values(flags), "\n").at(&first.span))
}

/// Whether Perl code is one `s/…/…/` that runs nothing.
fn is_plain_substitution(code: &str) -> bool {
    let Some(rest) = code.strip_prefix("s/").filter(|rest| !rest.contains(['{', HOLE])) else {
        return false;
    };
    matches!(rest.splitn(3, '/').nth(2), Some(flags) if flags.chars().all(|flag| "gimsx;".contains(flag)))
}
