use super::{Host, Sure, wit::plans};
use crate::plan::Plan;

impl plans::Host for Host {
    fn check(&mut self, plan: String, known: Vec<String>) -> Sure<Result<String, Vec<String>>> {
        Ok(match Plan::check(&plan, &known) {
            Ok(plan) => Ok(serde_json::to_string(&plan)?),
            Err(faults) => Err(faults),
        })
    }
}
