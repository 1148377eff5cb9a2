//! `deepwork ticket`. `view` prints tickets, and `editor` opens one as a text file.

mod editor;
pub mod view;

use super::{Output, open_board};
use crate::kanban::{Edit, Filter, Lane, Place, TEXT_LIMIT, Ticket};
use crate::{Key, Result};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: TicketCommand,
}

#[derive(clap::Subcommand)]
enum TicketCommand {
    /// Add a ticket, in todo unless --status says otherwise
    Add {
        title: String,
        #[command(flatten)]
        fields: FieldArgs,
    },
    /// List tickets in board order
    #[command(visible_alias = "ls")]
    List {
        #[command(flatten)]
        filter: Filter,
        /// Include deleted tickets
        #[arg(long)]
        deleted: bool,
    },
    /// Show a ticket with its card and comments
    Show { key: Key },
    /// Change a ticket; with no option, edit its title and card in $VISUAL or $EDITOR
    Edit {
        key: Key,
        #[command(flatten)]
        changes: Changes,
    },
    /// Move a ticket to a lane, or within it
    Move {
        key: Key,
        /// backlog, todo, in_progress, done or canceled
        lane: Lane,
        #[command(flatten)]
        order: Order,
    },
    /// Comment on a ticket; a run's agents read it at their next attempt
    Comment {
        key: Key,
        /// The comment, or - to read it from stdin
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Hide a ticket; `restore` brings it back
    Delete { key: Key },
    /// Bring back a deleted ticket
    Restore { key: Key },
}

#[derive(clap::Args, Default, PartialEq)]
struct FieldArgs {
    /// The card, or - to read it from stdin
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    /// backlog, todo, in_progress, done or canceled
    #[arg(short, long, alias = "lane", value_name = "LANE")]
    status: Option<Lane>,
    /// Make it a subtask of this ticket, such as a run
    #[arg(long, value_name = "KEY")]
    parent: Option<Key>,
    /// Add a label (repeats)
    #[arg(short, long)]
    label: Vec<String>,
    /// Who works on it; an empty name clears it, as for --project and --release
    #[arg(long, value_name = "NAME")]
    assignee: Option<String>,
    /// The project to file it under
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// The release to file it under
    #[arg(long, value_name = "NAME")]
    release: Option<String>,
}

#[derive(clap::Args, Default, PartialEq)]
struct Changes {
    /// The new title
    #[arg(short, long, allow_hyphen_values = true)]
    title: Option<String>,
    #[command(flatten)]
    fields: FieldArgs,
    /// Remove a label (repeats)
    #[arg(long, value_name = "LABEL")]
    remove_label: Vec<String>,
    /// Make it a ticket of its own
    #[arg(long, conflicts_with = "parent")]
    no_parent: bool,
}

#[derive(clap::Args)]
#[group(multiple = false)]
struct Order {
    /// Put it just ahead of this ticket
    #[arg(long, value_name = "KEY")]
    before: Option<Key>,
    /// Put it just behind this ticket
    #[arg(long, value_name = "KEY")]
    after: Option<Key>,
    /// Put it ahead of all others
    #[arg(long)]
    first: bool,
    /// Put it behind all others
    #[arg(long)]
    last: bool,
}

pub fn run(args: Args, output: Output) -> Result<()> {
    let board = open_board()?;
    let report = |verb, ticket: Ticket| output.print_styled(&ticket, || view::news(verb, &ticket));
    let set_deleted =
        |key, deleted| board.edit(key, &Edit { deleted: Some(deleted), ..Edit::default() });
    match args.command {
        TicketCommand::Add { title, fields } => {
            report("Added", board.add(&Edit { title: Some(title), ..fields.into_edit()? })?)
        }
        TicketCommand::List { filter, deleted } => {
            let none = if filter != Filter::default() {
                "No ticket matches."
            } else {
                "No tickets. `deepwork ticket add TITLE` adds one."
            };
            let tickets = board.list(&Filter { with_deleted: deleted, ..filter })?;
            output.print_styled(&tickets, || view::table(&tickets).unwrap_or(none.into()))
        }
        TicketCommand::Show { key } => {
            let thread = board.thread(key)?;
            output.print_styled(&thread, || view::page(&thread))
        }
        TicketCommand::Edit { key, changes } if changes == Changes::default() => {
            report("Saved", editor::edit(&board, key)?)
        }
        TicketCommand::Edit { key, changes } => {
            report("Saved", board.edit(key, &changes.into_edit()?)?)
        }
        TicketCommand::Move { key, lane, order } => {
            let edit = Edit { lane: Some(lane), place: order.place(), ..Edit::default() };
            report("Moved", board.edit(key, &edit)?)
        }
        TicketCommand::Comment { key, text } => {
            board.comment(key, &or_stdin(text)?)?;
            let thread = board.thread(key)?;
            output.print_styled(&thread, || view::news("Commented on", &thread.ticket))
        }
        TicketCommand::Delete { key } => report("Deleted", set_deleted(key, true)?),
        TicketCommand::Restore { key } => report("Restored", set_deleted(key, false)?),
    }
}

fn or_stdin(text: String) -> Result<String> {
    if text != "-" {
        return Ok(text);
    }
    crate::text::read(std::io::stdin(), "the text on stdin", TEXT_LIMIT as u64)
}

impl FieldArgs {
    fn into_edit(self) -> Result<Edit> {
        Ok(Edit {
            description: self.description.map(or_stdin).transpose()?,
            lane: self.status,
            parent: self.parent.map(Some),
            add_labels: self.label,
            assignee: self.assignee,
            project: self.project,
            release: self.release,
            ..Edit::default()
        })
    }
}

impl Changes {
    fn into_edit(self) -> Result<Edit> {
        let edit = self.fields.into_edit()?;
        let parent = if self.no_parent { Some(None) } else { edit.parent };
        Ok(Edit { title: self.title, remove_labels: self.remove_label, parent, ..edit })
    }
}

impl Order {
    fn place(&self) -> Option<Place> {
        let end = self.first.then_some(Place::First).or(self.last.then_some(Place::Last));
        end.or(self.before.map(Place::Before)).or(self.after.map(Place::After))
    }
}
