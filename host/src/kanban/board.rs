//! Reading and changing tickets, as far as the holder's rights go.

use std::path::Path;

use jiff::Timestamp;
use rusqlite::{Connection, params};

use super::edit::{self, Edit, Place};
use super::ticket::{Comment, Lane, RUN_LABEL, Thread, Ticket};
use crate::git::Location;
use crate::policy::{Grant, Right};
use crate::store::{self, Store};
use crate::{Error, Key, Result};

/// The board of the repository around `folder`, which all its worktrees share. Outside git it
/// lives in `.deepwork/`.
pub fn locate(folder: &Path) -> Result<Store> {
    let repository = Location::discover(folder)?;
    Ok(Store::at(repository.map_or_else(|| folder.join(".deepwork"), |found| found.data_dir())))
}

// Which tickets to list; by default, all that are not deleted. Its fields are also the flags of
// `ticket list` and `board`, whose help a doc comment here would replace.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
pub struct Filter {
    /// Only this lane
    #[arg(short = 's', long = "status", visible_alias = "lane")]
    pub lane: Option<Lane>,
    /// Only tickets with this label
    #[arg(short, long)]
    pub label: Option<String>,
    /// Only this run's items, or this ticket's subtasks
    #[arg(long = "run", visible_alias = "parent", value_name = "KEY")]
    pub parent: Option<Key>,
    /// Only this project
    #[arg(long, value_name = "NAME")]
    pub project: Option<String>,
    /// Only tickets whose key, title or card holds this text
    #[arg(long = "search", visible_alias = "text")]
    pub text: Option<String>,
    #[arg(skip)]
    pub with_deleted: bool,
}

impl Filter {
    fn admits(&self, ticket: &Ticket) -> bool {
        let mentions = |text: &String| {
            let text = text.to_lowercase();
            let fields = [&ticket.key.to_string(), &ticket.title, &ticket.description];
            fields.iter().any(|field| field.to_lowercase().contains(&text))
        };
        (self.with_deleted || !ticket.deleted)
            && self.lane.is_none_or(|lane| lane == ticket.lane)
            && self.label.as_ref().is_none_or(|label| ticket.labels.contains(label))
            && (self.project.is_none() || self.project == ticket.project)
            && self.text.as_ref().is_none_or(mentions)
    }
}

#[derive(Clone)]
pub(super) enum Actor {
    /// May do anything but give a ticket its outcome.
    Person(String),
    /// May do what its grant allows, within its run.
    Component { grant: Grant, run: Key },
}

/// The board, in one person's or one component's hands.
#[derive(Clone)]
pub struct Board {
    store: Store,
    pub(super) actor: Actor,
}

impl Board {
    /// The board as a person uses it. Their comments carry `name`.
    pub fn for_person(store: Store, name: impl Into<String>) -> Self {
        Self { store, actor: Actor::Person(name.into()) }
    }

