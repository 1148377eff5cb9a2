//! Takes a commit through the gates, for a ticket, a landing, a merge and `deepwork prove`.
//!
//! `sequence` has their one order, and says which apply at which [`Stage`]. Each step fetches
//! files and runs for a [`Candidate`], has `deepwork_proof` judge them, and adds to the
//! [`GateResults`]. The longer ones have a file each, and `reruns` tells a flake from a failure.

mod candidate;
mod companions;
mod frozen;
mod green;
mod held_out;
mod kept;
mod lint;
mod mutation;
mod red;
mod reruns;
mod sequence;
mod suite;

pub use candidate::{Candidate, GateResults, RedClaim, Stage};
pub use sequence::decide;
