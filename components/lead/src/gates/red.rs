//! Red: before the code exists, a new or changed test fails.

use deepwork_proof::gates::{self, Finding, Red, WrittenTests};
use deepwork_sdk::jobs::Gate;
use deepwork_sdk::plan::Words;

use super::candidate::command_on_base;
use super::reruns::{blame, settled};
use super::{Candidate, GateResults, RedClaim};
use crate::error::Gated;

/// Tests that have been seen red.
pub struct RedTests {
    pub red: Red,
    pub written: WrittenTests,
    /// The test command, as the base can run it.
    pub on_base: Words,
}

pub fn decide(work: &Candidate, _: &mut GateResults) -> Gated<Finding> {
    Ok(match red_tests(work)? {
        Some(tests) => Finding::held(Gate::Red, tests.red.summary()).showing(&tests.red.run.output),
        None => {
            let kind = &work.card.kind;
            Finding::does_not_apply(Gate::Red, format!("a {kind} brings no failing test"))
        }
    })
}

/// The red that the commit claims. Runs are cached, so asking again costs none.
pub fn red_tests(work: &Candidate) -> Gated<Option<RedTests>> {
    let words = &work.card.test;
    let (commit, changes) = match work.claim {
        RedClaim::Nothing => return Ok(None),
        RedClaim::Tests { commit, .. } => (commit, work.between(work.base, commit)?),
        RedClaim::Fixes(_) => (work.base, Vec::new()),
    };
    let (written, on_base) = (WrittenTests::new(&changes, words), command_on_base(words, &changes));
    let base = work.run_on_base(&on_base, 0)?;
    let red = match work.claim {
        RedClaim::Fixes(failures) => Red::of_fix(&base, failures)?,
        _ => {
            let run = work.run(commit, words)?;
            let judge = |base| gates::red(base, &run, &written, &work.card.drops);
            match judge(&base) {
                Err(finding) if finding.gate == Gate::Kept => judge(&settled(work, &on_base)?),
                verdict => verdict,
            }
            .map_err(|finding| blame(work, finding, &base, &run))?
        }
    };
    Ok(Some(RedTests { red, written, on_base }))
}
