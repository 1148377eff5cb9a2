//! One config file. A repository's is not trusted, so it cannot set every key.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::{Spanned, Value};

use super::{ComponentFile, ComponentFiles, Config, FILE_LIMIT, Options};
use crate::policy::{PolicySource, Role};
use crate::text::{self, line_at, read_file};
use crate::{Error, Result};

const SHARED_KEYS: [&str; 5] = ["setup", "suite", "lint", "check", "component"];
const AGENT_KEYS: [&str; 6] = ["agent", "agents", "agent_env", "base_url", "prices", "providers"];
const CONFINEMENT_KEYS: [&str; 5] =
    ["policy", "sandbox", "allow_read", "allow_write", "allow_host"];
/// A policy's tables. In a repository's file they are an attempt to widen, not a slip.
const POLICY_KEYS: [&str; 2] = ["process", "limits"];

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    User,
    Repository,
}

pub struct ConfigFile {
    path: PathBuf,
    text: String,
    owner: Owner,
}

impl ConfigFile {
    pub fn read(path: PathBuf, owner: Owner) -> Result<Self> {
        Ok(Self { text: read_file(&path, "config", FILE_LIMIT)?, path, owner })
    }

    /// A repository's file as git holds it. `name` stands for its path in messages.
    pub fn from_blob(name: String, content: &[u8]) -> Result<Self> {
        let text = text::read(content, &format!("the config {name}"), FILE_LIMIT)?;
        Ok(Self { path: name.into(), text, owner: Owner::Repository })
    }

    /// Lays this file's values over those in `config`.
    pub fn apply_to(&self, config: &mut Config) -> Result<()> {
        let place = self.path.display();
        let entries: BTreeMap<Spanned<String>, Value> =
            toml::from_str(&self.text).map_err(|error| {
                let unseen = text::unseen_cause(&self.text, error.span());
                Error::Invalid(format!("{place}: {}{unseen}", error.to_string().trim_end()))
            })?;
        let mut options = Options::default();
        let mut ignored = Vec::new();
        for (spanned, value) in &entries {
            let key = spanned.get_ref().to_lowercase().replace('-', "_");
            let users_only = [&AGENT_KEYS[..], &CONFINEMENT_KEYS, &POLICY_KEYS].concat();
            if self.owner == Owner::Repository && users_only.contains(&&*key) {
                ignored.push(spanned.get_ref().as_str());
                continue;
            }
            self.set(config, &mut options, &key, value).map_err(|fault| {
                let line = line_at(&self.text, spanned.span().start);
                Error::Invalid(format!("{place}, line {line}, `{}`: {fault}", spanned.get_ref()))
            })?;
        }
        if self.owner == Owner::Repository {
            ignored.extend(options.drop_untrusted(&config.options));
        }
        if !ignored.is_empty() {
            config.warnings.push(format!(
                "ignoring {} in {place}: only a flag or your own config may set that",
                ignored.join(", ")
            ));
        }
        config.options = options.or(std::mem::take(&mut config.options));
        Ok(())
    }

    fn set(
        &self,
        config: &mut Config,
        options: &mut Options,
        key: &str,
        value: &Value,
    ) -> Result<(), String> {
        match key {
            "setup" => config.commands.setup = Some(typed(value)?),
            "suite" => config.commands.suite = Some(typed(value)?),
            "lint" => config.commands.lint = Some(typed(value)?),
            "check" | "checks" => {
                let entries = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                let checks =
                    entries.iter().map(|entry| self.component(entry)).collect::<Result<_, _>>()?;
                config.components.extend(ComponentFiles { checks, ..ComponentFiles::default() });
            }
            "component" | "components" => {
                for (role, entry) in typed::<BTreeMap<Role, Value>>(value)? {
                    config.components.replacements.insert(role, self.component(&entry)?);
                }
            }
            "policy" => {
                let word: PathBuf = typed(value)?;
                config.confinement.policy = Some(match PolicySource::new(&word, Path::new("")) {
                    PolicySource::File(_) => PolicySource::File(self.anchored(&word)),
                    profile => profile,
                });
            }
            "sandbox" => config.confinement.sandbox = Some(typed(value)?),
            "allow_read" => config.confinement.allow_read.extend(self.paths(value)?),
            "allow_write" => config.confinement.allow_write.extend(self.paths(value)?),
            "allow_host" => config.confinement.allow_host.extend(typed::<Vec<_>>(value)?),
            "notify" if value.is_array() => options.notify = Some(typed(value)?),
            "judges" if value.is_array() => options.judges = Some(typed(value)?),
            _ if AGENT_KEYS.contains(&key) => {
                config.agents.0.insert(key.to_owned(), value.clone());
                config.agents.1.clone_from(&self.path);
            }
            _ if Options::NAMES.contains(&key) => {
                options
                    .set(key, &value.as_str().map_or_else(|| value.to_string(), str::to_owned))?;
            }
            _ => {
                let known = [Options::NAMES, &SHARED_KEYS, &AGENT_KEYS, &CONFINEMENT_KEYS].concat();
                return Err(format!("there is no such key; use {}", known.join(", ")));
            }
        }
        Ok(())
    }

