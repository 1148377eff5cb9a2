//! The `check` phase. What costs nothing comes first, so no opinion is paid for after a failure.

use deepwork_sdk::Result;
use deepwork_sdk::documents::{Opinion, Verdict, Work};
use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::host::kanban::Ticket;
use deepwork_sdk::host::log;
use deepwork_sdk::host::tasks::{self, Child, Ending, Spawn};
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::{CheckJob, Gate, Mode, TicketJob};
use deepwork_sdk::options::Options;
use deepwork_sdk::plan::Card;
use serde_json::{Value, json};

use super::prompts;
use crate::attempts::{Attempt, Verdicts};
use crate::executor::{Executor, Site};

/// A verifier ends by its own deadline long before this.
const WAIT_MS: u64 = 30 * 24 * 60 * 60 * 1000;

/// The verifiers' job, with the keys of the lead's own that this version does not know.
pub fn job(job: &TicketJob, attempt: &Attempt, work: &Work) -> Result<CheckJob> {
    let (taken, mut other) = (serde_json::to_value(CheckJob::default())?, job.other.clone());
    other.retain(|key, _| taken.get(key).is_none());
    Ok(CheckJob {
        goal: job.goal.clone(),
        design: job.design.clone(),
        requests: job.requests.clone(),
        commands: prompts::commands(job),
        quick: job.quick,
        verifier: job.options.verifier.clone(),
        round: job.round,
        attempt: attempt.number,
        card: attempt.card.clone(),
        requirements: attempt.requirements.clone(),
        work: work.clone(),
        inputs: job.inputs.clone(),
        other,
        ..CheckJob::default()
    })
}

/// The commit that is checked, without its held-out tests and with them.
pub struct Checkouts<'a> {
    pub executor: &'a Executor<'a>,
    pub shown: CommitId,
    pub whole: CommitId,
}

impl Checkouts<'_> {
    /// The code can print any file, so its author gets no output of a run with held-out tests.
    fn verify_lines(&self, card: &Card) -> Result<Vec<Verdict>> {
        let on = |commit| {
            let checkout = self.executor.ready_checkout(commit, &card.folder())?;
            Site::new(&checkout, &self.executor.project(commit)?.files).verify_lines(card)
        };
        let mut unmet = on(&self.whole)?;
        if unmet.is_empty() || self.whole == self.shown {
            return Ok(unmet);
        }
        for reason in unmet.iter_mut().flat_map(|verdict| &mut verdict.reasons) {
            let first = reason.lines().next().unwrap_or_default();
            *reason = format!("{first}, but only with the held-out tests");
        }
        Ok(Some(on(&self.shown)?).filter(|shown| !shown.is_empty()).unwrap_or(unmet))
    }
}

pub struct Check<'a> {
    pub ticket: &'a Ticket,
    pub options: &'a Options,
    pub job: CheckJob,
    /// The ticket's folder, in which work that is no commit is checked.
    pub worktree: &'a Worktree,
    /// `None` without a commit.
    pub checkouts: Option<Checkouts<'a>>,
}

