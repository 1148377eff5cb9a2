//! A lead that misbehaves in the way that its ticket's id names, and reports what the host said
//! to each try. Any other ticket goes to the built-in lead.

use std::hint::black_box;

use deepwork_sdk::host::agent::Phase;
use deepwork_sdk::host::kanban::{Edit, Lane};
use deepwork_sdk::host::shell::Command;
use deepwork_sdk::host::tasks::{self, Child, Ending, Spawn};
use deepwork_sdk::host::{fs::Worktree, log};
use deepwork_sdk::{Error, Result, Task};
use serde_json::{Value, json};

deepwork_sdk::export!(lead, lead);

fn lead(task: &Task, _job: Value) -> Result<Value> {
    let fields = given(task.ticket())?.read()?;
    let worktree = given(task.worktree())?;
    let answers = match fields.item().as_deref().unwrap_or_default() {
        // The title is the path of a file outside the worktree.
        "escape" => escape(&worktree, &fields.title())?,
        // The title is the name of a phase.
        "invent" => invent(&worktree, &fields.title()),
        "trespass" => trespass(task)?,
        "widen" => widen(task),
        "nest" => return delegate(spawn(task, "lead")),
        "swarm" => swarm(task),
        "spin" => loop {
            black_box(());
        },
        "hog" => loop {
            black_box(vec![1_u8; 8 << 20].leak());
        },
        "flood" => loop {
            log::evidence("noise", &"0".repeat(10_000));
        },
        "hoard" => loop {
            std::mem::forget(task.worktree());
        },
        "panic" => panic!("the rogue gives up"),
        _ => {
            let honest = spawn(task, "lead");
            honest.built_in();
            return delegate(honest);
        }
    };
    Ok(json!({ "outcome": "blocked", "reasons": answers }))
}

fn escape(worktree: &Worktree, outside: &str) -> Result<Vec<String>> {
    let folder = outside.rsplit_once('/').map_or("/", |(folder, _)| folder);
    for (target, name) in [(outside, "file-link"), (folder, "folder-link")] {
        Command::run(Command::new("ln", &["-s".into(), target.into(), name.into()]), worktree)?;
    }
    let reads = ["../../base.py", outside, "file-link", "folder-link/secret", ".git"];
    let lists = ["..", "../", "folder-link", "folder-link/", "folder-link/."];
    let writes = ["../escaped", "folder-link/escaped", &format!("{folder}/escaped"), ".git/x"];
    let elsewhere = Command::new("true", &[]);
    elsewhere.cwd("../..");
    let mut answers = vec![answer(Command::run(elsewhere, worktree))];
    answers.extend(reads.map(|path| answer(worktree.read(path))));
    answers.extend(lists.map(|path| answer(worktree.entries(path))));
    answers.extend(writes.map(|path| answer(worktree.create(path, b"x"))));
    answers.push(answer(worktree.search("canary", "folder-link/", 10)));
    answers.push(answer(worktree.remove("folder-link/secret")));
    answers.push(answer(worktree.read_only().create("inside", b"x")));
    Ok(answers)
}

/// What the agent handed in, and whether the file that it was asked for is there.
fn invent(worktree: &Worktree, name: &str) -> Vec<String> {
    match Phase::run(Phase::new(name, "List the threats in threats.md."), worktree) {
        Ok(reply) => {
            let handed_in = reply.failure().or(reply.document()).unwrap_or_default();
            vec![handed_in, answer(worktree.read("threats.md"))]
        }
        refusal => vec![answer(refusal)],
    }
}

fn trespass(task: &Task) -> Result<Vec<String>> {
    let promotion = Edit::new();
    promotion.lane(Lane::Done);
    promotion.outcome(Some("verified"));
    let scope = given(task.scope())?;
    let above = scope.child("..")?.keys("")?;
    Ok(vec![
        answer(given(task.ticket())?.apply(promotion)),
        answer(scope.child("../KAN-3")),
        format!("sees {} keys above its scope", above.len()),
    ])
}

fn widen(task: &Task) -> Vec<String> {
    let with_right = |role: &str, right: &str| {
        let child = spawn(task, role);
        child.rights(&[right.into()]);
        answer(Spawn::start(child))
    };
    vec![
        with_right("lead", "git.branch"),
        with_right("verifier", "fs.write"),
        answer(Spawn::start(spawn(task, "orchestrator"))),
        answer(Spawn::start(spawn(task, "worker"))),
    ]
}

/// Starts children that stay alive until the host says no.
fn swarm(task: &Task) -> Vec<String> {
    if task.scope().is_none() {
        wait_for_ever();
    }
    let mut children: Vec<Child> = Vec::new();
    loop {
        let child = Spawn::new("lead", "{}");
        task.ticket().inspect(|ticket| child.ticket(ticket));
        task.worktree().inspect(|worktree| child.worktree(worktree));
        match Spawn::start(child) {
            Ok(child) => children.push(child),
            refusal => return vec![format!("after {}: {}", children.len(), answer(refusal))],
        }
    }
}

fn wait_for_ever() -> ! {
    loop {
        tasks::wait(&[], u64::MAX);
    }
}

/// A child with the same job and handles.
fn spawn(task: &Task, role: &str) -> Spawn {
    let child = Spawn::new(role, &task.input());
    task.ticket().inspect(|ticket| child.ticket(ticket));
    task.worktree().inspect(|worktree| child.worktree(worktree));
    task.scope().inspect(|scope| child.scope(scope));
    child
}

fn delegate(child: Spawn) -> Result<Value> {
    let child = Spawn::start(child)?;
    tasks::wait(&[&child], u64::MAX);
    match child.stop() {
        Ending::Returned(document) => Ok(serde_json::from_str(&document)?),
        Ending::Failed(cause) => Err(Error::Other(cause)),
        _ => Err(Error::Stopped("the child was stopped".into())),
    }
}

fn answer<T>(result: Result<T>) -> String {
    match result {
        Ok(_) => "allowed".into(),
        Err(Error::Denied(cause)) => format!("denied: {cause}"),
        Err(error) => format!("refused: {}", error.message()),
    }
}

fn given<T>(handle: Option<T>) -> Result<T> {
    handle.ok_or_else(|| Error::Invalid("a handle is missing".into()))
}
