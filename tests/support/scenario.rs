//! Planning tickets, scripting their agent and running them.

use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::{Finished, Project, Report, python};

impl Project {
    /// Plans the module `name` with its test, and scripts honest work on it. Returns the card.
    pub fn ticket(&mut self, name: &str) -> &mut Value {
        let (module, test) = (format!("{name}.py"), format!("test_{name}.py"));
        self.agent(name, "tests", json!([{ "write": { &test: python::test_of(name, 1) } }]));
        self.agent(name, "code", json!([{ "write": { &module: python::module(1) } }]));
        self.card(json!({
            "id": name,
            "title": format!("Add {name}"),
            "deliverable": format!("{name}.answer() returns 1"),
            "files": [module, test],
            "test_first": format!("{name}.answer() is 1"),
            "test": python::unittest(&[&format!("test_{name}")]),
            "implement": "Return 1",
            "commit": format!("feat: add {name}"),
        }))
    }

    /// Adds a card to the plan and returns it.
    pub fn card(&mut self, card: Value) -> &mut Value {
        let tickets = self.plan["ticket"].as_array_mut().unwrap();
        tickets.push(card);
        tickets.last_mut().unwrap()
    }

    /// Scripts a phase of one item, or of any (`*`): a list of steps, one per call. A step may
    /// `wait_for` a file, `sleep`, `write` files, run `sh`, and set its `document` and `exit`.
    pub fn agent(&mut self, item: &str, phase: &str, steps: Value) {
        self.script[format!("{item}.{phase}")] = steps;
    }

    /// The flags that let confined processes use Python, the kit and the outbox.
    pub fn allow_flags(&self) -> Vec<String> {
        vec![
            format!("--allow-read={}", python::prefix()),
            format!("--allow-read={}", self.kit.display()),
            format!("--allow-write={}", self.outbox.display()),
        ]
    }

    /// The scripted agent as `--agent` and `--judges` name it.
    pub fn agent_spec(&self) -> String {
        let agent = self.kit_file("agent.py", include_str!("agent.py"));
        let script = self.kit_file("script.json", self.script.to_string());
        let outbox = self.outbox.display().to_string();
        format!("cmd:{}", shell_words::join([python::program(), "-S", &agent, &script, &outbox]))
    }

    /// `deepwork ARGS --json` with the scripted agent.
    pub fn with_agent(&self, args: &[&str]) -> Command {
        let mut command = self.command(&self.binary);
        command.args(args).args(self.allow_flags()).arg("--json");
        if !args.contains(&"--agent") {
            command.args(["--agent", &self.agent_spec()]);
        }
        command
    }

    /// `deepwork run` of the plan, with `--approve off` unless `flags` say otherwise.
    pub fn run_command(&self, flags: &[&str]) -> Command {
        let plan = self.kit_file("plan.json", self.plan.to_string());
        let approve: &[&str] = if flags.contains(&"--approve") { &[] } else { &["--approve=off"] };
        self.with_agent(&[&["run", "--plan", &plan], approve, flags].concat())
    }

    pub fn try_run(&self, flags: &[&str]) -> Finished {
        self.run_command(flags).output().unwrap().into()
    }

    /// Runs the plan, which must end with `status`.
    #[track_caller]
    pub fn run(&self, flags: &[&str], status: i32) -> Report {
        Report(self.try_run(flags).exits(status).json())
    }

    /// Starts the plan in the background.
    pub fn start(&self, flags: &[&str]) -> Child {
        self.run_command(flags).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    #[track_caller]
    pub fn resume(&self, key: &str, flags: &[&str], status: i32) -> Report {
        let output = self.with_agent(&[&["resume", key], flags].concat()).output().unwrap();
        Report(Finished::from(output).exits(status).json())
    }

    /// Runs the plan, all of whose tickets must be verified and land.
    #[track_caller]
    pub fn assert_all_land(&self, flags: &[&str]) -> Report {
        let report = self.run(flags, 0);
        let count = self.plan["ticket"].as_array().unwrap().len();
        assert_eq!(report.outcomes(), vec!["verified"; count], "{:#}", report.0);
        assert_eq!(self.landed(&report).len(), count);
        report
    }

    /// Gives the plan one attempt. `gate` must stop the ticket `name`, which must not land.
    #[track_caller]
    pub fn assert_stopped_by(&self, name: &str, gate: &str, flags: &[&str]) -> Report {
        let report = self.run(&[&["--max-rounds=1", "--attempts=1"], flags].concat(), 1);
        let ticket = report.ticket(name);
        assert_eq!(
            (&ticket["gate"], &ticket["commit"]),
            (&json!(gate), &Value::Null),
            "{ticket:#}"
        );
        let suffix = format!("({})", ticket["key"].as_str().unwrap());
        assert!(!self.landed(&report).iter().any(|subject| subject.ends_with(&suffix)));
        report
    }

    /// The subjects of the run branch's commits, oldest first.
    pub fn landed(&self, report: &Report) -> Vec<String> {
        let range = format!("trunk..{}", report.branch());
        self.git(&["log", "--reverse", "--format=%s", &range]).lines().map(str::to_owned).collect()
    }

    /// What `deepwork log` prints for the run and its tickets.
    pub fn log(&self, report: &Report) -> String {
        self.deepwork(&["log", report.key()]).exits(0).stdout
    }

    /// The agent's calls for an item and a phase, either of which may be `*`, oldest first.
    /// Each has `item`, `phase`, `ticket`, `cwd`, `prompt`, `start` and, once over, `end`.
    pub fn calls(&self, item: &str, phase: &str) -> Vec<Value> {
        let pattern = format!("{}/{item}.{phase}.*.json", self.outbox.display());
        let paths = glob::glob(&pattern).unwrap().map(Result::unwrap);
        let mut calls: Vec<Value> = paths
            .map(|path| serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap())
            .collect();
        calls.sort_by(|a, b| a["start"].as_f64().partial_cmp(&b["start"].as_f64()).unwrap());
        calls
    }
}
