//! Keeps one command from using up the machine's memory or its processes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::os;
use super::process_tree::ProcessTree;
use crate::policy::ProcessPolicy;

/// Half of the smallest usual `pid_max`. A JVM or a browser has some hundreds.
const MOST_THREADS: u64 = 16_384;
/// Bubblewrap's own, which the command did not ask for.
const WRAPPERS: u64 = 2;

/// The next look comes before a process that fills this many bytes a second passes the limit.
const FASTEST_GROWTH: f64 = 8e9;
const SHORTEST_WAIT: Duration = Duration::from_millis(10);
const LONGEST_WAIT: Duration = Duration::from_millis(200);
const TIME_TO_EXEC: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Limits {
    memory_mb: u64,
    processes: u64,
}

/// A limit that a command has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
pub enum Exceeded {
    #[strum(to_string = "over {0} MB of memory; to allow more, raise `memory_mb` under \
                     [process] in the policy")]
    Memory(u64),
    #[strum(to_string = "over {0} processes; to allow more, raise `processes` under \
                     [process] in the policy")]
    Processes(u64),
    #[strum(to_string = "over {0} threads")]
    Threads(u64),
}

impl Limits {
    pub fn new(policy: &ProcessPolicy) -> Self {
        let usual = || (os::machine_memory() >> 20) / 4 * 3;
        Self {
            memory_mb: policy.memory_mb.map_or_else(usual, |most| most.get().into()),
            processes: policy.processes,
        }
    }

    /// Ends when this process's descendants pass one of them.
    pub async fn passed(self, in_bubblewrap: bool) -> Exceeded {
        let (most_bytes, mut used) = (self.memory_mb << 20, 0);
        let most_processes =
            self.processes.saturating_add(if in_bubblewrap { WRAPPERS } else { 0 });
        let mut longest = SHORTEST_WAIT;
        loop {
            let safe = Duration::from_secs_f64((most_bytes - used) as f64 / FASTEST_GROWTH);
            tokio::time::sleep(safe.clamp(SHORTEST_WAIT, longest)).await;
            // Most commands are short, and what goes wrong mostly does so at once.
            longest = LONGEST_WAIT.min(longest * 2);
            let tree = ProcessTree::scan(most_processes);
            used = tree.memory(most_bytes, in_bubblewrap);
            if used > most_bytes {
                // A child of `vfork` shows all its parent's memory until it starts its program.
                tokio::time::sleep(TIME_TO_EXEC).await;
                used = tree.memory(most_bytes, in_bubblewrap);
            }
            if tree.processes() > most_processes {
                return Exceeded::Processes(self.processes);
            } else if tree.threads > MOST_THREADS {
                return Exceeded::Threads(MOST_THREADS);
            } else if used > most_bytes {
                return Exceeded::Memory(self.memory_mb);
            }
        }
    }
}
