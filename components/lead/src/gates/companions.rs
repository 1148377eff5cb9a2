//! Held-out tests that have landed go with the tests that they were written beside.
//!
//! No planner knows what an earlier ticket will name them, so no card can.

use deepwork_proof::file_kind::FileKind;
use deepwork_proof::gates::{drops_a_test_of, drops_for};
use deepwork_proof::paths::covers;
use deepwork_proof::trailers::Trailers;
use deepwork_sdk::Result;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::plan::Card;

use super::Candidate;

/// How many commits are searched. A plan that is made later can name the files itself.
const DEPTH: usize = 500;

/// The card, with the companions that `base` has of the tests under its `Files:` and `Drops:`.
pub fn widen(work: &Candidate, base: &CommitId, mut card: Card) -> Result<Card> {
    let leaves_the_card = work.changes.iter().any(|change| {
        change.old.is_some()
            && FileKind::of(&change.path).is_test()
            && !covers(&card.files, &change.path)
    });
    if card.drops.is_empty() && (card.files.is_empty() || !leaves_the_card) {
        return Ok(card);
    }
    let text = |path: &str| -> Result<String> {
        let bytes = work.repository.blob(base, path)?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    let (mut files, mut drops) = (Vec::new(), Vec::new());
    for trailers in holding_out(work, base)? {
        for shown in trailers.shown_tests() {
            if covers(&card.files, shown) {
                files.extend_from_slice(&trailers.held_out);
            }
            if !card.drops.is_empty() && drops_a_test_of(&card.drops, shown, &text(shown)?) {
                for path in &trailers.held_out {
                    drops.extend(drops_for(path, &text(path)?));
                }
            }
        }
    }
    card.files.extend(files);
    card.drops.extend(drops);
    Ok(card)
}

/// The trailers of the commits up to `base` that hold tests out.
fn holding_out(work: &Candidate, base: &CommitId) -> Result<Vec<Trailers>> {
    let (mut found, mut next) = (Vec::new(), Some(base.to_string()));
    for _ in 0..DEPTH {
        let Some(commit) = next else { break };
        let trailers = Trailers::parse(&work.repository.message(&commit)?).ok().flatten();
        found.extend(trailers.filter(|it| !it.held_out.is_empty()));
        next = work.repository.parents(&commit)?.into_iter().next();
    }
    Ok(found)
}
