//! Runs a process. Set-up starts with the user's tokens, or without them after the downloads that
//! need them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::environment::private_folder;
use super::registries::{FETCHERS, Files, UsersCommit, files_in, hosts_in};
use super::{
    Caches, Child, Layer, NetworkNeeds, Output, Process, Purpose, Sandbox, Trust, Workspace,
};
use crate::Result;
use crate::policy::HostPattern;
use crate::sync::lock;
use crate::text::{one_line, tail};

const WITHHELD: &str = "this set-up had no registry tokens, since it may run what an agent wrote or \
    chose. With them, deepwork downloads only what the manifests of Cargo, npm, pip and uv name; add \
    any other private dependency in a commit of your own";

const WITHHELD_IN_URL: &str = "the URL of one of your registries holds a token, which agents and \
    their code are not given. Cargo, npm and uv may then find nothing in their caches; give them the \
    token as a login instead";

impl Sandbox {
    /// Runs `process` to its end, with no descendant left. A failing status is no error.
    pub async fn run(&self, workspace: &Workspace, process: Process) -> Result<Output> {
        self.spawn(workspace, process).await?.output().await
    }

    /// Starts `process` with pipes for its three streams.
    pub async fn spawn(&self, workspace: &Workspace, mut process: Process) -> Result<Child> {
        if process.purpose == Purpose::SetUp {
            process = self.prepare_set_up(workspace, process).await?;
        }
        self.start(workspace, process).await
    }

    /// Downloads what set-up needs, and returns the process as it is to start.
    async fn prepare_set_up(&self, workspace: &Workspace, mut process: Process) -> Result<Process> {
        let (is_trusted, is_users_commit) = match workspace.lease.as_ref().map(|it| it.caches()) {
            Some(Caches::Trusted(_)) => (true, true),
            // Until an agent's command has had the chance to change its files.
            Some(Caches::Base(layer)) => (false, !layer.is_used()),
            _ => (false, false),
        };
        let has_tokens = is_trusted || process.trust == Trust::Users;
        if is_users_commit {
            let files = files_of(workspace).await?;
            let mut hosts = hosts_in(&files);
            if has_tokens {
                let words = process.args.iter().map(|word| word.to_string_lossy());
                hosts.extend(words.flat_map(|word| HostPattern::in_urls(&word)));
            }
            let users = Arc::new(UsersCommit { files, hosts, is_fetched: has_tokens });
            *lock(&self.0.users) = Arc::clone(&users);
            self.fetch_for_baseline(workspace, &users.files).await?;
        }
        if has_tokens {
            process.trust = Trust::Users;
        } else {
            self.fetch_for(workspace, &mut process).await?;
            process.hints.extend(self.0.registries.withholds(&[""]).then(|| WITHHELD.into()));
            process.needs = Some(registries());
        }
        process.hints.extend(self.0.registries.has_url_tokens.then(|| WITHHELD_IN_URL.into()));
        Ok(process)
    }

    /// Downloads what the worktree's manifests name and the user's do not. `set_up` gets the
    /// variables that have it take that from the caches, and a hint for each download that failed.
    async fn fetch_for(&self, workspace: &Workspace, set_up: &mut Process) -> Result<()> {
        let tools = FETCHERS.iter().filter(|tool| self.0.registries.withholds(tool.settings));
        let tools: Vec<_> = tools.collect();
        let Some(lease) = workspace.lease.as_ref().filter(|_| !tools.is_empty()) else {
            return Ok(());
        };
        let (files, users) = (files_of(workspace).await?, Arc::clone(&lock(&self.0.users)));
        let (mut from_cache, mut due) = (Vec::new(), Vec::new());
        for tool in tools {
            let staged = (tool.stage)(&files, &users.files);
            let known = if users.is_fetched {
                (tool.stage)(&users.files, &users.files)
            } else {
                Files::default()
            };
            let folders = tool.projects(&staged);
            from_cache.extend((!folders.is_empty()).then_some(tool.from_cache));
            let is_new = |folder: &PathBuf| !staged.inputs(folder).eq(known.inputs(folder));
            let folders = folders.into_iter().filter(is_new);
            due.extend(folders.map(|folder| (tool, staged.clone(), folder)));
        }
        // A cache that an agent has written could send the token anywhere.
        let caches = lease.caches();
        let written = caches.layer().filter(|_| !due.is_empty());
        let _alone = written.map(Layer::start_afresh).transpose()?;
        for (tool, staged, folder) in due {
            let words = (tool.command)(&folder, &users.files);
            if let Some(fault) = self.fetch(workspace, &staged, &folder, &words).await? {
                from_cache.retain(|variable| *variable != tool.from_cache);
                let name = tool.name;
                let hint = format!("with your tokens, {name} could not download it all: {fault}");
                set_up.hints.push(hint);
            }
        }
        set_up.env.extend(from_cache.into_iter().map(|(name, value)| (name.into(), value.into())));
        Ok(())
    }

    /// What fails here shows in the set-up that needs it.
    async fn fetch_for_baseline(&self, workspace: &Workspace, users: &Files) -> Result<()> {
        for tool in FETCHERS.iter().filter(|tool| self.0.registries.withholds(tool.settings)) {
            let Some(command) = tool.for_baseline else { continue };
            let staged = (tool.stage)(users, users);
            if !staged.0.is_empty() {
                self.fetch(workspace, &staged, Path::new(""), &command()).await?;
            }
        }
        Ok(())
    }

    /// Runs `words` with the tokens, among the `staged` files alone. Returns why it failed, if it
    /// did.
    async fn fetch(
        &self,
        workspace: &Workspace,
        staged: &Files,
        folder: &Path,
        words: &[String],
    ) -> Result<Option<String>> {
        let stage = private_folder()?;
        staged.write_to(stage.path())?;
        let process = Process::new(&words[0]).args(&words[1..]).cwd(folder);
        let process = process.purpose(Purpose::SetUp).needing(registries()).merge_output();
        let workspace =
            Workspace { root: stage.path().canonicalize()?, writable: true, ..workspace.clone() };
        let ended = match self.start(&workspace, process.trust(Trust::Fetch)).await {
            Ok(child) => child.output().await?,
            Err(error) => return Ok(Some(error.to_string())),
        };
        Ok((!ended.status.success()).then(|| one_line(tail(&ended.stdout, 1500))))
    }
}

fn registries() -> NetworkNeeds {
    NetworkNeeds { hosts: Vec::new(), public: true, users_registries: true }
}

async fn files_of(workspace: &Workspace) -> Result<Files> {
    let root = workspace.root.clone();
    Ok(tokio::task::spawn_blocking(move || files_in(&root)).await?)
}
