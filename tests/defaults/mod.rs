//! With default settings nothing leaks, nothing is lost, and nothing is spent or merged without
//! consent. Every secret is made up, and every target is a file or a loopback port of the test's own.

mod consent;
mod home;
mod hooks;
mod limits;
mod mirrors;
mod network;
pub mod registries;
mod run_worktree;
mod secrets;
mod work;

use crate::support::{Project, json, python};

const SECRET: &str = "made-up-4711-not-a-real-one";
const ONCE: [&str; 2] = ["--max-rounds=1", "--attempts=1"];

impl Project {
    /// Plans the ticket `name`, whose `code` agent also runs `sh`.
    fn ticket_that_runs(&mut self, name: &str, sh: &str) -> &mut serde_json::Value {
        self.ticket(name);
        let module = format!("{name}.py");
        self.agent(name, "code", json!([{ "write": { module: python::module(1) }, "sh": sh }]));
        self.plan["ticket"].as_array_mut().unwrap().last_mut().unwrap()
    }

    /// The path of a file in which confined processes can leave what they see.
    pub fn sight(&self) -> String {
        self.outbox.join("seen").display().to_string()
    }

    pub fn seen(&self) -> String {
        std::fs::read_to_string(self.sight()).unwrap()
    }
}
