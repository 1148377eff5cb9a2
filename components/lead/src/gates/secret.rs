//! Secret. The host alone knows the values, so it does the looking.

use deepwork_proof::excerpt::list;
use deepwork_proof::gates::Finding;
use deepwork_sdk::jobs::Gate;

use super::{Candidate, GateResults};
use crate::error::Gated;

pub fn decide(work: &Candidate, _: &mut GateResults) -> Gated<Finding> {
    let places = work.repository.find_secrets(work.base, work.commit)?;
    if places.is_empty() {
        return Ok(Finding::held(Gate::Secret, "no key or password that deepwork knows was added"));
    }
    let summary = format!(
        "a key or password, or the mark left where one was taken out, is in {}; read it from the \
         environment or its own file when the code runs, and use made-up values in tests",
        list(places)
    );
    Ok(Finding::breached(Gate::Secret, summary).needing(work.stage.remedy()))
}
