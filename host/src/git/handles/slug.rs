//! The words in the names of a run's branches: `deepwork/<slug>` and `deepwork/<slug>-*`.

use crate::contract::ids::BranchName;
use crate::git::repo::OwnBranch;
use crate::{Error, Result};

/// A slug and a suffix of this length still make a file name.
const PART_LIMIT: usize = 100;

/// A few of `words` in kebab-case ASCII, and six random hexadecimal digits.
pub fn fresh_slug(words: &str) -> Result<String> {
    let unique = getrandom::u32().map_err(anyhow::Error::new)? >> 8;
    Ok(format!("{}-{unique:06x}", stem(words)))
}

/// The name of the branch of the run with this slug.
pub fn run_branch_name(slug: &str) -> BranchName {
    OwnBranch::new(slug).name().clone()
}

fn stem(words: &str) -> String {
    let words = words.split(|letter: char| !letter.is_alphanumeric());
    // Half of a word with an accent would read worse than none of it.
    let words = words.filter(|word| (1..=20).contains(&word.len()) && word.is_ascii());
    let words = words.skip_while(|word| word.starts_with(|letter: char| letter.is_ascii_digit()));
    let stem = words.take(4).collect::<Vec<_>>().join("-").to_ascii_lowercase();
    if stem.is_empty() { "run".into() } else { stem }
}

/// `part`, if a branch's name can hold it.
pub fn checked(part: &str) -> Result<&str> {
    let is_plain = part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    if is_plain && (1..=PART_LIMIT).contains(&part.len()) {
        return Ok(part);
    }
    Err(Error::Invalid(format!(
        "`{part}` cannot be part of a branch's name; use up to {PART_LIMIT} lower-case letters, \
         digits and dashes"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slug_keeps_the_first_plain_words() {
        assert_eq!(stem("Add a slug() function, please"), "add-a-slug-function");
        assert_eq!(stem("--force ../HEAD.lock"), "force-head-lock");
        assert_eq!(stem("3 cafés for Zoe"), "for-zoe");
        assert_eq!(stem("🎉 修复"), "run");
    }

    proptest::proptest! {
        #[test]
        fn any_words_make_a_valid_branch(words in ".{0,400}") {
            let slug = fresh_slug(&words).unwrap();
            assert!(git2::Reference::is_valid_name(&OwnBranch::new(checked(&slug).unwrap()).reference()));
            assert!(slug.split('-').all(|word| !word.is_empty()));
        }
    }
}
