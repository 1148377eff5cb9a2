//! The board. The terminal, the web page, MCP and components all change it through [`Board`].
//!
//! `ticket` is what is stored, and `edit` a change to it, which `fields` reads from JSON. `board`
//! checks who may make one, and `handle` narrows that to one ticket. `snapshot` exports and
//! imports.

mod board;
mod edit;
mod fields;
pub(crate) mod handle;
mod snapshot;
#[cfg(test)]
mod tests;
mod ticket;

pub use board::{Board, Filter, locate};
pub use edit::{Edit, LINE_LIMIT, Place, TEXT_LIMIT};
pub use fields::Fields;
pub(crate) use handle::TicketHandle;
pub use snapshot::Snapshot;
pub use ticket::{Comment, Lane, RUN_LABEL, Thread, Ticket};
