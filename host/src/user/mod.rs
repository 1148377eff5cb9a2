//! Asking and notifying the person who started a run.

use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::anyhow;
use futures::future::BoxFuture;
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio_util::sync::CancellationToken;

use crate::audit::Trail;
use crate::contract::words::Words;
use crate::policy::{Grant, Right};
use crate::store::{POLL, Question, RunRecord, Store, run_record};
use crate::sync::lock;
use crate::{Error, Key, Result};

const NOTIFY_TIMEOUT: Duration = Duration::from_secs(60);

/// What may become of a run branch.
pub const FINISH_CHOICES: [&str; 4] = ["merge", "pr", "keep", "discard"];

/// Puts a question to someone who is there now. `None` is "nobody will answer".
pub type Prompter = Arc<dyn Fn(Question) -> BoxFuture<'static, Option<String>> + Send + Sync>;

/// The user's choice for the run branch. Only [`User::ask_to_finish`] makes one.
pub struct Consent(String);

impl Consent {
    pub fn choice(&self) -> &str {
        &self.0
    }

    pub fn require(&self, choice: &str) -> Result<()> {
        if self.0 == choice {
            return Ok(());
        }
        Err(Error::Denied(format!(
            "the user chose `{}`, not `{choice}`; no policy allows this",
            self.0
        )))
    }
}

pub struct User {
    pub store: Store,
    pub trail: Trail,
    pub prompter: Option<Prompter>,
    pub notify: Option<Words>,
    pub stop: CancellationToken,
    /// What `finish` was told to do with the branch as it stands, until that is asked.
    pub choice: Mutex<Option<String>>,
}

impl User {
    pub async fn ask(
        &self,
        grant: &Grant,
        text: String,
        options: Vec<String>,
    ) -> Result<Option<String>> {
        self.answer_to(grant, Question { text, options, free_text: true }).await
    }

    /// The last words and the options are the host's, so no component can pass off one choice
    /// as another.
    pub async fn ask_to_finish(&self, grant: &Grant, summary: &str) -> Result<Option<Consent>> {
        let text = format!(
            "{summary}\n\nMerge the run branch into your checkout, push it and open a pull \
             request, keep it, or discard it?"
        );
        let options = FINISH_CHOICES.map(str::to_owned).into();
        Ok(self.answer_to(grant, Question { text, options, free_text: false }).await?.map(Consent))
    }

    /// The command is the user's own, never a repository's, so it runs as the user would run it.
    pub async fn notify(&self, grant: &Grant, text: &str) -> Result<()> {
        grant.require(Right::User)?;
        let Some((program, args)) = self.notify.as_ref().and_then(|words| words.0.split_first())
        else {
            return Ok(());
        };
        let mut command = tokio::process::Command::new(program);
        command.args(args).stdin(Stdio::piped()).stdout(std::io::stderr()).kill_on_drop(true);
        let mut child = command.spawn().map_err(|error| {
            Error::Unavailable(format!("cannot start the notify command `{program}`: {error}"))
        })?;
        let deliver = async {
            if let Some(mut stdin) = child.stdin.take() {
                // A command need not read the report.
                let _ = stdin.write_all(self.store.secrets().hide(text).as_bytes()).await;
            }
            child.wait().await
        };
        match tokio::time::timeout(NOTIFY_TIMEOUT, deliver).await {
            Ok(Ok(status)) if status.success() => Ok(()),
            Ok(status) => {
                Err(anyhow!("the notify command `{program}` ended with {}", status?).into())
            }
            Err(_) => Err(anyhow!("the notify command `{program}` took over a minute").into()),
        }
    }

    async fn answer_to(&self, grant: &Grant, question: Question) -> Result<Option<String>> {
        let hide = |text: &String| self.store.secrets().hide(text);
        let (text, options) = (hide(&question.text), question.options.iter().map(hide).collect());
        let question = Question { text, options, ..question };
        grant.require(Right::User)?;
        let run = self.store.owned_run().ok_or(Error::Invalid("open the run first".into()))?;
        let chosen = lock(&self.choice).take_if(|_| !question.free_text);
        let mut given =
            chosen.map_or_else(|| self.answer_left(run, &question), |it| Ok(Some(it)))?;
        loop {
            match given.map(|text| question.read_answer(&text)) {
                Some(Ok(answer)) => {
                    run_record::set_question(&self.store, run, None)?;
                    let exchange = json!({ "question": question.text, "answer": answer });
                    self.trail.record("answered", exchange)?;
                    return Ok(Some(answer));
                }
                Some(Err(fault)) => self.trail.say(&fault.to_string()),
                None => {}
            }
            run_record::set_question(&self.store, run, Some(&question))?;
            let Some(prompter) = &self.prompter else { return Ok(None) };
            given = tokio::select! {
                typed = prompter(question.clone()) => typed,
                left = self.answer_from_elsewhere(run) => Some(left?),
                () = self.stop.cancelled() => None,
            };
            if given.is_none() {
                return Ok(None);
            }
        }
    }

    /// An answer counts only for the question that was shown when it was given.
    fn answer_left(&self, run: Key, question: &Question) -> Result<Option<String>> {
        let record = RunRecord::load(&self.store, run)?;
        match record.answer.clone() {
            Some(answer) if !record.has_asked(question) => {
                self.trail.say(&format!(
                    "warning: `{answer}` was not used, since it was no answer to what the run asks now"
                ));
                Ok(None)
            }
            answer => Ok(answer),
        }
    }

    async fn answer_from_elsewhere(&self, run: Key) -> Result<String> {
        loop {
            tokio::time::sleep(POLL).await;
            if let Some(answer) = RunRecord::load(&self.store, run)?.answer {
                return Ok(answer);
            }
        }
    }
}

impl Question {
    /// The option that `text` names, by its words in any letter case or by its number, or else
    /// the text itself where that is allowed.
    pub(crate) fn read_answer(&self, text: &str) -> Result<String> {
        let text = text.trim();
        let by_name =
            self.options.iter().find(|option| option.to_lowercase() == text.to_lowercase());
        let by_number = || self.options.get(text.parse::<usize>().ok()?.checked_sub(1)?);
        match by_name.or_else(by_number) {
            Some(option) => Ok(option.clone()),
            None if self.free_text && !text.is_empty() => Ok(text.to_owned()),
            None => Err(Error::Invalid(format!(
                "`{text}` does not answer the question; answer one of {}",
                self.options.join(", ")
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_an_option_by_name_or_number_or_else_free_text() {
        let options = vec!["start".into(), "stop".into()];
        let open = Question { text: "Go?".into(), options, free_text: true };
        for (typed, answer) in [(" Start\r\n", "start"), ("2", "stop"), ("3", "3"), ("0", "0")] {
            assert_eq!(open.read_answer(typed).unwrap(), answer);
        }
        assert!(open.read_answer(" ").is_err());
        assert!(Question { free_text: false, ..open }.read_answer("split it").is_err());
    }
}
