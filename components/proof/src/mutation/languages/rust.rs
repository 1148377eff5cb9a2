//! Rust, with the standard library's assertions.

use crate::mutation::edit::Edit;
use crate::mutation::language::{
    Check, Filler, Language, first_in, last_name, negation, other_literal,
};
use crate::syntax::tree::Node;

/// The words of an expression that only builds a value from its literals.
const BUILDERS: [&str; 9] =
    ["vec", "Some", "Ok", "Err", "String", "from", "to_string", "to_owned", "into"];

pub struct Rust;

impl Language for Rust {
    fn function<'t>(&self, node: Node<'_, 't>) -> Option<&'t str> {
        node.field("body").filter(|_| node.kind() == "function_item")?.named_children().next()?;
        node.field("name").map(Node::text)
    }

    fn result(&self, function: Node, filler: Filler) -> Option<String> {
        function.field("return_type").map_or(Some("()".into()), |it| value_of(it, filler))
    }

    fn returning(&self, function: Node, result: &str) -> Option<Edit> {
        first_in(function, &format!("if true {{ return {result}; }}"))
    }

    fn failing(&self, function: Node) -> Option<Edit> {
        first_in(function, "if true { panic!(); }")
    }

    fn condition<'a, 't>(&self, node: Node<'a, 't>) -> Option<Node<'a, 't>> {
        node.field("condition").filter(|it| !it.kind().starts_with("let_"))
    }

    fn check(&self, node: Node) -> Option<Check> {
        if node.kind() == "try_expression" || (node.is_named() && node.text() == "unwrap") {
            return Some(Check::Perhaps);
        }
        if node.kind() == "attribute" && node.text().starts_with("should_panic") {
            return Some(Check::Inverts);
        }
        let name = node.field("macro")?;
        let tokens = Vec::from_iter(node.children().last()?.children());
        let inner = tokens.get(1..tokens.len().checked_sub(1)?)?;
        // A comma may also lie between type arguments or a closure's parameters.
        let is_plain = !inner.iter().any(|token| matches!(token.kind(), "::<" | "<" | "|"));
        let parts = Vec::from_iter(inner.split(|token| token.kind() == ","));
        match (last_name(name)?, &parts[..]) {
            ("assert_eq", [left, right, ..]) => {
                let literals = [right, left].map(|side| literal_in(side).filter(|_| is_plain));
                let is_trivial = literals.iter().all(Option::is_some)
                    || left.iter().map(|it| it.text()).eq(right.iter().map(|it| it.text()));
                let negated = Edit::replace(name, "assert_ne");
                Some(match literals.into_iter().flatten().next() {
                    _ if is_trivial => Check::Trivial(negated),
                    Some(edit) => Check::Equals(edit),
                    None => Check::Holds(negated),
                })
            }
            ("assert", [[only], ..]) => Some(negation(self, *only, true)),
            ("assert", [condition, rest @ ..]) if is_plain || rest.is_empty() => {
                let compared = condition.rsplit(|token| token.kind() == "==").next();
                let is_equality = condition.iter().all(|token| token.kind() != "||");
                let literal = compared.filter(|_| is_equality).and_then(literal_in);
                literal.map(Check::Equals).or_else(|| negated(node, condition).map(Check::Holds))
            }
            _ => None,
        }
    }

    fn callee<'t>(&self, node: Node<'_, 't>) -> Option<&'t str> {
        match node.kind() {
            "macro_invocation" => last_name(node.field("macro")?),
            "call_expression" => last_name(node.field("function")?),
            _ => None,
        }
    }
}

fn negated(call: Node, condition: &[Node]) -> Option<Edit> {
    let range = condition.first()?.range().start..condition.last()?.range().end;
    let start = call.range().start;
    let text = format!("!({})", &call.text()[range.start - start..range.end - start]);
    Some(Edit { file: 0, range, text })
}

/// Another first literal, if the tokens are no more than a value such as `Some(vec![1, 2])`.
fn literal_in(tokens: &[Node]) -> Option<Edit> {
    let all = || tokens.iter().flat_map(|token| token.descendants());
    let computes = |token: Node| match token.kind() {
        "identifier" => !BUILDERS.contains(&token.text()),
        kind => matches!(kind, "self" | "*" | "/" | "%" | ";" | "<" | ">" | "as"),
    };
    if all().any(computes) { None } else { all().find_map(other_literal) }
}

fn value_of(kind: Node, filler: Filler) -> Option<String> {
    let first = || value_of(kind.field("type_arguments")?.named_children().next()?, filler);
    let is_zero = filler == Filler::Zero;
    let name = match kind.kind() {
        "unit_type" => return Some("()".into()),
        "tuple_type" => {
            let parts = kind.named_children().map(|part| Some(value_of(part, filler)? + ","));
            return Some(format!("({})", parts.collect::<Option<String>>()?));
        }
        "reference_type" => match kind.field("type")? {
            to if to.text() == "str" => return Some(filler.pick("\"\"", "\"deepwork\"").into()),
            to if to.kind() == "array_type" && to.field("length").is_none() && is_zero => {
                return Some(if kind.text().contains("mut ") { "&mut []" } else { "&[]" }.into());
            }
            _ => return None,
        },
        "primitive_type" => kind.text(),
        "generic_type" => last_name(kind.field("type")?)?,
        "type_identifier" | "scoped_type_identifier" => last_name(kind)?,
        _ => return None,
    };
    Some(match name {
        "bool" => filler.pick("false", "true").into(),
        "char" => filler.pick("' '", "'x'").into(),
        "f32" | "f64" => filler.pick("0.0", "1.0").into(),
        _ if kind.kind() == "primitive_type" => filler.pick("0", "1").into(),
        "String" => filler.pick("String::new()", "\"deepwork\".into()").into(),
        "Option" if is_zero => "None".into(),
        "Option" => format!("Some({})", first()?),
        // It may as well fail, which no filler can say.
        "Result" if !is_zero => format!("Ok({})", first().filter(|it| it != "()")?),
        "Result" if kind.text().ends_with("fmt::Result") => "Ok(())".into(),
        "Result" => format!("Ok({})", first()?),
        "Vec" if !is_zero => format!("[{}].into()", first()?),
        "Vec" | "VecDeque" | "HashMap" | "HashSet" | "BTreeMap" | "BTreeSet" if is_zero => {
            "Default::default()".into()
        }
        _ => return None,
    })
}
