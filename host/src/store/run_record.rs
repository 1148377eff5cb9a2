//! What the host keeps about a run, and the requests that other processes leave for its owner.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OptionalExtension, Row, ToSql, params};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::store::{Store, json_in};
use crate::{Error, Key, Result};

/// Something that a run asks the user.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Question {
    /// Markdown.
    pub text: String,
    /// The answers on offer, the recommended one first.
    pub options: Vec<String>,
    /// Whether any other text is an answer too.
    pub free_text: bool,
}

#[derive(Debug)]
pub struct RunRecord {
    pub key: Key,
    /// How it was started, in the form that only `lifecycle` reads.
    pub launch: Value,
    /// Names its branches, once it has any.
    pub slug: Option<String>,
    /// What it is waiting to be told.
    pub question: Option<Question>,
    /// Whether an answer counts only for the question's very words. The first release asked
    /// with less detail than is shown now, so for its questions it is enough that all they say holds.
    pub is_verbatim: bool,
    /// An answer that it has not read yet.
    pub answer: Option<String>,
    /// The report of its last owner, if that one got to the end.
    pub report: Option<Value>,
}

impl RunRecord {
    pub fn load(store: &Store, key: Key) -> Result<Self> {
        let record = store.read(|db| {
            let mut query = db.prepare_cached("SELECT * FROM runs WHERE ticket = ?")?;
            Ok(query.query_row([key], Self::from_row).optional()?)
        })?;
        record.ok_or_else(|| {
            Error::NotFound(format!(
                "{key} is not a run that was started here; see `deepwork status`"
            ))
        })
    }

    /// Refuses a run that came with an imported board.
    pub fn require_local(&self) -> Result<()> {
        if self.launch.is_null() {
            return Err(Error::Invalid(format!(
                "{} was imported, so it has no agent or branch here; start a new run",
                self.key
            )));
        }
        Ok(())
    }

    /// Whether `question` is the one that the user was shown.
    pub fn has_asked(&self, question: &Question) -> bool {
        let clauses = |asked: &Question| -> BTreeSet<String> {
            asked.text.split(['\n', ',', '.']).map(str::to_owned).collect()
        };
        self.question.as_ref().is_some_and(|shown| {
            let holds =
                shown.options == question.options && clauses(shown).is_subset(&clauses(question));
            shown == question || (!self.is_verbatim && holds)
        })
    }

    /// Oldest first.
    pub fn all(store: &Store) -> Result<Vec<Self>> {
        store.read(|db| {
            let mut query = db.prepare("SELECT * FROM runs ORDER BY ticket")?;
            Ok(query.query_map([], Self::from_row)?.collect::<Result<_, _>>()?)
        })
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            key: row.get("ticket")?,
            launch: json_in(row, "launch")?,
            slug: row.get("slug")?,
            question: json_in(row, "question")?,
            is_verbatim: json_in::<Value>(row, "question")?["verbatim"] == true,
            answer: row.get("answer")?,
            report: json_in(row, "report")?,
        })
    }
}

/// Where a run's lock, transcripts and recording are.
pub fn run_folder(board: &Path, run: Key) -> PathBuf {
    board.join("runs").join(run.to_string())
}

pub fn insert(db: &Connection, run: Key, launch: &Value) -> Result<()> {
    let sql = "INSERT INTO runs (ticket, launch, epoch) VALUES (?, ?, 1)";
    Ok(db.execute(sql, params![run, launch.to_string()]).map(drop)?)
}

pub fn set_slug(store: &Store, run: Key, slug: &str) -> Result<()> {
    update(store, run, "slug = ?2", &slug)
}

pub fn set_launch(store: &Store, run: Key, launch: &Value) -> Result<()> {
    update(store, run, "launch = ?2, report = NULL", &launch.to_string())
}

pub fn set_report(store: &Store, run: Key, report: &Value) -> Result<()> {
    update(store, run, "report = ?2, stop_requested = 0", &report.to_string())
}

/// Undoes what an owner that was refused has recorded.
pub fn restore(store: &Store, earlier: &RunRecord) -> Result<()> {
    let sql = "UPDATE runs SET launch = ?2, question = ?3, answer = NULL, report = ?4
               WHERE ticket = ?1";
    let question = earlier.question.as_ref().map(|asked| stored(asked, earlier.is_verbatim));
    let report = earlier.report.as_ref().map(Value::to_string);
    let values = params![earlier.key, earlier.launch.to_string(), question, report];
    store.write(|db| Ok(db.execute(sql, values).map(drop)?))
}

pub fn request_stop(store: &Store, run: Key) -> Result<()> {
    update(store, run, "stop_requested = ?2", &true)
}

/// Whether the user has asked for a stop, and how often for a replan.
pub fn requests(store: &Store, run: Key) -> Result<(bool, u32)> {
    let sql = "SELECT stop_requested, (SELECT count(*) FROM replans WHERE run = ?1)
               FROM runs WHERE ticket = ?1";
    store.read(|db| Ok(db.prepare_cached(sql)?.query_row([run], |row| row.try_into())?))
}

/// Also drops any unread answer, which was to another question.
pub fn set_question(store: &Store, run: Key, question: Option<&Question>) -> Result<()> {
    update(store, run, "question = ?2, answer = NULL", &question.map(|asked| stored(asked, true)))
}

fn stored(question: &Question, is_verbatim: bool) -> String {
    let mut stored = json!(question);
    stored["verbatim"] = is_verbatim.into();
    stored.to_string()
}

pub fn set_answer(store: &Store, run: Key, answer: &str) -> Result<()> {
    update(store, run, "answer = ?2", &answer)
}

pub fn add_replan(store: &Store, run: Key, text: &str) -> Result<()> {
    let sql = "INSERT INTO replans (run, text) VALUES (?, ?)";
    store.write(|db| Ok(db.execute(sql, params![run, text]).map(drop)?))
}

/// The id and text of each replan request after the id `after`, oldest first.
pub fn replans(store: &Store, run: Key, after: u64) -> Result<Vec<(u32, String)>> {
    let after = u32::try_from(after).unwrap_or(u32::MAX);
    store.read(|db| {
        let sql = "SELECT id, text FROM replans WHERE run = ? AND id > ? ORDER BY id";
        let mut query = db.prepare_cached(sql)?;
        let requests = query.query_map(params![run, after], |row| row.try_into())?;
        Ok(requests.collect::<Result<_, _>>()?)
    })
}

fn update(store: &Store, run: Key, assignments: &'static str, value: &dyn ToSql) -> Result<()> {
    let sql = format!("UPDATE runs SET {assignments} WHERE ticket = ?1");
    store.write(|db| Ok(db.execute(&sql, params![run, value]).map(drop)?))
}
