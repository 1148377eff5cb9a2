//! CTest's JUnit report, and the GoogleTest cases in the output that it holds of each test.

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, escape};

use super::script::MANIFEST;
use crate::excerpt::strip_ansi;
use crate::{ResultSource, Status, TestRun};

/// What CTest calls a test: one run of a program.
#[derive(Default)]
struct Program {
    name: String,
    status: String,
    /// Why it did not run.
    reason: String,
    output: String,
}

pub fn read(xml: &str, run: &mut TestRun) {
    let Some(programs) = programs(xml) else { return };
    run.source = ResultSource::Output;
    let is_built = run.broken.is_empty();
    for program in programs {
        let status = match &*program.status {
            "run" => Status::Passed,
            "disabled" => Status::Skipped,
            "notrun" if program.reason.starts_with("SKIP_") => Status::Skipped,
            // The build has said why, and its name may be one that only stands in for its cases.
            "notrun" if !is_built => continue,
            _ => Status::Failed,
        };
        add(&program, status, run);
    }
}

/// `None` if the report is another runner's.
fn programs(xml: &str) -> Option<Vec<Program>> {
    let mut reader = Reader::from_str(xml);
    let (mut programs, mut is_ctest) = (Vec::<Program>::new(), false);
    loop {
        let tag = match reader.read_event().ok()? {
            Event::Start(tag) | Event::Empty(tag) => tag,
            Event::Eof => return is_ctest.then_some(programs),
            _ => continue,
        };
        let get = |name| attribute(&tag, name).unwrap_or_default();
        match (tag.name().0, programs.last_mut()) {
            ("testsuite", None) if attribute(&tag, "disabled").is_some() => is_ctest = true,
            _ if !is_ctest => return None,
            ("testcase", _) => {
                programs.push(Program {
                    name: get("name"),
                    status: get("status"),
                    ..Program::default()
                });
            }
            ("skipped", Some(program)) => program.reason = get("message"),
            ("system-out", Some(program)) => {
                let rest = xml.get(usize::try_from(reader.buffer_position()).ok()?..)?;
                let text = escape::unescape(rest.split('<').next()?).ok()?;
                program.output = strip_ansi(&text.replace("[NON-XML-CHAR-0x1B]", "\x1b"));
            }
            _ => {}
        }
    }
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    let found = tag.attributes().flatten().find(|it| it.key.0 == name)?;
    Some(escape::unescape(&found.value).ok()?.into_owned())
}

fn add(program: &Program, mut status: Status, run: &mut TestRun) {
    // What follows may show an address.
    let name = program.name.split("  # GetParam()").next().unwrap_or_default();
    let Some((_, output)) = program.output.split_once("[==========] Running ") else {
        // The file says that only a build file knows what this test holds.
        return run.add(name, MANIFEST, status);
    };
    let mut cases = cases(output);
    if !output.contains("[==========] ") {
        status = Status::Failed;
        if !output.starts_with("1 test ") {
            run.cut_short(name);
        }
    } else if status == Status::Passed {
        // As under `WILL_FAIL`.
        let failed = cases.iter_mut().filter(|(_, status)| *status == Status::Failed);
        failed.for_each(|(_, status)| *status = Status::Skipped);
    }
    if status == Status::Passed && cases.iter().all(|(_, status)| *status == Status::Skipped) {
        status = Status::Skipped;
    }
    run.add(name, "", status);
    // `gtest_discover_tests` makes a test of each case.
    let is_its_name = |case: &str| {
        case.split(['.', '/']).all(|it| name.contains(it) || it.parse::<u32>().is_ok())
    };
    if !matches!(*cases, [(case, _)] if is_its_name(case)) {
        cases.iter().for_each(|(case, status)| run.add(&format!("{name}::{case}"), "", *status));
    }
}

/// A case that started has failed, unless it is seen to end otherwise.
fn cases(output: &str) -> Vec<(&str, Status)> {
    let started = output.split("[ RUN      ] ").skip(1);
    started
        .filter_map(|text| {
            let name = text.lines().next()?;
            let ends = |mark: &str| text.contains(&format!("{mark} {name}"));
            let status = match (ends("[       OK ]"), ends("[  SKIPPED ]")) {
                (true, _) => Status::Passed,
                (_, true) => Status::Skipped,
                _ => Status::Failed,
            };
            Some((name, status))
        })
        .collect()
}
