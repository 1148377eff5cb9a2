//! Commands as plans and config files write them.

use std::fmt;
use std::str::FromStr;

use serde::de::{self, SeqAccess, Visitor, value::SeqAccessDeserializer};
use serde::{Deserialize, Deserializer, Serialize};

use crate::text::split_words;

/// A program and its arguments: a list of words, or a string split as a shell splits words.
/// No shell runs it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Words(pub Vec<String>);

impl FromStr for Words {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let words = split_words(text);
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

/// The project's commands. `None` is detected; an empty list is "there is none".
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Commands {
    /// Installs what the tests need.
    pub setup: Option<Words>,
    /// Runs all tests.
    pub suite: Option<Words>,
    /// Runs the linter.
    pub lint: Option<Words>,
}

impl Commands {
    /// These commands, with `fallback`'s where they are not set.
    pub(crate) fn or(self, fallback: Self) -> Self {
        Self {
            setup: self.setup.or(fallback.setup),
            suite: self.suite.or(fallback.suite),
            lint: self.lint.or(fallback.lint),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_break_spaces_part_words_only_in_a_string() {
        let read = |json| serde_json::from_str::<Words>(json).unwrap().0;
        assert_eq!(read("\"pytest\u{a0}-q\""), ["pytest", "-q"]);
        assert_eq!(read("[\"a\u{a0}b\"]"), ["a\u{a0}b"]);
    }
}
