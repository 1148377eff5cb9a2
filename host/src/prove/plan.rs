//! Holds commits to a plan, since whoever made a commit also chose its trailers.

use serde::Deserialize;
use serde_json::json;

use super::{Claim, Proof};
use crate::Result;
use crate::config::Words;
use crate::plan::Plan;

/// The part of a plan that trailers repeat.
#[derive(Deserialize)]
pub struct Planned {
    setup: Option<Words>,
    suite: Option<Words>,
    /// Those that no commit has claimed yet.
    ticket: Vec<Claim>,
    #[serde(skip)]
    allows_extra_files: bool,
}

impl Planned {
    pub fn new(plan: &Plan, allows_extra_files: bool) -> Result<Self> {
        Ok(Self { allows_extra_files, ..serde_json::from_value(serde_json::to_value(plan)?)? })
    }

    /// Whether a run of this plan would detect a command that a commit may name.
    pub fn leaves_commands_open(&self) -> bool {
        self.setup.is_none() || self.suite.is_none()
    }

    /// How a commit's trailers differ from its ticket, if they do. Each ticket has one commit.
    pub fn departure(&mut self, proof: &Proof) -> Option<String> {
        let claim = proof.card.as_ref()?;
        let Some(index) = self.ticket.iter().position(|card| card.id == claim.id) else {
            return Some("it is no ticket of the plan, or not that ticket's first commit".into());
        };
        let card = self.ticket.remove(index);
        if !self.allows_extra_files && !proof.extra_files.is_empty() {
            return Some(format!(
                "it changes {}, which the plan does not list; once you have read that change, \
                 pass --allow-extra-files",
                proof.extra_files.join(", ")
            ));
        }
        let or_detected = |given: &Option<Words>, detected: &Option<Words>| {
            given.as_ref().or(detected.as_ref()).cloned().unwrap_or_default()
        };
        let suite = or_detected(&self.suite, &proof.detected.suite);
        let test = if card.test.0.is_empty() { suite } else { card.test };
        let pairs = [
            ("kind", json!(claim.kind), json!(card.kind)),
            ("test command", json!(claim.test), json!(test)),
            ("set-up", json!(proof.setup), json!(or_detected(&self.setup, &proof.detected.setup))),
            ("files", json!(claim.files), json!(card.files)),
            ("Verify lines", json!(claim.verify), json!(card.verify)),
            ("drops", json!(claim.drops), json!(card.drops)),
            ("failures to fix", json!(proof.fixes), json!([])),
        ];
        let (what, claimed, planned) = pairs.into_iter().find(|(_, one, other)| one != other)?;
        Some(format!("{what}: the commit has {claimed}, but the plan has {planned}"))
    }

    /// The ids of the tickets that change files and that no commit has claimed.
    pub fn absent(self) -> Vec<String> {
        self.ticket.into_iter().filter(|card| !card.files.is_empty()).map(|card| card.id).collect()
    }
}
