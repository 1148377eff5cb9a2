//! A component that reads a job or document and writes it again loses nothing that it does not know.

use deepwork_sdk::documents::Verdict;
use deepwork_sdk::jobs::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// Puts a key from the future into every object.
fn grow(value: &mut Value) {
    match value {
        Value::Object(keys) => {
            keys.values_mut().for_each(grow);
            keys.insert("later".into(), json!({ "added": [1] }));
        }
        Value::Array(items) => items.iter_mut().for_each(grow),
        _ => {}
    }
}

#[track_caller]
fn assert_passes_through<T: Serialize + DeserializeOwned>(given: Value) {
    let again = |value: Value| json!(serde_json::from_value::<T>(value).unwrap());
    let mut whole = again(given.clone());
    for (key, name) in given.as_object().unwrap().iter().filter(|(_, value)| value.is_string()) {
        assert_eq!(&whole[key], name);
    }
    grow(&mut whole);
    assert_eq!(again(whole.clone()), whole);
}

#[test]
fn unknown_keys_and_names_pass_through_every_role() {
    let card = json!({ "kind": "spike", "verify": [{ "run": ["a"] }] });
    let gates = json!([{ "gate": "mutation", "result": "breached", "summary": "" }]);
    let work = json!({ "extra_files": [{}], "new_items": [{}], "loose_ends": [{}] });
    let options = json!({ "flow": "mob", "schedule": "random", "verifier": "strict" });
    let commands = json!({ "by_agent": { "setup": true } });

    assert_passes_through::<RunJob>(json!({ "plan": { "ticket": [card] }, "options": options }));
    assert_passes_through::<RunEnd>(json!({ "stop": "bored", "tickets": [{ "gates": gates }] }));
    assert_passes_through::<PlanJob>(json!({ "job": "split", "tickets": [{}], "decisions": [{}] }));
    assert_passes_through::<PlanAnswer>(json!({ "ticket": [card] }));
    assert_passes_through::<PlanAnswer>(json!({ "question": "Which?" }));
    assert_passes_through::<LeadJob>(json!({
        "job": "ticket", "flow": "mob", "commands": commands, "inputs": [{}], "to_recheck": work,
    }));
    assert_passes_through::<TicketReport>(json!({ "gate": "mutation", "gates": gates }));
    assert_passes_through::<CheckJob>(json!({ "mode": "audit", "card": card, "suite": {} }));
    assert_passes_through::<Verdict>(json!({ "verdict": "fail", "new_items": [{}] }));
    assert_passes_through::<WorkerJob>(json!({ "phase": "polish" }));
}

#[test]
fn a_result_that_nobody_can_act_on_is_refused() {
    assert!(serde_json::from_value::<Verdict>(json!({ "verdict": "maybe" })).is_err());
    assert!(serde_json::from_value::<TicketReport>(json!({ "outcome": "fine" })).is_err());
}
