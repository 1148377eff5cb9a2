//! An agent's answer to a replan, which names only what changes.

use deepwork_sdk::jobs::Planned;
use serde_json::{Map, Value, json};

const TICKETS: [&str; 2] = ["ticket", "tickets"];

/// Makes the whole plan of it that a planner owes. A document that only lists `ticket` is one.
pub fn apply(document: &mut Map<String, Value>, tickets: &[Planned]) -> Result<(), String> {
    let has = |keys: [&str; 2]| keys.iter().any(|key| document.contains_key(*key));
    if has(TICKETS) && !has(["changed", "canceled"]) {
        return Ok(());
    }
    if document.is_empty() {
        return Err("it changes nothing; give `design`, `changed` or `canceled`".into());
    }
    let (mut changed, canceled) =
        (take_list(document, "changed")?, take_list(document, "canceled")?);
    for key in TICKETS {
        changed.extend(take_list(document, key)?);
    }
    let find = |id: &Value| {
        let by_key = || tickets.iter().find(|ticket| *id == ticket.key.to_string());
        tickets.iter().find(|ticket| *id == ticket.card.id).or_else(by_key)
    };
    // Those in other lanes stay as they are when a plan leaves them out.
    let queued = tickets.iter().filter(|ticket| ticket.status == "todo");
    let mut cards = Vec::from_iter(queued.map(|ticket| json!(ticket.card)));
    for entry in changed {
        let (Some(known), Some(keys)) = (find(&entry["id"]), entry.as_object()) else {
            cards.push(entry);
            continue;
        };
        if known.status == "done" {
            return Err(format!("`{}` is done and cannot change; add a ticket", known.card.id));
        }
        let place =
            cards.iter().position(|card| card["id"] == known.card.id).unwrap_or_else(|| {
                cards.push(json!(known.card));
                cards.len() - 1
            });
        for (key, value) in keys.iter().filter(|(key, _)| *key != "id") {
            cards[place][key] = value.clone();
        }
        if let Some(card) = cards[place].as_object_mut() {
            card.retain(|_, value| !value.is_null());
        }
    }
    for id in canceled {
        let known =
            find(&id).ok_or_else(|| format!("`canceled` has {id}, which is no ticket's id"))?;
        if matches!(&*known.status, "done" | "in_progress") {
            return Err(format!("{id} is {} and cannot be canceled; add a ticket", known.status));
        }
        cards.retain(|card| card["id"] != known.card.id);
    }
    document.insert(TICKETS[0].into(), cards.into());
    Ok(())
}

fn take_list(document: &mut Map<String, Value>, key: &str) -> Result<Vec<Value>, String> {
    match document.remove(key) {
        None | Some(Value::Null) => Ok(Vec::new()),
        Some(Value::Array(entries)) => Ok(entries),
        Some(_) => Err(format!("`{key}` must be a list")),
    }
}
