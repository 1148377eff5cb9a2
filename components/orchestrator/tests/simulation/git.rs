//! A repository whose commits have one parent, and whose files conflict as wholes.

use std::collections::{BTreeMap, BTreeSet};

use deepwork_orchestrator::host::{Branch, Git, Origin, Picked};
use deepwork_sdk::ids::{BranchName, CommitId, Key};
use deepwork_sdk::{Error, Result};

use crate::invariants;
use crate::world::Sim;

/// Each file's lines, by its path.
pub type Tree = BTreeMap<String, Vec<String>>;

/// The run branch, among the side branches' suffixes.
pub const RUN_BRANCH: &str = "";

struct Commit {
    parent: Option<CommitId>,
    tree: Tree,
    message: String,
}

/// A commit's id is its index.
#[derive(Default)]
pub struct Repository {
    commits: Vec<Commit>,
    pub branches: BTreeMap<String, CommitId>,
    pub worktrees: BTreeMap<String, Tree>,
    /// The commits whose tests have passed on that very tree.
    pub proved: BTreeSet<CommitId>,
    /// Those on which the suite has shown nothing new.
    pub tested: BTreeSet<CommitId>,
}

pub fn name(branch: Branch<'_>) -> &str {
    match branch {
        Branch::Run => RUN_BRANCH,
        Branch::Side(suffix) => suffix,
    }
}

/// Makes `paths` of `tree` what they are in `source`.
pub fn take<'a>(tree: &mut Tree, source: &Tree, paths: impl IntoIterator<Item = &'a String>) {
    for path in paths {
        match source.get(path) {
            Some(lines) => tree.insert(path.clone(), lines.clone()),
            None => tree.remove(path),
        };
    }
}

fn differing(one: &Tree, other: &Tree) -> Vec<String> {
    let paths: BTreeSet<_> = one.keys().chain(other.keys()).collect();
    paths.into_iter().filter(|path| one.get(*path) != other.get(*path)).cloned().collect()
}

impl Repository {
    pub fn new() -> Self {
        let first = Commit { parent: None, tree: Tree::new(), message: "base".into() };
        Self { commits: vec![first], ..Self::default() }
    }

    fn get(&self, commit: &str) -> &Commit {
        &self.commits[commit.parse::<usize>().unwrap()]
    }

    pub fn tree(&self, commit: &str) -> &Tree {
        &self.get(commit).tree
    }

    pub fn commit(&mut self, parent: &CommitId, tree: Tree, message: &str) -> CommitId {
        self.commits.push(Commit { parent: Some(parent.clone()), tree, message: message.into() });
        CommitId((self.commits.len() - 1).to_string())
    }

    /// The commit and its ancestors, newest first.
    fn history<'a>(&'a self, commit: &'a CommitId) -> impl Iterator<Item = &'a CommitId> {
        std::iter::successors(Some(commit), |commit| self.get(commit).parent.as_ref())
    }

    /// The commits of `head` that come after `base`, oldest first.
    pub fn since(&self, base: &CommitId, head: &CommitId) -> Vec<CommitId> {
        assert!(self.history(head).any(|commit| commit == base), "{head} is not after {base}");
        let mut commits: Vec<_> =
            self.history(head).take_while(|commit| *commit != base).cloned().collect();
        commits.reverse();
        commits
    }

    pub fn message(&self, commit: &str) -> &str {
        &self.get(commit).message
    }

    /// How many of the commits up to `tip` are this ticket's.
    pub fn landings_in(&self, tip: &CommitId, key: Key) -> usize {
        self.history(tip).filter(|commit| self.get(commit).message == key.to_string()).count()
    }

    pub fn landings(&self, key: Key) -> usize {
        self.branches.get(RUN_BRANCH).map_or(0, |tip| self.landings_in(tip, key))
    }

    pub fn worktree(&mut self, branch: &str) -> &mut Tree {
        let checked_out = self.tree(&self.branches[branch]).clone();
        self.worktrees.entry(branch.into()).or_insert(checked_out)
    }
}

impl Git for Sim {
    fn origin(&self) -> Option<Origin> {
        let (branch, commit) = (Some(BranchName("trunk".into())), Some(CommitId("0".into())));
        Some(Origin { branch, commit, dirty: false })
    }

    fn check_repository(&self) -> Result<()> {
        Ok(())
    }

    fn claim(&self, _words: &str) -> Result<BranchName> {
        self.call().map(|_| BranchName("deepwork/run".into()))
    }

    fn side_branches(&self) -> Result<Vec<String>> {
        Ok(self.call()?.git.branches.keys().filter(|name| *name != RUN_BRANCH).cloned().collect())
    }

    fn tip(&self, branch: Branch) -> Result<Option<CommitId>> {
        Ok(self.call()?.git.branches.get(name(branch)).cloned())
    }

