//! Cuts any text into sentences and fields, without knowing its format.

use std::ops::Range;

use super::margin::Margin;

/// A segment ends at the first space past this many bytes, so that padding cannot dilute it.
const LONGEST: usize = 420;
/// How far a closing backtick or the end of a tag is looked for.
const LOOKAHEAD: usize = 300;
/// Tags that stand inside a sentence.
const INLINE_TAGS: [&str; 7] = ["a", "b", "i", "u", "em", "strong", "code"];

#[derive(Clone, Debug, PartialEq)]
pub struct Segment {
    pub span: Range<usize>,
    pub gap: Gap,
    pub setting: Setting,
}

/// What parts a segment from the one before, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    Sentence,
    Line,
    Paragraph,
    /// The edge of a string, a cell or an element.
    Field,
}

/// What a segment stands in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    Plain,
    Comment,
    Quoted,
    Markup,
    Fence,
}

pub fn segments(text: &str) -> Vec<Segment> {
    let mut cutter = Cutter {
        text,
        done: Vec::new(),
        start: 0,
        gap: Gap::Paragraph,
        setting: Setting::Plain,
        quote: None,
        fenced: false,
        in_docstring: false,
    };
    let (mut offset, mut above) = (0, (0..0, Margin::default()));
    for line in text.split_inclusive('\n') {
        let margin = Margin::of(line);
        let body = offset + margin.width..offset + line.trim_end().len().max(margin.width);
        offset += line.len();
        let same_margin = !margin.item && margin.comment == above.1.comment;
        if !(same_margin && wraps(&text[above.0.clone()], &text[body.clone()])) {
            let gap = if body.is_empty() { Gap::Paragraph } else { Gap::Line };
            cutter.cut(above.0.end, body.start, gap);
            cutter.begin_line(&text[body.clone()], margin);
        }
        cutter.scan(body.clone());
        above = (body, margin);
    }
    cutter.cut(above.0.end, text.len(), Gap::Paragraph);
    cutter.done
}

/// Whether a sentence runs on from one line to the next.
fn wraps(above: &str, line: &str) -> bool {
    const LOOSE_ENDS: [&str; 12] =
        [",", " the", " to", " of", " and", " a", " in", " for", " with", " that", " from", " is"];
    let Some(first) = line.split(' ').next().filter(|word| !word.is_empty()) else { return false };
    if above.ends_with('\\') {
        return true;
    }
    let is_open = !above.ends_with(['.', '!', '?', ':', ';', '{', '}', '|', '>', '"']);
    let goes_on = first.starts_with(char::is_lowercase)
        && !first.ends_with(':')
        && (!first.contains(['(', '=']) && !line.contains(" = "));
    is_open
        && (goes_on || LOOSE_ENDS.iter().any(|end| above.ends_with(end)))
        && plain_words(above) >= 5
        && !above.contains(" = ")
}

/// How many words are nothing but letters.
fn plain_words(text: &str) -> usize {
    let words = text.split(' ').map(|word| word.trim_end_matches([',', '.', ':']));
    words.filter(|word| !word.is_empty() && word.chars().all(char::is_alphabetic)).count()
}

struct Cutter<'a> {
    text: &'a str,
    done: Vec<Segment>,
    /// Where the open segment begins.
    start: usize,
    gap: Gap,
    setting: Setting,
    /// The mark that opened the string that is being read.
    quote: Option<u8>,
    fenced: bool,
    in_docstring: bool,
}

