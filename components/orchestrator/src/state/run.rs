//! The run's state document, and what can be told from it alone.

use std::collections::BTreeMap;

use deepwork_sdk::Result;
use deepwork_sdk::ids::{BranchName, CommitId, Key};
use deepwork_sdk::jobs::{Decision, Input, Question, Stop, SuiteReport};
use deepwork_sdk::options::Flow;
use deepwork_sdk::plan::{Card, Commands, Tier};
use serde::{Deserialize, Serialize};

use crate::host::{Lane, Origin, StateDocument, Ticket};
use crate::text::{self, add_new};

/// How far the plan has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanStage {
    #[default]
    Unplanned,
    Unapproved,
    Approved,
    Declined,
}

/// Changes to the board that take many writes, stored first so that a crash leaves none half made.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PendingCards {
    /// Each replaces the ticket whose name in the plan is its id, or else is a new one.
    pub cards: Vec<Card>,
    /// The ids of the cards that go to `backlog`, since the run has its fill of tickets.
    pub surplus: Vec<String>,
    /// The tickets to cancel.
    pub dropped: Vec<Key>,
    /// A ticket that was filed before it had a card, and takes the first.
    pub placeholder: Option<Key>,
}

/// Why the run branch no longer exists.
#[derive(Debug, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum BranchFate {
    Discarded,
    /// With words for people, such as `merged into main`.
    #[serde(untagged)]
    #[strum(transparent)]
    Merged(String),
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunState {
    /// The host keeps this.
    #[serde(skip)]
    pub origin: Option<Origin>,

    pub stage: PlanStage,
    /// `Auto` until there is a plan.
    pub flow: Flow,
    pub design: String,
    pub commands: Commands,
    /// Those of a project that had no suite until a ticket brought one.
    pub found_later: Commands,
    /// The design question that waits for its answer.
    pub question: Option<Question>,
    pub decisions: Vec<Decision>,
    #[serde(rename = "draft")]
    pub pending_cards: Option<PendingCards>,
    pub replans_seen: u64,
    /// The changes that the user has asked for, in their own words.
    pub requests: Vec<String>,
    /// With `quick=on`: the ticket whose card came with its tests, or else why the goal needs a plan.
    pub quick_ticket: Option<Key>,
    pub needs_plan: Option<Input>,
    /// What the approval last said that the plan may cost.
    pub shown_cost: String,
    /// The hosts that processes were not allowed to reach, under any owner.
    pub refused_hosts: Vec<String>,
    /// The run ticket's description, as the run last wrote it.
    pub description: String,

    /// The run branch, once it exists.
    pub branch: Option<BranchName>,
    /// The path of its worktree.
    pub worktree: String,
    /// The commit that the run's worktree was last made to match.
    pub synced: CommitId,
    /// Where the run starts, if not at its origin: the user has committed a repair since.
    pub start: Option<CommitId>,
    /// Whether the latest baseline could not run.
    pub obstructed: bool,
    pub baseline: Option<SuiteReport>,
    /// The latest run of the suite on the run branch, and its commit.
    pub suite: Option<(CommitId, SuiteReport)>,
    /// What fails there and did not in the baseline.
    pub failing: Vec<String>,
    /// The latest commit whose failures have their `Fix:` ticket.
    pub watched: Option<CommitId>,
    /// The tests that one run of the suite has seen both to fail and to pass.
    #[serde(rename = "seen_flaky")]
    pub flaky: Vec<String>,

    /// The `Fix:` tickets, and the failures that each must mend.
    pub fix_tickets: BTreeMap<Key, Vec<String>>,
    /// The subtasks that the goal does not need.
    pub loose_end_tickets: Vec<Key>,
    /// The same two by title, for the moment in which a ticket is created and has no key yet.
    /// Earlier releases kept all of them so.
    #[serde(rename = "fixes")]
    pub unkeyed_fixes: Vec<(String, Vec<String>)>,
    #[serde(rename = "loose_ends")]
    pub unkeyed_loose_ends: Vec<String>,

    /// The number of the latest round.
    pub round: u32,
    pub critic_due: bool,
    /// What the critic said.
    pub review: Vec<String>,
    /// The round after which it said so, and the run branch's commit then.
    pub reviewed: Option<(u32, Option<CommitId>)>,
    pub plan_changes: Vec<String>,

    /// Why the run ended, from its report until more work starts.
    pub ended: Option<Stop>,
    /// Whether the user has yet to say what becomes of the branch.
    #[serde(rename = "offer_open")]
    pub awaits_choice: bool,
    #[serde(rename = "gone")]
    pub fate: Option<BranchFate>,
    /// The branch's last commit, once it is merged.
    pub merged_tip: Option<CommitId>,
}

