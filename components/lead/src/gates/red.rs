//! Red: before the code exists, a new or changed test fails.

use deepwork_proof::Command;
use deepwork_proof::gates::{self, Finding, Red, WrittenTests};
use deepwork_sdk::jobs::Gate;

use super::candidate::on_earlier;
use super::reruns::{blame, settled};
use super::{Candidate, GateResults, RedClaim, Stage};
use crate::error::Gated;

/// Tests that have been seen red.
pub struct RedTests {
    pub red: Red,
    pub written: WrittenTests,
    /// The test command, as the base can run it.
    pub on_base: Command,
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
    let command = &work.test();
    let (commit, changes) = match work.claim {
        RedClaim::Nothing => return Ok(None),
        RedClaim::Tests { commit, .. } => (commit, work.between(work.base, commit)?),
        RedClaim::Fixes(_) => (work.base, Vec::new()),
    };
    let (written, on_base) =
        (WrittenTests::new(&changes, command), on_earlier(&work.before, command, &changes));
    let base = work.run_on_base(&on_base, 0)?;
    let red = match work.claim {
        RedClaim::Fixes(failures) => Red::of_fix(&base, failures)?,
        _ => {
            let run = work.run(commit, command)?;
            // Later, the code shows for itself whether it has what the tests import.
            if work.stage == Stage::Tests {
                gates::imports_exist(
                    [&base, &run],
                    &written,
                    &work.after,
                    work.card,
                    work.declared,
                )?;
            }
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
