//! One process's time as the owner of a run.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use super::spec::{Adoption, RunSpec, chosen_components};
use super::{Report, Request};
use crate::agent::{Agents, Budget};
use crate::audit::Trail;
use crate::contract::jobs::Stop;
use crate::contract::options::Flow;
use crate::fs::Worktree;
use crate::git::{Location, Repository};
use crate::policy::{Grant, Policy, Role};
use crate::runs::Run;
use crate::runtime::{Components, Ending, Handles, Runtime, Task};
use crate::sandbox::Sandbox;
use crate::secrets::{self, Secrets};
use crate::store::{OwnerLock, POLL, RunRecord, Store, run_record};
use crate::user::User;
use crate::{Error, Result, clock, kanban, seal};

/// How long a stopped orchestrator has to park its tickets and write the report.
const TIME_TO_TIDY_UP: Duration = Duration::from_secs(120);

pub struct RunOwner {
    runtime: Arc<Runtime>,
    store: Store,
    trail: Trail,
    grant: Grant,
    job: String,
    /// An adopted run as its last owner left it.
    earlier: Option<RunRecord>,
}

impl RunOwner {
    /// Checks all that can be refused, and only then takes an adopted run from its owner.
    pub async fn prepare(
        request: Request,
        mut spec: RunSpec,
        adoption: Option<Adoption>,
    ) -> Result<Self> {
        let Request { folder, settings, observer, prompter, stop, .. } = request;
        let mut flags = settings.options.clone();
        spec.override_with(settings, &folder)?;
        let policy = Arc::new(seal::resolve(&spec.confinement)?);
        if let Some(ceiling) = flags.limit_to(&policy.limits) {
            return Err(Error::Denied(format!(
                "the policy has {ceiling} under [limits]; ask for no more"
            )));
        }
        if spec.options.notify.as_ref().is_some_and(|command| !command.0.is_empty()) {
            seal::forbid("run a notify command, which is not confined")?;
        }
        let store = kanban::locate(&folder)?;
        let trail = Trail::new(store.clone(), observer);
        let sandbox =
            Sandbox::for_project(Arc::clone(&policy), Some(&folder), store.secrets().clone())?;
        let components = load_components(&spec, &policy, &trail).await?;
        let finish_only = adoption.as_ref().is_some_and(|adoption| adoption.finish_only);
        let mut options = spec.options.clone();
        options.limit_to(&policy.limits);
        let resolved = options.resolved()?;
        let budget = Budget::new(resolved.budget_usd, resolved.budget_tokens);
        let agents = (spec.needs_agent() && !finish_only)
            .then(|| Agents::new(&spec.agents, sandbox.clone(), budget, components.has_custom()))
            .transpose()?;

        let grant = policy.grant(Role::Orchestrator);
        let repository = open_repository(&spec, &sandbox, &grant, &store)?;
        repository.iter().for_each(|repository| repository.report_to(&trail));
        if let (Some(repository), None) = (&repository, &adoption) {
            spec.origin = Some(repository.origin().await?);
        }
        let folder = users_folder(&spec, repository.as_ref(), &grant);
        if agents.is_some()
            && spec.may_write()
            && !folder.is_read_only()
            && !policy.process.read_only
        {
            sandbox.backend().require_guard_of(folder.root())?;
        }
        learn_secrets(&spec, repository.as_ref(), store.secrets()).await;
        let stored = serde_json::to_value(&spec)?;
        let (owner_lock, earlier) = match &adoption {
            Some(adoption) => Some(adopt(&store, adoption, &stored).await?).unzip(),
            None => (None, None),
        };
        if owner_lock.is_some() {
            trail.record("adopted", json!({ "finish_only": finish_only }))?;
        }
        spec.options = options;
        if let Some(agents) = &agents {
            trail.say(&format!("agent: {}", agents.describe()));
        }

        let run = Run {
            store: store.clone(),
            folder,
            grant: grant.clone(),
            repository: repository.clone(),
            origin: spec.origin.clone(),
            launch: stored,
            owner_lock: Mutex::new(owner_lock),
        };
        let answer = adoption.as_ref().and_then(|adoption| adoption.answer.as_ref());
        let user = User {
            store: store.clone(),
            trail: trail.clone(),
            prompter,
            notify: spec.options.notify.clone(),
            stop: stop.clone(),
            choice: Mutex::new(answer.filter(|_| finish_only).cloned()),
        };
        let runtime = Arc::new(Runtime {
            components,
            sandbox,
            repository,
            agents,
            run: Some(run),
            user: Some(user),
            phase_deadline: Duration::from_secs_f64(resolved.deadline_min * 60.0),
            stop,
            nudge: Default::default(),
        });
        let asked = earlier.as_ref().filter(|earlier| earlier.question.is_some());
        let answered =
            finish_only || asked.is_some_and(|it| answer.is_some() || it.answer.is_some());
        let job = serde_json::to_string(&spec.job(adoption.as_ref(), answered)?)?;
        Ok(Self { runtime, store, trail, grant, job, earlier })
    }

