//! A run's roadmap and execution log, in nWave's formats.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use super::files;
use super::ids::{ProjectId, StepId};
use super::log::{self, ExecutionLog, StepEvent};
use crate::kanban::{Board, Filter, Ticket};
use crate::store::RunRecord;
use crate::{Error, Key, Result, audit};

/// The two documents of one run.
#[derive(Debug, Serialize)]
pub struct Export {
    #[serde(skip)]
    project: ProjectId,
    roadmap: Value,
    execution_log: ExecutionLog,
}

impl Export {
    pub fn of(board: &Board, run: Key) -> Result<Self> {
        let slug = RunRecord::load(board.store(), run)?.slug;
        let project: ProjectId = slug.unwrap_or(run.to_string().to_ascii_lowercase()).parse()?;
        let run = board.get(run)?;
        let items = board.list(&Filter { parent: Some(run.key), ..Filter::default() })?;
        let steps = Vec::from_iter(items.iter().map(step));
        let roadmap = json!({
            "roadmap": {
                "project_id": project,
                "created_at": format!("{:.0}", run.created),
                "total_steps": steps.len(),
            },
            "phases": [{ "id": "01", "name": run.title, "steps": steps }],
        });
        let trail = audit::events_of_kinds(board.store(), run.key, &["des_step"])?;
        let events = trail.iter().filter_map(event).collect();
        let execution_log = ExecutionLog::new(Some(project.to_string()), events);
        Ok(Self { project, roadmap, execution_log })
    }

    /// Where nWave looks for them under `root`.
    pub fn usual_folder(&self, root: &Path) -> PathBuf {
        log::default_path(root, &self.project).with_file_name("")
    }

    /// Writes both files. Those of another project are never replaced, and no event is lost.
    pub fn write(&self, folder: &Path) -> Result<[PathBuf; 2]> {
        let paths = [folder.join("roadmap.json"), folder.join(log::FILE_NAME)];
        let [roadmap, log] = &paths;
        let old = ExecutionLog::read(log).ok();
        let ours = old.filter(|old| old.feature_id == self.execution_log.feature_id);
        if ours.is_none() && paths.iter().any(|path| path.exists()) {
            return Err(Error::Conflict(format!(
                "{} holds the files of another project; choose another --output",
                folder.display()
            )));
        }
        files::write(log, &self.execution_log.joined(ours.unwrap_or_default()))?;
        files::write(roadmap, &self.roadmap)?;
        Ok(paths)
    }
}

fn step(ticket: &Ticket) -> Value {
    json!({
        "id": StepId::of_ticket(ticket.key),
        "name": ticket.title,
        "ticket": ticket.key,
        "criteria": Vec::from_iter(ticket.description.lines().filter(|line| !line.trim().is_empty())),
    })
}

/// Only an orchestrator can cause a `des_step`.
fn event(entry: &audit::Event) -> Option<StepEvent> {
    let field = |name: &str| Some(entry.data[name].as_str()?.to_owned());
    Some(StepEvent {
        step: StepId::of_ticket(entry.ticket?).to_string(),
        phase: field("phase")?,
        status: field("status")?,
        data: field("data")?,
        time: format!("{:.0}", entry.at),
    })
}
