//! The built-in verifier: asks an agent for one verdict.
//!
//! The lead has run the gates and the Verify lines by now, so only judgement is left.

use deepwork_sdk::documents::Verdict;
use deepwork_sdk::host::agent::Phase;
use deepwork_sdk::jobs::{CheckJob, Mode, SuiteReport, SuiteState};
use deepwork_sdk::options::Verifier;
use deepwork_sdk::plan::Kind;
use deepwork_sdk::prompt::Prompt;
use deepwork_sdk::{Error, Result, Task};

deepwork_sdk::export!(verifier, verify);

/// Past this, an agent does better to pick the files that it reads.
const DIFF_BYTES: usize = 4 << 20;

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
    let (Some(repository), Some(base), Some(commit)) = (task.repository(), &job.base, &job.commit)
    else {
        return Ok(String::new());
    };
    let command = format!("`git diff {base} {commit}`");
    match repository.diff(base, commit, &[], 3) {
        Ok(diff) if diff.len() <= DIFF_BYTES => Ok(format!("{command} gives:\n\n{diff}")),
        Ok(_) | Err(Error::Limit(_)) => {
            Ok(format!("It is too large to show. Read it with {command}."))
        }
        Err(error) => Err(error),
    }
}

/// No verdict is given on terms that this version does not know.
fn instructions(job: &CheckJob) -> Result<Prompt> {
    let unknown = |what: &str, name: &str| {
        Err(Error::Invalid(format!(
            "the built-in verifier does not know the {what} `{name}`; use a verifier that does"
        )))
    };
    let verify = || Prompt::new(include_str!("../prompts/verify.md"));
    Ok(match (&job.mode, &job.card.kind, &job.verifier) {
        (Mode::Other(name), ..) => return unknown("mode", name),
        (_, Kind::Other(name), _) => return unknown("kind", name),
        (Mode::Review, ..) => Prompt::new(include_str!("../prompts/review.md")),
        (Mode::Critic, ..) => Prompt::new(include_str!("../prompts/critic.md")),
        (.., Verifier::Other(name)) => return unknown("`verifier` option", name),
        (.., Verifier::Plain) => verify(),
        (.., Verifier::Adversary) => {
            verify().section("Be an adversary", include_str!("../prompts/adversary.md"))
        }
    })
}

fn prompt(job: &CheckJob, diff: &str) -> Result<Prompt> {
    let mut prompt = instructions(job)?.section("Goal of the run", &job.goal);
    if job.mode != Mode::Critic {
        prompt = prompt
            .section("Ticket", &format!("{}\n\n{}", job.card.title, job.card.render()))
            .list("Requirements that people have added", &job.requirements)
            .section(
                "What the agent claims",
                &serde_json::to_string_pretty(&job.work).unwrap_or_default(),
            );
    }
    Ok(prompt
        .results(&job.inputs)
        .section("Suite and linter", &job.suite.as_ref().map(describe).unwrap_or_default())
        .section("Held-out tests", &listed(include_str!("../prompts/held_out.md"), &job.held_out))
        .section("Mutants", &listed(include_str!("../prompts/survivors.md"), &job.survivors))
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
        for (verifier, probes) in [(Verifier::Adversary, true), (Verifier::Plain, false)] {
            let job = CheckJob {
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
