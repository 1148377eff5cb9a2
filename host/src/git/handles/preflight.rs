//! What a run finds out about the repository before it spends anything.

use std::collections::BTreeSet;
use std::path::Path;

use git2::{TreeWalkMode, TreeWalkResult};

use crate::git::repo::{Repo, find_program, found};
use crate::git::worktree::{UserCheckout, place};
use crate::{Error, Result};

pub fn check(repo: &Repo, user: &UserCheckout) -> Result<()> {
    if repo.is_bare() {
        return Err(Error::Unavailable(
            "this is a bare repository; run deepwork in one of its work trees (`git worktree add` \
             makes one)"
                .into(),
        ));
    }
    if found(repo.find_reference("refs/heads/deepwork"))?.is_some() {
        return Err(Error::Unavailable(
            "a branch is named `deepwork`, so git cannot make branches under `deepwork/`; rename \
             it with `git branch -m deepwork NAME`"
                .into(),
        ));
    }
    repo.config.author()?;
    repo.config.committer()?;
    user.included(repo)?;
    place::store(&repo.location)?;
    filters_in_use(repo)?.iter().try_for_each(|name| check_filter(repo, name))
}

/// The filter drivers that the attributes files of `HEAD` and of the clone name.
pub fn filters_in_use(repo: &Repo) -> Result<BTreeSet<String>> {
    let mut blobs = Vec::new();
    if let Ok(head) = repo.head() {
        head.peel_to_tree()?.walk(TreeWalkMode::PreOrder, |_, entry| {
            if entry.name_bytes() == b".gitattributes" {
                blobs.push(entry.id());
            }
            TreeWalkResult::Ok
        })?;
    }
    // A partial clone may lack the files outside its sparse checkout.
    let tracked = blobs.iter().filter_map(|&id| repo.find_blob(id).ok());
    let local = std::fs::read(repo.location.common_dir.join("info/attributes"));
    let mut names = BTreeSet::new();
    for content in tracked.map(|blob| blob.content().to_vec()).chain(local) {
        let text = String::from_utf8_lossy(&content);
        let rules = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        let words = rules.flat_map(|line| line.split_whitespace().skip(1));
        names.extend(words.filter_map(|word| word.strip_prefix("filter=")).map(str::to_owned));
    }
    Ok(names)
}

fn check_filter(repo: &Repo, name: &str) -> Result<()> {
    let commands: Vec<_> = repo.config.filters().filter(|filter| filter.name == name).collect();
    // Git passes over a driver that nobody configured. For LFS that commits the raw content.
    if commands.is_empty() && name == "lfs" {
        return Err(Error::Unavailable(
            "this repository uses Git LFS, which is not set up here; install git-lfs and run \
             `git lfs install`"
                .into(),
        ));
    }
    let top = &repo.location.top;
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
