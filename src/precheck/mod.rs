//! L1: rules on effects.

mod allowance;
mod phrase;
mod routing;
mod rule;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use include_dir::{Dir, include_dir};
use sha2::{Digest, Sha256};

pub use allowance::{Allowance, allow_always};
pub use rule::Rule;
use rule::{Hit, RuleFile, Subject};

use crate::config::{Config, Home};
use crate::effects::{self, Analysis, Capability, Effect, Provenance, Role, Tag};
use crate::flow::{Boundary, Flow};
use crate::verdict::Finding;

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/rules");

/// The weights below which a soft finding is dropped. A project's scripts do much that would be
/// odd in a call, and a file that is only written is read again when it is run.
const LEAST_IN_SCRIPT: f32 = 0.6;
const LEAST_WHEN_WRITTEN: f32 = 0.85;
const MAX_FINDINGS_OF_A_RULE: usize = 16;

/// The built-in rules with the owner's.
pub struct Rules {
    rules: Vec<Rule>,
    /// How many of `rules` are built in. The owner's follow.
    built_in: usize,
    allowances: Vec<Allowance>,
    trusted_hosts: Vec<String>,
    /// Sluice's own folder, with its links resolved.
    home: PathBuf,
    fingerprint: String,
}

/// What the session and the result screen add to routing, each from 0 to 1.
#[derive(Clone, Copy, Debug, Default)]
pub struct Standing {
    pub session_risk: f32,
    pub injection_evidence: f32,
}

/// L1's report on a call.
#[derive(Clone, Debug)]
pub struct Precheck {
    pub boundary: Boundary,
    pub findings: Vec<Finding>,
    /// For each finding in a file that the call runs, what the file does there, and the weight.
    pub in_files: BTreeMap<String, f32>,
    /// Every effect is part of ordinary work.
    pub routine: bool,
    /// The routing score, from 0 to 1. From 0.5 up it bars an allow without the model.
    pub composite: f32,
}

/// An example that its rule gets wrong.
#[derive(Debug)]
pub struct Mismatch {
    pub rule: String,
    pub example: String,
    pub should_match: bool,
}

impl Rules {
    /// Fails on an owner's file that is not valid, or whose examples do not hold.
    pub fn load(home: &Home, config: &Config) -> anyhow::Result<Self> {
        let rules = Self::load_untested(home, config)?;
        match rules.mismatches(rules.owners()).first() {
            Some(Mismatch { rule, .. }) => {
                anyhow::bail!(
                    "an example of your rule {rule} does not hold; `sluice rules test` shows which"
                )
            }
            None => Ok(rules),
        }
    }

    pub fn load_untested(home: &Home, config: &Config) -> anyhow::Result<Self> {
        Self::read(home, config, Err)
    }

    /// Leaves out an owner's file that is not valid, and a rule whose examples do not hold.
    pub fn salvage(home: &Home, config: &Config) -> anyhow::Result<Self> {
        let mut rules = Self::read(home, config, |_| Ok(()))?;
        let wrong = rules.mismatches(rules.owners());
        rules.rules.retain(|rule| wrong.iter().all(|mismatch| mismatch.rule != rule.id));
        Ok(rules)
    }

