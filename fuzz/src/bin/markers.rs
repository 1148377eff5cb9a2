//! No prompt has an id that is a path, and none keeps a marker once it is defused.
#![no_main]

use deepwork_fuzz::des::markers::{Markers, defuse};

libfuzzer_sys::fuzz_target!(|prompt: &str| {
    if let Ok(Some(task)) = Markers::parse(prompt).task() {
        assert!(!task.project.as_str().contains(['/', '.', '\\']));
    }
    assert_eq!(Markers::parse(&defuse(prompt)), Markers::default());
});
