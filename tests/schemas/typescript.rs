//! Types as TypeScript declarations.

use super::shape::{Definition, Field, Shape};

pub fn module(about: &str, definitions: &[Definition]) -> String {
    let declarations: String = definitions.iter().map(declaration).collect();
    format!("// {about}\n// Generated from deepwork's schemas. Do not edit.\n{declarations}")
}

fn declaration(Definition { name, doc, shape, .. }: &Definition) -> String {
    let body = match shape {
        Shape::Object(fields) => {
            format!("interface {name} {{\n{}}}", fields.iter().map(property).collect::<String>())
        }
        _ => format!("type {name} ={};", shape.forms().iter().map(member).collect::<String>()),
    };
    format!("\n{}export {body}\n", comment(doc, ""))
}

fn property(Field { key, doc, required, shape }: &Field) -> String {
    let mark = if *required { "" } else { "?" };
    format!("{}  {key}{mark}: {};\n", comment(doc, "  "), expression(shape))
}

fn member(form: &Shape) -> String {
    match form {
        Shape::Word { doc, .. } => format!("\n{}  | {}", comment(doc, "  "), expression(form)),
        // A bare `string` would swallow the known values, which an editor then cannot offer.
        Shape::Primitive(kind) if kind == "string" => "\n  | (string & {})".into(),
        _ => format!("\n  | {}", expression(form)),
    }
}

fn expression(shape: &Shape) -> String {
    match shape {
        Shape::Any => "unknown".into(),
        Shape::Primitive(kind) => kind.replace("integer", "number"),
        Shape::Word { word, .. } => format!("{word:?}"),
        Shape::List(item) if item.forms().len() > 1 => format!("({})[]", expression(item)),
        Shape::List(item) => format!("{}[]", expression(item)),
        Shape::Map(value) => format!("Record<string, {}>", expression(value)),
        Shape::Union(forms) => forms.iter().map(expression).collect::<Vec<_>>().join(" | "),
        Shape::Named(definition) => definition.name.clone(),
        Shape::Object(fields) => panic!("give this object a title: {fields:?}"),
    }
}

fn comment(doc: &str, indent: &str) -> String {
    match &textwrap::wrap(doc, 90)[..] {
        _ if doc.is_empty() => String::new(),
        [line] => format!("{indent}/** {line} */\n"),
        lines => {
            format!(
                "{indent}/**\n{indent} * {}\n{indent} */\n",
                lines.join(&format!("\n{indent} * "))
            )
        }
    }
}
