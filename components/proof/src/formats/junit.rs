//! JUnit XML, read as leniently as runners write it.

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, escape};

use super::errors::cause_of;
use crate::excerpt::relative;
use crate::{ResultSource, Status, TestRun};

pub fn read(text: &str, root: &str, run: &mut TestRun) {
    let Some(start) = text.find("<testsuite") else { return };
    run.source = ResultSource::Output;
    let (mut case, mut status, mut open_suites) = (None, Status::Passed, 0_isize);
    for (event, text) in tags(&text[start..]) {
        match &event {
            Event::Start(tag) if is_suite(name(tag)) => open_suites += 1,
            Event::End(tag) if is_suite(name(tag)) => open_suites -= 1,
            Event::Start(tag) | Event::Empty(tag) => match name(tag) {
                "testcase" => (case, status) = (Some(name_and_file(tag, root)), Status::Passed),
                // How pytest reports a file that it cannot import.
                "error" if attribute(tag, "message") == "collection failure" => {
                    let error = unescape(text.trim_end().lines().last().unwrap_or_default());
                    let (place, _) = case.take().unwrap_or_default();
                    run.add_breakage(cause_of(&error), &place, &relative(&error, root));
                }
                "failure" | "error" => status = Status::Failed,
                "skipped" if status == Status::Passed => status = Status::Skipped,
                _ => {}
            },
            _ => {}
        }
        if let Some((test, file)) = case.take_if(|_| ends_case(&event)) {
            run.add(&test, &file, status);
        }
    }
    if open_suites != 0 {
        run.cut_short("JUnit XML");
    }
}

/// Each tag, comment and CDATA section, with the text after it. A report may lie among other
/// output and hold tests' raw text, so only markup is parsed, and no stray `<?` hides a result.
fn tags(mut xml: &str) -> impl Iterator<Item = (Event<'_>, &str)> {
    let is_markup = |text: &&str| match text.as_bytes().get(1) {
        Some(b'!') => text.starts_with("<![CDATA[") || text.starts_with("<!--"),
        next => next != Some(&b'?'),
    };
    std::iter::from_fn(move || {
        let markup = xml.match_indices('<').map(|(at, _)| &xml[at..]).find(is_markup)?;
        let mut reader = Reader::from_str(markup);
        reader.config_mut().allow_unmatched_ends = true;
        let event = reader.read_event().ok()?;
        xml = markup.get(usize::try_from(reader.buffer_position()).ok()?..)?;
        Some((event, xml.split('<').next()?))
    })
}

/// A tag's name, also where spaces or a slash stand around it that XML does not allow.
fn name(tag: &str) -> &str {
    tag.split_whitespace().next().unwrap_or_default().trim_end_matches('/')
}

fn is_suite(name: &str) -> bool {
    matches!(name, "testsuite" | "testsuites")
}

fn ends_case(event: &Event) -> bool {
    match event {
        Event::Empty(tag) => name(tag) == "testcase",
        Event::End(tag) => name(tag) == "testcase",
        _ => false,
    }
}

fn name_and_file(case: &BytesStart, root: &str) -> (String, String) {
    let test = match attribute(case, "classname").as_str() {
        "" => attribute(case, "name"),
        class => format!("{class}::{}", attribute(case, "name")),
    };
    (relative(&test, root), relative(&attribute(case, "file"), root))
}

fn attribute(tag: &BytesStart, name: &str) -> String {
    let found = tag.html_attributes().with_checks(false).flatten().find(|it| it.key.0 == name);
    found.map(|attribute| unescape(&attribute.value)).unwrap_or_default()
}

/// What is no entity stays as it is, and spoils none of the others.
fn unescape(text: &str) -> String {
    let parts = text.split_inclusive(';').map(|part| part.split_at(part.rfind('&').unwrap_or(0)));
    parts
        .flat_map(|(text, end)| [text.into(), escape::unescape(end).unwrap_or(end.into())])
        .collect()
}
