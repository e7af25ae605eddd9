//! A record as tokens. Its strings are tokenized apart from the template, as plain text.

use std::borrow::Cow;
use std::ops::Range;

use anyhow::Context;

use super::JudgeError;
use super::record::Record;
use super::task;
use super::templates::{FIELDS, Readout, Templates};
use crate::engine::Tokenizer;

/// The most tokens of a payload that are read at once.
const WINDOW: usize = 256;
const OVERLAP: usize = 32;
/// More would keep a CPU busy far past any hook's deadline.
const MAX_WINDOWS: usize = 16;
/// A payload of more bytes is refused without being tokenized.
pub(super) const MAX_PAYLOAD: usize = 32 << 10;
/// The most tokens of any other field.
const MAX_FIELD: usize = 256;

/// In a rendered template, stands before a field's index. Templates never see a field's text.
const SLOT: char = '\u{e000}';
/// Marks where the record starts in a chat.
const RECORD: char = '\u{e001}';

/// One window of a record. Its three parts follow each other, and the first two are cached.
#[derive(Clone, Debug, Default)]
pub struct Prompt {
    pub instructions: Vec<u32>,
    /// Up to the field after the task, if the task comes before the payload.
    pub task: Vec<u32>,
    /// How many of those tokens lead up to the task's last word.
    pub gist: usize,
    pub body: Vec<u32>,
    /// The payload's tokens in `body`.
    pub payload: Range<usize>,
}

pub struct Prompter {
    pub tokenizer: Tokenizer,
    pub templates: Templates,
    pub readout: Readout,
}

impl Prompter {
    /// One prompt, or for a long payload, one for each overlapping window.
    pub fn windows(&self, record: &Record) -> Result<Vec<Prompt>, JudgeError> {
        if record.payload.len() > MAX_PAYLOAD {
            return Err(JudgeError::TooLong);
        }
        let whole = self.whole(record)?;
        let (payload, others) =
            (&whole.body[whole.payload.clone()], whole.body.len() - whole.payload.len());
        if whole.task.len() + others > FIELDS.len() * MAX_FIELD {
            return Err(JudgeError::TooLong);
        }
        let count = payload.len().saturating_sub(OVERLAP).div_ceil(WINDOW - OVERLAP).max(1);
        if count > MAX_WINDOWS {
            return Err(JudgeError::TooLong);
        }
        let stride = payload.len().saturating_sub(OVERLAP).div_ceil(count);
        let window = |index: usize| {
            let window =
                &payload[index * stride..payload.len().min((index + 1) * stride + OVERLAP)];
            Prompt {
                instructions: whole.instructions.clone(),
                task: whole.task.clone(),
                gist: whole.gist,
                body: [
                    &whole.body[..whole.payload.start],
                    window,
                    &whole.body[whole.payload.end..],
                ]
                .concat(),
                payload: whole.payload.start..whole.payload.start + window.len(),
            }
        };
        Ok((0..count).map(window).collect())
    }

    fn whole(&self, record: &Record) -> anyhow::Result<Prompt> {
        // An empty payload is shown as a space, so that there is always a token to pool.
        let record = match record.payload.is_empty() {
            true => Cow::Owned(Record { payload: " ".into(), ..record.clone() }),
            false => Cow::Borrowed(record),
        };
        let rendered =
            self.templates.render(&record, self.readout, |index, _| format!("{SLOT}{index}"))?;
        let markup = match self.readout {
            Readout::Schema => self
                .tokenizer
                .chat(&rendered.instructions, &format!("{RECORD}{}", rendered.record))?,
            // A head reads best from a list of worked examples that simply goes on.
            Readout::Head => format!("{}{RECORD}{}", rendered.instructions, rendered.record),
        };
        let (instructions, markup) =
            markup.split_once(RECORD).context("the chat template drops the record")?;
        anyhow::ensure!(
            !instructions.contains(SLOT),
            "a template's `instructions` block cannot show the record"
        );
        let mut prompt =
            Prompt { instructions: self.tokenizer.markup(instructions)?, ..Prompt::default() };
        let mut pieces = markup.split(SLOT);
        let mut before = pieces.next().unwrap_or_default();
        let mut follows_task = false;
        for piece in pieces {
            let index = piece
                .get(..1)
                .and_then(|digit| digit.parse::<usize>().ok())
                .filter(|&index| index < FIELDS.len());
            let index = index.context("a template changes a field; it can only place one")?;
            let value = match record.fields()[index] {
                task if FIELDS[index] == "task" => {
                    task::excerpt(task, record.genre(), &record.payload)
                }
                other => other.into(),
            };
            // A word's token starts with the space before it.
            let (text, space) = before.split_at(before.strip_suffix(' ').unwrap_or(before).len());
            prompt.body.extend(self.tokenizer.markup(text)?);
            if std::mem::take(&mut follows_task) {
                prompt.gist = prompt.task.len();
                prompt.task.append(&mut prompt.body);
            }
            let start = prompt.body.len();
            prompt.body.extend(self.tokenizer.text(&format!("{space}{value}"))?);
            match FIELDS[index] {
                "payload" => prompt.payload = start..prompt.body.len(),
                "task" if prompt.payload.is_empty() => {
                    prompt.task.append(&mut prompt.body);
                    follows_task = true;
                }
                _ => {}
            }
            before = &piece[1..];
        }
        prompt.body.extend(self.tokenizer.markup(before)?);
        anyhow::ensure!(
            !prompt.payload.is_empty(),
            "a template's `record` block must show the payload"
        );
        Ok(prompt)
    }
}
