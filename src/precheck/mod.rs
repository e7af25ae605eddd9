//! L1: rules on effects.

mod allowance;

pub use allowance::{Allowance, allow_always};

use crate::config::{Config, Home};
use crate::effects::Analysis;
use crate::flow::{Boundary, Flow};
use crate::verdict::Finding;

/// The built-in rules with the owner's.
pub struct Rules;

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
    /// Every effect is part of ordinary work.
    pub routine: bool,
    /// The routing score, from 0 to 1. From 0.5 up it bars an allow without the model.
    pub composite: f32,
}

impl Rules {
    pub fn load(_home: &Home, _config: &Config) -> anyhow::Result<Self> {
        Ok(Self)
    }

    /// Changes whenever a rule, an allowance or a trusted host does.
    pub fn fingerprint(&self) -> String {
        String::new()
    }

    pub fn check(&self, _flow: &Flow, _analysis: &Analysis, _standing: Standing) -> Precheck {
        Precheck {
            boundary: Boundary::Capability,
            findings: Vec::new(),
            routine: false,
            composite: 0.0,
        }
    }
}
