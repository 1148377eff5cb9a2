//! Repeats the gates on landed commits, from git alone.

use deepwork_proof::excerpt::list;
use deepwork_proof::gates::{self, Breach, TestFiles};
use deepwork_proof::trailers::{Trailers, short_id};
use deepwork_proof::{Change, patch};
use deepwork_sdk::host::git::{Picked, Repository, Source};
use deepwork_sdk::host::log;
use deepwork_sdk::jobs::{Gate, Proof, Proved};
use deepwork_sdk::plan::{Kind, Plan};
use deepwork_sdk::{Error, Result, Task};

use crate::attempts::{Gated, Refusal};
use crate::bench::{self, Bench};
use crate::prover::{Prover, RedTests};
use crate::{given, suite};

const MESSAGE: &str = "Rebuild the red tests";

pub fn prove(task: &Task, commits: &[String], plan: Option<&Plan>) -> Result<Vec<Proof>> {
    let repository = given(task.repository(), "a repository")?;
    let mut range = Range { repository: &repository, plan, items: Vec::new() };
    commits.iter().map(|commit| range.prove(commit)).collect()
}

struct Range<'a> {
    repository: &'a Repository,
    plan: Option<&'a Plan>,
    /// The plan's tickets that a commit has claimed.
    items: Vec<String>,
}

impl Range<'_> {
    fn prove(&mut self, commit: &str) -> Result<Proof> {
        let message = self.repository.message(commit)?;
        let subject = message.lines().next().unwrap_or_default().to_owned();
        log::progress(&subject);
        let proof = Proof { commit: commit.into(), subject, ..Proof::default() };
        match (self.repository.parents(commit)?.as_slice(), Trailers::parse(&message)) {
            ([one, other], _) if self.is_plain_merge(commit, one, other)? => {
                Ok(Proof { result: Proved::Merge, ..proof })
            }
            ([_, _, ..], _) => {
                Ok(failed(proof, "the merge holds changes that neither of its parents has"))
            }
            (_, Ok(None)) => Ok(Proof { result: Proved::NoTrailers, ..proof }),
            (_, Err(fault)) => Ok(failed(proof, &fault)),
            ([], _) => Ok(failed(proof, "its parent is missing; fetch more history")),
            ([parent], Ok(Some(trailers))) => self.prove_ticket(proof, parent, trailers),
        }
    }

    fn is_plain_merge(&self, commit: &str, one: &str, other: &str) -> Result<bool> {
        let fork = match self.repository.merge_base(one, other) {
            Err(Error::NotFound(_)) => return Ok(false),
            fork => fork?,
        };
        Ok(match self.repository.pick(&fork, other, one)? {
            Picked::Clean(merged) => {
                self.repository.tree(&merged)? == self.repository.tree(commit)?
            }
            Picked::Conflicts(_) => false,
        })
    }

    fn prove_ticket(
        &mut self,
        mut proof: Proof,
        parent: &str,
        mut trailers: Trailers,
    ) -> Result<Proof> {
        let departure = self.hold_to_plan(&mut trailers, parent)?;
        proof.kind = Some(trailers.card.kind);
        proof.setup.clone_from(&trailers.setup);
        proof.test.clone_from(&trailers.card.test);
        proof.verify = trailers.card.verify.iter().map(|line| line.run.clone()).collect();
        proof.notes.extend(trailers.card.drops.iter().map(|test| format!("drops {test}")));
        proof.notes.extend(
            trailers
                .extra_files
                .iter()
                .map(|extra| format!("extra file {}: {}", extra.path, extra.why)),
        );
        if let Some(departure) = departure {
            return Ok(failed(proof, &departure));
        }
        let bench = Bench { repository: self.repository, setup: &trailers.setup };
        match repeat_gates(
            &Prover { bench, base: parent, card: &trailers.card },
            &proof.commit,
            &trailers,
        ) {
            Ok(weakness) => {
                proof.notes.extend(weakness.map(str::to_owned));
                Ok(Proof { result: Proved::Proved, ..proof })
            }
            Err(Refusal::Breach(breach)) => {
                let reason = format!("{}\n{}", breach.summary, breach.output);
                Ok(Proof { gate: Some(breach.gate), ..failed(proof, reason.trim_end()) })
            }
            // Such as a path in a trailer that no tree can hold.
            Err(Refusal::Host(Error::Invalid(why) | Error::NotFound(why) | Error::Denied(why))) => {
                Ok(failed(proof, &why))
            }
            Err(Refusal::Host(error)) => Err(error),
        }
    }

    /// How the trailers depart from the plan, if they do. The plan's Verify lines replace theirs.
    fn hold_to_plan(&mut self, trailers: &mut Trailers, parent: &str) -> Result<Option<String>> {
        let Some(plan) = self.plan else { return Ok(None) };
        let claimed = &mut trailers.card;
        let Some(card) = plan.tickets.iter().find(|card| card.id == claimed.id) else {
            return Ok(Some("it is no ticket of the plan".into()));
        };
        if self.items.contains(&card.id) {
            return Ok(Some(format!("an earlier commit is the plan's ticket `{}`", card.id)));
        }
        self.items.push(card.id.clone());
        claimed.verify.clone_from(&card.verify);

        let needs_suite = card.test.is_empty() && plan.suite.is_none();
        let mut commands = plan.commands();
        if needs_suite || (plan.setup.is_none() && !trailers.setup.is_empty()) {
            commands = commands.or(suite::detect(&self.repository.checkout(parent)?));
        }
        let test = if card.test.is_empty() {
            commands.suite.unwrap_or_default()
        } else {
            card.test.clone()
        };
        let pairs = [
            ("kind", vec![claimed.kind.name().to_owned()], vec![card.kind.name().to_owned()]),
            ("test command", claimed.test.clone(), test),
            ("set-up", trailers.setup.clone(), commands.setup.unwrap_or_default()),
            ("files", claimed.files.clone(), card.files.clone()),
            ("drops", claimed.drops.clone(), card.drops.clone()),
            ("failures to fix", trailers.fixes.clone(), Vec::new()),
        ];
        Ok(pairs.into_iter().find(|(_, claimed, planned)| claimed != planned).map(
            |(what, claimed, planned)| {
                format!(
                    "{what}: the commit has `{}`, but the plan has `{}`",
                    shell_words::join(claimed),
                    shell_words::join(planned)
                )
            },
        ))
    }
}

