//! Commands, as plans, cards and config files write them.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, SeqAccess, Visitor, value::SeqAccessDeserializer};
use serde::{Deserialize, Deserializer, Serialize};

/// A command pasted from a web page has it between its words.
pub(crate) const NO_BREAK: char = '\u{a0}';

/// A program and its arguments: a list of words, or a string split as a shell splits words.
/// No shell runs it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Words(pub Vec<String>);

impl Words {
    /// The line that a person would type at the repository's top, to run it in `folder`.
    pub fn in_folder(&self, folder: &str) -> String {
        match folder {
            "" => self.to_string(),
            _ => format!("cd {} && {self}", shell_words::quote(folder)),
        }
    }
}

impl Deref for Words {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

impl<Word: Into<String>> FromIterator<Word> for Words {
    fn from_iter<I: IntoIterator<Item = Word>>(words: I) -> Self {
        Self(words.into_iter().map(Into::into).collect())
    }
}

/// The line that a person would type.
impl fmt::Display for Words {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&shell_words::join(&self.0))
    }
}

impl FromStr for Words {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let words = shell_words::split(&text.replace(NO_BREAK, " "));
        words.map(Self).map_err(|_| format!("`{text}` opens a quote that it does not close"))
    }
}

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(WordsVisitor)
    }
}

struct WordsVisitor;

impl<'de> Visitor<'de> for WordsVisitor {
    type Value = Words;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a command, as a string or a list of words")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Words, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, words: A) -> Result<Words, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(words)).map(Words)
    }
}

impl JsonSchema for Words {
    fn schema_name() -> Cow<'static, str> {
        "Words".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let is_read = generator.contract().is_deserialize();
        json_schema!({
            "description": "A program and its arguments. No shell runs it.",
            "type": if is_read { ["array", "string"].into() } else { serde_json::json!("array") },
            "items": { "type": "string" },
        })
    }
}
