//! The published schemas: what is generated from them, what they accept, and what they promise.
//!
//! `shape` reads a schema as a tree of types, which `python`, `typescript` and `reference` write
//! out. `promises` compares the trees with the first release, and `validation` tries real files.

pub mod generated;
mod promises;
mod python;
mod reference;
mod shape;
mod typescript;
pub mod validation;

use crate::support::{Project, Value};
use generated::assert_current;
use shape::{Definition, Shape};

pub const ROLES: [&str; 5] = ["orchestrator", "planner", "lead", "verifier", "worker"];
const FILES: [&str; 3] = ["plan", "config", "policy"];

fn role_schemas(role: &str) -> Value {
    Project::outside_git().json(&["component", "schema", role])
}

fn file_schema(file: &str) -> Value {
    Project::outside_git().json(&["schema", file])
}

struct RoleShapes {
    role: &'static str,
    job: Shape,
    document: Shape,
}

/// A type that jobs have whole and documents may write in part gets a second name.
fn role_shapes() -> [RoleShapes; 5] {
    let mut roles = ROLES.map(|role| {
        let schemas = role_schemas(role);
        RoleShapes {
            role,
            job: Shape::of(&schemas["job"]),
            document: Shape::of(&schemas["document"]),
        }
    });
    let in_jobs = shape::definitions(roles.iter().map(|role| role.job.clone()));
    for role in &mut roles {
        role.document.visit(&mut |found| {
            if in_jobs.iter().any(|known| known.name == found.name && known != found) {
                let partial = format!("Partial{}", found.name);
                found.whole = Some(std::mem::replace(&mut found.name, partial));
            }
        });
    }
    roles
}

fn all_definitions(roles: &[RoleShapes]) -> Vec<Definition> {
    let jobs = roles.iter().map(|role| role.job.clone());
    shape::definitions(jobs.chain(roles.iter().map(|role| role.document.clone())))
}

#[test]
fn the_generated_sdk_types_and_reference_are_current() {
    let roles = role_shapes();
    let definitions = all_definitions(&roles);
    let about = "The job and the document of each role.";
    assert_current("host/templates/python/contract.py", &python::module(about, &definitions));
    assert_current("host/templates/js/contract.d.ts", &typescript::module(about, &definitions));
    assert_current("docs/contract.md", &reference::page(&roles));
}

#[test]
fn the_generated_schemas_for_editors_are_current() {
    for file in FILES {
        let printed = Project::outside_git().deepwork(&["schema", file]).exits(0).stdout;
        assert_current(&format!("schemas/{file}.json"), &printed);
    }
}

#[test]
fn every_key_and_value_is_described_in_plain_words() {
    for Definition { name, doc, shape, .. } in all_definitions(&role_shapes()) {
        let mut docs = vec![(String::new(), doc)];
        for form in shape.forms().iter().cloned() {
            match form {
                Shape::Object(fields) => docs.extend(fields.into_iter().map(|it| (it.key, it.doc))),
                Shape::Word { word, doc } => docs.push((word, doc)),
                _ => {}
            }
        }
        for (key, doc) in docs {
            let is_rustdoc = doc.contains("[`") || doc.contains("::");
            assert!(!doc.is_empty() && !is_rustdoc, "{name} {key}: {doc:?}");
        }
    }
}

#[test]
fn the_config_schema_has_the_keys_that_deepwork_names() {
    let project = Project::new();
    project.write(&[("deepwork.toml", "colour = 1")]);
    let refusal = project.deepwork(&["component", "list", "--json"]).exits(2).json();
    let (_, named) = refusal["error"].as_str().unwrap().split_once("; use ").unwrap();
    let schema = file_schema("config");
    let mut keys: Vec<_> = schema["properties"].as_object().unwrap().keys().collect();
    let mut named: Vec<_> = named.split(", ").collect();
    keys.sort();
    named.sort();
    assert_eq!(keys, named);
}

#[test]
fn an_unknown_role_or_file_is_refused_with_the_known_ones() {
    let project = Project::outside_git();
    project.deepwork(&["component", "schema", "critic"]).refused(&ROLES);
    project.deepwork(&["schema", "board"]).refused(&FILES);
}
