//! What each test that a ticket wrote checks, and the edits after which it must fail.

use std::ops::Range;

use super::code::Mutants;
use super::edit::Edit;
use super::language::{Check, Language};
use super::languages::language_of;
use crate::paths::is_source_of;
use crate::syntax::lines::is_fair_skip;
use crate::syntax::tests::{Declared, declared, test_only};
use crate::syntax::tree::{Node, Tree, parse, range_in};
use crate::words::words;
use crate::{Change, TestResult};

/// A name with one of these words belongs to a check.
const CHECKS: [&str; 15] = [
    "assert", "assume", "check", "expect", "fail", "failure", "must", "panic", "raises", "rejects",
    "should", "snapshot", "throws", "verify", "warns",
];
/// Parts of the kinds of node that may skip what they hold, or stop its failure.
const DETOURS: [&str; 12] = [
    "if_", "for_", "while_", "loop_", "match_", "switch_", "catch_", "except_", "with_", "closure",
    "lambda", "function",
];
/// Calls that only print, or only run the test's own code.
const HARMLESS: [&str; 13] = [
    "print", "println", "eprintln", "log", "Log", "Logf", "Println", "Printf", "Helper",
    "Parallel", "Run", "forEach", "subTest",
];

/// The most that a test is seen to check.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Checks {
    /// It only runs the code.
    #[default]
    Nothing,
    /// It calls something unknown.
    Perhaps,
    /// It must fail after the edits.
    Values,
    /// It has a check that no edit changes, and may pass by that alone.
    More,
}

/// A test that is new, or whose text has changed.
#[derive(Clone, Debug)]
pub struct NewTest {
    pub path: String,
    pub name: String,
    pub checks: Checks,
}

impl NewTest {
    /// Whether a runner's result is of this test, or of one of its cases.
    pub fn has_result(&self, name: &str, result: &TestResult) -> bool {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let is_whole = |(at, _): (usize, &str)| {
            !name[..at].ends_with(is_word) && !name[at + self.name.len()..].starts_with(is_word)
        };
        (result.file.is_empty() || is_source_of(&self.path, &result.file))
            && name.match_indices(&self.name).any(is_whole)
    }
}

#[derive(Default)]
pub struct Expectations {
    pub tests: Vec<NewTest>,
    /// They change every expected value of the tests that check [`Checks::Values`].
    pub edits: Vec<Edit>,
}

impl Expectations {
    pub fn new(changes: &[Change], code: &Mutants) -> Self {
        let mut all = Self::default();
        for (index, change) in changes.iter().enumerate() {
            let (path, text) = (&change.path, change.new_text());
            let mut tests = declared(path, text);
            tests.retain(|test| !change.old_text().contains(&text[test.range.clone()]));
            let language = language_of(path).filter(|_| !tests.is_empty());
            let Some((language, tree)) = language.and_then(|it| Some((it, parse(path, text)?)))
            else {
                continue;
            };
            let file = TestFile::new(language, &tree, &test_only(path, text), code);
            for test in tests {
                // What it expects on another machine cannot be tried on this one.
                let is_conditional = text[test.range.clone()].lines().any(is_fair_skip);
                let (checks, edits) = file.checks(&test).conclusion();
                let checks = if is_conditional { Checks::More } else { checks };
                if checks == Checks::Values {
                    all.edits.extend(edits.into_iter().map(|edit| edit.in_file(index)));
                }
                all.tests.push(NewTest { path: path.clone(), name: test.name.into(), checks });
            }
        }
        all
    }
}

/// The checks of one test.
#[derive(Default)]
struct Seen {
    checks: Checks,
    edits: Vec<Edit>,
    /// Those of the edits that change an equality which the test meets on every path.
    certain: Vec<Edit>,
    may_end_early: bool,
}

impl Seen {
    /// Equalities are changed alone where they must fail the test, since another check that fails
    /// would hide that they have no effect.
    fn conclusion(self) -> (Checks, Vec<Edit>) {
        if self.certain.is_empty() || self.may_end_early {
            (self.checks, self.edits)
        } else {
            (Checks::Values, self.certain)
        }
    }
}

