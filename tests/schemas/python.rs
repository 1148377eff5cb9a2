//! Types as Python's typed dictionaries.

use super::shape::{Definition, Field, Shape};

pub fn module(about: &str, definitions: &[Definition]) -> String {
    let declarations: String = definitions.iter().map(declaration).collect();
    format!(
        "# Generated from deepwork's schemas. Do not edit.\n\"\"\"{about}\"\"\"\n\n\
         from collections.abc import Sequence\n\
         from typing import Any, Literal, NotRequired, TypedDict\n{}",
        &declarations[1..]
    )
}

fn declaration(Definition { name, doc, shape, .. }: &Definition) -> String {
    if let Shape::Object(fields) = shape {
        let fields: String = fields.iter().map(attribute).collect();
        return format!("\n\nclass {name}(TypedDict):\n{}\n{fields}", docstring(doc, "    "));
    }
    let (words, others): (Vec<_>, Vec<_>) =
        shape.forms().iter().partition(|form| matches!(form, Shape::Word { .. }));
    let words: String = words.into_iter().map(word_line).collect();
    let literal = (!words.is_empty()).then(|| format!("Literal[\n{words}]"));
    let forms: Vec<_> = literal.into_iter().chain(others.into_iter().map(expression)).collect();
    format!("\n\n{name} = {}\n{}", forms.join(" | "), docstring(doc, ""))
}

fn word_line(form: &Shape) -> String {
    let Shape::Word { word, doc } = form else { unreachable!() };
    let comment = textwrap::indent(&textwrap::fill(doc, 90), "    # ");
    format!("{comment}\n    {word:?},\n")
}

fn attribute(Field { key, doc, required, shape }: &Field) -> String {
    let kind = expression(shape);
    let kind = if *required { kind } else { format!("NotRequired[{kind}]") };
    format!("    {key}: {kind}\n{}", docstring(doc, "    "))
}

fn expression(shape: &Shape) -> String {
    match shape {
        Shape::Any => "Any".into(),
        Shape::Primitive(kind) => primitive(kind).into(),
        Shape::Word { word, .. } => format!("Literal[{word:?}]"),
        // A list is invariant, so neither a job's list nor a list of parts would fit one of both.
        Shape::List(item) if matches!(&**item, Shape::Named(named) if named.whole.is_some()) => {
            format!("Sequence[{}]", expression(item))
        }
        Shape::List(item) => format!("list[{}]", expression(item)),
        Shape::Map(value) => format!("dict[str, {}]", expression(value)),
        Shape::Union(forms) => forms.iter().map(expression).collect::<Vec<_>>().join(" | "),
        // To a type checker, a dictionary with every key is not one in which some may be missing.
        Shape::Named(definition) => match &definition.whole {
            Some(whole) => format!("{} | {whole}", definition.name),
            None => definition.name.clone(),
        },
        Shape::Object(fields) => panic!("give this object a title: {fields:?}"),
    }
}

fn primitive(kind: &str) -> &str {
    match kind {
        "null" => "None",
        "boolean" => "bool",
        "integer" => "int",
        "number" => "float",
        _ => "str",
    }
}

fn docstring(doc: &str, indent: &str) -> String {
    textwrap::indent(&textwrap::fill(&format!("\"\"\"{doc}\"\"\""), 94), indent) + "\n"
}
