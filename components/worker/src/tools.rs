//! The tools as the model sees them, and reading its calls.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};

/// A call whose arguments make sense.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tool {
    Read { path: String, first_line: Option<usize>, skip_bytes: Option<usize> },
    List { path: Option<String> },
    Search { pattern: String, path: Option<String> },
    Create { path: String, content: String },
    Edit { path: String, old: String, new: String },
    Remove { path: String },
    Run { command: CommandLine },
    Finish { document: Document },
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct CommandLine(#[serde(deserialize_with = "words")] pub Vec<String>);

#[derive(Debug, PartialEq, Deserialize)]
pub struct Document(#[serde(deserialize_with = "object")] pub Map<String, Value>);

pub struct Description {
    pub name: &'static str,
    /// The right without which it is not offered.
    pub right: Option<&'static str>,
    purpose: &'static str,
    /// Each argument's name, JSON type and meaning. A `?` ends an optional one's name.
    arguments: &'static [[&'static str; 3]],
}

const PATH: [&str; 3] = ["path", "string", "The file, relative to the project's top"];
const FOLDER: [&str; 3] = ["path?", "string", "A folder; by default the project's top"];

pub const ALL: &[Description] = &[
    Description {
        name: "read",
        right: Some("fs.read"),
        purpose: "Read a text file, or an attached one by its absolute path. A long one comes in pages.",
        arguments: &[
            PATH,
            ["first_line?", "integer", "Where to start, from 1"],
            ["skip_bytes?", "integer", "How much of that line to leave out"],
        ],
    },
    Description {
        name: "list",
        right: Some("fs.read"),
        purpose: "List a folder. The names of folders end in /.",
        arguments: &[FOLDER],
    },
    Description {
        name: "search",
        right: Some("fs.read"),
        purpose: "Find the lines that match, in all the files under a folder.",
        arguments: &[["pattern", "string", "A regular expression"], FOLDER],
    },
    Description {
        name: "create",
        right: Some("fs.write"),
        purpose: "Write a new file, or replace the whole of one that you have read.",
        arguments: &[PATH, ["content", "string", "All of its text"]],
    },
    Description {
        name: "edit",
        right: Some("fs.write"),
        purpose: "Replace one passage of a file. It fails if the file has changed since you read it.",
        arguments: &[
            PATH,
            ["old", "string", "The exact text to replace, which must occur once"],
            ["new", "string", "The text to put in its place"],
        ],
    },
    Description {
        name: "remove",
        right: Some("fs.write"),
        purpose: "Delete a file.",
        arguments: &[PATH],
    },
    Description {
        name: "run",
        right: Some("shell"),
        purpose: "Run a program at the project's top, with no network and no input. No shell reads \
                  the command: for pipes, globs or variables, write sh -c '...'.",
        arguments: &[["command", "string", "The program and its arguments, quoted as in a shell"]],
    },
    Description {
        name: "finish",
        right: None,
        purpose: "End the task and hand in its document.",
        // Text, since not every provider's schemas allow an object of any shape.
        arguments: &[["document", "string", "The JSON object that the task asks for"]],
    },
];

impl Description {
    /// As `wit/model.wit` takes it.
    pub fn to_json(&self) -> Value {
        let property = |[name, kind, meaning]: &[&str; 3]| {
            (name.trim_end_matches('?').to_owned(), json!({ "type": kind, "description": meaning }))
        };
        let properties: Map<String, Value> = self.arguments.iter().map(property).collect();
        let names = self.arguments.iter().map(|[name, ..]| *name);
        let required: Vec<&str> = names.filter(|name| !name.ends_with('?')).collect();
        let schema = json!({ "type": "object", "properties": properties, "required": required });
        json!({ "name": self.name, "description": self.purpose, "schema": schema })
    }
}

impl Tool {
    /// The error is for the model, so that it can call again.
    pub fn parse(name: &str, arguments: &Value) -> Result<Self, String> {
        let arguments = object(arguments).map_err(|fault| format!("the arguments {fault}"))?;
        Self::deserialize(json!({ name: arguments }))
            .map_err(|fault| format!("bad call of `{name}`: {fault}"))
    }
}

/// An object, or one written as text.
fn object<'de, D: Deserializer<'de>>(input: D) -> Result<Map<String, Value>, D::Error> {
    let parsed = match Value::deserialize(input)? {
        Value::Null => Ok(Map::new()),
        Value::String(text) if text.trim().is_empty() => Ok(Map::new()),
        Value::String(text) => serde_json::from_str(&text),
        other => serde_json::from_value(other),
    };
    parsed.map_err(|fault| D::Error::custom(format!("must be one JSON object ({fault})")))
}

/// A command line, or a list of words.
fn words<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let words: Vec<String> = match Value::deserialize(input)? {
        Value::String(line) => shell_words::split(&line).map_err(D::Error::custom)?,
        other => serde_json::from_value(other).map_err(D::Error::custom)?,
    };
    let operators = ["|", "||", "&&", ";", ">", ">>", "<", "2>&1"];
    match words.iter().find(|word| operators.contains(&word.as_str())) {
        Some(operator) => {
            Err(D::Error::custom(format!("`{operator}` needs a shell; write sh -c '...'")))
        }
        None if words.is_empty() => Err(D::Error::custom("the command is empty")),
        None => Ok(words),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tool_takes_the_arguments_that_it_describes() {
        for tool in ALL {
            let schema = &tool.to_json()["schema"];
            let required = schema["required"].as_array().unwrap().iter();
            let arguments: Map<_, _> =
                required.map(|name| (name.as_str().unwrap().into(), json!("{}"))).collect();
            assert!(Tool::parse(tool.name, &Value::Object(arguments)).is_ok(), "{}", tool.name);
        }
    }

    #[test]
    fn a_malformed_call_is_told_its_fault() {
        for (name, arguments, fault) in [
            ("read", json!("{\"path\": "), "must be one JSON object"),
            ("read", json!({}), "missing field `path`"),
            ("run", json!({ "command": "ls | wc" }), "sh -c"),
            ("run", json!({ "command": " " }), "is empty"),
            ("finish", json!({ "document": "done" }), "must be one JSON object"),
        ] {
            assert!(Tool::parse(name, &arguments).unwrap_err().contains(fault), "{arguments}");
        }
    }
}
