//! What an attempt asks of the world, done on the real host.

use deepwork_proof::excerpt::{around_failure, list};
use deepwork_proof::gates::{Finding, Remedy};
use deepwork_proof::packages::take_suite;
use deepwork_proof::values::Values;
use deepwork_sdk::Result;
use deepwork_sdk::documents::{Status, Work};
use deepwork_sdk::host::{agent, log, tasks};
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::{GateResult, TicketReport, fingerprint};
use deepwork_sdk::plan::{Card, Tier};
use deepwork_sdk::prompt::shorten;

use super::check::{self, Check};
use super::dev::DevTicket;
use super::evidence::record_gate;
use super::handles::Handles;
use super::plain;
use super::prompts::{Briefing, Prompter};
use crate::attempts::{
    Attempt, Effects, Evidence, Gated, Phase, ProvedCommit, TicketText, TicketType, Verdicts,
};

/// What a comment may hold of an attempt's reasons.
const COMMENT_BYTES: usize = 8000;

pub fn read_work(reply: agent::Reply) -> Work {
    let failure = reply.failure().map(|why| format!("{why}\n{}", around_failure(&reply.output())));
    Work::from_reply(reply.document().as_deref(), failure.as_deref().map(str::trim_end))
}

pub struct HostEffects<'a> {
    pub handles: &'a Handles<'a>,
    /// Opened by the first step that needs git.
    dev: Option<DevTicket<'a>>,
    prompter: Prompter,
}

impl<'a> HostEffects<'a> {
    pub fn new(handles: &'a Handles<'a>) -> Self {
        Self { handles, dev: None, prompter: Prompter::default() }
    }

    pub fn dev(&mut self, attempt: &Attempt) -> Result<&mut DevTicket<'a>> {
        let dev = match self.dev.take() {
            Some(dev) => dev,
            None => DevTicket::open(self.handles, &attempt.card)?,
        };
        Ok(self.dev.insert(dev))
    }

    pub fn ask_agent(
        &mut self,
        phase: Phase,
        attempt: &Attempt,
        mut briefing: Briefing,
    ) -> Result<agent::Reply> {
        let Handles { job, worktree, .. } = self.handles;
        let writes = job.tier == Tier::Impl
            && (attempt.ticket_type.commits() || attempt.ticket_type == TicketType::Plain);
        let read_only = (!writes).then(|| worktree.read_only());
        if !writes {
            briefing.notes.push("It is read-only: read and report.".into());
        }
        let request = self.prompter.phase(job, phase, attempt, &briefing)?;
        request.position(job.round.max(1), attempt.number);
        request.tier(job.tier.name());
        log::progress(phase.as_ref());
        agent::Phase::run(request, read_only.as_ref().unwrap_or(worktree))
    }

    /// Keeps the files of a dev ticket's agent, whatever became of it, and returns what others may
    /// read of its document.
    pub fn take_work(
        &mut self,
        phase: Phase,
        attempt: &Attempt,
        work: Result<Work>,
    ) -> Result<Work> {
        let dev = self.dev(attempt)?;
        dev.after(phase, attempt, work.as_ref().ok())?;
        let refused = dev.refused()?;
        let mut hidden = Values::default();
        if attempt.writes_red(phase) {
            dev.workspace.wipe()?;
            hidden = dev.workspace.hidden_values(&attempt.card)?;
        }
        let work = work?;
        if work.status == Status::Done && !refused.is_empty() {
            return Ok(Work { status: Status::Failed, summary: list(refused), ..work });
        }
        let (summary, question) = (hidden.hide(&work.summary), hidden.hide(&work.question));
        if attempt.writes_red(phase) {
            dev.workspace.state.tests_summary.clone_from(&summary);
        }
        Ok(Work { summary, question, ..work })
    }
}

