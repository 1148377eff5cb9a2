//! JUnit XML. Only a few tags matter, and an XML library would be a tenth of the lead's size.

use super::{cause_of, relative};
use crate::{Run, Source, Status};

/// The folders in which runners leave reports unasked. `""` is the top.
pub const JUNIT_FOLDERS: [&str; 5] =
    ["", "test-results/", "reports/", "target/surefire-reports/", "build/test-results/test/"];

/// The XML files that a command names, as in `--junitxml=out/report.xml`.
pub fn junit_paths(words: &[String]) -> impl Iterator<Item = &str> {
    let values = words.iter().filter_map(|word| word.rsplit(['=', ' ', '>']).next());
    values.filter(|path| path.ends_with(".xml") && !path.starts_with('/') && !path.contains(".."))
}

pub fn read(text: &str, root: &str, run: &mut Run) {
    let Some(start) = text.find("<testsuite") else { return };
    run.source = Source::Output;
    let name_of = |case| relative(&test_name(case), root);
    let (mut case, mut status, mut open_suites) = (None, Status::Passed, 0_isize);
    for Tag { name, inside, text } in tags(&text[start..]) {
        let is_empty = inside.ends_with('/');
        match name {
            "testsuite" | "testsuites" if !is_empty => open_suites += 1,
            "/testsuite" | "/testsuites" => open_suites -= 1,
            "testcase" => (case, status) = (Some(inside), Status::Passed),
            // How pytest reports a file that it cannot import.
            "error" if attribute(inside, "message") == "collection failure" => {
                let error = unescape(text.trim_end().lines().last().unwrap_or_default());
                let place = name_of(case.take().unwrap_or_default());
                run.add_breakage(cause_of(&error), &place, &relative(&error, root));
            }
            "failure" | "error" => status = Status::Failed,
            "skipped" if status == Status::Passed => status = Status::Skipped,
            _ => {}
        }
        if let Some(case) =
            case.take_if(|_| name == "/testcase" || (name == "testcase" && is_empty))
        {
            run.add(&name_of(case), &relative(&attribute(case, "file"), root), status);
        }
    }
    if open_suites != 0 {
        run.cut_short("JUnit XML");
    }
}

struct Tag<'a> {
    /// With the slash of a closing tag.
    name: &'a str,
    /// All that is between its brackets.
    inside: &'a str,
    /// What follows it, up to the next tag.
    text: &'a str,
}

/// Comments and CDATA sections are passed over, since tests' output stands in them.
fn tags(mut xml: &str) -> impl Iterator<Item = Tag<'_>> {
    std::iter::from_fn(move || {
        loop {
            xml = xml.split_once('<')?.1;
            let passed = [("![CDATA[", "]]>"), ("!--", "-->")];
            let Some((_, close)) = passed.into_iter().find(|(open, _)| xml.starts_with(open))
            else {
                break;
            };
            xml = xml.split_once(close)?.1;
        }
        let mut quote = None;
        let (end, _) = xml.bytes().enumerate().find(|&(_, byte)| {
            if matches!(byte, b'"' | b'\'') && quote.is_none_or(|open| open == byte) {
                quote = quote.xor(Some(byte));
            }
            byte == b'>' && quote.is_none()
        })?;
        let inside = &xml[..end];
        xml = &xml[end + 1..];
        let name = inside.split_whitespace().next().unwrap_or_default().trim_end_matches('/');
        Some(Tag { name, inside, text: xml.split('<').next().unwrap_or_default() })
    })
}

fn test_name(case: &str) -> String {
    match attribute(case, "classname").as_str() {
        "" => attribute(case, "name"),
        class => format!("{class}::{}", attribute(case, "name")),
    }
}

fn attribute(mut tag: &str, wanted: &str) -> String {
    while let Some((before, rest)) = tag.split_once('=') {
        let mut rest = rest.trim_start().chars();
        let Some((value, after)) = rest.next().and_then(|quote| rest.as_str().split_once(quote))
        else {
            break;
        };
        if before.split_whitespace().next_back() == Some(wanted) {
            return unescape(value);
        }
        tag = after;
    }
    String::new()
}

fn unescape(text: &str) -> String {
    let mut parts = text.split('&');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |mut text, part| {
        let entity = part.split_once(';').and_then(|(name, rest)| Some((letter(name)?, rest)));
        let (letter, rest) = entity.unwrap_or(('&', part));
        text.push(letter);
        text + rest
    })
}

fn letter(entity: &str) -> Option<char> {
    let named = [("lt", '<'), ("gt", '>'), ("quot", '"'), ("apos", '\''), ("amp", '&')];
    let Some(number) = entity.strip_prefix('#') else {
        return named.into_iter().find(|(name, _)| *name == entity).map(|(_, letter)| letter);
    };
    let (digits, radix) = number.strip_prefix('x').map_or((number, 10), |digits| (digits, 16));
    char::from_u32(u32::from_str_radix(digits, radix).ok()?)
}
