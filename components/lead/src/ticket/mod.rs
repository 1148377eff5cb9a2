//! The effects of a ticket's attempts on the real host.

mod dev;

use deepwork_proof::excerpt::{around_failure, list};
use deepwork_proof::gates::Finding;
use deepwork_sdk::documents::{Status, Verdict, Work};
use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::host::git::Repository;
use deepwork_sdk::host::kanban::Ticket;
use deepwork_sdk::host::state::Scope;
use deepwork_sdk::host::{agent, log, tasks};
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::{CheckJob, Gate, GateResult, TicketJob, TicketReport, fingerprint};
use deepwork_sdk::plan::{Card, Tier};
use deepwork_sdk::prompt::shorten;
use deepwork_sdk::{Result, Task};
use serde_json::json;

use crate::attempts::{self, Attempt, Brief, Effects, Gated, Phase, Proved, Seen, Shape};
use crate::check::Check;
use crate::{given, plain, prompts};
use dev::Dev;

/// What a comment may hold of an attempt's reasons.
const COMMENT_BYTES: usize = 8000;

pub fn work(task: &Task, job: &TicketJob) -> Result<TicketReport> {
    let handles = Handles {
        task,
        job,
        ticket: given(task.ticket(), "a ticket")?,
        worktree: given(task.worktree(), "a worktree")?,
        repository: task.repository(),
        scope: task.scope(),
    };
    attempts::work_ticket(job, &mut Live { handles: &handles, dev: None })
}

struct Handles<'a> {
    task: &'a Task,
    job: &'a TicketJob,
    ticket: Ticket,
    worktree: Worktree,
    repository: Option<Repository>,
    scope: Option<Scope>,
}

struct Live<'a> {
    handles: &'a Handles<'a>,
    /// Opened by the first step that needs git.
    dev: Option<Dev<'a>>,
}

impl<'a> Live<'a> {
    fn dev(&mut self, attempt: &Attempt) -> Result<&mut Dev<'a>> {
        let dev = match self.dev.take() {
            Some(dev) => dev,
            None => Dev::open(self.handles, &attempt.card)?,
        };
        Ok(self.dev.insert(dev))
    }

    fn ask_agent(&self, phase: Phase, attempt: &Attempt, mut notes: Vec<String>) -> Result<Work> {
        let Handles { job, worktree, .. } = self.handles;
        let writes =
            job.tier == Tier::Impl && (attempt.shape.commits() || attempt.shape == Shape::Plain);
        let read_only = (!writes).then(|| worktree.read_only());
        if !writes {
            notes.push("It is read-only: read and report.".into());
        }
        let request = prompts::prompt(job, phase, attempt, &notes).phase(phase.name())?;
        request.position(job.round.max(1), attempt.number);
        request.tier(job.tier.name());
        log::progress(phase.name());
        let reply = agent::Phase::run(request, read_only.as_ref().unwrap_or(worktree))?;
        let failure =
            reply.failure().map(|why| format!("{why}\n{}", around_failure(&reply.output())));
        Ok(Work::from_reply(reply.document().as_deref(), failure.as_deref().map(str::trim_end)))
    }
}

