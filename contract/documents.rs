//! The documents that agents and verifiers hand in.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

objects! {
    /// More work that the goal needs.
    pub struct NewItem {
        /// One line.
        pub title: String,
        /// What is to be done, and why.
        pub brief: String,
        /// The keys, ids or titles of the tickets that it depends on.
        pub after: Vec<String>,
    }

    /// Something noticed that the goal does not need.
    pub struct LooseEnd {
        /// One line.
        pub title: String,
        /// What was noticed, and where.
        pub brief: String,
    }

    /// A file outside the card that the agent says it had to change.
    pub struct ExtraFile {
        /// From the repository's top.
        pub path: String,
        /// Why the ticket needs the change.
        pub why: String,
    }

    /// The document of `tests`, `code` and `work`.
    pub struct Work {
        /// How the phase went.
        pub status: Status,
        /// What was done, in a few sentences.
        pub summary: String,
        /// What was found or made, in the shape that the card's `result_schema` asks for.
        pub result: Value,
        /// What backs the result, in any shape.
        pub evidence: Value,
        /// What a blocked agent asks.
        pub question: String,
        /// The files outside the card that had to change.
        pub extra_files: Vec<ExtraFile>,
        /// From `tests`: the new files of tests that `code` is not to see.
        pub held_out: Vec<String>,
        /// From `tests` with `quick=on`: the ticket, in the shape that a plan gives one. Without
        /// it, or with `new_items`, the run is planned as usual.
        #[serde(skip_serializing_if = "Value::is_null")]
        pub card: Value,
        /// More work that the goal needs.
        pub new_items: Vec<NewItem>,
        /// What was noticed that the goal does not need.
        pub loose_ends: Vec<LooseEnd>,
    }

    /// The document of a verifier, and of `verify`, `review`, `judge` and `critic`.
    #[schemars(transform = super::requires("verdict"))]
    pub struct Verdict {
        /// What the check concluded.
        pub verdict: Opinion,
        /// Why it is no pass. One that begins `test:` sends the ticket back to its `tests` phase.
        pub reasons: Vec<String>,
        /// What was checked, and what it showed.
        pub checks: Value,
        /// More work that the goal needs.
        pub new_items: Vec<NewItem>,
        /// What was noticed that the goal does not need.
        pub loose_ends: Vec<LooseEnd>,
        /// Why no agent can work until a person acts. The run then ends as `blocked`.
        pub halted: Option<String>,
    }
}

closed_enums! {
    /// How an agent says that its phase went.
    #[derive(Default)]
    pub enum Status {
        /// The work is complete.
        Done,
        /// It cannot go on until a person answers its `question`.
        Blocked,
        /// It could not do the work.
        #[default]
        Failed,
    }

    /// What a check concluded.
    #[derive(Default)]
    pub enum Opinion {
        /// Nothing is wrong.
        Pass,
        /// The ticket gets another attempt, and is told the reasons.
        Fail,
        /// The check could not be made, so the ticket waits for a person.
        #[default]
        Unsure,
    }
}

impl Verdict {
    /// Nothing is wrong.
    pub fn pass() -> Self {
        Self { verdict: Opinion::Pass, ..Self::default() }
    }

    /// The ticket gets another attempt, and is told `reason`.
    pub fn fail(reason: impl Into<String>) -> Self {
        Self { verdict: Opinion::Fail, reasons: vec![reason.into()], ..Self::default() }
    }

    /// The check could not be made, so the ticket waits for a person.
    pub fn unsure(reason: impl Into<String>) -> Self {
        Self { verdict: Opinion::Unsure, reasons: vec![reason.into()], ..Self::default() }
    }

    /// A fail with these reasons, or a pass if there is none.
    pub fn from_faults(faults: impl IntoIterator<Item = String>) -> Self {
        let reasons = Vec::from_iter(faults);
        let verdict = if reasons.is_empty() { Opinion::Pass } else { Opinion::Fail };
        Self { verdict, reasons, ..Self::default() }
    }
}

