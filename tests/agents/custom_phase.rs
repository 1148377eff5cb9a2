//! A lead that runs a phase of its own name, on each kind of agent.

use super::{ONE_CALL, assert_says};
use crate::support::{Finished, Project, Report, Value, json};

const LEAD: &str = concat!(
    "--component=lead=",
    env!("CARGO_MANIFEST_DIR"),
    "/../tests/components/rogue-lead.wasm"
);
const PHASE: &str = "threat-model";
const DOCUMENT: &str = r#"{"threats":2}"#;

/// The lead takes its phase's name from the title of this ticket.
fn project_with_phase(name: &str) -> Project {
    let mut project = Project::new();
    project.ticket("invent")["title"] = name.into();
    let step = json!({ "write": { "threats.md": "Two" }, "document": { "threats": 2 } });
    project.agent("invent", PHASE, json!([step]));
    project
}

/// The lead reports the document, and whether it could read the agent's file.
#[track_caller]
fn assert_worked(report: &Report) {
    assert_eq!(report.ticket("invent")["reasons"], json!([DOCUMENT, "allowed"]));
}

#[test]
fn it_takes_the_agent_of_its_name_and_is_logged_and_replayed() {
    let project = project_with_phase(PHASE);
    let agent = Value::from(project.agent_spec());
    project.configure(&format!("agent = 'cmd:false'\n[agents]\n{PHASE} = {agent}"));
    let plan = project.kit_file("plan.json", project.plan.to_string());
    let run = |flags: &[&str]| {
        let mut command = project.command(&project.binary);
        command.args(["run", "--approve=off", "--json", "--plan", &plan]).args(ONE_CALL);
        Finished::from(command.args(flags).args(project.allow_flags()).output().unwrap())
    };
    run(&[]).refused(&["`threat-model` under [agents] is no role, tier or phase"]);

    let report = Report(run(&[LEAD]).exits(1).json());
    assert_worked(&report);
    assert_says(project.log(&report), "List the threats in threats.md.");
    let recording = project.recording(&report);
    assert!(recording.join("invent.threat-model.1.json").exists());
    assert_worked(
        &project.run_once(&[LEAD, "--agent", &format!("replay:{}", recording.display())], 1),
    );
    assert_eq!(project.calls("invent", PHASE).len(), 1);

    project.configure("agent = 'cmd:false'\n[agents]\n'threat model' = 'cmd:false'");
    run(&[LEAD]).refused(&["`threat model` under [agents]"]);
}

#[test]
fn an_acp_agent_hands_in_any_object() {
    let project = project_with_phase(PHASE);
    let turn = json!({ "write": { "threats.md": "Two" }, "say": format!("Done.\n{DOCUMENT}") });
    let agent = format!("acp:{}", project.acp_command(&json!({ PHASE: [turn] })));
    assert_worked(&project.run_once(&[LEAD, "--agent", &agent], 1));
}

#[test]
#[cfg(feature = "model")]
fn a_model_hands_in_any_object() {
    let mut project = project_with_phase(PHASE);
    let steps = json!([{ "write": { "threats.md": "Two" } }, { "say": DOCUMENT }]);
    let server = super::server::Server::start(&mut project, json!({ "other": steps }));
    assert_worked(&project.run_once(&[server.flags("model:openai/m"), vec![LEAD]].concat(), 1));
}

#[test]
fn a_case_scripts_it() {
    let project = Project::outside_git();
    let case = format!(
        "goal = 'Model the threats'\nmentions = ['spoofing']\n\
         plan.ticket = [{{ id = 'invent', title = '{PHASE}', tier = 'worker' }}]\n\
         agent = [{{ ticket = 'invent', phase = '{PHASE}', document.threat = 'spoofing' }}]"
    );
    let lead = LEAD.trim_start_matches("--component=lead=");
    project.deepwork(&["component", "test", lead, &project.kit_file("case.toml", case)]).exits(0);
}

#[test]
fn a_name_that_is_unfit_for_a_file_is_refused() {
    for name in ["../up", "two words", "prüfen", &"a".repeat(41)] {
        let project = project_with_phase(name);
        let report = project.run_once(&[LEAD], 1);
        assert_says(&report.ticket("invent")["reasons"], "up to 40 letters, digits");
        assert!(project.calls("*", "*").is_empty());
    }
}
