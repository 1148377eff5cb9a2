//! One phase on the agent that the user chose, behind `wit/agent.wit` and `wit/model.wit`.
//!
//! The `roster` says which back end takes a phase: `command`, `acp`, `model` or `replay`.
//! All of them get the same `call`, write to the same kind of `journal` and meet a provider's
//! faults with the same `patience`.

mod acp;
mod answer;
mod budget;
mod call;
mod command;
mod document;
mod fault;
mod journal;
#[cfg_attr(feature = "model", path = "model/mod.rs")]
#[cfg_attr(not(feature = "model"), path = "model/absent.rs")]
mod model;
mod patience;
mod phase;
mod recording;
mod replay;
mod roster;
mod settings;
mod spec;
mod take;
mod transcript;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use serde_json::Value;

use crate::audit::{Trail, Usage};
use crate::fs::Worktree;
use crate::policy::{Grant, Right};
use crate::sandbox::Sandbox;
use crate::secrets::Secrets;
use crate::{Key, Result};
pub use budget::Budget;
use call::Call;
pub use model::ModelSession;
use patience::Pause;
pub use phase::{Phase, PhaseName, Tier};
use recording::Recorder;
use roster::{Backend, Roster};
pub use settings::{Price, Provider, Settings};
pub(crate) use take::script_take;

/// Whom a phase is for, and where it runs.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The rights of the task that asks.
    pub grant: &'a Grant,
    /// Where the agent works. Through a read-only handle it cannot write.
    pub worktree: &'a Worktree,
    /// Where the task's events and spend go.
    pub trail: &'a Trail,
    /// The task's ticket, which for a phase of the run itself is the run's.
    pub ticket: Option<Key>,
    /// The ticket's `id` in the plan, or empty.
    pub item: &'a str,
    /// The ticket's title, by which a replay finds one that has no `id`.
    pub title: &'a str,
    /// The run. Without one, nothing is recorded.
    pub run: Option<Key>,
    /// The DES project: the run's slug, or its key if it has no branch.
    pub project: &'a str,
    /// The folder that the run was started in.
    pub home: &'a Path,
    /// The board's folder.
    pub board: &'a Path,
    /// Runs the worker component for `model:`.
    pub worker: &'a dyn WorkerHost,
}

impl Context<'_> {
    /// The ticket, unless the phase is the run's own.
    fn subtask(&self) -> Option<Key> {
        self.ticket.filter(|&key| Some(key) != self.run)
    }
}

/// How the `model:` back end reaches the runtime, which lies above it.
pub trait WorkerHost: Send + Sync {
    /// Runs the worker component on `input` and returns its document, or why it failed.
    /// Dropping the future stops it.
    fn run(
        &self,
        input: String,
        worktree: Worktree,
        model: ModelSession,
    ) -> BoxFuture<'_, Result<String>>;
}

/// What came of a phase. None of it is proof.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Reply {
    /// The JSON object that the agent handed in.
    pub document: Option<Value>,
    /// Why the agent did not end well.
    pub failure: Option<String>,
    /// The end of what it printed or said.
    pub output: String,
    /// What the phase cost.
    pub usage: Usage,
}

/// The agents of one run. Clones share their rate limits.
#[derive(Clone)]
pub struct Agents(Arc<Shared>);

struct Shared {
    roster: Roster,
    sandbox: Sandbox,
    secrets: Secrets,
    pause: Pause,
    budget: Budget,
}

impl Agents {
    /// Refuses a malformed spec, a missing program, key or price before anything is spent.
    pub fn new(settings: Settings, sandbox: Sandbox, budget: Budget) -> Result<Self> {
        sandbox.policy().allow_agent_env(&settings.agent_env)?;
        let secrets = sandbox.secrets().clone();
        let roster = Roster::new(&settings, &secrets)?;
        roster.all().try_for_each(|agent| budget.admit(agent))?;
        Ok(Self(Arc::new(Shared { roster, sandbox, secrets, pause: Pause::default(), budget })))
    }

    /// Which agents are used, and why where the user named none, in one line.
    pub fn describe(&self) -> String {
        self.0.roster.describe()
    }

    /// How much longer a provider's rate limit holds up new work.
    pub fn paused_for(&self) -> Duration {
        self.0.pause.remaining()
    }

    /// How long rate limits have held up work so far. Deadlines leave this time out.
    pub fn paused_total(&self) -> Duration {
        self.0.pause.elapsed()
    }

    /// Runs a phase. An agent that fails is no error, but one that a person must fix is
    /// [`crate::Error::Unavailable`]. Dropping the future ends the agent and books its spend.
    pub async fn run(&self, phase: Phase, context: Context<'_>) -> Result<Reply> {
        context.grant.require(Right::Agent)?;
        let agent = self.0.roster.pick(&phase)?;
        let budget = &self.0.budget;
        let is_metered = budget.is_set() && !matches!(agent.backend, Backend::Replay(_));
        let on_trial = Some(agent.has_reported.lock().await).filter(|has| is_metered && !**has);
        budget.require_countable()?;
        if is_metered {
            budget.require_room(&phase, context.trail)?;
        }
        self.0.pause.over().await;
        let recorder = Recorder::start(&phase, &context).await?;
        let call = Call::begin(&self.0, agent, &phase, context, recorder.as_ref())?;
        let outcome = match &agent.backend {
            Backend::Command(program) => command::run(program, &call).await,
            Backend::Acp(agent) => agent.run(&call).await,
            Backend::Model(model) => model.run(&call).await,
            Backend::Replay(replay) => replay.run(&call).await,
        };
        let reply = call.end(outcome)?;
        let is_counted = is_metered && budget.note(agent, &reply, on_trial.is_some());
        if let Some(mut has_reported) = on_trial {
            *has_reported = is_counted;
        }
        if let Some(recorder) = recorder
            && let Err(error) = recorder.save(&reply, context.worktree, &self.0.secrets).await
        {
            // The work itself is sound, and has been paid for.
            context.trail.say(&format!("the {} phase cannot be replayed: {error}", phase.name));
        }
        Ok(reply)
    }
}
