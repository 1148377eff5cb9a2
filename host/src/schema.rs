//! The JSON Schemas that deepwork publishes, made from the types that read and write the JSON.
//!
//! A role's schemas allow what they do not know, since the contract grows. A file's schema flags
//! it, as deepwork does.

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema};
use serde::Serialize;
use serde_json::{Value, json};

use crate::agent::AgentSettings;
use crate::config;
use crate::contract::documents::{Verdict, Work};
use crate::contract::jobs::{
    CheckJob, PlanAnswer, PlanJob, RunEnd, RunJob, TicketJob, TicketReport, WorkerJob,
};
use crate::contract::plan::Plan;
use crate::policy::{Policy, Role};

/// What a component gets, and what it may answer.
#[derive(Serialize)]
pub struct RoleSchemas {
    job: Schema,
    document: Schema,
}

/// A worker's answer: the document of its phase. A custom phase may ask for any other.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
enum PhaseDocument {
    Work(Work),
    Verdict(Verdict),
    Plan(PlanAnswer),
}

impl RoleSchemas {
    pub fn of(role: Role) -> Self {
        match role {
            Role::Orchestrator => Self::new::<RunJob, RunEnd>(),
            Role::Planner => Self::new::<PlanJob, PlanAnswer>(),
            Role::Lead => Self::new::<TicketJob, TicketReport>().tagged("ticket"),
            Role::Verifier => Self::new::<CheckJob, Verdict>(),
            Role::Worker => Self::new::<WorkerJob, PhaseDocument>(),
        }
    }

    /// A job has every key that is always written, and a document only those that must be read.
    fn new<Job: JsonSchema, Document: JsonSchema>() -> Self {
        let settings = SchemaSettings::draft2020_12().with_transform(without_defaults(|_| true));
        Self {
            job: settings.clone().for_serialize().into_generator().into_root_schema_for::<Job>(),
            document: settings.into_generator().into_root_schema_for::<Document>(),
        }
    }

    /// A replacement lead gets just one of the lead's jobs, with its tag.
    fn tagged(mut self, tag: &str) -> Self {
        let job = self.job.ensure_object();
        let description = "Which job this is. A replacement lead gets no other.";
        job["properties"]["job"] = json!({ "description": description, "const": tag });
        if let Value::Array(required) = &mut job["required"] {
            required.push("job".into());
        }
        self
    }
}

/// A file that people write.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum FileFormat {
    Plan,
    Config,
    Policy,
}

impl FileFormat {
    /// In draft 7, the latest that editors for TOML read in full.
    pub fn schema(self) -> Schema {
        let settings = SchemaSettings::draft07();
        let is_noise = |default: &Value| default.is_null() || default.is_object();
        let generator = settings.with_transform(without_defaults(is_noise)).into_generator();
        match self {
            Self::Plan => plan_file(generator.into_root_schema_for::<Plan>()),
            Self::Config => generator.into_root_schema_for::<ConfigFile>(),
            Self::Policy => generator.into_root_schema_for::<Policy>(),
        }
    }
}

#[derive(JsonSchema)]
#[schemars(transparent)]
struct ConfigFile(#[schemars(schema_with = "config::file_schema::<AgentSettings>")] ());

fn plan_file(mut plan: Schema) -> Schema {
    RecursiveTransform(close).transform(&mut plan);
    let keys = &mut plan.ensure_object()["properties"];
    keys["tickets"] = keys["ticket"].clone();
    keys["usage"] = json!({ "description": "What the agent that wrote it spent. It is ignored." });
    plan.insert("oneOf".into(), json!([{ "required": ["ticket"] }, { "required": ["tickets"] }]));
    plan
}

/// Takes away the room that the contract leaves for later keys and names.
fn close(schema: &mut Schema) {
    if schema.get("properties").is_some() {
        schema.insert("additionalProperties".into(), false.into());
    }
    if let Some(Value::Array(forms)) = schema.get_mut("anyOf")
        && forms.iter().any(|form| form.get("const").is_some())
    {
        forms.retain(|form| form.get("const").is_some());
    }
}

/// Drops the defaults that only stand for "not given".
fn without_defaults(is_noise: fn(&Value) -> bool) -> impl Transform + Clone + Send {
    RecursiveTransform(move |schema: &mut Schema| {
        if schema.get("default").is_some_and(is_noise) {
            schema.remove("default");
        }
    })
}