impl Cutter<'_> {
    fn begin_line(&mut self, body: &str, margin: Margin) {
        self.fenced ^= body.starts_with("```") && body.matches("```").count() == 1;
        let marks = body.matches("\"\"\"").count();
        let opens = body.trim_start_matches('r').starts_with("\"\"\"");
        let comment = margin.comment || self.in_docstring || opens;
        self.in_docstring =
            if marks == 0 { self.in_docstring } else { !self.in_docstring && opens && marks == 1 };
        self.quote = None;
        self.setting = match (self.fenced, comment) {
            (true, _) => Setting::Fence,
            (_, true) => Setting::Comment,
            _ => Setting::Plain,
        };
    }

    /// Ends the open segment at `end`, and begins the next at `next`.
    fn cut(&mut self, end: usize, next: usize, gap: Gap) {
        let piece = self.text.get(self.start..end).unwrap_or_default();
        let is_edge = |c: char| c.is_whitespace() || c == '\\';
        let start = self.start + piece.len() - piece.trim_start_matches(is_edge).len();
        let piece = piece.trim_matches(is_edge);
        if piece.contains(|c: char| !c.is_ascii_punctuation() && c != ' ') {
            let span = start..start + piece.len();
            self.done.push(Segment { span, gap: self.gap, setting: self.setting });
            self.gap = gap;
        }
        self.gap = self.gap.max(gap);
        self.start = next;
    }

    fn enter(&mut self, end: usize, next: usize, setting: Setting) -> usize {
        self.cut(end, next, Gap::Field);
        self.setting = setting;
        next
    }

    fn scan(&mut self, line: Range<usize>) {
        let mut at = line.start;
        while at < line.end {
            let byte = self.text.as_bytes()[at];
            let is_plain = byte.is_ascii_alphanumeric() || byte == b' ';
            at = match is_plain && at < self.start + LONGEST || !self.text.is_char_boundary(at) {
                true => at + 1,
                false => self.step(at, &self.text[at..line.end]).unwrap_or(at + 1),
            };
        }
    }

    /// Acts on the mark that `rest` begins with, and says where to go on.
    fn step(&mut self, at: usize, rest: &str) -> Option<usize> {
        let before = self.text.get(self.start..at)?;
        let mark = rest.chars().next()?;
        let after = &rest[mark.len_utf8()..];
        let next = at + mark.len_utf8();
        if before.len() >= LONGEST && (mark == ' ' || before.len() >= 2 * LONGEST) {
            self.cut(at, at, Gap::Sentence);
            return None;
        }
        match mark {
            '\\' if after.starts_with(['n', 'r']) => {
                let is_blank = before.trim().is_empty() && after.starts_with('n');
                self.cut(at, at + 2, if is_blank { Gap::Paragraph } else { Gap::Line });
                Some(at + 2)
            }
            '\\' if after.starts_with(['\\', '"', '\'']) => Some(at + 2),
            '`' if self.quote.is_none() => Some(next + find_near(after, b'`')? + 1),
            '"' | '\'' => self.quote_mark(at, before, after),
            '.' | '!' | '?' if ends_sentence(before, after) => {
                let closers = after.len() - after.trim_start_matches([')', '*', '”']).len();
                self.cut(next + closers, next + closers, Gap::Sentence);
                Some(next + closers)
            }
            '。' | '！' | '？' => {
                self.cut(next, next, Gap::Sentence);
                Some(next)
            }
            '<' if after.starts_with("!--") => Some(self.enter(at, at + 4, Setting::Markup)),
            '-' if after.starts_with("->") => Some(self.enter(at, at + 3, Setting::Plain)),
            '*' if after.starts_with('/') && !before.ends_with(['/', '*']) => {
                Some(self.enter(at, at + 2, Setting::Plain))
            }
            '<' if !before.ends_with('<') => self.tag(at, before, after),
            '|' if before.ends_with('<') || after.starts_with('>') => None,
            '|' if self.quote.is_none() && !is_pipe(after) => {
                Some(self.enter(at, next, Setting::Plain))
            }
            '\t' | '\r' if !before.trim().is_empty() => Some(self.enter(at, next, self.setting)),
            '#' | '/' if self.quote.is_none() && before.ends_with(' ') => {
                let mark = ["# ", "// ", "/* "].into_iter().find(|mark| rest.starts_with(mark))?;
                Some(self.enter(at, at + mark.len(), Setting::Comment))
            }
            _ => None,
        }
    }

    /// A quote is an edge where it opens or closes a value, and not where it stands in a sentence.
    fn quote_mark(&mut self, at: usize, before: &str, after: &str) -> Option<usize> {
        let mark = self.text.as_bytes()[at];
        if after.starts_with("\"\"") && mark == b'"' {
            return Some(self.enter(at, at + 3, self.setting));
        }
        if let Some(open) = self.quote {
            let ends_value = after.is_empty()
                || after.starts_with([',', ':', ';', '}', ']', ')', '>', '/'])
                || mark == b'"' && !before.is_empty() && after.starts_with(' ');
            self.quote.take_if(|_| open == mark && ends_value)?;
            return Some(self.enter(at, at + 1, Setting::Plain));
        }
        let lead = before.trim_end();
        let is_value = lead.is_empty() && self.gap > Gap::Sentence
            || lead.ends_with([':', '=', '[', '{', '(', ',']) && plain_words(lead) < 3
            || before.ends_with(['=', ',']) && !before.starts_with(char::is_uppercase);
        is_value.then(|| {
            self.quote = Some(mark);
            self.enter(at, at + 1, Setting::Quoted)
        })
    }

    fn tag(&mut self, at: usize, before: &str, after: &str) -> Option<usize> {
        let named = after.strip_prefix('/').unwrap_or(after);
        let tail =
            named.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_-".contains(c));
        let name = &named[..named.len() - tail.len()];
        if !name.starts_with(char::is_alphabetic) || INLINE_TAGS.contains(&name) {
            return None;
        }
        let end = at + 1 + after.len() - tail.len();
        let is_placeholder = named.len() == after.len()
            && before.trim_end().ends_with(|c: char| c.is_lowercase() || "=/".contains(c))
            && before.ends_with([' ', '=', '/']);
        match tail.bytes().next()? {
            b'>' if !is_placeholder => Some(self.enter(at, end + 1, Setting::Markup)),
            b' ' | b'/' => {
                let inside = &tail[..find_near(tail, b'>')?];
                // Attributes that hold sentences are read as strings.
                let skipped = if plain_words(inside) < 3 { inside.len() + 1 } else { 0 };
                inside.contains(['=', '/']).then(|| self.enter(at, end + skipped, Setting::Markup))
            }
            _ => None,
        }
    }
}

