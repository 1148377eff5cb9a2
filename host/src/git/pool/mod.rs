//! Who has which worktree, and what becomes of it afterwards.
//!
//! `worktrees` hands out each as a `checkout`: one that was `idle`, or a new one that starts from
//! the trusted `base`. `gc` removes those that no process uses, and the `orphans` that no
//! repository lists.

mod base;
mod checkout;
pub mod gc;
mod idle;
mod orphans;
mod worktrees;

pub use checkout::{Checkout, Trust};
pub use gc::{Fate, Garbage, Swept, collect_garbage};
pub use worktrees::{BranchAccess, Worktrees};
