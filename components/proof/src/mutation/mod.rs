//! Makes wrong versions of a ticket's code and of its tests' expectations.
//!
//! `source` finds each [`Mutant`] on the lines that changed, and `code` chooses among them.
//! `expectations` finds what each new test checks. Both ask a `language` how things are spelled in
//! it. What a run of a mutant means is for `gates::mutation` to say.

mod code;
mod edit;
mod expectations;
mod language;
mod languages;
mod mutant;
mod source;
#[cfg(test)]
mod tests;

pub use code::Mutants;
pub use edit::{Edit, apply};
pub use expectations::{Checks, Expectations, NewTest};
pub use mutant::{Mutant, Operator};
