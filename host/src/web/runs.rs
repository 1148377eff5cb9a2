//! A run's page, and steering from it.

use std::io::{BufReader, Seek};
use std::process::Stdio;
use std::time::Duration;

use anyhow::anyhow;
use axum::Json;
use axum::extract::Path;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::history::{self, Phase};
use super::state::{App, JsonResult};
use super::tickets::{Activity, TicketSummary};
use crate::audit::Usage;
use crate::contract::jobs::Stop;
use crate::contract::plan::Card;
use crate::kanban::{Board, Filter, Lane};
use crate::lifecycle::Report;
use crate::lifecycle::control::{self, RunStatus};
use crate::store::{POLL, Question, RunRecord, is_live};
use crate::user::FINISH_CHOICES;
use crate::{Error, Key, Result};

/// A resume that has owned its run this long was not refused.
const SETTLING: Duration = Duration::from_secs(1);

#[derive(Serialize, JsonSchema)]
struct RunSummary {
    key: Key,
    title: String,
    #[schemars(with = "String")]
    created: Timestamp,
    state: StopOrState,
    question: Option<Question>,
    done: usize,
    total: usize,
    usage: Usage,
}

/// Why a run stopped if it has finished, and otherwise where it is.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum StopOrState {
    Stop(Stop),
    State(control::State),
}

impl RunSummary {
    fn of(board: &Board, status: RunStatus) -> Result<Self> {
        Ok(Self {
            key: status.run,
            title: status.title,
            created: board.get(status.run)?.created,
            state: match (status.state, status.stop) {
                (control::State::Finished, Some(stop)) => StopOrState::Stop(stop),
                (state, _) => StopOrState::State(state),
            },
            question: status.question.filter(|_| status.state == control::State::Waiting),
            done: status.tickets.iter().filter(|ticket| ticket.status == Lane::Done).count(),
            total: status.tickets.len(),
            usage: status.cost,
        })
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Overview {
    name: String,
    /// Newest first.
    runs: Vec<RunSummary>,
}

pub async fn overview(app: App) -> JsonResult<Overview> {
    let name = app.folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    app.with(|board| {
        let runs = control::runs(board)?.into_iter().rev();
        let runs = runs.map(|run| RunSummary::of(board, run)).collect::<Result<_>>()?;
        Ok(Overview { name, runs })
    })
    .await
}

#[derive(Serialize, JsonSchema)]
pub struct RunPage {
    run: RunSummary,
    live: bool,
    branch: Option<String>,
    report: Option<String>,
    items: Vec<RunItem>,
    phases: Vec<Phase>,
}

#[derive(Serialize, JsonSchema)]
struct RunItem {
    #[serde(flatten)]
    summary: TicketSummary,
    depends_on: Vec<Key>,
}

pub async fn show(app: App, Path(run): Path<Key>) -> JsonResult<RunPage> {
    app.with(move |board| {
        let status = control::status(board, run)?;
        let tickets = board.list(&Filter { parent: Some(run), ..Filter::default() })?;
        let activity = Activity::of(board, &tickets)?;
        let items = tickets.iter().map(|ticket| RunItem {
            summary: activity.summary(ticket),
            depends_on: dependencies(&ticket.description),
        });
        Ok(RunPage {
            live: status.live,
            branch: status.branch.as_ref().map(ToString::to_string),
            report: control::report(board, run).ok().map(|report| report.text()),
            items: items.collect(),
            phases: history::phases(board.store(), run)?,
            run: RunSummary::of(board, status)?,
        })
    })
    .await
}

/// A card that cannot be read depends on nothing, since it will not run.
fn dependencies(description: &str) -> Vec<Key> {
    let card = Card::parse("", description).unwrap_or_default();
    card.depends_on.iter().filter_map(|key| key.parse().ok()).collect()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AnswerRequest {
    /// The question as the page showed it.
    question: String,
    text: String,
}

pub async fn answer(app: App, Path(run): Path<Key>, answer: Json<AnswerRequest>) -> JsonResult<()> {
    let left = app.with(move |board| {
        let asked = control::status(board, run)?.question;
        if asked.is_some_and(|asked| asked.text != answer.question) {
            let refusal = format!("{run} now asks something else; read it and answer again");
            return Err(Error::Conflict(refusal));
        }
        control::answer(board, run, &answer.text)
    });
    let Json(()) = left.await?;
    // A live owner either reads the answer, or was about to park and leaves it to a resume.
    loop {
        let live = is_live(app.board.store(), run);
        let Json(record) = app.with(move |board| RunRecord::load(board.store(), run)).await?;
        match (record.answer, live) {
            (None, _) => return Ok(Json(())),
            (Some(_), false) => return resume(app, Path(run)).await,
            (Some(_), true) => tokio::time::sleep(POLL).await,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReplanRequest {
    text: String,
}

pub async fn replan(app: App, Path(run): Path<Key>, replan: Json<ReplanRequest>) -> JsonResult<()> {
    app.with(move |board| control::replan(board, run, &replan.text)).await
}

pub async fn stop(app: App, Path(run): Path<Key>) -> JsonResult<bool> {
    app.with(move |board| control::request_stop(board, run)).await
}

pub async fn resume(app: App, Path(run): Path<Key>) -> JsonResult<()> {
    let under_way = async {
        while !is_live(app.board.store(), run) {
            tokio::time::sleep(POLL).await;
        }
        tokio::time::sleep(SETTLING).await;
    };
    tokio::select! {
        biased;
        ended = adopt(&app, "resume", run, None) => ended.map(|_| Json(())),
        () = under_way => Ok(Json(())),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FinishRequest {
    choice: String,
}

pub async fn finish(app: App, Path(run): Path<Key>, finish: Json<FinishRequest>) -> JsonResult<()> {
    if !FINISH_CHOICES.contains(&finish.choice.as_str()) {
        return Err(Error::Invalid(format!("the choice is one of {}", FINISH_CHOICES.join(", "))));
    }
    match adopt(&app, "finish", run, Some(&finish.choice)).await?.fields.finish_error {
        Some(cause) => Err(Error::Conflict(cause)),
        None => Ok(Json(())),
    }
}

/// Runs `deepwork COMMAND RUN` and returns its report. The process has a group of its own and
/// no pipe to this one, so the run goes on when the future is dropped or the server ends.
async fn adopt(app: &App, command: &str, run: Key, choice: Option<&str>) -> Result<Report> {
    if is_live(app.board.store(), run) {
        return Err(Error::Conflict(format!("{run} is running; stop it first")));
    }
    let mut printed = tempfile::tempfile()?;
    let mut child = tokio::process::Command::new(std::env::current_exe()?);
    child.args([command, "--json", &run.to_string()]).args(choice).current_dir(&app.folder);
    child.stdin(Stdio::null()).stdout(printed.try_clone()?).stderr(Stdio::null()).process_group(0);
    let status = child.status().await?;
    printed.rewind()?;
    let report: Value = serde_json::from_reader(BufReader::new(printed))
        .map_err(|_| anyhow!("`deepwork {command} {run}` ended with {status} and no report"))?;
    match report["error"].as_str() {
        Some(refusal) => Err(Error::Invalid(refusal.to_owned())),
        None => Report::new(report),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dependencies_are_read_as_people_type_them() {
        let numbers = |card| dependencies(card).into_iter().map(Key::number).collect::<Vec<_>>();
        assert_eq!(numbers("- **DEPENDS ON:** kan-3, KAN-14.\r\nDeliverable: like KAN-9"), [3, 14]);
        assert_eq!(numbers("Deliverable: it depends on: KAN-9"), [0; 0]);
    }
}
