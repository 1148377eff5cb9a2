//! Starts set-up: with the tokens, or without them after the downloads that need them.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::scrub::{Moment, changed, scrub};
use super::{FETCHERS, Fetcher, Files};
use crate::Result;
use crate::policy::HostPattern;
use crate::sandbox::process::Trust;
use crate::sandbox::{
    Caches, Child, Layer, NetworkNeeds, Process, Purpose, Sandbox, Workspace, private_folder,
};
use crate::secrets::Secrets;
use crate::sync::lock;
use crate::text::{one_line, tail};

/// In a set of caches. What is older than this file holds no token.
const SCRUBBED: &str = "scrubbed";

const WITHHELD: &str = "this set-up had no registry tokens, since it may run what an agent wrote or \
    chose. With them, deepwork downloads only what the manifests of Cargo, npm, pip and uv name; add \
    any other private dependency in a commit of your own";

const WITHHELD_IN_URL: &str = "the URL of one of your registries holds a token, which agents and \
    their code are not given. Cargo, npm and uv may then find nothing in their caches; give them the \
    token as a login instead";

/// What is known of the user's own commit, from the last set-up in a trusted checkout.
#[derive(Debug, Default)]
pub struct Users {
    files: Files,
    hosts: Vec<HostPattern>,
    /// Whether the trusted caches hold all that its manifests name.
    is_fetched: bool,
}

/// What is due when a process that had the tokens has ended.
pub struct Aftermath {
    /// Taken once it is done.
    tokens: Option<Secrets>,
    /// The set of caches that it wrote.
    caches: PathBuf,
    /// Its worktree, unless that is the user's own folder, and when it started.
    worktree: Option<(PathBuf, Moment)>,
}

impl Sandbox {
    pub(in crate::sandbox) async fn spawn_set_up(
        &self,
        site: &Workspace,
        process: Process,
    ) -> Result<Child> {
        let (is_trusted, is_users_commit) = match site.lease.as_ref().map(|it| it.caches()) {
            Some(Caches::Trusted) => (true, true),
            // Until an agent's command has had the chance to change its files.
            Some(Caches::Base(layer)) => (false, !layer.is_used()),
            _ => (false, false),
        };
        let has_tokens = is_trusted || process.trust == Trust::Users;
        if is_users_commit {
            let files = files_of(site).await?;
            let mut hosts = files.hosts();
            if has_tokens {
                let words = process.args.iter().map(|word| word.to_string_lossy());
                hosts.extend(words.flat_map(|word| HostPattern::in_urls(&word)));
            }
            let users = Arc::new(Users { files, hosts, is_fetched: has_tokens });
            *lock(&self.0.users) = Arc::clone(&users);
            self.fetch_for_baseline(site, &users.files).await?;
        }
        let in_url =
            Vec::from_iter(self.0.registries.has_url_tokens.then(|| WITHHELD_IN_URL.into()));
        if has_tokens {
            return Ok(self
                .start(site, Process { trust: Trust::Users, ..process })
                .await?
                .hinting(in_url));
        }
        let (from_cache, mut hints) = self.fetch_for(site).await?;
        hints.extend(self.0.registries.withholds(&[""]).then(|| WITHHELD.to_owned()));
        let process = process.envs(from_cache).needing(registries());
        Ok(self.start(site, process).await?.hinting([hints, in_url].concat()))
    }

    /// The hosts that the user's settings and their own commit download from.
    pub(in crate::sandbox) fn users_registries(&self) -> Vec<HostPattern> {
        [&self.0.registries.hosts[..], &lock(&self.0.users).hosts].concat()
    }

    /// What is due after a process with the tokens, which wrote `caches` and started after `scratch`
    /// was made.
    pub(in crate::sandbox) fn aftermath(
        &self,
        site: &Workspace,
        caches: &Path,
        scratch: &Path,
    ) -> Result<Option<Aftermath>> {
        let tokens = Secrets::from_iter(&self.0.registries.tokens);
        let worktree =
            Some((site.root.clone(), changed(scratch)?)).filter(|_| site.lease.is_some());
        Ok((!tokens.is_empty()).then(|| Aftermath {
            tokens: Some(tokens),
            caches: caches.into(),
            worktree,
        }))
    }

