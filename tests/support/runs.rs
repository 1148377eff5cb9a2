//! Looking at a run, and holding it at a chosen moment.

use std::path::PathBuf;
use std::process::Child;

use serde_json::json;

use super::{Finished, Project, Report, eventually};

/// Keeps an agent from going on until it is opened.
pub struct Gate(PathBuf);

impl Gate {
    pub fn open(&self) {
        std::fs::write(&self.0, "").unwrap();
    }
}

impl Report {
    /// Waits for a run in the background, which must end with `status`.
    #[track_caller]
    pub fn of(run: Child, status: i32) -> Self {
        Self(Finished::from(run.wait_with_output().unwrap()).exits(status).json())
    }

    pub fn text(&self) -> &str {
        self["text"].as_str().unwrap()
    }
}

impl Project {
    /// Has the first step of a scripted phase wait.
    pub fn hold(&mut self, item: &str, phase: &str) -> Gate {
        let path = self.kit.join(format!("{item}.{phase}.gate"));
        self.script[format!("{item}.{phase}")][0]["wait_for"] = json!(path);
        Gate(path)
    }

    pub fn await_call(&self, item: &str, phase: &str) {
        eventually(&format!("{item} is in {phase}"), || !self.calls(item, phase).is_empty());
    }

    #[track_caller]
    pub fn run_goal(&self, goal: &str, flags: &[&str], status: i32) -> Report {
        let output = self.with_agent(&[&["run", goal], flags].concat()).output().unwrap();
        Report(Finished::from(output).exits(status).json())
    }

    pub fn prompts(&self, item: &str, phase: &str) -> Vec<String> {
        self.calls(item, phase).iter().map(|call| call["prompt"].as_str().unwrap().into()).collect()
    }

    /// A ticket's lane; empty until it is filed.
    pub fn lane(&self, key: &str) -> String {
        let shown = self.deepwork(&["ticket", "show", key, "--json"]);
        if shown.status == Some(0) {
            shown.json()["status"].as_str().unwrap().into()
        } else {
            String::new()
        }
    }

    pub fn comments(&self, key: &str) -> Vec<String> {
        let ticket = self.json(&["ticket", "show", key]);
        let comments = ticket["comments"].as_array().unwrap().iter();
        comments.map(|comment| comment["body"].as_str().unwrap().into()).collect()
    }

    pub fn side_branches(&self, report: &Report) -> Vec<String> {
        let pattern = format!("{}-*", report.branch());
        let names = self.git(&["branch", "--list", "--format=%(refname:short)", &pattern]);
        names.lines().map(str::to_owned).collect()
    }

    /// Where git says that the worktree of a branch of deepwork's is.
    #[track_caller]
    pub fn worktree_of(&self, branch: &str) -> PathBuf {
        let folder = format!("/{}.", branch.trim_start_matches("deepwork/"));
        let list = self.git(&["worktree", "list", "--porcelain"]);
        let mut paths = list.lines().filter_map(|line| line.strip_prefix("worktree "));
        paths.find(|path| path.contains(&folder)).unwrap().into()
    }

    /// The names of all that is in the folder for worktrees.
    pub fn worktrees(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.home.join("deepwork-worktrees")).into_iter().flatten();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }

    /// Plans a ticket that reads and reports, and scripts its finding.
    pub fn study(&mut self, name: &str) {
        let document =
            json!({ "status": "done", "result": { "finding": format!("{name} is fine") } });
        self.agent(name, "work", json!([{ "document": document }]));
        self.card(json!({ "id": name, "title": format!("Study {name}"), "deliverable": "A finding", "tier": "worker" }));
    }

    /// Takes the last card out of the plan, for a planner to hand in later.
    pub fn unplan(&mut self) -> serde_json::Value {
        self.plan["ticket"].as_array_mut().unwrap().pop().unwrap()
    }
}
