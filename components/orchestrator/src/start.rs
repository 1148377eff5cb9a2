//! What comes before the first round: refusals, the run's ticket and its branch.

use deepwork_sdk::jobs::{LeadJob, RunJob};
use deepwork_sdk::options::Flow;
use deepwork_sdk::plan::{Card, Commands, Plan, Tier};
use deepwork_sdk::{Error, Result};
use serde_json::Value;

use crate::baseline::Footing;
use crate::effects::{Branch, Edit, Host, Lane, Origin, Place, Role, Spawn};
use crate::memory::{Progress, Stage};
use crate::run::Run;
use crate::text;

/// Refuses a run that cannot work, before anything is made or spent.
pub fn admit(host: &dyn Host, job: &RunJob) -> Result<(), String> {
    let origin = host.origin();
    let cards = job.plan.as_ref().map(|plan| plan.tickets.as_slice());
    let makes_commit = |card: &Card| !card.test.is_empty() || !card.commit.is_empty();
    let dev = match &job.options.flow {
        Flow::Dev => true,
        Flow::Plain => false,
        Flow::Other(name) => return Err(format!("the flow `{name}` is not known")),
        // A goal's plan is not known yet, and may well change files.
        Flow::Auto if origin.is_some() => cards.is_none_or(changes_files),
        Flow::Auto => cards.is_some_and(|cards| cards.iter().any(makes_commit)),
    };
    let undecided = job.options.flow == Flow::Auto && cards.is_none();
    admit_judges(job.options.judges.len(), dev && !undecided)?;
    if !dev || job.finish_only {
        return Ok(());
    }
    admit_repository(host, origin.as_ref())?;
    let faults = job.plan.as_ref().map(Plan::dev_faults).unwrap_or_default();
    if faults.is_empty() {
        return Ok(());
    }
    let faults = text::bullets(&faults);
    Err(format!("the plan does not fit the dev flow; mend it, or pass `--flow plain`:{faults}"))
}

fn admit_judges(judges: usize, dev: bool) -> Result<(), String> {
    let (most, flow) = if dev { (7, "dev") } else { (8, "plain") };
    if judges > most {
        return Err(format!(
            "{judges} judges are too many; name at most {most} in the {flow} flow"
        ));
    }
    Ok(())
}

fn admit_repository(host: &dyn Host, origin: Option<&Origin>) -> Result<(), String> {
    let (cause, fix) = match origin {
        None => ("this folder is in no git repository", "run `git init` and make a commit"),
        Some(Origin { commit: None, .. }) => ("the repository has no commit", "make one"),
        Some(Origin { branch: None, .. }) => {
            ("HEAD is detached", "check out a branch with `git switch`")
        }
        Some(_) => return host.check_repository().map_err(|error| error.message().to_owned()),
    };
    Err(format!(
        "{cause}, and the dev flow needs a branch to start from; {fix}, \
         or pass `--flow plain` to work without commits"
    ))
}

fn changes_files(cards: &[Card]) -> bool {
    cards.iter().any(|card| card.tier == Tier::Impl)
}

impl<'a> Run<'a> {
    pub fn open(host: &'a dyn Host, mut job: RunJob) -> Result<Self> {
        if let Some(plan) = job.plan.as_ref().filter(|_| job.goal.trim().is_empty()) {
            job.goal.clone_from(&plan.goal);
        }
        let title = Some(title(&job.goal));
        let key = host.open(Edit { title, ..Edit::moving(Lane::InProgress, None) })?;
        let progress = Progress::load(host)?;
        let (origin, footing) = (host.origin(), Footing::default());
        let answer_waits = job.answered;
        Ok(Self {
            host,
            job,
            key,
            origin,
            progress,
            halted: None,
            footing,
            memo: None,
            answer_waits,
        })
    }

    pub fn title(&self) -> String {
        title(&self.job.goal)
    }

    /// Shows the run as in progress, with this owner's options.
    pub fn show_as_running(&mut self) -> Result<()> {
        let options = &self.job.options;
        let new = self.progress.stage == Stage::Unplanned;
        let own_project = || format!("{} ({})", text::line(&self.job.goal, 60), self.key);
        self.describe_with(Edit {
            project: options.project.clone().or_else(|| new.then(own_project)),
            release: options.release.clone(),
            ..Edit::moving(Lane::InProgress, None)
        })
    }

    /// Stores the progress, and the run ticket's description of it.
    pub fn describe(&mut self) -> Result<()> {
        self.describe_with(Edit::default())
    }

