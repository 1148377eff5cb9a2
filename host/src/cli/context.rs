//! What subcommands take from their surroundings.

use std::path::PathBuf;

use crate::Result;
use crate::git::Location;
use crate::kanban::{self, Board};

/// The board of the working directory, in the user's hands.
pub fn open_board() -> Result<Board> {
    let name = std::env::var("USER").ok().filter(|name| !name.is_empty());
    let store = kanban::locate(&std::env::current_dir()?)?;
    Ok(Board::for_person(store, name.as_deref().unwrap_or("user")))
}

/// Only commands that need tokio start it, so that hooks and board reads start fast.
pub fn block_on<T>(future: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(future);
    // A read of the terminal that nobody answers must not hold up the exit.
    runtime.shutdown_background();
    result
}

/// The top of the work tree; outside git, the working directory.
pub fn project_root() -> Result<PathBuf> {
    let cwd = std::env::current_dir()?;
    Ok(Location::discover(&cwd)?.map_or(cwd, |location| location.top))
}
