//! Moves held-out tests in and out of the worktree, and keeps their values from the code's author.
//!
//! The worktree has them only while their author works, and once all else has passed.

use deepwork_proof::excerpt::list;
use deepwork_proof::gates::{has_cases, stand_in};
use deepwork_proof::values::Values;
use deepwork_sdk::documents::{Status, Work};
use deepwork_sdk::plan::Card;
use deepwork_sdk::{Error, Result};

use super::handles::Handles;
use super::workspace::Workspace;
use crate::attempts::Verdicts;
use crate::executor::write;
use crate::git;

impl Workspace<'_> {
    /// What the tests' author should know before they are written again.
    pub fn advice_on_held_out(&self) -> Result<Vec<String>> {
        let (held_out, job) = (&self.state.held_out, self.handles.job);
        let mut notes = Vec::new();
        if !held_out.is_empty() {
            notes.push(format!("These files are the held-out tests: {}", list(held_out.paths())));
        }
        let has_draft = held_out.is_empty() && !self.is_empty()?;
        if job.options.held_out && (held_out.is_revealed || has_draft || job.earlier_work.is_some())
        {
            notes.push(
                "The tests of an earlier attempt have been in a commit, where the code's author \
                 can read them. Give the held-out tests inputs that are new."
                    .into(),
            );
        }
        if !held_out.withheld.is_empty() {
            notes.push(format!(
                "Only you are told what follows. If a held-out test is at fault, or asks for what \
                 the ticket does not, correct it. Otherwise leave it as it is.\n{}",
                held_out.withheld
            ));
        }
        Ok(notes)
    }

    /// Puts them in the worktree for their author. A draft that a crash has left there stays.
    pub fn bring_back(&self) -> Result<()> {
        let worktree = &self.handles.worktree;
        self.withhold(Some(&Vec::from_iter(
            self.state.held_out.hidden().iter().map(|it| it.0.clone()),
        )))?;
        for (path, text) in self.state.held_out.hidden() {
            let found = worktree.read(path).ok().map(|file| file.content);
            if found.is_none() || found == stand_in(path, text).map(String::into_bytes) {
                write(worktree, path, text.as_bytes())?;
            }
        }
        Ok(())
    }

    /// Until their author has said which files are held out, any new one outside the card may be.
    fn withhold(&self, known: Option<&[String]>) -> Result<()> {
        if !self.handles.job.options.held_out || self.neighbours.is_some() {
            return Ok(());
        }
        self.repository.withhold(&self.handles.worktree, known)
    }

    /// Takes them away after the `tests` phase, before git sees them. Returns why some of the files
    /// that it listed cannot be held out.
    pub fn hold_out(&mut self, card: &Card, work: Option<&Work>) -> Result<Vec<String>> {
        let Handles { job, worktree, .. } = self.handles;
        let listed = work.filter(|_| job.options.held_out).map_or(&[][..], |work| &work.held_out);
        let is_new = |path: &str| Ok(self.repository.size(self.base, path)?.is_none());
        let unfit = self.state.held_out.read(worktree, listed, card, &is_new)?;
        let is_done = unfit.is_empty() && work.is_some_and(|work| work.status == Status::Done);
        if is_done {
            self.state.held_out.were_reviewed();
        }
        self.state.held_out.were_exposed |=
            !self.state.held_out.is_empty() && self.neighbours.is_some();
        self.note_exposure()?;
        self.store_state()?;
        for (path, text) in self.state.held_out.hidden() {
            match stand_in(path, text) {
                Some(empty) => write(worktree, path, empty.as_bytes())?,
                None => match worktree.remove(path) {
                    Err(Error::NotFound(_)) => {}
                    removed => removed?,
                },
            }
        }
        self.withhold(if is_done { None } else { Some(&[]) })?;
        Ok(unfit)
    }

    /// Looks whether an earlier attempt has committed one of them with all its values.
    fn note_exposure(&mut self) -> Result<()> {
        let earlier = self.handles.job.earlier_work.as_ref();
        // A person may have deleted that branch.
        let earlier = earlier.and_then(|branch| self.repository.resolve(branch).ok());
        let held_out = &mut self.state.held_out;
        for (path, text) in held_out.hidden().to_vec() {
            for commit in earlier.iter().map(String::as_str).chain([&*self.latest]) {
                let old = self.repository.blob(commit, &path)?.unwrap_or_default();
                let old = String::from_utf8_lossy(&old);
                held_out.were_exposed |= has_cases(&path, &old)
                    && stand_in(&path, &text).as_deref().unwrap_or_default() != old
                    && Values::of(&path, &text).unknown_in(&old).is_empty();
            }
        }
        Ok(())
    }

    /// Removes what they have left in builds and caches.
    pub fn wipe(&self) -> Result<()> {
        if self.state.held_out.is_empty() || self.neighbours.is_some() {
            return Ok(());
        }
        self.repository.wipe(&self.handles.worktree, &self.latest)
    }

    /// Gives them up, for a card that is no longer a feature's.
    pub fn give_up_held_out(&mut self) -> Result<()> {
        if self.state.held_out.is_empty() {
            return Ok(());
        }
        let held_out = std::mem::take(&mut self.state.held_out);
        let stand_ins = Vec::from_iter(held_out.hidden().iter().map(|(path, _)| path.clone()));
        if !stand_ins.is_empty() {
            self.repository.restore(&self.handles.worktree, self.base, &stand_ins)?;
        }
        self.state.red_for = None;
        self.save()
    }

    /// Makes them ordinary tests.
    pub fn reveal(&mut self) -> Result<()> {
        for (path, text) in self.state.held_out.hidden() {
            write(&self.handles.worktree, path, text.as_bytes())?;
        }
        self.state.held_out.is_revealed = true;
        // Should the next steps be cut short, the tests are written again.
        let red_for = self.state.red_for.take();
        self.save()?;
        let tests = self.compose(self.tests(), &self.latest, &self.state.held_out.paths())?;
        (self.state.tests, self.state.red_for) = (Some(tests), red_for);
        self.store_state()
    }

    /// Their values that the card and the ticket's other files do not give away.
    pub fn hidden_values(&self, card: &Card) -> Result<Values> {
        let held_out = &self.state.held_out;
        if held_out.is_empty() {
            return Ok(Values::default());
        }
        let mut shown = git::changes(self.repository, self.base, &self.latest)?;
        shown.retain(|change| !held_out.paths().contains(&change.path));
        Ok(held_out.values(&shown.iter().fold(card.render(), |all, it| all + "\n" + it.new_text())))
    }

    /// Those who give a verdict see them. Only their author may read all that those say.
    pub fn hide_values_in(&mut self, verdicts: &mut Verdicts, card: &Card) -> Result<()> {
        let (values, mut withheld) = (self.hidden_values(card)?, Vec::new());
        for reason in verdicts.iter_mut().flat_map(|(_, verdict)| &mut verdict.reasons) {
            let said = std::mem::replace(reason, values.hide(reason));
            withheld.extend((said != *reason).then_some(said));
        }
        self.state.held_out.withheld = withheld.join("\n");
        if withheld.is_empty() { Ok(()) } else { self.store_state() }
    }
}
