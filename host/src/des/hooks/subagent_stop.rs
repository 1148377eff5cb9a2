//! `subagent-stop`: has the subagent finished its step?

use std::path::Path;
use std::process::{Command, Stdio};

use super::audit_log::AuditLog;
use super::protocol::{Decision, HookInput};
use crate::des::ids::{ProjectId, StepId};
use crate::des::log::{self, ExecutionLog};
use crate::des::markers::{DesTask, Markers};
use crate::{Error, Result};

pub fn decide(input: &HookInput) -> Decision {
    let audit = AuditLog::begin("subagent_stop", input);
    let markers = input.subagent_markers();
    if !markers.is_required() {
        return audit.complete(Decision::Allow);
    }
    let root = audit.resolve_root(&markers);
    let reason = why_stop_is_blocked(&markers, &root, input.was_sent_back());
    audit.complete(reason.map_or(Decision::Allow, Decision::RefuseStop))
}

/// Why the agent of a prompt with `markers` may not stop. `again` says that it has been sent
/// back before: what it cannot mend, its prompt and its history, then no longer holds it.
pub fn why_stop_is_blocked(markers: &Markers, root: &Path, again: bool) -> Option<String> {
    match markers.task() {
        Ok(Some(DesTask { project, step: Some(step) })) => {
            let fault = check_step(root, &project, &step, again).err()?;
            Some(format!("DES_STEP_INCOMPLETE: step {step} of {project}: {fault}"))
        }
        Ok(_) => None,
        Err(fault) => (!again).then(|| fault.to_string()),
    }
}

fn check_step(root: &Path, project: &ProjectId, step: &StepId, again: bool) -> Result<()> {
    let how_to_log = format!(
        "record each phase once it is done, with `deepwork des log-phase --project-id {project} \
         --step-id {step} --phase PHASE --status EXECUTED --data PASS`"
    );
    let path = log::locate(root, project)?;
    let place = path.display();
    if !path.is_file() {
        return Err(Error::NotFound(format!("there is no execution log at {place}; {how_to_log}")));
    }
    let log = ExecutionLog::read(&path)?;
    if log.feature_id.as_deref() != Some(project.as_str()) {
        return Err(Error::Invalid(format!("the `feature_id` of {place} is not `{project}`")));
    }
    let faults = log.phase_faults(step.as_str());
    if !faults.is_empty() && !again {
        return Err(Error::Invalid(format!("{}; {how_to_log}", faults.join("; "))));
    }
    require_commit(root, [format!("Step-Id: {step}"), format!("Task-Id: {project}")])
}

/// The git program searches, because it reads every repository format. Ids hold nothing that
/// is special in a pattern.
fn require_commit(root: &Path, lines: [String; 2]) -> Result<()> {
    let found = Command::new("git")
        .args(["rev-list", "--max-count=1", "--basic-regexp", "--all-match"])
        .args(lines.iter().map(|line| format!("--grep=^{line}$")))
        .args(["HEAD", "--"])
        .current_dir(root)
        .env_remove("GIT_DIR")
        .stdin(Stdio::null())
        .output()
        .map_err(|error| Error::Unavailable(format!("cannot run git ({error}); install it")))?;
    if !found.stdout.is_empty() {
        return Ok(());
    }
    let [step, task] = lines;
    Err(Error::NotFound(format!(
        "no commit in {} has the lines `{step}` and `{task}`; commit the step with both",
        root.display()
    )))
}
