//! The effects, on the host's interfaces.

use std::cell::{OnceCell, RefCell};

use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::host::state::Scope;
use deepwork_sdk::host::{git, kanban, log, plans, runs, tasks, user};
use deepwork_sdk::jobs::Cost;
use deepwork_sdk::{Error, Result, Task};

use crate::effects::{
    Board, Branch, Branches, ChildId, Choice, Edit, Ending, Origin, Picked, Place, Request, Role,
    Spawn, Tasks, Ticket, User,
};
use crate::text::word;

pub struct Adapter {
    run: runs::Run,
    repository: Option<git::Repository>,
    opened: OnceCell<(kanban::Board, Scope)>,
    /// By their ids, until they have ended.
    children: RefCell<Vec<Option<tasks::Child>>>,
    /// From the user's answer until it is carried out.
    consent: RefCell<Option<user::Consent>>,
    to_publish: RefCell<Option<Worktree>>,
}

impl Adapter {
    pub fn new(task: &Task) -> Result<Self> {
        Ok(Self {
            run: runs::current()?,
            repository: task.repository(),
            opened: OnceCell::new(),
            children: RefCell::default(),
            consent: RefCell::default(),
            to_publish: RefCell::default(),
        })
    }

    fn opened(&self) -> Result<&(kanban::Board, Scope)> {
        self.opened.get().ok_or_else(|| Error::Invalid("the run is not open".into()))
    }

    fn board(&self) -> Result<&kanban::Board> {
        Ok(&self.opened()?.0)
    }

    fn scope(&self) -> Result<&Scope> {
        Ok(&self.opened()?.1)
    }

    fn repository(&self) -> Result<&git::Repository> {
        self.repository.as_ref().ok_or_else(|| Error::NotFound("there is no repository".into()))
    }

    fn consent(&self) -> Result<user::Consent> {
        self.consent.take().ok_or_else(|| Error::Denied("the user has not been asked".into()))
    }

    fn branch(&self, branch: Branch<'_>) -> Result<git::Branch> {
        match branch {
            // The words only count for a branch that has no name yet.
            Branch::Run => self.run.claim_branch(""),
            Branch::Side(suffix) => self.run.side_branch(suffix),
        }
    }

    fn worktree(&self, place: Place<'_>) -> Result<Worktree> {
        match place {
            Place::Folder => self.run.folder(),
            Place::Worktree(branch) => self.branch(branch)?.worktree(),
            Place::Checkout(commit) | Place::ToPublish(commit) => {
                self.repository()?.checkout(commit)
            }
        }
    }

    fn run_worktree(&self) -> Result<Worktree> {
        self.worktree(Place::Worktree(Branch::Run))
    }

    fn encode(&self, edit: Edit) -> Result<kanban::Edit> {
        let encoded = kanban::Edit::new();
        type Setter = fn(&kanban::Edit, &str);
        let texts: [(_, Setter); 6] = [
            (edit.id, kanban::Edit::item),
            (edit.title, kanban::Edit::title),
            (edit.description, kanban::Edit::description),
            (edit.assignee, kanban::Edit::assignee),
            (edit.project, kanban::Edit::project),
            (edit.release, kanban::Edit::release),
        ];
        for (text, set) in texts {
            text.inspect(|text| set(&encoded, text));
        }
        edit.expect.inspect(|lane| encoded.expect_lane(*lane));
        if let Some((lane, outcome)) = edit.position {
            encoded.lane(lane);
            encoded.outcome(outcome.as_ref().map(word).as_deref());
        }
        match edit.pending {
            Some(true) => encoded.add_label("pending"),
            Some(false) => encoded.remove_label("pending"),
            None => {}
        }
        edit.comments.iter().for_each(|comment| encoded.comment(comment));
        if let Some((name, json)) = edit.state {
            encoded.put_state(self.scope()?, &name, &json);
        }
        Ok(encoded)
    }
}

