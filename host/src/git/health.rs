//! What a run finds out about the repository before it spends anything.

use std::collections::BTreeSet;
use std::path::Path;

use git2::{TreeWalkMode, TreeWalkResult};
use serde::{Deserialize, Serialize};

use super::Location;
use super::program::{Program, find_program, items};
use super::session::{Session, found};
use crate::fs::litter::is_litter;
use crate::{Error, Result};

/// What the user had checked out when a run was first started.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The branch; `None` on a detached HEAD.
    pub branch: Option<String>,
    /// Its commit; `None` in a repository that has none yet.
    pub commit: Option<String>,
    /// Whether there were uncommitted changes.
    pub dirty: bool,
}

/// The state of the user's checkout, as `git status` gives it.
#[derive(Default)]
pub(super) struct Status {
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub changed: Vec<String>,
    pub untracked: Vec<String>,
}

impl Status {
    /// All paths that differ from `HEAD`, sorted, litter aside.
    pub fn paths(self, top: &Path) -> Vec<String> {
        let is_work = |path: &String| {
            let mut parts = Path::new(path).ancestors().filter(|part| part.parent().is_some());
            !parts.any(|part| is_litter(top, part, part != Path::new(path)))
        };
        let untracked = self.untracked.into_iter().filter(is_work);
        untracked.chain(self.changed).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

pub(super) async fn origin(location: &Location) -> Result<Origin> {
    let Status { branch, commit, changed, untracked } = status(location).await?;
    Ok(Origin { branch, commit, dirty: !changed.is_empty() || !untracked.is_empty() })
}

pub(super) async fn status(location: &Location) -> Result<Status> {
    let words = "status --porcelain=v2 -z --branch --no-ahead-behind --no-renames \
                 --untracked-files=all --ignore-submodules=dirty";
    let output = Program::git(location).words(words).run().await?;
    let mut status = Status::default();
    for line in items(&output).map(String::from_utf8_lossy) {
        let field = |number: usize| line.splitn(number + 1, ' ').nth(number).map(str::to_owned);
        match line.split(' ').take(2).collect::<Vec<_>>()[..] {
            ["#", "branch.oid"] => status.commit = field(2).filter(|id| id != "(initial)"),
            ["#", "branch.head"] => status.branch = field(2).filter(|name| name != "(detached)"),
            ["1", _] => status.changed.extend(field(8)),
            ["u", _] => status.changed.extend(field(10)),
            ["?", _] => status.untracked.extend(field(1)),
            _ => {}
        }
    }
    Ok(status)
}

pub(super) fn check(session: &Session) -> Result<()> {
    if session.repo.is_bare() {
        return Err(Error::Unavailable(
            "this is a bare repository; run deepwork in one of its work trees (`git worktree add` \
             makes one)"
                .into(),
        ));
    }
    if found(session.repo.find_reference("refs/heads/deepwork"))?.is_some() {
        return Err(Error::Unavailable(
            "a branch is named `deepwork`, so git cannot make branches under `deepwork/`; rename \
             it with `git branch -m deepwork NAME`"
                .into(),
        ));
    }
    session.settings.author()?;
    session.settings.committer()?;
    session.included()?;
    filters_in_use(session)?.iter().try_for_each(|name| check_filter(session, name))
}

/// The filter drivers that the attributes files of `HEAD` and of the clone name.
pub(super) fn filters_in_use(session: &Session) -> Result<BTreeSet<String>> {
    let mut blobs = Vec::new();
    if let Ok(head) = session.repo.head() {
        head.peel_to_tree()?.walk(TreeWalkMode::PreOrder, |_, entry| {
            if entry.name_bytes() == b".gitattributes" {
                blobs.push(entry.id());
            }
            TreeWalkResult::Ok
        })?;
    }
    // A partial clone may lack the files outside its sparse checkout.
    let tracked = blobs.iter().filter_map(|&id| session.repo.find_blob(id).ok());
    let local = std::fs::read(session.location().common_dir.join("info/attributes"));
    let mut names = BTreeSet::new();
    for content in tracked.map(|blob| blob.content().to_vec()).chain(local) {
        let text = String::from_utf8_lossy(&content);
        let rules = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        let words = rules.flat_map(|line| line.split_whitespace().skip(1));
        names.extend(words.filter_map(|word| word.strip_prefix("filter=")).map(str::to_owned));
    }
    Ok(names)
}

fn check_filter(session: &Session, name: &str) -> Result<()> {
    let commands: Vec<_> =
        session.settings.filters().filter(|filter| filter.name == name).collect();
    // Git passes over a driver that nobody configured. For LFS that commits the raw content.
    if commands.is_empty() && name == "lfs" {
        return Err(Error::Unavailable(
            "this repository uses Git LFS, which is not set up here; install git-lfs and run \
             `git lfs install`"
                .into(),
        ));
    }
    let top = &session.location().top;
    match commands.iter().find_map(|filter| missing_program(filter.command, top)) {
        None => Ok(()),
        Some(program) => Err(Error::Unavailable(format!(
            "this repository's `{name}` filter needs `{program}`, which is missing; install it, \
             or add it to PATH"
        ))),
    }
}

/// The program that a shell command starts with, if it is plain to see and cannot be found.
fn missing_program(command: &str, folder: &Path) -> Option<String> {
    const SHELL_WORDS: &[&str] = &["cd", "command", "eval", "exec", "if", "case", "set", "while"];
    let program = shell_words::split(command).ok()?.into_iter().next()?;
    let needs_shell = program.contains(['$', '=', '~', '(', '{', '`', ';', '|', '<', '>'])
        || SHELL_WORDS.contains(&&*program);
    let is_missing = find_program(&program, folder).is_none();
    (!needs_shell && is_missing).then_some(program)
}