    pub async fn run(self) -> Result<Report> {
        let Self { runtime, store, trail, grant, job, earlier } = &self;
        let components = &runtime.components;
        let (orchestrator, _) =
            tokio::try_join!(components.get(Role::Orchestrator), components.get(Role::Lead))?;
        let task = Task::root(runtime, grant.clone(), job.clone(), Handles::default(), trail);
        let ending = task.run(&orchestrator, self.watch()).await;
        if let Some(repository) = &runtime.repository
            && let Err(error) = repository.close().await
        {
            trail.say(&format!("warning: spare worktrees are left ({error}); run `deepwork gc`"));
        }

        let Some(run) = store.owned_run() else {
            return Report::read(&ending.into_document()?);
        };
        store.still_owned()?;
        let document = ending.into_document().map_err(|error| {
            anyhow::anyhow!("{error}\nthe work so far is kept; `deepwork resume {run}` goes on")
        })?;
        let report = Report::read(&store.secrets().hide_document(document));
        if let (Err(Error::Invalid(_)), Some(earlier)) = (&report, earlier) {
            run_record::restore(store, earlier)?;
        }
        let report = report?;
        run_record::set_report(store, run, report.json())?;
        if report.fields.stop != Stop::Waiting {
            if let Some(answer) = RunRecord::load(store, run)?.answer {
                trail.say(&format!("warning: the run asked nothing, so `{answer}` was not used"));
            }
            run_record::set_question(store, run, None)?;
        }
        Ok(report)
    }

    /// Passes on what other processes ask for. Ends once the orchestrator must: the run has a new
    /// owner, its board has gone, or it was stopped long ago.
    async fn watch(&self) -> Ending {
        let stop = &self.runtime.stop;
        let replaced = async {
            let mut replans_seen = 0;
            while !matches!(
                self.store.still_owned(),
                Err(Error::Stopped(_) | Error::Unavailable(_))
            ) {
                let requests =
                    self.store.owned_run().map(|run| run_record::requests(&self.store, run));
                if let Some(Ok((stop_requested, replans))) = requests {
                    if stop_requested {
                        stop.cancel();
                    }
                    if std::mem::replace(&mut replans_seen, replans) < replans {
                        self.runtime.nudge.notify_one();
                    }
                }
                tokio::time::sleep(POLL).await;
            }
        };
        let overdue = async {
            stop.cancelled().await;
            clock::expiry(TIME_TO_TIDY_UP, || Duration::ZERO).await;
        };
        tokio::select! {
            () = replaced => Ending::Stopped,
            () = overdue => Ending::Stopped,
        }
    }
}

async fn load_components(spec: &RunSpec, policy: &Policy, trail: &Trail) -> Result<Components> {
    let chosen = chosen_components(&spec.components)?;
    for source in chosen.replacements.values().chain(&chosen.checks) {
        let (name, megabytes) = (&source.name, source.wasm.len() as f64 / 1e6);
        trail.say(&format!("loading {name} ({megabytes:.1} MB; compiled once, then cached)"));
    }
    Components::load(chosen, policy).await
}

fn open_repository(
    spec: &RunSpec,
    sandbox: &Sandbox,
    grant: &Grant,
    store: &Store,
) -> Result<Option<Repository>> {
    let store = store.clone();
    let fence = Arc::new(move || store.still_owned());
    let location = Location::discover(&spec.folder)?;
    Ok(location.map(|location| Repository::open(location, sandbox.clone(), grant.clone(), fence)))
}

/// What an earlier owner's agents had is included, since their work may still be committed.
async fn learn_secrets(spec: &RunSpec, repository: Option<&Repository>, known: &Secrets) {
    spec.agents.register_secrets(known);
    // A repository that cannot be worked in is refused later, and only by a flow that needs it.
    let has_learnt = match repository {
        Some(repository) => repository.learn_secrets().await.is_ok(),
        None => false,
    };
    if !has_learnt {
        secrets::in_files(secrets::env_files(&spec.folder)).iter().for_each(|it| known.add(it));
    }
}

/// A checkout is only written when the user has chosen the flow that does so.
fn users_folder(spec: &RunSpec, repository: Option<&Repository>, grant: &Grant) -> Worktree {
    let git_dirs = repository.map(|repository| repository.location().git_dirs());
    let folder = Worktree::folder(&spec.folder, git_dirs, grant.clone());
    let writable = repository.is_none() || spec.options.flow.as_deref() == Some(Flow::Plain.name());
    if writable { folder } else { folder.read_only() }
}

async fn adopt(store: &Store, adoption: &Adoption, spec: &Value) -> Result<(OwnerLock, RunRecord)> {
    let owner_lock = OwnerLock::adopt(store, adoption.run).await?;
    let earlier = RunRecord::load(store, adoption.run)?;
    run_record::set_launch(store, adoption.run, spec)?;
    if let Some(answer) = adoption.answer.as_ref().filter(|_| !adoption.finish_only) {
        run_record::set_answer(store, adoption.run, answer)?;
    }
    Ok((owner_lock, earlier))
}
