//! The four traits, on the host's interfaces.

use std::cell::{OnceCell, RefCell};

use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::host::state::Scope;
use deepwork_sdk::host::types::Usage;
use deepwork_sdk::host::{git, kanban, log, plans, runs, tasks, user};
use deepwork_sdk::ids::{BranchName, CommitId, Key};
use deepwork_sdk::jobs::{Cost, Outcome};
use deepwork_sdk::{Error, Result, Task};

use super::ticket::{Edit, StateDocument, Ticket};
use super::traits::{Git, Kanban, Tasks, User};
use super::types::{
    Branch, ChildId, Ending, FinishChoice, Origin, Picked, Request, Role, Spawn, Workdir,
};

pub struct Adapter {
    run: runs::Run,
    repository: Option<git::Repository>,
    opened: OnceCell<OpenRun>,
    /// By their ids, until they have ended.
    children: RefCell<Vec<Option<tasks::Child>>>,
    /// From the user's answer until it is carried out.
    consent: RefCell<Option<user::Consent>>,
    kept: RefCell<Option<Worktree>>,
}

struct OpenRun {
    board: kanban::Board,
    scope: Scope,
}

impl Adapter {
    pub fn new(task: &Task) -> Result<Self> {
        let (opened, children, consent, kept) = Default::default();
        let (run, repository) = (runs::current()?, task.repository());
        Ok(Self { run, repository, opened, children, consent, kept })
    }

    fn opened(&self) -> Result<&OpenRun> {
        self.opened.get().ok_or_else(|| Error::Invalid("the run is not open".into()))
    }

    fn handle(&self, key: Key) -> Result<kanban::Ticket> {
        self.opened()?.board.get(&key.to_string())
    }

    fn repository(&self) -> Result<&git::Repository> {
        self.repository.as_ref().ok_or_else(|| Error::NotFound("there is no repository".into()))
    }

    fn consent(&self) -> Result<user::Consent> {
        self.consent.take().ok_or_else(|| Error::Denied("the user has not been asked".into()))
    }

    fn branch(&self, branch: Branch) -> Result<git::Branch> {
        match branch {
            // The words only count for a branch that has no name yet.
            Branch::Run => self.run.claim_branch(""),
            Branch::Side(suffix) => self.run.side_branch(suffix),
        }
    }

    fn run_worktree(&self) -> Result<Worktree> {
        self.branch(Branch::Run)?.worktree()
    }

    fn encode(&self, edit: Edit) -> Result<kanban::Edit> {
        let encoded = kanban::Edit::new();
        edit.id.inspect(|id| encoded.item(id));
        edit.title.inspect(|title| encoded.title(title));
        edit.description.inspect(|description| encoded.description(description));
        edit.assignee.inspect(|assignee| encoded.assignee(assignee));
        edit.project.inspect(|project| encoded.project(project));
        edit.release.inspect(|release| encoded.release(release));
        edit.expect.inspect(|lane| encoded.expect_lane(*lane));
        if let Some((lane, outcome)) = edit.position {
            encoded.lane(lane);
            encoded.outcome(outcome.as_ref().map(Outcome::name));
        }
        match edit.pending {
            Some(true) => encoded.add_label("pending"),
            Some(false) => encoded.remove_label("pending"),
            None => {}
        }
        edit.comments.iter().for_each(|comment| encoded.comment(comment));
        if let Some((name, json)) = edit.state {
            encoded.put_state(&self.opened()?.scope, &name, &json);
        }
        Ok(encoded)
    }
}

fn decode(fields: &kanban::Fields) -> Result<Ticket> {
    Ok(Ticket {
        key: fields.key().parse()?,
        id: fields.item().unwrap_or_default(),
        title: fields.title(),
        description: fields.description(),
        lane: fields.lane(),
        outcome: fields.outcome().and_then(|label| label.parse().ok()),
        assignee: fields.assignee().unwrap_or_default(),
        parent: fields.parent().and_then(|key| key.parse().ok()),
        deleted: fields.deleted(),
    })
}

fn found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::NotFound(_)) => Ok(None),
        result => result.map(Some),
    }
}

impl Kanban for Adapter {
    fn open(&self, edit: Edit) -> Result<Key> {
        let ticket = self.run.open(self.encode(edit)?)?;
        let handles = OpenRun { board: self.run.board()?, scope: self.run.scope()? };
        self.opened.get_or_init(|| handles);
        ticket.read()?.key().parse()
    }

    fn items(&self) -> Result<Vec<Ticket>> {
        self.opened()?.board.items()?.into_iter().map(|fields| decode(&fields)).collect()
    }

    fn ticket(&self, key: Key) -> Result<Option<Ticket>> {
        found(self.handle(key))?.map(|ticket| decode(&ticket.read()?)).transpose()
    }

