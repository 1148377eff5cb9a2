//! The two config files. A repository's is not trusted, so it cannot set every key.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use strum::VariantNames;
use toml::{Spanned, Table, Value};

use super::components::{ComponentFile, ComponentFiles};
use super::folders::{FILE_LIMIT, path_from, user_folder};
use super::keys::{AGENT_KEYS, ConfinementKey, ProjectKey, canonical};
use super::options::Options;
use crate::contract::plan::Commands;
use crate::policy::{Confinement, PolicySource};
use crate::text::{self, line_at, read_file};
use crate::{Error, Result};

/// A policy's tables. In a repository's file they are an attempt to widen, not a slip.
const POLICY_KEYS: [&str; 2] = ["process", "limits"];

const KEYS: [&[&str]; 4] =
    [Options::NAMES, ProjectKey::VARIANTS, AGENT_KEYS, ConfinementKey::VARIANTS];

/// What the config files say together.
#[derive(Debug, Default)]
pub(crate) struct Config {
    pub options: Options,
    pub commands: Commands,
    pub components: ComponentFiles,
    pub confinement: Confinement,
    /// The keys that `AgentSettings` reads, and the file that they came from.
    pub agents: (Table, PathBuf),
    /// What was ignored, and why.
    pub warnings: Vec<String>,
}

impl Config {
    pub const FILE_NAME: &str = "deepwork.toml";

    /// The user's config, and over it that of the project whose top is `project`.
    pub fn load(project: &Path) -> Result<Self> {
        Self::of_user()?.under(project.join(Self::FILE_NAME), Owner::Repository)
    }

    /// The user's config, and over it the project's as `commit` has it, if it has one.
    pub fn at_commit(commit: &str, content: Option<Vec<u8>>) -> Result<Self> {
        let config = Self::of_user()?;
        let Some(content) = content else { return Ok(config) };
        let name = format!("{commit}:{}", Self::FILE_NAME);
        let text = text::read(&content[..], &format!("the config {name}"), FILE_LIMIT)?;
        ConfigFile { path: name.into(), text, owner: Owner::Repository }.lay_over(config)
    }

    /// The user's config alone.
    pub fn of_user() -> Result<Self> {
        let mut files = user_folder()
            .into_iter()
            .flat_map(|folder| [Self::FILE_NAME, "config.toml"].map(|name| folder.join(name)));
        files.try_fold(Self::default(), |config, file| config.under(file, Owner::User))
    }

    fn under(self, file: PathBuf, owner: Owner) -> Result<Self> {
        if !file.exists() {
            return Ok(self);
        }
        let text = read_file(&file, "config", FILE_LIMIT)?;
        ConfigFile { path: file, text, owner }.lay_over(self)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    User,
    Repository,
}

struct ConfigFile {
    path: PathBuf,
    text: String,
    owner: Owner,
}

impl ConfigFile {
    /// Lays this file's values over those in `config`.
    fn lay_over(&self, mut config: Config) -> Result<Config> {
        let place = self.path.display();
        let entries: BTreeMap<Spanned<String>, Value> = text::parse_toml(&self.text)
            .map_err(|fault| Error::Invalid(format!("{place}: {fault}")))?;
        let earlier = std::mem::take(&mut config.options);
        let users_only = [AGENT_KEYS, ConfinementKey::VARIANTS, &POLICY_KEYS].concat();
        let mut ignored = Vec::new();
        for (spanned, value) in &entries {
            let key = canonical(spanned.get_ref());
            if self.owner == Owner::Repository && users_only.contains(&&*key) {
                ignored.push(spanned.get_ref().as_str());
                continue;
            }
            self.set(&mut config, &key, value).map_err(|fault| {
                let line = line_at(&self.text, spanned.span().start);
                Error::Invalid(format!("{place}, line {line}, `{}`: {fault}", spanned.get_ref()))
            })?;
        }
        if self.owner == Owner::Repository {
            ignored.extend(config.options.drop_untrusted(&earlier));
        }
        if !ignored.is_empty() {
            config.warnings.push(format!(
                "ignoring {} in {place}: only a flag or your own config may set that",
                ignored.join(", ")
            ));
        }
        Ok(Config { options: config.options.or(earlier), ..config })
    }

