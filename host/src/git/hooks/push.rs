//! Runs the `pre-push` hooks as the commit hooks are run, since they too run agents' code.

use git2::{Commit, Oid};

use super::{find, private};
use crate::fs::Worktree;
use crate::git::RunBranches;
use crate::git::session::{Session, found};
use crate::git::slot::Slot;
use crate::policy::Right;
use crate::secrets::without_url_credentials;
use crate::{Error, Result};

impl RunBranches {
    /// Fails unless the hooks let `tip` go to `remote`. They run in `ready`, or else in a checkout
    /// that is not set up, and their own files are as the branch `base` has them.
    pub(in crate::git) async fn ask_push_hooks(
        &self,
        remote: &str,
        base: &str,
        tip: &str,
        ready: Option<Worktree>,
    ) -> Result<()> {
        let repository = &self.repository;
        let hooks = repository.with(Right::GitBranch, |it| Ok(find::of(it, &find::PUSH))).await?;
        if hooks.is_empty() {
            return Ok(());
        }
        let checkout = match ready {
            Some(ready) if repository.head(&ready).await? == tip => ready,
            Some(_) => {
                return Err(Error::Conflict(format!("{} has moved; finish again", self.name)));
            }
            None => repository.checkout(tip).await?,
        };
        let (branch, base, to) =
            (self.name.clone(), format!("refs/heads/{base}"), remote.to_owned());
        let prepare = move |session: &Session, slot: &mut Slot, tip: Commit| {
            let own = session.repo.find_reference(&base)?.peel_to_tree()?;
            session.restore_hook_files(slot, &own, &find::in_checkout(session))?;
            let private =
                private::git_dir(session, slot, Some(branch.clone()), tip.id(), tip.tree_id())?;
            let pushed = found(session.repo.refname_to_id(&format!("refs/remotes/{to}/{branch}")))?;
            let (name, pushed) = (branch.reference(), pushed.unwrap_or(Oid::ZERO_SHA1));
            let address = |key| session.settings.get(&format!("remote.{to}.{key}"));
            let url = address("pushurl").or(address("url")).unwrap_or_default();
            let update = format!("{name} {} {name} {pushed}\n", tip.id());
            Ok((private, without_url_credentials(url).into_owned(), update))
        };
        let (private, url, update) = repository.change(&checkout, tip, prepare).await?;
        for hook in hooks {
            let process =
                hook.process(checkout.root(), private.path(), &[remote.as_ref(), url.as_ref()]);
            // Git LFS's hook has no network here. The host pushes those objects itself.
            let process = process.stdin(update.clone()).env("GIT_LFS_SKIP_PUSH", "1");
            let output = repository.sandbox.run(&checkout.site(), process).await?;
            if !output.status.success() {
                return Err(Error::Conflict(format!(
                    "nothing was pushed, since {}\nMend that, or push {} yourself.",
                    hook.refusal(&output),
                    self.name
                )));
            }
        }
        Ok(())
    }
}