impl Effects for HostEffects<'_> {
    fn read_ticket(&mut self) -> Result<Result<TicketText, String>> {
        let Handles { job, ticket, .. } = self.handles;
        let fields = ticket.read()?;
        let title = fields.title();
        let commits = TicketType::of(job, &Card::default()).is_ok_and(TicketType::commits);
        let parse = if commits { Card::parse_dev } else { Card::parse };
        let mut card = match parse(&title, &fields.description()) {
            Ok(card) => Card { id: fields.item().unwrap_or_default(), tier: job.tier, ..card },
            Err(fault) => return Ok(Err(fault.to_string())),
        };
        if commits {
            take_suite(&mut card, &job.commands.all());
        }
        let requirements = self.handles.requirements()?;
        let fingerprint = Some(fingerprint(&title, &fields.description(), &requirements));
        Ok(Ok(TicketText { card, requirements, fingerprint }))
    }

    fn has_tests(&mut self, attempt: &Attempt) -> Result<bool> {
        Ok(self.dev(attempt)?.has_tests(attempt))
    }

    fn run_phase(&mut self, phase: Phase, attempt: &Attempt) -> Result<Work> {
        let handles @ Handles { job, worktree, .. } = self.handles;
        if attempt.ticket_type.commits() {
            let briefing = self.dev(attempt)?.before(phase, attempt)?;
            let work = self.ask_agent(phase, attempt, briefing).map(read_work);
            return self.take_work(phase, attempt, work);
        }
        let mut ask = || self.ask_agent(phase, attempt, Briefing::default()).map(read_work);
        let writes = attempt.ticket_type == TicketType::Plain
            && job.tier == Tier::Impl
            && !worktree.is_read_only();
        if writes { plain::watch(handles, &attempt.card.files, ask) } else { ask() }
    }

    fn are_held_out_tests_spent(&mut self, attempt: &Attempt) -> Result<bool> {
        Ok(self.dev(attempt)?.workspace.state.held_out.is_revealed)
    }

    fn add_held_out(&mut self, attempt: &Attempt) -> Gated<Option<ProvedCommit>> {
        self.dev(attempt)?.add_held_out(attempt)
    }

    fn prove_red(&mut self, attempt: &Attempt) -> Gated<()> {
        self.dev(attempt)?.prove_red(attempt)
    }

    fn prove_commit(&mut self, attempt: &Attempt) -> Gated<ProvedCommit> {
        self.dev(attempt)?.prove_commit(attempt)
    }

    fn take_evidence(&mut self) -> Evidence {
        self.dev.as_mut().map(DevTicket::take_evidence).unwrap_or_default()
    }

    fn check(&mut self, attempt: &Attempt, work: &Work, verify: bool) -> Result<Verdicts> {
        let Handles { job, ticket, worktree, .. } = self.handles;
        if !verify && tasks::checks().is_empty() {
            return Ok(Vec::new());
        }
        log::progress("check");
        let mut check_job = check::job(job, attempt, work)?;
        let checkouts = match self.dev.as_ref().filter(|_| attempt.ticket_type.commits()) {
            Some(dev) => Some(dev.hand_over(&mut check_job)?),
            None => {
                plain::show(self.handles, &mut check_job)?;
                None
            }
        };
        let read_only = (job.tier == Tier::Worker).then(|| worktree.read_only());
        let worktree = read_only.as_ref().unwrap_or(worktree);
        let check = Check { ticket, options: &job.options, job: check_job, worktree, checkouts };
        let mut verdicts = check.run(verify)?;
        if let Some(dev) = &mut self.dev {
            dev.workspace.hide_values_in(&mut verdicts, &attempt.card)?;
        }
        Ok(verdicts)
    }

    fn rejected(
        &mut self,
        attempt: &Attempt,
        report: &TicketReport,
        finding: Option<&Finding>,
    ) -> Result<()> {
        let Handles { job, ticket, .. } = self.handles;
        let reasons = report.reasons.join("\n");
        let headline = match finding {
            Some(finding) => {
                record_gate(job, attempt, finding);
                if let Some(dev) = &mut self.dev {
                    dev.workspace.refuse(&finding.files)?;
                }
                let how = match finding.result {
                    GateResult::CouldNotRun => "could not run in",
                    _ => "stopped",
                };
                format!("the {} gate {how} attempt {}", finding.gate, attempt.number)
            }
            None => format!("attempt {} failed", attempt.number),
        };
        let first_line = reasons.lines().next().unwrap_or_default();
        log::say(&format!("{headline}: {}", shorten(first_line, 400)));
        let reasons = shorten(&reasons, COMMENT_BYTES);
        ticket.comment(&format!("round {}: {headline}: {reasons}", job.round))
    }

    fn store_remedy(&mut self, reasons: &[String], remedy: Remedy) -> Result<()> {
        self.dev.as_mut().map_or(Ok(()), |dev| dev.workspace.store_remedy(reasons, remedy))
    }

    fn stored_remedy(&mut self, attempt: &Attempt) -> Result<Option<Remedy>> {
        Ok(self.dev(attempt)?.workspace.stored_remedy(&attempt.reasons))
    }

    fn park(&mut self) -> Result<Option<CommitId>> {
        self.dev.as_mut().map_or(Ok(None), |dev| dev.workspace.park())
    }
}
