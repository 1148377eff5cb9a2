//! What an agent is told: the whole task, or in a continued session only what is new.

use serde_json::json;

use super::Call;
use crate::Result;
use crate::agent::phase::PhaseContext;
use crate::des::{MarkedPrompt, PromptMarkers};

/// Some agents' file tools keep to the worktree.
const ATTACHED: &str = "These are part of the task. They are read-only and lie outside your \
    folder; if one tool cannot open them, use another, such as a shell command.";

impl Call<'_> {
    /// The [whole prompt](Self::whole_prompt), written down as sent.
    pub fn prompt(&self, hand_in: &str) -> Result<String> {
        let prompt = self.whole_prompt(hand_in)?.prompt;
        self.record("prompt", &prompt);
        Ok(prompt)
    }

    /// What a continued session gets in its place, written down as sent.
    pub fn follow_up(&self, hand_in: &str) -> Result<String> {
        let prompt =
            self.compose("", self.phase.follow_up.as_deref().unwrap_or_default(), hand_in)?.prompt;
        self.record("follow-up", &prompt);
        Ok(prompt)
    }

    /// The preamble and the task with their markers, the attachments, and how to `hand_in` the
    /// document.
    pub fn whole_prompt(&self, hand_in: &str) -> Result<MarkedPrompt> {
        self.compose(&self.phase.preamble, &self.phase.prompt, hand_in)
    }

    /// Writes `text` and the attachments to the transcript.
    pub fn record(&self, heading: &str, text: &str) {
        let mut transcript = self.journal.transcript();
        transcript.section(heading, text);
        for (name, text) in &self.phase.attachments {
            transcript.section(&format!("attached: {name}"), text);
        }
    }

    fn compose(&self, preamble: &str, task: &str, hand_in: &str) -> Result<MarkedPrompt> {
        let PhaseContext { project, ticket, home, worktree, trail, .. } = self.context;
        let markers = PromptMarkers { project, ticket, root: worktree.root(), home };
        let task =
            format!("{}{}\n\n## Handing in\n\n{hand_in}\n", task.trim_end(), self.attached());
        let secrets = self.journal.secrets();
        let marked = markers.mark(&secrets.hide(preamble), &secrets.hide(&task))?;
        if let Some(error) = &marked.root_error {
            trail.note("des_root_ignored", json!({ "rule": error.to_string() }));
        }
        Ok(marked)
    }

    /// The prompt's section that says where the attachments are, if there are any.
    fn attached(&self) -> String {
        let Some(attachments) = &self.attachments else { return String::new() };
        let paths = attachments.paths().iter().map(|path| format!("\n- `{}`", path.display()));
        format!("\n\n## Attached files\n\n{ATTACHED}\n{}", paths.collect::<String>())
    }
}
