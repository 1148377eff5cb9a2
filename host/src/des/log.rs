//! `execution-log.json`: what each step has been through.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::files::{self, JsonObject};
use super::ids::{ProjectId, StepId};
use super::markers::Markers;
use crate::git::Location;
use crate::{Error, Result};

pub const FILE_NAME: &str = "execution-log.json";
const WHAT: &str = "execution log";
const SCHEMA_VERSION: &str = "3.0";

const PHASES: [&str; 3] = ["RED", "GREEN", "COMMIT"];
const OLDER_PHASES: [&str; 5] = ["PREPARE", "RED_ACCEPTANCE", "RED_UNIT", "GREEN", "COMMIT"];
const REASONS_TO_SKIP: [&str; 4] =
    ["BLOCKED_BY_DEPENDENCY:", "NOT_APPLICABLE:", "APPROVED_SKIP:", "CHECKPOINT_PENDING:"];

/// One phase of one step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct StepEvent {
    #[serde(rename = "sid")]
    pub step: String,
    #[serde(rename = "p")]
    pub phase: String,
    #[serde(rename = "s")]
    pub status: String,
    #[serde(rename = "d")]
    pub data: String,
    #[serde(rename = "t")]
    pub time: String,
}

impl StepEvent {
    /// An event of this moment. A phase that ran and failed may be logged; a made-up one may not.
    pub fn new(step: &StepId, phase: &str, status: &str, data: &str) -> Result<Self> {
        let event = Self {
            step: step.to_string(),
            phase: phase.to_ascii_uppercase(),
            status: status.to_ascii_uppercase(),
            data: data.to_owned(),
            time: format!("{:.0}", Timestamp::now()),
        };
        if !PHASES.iter().chain(&OLDER_PHASES).any(|known| *known == event.phase) {
            let message = format!("`{phase}` is not a phase; use one of {}", PHASES.join(", "));
            return Err(Error::Invalid(message));
        }
        event.status_fault().map_or(Ok(event), |fault| Err(Error::Invalid(fault)))
    }

    /// Reads an object, or the string `sid|p|s|d|t`. An event with odd data still counts, since
    /// leaving it out would let an earlier one stand for its phase.
    fn read(value: &Value) -> Option<Self> {
        let [step, phase, status, data, time] = match value {
            Value::String(text) => {
                let mut fields = text.splitn(4, '|');
                let (step, phase, status) = (fields.next()?, fields.next()?, fields.next()?);
                let rest = fields.next().unwrap_or_default();
                let (data, time) = rest.rsplit_once('|').unwrap_or((rest, ""));
                [step, phase, status, data, time].map(str::to_owned)
            }
            Value::Object(_) => ["sid", "p", "s", "d", "t"].map(|key| match &value[key] {
                Value::String(text) => text.clone(),
                Value::Null => String::new(),
                other => other.to_string(),
            }),
            _ => return None,
        };
        Some(Self { step, phase, status, data, time })
    }

    fn status_fault(&self) -> Option<String> {
        let Self { phase, status, data, .. } = self;
        match status.as_str() {
            "EXECUTED" => None,
            "SKIPPED" if REASONS_TO_SKIP.iter().any(|reason| data.starts_with(reason)) => None,
            "SKIPPED" => Some(format!(
                "{phase} is skipped with `{data}`, which must start with one of {}",
                REASONS_TO_SKIP.join(" ")
            )),
            _ => Some(format!("{phase} has the status `{status}`, not EXECUTED or SKIPPED")),
        }
    }

    /// Why a step cannot end on this event.
    fn fault(&self) -> Option<String> {
        let Self { phase, status, data, .. } = self;
        let must_pass = status == "EXECUTED" && matches!(phase.as_str(), "GREEN" | "COMMIT");
        if must_pass && data != "PASS" {
            return Some(format!("{phase} ended with `{data}`, not PASS"));
        }
        self.status_fault()
    }
}

/// A log as read or exported.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ExecutionLog {
    schema_version: &'static str,
    pub feature_id: Option<String>,
    events: Vec<StepEvent>,
}

