//! The order of a ticket's phases, its retries and its outcome.
//!
//! [`work_ticket`] decides, and does all else through [`Effects`], so a simulation can drive it.
//! `citations` is the one check that it makes itself.

mod citations;
mod effects;
#[cfg(test)]
mod tests;

pub use deepwork_proof::gates::{Finding, Remedy};
use deepwork_sdk::documents::{LooseEnd, NewItem, Opinion, Status, Verdict, Work};
use deepwork_sdk::jobs::{Gate, GateResult, Outcome, TicketJob, TicketReport};
use deepwork_sdk::{Error, Result};

pub use crate::error::{Gated, Rejection};
pub use effects::{
    Attempt, Effects, Evidence, Phase, ProvedCommit, TicketText, TicketType, Verdicts,
};

/// Works one round of a ticket.
pub fn work_ticket(job: &TicketJob, effects: &mut impl Effects) -> Result<TicketReport> {
    let report = TicketReport { reasons: job.reasons.clone(), ..TicketReport::default() };
    let to_recheck = job.to_recheck.as_ref();
    let mut round = Round { job, effects, report, remedy: None, to_recheck };
    let first = job.attempts_used + 1;
    for number in first..=job.options.attempts.max(first) {
        round.report.outcome = round.attempt(number)?;
        if round.report.outcome != Outcome::Failed {
            break;
        }
    }
    let Round { mut report, effects, remedy, .. } = round;
    if !report.outcome.passes() {
        remedy.map(|remedy| effects.store_remedy(&report.reasons, remedy)).transpose()?;
        report.commit = effects.park()?;
    }
    Ok(report)
}

/// How an attempt ends before its last step.
enum EarlyEnd {
    /// The report holds the reasons.
    Outcome(Outcome),
    Rejected(Rejection),
}

impl<T: Into<Rejection>> From<T> for EarlyEnd {
    fn from(rejection: T) -> Self {
        Self::Rejected(rejection.into())
    }
}

struct Round<'a, E> {
    job: &'a TicketJob,
    effects: &'a mut E,
    report: TicketReport,
    /// What the report's reasons call for. `None` while they are still the job's.
    remedy: Option<Remedy>,
    to_recheck: Option<&'a Work>,
}

