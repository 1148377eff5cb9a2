//! The gates. Each is a judgement of files and runs, and none listens to an agent.
//!
//! A file per gate. All answer with a [`Finding`], and `written` tells Red and Green what the
//! `tests` phase wrote. Their order is not here, but in the lead's `gates/sequence.rs`.

mod finding;
mod frozen;
mod green;
mod held_out;
mod imports;
mod kept;
mod lint;
mod loose;
mod mutation;
mod red;
mod scope;
mod written;

pub use finding::{Finding, Remedy};
pub use frozen::{TestFiles, frozen};
pub use green::{Expectation, green};
pub use held_out::{HeldOutFile, Reach, Redness, has_cases, stand_in, unfit_to_hold_out};
pub use imports::imports_exist;
pub use kept::{drops_a_test_of, drops_for, family, is_dropped, kept};
pub use lint::{lint, new_remarks};
pub use loose::Guarded;
pub use mutation::{Control, Fate};
pub use red::{Red, red};
pub use scope::{only_tests, scope};
pub use written::{WrittenTests, is_named};
