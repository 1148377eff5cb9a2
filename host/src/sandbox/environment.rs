//! A process's variables and its private home.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::{env, fs};

use anyhow::Context;
use walkdir::WalkDir;

use super::{Process, Purpose, caches};
use crate::Result;
use crate::policy::{Network, ProcessPolicy};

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

/// How the variables begin, in any case, that lead set-up to a private registry.
const REGISTRY_PREFIXES: &[&str] = &[
    "CARGO_REGISTRIES_",
    "NPM_CONFIG_REGISTRY",
    "COREPACK_NPM_",
    "PIP_INDEX_URL",
    "PIP_EXTRA_INDEX_URL",
    "UV_INDEX",
    "UV_DEFAULT_INDEX",
    "UV_EXTRA_INDEX_URL",
    "UV_NATIVE_TLS",
    "GOPROXY",
    "GOPRIVATE",
];

/// The files in the user's home that do the same.
const REGISTRY_FILES: &[&str] =
    &[".npmrc", ".yarnrc", ".yarnrc.yml", ".config/pip/pip.conf", ".config/uv/uv.toml"];

pub struct Environment {
    variables: BTreeMap<OsString, OsString>,
    /// What the policy passes through, which wins over the host's defaults.
    passed: Vec<(OsString, OsString)>,
}

impl Environment {
    /// Makes the home and the temporary folder in `scratch`, and the variables that go with them.
    pub fn new(policy: &ProcessPolicy, process: &Process, scratch: &Path) -> Result<Self> {
        let passed = inherited(&policy.env).collect();
        let mut this = Self { variables: inherited(ALWAYS).collect(), passed };
        let home = process.home.clone().unwrap_or_else(|| scratch.join("home"));
        for (name, folder) in [("HOME", &home), ("TMPDIR", &scratch.join("tmp"))] {
            fs::create_dir_all(folder)?;
            this.set(name, folder);
        }
        // Otherwise `git status` tries to refresh an index that it cannot write.
        this.set("GIT_OPTIONAL_LOCKS", "0");
        match process.purpose.network(policy) {
            Network::All => this.variables.extend(inherited(PROXIES)),
            Network::None => OFFLINE.iter().for_each(|(name, value)| this.set(name, value)),
            Network::Hosts(_) => {}
        }
        if process.purpose == Purpose::SetUp && policy.registry_config {
            this.add_registries(&home)?;
        }
        for (name, source) in &process.placed {
            copy(source, &home.join(name))?;
        }
        Ok(this)
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.variables.insert(name.into(), value.as_ref().into());
    }

    pub fn set_default(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.variables.entry(name.into()).or_insert_with(|| value.as_ref().into());
    }

    pub fn finish(mut self, process: &Process) -> Vec<(OsString, OsString)> {
        self.variables.extend(self.passed.into_iter().chain(process.env.iter().cloned()));
        self.variables.into_iter().collect()
    }

    fn add_registries(&mut self, home: &Path) -> Result<()> {
        // Not `[registry]`: the token for crates.io serves only to publish.
        let credentials = caches::users_cargo_file("credentials.toml");
        let registries = credentials.get("registries").and_then(toml::Value::as_table);
        for (name, registry) in registries.into_iter().flatten() {
            if let Some(token) = registry.get("token").and_then(toml::Value::as_str) {
                let name = name.to_uppercase().replace('-', "_");
                self.set(&format!("CARGO_REGISTRIES_{name}_TOKEN"), token);
            }
        }
        self.variables.extend(env::vars_os().filter(|(name, _)| {
            let name = name.to_string_lossy().to_uppercase();
            REGISTRY_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        }));
        let Some(users) = env::home_dir() else { return Ok(()) };
        REGISTRY_FILES.iter().try_for_each(|name| copy(&users.join(name), &home.join(name)))
    }
}

fn inherited(names: &[impl AsRef<OsStr>]) -> impl Iterator<Item = (OsString, OsString)> {
    names.iter().filter_map(|name| Some((name.as_ref().into(), env::var_os(name)?)))
}

/// Copies a file, or a folder's files. A source that does not exist is nothing to copy.
fn copy(source: &Path, target: &Path) -> Result<()> {
    let entries = WalkDir::new(source).follow_links(true).into_iter().flatten();
    for file in entries.filter(|entry| entry.file_type().is_file()) {
        let mut copy = target.to_owned();
        copy.extend(file.path().components().skip(source.components().count()));
        (copy.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| fs::copy(file.path(), &copy))
            .with_context(|| format!("cannot copy {} to a private home", file.path().display()))?;
    }
    Ok(())
}