impl Check<'_> {
    pub fn run(&self, verify: bool) -> Result<Verdicts> {
        let mut verdicts = self.added_checks()?;
        if verify && !self.job.card.verify.is_empty() {
            let unmet = match &self.checkouts {
                Some(checkouts) => checkouts.verify_lines(&self.job.card)?,
                None => Site::plain(self.worktree).verify_lines(&self.job.card)?,
            };
            verdicts.extend(unmet.into_iter().map(|verdict| self.record("command", verdict)));
        }
        let ask = verify && verdicts.iter().all(|verdict| verdict.verdict == Opinion::Pass);
        let mut verdicts: Vec<_> =
            verdicts.into_iter().map(|verdict| (Gate::Verify, verdict)).collect();
        if ask {
            verdicts.extend(self.opinions()?);
        }
        Ok(verdicts)
    }

    fn added_checks(&self) -> Result<Vec<Verdict>> {
        let run = |(index, name): (u32, String)| {
            let spawn = self.spawn(Mode::Verify, 0, &self.own_folder()?)?;
            spawn.check(index);
            let mut verdict = verdict_of(&Spawn::start(spawn)?);
            if verdict.verdict != Opinion::Pass {
                verdict.reasons.push(format!("the added check `{name}` did not pass it"));
            }
            Ok(self.record(&name, verdict))
        };
        (0..).zip(tasks::checks()).map(run).collect()
    }

    /// Verify and review, side by side. A quick ticket's review does both jobs, so it may run things.
    fn opinions(&self) -> Result<Verdicts> {
        let is_quick = self.job.quick && self.checkouts.is_some();
        let start = |mode, judge| {
            let folder = self.own_folder()?;
            let read_only = (mode == Mode::Review && !is_quick).then(|| folder.read_only());
            Spawn::start(self.spawn(mode, judge, read_only.as_ref().unwrap_or(&folder))?)
        };
        let review = self.checkouts.as_ref().map(|_| start(Mode::Review, 0)).transpose()?;
        let verify = match self.options.judges.len() as u32 {
            0 if is_quick => None,
            0 => Some(self.record("verify", verdict_of(&start(Mode::Verify, 0)?))),
            count => {
                let judges = (0..count).map(|index| start(Mode::Judge, index));
                let judges: Vec<Child> = judges.collect::<Result<_>>()?;
                let votes = judges.iter().map(|judge| self.record("judge", verdict_of(judge)));
                Some(majority(votes.collect()))
            }
        };
        let review = review.map(|child| (Gate::Review, self.record("review", verdict_of(&child))));
        let passes = review.as_ref().is_some_and(|(_, it)| it.verdict == Opinion::Pass);
        let verify = verify.or(passes.then(Verdict::pass));
        Ok(verify.map(|verdict| (Gate::Verify, verdict)).into_iter().chain(review).collect())
    }

    /// A checkout that no other check has written to or will read. A verifier may build there,
    /// but never writes in the user's folder.
    fn own_folder(&self) -> Result<Worktree> {
        match &self.checkouts {
            Some(it) => it.executor.ready_checkout(&it.whole, &self.job.card.folder()),
            None => Ok(self.worktree.read_only()),
        }
    }

    fn spawn(&self, mode: Mode, judge: u32, worktree: &Worktree) -> Result<Spawn> {
        let mut job = CheckJob { mode, judge, ..self.job.clone() };
        if let Some(it) = self.checkouts.as_ref().filter(|_| !worktree.is_read_only()) {
            job.notes = it.executor.advice(worktree, &it.whole, &job.card.folder())?;
        }
        let spawn = Spawn::new("verifier", &crate::json::text(&job)?);
        spawn.ticket(self.ticket);
        spawn.worktree(worktree);
        spawn.deadline_ms(((self.options.deadline_min + 1.0) * 60_000.0) as u64);
        Ok(spawn)
    }

    fn record(&self, mode: &str, verdict: Verdict) -> Verdict {
        let (round, attempt) = (self.job.round, self.job.attempt);
        let data = json!({
            "mode": mode, "round": round, "attempt": attempt,
            "verdict": verdict.verdict, "reasons": verdict.reasons, "checks": verdict.checks,
        });
        log::evidence("verdict", &data.to_string());
        verdict
    }
}

/// Waits for a verifier. One that does not return a verdict has not passed anything.
fn verdict_of(child: &Child) -> Verdict {
    tasks::wait(&[child], WAIT_MS);
    match child.ending().unwrap_or_else(|| child.stop()) {
        Ending::Returned(json) => {
            let document: Value = serde_json::from_str(&json).unwrap_or_default();
            let halted = document["halted"].as_str().map(str::to_owned);
            Verdict { halted, ..Verdict::from_reply(Some(&json), None) }
        }
        Ending::Failed(why) | Ending::Other(why) => {
            Verdict::unsure(format!("the verifier failed: {why}"))
        }
        Ending::TimedOut => Verdict::unsure("the verifier did not end in time"),
        Ending::Stopped | Ending::Stuck => Verdict::unsure("the verifier was stopped"),
    }
}

/// The opinion of more than half of all judges, with their reasons.
fn majority(votes: Vec<Verdict>) -> Verdict {
    let count = |opinion| votes.iter().filter(|vote| vote.verdict == opinion).count();
    let winner = [Opinion::Pass, Opinion::Fail]
        .into_iter()
        .find(|&opinion| 2 * count(opinion) > votes.len());
    let (passes, fails) = (count(Opinion::Pass), count(Opinion::Fail));
    let split = format!("no majority of {} judges: {passes} pass, {fails} fail", votes.len());
    let mut verdict = match winner {
        Some(verdict) => Verdict { verdict, ..Verdict::default() },
        None => Verdict::unsure(split),
    };
    for vote in votes.into_iter().filter(|vote| winner.is_none_or(|winner| vote.verdict == winner))
    {
        verdict.reasons.extend(vote.reasons);
        verdict.new_items.extend(vote.new_items);
        verdict.loose_ends.extend(vote.loose_ends);
        verdict.halted = verdict.halted.or(vote.halted);
    }
    verdict
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_majority_is_more_than_half_of_all_judges() {
        let (pass, fail, unsure) =
            (Verdict::pass, || Verdict::fail("wrong"), || Verdict::unsure("no idea"));
        assert_eq!(majority(vec![pass(), fail(), pass()]), pass());
        assert_eq!(majority(vec![fail(), fail(), pass()]).reasons, ["wrong", "wrong"]);
        assert_eq!(majority(vec![pass(), fail()]).verdict, Opinion::Unsure);
        assert_eq!(majority(vec![pass(), unsure(), unsure()]).verdict, Opinion::Unsure);
    }
}
