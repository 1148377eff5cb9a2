//! Red.

use deepwork_proof::gates::{self, Finding, Red, Written};
use deepwork_sdk::jobs::Gate;
use deepwork_sdk::plan::Words;

use super::{Case, Claim, Record, before};
use crate::attempts::Gated;

/// Tests that have been seen red.
pub struct RedTests {
    pub red: Red,
    pub written: Written,
    /// The test command, as the base can run it.
    pub on_base: Words,
}

pub fn decide(case: &Case, _: &mut Record) -> Gated<Finding> {
    Ok(match seen(case)? {
        Some(tests) => Finding::held(Gate::Red, tests.red.summary()).showing(&tests.red.run.output),
        None => {
            let kind = case.card.kind.name();
            Finding::does_not_apply(Gate::Red, format!("a {kind} brings no failing test"))
        }
    })
}

/// The red that the commit claims. The bench keeps its runs, so asking again costs none.
pub fn seen(case: &Case) -> Gated<Option<RedTests>> {
    let words = &case.card.test;
    let (commit, changes) = match case.claim {
        Claim::Nothing => return Ok(None),
        Claim::Tests { commit, .. } => (commit.as_str(), case.between(case.base, commit)?),
        Claim::Fixes(_) => (case.base, Vec::new()),
    };
    let (written, on_base) = (Written::new(&changes, words), before(words, &changes));
    let base = case.run_before(&on_base, 0)?;
    let red = match case.claim {
        Claim::Fixes(failures) => Red::of_fix(&base, failures)?,
        _ => {
            let run = case.bench.run(commit, words, 0)?;
            let judge = |base| gates::red(base, &run, &written, &case.card.drops);
            match judge(&base) {
                Err(finding) if finding.gate == Gate::Kept => judge(&case.settled(&on_base)?),
                verdict => verdict,
            }
            .map_err(|finding| case.blame(finding, &base, &run))?
        }
    };
    Ok(Some(RedTests { red, written, on_base }))
}
