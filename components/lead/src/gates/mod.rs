//! Takes a commit through the gates, for a ticket, a landing, a merge and `deepwork prove`.
//!
//! `sequence` has their one order, and says which apply at which [`Stage`]. Each gate has a file,
//! which fetches files and runs for a [`Candidate`], has `deepwork_proof` judge them, and adds to
//! the [`GateResults`]. `reruns` tells a flake from a failure for those that run tests.

mod candidate;
mod frozen;
mod green;
mod kept;
mod lint;
mod red;
mod reruns;
mod results;
mod scope;
mod secret;
mod sequence;
mod suite;
mod verify;

pub use candidate::{Candidate, RedClaim, Stage};
pub use results::GateResults;
pub use sequence::decide;
