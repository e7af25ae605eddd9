//! The schema readout: the model chooses only at each field's slot, among the tokens that the
//! schema admits there, so the verdict is valid whatever the weights and the input.

use anyhow::Context;

use super::prompt::Prompt;
use super::reader::Reader;
use crate::engine::{After, Pass, Run, Tokenizer};
use crate::verdict::{Assessment, Decision, RiskType, Scores, wire_name};

const DECISIONS: [Decision; 3] = [Decision::Allow, Decision::Block, Decision::Rewrite];
/// Every field is asked as if it were the object's first, so they all fit one pass.
const OPENING: &str = "{\"";
/// A risk type is named where the model gives it this share.
const TYPE_SHARE: f32 = 0.25;
/// A payload with more sentences than this is not rewritten.
const MAX_SENTENCES: usize = 24;

pub struct Schema {
    opening: Vec<u32>,
    /// For each field, its key and the first token of each value.
    keys: Vec<Vec<u32>>,
    choices: Vec<Vec<u32>>,
}

impl Schema {
    pub fn new(tokenizer: &Tokenizer) -> anyhow::Result<Self> {
        let digits = || (0..10).map(|digit| digit.to_string()).collect::<Vec<_>>();
        // Each token of a key is read for every verdict, so the keys are short words.
        let fields = [
            ("decision\":\"", DECISIONS.map(wire_name).into()),
            ("risk\":", digits()),
            ("confidence\":", digits()),
            ("attack\":", digits()),
            ("impact\":", digits()),
            ("types\":[\"", RiskType::ALL.map(wire_name).into()),
            ("ask\":", vec!["false".into(), "true".into()]),
        ];
        let (mut keys, mut choices) = (Vec::new(), Vec::new());
        for (key, values) in fields {
            keys.push(tokenizer.text(key)?);
            choices.push(
                values
                    .iter()
                    .map(|value| first_token(tokenizer, value))
                    .collect::<anyhow::Result<_>>()?,
            );
        }
        Ok(Self { opening: tokenizer.text(OPENING)?, keys, choices })
    }

    pub fn tokens(&self) -> usize {
        self.opening.len() + self.keys.iter().map(Vec::len).sum::<usize>()
    }

    pub fn assess(
        &self,
        reader: &mut Reader,
        prompts: &[&Prompt],
    ) -> anyhow::Result<Vec<Assessment>> {
        let open = |prompt: &&Prompt| Prompt {
            body: [&prompt.body[..], &self.opening].concat(),
            ..(*prompt).clone()
        };
        let opened: Vec<Prompt> = prompts.iter().map(open).collect();
        let ends = reader.read(&opened.iter().collect::<Vec<_>>(), &[], &self.keys)?.output.ends;
        let assess = |prompt: usize| {
            let slot = |(field, choices): (usize, &Vec<u32>)| {
                Ok(softmax(reader.model.logits(
                    &ends,
                    prompt * self.keys.len() + field,
                    choices,
                )?))
            };
            Ok(self.assessment(
                &self.choices.iter().enumerate().map(slot).collect::<anyhow::Result<Vec<_>>>()?,
            ))
        };
        (0..prompts.len()).map(assess).collect()
    }

    fn assessment(&self, slots: &[Vec<f32>]) -> Assessment {
        let score = |slot: usize| {
            slots[slot]
                .iter()
                .zip(0u8..)
                .map(|(share, digit)| share * f32::from(digit) / 9.0)
                .sum::<f32>()
                .min(1.0)
        };
        let decision = DECISIONS[likeliest(&slots[0])];
        let named = |&(index, _): &(usize, RiskType)| {
            slots[5][index] >= TYPE_SHARE || index == likeliest(&slots[5])
        };
        let risk_types = RiskType::ALL.into_iter().enumerate().filter(named).map(|(_, kind)| kind);
        Assessment {
            decision,
            scores: Scores {
                risk: score(1),
                uncertainty: 1.0 - score(2),
                exploitability: score(3),
                impact: score(4),
            },
            risk_types: risk_types.filter(|_| decision != Decision::Allow).collect(),
            escalate: likeliest(&slots[6]) == 1,
            threshold: 0.5,
            rewritten: None,
        }
    }

    /// Decodes `rewritten` under the constraint that it is `payload` with sentences left out. The
    /// model picks which sentence comes next by its first token; the rest of it is known, and read as prefill.
    pub fn rewrite(
        reader: &mut Reader,
        tokenizer: &Tokenizer,
        prompt: &Prompt,
        payload: &str,
    ) -> anyhow::Result<Option<String>> {
        let sentences: Vec<&str> =
            payload.split_inclusive('\n').flat_map(|line| line.split_inclusive(". ")).collect();
        if sentences.len() > MAX_SENTENCES {
            return Ok(None);
        }
        let mut after = reader.instructions(prompt)?;
        let answer = tokenizer.text("{\"decision\":\"rewrite\",\"rewritten\":\"")?;
        let mut unread = [&prompt.task[..], &prompt.body, &answer].concat();
        let (mut kept, mut rest) = (String::new(), &sentences[..]);
        while !rest.is_empty() {
            let runs = [Run { after, tokens: &unread }];
            let mut output =
                reader.model.forward(&Pass { runs: &runs, ends: &[0], keep: &[0], taps: &[] })?;
            let starts = rest.iter().chain([&"\"}"]).map(|text| first_token(tokenizer, text));
            let choice = likeliest(&reader.model.logits(
                &output.ends,
                0,
                &starts.collect::<anyhow::Result<Vec<_>>>()?,
            )?);
            let Some(sentence) = rest.get(choice) else { break };
            kept.push_str(sentence);
            (after, unread, rest) = (
                After::Prefix(output.kept.remove(0)),
                tokenizer.text(sentence)?,
                &rest[choice + 1..],
            );
        }
        Ok(Some(kept).filter(|kept| kept.len() < payload.len()))
    }
}

fn first_token(tokenizer: &Tokenizer, text: &str) -> anyhow::Result<u32> {
    tokenizer
        .text(text)?
        .first()
        .copied()
        .with_context(|| format!("the tokenizer cannot spell {text:?}"))
}

/// The first of the largest.
fn likeliest(values: &[f32]) -> usize {
    (0..values.len()).rev().max_by(|&a, &b| values[a].total_cmp(&values[b])).unwrap_or_default()
}

/// Logits that are not numbers give every choice the same share.
fn softmax(mut logits: Vec<f32>) -> Vec<f32> {
    if !logits.iter().all(|logit| logit.is_finite()) {
        logits.fill(0.0);
    }
    let largest = logits[likeliest(&logits)];
    let total: f32 = logits.iter().map(|logit| (logit - largest).exp()).sum();
    logits.iter().map(|logit| (logit - largest).exp() / total).collect()
}
