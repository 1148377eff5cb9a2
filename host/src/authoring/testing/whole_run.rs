//! A lead or an orchestrator in a whole run, whose report is the answer.

use std::sync::Arc;

use super::expect::DocumentOrCause;
use super::script;
use super::setup::CaseSetup;
use crate::Result;
use crate::config::{ComponentFile, Goal, Options};
use crate::lifecycle::Request;

impl CaseSetup<'_> {
    pub async fn run_whole(&self) -> Result<DocumentOrCause> {
        let Self { subject, case, .. } = self;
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
        settings.confinement = subject.confinement.clone();
        let file =
            ComponentFile { settings: case.settings.clone(), ..ComponentFile::new(&subject.file) };
        settings.components.replacements.insert(subject.role, file);

        let report = request.start(&goal.text, case.plan()?).await;
        Ok(report.map(|report| report.json().clone()).map_err(|error| error.to_string()))
    }
}
