//! Proves landed commits again from git alone, with no board and no model.
//!
//! The gates are the built-in lead's, the same that a run applies. Set-up, suite and linter come
//! from the range's base, since a commit's author chose its trailers and its files.
//!
//! `range` lists the commits, `lead` has the lead prove each, and `plan` holds them to a plan.

mod lead;
mod plan;
mod range;

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use crate::Result;
use crate::config::{Config, Options};
use crate::contract::ids::CommitId;
use crate::contract::jobs::{Baseline, Lack, LeadJob, Proof, ProveJob, Proved};
use crate::contract::options;
use crate::contract::plan::Commands;
use crate::policy::Policy;
use lead::Lead;
pub use plan::TrustedPlan;
use range::Range;

/// The proofs of a range of commits.
#[derive(Clone, Debug, Serialize)]
pub struct RangeProof {
    /// Whether each commit is proved, or a plain merge that keeps the suite.
    pub proved: bool,
    /// The commit that the commands come from. A root commit has none.
    pub base: Option<CommitId>,
    /// Why they prove nothing on that commit. One in the range may mend that.
    pub base_obstacle: Option<String>,
    /// Oldest first.
    pub commits: Vec<Proof>,
    /// The plan's tickets that no commit in the range claims.
    pub absent: Vec<String>,
}

/// Proves `range`, which is `BASE..HEAD` or one commit. `each` is told a proof as it is made.
pub async fn prove(
    folder: &Path,
    range: &str,
    plan: Option<TrustedPlan>,
    options: Options,
    policy: Policy,
    each: impl FnMut(&Proof),
) -> Result<RangeProof> {
    let lead = Lead::new(folder, policy)?;
    let repository = lead.repository()?;
    let range = Range::resolve(repository, range).await?;
    let findings = async {
        let (commands, configured) = settings(&lead, &range, plan.as_ref()).await?;
        let options = options.or(configured).resolved()?;
        let baselines = BTreeMap::new();
        Prover { lead: &lead, range: &range, commands, options, baselines }.prove(plan, each).await
    };
    let findings = findings.await;
    repository.close().await?;
    findings
}

/// The set-up, suite and lint commands that a run would find in `folder`.
pub async fn detect(folder: &Path, policy: Policy) -> Result<Commands> {
    let lead = Lead::new(folder, policy)?;
    lead.detect(lead.view_of(folder)).await
}

/// The commands and options that a run would take if it started on the range's base.
async fn settings(
    lead: &Lead,
    range: &Range,
    plan: Option<&TrustedPlan>,
) -> Result<(Commands, Options)> {
    let planned = plan.map(TrustedPlan::commands).unwrap_or_default();
    let Some(base) = &range.base else { return Ok((planned, Options::default())) };
    let repository = lead.repository()?;
    let config = Config::at_commit(base, repository.blob(base, Config::FILE_NAME).await?)?;
    let found = lead.detect(repository.checkout(base).await?).await?;
    Ok((planned.or(config.commands).or(found), config.options))
}

struct Prover<'a> {
    lead: &'a Lead,
    range: &'a Range,
    commands: Commands,
    options: options::Options,
    /// By commit, so that the suite runs once on each.
    baselines: BTreeMap<CommitId, Baseline>,
}

impl Prover<'_> {
    async fn prove(
        mut self,
        mut plan: Option<TrustedPlan>,
        mut each: impl FnMut(&Proof),
    ) -> Result<RangeProof> {
        let Range { base, trusted, commits } = self.range;
        let (mut memo, mut base_obstacle) = (None, None);
        if let Some(base) = base.as_ref().filter(|_| *trusted) {
            let baseline = self.baseline(base).await?;
            base_obstacle = baseline.obstacle.as_ref().map(|obstacle| obstacle.cause.clone());
            memo = baseline.memo.clone();
        }
        let mut proofs = Vec::new();
        for (index, commit) in commits.iter().enumerate() {
            let job = LeadJob::Prove(Box::new(ProveJob {
                commit: commit.clone(),
                base: base.clone(),
                commands: self.commands.clone(),
                later: commits[index + 1..].to_vec(),
                planned: plan.is_some(),
                options: self.options.clone(),
                memo,
                ..ProveJob::default()
            }));
            let mut proof: Proof = self.lead.ask(job, None).await?;
            memo = proof.memo.take();
            if let Some(plan) = &mut plan
                && let Some(departure) = self.departure(plan, &proof).await?
            {
                proof.result = Proved::Failed;
                proof.reasons.push(departure);
            }
            each(&proof);
            proofs.push(proof);
        }
        Ok(RangeProof {
            proved: proofs.iter().all(Proof::holds),
            base: base.clone(),
            base_obstacle,
            commits: proofs,
            absent: plan.map(TrustedPlan::absent).unwrap_or_default(),
        })
    }

    async fn departure(&mut self, plan: &mut TrustedPlan, proof: &Proof) -> Result<Option<String>> {
        let departure = plan.departure(proof);
        let chooses_files = proof.holds() && !proof.fixes.is_empty() && !plan.allows_extra_files;
        if departure.is_some() || !chooses_files || self.range_broke_what_it_fixes(proof).await? {
            return Ok(departure);
        }
        Ok(Some(format!(
            "it fixes {}, which the range is not seen to break, so the plan calls for none of \
             its files; once you have read that change, pass --allow-extra-files",
            proof.fixes.join(", ")
        )))
    }

    /// A `Fix:` commit may change any file, so an old failure must not serve as its excuse. That
    /// includes one which the base has mended since the range forked from it.
    async fn range_broke_what_it_fixes(&mut self, proof: &Proof) -> Result<bool> {
        if !self.range.trusted {
            return Ok(false);
        }
        for fork in self.range.forks(self.lead.repository()?).await? {
            if !rules_out_fixes(self.baseline(&fork).await?, proof) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Later checkouts start from what this builds, so the user must trust `commit`.
    async fn baseline(&mut self, commit: &CommitId) -> Result<&Baseline> {
        if !self.baselines.contains_key(commit) {
            let job = LeadJob::Baseline { commit: commit.clone(), commands: self.commands.clone() };
            self.baselines.insert(commit.clone(), self.lead.ask(job, None).await?);
        }
        Ok(&self.baselines[commit])
    }
}

/// Whether a baseline shows that none of the tests which a commit claims to fix fails there.
fn rules_out_fixes(baseline: &Baseline, proof: &Proof) -> bool {
    let Baseline { suite, obstacle, package_obstacles, .. } = baseline;
    let folder = proof.card.as_ref().and_then(|card| card.cwd.as_deref()).unwrap_or_default();
    // Where the runner names no test, the command stands for any of them.
    let whole = proof.suite.in_folder(folder);
    let mut failed = suite.failures.iter().chain(&suite.flaky);
    let its_own = package_obstacles.iter().filter(|obstacle| obstacle.folder == folder);
    obstacle.iter().chain(its_own).all(|obstacle| obstacle.lack == Lack::Tests)
        && !failed.any(|name| *name == whole || proof.fixes.contains(name))
}
