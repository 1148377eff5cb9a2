//! A repository whose commits have one parent, and whose files conflict as wholes.

use std::collections::{BTreeMap, BTreeSet};

use deepwork_orchestrator::effects::{Branch, Branches, Origin, Picked};
use deepwork_sdk::{Error, Result};

use crate::invariants;
use crate::world::Sim;

/// Each file's lines, by its path.
pub type Tree = BTreeMap<String, Vec<String>>;

/// The run branch, among the side branches' suffixes.
pub const RUN_BRANCH: &str = "";

struct Commit {
    parent: Option<String>,
    tree: Tree,
    message: String,
}

/// A commit's id is its index.
#[derive(Default)]
pub struct Git {
    commits: Vec<Commit>,
    pub branches: BTreeMap<String, String>,
    pub worktrees: BTreeMap<String, Tree>,
    /// The commits whose tests have passed on that very tree.
    pub proved: BTreeSet<String>,
    /// Those on which the suite has shown nothing new.
    pub tested: BTreeSet<String>,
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

impl Git {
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

    pub fn commit(&mut self, parent: &str, tree: Tree, message: &str) -> String {
        self.commits.push(Commit { parent: Some(parent.into()), tree, message: message.into() });
        (self.commits.len() - 1).to_string()
    }

    /// The commit and its ancestors, newest first.
    fn history<'a>(&'a self, commit: &'a str) -> impl Iterator<Item = &'a str> {
        std::iter::successors(Some(commit), |commit| self.get(commit).parent.as_deref())
    }

    /// The commits of `head` that come after `base`, oldest first.
    pub fn since(&self, base: &str, head: &str) -> Vec<String> {
        assert!(self.history(head).any(|commit| commit == base), "{head} is not after {base}");
        let mut commits: Vec<_> =
            self.history(head).take_while(|commit| *commit != base).map(String::from).collect();
        commits.reverse();
        commits
    }

    pub fn message(&self, commit: &str) -> &str {
        &self.get(commit).message
    }

    /// How many of the commits up to `tip` are this ticket's.
    pub fn landings_in(&self, tip: &str, key: &str) -> usize {
        self.history(tip).filter(|commit| self.get(commit).message == key).count()
    }

    pub fn landings(&self, key: &str) -> usize {
        self.branches.get(RUN_BRANCH).map_or(0, |tip| self.landings_in(tip, key))
    }

    pub fn worktree(&mut self, branch: &str) -> &mut Tree {
        let checked_out = self.tree(&self.branches[branch]).clone();
        self.worktrees.entry(branch.into()).or_insert(checked_out)
    }
}

impl Branches for Sim {
    fn origin(&self) -> Option<Origin> {
        Some(Origin { branch: Some("trunk".into()), commit: Some("0".into()), dirty: false })
    }

    fn check_repository(&self) -> Result<()> {
        Ok(())
    }

    fn claim(&self, _words: &str) -> Result<String> {
        self.call().map(|_| "deepwork/run".into())
    }

    fn side_branches(&self) -> Result<Vec<String>> {
        Ok(self.call()?.git.branches.keys().filter(|name| *name != RUN_BRANCH).cloned().collect())
    }

    fn tip(&self, branch: Branch<'_>) -> Result<Option<String>> {
        Ok(self.call()?.git.branches.get(name(branch)).cloned())
    }

    fn move_to(&self, branch: Branch<'_>, expected: Option<&str>, to: &str) -> Result<()> {
        let mut world = self.call()?;
        world.tell(|| format!("  {branch:?}: {expected:?} -> {to} {:?}", world.git.tree(to)));
        if world.git.branches.get(name(branch)).map(String::as_str) != expected {
            return Err(Error::Conflict("the branch has moved".into()));
        }
        if let (Branch::Run, Some(tip)) = (branch, expected) {
            invariants::check_landing(&mut world, tip, to);
        }
        world.git.branches.insert(name(branch).into(), to.into());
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

    fn resolve(&self, _revision: &str) -> Result<Option<String>> {
        self.call().map(|_| Some("0".into()))
    }

    fn tree(&self, commit: &str) -> Result<String> {
        Ok(format!("{:?}", self.call()?.git.tree(commit)))
    }

    fn message(&self, commit: &str) -> Result<String> {
        Ok(self.call()?.git.message(commit).into())
    }

    fn log(&self, base: &str, head: &str) -> Result<Vec<String>> {
        Ok(self.call()?.git.since(base, head))
    }

    fn draft_merge(&self, _message: &str) -> Result<(String, String)> {
        panic!("it drafts a merge that nobody wants")
    }

    fn parents(&self, commit: &str) -> Result<Vec<String>> {
        Ok(self.call()?.git.get(commit).parent.iter().cloned().collect())
    }

    fn merge_base(&self, one: &str, other: &str) -> Result<String> {
        let git = &self.call()?.git;
        let shared =
            git.history(one).find(|commit| git.history(other).any(|known| known == *commit));
        Ok(shared.unwrap().into())
    }

    fn changed_paths(&self, base: &str, head: &str) -> Result<Vec<String>> {
        let git = &self.call()?.git;
        Ok(differing(git.tree(base), git.tree(head)))
    }

    fn pick(&self, base: &str, head: &str, onto: &str) -> Result<Picked> {
        let mut world = self.call()?;
        let git = &mut world.git;
        let (ours, theirs) =
            (differing(git.tree(base), git.tree(head)), differing(git.tree(base), git.tree(onto)));
        let conflicts: Vec<_> = ours.iter().filter(|path| theirs.contains(path)).cloned().collect();
        if !conflicts.is_empty() {
            world.meet("conflict");
            return Ok(Picked::Conflicts(conflicts));
        }
        let (mut tree, message) = (git.tree(onto).clone(), git.get(head).message.clone());
        take(&mut tree, git.tree(head), &ours);
        Ok(Picked::Clean(git.commit(onto, tree, &message)))
    }

    fn compose(
        &self,
        parent: &str,
        source: &str,
        paths: &[String],
        message: &str,
    ) -> Result<String> {
        let git = &mut self.call()?.git;
        let mut tree = git.tree(parent).clone();
        take(&mut tree, git.tree(source), paths);
        Ok(git.commit(parent, tree, message))
    }

    fn make_worktree(&self) -> Result<()> {
        self.call()?.git.worktree(RUN_BRANCH);
        Ok(())
    }

    fn snapshot(&self, parent: &str, message: &str) -> Result<String> {
        let git = &mut self.call()?.git;
        let files = git.worktree(RUN_BRANCH).clone();
        Ok(git.commit(parent, files, message))
    }

    fn restore(&self, commit: &str, paths: &[String]) -> Result<()> {
        let git = &mut self.call()?.git;
        let source = git.tree(commit).clone();
        take(git.worktree(RUN_BRANCH), &source, paths);
        Ok(())
    }

    fn reset(&self, tip: &str) -> Result<()> {
        let git = &mut self.call()?.git;
        assert_eq!(git.branches[RUN_BRANCH], tip);
        *git.worktree(RUN_BRANCH) = git.tree(tip).clone();
        Ok(())
    }
}
