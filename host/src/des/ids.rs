//! The two ids of a task. Only well-formed ones exist, so neither can name a path.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use crate::{Error, Key, Result};

const MAX_LENGTH: usize = 200;

/// A kebab-case slug: the folder `docs/feature/<id>/`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ProjectId(String);

/// `<phase>-<step>`, such as `01-02`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct StepId(String);

impl ProjectId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl StepId {
    /// The step of the ticket `key` in its run's roadmap, which has one phase.
    pub fn of_ticket(key: Key) -> Self {
        Self(format!("01-{:02}", key.number()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for ProjectId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_slug =
            text.split('-').all(|word| is_made_of(word, |c| matches!(c, 'a'..='z' | '0'..='9')));
        checked(text, is_slug, "a kebab-case slug; use a-z, 0-9 and single dashes").map(Self)
    }
}

impl FromStr for StepId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_number = |part| is_made_of(part, |c| c.is_ascii_digit());
        let is_step = text.split_once('-').is_some_and(|(a, b)| is_number(a) && is_number(b));
        checked(text, is_step, "<phase>-<step>; use two numbers, such as 01-02").map(Self)
    }
}

fn is_made_of(text: &str, allowed: impl Fn(char) -> bool) -> bool {
    !text.is_empty() && text.chars().all(allowed)
}

fn checked(text: &str, well_formed: bool, form: &str) -> Result<String> {
    if text.len() > MAX_LENGTH {
        return Err(Error::Limit(format!("the id is over the limit of {MAX_LENGTH} bytes")));
    }
    if !well_formed {
        return Err(Error::Invalid(format!("`{text}` is not {form}")));
    }
    Ok(text.to_owned())
}

impl fmt::Display for ProjectId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

impl fmt::Display for StepId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_project_id_is_a_path() {
        assert!("add-a-slug-3f9a1c".parse::<ProjectId>().is_ok());
        for text in ["", "..", "a/b", "/a", r"a\b", "a.b", "-a", "a--b", "A", "é", &"a".repeat(201)]
        {
            assert!(text.parse::<ProjectId>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_step_is_two_numbers() {
        assert_eq!(StepId::of_ticket(Key(7)).as_str(), "01-07");
        assert_eq!(StepId::of_ticket(Key(1234)).as_str(), "01-1234");
        for text in ["01", "01-", "01-02-03", "a-b", "01-02/..", "١-٢"] {
            assert!(text.parse::<StepId>().is_err(), "{text}");
        }
    }
}
