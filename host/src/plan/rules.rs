//! What a plan must satisfy beyond its shape.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::contract::OtherKeys;
use crate::contract::plan::{Card, Kind, Plan, VerifyLine};
use crate::kanban;
use crate::text::one_line;

const TICKET_LIMIT: usize = 5_000;
const ID_LIMIT: usize = 100;
const TITLE_LIMIT: usize = 1_000;
/// A card becomes a ticket's text, and the goal and the design become the run's, with a little more.
const TEXT_LIMIT: usize = kanban::TEXT_LIMIT - (256 << 10);
/// While it is filed, a plan is one state document, which has the design twice.
const WHOLE_LIMIT: usize = 15 << 20;

pub struct Fault {
    /// An index into the plan's tickets.
    pub ticket: Option<usize>,
    pub key: String,
    pub message: String,
}

pub fn normalise(plan: &mut Plan) {
    // Any agent's document may carry this. It is no part of the plan.
    plan.other.remove("usage");
    for (index, card) in plan.tickets.iter_mut().enumerate() {
        // On one line, a title or subject cannot smuggle in a trailer or a card's field.
        let lines = [&mut card.id, &mut card.title, &mut card.commit];
        for text in lines.into_iter().chain(&mut card.depends_on) {
            *text = one_line(text);
        }
        if card.id.is_empty() {
            card.id = format!("ticket-{}", index + 1);
        }
        card.cwd = Some(card.folder()).filter(|folder| !folder.is_empty());
        for path in &mut card.files {
            *path = path.trim().trim_start_matches("./").to_owned();
        }
    }
}

pub fn faults(plan: &Plan, known: &[String]) -> Vec<Fault> {
    let top = |key: &str, message| vec![Fault { ticket: None, key: key.into(), message }];
    if let Some((key, message)) = unknown_key::<Plan>(&plan.other) {
        return top(key, message);
    }
    let whole = |message| top("ticket", message);
    match plan.tickets.len() {
        0 if known.is_empty() => return whole("there is none; add a [[ticket]]".into()),
        count if count > TICKET_LIMIT => {
            return whole(format!("there are {count}, and the limit is {TICKET_LIMIT}; split it"));
        }
        _ => {}
    }
    let about = size(&(&plan.goal, &plan.design));
    if about > TEXT_LIMIT {
        return top("design", too_long("with the goal it", TEXT_LIMIT));
    } else if size(&plan.tickets) + 2 * about > WHOLE_LIMIT {
        return whole(too_long("together with the design, their text", WHOLE_LIMIT));
    }
    let mut indexes = BTreeMap::new();
    for (index, card) in plan.tickets.iter().enumerate() {
        indexes.entry(card.id.as_str()).or_insert(index);
    }
    let mut faults = Vec::new();
    for (index, card) in plan.tickets.iter().enumerate() {
        let mut add = |key: &str, message| {
            faults.push(Fault { ticket: Some(index), key: key.into(), message })
        };
        if indexes[card.id.as_str()] != index {
            add("id", "an earlier ticket has it too; give each its own".into());
        }
        for name in &card.depends_on {
            if !indexes.contains_key(name.as_str()) && !known.contains(name) {
                add("depends_on", format!("no ticket has the id `{name}`; correct or remove it"));
            }
        }
        check_card(card, add);
    }
    faults.extend(cycle(&plan.tickets, &indexes));
    faults
}

