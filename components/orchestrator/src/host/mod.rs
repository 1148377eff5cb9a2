//! Everything that the orchestrator does to the world: four `traits`, and the `types` that they
//! exchange. The `adapter` implements them on the host's interfaces, and the simulation in memory.

mod adapter;
mod ticket;
mod traits;
mod types;

pub(crate) use adapter::Adapter;
pub use ticket::*;
pub use traits::*;
pub use types::*;
