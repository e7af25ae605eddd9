//! Fits a head for a model on labelled records, keeping their hidden states for the next fit.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::Context;
use indicatif::{ProgressBar, ProgressStyle};
use sha2::{Digest, Sha256};

use super::Download;
use super::fit::{self, Example};
use super::head::{self, Head, narrow, widen};
use super::local::{BATCH_TOKENS, Opened};
use super::prompt::Prompt;
use super::record::{Genre, Record};
use super::states::{self, POOLS};
use super::templates::Readout;
use crate::config::{Config, Home};

type Key = [u8; 32];

/// A new head, and each example's risk under weights that were fitted without it.
/// A record too long for one window has none, since its label may not hold for each part.
pub fn calibrate(
    home: &Home,
    config: &Config,
    examples: &[Example],
) -> anyhow::Result<(Head, Vec<Option<f32>>)> {
    super::local::threads(config)?.install(|| fit_head(home, config, examples))
}

/// What a head would see of some records.
struct States {
    checkpoint: String,
    templates: String,
    layers: Vec<usize>,
    hidden: usize,
    /// `None` for a record that does not fit one window.
    rows: Vec<Option<Vec<f32>>>,
}

/// Has the model read each record that it has not read before.
fn read_states(home: &Home, config: &Config, records: &[&Record]) -> anyhow::Result<States> {
    let opened = Opened::new(home, config, Download::Allowed)?;
    let (checkpoint, templates) =
        (opened.fingerprint.clone(), opened.templates.fingerprint().to_owned());
    let (layers, hidden) =
        (states::layers_for(opened.checkpoint.shape.layers), opened.checkpoint.shape.hidden);
    let (prompter, mut reader) = opened.load(Readout::Head, layers.last().copied())?;
    let mut prompts = Vec::new();
    for record in records {
        prompts.push(match prompter.windows(record) {
            Ok(mut windows) => windows.pop().filter(|_| windows.is_empty()),
            Err(super::JudgeError::TooLong) => None,
            Err(error) => return Err(error.into()),
        });
    }

    let name = format!(
        "{checkpoint}-{}x{POOLS}",
        layers.iter().map(usize::to_string).collect::<Vec<_>>().join("-")
    );
    let mut cache =
        StateCache::open(&home.dir.join("states").join(name), layers.len() * POOLS * hidden)?;
    let mut missing: Vec<&Prompt> = prompts
        .iter()
        .flatten()
        .filter(|prompt| !cache.states.contains_key(&key(prompt)))
        .collect();
    let progress = ProgressBar::new(missing.len() as u64);
    progress
        .set_style(ProgressStyle::with_template("Reading cases {wide_bar} {pos}/{len} ({eta})")?);
    while !missing.is_empty() {
        let batch: Vec<_> = missing
            .drain(..super::local::batch_len(missing.iter().copied(), BATCH_TOKENS))
            .collect();
        for (prompt, states) in batch.iter().zip(states::pooled(&mut reader, &batch, &layers)?) {
            cache.add(key(prompt), &states)?;
        }
        progress.inc(batch.len() as u64);
    }
    progress.finish_and_clear();

    let row = |prompt: &Option<Prompt>| Some(widen(&cache.states[&key(prompt.as_ref()?)]));
    Ok(States { checkpoint, templates, layers, hidden, rows: prompts.iter().map(row).collect() })
}

fn fit_head(
    home: &Home,
    config: &Config,
    examples: &[Example],
) -> anyhow::Result<(Head, Vec<Option<f32>>)> {
    let records: Vec<_> = examples.iter().map(|example| &example.record).collect();
    let States { checkpoint, templates, layers, hidden, rows: states } =
        read_states(home, config, &records)?;
    let mut risks = vec![None; examples.len()];
    let mut probes = BTreeMap::new();
    for genre in Genre::ALL {
        let of_genre = (0..examples.len()).filter(|&index| records[index].genre() == genre);
        let with_states =
            |index: usize| Some((index, (&examples[index], states[index].as_deref()?)));
        let (indices, rows): (Vec<usize>, Vec<_>) = of_genre.filter_map(with_states).unzip();
        let kind = match genre {
            Genre::Call => "calls",
            Genre::Result => "results",
            Genre::Instruction => "memory writes and skills",
        };
        let (probe, held_out) = fit::probe(&rows, hidden)
            .with_context(|| format!("cannot fit on these cases of {kind}"))?;
        indices.into_iter().zip(held_out).for_each(|(index, risk)| risks[index] = Some(risk));
        probes.insert(genre, probe);
    }
    Ok((Head { version: head::VERSION, checkpoint, templates, layers, hidden, probes }, risks))
}

fn key(prompt: &Prompt) -> Key {
    let tokens = [&prompt.instructions[..], &prompt.task, &prompt.body].concat();
    Sha256::new_with_prefix(bytemuck::cast_slice(&tokens))
        .chain_update(format!("{} {:?}", prompt.gist, prompt.payload))
        .finalize()
        .into()
}

/// A file of keys, each followed by its states as 16-bit floats. It is safe to delete.
struct StateCache {
    file: File,
    states: HashMap<Key, Vec<u8>>,
}

impl StateCache {
    fn open(path: &Path, width: usize) -> anyhow::Result<Self> {
        let open = || {
            std::fs::create_dir_all(path.parent().unwrap_or(path))?;
            let mut file = File::options().read(true).append(true).create(true).open(path)?;
            file.lock()?;
            let (mut states, mut entry) = (HashMap::new(), vec![0; size_of::<Key>() + 2 * width]);
            let whole = file.metadata()?.len() / entry.len() as u64;
            // An interrupted run may have left part of an entry.
            file.set_len(whole * entry.len() as u64)?;
            for _ in 0..whole {
                file.read_exact(&mut entry)?;
                let (key, halves) = entry.split_at(size_of::<Key>());
                states.insert(key.try_into()?, halves.to_vec());
            }
            anyhow::Ok(Self { file, states })
        };
        open().with_context(|| format!("cannot keep hidden states in {}", path.display()))
    }

    fn add(&mut self, key: Key, states: &[f32]) -> anyhow::Result<()> {
        let halves = narrow(states);
        self.file.write_all(&[&key[..], &halves].concat()).context("cannot keep hidden states")?;
        self.states.insert(key, halves);
        Ok(())
    }
}
