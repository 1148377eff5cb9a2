//! The built-in verifier: asks an agent for one verdict.
//!
//! The lead has run the gates and the Verify lines by now, so only judgement is left.

use deepwork_sdk::documents::Verdict;
use deepwork_sdk::host::agent::Phase;
use deepwork_sdk::jobs::{CheckJob, Mode, SuiteReport, SuiteState};
use deepwork_sdk::options::Verifier;
use deepwork_sdk::plan::Kind;
use deepwork_sdk::prompt::{self, Prompt};
use deepwork_sdk::{Error, Result, Task};
use serde_json::json;

deepwork_sdk::export!(verifier, verify);

fn verify(task: &Task, job: CheckJob) -> Result<Verdict> {
    let worktree =
        task.worktree().ok_or_else(|| Error::Invalid("a verifier needs a worktree".into()))?;
    let phase = prompt(&job, &diff(task, &job)?)?.phase(job.mode.name())?;
    phase.position(job.round.max(1), job.attempt.max(1));
    if job.mode == Mode::Judge {
        phase.judge(job.judge);
    }
    match Phase::run(phase, &worktree) {
        Ok(reply) => {
            Ok(Verdict::from_reply(reply.document().as_deref(), reply.failure().as_deref()))
        }
        Err(Error::Unavailable(why) | Error::Limit(why)) => {
            Ok(Verdict { halted: Some(why.clone()), ..Verdict::unsure(why) })
        }
        Err(error) => Err(error),
    }
}

fn diff(task: &Task, job: &CheckJob) -> Result<String> {
    match (task.repository(), &job.base, &job.commit) {
        (Some(repository), Some(base), Some(commit)) if reads_diff(job) => {
            prompt::diff(&repository, base, commit, &[])
        }
        _ => Ok(String::new()),
    }
}

/// Where there is a review, the verify opinion is to try the result and not to read it again.
fn reads_diff(job: &CheckJob) -> bool {
    !(job.is_reviewed && matches!(job.mode, Mode::Verify | Mode::Judge))
}

/// No verdict is given on terms that this version does not know.
fn instructions(job: &CheckJob) -> Result<Vec<&'static str>> {
    let unknown = |what: &str, name: &str| {
        Err(Error::Invalid(format!(
            "the built-in verifier does not know the {what} `{name}`; use a verifier that does"
        )))
    };
    let (review, verify) =
        (include_str!("../prompts/review.md"), include_str!("../prompts/verify.md"));
    let reviewed = if job.is_reviewed { include_str!("../prompts/reviewed.md") } else { "" };
    let quick = include_str!("../prompts/quick.md");
    let adversary = match job.verifier {
        Verifier::Adversary => include_str!("../prompts/adversary.md"),
        _ => "",
    };
    Ok(match (&job.mode, &job.card.kind, &job.verifier) {
        (Mode::Other(name), ..) => return unknown("mode", name),
        (_, Kind::Other(name), _) => return unknown("kind", name),
        (Mode::Review, ..) if !job.quick => vec![review, include_str!("../prompts/verified.md")],
        (Mode::Critic, ..) => vec![include_str!("../prompts/critic.md")],
        (.., Verifier::Other(name)) => return unknown("`verifier` option", name),
        (Mode::Review, ..) => vec![review, quick, adversary],
        _ => vec![verify, reviewed, adversary],
    })
}

fn prompt(job: &CheckJob, diff: &str) -> Result<Prompt> {
    let shared = Prompt::for_run(&job.goal, &job.commands, &job.design, &job.requests);
    let mut prompt = instructions(job)?.into_iter().fold(shared, Prompt::instructions);
    if job.mode != Mode::Critic {
        prompt = prompt
            .instructions(include_str!("../prompts/weight.md"))
            .section("Ticket", &format!("{}\n\n{}", job.card.title, job.card.render()))
            .list("Requirements that people have added", &job.requirements);
    }
    prompt = match job.mode {
        Mode::Review => {
            let extra = job.work.extra_files.iter().map(|it| format!("`{}`: {}", it.path, it.why));
            prompt
                .section("What the agent claims", if job.quick { &job.work.summary } else { "" })
                .list(
                    "Why files outside the ticket had to change, its author says",
                    &Vec::from_iter(extra),
                )
                .section(
                    "Mutants",
                    &listed(include_str!("../prompts/survivors.md"), &job.survivors),
                )
        }
        Mode::Critic => prompt,
        _ => prompt
            .section(
                "What the agent claims",
                &format!("{:#}", prompt::without_blanks(json!(job.work))),
            )
            .list("The files that it changed", &job.changed),
    };
    Ok(prompt
        .results(&job.inputs)
        .list("About this folder", &job.notes)
        .section("Suite and linter", &job.suite.as_ref().map(describe).unwrap_or_default())
        .section("Held-out tests", &listed(include_str!("../prompts/held_out.md"), &job.held_out))
        .section("Diff", diff)
        .section("Your document", include_str!("../prompts/document.md")))
}

/// Empty if there is no entry.
fn listed(introduction: &str, entries: &[String]) -> String {
    let lines: String = entries.iter().map(|entry| format!("\n- {entry}")).collect();
    if lines.is_empty() { lines } else { format!("{introduction}{lines}") }
}

fn describe(suite: &SuiteReport) -> String {
    let state = match suite.state {
        SuiteState::Green => "The suite passes.".to_owned(),
        SuiteState::Red => {
            format!("The suite fails: {}\n\n{}", suite.failures.join(", "), suite.detail)
        }
        SuiteState::NotRun => format!("The suite did not run: {}", suite.detail),
    };
    match &suite.lint_failure {
        Some(output) => format!("{state}\n\nThe linter fails:\n\n{output}"),
        None => state,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_adversary_is_told_to_probe() {
        for (verifier, mode, quick, probes) in [
            (Verifier::Adversary, Mode::Verify, false, true),
            (Verifier::Plain, Mode::Verify, false, false),
            (Verifier::Adversary, Mode::Review, false, false),
            (Verifier::Adversary, Mode::Review, true, true),
        ] {
            let job = CheckJob {
                mode,
                quick,
                verifier,
                requirements: vec!["Handle tabs".into()],
                ..CheckJob::default()
            };
            let prompt = prompt(&job, "").unwrap();
            assert_eq!(prompt.text().contains("admits that it did"), probes);
            assert!(prompt.text().contains("- Handle tabs"));
        }
    }

    #[test]
    fn no_agent_is_asked_about_a_job_with_an_unknown_name_in_it() {
        for job in [r#"{"mode": "new"}"#, r#"{"card": {"kind": "new"}}"#, r#"{"verifier": "new"}"#]
        {
            let refusal = prompt(&serde_json::from_str(job).unwrap(), "").unwrap_err();
            assert!(refusal.message().contains("`new`"), "{job}");
        }
    }
}
