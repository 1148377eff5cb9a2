//! The project's commands on the commit that a run starts from. Where they cannot run, no work
//! can be checked, so no agent is paid but to mend that.

use deepwork_proof::file_kind::{FileKind, is_build};
use deepwork_proof::paths::{covers, within};
use deepwork_sdk::ids::{CommitId, Key};
use deepwork_sdk::jobs::{Baseline, Lack, LeadJob, Memo, Obstacle};
use deepwork_sdk::plan::{Card, Commands, Kind, Purpose, Tier};
use deepwork_sdk::{Error, Result};

use crate::context::Context;
use crate::host::{Ticket, Workdir};
use crate::state::RunState;
use crate::text::{self, add_new};

/// The host's words in a command's output for a folder that only the user can allow.
const NOT_ALLOWED: &str = "is outside the repository; to allow it";

/// What this process has seen of the suite. It is not stored: a machine changes between two
/// processes, and each must warm its own checks.
#[derive(Default)]
pub struct SuiteCache {
    /// The commands that the baseline was taken with.
    taken_with: Option<Commands>,
    /// Why they prove nothing, until a ticket has mended that.
    pub obstacle: Option<Obstacle>,
    /// Why those of some packages prove nothing. One counts once a ticket is to work there.
    package_obstacles: Vec<Obstacle>,
    /// The last commit that was searched for a suite.
    searched: Option<CommitId>,
    /// From the latest lead that ran the suite, for the next one.
    pub memo: Memo,
}

impl SuiteCache {
    /// Takes the baseline, unless this process has done so with the same commands.
    pub fn take_baseline(&mut self, cx: Context, state: &mut RunState) -> Result<()> {
        if self.taken_with.as_ref() == Some(&state.commands) {
            return Ok(());
        }
        let commit = state.base().cloned().unwrap_or_default();
        let job = LeadJob::Baseline { commit, commands: state.commands.clone() };
        let baseline = cx.supervisor.call_lead(&job, Workdir::Own)?.map_err(|cause| {
            Error::Unavailable(format!(
                "the baseline could not be taken, so no work could be checked: {cause}. Mend \
                 that, then run `deepwork resume {}`",
                cx.board.run
            ))
        });
        let Baseline { suite, obstacle, package_obstacles, memo, .. } = baseline?;
        state.obstructed = obstacle.is_some() || !package_obstacles.is_empty();
        let stands = state.obstructed && !cx.branch.any_landed(state, |stored| stored.mended)?;
        self.package_obstacles = if stands { package_obstacles } else { Vec::new() };
        self.taken_with = Some(state.commands.clone());
        (self.obstacle, self.memo) = (obstacle.filter(|_| stands), memo);

        add_new(&mut state.flaky, suite.flaky.iter().cloned());
        let seen = text::suite(&suite);
        match state.baseline.replace(suite) {
            Some(old) if text::suite(&old) == seen => cx.board.save(state),
            _ => cx.board.announce(state, &format!("baseline: {seen}")),
        }
    }

    /// A new project has no suite until a commit such as `tip` brings one.
    pub fn discover(&mut self, cx: Context, state: &mut RunState, tip: &CommitId) -> Result<()> {
        let has_looked = state.base() == Some(tip) || self.searched.as_ref() == Some(tip);
        if has_looked || state.commands().knows(Purpose::Suite) {
            return Ok(());
        }
        let found = match cx.supervisor.detect(&Commands::default(), Some(tip)) {
            Err(_) if cx.board.user.stop_requested() => return Ok(()),
            found => found?,
        };
        self.searched = Some(tip.clone());
        let each = found.each(Purpose::Suite).into_iter();
        let suites: Vec<_> = each.map(|(folder, words)| words.in_folder(&folder)).collect();
        if suites.is_empty() {
            return Ok(());
        }
        state.found_later = found;
        cx.board.announce(state, &format!("the project now has a suite: {}", suites.join("; ")))
    }

