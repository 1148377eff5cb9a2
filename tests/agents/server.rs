//! The scripted model server, for as long as a test holds it.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Stdio};

use super::{KEY, json_lines};
use crate::support::{Project, Value, python};

pub struct Server {
    process: Child,
    log: PathBuf,
    pub url: String,
}

impl Server {
    /// Plays `script`, which `model_server.py` describes, and gives the project its key.
    pub fn start(project: &mut Project, mut script: Value) -> Self {
        for variable in ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"] {
            project.env.insert(variable.into(), KEY.into());
        }
        script.as_object_mut().unwrap().entry("key").or_insert(KEY.into());
        let log = project.folder.join("requests.jsonl");
        let mut command = project.command(python::program());
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/agents/model_server.py"));
        command.arg(project.kit_file("server.json", script.to_string())).arg(&log);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, log, url }
    }

    /// The flags that make it the agent, as `model`.
    pub fn flags<'a>(&'a self, model: &'a str) -> Vec<&'a str> {
        vec!["--agent", model, "--base-url", &self.url]
    }

    pub fn requests(&self) -> Vec<Value> {
        json_lines(self.log.clone())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        self.process.wait().unwrap();
    }
}
