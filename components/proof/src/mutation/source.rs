//! Finds the mutants on the changed lines of one file.

use std::ops::Range;

use deepwork_sdk::jobs::fingerprint;

use super::edit::Edit;
use super::language::{Filler, Language, other_literal};
use super::mutant::{Found, Function, Mutant, Operator};
use crate::Change;
use crate::patch::{added_lines, lines};
use crate::syntax::tests::test_only;
use crate::syntax::tree::{Node, field_text, parse};

/// How the body of a stub begins.
const FAILURES: [&str; 5] = ["raise ", "throw ", "panic", "todo!", "unimplemented!"];

/// One changed file of code.
pub struct Source<'c> {
    index: usize,
    change: &'c Change,
    language: &'static dyn Language,
    /// Each hunk's bytes in the new text, and what the base has there.
    hunks: Vec<(Range<usize>, String)>,
    tests: Vec<Range<usize>>,
    seed: String,
}

impl<'c> Source<'c> {
    pub fn new(index: usize, change: &'c Change, language: &'static dyn Language) -> Self {
        let (text, hunks, old) = (change.new_text(), change.hunks(), lines(change.old_text()));
        let mut starts = vec![0];
        lines(text).iter().for_each(|line| starts.push(starts[starts.len() - 1] + line.len()));
        let added = Vec::from_iter(hunks.iter().flat_map(|hunk| hunk.added.clone()));
        let hunks = added_lines(&hunks).into_iter().zip(&hunks).map(|(lines, hunk)| {
            let bytes = starts[lines.start - 1]..starts[lines.end - 1];
            (bytes, old[hunk.at..hunk.at + hunk.removed].concat())
        });
        let (tests, seed) = (test_only(&change.path, text), fingerprint(&change.path, "", &added));
        Self { index, change, language, hunks: hunks.collect(), tests, seed }
    }

    fn is_changed(&self, node: Node) -> bool {
        self.hunks.iter().any(|(bytes, _)| meet(bytes, &node.range()))
    }

    fn is_test(&self, bytes: &Range<usize>) -> bool {
        self.tests.iter().any(|test| meet(test, bytes))
    }

    fn mutant(&self, operator: Operator, node: Node, what: String, edit: Edit) -> Mutant {
        Mutant {
            operator,
            path: self.change.path.clone(),
            line: node.line(),
            lot: fingerprint(&self.seed, &what, &[]),
            what,
            edits: vec![edit.in_file(self.index)],
            is_compiled: self.language.is_compiled(),
            function: None,
        }
    }

    /// One without a name is a part of the function around it, if there is one.
    fn functions<'a, 't>(&self, root: Node<'a, 't>) -> Vec<(Node<'a, 't>, &'t str)> {
        let mut found: Vec<(Node, &str)> = Vec::new();
        for node in root.descendants() {
            if let Some(name) = self.language.function(node)
                && (!name.is_empty() || !found.iter().any(|it| meet(&it.0.range(), &node.range())))
            {
                found.push((node, name));
            }
        }
        found
    }

