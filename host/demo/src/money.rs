//! Amounts, kept as cents.

/// Writes cents as an amount, such as `12.50`.
pub fn format(cents: u64) -> String {
    format!("{}.{:02}", cents / 100, cents % 100)
}
