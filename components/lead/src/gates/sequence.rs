//! The one sequence of gates.

use deepwork_proof::gates::Finding;
use deepwork_sdk::Result;

use super::Stage::{Draft, Landing, Merge, Prove, Recheck, Tests, Ticket};
use super::{
    Candidate, GateResults, Stage, frozen, green, kept, lint, red, scope, secret, suite, verify,
};
use crate::error::{Gated, Rejection};

type Step = fn(&Candidate, &mut GateResults) -> Gated<Finding>;

/// The cheapest first. A ticket's Verify lines are left to its `check`, which plain work has too.
const SEQUENCE: [(Step, &[Stage]); 10] = [
    (secret::decide, &[Tests, Draft, Ticket, Prove]),
    (scope::decide, &[Tests, Draft, Ticket, Prove]),
    (red::decide, &[Tests, Ticket, Prove]),
    (frozen::by_text, &[Draft, Ticket, Prove]),
    (green::decide, &[Ticket, Recheck, Prove]),
    (frozen::by_running, &[Ticket, Prove]),
    (kept::decide, &[Ticket, Recheck, Prove]),
    (lint::decide, &[Ticket, Landing, Prove]),
    (suite::decide, &[Landing, Merge, Prove]),
    (verify::decide, &[Recheck, Prove]),
];

/// Decides the gates of the candidate's stage, up to the first that does not pass.
pub fn decide(work: &Candidate) -> Result<GateResults> {
    let mut results = GateResults::default();
    for (step, _) in SEQUENCE.iter().filter(|(_, stages)| stages.contains(&work.stage)) {
        let finding = match step(work, &mut results) {
            Ok(finding) | Err(Rejection::Gate(finding)) => finding,
            Err(Rejection::Host(error)) => return Err(error),
        };
        results.findings.retain(|earlier| earlier.gate != finding.gate);
        results.findings.push(finding);
        if results.stop().is_some() {
            break;
        }
    }
    Ok(results)
}