fn failed(proof: Proof, reason: &str) -> Proof {
    Proof { result: Proved::Failed, reasons: vec![reason.to_owned()], ..proof }
}

/// Returns what makes the proof weaker, if anything does.
fn repeat_gates(prover: &Prover, commit: &str, trailers: &Trailers) -> Gated<Option<&'static str>> {
    let changes = prover.changes(commit)?;
    gates::scope(&changes, &trailers.card, &trailers.extra_files)?;
    test_files_match(&changes, trailers)?;
    let tests = match trailers.card.kind {
        Kind::Feature if trailers.fixes.is_empty() => Some(rebuild_red(prover, commit, trailers)?),
        Kind::Feature => Some(prover.red_of_fix(&trailers.fixes)?),
        Kind::Chore | Kind::Correction => None,
    };
    prover.inspect(commit, tests.as_ref(), &trailers.extra_files)?;
    let green = prover.green(commit, tests.as_ref())?;
    match bench::verify_lines(&green.checkout, &trailers.card.verify)?.first() {
        Some(unmet) => Err(Breach::new(Gate::Verify, unmet.reasons.join("\n")).into()),
        None => Ok(gates::weakness(&green.run)),
    }
}

/// Where another ticket changed the same file first, landing merged the two, and the blobs differ.
fn test_files_match(changes: &[Change], trailers: &Trailers) -> std::result::Result<(), Breach> {
    let is_doctored = |change: &&Change| {
        let (old, new) = (short_id(change.old.as_ref()), short_id(change.new.as_ref()));
        trailers
            .test_files
            .iter()
            .any(|file| file.path == change.path && file.old == old && file.new != new)
    };
    let doctored: Vec<&str> =
        changes.iter().filter(is_doctored).map(|change| change.path.as_str()).collect();
    match doctored.is_empty() {
        true => Ok(()),
        false => Err(Breach::new(
            Gate::Frozen,
            format!("these are not the tests that the trailers record: {}", list(doctored)),
        )),
    }
}

/// The parent, plus the commit's test files, plus the trailers' lines in shared files.
fn rebuild_red(prover: &Prover, commit: &str, trailers: &Trailers) -> Gated<RedTests> {
    let whole = || trailers.test_files.iter().map(|file| &file.path);
    let taken: Vec<_> = whole()
        .chain(&trailers.test_locks)
        .map(|path| (path.clone(), Source::TakenFrom(commit.into())))
        .collect();
    let red =
        prover.bench.repository.compose(&with_test_lines(prover, trailers)?, &taken, MESSAGE)?;
    let changes = prover.changes(&red)?;
    let tests =
        changes.iter().filter(|change| !trailers.test_locks.contains(&change.path)).cloned();
    let (whole, shared) = tests.partition(|change| whole().any(|path| *path == change.path));
    prover.red(&red, &changes, TestFiles { whole, shared, locks: Vec::new() })
}

/// The lines are numbered for the ticket's own base, so they are applied there and carried over.
fn with_test_lines(prover: &Prover, trailers: &Trailers) -> Gated<String> {
    let (repository, parent) = (prover.bench.repository, prover.base);
    if trailers.test_lines.is_empty() {
        return Ok(parent.to_owned());
    }
    let misfit = |paths: &str| {
        Breach::new(Gate::Red, format!("the trailers' test lines do not apply to {paths}"))
    };
    // A rebase may have left that base behind.
    let base = repository.resolve(&trailers.base).unwrap_or_else(|_| parent.to_owned());
    let mut files = Vec::new();
    for file in &trailers.test_lines {
        let old = repository.blob(&base, &file.path)?.unwrap_or_default();
        let new = patch::apply(&String::from_utf8_lossy(&old), &file.hunks)
            .ok_or_else(|| misfit(&file.path))?;
        files.push((file.path.clone(), Source::Content(new.into_bytes())));
    }
    match repository.pick(&base, &repository.compose(&base, &files, MESSAGE)?, parent)? {
        Picked::Clean(red) => Ok(red),
        Picked::Conflicts(paths) => Err(misfit(&list(paths)).into()),
    }
}
