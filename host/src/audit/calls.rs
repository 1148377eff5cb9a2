//! A run's agent calls, by ticket and phase.

use std::collections::HashMap;

use serde::Deserialize;

use super::{Event, Usage, events_of_kinds};
use crate::contract::jobs::{Cost, PhaseCost};
use crate::store::Store;
use crate::{Key, Result};

/// The events of one phase for one ticket, added up.
#[derive(Default)]
struct Tally {
    ticket: Key,
    phase: String,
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
}

impl From<Tally> for PhaseCost {
    fn from(Tally { ticket, phase, started, ended, continued, usage }: Tally) -> Self {
        let Usage { input_tokens, cached_tokens, output_tokens, usd, complete } = usage;
        Self {
            ticket,
            phase,
            calls: started,
            continued,
            usd,
            // A call whose owner was killed never said what it cost.
            complete: complete && ended == started,
            input_tokens,
            cached_tokens,
            output_tokens,
            ..Self::default()
        }
    }
}

/// All that a run has spent, under earlier owners too.
pub fn cost(store: &Store, run: Key) -> Result<Cost> {
    let (mut tallies, mut places) = (Vec::new(), HashMap::new());
    for event in events_of_kinds(store, run, &["phase_started", "phase_ended"])? {
        let ticket = event.ticket.unwrap_or(run);
        let phase = event.data["phase"].as_str().unwrap_or_default().to_owned();
        let place = *places.entry((ticket, phase.clone())).or_insert_with(|| {
            tallies.push(Tally { ticket, phase, ..Tally::default() });
            tallies.len() - 1
        });
        tallies[place].add(&event);
    }
    let phases = Vec::from_iter(tallies.into_iter().map(PhaseCost::from));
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
