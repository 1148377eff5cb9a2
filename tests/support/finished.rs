//! What a command printed, and a run's report.

use std::ops::Deref;
use std::process::Output;

use serde_json::Value;

#[derive(Debug)]
pub struct Finished {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Finished {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Finished {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Exit 2, with each of `parts` in the message.
    #[track_caller]
    pub fn refused(self, parts: &[&str]) -> Self {
        for part in parts {
            assert!(self.stderr.contains(part), "no `{part}` in:\n{}", self.stderr);
        }
        self.exits(2)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

#[derive(Debug)]
pub struct Report(pub Value);

impl Deref for Report {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl Report {
    pub fn key(&self) -> &str {
        self["run"].as_str().unwrap()
    }

    pub fn branch(&self) -> &str {
        self["branch"].as_str().unwrap()
    }

    /// The ticket with this id or title.
    #[track_caller]
    pub fn ticket(&self, name: &str) -> &Value {
        let mut tickets = self["tickets"].as_array().unwrap().iter();
        let found = tickets.find(|ticket| ticket["id"] == name || ticket["title"] == name);
        found.unwrap_or_else(|| panic!("no ticket `{name}` in {:#}", self.0))
    }

    /// In key order.
    pub fn outcomes(&self) -> Vec<&str> {
        let tickets = self["tickets"].as_array().unwrap().iter();
        tickets.map(|ticket| ticket["outcome"].as_str().unwrap_or("none")).collect()
    }
}
