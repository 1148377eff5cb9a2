//! Holds commits to a plan, since whoever made a commit also chose its trailers.

use std::collections::BTreeSet;

use serde_json::json;

use crate::contract::jobs::{ClaimedCard, Proof};
use crate::contract::plan::{Card, Commands, Kind, Plan};
use crate::plan::CheckedPlan;

/// The plan that the user gave, and how much of it the commits have claimed.
pub struct TrustedPlan {
    plan: Plan,
    claimed: BTreeSet<String>,
    pub(super) allows_extra_files: bool,
}

impl TrustedPlan {
    pub fn new(plan: CheckedPlan, allows_extra_files: bool) -> Self {
        Self { plan: plan.0, claimed: BTreeSet::new(), allows_extra_files }
    }

    pub(super) fn commands(&self) -> Commands {
        self.plan.commands()
    }

    /// How a commit's trailers differ from its ticket, if they do. Each ticket has one commit.
    pub(super) fn departure(&mut self, proof: &Proof) -> Option<String> {
        let claim = proof.card.as_ref()?;
        let card = match self.plan.tickets.iter().find(|card| card.id == claim.id) {
            Some(card) if self.claimed.insert(card.id.clone()) => card,
            None if !proof.fixes.is_empty() => return departure_of_fix(claim),
            _ => {
                return Some(
                    "it is no ticket of the plan, or not that ticket's first commit".into(),
                );
            }
        };
        if !self.allows_extra_files && !proof.extra_files.is_empty() {
            return Some(format!(
                "it changes {}, which the plan does not list; once you have read that change, \
                 pass --allow-extra-files",
                proof.extra_files.join(", ")
            ));
        }
        // A card with no test takes the suite. A run may find one only after its first ticket.
        let tests = [&card.test, &proof.suite];
        let test = tests.into_iter().find(|words| !words.is_empty()).unwrap_or(&claim.test);
        let pairs = [
            ("kind", json!(claim.kind), json!(card.kind)),
            ("test command", json!(claim.test), json!(test)),
            ("folder", json!(claim.cwd), json!(card.cwd)),
            ("files", json!(claim.files), json!(card.files)),
            ("Verify lines", json!(claim.verify), json!(card.verify)),
            ("drops", json!(claim.drops), json!(card.drops)),
            ("failures to fix", json!(proof.fixes), json!([])),
        ];
        let (what, claimed, planned) = pairs.into_iter().find(|(_, one, other)| one != other)?;
        Some(format!("{what}: the commit has {claimed}, but the plan has {planned}"))
    }

    /// The ids of the tickets that change files and that no commit has claimed.
    pub(super) fn absent(self) -> Vec<String> {
        let is_absent = |card: &Card| !card.files.is_empty() && !self.claimed.contains(&card.id);
        self.plan.tickets.into_iter().filter(is_absent).map(|card| card.id).collect()
    }
}

/// No plan has a card for a run's own `Fix:` ticket, so it is held to the one that a run writes.
fn departure_of_fix(claim: &ClaimedCard) -> Option<String> {
    (claim.kind != Kind::Feature || !claim.drops.is_empty()).then(|| {
        "it is no ticket of the plan, and a run's own `Fix:` is a feature that drops no test".into()
    })
}
