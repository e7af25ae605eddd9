//! Splits a program's arguments into flags and operands.

use crate::effects::pattern::names_flag;
use crate::effects::value::Value;

pub struct Args<'a> {
    /// All the arguments, as given.
    pub words: &'a [Value],
    pub operands: Vec<Value>,
    /// The words from the first operand on.
    pub tail: &'a [Value],
    flags: Vec<(String, Option<Value>)>,
}

impl<'a> Args<'a> {
    /// `valued` lists the flags that take a value. With `leading`, the first operand ends the flags,
    /// as it does for a program that runs another.
    pub fn new(words: &'a [Value], valued: &str, leading: bool) -> Self {
        let takes_value = |flag: &str| {
            let same = |listed: &str| {
                listed == flag || flag.len() > 2 && listed.eq_ignore_ascii_case(flag)
            };
            valued.split(' ').any(same)
        };
        let mut args = Self { words, operands: Vec::new(), tail: &[], flags: Vec::new() };
        let mut rest = words.iter();
        let mut ended = false;
        while let (tail, Some(word)) = (rest.as_slice(), rest.next()) {
            let text = word.text.as_str();
            if ended || !text.starts_with('-') || text == "-" {
                args.tail = if args.operands.is_empty() { tail } else { args.tail };
                args.operands.push(word.clone());
                ended |= leading;
            } else if text == "--" {
                ended = true;
            } else if takes_value(text) {
                args.flags.push((text.into(), rest.next().cloned()));
            } else if let Some((name, value)) =
                text.split_once('=').filter(|_| text.starts_with("--"))
            {
                args.flags.push((name.into(), Some(word.with_text(value))));
            } else if text.starts_with("--") {
                args.flags.push((text.into(), None));
            } else {
                for (at, letter) in text.char_indices().skip(1).take(32) {
                    let (flag, after) = (format!("-{letter}"), &text[at + letter.len_utf8()..]);
                    if takes_value(&flag) {
                        let value = if after.is_empty() {
                            rest.next().cloned()
                        } else {
                            Some(word.with_text(after))
                        };
                        args.flags.push((flag, value));
                        break;
                    }
                    args.flags.push((flag, None));
                }
            }
        }
        args
    }

    fn named<'s>(&'s self, names: &'s str) -> impl Iterator<Item = &'s Option<Value>> {
        let is = |flag: &str, name: &str| {
            if name.len() == 2 { flag == name } else { flag.len() > 2 && names_flag(flag, name) }
        };
        self.flags
            .iter()
            .filter(move |(flag, _)| names.split(' ').any(|name| is(flag, name)))
            .map(|flag| &flag.1)
    }

    /// Whether one of `names`, which spaces separate, is given.
    pub fn has(&self, names: &str) -> bool {
        self.named(names).next().is_some()
    }

    pub fn values<'s>(&'s self, names: &'s str) -> impl Iterator<Item = &'s Value> {
        self.named(names).flatten()
    }

    pub fn value<'s>(&'s self, names: &'s str) -> Option<&'s Value> {
        self.values(names).next()
    }
}
