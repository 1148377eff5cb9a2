//! Which tickets the run branch holds. People may rebase or reset it, so git decides.

use deepwork_proof::trailers::Trailers;
use deepwork_sdk::Result;
use deepwork_sdk::jobs::Outcome;
use deepwork_sdk::plan::{Card, Kind};

use crate::effects::{Edit, Lane, Picked, Ticket};
use crate::filing::card_of;
use crate::memory::Record;
use crate::run::Run;
use crate::text;
use crate::workspace::suffix;

impl Run<'_> {
    /// The ticket's commit on the run branch, whether or not the board has heard of it.
    pub fn landed_commit(&self, record: &Record) -> Result<Option<String>> {
        match &record.landing {
            Some(commit) if self.contains(commit)? => Ok(Some(commit.clone())),
            _ => Ok(None),
        }
    }

    /// Shows a ticket as done, wherever people have put it: its commit is on the run branch.
    pub fn mark_landed(&self, ticket: &Ticket, mut record: Record, commit: String) -> Result<()> {
        let (key, card) = (&ticket.key, card_of(ticket));
        if record.commit.is_none() {
            let no_red =
                (card.kind != Kind::Feature).then(|| format!("a {} has no red", card.kind.name()));
            self.host.log_step(key, "RED", no_red.as_deref())?;
            self.host.log_step(key, "GREEN", None)?;
            self.host.log_step(key, "COMMIT", None)?;
        }
        let outcome = Some(record.report.outcome).filter(|outcome| *outcome == Outcome::Accepted);
        let mut edit = Edit::moving(Lane::Done, outcome.or(Some(Outcome::Verified)));
        if !record.report.extra_files.is_empty() {
            let extra = std::mem::take(&mut record.report.extra_files);
            let whys: Vec<_> =
                extra.iter().map(|file| format!("{}: {}", file.path, file.why)).collect();
            let files =
                card.files.iter().cloned().chain(extra.into_iter().map(|file| file.path)).collect();
            edit.description = Some(Card { files, ..card }.render());
            edit = edit.saying(format!("added to `Files:`{}", text::bullets(&whys)));
        }
        edit = edit.saying(format!("landed: {commit}"));
        let line = format!("{key} landed as {}", text::short(&commit));
        record.commit = Some(commit);
        record.dispatched_card = None;
        self.host.apply(key, Edit { state: Some(record.document(key)?), ..edit })?;
        self.host.say(&line);
        self.host.delete(&suffix(key))
    }

    /// Follows each ticket's commit to its rewritten copy, and parks the ticket while there is
    /// none. Returns whether it has parked any.
    pub fn follow_branch(&mut self) -> Result<bool> {
        let (Some(tip), Some(base)) = (self.head()?, self.base()) else { return Ok(false) };
        let commits = self.host.log(base, &tip)?;
        let mut any_left = false;
        for ticket in self.host.items()? {
            let mut record = Record::load(self.host, &ticket.key)?;
            let Some(old) = record.landing.clone() else { continue };
            let found = match commits.contains(&old) {
                true => Some(old.clone()),
                false => self.copy_among(&commits, &ticket.key, &record)?,
            };
            if let Some(copy) = found.as_ref().filter(|commit| **commit != old) {
                record.altered |= !self.is_same_change(&old, copy)?;
                record.note("its commit was rewritten after its gates had run".into());
                record.landing.clone_from(&found);
                record.commit = record.commit.and(found.clone());
                record.save(self.host, &ticket.key)?;
            }
            let parked = ticket.is_in(Lane::Backlog) && ticket.outcome == Some(Outcome::Blocked);
            match (found, record.commit.is_some()) {
                (Some(commit), false) if parked => {
                    self.reopen()?;
                    record.report.reasons.clear();
                    self.mark_landed(&ticket, record, commit)?;
                }
                (None, true) => {
                    self.reopen()?;
                    self.mark_left(&ticket, record, &old)?;
                    any_left = true;
                }
                _ => {}
            }
        }
        Ok(any_left)
    }

    /// Whether `copy` is what picking `commit` gives. Git may have pruned that.
    fn is_same_change(&self, commit: &str, copy: &str) -> Result<bool> {
        if self.host.resolve(commit)?.is_none() {
            return Ok(false);
        }
        let (old, new) = (self.host.parents(commit)?, self.host.parents(copy)?);
        let (Some(base), Some(onto)) = (old.first(), new.first()) else { return Ok(false) };
        Ok(match self.host.pick(base, commit, onto)? {
            Picked::Clean(picked) => self.host.tree(&picked)? == self.host.tree(copy)?,
            Picked::Conflicts(_) => false,
        })
    }

    fn copy_among(&self, commits: &[String], key: &str, record: &Record) -> Result<Option<String>> {
        // Keys repeat between boards, and a rebase may have brought in another board's commits.
        let is_copy = |(_, trailers): &(String, Trailers)| {
            trailers.ticket == key && Some(&trailers.base) == record.base.as_ref()
        };
        Ok(self.claims(commits)?.into_iter().rfind(is_copy).map(|(commit, _)| commit))
    }

    /// Whether the run branch has a commit since `base` that a ticket of this run made.
    pub fn holds_ticket_commits(&self, base: &str) -> Result<bool> {
        let Some(tip) = self.head()? else { return Ok(false) };
        Ok(!self.claims(&self.host.log(base, &tip)?)?.is_empty())
    }

    /// Those of `commits` whose trailers name this run.
    fn claims(&self, commits: &[String]) -> Result<Vec<(String, Trailers)>> {
        let mut claims = Vec::new();
        for commit in commits {
            let trailers = Trailers::parse(&self.host.message(commit)?).ok().flatten();
            let ours = trailers.filter(|trailers| trailers.run == self.key);
            claims.extend(ours.map(|trailers| (commit.clone(), trailers)));
        }
        Ok(claims)
    }

    fn mark_left(&self, ticket: &Ticket, mut record: Record, commit: &str) -> Result<()> {
        let (key, commit) = (&ticket.key, text::short(commit));
        let cause = format!(
            "its commit {commit} has left the run branch; cherry-pick it back and resume, or move the ticket \
             to `todo` to have it done again"
        );
        let remark = format!("blocked: {cause}");
        // `landing` stays, so that the commit is known if it comes back.
        record.commit = None;
        record.report.reasons = vec![cause];
        let mut edit = Edit { state: Some(record.document(key)?), ..Edit::default() };
        // Anywhere else, it is where a person wants it.
        if ticket.lane == Lane::Done {
            edit.position = Some((Lane::Backlog, Some(Outcome::Blocked)));
        } else if ticket.lane != Lane::InProgress {
            edit.position = Some((ticket.lane, None));
        }
        self.host.apply(key, edit.saying(&remark))?;
        self.host.say(&format!("{key} {remark}"));
        Ok(())
    }
}
