//! `deepwork prove`

use std::path::PathBuf;
use std::process::ExitCode;

use super::confine::ConfineArgs;
use super::output::note;
use super::{Output, block_on};
use crate::Result;
use crate::plan::Plan;
use crate::prove::{Findings, Planned, Proof, Standing, prove};

#[derive(clap::Args)]
pub struct Args {
    /// BASE..BRANCH, or one commit
    range: String,
    /// Also hold each commit's kind, files and commands to this plan
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Let a commit change the files that its agent declared beyond the plan's
    #[arg(long, requires = "plan")]
    allow_extra_files: bool,
    #[command(flatten)]
    confine: ConfineArgs,
}

pub fn run(args: &Args, output: Output) -> Result<ExitCode> {
    let plan = args.plan.as_deref().map(Plan::read).transpose()?;
    let plan = plan.map(|plan| Planned::new(&plan, args.allow_extra_files)).transpose()?;
    let (here, policy) = (std::env::current_dir()?, args.confine.policy()?);
    let progress = |proof: &Proof| note(&format!("{}: {}", short(proof), verdict(proof)));
    let findings = block_on(prove(&here, &args.range, plan, policy, progress))?;
    output.print(&findings, || text(&findings))?;
    Ok(if findings.proved { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn short(proof: &Proof) -> &str {
    proof.commit.get(..12).unwrap_or(&proof.commit)
}

fn verdict(proof: &Proof) -> String {
    match (proof.result, &proof.gate) {
        (Standing::Proved, _) => "proved".into(),
        (Standing::Merge, _) => "a merge that adds nothing".into(),
        (Standing::NoTrailers, _) => "NOT PROVED: it has no trailers".into(),
        (Standing::Failed, Some(gate)) => format!("NOT PROVED: the {gate} gate does not hold"),
        (Standing::Failed, None) => "NOT PROVED".into(),
    }
}

fn text(findings: &Findings) -> String {
    let mut text: String = findings.commits.iter().map(describe).collect();
    if !findings.absent.is_empty() {
        text += &format!("In the plan but not in the range: {}\n", findings.absent.join(", "));
    }
    let count = |result| findings.commits.iter().filter(|proof| proof.result == result).count();
    let wanted = findings.commits.len() - count(Standing::Merge);
    text + &format!("{} of {wanted} commits proved", count(Standing::Proved))
}

fn describe(proof: &Proof) -> String {
    let mut rows = Vec::new();
    if let Some(card) = &proof.card {
        rows.push(("kind", card.kind.clone()));
        rows.push(("set-up", shell_words::join(&proof.setup.0)));
        rows.push(("test", shell_words::join(&card.test.0)));
        rows.extend(card.verify.iter().map(|line| ("verify", shell_words::join(&line.run.0))));
        rows.push(("drops", card.drops.join(", ")));
        rows.push(("fixes", proof.fixes.join(", ")));
    }
    rows.extend(proof.notes.iter().map(|note| ("note", note.clone())));
    rows.push(("result", verdict(proof)));
    rows.extend(proof.reasons.iter().map(|reason| ("", reason.clone())));
    let rows = rows.iter().filter(|(_, value)| !value.is_empty());
    // Indented, a test's output cannot pass for another commit's result.
    let rows =
        rows.map(|(name, value)| format!("  {name:<7} {}\n", value.replace('\n', "\n          ")));
    format!("{} {}\n{}\n", short(proof), proof.subject, rows.collect::<String>())
}
