//! The forms of `--agent`.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::acp::Preset;
use crate::config::path_from;
use crate::contract::words::Words;
use crate::{Error, Result};

/// An agent as the user names it.
#[derive(Clone, Debug)]
pub enum Spec {
    /// A known program, with arguments to add.
    Preset(&'static Preset, Vec<String>),
    Acp(CommandLine),
    Command(CommandLine),
    Model {
        provider: String,
        name: String,
    },
    Replay(PathBuf),
}

/// A program and its arguments.
#[derive(Clone, Debug)]
pub struct CommandLine {
    pub program: String,
    pub args: Vec<String>,
}

impl Spec {
    /// Like `parse`, where a bare `PROVIDER/NAME` is a model.
    pub fn of_judge(text: &str) -> Result<Self> {
        let is_bare = text.split_once('/').is_some_and(|(first, _)| !first.contains([':', ' ']));
        if is_bare { Self::model(text) } else { text.parse() }
    }

    fn model(text: &str) -> Result<Self> {
        match text.trim().split_once('/') {
            Some((provider, name)) if !provider.is_empty() && !name.is_empty() => {
                Ok(Self::Model { provider: provider.to_lowercase(), name: name.to_owned() })
            }
            _ => Err(Error::Invalid(format!(
                "`model:{text}` lacks a provider or a name; write model:PROVIDER/NAME"
            ))),
        }
    }

    /// The same agent with its path made absolute, if it has a relative one.
    pub fn anchored(mut self, folder: &Path) -> Option<Self> {
        let absolute = |path: &Path| std::path::absolute(path_from(folder, path)).ok();
        match &mut self {
            Self::Replay(path) if path.is_relative() => *path = absolute(path)?,
            Self::Acp(CommandLine { program, .. }) | Self::Command(CommandLine { program, .. })
                if program.contains('/') && !program.starts_with('/') =>
            {
                *program = absolute(program.as_ref())?.to_str()?.to_owned();
            }
            _ => return None,
        }
        Some(self)
    }
}

impl FromStr for Spec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let (kind, rest) = text.split_once(':').unwrap_or_default();
        match kind.to_lowercase().as_str() {
            "acp" => return rest.parse().map(Self::Acp),
            "cmd" => return rest.parse().map(Self::Command),
            "model" => return Self::model(rest),
            "replay" if !rest.is_empty() => return Ok(Self::Replay(rest.trim().into())),
            _ => {}
        }
        let words = text.parse::<CommandLine>().ok();
        let preset = words.and_then(|words| Some((Preset::named(&words.program)?, words.args)));
        preset.map(|(preset, args)| Self::Preset(preset, args)).ok_or_else(|| {
            Error::Invalid(format!(
                "`{text}` is not an agent; use claude, codex, gemini, opencode, acp:COMMAND, \
                 model:PROVIDER/NAME, cmd:COMMAND or replay:DIR"
            ))
        })
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = |first: &str, rest: &[String]| {
            shell_words::join([first].into_iter().chain(rest.iter().map(String::as_str)))
        };
        formatter.write_str(&match self {
            Self::Preset(preset, args) => line(preset.name, args),
            Self::Acp(words) => format!("acp:{}", line(&words.program, &words.args)),
            Self::Command(words) => format!("cmd:{}", line(&words.program, &words.args)),
            Self::Model { provider, name } => format!("model:{provider}/{name}"),
            Self::Replay(folder) => format!("replay:{}", folder.display()),
        })
    }
}

impl FromStr for CommandLine {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let invalid = |cause| Error::Invalid(format!("the agent's command `{text}` {cause}"));
        let Words(words) = text.parse().map_err(|_| invalid("lacks a closing quote"))?;
        let mut words = words.into_iter();
        let program = words.next().ok_or_else(|| invalid("is empty; name a program"))?;
        Ok(Self { program, args: words.collect() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn specs_are_read_as_people_type_them() {
        for (typed, meant) in [
            (" Claude ", "claude"),
            ("gemini -m 'a b'", "gemini -m 'a b'"),
            ("CMD: sh -c \"a: b\"", "cmd:sh -c 'a: b'"),
            ("model:OpenAI/org/M:7b", "model:openai/org/M:7b"),
            ("ollama/m:7b", "model:ollama/m:7b"),
            ("replay:a b/c", "replay:a b/c"),
        ] {
            assert_eq!(Spec::of_judge(typed).unwrap().to_string(), meant);
        }
    }

    #[test]
    fn a_malformed_spec_names_its_fault() {
        for (typed, cause) in [
            ("", "is not an agent"),
            ("openai/m", "model:PROVIDER/NAME"),
            ("replay:", "replay:DIR"),
            ("model:m", "lacks a provider"),
            ("cmd:", "is empty"),
            ("acp:a 'b", "closing quote"),
        ] {
            assert!(typed.parse::<Spec>().unwrap_err().to_string().contains(cause), "{typed}");
        }
    }
}
