//! Puts the hooks into Claude Code's settings, and takes them out again.

use std::path::Path;

use serde_json::{Value, json};

use super::files::{self, JsonObject};
use super::hooks::Hook;
use crate::{Error, Result};

const WHAT: &str = "settings file";

/// Each hook, the event on which Claude Code runs it, and for which tools.
const HOOKS: [(Hook, &str, Option<&str>); 3] = [
    (Hook::PreToolUse, "PreToolUse", Some("Agent|Task|Write|Edit|MultiEdit")),
    (Hook::SubagentStop, "SubagentStop", None),
    (Hook::DeliverProgress, "SubagentStop", None),
];

/// Whether `handler` runs `hook`, and nothing else, by `program` or any other copy of deepwork.
fn runs(handler: &Value, hook: Hook, program: &str) -> bool {
    let words = handler["command"].as_str().and_then(|line| shell_words::split(line).ok());
    matches!(words.as_deref(), Some([first, second, name, flags @ ..])
        if (first == program || Path::new(first).ends_with("deepwork"))
            && second == "hook" && name == hook.as_ref()
            && flags.iter().all(|flag| flag == "--strict"))
}

fn group(matcher: Option<&str>, command: &str) -> Value {
    let handlers = json!([{ "type": "command", "command": command }]);
    match matcher {
        Some(matcher) => json!({ "matcher": matcher, "hooks": handlers }),
        None => json!({ "hooks": handlers }),
    }
}

/// Makes the settings at `path` run `program` for each hook. Says whether that changed them.
pub fn install(path: &Path, program: &str, strict: bool) -> Result<bool> {
    update(path, |settings| {
        let events = settings.entry("hooks").or_insert(json!({})).as_object_mut().ok_or("hooks")?;
        for (hook, event, matcher) in HOOKS {
            let groups = events.entry(event).or_insert(json!([]));
            let groups = groups.as_array_mut().ok_or(event)?;
            let flag = (strict && matcher.is_some()).then_some("--strict");
            let words = [program, "hook", hook.as_ref()];
            let command = shell_words::join(words.into_iter().chain(flag));
            let mut handlers = groups.iter_mut().filter_map(handlers_of).flatten();
            match handlers.find(|handler| runs(handler, hook, program)) {
                Some(handler) => handler["command"] = json!(command),
                None => groups.push(group(matcher, &command)),
            }
        }
        Ok(())
    })
}

/// Removes the hooks, and the lists that held nothing else. Says whether there were any.
pub fn uninstall(path: &Path, program: &str) -> Result<bool> {
    update(path, |settings| {
        let Some(Value::Object(events)) = settings.get_mut("hooks") else {
            return Ok(());
        };
        let is_ours =
            |handler: &Value| HOOKS.iter().any(|&(hook, ..)| runs(handler, hook, program));
        let had_events = !events.is_empty();
        events.retain(|_, groups| {
            !emptied(groups.as_array_mut(), |group| emptied(handlers_of(group), |h| is_ours(h)))
        });
        if had_events && events.is_empty() {
            settings.retain(|key, _| key != "hooks");
        }
        Ok(())
    })
}

fn handlers_of(group: &mut Value) -> Option<&mut Vec<Value>> {
    group.get_mut("hooks")?.as_array_mut()
}

/// Removes the `unwanted` from a list, and says whether that took its last item.
fn emptied(list: Option<&mut Vec<Value>>, mut unwanted: impl FnMut(&mut Value) -> bool) -> bool {
    list.filter(|list| !list.is_empty()).is_some_and(|list| {
        list.retain_mut(|item| !unwanted(item));
        list.is_empty()
    })
}

/// Writes the file only if `change` made a difference. `change` fails with the key at fault.
fn update(
    path: &Path,
    change: impl FnOnce(&mut JsonObject) -> Result<(), &'static str>,
) -> Result<bool> {
    // People link their settings into a repository of dotfiles.
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let before = files::read_object_or_empty(&path, WHAT)?;
    let mut after = before.clone();
    change(&mut after).map_err(|key| {
        let place = path.display();
        Error::Invalid(format!(
            "`{key}` in the {WHAT} {place} has the wrong type; repair or remove it"
        ))
    })?;
    if after == before {
        return Ok(false);
    }
    files::write(&path, &after)?;
    Ok(true)
}
