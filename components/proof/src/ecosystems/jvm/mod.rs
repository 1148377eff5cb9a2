//! Java, Kotlin and Groovy.
//!
//! `maven` and `gradle` are the adapters, and `pom` reads Maven's manifest. `java` has what both
//! know of the languages, their compilers and their test frameworks.

mod gradle;
mod java;
mod maven;
mod pom;
#[cfg(test)]
mod tests;

pub use gradle::Gradle;
pub use maven::Maven;