impl RunState {
    pub const NAME: &str = "run";

    pub fn document(&self) -> Result<StateDocument> {
        Ok((Self::NAME.to_owned(), serde_json::to_string(self)?))
    }

    /// Gives the fixes and loose ends that are known by title the keys of these tickets.
    pub fn assign_keys(&mut self, tickets: &[Ticket]) {
        let fixes = std::mem::take(&mut self.unkeyed_fixes);
        let loose_ends = std::mem::take(&mut self.unkeyed_loose_ends);
        // One that has an id came from a plan.
        for Ticket { key, title, .. } in tickets.iter().filter(|ticket| ticket.id.is_empty()) {
            if let Some((_, failures)) = fixes.iter().rfind(|(filed, _)| filed == title) {
                self.fix_tickets.entry(*key).or_insert_with(|| failures.clone());
            }
            self.loose_end_tickets.extend(loose_ends.contains(title).then_some(key));
        }
    }

    /// Whether this is a loose end that nobody has queued. It is no item of the run.
    pub fn is_loose_end(&self, ticket: &Ticket) -> bool {
        let is_untouched = ticket.lane == Lane::Backlog && ticket.outcome.is_none();
        is_untouched && self.loose_end_tickets.contains(&ticket.key)
    }

    pub fn is_dev(&self) -> bool {
        self.flow == Flow::Dev
    }

    /// Whether this card's ticket ends in a commit.
    pub fn commits(&self, card: &Card) -> bool {
        self.is_dev() && card.tier == Tier::Impl
    }

    /// The flow to plan for: `Auto` as long as the plan can still decide it.
    pub fn planning_flow(&self, requested: &Flow) -> Flow {
        match (&self.flow, requested) {
            (Flow::Dev, _) | (Flow::Auto, Flow::Dev) => Flow::Dev,
            (_, Flow::Auto) if self.origin.is_some() => Flow::Auto,
            _ => Flow::Plain,
        }
    }

    /// Decides `flow=auto` by a plan's cards. A plain run turns into a dev run when its first
    /// ticket that changes files appears, as after a `Discover:` ticket.
    pub fn choose_flow(&mut self, requested: &Flow, cards: &[Card]) {
        self.flow = match self.planning_flow(requested) {
            Flow::Auto if cards.iter().any(|card| card.tier == Tier::Impl) => Flow::Dev,
            Flow::Auto => Flow::Plain,
            decided => decided,
        };
    }

    /// The commit that the run started from.
    pub fn base(&self) -> Option<&CommitId> {
        self.start.as_ref().or(self.origin.as_ref()?.commit.as_ref())
    }

    /// The branch that the user had checked out then.
    pub fn user_branch(&self) -> Option<&BranchName> {
        self.origin.as_ref()?.branch.as_ref()
    }

    /// Whether the user has uncommitted changes that the run does not see.
    pub fn leaves_changes_out(&self) -> bool {
        self.is_dev() && self.origin.as_ref().is_some_and(|origin| origin.dirty)
    }

    pub fn side_branch(&self, suffix: &str) -> BranchName {
        BranchName(format!("{}-{suffix}", self.branch.as_deref().unwrap_or_default()))
    }

    /// The commands that check the run branch.
    pub fn commands(&self) -> Commands {
        self.commands.clone().or(self.found_later.clone())
    }

    /// Takes in what the suite showed on the run branch's `tip`.
    pub fn record_suite(&mut self, tip: &CommitId, report: SuiteReport) {
        let old = self.baseline.as_ref().map_or(&[][..], |baseline| &baseline.failures);
        self.failing = report.failures.iter().filter(|test| !old.contains(test)).cloned().collect();
        add_new(&mut self.flaky, report.flaky.iter().cloned());
        self.suite = Some((tip.clone(), report));
    }

    /// What the suite showed on this very commit.
    pub fn suite_on(&self, commit: &CommitId) -> Option<&SuiteReport> {
        match &self.suite {
            _ if self.base() == Some(commit) => self.baseline.as_ref(),
            Some((seen_on, report)) if seen_on == commit => Some(report),
            _ => None,
        }
    }

    /// What was last wrong with the suite on the run branch, that was not with the baseline.
    pub fn suite_problem(&self) -> Option<String> {
        let (baseline, (commit, latest)) = (self.baseline.as_ref()?, self.suite.as_ref()?);
        let (commit, failing) = (text::short(commit), text::tests(&self.failing));
        if !self.failing.is_empty() {
            return Some(format!("the suite fails on the run branch at {commit}: {failing}"));
        }
        let broken = latest.unrun() > baseline.unrun();
        let detail = text::line(&latest.detail, 300);
        broken.then(|| format!("the suite no longer runs at {commit}: {detail}"))
    }
}
