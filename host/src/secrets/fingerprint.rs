//! Knowing a secret again without having stored it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// Odd, so that each byte bears on the hash however many follow it.
const BASE: u64 = 0x9e37_79b9_7f4a_7c15;

/// A length and a rolling hash, as Rabin and Karp search by. A short password can be guessed from
/// it, so no process may read one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fingerprint {
    length: u32,
    hash: u64,
}

impl Fingerprint {
    pub fn of(secret: &str) -> Self {
        Self { length: secret.len() as u32, hash: secret.bytes().fold(0, append) }
    }
}

fn append(hash: u64, byte: u8) -> u64 {
    hash.wrapping_mul(BASE).wrapping_add(byte.into())
}

/// The parts of `text` that have one of the `sought` fingerprints.
pub fn find<'a>(sought: &BTreeSet<Fingerprint>, text: &'a [u8]) -> BTreeSet<&'a str> {
    let mut found = BTreeSet::new();
    for length in BTreeSet::from_iter(sought.iter().map(|it| it.length)) {
        let hashes =
            Vec::from_iter(sought.iter().filter(|it| it.length == length).map(|it| it.hash));
        let (weight, mut hash) = (BASE.wrapping_pow(length), 0);
        for (end, &byte) in text.iter().enumerate() {
            hash = append(hash, byte);
            let Some(start) = (end + 1).checked_sub(length as usize) else { continue };
            let leaving = start.checked_sub(1).map_or(0, |before| text[before]);
            hash = hash.wrapping_sub(weight.wrapping_mul(leaving.into()));
            if hashes.contains(&hash) {
                found.extend(str::from_utf8(&text[start..=end]));
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_found_at_any_place_and_nothing_like_it() {
        let sought = ["made-up-4711", "geheim-\u{e4}-4712"].map(Fingerprint::of).into();
        for text in ["made-up-4711", "made-up-4711 b", "a made-up-4711", "\0made-made-up-47111"] {
            assert_eq!(find(&sought, text.as_bytes()), ["made-up-4711"].into(), "{text}");
        }
        assert_eq!(find(&sought, "=geheim-\u{e4}-4712made-up-4711".as_bytes()).len(), 2);
        assert!(find(&sought, b"made-up-4712 made-up-471").is_empty());
    }
}
