//! Tickets as text for a terminal. Whatever people or agents wrote passes through `inert`.

use std::fmt::Write;

use console::{Style, style};
use jiff::tz::TimeZone;

use crate::contract::jobs::Outcome;
use crate::kanban::{Lane, Thread, Ticket};
use crate::text::inert;

pub fn lane_style(lane: Lane) -> Style {
    match lane {
        Lane::Backlog | Lane::Canceled => Style::new().dim(),
        Lane::Todo => Style::new(),
        Lane::InProgress => Style::new().yellow(),
        Lane::Done => Style::new().green(),
    }
}

/// The labels, with the outcome in its colour.
pub fn labels(ticket: &Ticket) -> String {
    let styled = |label: &String| match label.parse() {
        Ok(outcome) if Outcome::passes(outcome) => style(label).green().to_string(),
        Ok(_) => style(label).red().to_string(),
        Err(_) => style(inert_line(label)).cyan().to_string(),
    };
    let deleted = ticket.deleted.then(|| style("(deleted)").dim().to_string());
    ticket.labels.iter().map(styled).chain(deleted).collect::<Vec<_>>().join(" ")
}

/// Text that cannot leave its line.
pub fn inert_line(text: &str) -> String {
    inert(text).replace(['\n', '\t'], " ")
}

/// What a command has just done to a ticket.
pub fn news(verb: &str, ticket: &Ticket) -> String {
    let lane = lane_style(ticket.lane).apply_to(ticket.lane);
    format!("{verb} {} ({lane}): {}", style(ticket.key).bold(), inert_line(&ticket.title))
}

/// A line per ticket, if there are any.
pub fn table(tickets: &[Ticket]) -> Option<String> {
    let width = tickets.iter().map(|ticket| ticket.key).max()?.to_string().len();
    let line = |ticket: &Ticket| {
        let (key, lane) = (style(ticket.key).bold(), lane_style(ticket.lane).apply_to(ticket.lane));
        let line =
            format!("{key:<width$}  {lane:<11}  {}  {}", inert_line(&ticket.title), labels(ticket));
        line.trim_end().to_owned()
    };
    Some(tickets.iter().map(line).collect::<Vec<_>>().join("\n"))
}

/// A ticket's fields, card and comments.
pub fn page(Thread { ticket, comments }: &Thread) -> String {
    let mut page =
        format!("{}\n", style(format!("{}  {}", ticket.key, inert_line(&ticket.title))).bold());
    let fields = [
        ("Status", Some(lane_style(ticket.lane).apply_to(ticket.lane).to_string())),
        ("Labels", Some(labels(ticket)).filter(|labels| !labels.is_empty())),
        ("Assignee", ticket.assignee.as_deref().map(inert_line)),
        ("Parent", ticket.parent.map(String::from)),
        ("Project", ticket.project.as_deref().map(inert_line)),
        ("Release", ticket.release.as_deref().map(inert_line)),
    ];
    for (name, value) in fields.into_iter().filter_map(|(name, value)| Some((name, value?))) {
        let _ = writeln!(page, "{:<10}{value}", style(name).dim());
    }
    if !ticket.description.trim().is_empty() {
        let _ = writeln!(page, "\n{}", inert(ticket.description.trim_end()));
    }
    for comment in comments {
        let author = style(inert_line(&comment.author)).bold();
        let time = comment.created.to_zoned_datetime(TimeZone::system()).strftime("%F %R");
        let _ = writeln!(page, "\n{author}  {}", style(time.to_string()).dim());
        // Indented, so that a comment cannot pass for someone else's.
        for line in inert(&comment.body).lines() {
            let _ = writeln!(page, "  {line}");
        }
    }
    page
}
