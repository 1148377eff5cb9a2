//! The project's commands on the commit that a run starts from. Where they cannot run, no work
//! can be checked, so no agent is paid but to mend that.

use deepwork_proof::paths::{Class, covers, is_build};
use deepwork_sdk::jobs::{Baseline, Lack, LeadJob, Obstacle};
use deepwork_sdk::plan::{Card, Commands, Kind, Tier};
use deepwork_sdk::{Error, Result};

use crate::effects::{Branch, Ticket};
use crate::filing::card_of;
use crate::memory::{Record, add_new};
use crate::run::Run;
use crate::{suite, text};

/// It is not stored: a machine changes between two processes, and each must warm its own checks.
#[derive(Default)]
pub struct Footing {
    /// The commands that the baseline was taken with.
    taken_with: Option<Commands>,
    /// Why they prove nothing, until a ticket has mended that.
    pub obstacle: Option<Obstacle>,
    /// The last commit that was searched for a suite.
    pub looked_at: String,
}

impl Run<'_> {
    /// Takes the baseline, unless this process has done so with the same commands.
    pub fn take_baseline(&mut self) -> Result<()> {
        let commands = self.progress.commands.clone();
        if self.footing.taken_with.as_ref() == Some(&commands) {
            return Ok(());
        }
        let commit = deepwork_sdk::ids::CommitId(self.base().unwrap_or_default().to_owned());
        let job = LeadJob::Baseline { commit, commands: commands.clone() };
        let Baseline { suite, obstacle, memo, .. } =
            self.call(self.lead_for(&job)?)?.map_err(|cause| {
                Error::Unavailable(format!(
                    "the baseline could not be taken, so no work could be checked: {cause}. Mend \
                 that, then run `deepwork resume {}`",
                    self.key
                ))
            })?;
        self.progress.obstructed = obstacle.is_some();
        let stands = obstacle.is_some() && !self.any_landed(&|record| record.mended)?;
        self.footing.taken_with = Some(commands);
        self.footing.obstacle = obstacle.filter(|_| stands);
        self.memo = memo;

        let seen = suite::in_short(&suite);
        let is_news =
            self.progress.baseline.as_ref().is_none_or(|old| suite::in_short(old) != seen);
        add_new(&mut self.progress.flaky, suite.flaky.iter().cloned());
        self.progress.baseline = Some(suite);
        if is_news { self.announce(&format!("baseline: {seen}")) } else { self.save() }
    }

    /// After a baseline that could not run, starts from what the user has committed since, on the
    /// run branch or on their own. Only while nothing has landed, since a baseline trusts its commit.
    pub fn start_from_repair(&mut self) -> Result<()> {
        let Some(base) = self.base().filter(|_| self.progress.obstructed).map(str::to_owned) else {
            return Ok(());
        };
        if self.any_landed(&|_| true)? || self.holds_ticket_commits(&base)? {
            return Ok(());
        }
        let tip = self.head()?;
        let mut start = tip.clone().unwrap_or(base.clone());
        if let Some(branch) = self.origin.as_ref().and_then(|origin| origin.branch.as_ref())
            && let Some(theirs) = self.host.resolve(&format!("refs/heads/{branch}"))?
            && theirs != start
            && (tip.is_none() || self.descends(&theirs, &start)?)
        {
            if tip.is_some() {
                self.host.move_to(Branch::Run, tip.as_deref(), &theirs)?;
            }
            start = theirs;
        }
        if start == base {
            return Ok(());
        }
        let remark = format!("the run now starts from your commit {}", text::short(&start));
        self.progress.start = Some(start);
        self.announce(&remark)
    }

    fn any_landed(&self, wanted: &dyn Fn(&Record) -> bool) -> Result<bool> {
        for ticket in self.host.items()? {
            let record = Record::load(self.host, &ticket.key)?;
            if wanted(&record) && self.landed_commit(&record)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Refuses a queue whose commits could not be checked, unless one of its tickets may mend that.
    pub fn require_footing(&self, queue: &[Ticket]) -> Result<()> {
        let Some(obstacle) = self.footing.obstacle.as_ref().filter(|_| self.is_dev()) else {
            return Ok(());
        };
        let cards: Vec<_> = queue.iter().map(card_of).collect();
        let reads_only = cards.iter().all(|card| card.tier == Tier::Worker);
        if reads_only || cards.iter().any(|card| self.may_mend(card)) {
            return Ok(());
        }
        let otherwise = match obstacle.lack {
            Lack::Tools => "Or queue a ticket whose files name the manifest or script to mend",
            Lack::Tests => "Or queue a ticket that adds a test",
            Lack::Passes => "Or queue a ticket that mends the tests or adds one",
            Lack::Results => "Or queue a ticket that mends it, with the suite as its test",
        };
        Err(self.stopped_by(obstacle, otherwise))
    }

    /// Whether commits are wanted, and cannot be checked until one has mended the base.
    pub fn mending(&self) -> bool {
        self.is_dev() && self.footing.obstacle.is_some()
    }

    pub fn may_mend(&self, card: &Card) -> bool {
        let suite = self.progress.commands.suite.as_deref().unwrap_or_default();
        self.footing.obstacle.as_ref().is_some_and(|obstacle| may_mend(card, obstacle, suite))
    }

    fn stopped_by(&self, Obstacle { cause, output, .. }: &Obstacle, otherwise: &str) -> Error {
        let message = format!(
            "the project's commands cannot run on {}, so no work could be checked: {}. Mend that, \
             on this machine or with a commit, then run `deepwork resume {}`. {otherwise}. If a \
             command is wrong, name `setup`, `suite` or `lint` in the plan or in deepwork.toml, \
             and start a new run.\n{}",
            text::short(self.base().unwrap_or_default()),
            cause.trim_end_matches('.'),
            self.key,
            text::clip(output.trim(), 8_000),
        );
        Error::Unavailable(message.trim_end().to_owned())
    }
}

fn may_mend(card: &Card, obstacle: &Obstacle, suite: &[String]) -> bool {
    // An entry may be a folder.
    let is_test =
        |entry: &String| Class::of(entry).is_test() || Class::of(&format!("{entry}/")).is_test();
    let sets_up = |entry: &String| match Class::of(entry) {
        Class::Manifest | Class::RunnerConfig => true,
        _ => is_build(entry) && !entry.trim_start_matches("./").starts_with('.'),
    };
    let brings_what_lacks = match obstacle.lack {
        Lack::Tools => false,
        Lack::Tests => card.kind != Kind::Chore || card.files.iter().any(is_test),
        Lack::Passes => !card.test.is_empty() || card.files.iter().any(is_test),
        Lack::Results => !card.test.is_empty() && *card.test == *suite,
    };
    card.tier == Tier::Impl
        && (brings_what_lacks
            || card.files.iter().any(sets_up)
            || obstacle.paths.iter().any(|path| covers(&card.files, path)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_card_may_mend_what_it_names_or_brings() {
        let words = |text: &str| text.split_whitespace().map(String::from).collect::<Vec<_>>();
        for (lack, kind, files, test, expected) in [
            (Lack::Tools, Kind::Chore, "base.py", "", false),
            (Lack::Tools, Kind::Feature, "*.py test_a.py", "suite", false),
            (Lack::Tools, Kind::Chore, "web/package.json", "", true),
            (Lack::Tools, Kind::Chore, "pom.xml", "", true),
            (Lack::Tools, Kind::Chore, ".gitignore", "", false),
            (Lack::Tools, Kind::Chore, "conftest.py", "", true),
            (Lack::Tools, Kind::Chore, "scripts/", "", true),
            (Lack::Tests, Kind::Feature, "a.py", "one", true),
            (Lack::Tests, Kind::Chore, "tests", "", true),
            (Lack::Tests, Kind::Chore, "README.md", "", false),
            (Lack::Passes, Kind::Chore, "a.py", "one", true),
            (Lack::Passes, Kind::Chore, "a.py", "", false),
            (Lack::Results, Kind::Chore, "a.c", "suite", true),
            (Lack::Results, Kind::Chore, "a.c", "", false),
            (Lack::Results, Kind::Feature, "a.c", "one", false),
        ] {
            let card = Card {
                kind,
                files: words(files),
                test: words(test).into_iter().collect(),
                ..Card::default()
            };
            let obstacle = Obstacle { lack, paths: words("scripts/setup"), ..Obstacle::default() };
            assert_eq!(may_mend(&card, &obstacle, &words("suite")), expected, "{lack:?} {files}");
            assert!(!may_mend(&Card { tier: Tier::Worker, ..card }, &obstacle, &words("suite")));
        }
    }
}
