//! Carrying out the model's calls in the worktree.

use std::collections::BTreeMap;

use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::host::shell::Command;
use deepwork_sdk::{Error, Result, Task};
use serde_json::Value;

use crate::history::Call;
use crate::text;
use crate::tools::{self, Description, Tool};

/// The most lines that one search returns.
const HITS: u32 = 200;

pub struct Toolbox {
    worktree: Worktree,
    offered: Vec<&'static Description>,
    /// The revision at which the model last saw each file. It writes against that one.
    seen: BTreeMap<String, String>,
}

impl Toolbox {
    pub fn new(task: &Task, may_write: bool) -> Result<Self> {
        let worktree =
            task.worktree().ok_or(Error::Invalid("the worker needs a worktree".into()))?;
        let mut rights = task.rights();
        if !may_write || worktree.is_read_only() {
            rights.retain(|right| right != "fs.write");
        }
        let is_held = |right: &str| rights.iter().any(|held| held == right);
        let offered = tools::ALL.iter().filter(|tool| tool.right.is_none_or(is_held)).collect();
        Ok(Self { worktree, offered, seen: BTreeMap::new() })
    }

    pub fn descriptions(&self) -> Vec<Value> {
        self.offered.iter().map(|tool| tool.to_json()).collect()
    }

    /// The tool that a call means, or what the model must be told.
    pub fn read_call(&self, call: &Call) -> Result<Tool, String> {
        let names: Vec<&str> = self.offered.iter().map(|tool| tool.name).collect();
        if !names.contains(&call.name.as_str()) {
            return Err(format!("there is no tool `{}`; use {}", call.name, names.join(", ")));
        }
        Tool::parse(&call.name, &call.arguments)
    }

    /// The result for the model, in about `limit` bytes at most. A failure is a result too.
    pub fn apply(&mut self, tool: Tool, limit: usize) -> Result<String> {
        let result = match tool {
            Tool::Read { path, first_line, skip_bytes } => match self.read(&path) {
                Ok(text) => {
                    let (line, skip) = (first_line.unwrap_or(1), skip_bytes.unwrap_or(0));
                    return Ok(text::page(&text, line, skip, limit));
                }
                Err(error) => Err(error),
            },
            Tool::List { path } => self.worktree.entries(&path.unwrap_or_default()).map(lines),
            Tool::Search { pattern, path } => self.search(&pattern, &path.unwrap_or_default()),
            Tool::Create { path, content } => self.write(&path, &content),
            Tool::Edit { path, old, new } => self.edit(&path, &old, &new),
            Tool::Remove { path } => {
                self.worktree.remove(&path).map(|()| format!("removed {path}"))
            }
            Tool::Run { command } => self.run(&command.0),
            Tool::Finish { .. } => Ok(String::new()),
        };
        match result {
            Ok(result) => Ok(text::clip(&result, limit)),
            Err(stopped @ Error::Stopped(_)) => Err(stopped),
            Err(error) => Ok(text::clip(&format!("error: {}", error.message()), limit)),
        }
    }

    fn read(&mut self, path: &str) -> Result<String> {
        let (text, revision) = self.text_of(path)?;
        self.seen.insert(key(path).into(), revision);
        Ok(text)
    }

    fn text_of(&self, path: &str) -> Result<(String, String)> {
        let file = self.worktree.read(path)?;
        let not_text = |_| Error::Invalid(format!("`{path}` is not UTF-8 text"));
        Ok((String::from_utf8(file.content).map_err(not_text)?, file.revision))
    }

    fn search(&self, pattern: &str, path: &str) -> Result<String> {
        let hits = self.worktree.search(pattern, path, HITS)?;
        let mut found: Vec<String> =
            hits.iter().map(|hit| format!("{}:{}: {}", hit.path, hit.line, hit.text)).collect();
        if hits.len() == HITS as usize {
            found.push("[There may be more. Narrow the pattern or the folder.]".into());
        }
        Ok(lines(found))
    }

    fn write(&mut self, path: &str, content: &str) -> Result<String> {
        let revision = match self.worktree.create(path, content.as_bytes()) {
            Err(Error::Conflict(_)) => {
                let seen = self.seen.get(key(path)).ok_or_else(|| unread(path))?;
                self.worktree.edit(path, seen, content.as_bytes())?
            }
            created => created?,
        };
        self.seen.insert(key(path).into(), revision);
        Ok(format!("wrote {path}"))
    }

    fn edit(&mut self, path: &str, old: &str, new: &str) -> Result<String> {
        let (text, revision) = self.text_of(path)?;
        if self.seen.get(key(path)) != Some(&revision) {
            return Err(unread(path));
        }
        self.write(path, &text::replace_once(&text, old, new).map_err(Error::Invalid)?)
    }

    fn run(&self, words: &[String]) -> Result<String> {
        let (program, args) = words.split_first().ok_or(Error::Invalid("no program".into()))?;
        let command = Command::new(program, args);
        command.merge_output();
        let output = Command::run(command, &self.worktree)?;
        let end = match output.exit_code() {
            Some(code) => format!("exit status {code}"),
            None if output.timed_out() => "stopped at its time limit".to_owned(),
            None => "ended by a signal".to_owned(),
        };
        Ok(format!("{}{}\n[{end}]", output.stdout(), output.stderr()))
    }
}

fn key(path: &str) -> &str {
    path.trim_start_matches("./")
}

fn unread(path: &str) -> Error {
    Error::Conflict(format!("you have not read `{path}` as it is now; read it first"))
}

fn lines(lines: Vec<String>) -> String {
    if lines.is_empty() { "[nothing]".to_owned() } else { lines.join("\n") }
}