impl Work {
    /// Reads what a working agent handed in. `failure` is why it did not end well, if it did not.
    ///
    /// Models are loose with JSON, so letter case, `null` and a string for a list are all fine.
    pub fn from_reply(document: Option<&str>, failure: Option<&str>) -> Self {
        let document = parse(document);
        let said = text(field(&document, "status")).to_ascii_lowercase();
        let summary = text(field(&document, "summary"));
        let (status, summary) = match (said.as_str(), failure) {
            ("blocked", _) => (Status::Blocked, summary),
            ("failed", _) => (Status::Failed, summary),
            (_, Some(failure)) => (Status::Failed, failure.to_owned()),
            ("done" | "", None) => (Status::Done, summary),
            (other, None) => {
                (Status::Failed, format!("the status `{other}` is not done, blocked or failed"))
            }
        };
        let extra_file = |entry: &Value| ExtraFile {
            path: named(entry, "path"),
            why: text(field(entry, "why")),
            ..ExtraFile::default()
        };
        Self {
            status,
            summary,
            result: field(&document, "result").clone(),
            evidence: field(&document, "evidence").clone(),
            question: text(field(&document, "question")),
            extra_files: entries(field(&document, "extra_files")).iter().map(extra_file).collect(),
            held_out: entries(field(&document, "held_out"))
                .iter()
                .map(|it| named(it, "path"))
                .collect(),
            card: field(&document, "card").clone(),
            new_items: new_items(&document),
            loose_ends: loose_ends(&document),
            ..Self::default()
        }
    }
}

impl Verdict {
    /// Reads what a judging agent handed in, as leniently as [`Work::from_reply`]. Whatever is not
    /// plainly a pass or a fail is unsure.
    pub fn from_reply(document: Option<&str>, failure: Option<&str>) -> Self {
        let document = parse(document);
        let mut reasons = texts(field(&document, "reasons"));
        let verdict =
            match (text(field(&document, "verdict")).to_ascii_lowercase().as_str(), failure) {
                ("fail", _) => Opinion::Fail,
                ("pass", None) => Opinion::Pass,
                ("unsure", None) => Opinion::Unsure,
                (_, failure) => {
                    reasons.push(
                        failure.unwrap_or("no verdict of pass, fail or unsure was given").into(),
                    );
                    Opinion::Unsure
                }
            };
        Self {
            verdict,
            reasons,
            checks: field(&document, "checks").clone(),
            new_items: new_items(&document),
            loose_ends: loose_ends(&document),
            ..Self::default()
        }
    }
}

fn parse(document: Option<&str>) -> Value {
    document.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}

fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut fields = object.as_object().into_iter().flatten();
    fields.find(|(key, _)| key.eq_ignore_ascii_case(name)).map_or(&Value::Null, |(_, value)| value)
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    }
}

fn entries(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(entries) => entries,
        single => std::slice::from_ref(single),
    }
}

fn texts(value: &Value) -> Vec<String> {
    entries(value).iter().map(text).filter(|text| !text.is_empty()).collect()
}

/// Reads a list of texts that must not be lost, whatever shape it was given.
pub(super) fn any_as_texts<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<String>, D::Error> {
    Value::deserialize(json).map(|list| texts(&list))
}

/// An entry's main field, which a bare string stands for.
fn named(entry: &Value, name: &str) -> String {
    text(if entry.is_object() { field(entry, name) } else { entry })
}

fn new_items(document: &Value) -> Vec<NewItem> {
    let items = entries(field(document, "new_items")).iter().map(|entry| NewItem {
        title: named(entry, "title"),
        brief: text(field(entry, "brief")),
        after: texts(field(entry, "after")),
        ..NewItem::default()
    });
    items.filter(|item| !item.title.is_empty()).collect()
}

fn loose_ends(document: &Value) -> Vec<LooseEnd> {
    let ends = entries(field(document, "loose_ends")).iter();
    let ends = ends.map(|entry| LooseEnd {
        title: named(entry, "title"),
        brief: text(field(entry, "brief")),
        ..LooseEnd::default()
    });
    ends.filter(|end| !end.title.is_empty()).collect()
}
