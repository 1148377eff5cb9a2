//! Agents that speak the Agent Client Protocol: one process and one session per phase.

mod home;
mod hosts;
mod listener;
mod login;
mod presets;
mod session;
mod transport;

use std::pin::pin;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::future::{Either, select};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::call::{Call, Outcome};
use super::command::{self, Program};
use super::document::ResultFile;
use super::fault::Fault;
use super::patience::Patience;
use crate::sandbox::Child;
use crate::secrets::Secrets;
use crate::text::{one_line, tail};
use crate::{Error, Result};
use home::Home;
pub use presets::Preset;
use session::Session;

/// How long an agent has to wind up, once it is cancelled or has closed its output.
const GRACE: Duration = Duration::from_secs(2);
/// How many bytes of its errors say why it did not start.
const LAST_WORDS: usize = 500;

pub struct AcpAgent {
    program: Program,
    pub preset: Option<&'static Preset>,
}

impl AcpAgent {
    pub fn preset(preset: &'static Preset, program: Program, secrets: &Secrets) -> Self {
        preset.tell(secrets);
        let program = program.passing(&preset.variables(), secrets).with_defaults(preset.defaults);
        let hosts = hosts::of(preset, &program.env, &program.words.args);
        let program = program.confined_to(hosts);
        Self { program, preset: Some(preset) }
    }

    pub fn other(program: Program) -> Self {
        Self { program, preset: None }
    }

    pub async fn run(&self, call: &Call<'_>) -> Result<Outcome> {
        let result = ResultFile::new()?;
        let process = self.program.process(call, &result);
        let Some(preset) = self.preset else {
            let child = call.spawn(process).await?;
            return self.drive(child, call, &result, CancellationToken::new()).await;
        };
        let (process, mut is_first) = (process.serving_itself(preset.port_flag), true);
        loop {
            let mut home = Home::new(preset, call.journal.shared.secrets.clone()).await?;
            let (child, answered) =
                (call.spawn(home.house(process.clone())).await?, CancellationToken::new());
            let outcome = tokio::select! {
                outcome = self.drive(child, call, &result, answered.clone()) => outcome,
                never = home.keep_in_sync(&answered) => match never {},
            };
            let was_refused = matches!(outcome, Err(Error::Unavailable(_)));
            if !(was_refused && std::mem::take(&mut is_first) && home.has_another_login().await) {
                return outcome;
            }
            call.journal.action("the login has been refreshed meanwhile; starting again");
        }
    }

    async fn drive(
        &self,
        child: Child,
        call: &Call<'_>,
        result: &ResultFile,
        answered: CancellationToken,
    ) -> Result<Outcome> {
        let (preset, cancelled) = (self.preset, CancellationToken::new());
        let session = Session { call, result, preset, cancelled, answered, is_open: false.into() };
        let mut attending = pin!(attend(child, &session));
        match call.bounded(&mut attending).await {
            Ok(outcome) => outcome,
            Err(failure) => {
                // Its last answer may say what it spent, but it is too late to count as work.
                session.cancelled.cancel();
                drop(timeout(GRACE, attending).await);
                Ok(Outcome::failed(failure))
            }
        }
    }
}

/// Holds the session while it watches the process, and says why if that went away.
async fn attend(mut child: Child, session: &Session<'_>) -> Result<Outcome> {
    let journal = &session.call.journal;
    let talk = pin!(session.hold(transport::connect(&mut child, journal)?));
    let process = pin!(child.relay(tokio::io::sink(), journal));
    let (lost, output) = match select(talk, process).await {
        Either::Left((Ok(outcome), _)) => return outcome,
        Either::Left((Err(lost), process)) => (lost, timeout(GRACE, process).await.ok()),
        Either::Right((output, talk)) => match talk.await {
            Ok(outcome) => return outcome,
            Err(lost) => (lost, Some(output)),
        },
    };
    let Some(output) = output.transpose()? else {
        return Ok(Outcome::failed(format!("the agent stopped speaking ACP: {}", lost.message)));
    };
    let refusal = command::providers_refusal(&output.stderr);
    if let Some(trouble) = refusal.filter(|trouble| trouble.fault != Some(Fault::Busy)) {
        let _ = Patience::new(journal, session.login_fix()).endure(trouble).await?;
    }
    let end = command::describe_end(&output);
    if !session.is_open.load(Ordering::Relaxed) {
        let printed = journal.shared.secrets.hide(&output.stderr);
        let last_words = one_line(tail(&printed, LAST_WORDS));
        return Err(session.not_opened(format!("{end}: {last_words}").trim_end_matches([':', ' '])));
    }
    Ok(Outcome::failed(format!("{end} before it had answered")))
}
