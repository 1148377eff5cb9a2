//! The project's whole suite. The `baseline` is what it shows on the commit that the run starts
//! from. `watch` runs it on the run branch, and files a `Fix:` ticket for each new failure.

mod baseline;
pub mod watch;

pub use baseline::SuiteCache;