    pub fn add_to(&self, found: &mut Found, root: Node) {
        found.has_code = true;
        let functions = self.functions(root);
        let old_tree = parse(&self.change.path, self.change.old_text());
        let old = old_tree.as_ref().map(|tree| self.functions(tree.root())).unwrap_or_default();
        for &(node, name) in &functions {
            let inner = functions.iter().filter(|it| it.0 != node && holds(&node.range(), it.0));
            let inner = Vec::from_iter(inner.map(|it| it.0.range()));
            let is_own = |bytes: &Range<usize>| {
                meet(bytes, &node.range())
                    && !inner.iter().any(|it| it.start < bytes.start && bytes.end <= it.end)
            };
            if self.hunks.iter().any(|(bytes, _)| is_own(bytes)) && !self.is_test(&node.range()) {
                self.add_function(found, node, name, twin(node, name, &old), &inner);
            }
        }
        let is_outside = |bytes: &Range<usize>| {
            !self.is_test(bytes) && !functions.iter().any(|it| meet(&it.0.range(), bytes))
        };
        found.others.extend(root.named_children().filter_map(|it| self.values(it, &is_outside)));
        let outside = self.hunks.iter().filter(|(bytes, _)| is_outside(bytes)).cloned();
        found.undo.extend(outside.map(|(range, text)| Edit { file: self.index, range, text }));
        let names = root.descendants().filter(|node| node.field_name() == Some("name"));
        let names = names.filter(|name| name.parent().is_some_and(|it| it.field("body").is_some()));
        let own = functions.iter().filter_map(|(_, name)| name.rsplit('.').next());
        let in_code = names.filter(|name| !self.is_test(&name.range())).map(Node::text);
        found.names.extend(in_code.chain(own.filter(|_| self.tests.is_empty())).map(str::to_owned));
    }

    fn add_function(
        &self,
        found: &mut Found,
        node: Node,
        name: &str,
        twin: Option<Node>,
        inner: &[Range<usize>],
    ) {
        let function = Some(found.functions.len());
        let title = if name.is_empty() { "the function".into() } else { format!("`{name}`") };
        let own = |operator, what: &str, edit| Mutant {
            function,
            ..self.mutant(operator, node, format!("{title} {what}"), edit)
        };
        let emptied = [Filler::Zero, Filler::Other].map(|filler| {
            let result = self.language.result(node, filler)?;
            let what = match result.as_str() {
                "" | "()" => "returns at once".into(),
                _ => format!("returns `{result}` at once"),
            };
            Some(own(Operator::Body, &what, self.language.returning(node, &result)?))
        });
        let parts = node.descendants().filter(|part| !inner.iter().any(|it| holds(it, *part)));
        let branches = parts.filter_map(|part| self.branch(part));
        let mut others = Vec::from_iter(branches.map(|mutant| Mutant { function, ..mutant }));
        if emptied[1].is_none() && others.iter().all(|it| it.operator != Operator::Condition) {
            let failing = self.language.failing(node);
            others.extend(failing.map(|edit| own(Operator::Failure, "fails at once", edit)));
        }
        if let Some((body, old)) = node.field("body").zip(twin.and_then(|it| it.field("body"))) {
            others.push(own(
                Operator::OldBody,
                "has its old body",
                Edit::replace(body, old.text()),
            ));
        }
        // The old body may not build with parameters that were renamed.
        let differs = |old: &Node| field_text(*old, "parameters") != field_text(node, "parameters");
        if let Some(old) = twin.filter(|old| self.language.is_compiled() && differs(old)) {
            others.push(own(Operator::OldBody, "is as it was", Edit::replace(node, old.text())));
        }
        found.others.extend(others);
        found.functions.push(Function { name: name.into(), is_new: twin.is_none(), emptied });
    }

    /// Flips the node if it is a condition, or moves it if it is a boundary.
    fn branch(&self, node: Node) -> Option<Mutant> {
        let parent = node.parent().filter(|_| self.is_changed(node))?;
        let is_condition = |node: Node| {
            node.parent().is_some_and(|parent| self.language.condition(parent) == Some(node))
        };
        if is_condition(node) && other_literal(node).is_none() {
            let what = format!("{} is negated", quoted(node));
            return Some(self.mutant(Operator::Condition, node, what, self.language.negate(node)));
        }
        matches!(parent.kind(), "binary_expression" | "comparison_operator").then_some(())?;
        let is_flipped = is_condition(parent)
            || parent.parent().is_some_and(|it| it.kind().starts_with("paren") && is_condition(it));
        let (operator, other) = match node.kind() {
            "<" => (Operator::Boundary, "<="),
            "<=" => (Operator::Boundary, "<"),
            ">" => (Operator::Boundary, ">="),
            ">=" => (Operator::Boundary, ">"),
            _ if is_flipped => return None,
            "==" => (Operator::Condition, "!="),
            "!=" => (Operator::Condition, "=="),
            "===" => (Operator::Condition, "!=="),
            "!==" => (Operator::Condition, "==="),
            _ => return None,
        };
        let what = format!("{} has `{other}` for `{}`", quoted(parent), node.kind());
        Some(self.mutant(operator, node, what, Edit::replace(node, other)))
    }

