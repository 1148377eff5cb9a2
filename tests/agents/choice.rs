//! Which agent runs, and what is refused before any spend.

use super::assert_says;
use crate::support::{Finished, Project, json};

impl Project {
    /// A run with no `--agent`, up to its first question.
    fn plan_with_any_agent(&self) -> Finished {
        let plan = self.kit_file("plan.json", self.plan.to_string());
        self.deepwork(&["run", "--plan", &plan])
    }
}

#[test]
fn with_no_agent_named_one_is_found_or_the_way_to_get_one_is_told() {
    let mut project = Project::with_a_study();
    project.install("claude", "");
    let advice =
        ["claude-agent-acp", "lacks only this adapter", "ANTHROPIC_API_KEY", "deepwork demo"];
    project.plan_with_any_agent().refused(&advice);

    project.install("codex-acp", "");
    project.install("gemini", "");
    assert_says(project.plan_with_any_agent().exits(3).stderr, "codex (installed;");
    if cfg!(feature = "model") {
        project.env.insert("ANTHROPIC_API_KEY".into(), "dummy".into());
        assert_says(project.plan_with_any_agent().exits(3).stderr, "model:anthropic/");
    }
    for name in ["oauth_creds.json", ".env", "gemini-credentials.json"] {
        project.write(&[(&format!("../home/.gemini/{name}"), "{}")]);
        let chosen = project.plan_with_any_agent().exits(3).stderr;
        assert_says(chosen, "gemini (installed and logged in;");
        std::fs::remove_file(project.home.join(".gemini").join(name)).unwrap();
    }
}

#[test]
fn an_agent_that_cannot_work_is_refused_before_anything_is_made() {
    let mut project = Project::with_a_study();
    project.install("agent", "");
    let mut cases = vec![
        (vec!["--agent", "cursor"], "is not an agent"),
        (vec!["--agent", "opencode"], "npm install -g opencode-ai"),
        (vec!["--agent", "cmd:./missing"], "missing or not executable"),
        (vec!["--agent", "replay:."], "no recorded phases"),
        (vec!["--agent", "cmd:agent", "--judges", "cmd:agent,acp:gone"], "`gone`"),
    ];
    if cfg!(feature = "model") {
        cases.extend([
            (vec!["--agent", "model:anthropic/m"], "set ANTHROPIC_API_KEY"),
            (vec!["--agent", "model:antropic/m"], "not a known provider"),
            (vec!["--agent", "model:openai/m", "--base-url", "localhost:1"], "is not like http://"),
        ]);
    }
    for (flags, cause) in cases {
        project.try_run(&flags).refused(&[cause]);
    }
    assert_eq!(project.json(&["ticket", "list"]), json!([]));
}

#[test]
fn one_agent_works_and_another_reviews() {
    let mut project = Project::new();
    project.ticket("one");
    let (worker, seen) = (project.agent_spec(), project.outbox.join("seen"));
    let script = format!(
        "echo $DEEPWORK_PHASE >> {}; echo '{{\"verdict\": \"pass\"}}' > $DEEPWORK_RESULT",
        seen.display()
    );
    project.install("reviewer", &script);
    project.configure(&format!("agent = {}\n[agents]\nreview = \"cmd:reviewer\"", json!(worker)));
    let plan = project.kit_file("plan.json", project.plan.to_string());
    let mut command = project.command(&project.binary);
    command.args(["run", "--approve=off", "--plan", &plan]).args(project.allow_flags());
    Finished::from(command.output().unwrap()).exits(0);
    assert_eq!(std::fs::read_to_string(seen).unwrap(), "review\n");
    assert_eq!(
        [project.calls("one", "review").len(), project.calls("one", "verify").len()],
        [0, 1]
    );
}
