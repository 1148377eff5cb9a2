//! What the user is shown before they approve a plan: what it may change, run and cost.

use std::hash::{DefaultHasher, Hash, Hasher};

use deepwork_sdk::Result;
use deepwork_sdk::jobs::PLANNER_TRIES;
use deepwork_sdk::plan::{Card, Kind, Tier};

use crate::effects::Lane;
use crate::filing::{Special, card_of};
use crate::run::Run;
use crate::text;

impl Run<'_> {
    pub fn plan_in_short(&mut self) -> Result<String> {
        let tickets = self.items_in(Lane::Todo)?;
        let cards: Vec<_> = tickets.iter().map(card_of).collect();
        let (flow, count) = (text::word(&self.progress.flow), text::count(tickets.len(), "ticket"));
        let mut lines = vec![format!("Plan {}: {count}, {flow} flow", self.key)];
        lines.extend(Some(self.progress.design.trim().to_owned()).filter(|text| !text.is_empty()));
        for (ticket, card) in tickets.iter().zip(&cards) {
            let kind = if self.commits(card) { card.kind.name() } else { card.tier.name() };
            let after = card.depends_on.join(", ");
            let after = if after.is_empty() { after } else { format!(", after {after}") };
            lines.push(format!("  {} {} ({kind}{after})", ticket.key, ticket.title));
            let checks = card.verify.iter().map(|line| ("Verify", command(&line.run)));
            let fields = [
                ("Files", card.files.join(", ")),
                ("Test", command(&card.test)),
                ("Drops", card.drops.join(", ")),
            ];
            lines.extend(fields.into_iter().chain(checks).filter_map(|field| shown("    ", field)));
        }
        // An answer counts for this text, so it must change with any word of a card.
        let mut version = DefaultHasher::new();
        serde_json::to_string(&cards)?.hash(&mut version);
        let version = version.finish() >> 40;
        lines.push(format!(
            "`deepwork ticket show KEY` prints a whole card (version {version:06x})."
        ));
        if self.is_dev() {
            self.progress.commands = self.detect(self.progress.commands.clone())?;
            let commands = &self.progress.commands;
            let named =
                [("Set-up", &commands.setup), ("Suite", &commands.suite), ("Lint", &commands.lint)];
            let named =
                named.map(|(name, words)| (name, command(words.as_deref().unwrap_or_default())));
            lines.extend(named.into_iter().filter_map(|field| shown("", field)));
        }
        // Flags that come with the answer are the user's own, and make no other question of it.
        if !self.answer_waits || self.progress.shown_cost.is_empty() {
            self.progress.shown_cost = self.most_calls(&cards)?;
            if !self.job.options.verify {
                self.progress.shown_cost += "\n`verify` is off: no Verify line or review will run.";
            }
        }
        lines.push(self.progress.shown_cost.clone());
        if self.is_dev() && self.origin.as_ref().is_some_and(|origin| origin.dirty) {
            lines.push("Your uncommitted changes stay out of this run.".into());
        }
        self.save()?;
        Ok(lines.join("\n"))
    }

    /// Whether the ticket ends in a commit.
    pub fn commits(&self, card: &Card) -> bool {
        self.is_dev() && card.tier == Tier::Impl
    }

    /// Without what people add by replans and edits, or by resuming the run.
    fn most_calls(&self, cards: &[Card]) -> Result<String> {
        let options = &self.job.options;
        let surveys = cards.iter().any(|card| Special::Discover.fits(card));
        let rounds = u64::from(options.max_rounds) + u64::from(surveys);
        let tries = rounds * u64::from(options.attempts);
        let opinions = if options.verify { options.judges.len().max(1) as u64 } else { 0 };
        let review = u64::from(options.verify);
        let per_attempt = |card: &Card| match self.commits(card) {
            true => 1 + u64::from(card.kind == Kind::Feature) + opinions + review,
            false if Special::Discover.fits(card) => 1,
            false => 1 + opinions,
        };
        let planned = tries * cards.iter().map(per_attempt).sum::<u64>();
        // Each round may end in a `Fix:` ticket and a call of the planner. One more round is for
        // the last fix, and one more ticket for the synthesis.
        let added = self.room(&self.host.items()?) as u64 + rounds + 2;
        let own = (rounds + 3) * u64::from(PLANNER_TRIES) + u64::from(options.critic);
        let all = planned + added * tries * (2 + opinions + review) + own;
        Ok(format!(
            "At most {planned} agent calls for these tickets, with {} in each of {}; at most {all} \
             with all that the run may add (`max_items`).",
            text::count(options.attempts as usize, "attempt"),
            text::count(rounds as usize, "round"),
        ))
    }
}

fn command(words: &[String]) -> String {
    shell_words::join(words)
}

fn shown(indent: &str, (name, value): (&str, String)) -> Option<String> {
    (!value.is_empty()).then(|| format!("{indent}{name}: {}", value.replace('\n', "\\n")))
}
