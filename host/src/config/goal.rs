//! A goal, and the options on its `args:` line.

use super::options::Options;
use crate::contract::words::Words;
use crate::{Error, Key, Result};

const MARK: &str = "args:";
const GOAL_LIMIT: usize = 1 << 20;

#[derive(Debug, Default, PartialEq)]
pub struct Goal {
    /// Without its `args:` lines.
    pub text: String,
    pub options: Options,
    /// The run that `resume=KEY` names.
    pub resume: Option<Key>,
}

impl Goal {
    pub fn parse(source: &str) -> Result<Self> {
        if source.len() > GOAL_LIMIT {
            return Err(Error::Limit("the goal is over 1 MB; put the detail in a file".into()));
        }
        let mut goal = Self::default();
        let mut prose = Vec::new();
        for line in source.lines() {
            match option_words(line) {
                Some(words) => goal.read_args(words)?,
                None => prose.push(line),
            }
        }
        goal.text = prose.join("\n").trim().to_owned();
        Ok(goal)
    }

    fn read_args(&mut self, line: &str) -> Result<()> {
        let refuse = |what: &str, fix: &str| {
            Error::Invalid(format!("`{}` on the goal's `args:` line: {fix}", what.trim()))
        };
        for word in line.parse::<Words>().map_err(|_| refuse(line, "close the quote"))?.0 {
            let (name, value) = word.split_once('=').ok_or(refuse(&word, "write name=value"))?;
            match name.to_lowercase().replace('-', "_").as_str() {
                "resume" => self.resume = Some(value.parse()?),
                name => self.options.set(name, value).map_err(|fix| refuse(&word, &fix))?,
            }
        }
        Ok(())
    }
}

/// What follows the mark. `Args: path is the file`, as in a pasted docstring, is prose.
fn option_words(line: &str) -> Option<&str> {
    let (mark, words) = line.trim_start().split_at_checked(MARK.len())?;
    let sets_option = words.split_whitespace().next().is_some_and(|word| word.contains('='));
    (line.starts_with(MARK) || mark.eq_ignore_ascii_case(MARK) && sets_option).then_some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_args_line_leaves_the_goal() {
        let text = "Add slugs\r\n Args: max-rounds=5\u{a0}resume=kan-7 project='A b'";
        let goal = Goal::parse(text).unwrap();
        assert_eq!(goal.text, "Add slugs");
        assert_eq!(goal.resume, Some("KAN-7".parse().unwrap()));
        assert_eq!((goal.options.max_rounds, goal.options.project), (Some(5), Some("A b".into())));
    }

    #[test]
    fn a_docstring_stays_in_the_goal() {
        let text = "Write load().\n    Args: path is the file\nArgs:\n  mode";
        assert_eq!(Goal::parse(text).unwrap().text, text);
    }

    #[test]
    fn a_goal_may_fill_its_limit_and_no_more() {
        assert_eq!(Goal::parse(&"a".repeat(GOAL_LIMIT)).unwrap().text.len(), GOAL_LIMIT);
        assert!(matches!(Goal::parse(&"a".repeat(GOAL_LIMIT + 1)), Err(Error::Limit(_))));
    }

    #[test]
    fn a_bad_word_is_named_with_its_fix() {
        for (word, fix) in [
            ("speed=9", "no such option"),
            ("verify=maybe", "`on` or `off`"),
            ("fast", "name=value"),
        ] {
            let message = Goal::parse(&format!("args: {word}")).unwrap_err().to_string();
            assert!(message.contains(word) && message.contains(fix), "{message}");
        }
    }
}