impl ExecutionLog {
    pub fn new(feature_id: Option<String>, events: Vec<StepEvent>) -> Self {
        Self { schema_version: SCHEMA_VERSION, feature_id, events }
    }

    /// Reads a log, leaving out entries that are no events.
    pub fn read(path: &Path) -> Result<Self> {
        let log = files::read_object(path, WHAT)?;
        let events = log.get("events").and_then(Value::as_array).into_iter().flatten();
        Ok(Self::new(owner(&log).map(str::to_owned), events.filter_map(StepEvent::read).collect()))
    }

    /// This log with the events that only `other` has, in the order of their times.
    pub fn joined(&self, other: Self) -> Self {
        let added = other.events.into_iter().filter(|event| !self.events.contains(event));
        let mut events: Vec<_> = self.events.iter().cloned().chain(added).collect();
        events.sort_by(|one, other| one.time.cmp(&other.time));
        Self::new(self.feature_id.clone(), events)
    }

    /// What keeps `step` from being complete.
    pub fn phase_faults(&self, step: &str) -> Vec<String> {
        let has = |phase: &str| self.last(step, phase).is_some();
        let is_older = !has("RED") && OLDER_PHASES.iter().any(|p| !PHASES.contains(p) && has(p));
        let phases: &[&str] = if is_older { &OLDER_PHASES } else { &PHASES };
        let mut faults = Vec::new();
        let mut previous = None;
        for phase in phases {
            let Some((position, event)) = self.last(step, phase) else {
                faults.push(format!("{phase} is not logged"));
                continue;
            };
            faults.extend(event.fault());
            if let Some((later, earlier_phase)) = previous.replace((position, phase))
                && later > position
            {
                faults.push(format!("{phase} was not logged again after the last {earlier_phase}"));
            }
        }
        faults
    }

    /// Whether the last COMMIT of `step` was executed and passed.
    pub fn is_committed(&self, step: &str) -> bool {
        self.last(step, "COMMIT")
            .is_some_and(|(_, event)| event.status == "EXECUTED" && event.fault().is_none())
    }

    fn last(&self, step: &str, phase: &str) -> Option<(usize, &StepEvent)> {
        let mut events = self.events.iter().enumerate();
        events.rfind(|(_, event)| event.step == step && event.phase == phase)
    }
}

fn owner(log: &JsonObject) -> Option<&str> {
    ["feature_id", "project_id"].iter().find_map(|key| log.get(*key)?.as_str())
}

/// Where a new log of `project` goes.
pub fn default_path(root: &Path, project: &ProjectId) -> PathBuf {
    root.join("docs/feature").join(project.as_str()).join("deliver").join(FILE_NAME)
}

/// The log of `project` under `folder`, or else at the top of its work tree, where a new one goes.
pub fn locate(folder: &Path, project: &ProjectId) -> Result<PathBuf> {
    if let Some(path) = find(folder, project)? {
        return Ok(path);
    }
    let top = Location::discover(folder).ok().flatten().map(|found| found.top);
    let top = top.as_deref().unwrap_or(folder);
    Ok(find(top, project)?.unwrap_or_else(|| default_path(top, project)))
}

/// The log of the task that `markers` name, if they name one.
pub fn of_prompt(root: &Path, markers: &Markers) -> Option<PathBuf> {
    locate(root, &markers.task().ok()??.project).ok()
}

fn find(root: &Path, project: &ProjectId) -> Result<Option<PathBuf>> {
    let folders =
        ["docs/nwave/feature", "docs/feature"].map(|f| root.join(f).join(project.as_str()));
    let mut delivered = folders.iter().map(|folder| folder.join("deliver").join(FILE_NAME));
    if let Some(path) = delivered.find(|path| path.is_file()) {
        return Ok(Some(path));
    }
    let waves = folders.iter().flat_map(fs::read_dir).flatten().flatten();
    let mut logs: Vec<_> =
        waves.map(|wave| wave.path().join(FILE_NAME)).filter(|p| p.is_file()).collect();
    logs.sort();
    match logs.as_slice() {
        [] | [_] => Ok(logs.pop()),
        [first, second, ..] => Err(Error::Conflict(format!(
            "both {} and {} could be the execution log; move the right one to `deliver/`",
            first.display(),
            second.display()
        ))),
    }
}