struct TestFile<'a, 't> {
    language: &'static dyn Language,
    text: &'t str,
    root: Node<'a, 't>,
    helpers: Vec<(&'t str, Range<usize>)>,
    code: &'a Mutants,
}

impl<'a, 't> TestFile<'a, 't> {
    /// Where the file holds code too, `test_only` has the rest.
    fn new(
        language: &'static dyn Language,
        tree: &'a Tree<'t>,
        test_only: &[Range<usize>],
        code: &'a Mutants,
    ) -> Self {
        let root = tree.root();
        let functions =
            root.descendants().filter_map(|it| Some((language.function(it)?, it.range())));
        let helpers = functions.filter(|(name, range)| {
            test_only.iter().any(|it| it.contains(&range.start)) || !is_code(code, name)
        });
        Self { language, text: tree.text(), root, helpers: helpers.collect(), code }
    }

    /// Those of the test, and of the helpers in its file that it calls.
    fn checks(&self, test: &Declared) -> Seen {
        let (mut seen, mut reached, mut next) = (Seen::default(), vec![test.range.clone()], 0);
        let name = range_in(self.text, test.name);
        while let Some(Range { start: mut done, end }) = reached.get(next).cloned() {
            next += 1;
            for node in self.root.descendants().filter(|node| node.range().end <= end) {
                if node.range().start < done {
                    continue;
                }
                match self.language.check(node) {
                    Some(check) => {
                        done = node.range().end;
                        self.add(&mut seen, check, is_straight(node, &test.range));
                    }
                    None => seen.checks = seen.checks.max(self.suspect(node, &name)),
                }
                seen.may_end_early |= next == 1 && node.kind() == "return";
                let callee = self.language.callee(node);
                for (_, helper) in self.helpers.iter().filter(|(name, _)| Some(*name) == callee) {
                    if !reached.contains(helper) {
                        reached.push(helper.clone());
                    }
                }
            }
        }
        seen
    }

    fn add(&self, seen: &mut Seen, check: Check, is_straight: bool) {
        let (checks, edit) = match check {
            Check::Equals(edit) if is_straight => {
                seen.certain.push(edit.clone());
                (Checks::Values, Some(edit))
            }
            Check::Trivial(edit) if !self.code.define_equality() => (Checks::Nothing, Some(edit)),
            Check::Equals(edit) | Check::Holds(edit) | Check::Trivial(edit) => {
                (Checks::Values, Some(edit))
            }
            Check::Perhaps => (Checks::Perhaps, None),
            Check::Opaque => (Checks::More, None),
            Check::Inverts => {
                seen.may_end_early = true;
                (Checks::More, None)
            }
        };
        seen.checks = seen.checks.max(checks);
        seen.edits.extend(edit);
    }

    /// What a node that its language knows as no check may be all the same.
    fn suspect(&self, node: Node, own_name: &Range<usize>) -> Checks {
        let is_helper = |name: &str| self.helpers.iter().any(|(helper, _)| *helper == name);
        if node.kind().ends_with("identifier") {
            let name = node.text();
            let is_check = words(name).iter().any(|word| CHECKS.contains(&word.as_str()));
            let is_known = node.range() == *own_name || is_helper(name) || is_code(self.code, name);
            return if is_check && !is_known { Checks::More } else { Checks::Nothing };
        }
        let Some(callee) = self.language.callee(node) else { return Checks::Nothing };
        let is_the_test = node.range().contains(&own_name.start);
        let holder = node.ancestors().find(|it| !it.kind().starts_with("await"));
        let is_for_effect = holder.is_some_and(|it| {
            let kinds = [
                "expression_statement",
                "return_statement",
                "with_item",
                "arrow_function",
                "block",
            ];
            kinds.contains(&it.kind())
        });
        let is_harmless = is_the_test || HARMLESS.contains(&callee) || is_code(self.code, callee);
        if is_helper(callee) || (is_for_effect && !is_harmless) {
            Checks::Perhaps
        } else {
            Checks::Nothing
        }
    }
}

fn is_code(code: &Mutants, name: &str) -> bool {
    code.0.names.iter().any(|known| known == name)
}

/// Whether nothing but the test's own function lies around the node.
fn is_straight(node: Node, test: &Range<usize>) -> bool {
    let around = node
        .ancestors()
        .take_while(|it| test.start <= it.range().start && it.range().end <= test.end);
    let detours = around.filter(|it| {
        DETOURS.iter().any(|part| it.kind().contains(part)) || it.kind() == "method_declaration"
    });
    test.contains(&node.range().start) && detours.count() <= 1
}
