//! Gets a dev ticket's worktree ready for an agent, and finds what that agent should know of it.

use deepwork_proof::Command;
use deepwork_proof::excerpt::list;
use deepwork_sdk::{Result, prompt};

use super::prompts::Briefing;
use super::workspace::Workspace;
use crate::attempts::{Attempt, Phase};
use crate::executor::Executor;

impl Workspace<'_> {
    /// Returns the notes for the phase's prompt.
    pub fn ready(
        &mut self,
        phase: Phase,
        attempt: &Attempt,
        executor: &Executor,
    ) -> Result<Vec<String>> {
        let (handles, card, mut notes) = (self.handles, &attempt.card, Vec::new());
        self.repository.name_files(&handles.worktree, &card.files)?;
        if let Some(neighbours) = &mut self.neighbours {
            neighbours.own_files.clone_from(&card.files);
            notes.push("Other tickets are at work in it too. Leave their files alone.".into());
        }
        if let Some(folder) = &card.cwd {
            notes.push(format!(
                "The ticket's commands run in `{folder}`. Its `Files:` are from the top."
            ));
        }
        let put_back = self.put_back()?;
        if !put_back.is_empty() {
            let files = list(put_back);
            notes.push(format!("The rejected changes to these files were undone: {files}"));
        }
        if attempt.writes_red(phase) {
            notes.extend(self.advice_on_held_out()?);
            self.begin_tests()?;
            self.bring_back()?;
        }
        // The run's own set-up has prepared a shared worktree.
        if self.neighbours.is_none() {
            notes.extend(executor.prepare_for_agent(
                &handles.worktree,
                &self.latest,
                &Command::of_card(card),
            )?);
        }
        notes.extend(executor.advice(&handles.worktree, &self.latest, &card.folder())?);
        if let Some(branch) = &handles.job.earlier_work {
            notes.push(format!(
                "Earlier work on this ticket conflicted with what has landed since. Read it with \
                 `git show {branch}`."
            ));
        }
        Ok(notes)
    }

    /// Tells the code's author of the tests that it may see.
    pub fn describe_tests(&self, briefing: &mut Briefing) -> Result<()> {
        let mut shown = self.paths(self.base, self.tests())?;
        shown.retain(|path| !self.state.held_out.paths().contains(path));
        if !shown.is_empty() {
            briefing.tests = prompt::diff(self.repository, self.base, self.tests(), &shown)?;
        }
        briefing.tests_summary.clone_from(&self.state.tests_summary);
        Ok(())
    }
}
