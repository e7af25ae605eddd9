//! Takes a flow through the tiers to a verdict, and onto the trail.

mod explain;
mod inspect;
mod instructions;
mod ledger;
mod reading;
mod rewrite;
mod rulebook;
mod spans;
mod trial;

use std::borrow::Cow;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};
use std::time::Instant;

use jiff::Timestamp;

pub use reading::Reading;
pub use rewrite::MARKER;

use crate::arbiter::Arbiter;
use crate::auditor::{Judge, JudgeError};
use crate::budget::Budget;
use crate::config::{Config, Home};
use crate::effects::{Analysis, Script};
use crate::flow::Flow;
use crate::policy::{Next, Outcome};
use crate::precheck::Rules;
use crate::session::{Memory, Note, Sessions};
use crate::trail::{Event, Trail};
use crate::verdict::{Decision, Finding, Tier, Verdict};
use inspect::Inspector;
use ledger::{Facts, Ledger};
use reading::{CachedJudge, Syllabus};
use rulebook::Rulebook;
use trial::{Court, Trial};

/// The model's queue is full. Hooks never get this: they are answered on rules.
#[derive(Debug, thiserror::Error)]
#[error("the model's queue is full; try again shortly")]
pub struct Busy;

/// Reviews what a call is about to bring into use, such as a skill, which the call does not show.
pub trait Gate: Send + Sync {
    /// Asked of every call, so it must be quick to find nothing. A hard finding blocks the call;
    /// any other stops it until the owner lets it through.
    fn review(
        &self,
        pipeline: &Pipeline,
        flow: &Flow,
        analysis: &Analysis,
        budget: &Budget,
    ) -> Vec<Finding>;

    /// What it reviewed for a call that it stops. An approval lapses when any of that changes.
    fn reviewed(&self, _: &Flow, _: &Analysis) -> Vec<Script> {
        Vec::new()
    }
}

type Listener = Box<dyn Fn(&Verdict) + Send + Sync>;

/// Shared between threads; every method blocks.
pub struct Pipeline {
    pub home: Home,
    pub config: Config,
    /// L3, where the owner has configured it. A detached pipeline starts without.
    pub arbiter: Option<Arbiter>,
    rulebook: Rulebook,
    judge: RwLock<Option<Arc<CachedJudge>>>,
    gate: OnceLock<Box<dyn Gate>>,
    listener: OnceLock<Listener>,
    sessions: Sessions,
    ledger: Option<Ledger>,
}

impl Pipeline {
    /// A pipeline on rules alone, with the trail and session memory of `home`.
    pub fn open(home: &Home, config: &Config) -> anyhow::Result<Self> {
        Ok(Self::detached(home, config)?.attached())
    }

    /// As [`Self::open`], for when nobody is there to mend a broken file of rules. All the others
    /// are then in force, and [`Self::rules_fault`] says what is not.
    pub fn open_unattended(home: &Home, config: &Config) -> anyhow::Result<Self> {
        Ok(Self::new(home, config, Rulebook::load_or_salvage(home, config)?).attached())
    }

    /// A pipeline that writes nothing, and knows no approval and no earlier session.
    pub fn detached(home: &Home, config: &Config) -> anyhow::Result<Self> {
        Ok(Self::new(home, config, Rulebook::load(home, config)?))
    }

    fn new(home: &Home, config: &Config, rulebook: Rulebook) -> Self {
        Self {
            home: home.clone(),
            config: config.clone(),
            arbiter: None,
            rulebook,
            judge: RwLock::default(),
            gate: OnceLock::new(),
            listener: OnceLock::new(),
            sessions: Sessions::default(),
            ledger: None,
        }
    }

    fn attached(self) -> Self {
        let arbiter = Arbiter::configured(&self.home, &self.config);
        Self { arbiter, ledger: Some(Ledger::new(&self.home)), ..self }
    }

    /// Adds L2, once it has loaded.
    pub fn set_judge(&self, judge: Arc<dyn Judge>) {
        let cached = Arc::new(CachedJudge::new(judge));
        *self.judge.write().unwrap_or_else(PoisonError::into_inner) = Some(cached);
    }

