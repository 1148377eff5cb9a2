//! The worker: one phase as a model's tool loop.
//!
//! The model decides what to do. This decides how long it may go on, what it may see of each
//! result, and what is forgotten when its context fills.
//!
//! This file has the loop. `tools` describes the tools, `toolbox` carries out their calls,
//! `history` keeps the conversation within the context, and `text` shapes results.

mod history;
mod text;
mod toolbox;
mod tools;

use deepwork_sdk::host::model;
use deepwork_sdk::jobs::WorkerJob;
use deepwork_sdk::plan::Tier;
use deepwork_sdk::{Error, Result, Task};
use serde_json::{Value, json};

use history::{Answer, History};
use toolbox::Toolbox;
use tools::Tool;

deepwork_sdk::export!(worker, work);

const SYSTEM: &str = include_str!("../prompts/system.md");

/// The most answers in one phase.
const TURNS: u32 = 120;
/// How many turns before the end the model is told to wind up.
const LAST_TURNS: u32 = 5;
/// The most answers in a row that hold no call that can be carried out.
const IDLE_TURNS: u32 = 4;
/// The most calls of one answer that are carried out.
const CALLS_PER_TURN: usize = 24;
/// What current hosted models can read at the least. A smaller context is learnt when it fills.
const CONTEXT_TOKENS: u64 = 128_000;

fn work(task: &Task, job: WorkerJob) -> Result<Value> {
    let mut toolbox = Toolbox::new(task, job.tier != Some(Tier::Worker))?;
    let context_tokens = job.context_tokens.unwrap_or(CONTEXT_TOKENS);
    let mut history = History::new(job.prompt, job.conversation, context_tokens);
    let (mut idle, mut has_worked, mut document_fault) = (0, false, None);
    for turns_left in (0..TURNS).rev() {
        let mut answer = ask(&mut history, &toolbox)?;
        let mut results = Vec::new();
        idle += 1;
        for (index, call) in answer.calls.iter().enumerate() {
            results.push(match toolbox.read_call(call) {
                _ if index >= CALLS_PER_TURN => "error: too many calls at once".to_owned(),
                Ok(Tool::Finish { document }) => return Ok(Value::Object(document.0)),
                Ok(tool) => {
                    (idle, has_worked) = (0, true);
                    toolbox.apply(tool, history.result_limit())?
                }
                Err(fault) => format!("error: {fault}"),
            });
        }
        let is_talk = answer.calls.is_empty();
        if is_talk {
            if let Some(document) = answer.document.take().filter(is_no_call) {
                return Ok(document);
            }
            document_fault = answer.document_fault.take().or(document_fault);
        }
        match idle {
            // As with any agent that hands in nothing, the gates will tell what its work is worth.
            IDLE_TURNS if is_talk && has_worked => {
                return document_fault.map_or(Ok(Value::Null), |fault| Err(Error::Other(fault)));
            }
            IDLE_TURNS => {
                let cause =
                    format!("the model made no usable tool call in {idle} answers in a row");
                return Err(Error::Other(cause));
            }
            _ => history.push(answer, results, reminder(is_talk, turns_left)),
        }
    }
    Err(Error::Limit(format!("the model had not finished after {TURNS} turns")))
}

/// Small models write their tool calls out as text, which is no plan.
fn is_no_call(object: &Value) -> bool {
    object.get("name").is_none()
}

fn reminder(is_talk: bool, turns_left: u32) -> Option<&'static str> {
    if is_talk {
        Some("Go on by calling a tool. If the task is finished, call `finish` with its document.")
    } else {
        (turns_left == LAST_TURNS).then_some("You have only a few turns left. Call `finish` soon.")
    }
}

fn ask(history: &mut History, toolbox: &Toolbox) -> Result<Answer> {
    loop {
        history.make_room();
        let request = json!({
            "system": SYSTEM,
            "messages": history.messages(),
            "tools": toolbox.descriptions(),
        });
        match model::complete(&request.to_string()) {
            Ok(answer) => return Ok(serde_json::from_str(&answer)?),
            Err(Error::Limit(_)) if history.overflowed() => {}
            Err(Error::Limit(cause)) => {
                let cause = format!("the task does not fit the model's context: {cause}");
                return Err(Error::Limit(cause));
            }
            // It may be the earlier conversation that the provider will not take.
            Err(Error::Other(_)) if !history.has_answers() && history.forget_earlier() => {}
            Err(error) => return Err(error),
        }
    }
}
