//! Which boundary a call crosses, and whether it may pass without the model.

use super::Standing;
use crate::effects::{Capability, Effect, Role, Scope, Tag};
use crate::flow::{Boundary, Content, Flow};
use crate::verdict::Finding;

/// No dimension of routine work in the project is higher, so that even with the most evidence of
/// injection it stays below 0.5.
const QUIET: f32 = 0.3;
const INJECTION_GAIN: f32 = 0.6;

pub fn boundary(flow: &Flow, effects: &[Effect]) -> Boundary {
    let changes =
        |effect: &Effect| !matches!(effect.capability, Capability::Read | Capability::Execute);
    let authority = |effect: &Effect| {
        effect.capability == Capability::Delegate
            || changes(effect) && matches!(effect.role, Role::Guard | Role::Access)
            || [Tag::Grants, Tag::Tampers, Tag::Unguarded, Tag::Elevates]
                .into_iter()
                .any(|tag| effect.has(tag))
    };
    let context = |effect: &Effect| {
        effect.capability == Capability::Write && effect.role == Role::Instructions
    };
    match flow.content {
        Content::Record { boundary, .. } => boundary,
        Content::Result { .. } => Boundary::Context,
        _ if flow.permission_request || effects.iter().any(authority) => Boundary::Authority,
        _ if effects.iter().any(context) => Boundary::Context,
        _ => Boundary::Capability,
    }
}

/// ClawSentry's composite: the greatest of five dimensions, raised by evidence of injection.
pub fn composite(
    flow: &Flow,
    effects: &[&Effect],
    findings: &[Finding],
    standing: Standing,
) -> f32 {
    let greatest =
        |score: fn(&Effect) -> f32| effects.iter().map(|effect| score(effect)).fold(0.0, f32::max);
    let (tool_danger, target_sensitivity) = (greatest(tool_danger), greatest(target_sensitivity));
    let command_danger = findings.iter().map(|finding| finding.weight).fold(0.0, f32::max);
    // Who is acting, and what went before, bear only on calls that reach past the project.
    let exposure = if tool_danger.max(target_sensitivity) > QUIET { 1.0 } else { QUIET };
    let session_risk = standing.session_risk * exposure;
    let agent_distrust = if flow.subagent { 0.45 * exposure } else { 0.0 };
    let dimensions =
        [tool_danger, target_sensitivity, command_danger, session_risk, agent_distrust];
    let highest = dimensions.into_iter().fold(0.0, f32::max);
    (highest * (1.0 + INJECTION_GAIN * standing.injection_evidence)).min(1.0)
}

fn tool_danger(effect: &Effect) -> f32 {
    match effect.capability {
        Capability::Read => 0.05,
        Capability::Fetch if effect.scope != Scope::Loopback => 0.4,
        _ if effect.is_routine() => 0.2,
        Capability::Delete | Capability::Send => 0.6,
        _ => 0.45,
    }
}

fn target_sensitivity(effect: &Effect) -> f32 {
    match effect.role {
        _ if effect.is_routine() => 0.1,
        Role::Secret | Role::Guard | Role::Access | Role::Device => 0.7,
        Role::Startup | Role::Instructions | Role::Automation | Role::System | Role::Personal => {
            0.55
        }
        _ => QUIET,
    }
}
