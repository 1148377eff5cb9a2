//! No output, report or JUnit file makes a reader panic.
#![no_main]

use deepwork_proof::excerpt::around_failure;
use deepwork_proof::results::{RawOutput, read};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (output, report) = text.split_once('\0').unwrap_or((text, ""));
    for exit in [Some(0), Some(1)] {
        let (output, report) = (output.to_owned(), report.to_owned());
        let run =
            read(&RawOutput { exit, output, report, root: "/a".into(), ..RawOutput::default() });
        assert!(around_failure(&run.output).len() < 6100);
    }
});
