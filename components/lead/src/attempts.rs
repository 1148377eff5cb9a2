//! The order of a ticket's phases, its retries and its outcome.

pub use deepwork_proof::gates::{Finding, Remedy};
use deepwork_sdk::documents::{ExtraFile, LooseEnd, NewItem, Opinion, Status, Verdict, Work};
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::{Gate, GateReport, GateResult, Outcome, TicketJob, TicketReport};
use deepwork_sdk::options::Flow;
use deepwork_sdk::plan::{Card, Kind, Research, Tier};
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
#[derive(Clone, Debug, PartialEq, Eq)]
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
        match job.tier {
            Tier::Worker if card.is(Research::Discover) => Self::Discover,
            Tier::Worker if card.is(Research::Synthesize) => Self::Synthesize,
            Tier::Impl if job.flow == Flow::Dev => match card.kind.clone() {
                Kind::Feature if job.fixes.is_some() => Self::Fix,
                kind => Self::Dev(kind),
            },
            _ => Self::Plain,
        }
    }

    pub fn commits(&self) -> bool {
        matches!(self, Self::Dev(_) | Self::Fix)
    }
}

/// What people have asked for on the board.
#[derive(Clone, Debug, Default)]
pub struct Brief {
    pub card: Card,
    /// Their comments.
    pub requirements: Vec<String>,
    /// Changes when they change either.
    pub fingerprint: Option<String>,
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
    Gate(Finding),
    Host(Error),
}

