use serde_json::{Value, json};

use super::{Host, TrapResult, wit::log};
use crate::audit::Trail;

impl log::Host for Host {
    fn progress(&mut self, activity: String) -> TrapResult<()> {
        self.quota.print(activity.len())?;
        self.task.trail.progress(&activity);
        Ok(())
    }

    fn say(&mut self, message: String) -> TrapResult<()> {
        self.quota.print(message.len())?;
        self.task.trail.say(&message);
        Ok(())
    }

    fn evidence(&mut self, kind: String, data: String) -> TrapResult<()> {
        self.quota.print(kind.len() + data.len())?;
        keep_evidence(&self.task.trail, &kind, data);
        Ok(())
    }
}

pub(super) fn keep_evidence(trail: &Trail, kind: &str, data: String) {
    let data: Value = serde_json::from_str(&data).unwrap_or(Value::String(data));
    trail.note("evidence", json!({ "kind": kind, "data": data }));
}
