//! Splits a bill between friends.

pub mod money;
pub mod share;

/// What each of `people` pays of a `bill` such as `10.00`.
pub fn settle(bill: &str, people: u64) -> Option<Vec<String>> {
    let shares = share::split(money::parse(bill)?, people);
    Some(shares.into_iter().map(money::format).collect())
}
