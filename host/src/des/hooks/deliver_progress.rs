//! `deliver-progress`: writes down how far the roadmap has come.

use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

use super::audit_log::AuditLog;
use super::protocol::{Decision, HookInput};
use crate::des::files::{self, JsonObject};
use crate::des::ids::ProjectId;
use crate::des::log::{self, ExecutionLog};
use crate::{Error, Result};

#[derive(Serialize)]
struct Progress<'a> {
    project_id: &'a str,
    total_steps: usize,
    completed_steps: usize,
    completed_step_ids: Vec<&'a str>,
    pending_step_ids: Vec<&'a str>,
    all_steps_done: bool,
    /// The phases that follow the steps, such as review. The orchestrating agent notes them.
    phases_completed: Value,
}

/// Never blocks: a failure only goes to the audit log.
pub fn decide(input: &HookInput) -> Decision {
    let markers = input.subagent_markers();
    let Ok(Some(task)) = markers.task() else {
        return Decision::Allow;
    };
    let audit = AuditLog::begin("deliver_progress", input);
    let root = audit.resolve_root(&markers);
    if let Err(error) = write_progress(&root, &task.project) {
        audit.record("HOOK_ERROR", json!({ "error_message": error.to_string() }));
    }
    audit.complete(Decision::Allow)
}

fn write_progress(root: &Path, project: &ProjectId) -> Result<()> {
    let log_path = log::locate(root, project)?;
    let roadmap_path = log_path.with_file_name("roadmap.json");
    if !roadmap_path.is_file() {
        return Ok(());
    }
    let roadmap = Value::from(files::read_object(&roadmap_path, "roadmap")?);
    let log =
        if log_path.is_file() { ExecutionLog::read(&log_path)? } else { ExecutionLog::default() };
    let (completed, pending): (Vec<_>, Vec<_>) =
        step_ids(&roadmap)?.into_iter().partition(|id| log.is_committed(id));
    let path = log_path.with_file_name(".develop-progress.json");
    let noted =
        files::read_object(&path, "progress").unwrap_or_default().remove("phases_completed");
    let named = roadmap["project_id"].as_str().or(roadmap["roadmap"]["project_id"].as_str());
    let progress = Progress {
        project_id: named.unwrap_or(project.as_str()),
        total_steps: completed.len() + pending.len(),
        completed_steps: completed.len(),
        all_steps_done: pending.is_empty() && !completed.is_empty(),
        completed_step_ids: completed,
        pending_step_ids: pending,
        phases_completed: noted.unwrap_or_else(|| JsonObject::new().into()),
    };
    files::write(&path, &progress)
}

/// The ids in `phases[].steps` and in a flat `steps`.
fn step_ids(roadmap: &Value) -> Result<Vec<&str>> {
    let phases = roadmap["phases"].as_array().into_iter().flatten();
    let steps = phases.chain([roadmap]).filter_map(|holder| holder["steps"].as_array()).flatten();
    let ids = steps.map(|step| step["id"].as_str().or(step["step_id"].as_str()));
    ids.collect::<Option<_>>().ok_or_else(|| {
        Error::Invalid(r#"a step of the roadmap has no id; give it one such as "01-02""#.into())
    })
}