    /// Gives a statement other literals, wherever they are new and outside functions.
    fn values(
        &self,
        statement: Node,
        is_outside: &dyn Fn(&Range<usize>) -> bool,
    ) -> Option<Mutant> {
        let is_value = |node: &Node| {
            let is_fixed = |it: Node| {
                ["import", "attribute_item", "_type"].iter().any(|word| it.kind().contains(word))
            };
            let is_prose = node.parent().is_some_and(|it| it.kind() == "expression_statement");
            is_outside(&node.range()) && !is_prose && !node.ancestors().any(is_fixed)
        };
        let changed = statement.descendants().filter(|node| self.is_changed(*node));
        let literals = changed.filter(|node| other_literal(*node).is_some()).filter(is_value);
        let edits =
            Vec::from_iter(literals.filter_map(other_literal).map(|it| it.in_file(self.index)));
        let what = format!("{} has other values", quoted(statement));
        let first = edits.first()?.clone();
        Some(Mutant { edits, ..self.mutant(Operator::Values, statement, what, first) })
    }
}

/// An empty range, as of a deletion, meets only what surrounds it.
fn meet(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

fn holds(bytes: &Range<usize>, node: Node) -> bool {
    bytes.start <= node.range().start && node.range().end <= bytes.end
}

/// The function as the base has it, unless that is a stub.
fn twin<'a, 't>(function: Node, name: &str, old: &[(Node<'a, 't>, &str)]) -> Option<Node<'a, 't>> {
    let namesakes = old.iter().filter(|it| it.1 == name && owners(it.0) == owners(function));
    let twin = namesakes.map(|it| it.0).max_by_key(|twin| shared_lines(function, *twin))?;
    let is_failure = |line: &&str| FAILURES.iter().any(|start| line.starts_with(start));
    let is_stub = lines_of(twin).first().is_none_or(is_failure);
    (!is_stub && (!name.is_empty() || shared_lines(function, twin) > 0)).then_some(twin)
}

/// The names of the types and functions that a function belongs to.
fn owners<'t>(function: Node<'_, 't>) -> Vec<&'t str> {
    let around = function.ancestors().filter_map(|it| it.field("name").or(it.field("type")));
    function.field("receiver").into_iter().chain(around).map(Node::text).collect()
}

/// How many lines of code two functions' bodies have in common.
fn shared_lines(one: Node, other: Node) -> usize {
    let other = lines_of(other);
    lines_of(one).iter().filter(|line| other.contains(line)).count()
}

/// Those of its body, without documentation and lone brackets.
fn lines_of<'t>(function: Node<'_, 't>) -> Vec<&'t str> {
    let Some(body) = function.field("body") else { return Vec::new() };
    let is_prose =
        |it: &Node| it.kind() == "expression_statement" && it.text().starts_with(['"', '\'']);
    let statements = match body.kind().contains("block") || body.kind().ends_with("_body") {
        true => body.named_children().filter(|it| !is_prose(it)).collect(),
        false => vec![body],
    };
    let lines =
        statements.into_iter().flat_map(|statement| statement.text().lines()).map(str::trim);
    lines.filter(|line| line.contains(char::is_alphanumeric)).collect()
}

fn quoted(node: Node) -> String {
    let line = node.text().lines().next().unwrap_or_default();
    let end = line.floor_char_boundary(60);
    format!("`{}{}`", &line[..end], if end < node.text().len() { "…" } else { "" })
}
