//! Agents that speak the Agent Client Protocol: one process and one session per phase.
//!
//! The `session` holds the conversation over a `transport`, and the `listener` takes what the
//! agent sends meanwhile. A preset reaches only its `hosts`, and gets a private `home` whose
//! `login` is kept in step with the user's.

mod home;
mod hosts;
mod listener;
mod login;
mod session;
mod transport;

use std::pin::pin;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::future::{Either, select};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::program::{self, AgentProgram};
use crate::agent::call::{ApiErrorKind, Call, Retrier};
use crate::agent::config::Preset;
use crate::agent::phase::{Reply, ResultFile};
use crate::sandbox::Child;
use crate::secrets::Secrets;
use crate::text::{one_line, tail};
use crate::{Error, Result};
use home::PrivateHome;
use session::AcpSession;

/// How long an agent has to wind up, once it is cancelled or has closed its output.
const GRACE: Duration = Duration::from_secs(2);
/// How many bytes of its errors say why it did not start.
const LAST_WORDS: usize = 500;

pub struct AcpAgent {
    program: AgentProgram,
    preset: Option<&'static Preset>,
}

impl AcpAgent {
    pub fn preset(preset: &'static Preset, program: AgentProgram, secrets: &Secrets) -> Self {
        preset.register_secrets(secrets);
        let program = program.passing(&preset.variables(), secrets).with_defaults(preset.defaults);
        let hosts = hosts::of(preset, &program.env, &program.args);
        let program = program.confined_to(hosts);
        Self { program, preset: Some(preset) }
    }

    pub fn other(program: AgentProgram) -> Self {
        Self { program, preset: None }
    }

    pub async fn run(&self, call: &Call<'_>) -> Result<Reply> {
        let result = ResultFile::new()?;
        let process = self.program.process(call, &result);
        let Some(preset) = self.preset else {
            let child = call.spawn(process).await?;
            return self.drive(child, call, &result, CancellationToken::new()).await;
        };
        let (process, mut is_first) = (process.serving_itself(preset.port_flag), true);
        loop {
            let mut home = PrivateHome::new(preset, call.journal.secrets().clone()).await?;
            let (child, answered) =
                (call.spawn(home.apply_to(process.clone())).await?, CancellationToken::new());
            let reply = tokio::select! {
                reply = self.drive(child, call, &result, answered.clone()) => reply,
                never = home.keep_in_sync(&answered) => match never {},
            };
            let was_refused = matches!(reply, Err(Error::Unavailable(_)));
            if !(was_refused && std::mem::take(&mut is_first) && home.has_another_login().await) {
                return reply;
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
    ) -> Result<Reply> {
        let (preset, cancelled) = (self.preset, CancellationToken::new());
        let session =
            AcpSession { call, result, preset, cancelled, answered, is_open: false.into() };
        let mut supervising = pin!(supervise(child, &session));
        match call.bounded(&mut supervising).await {
            Ok(reply) => reply,
            Err(failure) => {
                // Its last answer may say what it spent, but it is too late to count as work.
                session.cancelled.cancel();
                drop(timeout(GRACE, supervising).await);
                Ok(Reply::failed(failure))
            }
        }
    }
}

/// Runs the session while it watches the process, and says why if that went away.
async fn supervise(mut child: Child, session: &AcpSession<'_>) -> Result<Reply> {
    let journal = &session.call.journal;
    let talk = pin!(session.run(transport::connect(&mut child, journal)?));
    let process = pin!(child.relay(tokio::io::sink(), journal));
    let (lost, output) = match select(talk, process).await {
        Either::Left((Ok(reply), _)) => return reply,
        Either::Left((Err(lost), process)) => (lost, timeout(GRACE, process).await.ok()),
        Either::Right((output, talk)) => match talk.await {
            Ok(reply) => return reply,
            Err(lost) => (lost, Some(output)),
        },
    };
    let Some(output) = output.transpose()? else {
        return Ok(Reply::failed(format!("the agent stopped speaking ACP: {}", lost.message)));
    };
    let error = program::api_error_in(&output.stderr);
    if let Some(error) = error.filter(|error| error.kind != Some(ApiErrorKind::Busy)) {
        let _ = Retrier::new(journal, session.login_fix()).wait_out(error).await?;
    }
    let end = program::describe_end(&output);
    if !session.is_open.load(Ordering::Relaxed) {
        let printed = journal.secrets().hide(&output.stderr);
        let last_words = one_line(tail(&printed, LAST_WORDS));
        return Err(session.not_opened(format!("{end}: {last_words}").trim_end_matches([':', ' '])));
    }
    Ok(Reply::failed(format!("{end} before it had answered")))
}
