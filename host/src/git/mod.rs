//! History, worktrees and the run's branches.

mod location;

pub use location::Location;