impl From<Finding> for Refusal {
    fn from(finding: Finding) -> Self {
        Self::Gate(finding)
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
    pub commit: CommitId,
    pub extra_files: Vec<ExtraFile>,
}

/// What the gates that passed an attempt have seen.
#[derive(Clone, Debug, Default)]
pub struct Seen {
    pub gates: Vec<GateReport>,
    pub notes: Vec<String>,
    pub flaky: Vec<String>,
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
    /// What the gates have seen since the last call.
    fn take_seen(&mut self) -> Seen {
        Seen::default()
    }
    /// The verdicts of the added checks and, if `verify`, of verify and review.
    fn check(
        &mut self,
        attempt: &Attempt,
        work: &Work,
        verify: bool,
    ) -> Result<Vec<(Gate, Verdict)>>;
    /// Tells people that an attempt was rejected, by `finding` if a gate did it.
    fn rejected(
        &mut self,
        attempt: &Attempt,
        report: &TicketReport,
        finding: Option<&Finding>,
    ) -> Result<()>;
    /// Sets aside work that will not land now, and returns its commit if there is any.
    fn park(&mut self) -> Result<Option<CommitId>>;
}

/// Works one round of a ticket.
pub fn work_ticket(job: &TicketJob, effects: &mut impl Effects) -> Result<TicketReport> {
    let report = TicketReport { reasons: job.reasons.clone(), ..TicketReport::default() };
    let mut round = Round { job, effects, report, to_recheck: job.to_recheck.as_ref() };
    let first = job.attempts_used + 1;
    for number in first..=job.options.attempts.max(first) {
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
    to_recheck: Option<&'a Work>,
}

impl<E: Effects> Round<'_, E> {
    fn attempt(&mut self, number: u32) -> Result<Outcome> {
        (self.report.attempt, self.report.gates) = (number, Vec::new());
        let Brief { card, requirements, fingerprint } = match self.effects.read_brief()? {
            Ok(brief) => brief,
            Err(fault) => return Ok(self.block(None, fault)),
        };
        let (shape, reasons) = (Shape::of(self.job, &card), self.report.reasons.clone());
        let attempt = Attempt { number, shape, card, requirements, reasons };
        self.report.brief = fingerprint;
        let ending = self.steps(&attempt);
        let Seen { gates, notes, flaky } = self.effects.take_seen();
        self.report.gates.splice(..0, gates);
        (self.report.notes, self.report.flaky) = (notes, flaky);
        let (outcome, finding) = match ending {
            Ok(outcome) | Err(End::Early(outcome)) => (outcome, None),
            Err(End::Refused(Refusal::Gate(finding))) => (self.stopped(&finding), Some(finding)),
            // Such as a signer that fails. Another attempt would meet it too.
            Err(End::Refused(Refusal::Host(Error::Unavailable(why) | Error::Limit(why)))) => {
                (self.block(None, why), None)
            }
            Err(End::Refused(Refusal::Host(error))) => return Err(error),
        };
        if outcome == Outcome::Failed || finding.is_some() {
            self.effects.rejected(&attempt, &self.report, finding.as_ref())?;
        }
        Ok(outcome)
    }

    fn steps(&mut self, attempt: &Attempt) -> std::result::Result<Outcome, End> {
        let work = self.work(attempt)?;
        if attempt.shape.commits() {
            let proved = self.effects.prove_commit(attempt)?;
            self.report.commit = Some(proved.commit);
            self.report.extra_files = proved.extra_files;
        }
        if attempt.shape == Shape::Synthesize {
            citations::check(&work.result, &self.job.inputs)
                .map_err(|fault| Finding::breached(Gate::Verify, fault))?;
        }
        let verify = self.job.options.verify && attempt.shape != Shape::Discover;
        // `verify=off` may come from the repository, which must not switch off the user's checks.
        let verdicts = self.effects.check(attempt, &work, verify)?;
        self.enter(Gate::Verify, &verdicts);
        if attempt.shape.commits() {
            self.enter(Gate::Review, &verdicts);
        }
        let passed = if verify { Outcome::Verified } else { Outcome::Accepted };
        Ok(self.weigh(&verdicts).unwrap_or(passed))
    }

    /// The phases in which an agent works, and Red between them.
    fn work(&mut self, attempt: &Attempt) -> std::result::Result<Work, End> {
        // With verify off, only the working agent reads what people have changed.
        let mut done = self.to_recheck.take().filter(|_| self.job.options.verify);
        if attempt.shape == Shape::Dev(Kind::Feature) {
            let faults_tests = attempt.reasons.iter().any(|reason| blames_tests(reason));
            if (faults_tests && done.is_none()) || !self.effects.has_tests(attempt)? {
                done = None;
                self.phase(Phase::Tests, attempt)?;
            }
        }
        let last = match attempt.shape {
            Shape::Dev(Kind::Feature) | Shape::Fix => {
                self.effects.prove_red(attempt)?;
                Phase::Code
            }
            Shape::Dev(Kind::Correction) => Phase::Tests,
            _ => Phase::Work,
        };
        let Some(work) = done else { return self.phase(last, attempt) };
        self.take_in(work);
        self.report.extra_files.clone_from(&work.extra_files);
        Ok(work.clone())
    }

    fn take_in(&mut self, work: &Work) {
        self.report.summary.clone_from(&work.summary);
        self.report.result.clone_from(&work.result);
        self.collect(&work.new_items, &work.loose_ends);
    }

    fn phase(&mut self, phase: Phase, attempt: &Attempt) -> std::result::Result<Work, End> {
        let work = match self.effects.run_phase(phase, attempt) {
            Err(Error::Unavailable(why) | Error::Limit(why)) => {
                return Err(End::Early(self.halt(why)));
            }
            other => other?,
        };
        self.take_in(&work);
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

    /// Reports a gate that verdicts decide, if the attempt came so far.
    fn enter(&mut self, gate: Gate, verdicts: &[(Gate, Verdict)]) {
        let own = || verdicts.iter().filter(|(of, _)| *of == gate).map(|(_, verdict)| verdict);
        let saying = |opinion| own().find(|verdict| verdict.verdict == opinion);
        let first_reason = |verdict| reasons_of(&gate, verdict).swap_remove(0);
        let finding = match (saying(Opinion::Fail), saying(Opinion::Unsure), own().count()) {
            (Some(verdict), ..) => Finding::breached(gate.clone(), first_reason(verdict)),
            (_, Some(verdict), _) => Finding::could_not_run(gate.clone(), first_reason(verdict)),
            (.., 0) if verdicts.iter().any(|(_, it)| it.verdict != Opinion::Pass) => return,
            (.., 0) => Finding::does_not_apply(gate.clone(), "no opinion was asked"),
            (.., count) => Finding::held(gate.clone(), format!("verdicts that pass it: {count}")),
        };
        finding.report().enter(&mut self.report.gates);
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
            saying(opinion).flat_map(|(gate, verdict)| reasons_of(gate, verdict)).collect();
        self.report.gate = saying(opinion).next().map(|(gate, _)| gate.clone());
        self.report.gate.as_ref().map(|_| outcome)
    }

    fn collect(&mut self, items: &[NewItem], ends: &[LooseEnd]) {
        let report = &mut self.report;
        report.new_items.retain(|known| items.iter().all(|item| item.title != known.title));
        report.new_items.extend_from_slice(items);
        report.loose_ends.retain(|known| ends.iter().all(|end| end.title != known.title));
        report.loose_ends.extend_from_slice(ends);
    }

    fn stopped(&mut self, finding: &Finding) -> Outcome {
        finding.report().enter(&mut self.report.gates);
        self.report.gate = Some(finding.gate.clone());
        self.report.reasons = vec![finding.reason()];
        match (finding.remedy, finding.result) {
            (Remedy::Person, GateResult::CouldNotRun) => Outcome::Unverified,
            (Remedy::Person, _) => self.block(Some(finding.gate.clone()), finding.summary.clone()),
            _ => Outcome::Failed,
        }
    }

    fn block(&mut self, gate: Option<Gate>, question: String) -> Outcome {
        self.report.gate = gate.or(self.report.gate.take());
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

fn reasons_of(gate: &Gate, verdict: &Verdict) -> Vec<String> {
    match verdict.reasons.is_empty() {
        true => vec![format!("{} did not pass it, and gave no reason", gate.name())],
        false => verdict.reasons.clone(),
    }
}