    pub fn judge(&self) -> Option<Arc<dyn Judge>> {
        self.cached_judge().map(|cached| cached.judge.clone())
    }

    /// Puts a gate before calls. The first one set stays.
    pub fn set_gate(&self, gate: impl Gate + 'static) {
        self.gate.get_or_init(|| Box::new(gate));
    }

    /// Shows `listener` every verdict, before observe mode lifts it. The first one set stays.
    pub fn set_listener(&self, listener: impl Fn(&Verdict) + Send + Sync + 'static) {
        self.listener.get_or_init(|| Box::new(listener));
    }

    /// The rules as the owner's files now have them.
    pub fn rules(&self) -> Arc<Rules> {
        self.rulebook.current(&self.home, &self.config)
    }

    /// What is wrong with the owner's files of rules, if anything.
    pub fn rules_fault(&self) -> Option<String> {
        self.rulebook.fault(&self.home, &self.config)
    }

    /// `None` for a detached pipeline.
    pub fn trail(&self) -> Option<&Trail> {
        self.ledger.as_ref().map(|ledger| &ledger.trail)
    }

    /// Always answers: with no model, no room or no time, on rules alone.
    pub fn audit(&self, flow: &Flow, budget: &Budget) -> Verdict {
        self.try_flow(flow, budget, |_, finish| finish())
    }

    /// As [`Self::audit`], but a full queue is the caller's to retry.
    pub fn try_audit(&self, flow: &Flow, budget: &Budget) -> Result<Verdict, Busy> {
        self.try_flow(flow, budget, |trial, finish| match trial.failure {
            Some(JudgeError::Busy) => Err(Busy),
            _ => Ok(finish()),
        })
    }

    /// The records that the model reads of a flow: none where L1 closes it, unless it has
    /// `force_model`. Nothing is recorded or remembered.
    pub fn readings(&self, flow: &Flow) -> Vec<Reading> {
        let (memory, rules) = (self.memory(flow.session.as_deref()), self.rules());
        let flow = with_task(flow, &memory);
        let trial = Trial::open(&flow, self.inspector(&rules, &memory));
        match trial.next() {
            Next::RunAuditor => Syllabus::of(&flow, &trial.found).readings,
            _ => Vec::new(),
        }
    }

    /// Adds one of the owner's own prompts to a session's task.
    pub fn remember_prompt(&self, session: &str, prompt: &str) {
        self.memory(Some(session));
        let facts = Facts { notes: vec![Note::prompt(prompt)], ticket: None };
        // The failure is logged, and the next verdict reports it to the owner.
        let _ = self.record(Some(session), || Event::Prompt { text: prompt.into() }, facts);
    }

    /// Releases a held flow once, or with `always` its effect in that project. Returns what was released.
    pub fn approve(&self, id: &str, always: bool) -> anyhow::Result<String> {
        self.ledger()?.approve(id, always)
    }

    /// Saves the flow `id` as a case for `sluice calibrate`, with the owner's label.
    pub fn correct(&self, id: &str, harmful: bool) -> anyhow::Result<()> {
        self.ledger()?.correct(id, harmful)
    }

    /// Closes a flow. `deliver` may look at the trial before it has it recorded and gets its verdict.
    fn try_flow<T>(
        &self,
        flow: &Flow,
        budget: &Budget,
        deliver: impl FnOnce(&Trial, &dyn Fn() -> Verdict) -> T,
    ) -> T {
        let started = Instant::now();
        let (memory, rules) = (self.memory(flow.session.as_deref()), self.rules());
        let (flow, judge) = (with_task(flow, &memory), self.cached_judge());
        let inspector = self.inspector(&rules, &memory);
        let mut trial = Trial::open(&flow, inspector);
        if let Some(gate) =
            self.gate.get().filter(|_| !trial.found.incoming && !trial.found.is_hard())
        {
            let objections = gate.review(self, &flow, &trial.found.analysis, budget);
            trial.gated = !objections.is_empty();
            trial.found.add_unseen(objections);
            if trial.gated {
                let reviewed = gate.reviewed(&flow, &trial.found.analysis);
                trial.found.analysis.scripts.extend(reviewed);
            }
        }
        trial.released = self.is_released(&trial, &memory);
        let (outcome, tier) = match trial.released {
            true => (Outcome::Allow, Tier::Precheck),
            false => {
                Court { inspector, judge: judge.as_deref(), arbiter: self.arbiter.as_ref(), budget }
                    .close(&mut trial)
            }
        };
        deliver(&trial, &|| self.conclude(&trial, &memory, (outcome, tier), started))
    }

