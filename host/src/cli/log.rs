//! `deepwork log`

use jiff::tz::TimeZone;
use serde::Serialize;
use serde_json::Value;

use super::{Output, open_board};
use crate::audit::{self, Event};
use crate::store::Store;
use crate::{Key, Result};

#[derive(clap::Args)]
pub struct Args {
    /// A run's ticket, or one of its items
    key: Key,
    /// Leave out transcripts and test output
    #[arg(long)]
    brief: bool,
}

#[derive(Serialize)]
struct Entry {
    #[serde(flatten)]
    event: Event,
    /// For the start of a phase, all that its agent was told and has said.
    #[serde(skip_serializing_if = "Option::is_none")]
    transcript: Option<String>,
}

pub fn run(args: &Args, output: Output) -> Result<()> {
    let board = open_board()?;
    board.get(args.key)?;
    let entry = |event| {
        let transcript = if args.brief { None } else { transcript(board.store(), &event) };
        Entry { event, transcript }
    };
    let entries = Vec::from_iter(audit::events(board.store(), args.key, 0)?.into_iter().map(entry));
    output.print(&entries, || entries.iter().map(|entry| describe(entry, args.brief)).collect())
}

fn transcript(store: &Store, event: &Event) -> Option<String> {
    let path = event.data["transcript"].as_str().filter(|_| event.kind == "phase_started")?;
    audit::transcript(store, path).ok()
}

fn describe(Entry { event, transcript }: &Entry, brief: bool) -> String {
    let time = event.at.to_zoned_datetime(TimeZone::system()).strftime("%F %T");
    let ticket = event.ticket.or(event.run).map(String::from).unwrap_or_default();
    let (kind, data) = match event.kind.as_str() {
        "evidence" => (event.data["kind"].as_str().unwrap_or_default(), &event.data["data"]),
        kind => (kind, &event.data),
    };
    let summary = summarise(data).replace('\n', "\n    ");
    let mut text = format!("{time} {ticket:<8} {kind:<13} {summary}\n");
    let detail = transcript.as_deref().or(data["output"].as_str()).filter(|_| !brief);
    text.extend(detail.unwrap_or_default().lines().map(|line| format!("    | {line}\n")));
    text
}

/// An event's `text`, then its other short fields as `name=value`.
fn summarise(data: &Value) -> String {
    let Some(fields) = data.as_object() else { return data.to_string() };
    let others = fields.iter().filter(|(name, value)| {
        !value.is_null() && !["text", "output", "transcript"].contains(&name.as_str())
    });
    let text = data["text"].as_str().map(str::to_owned);
    let parts = text.into_iter().chain(others.map(|(name, value)| format!("{name}={value}")));
    parts.collect::<Vec<_>>().join(" ")
}