    fn move_to(&self, branch: Branch, expected: Option<&CommitId>, to: &CommitId) -> Result<()> {
        let mut world = self.call()?;
        world.tell(|| {
            format!("  {branch:?}: {:?} -> {to} {:?}", expected.map(|id| &id.0), world.git.tree(to))
        });
        if world.git.branches.get(name(branch)) != expected {
            return Err(Error::Conflict("the branch has moved".into()));
        }
        if let (Branch::Run, Some(tip)) = (branch, expected) {
            invariants::check_landing(&mut world, tip, to);
        }
        world.git.branches.insert(name(branch).into(), to.clone());
        Ok(())
    }

    fn close(&self, suffix: &str) -> Result<()> {
        let git = &mut self.call()?.git;
        let tip = git.branches[suffix].clone();
        if let Some(files) = git.worktrees.remove(suffix).filter(|files| files != git.tree(&tip)) {
            let kept = git.commit(&tip, files, "uncommitted");
            git.branches.insert(suffix.into(), kept);
        }
        Ok(())
    }

    fn delete(&self, suffix: &str) -> Result<()> {
        let git = &mut self.call()?.git;
        git.branches.remove(suffix);
        git.worktrees.remove(suffix);
        Ok(())
    }

    fn has_hooks(&self) -> Result<bool> {
        Ok(self.call()?.one_in(5))
    }

    fn has_push_hooks(&self) -> Result<bool> {
        self.call().map(|_| false)
    }

    fn resolve(&self, _revision: &str) -> Result<Option<CommitId>> {
        self.call().map(|_| Some(CommitId("0".into())))
    }

    fn tree(&self, commit: &CommitId) -> Result<String> {
        Ok(format!("{:?}", self.call()?.git.tree(commit)))
    }

    fn message(&self, commit: &CommitId) -> Result<String> {
        Ok(self.call()?.git.message(commit).into())
    }

    fn log(&self, base: &CommitId, head: &CommitId) -> Result<Vec<CommitId>> {
        Ok(self.call()?.git.since(base, head))
    }

    fn draft_merge(&self, _message: &str) -> Result<(CommitId, CommitId)> {
        panic!("it drafts a merge that nobody wants")
    }

    fn parents(&self, commit: &CommitId) -> Result<Vec<CommitId>> {
        Ok(self.call()?.git.get(commit).parent.iter().cloned().collect())
    }

    fn merge_base(&self, one: &CommitId, other: &CommitId) -> Result<CommitId> {
        let git = &self.call()?.git;
        let shared =
            git.history(one).find(|commit| git.history(other).any(|known| known == *commit));
        Ok(shared.unwrap().clone())
    }

    fn changed_paths(&self, base: &CommitId, head: &CommitId) -> Result<Vec<String>> {
        let git = &self.call()?.git;
        Ok(differing(git.tree(base), git.tree(head)))
    }

    fn pick(&self, base: &CommitId, head: &CommitId, onto: &CommitId) -> Result<Picked> {
        let mut world = self.call()?;
        let git = &mut world.git;
        let (ours, theirs) =
            (differing(git.tree(base), git.tree(head)), differing(git.tree(base), git.tree(onto)));
        let conflicts: Vec<_> = ours.iter().filter(|path| theirs.contains(path)).cloned().collect();
        if !conflicts.is_empty() {
            world.meet("conflict");
            return Ok(Err(conflicts));
        }
        let (mut tree, message) = (git.tree(onto).clone(), git.get(head).message.clone());
        take(&mut tree, git.tree(head), &ours);
        Ok(Ok(git.commit(onto, tree, &message)))
    }

    fn compose(
        &self,
        parent: &CommitId,
        source: &CommitId,
        paths: &[String],
        message: &str,
    ) -> Result<CommitId> {
        let git = &mut self.call()?.git;
        let mut tree = git.tree(parent).clone();
        take(&mut tree, git.tree(source), paths);
        Ok(git.commit(parent, tree, message))
    }

    fn make_worktree(&self) -> Result<String> {
        self.call()?.git.worktree(RUN_BRANCH);
        Ok("/worktrees/run".into())
    }

    fn snapshot(&self, parent: &CommitId, message: &str) -> Result<CommitId> {
        let git = &mut self.call()?.git;
        let files = git.worktree(RUN_BRANCH).clone();
        Ok(git.commit(parent, files, message))
    }

    fn restore(&self, commit: &CommitId, paths: &[String]) -> Result<()> {
        let git = &mut self.call()?.git;
        let source = git.tree(commit).clone();
        take(git.worktree(RUN_BRANCH), &source, paths);
        Ok(())
    }

    fn reset(&self, tip: &CommitId) -> Result<()> {
        let git = &mut self.call()?.git;
        assert_eq!(git.branches[RUN_BRANCH], *tip);
        *git.worktree(RUN_BRANCH) = git.tree(tip).clone();
        Ok(())
    }
}
