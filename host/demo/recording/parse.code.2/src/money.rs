//! Amounts, kept as cents.

/// Writes cents as an amount, such as `12.50`.
pub fn format(cents: u64) -> String {
    format!("{}.{:02}", cents / 100, cents % 100)
}

/// Reads an amount, such as `12.50`, as cents.
pub fn parse(text: &str) -> Option<u64> {
    let (whole, cents) = text.split_once('.').filter(|(_, cents)| cents.len() == 2)?;
    format!("{whole}{cents}").parse().ok()
}