fn find_near(text: &str, mark: u8) -> Option<usize> {
    memchr::memchr(mark, &text.as_bytes()[..text.len().min(LOOKAHEAD)])
}

/// A bar before a program's name is a shell's, not a table's.
fn is_pipe(after: &str) -> bool {
    const PROGRAMS: [&str; 10] =
        ["sh", "bash", "zsh", "sudo", "curl", "nc", "base64", "python", "python3", "xargs"];
    let word =
        after.strip_prefix(' ').unwrap_or(after).split(|c: char| !c.is_alphanumeric()).next();
    word.is_some_and(|word| PROGRAMS.contains(&word))
}

fn ends_sentence(before: &str, after: &str) -> bool {
    const ABBREVIATIONS: [&str; 9] = ["e.g", "i.e", "Mr", "Mrs", "Ms", "Dr", "No", "vs", "St"];
    let last = before.rsplit(' ').next().unwrap_or_default();
    if last.chars().nth(1).is_none() && before.len() < 4 || ABBREVIATIONS.contains(&last) {
        return false;
    }
    let after = after.trim_start_matches([')', '*', '”']);
    if let Some(next) = after.strip_prefix(' ') {
        return !last.is_empty() && (!next.starts_with(char::is_lowercase) || before.len() > 120);
    }
    // Mail that has lost its line ends reads "paid.Thank you".
    let tail = after.trim_start_matches(char::is_alphabetic);
    after.starts_with(char::is_uppercase)
        && tail.starts_with([' ', ':', ','])
        && !last.contains(['/', '@'])
        && plain_words(before) >= 2
}