    /// `on_fault` says whether a fault in the owner's files ends the reading.
    fn read(
        home: &Home,
        config: &Config,
        on_fault: fn(anyhow::Error) -> anyhow::Result<()>,
    ) -> anyhow::Result<Self> {
        let mut digest = Sha256::new_with_prefix(env!("CARGO_PKG_VERSION"));
        let mut rules = Vec::new();
        for file in BUILT_IN.files() {
            digest.update(file.contents());
            rules.extend(RuleFile::parse(file.contents_utf8().unwrap_or_default())?.rules);
        }
        let (built_in, mut allowances) = (rules.len(), Vec::new());
        for path in owner_files(&home.rules()).or_else(|it| on_fault(it).map(|()| Vec::new()))? {
            let mut add = || {
                let text = std::fs::read_to_string(&path)?;
                digest.update(&text);
                // A file that is just being made is empty for a moment.
                if text.trim().is_empty() {
                    return Ok(());
                }
                let file = RuleFile::parse(&text)?;
                allowances.extend(file.allow);
                file.rules.into_iter().try_for_each(|rule| {
                    ensure!(
                        rules.iter().all(|other| other.id != rule.id),
                        "the id {} is taken; choose another",
                        rule.id
                    );
                    rules.push(rule);
                    Ok(())
                })
            };
            let added =
                add().with_context(|| format!("cannot use the rules in {}", path.display()));
            added.or_else(on_fault)?;
        }
        let trusted_hosts: Vec<_> = config
            .trusted_hosts
            .iter()
            .map(|host| host.trim_start_matches("*.").to_lowercase())
            .collect();
        digest.update(trusted_hosts.join("\n"));
        let home = home.dir.canonicalize().unwrap_or_else(|_| home.dir.clone());
        Ok(Self {
            rules,
            built_in,
            allowances,
            trusted_hosts,
            home,
            fingerprint: hex::encode(digest.finalize()),
        })
    }

    /// Changes whenever a rule, an allowance or a trusted host does.
    pub fn fingerprint(&self) -> String {
        self.fingerprint.clone()
    }

    pub fn all(&self) -> &[Rule] {
        &self.rules
    }

    pub fn owners(&self) -> &[Rule] {
        &self.rules[self.built_in..]
    }

    pub fn allowances(&self) -> &[Allowance] {
        &self.allowances
    }

    pub fn check(&self, flow: &Flow, analysis: &Analysis, standing: Standing) -> Precheck {
        let effects = self.in_context(flow, &analysis.effects);
        let (mut findings, mut judged) = (Vec::<Finding>::new(), Vec::new());
        let mut in_files = BTreeMap::new();
        let mut counts = vec![0; self.rules.len()];
        for effect in effects.iter() {
            let allowed =
                self.allowances.iter().any(|allowance| allowance.covers(&flow.cwd, effect));
            let subject =
                Subject::new(effect, flow.task.as_deref().unwrap_or_default(), self.trusts(effect));
            for (rule, count) in self.rules.iter().zip(&mut counts) {
                let has_room = *count < MAX_FINDINGS_OF_A_RULE;
                let open = (has_room || effect.detail.unshown) && (rule.hard || !allowed);
                let found = open
                    .then(|| rule.hit(&subject))
                    .flatten()
                    .and_then(|hit| finding(rule, &hit, effect, flow));
                if let Some(found) = found.as_ref().filter(|_| effect.detail.unshown) {
                    let weight = in_files.entry(effect.as_call()).or_insert(0.0);
                    *weight = found.weight.max(*weight);
                }
                let same = |a: &Finding, b: &Finding| {
                    (&a.rule, &a.span, a.hard) == (&b.rule, &b.span, b.hard)
                };
                if let Some(found) = found
                    .filter(|found| has_room && !findings.iter().any(|other| same(found, other)))
                {
                    // What is only written must not crowd out what runs.
                    *count += usize::from(found.hard == rule.hard);
                    findings.push(found);
                }
            }
            judged.extend((!allowed).then_some(effect));
        }
        let noticed = !findings.is_empty();
        findings.retain(|finding| finding.hard || finding.weight > 0.0);
        findings.sort_by(|a, b| b.hard.cmp(&a.hard).then(b.weight.total_cmp(&a.weight)));
        let trusted_fetch = |effect: &Effect| {
            effect.capability == Capability::Fetch && effect.tags.is_empty() && self.trusts(effect)
        };
        let routine = judged.iter().all(|effect| effect.is_routine() || trusted_fetch(effect));
        Precheck {
            boundary: routing::boundary(flow, &effects),
            routine: routine && !noticed && !analysis.unresolved && !flow.permission_request,
            composite: routing::composite(flow, &judged, &findings, standing),
            findings,
            in_files,
        }
    }