impl Effects for Live<'_> {
    fn read_brief(&mut self) -> Result<std::result::Result<Brief, String>> {
        let Handles { job, ticket, .. } = self.handles;
        let fields = ticket.read()?;
        let title = fields.title();
        let commits = Shape::of(job, &Card::default()).commits();
        let parse = if commits { Card::parse_dev } else { Card::parse };
        let mut card = match parse(&title, &fields.description()) {
            Ok(card) => Card { id: fields.item().unwrap_or_default(), tier: job.tier, ..card },
            Err(fault) => return Ok(Err(fault.to_string())),
        };
        if commits && card.test.is_empty() {
            card.test = job.commands.suite.clone().unwrap_or_default();
        }
        let by_people = ticket.comments()?.into_iter().filter(|comment| !comment.automatic);
        let requirements: Vec<String> = by_people.map(|comment| comment.body).collect();
        let fingerprint = Some(fingerprint(&title, &fields.description(), &requirements));
        Ok(Ok(Brief { card, requirements, fingerprint }))
    }

    fn has_tests(&mut self, attempt: &Attempt) -> Result<bool> {
        Ok(self.dev(attempt)?.has_tests(&attempt.card))
    }

    fn run_phase(&mut self, phase: Phase, attempt: &Attempt) -> Result<Work> {
        let Handles { task, job, worktree, .. } = self.handles;
        if attempt.shape == Shape::Plain && job.tier == Tier::Impl && !worktree.is_read_only() {
            let ask = || self.ask_agent(phase, attempt, Vec::new());
            return plain::watch(task, &attempt.card.files, ask);
        }
        if !attempt.shape.commits() {
            return self.ask_agent(phase, attempt, Vec::new());
        }
        let notes = self.dev(attempt)?.before(phase, attempt)?;
        let work = self.ask_agent(phase, attempt, notes);
        // Whatever became of the agent, its files are kept.
        let refused = self.dev(attempt)?.after(phase, attempt, work.as_ref().ok())?;
        work.map(|work| match work.status {
            Status::Done if !refused.is_empty() => {
                Work { status: Status::Failed, summary: list(refused), ..work }
            }
            _ => work,
        })
    }

    fn prove_red(&mut self, attempt: &Attempt) -> Gated<()> {
        self.dev(attempt)?.prove_red(attempt)
    }

    fn prove_commit(&mut self, attempt: &Attempt) -> Gated<Proved> {
        self.dev(attempt)?.prove_commit(attempt)
    }

    fn take_seen(&mut self) -> Seen {
        self.dev.as_mut().map(Dev::take_seen).unwrap_or_default()
    }

    fn check(
        &mut self,
        attempt: &Attempt,
        work: &Work,
        verify: bool,
    ) -> Result<Vec<(Gate, Verdict)>> {
        let Handles { job, ticket, worktree, .. } = self.handles;
        if !verify && tasks::checks().is_empty() {
            return Ok(Vec::new());
        }
        log::progress("check");
        let mut check_job = CheckJob {
            goal: job.goal.clone(),
            verifier: job.options.verifier.clone(),
            round: job.round,
            attempt: attempt.number,
            card: attempt.card.clone(),
            requirements: attempt.requirements.clone(),
            work: work.clone(),
            inputs: job.inputs.clone(),
            ..CheckJob::default()
        };
        let bench = match self.dev.as_ref().filter(|_| attempt.shape.commits()) {
            Some(dev) => Some(dev.hand_over(&mut check_job)?),
            None => {
                plain::show(self.handles.task, &mut check_job)?;
                None
            }
        };
        let read_only = (job.tier == Tier::Worker).then(|| worktree.read_only());
        let worktree = read_only.as_ref().unwrap_or(worktree);
        Check { ticket, options: &job.options, job: check_job, worktree, bench }.run(verify)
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
                    dev.refuse(&finding.files)?;
                }
                let how = match finding.result {
                    GateResult::CouldNotRun => "could not run in",
                    _ => "stopped",
                };
                format!("the {} gate {how} attempt {}", finding.gate.name(), attempt.number)
            }
            None => format!("attempt {} failed", attempt.number),
        };
        log::say(&format!(
            "{headline}: {}",
            shorten(reasons.lines().next().unwrap_or_default(), 400)
        ));
        ticket.comment(&format!(
            "round {}: {headline}: {}",
            job.round,
            shorten(&reasons, COMMENT_BYTES)
        ))
    }

    fn park(&mut self) -> Result<Option<CommitId>> {
        self.dev.as_mut().map_or(Ok(None), Dev::park)
    }
}

/// Keeps what a gate saw.
fn record_gate(job: &TicketJob, attempt: &Attempt, finding: &Finding) {
    let data = json!({
        "gate": finding.gate, "round": job.round, "attempt": attempt.number,
        "result": finding.result, "passed": finding.result.passes(),
        "summary": finding.summary, "output": finding.output, "files": finding.files,
    });
    log::evidence("gate", &data.to_string());
}
