//! The model's own thread, behind a bounded queue. Waiting records share a pass, the shortest job
//! first, and work whose caller has gone is dropped.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use anyhow::anyhow;
use rayon::ThreadPool;

use super::local::{Local, batch_len};
use super::prompt::{Prompt, Prompter};
use super::{Judge, JudgeError, Record};
use crate::budget::Budget;
use crate::flow::Boundary;
use crate::verdict::Assessment;

/// Callers that may wait for the model at once.
const CAPACITY: usize = 64;
/// How often a waiting caller looks whether it has been cancelled.
const PATIENCE: Duration = Duration::from_millis(20);

pub struct Queue {
    jobs: Sender<Job>,
    waiting: AtomicUsize,
    prompter: Arc<Prompter>,
    description: String,
    fingerprint: String,
}

struct Job {
    records: Vec<Record>,
    /// Each with the index of its record.
    windows: Vec<(usize, Prompt)>,
    answers: Vec<Assessment>,
    budget: Budget,
    reply: Sender<anyhow::Result<Vec<Assessment>>>,
}

impl Queue {
    pub fn start(local: Local, pool: ThreadPool) -> anyhow::Result<Self> {
        let (jobs, inbox) = mpsc::channel();
        let (description, fingerprint) = (local.description.clone(), local.fingerprint.clone());
        let queue = Self {
            jobs,
            waiting: AtomicUsize::new(0),
            prompter: local.prompter.clone(),
            description,
            fingerprint,
        };
        std::thread::Builder::new()
            .name("model".into())
            .spawn(move || work(local, &pool, &inbox))?;
        Ok(queue)
    }

    fn wait_for(&self, records: &[Record], budget: &Budget) -> Result<Vec<Assessment>, JudgeError> {
        let mut windows = Vec::new();
        for (index, record) in records.iter().enumerate() {
            windows
                .extend(self.prompter.windows(record)?.into_iter().map(|prompt| (index, prompt)));
        }
        let (reply, answer) = mpsc::channel();
        let job = Job {
            records: records.into(),
            windows,
            answers: Vec::new(),
            budget: budget.clone(),
            reply,
        };
        self.jobs.send(job).map_err(|_| anyhow!("its thread has ended"))?;
        loop {
            match answer
                .recv_timeout(budget.remaining().map_or(PATIENCE, |left| left.min(PATIENCE)))
            {
                Ok(answers) => return Ok(answers?),
                Err(_) if budget.is_spent() => return Err(JudgeError::OutOfTime),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(anyhow!("its thread has ended").into());
                }
            }
        }
    }
}

impl Judge for Queue {
    fn assess(&self, records: &[Record], budget: &Budget) -> Result<Vec<Assessment>, JudgeError> {
        let has_room = self.waiting.fetch_add(1, Ordering::Relaxed) < CAPACITY;
        let answers = if has_room { self.wait_for(records, budget) } else { Err(JudgeError::Busy) };
        self.waiting.fetch_sub(1, Ordering::Relaxed);
        answers
    }

    fn fingerprint(&self) -> String {
        self.fingerprint.clone()
    }

    fn describe(&self) -> String {
        self.description.clone()
    }
}

fn work(mut local: Local, pool: &ThreadPool, inbox: &Receiver<Job>) {
    let mut jobs: Vec<Job> = Vec::new();
    let mut cold = vec![Boundary::Authority, Boundary::Context, Boundary::Capability];
    loop {
        jobs.extend(inbox.try_iter());
        if jobs.is_empty()
            && let Some(boundary) = cold.pop()
        {
            // A template that fails here fails again for the first caller, who is told.
            drop(pool.install(|| local.warm(boundary)));
            continue;
        }
        if jobs.is_empty() {
            let Ok(job) = inbox.recv() else { return };
            jobs.push(job);
        }
        jobs.retain(|job| !job.budget.is_spent());
        jobs.sort_by_cached_key(|job| {
            job.unread().map(|(_, prompt)| prompt.body.len()).sum::<usize>()
        });
        let step = catch_unwind(AssertUnwindSafe(|| pool.install(|| step(&mut local, &mut jobs))));
        if let Err(error) = step.unwrap_or_else(|_| Err(anyhow!("it panicked"))) {
            // A caller that has gone needs no answer.
            jobs.drain(..).for_each(|job| drop(job.reply.send(Err(anyhow!("{error:#}")))));
        }
    }
}

/// Runs one pass, and answers the jobs that it completes.
fn step(local: &mut Local, jobs: &mut Vec<Job>) -> anyhow::Result<()> {
    let unread = || jobs.iter().flat_map(Job::unread);
    let batch: Vec<_> = unread()
        .take(batch_len(unread().map(|(_, prompt)| prompt), local.batch_tokens()))
        .collect();
    let mut answers = if batch.is_empty() { Vec::new() } else { local.assess(&batch)? }.into_iter();
    for job in jobs.iter_mut() {
        job.answers.extend(answers.by_ref().take(job.windows.len() - job.answers.len()));
    }
    for job in jobs.extract_if(.., |job| job.answers.len() == job.windows.len()) {
        drop(job.reply.send(job.conclude(local)));
    }
    Ok(())
}

impl Job {
    fn unread(&self) -> impl Iterator<Item = (&Record, &Prompt)> {
        self.windows[self.answers.len()..]
            .iter()
            .map(|(record, prompt)| (&self.records[*record], prompt))
    }

    /// A record is as risky as its riskiest window.
    fn conclude(&self, local: &mut Local) -> anyhow::Result<Vec<Assessment>> {
        let read: Vec<_> = self.windows.iter().zip(&self.answers).collect();
        let mut verdicts = Vec::new();
        for windows in read.chunk_by(|(a, _), (b, _)| a.0 == b.0) {
            let worst =
                windows.iter().max_by(|(_, a), (_, b)| a.scores.risk.total_cmp(&b.scores.risk));
            let &((record, prompt), assessment) = worst.unwrap_or(&windows[0]);
            let mut assessment = assessment.clone();
            local.add_rewrite(&self.records[*record], prompt, &mut assessment)?;
            verdicts.push(assessment);
        }
        Ok(verdicts)
    }
}
