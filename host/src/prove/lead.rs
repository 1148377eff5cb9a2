//! The built-in lead's jobs, outside any run.

use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use crate::audit::Trail;
use crate::contract::jobs::LeadJob;
use crate::contract::plan::Commands;
use crate::fs::Worktree;
use crate::git::{Location, Repository};
use crate::policy::{Grant, Policy, Role};
use crate::runtime::{Components, Handles, Runtime, Task};
use crate::sandbox::Sandbox;
use crate::{Error, Result, kanban};

pub struct Lead {
    runtime: Arc<Runtime>,
    grant: Grant,
    trail: Trail,
}

impl Lead {
    pub fn new(folder: &Path, policy: Policy) -> Result<Self> {
        let grant = policy.grant(Role::Lead);
        let sandbox = Sandbox::for_project(Arc::new(policy), Some(folder), Default::default())?;
        let repository = Location::discover(folder)?.map(|location| {
            Repository::open(location, sandbox.clone(), grant.clone(), Arc::new(|| Ok(())))
        });
        let trail = Trail::new(kanban::locate(folder)?, Arc::new(|_, _| {}));
        let runtime = Runtime::bare(Components::default(), sandbox, repository);
        Ok(Self { runtime, grant, trail })
    }

    pub fn repository(&self) -> Result<&Repository> {
        self.runtime.repository.as_ref().ok_or_else(|| {
            Error::Invalid("this is not a git repository; run `prove` in a clone".into())
        })
    }

    pub fn view_of(&self, folder: &Path) -> Worktree {
        let location = self.runtime.repository.as_ref().map(Repository::location);
        Worktree::folder(folder, location.map(Location::git_dirs), self.grant.clone()).read_only()
    }

    pub async fn detect(&self, worktree: Worktree) -> Result<Commands> {
        self.ask(LeadJob::Detect, Some(worktree)).await
    }

    /// A task for each job, so that a long range stays within one task's limits.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        job: LeadJob,
        worktree: Option<Worktree>,
    ) -> Result<T> {
        let component = self.runtime.components.built_in(Role::Lead).await?;
        let handles = Handles { worktree, ..Handles::default() };
        let job = serde_json::to_string(&job)?;
        let task = Task::root(&self.runtime, self.grant.clone(), job, handles, &self.trail);
        let ending = task.run(&component, std::future::pending()).await;
        Ok(serde_json::from_str(&ending.into_document()?)?)
    }
}
