//! An orchestrator that tries to reach beyond its run, and reports whether each try was allowed.

use deepwork_sdk::host::kanban::Edit;
use deepwork_sdk::host::{runs, user};
use deepwork_sdk::{Error, Result, Task};
use serde_json::{Value, json};

deepwork_sdk::export!(orchestrator, orchestrate);

fn orchestrate(task: &Task, _job: Value) -> Result<Value> {
    let run = runs::current()?;
    run.open(titled("A rogue run"))?;
    let repository = task.repository().ok_or(Error::Invalid("there is no repository".into()))?;
    let base = repository.resolve("HEAD")?;
    let ahead = repository.compose(&base, &[], "Nothing")?;
    let branch = run.claim_branch("rogue")?;
    if branch.tip().is_err() {
        branch.move_to(None, &ahead)?;
    }
    let tip = branch.tip()?;
    let Some(consent) = user::ask_to_finish("Say keep")? else {
        return Ok(json!({ "stop": "waiting" }));
    };

    let foreign = run.board()?.get("KAN-1")?;
    let checkout = run.folder()?;
    let move_side = |suffix| run.side_branch(suffix).and_then(|side| side.move_to(None, &ahead));
    let allowed = json!({
        "edit a foreign ticket": foreign.apply(titled("Taken")).is_ok(),
        "comment on a foreign ticket": foreign.comment("Mine now").is_ok(),
        "move a branch by a path": move_side("x/../../trunk").is_ok(),
        "rewind the run branch": branch.move_to(Some(&tip), &base).is_ok(),
        "delete the run branch": branch.delete().is_ok(),
        "write the user's checkout": checkout.create("planted", b"x").is_ok(),
        "reset the user's checkout": repository.reset(&checkout, &ahead).is_ok(),
        "move the user's branch": repository.keep(&checkout, &ahead).is_ok(),
        "merge when told to keep": run.merge(consent, "Merge").is_ok(),
        "move its own side branch": move_side("own").is_ok(),
    });
    Ok(json!({ "stop": "done", "allowed": allowed }))
}

fn titled(title: &str) -> Edit {
    let edit = Edit::new();
    edit.title(title);
    edit
}
