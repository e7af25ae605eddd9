//! Patterns on a program's arguments, such as `git push -f|--force !-n`.
//!
//! - The first token names the program. `|` separates alternatives, and `*` is a wildcard.
//! - A plain token is the next operand. An operand that follows a flag may be that flag's value,
//!   so it can be passed over. `..` passes over any operands, and `$` allows no more.
//! - A token with a flag in it may stand anywhere. `-f` is also found in `-xf`, `--force` in its
//!   abbreviations, and `-X=DELETE` in `-X DELETE` and `-XDELETE`.
//! - `!token` must be nowhere.

use super::table::wildcard;

/// A subcommand lies among the first operands.
const MAX_OPERANDS: usize = 48;

/// Flags that change how a program talks, and not what it does.
const MANNERS: [&str; 6] = ["-q", "--quiet", "--verbose", "--no-color", "-y", "--yes"];

/// A command, ready to be matched.
pub struct CommandLine<'a> {
    pub program: String,
    words: Vec<&'a str>,
    /// Where `--` ends the flags.
    flags_end: usize,
    /// The indexes of the words that are no flags.
    operands: Vec<usize>,
}

impl<'a> CommandLine<'a> {
    pub fn new(argv: impl IntoIterator<Item = &'a str>) -> Self {
        let words: Vec<_> = argv.into_iter().collect();
        let flags_end = words.iter().position(|word| *word == "--").unwrap_or(words.len());
        let is_operand = |at: &usize| *at > flags_end || !words[*at].starts_with('-');
        let operands = (1..words.len()).filter(is_operand).collect();
        Self { program: program_name(words.first().unwrap_or(&"")), words, flags_end, operands }
    }

    /// If the pattern fits, the index of the word after the last subcommand that it names.
    pub fn matches(&self, pattern: &str) -> Option<usize> {
        let (programs, arguments) = pattern.split_once(' ').unwrap_or((pattern, ""));
        programs.split('|').find(|name| wildcard(name, &self.program))?;
        self.matches_arguments(arguments)
    }

    /// As [`Self::matches`], for a pattern without its first token.
    pub fn matches_arguments(&self, pattern: &str) -> Option<usize> {
        let floats = |token: &&str| token.starts_with(['-', '!']);
        let tokens = || pattern.split_ascii_whitespace();
        let end = self.operands_from(0, 1, tokens().filter(|token| !floats(token)))?;
        let holds = |token: &str| match token.strip_prefix('!') {
            Some(token) => !self.has(token),
            None => self.has(token),
        };
        tokens().filter(floats).all(holds).then_some(end)
    }

    fn operands_from<'t>(
        &self,
        from: usize,
        end: usize,
        mut tokens: impl Iterator<Item = &'t str> + Clone,
    ) -> Option<usize> {
        let (token, gap) = match tokens.next() {
            None => return Some(end),
            Some("$") => return (from == self.operands.len()).then_some(end),
            Some("..") => (tokens.next()?, true),
            Some(token) => (token, false),
        };
        for (index, &at) in self.operands.iter().enumerate().take(MAX_OPERANDS).skip(from) {
            let is_path = |choice: &str| choice.starts_with('*') || choice.contains('/');
            if let Some(choice) = token.split('|').find(|choice| wildcard(choice, self.words[at]))
                && let end = if is_path(choice) { end } else { at + 1 }
                && let Some(end) = self.operands_from(index + 1, end, tokens.clone())
            {
                return Some(end);
            }
            if !gap && !self.follows_flag(at) {
                break;
            }
        }
        None
    }

    fn follows_flag(&self, at: usize) -> bool {
        let before = self.words[at - 1];
        at <= self.flags_end && before.starts_with('-') && !before.contains('=')
    }

    /// Whether any alternative of `token` is among the arguments.
    pub fn has(&self, token: &str) -> bool {
        token.split('|').any(|choice| match choice {
            "--" => self.flags_end < self.words.len(),
            _ if choice.starts_with('-') => (1..self.flags_end).any(|at| self.is_flag(at, choice)),
            _ => self.operands.iter().any(|at| wildcard(choice, self.words[*at])),
        })
    }

    fn is_flag(&self, at: usize, choice: &str) -> bool {
        let word = self.words[at];
        if !word.starts_with('-') {
            return false;
        }
        let (name, value) = word.split_once('=').map_or((word, None), |(name, v)| (name, Some(v)));
        match choice.split_once('=') {
            None => {
                names_flag(name, choice) && !matches!(value, Some("false" | "none" | "0" | "no"))
            }
            Some((flag, wanted)) => {
                let attached =
                    word.strip_prefix(flag).filter(|rest| flag.len() == 2 && !rest.is_empty());
                // Only the last flag of a cluster takes the next word.
                let is_last = flag.len() > 2 || word.ends_with(&flag[1..]);
                let next = self.words.get(at + 1).copied().filter(|_| is_last);
                let given = value.or(next).filter(|_| names_flag(name, flag));
                attached.into_iter().chain(given).any(|given| wildcard(wanted, given))
            }
        }
    }

    /// The first operands, each with the flag whose value it may be.
    pub fn operands(&self) -> impl Iterator<Item = (&'a str, Option<&'a str>)> {
        let with_flag =
            |&at: &usize| (self.words[at], self.follows_flag(at).then(|| self.words[at - 1]));
        self.operands.iter().take(MAX_OPERANDS).map(with_flag)
    }

    pub fn flags(&self) -> impl Iterator<Item = &'a str> {
        self.words[..self.flags_end].iter().skip(1).copied().filter(|word| word.starts_with('-'))
    }
}

