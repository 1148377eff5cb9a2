//! Time limits that leave out the time for which this process was suspended, as by Ctrl-Z.

use std::time::Duration;

use tokio::time::{Instant, sleep};

/// A sleep of this length that takes over twice as long was interrupted by a suspension.
const TICK: Duration = Duration::from_millis(500);

/// Ends once the process has been awake for `limit`, less what `paused` has grown by meanwhile.
pub async fn expiry(limit: Duration, paused: impl Fn() -> Duration) {
    let mut left = limit;
    while !left.is_zero() {
        let (start, paused_before) = (Instant::now(), paused());
        sleep(left.min(TICK)).await;
        let awake = start.elapsed().min(2 * TICK);
        left = left.saturating_sub(awake.saturating_sub(paused().saturating_sub(paused_before)));
    }
}

/// What `work` gives, unless the process has been awake for `limit` by then.
pub async fn within<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        biased;
        done = work => Some(done),
        () = expiry(limit, || Duration::ZERO) => None,
    }
}
