//! Runs prompts through the model in one pass, reading no instructions or task twice.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

use candle_core::Tensor;
use lru::LruCache;

use super::prompt::Prompt;
use crate::engine::{After, Model, Output, Pass, Prefix, Run};

/// Tasks whose keys and values are kept: up to 30 MB each on the default model.
const TASKS: NonZeroUsize = NonZeroUsize::new(8).expect("not zero");

pub struct Reader {
    pub model: Model,
    instructions: HashMap<Vec<u32>, Arc<Prefix>>,
    /// By the tokens of the instructions and the task.
    tasks: LruCache<Vec<u32>, Task>,
}

struct Task {
    prefix: Arc<Prefix>,
    gist: Gist,
}

/// The mean state of a task's tokens, at each tap.
type Gist = Vec<Tensor>;

/// A pass over some prompts.
pub struct Read {
    pub output: Output,
    /// The run of each prompt's body.
    pub bodies: Vec<usize>,
    /// For each prompt that has a task.
    pub gists: Vec<Option<Gist>>,
}

impl Reader {
    pub fn new(model: Model) -> Self {
        Self { model, instructions: HashMap::new(), tasks: LruCache::new(TASKS) }
    }

    /// Reads each prompt, then each of `branches` as if it alone came next. The output's ends are
    /// those of the branches, prompt by prompt. A reader's `taps` are the same every time.
    pub fn read(
        &mut self,
        prompts: &[&Prompt],
        taps: &[usize],
        branches: &[Vec<u32>],
    ) -> anyhow::Result<Read> {
        let (mut runs, mut bodies, mut ends) = (Vec::new(), Vec::new(), Vec::new());
        let (mut gists, mut awaited) = (Vec::new(), Vec::new());
        let mut new_tasks: Vec<(Vec<u32>, usize)> = Vec::new();
        for prompt in prompts {
            let mut after = self.instructions(prompt)?;
            let key = [&prompt.instructions[..], &prompt.task].concat();
            let cached = self.tasks.get(&key);
            gists.push(cached.map(|task| task.gist.clone()));
            if let Some(task) = cached {
                after = After::Prefix(task.prefix.clone());
            } else if let Some(&(_, run)) = new_tasks.iter().find(|(known, _)| *known == key) {
                after = After::Run(run);
            } else if !prompt.task.is_empty() {
                new_tasks.push((key, runs.len()));
                runs.push(Run { after, tokens: &prompt.task });
                after = After::Run(runs.len() - 1);
            }
            if let After::Run(run) = after {
                awaited.push((bodies.len(), run));
            }
            let body = runs.len();
            bodies.push(body);
            runs.push(Run { after, tokens: &prompt.body });
            for tokens in branches {
                ends.push(runs.len());
                runs.push(Run { after: After::Run(body), tokens });
            }
        }
        let (keys, keep): (Vec<_>, Vec<_>) = new_tasks.into_iter().unzip();
        let output = self.model.forward(&Pass { runs: &runs, taps, ends: &ends, keep: &keep })?;
        let gist = |run: usize, tokens: usize| -> candle_core::Result<Gist> {
            let first = output.rows[run].start;
            output.taps.iter().map(|tap| tap.narrow(0, first, tokens)?.mean(0)).collect()
        };
        for (prompt, run) in awaited {
            let gist = gist(run, prompts[prompt].gist)?;
            if let Some(new) = keep.iter().position(|&kept| kept == run) {
                let task = Task { prefix: output.kept[new].clone(), gist: gist.clone() };
                self.tasks.put(keys[new].clone(), task);
            }
            gists[prompt] = Some(gist);
        }
        Ok(Read { output, bodies, gists })
    }

    /// Where a prompt's task starts.
    pub fn instructions(&mut self, prompt: &Prompt) -> anyhow::Result<After> {
        if prompt.instructions.is_empty() {
            return Ok(After::Start);
        }
        if !self.instructions.contains_key(&prompt.instructions) {
            let prefix = self.model.prefix(After::Start, &prompt.instructions)?;
            self.instructions.insert(prompt.instructions.clone(), prefix);
        }
        Ok(After::Prefix(self.instructions[&prompt.instructions].clone()))
    }
}
