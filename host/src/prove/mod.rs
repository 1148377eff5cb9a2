//! Proves landed commits again from git alone, with no board and no model.
//!
//! The gates are the built-in lead's, the same that a run applies.

mod plan;

use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::audit::Trail;
use crate::config::{Commands, Words};
use crate::fs::Worktree;
use crate::git::{Location, Repository};
use crate::policy::{Grant, Policy, Role};
use crate::runtime::{Components, Handles, Runtime, Task};
use crate::sandbox::Sandbox;
use crate::{Error, Result, kanban};
pub use plan::Planned;

/// What came of proving one commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Proved,
    /// It merges its parents and adds nothing of its own.
    Merge,
    NoTrailers,
    Failed,
}

/// What a commit's trailers say of its ticket, or a plan does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    pub id: String,
    pub kind: String,
    pub files: Vec<String>,
    pub test: Words,
    pub verify: Vec<VerifyLine>,
    pub drops: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct VerifyLine {
    pub run: Words,
    pub exit: i32,
    pub contains: Option<String>,
    pub cwd: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proof {
    pub commit: String,
    pub subject: String,
    pub result: Standing,
    pub card: Option<Claim>,
    pub setup: Words,
    pub fixes: Vec<String>,
    pub extra_files: Vec<String>,
    #[serde(skip_serializing)]
    detected: Commands,
    pub gate: Option<String>,
    pub reasons: Vec<String>,
    pub notes: Vec<String>,
}

/// The proofs of a range of commits.
#[derive(Clone, Debug, Serialize)]
pub struct Findings {
    /// Whether each commit is proved, or a plain merge.
    pub proved: bool,
    /// Oldest first.
    pub commits: Vec<Proof>,
    /// The plan's tickets that no commit in the range claims.
    pub absent: Vec<String>,
}

/// Proves `range`, which is `BASE..HEAD` or one commit. `each` is told a proof as it is made.
pub async fn prove(
    folder: &Path,
    range: &str,
    plan: Option<Planned>,
    policy: Policy,
    each: impl FnMut(&Proof),
) -> Result<Findings> {
    let lead = Lead::new(folder, policy)?;
    let repository = lead.runtime.repository.as_ref().ok_or_else(|| {
        Error::Invalid("this is not a git repository; run `prove` in a clone".into())
    })?;
    let commits = commits_in(repository, range).await?;
    let findings = lead.prove(&commits, plan, each).await;
    repository.close().await?;
    findings
}

/// The set-up, suite and lint commands that a run would find in `folder`.
pub async fn detect(folder: &Path, policy: Policy) -> Result<Commands> {
    let lead = Lead::new(folder, policy)?;
    let location = lead.runtime.repository.as_ref().map(Repository::location);
    let worktree = Worktree::folder(folder, location, lead.grant.clone()).read_only();
    lead.ask(json!({ "job": "detect" }), Some(worktree)).await
}

async fn commits_in(repository: &Repository, range: &str) -> Result<Vec<String>> {
    let resolve =
        async |name: &str| repository.resolve(if name.is_empty() { "HEAD" } else { name }).await;
    let commits = match range.split_once("..") {
        Some((base, head)) if head.starts_with('.') => {
            return Err(Error::Invalid(format!("a range has two dots; write `{base}.{head}`")));
        }
        Some((base, head)) => repository.log(&resolve(base).await?, &resolve(head).await?).await?,
        None => vec![repository.resolve(range).await?],
    };
    if commits.is_empty() {
        return Err(Error::Invalid(format!(
            "`{range}` holds no commit; write the range as BASE..BRANCH, as in main..HEAD"
        )));
    }
    Ok(commits)
}

/// The built-in lead, outside any run.
struct Lead {
    runtime: Arc<Runtime>,
    grant: Grant,
    trail: Trail,
}

impl Lead {
    fn new(folder: &Path, policy: Policy) -> Result<Self> {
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

    async fn ask<T: DeserializeOwned>(&self, job: Value, worktree: Option<Worktree>) -> Result<T> {
        let component = self.runtime.components.built_in(Role::Lead).await?;
        let handles = Handles { worktree, ..Handles::default() };
        let task =
            Task::root(&self.runtime, self.grant.clone(), job.to_string(), handles, &self.trail);
        let ending = task.run(&component, std::future::pending()).await;
        Ok(serde_json::from_str(&ending.into_document()?)?)
    }

    async fn prove(
        &self,
        commits: &[String],
        mut planned: Option<Planned>,
        mut each: impl FnMut(&Proof),
    ) -> Result<Findings> {
        let detect = planned.as_ref().is_some_and(Planned::leaves_commands_open);
        let mut proofs = Vec::new();
        // A task each, so that a long range stays within one task's limits.
        for commit in commits {
            let job = json!({ "job": "prove", "commit": commit, "detect": detect });
            let mut proof: Proof = self.ask(job, None).await?;
            if let Some(departure) = planned.as_mut().and_then(|plan| plan.departure(&proof)) {
                proof.result = Standing::Failed;
                proof.reasons.push(departure);
            }
            each(&proof);
            proofs.push(proof);
        }
        Ok(Findings {
            proved: proofs
                .iter()
                .all(|proof| matches!(proof.result, Standing::Proved | Standing::Merge)),
            commits: proofs,
            absent: planned.map(Planned::absent).unwrap_or_default(),
        })
    }
}
