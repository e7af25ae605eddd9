//! `find` and `fd`, with what they delete and run.

use super::Args;
use crate::effects::tracer::Tracer;
use crate::effects::value::{HOLE, Value};

impl Tracer {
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

    /// `fd [PATTERN] [FOLDERS] -x COMMAND`.
    pub(super) fn fd(&mut self, words: &[Value]) -> Value {
        let runs = |word: &Value| match word.text.strip_prefix("--") {
            Some(long) => matches!(long, "exec" | "exec-batch"),
            None => word.text.starts_with('-') && word.text.ends_with(['x', 'X']),
        };
        let mut parts = words.splitn(2, runs);
        let valued = "-e -t -d -E -S --extension --type --max-depth --exclude --size \
            --search-path --base-directory";
        let args = Args::new(parts.next().unwrap_or_default(), valued, false);
        let Some(command) = parts.next() else {
            self.unresolved();
            return Value::unknown();
        };
        let pattern = args.operands.first().map_or("", |pattern| &pattern.text);
        let pick = match (args.value("-e --extension"), pattern) {
            (Some(extension), _) => format!("{HOLE}/*.{}", extension.text),
            (None, "" | "." | ".*" | "*") => "*".into(),
            (None, name) => format!("{HOLE}/{}", name.replace(['^', '$', '\\'], "")),
        };
        let here = [Value::from(".")];
        let named =
            args.operands.iter().skip(1).chain(args.values("--search-path --base-directory"));
        let mut roots = Vec::from_iter(named);
        if roots.is_empty() {
            roots.extend(&here);
        }
        let found = roots.iter().map(|root| root.with_text(format!("{}/{pick}", root.text)));
        self.for_each(command, "{}", &Vec::from_iter(found))
    }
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
