//! Children. Each does its work, in one go, when it is picked at random to end.

use deepwork_orchestrator::host::{ChildId, Ending, Role, Spawn, Tasks, Workdir};
use deepwork_sdk::Result;
use deepwork_sdk::documents::{Opinion, Verdict};
use deepwork_sdk::jobs::{Cost, Draft, LeadJob, PlanJob, Planning};
use deepwork_sdk::plan::{Commands, Plan, Tier};
use serde_json::{Value, json};

use crate::agents::Lead;
use crate::world::{Sim, World};
use crate::{git, invariants, random_card};

pub enum Child {
    Lead {
        lead: Box<Lead>,
        record_as: String,
    },
    /// Any other, whose ending is drawn when it starts.
    Ended(Ending),
}

impl World {
    fn start(&mut self, spawn: Spawn) -> Child {
        self.tell(|| format!("  {:?} of {}: {}", spawn.role, spawn.ticket, spawn.input));
        let document = match spawn.role {
            Role::Planner => self.planner(serde_json::from_str(&spawn.input).unwrap()),
            Role::Verifier => {
                let (new_items, loose_ends) = self.findings();
                json!(Verdict {
                    verdict: Opinion::Pass,
                    new_items,
                    loose_ends,
                    ..Verdict::default()
                })
            }
            Role::Lead | Role::BuiltInLead => match serde_json::from_str(&spawn.input).unwrap() {
                LeadJob::Ticket(job) => {
                    let worktree = match spawn.workdir {
                        Workdir::Worktree(branch) => Some(git::name(branch).to_owned()),
                        _ => None,
                    };
                    let lead = Lead::new(self, spawn.ticket, *job, worktree);
                    invariants::check_start(self, &lead);
                    self.met.extend(lead.milestone().map(String::from));
                    // So that one which is cut short leaves uncommitted work.
                    if lead.job.to_recheck.is_none() {
                        lead.write(self);
                    }
                    return Child::Lead {
                        lead: Box::new(lead),
                        record_as: spawn.record_as.unwrap(),
                    };
                }
                LeadJob::Draft(_) => {
                    let card = Some(random_card(&mut self.rng, "drafted"));
                    let card = card.filter(|card| card.tier == Tier::Impl);
                    self.meet(if card.is_some() {
                        "a quick ticket"
                    } else {
                        "quick, then planned"
                    });
                    json!(Draft { card, ..Draft::default() })
                }
                LeadJob::Prepare { .. } => json!([]),
                LeadJob::Recheck { .. } if self.misbehaves() => {
                    self.meet("recheck failed");
                    json!(["it fails there"])
                }
                LeadJob::Recheck { commit, .. } => {
                    self.git.proved.insert(commit);
                    json!([])
                }
                LeadJob::Suite { .. } => match spawn.workdir {
                    Workdir::Checkout(commit) => json!(self.suite(commit)),
                    _ => panic!("the suite runs outside a clean checkout"),
                },
                LeadJob::Baseline { commit, .. } => json!(self.baseline(&commit)),
                LeadJob::Land(advance) | LeadJob::Merge(advance) => json!(self.land(advance)),
                LeadJob::Detect | LeadJob::Prove { .. } => json!(Commands::default()),
            },
        };
        let traps = self.misbehaves() && self.one_in(5);
        Child::Ended(if traps {
            Ending::Failed("trap".into())
        } else {
            Ending::Returned(document.to_string())
        })
    }

    fn planner(&mut self, job: PlanJob) -> Value {
        let tickets = match job.job {
            Planning::Plan if self.one_in(3) => {
                return json!({ "question": "How?", "options": ["a", "b"] });
            }
            Planning::Plan => self.plan.tickets.clone(),
            Planning::Other(name) => panic!("it asks for `{name}`"),
            Planning::Cards => {
                let items = job.items.iter().skip(self.misbehaves().into());
                items.map(|item| random_card(&mut self.rng, &item.title)).collect()
            }
            Planning::Replan => {
                let id = format!("r{}", self.tickets.len());
                let mut cards = vec![random_card(&mut self.rng, &id)];
                for mut card in job.tickets.into_iter().map(|ticket| ticket.card) {
                    match self.rng.u8(..5) {
                        0 => continue,
                        1 => card.deliverable += " and more",
                        _ => {}
                    }
                    cards.push(card);
                }
                cards
            }
        };
        json!(Plan { tickets, ..Plan::default() })
    }

    /// Lets a child run to its end, and records that as the host does.
    fn finish(&mut self, id: usize) {
        let (lead, record_as) = match self.children[id].take() {
            Some(Child::Lead { lead, record_as }) => (lead, record_as),
            other => return self.children[id] = other,
        };
        let ending = lead.run(self);
        let recorded = match &ending {
            Ending::Returned(json) => Some(format!("{{\"returned\": {json}}}")),
            Ending::Failed(cause) => Some(json!({ "failed": cause }).to_string()),
            Ending::TimedOut => Some(json!("timed_out").to_string()),
            _ => None,
        };
        if let Some(recorded) = recorded {
            assert!(self.state.insert(record_as, recorded).is_none(), "a result is written twice");
        }
        self.children[id] = Some(Child::Ended(ending));
    }
}

impl Tasks for Sim {
    fn spawn(&self, spawn: Spawn) -> Result<ChildId> {
        let mut world = self.call()?;
        let child = world.start(spawn);
        world.children.push(Some(child));
        Ok(ChildId(world.children.len() - 1))
    }

    fn wait(&self, children: &[ChildId], _timeout_ms: u64) -> Option<(ChildId, Ending)> {
        let mut world = self.call().ok()?;
        assert!(world.paused || !children.is_empty(), "it waits for nothing");
        world.paused = world.misbehaves() && world.one_in(4);
        if world.misbehaves() {
            world.person_acts();
            return None;
        }
        // Another may end in the meantime, unseen so far.
        let [other, ChildId(id)] = [*world.rng.choice(children)?, *world.rng.choice(children)?];
        world.finish(other.0);
        world.finish(id);
        match world.children[id].take() {
            Some(Child::Ended(ending)) => Some((ChildId(id), ending)),
            _ => panic!("it waits for a child that is gone"),
        }
    }

    fn barrier(&self, _names: &[String], _timeout_ms: u64) -> Result<()> {
        let mut world = self.call()?;
        (0..world.children.len()).for_each(|id| world.finish(id));
        Ok(())
    }

    fn stop(&self, child: ChildId) -> Ending {
        match self.world().children[child.0].take() {
            Some(Child::Ended(ending)) => ending,
            _ => Ending::Stopped,
        }
    }

    fn cost(&self) -> Result<Cost> {
        Ok(Cost { usd: self.call()?.spent, ..Cost::default() })
    }

    fn itemised_cost(&self) -> Result<Cost> {
        self.cost()
    }

    fn paused_ms(&self) -> u64 {
        self.world().paused.into()
    }

    fn refused_hosts(&self) -> Vec<String> {
        Vec::new()
    }

    fn check_plan(&self, json: &str, _known: &[String]) -> Result<String, Vec<String>> {
        Ok(json.into())
    }
}
