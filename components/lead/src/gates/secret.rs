//! Secret. The host alone knows the values, so it does the looking.

use deepwork_proof::excerpt::list;
use deepwork_proof::gates::{Finding, Remedy};
use deepwork_sdk::jobs::Gate;

use super::{Case, Occasion, Record};
use crate::attempts::Gated;

pub fn decide(case: &Case, _: &mut Record) -> Gated<Finding> {
    let places = case.bench.repository.find_secrets(case.base, case.commit)?;
    if places.is_empty() {
        return Ok(Finding::held(Gate::Secret, "no key or password that deepwork knows was added"));
    }
    let remedy =
        if case.occasion == Occasion::Tests { Remedy::RewriteTests } else { Remedy::Retry };
    let summary = format!(
        "a key or password, or the mark left where one was taken out, is in {}; read it from the \
         environment or its own file when the code runs, and use made-up values in tests",
        list(places)
    );
    Ok(Finding::breached(Gate::Secret, summary).needing(remedy))
}
