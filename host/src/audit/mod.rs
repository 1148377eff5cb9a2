//! What happened, in order: events for the record, and notices for whoever is watching.
//! A [`Trail`] writes both, and counts its task's `usage`. `calls` adds up a run's.

mod calls;
mod usage;

use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use rusqlite::{Row, ToSql, params};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::policy::Role;
use crate::store::{self, Store};
use crate::sync::lock;
use crate::{Key, Result};
pub(crate) use calls::cost;
pub use usage::Usage;

/// One entry of the audit trail.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    /// Grows with each event on the board.
    pub id: i64,
    /// When it happened.
    pub at: Timestamp,
    /// The run that it belongs to.
    pub run: Option<Key>,
    /// The ticket that it is about.
    pub ticket: Option<Key>,
    /// The role of the task that caused it.
    pub role: Option<String>,
    /// Such as `said`, `denied`, `evidence` or `phase_ended`.
    pub kind: String,
    /// Its details, whose keys depend on the kind.
    pub data: Value,
}

impl Event {
    pub(crate) fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            at: store::time_in(row, "at")?,
            run: row.get("run")?,
            ticket: row.get("ticket")?,
            role: row.get("role")?,
            kind: row.get("kind")?,
            data: store::json_in(row, "data")?,
        })
    }
}

/// The events of a run or of a single ticket with an id above `after`, oldest first.
pub fn events(store: &Store, key: Key, after: i64) -> Result<Vec<Event>> {
    select(store, key, "id > ?2", &after)
}

/// Like [`events`], for those of some kinds. Test output makes the whole trail large.
pub fn events_of_kinds(store: &Store, key: Key, kinds: &[&str]) -> Result<Vec<Event>> {
    select(store, key, "kind IN (SELECT value FROM json_each(?2))", &json!(kinds).to_string())
}

fn select(store: &Store, key: Key, condition: &str, value: &dyn ToSql) -> Result<Vec<Event>> {
    store.read(|db| {
        let sql = format!(
            "SELECT * FROM events WHERE (run = ?1 OR ticket = ?1) AND {condition} ORDER BY id"
        );
        let mut query = db.prepare_cached(&sql)?;
        Ok(query.query_map(params![key, value], Event::from_row)?.collect::<Result<_, _>>()?)
    })
}

/// The transcript that an event names, which lies in the board's folder.
pub fn transcript(store: &Store, path: &str) -> Result<String> {
    // An imported event may name any path.
    let folder = cap_std::fs::Dir::open_ambient_dir(store.folder(), cap_std::ambient_authority())?;
    Ok(String::from_utf8_lossy(&folder.open_dir("runs")?.read(path.trim_start_matches("runs/"))?)
        .into_owned())
}

/// Something that a live display shows.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Notice<'a> {
    /// A line for the user.
    Said(&'a str),
    /// The ticket's phase or gate is now this.
    Progress(&'a str),
    /// What its agent is doing within the phase.
    Activity(&'a str),
    /// Its lead has ended.
    Idle,
    /// The run's spend is now this.
    Spent(Usage),
}

/// Receives each notice with the ticket that it is about.
pub type Observer = Arc<dyn Fn(Option<Key>, Notice<'_>) + Send + Sync>;

/// Where one task's events go.
///
/// Nothing is stored until the store belongs to a run, so a refused run leaves no trace.
#[derive(Clone)]
pub struct Trail {
    store: Store,
    observer: Observer,
    role: Option<Role>,
    ticket: Option<Key>,
    /// The spend of each ancestor task, outermost first, and last this task's own.
    meters: Vec<Arc<Mutex<Usage>>>,
}

impl Trail {
    pub fn new(store: Store, observer: Observer) -> Self {
        Self { store, observer, role: None, ticket: None, meters: vec![Arc::default()] }
    }

    /// The trail of a child task. Without a ticket of its own it is about its parent's.
    pub(crate) fn child(&self, role: Role, ticket: Option<Key>) -> Self {
        let mut child = Self { role: Some(role), ticket: ticket.or(self.ticket), ..self.clone() };
        child.meters.push(Arc::default());
        child
    }

    /// The same task's trail, about another ticket.
    pub(crate) fn about(&self, ticket: Key) -> Self {
        Self { ticket: Some(ticket), ..self.clone() }
    }

    pub(crate) fn record(&self, kind: &str, data: Value) -> Result<()> {
        let Some(run) = self.store.owned_run() else { return Ok(()) };
        let sql =
            "INSERT INTO events (at, run, ticket, role, kind, data) VALUES (?, ?, ?, ?, ?, ?)";
        let role = self.role.map(Role::name);
        let data = self.store.secrets().hide_document(data.to_string());
        let values = params![store::now(), run, self.ticket, role, kind, data];
        self.store.write(|db| Ok(db.prepare_cached(sql)?.execute(values).map(drop)?))
    }

    /// Like [`Self::record`], where a failure to write must not change what happens next.
    pub(crate) fn note(&self, kind: &str, data: Value) {
        if let Err(error) = self.record(kind, data) {
            tracing::debug!("the `{kind}` event was not stored: {error}");
        }
    }

    pub(crate) fn say(&self, text: &str) {
        self.notify(Notice::Said(&self.store.secrets().hide(text)));
        self.note("said", json!({ "text": text }));
    }

    pub(crate) fn progress(&self, text: &str) {
        self.notify(Notice::Progress(&self.store.secrets().hide(text)));
        self.note("progress", json!({ "text": text }));
    }

    /// Shown live and not stored.
    pub(crate) fn activity(&self, text: &str) {
        self.notify(Notice::Activity(&self.store.secrets().hide(text)));
    }

    pub(crate) fn notify(&self, notice: Notice<'_>) {
        (self.observer)(self.ticket, notice);
    }

    /// Counts `usage` against this task, its ancestors, its ticket and its run.
    pub(crate) fn spend(&self, usage: Usage) -> Result<()> {
        for meter in &self.meters {
            *lock(meter) += usage;
        }
        if let Some(run) = self.store.owned_run() {
            usage.store(&self.store, run, self.ticket)?;
        }
        self.notify(Notice::Spent(self.run_usage()?));
        Ok(())
    }

    /// What this task and its children have spent.
    pub(crate) fn task_usage(&self) -> Usage {
        reading(self.meters.last())
    }

    /// What the run has spent, under earlier owners too.
    pub(crate) fn run_usage(&self) -> Result<Usage> {
        match self.store.owned_run() {
            Some(run) => Usage::of(&self.store, run),
            None => Ok(reading(self.meters.first())),
        }
    }
}

fn reading(meter: Option<&Arc<Mutex<Usage>>>) -> Usage {
    meter.map(|meter| *lock(meter)).unwrap_or_default()
}
