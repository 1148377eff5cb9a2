//! What keeps one task from using up the machine.

use std::task::Poll;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use wasmtime::{ResourceLimiter, Result};

use crate::policy::Limits;

/// Enough for an interpreter with its libraries, each a core module with a table.
const TABLE_ELEMENTS: usize = 1_000_000;
const CORE_INSTANCES: usize = 1_000;
const MEMORIES: usize = 8;

/// A task may store this many times more than it may print: state is rewritten, output is not.
const STORED_PER_PRINTED: u64 = 64;
/// Each write counts at least this much, so that many empty ones are limited too.
const LEAST_CHARGE: u64 = 100;

/// A limit that a task has passed. It ends the task, as a trap.
#[derive(Debug, thiserror::Error)]
#[error("it passed its limit on {what}; to allow more, raise `{key}` under [limits] in the policy")]
pub struct LimitExceeded {
    what: &'static str,
    key: &'static str,
}

impl LimitExceeded {
    pub const COMPUTE: Self = Self { what: "compute time", key: "compute_seconds" };
    pub const HANDLES: Self = Self { what: "handles", key: "handles" };
    pub const MEMORY: Self = Self { what: "memory", key: "memory_mb" };
    pub const OUTPUT: Self = Self { what: "output", key: "output_bytes" };
    pub const DEPTH: Self = Self { what: "nested tasks", key: "spawn_depth" };
    pub const LIVE_CHILDREN: Self = Self { what: "children at once", key: "live_children" };
    pub const CHILDREN: Self = Self { what: "children in all", key: "total_children" };
}

/// What a task has left.
pub struct Quota {
    memory: u64,
    table_elements: u64,
    printed: u64,
    stored: u64,
    computed: Duration,
}

impl Quota {
    pub fn new(limits: &Limits) -> Self {
        Self {
            memory: limits.memory_mb.saturating_mul(1 << 20),
            table_elements: TABLE_ELEMENTS as u64,
            printed: limits.output_bytes,
            stored: limits.output_bytes.saturating_mul(STORED_PER_PRINTED),
            computed: Duration::from_secs(limits.compute_seconds),
        }
    }

    /// Charges for text that people will be shown.
    pub fn print(&mut self, bytes: usize) -> Result<()> {
        take(&mut self.printed, LEAST_CHARGE.max(bytes as u64), LimitExceeded::OUTPUT)
    }

    /// Charges for data that the host keeps, in memory or on disk.
    pub fn store(&mut self, bytes: usize) -> Result<()> {
        take(&mut self.stored, LEAST_CHARGE.max(bytes as u64), LimitExceeded::OUTPUT)
    }

    /// Charges for memory that the host holds behind a handle, until [`Self::free`].
    pub fn hold(&mut self, bytes: usize) -> Result<()> {
        take(&mut self.memory, bytes as u64, LimitExceeded::MEMORY)
    }

    pub fn free(&mut self, bytes: usize) {
        self.memory = self.memory.saturating_add(bytes as u64);
    }

    /// Charges for processor time on another thread, which [`within_compute`] does not see.
    pub fn compute(&mut self, time: Duration) -> Result<()> {
        self.computed = self.computed.checked_sub(time).ok_or(LimitExceeded::COMPUTE)?;
        Ok(())
    }
}

fn take(left: &mut u64, amount: u64, exceeded: LimitExceeded) -> Result<()> {
    *left = left.checked_sub(amount).ok_or(exceeded)?;
    Ok(())
}

/// Counts all of a component's memories together, and traps with the cause where wasm would
/// only see a failed allocation.
impl ResourceLimiter for Quota {
    fn memory_growing(&mut self, now: usize, wanted: usize, _: Option<usize>) -> Result<bool> {
        let more = wanted.saturating_sub(now) as u64;
        take(&mut self.memory, more, LimitExceeded::MEMORY).map(|()| true)
    }

    fn table_growing(&mut self, now: usize, wanted: usize, _: Option<usize>) -> Result<bool> {
        let more = wanted.saturating_sub(now) as u64;
        take(&mut self.table_elements, more, LimitExceeded::MEMORY).map(|()| true)
    }

    fn instances(&self) -> usize {
        CORE_INSTANCES
    }

    fn memories(&self) -> usize {
        MEMORIES
    }
}

/// Runs `call` until it has used `limit` of processor time. Waiting for an agent costs nothing,
/// and a busy machine makes no task fail.
pub async fn within_compute<T>(
    limit: Duration,
    call: impl Future<Output = Result<T>>,
) -> Result<T> {
    let mut call = std::pin::pin!(call);
    let mut used = Duration::ZERO;
    std::future::poll_fn(|context| {
        let before = thread_time();
        let poll = call.as_mut().poll(context);
        used += thread_time().saturating_sub(before);
        if poll.is_pending() && used > limit {
            return Poll::Ready(Err(LimitExceeded::COMPUTE.into()));
        }
        poll
    })
    .await
}

fn thread_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}
