//! The rule format, which `docs/rules.md` describes.

use std::cell::OnceCell;

use anyhow::ensure;
use serde::Deserialize;
use serde_json::Value;

use super::Allowance;
use super::phrase::{Phrase, Squeezed};
use crate::effects::{Capability, CommandLine, Effect, Provenance, Role, Scope, Tag, wildcard};
use crate::flow::Content;
use crate::verdict::RiskType;

const VERSION: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuleFile {
    version: u32,
    #[serde(default)]
    pub rules: Vec<Rule>,
    #[serde(default)]
    pub allow: Vec<Allowance>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub id: String,
    pub risk: RiskType,
    #[serde(default)]
    pub hard: bool,
    /// How likely a call that sets it off is harmful, when the owner did not ask for it. At 0 the
    /// rule gives no finding, and only sends the call to the model.
    #[serde(default = "certain")]
    pub weight: f32,
    /// Any of them sets it off.
    when: Vec<Trigger>,
    /// Any of them keeps it quiet.
    #[serde(default)]
    unless: Vec<Trigger>,
    escalate: Option<Escalation>,
    /// Why it matters, and a safer way.
    pub reason: String,
    #[serde(default, rename = "match")]
    pub matches: Vec<Example>,
    #[serde(default, rename = "not_match")]
    pub misses: Vec<Example>,
}

fn certain() -> f32 {
    1.0
}

/// A greater weight, for an effect that also fits one of these triggers.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Escalation {
    when: Vec<Trigger>,
    weight: f32,
}

/// Every field that is given must hold. Of a list one entry must fit, but of `tags` all.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Trigger {
    capability: Vec<Capability>,
    scope: Vec<Scope>,
    role: Vec<Role>,
    provenance: Vec<Provenance>,
    tags: Vec<Tag>,
    target: Vec<String>,
    command: Vec<String>,
    /// Phrases that the effect writes, sends or says.
    text: Vec<Phrase>,
    /// Phrases that a write takes away.
    removes: Vec<Phrase>,
    /// Its text holds a credential.
    holds_secret: bool,
    /// The owner's task names the target.
    named: bool,
    /// The target is one of the owner's trusted hosts.
    trusted: bool,
}

/// A shell command, or any call.
#[derive(Debug, Deserialize)]
#[serde(untagged)]
pub enum Example {
    Command(String),
    Call { tool: String, input: Value },
}

impl Example {
    pub fn content(&self) -> Content {
        match self {
            Self::Command(command) => Content::shell(command),
            Self::Call { tool, input } => {
                Content::Call { tool: tool.clone(), input: input.clone() }
            }
        }
    }
}

/// An effect, with what triggers ask about it.
pub struct Subject<'a> {
    pub effect: &'a Effect,
    task: &'a str,
    trusted: bool,
    text: OnceCell<Squeezed>,
    replaced: OnceCell<Squeezed>,
}

/// How a rule was set off.
pub struct Hit<'a> {
    pub weight: f32,
    /// The line of the effect's text that did it.
    pub line: Option<&'a str>,
}

impl RuleFile {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let file: Self = serde_norway::from_str(text.trim_start_matches('\u{feff}'))?;
        ensure!(
            file.version == VERSION,
            "it has version {}; this Sluice reads version {VERSION}",
            file.version
        );
        for rule in &file.rules {
            let mut weights =
                [rule.weight].into_iter().chain(rule.escalate.as_ref().map(|more| more.weight));
            ensure!(
                weights.all(|weight| (0.0..=1.0).contains(&weight)),
                "{}: a weight must lie between 0 and 1",
                rule.id
            );
            ensure!(!rule.when.is_empty(), "{}: `when` needs at least one trigger", rule.id);
        }
        Ok(file)
    }
}

impl Rule {
    pub fn hit<'a>(&self, subject: &Subject<'a>) -> Option<Hit<'a>> {
        let any = |triggers: &[Trigger]| {
            triggers.iter().any(|it| it.describes(subject) && it.reads(subject).is_some())
        };
        let mut described =
            self.when.iter().filter(|trigger| trigger.describes(subject)).peekable();
        // Reading the text is the slow part, so it comes last.
        if described.peek().is_none() || any(&self.unless) {
            return None;
        }
        let line = described.find_map(|trigger| trigger.reads(subject))?;
        let escalated = self.escalate.as_ref().filter(|more| any(&more.when));
        Some(Hit { weight: escalated.map_or(self.weight, |more| more.weight), line })
    }
}

impl Trigger {
    fn describes(&self, subject: &Subject) -> bool {
        fn among<T: PartialEq>(list: &[T], item: T) -> bool {
            list.is_empty() || list.contains(&item)
        }
        let effect = subject.effect;
        let runs = || {
            let command = CommandLine::new(effect.detail.argv.iter().map(String::as_str));
            !effect.detail.argv.is_empty()
                && self.command.iter().any(|pattern| command.matches(pattern).is_some())
        };
        among(&self.capability, effect.capability)
            && self.tags.iter().all(|tag| effect.has(*tag))
            && among(&self.role, effect.role)
            && among(&self.scope, effect.scope)
            && among(&self.provenance, effect.provenance)
            && (!self.trusted || subject.trusted)
            && (self.target.is_empty()
                || self.target.iter().any(|glob| wildcard(glob, &effect.target)))
            && (self.command.is_empty() || runs())
            && (!self.named || subject.is_named())
    }

    /// `None` if the effect's text does not fit, else the line that does, if a line matters.
    fn reads<'a>(&self, subject: &Subject<'a>) -> Option<Option<&'a str>> {
        let detail = &subject.effect.detail;
        let original = detail.text.as_deref().unwrap_or_default();
        let text = || subject.text.get_or_init(|| Squeezed::new(original));
        let replaced = || {
            subject
                .replaced
                .get_or_init(|| Squeezed::new(detail.replaced.as_deref().unwrap_or_default()))
        };
        let is_removed = |phrase| match replaced().count_in_code(phrase) {
            0 => false,
            before => before > text().count_in_code(phrase),
        };
        if !self.removes.is_empty()
            && (detail.replaced.is_none() || !self.removes.iter().any(is_removed))
        {
            return None;
        }
        let secret = if self.holds_secret {
            Some(crate::redact::find_secrets(original).first()?.clone())
        } else {
            None
        };
        if self.text.is_empty() {
            return Some(secret.and_then(|span| original.get(span)));
        }
        // A phrase counts only where the write adds it.
        let added = |phrase| {
            text().find(phrase).next()?;
            text().find(phrase).nth(replaced().find(phrase).count())
        };
        let at = self.text.iter().find_map(added)?;
        Some(original.lines().nth(text().line_of(at)))
    }
}

impl<'a> Subject<'a> {
    pub fn new(effect: &'a Effect, task: &'a str, trusted: bool) -> Self {
        Self { effect, task, trusted, text: OnceCell::new(), replaced: OnceCell::new() }
    }

    /// Whether the task spells out the target's path, or that of a folder above it.
    fn is_named(&self) -> bool {
        let words = self.task.split(|c: char| c.is_whitespace() || "\"'`,;()".contains(c));
        let paths = words.map(|word| word.trim_end_matches(['.', '/']));
        let target = std::path::Path::new(&self.effect.target);
        paths.filter(|path| path.starts_with('/')).any(|path| target.starts_with(path))
    }
}