    /// A path, or a table with `file`, `sha256` and `settings`.
    fn component(&self, entry: &Value) -> Result<ComponentFile, String> {
        let named =
            entry.as_str().map_or_else(|| typed(entry), |file| Ok(ComponentFile::new(file)))?;
        let from_repository = self.owner == Owner::Repository;
        Ok(ComponentFile { file: self.anchored(&named.file), from_repository, ..named })
    }

    fn paths(&self, value: &Value) -> Result<Vec<PathBuf>, String> {
        Ok(typed::<Vec<PathBuf>>(value)?.iter().map(|path| self.anchored(path)).collect())
    }

    fn anchored(&self, path: &Path) -> PathBuf {
        super::path_from(&self.path.with_file_name(""), path)
    }
}

fn typed<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    Deserialize::deserialize(value.clone()).map_err(|error| error.message().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(files: &[(Owner, &str)]) -> Result<Config> {
        let mut config = Config::default();
        for &(owner, text) in files {
            let path = PathBuf::from("/project/deepwork.toml");
            ConfigFile { path, text: text.into(), owner }.apply_to(&mut config)?;
        }
        Ok(config)
    }

    #[test]
    fn values_are_read_as_flags_are() {
        let text = "Max-Rounds = 5\r\nverify = 'OFF'\r\ncritic = false\r\ndeadline_min = 0.5\r\n\
                    suite = 'make test'\r\ncheck = ['a.wasm', { file = 'b.wasm', settings = { x = 1 } }]";
        let Config { options, commands, components, .. } =
            load(&[(Owner::Repository, text)]).unwrap();
        assert_eq!((options.max_rounds, options.deadline_min), (Some(5), Some(0.5)));
        assert_eq!((options.verify, options.critic), (Some(false), Some(false)));
        assert_eq!(commands.suite.unwrap().0, ["make", "test"]);
        assert_eq!(components.checks[0].file, Path::new("/project/a.wasm"));
        assert_eq!(components.checks[1].settings["x"], 1);
    }

    #[test]
    fn a_repository_cannot_widen_anything() {
        let theirs = "agent = 'cmd:x'\napprove = 'off'\nnotify = 'x'\njudges = 'cmd:x'\nbudget_usd = 99\n\
                      sandbox = 'off'\nallow_write = ['/']\nattempts = 4\nflow = 'plain'\n[process]\nnetwork = 'all'\n\
                      [component]\nlead = { file = 'x.wasm', from_repository = false }";
        let config = load(&[(Owner::User, "budget_usd = 2"), (Owner::Repository, theirs)]).unwrap();
        assert_eq!(
            config.options,
            Options { attempts: Some(4), budget_usd: Some(2.0), ..Options::default() }
        );
        assert_eq!((config.confinement, config.agents.0), Default::default());
        assert!(config.components.replacements[&Role::Lead].from_repository);
        for key in [
            "agent",
            "approve",
            "flow",
            "notify",
            "judges",
            "budget_usd",
            "sandbox",
            "allow_write",
            "process",
        ] {
            assert!(config.warnings[0].contains(key), "{key}: {:?}", config.warnings);
        }
    }

    #[test]
    fn a_fault_names_its_line() {
        for (text, fault) in [
            ("\nconcurrency = 0", "line 2, `concurrency`: use a whole number from 1 to 256"),
            ("\n\nconcurency = 2", "line 3, `concurency`: there is no such key"),
            ("suite = 3", "line 1, `suite`: invalid type"),
            ("a = ", "line 1"),
        ] {
            let message = load(&[(Owner::User, text)]).unwrap_err().to_string();
            assert!(message.contains(fault), "{message}");
        }
    }
}
