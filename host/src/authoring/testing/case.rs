//! A test case: what a component is given, and what it must answer.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::contract::plan::Card;
use crate::plan::CheckedPlan;
use crate::policy::Role;
use crate::text::{parse_toml, read_file};
use crate::{Error, Result};

/// The most bytes in a case, and in its diff.
const SIZE_LIMIT: u64 = 16 << 20;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    #[serde(skip)]
    pub file: PathBuf,

    pub(super) goal: String,
    pub(super) settings: Map<String, Value>,
    /// The repository's first commit.
    pub(super) files: BTreeMap<String, String>,
    /// The commit to judge: a diff's file, then files that are written, then those deleted.
    diff: Option<PathBuf>,
    pub(super) change: BTreeMap<String, String>,
    pub(super) delete: Vec<String>,
    card: Map<String, Value>,
    plan: Map<String, Value>,
    /// Laid over the job that the host would give.
    pub(super) job: Map<String, Value>,
    pub(super) agent: Vec<AgentStep>,
    pub(super) model: Vec<ModelStep>,

    pub(super) expect: Map<String, Value>,
    pub(super) mentions: Vec<String>,
    pub(super) expect_files: BTreeMap<String, String>,
    /// The component must fail, with this in the cause.
    pub(super) expect_error: Option<String>,
}

/// What the agent does in one phase.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentStep {
    /// An id in the plan. Without one: the case's card, or else the run.
    pub ticket: Option<String>,
    pub phase: String,
    #[serde(default)]
    pub write: BTreeMap<String, String>,
    pub document: Option<Value>,
}

/// One answer of the model.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelStep {
    /// What the request must mention.
    pub after: String,
    pub text: String,
    pub calls: Vec<ToolCall>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolCall {
    pub name: String,
    #[serde(default)]
    pub arguments: Map<String, Value>,
}

impl Case {
    /// The cases in the folder `tests` beside `component`, in order of their names.
    pub fn beside(component: &Path) -> Result<Vec<PathBuf>> {
        let folder = component.with_file_name("tests");
        let entries = std::fs::read_dir(&folder).into_iter().flatten().flatten();
        let is_case =
            |path: &PathBuf| path.extension().is_some_and(|e| e.eq_ignore_ascii_case("toml"));
        let mut cases: Vec<_> = entries.map(|entry| entry.path()).filter(is_case).collect();
        if cases.is_empty() {
            let folder = folder.display();
            return Err(Error::NotFound(format!("{folder} holds no .toml case; add or name one")));
        }
        cases.sort();
        Ok(cases)
    }

    /// Reads a case for a component of `role`.
    pub fn read(file: &Path, role: Role) -> Result<Self> {
        // A multi-line string would otherwise keep its carriage returns.
        let text = read_file(file, "case", SIZE_LIMIT)?.replace("\r\n", "\n");
        let blank = Self { file: file.to_owned(), ..Self::default() };
        let parsed: Self = parse_toml(&text).map_err(|fault| blank.invalid(fault))?;
        let case = Self { file: blank.file, ..parsed };
        case.check_keys(role)?;
        case.card()?;
        case.plan()?;
        Ok(case)
    }

    fn check_keys(&self, role: Role) -> Result<()> {
        use Role::*;
        let keys: [(&str, bool, &[Role]); 9] = [
            ("diff", self.diff.is_some(), &[Verifier]),
            ("change", !self.change.is_empty(), &[Verifier]),
            ("delete", !self.delete.is_empty(), &[Verifier]),
            ("card", !self.card.is_empty(), &[Verifier]),
            ("plan", !self.plan.is_empty(), &[Lead, Orchestrator]),
            ("job", !self.job.is_empty(), &[Verifier, Planner, Worker]),
            ("agent", !self.agent.is_empty(), &[Verifier, Planner, Lead, Orchestrator]),
            ("model", !self.model.is_empty(), &[Worker]),
            ("expect_files", !self.expect_files.is_empty(), &[Worker]),
        ];
        if let Some((key, ..)) = keys.iter().find(|(_, set, roles)| *set && !roles.contains(&role))
        {
            return Err(self.invalid(format!("the {role} has no use for `{key}`; remove it")));
        }
        let expects_answer =
            !(self.expect.is_empty() && self.mentions.is_empty() && self.expect_files.is_empty());
        match (expects_answer, self.expect_error.is_some()) {
            (false, false) => Err(self.invalid("it expects nothing; add `expect` or `mentions`")),
            (true, true) => Err(self.invalid("it expects both an answer and an error; keep one")),
            _ => Ok(()),
        }
    }

    pub(super) fn invalid(&self, fault: impl ToString) -> Error {
        let (file, fault) = (self.file.display(), fault.to_string());
        Error::Invalid(format!("the case {file} is not valid: {}", fault.trim_end()))
    }

    pub(super) fn diff(&self) -> Result<Option<String>> {
        let read = |name| read_file(&self.file.with_file_name(name), "diff", SIZE_LIMIT);
        self.diff.as_ref().map(read).transpose()
    }

    /// The card in the normal form in which a verifier gets it.
    pub(super) fn card(&self) -> Result<Card> {
        let mut card = self.card.clone();
        card.entry("title").or_insert("A change".into());
        Ok(self.checked(&json!({ "ticket": [card] }))?.0.tickets.remove(0))
    }

    pub(super) fn plan(&self) -> Result<Option<CheckedPlan>> {
        (!self.plan.is_empty()).then(|| self.checked(&self.plan.clone().into())).transpose()
    }

    fn checked(&self, plan: &Value) -> Result<CheckedPlan> {
        CheckedPlan::check(&plan.to_string(), &[]).map_err(|faults| self.invalid(faults.join("; ")))
    }
}