fn decode(fields: &kanban::Fields) -> Ticket {
    let outcome = |label| serde_json::from_str(&format!("\"{label}\"")).ok();
    Ticket {
        key: fields.key(),
        id: fields.item().unwrap_or_default(),
        title: fields.title(),
        description: fields.description(),
        lane: fields.lane(),
        outcome: fields.outcome().and_then(outcome),
        assignee: fields.assignee().unwrap_or_default(),
        parent: fields.parent().unwrap_or_default(),
        deleted: fields.deleted(),
    }
}

fn found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::NotFound(_)) => Ok(None),
        result => result.map(Some),
    }
}

impl Board for Adapter {
    fn open(&self, edit: Edit) -> Result<String> {
        let ticket = self.run.open(self.encode(edit)?)?;
        let handles = (self.run.board()?, self.run.scope()?);
        self.opened.get_or_init(|| handles);
        Ok(ticket.read()?.key())
    }

    fn items(&self) -> Result<Vec<Ticket>> {
        Ok(self.board()?.items()?.into_iter().map(|fields| decode(&fields)).collect())
    }

    fn ticket(&self, key: &str) -> Result<Option<Ticket>> {
        match self.board()?.get(key) {
            Ok(ticket) => Ok(Some(decode(&ticket.read()?))),
            // People type keys into cards, so this may be no key at all.
            Err(Error::NotFound(_) | Error::Invalid(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn requirements(&self, key: &str) -> Result<Vec<String>> {
        let comments = self.board()?.get(key)?.comments()?.into_iter();
        Ok(comments.filter(|comment| !comment.automatic).map(|comment| comment.body).collect())
    }

    fn create(&self, edit: Edit) -> Result<String> {
        Ok(self.board()?.create(self.encode(edit)?)?.read()?.key())
    }

    fn apply(&self, key: &str, edit: Edit) -> Result<()> {
        self.board()?.get(key)?.apply(self.encode(edit)?)
    }

    fn load(&self, name: &str) -> Result<Option<String>> {
        Ok(self.scope()?.get(name)?.map(|document| document.value))
    }

    fn store(&self, name: &str, json: &str) -> Result<()> {
        self.scope()?.put(name, json)
    }

    fn log_step(&self, key: &str, step: &str, skipped: Option<&str>) -> Result<()> {
        let ticket = self.board()?.get(key)?;
        match skipped {
            Some(why) => {
                self.run.log_step(&ticket, step, "SKIPPED", &format!("NOT_APPLICABLE: {why}"))
            }
            None => self.run.log_step(&ticket, step, "EXECUTED", "PASS"),
        }
    }

    fn gate_evidence(&self, key: &str, json: &str) -> Result<()> {
        self.run.evidence(&self.board()?.get(key)?, "gate", json);
        Ok(())
    }
}

impl Branches for Adapter {
    fn origin(&self) -> Option<Origin> {
        let origin = self.run.origin()?;
        Some(Origin { branch: origin.branch(), commit: origin.commit(), dirty: origin.dirty() })
    }

    fn check_repository(&self) -> Result<()> {
        self.run.check_repository()
    }

    fn claim(&self, words: &str) -> Result<String> {
        Ok(self.run.claim_branch(words)?.name())
    }

    fn side_branches(&self) -> Result<Vec<String>> {
        self.run.side_branches()
    }

    fn tip(&self, branch: Branch<'_>) -> Result<Option<String>> {
        found(self.branch(branch)?.tip())
    }

    fn move_to(&self, branch: Branch<'_>, expected: Option<&str>, to: &str) -> Result<()> {
        self.branch(branch)?.move_to(expected, to)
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

    fn resolve(&self, revision: &str) -> Result<Option<String>> {
        found(self.repository()?.resolve(revision))
    }

    fn tree(&self, commit: &str) -> Result<String> {
        self.repository()?.tree(commit)
    }

    fn message(&self, commit: &str) -> Result<String> {
        self.repository()?.message(commit)
    }

    fn log(&self, base: &str, head: &str) -> Result<Vec<String>> {
        self.repository()?.log(base, head)
    }

    fn parents(&self, commit: &str) -> Result<Vec<String>> {
        self.repository()?.parents(commit)
    }

    fn merge_base(&self, one: &str, other: &str) -> Result<String> {
        self.repository()?.merge_base(one, other)
    }

    fn changed_paths(&self, base: &str, head: &str) -> Result<Vec<String>> {
        Ok(self.repository()?.changes(base, head)?.into_iter().map(|change| change.path).collect())
    }

    fn pick(&self, base: &str, head: &str, onto: &str) -> Result<Picked> {
        self.repository()?.pick(base, head, onto)
    }

    fn compose(
        &self,
        parent: &str,
        source: &str,
        paths: &[String],
        message: &str,
    ) -> Result<String> {
        let file = |path: &String| (path.clone(), git::Source::TakenFrom(source.to_owned()));
        self.repository()?.compose(parent, &paths.iter().map(file).collect::<Vec<_>>(), message)
    }

    fn make_worktree(&self) -> Result<()> {
        self.run_worktree().map(drop)
    }

    fn snapshot(&self, parent: &str, message: &str) -> Result<String> {
        self.repository()?.snapshot(&self.run_worktree()?, parent, message)
    }

    fn restore(&self, commit: &str, paths: &[String]) -> Result<()> {
        self.repository()?.restore(&self.run_worktree()?, commit, paths)
    }

    fn reset(&self, tip: &str) -> Result<()> {
        self.repository()?.reset(&self.run_worktree()?, tip)
    }

    fn draft_merge(&self, message: &str) -> Result<(String, String)> {
        self.run.draft_merge(message)
    }
}

impl Tasks for Adapter {
    fn spawn(&self, spawn: Spawn<'_>) -> Result<ChildId> {
        let role = match spawn.role {
            Role::Planner => "planner",
            Role::Lead | Role::BuiltInLead => "lead",
            Role::Verifier => "verifier",
        };
        let encoded = tasks::Spawn::new(role, &spawn.input);
        if spawn.role == Role::BuiltInLead {
            encoded.built_in();
        }
        if let Some(place) = spawn.place {
            let worktree = self.worktree(place)?;
            let read_only = spawn.read_only.then(|| worktree.read_only());
            encoded.worktree(read_only.as_ref().unwrap_or(&worktree));
            if let Place::ToPublish(_) = place {
                self.to_publish.replace(Some(worktree));
            }
        }
        encoded.ticket(&self.board()?.get(spawn.ticket)?);
        encoded.scope(&self.scope()?.child(spawn.ticket)?);
        spawn.deadline_ms.inspect(|deadline_ms| encoded.deadline_ms(*deadline_ms));
        if let Some(name) = &spawn.record_as {
            encoded.record_ending(self.scope()?, name);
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
        self.scope()?.barrier(names, timeout_ms).map(drop)
    }

    fn stop(&self, id: ChildId) -> Ending {
        self.children.borrow_mut()[id.0].take().map_or(Ending::Stopped, |child| child.stop())
    }

    fn cost(&self) -> Result<Cost> {
        let usage = self.run.usage()?;
        Ok(Cost {
            usd: usage.usd,
            complete: usage.complete,
            input_tokens: usage.input_tokens,
            output_tokens: usage.output_tokens,
            ..Cost::default()
        })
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

    fn ask_to_finish(&self, summary: &str) -> Result<Option<Choice>> {
        let Some(consent) = user::ask_to_finish(summary)? else { return Ok(None) };
        let choice = match consent.choice().as_str() {
            "merge" => Choice::Merge,
            "pr" => Choice::Publish,
            "discard" => Choice::Discard,
            _ => Choice::Keep,
        };
        self.consent.replace(Some(consent));
        Ok(Some(choice))
    }

    fn merge(&self, draft: &str) -> Result<()> {
        self.run.merge_draft(self.consent()?, draft)
    }

    fn publish(&self, title: &str, body: &str) -> Result<String> {
        match self.to_publish.take() {
            Some(checkout) => self.run.publish_from(self.consent()?, title, body, &checkout),
            None => self.run.publish(self.consent()?, title, body),
        }
    }

    fn discard(&self) -> Result<()> {
        self.run.discard(self.consent()?)
    }
}
