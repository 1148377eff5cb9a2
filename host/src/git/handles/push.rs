//! Pushes the run branch. Its `pre-push` hooks run confined, since they run agents' code.

use git2::Commit;

use super::branch::Branch;
use super::hook_dir;
use super::preflight::filters_in_use;
use super::working_copy::WorkingCopy;
use crate::contract::ids::{BranchName, CommitId};
use crate::fs::Worktree;
use crate::git::repo::{Program, Repo, UserConfig, find_program, found, hooks};
use crate::git::worktree::WorktreeDir;
use crate::secrets::without_url_credentials;
use crate::{Error, Result};

/// Pushes `run` for a pull request against `base`, and returns the remote.
pub async fn push(run: &Branch, base: &BranchName, ready: Option<Worktree>) -> Result<String> {
    let (repository, branch, tip) = (&run.repository, &run.name, run.tip().await?);
    let (location, config) = (repository.location(), repository.repo.config().await?);
    let remote = push_remote(config, base)?;
    if find_program("gh", &location.top).is_none() {
        return Err(Error::Unavailable(format!(
            "a pull request needs GitHub's `gh`; install it, or push {branch} yourself"
        )));
    }
    ask_hooks(run, &tip, remote, base, ready).await?;
    let filters = run.with(|access| filters_in_use(access.repo)).await?;
    (repository.repo.fence)()?;

    let reference = branch.reference();
    let git = |words| {
        let git = Program::git(location).without_hooks(config.hook_names());
        git.in_foreground().words(words).args([remote])
    };
    let unavailable = |error: Error| Error::Unavailable(error.to_string());
    if filters.contains("lfs") {
        // Git LFS leaves this to a hook, which had no network.
        git("lfs push --").args([&reference]).run().await.map_err(unavailable)?;
    }
    let push = git("push --quiet --no-follow-tags --recurse-submodules=no --");
    push.args([format!("{tip}:{reference}")]).run().await.map_err(unavailable)?;
    Ok(remote.to_owned())
}

/// Fails unless the hooks let `tip` go to `remote`. They run in `ready`, or else in a checkout
/// that is not set up, and their own files are as the branch `base` has them.
async fn ask_hooks(
    run: &Branch,
    tip: &CommitId,
    remote: &str,
    base: &BranchName,
    ready: Option<Worktree>,
) -> Result<()> {
    let (repository, branch) = (&run.repository, &run.name);
    let hooks = run.with(|access| Ok(hooks::of(access.repo, &hooks::PUSH))).await?;
    if hooks.is_empty() {
        return Ok(());
    }
    let copy_of = |worktree| WorkingCopy::new(repository.clone(), worktree);
    let copy = match ready.map(copy_of) {
        Some(ready) if ready.head().await? == *tip => ready,
        Some(_) => return Err(Error::Conflict(format!("{branch} has moved; finish again"))),
        None => copy_of(repository.checkout(tip).await?),
    };
    let (branch, base, to) = (branch.clone(), format!("refs/heads/{base}"), remote.to_owned());
    let prepare = move |repo: &Repo, dir: &mut WorktreeDir, tip: Commit| {
        let own = repo.find_reference(&base)?.peel_to_tree()?;
        hook_dir::restore_hook_files(repo, dir, &own, &hooks::in_checkout(repo))?;
        let private = hook_dir::create(repo, dir, Some(branch.clone()), tip.id(), tip.tree_id())?;
        let pushed = found(repo.refname_to_id(&format!("refs/remotes/{to}/{branch}")))?;
        let (name, pushed) = (branch.reference(), pushed.unwrap_or(repo.zero_id()));
        let address = |key| repo.config.get(&format!("remote.{to}.{key}"));
        let url = address("pushurl").or(address("url")).unwrap_or_default();
        let update = format!("{name} {} {name} {pushed}\n", tip.id());
        Ok((private, without_url_credentials(url).into_owned(), update))
    };
    let (private, url, update) = copy.change(tip, prepare).await?;
    let checkout = &copy.worktree;
    for hook in hooks {
        let process =
            hook.process(checkout.root(), private.path(), &[remote.as_ref(), url.as_ref()]);
        // Git LFS's hook has no network here. The host pushes those objects itself.
        let process = process.stdin(update.clone()).env("GIT_LFS_SKIP_PUSH", "1");
        let output = repository.sandbox.run(&checkout.workspace(), process).await?;
        if !output.status.success() {
            return Err(Error::Conflict(format!(
                "nothing was pushed, since {}\nMend that, or push {} yourself.",
                hook.refusal(&output),
                run.name
            )));
        }
    }
    Ok(())
}

/// The remote that `git push` would choose on `base`.
fn push_remote<'a>(config: &'a UserConfig, base: &BranchName) -> Result<&'a str> {
    let keys = [
        format!("branch.{base}.pushremote"),
        "remote.pushdefault".into(),
        format!("branch.{base}.remote"),
    ];
    let remotes: Vec<_> = config.remotes().collect();
    let mut wanted = keys.iter().filter_map(|key| config.get(key)).chain(["origin"]);
    match (wanted.find(|name| remotes.contains(name)), &remotes[..]) {
        (Some(remote), _) | (None, &[remote]) => Ok(remote),
        _ => Err(Error::Unavailable(
            "there is no remote to push to; add one with `git remote add origin URL`".into(),
        )),
    }
}
