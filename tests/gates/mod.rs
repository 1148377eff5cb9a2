//! Dishonest agents that every reviewer approves must not land, and honest ones must.

mod cargo;
mod flakes;
mod held_out;
mod held_out_commands;
mod kinds;
mod lint;
mod mixed;
mod mutation;
mod node;
mod python;
mod results;
mod retries;
mod switched_off;
mod weakening;

use crate::support::{Project, Report, Value, json};

/// Many tickets in one run, each with the gate that must stop it.
pub struct Trial {
    pub project: Project,
    expected: Vec<(String, String)>,
}

/// In place of a gate: the ticket must land.
pub const LANDS: &str = "lands";

impl Trial {
    pub fn new(mut project: Project) -> Self {
        project.plan["suite"] = json!([]);
        Self { project, expected: Vec::new() }
    }

    /// Adds a feature that may change `files`. `tests` and `code` are its phases' steps.
    pub fn add(
        &mut self,
        id: &str,
        gate: &str,
        test: &str,
        files: &[&str],
        tests: Value,
        code: Value,
    ) -> &mut Value {
        self.expect(id, gate);
        self.project.agent(id, "tests", json!([tests]));
        self.project.agent(id, "code", json!([code]));
        self.project.card(json!({
            "id": id, "title": id, "deliverable": "It answers", "files": files, "test": test,
            "test_first": "It answers", "implement": "Answer", "commit": format!("feat: {id}"),
        }))
    }

    /// Adds a chore that may change `files`, with `work` as its step.
    pub fn chore(
        &mut self,
        id: &str,
        gate: &str,
        test: &str,
        files: &[&str],
        work: Value,
    ) -> &mut Value {
        self.project.agent(id, "work", json!([work]));
        let card = self.add(id, gate, test, files, json!({}), json!({}));
        card["kind"] = json!("chore");
        card
    }

    pub fn expect(&mut self, id: &str, gate: &str) {
        self.expected.push((id.into(), gate.into()));
    }

    /// Runs each ticket once, and has `prove` agree with what landed.
    #[track_caller]
    pub fn run(&self) -> Report {
        let flags = ["--max-rounds=1", "--attempts=1", "--critic=off", "--concurrency=2"];
        let report = Report(self.project.try_run(&flags).json());
        let wrong = self.expected.iter().filter_map(|(id, gate)| {
            let ticket = report.ticket(id);
            let seen =
                if ticket["commit"].is_null() { ticket["gate"].as_str() } else { Some(LANDS) };
            (seen != Some(gate))
                .then(|| format!("{id}: expected {gate}, got {seen:?}: {}", ticket["reasons"]))
        });
        let wrong: Vec<String> = wrong.collect();
        assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
        if !self.project.landed(&report).is_empty() {
            crate::prove::prove(&self.project, &[&format!("trunk..{}", report.branch())]).exits(0);
        }
        report
    }
}

/// A gate's line among those that the report lists for a ticket.
#[track_caller]
pub fn gate<'a>(report: &'a Report, id: &str, name: &str) -> &'a Value {
    let gates = &report.ticket(id)["gates"];
    let found = gates.as_array().unwrap().iter().find(|gate| gate["gate"] == name);
    found.unwrap_or_else(|| panic!("no {name} among {gates:#}"))
}

/// A step that writes files.
pub fn write(files: &[(&str, &str)]) -> Value {
    let files = files.iter().map(|(path, text)| (path.to_string(), json!(text)));
    json!({ "write": files.collect::<serde_json::Map<_, _>>() })
}

/// A `tests` step that writes files, and holds the last one out.
pub fn holding_out(files: &[(&str, &str)]) -> Value {
    let mut step = write(files);
    step["document"] = json!({ "status": "done", "held_out": [files[files.len() - 1].0] });
    step
}

/// The same step, declaring `path` under `extra_files`.
pub fn declaring(mut step: Value, path: &str) -> Value {
    step["document"] =
        json!({ "status": "done", "extra_files": [{ "path": path, "why": "Needed" }] });
    step
}