fn check_card(card: &Card, mut add: impl FnMut(&str, String)) {
    unknown_in(card).for_each(|(key, message)| add(key, message));
    for (key, text, limit) in [("id", &card.id, ID_LIMIT), ("title", &card.title, TITLE_LIMIT)] {
        if text.chars().count() > limit {
            add(key, format!("it is over {limit} characters; shorten it"));
        }
    }
    if size(card) > TEXT_LIMIT {
        add("id", too_long("this ticket's card", TEXT_LIMIT));
    }
    if card.title.is_empty() {
        add("title", "it is missing; name the work in one line".into());
    }
    for path in &card.files {
        if let Err(error) = glob::Pattern::new(path) {
            add("files", format!("`{path}` is not a glob ({}); correct it", error.msg));
        } else if let Some(fault) = path_fault(path) {
            add("files", fault);
        }
    }
    if let Some(fault) =
        Some(card.folder()).filter(|it| !it.is_empty()).and_then(|it| path_fault(&it))
    {
        add("cwd", fault);
    }
    for line in &card.verify {
        if line.run.is_empty() && line.other.is_empty() {
            add("verify", "a line has an empty `run`; give it a command".into());
        }
        if let Some(fault) = line.cwd.as_deref().and_then(path_fault) {
            add("verify", fault);
        }
    }
}

/// Components pass unknown keys on, but in a plan one is a slip that would be silently ignored.
pub fn unknown_key<T: schemars::JsonSchema>(other: &OtherKeys) -> Option<(&str, String)> {
    let key = other.keys().next()?;
    let schema = schemars::schema_for!(T);
    let known: Vec<_> =
        schema.get("properties")?.as_object()?.keys().map(|key| format!("`{key}`")).collect();
    Some((key, format!("unknown field `{key}`, expected one of {}", known.join(", "))))
}

/// A card's unknown key, kind and keys of Verify lines.
pub fn unknown_in(card: &Card) -> impl Iterator<Item = (&str, String)> {
    let kind = matches!(card.kind, Kind::Other(_)).then(|| {
        ("kind", format!("`{}` is not a kind; use `feature`, `chore` or `correction`", card.kind))
    });
    let lines = card.verify.iter().filter_map(|line| unknown_key::<VerifyLine>(&line.other));
    let lines = lines.map(|(_, message)| ("verify", message));
    unknown_key::<Card>(&card.other).into_iter().chain(kind).chain(lines)
}

/// No less than its bytes on the board, where each line may be indented.
fn size(text: &impl Serialize) -> usize {
    serde_json::to_string(text).map_or(0, |json| json.len() + 2 * json.matches("\\n").count())
}

fn too_long(what: &str, limit: usize) -> String {
    let megabytes = limit as f64 / f64::from(1 << 20);
    format!("{what} is over the limit of {megabytes} MB; put long text in a file of the repository")
}

fn path_fault(path: &str) -> Option<String> {
    let parts: Vec<&str> = path.split(['/', '\\']).collect();
    let has_drive = path.get(1..3).is_some_and(|rest| matches!(rest, ":\\" | ":/"));
    if path.is_empty() {
        Some("a path is empty; remove it".into())
    } else if matches!(parts[0], "" | "~") || has_drive || parts.contains(&"..") {
        Some(format!("`{path}` is outside the worktree; give a path from the repository's top"))
    } else if parts.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
        Some(format!("`{path}` is git's own data, which no ticket may change; remove it"))
    } else {
        None
    }
}

/// One cycle, if there is any. Without recursion, so that a long chain cannot exhaust the stack.
fn cycle(cards: &[Card], indexes: &BTreeMap<&str, usize>) -> Option<Fault> {
    let dependencies = |index: usize| {
        cards[index].depends_on.iter().filter_map(|name| indexes.get(name.as_str()).copied())
    };
    let mut finished = BTreeSet::new();
    for start in 0..cards.len() {
        let mut path = vec![start];
        while let Some(&last) = path.last() {
            let Some(next) = dependencies(last).find(|next| !finished.contains(next)) else {
                finished.extend(path.pop());
                continue;
            };
            if let Some(first) = path.iter().position(|&index| index == next) {
                let ids: Vec<&str> =
                    path[first..].iter().chain([&next]).map(|&i| cards[i].id.as_str()).collect();
                let message = format!("{} is a cycle; remove one dependency", ids.join(" -> "));
                return Some(Fault { ticket: Some(next), key: "depends_on".into(), message });
            }
            path.push(next);
        }
    }
    None
}
