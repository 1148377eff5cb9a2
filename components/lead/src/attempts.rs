//! The order of a ticket's phases, its retries and its outcome.

pub use deepwork_proof::gates::{Breach, Remedy};
use deepwork_sdk::documents::{ExtraFile, LooseEnd, NewItem, Opinion, Status, Verdict, Work};
use deepwork_sdk::jobs::{Gate, Outcome, TicketJob, TicketReport};
use deepwork_sdk::options::Flow;
use deepwork_sdk::plan::{Card, Kind, Tier};
use deepwork_sdk::{Error, Result};

use crate::citations;

/// A phase in which an agent works.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Tests,
    Code,
    Work,
}

impl Phase {
    pub fn name(self) -> &'static str {
        match self {
            Self::Tests => "tests",
            Self::Code => "code",
            Self::Work => "work",
        }
    }
}

/// What a ticket is for, which decides its phases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// It ends in a commit.
    Dev(Kind),
    /// A feature whose red is on its base already.
    Fix,
    Plain,
    Discover,
    Synthesize,
}

impl Shape {
    pub fn of(job: &TicketJob, card: &Card) -> Self {
        if card.title.starts_with("Discover:") {
            Self::Discover
        } else if card.title.starts_with("Synthesize:") {
            Self::Synthesize
        } else if job.flow != Flow::Dev || job.tier == Tier::Worker {
            Self::Plain
        } else if job.fixes.is_some() {
            Self::Fix
        } else {
            Self::Dev(card.kind)
        }
    }

    pub fn commits(self) -> bool {
        matches!(self, Self::Dev(_) | Self::Fix)
    }
}

/// What people have asked for on the board.
#[derive(Clone, Debug, Default)]
pub struct Brief {
    pub card: Card,
    /// Their comments.
    pub requirements: Vec<String>,
}

/// One try at a ticket.
#[derive(Clone, Debug)]
pub struct Attempt {
    /// From 1.
    pub number: u32,
    pub shape: Shape,
    pub card: Card,
    pub requirements: Vec<String>,
    /// Why the last one failed.
    pub reasons: Vec<String>,
}

/// Why an attempt does not go on.
#[derive(Debug)]
pub enum Refusal {
    Breach(Breach),
    Host(Error),
}

impl From<Breach> for Refusal {
    fn from(breach: Breach) -> Self {
        Self::Breach(breach)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Host(error)
    }
}

/// The result of a step that a gate may stop.
pub type Gated<T> = std::result::Result<T, Refusal>;

/// A commit that has passed its gates.
#[derive(Clone, Debug, Default)]
pub struct Proved {
    pub commit: String,
    pub extra_files: Vec<ExtraFile>,
}

/// Everything that a lead does to the world.
pub trait Effects {
    /// The ticket as it is now, or why its card cannot be read.
    fn read_brief(&mut self) -> Result<std::result::Result<Brief, String>>;
    /// Whether the worktree holds tests for this card that have been seen red.
    fn has_tests(&mut self, attempt: &Attempt) -> Result<bool>;
    /// Runs the agent and keeps its work. `Unavailable` and `Limit` mean that no agent can work.
    fn run_phase(&mut self, phase: Phase, attempt: &Attempt) -> Result<Work>;
    /// Red, and whatever else can be known before `code`.
    fn prove_red(&mut self, attempt: &Attempt) -> Gated<()>;
    /// Makes the commit, and decides the other gates.
    fn prove_commit(&mut self, attempt: &Attempt) -> Gated<Proved>;
    /// The verdicts of the added checks and, if `verify`, of verify and review.
    fn check(
        &mut self,
        attempt: &Attempt,
        work: &Work,
        verify: bool,
    ) -> Result<Vec<(Gate, Verdict)>>;
    /// Tells people that an attempt was rejected, by `breach` if a gate did it.
    fn rejected(
        &mut self,
        attempt: &Attempt,
        report: &TicketReport,
        breach: Option<&Breach>,
    ) -> Result<()>;
    /// Sets aside work that will not land now, and returns its commit if there is any.
    fn park(&mut self) -> Result<Option<String>>;
}

