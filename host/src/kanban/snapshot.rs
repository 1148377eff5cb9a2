//! A whole board as one JSON document, and back.
//!
//! What a run was launched with (agents, policy, `notify`) and the branches that it owns stay
//! behind. Otherwise importing a file would choose the programs that a `resume` starts.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::{Connection, Row};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Comment, LINE_LIMIT, Thread, Ticket, edit};
use crate::audit::Event;
use crate::contract::jobs::Outcome;
use crate::store::{self, Store};
use crate::text::parse_json;
use crate::{Error, Key, Result};

const FORMAT: &str = "deepwork-board";
const VERSION: u32 = 1;
/// The highest key, position, revision or id. It leaves room to go on counting.
const NUMBER_LIMIT: u64 = 1_000_000_000;

/// Everything on a board.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Snapshot {
    format: String,
    version: u32,
    tickets: Vec<Thread>,
    #[serde(default)]
    reports: Vec<StoredReport>,
    #[serde(default)]
    state: Vec<Document>,
    #[serde(default)]
    events: Vec<Event>,
    #[serde(default)]
    spend: Vec<Spend>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredReport {
    run: Key,
    report: Option<Value>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    scope: String,
    key: String,
    value: Value,
    version: u32,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Spend {
    run: Option<Key>,
    ticket: Option<Key>,
    input_tokens: i64,
    output_tokens: i64,
    usd: f64,
    complete: bool,
    #[serde(default, skip_serializing_if = "is_zero")]
    cached_tokens: i64,
}

fn is_zero(count: &i64) -> bool {
    *count == 0
}

impl Snapshot {
    /// The board at one moment, deleted tickets included.
    pub fn of(store: &Store) -> Result<Self> {
        store.read(|db| {
            let tickets = rows(db, "tickets", Ticket::from_row)?.into_iter();
            let threads =
                tickets.map(|ticket| Ok(Thread { comments: Comment::of(db, ticket.key)?, ticket }));
            Ok(Self {
                format: FORMAT.to_owned(),
                version: VERSION,
                tickets: threads.collect::<Result<_>>()?,
                reports: rows(db, "runs", StoredReport::from_row)?,
                state: rows(db, "state", Document::from_row)?,
                events: rows(db, "events", Event::from_row)?,
                spend: rows(db, "spend", Spend::from_row)?,
            })
        })
    }

    /// Reads and checks an export. A fault is named with its place.
    pub fn parse(text: &str) -> Result<Self> {
        check_header(text)?;
        let snapshot: Self = parse_json(text).map_err(Error::Invalid)?;
        snapshot.check()?;
        Ok(snapshot)
    }

    pub fn ticket_count(&self) -> usize {
        self.tickets.len()
    }

    /// Stores all of it or nothing. Cards and commits name tickets by key, so keys cannot be
    /// changed to make room: the board must be empty.
    pub fn restore(&self, store: &Store) -> Result<()> {
        store.write(|db| {
            if db.query_row("SELECT EXISTS (SELECT 1 FROM tickets)", [], |row| row.get(0))? {
                return Err(Error::Conflict(format!(
                    "this board already has tickets; import elsewhere, or first move {} away",
                    store.folder().display()
                )));
            }
            self.tickets.iter().try_for_each(|thread| thread.insert(db))?;
            self.insert_history(db)
        })
    }

    fn insert_history(&self, db: &Connection) -> Result<()> {
        let mut insert = db
            .prepare("INSERT INTO runs (ticket, launch, epoch, report) VALUES (?, 'null', 0, ?)")?;
        for StoredReport { run, report } in &self.reports {
            insert.execute((run, report.as_ref().map(Value::to_string)))?;
        }
        let mut insert = db.prepare("INSERT INTO state VALUES (?, ?, ?, ?)")?;
        for Document { scope, key, value, version } in &self.state {
            insert.execute((scope, key, value.to_string(), version))?;
        }
        let mut insert = db.prepare("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)")?;
        for Event { id, at, run, ticket, role, kind, data } in &self.events {
            insert.execute((id, at.as_millisecond(), run, ticket, role, kind, data.to_string()))?;
        }
        let mut insert = db.prepare("INSERT INTO spend VALUES (?, ?, ?, ?, ?, ?, ?)")?;
        for Spend { run, ticket, input_tokens, output_tokens, usd, complete, cached_tokens } in
            &self.spend
        {
            insert.execute((
                run,
                ticket,
                input_tokens,
                output_tokens,
                usd,
                complete,
                cached_tokens,
            ))?;
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        let tickets = || self.tickets.iter().map(|thread| &thread.ticket);
        let comments = self.tickets.iter().flat_map(|thread| &thread.comments);
        unique("ticket", tickets().map(|ticket| ticket.key))?;
        unique("comment", comments.map(|comment| comment.id))?;
        unique("event", self.events.iter().map(|event| event.id))?;
        unique("report of", self.reports.iter().map(|report| report.run))?;
        unique("state", self.state.iter().map(|entry| format!("{} {}", entry.scope, entry.key)))?;
        check_numbers(self.events.iter().map(|event| event.id.unsigned_abs()))?;
        if let Some(row) = self.spend.iter().position(Spend::is_negative) {
            return Err(Error::Invalid(format!("spend[{row}]: tokens and dollars are 0 or more")));
        }
        let parents: BTreeMap<_, _> = tickets().map(|ticket| (ticket.key, ticket.parent)).collect();
        for thread in &self.tickets {
            let at_fault = |error| Error::Invalid(format!("{}: {error}", thread.ticket.key));
            thread.check().map_err(at_fault)?;
        }
        check_ancestry(&parents)?;
        // A later ticket would be given that key, and the history with it.
        match self.history_keys().find(|key| !parents.contains_key(key)) {
            Some(key) => Err(Error::Invalid(format!(
                "it has the history of {key} without that ticket; put the ticket back, or take \
                 its reports, state, events and spend out too"
            ))),
            None => Ok(()),
        }
    }

    fn history_keys(&self) -> impl Iterator<Item = Key> {
        let events = self.events.iter().flat_map(|event| [event.run, event.ticket]);
        let spend = self.spend.iter().flat_map(|spend| [spend.run, spend.ticket]);
        let state = self.state.iter().map(|entry| entry.scope.split('/').next()?.parse().ok());
        let reports = self.reports.iter().map(|report| report.run);
        events.chain(spend).chain(state).flatten().chain(reports)
    }
}

/// Looks at the version alone first, so that a later format is not reported as a broken one.
fn check_header(text: &str) -> Result<()> {
    #[derive(Deserialize)]
    #[serde(expecting = "the JSON object that `deepwork board export` writes")]
    struct Header {
        format: Option<String>,
        version: Option<u32>,
    }
    let header: Header = parse_json(text).map_err(Error::Invalid)?;
    match (header.format.as_deref(), header.version) {
        (Some(FORMAT), Some(VERSION)) => Ok(()),
        (Some(FORMAT), Some(other)) => Err(Error::Invalid(format!(
            "it has version {other} of the format, and this build reads {VERSION}; upgrade deepwork"
        ))),
        _ => Err(Error::Invalid(
            "it lacks the `format` and `version` of a board; give a file that `deepwork board \
             export` wrote"
                .into(),
        )),
    }
}

fn unique<T: Ord + std::fmt::Display>(what: &str, ids: impl Iterator<Item = T>) -> Result<()> {
    let mut seen = BTreeSet::new();
    match ids.filter_map(|id| seen.replace(id)).next() {
        Some(id) => Err(Error::Invalid(format!("{what} {id} appears twice"))),
        None => Ok(()),
    }
}

fn check_numbers(mut numbers: impl Iterator<Item = u64>) -> Result<()> {
    if numbers.any(|number| number > NUMBER_LIMIT) {
        return Err(Error::Limit(format!("keys, ids and positions go up to {NUMBER_LIMIT}")));
    }
    Ok(())
}

/// Every chain of parents must end, at a ticket that exists.
fn check_ancestry(parents: &BTreeMap<Key, Option<Key>>) -> Result<()> {
    let mut sound = BTreeSet::new();
    for &start in parents.keys() {
        let mut chain = BTreeSet::new();
        let mut next = Some(start);
        while let Some(key) = next.filter(|key| !sound.contains(key)) {
            if !chain.insert(key) {
                return Err(Error::Invalid(format!("{key} is a subtask of itself")));
            }
            let missing =
                || Error::Invalid(format!("{start}: its parent {key} is not in the file"));
            next = *parents.get(&key).ok_or_else(missing)?;
        }
        sound.extend(chain);
    }
    Ok(())
}

fn rows<T>(db: &Connection, table: &str, read: fn(&Row) -> rusqlite::Result<T>) -> Result<Vec<T>> {
    let mut query = db.prepare(&format!("SELECT * FROM {table} ORDER BY rowid"))?;
    Ok(query.query_map([], read)?.collect::<Result<_, _>>()?)
}

impl Thread {
    fn check(&self) -> Result<()> {
        let Self { ticket, comments } = self;
        if ticket.title.trim().is_empty() || ticket.title.chars().count() > LINE_LIMIT {
            return Err(Error::Invalid(format!("a title has 1 to {LINE_LIMIT} characters")));
        }
        if ticket.labels.iter().filter(|label| label.parse::<Outcome>().is_ok()).count() > 1 {
            return Err(Error::Invalid("it has more than one outcome among its labels".into()));
        }
        let counters = [ticket.key.number(), ticket.revision].into_iter();
        let counters = counters.chain(comments.iter().map(|comment| comment.id)).map(u64::from);
        check_numbers(counters.chain([ticket.position.unsigned_abs()]))?;
        edit::check_count(&ticket.labels)?;
        unique("the label", ticket.labels.iter())?;
        let names = [&ticket.item, &ticket.assignee, &ticket.project, &ticket.release];
        for name in names.into_iter().flatten().chain(&ticket.labels) {
            edit::line("label or name", name)?;
        }
        edit::check_size("card", &ticket.description)?;
        comments.iter().try_for_each(|comment| edit::check_size("comment", &comment.body))
    }

    fn insert(&self, db: &Connection) -> Result<()> {
        self.ticket.save(db)?;
        let mut insert = db.prepare_cached("INSERT INTO comments VALUES (?, ?, ?, ?, ?, ?)")?;
        for Comment { id, author, body, automatic, created } in &self.comments {
            let created = created.as_millisecond();
            insert.execute((id, self.ticket.key, author, body, automatic, created))?;
        }
        Ok(())
    }
}

impl StoredReport {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self { run: row.get("ticket")?, report: store::json_in(row, "report")? })
    }
}

impl Document {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let (scope, key, version) = (row.get("scope")?, row.get("key")?, row.get("version")?);
        Ok(Self { scope, key, value: store::json_in(row, "value")?, version })
    }
}

impl Spend {
    fn is_negative(&self) -> bool {
        self.input_tokens < 0 || self.output_tokens < 0 || self.cached_tokens < 0 || self.usd < 0.0
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let (run, ticket, input_tokens, output_tokens, usd, complete, cached_tokens) =
            row.try_into()?;
        Ok(Self { run, ticket, input_tokens, output_tokens, usd, complete, cached_tokens })
    }
}
