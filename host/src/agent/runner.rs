//! Runs a phase: picks its agent, holds the budget, makes the call and records it.

use std::sync::Arc;
use std::time::Duration;

use super::backend::Backend;
use super::call::{Budget, Call, RunContext};
use super::config::AgentSettings;
use super::phase::{Phase, PhaseContext, Reply};
use super::recording::Recorder;
use super::routing::Routing;
use crate::Result;
use crate::policy::Right;
use crate::sandbox::Sandbox;

/// The agents of one run.
pub struct Agents {
    routing: Routing,
    run: Arc<RunContext>,
}

impl Agents {
    /// Refuses a malformed spec, a missing program, key or price before anything is spent.
    /// With a `custom` component, `[agents]` may name phases that the contract does not know.
    pub fn new(
        settings: &AgentSettings,
        sandbox: Sandbox,
        budget: Budget,
        custom: bool,
    ) -> Result<Self> {
        sandbox.policy().allow_agent_env(&settings.agent_env)?;
        let routing = Routing::new(settings, sandbox.secrets(), custom)?;
        routing.all().try_for_each(|agent| budget.admit(&agent.meter))?;
        let run = Arc::new(RunContext { sandbox, cooldown: Default::default(), budget });
        Ok(Self { routing, run })
    }

    /// Which agents are used, and why where the user named none, in one line.
    pub fn describe(&self) -> String {
        self.routing.describe()
    }

    /// How much longer a provider's rate limit holds up new work.
    pub fn paused_for(&self) -> Duration {
        self.run.cooldown.remaining()
    }

    /// How long rate limits have held up work so far. Deadlines leave this time out.
    pub fn paused_total(&self) -> Duration {
        self.run.cooldown.elapsed()
    }

    /// Runs a phase. An agent that fails is no error, but one that a person must fix is
    /// [`crate::Error::Unavailable`]. Dropping the future ends the agent and books its spend.
    pub async fn run(&self, phase: Phase, context: PhaseContext<'_>) -> Result<Reply> {
        context.grant.require(Right::Agent)?;
        let agent = self.routing.pick(&phase, context.grant.role())?;
        let (RunContext { sandbox, cooldown, budget }, meter) = (&*self.run, &agent.meter);
        let is_metered = budget.is_set() && !matches!(agent.backend, Backend::Replay(_));
        let on_trial = Some(meter.has_reported.lock().await).filter(|has| is_metered && !**has);
        budget.require_countable()?;
        if is_metered {
            budget.require_room(&phase, &context)?;
        }
        cooldown.over().await;
        let recorder = Recorder::start(&phase, context, sandbox.secrets().clone()).await?;
        let call = Call::begin(&self.run, meter, &phase, context, &recorder)?;
        let ended = agent.backend.run(&call).await;
        let reply = call.end(ended)?;
        let is_counted = is_metered && budget.note(meter, &reply, on_trial.is_some());
        if let Some(mut has_reported) = on_trial {
            *has_reported = is_counted;
        }
        if let Err(error) = recorder.save(&reply, context.worktree).await {
            // The work itself is sound, and has been paid for.
            context.trail.say(&format!("the {} phase cannot be replayed: {error}", phase.name));
        }
        Ok(reply)
    }
}