    /// Refuses a queue whose commits could not be checked, unless one of its tickets may mend that.
    pub fn require_checkable(
        &mut self,
        run: Key,
        state: &RunState,
        queue: &[Ticket],
    ) -> Result<()> {
        let cards: Vec<_> = queue.iter().map(Ticket::card).collect();
        let is_in_the_way = |it: &Obstacle| cards.iter().any(|card| works_in(card, &it.folder));
        // A ticket that mends one may mend the others too, so those are left to the gates.
        if self.obstacle.is_some() || self.package_obstacles.iter().any(is_in_the_way) {
            let found = self.package_obstacles.drain(..).find(is_in_the_way);
            self.obstacle = self.obstacle.take().or(found);
        }
        let Some(obstacle) = &self.obstacle else { return Ok(()) };
        let reads_only = cards.iter().all(|card| card.tier == Tier::Worker);
        if !state.is_dev() || reads_only || cards.iter().any(|card| self.may_mend(state, card)) {
            return Ok(());
        }
        let ticket = match obstacle.lack {
            Lack::Tools => "whose files name the manifest or script to mend",
            Lack::Tests => "that adds a test",
            Lack::Passes => "that mends the tests or adds one",
            Lack::Results => "that mends it, with the suite as its test",
        };
        let message = format!(
            "the project's commands cannot run on {}, so no work could be checked: {}. Mend that, \
             on this machine or with a commit, then run `deepwork resume {run}`. Or queue a ticket \
             {ticket}. If a command is wrong, name `setup`, `suite` or `lint` in the plan or in \
             deepwork.toml, and start a new run.\n{}",
            state.base().map_or("", text::short),
            obstacle.cause.trim_end_matches('.'),
            text::clip(obstacle.output.trim(), 8_000),
        );
        Err(Error::Unavailable(message.trim_end().to_owned()))
    }

    /// Whether commits are wanted, and cannot be checked until one has mended the base.
    pub fn needs_mending(&self, state: &RunState) -> bool {
        state.is_dev() && self.obstacle.is_some()
    }

    pub fn may_mend(&self, state: &RunState, card: &Card) -> bool {
        let is_suite =
            state.commands.each(Purpose::Suite).contains(&(card.folder(), card.test.clone()));
        self.obstacle.as_ref().is_some_and(|obstacle| may_mend(card, obstacle, is_suite))
    }
}

/// Whether the card says that it changes something in the folder.
fn works_in(card: &Card, folder: &str) -> bool {
    let mut places = card.files.iter().cloned().chain([card.folder()]);
    card.tier == Tier::Impl && places.any(|place| within(folder, &place).is_some())
}

/// `runs_suite` is whether the card's test is a suite of the project.
fn may_mend(card: &Card, obstacle: &Obstacle, runs_suite: bool) -> bool {
    // An entry may be a folder.
    let is_test = |entry: &String| {
        FileKind::of(entry).is_test() || FileKind::of(&format!("{entry}/")).is_test()
    };
    let sets_up = |entry: &String| match FileKind::of(entry) {
        FileKind::Manifest | FileKind::RunnerConfig => true,
        _ => is_build(entry) && !entry.trim_start_matches("./").starts_with('.'),
    };
    let brings_what_lacks = match obstacle.lack {
        Lack::Tools => false,
        Lack::Tests => card.kind != Kind::Chore || card.files.iter().any(is_test),
        Lack::Passes => !card.test.is_empty() || card.files.iter().any(is_test),
        Lack::Results => runs_suite,
    };
    card.tier == Tier::Impl
        && !obstacle.output.contains(NOT_ALLOWED)
        && (obstacle.folder.is_empty() || works_in(card, &obstacle.folder))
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
            let (runs_suite, test) = (test == "suite", test.parse().unwrap());
            let card = Card { kind, files: words(files), test, ..Card::default() };
            let obstacle = Obstacle { lack, paths: words("scripts/setup"), ..Obstacle::default() };
            assert_eq!(may_mend(&card, &obstacle, runs_suite), expected, "{lack:?} {files}");
            assert!(!may_mend(&Card { tier: Tier::Worker, ..card }, &obstacle, runs_suite));
        }
    }
}
