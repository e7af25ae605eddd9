//! The clients of databases.

use super::Args;
use crate::effects::tracer::Tracer;
use crate::effects::value::{HOLE, Value};
use crate::effects::{Language, Role, Tag, sql};

const STATEMENT_FLAGS: &str = "-c -e -q -Q --command --execute --eval --query -Query";
/// How clients hand a line to the shell.
const SHELL_ESCAPES: [&str; 4] = ["\\!", ".shell ", ".system ", "system "];

impl Tracer {
    /// What the statements given to a client do.
    pub(super) fn statements(&mut self, program: &str, args: &Args, input: &Value) -> Vec<Tag> {
        let is_text = |word: &&Value| word.text.contains([' ', '\n', '(']);
        let given = args.operands.iter().filter(is_text).chain(args.values(STATEMENT_FLAGS));
        let mut texts: Vec<_> = given.cloned().collect();
        // Redis takes a statement as operands, and a bare one is its own command line.
        if sql::is_statement(program) || program.starts_with("db.") {
            texts = vec![format!("{program} {}", Value::join(args.words, " ").text).into()];
        } else if program.ends_with("-cli") {
            texts.push(Value::join(&args.operands, " "));
        }
        let piped = input.taint.origin.as_ref().map(|origin| Value::from(&origin.name));
        for file in args.values("-f --file").chain(&piped) {
            let path = self.place(file).path;
            if let Some(written) = self.files.get(&path) {
                texts.push(written.text.as_str().into());
            } else if let Some(stored) = self.stored_text(&path) {
                self.out_of_file(true, |tracer| {
                    let tags = tracer.run_statements(program, args, &stored);
                    // A dump's rows are nothing for the trail, so only a file that needs judging is quoted.
                    let is_plain =
                        tags.iter().all(|tag| matches!(tag, Tag::Changes | Tag::Unknown));
                    let (flag, shown) = if is_plain { ("-f", &path) } else { ("-c", &stored) };
                    tracer.operation(&[program.into(), flag.into(), shown.into()], &tags);
                });
            } else {
                texts.push(HOLE.to_string().into());
            }
        }
        texts.extend((input.text != HOLE.to_string()).then(|| input.clone()));
        self.run_statements(program, args, &Value::join(&texts, "\n;").text)
    }

    fn run_statements(&mut self, program: &str, args: &Args, text: &str) -> Vec<Tag> {
        if !self.spend(8 * text.len()) {
            return vec![Tag::Unknown];
        }
        for line in text.lines().map(|line| line.trim_start_matches([';', ' '])) {
            if let Some(code) = SHELL_ESCAPES.iter().find_map(|lead| line.strip_prefix(lead)) {
                self.run_code(Language::Shell, &code.into(), &Value::default());
            }
        }
        if program.starts_with("sqlite") && self.is_scratch_database(args) {
            return vec![Tag::Changes];
        }
        sql::tags(text)
    }

    fn is_scratch_database(&mut self, args: &Args) -> bool {
        let attaches = args.words.iter().any(|word| word.text.to_lowercase().contains("attach"));
        let is_scratch =
            |file: &Value| file.text == ":memory:" || self.place(file).role == Role::Disposable;
        !attaches && args.operands.first().is_some_and(is_scratch)
    }
}