    /// Downloads what the worktree's manifests name and the user's do not. Returns the variables
    /// that have set-up take it from the caches, and what failed.
    async fn fetch_for(
        &self,
        site: &Workspace,
    ) -> Result<(Vec<(&'static str, &'static str)>, Vec<String>)> {
        let (mut from_cache, mut faults) = (Vec::new(), Vec::new());
        let tools = FETCHERS.iter().filter(|tool| self.0.registries.withholds(tool.settings));
        let tools: Vec<_> = tools.collect();
        let Some(lease) = site.lease.as_ref().filter(|_| !tools.is_empty()) else {
            return Ok((from_cache, faults));
        };
        let (files, users) = (files_of(site).await?, Arc::clone(&lock(&self.0.users)));
        let mut due = Vec::new();
        for tool in tools {
            let staged = (tool.stage)(&files, &users.files);
            let known = if users.is_fetched {
                (tool.stage)(&users.files, &users.files)
            } else {
                Files::default()
            };
            let folders = tool.projects(&staged);
            from_cache.extend((!folders.is_empty()).then_some(tool.from_cache));
            let is_new =
                |folder: &PathBuf| !tool.inputs(&staged, folder).eq(tool.inputs(&known, folder));
            let folders: Vec<_> = folders.into_iter().filter(is_new).collect();
            due.extend(folders.into_iter().map(|folder| (tool, staged.clone(), folder)));
        }
        if due.is_empty() {
            return Ok((from_cache, faults));
        }
        // A cache that an agent has written could send the token anywhere.
        let caches = lease.caches();
        let _alone = caches.layer().map(Layer::start_afresh).transpose()?;
        for (tool, staged, folder) in due {
            let words = (tool.command)(&folder, &users.files);
            if let Some(fault) = self.fetch(site, &staged, &folder, &words).await? {
                from_cache.retain(|variable| *variable != tool.from_cache);
                faults.push(format!(
                    "with your tokens, {} could not download it all: {fault}",
                    tool.name
                ));
            }
        }
        Ok((from_cache, faults))
    }

    /// What fails here shows in the set-up that needs it.
    async fn fetch_for_baseline(&self, site: &Workspace, users: &Files) -> Result<()> {
        for tool in FETCHERS.iter().filter(|tool| self.0.registries.withholds(tool.settings)) {
            let Some(command) = tool.for_baseline else { continue };
            let staged = (tool.stage)(users, users);
            if !staged.0.is_empty() {
                self.fetch(site, &staged, Path::new(""), &command()).await?;
            }
        }
        Ok(())
    }

    /// Runs `words` with the tokens, among the `staged` files alone. Returns why it failed, if it did.
    async fn fetch(
        &self,
        site: &Workspace,
        staged: &Files,
        folder: &Path,
        words: &[String],
    ) -> Result<Option<String>> {
        let stage = private_folder()?;
        staged.write_to(stage.path())?;
        let process = Process::new(&words[0]).args(&words[1..]).cwd(folder);
        let process = process.purpose(Purpose::SetUp).needing(registries()).merge_output();
        let site = Workspace { root: stage.path().canonicalize()?, writable: true, ..site.clone() };
        let ended = match self.start(&site, Process { trust: Trust::Fetch, ..process }).await {
            Ok(child) => child.output().await?,
            Err(error) => return Ok(Some(error.to_string())),
        };
        Ok((!ended.status.success()).then(|| one_line(tail(&ended.stdout, 1500))))
    }
}

impl Fetcher {
    fn projects(&self, staged: &Files) -> BTreeSet<PathBuf> {
        let locked = staged.named(self.locks).map(|(lock, _)| lock.with_file_name(""));
        let folders = locked.chain([PathBuf::new()]);
        folders.filter(|folder| staged.get(folder.join(self.manifest)).is_some()).collect()
    }

    /// What decides the downloads of the project in `folder`.
    fn inputs<'a>(
        &self,
        staged: &'a Files,
        folder: &'a Path,
    ) -> impl Iterator<Item = (&'a PathBuf, &'a String)> {
        staged.0.iter().filter(move |(path, text)| path.starts_with(folder) && !text.is_empty())
    }
}

impl Aftermath {
    pub fn see_to(&mut self) -> io::Result<()> {
        let Some(tokens) = self.tokens.take() else { return Ok(()) };
        let stamp = self.caches.join(SCRUBBED);
        scrub(&self.caches, changed(&stamp).unwrap_or_default(), &tokens)?;
        std::fs::write(stamp, "")?;
        self.worktree.take().map_or(Ok(()), |(root, start)| scrub(&root, start, &tokens))
    }
}

/// For a process that was stopped. After a kill, the next one's covers the caches.
impl Drop for Aftermath {
    fn drop(&mut self) {
        if let Err(error) = self.see_to() {
            tracing::warn!("cannot take tokens out of {}: {error}", self.caches.display());
        }
    }
}

fn registries() -> NetworkNeeds {
    NetworkNeeds { hosts: Vec::new(), public: true, users_registries: true }
}

async fn files_of(site: &Workspace) -> Result<Files> {
    let root = site.root.clone();
    Ok(tokio::task::spawn_blocking(move || Files::of(&root)).await?)
}
