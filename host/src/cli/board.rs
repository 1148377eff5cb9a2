//! `deepwork board`

use std::path::{Path, PathBuf};

use console::{Alignment, Term, pad_str, style, truncate_str};
use serde_json::{Map, Value, json};

use super::output::print_json;
use super::ticket::view::{inert_line, labels, lane_style};
use super::{Output, open_board};
use crate::kanban::{Board, Filter, Lane, Snapshot, Ticket};
use crate::{Error, Result, text};

const IMPORT_LIMIT: u64 = 2 << 30;
const GAP: &str = "  ";
/// Lanes that cannot have this many columns each go on to a further row.
const NARROWEST: usize = 14;
const TITLE_LINES: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<BoardCommand>,
    #[command(flatten)]
    filter: Filter,
    /// The most tickets to draw in a lane
    #[arg(long, value_name = "N", default_value_t = 12)]
    limit: usize,
}

#[derive(clap::Subcommand)]
enum BoardCommand {
    /// Print the whole board as JSON
    Export,
    /// Fill an empty board from an export
    Import {
        /// The export, or - to read it from stdin
        file: PathBuf,
    },
}

pub fn run(Args { command, filter, limit }: Args, output: Output) -> Result<()> {
    let board = open_board()?;
    match command {
        Some(_) if filter != Filter::default() => {
            let cause = "export and import take the whole board; leave out the filters";
            Err(Error::Invalid(cause.into()))
        }
        Some(BoardCommand::Export) => print_json(&Snapshot::of(board.store())?),
        Some(BoardCommand::Import { file }) => import(&board, &file, output),
        None => {
            let tickets = board.list(&filter)?;
            let lanes = filter.lane.as_ref().map_or(&Lane::ALL[..], std::slice::from_ref);
            let columns: Vec<_> = lanes.iter().map(|&lane| Column::of(lane, &tickets)).collect();
            let named = |column: &Column| (column.lane.to_string(), json!(column.tickets));
            let by_name: Map<String, Value> = columns.iter().map(named).collect();
            output.print_styled(&by_name, || draw(&columns, screen_width(), limit))
        }
    }
}

fn import(board: &Board, file: &Path, output: Output) -> Result<()> {
    let text = match file.to_str() {
        Some("-") => text::read(std::io::stdin(), "the export on stdin", IMPORT_LIMIT)?,
        _ => text::read_file(file, "export", IMPORT_LIMIT)?,
    };
    let snapshot = Snapshot::parse(&text)
        .map_err(|fault| Error::Invalid(format!("cannot import {}: {fault}", file.display())))?;
    snapshot.restore(board.store())?;
    let count = snapshot.ticket_count();
    let plural = if count == 1 { "" } else { "s" };
    output.print(&json!({ "tickets": count }), || format!("Imported {count} ticket{plural}"))
}

fn screen_width() -> usize {
    let chosen = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse::<u16>().ok());
    usize::from(chosen.unwrap_or_else(|| Term::stdout().size().1)).max(NARROWEST)
}

struct Column<'a> {
    lane: Lane,
    tickets: Vec<&'a Ticket>,
}

impl<'a> Column<'a> {
    fn of(lane: Lane, tickets: &'a [Ticket]) -> Self {
        Self { lane, tickets: tickets.iter().filter(|ticket| ticket.lane == lane).collect() }
    }

    fn lines(&self, width: usize, limit: usize) -> Vec<String> {
        let name = self.lane.as_ref().replace('_', " ").to_uppercase();
        let heading = format!("{name} {}", self.tickets.len());
        let mut lines = vec![
            lane_style(self.lane).bold().apply_to(heading).to_string(),
            style("─".repeat(width)).dim().to_string(),
        ];
        for ticket in self.tickets.iter().take(limit) {
            lines.push(format!("{} {}", style(ticket.key).bold(), labels(ticket)));
            lines.extend(wrap(&inert_line(&ticket.title), width));
            lines.push(String::new());
        }
        if let hidden @ 1.. = self.tickets.len().saturating_sub(limit) {
            lines.extend([style(format!("+{hidden} more")).dim().to_string(), String::new()]);
        }
        lines
    }
}

fn draw(columns: &[Column], screen: usize, limit: usize) -> String {
    let across = ((screen + GAP.len()) / (NARROWEST + GAP.len())).min(columns.len());
    let width = (screen + GAP.len()) / across - GAP.len();
    let mut rows = Vec::new();
    for group in columns.chunks(across) {
        let group: Vec<_> = group.iter().map(|column| column.lines(width, limit)).collect();
        for row in 0..group.iter().map(Vec::len).max().unwrap_or(0) {
            let cells = group
                .iter()
                .map(|lines| fit(lines.get(row).map_or("", |line| line.trim_end()), width));
            rows.push(cells.collect::<Vec<_>>().join(GAP).trim_end().to_owned());
        }
    }
    rows.join("\n")
}

/// Exactly `width` columns. Cutting before a wide character leaves one to pad.
fn fit(text: &str, width: usize) -> String {
    pad_str(&truncate_str(text, width, "…"), width, Alignment::Left, None).into_owned()
}

/// The last line takes all that is left, for [`fit`] to cut.
fn wrap(title: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = textwrap::wrap(title, width).into_iter().map(Into::into).collect();
    let last = lines.split_off(lines.len().clamp(1, TITLE_LINES) - 1).join(" ");
    lines.push(last);
    lines
}