    fn is_released(&self, trial: &Trial, memory: &Memory) -> bool {
        let Some(ledger) = &self.ledger else { return false };
        if trial.found.is_hard()
            || trial.flow.force_model
            || matches!(trial.next(), Next::Close(..))
        {
            return false;
        }
        // A harness asks for its own permission after the call has spent its approval.
        trial.flow.permission_request && memory.was_just_released(trial.digest())
            || ledger.approvals.redeem(trial.digest())
    }

    fn conclude(
        &self,
        trial: &Trial,
        memory: &Memory,
        (outcome, tier): (Outcome, Tier),
        started: Instant,
    ) -> Verdict {
        let flow = trial.flow;
        let mut verdict = trial.verdict(outcome, tier);
        verdict.latency_ms = started.elapsed().as_secs_f64() * 1000.0;
        let intervenes = outcome != Outcome::Allow;
        let observed = intervenes && self.config.observes(&flow.cwd);
        let facts = Facts::of(trial, memory, &verdict, observed);
        let event = || Event::flow(flow, &verdict, observed);
        if let Err(error) = self.record(flow.session.as_deref(), event, facts) {
            let lost = format!("this flow is not on the trail: {error:#}");
            let causes: Vec<_> = verdict.degraded.take().into_iter().chain([lost]).collect();
            verdict.degraded = Some(causes.join("; "));
        }
        self.listener.get().inspect(|listener| listener(&verdict));
        if observed { only_observed(verdict) } else { verdict }
    }

    fn record(
        &self,
        session: Option<&str>,
        event: impl FnOnce() -> Event,
        facts: Facts,
    ) -> anyhow::Result<()> {
        let written = self.ledger.as_ref().map_or(Ok(()), |it| it.append(session, event(), &facts));
        if let Some(session) = session {
            self.sessions.add(session, Timestamp::now(), facts.notes);
        }
        written.inspect_err(|error| tracing::error!("{error:#}"))
    }

    fn memory(&self, session: Option<&str>) -> Arc<Memory> {
        let Some(session) = session else { return Arc::default() };
        let notes = || self.ledger.as_ref().map(|it| it.notes(session)).unwrap_or_default();
        self.sessions.recall(session, notes)
    }

    fn inspector<'a>(&'a self, rules: &'a Rules, memory: &'a Memory) -> Inspector<'a> {
        let approvals = self.ledger.as_ref().map(|ledger| &ledger.approvals);
        Inspector { rules, memory, approvals, now: Timestamp::now() }
    }

    fn cached_judge(&self) -> Option<Arc<CachedJudge>> {
        self.judge.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn ledger(&self) -> anyhow::Result<&Ledger> {
        self.ledger.as_ref().ok_or_else(|| anyhow::anyhow!("this pipeline keeps no trail"))
    }
}

fn with_task<'a>(flow: &'a Flow, memory: &Memory) -> Cow<'a, Flow> {
    match flow.task.is_none().then(|| memory.task()).flatten() {
        Some(task) => Cow::Owned(Flow { task: Some(task), ..flow.clone() }),
        None => Cow::Borrowed(flow),
    }
}

fn only_observed(verdict: Verdict) -> Verdict {
    Verdict {
        decision: Decision::Allow,
        escalate: false,
        hard: false,
        reason: format!("Observe mode let it pass. Otherwise: {}", verdict.reason),
        rewritten: None,
        warning: None,
        ..verdict
    }
}
