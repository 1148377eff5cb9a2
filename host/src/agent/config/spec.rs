//! The forms of `--agent`.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::presets::Preset;
use crate::config::path_from;
use crate::contract::words::Words;
use crate::{Error, Result};

/// An agent as the user names it. A preset's words are arguments to add to its own.
#[derive(Clone, Debug)]
pub enum AgentSpec {
    Preset(&'static Preset, Words),
    Acp(Words),
    Command(Words),
    Model { provider: String, name: String },
    Replay(PathBuf),
}

impl AgentSpec {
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
            Self::Acp(Words(words)) | Self::Command(Words(words)) => {
                let program =
                    words.first_mut().filter(|it| it.contains('/') && !it.starts_with('/'))?;
                *program = absolute(program.as_ref())?.to_str()?.to_owned();
            }
            _ => return None,
        }
        Some(self)
    }
}

impl FromStr for AgentSpec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let (kind, rest) = text.split_once(':').unwrap_or_default();
        match kind.to_lowercase().as_str() {
            "acp" => return command(rest).map(Self::Acp),
            "cmd" => return command(rest).map(Self::Command),
            "model" => return Self::model(rest),
            "replay" if !rest.is_empty() => return Ok(Self::Replay(rest.trim().into())),
            _ => {}
        }
        let mut words = command(text).unwrap_or_default().0.into_iter();
        let preset = words.next().and_then(|name| Preset::named(&name));
        preset.map(|preset| Self::Preset(preset, words.collect())).ok_or_else(|| {
            Error::Invalid(format!(
                "`{text}` is not an agent; use claude, codex, gemini, opencode, acp:COMMAND, \
                 model:PROVIDER/NAME, cmd:COMMAND or replay:DIR"
            ))
        })
    }
}

impl fmt::Display for AgentSpec {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Preset(preset, args) if args.is_empty() => formatter.write_str(preset.name),
            Self::Preset(preset, args) => write!(formatter, "{} {args}", preset.name),
            Self::Acp(words) => write!(formatter, "acp:{words}"),
            Self::Command(words) => write!(formatter, "cmd:{words}"),
            Self::Model { provider, name } => write!(formatter, "model:{provider}/{name}"),
            Self::Replay(folder) => write!(formatter, "replay:{}", folder.display()),
        }
    }
}

fn command(text: &str) -> Result<Words> {
    let invalid = |cause| Error::Invalid(format!("the agent's command `{text}` {cause}"));
    let words: Words = text.parse().map_err(|_| invalid("lacks a closing quote"))?;
    if words.is_empty() { Err(invalid("is empty; name a program")) } else { Ok(words) }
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
            assert_eq!(AgentSpec::of_judge(typed).unwrap().to_string(), meant);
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
            assert!(typed.parse::<AgentSpec>().unwrap_err().to_string().contains(cause), "{typed}");
        }
    }
}
