//! `deepwork prove`

use std::path::PathBuf;
use std::process::ExitCode;

use super::flags::ConfineArgs;
use super::output::note;
use super::{Output, block_on};
use crate::config::{Config, Options, switch};
use crate::contract::jobs::{GateReport, GateResult, Proof, Proved};
use crate::plan::CheckedPlan;
use crate::prove::{RangeProof, TrustedPlan, prove};
use crate::{Result, seal};

#[derive(clap::Args)]
pub struct Args {
    /// BASE..BRANCH, or one commit. Set-up, suite and linter come from BASE, or the commit's parent
    range: String,
    /// Also hold each commit's kind, files and commands to this plan
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Let a commit change files beyond the plan's, if it declares them or fixes an old failure
    #[arg(long, requires = "plan")]
    allow_extra_files: bool,
    /// Check that each commit's tests notice wrong versions of its code [default: on]
    #[arg(long, value_name = "on|off", value_parser = |text: &str| switch().parse(text))]
    mutation: Option<bool>,
    #[command(flatten)]
    confine: ConfineArgs,
}

pub fn run(args: &Args, output: Output) -> Result<ExitCode> {
    let plan = args.plan.as_deref().map(CheckedPlan::read).transpose()?;
    let plan = plan.map(|plan| TrustedPlan::new(plan, args.allow_extra_files));
    // The checkout's own config is not read: it may be the work of the commits on trial.
    let policy = seal::resolve(&args.confine.confinement()?.or(Config::of_user()?.confinement))?;
    let here = std::env::current_dir()?;
    let progress = |proof: &Proof| note(&format!("{}: {}", proof.commit.short(), verdict(proof)));
    let options = Options { mutation: args.mutation, ..Options::default() };
    let findings = block_on(prove(&here, &args.range, plan, options, policy, progress))?;
    output.print(&findings, || text(&findings))?;
    Ok(if findings.proved { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn verdict(proof: &Proof) -> String {
    match (proof.result, &proof.gate) {
        (Proved::Proved, _) => "proved".into(),
        (Proved::Merge, _) => "a merge that adds nothing".into(),
        (Proved::NoTrailers, _) => "NOT PROVED: it has no trailers".into(),
        (Proved::Failed, Some(gate)) => {
            let unrun = proof.gates.iter().any(|line| line.result == GateResult::CouldNotRun);
            let how = if unrun { "could not run" } else { "does not hold" };
            format!("NOT PROVED: the {gate} gate {how}")
        }
        (Proved::Failed, None) => "NOT PROVED".into(),
    }
}

fn text(findings: &RangeProof) -> String {
    let mut text = String::new();
    if let (Some(base), Some(cause)) = (&findings.base, &findings.base_obstacle) {
        text += &format!("The commands prove nothing on the base {}: {cause}\n\n", base.short());
    }
    text.extend(findings.commits.iter().map(describe));
    if !findings.absent.is_empty() {
        text += &format!("In the plan but not in the range: {}\n", findings.absent.join(", "));
    }
    let count = |result| findings.commits.iter().filter(|proof| proof.result == result).count();
    let wanted = findings.commits.len() - count(Proved::Merge);
    text + &format!("{} of {wanted} commits proved", count(Proved::Proved))
}

fn describe(proof: &Proof) -> String {
    let mut rows = Vec::new();
    if let Some(card) = &proof.card {
        rows.push(("kind", card.kind.to_string()));
        rows.push(("test", card.test.to_string()));
        rows.extend(card.verify.iter().map(|line| ("verify", line.run.to_string())));
        rows.push(("drops", card.drops.join(", ")));
        rows.push(("fixes", proof.fixes.join(", ")));
    }
    let commands = [("set-up", &proof.setup), ("suite", &proof.suite), ("lint", &proof.lint)];
    rows.extend(commands.map(|(name, words)| (name, words.to_string())));
    rows.extend(proof.gates.iter().map(|gate| ("gate", gate_line(gate))));
    rows.extend(proof.notes.iter().map(|note| ("note", note.clone())));
    rows.push(("result", verdict(proof)));
    rows.extend(proof.reasons.iter().map(|reason| ("", reason.clone())));
    let rows = rows.iter().filter(|(_, value)| !value.is_empty());
    // Indented, a test's output cannot pass for another commit's result.
    let rows =
        rows.map(|(name, value)| format!("  {name:<7} {}\n", value.replace('\n', "\n          ")));
    format!("{} {}\n{}\n", proof.commit.short(), proof.subject, rows.collect::<String>())
}

fn gate_line(GateReport { gate, result, summary, .. }: &GateReport) -> String {
    let result = result.words();
    format!("{gate:<8} {result:<15} {summary}").trim_end().to_owned()
}
