//! Which mutants of a ticket's code are run, and in which order.

use super::edit::Edit;
use super::languages::language_of;
use super::mutant::{Found, Function, Mutant, Operator};
use super::source::Source;
use crate::Change;
use crate::file_kind::{FileKind, is_build};
use crate::syntax::tree::parse;

/// All that can be done to a ticket's code.
pub struct Mutants(pub(super) Found);

impl Mutants {
    /// `is_test` knows the files that are the tests' own.
    pub fn new(changes: &[Change], is_test: &dyn Fn(&str) -> bool) -> Self {
        let mut found = Found::default();
        for (index, change) in changes.iter().enumerate() {
            let (path, text) = (&change.path, change.new_text());
            if FileKind::of(path) != FileKind::Code || is_test(path) || !change.is_text() {
                continue;
            }
            let language = language_of(path).filter(|_| !is_build(path));
            match language.and_then(|language| Some((language, parse(path, text)?))) {
                Some((language, tree)) => {
                    Source::new(index, change, language).add_to(&mut found, tree.root());
                }
                None => {
                    let old = change.old_text().to_owned();
                    found.undo.push(Edit { file: index, range: 0..text.len(), text: old });
                }
            }
        }
        Self(found)
    }

    pub fn has_code(&self) -> bool {
        self.0.has_code
    }

    pub fn has_functions(&self) -> bool {
        !self.0.functions.is_empty()
    }

    /// Whether the ticket wrote its functions whole, and so mends no crash in an old one.
    pub fn are_all_new(&self) -> bool {
        self.has_functions() && self.0.functions.iter().all(|function| function.is_new)
    }

    /// Whether it defines what equal means, so that to compare a value with itself tests it.
    pub fn define_equality(&self) -> bool {
        let names = ["__eq__", "eq", "equals", "Equal"];
        self.0.functions.iter().any(|function| names.contains(&&*function.name))
    }

    /// Every changed function returns at once, with one filler and then with the other. No
    /// function is then left to crash on what another gives it, so only a check can fail.
    pub fn emptied(&self) -> Vec<Mutant> {
        let with = |filler: usize| {
            let each = self.0.functions.iter();
            let each = each.filter_map(|it| it.emptied[filler].as_ref().or(it.emptied[0].as_ref()));
            each.cloned().reduce(|mut all, one| {
                all.edits.extend(one.edits);
                all.what = format!("{}, and {}", all.what, one.what);
                all
            })
        };
        let mut both = Vec::from_iter([0, 1].into_iter().filter_map(with));
        both.dedup();
        both
    }

    /// What tests may check although [`Self::emptied`] did not fail them. If that `was_unnoticed`,
    /// the functions that it rules out stay empty, so that no crash in them counts.
    pub fn remaining(&self, was_unnoticed: bool) -> Vec<Mutant> {
        let is_out = |function: &Function| was_unnoticed && function.is_ruled_out();
        let empty = self.0.functions.iter().filter(|it| is_out(it)).flat_map(|it| &it.emptied[0]);
        let empty = Vec::from_iter(empty.flat_map(|mutant| mutant.edits.clone()));
        let bodies = self.0.functions.iter().filter(|_| !was_unnoticed).flat_map(|it| &it.emptied);
        let mut all = Vec::from_iter(bodies.flatten().chain(&self.0.others).cloned());
        all.retain(|mutant| mutant.function.is_none_or(|index| !is_out(&self.0.functions[index])));
        if let Some(first) =
            all.first().or(self.emptied().first()).filter(|_| !self.0.undo.is_empty())
        {
            all.push(Mutant {
                operator: Operator::Undo,
                what: "the changes outside functions are undone".into(),
                edits: self.0.undo.clone(),
                is_compiled: true,
                ..first.clone()
            });
        }
        all.iter_mut().for_each(|mutant| mutant.edits.extend_from_slice(&empty));
        in_order(all)
    }

    /// Those of which a reviewer should hear if they survive.
    pub fn survey(&self) -> Vec<Mutant> {
        let bodies = self.0.functions.iter().flat_map(|function| &function.emptied[0]);
        let is_asked =
            |it: &&Mutant| matches!(it.operator, Operator::Condition | Operator::Boundary);
        in_order(bodies.chain(self.0.others.iter().filter(is_asked)).cloned().collect())
    }
}

fn in_order(mut mutants: Vec<Mutant>) -> Vec<Mutant> {
    mutants.sort_by(|one, other| (one.operator, &one.lot).cmp(&(other.operator, &other.lot)));
    mutants
}
