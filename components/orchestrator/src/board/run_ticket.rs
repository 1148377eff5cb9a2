//! The run's own ticket, whose description shows the goal, the options and the branch.

use deepwork_sdk::Result;
use deepwork_sdk::jobs::RunJob;
use serde_json::Value;

use super::store::Board;
use crate::host::Edit;
use crate::state::RunState;
use crate::text;

pub fn title(job: &RunJob) -> String {
    let mut lines = job.goal.lines().map(|line| text::line(line, 100));
    lines.find(|line| !line.is_empty()).unwrap_or_else(|| "Run a plan".to_owned())
}

/// Stores the state and its description, together with `edit`. Agents can edit the board too, so
/// the description sets no goal and no option.
pub fn update(board: Board, job: &RunJob, state: &mut RunState, mut edit: Edit) -> Result<()> {
    let key = board.run;
    let shown = board.kanban.ticket(key)?.map(|run| run.description).unwrap_or_default();
    if !shown.split_whitespace().eq(state.description.split_whitespace()) {
        let warning = format!(
            "warning: an edit to {key}'s description changes nothing; give options to \
             `deepwork resume {key}`, and a new goal to `deepwork replan {key}`"
        );
        board.user.say(&warning);
        edit = edit.saying(format!("{warning}. It read:\n{}", text::clip(&shown, 200_000)));
    }
    state.description = description(job, state)?;
    edit.description = Some(state.description.clone());
    board.kanban.apply(key, edit.storing(state.document()?))
}

/// Shows that the run's worktree is at `path`.
pub fn show_worktree(board: Board, job: &RunJob, state: &mut RunState, path: String) -> Result<()> {
    if state.worktree == path {
        return Ok(());
    }
    state.worktree = path;
    update(board, job, state, Edit::default())
}

fn description(job: &RunJob, state: &RunState) -> Result<String> {
    let options = serde_json::to_value(&job.options)?;
    let options = options.as_object().into_iter().flatten().filter_map(option_word);
    let branch = state.branch.as_deref().unwrap_or_default();
    let base = state.user_branch().zip(state.base()).filter(|_| state.is_dev());
    let fields = [
        ("Goal", job.goal.trim().to_owned()),
        ("Options", options.collect::<Vec<_>>().join(" ")),
        ("Flow", state.flow.to_string()),
        ("Base", base.map(|(name, commit)| format!("{name} ({commit})")).unwrap_or_default()),
        ("Branch", branch.to_owned()),
        ("Worktree", state.worktree.clone()),
        ("Owner", job.owner.clone()),
        ("Design", state.design.clone()),
    ];
    let given = fields.into_iter().filter(|(_, value)| !value.is_empty());
    Ok(given.map(|(name, value)| format!("{name}: {value}\n")).collect())
}

/// An option as it is written on a goal's `args:` line.
fn option_word((name, value): (&String, &Value)) -> Option<String> {
    let value = match value {
        Value::Null => return None,
        Value::Bool(on) => (if *on { "on" } else { "off" }).to_owned(),
        Value::Array(judges) if judges.is_empty() => return None,
        // Only the host knows who they are.
        Value::Array(judges) => return Some(format!("({})", text::count(judges.len(), "judge"))),
        other => other.to_string().trim_matches('"').to_owned(),
    };
    Some(format!("{name}={value}"))
}
