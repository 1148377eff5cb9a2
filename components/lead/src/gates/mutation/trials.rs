//! Runs the tests on wrong versions of a commit, within the gate's time.

use deepwork_proof::gates::{Control, Fate};
use deepwork_proof::mutation::{Edit, Expectations, Mutant, NewTest, apply};
use deepwork_proof::{Command, TestRun};
use deepwork_sdk::Error;
use deepwork_sdk::host::tasks;

use crate::executor::Bench;
use crate::gates::candidate::Candidate;

const LEAST_BUDGET_MS: u64 = 60_000;

/// When a run hangs: after this many times as long as on the real code, and this much more.
#[derive(Clone, Copy)]
struct Patience {
    times: u64,
    more_ms: u64,
}

/// A busy machine must not pass for a test that notices.
const TO_DECIDE: Patience = Patience { times: 5, more_ms: 10_000 };
const TO_SURVEY: Patience = Patience { times: 3, more_ms: 2_000 };

pub enum Halt {
    OutOfTime,
    Host(Error),
}

pub type Timed<T> = Result<T, Halt>;

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Host(error)
    }
}

/// Where a version is run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    /// In the checkout of the last one.
    Same,
    /// In a new checkout, whose set-up runs on the edited files.
    Fresh,
}

pub struct Trials<'a> {
    whole: &'a Candidate<'a>,
    /// The ticket's commands.
    pub controls: &'a [(Command, Control)],
    bench: Option<Bench>,
    /// Where no edit is missed. Set-up may copy or build the sources before they are edited.
    sure_place: Place,
    /// Where the survey runs, once it is known whether edits in place are missed.
    survey_place: Option<Place>,
    /// Whether the bench was set up with a wrong version.
    is_spoilt: bool,
    started_ms: u64,
    budget_ms: u64,
    verdict_ms: u64,
    fates: Vec<(Mutant, Fate)>,
}

impl<'a> Trials<'a> {
    pub fn new(whole: &'a Candidate, controls: &'a [(Command, Control)]) -> Self {
        let chosen = whole.options.mutation_min.map(|minutes| (minutes * 60_000.0) as u64);
        let has_set_up = controls.iter().any(|it| !whole.after.with_setup(&it.0.folder).is_empty());
        Self {
            whole,
            controls,
            bench: None,
            sure_place: if has_set_up { Place::Fresh } else { Place::Same },
            survey_place: (!has_set_up).then_some(Place::Same),
            is_spoilt: false,
            started_ms: tasks::now_ms(),
            budget_ms: chosen.unwrap_or(whole.executor.spent_ms().max(LEAST_BUDGET_MS)),
            verdict_ms: 0,
            fates: Vec::new(),
        }
    }

    /// The fate of a mutant that may stop the work. It takes one run, since a slow project has
    /// time for few.
    pub fn deciding(&mut self, mutant: &Mutant) -> Timed<Fate> {
        let mut fate = self.fate(mutant, self.sure_place, TO_DECIDE)?;
        // A set-up that checks types may refuse what the tests would run, and notice.
        let is_refused = self.sure_place == Place::Fresh && self.bench.is_none();
        if is_refused && self.fate(mutant, Place::Same, TO_DECIDE)? == Fate::Noticed {
            fate = Fate::Noticed;
        }
        self.fates.push((mutant.clone(), fate));
        Ok(fate)
    }

    pub fn surveyed(&mut self, mutant: &Mutant) -> Timed<Fate> {
        if let Some((_, fate)) = self.fates.iter().find(|(known, _)| known.edits == mutant.edits) {
            return Ok(*fate);
        }
        let mut fate = self.fate(mutant, self.survey_place.unwrap_or(Place::Same), TO_SURVEY)?;
        if self.survey_place.is_none() && fate == Fate::Survived {
            fate = self.fate(mutant, Place::Fresh, TO_SURVEY)?;
            self.survey_place = (fate != Fate::Survived).then_some(Place::Fresh);
        } else {
            self.survey_place.get_or_insert(Place::Same);
        }
        self.fates.push((mutant.clone(), fate));
        Ok(fate)
    }

