//! Any commit message has no trailers, a named fault, or trailers that survive being written again.
#![no_main]

use deepwork_proof::patch;
use deepwork_proof::trailers::Trailers;

libfuzzer_sys::fuzz_target!(|message: &str| {
    let Ok(Some(mut trailers)) = Trailers::parse(message) else { return };
    for file in &trailers.test_lines {
        patch::apply("one\ntwo\nthree", &file.hunks);
    }
    // What the board and git guarantee to the writer.
    trailers.ticket = "KAN-2".parse().ok();
    trailers.test_lines.retain(|file| !file.path.is_empty());
    let written = trailers.message("Subject");
    assert_eq!(Trailers::parse(&written).unwrap().unwrap().message("Subject"), written);
});
