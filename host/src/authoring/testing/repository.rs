//! The throw-away repository of a case.

use std::collections::BTreeMap;
use std::path::Path;

use git2::build::{CheckoutBuilder, TreeUpdateBuilder};
use git2::{Diff, FileMode, Repository, RepositoryInitOptions, Tree};

use super::case::Case;
use crate::Result;
use crate::contract::ids::CommitId;

/// What would otherwise come from the user's own git config.
const CONFIG: [(&str, &str); 5] = [
    ("user.name", "deepwork"),
    ("user.email", "deepwork@localhost"),
    ("commit.gpgsign", "false"),
    ("core.autocrlf", "false"),
    ("core.hooksPath", ".git/hooks"),
];

pub struct Commits {
    /// The case's files, which are checked out.
    pub base: CommitId,
    /// The case's change to them.
    pub change: CommitId,
}

/// Trees are built in memory, where git refuses a path that leaves them or enters `.git`.
pub fn create(case: &Case, folder: &Path) -> Result<Commits> {
    let mut options = RepositoryInitOptions::new();
    options.external_template(false).initial_head("main")?;
    let git = Repository::init_opts(folder, &options)?;
    let mut config = git.config()?;
    CONFIG.iter().try_for_each(|(key, value)| config.set_str(key, value))?;
    let in_key =
        |key| move |error: git2::Error| case.invalid(format!("`{key}`: {}", error.message()));

    let empty = git.find_tree(git.treebuilder(None)?.write()?)?;
    let mut tree = edited(&git, &empty, &case.files, &[]).map_err(in_key("files"))?;
    let (author, message) = (git.signature()?, "Set up the case");
    let base = git.commit(Some("HEAD"), &author, &author, message, &tree, &[])?;
    git.checkout_head(Some(CheckoutBuilder::new().force()))?;

    if let Some(diff) = case.diff()? {
        tree = patched(&git, &tree, &diff).map_err(|error| {
            let cause = error.message();
            case.invalid(format!("`diff` must be from `git diff`, and apply to `files`: {cause}"))
        })?;
    }
    tree = edited(&git, &tree, &case.change, &[]).map_err(in_key("change"))?;
    tree = edited(&git, &tree, &BTreeMap::new(), &case.delete).map_err(in_key("delete"))?;
    let change = git.commit(None, &author, &author, message, &tree, &[&git.find_commit(base)?])?;
    Ok(Commits { base: base.into(), change: change.into() })
}

fn edited<'a>(
    git: &'a Repository,
    tree: &Tree,
    written: &BTreeMap<String, String>,
    deleted: &[String],
) -> Result<Tree<'a>, git2::Error> {
    if let Some(path) = written.keys().chain(deleted).find(|path| path.contains('\0')) {
        return Err(git2::Error::from_str(&format!("{path:?} is not a path")));
    }
    let mut update = TreeUpdateBuilder::new();
    for (path, text) in written {
        update.upsert(path.trim_start_matches("./"), git.blob(text.as_bytes())?, FileMode::Blob)?;
    }
    for path in deleted {
        update.remove(path.trim_start_matches("./"))?;
    }
    git.find_tree(update.create_updated(git, tree)?)
}

fn patched<'a>(git: &'a Repository, tree: &Tree, diff: &str) -> Result<Tree<'a>, git2::Error> {
    // Saved with CRLF throughout, its headers would name other files.
    let is_crlf = diff.split('\n').next().is_some_and(|header| header.ends_with('\r'));
    let diff = if is_crlf { &diff.replace("\r\n", "\n") } else { diff };
    let mut index = git.apply_to_tree(tree, &Diff::from_buffer(diff.as_bytes())?, None)?;
    git.find_tree(index.write_tree_to(git)?)
}
