use super::{Host, TrapResult, wit::plans};
use crate::plan::CheckedPlan;

type PlanOrFaults = Result<String, Vec<String>>;

impl plans::Host for Host {
    fn check(&mut self, plan: String, known: Vec<String>) -> TrapResult<PlanOrFaults> {
        Ok(match CheckedPlan::check(&plan, &known) {
            Ok(plan) => Ok(serde_json::to_string(&plan)?),
            Err(faults) => Err(faults),
        })
    }
}
