//! Types as the tables of `docs/contract.md`.

use super::shape::{Definition, Field, Shape};
use super::{RoleShapes, all_definitions};

const HEAD: &str = include_str!("reference-head.md");

pub fn page(roles: &[RoleShapes]) -> String {
    let row = |RoleShapes { role, job, document }: &RoleShapes| {
        format!("| `{role}` | {} | {} |\n", expression(job), expression(document))
    };
    let mut definitions = all_definitions(roles);
    definitions.sort_by(|one, other| one.name.cmp(&other.name));
    let rows: String = roles.iter().map(row).collect();
    let sections: String = definitions.iter().map(section).collect();
    format!("{HEAD}{rows}\n## Types\n{sections}")
}

fn section(Definition { name, doc, shape, whole }: &Definition) -> String {
    let body = match (shape, whole) {
        (Shape::Object(fields), Some(whole)) => partial(whole, fields),
        (Shape::Object(fields), None) => {
            let rows: String = fields.iter().map(key_row).collect();
            format!("{doc}\n\n| Key | Type | Required | Holds |\n|---|---|---|---|\n{rows}")
        }
        _ if matches!(shape.forms()[0], Shape::Word { .. }) => {
            let rows: String = shape.forms().iter().map(value_row).collect();
            format!("{doc}\n\n| Value | Means |\n|---|---|\n{rows}")
        }
        _ => format!("{doc}\n\nIt is {}.\n", expression(shape)),
    };
    format!("\n### {name}\n\n{body}")
}

/// The meanings of its keys stand under the whole type.
fn partial(whole: &str, fields: &[Field]) -> String {
    let row = |Field { key, required, shape, .. }: &Field| {
        format!("| `{key}` | {} | {} |\n", expression(shape), yes(*required))
    };
    let rows: String = fields.iter().map(row).collect();
    let head = "| Key | Type | Required |\n|---|---|---|";
    format!("{} as a document may write it.\n\n{head}\n{rows}", link(whole))
}

fn key_row(Field { key, doc, required, shape }: &Field) -> String {
    format!("| `{key}` | {} | {} | {doc} |\n", expression(shape), yes(*required))
}

fn value_row(form: &Shape) -> String {
    match form {
        Shape::Word { word, doc } => format!("| `{word}` | {doc} |\n"),
        _ => "| Any other string | A value that a later version or a custom component adds. |\n"
            .into(),
    }
}

fn expression(shape: &Shape) -> String {
    match shape {
        Shape::Any => "any JSON".into(),
        Shape::Primitive(kind) => kind.clone(),
        Shape::Word { word, .. } => format!("`{word}`"),
        Shape::List(item) => format!("list of {}", expression(item)),
        Shape::Map(_) | Shape::Object(_) => "object".into(),
        Shape::Union(forms) => forms.iter().map(expression).collect::<Vec<_>>().join(" or "),
        Shape::Named(definition) => link(&definition.name),
    }
}

fn link(name: &str) -> String {
    format!("[{name}](#{})", name.to_lowercase())
}

fn yes(required: bool) -> &'static str {
    if required { "Yes" } else { "" }
}