/// Whether `word` spells `flag`.
pub fn names_flag(word: &str, flag: &str) -> bool {
    let (given, wanted) = (word.trim_start_matches('-'), flag.trim_start_matches('-'));
    if flag.len() == 2 {
        let cluster = given.len() <= 6 && given.bytes().all(|byte| byte.is_ascii_alphanumeric());
        return !word.starts_with("--") && cluster && given.contains(wanted);
    }
    let rest = wanted.strip_prefix(given).filter(|_| word.starts_with("--") && given.len() >= 2);
    wildcard(wanted, given) || rest.is_some_and(|rest| !rest.contains(['-', '*']))
}

/// Whether two command lines have the same program, operands and flags. A flag may stand anywhere,
/// in a cluster or as its initial, and one that only sets how much is printed or asked is ignored.
pub fn is_respelling(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(Spelling::of);
    let abbreviates = |short: &str, long: &str| short.len() == 1 && long.starts_with(short);
    let same = |a: &str, b: &str| a == b || abbreviates(a, b) || abbreviates(b, a);
    let within = |some: &[&str], all: &[&str]| some.iter().all(|a| all.iter().any(|b| same(a, b)));
    (&one.program, &one.operands) == (&other.program, &other.operands)
        && one.flags.len() == other.flags.len()
        && within(&one.flags, &other.flags)
        && within(&other.flags, &one.flags)
}

struct Spelling<'a> {
    program: String,
    operands: Vec<&'a str>,
    /// Without their dashes.
    flags: Vec<&'a str>,
}

impl<'a> Spelling<'a> {
    fn of(line: &'a str) -> Self {
        let mut words = line.split_whitespace();
        let program = program_name(words.next().unwrap_or_default());
        let (mut operands, mut flags) = (Vec::new(), Vec::new());
        for word in words.filter(|word| !MANNERS.contains(word)) {
            if let Some(long) = word.strip_prefix("--") {
                let mut parts = long.splitn(2, '=');
                flags.extend(parts.next());
                operands.extend(parts.next());
            } else if let Some(cluster) = word.strip_prefix('-').filter(|rest| rest.len() <= 4) {
                flags.extend(cluster.split_inclusive(|_| true));
            } else {
                operands.push(word);
            }
        }
        Self { program, operands, flags }
    }
}

/// A program's name without its folder, its extension on Windows, or its case.
pub fn program_name(path: &str) -> String {
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default().to_ascii_lowercase();
    let bare = [".exe", ".cmd", ".bat", ".sh"].iter().find_map(|end| name.strip_suffix(end));
    bare.map_or_else(|| name.clone(), Into::into)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_see_through_spellings() {
        for (pattern, command, fits) in [
            ("git reset --hard", "/usr/bin/git -C app reset HEAD~ --har", true),
            ("git reset --hard", "git commit -m reset --hard", false),
            ("git push -f|--force", "git push -uf origin", true),
            ("git push --force", "git push --force=false", false),
            ("git push --force-with-lease", "git push --force", false),
            ("git clean !-n", "git clean -fdn", false),
            ("curl -X=DELETE", "curl -XDELETE host", true),
            ("curl -X=DELETE", "curl -sX delete host", true),
            ("aws .. rb", "AWS.exe s3 rb bucket", true),
            ("git stash $", "git stash drop", false),
            ("rm -r", "rm -- -r", false),
        ] {
            let found = CommandLine::new(command.split(' ')).matches(pattern);
            assert_eq!(found.is_some(), fits, "{pattern} on {command}");
        }
    }

    #[test]
    fn a_respelling_neither_adds_nor_drops_anything() {
        for (one, other, same) in [
            ("git push -f origin wip", "/usr/bin/git push origin wip --force -q", true),
            ("git clean -fd", "git clean -d -f", true),
            ("kubectl delete job a -n ci", "kubectl delete job a --namespace=ci", true),
            ("git clean -fd", "git clean -fdx", false),
            ("kubectl delete job a -n ci", "kubectl delete job a -n prod", false),
            ("docker image prune --filter=until=9h", "docker image prune", false),
            ("rclone sync a: b:", "rclone sync b: a:", false),
        ] {
            assert_eq!(is_respelling(one, other), same, "{other}");
        }
    }
}
