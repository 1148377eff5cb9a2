//! The real orchestrator and the lead's real attempt loop, against a host in memory, through random
//! dependency graphs, agent faults, people's edits and crashes.
//!
//! `SEED=7 cargo test --test simulation -- --nocapture` plays one seed and prints its story.
//! `SEEDS=50000` plays more than the usual thousand.

mod agents;
mod board;
mod git;
mod invariants;
mod people;
mod suite;
mod tasks;
mod versions;
mod world;

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use deepwork_orchestrator::orchestrate;
use deepwork_sdk::jobs::{Outcome, RunEnd, RunJob, Stop};
use deepwork_sdk::options::{Flow, Isolation, Options, Schedule, SuiteAt};
use deepwork_sdk::plan::{Card, Commands, Plan, Tier};
use fastrand::Rng;

use world::{Sim, World};

/// What the seeds must have met between them, besides every stop and every outcome. Without that
/// the invariants prove little.
const MILESTONES: [&str; 12] = [
    "conflict",
    "recheck failed",
    "a batch failed",
    "a batch landed",
    "sent back to mend",
    "sent back to be checked again",
    "a fix",
    "a quick ticket",
    "quick, then planned",
    "the base was mended",
    "killed in the middle of a batch",
    "killed between the branch and the board",
];

/// What the first thousand do not meet.
const RARE_SEEDS: [u64; 2] = [
    // A replan makes a dev run of a plain one in the middle of a round.
    5479,
    // A person drags a re-queued ticket to `in_progress`, another writes its file, and the run dies.
    6047,
];

#[test]
fn every_run_keeps_its_promises() {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    if let Some(seed) = number("SEED") {
        play(seed, true);
        return;
    }
    let mut met = BTreeSet::new();
    for seed in (0..number("SEEDS").unwrap_or(1000)).chain(RARE_SEEDS) {
        let played = catch_unwind(AssertUnwindSafe(|| play(seed, false)));
        met.extend(
            played.unwrap_or_else(|_| panic!("seed {seed} failed; play it with SEED={seed}")),
        );
    }
    let stops = Stop::known().map(|stop| format!("stop: {stop:?}"));
    let outcomes = Outcome::known().map(|outcome| format!("outcome: {outcome:?}"));
    let wanted = stops.chain(outcomes).chain(MILESTONES.map(String::from));
    let missed: Vec<_> = wanted.filter(|name| !met.contains(name)).collect();
    assert!(missed.is_empty(), "no seed met {missed:?}");
}

/// One run, resumed until it ends of its own accord. Returns the milestones that it met.
fn play(seed: u64, loud: bool) -> BTreeSet<String> {
    let mut rng = Rng::with_seed(seed);
    let plan = random_plan(&mut rng, seed % 10 == 9);
    let mut job = RunJob {
        goal: "Reach the goal".into(),
        plan: (rng.u8(..4) > 0).then(|| plan.clone()),
        commands: Commands { suite: "suite".parse().ok(), ..Commands::default() },
        options: random_options(&mut rng),
        ..RunJob::default()
    };
    job.options.quick =
        seed.is_multiple_of(3) && job.plan.is_none() && job.options.flow != Flow::Plain;
    let mut crashes = rng.u8(..4);
    let sim = Sim::new(World::new(rng, plan, job.options.clone(), loud));
    for _ in 0..100 {
        sim.world().restart(crashes > 0);
        match orchestrate(&sim, job.clone()) {
            Err(error) => {
                assert!(sim.world().dead, "the orchestrator failed: {error:?}");
                crashes -= 1;
            }
            Ok(RunEnd::Refused { refused }) => panic!("refused: {refused}"),
            Ok(RunEnd::Ran(_)) if sim.world().dead => crashes -= 1,
            Ok(RunEnd::Ran(report)) => {
                let mut world = sim.world();
                world.meet(format!("stop: {:?}", report.stop));
                let paused = matches!(report.stop, Stop::Planned | Stop::Waiting);
                invariants::check(&world, &report, paused);
                if !paused && !world.one_in(3) {
                    return std::mem::take(&mut world.met);
                }
                job.options.plan_only = false;
                job.answered = world.one_in(2);
                world.person_acts();
            }
        }
        job.resumed = !sim.world().tickets.is_empty();
    }
    panic!("the run does not end");
}

fn random_options(rng: &mut Rng) -> Options {
    Options {
        flow: if rng.u8(..6) == 0 { Flow::Plain } else { Flow::Auto },
        approve: rng.u8(..4) == 0,
        plan_only: rng.u8(..10) == 0,
        isolation: if rng.u8(..3) == 0 { Isolation::Shared } else { Isolation::Ticket },
        schedule: if rng.u8(..3) == 0 { Schedule::Waves } else { Schedule::Eager },
        suite_at: if rng.u8(..4) == 0 { SuiteAt::Round } else { SuiteAt::Landing },
        concurrency: rng.u32(1..6),
        max_rounds: rng.u32(1..5),
        attempts: rng.u32(1..3),
        deadline_min: 1.0,
        verify: rng.u8(..5) > 0,
        critic: rng.bool(),
        synthesize: true,
        max_items: rng.u32(4..16),
        budget_usd: (rng.u8(..8) == 0).then(|| rng.u8(1..30).into()),
        ..Options::default()
    }
}

/// One that only reads starts in the plain flow, which a replan may change.
fn random_plan(rng: &mut Rng, reads_only: bool) -> Plan {
    let mut tickets: Vec<Card> = Vec::new();
    for number in 0..rng.usize(1..9) {
        let mut card = random_card(rng, &format!("t{number}"));
        if reads_only {
            (card.tier, card.files, card.test) = (Tier::Worker, Vec::new(), Default::default());
        }
        let needed = tickets.iter().filter(|_| rng.u8(..4) == 0);
        card.depends_on = needed.map(|earlier| earlier.id.clone()).collect();
        tickets.push(card);
    }
    rng.shuffle(&mut tickets);
    Plan { tickets, ..Plan::default() }
}

/// Mostly a dev card with a file of its own. Some also write `NEWS`, and so conflict.
fn random_card(rng: &mut Rng, id: &str) -> Card {
    let card = Card { id: id.into(), title: id.into(), deliverable: id.into(), ..Card::default() };
    if rng.u8(..5) == 0 {
        return Card { tier: Tier::Worker, ..card };
    }
    let news = (rng.u8(..3) == 0).then(|| "NEWS".to_owned());
    let files = [format!("{id}.py")].into_iter().chain(news).collect();
    Card { files, test: ["test", id].into_iter().collect(), ..card }
}
