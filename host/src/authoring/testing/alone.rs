//! A verifier, planner or worker as one task, with the job and handles that a run would give it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Context;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::case::Case;
use super::expect::DocumentOrCause;
use super::script::{self, ScriptedModel};
use super::setup::CaseSetup;
use crate::Result;
use crate::agent::{AgentSettings, Agents};
use crate::audit::Trail;
use crate::contract::documents::{Opinion, Status, Work};
use crate::contract::jobs::{CheckJob, PlanJob, Question, WorkerJob};
use crate::contract::options::Options;
use crate::contract::plan::{Card, Tier};
use crate::fs::Worktree;
use crate::git::{Location, Repository};
use crate::kanban::{self, Edit, Lane};
use crate::plan::CheckedPlan;
use crate::policy::{Grant, Role};
use crate::runs::Run;
use crate::runtime::{Components, Handles, Runtime, Task};
use crate::sandbox::Sandbox;

/// A scripted phase takes no time, so this is never reached.
const PHASE_DEADLINE: Duration = Duration::from_secs(600);

impl CaseSetup<'_> {
    /// Returns the answer, and how the worktree differs from the files that the case expects.
    pub async fn run_alone(&self) -> Result<(DocumentOrCause, Vec<String>)> {
        let (case, role) = (self.case, self.subject.role);
        let host = Grant::from(Role::Orchestrator);
        let sandbox = Sandbox::new(Arc::clone(&self.subject.policy))?;
        let location = Location::discover(&self.root)?.context("the case's repository is gone")?;
        let repository =
            Repository::open(location, sandbox.clone(), host.clone(), Arc::new(|| Ok(())));
        let run = self.unopened_run(&repository, host)?;
        let worktree = repository.checkout(&self.commits.change).await?;
        let card = (role == Role::Verifier).then(|| case.card()).transpose()?;
        let handles = self.handles(&run, &worktree, card.as_ref())?;
        let mut job = self.job(&repository, card.as_ref()).await?;
        lay_over(&mut job, &case.job);

        let id = card.as_ref().map(|card| card.id.as_str());
        let agent = Some(script::record(case, id, &self.recording)?);
        let settings = AgentSettings { agent, ..Default::default() };
        let agents = Agents::new(&settings, sandbox.clone(), Default::default(), true)?;
        let trail = Trail::new(run.store.clone(), Arc::clone(&self.observer));
        let runtime = Arc::new(Runtime {
            components: Components::default(),
            sandbox,
            repository: Some(repository),
            agents: Some(agents),
            run: Some(run),
            user: None,
            phase_deadline: PHASE_DEADLINE,
            stop: Default::default(),
            nudge: Default::default(),
        });
        let component = self.subject.component.with_settings(&case.settings.clone().into());
        let grant = self.subject.policy.grant(role);
        let task = Task::root(&runtime, grant, job.to_string(), handles, &trail);
        let answer = match task.run(&component, std::future::pending()).await.into_document() {
            Ok(document) => accept(role, &job, &document),
            Err(error) => Err(error.to_string()),
        };
        Ok((answer, unexpected_files(case, &worktree).await))
    }

    fn unopened_run(&self, repository: &Repository, grant: Grant) -> Result<Run> {
        let git_dirs = Some(repository.location().git_dirs());
        Ok(Run {
            store: kanban::locate(&self.root)?,
            folder: Worktree::folder(&self.root, git_dirs, grant.clone()),
            repository: Some(repository.clone()),
            origin: None,
            launch: Value::Null,
            owner_lock: Mutex::new(None),
            grant,
        })
    }

    fn handles(&self, run: &Run, worktree: &Worktree, card: Option<&Card>) -> Result<Handles> {
        let started = Edit { lane: Some(Lane::InProgress), ..Edit::default() };
        let mut ticket =
            run.open(&Edit { title: Some("Test a component".into()), ..started.clone() })?;
        if let Some(card) = card {
            let (item, title) = (Some(card.id.clone()), Some(card.title.clone()));
            let edit = Edit { item, title, description: Some(card.deliverable.clone()), ..started };
            let board = run.board()?;
            ticket = board.handle(board.add(&edit)?);
        }
        let mut handles = Handles { worktree: Some(worktree.clone()), ..Handles::default() };
        match self.subject.role {
            Role::Worker => handles.model = Some(Arc::new(ScriptedModel::new(&self.case.model))),
            _ => handles.ticket = Some(ticket),
        }
        if self.subject.role == Role::Planner {
            (handles.worktree, handles.scope) = (Some(worktree.read_only()), Some(run.scope()?));
        }
        Ok(handles)
    }

    async fn job(&self, repository: &Repository, card: Option<&Card>) -> Result<Value> {
        let (base, commit) = (&self.commits.base, &self.commits.change);
        let (goal, changes) = (self.case.goal.clone(), repository.changes(base, commit).await?);
        Ok(match self.subject.role {
            Role::Worker => {
                json!(WorkerJob { prompt: goal, tier: Some(Tier::Impl), ..WorkerJob::default() })
            }
            Role::Planner => {
                let max_items = Options::default().max_items;
                let first = PlanJob { round: 1, questions_left: 3, ..PlanJob::default() };
                json!(PlanJob { goal, max_items, ..first })
            }
            _ => json!(CheckJob {
                goal,
                round: 1,
                attempt: 1,
                card: card.cloned().unwrap_or_default(),
                work: Work { status: Status::Done, ..Work::default() },
                base: Some(base.clone()),
                commit: Some(commit.clone()),
                changed: changes.into_iter().map(|change| change.path).collect(),
                ..CheckJob::default()
            }),
        })
    }
}

fn lay_over(job: &mut Value, keys: &Map<String, Value>) {
    for (key, value) in keys {
        match (&mut job[key], value) {
            (inner @ Value::Object(_), Value::Object(keys)) => lay_over(inner, keys),
            (place, _) => place.clone_from(value),
        }
    }
}

/// The document as a run would take it, or why a run could not use it.
fn accept(role: Role, job: &Value, document: &str) -> DocumentOrCause {
    let value: Value = serde_json::from_str(document).map_err(|error| error.to_string())?;
    match role {
        Role::Verifier if Opinion::deserialize(&value["verdict"]).is_err() => {
            Err(format!("its `verdict` is not pass, fail or unsure: {value}"))
        }
        Role::Planner if Question::deserialize(&value).is_err() => {
            let job = PlanJob::deserialize(job).map_err(|error| format!("its job: {error}"))?;
            let plan = CheckedPlan::check(document, &job.known()).map(|plan| json!(plan));
            plan.map_err(|faults| format!("its plan is not valid: {}", faults.join("; ")))
        }
        _ => Ok(value),
    }
}

async fn unexpected_files(case: &Case, worktree: &Worktree) -> Vec<String> {
    let mut faults = Vec::new();
    for (path, expected) in &case.expect_files {
        let found = worktree.read(path).await;
        match found.map(|file| String::from_utf8_lossy(&file.content).into_owned()) {
            Ok(text) if text == *expected => {}
            Ok(text) => faults.push(format!("{path} holds {text:?}, not {expected:?}")),
            Err(cause) => faults.push(cause.to_string()),
        }
    }
    faults
}
