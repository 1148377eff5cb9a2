//! `deepwork policy`

use std::path::PathBuf;

use super::flags::ConfineArgs;
use super::output::{Output, note};
use crate::policy::{Policy, PolicySource};
use crate::{Result, seal};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: PolicyAction,
}

#[derive(clap::Subcommand)]
enum PolicyAction {
    /// Print the policy in force, with every default written out
    Show(Target),
    /// Say whether a policy is valid, and whether this build accepts it
    Check(Target),
}

#[derive(clap::Args)]
struct Target {
    /// The same as --policy
    #[arg(conflicts_with = "policy")]
    file: Option<PathBuf>,
    #[command(flatten)]
    confine: ConfineArgs,
}

impl Target {
    fn policy(&self) -> Result<Policy> {
        let here = std::env::current_dir()?;
        let mut confinement = self.confine.over_config()?.confinement;
        if let Some(word) = &self.file {
            confinement.policy = Some(PolicySource::new(word, &here));
        }
        seal::resolve(&confinement)
    }
}

pub fn run(args: &Args, output: Output) -> Result<()> {
    match &args.action {
        PolicyAction::Show(target) => {
            let policy = target.policy()?;
            let text = policy.to_toml()?;
            output.print(&policy.spelt_out(), || text)
        }
        PolicyAction::Check(target) => {
            let warnings = warnings(&target.policy()?);
            warnings.iter().for_each(|warning| note(&format!("warning: {warning}")));
            let verdict = serde_json::json!({ "valid": true, "warnings": warnings });
            output.print(&verdict, || "The policy is valid.".into())
        }
    }
}

/// Not errors, since a policy is often written for another machine.
fn warnings(policy: &Policy) -> Vec<String> {
    let process = &policy.process;
    let paths = process.read.iter().chain(&process.write).filter(|path| !path.exists());
    let paths =
        paths.map(|path| format!("{} does not exist, so it is not granted", path.display()));
    let programs = process.programs.iter().flatten().filter(|name| which::which(name).is_err());
    paths.chain(programs.map(|name| format!("the program `{name}` is not installed"))).collect()
}
