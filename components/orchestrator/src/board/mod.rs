//! The run's part of the board. `store` reads and writes tickets and state documents. On that
//! build `dependencies`, which says whether a ticket may start, and the `run_ticket`'s text.

pub mod dependencies;
pub mod run_ticket;
mod store;

pub use store::{Board, ticket_for};
