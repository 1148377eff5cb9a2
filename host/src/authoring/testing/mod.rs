//! Runs a component on test cases, with the real host and no model.
//!
//! `case` reads a case's file. It gets a `setup` with a `repository` of its own, and a `script` in
//! place of agents and models. A lead or an orchestrator only makes sense in a `whole_run`, and the
//! other roles run `alone`. `expect` then compares the answer with the case.

mod alone;
mod case;
mod expect;
mod repository;
mod script;
mod setup;
mod whole_run;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde_json::Value;

use crate::Result;
use crate::audit::Notice;
use crate::policy::Role;
use crate::sync::lock;
pub use case::Case;
use setup::CaseSetup;
pub use setup::ComponentUnderTest;

/// What came of one case.
#[derive(Debug, Serialize)]
pub struct CaseResult {
    pub case: PathBuf,
    pub passed: bool,
    pub faults: Vec<String>,
    /// The component's document, or the report of its run.
    pub answer: Option<Value>,
    /// The lines that a run would have shown.
    pub said: Vec<String>,
}

impl ComponentUnderTest {
    /// A component that fails is a result. A case that cannot be set up is an error.
    pub async fn run(&self, case: &Case) -> Result<CaseResult> {
        let scratch = tempfile::Builder::new().prefix("deepwork-case").tempdir()?;
        let folder = scratch.path().canonicalize()?;
        let root = folder.join("repository");
        let said = Arc::new(Mutex::new(Vec::new()));
        let heard = Arc::clone(&said);
        let setup = CaseSetup {
            subject: self,
            case,
            commits: repository::create(case, &root)?,
            root,
            recording: folder.join("recording"),
            observer: Arc::new(move |_, notice| {
                if let Notice::Said(text) = notice {
                    lock(&heard).push(text.to_owned());
                }
            }),
        };
        let (answer, wrong_files) = match self.role {
            Role::Orchestrator | Role::Lead => (setup.run_whole().await?, Vec::new()),
            _ => setup.run_alone().await?,
        };
        let faults = [expect::faults(case, &answer), wrong_files].concat();
        let said = lock(&said).clone();
        let passed = faults.is_empty();
        Ok(CaseResult { case: case.file.clone(), passed, faults, answer: answer.ok(), said })
    }
}
