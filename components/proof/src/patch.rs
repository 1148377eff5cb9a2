//! The lines that one version of a file adds to another, in a form that a trailer can hold.

use std::collections::HashSet;
use std::ops::Range;

use similar::DiffOp;
use similar::algorithms::{Capture, Compact, DiffHook, Replace, myers};

/// Replaces `removed` lines of the old text, after its first `at` lines, with `added`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hunk {
    pub at: usize,
    pub removed: usize,
    /// Each with its line ending.
    pub added: Vec<String>,
}

/// A text's lines with their endings, so that joining them gives the text.
pub fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

/// The hunks that turn `old` into `new`.
pub fn diff(old: &str, new: &str) -> Vec<Hunk> {
    let (old, new) = (lines(old), lines(new));
    let mut hook = Compact::new(Replace::new(Capture::new()), &old, &new);
    let (common, mut next) = (common_lines(&old, &new), (0, 0));
    let runs = common.chunk_by(|a, b| (a.0 + 1, a.1 + 1) == *b).map(|run| (run[0], run.len()));
    for ((old_at, new_at), length) in runs.chain([((old.len(), new.len()), 0)]) {
        if old_at > next.0 {
            let Ok(()) = hook.delete(next.0, old_at - next.0, next.1);
        }
        if new_at > next.1 {
            let Ok(()) = hook.insert(old_at, next.1, new_at - next.1);
        }
        let Ok(()) = if length > 0 { hook.equal(old_at, new_at, length) } else { hook.finish() };
        next = (old_at + length, new_at + length);
    }
    let (mut hunks, mut at) = (Vec::new(), 0);
    for step in hook.into_inner().into_inner().into_ops() {
        let removed = step.old_range().len();
        if step.tag() != similar::DiffTag::Equal {
            let added = new[step.new_range()].iter().map(|&line| line.to_owned()).collect();
            hunks.push(Hunk { at, removed, added });
        }
        at += removed;
    }
    hunks
}

/// Where each line that stays is in both texts. Myers' time grows with the square of what differs,
/// so it never sees the lines that only one side has.
fn common_lines<'a>(old: &[&'a str], new: &[&'a str]) -> Vec<(usize, usize)> {
    let shared = |side: &[&'a str], other: &[&'a str]| -> (Vec<usize>, Vec<&'a str>) {
        let other: HashSet<_> = other.iter().collect();
        side.iter().copied().enumerate().filter(|(_, line)| other.contains(line)).unzip()
    };
    let ((old_places, old), (new_places, new)) = (shared(old, new), shared(new, old));
    let mut steps = Capture::new();
    let Ok(()) = myers::diff(&mut steps, &old, 0..old.len(), &new, 0..new.len());
    let equal = steps.ops().iter().filter(|step| matches!(step, DiffOp::Equal { .. }));
    let pairs = equal.flat_map(|step| step.old_range().zip(step.new_range()));
    pairs.map(|(old_at, new_at)| (old_places[old_at], new_places[new_at])).collect()
}

/// The numbers, from 1, that each hunk's added lines have in the new text.
pub fn added_lines(hunks: &[Hunk]) -> Vec<Range<usize>> {
    let (mut added, mut removed) = (0, 0);
    let range = |hunk: &Hunk| {
        let start = hunk.at + added - removed + 1;
        (added, removed) = (added + hunk.added.len(), removed + hunk.removed);
        start..start + hunk.added.len()
    };
    hunks.iter().map(range).collect()
}

/// `old` with the hunks applied, if they are in order and lie within it.
pub fn apply(old: &str, hunks: &[Hunk]) -> Option<String> {
    let old = lines(old);
    let (mut new, mut next) = (String::new(), 0);
    for hunk in hunks {
        new.extend(old.get(next..hunk.at)?.iter().copied());
        new.extend(hunk.added.iter().map(String::as_str));
        next = hunk.at.checked_add(hunk.removed)?;
    }
    new.extend(old.get(next..)?.iter().copied());
    Some(new)
}
