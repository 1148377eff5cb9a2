//! What an earlier release has stored, and what a later one may add.

use deepwork_orchestrator::host::{Edit, Lane};
use deepwork_orchestrator::orchestrate;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::{Report, RunEnd, RunJob};
use deepwork_sdk::options::Options;
use fastrand::Rng;
use serde_json::json;

use crate::git::RUN_BRANCH;
use crate::world::{Sim, World};

const FIX: &str = "Fix: test_a (failing since round 1)";
const RUN: &str = r#"{"stage":"approved","flow":"dev","design":"",
  "commands":{"setup":[],"suite":["suite"],"lint":[]},"question":null,"decisions":[],
  "draft":null,"replans_seen":0,"description":"","branch":"deepwork/run","synced":"0",
  "baseline":null,"suite":null,"failing":["test_a"],"flaky":[],
  "fixes":[["Fix: test_a (failing since round 1)",["test_a"]]],"round":1,"critic_due":false,
  "review":[],"loose_ends":["Tidy up"],"plan_changes":[],"ended":null,"offer_open":false,
  "gone":null}"#;
const TICKET: &str = r#"{"dispatches":1,"round":1,"dispatched_card":"Look","base":null,
  "landing":null,"commit":null,"earlier_work":null,"told_assignee":"","report":{}}"#;

/// As the first release left it: with a `Fix:` ticket, a loose end, and a lead that has just ended.
fn killed_run() -> (Sim, RunJob) {
    let options = Options { approve: false, critic: false, max_items: 3, ..Options::default() };
    let mut world = World::new(Rng::with_seed(0), Default::default(), options.clone(), false);
    (world.calm, world.obstructed) = (u32::MAX, false);
    for (title, card, lane) in [
        ("The run", "", Lane::InProgress),
        (FIX, "Files: **\nRun: suite", Lane::Todo),
        ("Tidy up", "", Lane::Backlog),
        ("Survey", "Look", Lane::InProgress),
    ] {
        let (title, description) = (Some(title.into()), Some(card.into()));
        let position = Some((lane, None));
        world.add_ticket(Edit { title, description, position, ..Edit::default() }).unwrap();
    }
    world.git.branches.insert(RUN_BRANCH.into(), CommitId("0".into()));
    let ending = r#"{"returned":{"outcome":"verified"}}"#;
    let documents = [("run", RUN), ("ticket.KAN-4", TICKET), ("ending.KAN-4.1", ending)];
    world.state.extend(documents.map(|(name, json)| (name.into(), json.into())));
    (Sim::new(world), RunJob { options, resumed: true, ..RunJob::default() })
}

fn report(sim: &Sim, job: RunJob) -> Report {
    match orchestrate(sim, job).unwrap() {
        RunEnd::Ran(report) => *report,
        RunEnd::Refused { refused } => panic!("refused: {refused}"),
    }
}

#[test]
fn fixes_and_loose_ends_that_were_stored_by_title_resume_and_can_be_retitled() {
    let (sim, job) = killed_run();
    let options = Options { plan_only: true, ..job.options.clone() };
    report(&sim, RunJob { options, ..job.clone() });
    sim.world().tickets[1].ticket.title = "Mend it".into();
    sim.world().tickets[2].ticket.title = "Some day".into();
    let report = report(&sim, job);
    assert!(sim.world().met.contains("a fix"), "no lead was told of the failures");
    assert!(report.text.contains("## Loose ends\n\n- KAN-3 Some day\n"), "{}", report.text);
}

#[test]
fn what_a_lead_adds_to_its_report_reaches_the_runs() {
    let (sim, job) = killed_run();
    let gates = json!([{"gate": "licence", "result": "held", "summary": "", "spdx": ["MIT"]}]);
    let returned = json!({"outcome": "verified", "gates": gates, "risk": 2, "title": "Forged"});
    sim.world().state.insert("ending.KAN-4.1".into(), json!({ "returned": returned }).to_string());
    let ticket = &json!(report(&sim, job))["tickets"][1];
    assert_eq!([&ticket["gates"], &ticket["risk"]], [&gates, &json!(2)]);
    assert_eq!([&ticket["title"], &ticket["status"]], ["Survey", "done"]);
}

#[test]
fn an_unknown_value_of_an_option_that_steers_the_run_is_refused() {
    for option in ["flow", "isolation", "schedule", "suite_at"] {
        let job = serde_json::from_value(json!({ "options": { option: "new" } })).unwrap();
        let end = json!(orchestrate(&killed_run().0, job).unwrap());
        assert!(end["refused"].as_str().unwrap().contains(&format!("`{option}=new`")), "{end}");
    }
}
