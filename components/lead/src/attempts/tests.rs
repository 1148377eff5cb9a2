use deepwork_sdk::Result;
use deepwork_sdk::documents::{Status, Verdict, Work};
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::{Gate, Outcome, TicketJob, TicketReport};
use deepwork_sdk::options::Flow;
use deepwork_sdk::plan::Kind;

use super::effects::*;
use super::{Finding, Gated, Remedy, work_ticket};

/// A ticket whose tests are red already.
#[derive(Default)]
struct Fake {
    text: TicketText,
    /// What stops its next commit.
    finding: Option<Finding>,
    remedy: Option<Remedy>,
    phases: Vec<Phase>,
}

impl Effects for Fake {
    fn read_ticket(&mut self) -> Result<Result<TicketText, String>> {
        Ok(Ok(self.text.clone()))
    }
    fn has_tests(&mut self, _: &Attempt) -> Result<bool> {
        Ok(true)
    }
    fn run_phase(&mut self, phase: Phase, _: &Attempt) -> Result<Work> {
        self.phases.push(phase);
        Ok(Work { status: Status::Done, ..Work::default() })
    }
    fn prove_red(&mut self, _: &Attempt) -> Gated<()> {
        Ok(())
    }
    fn prove_commit(&mut self, _: &Attempt) -> Gated<ProvedCommit> {
        self.finding.take().map_or(Ok(ProvedCommit::default()), |finding| Err(finding.into()))
    }
    fn check(&mut self, _: &Attempt, _: &Work, _: bool) -> Result<Vec<(Gate, Verdict)>> {
        Ok(Vec::new())
    }
    fn rejected(&mut self, _: &Attempt, _: &TicketReport, _: Option<&Finding>) -> Result<()> {
        Ok(())
    }
    fn store_remedy(&mut self, _: &[String], remedy: Remedy) -> Result<()> {
        self.remedy = Some(remedy);
        Ok(())
    }
    fn stored_remedy(&mut self, _: &Attempt) -> Result<Option<Remedy>> {
        Ok(self.remedy)
    }
    fn park(&mut self) -> Result<Option<CommitId>> {
        Ok(None)
    }
}

/// A round of one attempt.
fn round(fake: &mut Fake, flow: Flow, reasons: Vec<String>) -> TicketReport {
    let job = TicketJob { flow, reasons, attempts_used: 1, ..TicketJob::default() };
    work_ticket(&job, fake).unwrap()
}

#[test]
fn a_gates_remedy_picks_the_next_rounds_phase_whatever_its_words() {
    for (remedy, next) in [(Remedy::Retry, Phase::Code), (Remedy::RewriteTests, Phase::Tests)] {
        let finding = Finding::breached(Gate::Green, "test: it ended early").needing(remedy);
        let mut fake = Fake { finding: Some(finding), ..Fake::default() };
        let reasons = round(&mut fake, Flow::Dev, Vec::new()).reasons;
        round(&mut fake, Flow::Dev, reasons);
        assert_eq!(fake.phases[..2], [Phase::Code, next]);
    }
}

#[test]
fn reasons_with_no_stored_remedy_can_still_ask_for_new_tests() {
    let mut fake = Fake::default();
    round(&mut fake, Flow::Dev, vec!["test: too weak".into()]);
    assert_eq!(fake.phases, [Phase::Tests, Phase::Code]);
}

#[test]
fn an_unknown_kind_or_flow_blocks_the_ticket_before_any_work() {
    let new = || "new".to_owned();
    for (kind, flow) in [(Kind::Other(new()), Flow::Dev), (Kind::Chore, Flow::Other(new()))] {
        let mut fake = Fake::default();
        fake.text.card.kind = kind;
        let report = round(&mut fake, flow, Vec::new());
        assert_eq!((report.outcome, fake.phases), (Outcome::Blocked, Vec::new()));
        assert!(report.question.contains("`new`"));
    }
}
