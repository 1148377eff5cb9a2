//! Runs a computation on a thread of its own, for a limited time.

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::Context;
use rustix::time::{ClockId, clock_gettime};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::{Error, Result};

/// Of processor time, so that a busy machine makes no call fail.
const MAX_TIME: Duration = Duration::from_secs(10);
/// Tree-sitter reads a query by recursion, as deep as the query is long.
const STACK_BYTES: usize = 64 << 20;

/// Tells a computation when to give up.
pub struct Effort {
    abandoned: CancellationToken,
}

impl Effort {
    pub fn check(&self) -> Result<()> {
        if self.abandoned.is_cancelled() {
            return Err(Error::Stopped("the task has ended".into()));
        }
        if thread_time() > MAX_TIME {
            let seconds = MAX_TIME.as_secs();
            return Err(Error::Limit(format!(
                "it took over {seconds} seconds; use a shorter text or a simpler query"
            )));
        }
        Ok(())
    }

    /// [`Self::check`] as tree-sitter asks for it.
    pub fn progress(&self) -> ControlFlow<()> {
        if self.check().is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

/// Returns what `work` gives, and the processor time that it took. Dropping the future ends it.
pub async fn compute<T: Send + 'static>(
    work: impl FnOnce(&Effort) -> T + Send + 'static,
) -> Result<(T, Duration)> {
    let effort = Effort { abandoned: CancellationToken::new() };
    let _guard = effort.abandoned.clone().drop_guard();
    let (sender, receiver) = oneshot::channel();
    std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || drop(sender.send((work(&effort), thread_time()))))
        .context("cannot start a thread for the parser")?;
    Ok(receiver.await.context("the parser failed")?)
}

fn thread_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}
