//! Lint: the linter has nothing to say that it did not say of the base.

use std::collections::BTreeMap;

use deepwork_sdk::jobs::Gate;

use super::finding::{Finding, Remedy};
use crate::linters::{LintRun, Remark};
use crate::{Change, patch};

/// Judges what the linter made of a commit, which is `changes` to the base.
pub fn lint(base: &LintRun, now: &LintRun, changes: &[Change]) -> Finding {
    let new = new_remarks(base, now, changes);
    let finding = match (&now.fault, &base.fault) {
        (Some(fault), Some(_)) => {
            Finding::could_not_run(Gate::Lint, format!("{fault}, as on the base"))
                .needing(Remedy::Person)
        }
        (Some(fault), None) if !now.ended => Finding::could_not_run(Gate::Lint, fault),
        _ if !new.is_empty() => {
            let lines: Vec<String> = new.iter().map(ToString::to_string).collect();
            let summary = format!("the linter has new findings: {}", crate::excerpt::list(&lines));
            Finding::breached(Gate::Lint, summary)
        }
        _ if !now.passed && base.passed => {
            Finding::breached(Gate::Lint, "the linter fails, and passes on the base")
        }
        (Some(fault), None) => Finding::could_not_run(Gate::Lint, fault),
        (None, _) => {
            let summary = format!("no new finding; {} are the base's", now.remarks.len());
            return Finding::held(Gate::Lint, summary);
        }
    };
    finding.showing(&now.output)
}

/// Edits move lines, so remarks are matched by file and message, as many as the base had.
pub fn new_remarks<'a>(base: &LintRun, now: &'a LintRun, changes: &[Change]) -> Vec<&'a Remark> {
    let change = |remark: &Remark| changes.iter().find(|change| remark.is_about(&change.path));
    if base.fault.is_some() {
        return now.remarks.iter().filter(|remark| change(remark).is_some()).collect();
    }
    let mut old: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for remark in &base.remarks {
        old.entry(remark.gist()).or_default().push(&remark.path);
    }
    let mut take = |remark: &Remark, anywhere: bool| {
        let paths = old.get_mut(&remark.gist())?;
        let index = paths.iter().position(|path| anywhere || *path == remark.path)?;
        Some(paths.swap_remove(index))
    };
    // Of several with one message, the new ones are those on the lines that changed.
    let mut new: Vec<&Remark> = now.remarks.iter().collect();
    let edits: BTreeMap<&str, _> =
        changes.iter().map(|change| (&*change.path, patch::added_lines(&change.hunks()))).collect();
    new.sort_by_cached_key(|remark| {
        let lines = change(remark).map(|change| &edits[&*change.path]);
        lines.into_iter().flatten().any(|lines| lines.contains(&remark.line))
    });
    new.retain(|remark| take(remark, false).is_none());
    // Code that moves to another file takes its findings along.
    let has_moved =
        |remark| change(remark).is_some_and(|to| came_from_elsewhere(remark, to, changes));
    new.retain(|remark| !has_moved(remark) || take(remark, true).is_none());
    new
}

/// Whether the file is new, or another one had the remark's line with one of its neighbours.
fn came_from_elsewhere(remark: &Remark, to: &Change, changes: &[Change]) -> bool {
    let lines: Vec<&str> = to.new_text().lines().collect();
    let around = &lines[remark.line.saturating_sub(2).min(lines.len())..];
    let mut pairs = around.windows(2).take(remark.line.min(2)).filter(|pair| !pair.contains(&""));
    let others = || changes.iter().filter(|from| from.path != to.path);
    to.old.is_none()
        || pairs.any(|pair| others().any(|from| from.old_text().contains(&pair.join("\n"))))
}