    fn requirements(&self, key: Key) -> Result<Vec<String>> {
        let comments = self.handle(key)?.comments()?.into_iter();
        Ok(comments.filter(|comment| !comment.automatic).map(|comment| comment.body).collect())
    }

    fn create(&self, edit: Edit) -> Result<Key> {
        self.opened()?.board.create(self.encode(edit)?)?.read()?.key().parse()
    }

    fn apply(&self, key: Key, edit: Edit) -> Result<()> {
        self.handle(key)?.apply(self.encode(edit)?)
    }

    fn load(&self, name: &str) -> Result<Option<String>> {
        Ok(self.opened()?.scope.get(name)?.map(|document| document.value))
    }

    fn store(&self, (name, json): StateDocument) -> Result<()> {
        self.opened()?.scope.put(&name, &json)
    }

    fn log_step(&self, key: Key, step: &str, skipped: Option<&str>) -> Result<()> {
        let (status, detail) = match skipped {
            Some(why) => ("SKIPPED", format!("NOT_APPLICABLE: {why}")),
            None => ("EXECUTED", "PASS".into()),
        };
        self.run.log_step(&self.handle(key)?, step, status, &detail)
    }

    fn gate_evidence(&self, key: Key, json: &str) -> Result<()> {
        self.run.evidence(&self.handle(key)?, "gate", json);
        Ok(())
    }
}

impl Git for Adapter {
    fn origin(&self) -> Option<Origin> {
        let origin = self.run.origin()?;
        let (branch, commit) = (origin.branch().map(BranchName), origin.commit().map(CommitId));
        Some(Origin { branch, commit, dirty: origin.dirty() })
    }

    fn check_repository(&self) -> Result<()> {
        self.run.check_repository()
    }

    fn claim(&self, words: &str) -> Result<BranchName> {
        Ok(BranchName(self.run.claim_branch(words)?.name()))
    }

    fn side_branches(&self) -> Result<Vec<String>> {
        self.run.side_branches()
    }

    fn tip(&self, branch: Branch) -> Result<Option<CommitId>> {
        found(self.branch(branch)?.tip().map(CommitId))
    }

    fn move_to(&self, branch: Branch, expected: Option<&CommitId>, to: &CommitId) -> Result<()> {
        self.branch(branch)?.move_to(expected.map(|commit| &**commit), to)
    }

    fn close(&self, suffix: &str) -> Result<()> {
        self.run.side_branch(suffix)?.close()
    }

    fn delete(&self, suffix: &str) -> Result<()> {
        found(self.run.side_branch(suffix)?.delete()).map(drop)
    }

    fn has_hooks(&self) -> Result<bool> {
        self.repository()?.has_hooks()
    }

    fn has_push_hooks(&self) -> Result<bool> {
        self.repository()?.has_push_hooks()
    }

    fn resolve(&self, revision: &str) -> Result<Option<CommitId>> {
        found(self.repository()?.resolve(revision).map(CommitId))
    }

    fn tree(&self, commit: &CommitId) -> Result<String> {
        self.repository()?.tree(commit)
    }

    fn message(&self, commit: &CommitId) -> Result<String> {
        self.repository()?.message(commit)
    }

    fn log(&self, base: &CommitId, head: &CommitId) -> Result<Vec<CommitId>> {
        Ok(self.repository()?.log(base, head)?.into_iter().map(CommitId).collect())
    }

    fn parents(&self, commit: &CommitId) -> Result<Vec<CommitId>> {
        Ok(self.repository()?.parents(commit)?.into_iter().map(CommitId).collect())
    }

    fn merge_base(&self, one: &CommitId, other: &CommitId) -> Result<CommitId> {
        self.repository()?.merge_base(one, other).map(CommitId)
    }

    fn changed_paths(&self, base: &CommitId, head: &CommitId) -> Result<Vec<String>> {
        Ok(self.repository()?.changes(base, head)?.into_iter().map(|change| change.path).collect())
    }

    fn pick(&self, base: &CommitId, head: &CommitId, onto: &CommitId) -> Result<Picked> {
        Ok(match self.repository()?.pick(base, head, onto)? {
            git::Picked::Clean(commit) => Ok(CommitId(commit)),
            git::Picked::Conflicts(paths) => Err(paths),
        })
    }

    fn compose(
        &self,
        parent: &CommitId,
        source: &CommitId,
        paths: &[String],
        message: &str,
    ) -> Result<CommitId> {
        let file = |path: &String| (path.clone(), git::Source::TakenFrom(source.to_string()));
        let files: Vec<_> = paths.iter().map(file).collect();
        self.repository()?.compose(parent, &files, message).map(CommitId)
    }

    fn make_worktree(&self) -> Result<String> {
        Ok(self.run_worktree()?.path())
    }

    fn snapshot(&self, parent: &CommitId, message: &str) -> Result<CommitId> {
        self.repository()?.snapshot(&self.run_worktree()?, parent, message).map(CommitId)
    }

