//! The lanes, and one ticket's page.

use std::collections::{BTreeMap, BTreeSet};

use axum::Json;
use axum::extract::{Path, Query};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::history::History;
use super::state::{App, JsonResult};
use crate::audit::Usage;
use crate::kanban::{Board, Fields, Filter, Lane, Thread, Ticket};
use crate::lifecycle::control;
use crate::store::is_live;
use crate::{Error, Key, Result};

/// A ticket without its card.
#[derive(Serialize, JsonSchema)]
pub struct TicketSummary {
    key: Key,
    title: String,
    status: Lane,
    labels: Vec<String>,
    outcome: Option<String>,
    parent: Option<Key>,
    revision: u32,
    /// The phase or gate that it is in.
    activity: Option<String>,
}

/// The phase or gate that each ticket of a live run is in.
#[derive(Default)]
pub struct Activity(BTreeMap<Key, String>);

impl Activity {
    /// That of the runs which `tickets` are part of.
    pub fn of<'a>(board: &Board, tickets: impl IntoIterator<Item = &'a Ticket>) -> Result<Self> {
        let started = tickets.into_iter().filter(|ticket| ticket.lane == Lane::InProgress);
        let parents: BTreeSet<Key> = started.filter_map(|ticket| ticket.parent).collect();
        let mut phases = BTreeMap::new();
        for run in parents.into_iter().filter(|&run| is_live(board.store(), run)) {
            let items = control::status(board, run)?.tickets.into_iter();
            phases.extend(items.filter_map(|item| Some((item.key, item.phase?))));
        }
        Ok(Self(phases))
    }

    pub fn summary(&self, ticket: &Ticket) -> TicketSummary {
        TicketSummary {
            key: ticket.key,
            title: ticket.title.clone(),
            status: ticket.lane,
            labels: ticket.labels.clone(),
            outcome: ticket.outcome().map(|outcome| outcome.to_string()),
            parent: ticket.parent,
            revision: ticket.revision,
            activity: self.0.get(&ticket.key).cloned(),
        }
    }
}

#[derive(Deserialize)]
pub struct BoardQuery {
    search: Option<String>,
    run: Option<Key>,
    /// The most tickets to send of each lane, which keeps a large board quick.
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct Column {
    lane: Lane,
    total: usize,
    tickets: Vec<TicketSummary>,
}

pub async fn columns(app: App, Query(query): Query<BoardQuery>) -> JsonResult<[Column; 5]> {
    let text = query.search.filter(|text| !text.is_empty());
    app.with(move |board| {
        let tickets = board.list(&Filter { text, parent: query.run, ..Filter::default() })?;
        let activity = Activity::of(board, &tickets)?;
        Ok(Lane::ALL.map(|lane| {
            let all = tickets.iter().filter(|ticket| ticket.lane == lane);
            let shown = all.clone().take(query.limit.unwrap_or(usize::MAX));
            let tickets = shown.map(|ticket| activity.summary(ticket)).collect();
            Column { lane, total: all.count(), tickets }
        }))
    })
    .await
}

#[derive(Serialize, JsonSchema)]
pub struct TicketPage {
    ticket: Thread,
    summary: TicketSummary,
    subtasks: Vec<TicketSummary>,
    usage: Usage,
    #[serde(flatten)]
    history: History,
}

pub async fn show(app: App, Path(key): Path<Key>) -> JsonResult<TicketPage> {
    app.with(move |board| {
        let thread = board.thread(key)?;
        let subtasks = board.list(&Filter { parent: Some(key), ..Filter::default() })?;
        let activity = Activity::of(board, subtasks.iter().chain([&thread.ticket]))?;
        Ok(TicketPage {
            summary: activity.summary(&thread.ticket),
            subtasks: subtasks.iter().map(|subtask| activity.summary(subtask)).collect(),
            usage: Usage::of(board.store(), key)?,
            history: History::of(board.store(), key)?,
            ticket: thread,
        })
    })
    .await
}

pub async fn add(app: App, Json(fields): Json<Fields>) -> JsonResult<Ticket> {
    app.with(|board| board.add(&fields.try_into()?)).await
}

pub async fn edit(app: App, Path(key): Path<Key>, Json(edit): Json<Fields>) -> JsonResult<Ticket> {
    if edit.revision.is_none() {
        return Err(Error::Invalid("send the `revision` of the ticket as you read it".into()));
    }
    app.with(move |board| board.edit(key, &edit.try_into()?)).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewComment {
    body: String,
}

pub async fn comment(app: App, Path(key): Path<Key>, comment: Json<NewComment>) -> JsonResult<()> {
    app.with(move |board| board.comment(key, &comment.body)).await
}