    fn set(&self, config: &mut Config, key: &str, value: &Value) -> Result<(), String> {
        let entry = Value::Table(Table::from_iter([(key.to_owned(), value.clone())]));
        match key {
            _ if ProjectKey::VARIANTS.contains(&key) => self.set_project(config, typed(&entry)?)?,
            _ if ConfinementKey::VARIANTS.contains(&key) => {
                self.confine(&mut config.confinement, typed(&entry)?);
            }
            "notify" if value.is_array() => config.options.notify = Some(typed(value)?),
            "judges" if value.is_array() => config.options.judges = Some(typed(value)?),
            _ if AGENT_KEYS.contains(&key) => {
                config.agents.0.insert(key.to_owned(), value.clone());
                config.agents.1.clone_from(&self.path);
            }
            _ if Options::NAMES.contains(&key) => {
                let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                config.options.set(key, &text)?;
            }
            _ => return Err(format!("there is no such key; use {}", KEYS.concat().join(", "))),
        }
        Ok(())
    }

    fn set_project(&self, config: &mut Config, key: ProjectKey) -> Result<(), String> {
        match key {
            ProjectKey::Setup(command) => config.commands.setup = Some(command),
            ProjectKey::Suite(command) => config.commands.suite = Some(command),
            ProjectKey::Lint(command) => config.commands.lint = Some(command),
            ProjectKey::Check(value) => {
                let entries = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
                let checks =
                    entries.iter().map(|entry| self.component(entry)).collect::<Result<_, _>>()?;
                config.components.extend(ComponentFiles { checks, ..ComponentFiles::default() });
            }
            ProjectKey::Component(entries) => {
                for (role, entry) in entries {
                    config.components.replacements.insert(role, self.component(&entry)?);
                }
            }
        }
        Ok(())
    }

    fn confine(&self, confinement: &mut Confinement, key: ConfinementKey) {
        let anchored = |paths: Vec<PathBuf>| paths.into_iter().map(|path| self.anchored(&path));
        match key {
            ConfinementKey::Policy(word) => {
                confinement.policy = Some(match PolicySource::new(&word, Path::new("")) {
                    PolicySource::File(_) => PolicySource::File(self.anchored(&word)),
                    profile => profile,
                });
            }
            ConfinementKey::Sandbox(choice) => confinement.sandbox = Some(choice),
            ConfinementKey::AllowRead(paths) => confinement.allow_read.extend(anchored(paths)),
            ConfinementKey::AllowWrite(paths) => confinement.allow_write.extend(anchored(paths)),
            ConfinementKey::AllowHost(hosts) => confinement.allow_host.extend(hosts),
        }
    }

    /// A path, or a table with `file`, `sha256` and `settings`.
    fn component(&self, entry: &Value) -> Result<ComponentFile, String> {
        let named =
            entry.as_str().map_or_else(|| typed(entry), |file| Ok(ComponentFile::new(file)))?;
        let from_repository = self.owner == Owner::Repository;
        Ok(ComponentFile { file: self.anchored(&named.file), from_repository, ..named })
    }

    fn anchored(&self, path: &Path) -> PathBuf {
        path_from(&self.path.with_file_name(""), path)
    }
}

fn typed<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    Deserialize::deserialize(value.clone()).map_err(|error| error.message().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::Role;

    fn load(files: &[(Owner, &str)]) -> Result<Config> {
        let mut config = Config::default();
        for &(owner, text) in files {
            let path = PathBuf::from("/project/deepwork.toml");
            config = ConfigFile { path, text: text.into(), owner }.lay_over(config)?;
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