/// Works one round of a ticket.
pub fn work_ticket(job: &TicketJob, effects: &mut impl Effects) -> Result<TicketReport> {
    let report = TicketReport { reasons: job.reasons.clone(), ..TicketReport::default() };
    let mut round = Round { job, effects, report };
    for number in 1..=job.options.attempts.max(1) {
        round.report.outcome = round.attempt(number)?;
        if round.report.outcome != Outcome::Failed {
            break;
        }
    }
    let Round { mut report, effects, .. } = round;
    if !matches!(report.outcome, Outcome::Verified | Outcome::Accepted) {
        report.commit = effects.park()?;
    }
    Ok(report)
}

/// How an attempt ends before its last step.
enum End {
    /// The report holds the reasons.
    Early(Outcome),
    Refused(Refusal),
}

impl<T: Into<Refusal>> From<T> for End {
    fn from(refusal: T) -> Self {
        Self::Refused(refusal.into())
    }
}

struct Round<'a, E> {
    job: &'a TicketJob,
    effects: &'a mut E,
    report: TicketReport,
}

impl<E: Effects> Round<'_, E> {
    fn attempt(&mut self, number: u32) -> Result<Outcome> {
        let Brief { card, requirements } = match self.effects.read_brief()? {
            Ok(brief) => brief,
            Err(fault) => return Ok(self.block(None, fault)),
        };
        let (shape, reasons) = (Shape::of(self.job, &card), self.report.reasons.clone());
        let attempt = Attempt { number, shape, card, requirements, reasons };
        let (outcome, breach) = match self.steps(&attempt) {
            Ok(outcome) | Err(End::Early(outcome)) => (outcome, None),
            Err(End::Refused(Refusal::Breach(breach))) => (self.breached(&breach), Some(breach)),
            // Such as a signer that fails. Another attempt would meet it too.
            Err(End::Refused(Refusal::Host(Error::Unavailable(why) | Error::Limit(why)))) => {
                (self.block(None, why), None)
            }
            Err(End::Refused(Refusal::Host(error))) => return Err(error),
        };
        if outcome == Outcome::Failed || breach.is_some() {
            self.effects.rejected(&attempt, &self.report, breach.as_ref())?;
        }
        Ok(outcome)
    }

    fn steps(&mut self, attempt: &Attempt) -> std::result::Result<Outcome, End> {
        if attempt.shape == Shape::Dev(Kind::Feature) {
            let faults_tests = attempt.reasons.iter().any(|reason| blames_tests(reason));
            if faults_tests || !self.effects.has_tests(attempt)? {
                self.phase(Phase::Tests, attempt)?;
            }
        }
        let work = match attempt.shape {
            Shape::Dev(Kind::Feature) | Shape::Fix => {
                self.effects.prove_red(attempt)?;
                self.phase(Phase::Code, attempt)?
            }
            Shape::Dev(Kind::Correction) => self.phase(Phase::Tests, attempt)?,
            _ => self.phase(Phase::Work, attempt)?,
        };
        if attempt.shape.commits() {
            let proved = self.effects.prove_commit(attempt)?;
            self.report.commit = Some(proved.commit);
            self.report.extra_files = proved.extra_files;
        }
        if attempt.shape == Shape::Synthesize {
            citations::check(&work.result, &self.job.inputs)
                .map_err(|fault| Breach::new(Gate::Verify, fault))?;
        }
        let verify = self.job.options.verify && attempt.shape != Shape::Discover;
        // `verify=off` may come from the repository, which must not switch off the user's checks.
        let checked = verify || attempt.shape.commits();
        let verdicts =
            if checked { self.effects.check(attempt, &work, verify)? } else { Vec::new() };
        let passed = if verify { Outcome::Verified } else { Outcome::Accepted };
        Ok(self.weigh(&verdicts).unwrap_or(passed))
    }

    fn phase(&mut self, phase: Phase, attempt: &Attempt) -> std::result::Result<Work, End> {
        let work = match self.effects.run_phase(phase, attempt) {
            Err(Error::Unavailable(why) | Error::Limit(why)) => {
                return Err(End::Early(self.halt(why)));
            }
            other => other?,
        };
        self.report.summary.clone_from(&work.summary);
        self.report.result.clone_from(&work.result);
        self.collect(&work.new_items, &work.loose_ends);
        match work.status {
            Status::Done => Ok(work),
            Status::Blocked => {
                let asked =
                    [&work.question, &work.summary].into_iter().find(|text| !text.is_empty());
                let question =
                    asked.map_or("the agent is blocked, and did not say by what", |text| text);
                Err(End::Early(self.block(None, question.to_owned())))
            }
            Status::Failed => {
                let reason = match blames_tests(&work.summary) {
                    true => work.summary,
                    false => format!("the `{}` phase failed: {}", phase.name(), work.summary),
                };
                self.report.reasons = vec![reason];
                Err(End::Early(Outcome::Failed))
            }
        }
    }

    /// `None` if all pass. One fail outweighs any doubt, since it tells the next attempt what to do.
    fn weigh(&mut self, verdicts: &[(Gate, Verdict)]) -> Option<Outcome> {
        for (_, verdict) in verdicts {
            self.collect(&verdict.new_items, &verdict.loose_ends);
        }
        let saying =
            |opinion| verdicts.iter().filter(move |(_, verdict)| verdict.verdict == opinion);
        let (opinion, outcome) = if saying(Opinion::Fail).next().is_some() {
            (Opinion::Fail, Outcome::Failed)
        } else if let Some(why) =
            saying(Opinion::Unsure).find_map(|(_, verdict)| verdict.halted.clone())
        {
            return Some(self.halt(why));
        } else {
            (Opinion::Unsure, Outcome::Unverified)
        };
        self.report.reasons =
            saying(opinion).flat_map(|(gate, verdict)| reasons_of(*gate, verdict)).collect();
        self.report.gate = saying(opinion).next().map(|(gate, _)| *gate);
        self.report.gate.map(|_| outcome)
    }

    fn collect(&mut self, items: &[NewItem], ends: &[LooseEnd]) {
        let report = &mut self.report;
        report.new_items.retain(|known| items.iter().all(|item| item.title != known.title));
        report.new_items.extend_from_slice(items);
        report.loose_ends.retain(|known| ends.iter().all(|end| end.title != known.title));
        report.loose_ends.extend_from_slice(ends);
    }

    fn breached(&mut self, breach: &Breach) -> Outcome {
        if breach.remedy == Remedy::Person {
            return self.block(Some(breach.gate), breach.summary.clone());
        }
        self.report.gate = Some(breach.gate);
        self.report.reasons = vec![breach.reason()];
        Outcome::Failed
    }

    fn block(&mut self, gate: Option<Gate>, question: String) -> Outcome {
        self.report.gate = gate.or(self.report.gate);
        self.report.reasons = vec![question.clone()];
        self.report.question = question;
        Outcome::Blocked
    }

    /// The reasons stay those of the last attempt that counted.
    fn halt(&mut self, why: String) -> Outcome {
        self.report.halted = Some(why);
        Outcome::Unfinished
    }
}

fn blames_tests(reason: &str) -> bool {
    reason.trim_start().get(..5).is_some_and(|start| start.eq_ignore_ascii_case("test:"))
}

fn reasons_of(gate: Gate, verdict: &Verdict) -> Vec<String> {
    match verdict.reasons.is_empty() {
        true => vec![format!("{} did not pass it, and gave no reason", gate.name())],
        false => verdict.reasons.clone(),
    }
}
