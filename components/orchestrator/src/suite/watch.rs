//! What the suite shows on the run branch, and the `Fix:` tickets for that.

use deepwork_sdk::Result;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::{LeadJob, PackageReport, SuiteReport};
use deepwork_sdk::plan::Card;

use super::baseline::SuiteCache;
use crate::board::{Board, ticket_for};
use crate::context::Context;
use crate::host::{Lane, Workdir};
use crate::state::RunState;
use crate::text;

/// Has the suite seen on the run branch's tip. Returns whether that filed a `Fix:`.
pub fn check_tip(cx: Context, cache: &mut SuiteCache, state: &mut RunState) -> Result<bool> {
    let is_new = |tip: &CommitId| state.watched.as_ref() != Some(tip);
    let Some(tip) = cx.branch.try_tip(state)?.filter(is_new) else { return Ok(false) };
    cache.discover(cx, state, &tip)?;
    if state.base() == Some(&tip) {
        (state.suite, state.failing) = (None, Vec::new());
    } else if state.suite_on(&tip).is_none() {
        // The critic wants the linter's word on the last commit, and any round may be the last.
        let (lint, memo) = (cx.job.options.critic, cache.memo.clone());
        let job = LeadJob::Suite { commands: state.commands(), lint, memo };
        let report = cx.supervisor.call_lead(&job, Workdir::Checkout(&tip))?;
        let not_run = |detail| SuiteReport { detail, ..SuiteReport::default() };
        state.record_suite(&tip, report.unwrap_or_else(not_run));
    }
    if let Some((_, report)) = &state.suite {
        cx.board.user.say(&format!("suite: {}", text::suite(report)));
    }
    state.watched = Some(tip);
    let unfixed = failures_without_ticket(cx.board, state)?;
    if unfixed.is_empty() {
        cx.board.save(state)?;
    }
    unfixed.iter().try_for_each(|package| file_fix(cx.board, state, package))?;
    Ok(!unfixed.is_empty())
}

/// The new failures of each suite that has one which no open ticket is to fix.
fn failures_without_ticket(board: Board, state: &RunState) -> Result<Vec<PackageReport>> {
    let open = board.kanban.items()?.into_iter().filter(|ticket| ticket.lane != Lane::Done);
    let covered: Vec<_> = open.filter_map(|it| state.fix_tickets.get(&it.key)).flatten().collect();
    let mut packages = state.suite.as_ref().map(|(_, it)| it.packages.clone()).unwrap_or_default();
    if packages.is_empty() {
        let (suite, failures) = (state.commands().suite.unwrap_or_default(), state.failing.clone());
        packages.push(PackageReport { suite, failures, ..PackageReport::default() });
    }
    packages.retain_mut(|package| {
        package.failures.retain(|failure| state.failing.contains(failure));
        package.failures.iter().any(|failure| !covered.contains(&failure))
    });
    Ok(packages)
}

fn file_fix(board: Board, state: &mut RunState, package: &PackageReport) -> Result<()> {
    let PackageReport { folder, suite, failures, .. } = package;
    let subject = text::line(&text::tests(failures), 120);
    let detail = state.suite.as_ref().map_or("", |(_, report)| report.detail.trim());
    let card = Card {
        title: text::title(&format!("Fix: {subject} (failing since round {})", state.round)),
        deliverable: format!("These tests pass again:{}", text::bullets(failures)),
        files: vec!["**".into()],
        test_first: format!("They fail on the run branch:\n{}", text::clip(detail, 8_000)),
        cwd: Some(folder.clone()).filter(|folder| !folder.is_empty()),
        test: suite.clone(),
        implement: "Find which landed change broke them, and mend the code.".into(),
        commit: "fix: make the suite pass again".into(),
        out_of_scope: "Changing, skipping or removing tests.".into(),
        ..Card::default()
    };
    state.unkeyed_fixes.push((text::title(&card.title), failures.clone()));
    board.create_listed(state, ticket_for(&card))
}
