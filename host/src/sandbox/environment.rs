//! A process's surroundings: the files that it sees, its variables and the settings in its home.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Context;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::network::NetworkAccess;
use super::view::View;
use super::{Backend, Process, Workspace, java};
use crate::Result;
use crate::policy::ProcessPolicy;

/// Passed to every process. None holds a secret or says where to put build output.
const ALWAYS: &[&str] = &[
    "PATH",
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LC_CTYPE",
    "TZ",
    "TERM",
    "USER",
    "LOGNAME",
    "RUSTUP_TOOLCHAIN",
    "PYENV_VERSION",
    "RBENV_VERSION",
    "CONDA_PREFIX",
    "JAVA_HOME",
    "GOROOT",
];

/// Passed to a process that has the whole network.
const PROXIES: &[&str] =
    &["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"];

/// Set for a process with no network, so that tools use their cache and do not keep retrying.
const OFFLINE: &[(&str, &str)] =
    &[("CARGO_NET_OFFLINE", "true"), ("UV_OFFLINE", "1"), ("npm_config_offline", "true")];

/// Where a process is about to start. Each part of the sandbox adds to `view` and `env`.
pub struct Surroundings<'a> {
    pub workspace: &'a Workspace,
    pub backend: &'a Backend,
    /// Its private folder.
    pub scratch: &'a Path,
    pub view: View,
    pub env: Environment,
}

pub struct Environment {
    variables: BTreeMap<OsString, OsString>,
    /// What the policy passes through, which wins over the host's defaults.
    passed: Vec<(OsString, OsString)>,
    /// The text of each file that its home is to have.
    home_files: BTreeMap<PathBuf, String>,
    /// These come before any that it is given.
    java_options: OsString,
}

impl Environment {
    /// Makes `home` and the temporary folder in `scratch`, and the variables that go with them.
    pub fn new(
        policy: &ProcessPolicy,
        process: &Process,
        reach: &NetworkAccess,
        (home, scratch): (&Path, &Path),
    ) -> Result<Self> {
        let temporary = scratch.join("tmp");
        let mut this = Self {
            variables: inherited(ALWAYS).collect(),
            passed: inherited(&policy.env).collect(),
            home_files: BTreeMap::new(),
            java_options: java::folders(home, &temporary),
        };
        for (name, folder) in [("HOME", home), ("TMPDIR", &temporary)] {
            fs::create_dir_all(folder)?;
            this.set(name, folder);
        }
        // Bundler would install among the machine's gems, which are still found.
        this.set("GEM_HOME", home.join(".gems"));
        // Otherwise `git status` tries to refresh an index that it cannot write.
        this.set("GIT_OPTIONAL_LOCKS", "0");
        if *reach == NetworkAccess::Everything {
            this.variables.extend(inherited(PROXIES));
            if let Some(proxy) = java::users_proxy() {
                this.java_options = java::join(&this.java_options, &proxy);
            }
        }
        for (name, source) in &process.placed {
            copy_files(source, &home.join(name))?;
        }
        Ok(this)
    }

    pub fn keep_tools_offline(&mut self) {
        OFFLINE.iter().for_each(|(name, value)| self.set(name, value));
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.variables.insert(name.into(), value.as_ref().into());
    }

    pub fn set_default(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.variables.entry(name.into()).or_insert_with(|| value.as_ref().into());
    }

    /// Adds an item to the list in a variable.
    pub fn append(&mut self, name: &str, item: impl AsRef<OsStr>, separator: &str) {
        let list = self.variables.entry(name.into()).or_default();
        list.extend([OsStr::new(if list.is_empty() { "" } else { separator }), item.as_ref()]);
    }

    pub fn finish(mut self, process: &Process) -> Vec<(OsString, OsString)> {
        self.variables.extend(self.passed.into_iter().chain(process.env.iter().cloned()));
        for [name, value, separator] in &process.prepended {
            let mut list = value.clone();
            if let Some(rest) = self.variables.get(name).filter(|rest| !rest.is_empty()) {
                list.extend([separator.as_os_str(), rest]);
            }
            self.variables.insert(name.clone(), list);
        }
        let given = self.variables.entry(java::OPTIONS.into()).or_default();
        *given = java::join(&self.java_options, given);
        self.variables.into_iter().collect()
    }

    pub fn add_home_file(&mut self, name: impl Into<PathBuf>, text: &str) {
        self.home_files.insert(name.into(), text.into());
    }

    pub fn take_home_files(&mut self) -> BTreeMap<PathBuf, String> {
        std::mem::take(&mut self.home_files)
    }
}

fn inherited(names: &[impl AsRef<OsStr>]) -> impl Iterator<Item = (OsString, OsString)> {
    names.iter().filter_map(|name| Some((name.as_ref().into(), env::var_os(name)?)))
}

/// Copies a file, or a folder's files. A source that does not exist is nothing to copy.
pub fn copy_files(source: &Path, target: &Path) -> Result<()> {
    let entries = WalkDir::new(source).follow_links(true).into_iter().flatten();
    for file in entries.filter(|entry| entry.file_type().is_file()) {
        let mut copy = target.to_owned();
        copy.extend(file.path().components().skip(source.components().count()));
        (copy.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| fs::copy(file.path(), &copy))
            .with_context(|| format!("cannot copy {} for a process", file.path().display()))?;
    }
    Ok(())
}

/// A new temporary folder that no other user can enter.
pub fn private_folder() -> Result<TempDir> {
    let owner_only = fs::Permissions::from_mode(0o700);
    let folder = tempfile::Builder::new().prefix("deepwork-").permissions(owner_only).tempdir();
    Ok(folder.context("cannot make a temporary folder; check TMPDIR")?)
}
