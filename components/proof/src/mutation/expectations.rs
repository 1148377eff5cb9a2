//! What each test that a ticket wrote checks, and the edits after which it must fail.

use std::ops::Range;

use super::code::Mutants;
use super::edit::Edit;
use super::language::{Check, Language, arguments};
use super::languages::language_of;
use crate::paths::is_same_file;
use crate::syntax::lines::is_fair_skip;
use crate::syntax::tests::{declared, test_only};
use crate::syntax::tree::{Node, parse};
use crate::words::words;
use crate::{Change, TestResult};

/// A name with one of these words belongs to a check.
const CHECKS: [&str; 17] = [
    "assert", "assume", "check", "expect", "fail", "failing", "fails", "failure", "must", "panic",
    "raises", "rejects", "should", "snapshot", "throws", "verify", "warns",
];
/// Calls that check nothing.
const OUTPUT: [&str; 9] =
    ["print", "println", "eprintln", "log", "Log", "Logf", "Println", "Printf", "Parallel"];

/// The most that a test is seen to check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Checks {
    /// It only runs the code.
    Nothing,
    /// It calls something unknown.
    Perhaps,
    /// All that it plainly checks is changed by the edits.
    Values,
    /// It has a check that no edit changes.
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
        (result.file.is_empty() || is_same_file(&self.path, &result.file))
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
            let file = TestFile::new(language, tree.root(), &test_only(path, text), code);
            for test in tests {
                // What it expects on another machine cannot be tried on this one.
                let is_conditional = text[test.range.clone()].lines().any(is_fair_skip);
                let (checks, edits) = file.checks(test.range, test.name);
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

struct TestFile<'a, 't> {
    language: &'static dyn Language,
    root: Node<'a, 't>,
    helpers: Vec<(&'t str, Range<usize>)>,
    code: &'a Mutants,
}

impl<'a, 't> TestFile<'a, 't> {
    /// Where the file holds code too, `test_only` has the rest.
    fn new(
        language: &'static dyn Language,
        root: Node<'a, 't>,
        test_only: &[Range<usize>],
        code: &'a Mutants,
    ) -> Self {
        let functions =
            root.descendants().filter_map(|it| Some((language.function(it)?, it.range())));
        let helpers = functions.filter(|(name, range)| {
            test_only.iter().any(|it| it.contains(&range.start)) || !is_code(code, name)
        });
        Self { language, root, helpers: helpers.collect(), code }
    }

    /// Those of the test, and of the helpers in its file that it calls.
    fn checks(&self, test: Range<usize>, own_name: &str) -> (Checks, Vec<Edit>) {
        let (mut checks, mut edits) = (Checks::Nothing, Vec::new());
        let (mut reached, mut next) = (vec![test], 0);
        while let Some(Range { start: mut done, end }) = reached.get(next).cloned() {
            next += 1;
            for node in self.root.descendants().filter(|node| node.range().end <= end) {
                if node.range().start < done {
                    continue;
                }
                if let Some(check) = self.language.check(node) {
                    done = node.range().end;
                    let (found, edit) = self.weigh(check);
                    checks = checks.max(found);
                    edits.extend(edit);
                    continue;
                }
                let callee = self.language.callee(node);
                let called = self.helpers.iter().filter(|(name, _)| Some(*name) == callee);
                let new = Vec::from_iter(called.map(|it| &it.1).filter(|it| !reached.contains(it)));
                reached.extend(new.into_iter().cloned());
                checks = checks.max(self.suspect(node, own_name));
            }
        }
        (checks, edits)
    }

    fn weigh(&self, check: Check) -> (Checks, Option<Edit>) {
        match check {
            Check::Trivial(edit) if !self.code.define_equality() => (Checks::Nothing, Some(edit)),
            Check::Trivial(edit) | Check::Expects(edit) => (Checks::Values, Some(edit)),
            Check::Opaque => (Checks::More, None),
            Check::Perhaps => (Checks::Perhaps, None),
        }
    }

    /// What a node that its language knows as no check may be all the same.
    fn suspect(&self, node: Node, own_name: &str) -> Checks {
        let is_helper = |name: &str| self.helpers.iter().any(|(helper, _)| *helper == name);
        if node.kind().ends_with("identifier") {
            let name = node.text();
            let is_check = words(name).iter().any(|word| CHECKS.contains(&word.as_str()));
            let is_known = name == own_name || is_helper(name) || is_code(self.code, name);
            return if is_check && !is_known { Checks::More } else { Checks::Nothing };
        }
        let Some(callee) = self.language.callee(node) else { return Checks::Nothing };
        let is_the_test = std::ptr::eq(own_name, title(node));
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
        let is_harmless = is_the_test || OUTPUT.contains(&callee) || is_code(self.code, callee);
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

/// What is between the quotes of a call's first argument.
fn title<'t>(call: Node<'_, 't>) -> &'t str {
    let first = arguments(call).first().map_or("", |first| first.text());
    first.get(1..first.len().saturating_sub(1)).unwrap_or_default()
}