/// Adds `event` to the log at `path` and keeps all else in it. A log that does not exist is
/// started for `project`.
pub fn append(path: &Path, project: Option<&ProjectId>, event: &StepEvent) -> Result<()> {
    let place = path.display();
    if project.is_none() && !path.is_file() {
        return Err(Error::NotFound(format!(
            "{place} does not exist; pass --project-id to start it"
        )));
    }
    if path.is_symlink() {
        return Err(Error::Invalid(format!(
            "{place} is a link, which a write would replace; link its folder instead"
        )));
    }
    // The file is replaced by each writer, so it is the folder that they lock.
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let lock = File::open(folder)?;
    lock.lock()?;

    let mut log = files::read_object_or_empty(path, WHAT)?;
    match (owner(&log), project) {
        (Some(owner), Some(project)) if owner != project.as_str() => {
            return Err(Error::Conflict(format!("{place} belongs to `{owner}`, not `{project}`")));
        }
        (None, Some(project)) => {
            log.entry("schema_version").or_insert(json!(SCHEMA_VERSION));
            log.insert("feature_id".into(), json!(project));
        }
        _ => {}
    }
    let Value::Array(events) = log.entry("events").or_insert(json!([])) else {
        return Err(Error::Invalid(format!("`events` in {place} is not a list; repair it")));
    };
    events.push(json!(event));
    files::write(path, &log)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The faults of step 01-01 in a log of `phase status data` entries.
    fn faults(entries: &[&str]) -> Vec<String> {
        let event = |entry: &&str| {
            StepEvent::read(&json!(format!("01-01|{}|t", entry.replacen(' ', "|", 2))))
        };
        ExecutionLog::new(None, entries.iter().filter_map(event).collect()).phase_faults("01-01")
    }

    const RED: &str = "RED EXECUTED FAIL";
    const GREEN: &str = "GREEN EXECUTED PASS";
    const COMMIT: &str = "COMMIT EXECUTED PASS";

    #[test]
    fn the_last_event_of_each_phase_counts() {
        assert!(faults(&[RED, "GREEN EXECUTED FAIL", GREEN, COMMIT]).is_empty());
        assert_eq!(
            faults(&[RED, GREEN, "GREEN EXECUTED FAIL", COMMIT]),
            ["GREEN ended with `FAIL`, not PASS"]
        );
        assert_eq!(
            faults(&[RED, GREEN, COMMIT, RED]),
            ["GREEN was not logged again after the last RED"]
        );
        assert_eq!(faults(&[GREEN]), ["RED is not logged", "COMMIT is not logged"]);
    }

    #[test]
    fn odd_data_is_read_and_is_no_pass() {
        let green = |data| json!({ "sid": "01-01", "p": "GREEN", "s": "EXECUTED", "d": data });
        let piped = json!("01-01|GREEN|EXECUTED|PASS|1 FAIL|t");
        for (event, data) in
            [(green(json!(false)), "false"), (green(Value::Null), ""), (piped, "PASS|1 FAIL")]
        {
            let fault = StepEvent::read(&event).unwrap().fault().unwrap();
            assert_eq!(fault, format!("GREEN ended with `{data}`, not PASS"));
        }
    }

    #[test]
    fn a_skip_needs_a_known_reason() {
        assert!(faults(&["RED SKIPPED NOT_APPLICABLE: a chore", GREEN, COMMIT]).is_empty());
        assert!(faults(&["RED SKIPPED DEFERRED: later", GREEN, COMMIT])[0].contains("must start"));
        assert!(faults(&["RED DONE PASS", GREEN, COMMIT])[0].contains("the status `DONE`"));
    }

    #[test]
    fn older_logs_need_all_five_phases() {
        let [prepare, outer, inner] =
            ["PREPARE EXECUTED PASS", "RED_ACCEPTANCE EXECUTED FAIL", "RED_UNIT EXECUTED FAIL"];
        assert!(faults(&[prepare, outer, inner, GREEN, COMMIT]).is_empty());
        assert_eq!(faults(&[prepare, outer, GREEN, COMMIT]), ["RED_UNIT is not logged"]);
    }
}
