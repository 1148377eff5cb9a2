//! The built-in lead's jobs, outside any run.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::audit::Trail;
use crate::config::{Commands, Words};
use crate::fs::Worktree;
use crate::git::{Location, Repository};
use crate::policy::{Grant, Policy, Role};
use crate::runtime::{Components, Handles, Runtime, Task};
use crate::sandbox::Sandbox;
use crate::{Result, kanban};

pub struct Lead {
    runtime: Arc<Runtime>,
    grant: Grant,
    trail: Trail,
}

/// What the project's commands show on a trusted commit.
#[derive(Deserialize)]
pub struct Baseline {
    suite: Suite,
    pub obstacle: Option<Obstacle>,
    pub memo: Option<String>,
}

#[derive(Deserialize)]
struct Suite {
    failures: Vec<String>,
    flaky: Vec<String>,
}

/// Why they prove nothing there.
#[derive(Deserialize)]
pub struct Obstacle {
    lack: Lack,
    pub cause: String,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Lack {
    Tools,
    Tests,
    Passes,
    Results,
}

impl Baseline {
    /// Whether it shows that none of these `tests` fails there.
    pub fn rules_out(&self, tests: &[String], suite: &Words) -> bool {
        // Where the runner names no test, the command stands for any of them.
        let whole = shell_words::join(&suite.0);
        let mut failed = self.suite.failures.iter().chain(&self.suite.flaky);
        self.obstacle.as_ref().is_none_or(|obstacle| obstacle.lack == Lack::Tests)
            && !failed.any(|name| *name == whole || tests.contains(name))
    }
}

impl Lead {
    pub fn new(folder: &Path, policy: Policy) -> Result<Self> {
        let grant = policy.grant(Role::Lead);
        let sandbox = Sandbox::new(Arc::new(policy))?;
        let repository = Location::discover(folder)?.map(|location| {
            Repository::open(location, sandbox.clone(), grant.clone(), Arc::new(|| Ok(())))
        });
        let trail = Trail::new(kanban::locate(folder)?, Arc::new(|_, _| {}));
        Ok(Self {
            runtime: Runtime::bare(Components::default(), sandbox, repository),
            grant,
            trail,
        })
    }

    pub fn repository(&self) -> Option<&Repository> {
        self.runtime.repository.as_ref()
    }

    pub fn view_of(&self, folder: &Path) -> Worktree {
        let location = self.repository().map(Repository::location);
        Worktree::folder(folder, location, self.grant.clone()).read_only()
    }

    pub async fn detect(&self, worktree: Worktree) -> Result<Commands> {
        self.ask(json!({ "job": "detect" }), Some(worktree)).await
    }

    /// Later checkouts start from what this builds, so the user must trust `commit`.
    pub async fn baseline(&self, commit: &str, commands: &Commands) -> Result<Baseline> {
        self.ask(json!({ "job": "baseline", "commit": commit, "commands": commands }), None).await
    }

    /// A task for each job, so that a long range stays within one task's limits.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        job: Value,
        worktree: Option<Worktree>,
    ) -> Result<T> {
        let component = self.runtime.components.built_in(Role::Lead).await?;
        let handles = Handles { worktree, ..Handles::default() };
        let task =
            Task::root(&self.runtime, self.grant.clone(), job.to_string(), handles, &self.trail);
        let ending = task.run(&component, std::future::pending()).await;
        Ok(serde_json::from_str(&ending.into_document()?)?)
    }
}
