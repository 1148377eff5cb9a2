//! Who pays what.

/// Divides `cents` between `people`, as evenly as whole cents allow.
pub fn split(cents: u64, people: u64) -> Vec<u64> {
    (0..people).map(|n| cents / people + u64::from(n < cents % people)).collect()
}
