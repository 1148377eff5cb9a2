//! Runs a component on test cases, with the real host and no model.
//!
//! A lead or an orchestrator only makes sense in a whole run, so it gets one. The other roles run
//! alone. Either way each case has a repository and a board of its own.

mod alone;
mod case;
mod expect;
mod repository;
mod script;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde_json::Value;

use crate::audit::{Notice, Observer};
use crate::config::{ComponentFile, Goal, Options};
use crate::lifecycle::Request;
use crate::policy::{Confinement, Policy, Role};
use crate::runtime::{Component, ComponentSource};
use crate::sync::lock;
use crate::{Result, seal};
pub use case::Case;
use repository::Commits;

/// A component's document, or why it gave none.
type Answer = Result<Value, String>;

/// What came of one case.
#[derive(Debug, Serialize)]
pub struct Outcome {
    pub case: PathBuf,
    pub passed: bool,
    pub faults: Vec<String>,
    /// The component's document, or the report of its run.
    pub answer: Option<Value>,
    /// The lines that a run would have shown.
    pub said: Vec<String>,
}

/// A compiled component, ready for cases.
pub struct Bench {
    file: PathBuf,
    role: Role,
    component: Arc<Component>,
    confinement: Confinement,
    policy: Arc<Policy>,
}

impl Bench {
    /// Refuses a component that a run would refuse.
    pub async fn load(file: &Path, role: Role, confinement: Confinement) -> Result<Self> {
        seal::forbid(&format!("load the component {}", file.display()))?;
        let policy = Arc::new(seal::resolve(&confinement)?);
        let component = Component::load(ComponentSource::read(file)?, &policy.grant(role)).await?;
        Ok(Self { file: std::path::absolute(file)?, role, component, confinement, policy })
    }

    /// A component that fails is an outcome. A case that cannot be set up is an error.
    pub async fn run(&self, case: &Case) -> Result<Outcome> {
        let scratch = tempfile::Builder::new().prefix("deepwork-case").tempdir()?;
        let folder = scratch.path().canonicalize()?;
        let root = folder.join("repository");
        let said = Arc::new(Mutex::new(Vec::new()));
        let trial = Trial {
            bench: self,
            case,
            commits: repository::create(case, &root)?,
            root,
            recording: folder.join("recording"),
            observer: collecting(Arc::clone(&said)),
        };
        let (answer, wrong_files) = match self.role {
            Role::Orchestrator | Role::Lead => (trial.in_a_run().await?, Vec::new()),
            _ => trial.alone().await?,
        };
        let faults = [expect::faults(case, &answer), wrong_files].concat();
        let said = lock(&said).clone();
        let passed = faults.is_empty();
        Ok(Outcome { case: case.file.clone(), passed, faults, answer: answer.ok(), said })
    }
}

fn collecting(said: Arc<Mutex<Vec<String>>>) -> Observer {
    Arc::new(move |_, notice| {
        if let Notice::Said(text) = notice {
            lock(&said).push(text.to_owned());
        }
    })
}

/// One case, set up.
struct Trial<'a> {
    bench: &'a Bench,
    case: &'a Case,
    /// The top of its repository.
    root: PathBuf,
    commits: Commits,
    /// Where its agent's steps go.
    recording: PathBuf,
    observer: Observer,
}

impl Trial<'_> {
    async fn in_a_run(&self) -> Result<Answer> {
        let Self { bench, case, .. } = self;
        // Cases are passed around, so one sets no more than a repository may.
        let mut goal = Goal::parse(&case.goal).map_err(|error| case.invalid(error))?;
        if let Some(option) = goal.options.drop_untrusted(&Options::default()).first() {
            return Err(case.invalid(format!("a case cannot set {option}; remove it")));
        }
        let mut request = Request::new(&self.root);
        request.read_config = false;
        request.observer = Arc::clone(&self.observer);
        let settings = &mut request.settings;
        settings.options = Options { approve: Some(false), ..goal.options };
        settings.agent = Some(script::record(case, None, &self.recording)?);
        settings.confinement = bench.confinement.clone();
        let file =
            ComponentFile { settings: case.settings.clone(), ..ComponentFile::new(&bench.file) };
        settings.components.replacements.insert(bench.role, file);

        let report = request.start(&goal.text, case.plan()?).await;
        Ok(report.map(|report| report.json().clone()).map_err(|error| error.to_string()))
    }
}
