//! A throw-away repository, the real binary, and an agent that plays a script.

mod finished;
mod project;
pub mod python;
mod runs;
mod scenario;

use std::time::{Duration, Instant};

pub use finished::{Finished, Report};
pub use project::Project;
pub use serde_json::{Value, json};

/// Waits for something that another process does. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(300), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn assert_says(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}
