//! The simulated host's state, its crashes, and the user who answers questions.

use std::cell::{RefCell, RefMut};
use std::collections::{BTreeMap, BTreeSet};

use deepwork_orchestrator::host::{FinishChoice, Request, User};
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::options::Options;
use deepwork_sdk::plan::Plan;
use deepwork_sdk::{Error, Result};
use fastrand::Rng;

use crate::board::Row;
use crate::git::Repository;
use crate::tasks::Child;

/// Far more calls to the host than any run that ends makes.
const MOST_CALLS: u32 = 100_000;

#[derive(Default)]
pub struct World {
    pub rng: Rng,
    /// What the planner answers for the goal.
    pub plan: Plan,
    pub options: Options,
    /// How rarely agents and people misbehave: one time in this many.
    pub calm: u32,
    /// Whether the suite cannot run until a ticket has mended that.
    pub obstructed: bool,

    /// The run's ticket first, and then in board order.
    pub tickets: Vec<Row>,
    pub state: BTreeMap<String, String>,
    pub git: Repository,
    pub children: Vec<Option<Child>>,
    pub spent: f64,
    pub paused: bool,
    pub stop_requested: bool,
    pub replans: Vec<String>,

    /// Whether the process has been killed. All its calls then fail.
    pub dead: bool,
    pub has_baseline: bool,
    calls: u32,
    dies_at: Option<u32>,

    /// Every line that an agent has written, each unlike any other.
    pub written: Vec<String>,
    pub met: BTreeSet<String>,
    loud: bool,
}

impl World {
    pub fn new(mut rng: Rng, plan: Plan, options: Options, loud: bool) -> Self {
        let calm = rng.choice([4, 10, 30, 1000]).unwrap();
        let obstructed = rng.u8(..8) == 0;
        let world = Self {
            rng,
            plan,
            options,
            calm,
            obstructed,
            loud,
            git: Repository::new(),
            ..Self::default()
        };
        world.tell(|| format!("{:?}", world.options));
        world
    }

    /// A new process, which is killed at a random call if it is `doomed`.
    pub fn restart(&mut self, doomed: bool) {
        self.tell(|| "--- a process starts".into());
        self.children.clear();
        self.has_baseline = false;
        (self.dead, self.stop_requested, self.calls) = (false, false, 0);
        self.dies_at = doomed.then(|| self.rng.u32(1..300));
    }

    /// Brings a doomed process's end forward to the next few calls, for moments that are rare.
    pub fn hasten_death(&mut self) {
        self.dies_at = self.dies_at.map(|_| self.calls + self.rng.u32(1..12));
    }

    pub fn one_in(&mut self, times: u32) -> bool {
        self.rng.u32(..times) == 0
    }

    pub fn misbehaves(&mut self) -> bool {
        self.one_in(self.calm)
    }

    pub fn meet(&mut self, milestone: impl Into<String>) {
        self.met.insert(milestone.into());
    }

    pub fn tell(&self, story: impl FnOnce() -> String) {
        if self.loud {
            println!("{}", story());
        }
    }
}

pub struct Sim(RefCell<World>);

impl Sim {
    pub fn new(world: World) -> Self {
        Self(RefCell::new(world))
    }

    pub fn world(&self) -> RefMut<'_, World> {
        self.0.borrow_mut()
    }

    /// The start of a call to the host. Before any of them the process may die, or a person act.
    pub fn call(&self) -> Result<RefMut<'_, World>> {
        let mut world = self.world();
        world.calls += 1;
        assert!(world.calls < MOST_CALLS, "the orchestrator does not end");
        if world.dies_at == Some(world.calls) {
            world.dead = true;
            let unheard = |row: &&Row| !row.was_done && world.git.landings(row.ticket.key) > 0;
            match world.tickets.iter().filter(unheard).count() {
                0 => {}
                1 => world.meet("killed between the branch and the board"),
                _ => world.meet("killed in the middle of a batch"),
            }
        }
        if world.dead {
            return Err(Error::Stopped("killed".into()));
        }
        if world.misbehaves() && world.one_in(40) {
            world.person_drags();
        }
        Ok(world)
    }
}

impl User for Sim {
    fn say(&self, line: &str) {
        self.world().tell(|| line.into());
    }

    fn ask(&self, _question: &str, options: &[String]) -> Result<Option<String>> {
        Ok(match self.call()?.rng.u8(..10) {
            0..3 => None,
            3 => Some("do it another way".into()),
            4 => options.last().cloned(),
            _ => options.first().cloned(),
        })
    }

    fn stop_requested(&self) -> bool {
        let world = self.world();
        world.stop_requested || world.dead
    }

    fn replans(&self, after: u64) -> Result<Vec<Request>> {
        let requests = self.call()?.replans.clone().into_iter().zip(1..).skip(after as usize);
        Ok(requests.map(|(text, id)| Request { id, text }).collect())
    }

    fn notify(&self, _text: &str) -> Result<()> {
        self.call().map(drop)
    }

    fn ask_to_finish(&self, _summary: &str) -> Result<Option<FinishChoice>> {
        Ok(self.call()?.rng.bool().then_some(FinishChoice::Keep))
    }

    fn merge(&self, _draft: &CommitId) -> Result<()> {
        panic!("it merges without consent")
    }

    fn publish(&self, _title: &str, _body: &str) -> Result<String> {
        panic!("it publishes without consent")
    }

    fn discard(&self) -> Result<()> {
        panic!("it discards without consent")
    }
}