    /// The tests that pass with other expected values. `None` if that cannot be tried.
    pub fn hollow<'w>(&mut self, written: &'w Expectations) -> Timed<Option<Vec<&'w NewTest>>> {
        let mut retried = Vec::new();
        if !written.edits.is_empty() && self.set(&written.edits, self.sure_place)? {
            for (command, control) in self.controls {
                let run = self.run(command, TO_DECIDE)?;
                retried.extend(run.iter().flat_map(|run| control.retried(written, run)));
            }
        }
        let passing = retried.iter().filter(|(_, passes)| *passes).map(|(test, _)| *test);
        Ok((!retried.is_empty()).then(|| passing.collect()))
    }

    fn fate(&mut self, mutant: &Mutant, place: Place, patience: Patience) -> Timed<Fate> {
        if !self.set(&mutant.edits, place)? {
            return Ok(Fate::DoesNotBuild);
        }
        let mut fate = Fate::Survived;
        for (command, control) in self.controls {
            let run = self.run(command, patience)?;
            fate = fate.max(run.map_or(Fate::Noticed, |run| control.fate(mutant, &run)));
            if matches!(fate, Fate::Noticed | Fate::DoesNotBuild) {
                break;
            }
        }
        Ok(fate)
    }

    /// Readies the bench with these edits. Returns whether set-up has succeeded there.
    fn set(&mut self, edits: &[Edit], place: Place) -> Timed<bool> {
        self.time_left()?;
        let Candidate { executor, commit, changes, .. } = self.whole;
        let (files, commands) =
            (apply(edits, changes), Vec::from_iter(self.controls.iter().map(|it| &it.0)));
        let is_fresh = place == Place::Fresh;
        if is_fresh || self.is_spoilt || self.bench.is_none() {
            // The old checkout is given back first, so that it can serve again.
            (self.bench, self.is_spoilt) = (None, is_fresh);
            self.bench = executor.bench(commit, if is_fresh { &files } else { &[] }, &commands)?;
        }
        if let Some(bench) = self.bench.as_mut().filter(|_| !is_fresh) {
            bench.edit(&files)?;
        }
        Ok(self.bench.is_some())
    }

    /// `None` if it hangs.
    fn run(
        &self,
        command: &Command,
        Patience { times, more_ms }: Patience,
    ) -> Timed<Option<TestRun>> {
        let Candidate { executor, commit, after, .. } = self.whole;
        let (hangs_ms, left_ms) =
            (times * executor.took_ms(commit, command)? + more_ms, self.time_left()?);
        let run = self
            .bench
            .as_ref()
            .map(|it| it.run(after, command, hangs_ms.min(left_ms)))
            .transpose()?
            .flatten();
        if run.is_none() && left_ms < hangs_ms { Err(Halt::OutOfTime) } else { Ok(run) }
    }

    fn elapsed_ms(&self) -> u64 {
        tasks::now_ms().saturating_sub(self.started_ms)
    }

    fn time_left(&self) -> Timed<u64> {
        self.budget_ms
            .checked_sub(self.elapsed_ms())
            .filter(|&left| left > 0)
            .ok_or(Halt::OutOfTime)
    }

    pub fn mark_verdict(&mut self) {
        self.verdict_ms = self.elapsed_ms();
    }

    /// Each mutant that ran, and the time that all took.
    pub fn log(&self) -> String {
        let seconds = |ms: u64| format!("{}.{} s", ms / 1000, ms % 1000 / 100);
        let lines = self.fates.iter().map(|(mutant, fate)| format!("{}: {mutant}\n", fate.words()));
        let (all, verdict) = (seconds(self.elapsed_ms()), seconds(self.verdict_ms));
        format!("{}took {all}, and {verdict} to its verdict", lines.collect::<String>())
    }
}
