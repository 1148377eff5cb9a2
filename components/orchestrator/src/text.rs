//! Small pieces of the text that people read.

use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::{Cost, SuiteReport, SuiteState};

use crate::host::Lane;

pub fn lane(lane: Lane) -> &'static str {
    match lane {
        Lane::Backlog => "backlog",
        Lane::Todo => "todo",
        Lane::InProgress => "in_progress",
        Lane::Done => "done",
        Lane::Canceled => "canceled",
    }
}

/// At most `limit` characters, with a mark where more were left out.
pub fn clip(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", text[..end].trim_end()),
        None => text.to_owned(),
    }
}

/// Any text as one line of at most `limit` characters.
pub fn line(text: &str, limit: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    clip(&words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "), limit)
}

/// Any text as a ticket's title.
pub fn title(text: &str) -> String {
    line(text, 200)
}

/// Whether two titles name the same work.
pub fn same_title(one: &str, other: &str) -> bool {
    let folded = |title: &str| {
        title.trim_end().trim_end_matches('.').replace(char::is_whitespace, "").to_lowercase()
    };
    folded(one) == folded(other)
}

/// Each item on a line of its own, for the end of a comment.
pub fn bullets(items: &[String]) -> String {
    let bullet = |item: &String| format!("\n- {}", clip(item.trim(), 2_000).replace('\n', "\n  "));
    items.iter().take(20).map(bullet).collect()
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn short(commit: &CommitId) -> &str {
    commit.get(..10).unwrap_or(commit)
}

pub fn cost(cost: &Cost) -> String {
    // Rounded down, since it is a lower bound.
    let cents = (cost.usd * 100.0 + 1e-6) as u64;
    let mark = if cost.complete { "" } else { " (incomplete)" };
    format!("≥ ${}.{:02}{mark}", cents / 100, cents % 100)
}

/// `green`, `red: …` or `not run: …`.
pub fn suite(report: &SuiteReport) -> String {
    let folders = |state| {
        let packages = report.packages.iter().filter(|package| package.state == state);
        let names = packages.map(|it| if it.folder.is_empty() { "." } else { &it.folder });
        tests(&names.map(str::to_owned).collect::<Vec<_>>())
    };
    let (green, unrun) = (folders(SuiteState::Green), folders(SuiteState::NotRun));
    match report.state {
        SuiteState::NotRun if !green.is_empty() => {
            format!("not run in {unrun}: {}; it passes in {green}", line(&report.detail, 500))
        }
        SuiteState::Red if !unrun.is_empty() => {
            format!("red: {}; not run in {unrun}", tests(&report.failures))
        }
        SuiteState::Green => {
            let how = if report.by_exit_status { ", by its exit status alone" } else { "" };
            let (shown, rest) = report.unreached.split_at(report.unreached.len().min(3));
            let (shown, rest) = (tests(shown), if rest.is_empty() { "" } else { " and others" });
            match shown.is_empty() {
                true => format!("green{how}"),
                false => format!("green{how}, but it was not seen to run {shown}{rest}"),
            }
        }
        SuiteState::Red => format!("red: {}", tests(&report.failures)),
        SuiteState::NotRun => format!("not run: {}", line(&report.detail, 500)),
    }
}

/// The first few of these tests.
pub fn tests(tests: &[String]) -> String {
    let (shown, rest) = tests.split_at(tests.len().min(5));
    let shown = line(&shown.join(", "), 600);
    if rest.is_empty() { shown } else { format!("{shown} and {} more", rest.len()) }
}

/// Appends those of `items` that `list` lacks.
pub fn add_new(list: &mut Vec<String>, items: impl IntoIterator<Item = String>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}