impl<E: Effects> Round<'_, E> {
    fn attempt(&mut self, number: u32) -> Result<Outcome> {
        (self.report.attempt, self.report.gates) = (number, Vec::new());
        let read = self.effects.read_ticket()?;
        let (ticket_type, TicketText { card, requirements, fingerprint }) =
            match read.and_then(|text| Ok((TicketType::of(self.job, &text.card)?, text))) {
                Ok(read) => read,
                Err(fault) => return Ok(self.block(fault, Remedy::Person)),
            };
        let reasons = self.report.reasons.clone();
        let attempt = Attempt { number, ticket_type, card, requirements, reasons };
        self.report.brief = fingerprint;
        let ending = self.steps(&attempt);
        let Evidence { gates, notes, flaky } = self.effects.take_evidence();
        self.report.gates.splice(..0, gates);
        (self.report.notes, self.report.flaky) = (notes, flaky);
        let (outcome, finding) = match ending {
            Ok(outcome) | Err(EarlyEnd::Outcome(outcome)) => (outcome, None),
            Err(EarlyEnd::Rejected(rejection)) => match rejection {
                Rejection::Gate(finding) => (self.stopped(&finding), Some(finding)),
                // Such as a signer that fails. Another attempt would meet it too.
                Rejection::Host(Error::Unavailable(why) | Error::Limit(why)) => {
                    (self.block(why, Remedy::Person), None)
                }
                Rejection::Host(error) => return Err(error),
            },
        };
        if outcome == Outcome::Failed || finding.is_some() {
            self.effects.rejected(&attempt, &self.report, finding.as_ref())?;
        }
        Ok(outcome)
    }

    fn steps(&mut self, attempt: &Attempt) -> Result<Outcome, EarlyEnd> {
        let work = self.work(attempt)?;
        if attempt.ticket_type.commits() {
            let proved = self.effects.prove_commit(attempt)?;
            self.report.commit = Some(proved.commit);
            self.report.extra_files = proved.extra_files;
        }
        if attempt.ticket_type == TicketType::Synthesize {
            citations::check(&work.result, &self.job.inputs)
                .map_err(|fault| Finding::breached(Gate::Verify, fault))?;
        }
        let verify = self.job.options.verify && attempt.ticket_type != TicketType::Discover;
        // `verify=off` may come from the repository, which must not switch off the user's checks.
        let verdicts = self.effects.check(attempt, &work, verify)?;
        self.enter(&Gate::Verify, &verdicts);
        if attempt.ticket_type.commits() {
            self.enter(&Gate::Review, &verdicts);
        }
        let mut stopped = self.weigh(&verdicts);
        if stopped.is_none() && attempt.ticket_type == TicketType::Feature {
            stopped = self.add_held_out(attempt, &work)?;
        }
        Ok(stopped.unwrap_or(if verify { Outcome::Verified } else { Outcome::Accepted }))
    }

    /// Last of all, since any agent can read them once git has them.
    fn add_held_out(
        &mut self,
        attempt: &Attempt,
        work: &Work,
    ) -> Result<Option<Outcome>, EarlyEnd> {
        let Some(proved) = self.effects.add_held_out(attempt)? else { return Ok(None) };
        self.report.commit = Some(proved.commit);
        // The user's added checks may read the commit alone.
        let verdicts = self.effects.check(attempt, work, false)?;
        let stopped = self.weigh(&verdicts);
        if stopped.is_some() {
            self.enter(&Gate::Verify, &verdicts);
        }
        Ok(stopped)
    }

    /// The phases in which an agent works, and Red between them.
    fn work(&mut self, attempt: &Attempt) -> Result<Work, EarlyEnd> {
        // With verify off, only the working agent reads what people have changed.
        let mut done = self.to_recheck.take().filter(|_| self.job.options.verify);
        if attempt.ticket_type == TicketType::Feature
            && ((done.is_none() && self.needs_new_tests(attempt)?)
                || !self.effects.has_tests(attempt)?)
        {
            done = None;
            self.phase(Phase::Tests, attempt)?;
        }
        let last = match attempt.ticket_type {
            TicketType::Feature | TicketType::Fix => {
                self.effects.prove_red(attempt)?;
                Phase::Code
            }
            TicketType::Correction => Phase::Tests,
            _ => Phase::Work,
        };
        let Some(work) = done else { return self.phase(last, attempt) };
        self.take_in(work);
        self.report.extra_files.clone_from(&work.extra_files);
        Ok(work.clone())
    }

    fn needs_new_tests(&mut self, attempt: &Attempt) -> Result<bool> {
        Ok(self.remedy(attempt)? == Remedy::RewriteTests
            || self.effects.are_held_out_tests_spent(attempt)?)
    }

    /// Reasons with no stored remedy come from a component that wraps this one, or from an earlier
    /// release. They are read as a verifier's are.
    fn remedy(&mut self, attempt: &Attempt) -> Result<Remedy> {
        if let Some(remedy) = self.remedy {
            return Ok(remedy);
        }
        Ok(self.effects.stored_remedy(attempt)?.unwrap_or_else(|| asked_for(&attempt.reasons)))
    }

    fn take_in(&mut self, work: &Work) {
        self.report.summary.clone_from(&work.summary);
        self.report.result.clone_from(&work.result);
        self.collect(&work.new_items, &work.loose_ends);
    }

    fn phase(&mut self, phase: Phase, attempt: &Attempt) -> Result<Work, EarlyEnd> {
        let work = match self.effects.run_phase(phase, attempt) {
            Err(Error::Unavailable(why) | Error::Limit(why)) => {
                return Err(EarlyEnd::Outcome(self.halt(why)));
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
                Err(EarlyEnd::Outcome(self.block(question.to_owned(), asked_for(&[question]))))
            }
            Status::Failed => {
                let remedy = asked_for(&[&work.summary]);
                let reason = match remedy {
                    Remedy::RewriteTests => work.summary,
                    _ => format!("the `{phase}` phase failed: {}", work.summary),
                };
                (self.report.reasons, self.remedy) = (vec![reason], Some(remedy));
                Err(EarlyEnd::Outcome(Outcome::Failed))
            }
        }
    }

    /// Reports a gate that verdicts decide, if the attempt came so far.
    fn enter(&mut self, gate: &Gate, verdicts: &[(Gate, Verdict)]) {
        let own = || verdicts.iter().filter(|(of, _)| of == gate).map(|(_, verdict)| verdict);
        let saying = |opinion| own().find(|verdict| verdict.verdict == opinion);
        let first_reason = |verdict| reasons_of(gate, verdict).swap_remove(0);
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
        self.remedy = Some(asked_for(&self.report.reasons));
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
        (self.report.reasons, self.remedy) = (vec![finding.reason()], Some(finding.remedy));
        match (finding.remedy, finding.result) {
            (Remedy::Person, GateResult::CouldNotRun) => Outcome::Unverified,
            (Remedy::Person, _) => self.block(finding.summary.clone(), Remedy::Person),
            _ => Outcome::Failed,
        }
    }

    fn block(&mut self, question: String, remedy: Remedy) -> Outcome {
        (self.report.reasons, self.remedy) = (vec![question.clone()], Some(remedy));
        self.report.question = question;
        Outcome::Blocked
    }

    /// The reasons stay those of the last attempt that counted.
    fn halt(&mut self, why: String) -> Outcome {
        self.report.halted = Some(why);
        Outcome::Unfinished
    }
}

/// An agent or a verifier asks for new tests with a reason that begins `test:`.
fn asked_for(reasons: &[impl AsRef<str>]) -> Remedy {
    let mut starts = reasons.iter().filter_map(|reason| reason.as_ref().trim_start().get(..5));
    let blames_tests = starts.any(|start| start.eq_ignore_ascii_case("test:"));
    if blames_tests { Remedy::RewriteTests } else { Remedy::Retry }
}

fn reasons_of(gate: &Gate, verdict: &Verdict) -> Vec<String> {
    match verdict.reasons.is_empty() {
        true => vec![format!("{gate} did not pass it, and gave no reason")],
        false => verdict.reasons.clone(),
    }
}
