//! The report, as a document and as text for people.

mod tickets;

use deepwork_sdk::Result;
use deepwork_sdk::jobs::{Outcome, Report, Stop};
use deepwork_sdk::options::Flow;

use crate::effects::{Lane, Ticket};
use crate::filing::Special;
use crate::memory::{Record, add_new};
use crate::run::Run;
use crate::workspace::UNCOMMITTED_STEM;
use crate::{suite, text};
use tickets::ticket_line;

pub fn stop_in_words(stop: &Stop) -> &'static str {
    match stop {
        Stop::Done => "every ticket is done",
        Stop::Dry => "nothing more can run without a person",
        Stop::Stalled => "a round finished nothing and created nothing",
        Stop::OutOfRounds => "the last round was used",
        Stop::OverBudget => "the budget is spent",
        Stop::Blocked => "a person has to act",
        Stop::Aborted => "the run was stopped",
        Stop::Planned => "the plan is ready",
        Stop::Waiting => "a question needs an answer",
        Stop::Other(_) => "a later version of deepwork ended it",
    }
}

/// A subtask with all that is known of it.
struct Entry {
    ticket: Ticket,
    record: Record,
}

impl Run<'_> {
    pub fn report(&self, stop: Stop) -> Result<Report> {
        let mut entries: Vec<Entry> = Vec::new();
        for ticket in self.host.items()? {
            let number = text::key_number(&ticket.key);
            let at = entries.partition_point(|entry| text::key_number(&entry.ticket.key) < number);
            entries.insert(at, Entry { record: Record::load(self.host, &ticket.key)?, ticket });
        }
        let sides =
            if self.progress.branch.is_some() { self.host.side_branches()? } else { Vec::new() };
        let items = entries
            .iter()
            .filter(|entry| !entry.ticket.deleted && !self.is_loose_end(&entry.ticket));
        let head = self.head()?;
        let holds_commits = head.is_some() || self.progress.is_merged();
        let altered = entries.iter().filter(|it| it.record.altered && it.record.commit.is_some());
        let altered = altered.map(|entry| {
            let key = &entry.ticket.key;
            format!("{key}'s commit was edited after its gates had run; `deepwork prove` checks it")
        });
        let mut report = Report {
            run: text::key(&self.key),
            flow: match self.progress.flow.clone() {
                Flow::Auto => self.job.options.flow.clone(),
                chosen => chosen,
            },
            branch: self.progress.branch.clone().map(deepwork_sdk::ids::BranchName),
            head: head.map(deepwork_sdk::ids::CommitId),
            stop,
            rounds: self.progress.round,
            tickets: items.map(|entry| self.reported(entry, &sides, holds_commits)).collect(),
            cost: self.host.cost()?,
            problems: self
                .halted
                .iter()
                .cloned()
                .chain(self.suite_problem())
                .chain(altered)
                .collect(),
            refused_hosts: self.progress.refused_hosts.clone(),
            finish_error: None,
            text: String::new(),
            ..Report::default()
        };
        report.text = self.report_text(&report, &entries, &sides);
        Ok(report)
    }

    fn report_text(&self, report: &Report, entries: &[Entry], sides: &[String]) -> String {
        let listed = |wanted: &dyn Fn(&Entry) -> Option<String>| -> Vec<String> {
            let line = |entry: &Entry| Some(format!("{} {}", entry.ticket.key, wanted(entry)?));
            entries.iter().filter_map(line).collect()
        };
        let question = |Entry { ticket, record }: &Entry| {
            let asks =
                ticket.outcome == Some(Outcome::Blocked) && !record.report.question.is_empty();
            asks.then(|| format!("asks: {}", text::line(&record.report.question, 600)))
        };
        let conflict = |entry: &Entry| {
            Some(format!(
                "started over; its earlier work is on {}",
                entry.record.earlier_work.as_ref()?
            ))
        };
        let dropped = |Entry { ticket, .. }: &Entry| {
            let how = if ticket.deleted { "removed" } else { "canceled" };
            (ticket.deleted || ticket.lane == Lane::Canceled)
                .then(|| format!("{} ({how})", ticket.title))
        };
        let loose =
            |entry: &Entry| self.is_loose_end(&entry.ticket).then(|| entry.ticket.title.clone());
        let unplanned = |entry: &Entry| {
            let titles: Vec<_> =
                entry.record.report.new_items.iter().map(|item| &*item.title).collect();
            (!titles.is_empty()).then(|| format!("found: {}", text::line(&titles.join("; "), 600)))
        };
        let tickets = report.tickets.iter().filter(|ticket| ticket.status != "canceled");
        let sections = [
            (
                "Problems",
                report.problems.iter().map(|problem| text::line(problem, 2_000)).collect(),
            ),
            ("Tickets", tickets.map(ticket_line).collect()),
            ("Questions", listed(&question)),
            ("Conflicts", listed(&conflict)),
            ("Removed and canceled", listed(&dropped)),
            ("Plan changes", self.progress.plan_changes.clone()),
            ("Not planned yet", listed(&unplanned)),
            ("Loose ends", listed(&loose)),
            ("Run", self.facts(report, entries, sides)),
        ];
        let sections = sections.into_iter().filter(|(_, lines)| !lines.is_empty());
        let sections =
            sections.map(|(name, lines)| format!("## {name}\n\n- {}", lines.join("\n- ")));
        let heading = format!("# {}: {}", self.key, self.title());
        let parts = synthesis(entries).into_iter().chain([heading]).chain(sections);
        parts.chain(self.next_step(report)).collect::<Vec<_>>().join("\n\n") + "\n"
    }

    fn facts(&self, report: &Report, entries: &[Entry], sides: &[String]) -> Vec<String> {
        let progress = &self.progress;
        let (stop, rounds) =
            (text::word(&report.stop), text::count(report.rounds as usize, "round"));
        let tip = report.head.as_ref().map(|id| &id.0).or(progress.merged_tip.as_ref());
        let moved_to = tip.filter(|tip| self.base() != Some(tip));
        let latest = moved_to.and_then(|tip| self.suite_on(tip));
        let unseen = moved_to.map(|tip| format!("not run on {}", text::short(tip)));
        let mut flaky = progress.flaky.clone();
        add_new(&mut flaky, entries.iter().flat_map(|entry| entry.record.report.flaky.clone()));
        let commits = report.tickets.iter().filter(|ticket| ticket.commit.is_some()).count();
        let branch = report.branch.as_ref().map(|branch| {
            let base = self.origin.as_ref().and_then(|origin| origin.branch.as_deref());
            let gone = progress.gone.as_ref().map(|how| format!(", {how}")).unwrap_or_default();
            format!(
                "{branch}, {} on {}{gone}",
                text::count(commits, "commit"),
                base.unwrap_or("HEAD")
            )
        });
        let uncommitted = sides.iter().filter(|suffix| suffix.starts_with(UNCOMMITTED_STEM));
        let uncommitted: Vec<_> = uncommitted.map(|suffix| self.side_name(suffix)).collect();
        let dirty = self.is_dev() && self.origin.as_ref().is_some_and(|origin| origin.dirty);
        let is_current = progress.reviewed == Some((progress.round, tip.cloned()));
        let review = progress.review.iter().filter(|_| is_current).take(20);
        let review: Vec<_> = review.map(|line| text::line(line, 400)).collect();
        let facts = [
            ("Stop", Some(format!("{stop} after {rounds}: {}", stop_in_words(&report.stop)))),
            ("Cost", Some(text::cost(&report.cost))),
            ("Baseline", progress.baseline.as_ref().map(suite::in_short)),
            ("Suite", latest.map(suite::in_short).or(unseen)),
            ("Flaky", Some(suite::names(&flaky))),
            (
                "Lint",
                latest.and_then(|latest| Some(text::line(latest.lint_failure.as_ref()?, 400))),
            ),
            (if self.is_dev() { "Branch review" } else { "Critic" }, Some(review.join("\n  - "))),
            (
                "Refused hosts (`--allow-host HOST:PORT` allows one)",
                Some(report.refused_hosts.join(", ")),
            ),
            ("Branch", branch),
            ("Left out", dirty.then(|| "your uncommitted changes".to_owned())),
            ("Changes found in the run's worktree", Some(uncommitted.join(", "))),
        ];
        let known = facts.into_iter().filter_map(|(name, fact)| Some((name, fact?)));
        known
            .filter(|(_, fact)| !fact.is_empty())
            .map(|(name, fact)| format!("{name}: {fact}"))
            .collect()
    }

    fn next_step(&self, report: &Report) -> Option<String> {
        let resume = format!("deepwork resume {}", self.key);
        Some(match (&report.stop, &self.progress.question) {
            (Stop::Planned, _) => format!("Start it with `{resume}`."),
            (Stop::Waiting, Some(asked)) => format!(
                "{}{}\n\nAnswer with `{resume} --answer TEXT`.",
                asked.question,
                text::bullets(&asked.options)
            ),
            (Stop::Waiting, None) => format!(
                "`deepwork status {}` shows the plan's files, commands and cost. Start it with \
                 `{resume} --answer start`, or answer `stop` or what to change.",
                self.key
            ),
            _ if self.progress.gone.is_some() => return None,
            (Stop::Done, _) => return None,
            (Stop::OverBudget, _) => format!("To go on, run `{resume}` with a higher budget."),
            (Stop::Dry, _) => format!(
                "To try a ticket again, run `deepwork ticket move KEY todo`, then `{resume}`."
            ),
            _ => format!("To go on, run `{resume}`."),
        })
    }
}

fn synthesis(entries: &[Entry]) -> Option<String> {
    let is_synthesis =
        |entry: &&Entry| entry.ticket.is_in(Lane::Done) && Special::Synthesize.is(&entry.ticket);
    let latest = entries.iter().rfind(is_synthesis)?;
    Some(latest.record.report.result["report"].as_str()?.trim().to_owned())
}
