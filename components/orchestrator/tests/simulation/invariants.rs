//! What must hold whatever agents, people and crashes do.

use std::collections::BTreeSet;

use deepwork_orchestrator::host::Lane;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::{Outcome, Report};
use deepwork_sdk::options::SuiteAt;

use crate::agents::Lead;
use crate::board::Row;
use crate::git::RUN_BRANCH;
use crate::suite;
use crate::tasks::Child;
use crate::world::World;

/// When a ticket's lead starts.
pub fn check_start(world: &World, lead: &Lead) {
    let key = lead.key;
    assert_eq!(world.git.landings(key), 0, "{key} is paid for after it has landed");
    if let Some(base) = &lead.job.base {
        assert!(world.has_baseline, "{key} is paid for before the baseline");
        assert_eq!(lead.job.mends, !world.can_run(base), "{key} is told wrong whether it mends");
    }
    assert!(lead.job.attempts_used < world.options.attempts, "{key} has no attempt left");
    for name in &lead.card.depends_on {
        let row = world.tickets.iter().find(|row| name.parse() == Ok(row.ticket.key));
        let needed = row
            .filter(|row| row.was_done)
            .unwrap_or_else(|| panic!("{key} starts before {name}"))
            .ticket
            .key;
        if let Some(base) = &lead.job.base {
            assert_eq!(
                world.git.landings_in(base, needed),
                world.git.landings(needed),
                "{key} lacks {needed}"
            );
        }
    }
    let others = world.children.iter().filter_map(|child| match child {
        Some(Child::Lead { lead, .. }) => Some(lead),
        _ => None,
    });
    assert!(others.clone().count() < world.options.concurrency as usize, "too many leads");
    for other in others {
        assert_ne!(other.key, key, "a ticket has two leads");
        let together = lead.worktree.is_some() && other.worktree == lead.worktree;
        let share_a_file = other.paths().iter().any(|path| lead.paths().contains(path));
        assert!(!(together && share_a_file), "{key} and {} write one file", other.key);
    }
}

/// When the run branch moves from `tip` to `to`.
pub fn check_landing(world: &mut World, tip: &CommitId, to: &CommitId) {
    let commits = world.git.since(tip, to);
    let mends = !world.can_run(tip);
    let keeps_suite = world.options.suite_at == SuiteAt::Landing || mends;
    assert!(!keeps_suite || world.git.tested.contains(to), "{to} lands without the suite");
    let mut parent = tip;
    for commit in &commits {
        assert!(world.git.proved.contains(commit), "{commit} lands unproved");
        let broken = world.broken_since(parent, commit);
        assert!(!keeps_suite || broken.is_empty(), "{commit} breaks {broken:?}");
        let key = world.git.message(commit).parse().unwrap();
        let row = world.row(key).unwrap();
        assert_eq!(row.read_as, row.brief(), "{key} lands unchecked against its present card");
        parent = commit;
    }
    if commits.len() > 1 {
        world.meet("a batch landed");
        world.hasten_death();
    }
    if mends {
        world.meet("the base was mended");
    }
}

/// When a process ends of its own accord. A `paused` run has not been tidied up.
pub fn check(world: &World, report: &Report, paused: bool) {
    assert!(world.children.iter().all(Option::is_none), "a child outlives the run");
    for row in &world.tickets[1..] {
        let key = row.ticket.key;
        assert!(world.git.landings(key) <= 1, "{key} has landed twice");
        if !paused && !row.dragged {
            check_position(world, row);
        }
    }
    for ticket in report.tickets.iter().filter(|ticket| ticket.commit.is_some()) {
        assert_eq!(world.git.landings(ticket.key), 1, "{} is reported as landed", ticket.key);
    }
    assert_eq!(
        report.head.as_ref(),
        report.branch.as_ref().map(|_| &world.git.branches[RUN_BRANCH])
    );
    if let Some(head) = report.head.as_ref().filter(|_| report.text.contains("- Suite: green")) {
        assert!(suite::failures(world.git.tree(head)).is_empty(), "the suite is called green");
    }
    if !paused {
        check_worktrees(world);
        check_no_work_is_lost(world);
    }
}

fn check_position(world: &World, Row { ticket, pending, commits, .. }: &Row) {
    let (key, landed) = (&ticket.key, world.git.landings(ticket.key) == 1);
    let proved = ticket.outcome.is_some_and(Outcome::passes);
    match ticket.lane {
        Lane::Done => assert!(proved && landed == *commits, "{key} is done, but has not landed"),
        _ if landed => panic!("{key} has landed, but is not done"),
        Lane::Backlog => assert!(
            !proved && (ticket.outcome.is_some() || *pending),
            "{key} is parked with {:?}",
            ticket.outcome
        ),
        Lane::Canceled => assert_eq!(ticket.outcome, Some(Outcome::Canceled), "{key}"),
        Lane::Todo | Lane::InProgress => panic!("{key} is left in {:?}", ticket.lane),
    }
}

fn check_worktrees(world: &World) {
    for (branch, files) in &world.git.worktrees {
        let row = world.tickets.iter().find(|row| branch.parse() == Ok(row.ticket.key));
        match row {
            Some(row) => assert_eq!(row.ticket.outcome, Some(Outcome::Stuck), "{branch} is left"),
            None => {
                assert_eq!(files, world.git.tree(&world.git.branches[RUN_BRANCH]), "stale files")
            }
        }
    }
}

fn check_no_work_is_lost(world: &World) {
    let git = &world.git;
    let trees = git.branches.values().map(|tip| git.tree(tip)).chain(git.worktrees.values());
    let kept: BTreeSet<_> = trees.flat_map(|tree| tree.values().flatten()).collect();
    let lost: Vec<_> = world.written.iter().filter(|line| !kept.contains(line)).collect();
    assert!(lost.is_empty(), "lost: {lost:?}");
}
