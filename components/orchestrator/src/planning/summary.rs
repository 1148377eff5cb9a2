//! What the user is shown before they approve a plan: what it may change, run and cost.

use std::hash::{DefaultHasher, Hash, Hasher};

use deepwork_sdk::Result;
use deepwork_sdk::jobs::PLANNER_TRIES;
use deepwork_sdk::options::Options;
use deepwork_sdk::plan::{Card, Kind, Purpose, Research};

use super::filing;
use crate::branch::ticket_suffix;
use crate::context::Context;
use crate::host::{Branch, Lane, Ticket};
use crate::state::RunState;
use crate::text;

pub fn write(cx: Context, state: &mut RunState, has_answer: bool) -> Result<String> {
    let tickets = cx.board.items_in(Lane::Todo)?;
    let cards: Vec<_> = tickets.iter().map(Ticket::card).collect();
    let count = text::count(tickets.len(), "ticket");
    let mut lines = vec![format!("Plan {}: {count}, {} flow", cx.board.run, state.flow)];
    lines.extend(Some(state.design.trim().to_owned()).filter(|text| !text.is_empty()));
    for (ticket, card) in tickets.iter().zip(&cards) {
        let kind = if state.commits(card) { card.kind.name() } else { card.tier.name() };
        let after = card.depends_on.join(", ");
        let after = if after.is_empty() { after } else { format!(", after {after}") };
        lines.push(format!("  {} {} ({kind}{after})", ticket.key, ticket.title));
        lines.extend(field("    Files", card.files.join(", ")));
        lines.extend(field("    Folder", card.folder()));
        lines.extend(field("    Test", &card.test));
        lines.extend(field("    Drops", card.drops.join(", ")));
        lines.extend(card.verify.iter().filter_map(|line| field("    Verify", &line.run)));
        if state.quick_ticket == Some(ticket.key) {
            lines.extend(field("    Its tests so far", tests_written(cx, state, ticket)?));
        }
    }
    // An answer counts for this text, so it must change with any word of a card.
    let mut version = DefaultHasher::new();
    serde_json::to_string(&cards)?.hash(&mut version);
    let version = version.finish() >> 40;
    lines.push(format!("`deepwork ticket show KEY` prints a whole card (version {version:06x})."));
    if state.is_dev() {
        state.commands = cx.supervisor.detect(&state.commands, state.base())?;
        for (name, purpose) in
            [("Set-up", Purpose::Setup), ("Suite", Purpose::Suite), ("Lint", Purpose::Lint)]
        {
            let each = state.commands.each(purpose).into_iter();
            lines.extend(each.filter_map(|(folder, words)| field(name, words.in_folder(&folder))));
        }
    }
    // Flags that come with the answer are the user's own, and make no other question of it.
    if !has_answer || state.shown_cost.is_empty() {
        let room = filing::room(cx.job, &cx.board.kanban.items()?);
        state.shown_cost = most_calls(&cx.job.options, state, &cards, room);
        if !cx.job.options.verify {
            state.shown_cost += "\n`verify` is off: no Verify line or review will run.";
        }
    }
    lines.push(state.shown_cost.clone());
    if state.leaves_changes_out() {
        lines.push("Your uncommitted changes stay out of this run.".into());
    }
    cx.board.save(state)?;
    Ok(lines.join("\n"))
}

/// The command that shows them, if they are on a branch.
fn tests_written(cx: Context, state: &RunState, ticket: &Ticket) -> Result<String> {
    let suffix = ticket_suffix(ticket.key);
    let tip = cx.branch.git.tip(Branch::Side(&suffix))?;
    let base = state.base().filter(|base| tip.is_some_and(|tip| tip != **base));
    let command = |base| format!("git diff {} {}", text::short(base), state.side_branch(&suffix));
    Ok(base.map(command).unwrap_or_default())
}

/// Without what people add by replans and edits, or by resuming the run.
fn most_calls(options: &Options, state: &RunState, cards: &[Card], room: usize) -> String {
    let surveys = cards.iter().any(|card| card.is(Research::Discover));
    let rounds = u64::from(options.max_rounds) + u64::from(surveys);
    let tries = rounds * u64::from(options.attempts);
    let opinions = if options.verify { options.judges.len().max(1) as u64 } else { 0 };
    let review = u64::from(options.verify);
    let per_attempt = |card: &Card| match state.commits(card) {
        true => 1 + u64::from(card.kind == Kind::Feature) + opinions + review,
        false if card.is(Research::Discover) => 1,
        false => 1 + opinions,
    };
    // A quick ticket's review stands for the verify opinion.
    let is_quick = state.quick_ticket.is_some() && cards.len() == 1;
    let spared = if is_quick && options.judges.is_empty() { opinions } else { 0 };
    let planned = tries * (cards.iter().map(per_attempt).sum::<u64>() - spared);
    // Each round may end in a `Fix:` ticket and a call of the planner. One more round is for
    // the last fix, and one more ticket for the synthesis.
    let added = room as u64 + rounds + 2;
    let own = (rounds + 3) * u64::from(PLANNER_TRIES) + u64::from(options.critic);
    let all = planned + added * tries * (2 + opinions + review) + own;
    format!(
        "At most {planned} agent calls for these tickets, with {} in each of {}; at most {all} \
         with all that the run may add (`max_items`).",
        text::count(options.attempts as usize, "attempt"),
        text::count(rounds as usize, "round"),
    )
}

fn field(name: &str, value: impl ToString) -> Option<String> {
    let value = value.to_string().replace('\n', "\\n");
    (!value.is_empty()).then(|| format!("{name}: {value}"))
}
