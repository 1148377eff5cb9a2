//! A model's tool loop, with tools to read and write files.

use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::host::model;
use deepwork_sdk::jobs::WorkerJob;
use deepwork_sdk::{Error, Result, Task};
use serde_json::{Value, json};

deepwork_sdk::export!(worker, work);

const SYSTEM: &str = "You work in a repository. Use the tools, and end by calling `finish`.";
const TURNS: u32 = 40;

fn work(task: &Task, job: WorkerJob) -> Result<Value> {
    let worktree = task.worktree().ok_or_else(|| Error::Invalid("there is no worktree".into()))?;
    let text = json!({ "type": "string" });
    let tools = [
        tool("read", "Read a file", json!({ "path": text })),
        tool("write", "Write a whole file", json!({ "path": text, "text": text })),
        tool("finish", "Hand in your document", json!({ "document": { "type": "object" } })),
    ];
    let mut messages = vec![json!({ "role": "user", "text": job.prompt })];
    for _ in 0..TURNS {
        let request = json!({ "system": SYSTEM, "messages": messages, "tools": tools });
        let answer: Value = serde_json::from_str(&model::complete(&request.to_string())?)?;
        let calls = answer["calls"].as_array().cloned().unwrap_or_default();
        messages.push(answer);
        if calls.is_empty() {
            messages.push(json!({ "role": "user", "text": "Call a tool." }));
        }
        for call in calls {
            if call["name"] == "finish" {
                return Ok(call["arguments"]["document"].clone());
            }
            let result = apply(&worktree, &call).unwrap_or_else(|error| error.message().into());
            messages.push(json!({ "role": "tool", "id": call["id"], "text": result }));
        }
    }
    Err(Error::Limit(format!("the model had not finished after {TURNS} turns")))
}

fn tool(name: &str, description: &str, properties: Value) -> Value {
    let schema = json!({ "type": "object", "properties": properties });
    json!({ "name": name, "description": description, "schema": schema })
}

fn apply(worktree: &Worktree, call: &Value) -> Result<String> {
    let path = call["arguments"]["path"].as_str().unwrap_or_default();
    match (call["name"].as_str(), call["arguments"]["text"].as_str()) {
        (Some("read"), _) => Ok(String::from_utf8_lossy(&worktree.read(path)?.content).into()),
        (Some("write"), Some(text)) => {
            match worktree.read(path) {
                Ok(file) => worktree.edit(path, &file.revision, text.as_bytes())?,
                Err(_) => worktree.create(path, text.as_bytes())?,
            };
            Ok("written".into())
        }
        _ => Err(Error::Invalid("there is no such tool, or an argument is missing".into())),
    }
}
