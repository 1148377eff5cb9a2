//! A run's agent calls, by ticket and phase.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Event, Usage, events_of_kinds};
use crate::contract::jobs::{Cost, PhaseCost, PhaseName};
use crate::store::Store;
use crate::{Key, Result};

/// The events of one phase for one ticket, added up.
#[derive(Default)]
struct Tally {
    started: u32,
    ended: u32,
    continued: u32,
    usage: Usage,
}

impl Tally {
    fn add(&mut self, Event { kind, data, .. }: &Event) {
        if kind == "phase_started" {
            self.started += 1;
        } else if let Ok(usage) = Usage::deserialize(&data["usage"]) {
            self.ended += 1;
            self.continued += u32::from(data["continued"] == true);
            self.usage += usage;
        }
    }

    fn cost(self, ticket: Key, phase: PhaseName) -> PhaseCost {
        let Usage { input_tokens, cached_tokens, output_tokens, usd, complete } = self.usage;
        PhaseCost {
            ticket,
            phase,
            calls: self.started,
            continued: self.continued,
            usd,
            // A call whose owner was killed never said what it cost.
            complete: complete && self.ended == self.started,
            input_tokens,
            cached_tokens,
            output_tokens,
            ..PhaseCost::default()
        }
    }
}

/// All that a run has spent, under earlier owners too.
pub fn cost(store: &Store, run: Key) -> Result<Cost> {
    let mut tallies = BTreeMap::<_, Tally>::new();
    for event in events_of_kinds(store, run, &["phase_started", "phase_ended"])? {
        if let Ok(phase) = PhaseName::deserialize(&event.data["phase"]) {
            tallies.entry((event.ticket.unwrap_or(run), phase)).or_default().add(&event);
        }
    }
    let phases = tallies.into_iter().map(|((ticket, phase), tally)| tally.cost(ticket, phase));
    let phases = Vec::from_iter(phases);
    let Usage { input_tokens, cached_tokens, output_tokens, usd, complete } =
        Usage::of(store, run)?;
    Ok(Cost {
        usd,
        complete: complete && phases.iter().all(|phase| phase.complete),
        input_tokens,
        cached_tokens,
        output_tokens,
        calls: phases.iter().map(|phase| phase.calls).sum(),
        phases,
        ..Cost::default()
    })
}
