//! The user's package registries, and who gets their tokens.
//!
//! Only set-up that the user chose, on their own commit, has the tokens. Any other runs what an
//! agent may have written. So the host first has the package manager download with the tokens, in
//! a folder that holds nothing to run, and that set-up then finds the packages in its caches.
//!
//! `users` finds the user's settings, in their `formats`, and `named` the files that they name.
//! `settings` says who gets which, and `scrub` takes the tokens out of what their holder wrote.
//! `cargo`, `npm`, `pip` and `uv` are each a `fetcher`, which stages some of the files that
//! `project` reads.

mod cargo;
mod fetcher;
mod formats;
mod named;
mod npm;
mod pip;
mod project;
mod scrub;
mod settings;
mod users;
mod uv;

pub use fetcher::Files;
pub use project::{FETCHERS, UsersCommit, files_in, hosts_in};
pub use scrub::Scrubber;
pub use settings::Registries;