    pub(crate) fn for_component(store: Store, run: Key, grant: Grant) -> Self {
        Self { store, actor: Actor::Component { grant, run } }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// One ticket, deleted or not.
    pub fn get(&self, key: Key) -> Result<Ticket> {
        self.require(Right::KanbanRead)?;
        self.store.read(|db| Ticket::load(db, key))
    }

    /// The tickets that `filter` admits, in board order. An unknown parent is an error.
    pub fn list(&self, filter: &Filter) -> Result<Vec<Ticket>> {
        self.require(Right::KanbanRead)?;
        let sql = match filter.parent {
            Some(_) => "SELECT * FROM tickets WHERE parent = ? ORDER BY position",
            None => "SELECT * FROM tickets WHERE ? IS NULL ORDER BY position",
        };
        let mut tickets: Vec<Ticket> = self.store.read(|db| {
            filter.parent.map(|key| Ticket::load(db, key)).transpose()?;
            let mut query = db.prepare_cached(sql)?;
            Ok(query.query_map([filter.parent], Ticket::from_row)?.collect::<Result<_, _>>()?)
        })?;
        tickets.retain(|ticket| filter.admits(ticket));
        Ok(tickets)
    }

    /// A ticket's comments, oldest first.
    pub fn comments(&self, key: Key) -> Result<Vec<Comment>> {
        self.require(Right::KanbanRead)?;
        self.store.read(|db| Comment::of(db, key))
    }

    pub fn thread(&self, key: Key) -> Result<Thread> {
        Ok(Thread { ticket: self.get(key)?, comments: self.comments(key)? })
    }

    /// Adds a ticket at the end, in `todo` unless `edit` says otherwise. A subtask starts under
    /// its parent's project and release.
    pub fn add(&self, edit: &Edit) -> Result<Ticket> {
        self.require(Right::KanbanWrite)?;
        let parent = match self.actor {
            Actor::Person(_) => edit.parent.flatten(),
            Actor::Component { run, .. } => Some(run),
        };
        self.store.write(|db| {
            let mut ticket = blank_ticket(db)?;
            if let Some(parent) = parent {
                let parent = Ticket::load(db, parent)?;
                self.require_present(&parent)?;
                let Ticket { key, project, release, .. } = parent;
                ticket = Ticket { parent: Some(key), project, release, ..ticket };
            }
            self.store_edit(db, ticket, edit)
        })
    }

    /// Changes a ticket and returns it as it now is.
    pub fn edit(&self, key: Key, edit: &Edit) -> Result<Ticket> {
        self.require(Right::KanbanWrite)?;
        self.store.write(|db| self.store_edit(db, Ticket::load(db, key)?, edit))
    }

    /// Adds a comment in the holder's name.
    pub fn comment(&self, key: Key, body: &str) -> Result<()> {
        self.require(Right::KanbanComment)?;
        self.store.write(|db| {
            let ticket = Ticket::load(db, key)?;
            self.require_reach(&ticket)?;
            self.require_present(&ticket)?;
            self.store_comment(db, key, body)
        })
    }

    /// Files a run's own ticket. `register` stores the rest of the run in the same transaction.
    pub(crate) fn add_run(
        store: &Store,
        grant: &Grant,
        edit: &Edit,
        register: impl FnOnce(&Connection, Key) -> Result<()>,
    ) -> Result<Key> {
        grant.require(Right::KanbanWrite)?;
        store.write(|db| {
            let ticket = Ticket { labels: vec![RUN_LABEL.to_owned()], ..blank_ticket(db)? };
            let board = Self::for_component(store.clone(), ticket.key, grant.clone());
            let key = board.store_edit(db, ticket, edit)?.key;
            register(db, key)?;
            Ok(key)
        })
    }

    fn store_edit(&self, db: &Connection, before: Ticket, edit: &Edit) -> Result<Ticket> {
        self.require_reach(&before)?;
        if edit.outcome.is_some() && matches!(self.actor, Actor::Person(_)) {
            return Err(Error::Denied("only a run gives a ticket its outcome".into()));
        }
        edit.check_expectations(&before)?;
        let mut ticket = before.clone();
        edit.apply_to(&mut ticket, db)?;
        let texts =
            [(&edit.title, &mut ticket.title), (&edit.description, &mut ticket.description)];
        for (_, text) in texts.into_iter().filter(|(new, _)| new.is_some()) {
            *text = self.store.secrets().hide(text);
        }
        if ticket.deleted && (edit.deleted.is_none() || ticket != before) {
            self.require_present(&before)?;
        }
        if let Some(parent) = ticket.parent.filter(|_| ticket.parent != before.parent) {
            self.require_present(&Ticket::load(db, parent)?)?;
        }
        if ticket != before {
            ticket.revision += 1;
            ticket.updated = now()?;
            ticket.save(db)?;
        }
        for body in &edit.comments {
            self.store_comment(db, ticket.key, body)?;
        }
        for write in &edit.state {
            write.apply(db)?;
        }
        Ok(ticket)
    }

    fn store_comment(&self, db: &Connection, key: Key, body: &str) -> Result<()> {
        if body.trim().is_empty() {
            return Err(Error::Invalid("a comment needs some text".into()));
        }
        edit::check_size("comment", body)?;
        let (author, automatic) = match &self.actor {
            Actor::Person(name) => (name.clone(), false),
            Actor::Component { grant, .. } => (format!("deepwork-{}", grant.role()), true),
        };
        let sql = "INSERT INTO comments (ticket, author, body, automatic, created)
                   VALUES (?, ?, ?, ?, ?)";
        let body = self.store.secrets().hide(body);
        db.prepare_cached(sql)?.execute(params![key, author, body, automatic, store::now()])?;
        Ok(())
    }

    fn require(&self, right: Right) -> Result<()> {
        match &self.actor {
            Actor::Person(_) => Ok(()),
            Actor::Component { grant, .. } => grant.require(right),
        }
    }

    /// What a person did to a deleted ticket would not be seen. A run still records its ending.
    pub(crate) fn require_present(&self, ticket: &Ticket) -> Result<()> {
        let key = ticket.key;
        match self.actor {
            Actor::Person(_) if ticket.deleted => Err(Error::Conflict(format!(
                "{key} has been deleted; run `deepwork ticket restore {key}` first"
            ))),
            _ => Ok(()),
        }
    }

    fn require_reach(&self, ticket: &Ticket) -> Result<()> {
        match self.actor {
            Actor::Component { run, .. } if ticket.key != run && ticket.parent != Some(run) => {
                Err(Error::Denied(format!(
                    "{} is not part of the run {run}; no policy lets a component change it",
                    ticket.key
                )))
            }
            _ => Ok(()),
        }
    }
}

fn blank_ticket(db: &Connection) -> Result<Ticket> {
    let key = db.query_row("SELECT coalesce(max(id), 0) + 1 FROM tickets", [], |row| row.get(0))?;
    let created = now()?;
    Ok(Ticket {
        key,
        item: None,
        title: String::new(),
        description: String::new(),
        lane: Lane::Todo,
        labels: Vec::new(),
        assignee: None,
        parent: None,
        project: None,
        release: None,
        position: edit::make_room(db, Place::Last)?,
        deleted: false,
        revision: 0,
        created,
        updated: created,
    })
}

/// To the millisecond, so that a ticket reads back as it was returned.
fn now() -> Result<Timestamp> {
    Timestamp::from_millisecond(store::now()).map_err(|error| Error::Other(error.into()))
}