    /// Agents can edit the board too, so the description sets no goal and no option.
    fn describe_with(&mut self, mut edit: Edit) -> Result<()> {
        let shown = self.host.ticket(&self.key)?.map(|run| run.description).unwrap_or_default();
        if !shown.split_whitespace().eq(self.progress.description.split_whitespace()) {
            let warning = format!(
                "warning: an edit to {0}'s description changes nothing; give options to \
                 `deepwork resume {0}`, and a new goal to `deepwork replan {0}`",
                self.key
            );
            self.host.say(&warning);
            edit = edit.saying(format!("{warning}. It read:\n{}", text::clip(&shown, 200_000)));
        }
        self.progress.description = self.description()?;
        let description = Some(self.progress.description.clone());
        let state = Some(self.progress.document()?);
        self.host.apply(&self.key, Edit { description, state, ..edit })
    }

    fn description(&self) -> Result<String> {
        let options: Value = serde_json::from_str(&serde_json::to_string(&self.job.options)?)?;
        let options = options.as_object().into_iter().flatten().filter_map(option_word);
        let branch = self.progress.branch.clone().unwrap_or_default();
        let base = self
            .origin
            .as_ref()
            .filter(|_| self.is_dev())
            .and_then(|origin| Some(format!("{} ({})", origin.branch.as_ref()?, self.base()?)));
        let fields = [
            ("Goal", self.job.goal.trim().to_owned()),
            ("Options", options.collect::<Vec<_>>().join(" ")),
            ("Flow", text::word(&self.progress.flow)),
            ("Base", base.unwrap_or_default()),
            ("Branch", branch.clone()),
            ("Worktree", branch.replacen("deepwork/", ".worktrees/", 1)),
            ("Owner", self.job.owner.clone()),
            ("Design", self.progress.design.clone()),
        ];
        let given = fields.into_iter().filter(|(_, value)| !value.is_empty());
        Ok(given.map(|(name, value)| format!("{name}: {value}\n")).collect())
    }

    /// Decides `flow=auto` by a plan's cards. A plain run turns into a dev run when its first
    /// ticket that changes files appears, as after a `Discover:` ticket.
    pub fn choose_flow(&mut self, cards: &[Card]) {
        self.progress.flow = match (&self.progress.flow, &self.job.options.flow) {
            (Flow::Dev, _) | (Flow::Auto, Flow::Dev) => Flow::Dev,
            (_, Flow::Auto) if self.origin.is_some() && changes_files(cards) => Flow::Dev,
            _ => Flow::Plain,
        };
    }

    /// In the dev flow, makes the run branch, its worktree and the baseline, where they are missing.
    pub fn prepare_branch(&mut self) -> Result<()> {
        if !self.is_dev() {
            return Ok(());
        }
        let base = self.base().unwrap_or_default().to_owned();
        if self.progress.branch.is_none() {
            admit_judges(self.job.options.judges.len(), true)
                .and_then(|()| admit_repository(self.host, self.origin.as_ref()))
                .map_err(Error::Unavailable)?;
            self.progress.commands = self.detect(self.progress.commands.clone())?;
            let name = self.host.claim(&self.job.goal)?;
            if self.host.tip(Branch::Run)?.is_none() {
                self.host.move_to(Branch::Run, None, &base)?;
            }
            self.host.say(&format!("{} works on {name}", self.key));
            self.progress.branch = Some(name);
            self.progress.synced.clone_from(&base);
            self.describe()?;
            self.host.make_worktree()?;
        }
        self.take_baseline()
    }

    /// `given`, with the commands that it lacks found from the base's files.
    pub fn detect(&self, given: Commands) -> Result<Commands> {
        let complete = given.setup.is_some() && given.suite.is_some() && given.lint.is_some();
        let Some(base) = self.base().filter(|_| !complete) else { return Ok(given) };
        Ok(given.or(self.detect_at(base)?))
    }

    pub fn detect_at(&self, commit: &str) -> Result<Commands> {
        let job = serde_json::to_string(&LeadJob::Detect)?;
        self.call(Spawn::new(Role::BuiltInLead, job, &self.key, Place::Checkout(commit)))?
            .map_err(|cause| Error::Other(format!("cannot find the project's commands: {cause}")))
    }
}

fn title(goal: &str) -> String {
    let mut lines = goal.lines().map(|line| text::line(line, 100));
    lines.find(|line| !line.is_empty()).unwrap_or_else(|| "Run a plan".to_owned())
}

/// An option as it is written on a goal's `args:` line.
fn option_word((name, value): (&String, &Value)) -> Option<String> {
    let value = match value {
        Value::Null => return None,
        Value::Bool(on) => (if *on { "on" } else { "off" }).to_owned(),
        Value::Array(judges) if judges.is_empty() => return None,
        // Only the host knows who they are.
        Value::Array(judges) => return Some(format!("({})", text::count(judges.len(), "judge"))),
        other => text::word(other),
    };
    Some(format!("{name}={value}"))
}