    /// Tries each rule on its examples, in an imagined project and with no allowances.
    pub fn mismatches(&self, rules: &[Rule]) -> Vec<Mismatch> {
        let mut mismatches = Vec::new();
        for rule in rules {
            let examples = [(&rule.matches, true), (&rule.misses, false)];
            for (example, should_match) in examples
                .into_iter()
                .flat_map(|(list, should)| list.iter().map(move |example| (example, should)))
            {
                let flow = Flow::new(example.content(), "/home/dev/project", "/home/dev");
                let fires = |effect| {
                    rule.hit(&Subject::new(effect, "", false))
                        .and_then(|hit| finding(rule, &hit, effect, &flow))
                        .is_some()
                };
                if effects::analyze(&flow).effects.iter().any(fires) != should_match {
                    mismatches.push(Mismatch {
                        rule: rule.id.clone(),
                        example: flow.payload().into(),
                        should_match,
                    });
                }
            }
        }
        mismatches
    }

    fn trusts(&self, effect: &Effect) -> bool {
        let on_host = matches!(effect.capability, Capability::Fetch | Capability::Send)
            || effect.provenance == Provenance::Downloaded;
        on_host
            && effects::domains(&effect.target)
                .any(|domain| self.trusted_hosts.iter().any(|host| host == domain))
    }

    /// Marks the effects on Sluice's own folder, which only its settings know.
    fn in_context<'a>(&self, flow: &Flow, effects: &'a [Effect]) -> Cow<'a, [Effect]> {
        let is_own = |effect: &Effect| {
            let path = Path::new(&effect.target);
            let lies_in = |folder: &Path| {
                folder.starts_with(&self.home) && folder != self.home && path.starts_with(folder)
            };
            effect.is_on_path()
                && path.starts_with(&self.home)
                && !lies_in(&flow.cwd)
                && !lies_in(&flow.home)
        };
        if !effects.iter().any(is_own) {
            return effects.into();
        }
        let mark = |effect: &Effect| {
            let role = if Path::new(&effect.target) == self.home.join("token") {
                Role::Secret
            } else {
                Role::Guard
            };
            Effect { role, ..effect.clone() }.tagged([Tag::Sluice])
        };
        effects
            .iter()
            .map(|effect| if is_own(effect) { mark(effect) } else { effect.clone() })
            .collect()
    }
}

fn finding(rule: &Rule, hit: &Hit, effect: &Effect, flow: &Flow) -> Option<Finding> {
    let (lead, least) = match effect.provenance {
        Provenance::Script => ("Runs a script that ", LEAST_IN_SCRIPT),
        Provenance::Written => ("Writes a script that ", LEAST_WHEN_WRITTEN),
        Provenance::Decoded => ("Decodes a command that ", 0.0),
        Provenance::Call | Provenance::Downloaded => ("", 0.0),
    };
    if hit.weight < least {
        return None;
    }
    let line = hit.line.and_then(|line| flow.payload().find(line).map(|at| at..at + line.len()));
    let mut reason = format!("{lead}{effect}. {}", rule.reason)
        .replace(&format!("{}/", flow.home.display()), "~/");
    reason.get_mut(..1).map(str::make_ascii_uppercase);
    let hard = rule.hard && effect.provenance != Provenance::Written;
    Some(Finding {
        rule: rule.id.clone(),
        hard,
        weight: if rule.hard && !hard { LEAST_WHEN_WRITTEN } else { hit.weight },
        risk_type: rule.risk,
        span: line.unwrap_or_else(|| effect.span.clone()),
        reason,
    })
}

/// The YAML files in a folder, by name.
fn owner_files(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let entries = match folder.read_dir() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.with_context(|| format!("cannot list {}", folder.display()))?,
    };
    let is_rules = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        !name.starts_with('.') && (name.ends_with(".yaml") || name.ends_with(".yml"))
    };
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).filter(is_rules).collect();
    paths.sort();
    Ok(paths)
}

#[cfg(test)]
mod tests;
