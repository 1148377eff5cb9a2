//! JUnit XML.

use roxmltree::{Document, Node};

use super::cause_of;
use crate::{Run, Source, Status};

/// The folders in which runners leave reports unasked. `""` is the top.
pub const JUNIT_FOLDERS: [&str; 5] =
    ["", "test-results/", "reports/", "target/surefire-reports/", "build/test-results/test/"];

/// The parser recurses, and real reports nest a few levels.
const MAX_DEPTH: usize = 100;

/// The XML files that a command names, as in `--junitxml=out/report.xml`.
pub fn junit_paths(words: &[String]) -> impl Iterator<Item = &str> {
    let values = words.iter().filter_map(|word| word.rsplit(['=', ' ', '>']).next());
    values.filter(|path| path.ends_with(".xml") && !path.starts_with('/') && !path.contains(".."))
}

pub fn read(text: &str, run: &mut Run) {
    let Some(start) = text.find("<testsuite") else { return };
    let end = ["</testsuites>", "</testsuite>"]
        .iter()
        .find_map(|tag| text[start..].rfind(tag).map(|at| start + at + tag.len()));
    let xml = &text[start..end.unwrap_or(text.len())];
    let Some(document) = is_shallow(xml).then(|| Document::parse(xml).ok()).flatten() else {
        return;
    };
    run.source = Source::Output;
    for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
        read_case(case, run);
    }
}

fn is_shallow(xml: &str) -> bool {
    let mut depth = 0_usize;
    xml.split('<').skip(1).all(|rest| {
        let tag = rest.split('>').next().unwrap_or(rest);
        if tag.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if tag.starts_with(char::is_alphabetic) && !tag.ends_with('/') {
            depth += 1;
        }
        depth <= MAX_DEPTH
    })
}

fn read_case(case: Node, run: &mut Run) {
    let child = |tag: &str| case.children().find(|node| node.has_tag_name(tag));
    let attribute = |name: &str| case.attribute(name).unwrap_or_default();
    let name = match attribute("classname") {
        "" => attribute("name").to_owned(),
        class => format!("{class}::{}", attribute("name")),
    };
    let status = match child("failure").or_else(|| child("error")) {
        // How pytest reports a file that it cannot import.
        Some(error) if error.attribute("message") == Some("collection failure") => {
            let text = error.text().unwrap_or_default().trim_end();
            return run.add_breakage(cause_of(text), &name, text.lines().last().unwrap_or(text));
        }
        Some(_) => Status::Failed,
        None if child("skipped").is_some() => Status::Skipped,
        None => Status::Passed,
    };
    run.add(&name, attribute("file"), status);
}