    fn restore(&self, commit: &CommitId, paths: &[String]) -> Result<()> {
        self.repository()?.restore(&self.run_worktree()?, commit, paths)
    }

    fn reset(&self, tip: &CommitId) -> Result<()> {
        self.repository()?.reset(&self.run_worktree()?, tip)
    }

    fn draft_merge(&self, message: &str) -> Result<(CommitId, CommitId)> {
        self.run.draft_merge(message).map(|(base, merge)| (CommitId(base), CommitId(merge)))
    }
}

impl Tasks for Adapter {
    fn spawn(&self, spawn: Spawn) -> Result<ChildId> {
        let encoded = tasks::Spawn::new(spawn.role.as_ref(), &spawn.input);
        if spawn.role == Role::BuiltInLead {
            encoded.built_in();
        }
        let worktree = match spawn.workdir {
            Workdir::Own => None,
            Workdir::Kept => self.kept.take(),
            Workdir::Folder => Some(self.run.folder()?),
            Workdir::Worktree(branch) => Some(self.branch(branch)?.worktree()?),
            Workdir::Checkout(at) | Workdir::ToKeep(at) => Some(self.repository()?.checkout(at)?),
        };
        if let Some(worktree) = worktree {
            let read_only = spawn.read_only.then(|| worktree.read_only());
            encoded.worktree(read_only.as_ref().unwrap_or(&worktree));
            if let Workdir::ToKeep(_) = spawn.workdir {
                self.kept.replace(Some(worktree));
            }
        }
        encoded.ticket(&self.handle(spawn.ticket)?);
        encoded.scope(&self.opened()?.scope.child(&spawn.ticket.to_string())?);
        spawn.deadline_ms.inspect(|deadline_ms| encoded.deadline_ms(*deadline_ms));
        if let Some(name) = &spawn.record_as {
            encoded.record_ending(&self.opened()?.scope, name);
        }
        let mut children = self.children.borrow_mut();
        children.push(Some(tasks::Spawn::start(encoded)?));
        Ok(ChildId(children.len() - 1))
    }

    fn wait(&self, ids: &[ChildId], timeout_ms: u64) -> Option<(ChildId, Ending)> {
        let mut children = self.children.borrow_mut();
        let handles: Option<Vec<_>> = ids.iter().map(|id| children[id.0].as_ref()).collect();
        let id = ids[tasks::wait(&handles?, timeout_ms)? as usize];
        let child = children[id.0].take()?;
        Some((id, child.ending().unwrap_or_else(|| child.stop())))
    }

    fn barrier(&self, names: &[String], timeout_ms: u64) -> Result<()> {
        self.opened()?.scope.barrier(names, timeout_ms).map(drop)
    }

    fn stop(&self, id: ChildId) -> Ending {
        self.children.borrow_mut()[id.0].take().map_or(Ending::Stopped, |child| child.stop())
    }

    fn cost(&self) -> Result<Cost> {
        let Usage { usd, complete, input_tokens, output_tokens, .. } = self.run.usage()?;
        Ok(Cost { usd, complete, input_tokens, output_tokens, ..Cost::default() })
    }

    fn itemised_cost(&self) -> Result<Cost> {
        Ok(serde_json::from_str(&self.run.cost()?)?)
    }

    fn paused_ms(&self) -> u64 {
        self.run.paused_ms()
    }

    fn refused_hosts(&self) -> Vec<String> {
        self.run.refused_hosts()
    }

    fn check_plan(&self, json: &str, known: &[String]) -> Result<String, Vec<String>> {
        plans::check(json, known)
    }
}

impl User for Adapter {
    fn say(&self, line: &str) {
        log::say(line);
    }

    fn ask(&self, question: &str, options: &[String]) -> Result<Option<String>> {
        user::ask(question, options)
    }

    fn stop_requested(&self) -> bool {
        self.run.stop_requested()
    }

    fn replans(&self, after: u64) -> Result<Vec<Request>> {
        self.run.replans(after)
    }

    fn notify(&self, text: &str) -> Result<()> {
        user::notify(text)
    }

    fn ask_to_finish(&self, summary: &str) -> Result<Option<FinishChoice>> {
        let Some(consent) = user::ask_to_finish(summary)? else { return Ok(None) };
        let choice = consent.choice().parse().unwrap_or(FinishChoice::Keep);
        self.consent.replace(Some(consent));
        Ok(Some(choice))
    }

    fn merge(&self, draft: &CommitId) -> Result<()> {
        self.run.merge_draft(self.consent()?, draft)
    }

    fn publish(&self, title: &str, body: &str) -> Result<String> {
        match self.kept.take() {
            Some(checkout) => self.run.publish_from(self.consent()?, title, body, &checkout),
            None => self.run.publish(self.consent()?, title, body),
        }
    }

    fn discard(&self) -> Result<()> {
        self.run.discard(self.consent()?)
    }
}
