//! What is too long for a prompt reaches every kind of agent whole, as a file.

use super::assert_says;
use crate::support::{Project, Value, json};

/// One line of 290 kB, in which no part is like another.
fn long_text() -> String {
    (0..50_000).map(|number| number.to_string()).collect::<Vec<_>>().join(" ")
}

fn with_a_long_design() -> Project {
    let mut project = Project::with_a_study();
    project.plan["design"] = long_text().into();
    project
}

impl Project {
    /// A step that tries to spoil the attachments, and then copies them to the outbox as `name`.
    fn copying_attachments(&self, name: &str) -> Value {
        let copy = self.outbox.join(name);
        let files = "\"$DEEPWORK_ATTACHMENTS\"/*.md";
        let sh = format!("truncate -s 0 {files} 2>/dev/null; cat {files} > {}", copy.display());
        json!([{ "sh": sh }])
    }

    #[track_caller]
    fn assert_copied_whole(&self, name: &str) {
        let copy = std::fs::read_to_string(self.outbox.join(name)).unwrap();
        assert!(copy.contains(&long_text()), "{name} got {} bytes", copy.len());
    }
}

#[test]
fn a_program_gets_a_long_card_in_each_phase_and_the_run_replays() {
    let mut project = Project::with_a_study();
    project.plan["ticket"][0]["deliverable"] = long_text().into();
    for phase in ["work", "verify"] {
        project.agent("study", phase, project.copying_attachments(phase));
    }
    let report = project.run(&[], 0);

    for phase in ["work", "verify"] {
        project.assert_copied_whole(phase);
        let prompt = &project.prompts("study", phase)[0];
        assert!(prompt.len() < 10_000);
        let path = prompt.split('`').find(|part| part.starts_with('/') && part.ends_with(".md"));
        assert!(!std::fs::exists(path.unwrap()).unwrap(), "it outlived its phase");
    }
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    assert_says(project.log(&report), " 25000 25001 ");
    let replay = format!("replay:{}", project.recording(&report).display());
    assert_eq!(project.run(&["--agent", &replay], 0).outcomes(), ["verified"]);
}

#[test]
fn the_planner_gets_a_long_brief() {
    let mut project = Project::with_a_study();
    let found =
        json!({ "status": "done", "new_items": [{ "title": "More", "brief": long_text() }] });
    project.agent("study", "work", json!([{ "document": found }]));
    let mut plan = project.copying_attachments("plan");
    let card = json!({ "id": "more", "title": "More", "deliverable": "More", "tier": "worker" });
    plan[0]["document"] = json!({ "ticket": [card] });
    project.agent("*", "plan", plan);
    project.run(&["--synthesize=off"], 0);
    project.assert_copied_whole("plan");
}

#[test]
fn an_acp_agent_gets_a_long_design() {
    let mut project = with_a_long_design();
    let command = project.acp_command(&json!({ "work": project.copying_attachments("work") }));
    project.install("codex-acp", &format!("exec {command}"));
    project.run_once(&["--agent", "codex"], 0);
    project.assert_copied_whole("work");
}

#[test]
#[cfg(feature = "model")]
fn a_model_reads_a_long_design_page_by_page() {
    let mut project = with_a_long_design();
    let read = |page| json!(["read", { "path": "ATTACHED", "skip_bytes": page * 32_000 }]);
    let script = json!({ "work": [{ "calls": Vec::from_iter((0..10).map(read)) }] });
    let server = super::server::Server::start(&mut project, script);
    project.configure("[providers.openai]\ncontext_tokens = 1000000");
    project.run_once(&server.flags("model:openai/m"), 0);

    let pages = super::worker::results(&server, "work");
    assert_says(&pages[0], "Read on with first_line 1 and skip_bytes 32000");
    let read: String = pages.iter().filter_map(|page| page.lines().next()).collect();
    assert!(read == long_text());
}
