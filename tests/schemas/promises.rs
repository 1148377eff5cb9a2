//! The schemas can only grow.

use std::collections::{BTreeMap, BTreeSet};

use super::shape::Shape;
use super::{FILES, ROLES, file_schema, role_schemas};
use crate::support::{Value, json};

/// The keys, types and values of the first release, a line each. It is never changed.
const RELEASED: &str = include_str!("../fixtures/contract-1.0.0.txt");

/// A place such as `verifier:job.card.files[]`, and a type, a value or `required`.
type Fact = (String, String);

fn published() -> BTreeMap<String, Value> {
    let mut schemas = BTreeMap::from(FILES.map(|file| (file.to_owned(), file_schema(file))));
    for role in ROLES {
        let both = role_schemas(role);
        schemas.extend(["job", "document"].map(|it| (format!("{role}:{it}"), both[it].clone())));
    }
    schemas
}

fn collect(place: &str, shape: &Shape, facts: &mut BTreeSet<Fact>) {
    let mut note = |fact: &str| facts.insert((place.to_owned(), fact.to_owned()));
    match shape {
        Shape::Any => drop(note("any")),
        Shape::Primitive(kind) => drop(note(kind)),
        Shape::Word { word, .. } => {
            note("string");
            note(&format!("{word:?}"));
        }
        Shape::List(item) => {
            note("array");
            collect(&format!("{place}[]"), item, facts);
        }
        Shape::Map(value) => {
            note("object");
            collect(&format!("{place}.*"), value, facts);
        }
        Shape::Object(fields) => {
            note("object");
            for field in fields {
                let place = format!("{place}.{}", field.key);
                collect(&place, &field.shape, facts);
                facts.extend(field.required.then(|| (place, "required".into())));
            }
        }
        Shape::Union(forms) => forms.iter().for_each(|form| collect(place, form, facts)),
        Shape::Named(definition) => collect(place, &definition.shape, facts),
    }
}

fn broken_promises(schemas: &BTreeMap<String, Value>) -> Vec<String> {
    let mut now = BTreeSet::new();
    for (name, schema) in schemas {
        collect(name, &Shape::of(schema), &mut now);
    }
    let mut released = BTreeSet::new();
    for (place, facts) in RELEASED.lines().map(|line| line.split_once(' ').unwrap()) {
        released.extend(facts.split(' ').map(|fact| (place.to_owned(), fact.to_owned())));
    }
    let places: BTreeSet<_> = released.iter().map(|(place, _)| place.as_str()).collect();
    let is_job = |place: &str| place.contains(":job");

    // What people and components write may need fewer keys than it did.
    let lost =
        released.difference(&now).filter(|(place, fact)| is_job(place) || fact != "required");
    // What components read may gain keys and values, but no type. What is written needs no more.
    let gained = now.difference(&released).filter(|(place, fact)| match fact.as_str() {
        "required" => !is_job(place) && places.contains(place.rsplit_once('.').unwrap().0),
        fact => is_job(place) && places.contains(place.as_str()) && !fact.starts_with('"'),
    });
    let lost = lost.map(|(place, fact)| format!("{place} is no longer {fact}"));
    lost.chain(gained.map(|(place, fact)| format!("{place} has become {fact}"))).collect()
}

#[test]
fn the_schemas_keep_every_key_and_value_of_the_first_release() {
    assert_eq!(broken_promises(&published()), [""; 0]);
}

#[test]
fn a_breaking_change_is_noticed_and_an_addition_is_not() {
    let published = published();
    let text = json!({ "type": "string" });
    // Null takes the key away.
    for (schema, object, key, value, breaks) in [
        ("verifier:job", "/$defs/Card/properties", "title", Value::Null, true),
        ("verifier:job", "/$defs/Mode/anyOf/0", "const", json!("check"), true),
        ("verifier:job", "/properties/round", "type", json!("string"), true),
        ("verifier:job", "/properties/goal", "type", json!(["string", "null"]), true),
        ("verifier:job", "", "required", json!(["goal"]), true),
        ("verifier:document", "", "required", json!(["verdict", "reasons"]), true),
        ("lead:document", "/properties", "halted", Value::Null, true),
        ("plan", "/properties", "tickets", Value::Null, true),
        ("config", "/properties", "max_rounds", Value::Null, true),
        ("policy", "/definitions/Limits/properties", "handles", Value::Null, true),
        ("verifier:job", "/properties", "later", text.clone(), false),
        ("verifier:document", "/properties", "later", text, false),
        ("verifier:document", "/properties/reasons", "type", json!(["array", "string"]), false),
    ] {
        let mut changed = published.clone();
        let keys = changed.get_mut(schema).unwrap().pointer_mut(object).unwrap();
        let keys = keys.as_object_mut().unwrap();
        let old = if value.is_null() { keys.remove(key) } else { keys.insert(key.into(), value) };
        assert!(old.is_some() || !breaks, "{schema} has no {object}/{key}");
        assert_eq!(!broken_promises(&changed).is_empty(), breaks, "{schema} {object}/{key}");
    }
}
