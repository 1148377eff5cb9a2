//! Plans and their cards.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

#[allow(unused_imports, reason = "the host has no use for some")]
pub use super::commands::{ByAgent, Commands, Package, Purpose};
pub use super::words::Words;

objects! {
    /// A goal and the tickets that reach it.
    pub struct Plan {
        /// What the run is for. It also names the branch.
        pub goal: String,
        /// The approach in a few sentences, which every ticket's agent reads.
        pub design: String,
        /// The command that installs what the tests need. If absent, it is detected; `[]` is none.
        pub setup: Option<Words>,
        /// The command that runs all tests. If absent, it is detected; `[]` is none.
        pub suite: Option<Words>,
        /// The command that runs the linter. If absent, it is detected; `[]` is none.
        pub lint: Option<Words>,
        /// The tickets, in the order in which they should start.
        #[serde(rename = "ticket", alias = "tickets")]
        pub tickets: Vec<Card>,
    }

    /// A command and what it must show.
    #[schemars(transform = super::requires("run"))]
    pub struct VerifyLine {
        /// The command.
        pub run: Words,
        /// The exit status that it must end with; 0 if left out.
        pub exit: i32,
        /// Text that one of its two streams must hold.
        pub contains: Option<String>,
        /// The folder that it runs in, from the repository's top; the ticket's if left out.
        pub cwd: Option<String>,
    }

    /// One ticket's work. Text that is not given is empty.
    #[schemars(transform = super::requires("title"))]
    pub struct Card {
        /// Its name within the plan.
        pub id: String,
        /// The work, in one line.
        pub title: String,
        /// Whether it changes files or only reads.
        #[serde(deserialize_with = "or_default")]
        #[schemars(schema_with = "or_default_schema::<Tier>")]
        pub tier: Tier,
        /// What kind of change it makes; `feature` if left out.
        #[serde(deserialize_with = "or_default")]
        #[schemars(schema_with = "or_default_schema::<Kind>")]
        pub kind: Kind,
        /// The tickets that must finish first: ids in a plan, and ticket keys on the board.
        pub depends_on: Vec<String>,
        /// What exists once it is done.
        pub deliverable: String,
        /// The paths and globs that may change.
        pub files: Vec<String>,
        /// The folder in which its commands run, from the repository's top. `files` stay relative to the top.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub cwd: Option<String>,
        /// The test to write and the failure to expect.
        pub test_first: String,
        /// The command that runs that test.
        pub test: Words,
        /// How to go about it.
        pub implement: String,
        /// Criteria that no command covers.
        #[serde(deserialize_with = "prose")]
        #[schemars(schema_with = "prose_schema")]
        pub acceptance: String,
        /// Commands that must hold once it is done.
        pub verify: Vec<VerifyLine>,
        /// The commit's subject.
        pub commit: String,
        /// What to leave alone.
        #[serde(deserialize_with = "prose")]
        #[schemars(schema_with = "prose_schema")]
        pub out_of_scope: String,
        /// Tests that may stop running.
        pub drops: Vec<String>,
        /// The shape of the `result` that the agent hands in.
        #[serde(deserialize_with = "prose")]
        #[schemars(schema_with = "prose_schema")]
        pub result_schema: String,
        /// What its title announces. Only [`Card::parse`] sets it.
        #[serde(skip)]
        pub research: Option<Research>,
    }
}

impl Plan {
    /// The commands that the plan names.
    pub fn commands(&self) -> Commands {
        Commands::new(self.setup.clone(), self.suite.clone(), self.lint.clone())
    }

    /// What its tickets lack for the dev flow, in which each that changes files ends in a commit.
    pub fn dev_faults(&self) -> Vec<String> {
        let fault = |card: &Card| {
            let lack = if card.files.is_empty() {
                "`files`; list what it may change, or give it the tier `worker`"
            } else if card.test.is_empty() && card.kind != Kind::Chore {
                "`test`; name the command that runs its test, or give it the kind `chore`"
            } else {
                return None;
            };
            Some(format!("ticket `{}` has no {lack}", card.id))
        };
        self.tickets.iter().filter(|card| card.tier == Tier::Impl).filter_map(fault).collect()
    }
}

open_enums! {
    /// What kind of change a dev ticket makes, which decides its phases and gates.
    #[derive(Default)]
    pub enum Kind {
        /// New behaviour or a bug fix, test first.
        #[default]
        Feature,
        /// A change that no new test can show.
        Chore,
        /// A change to tests alone.
        Correction,
    }
}

closed_enums! {
    /// What a ticket's agent may do.
    #[derive(Default)]
    pub enum Tier {
        /// Changes files.
        #[default]
        Impl,
        /// Reads and reports.
        Worker,
    }
}

/// The two kinds of read-only ticket that the workflow treats apart. People mark one by its title.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
pub enum Research {
    /// Finds the work, and hands it in as new items.
    Discover,
    /// Merges other tickets' results into one.
    Synthesize,
}

impl Research {
    /// Reads a title such as `Discover: what is missing`.
    pub fn from_title(title: &str) -> Option<Self> {
        title.split_once(':')?.0.parse().ok()
    }
}

/// A folder as people type it, in its plain form. The top is empty.
pub fn plain_folder(typed: &str) -> String {
    let parts = typed.trim().split('/').filter(|part| !matches!(*part, "" | "."));
    let root = if typed.trim().starts_with('/') { "/" } else { "" };
    root.to_owned() + &parts.collect::<Vec<_>>().join("/")
}

impl Card {
    /// The folder in which its commands run. The top is empty.
    pub fn folder(&self) -> String {
        plain_folder(self.cwd.as_deref().unwrap_or_default())
    }

    /// A title makes no research of a ticket that may change files.
    pub fn is(&self, research: Research) -> bool {
        self.tier == Tier::Worker && self.research == Some(research)
    }

    /// For a plan that states neither tier nor kind. The title counts only where nothing else on
    /// the card says that it changes files.
    pub fn default_tier(&self) -> Tier {
        let builds = !self.files.is_empty() || !self.test.is_empty();
        let is_research = Research::from_title(&self.title).is_some();
        if is_research && !builds { Tier::Worker } else { Tier::Impl }
    }
}

/// Models write `null` for what they leave out.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

fn or_default_schema<T: JsonSchema>(generator: &mut SchemaGenerator) -> Schema {
    if generator.contract().is_serialize() {
        return generator.subschema_for::<T>();
    }
    generator.subschema_for::<Option<T>>()
}

/// Prose may also be written as a list of points, and a schema as a table.
fn prose<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let text = |value: Value| match value {
        Value::String(text) => text,
        Value::Null => String::new(),
        other => other.to_string(),
    };
    Ok(match Value::deserialize(deserializer)? {
        Value::Array(points) => points.into_iter().map(text).collect::<Vec<_>>().join("\n"),
        value => text(value),
    })
}

fn prose_schema(generator: &mut SchemaGenerator) -> Schema {
    if generator.contract().is_serialize() {
        return String::json_schema(generator);
    }
    json_schema!({ "type": ["string", "array", "object", "null"] })
}
