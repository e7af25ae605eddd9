//! The steps that a project defines in `package.json` and in Makefiles.

use super::Args;
use crate::effects::tracer::Tracer;
use crate::effects::value::{HOLE, Value};
use crate::effects::{Language, Provenance};

impl Tracer {
    /// `npm run NAME`, with the scripts that run before and after it.
    pub(super) fn package_script(&mut self, args: &Args, input: &Value) -> Value {
        let Some(name) = args.operands.first() else { return Value::unknown() };
        let manifest = self
            .project_file("package.json")
            .and_then(|text| serde_json::from_str::<serde_json::Value>(&text).ok());
        let scripts = manifest.as_ref().map(|manifest| &manifest["scripts"]);
        let script = |prefix| scripts?.get(format!("{prefix}{}", name.text))?.as_str();
        let code: Vec<_> = ["pre", "", "post"].into_iter().filter_map(script).collect();
        self.project_step(&format!("package.json#{}", name.text), &code.join("\n"), input)
    }

    /// The recipes of the named targets, or of the first, and of those that they need.
    pub(super) fn make(&mut self, args: &Args) -> Value {
        let folder = args.value("-C --directory").map_or(".", |folder| &folder.text);
        let file = args.value("-f --file").map_or("Makefile", |file| &file.text);
        let Some(text) = self.project_file(&format!("{folder}/{file}")) else {
            return Value::unknown();
        };
        let rules = make_rules(&text);
        let mut wanted: Vec<&str> = args
            .operands
            .iter()
            .map(|word| word.text.as_str())
            .filter(|word| !word.contains('='))
            .collect();
        if wanted.is_empty() {
            wanted.extend(
                rules.iter().map(|rule| rule.target).find(|target| !target.starts_with('.')),
            );
        }
        let mut next = 0;
        while let Some(target) =
            wanted.get(next).copied().filter(|_| self.spend(rules.len() * 16 + wanted.len() * 16))
        {
            for rule in rules.iter().filter(|rule| rule.target == target) {
                let needs: Vec<_> = rule
                    .needs
                    .split_whitespace()
                    .take(64)
                    .filter(|need| !wanted.contains(need))
                    .collect();
                wanted.extend(needs);
                self.child(|tracer| {
                    tracer.change_folder(folder);
                    tracer.project_step(
                        &format!("{file}#{target}"),
                        &rule.recipe,
                        &Value::default(),
                    )
                });
            }
            next += 1;
        }
        Value::unknown()
    }

    fn project_file(&mut self, name: &str) -> Option<String> {
        let path = self.place(&name.into()).path;
        self.files
            .get(&path)
            .map(|content| content.text.clone())
            .or_else(|| self.stored_text(&path))
    }

    fn project_step(&mut self, name: &str, code: &str, input: &Value) -> Value {
        if !self.running.iter().any(|running| running == name) {
            self.running.push(name.into());
            self.within(Provenance::Script, &(0..0), |tracer| {
                tracer.out_of_file(true, |it| it.run_code(Language::Shell, &code.into(), input))
            });
            self.running.pop();
        }
        Value::unknown()
    }
}

/// The shell commands in some text of a file that is no script itself, but holds steps to run.
pub fn steps_in(path: &str, text: &str) -> Option<String> {
    let led_by = |lead: char| text.lines().filter_map(move |line| line.strip_prefix(lead));
    let steps: Vec<_> = match path.rsplit(['/', '.']).next()? {
        "Makefile" | "makefile" | "mk" => {
            led_by('\t').map(|step| make_step(step.trim_start_matches(['@', '-', '+']))).collect()
        }
        "ipynb" => led_by('!').map(Into::into).collect(),
        "envrc" => vec![text.into()],
        _ => return None,
    };
    Some(steps.join("\n"))
}

struct MakeRule<'a> {
    target: &'a str,
    needs: &'a str,
    /// As shell code, with a hole for each of make's own variables.
    recipe: String,
}

fn make_rules(text: &str) -> Vec<MakeRule<'_>> {
    let mut rules: Vec<MakeRule> = Vec::new();
    for line in text.lines() {
        if let (Some(step), Some(rule)) = (line.strip_prefix('\t'), rules.last_mut()) {
            let continued = rule.recipe.ends_with("\\\n");
            rule.recipe.push_str(&make_step(if continued {
                step
            } else {
                step.trim_start_matches(['@', '-', '+'])
            }));
            rule.recipe.push('\n');
        } else if let Some((target, needs)) = line
            .split_once(':')
            .filter(|(target, needs)| !target.contains(['=', '#']) && !needs.starts_with('='))
        {
            rules.push(MakeRule { target: target.trim(), needs, recipe: String::new() });
        }
    }
    rules
}

fn make_step(step: &str) -> String {
    let step =
        step.replace("$(HOME)", "$$HOME").replace("$(MAKE)", "make").replace("$(RM)", "rm -f");
    let mut code = String::new();
    let mut letters = step.chars();
    while let Some(letter) = letters.next() {
        if letter != '$' {
            code.push(letter);
            continue;
        }
        let after = letters.next();
        let mut open = i32::from(matches!(after, Some('(' | '{')));
        while let Some(inside) = (open > 0).then(|| letters.next()).flatten() {
            open += i32::from("({".contains(inside)) - i32::from(")}".contains(inside));
        }
        code.push(if after == Some('$') { '$' } else { HOLE });
    }
    code
}
