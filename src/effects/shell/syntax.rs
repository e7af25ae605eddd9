//! The shape of a shell program.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

pub type List = Vec<Step>;

/// One pipeline of a list.
#[derive(Debug)]
pub struct Step {
    /// It follows `&&` or `||`, so it may not run.
    pub conditional: bool,
    pub background: bool,
    pub pipeline: Vec<Command>,
    pub span: Range<usize>,
}

#[derive(Debug)]
pub struct Command {
    pub form: Form,
    pub redirects: Vec<Redirect>,
    pub span: Range<usize>,
}

#[derive(Debug)]
pub enum Form {
    /// Assignments, a program and its arguments.
    Simple(Vec<Word>),
    Group(List),
    Subshell(List),
    /// `if`, `case`, `while`, `[[` and `((`: words to expand, and lists that may run.
    Choice {
        words: Vec<Word>,
        arms: Vec<List>,
    },
    /// Without `items`, it loops over the arguments.
    For {
        name: String,
        items: Option<Vec<Word>>,
        body: List,
    },
    Function {
        name: String,
        body: Rc<Command>,
    },
}

#[derive(Debug)]
pub struct Redirect {
    pub descriptor: Option<u32>,
    pub kind: Redirection,
}

#[derive(Debug)]
pub enum Redirection {
    /// `<`, `<&` and `<>`.
    From(Word),
    To {
        file: Word,
        append: bool,
    },
    /// A here-string, or a heredoc, whose body is known only once its line has ended.
    Text(Rc<OnceCell<Word>>),
}

#[derive(Debug)]
pub struct Word {
    pub parts: Vec<Part>,
    pub span: Range<usize>,
}

#[derive(Debug)]
pub enum Part {
    Bare(String),
    Quoted(String),
    /// `$name`, or `${name OPERATOR operand}`.
    Variable {
        name: String,
        operator: String,
        operand: Vec<Part>,
        quoted: bool,
    },
    /// `$(…)` or backticks.
    Output {
        list: List,
        quoted: bool,
    },
    /// `<(…)` or `>(…)`.
    Process(List),
    Arithmetic(Vec<Part>),
    Array(Vec<Word>),
}

impl Word {
    /// The word's text, if it has no quotes or expansions.
    pub fn bare(&self) -> Option<&str> {
        match self.parts.as_slice() {
            [Part::Bare(text)] => Some(text),
            _ => None,
        }
    }

    /// Whether it has the form `name=value`.
    pub fn is_assignment(&self) -> bool {
        let Some(Part::Bare(text)) = self.parts.first() else { return false };
        let rest = text.trim_start_matches(is_name_char);
        let indexed = rest.starts_with('[')
            && self
                .parts
                .iter()
                .any(|part| matches!(part, Part::Bare(text) if text.contains("]=")));
        rest.len() < text.len() && (rest.starts_with('=') || rest.starts_with("+=") || indexed)
    }
}

pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
