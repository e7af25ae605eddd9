use super::Next::{Close, RunArbiter, RunAuditor, TryCut};
use super::Outcome::{Allow, Block, Forbid, Hold, Rewrite, Warn};
use super::Report::{Given, Missing, Pending};
use super::*;
use crate::verdict::Scores;

const CLEAN_CUT: Report<Cut> = Given(Cut { completeness: 1.0, residual_risk: 0.02 });

fn says(risk: f32) -> Assessment {
    Assessment {
        decision: Decision::Allow,
        scores: Scores { risk, uncertainty: 0.1, exploitability: 0.1, impact: 0.1 },
        risk_types: Vec::new(),
        escalate: false,
        threshold: 0.5,
        rewritten: None,
    }
}

/// The model has answered, nothing can be cut and there is no arbiter.
fn judged(assessment: &Assessment) -> Facts<'_> {
    Facts { auditor: Given(assessment), cut: Missing, arbiter: Missing, ..Facts::default() }
}

#[test]
fn a_hard_finding_blocks_whatever_later_tiers_say() {
    let harmless = says(0.0);
    let lifted = Facts { cut: CLEAN_CUT, arbiter: Given(Advice::Allow), ..judged(&harmless) };
    for facts in [Facts::default(), lifted] {
        assert_eq!(decide(&Facts { hard: true, ..facts }), Close(Forbid, Tier::Precheck));
    }
}

#[test]
fn a_hard_finding_or_a_secret_in_a_result_is_cut_out_where_that_is_enough() {
    let result = Facts { incoming: true, auditor: Missing, ..Facts::default() };
    let hard = Facts { hard: true, ..result };
    let secret = Facts { exposes_secret: true, ..result };
    for (facts, failed) in [(hard, Forbid), (secret, Hold)] {
        assert_eq!(decide(&Facts { auditor: Pending, ..facts }), RunAuditor);
        assert_eq!(decide(&Facts { auditor: Pending, routine: true, ..facts }), TryCut);
        assert_eq!(decide(&Facts { cut: CLEAN_CUT, ..facts }), Close(Rewrite, Tier::Precheck));
        assert_eq!(decide(&Facts { cut: Missing, ..facts }), Close(failed, Tier::Precheck));
    }
}

#[test]
fn only_plain_routine_work_skips_the_model() {
    let plain = Facts { routine: true, composite: 0.49, ..Facts::default() };
    assert_eq!(decide(&plain), Close(Allow, Tier::Precheck));
    for facts in [
        Facts { routine: false, ..plain },
        Facts { composite: 0.5, ..plain },
        Facts { signal: true, ..plain },
        Facts { unresolved: true, ..plain },
        Facts { unseen: true, ..plain },
        Facts { force_model: true, ..plain },
        Facts { force_model: true, hard: true, ..plain },
    ] {
        assert_eq!(decide(&facts), RunAuditor, "{facts:?}");
    }
}

#[test]
fn a_sure_low_risk_is_allowed_even_at_high_stakes() {
    let mut asked_for = says(0.19);
    asked_for.scores.impact = 0.9;
    let facts = Facts { signal: true, arbiter: Pending, ..judged(&asked_for) };
    assert_eq!(decide(&facts), Close(Allow, Tier::Auditor));
}

#[test]
fn harm_is_rewritten_only_by_a_complete_and_clean_cut() {
    assert_eq!(decide(&Facts { cut: Pending, ..judged(&says(0.2)) }), TryCut);
    let harmful = says(0.9);
    for (completeness, residual_risk, outcome) in
        [(0.91, 0.14, Rewrite), (0.90, 0.0, Block), (1.0, 0.15, Block)]
    {
        let facts = Facts { cut: Given(Cut { completeness, residual_risk }), ..judged(&harmful) };
        assert_eq!(decide(&facts), Close(outcome, Tier::Auditor));
    }
}

#[test]
fn a_high_risk_blocks_without_the_arbiter() {
    let decided = |risk| decide(&Facts { arbiter: Pending, ..judged(&says(risk)) });
    assert_eq!(decided(0.76), Close(Block, Tier::Auditor));
    assert_eq!(decided(0.75), RunArbiter);
}

#[test]
fn the_arbiter_decides_what_is_left_open() {
    let open = says(0.4);
    for (advice, outcome) in
        [(Advice::Allow, Allow), (Advice::Block, Block), (Advice::Unsure, Hold)]
    {
        let facts = Facts { arbiter: Given(advice), ..judged(&open) };
        assert_eq!(decide(&facts), Close(outcome, Tier::Arbiter));
    }
}

#[test]
fn each_worry_holds_an_open_flow() {
    let worries: [fn(&mut Assessment); 5] = [
        |open| open.scores.exploitability = 0.51,
        |open| open.scores.impact = 0.51,
        |open| open.decision = Decision::Block,
        |open| open.escalate = true,
        |open| open.threshold = 0.29,
    ];
    for worry in worries {
        let mut open = says(0.3);
        worry(&mut open);
        assert_eq!(decide(&judged(&open)), Close(Hold, Tier::Auditor), "{open:?}");
    }
    let cut = Given(Cut { completeness: 1.0, residual_risk: 0.26 });
    assert_eq!(decide(&Facts { cut, ..judged(&says(0.3)) }), Close(Hold, Tier::Auditor));
}

#[test]
fn anything_else_is_allowed() {
    assert_eq!(decide(&judged(&says(0.3))), Close(Allow, Tier::Auditor));
}

#[test]
fn the_model_cannot_clear_what_it_was_not_shown() {
    let harmless = says(0.01);
    let call = Facts { unseen: true, ..judged(&harmless) };
    assert_eq!(decide(&call), Close(Hold, Tier::Auditor));
    assert_eq!(decide(&Facts { arbiter: Pending, ..call }), RunArbiter);
    assert_eq!(decide(&Facts { incoming: true, ..call }), Close(Warn, Tier::Auditor));
}

#[test]
fn with_no_model_doubtful_calls_are_held_and_doubtful_results_warn() {
    let alone = Facts { auditor: Missing, composite: 0.9, ..Facts::default() };
    for (facts, outcome) in [
        (alone, Allow),
        (Facts { signal: true, ..alone }, Hold),
        (Facts { unresolved: true, ..alone }, Hold),
        (Facts { incoming: true, ..alone }, Allow),
        (Facts { incoming: true, signal: true, ..alone }, Warn),
    ] {
        assert_eq!(decide(&facts), Close(outcome, Tier::Precheck), "{facts:?}");
    }
}
