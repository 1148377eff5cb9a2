//! Agents that speak the Agent Client Protocol: one process and one session per phase.
//!
//! The `session` holds the conversation over a `transport`, and the `listener` takes what the
//! agent sends meanwhile. A preset gets a private `home`, whose `login` is kept in step with the
//! user's.

mod fault;
mod home;
mod listener;
mod login;
mod session;
mod transport;

use std::pin::pin;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::future::{Either, select};
use tokio::time::timeout;

use super::program::{self, AgentProgram};
use crate::agent::call::{ApiErrorKind, Call, Retrier};
use crate::agent::phase::{Reply, ResultFile};
use crate::sandbox::Child;
use crate::text::{one_line, tail};
use crate::{Error, Result};
use home::PrivateHome;
use session::AcpSession;

/// How long an agent has to wind up, once it is cancelled or has closed its output.
const GRACE: Duration = Duration::from_secs(2);
/// How many bytes of its errors say why it did not start.
const LAST_WORDS: usize = 500;

pub async fn run(program: &AgentProgram, call: &Call<'_>) -> Result<Reply> {
    let result = ResultFile::new()?;
    let process = program.process(call, &result);
    let Some(preset) = program.preset else {
        return drive(call.spawn(process).await?, &AcpSession::new(program, call, &result)).await;
    };
    let (process, mut is_first) = (process.serving_itself(preset.port_flag), true);
    loop {
        let mut home = PrivateHome::new(preset, call.journal.secrets().clone()).await?;
        let child = call.spawn(home.apply_to(process.clone())).await?;
        let session = AcpSession::new(program, call, &result);
        let reply = tokio::select! {
            reply = drive(child, &session) => reply,
            never = home.keep_in_sync(&session.listener.answered) => match never {},
        };
        let was_refused = matches!(reply, Err(Error::Unavailable(_)));
        if !(was_refused && std::mem::take(&mut is_first) && home.has_another_login().await) {
            return reply;
        }
        call.journal.action("the login has been refreshed meanwhile; starting again");
    }
}

/// Holds the session within the call's limits, and cancels it when it passes one.
async fn drive(child: Child, session: &AcpSession<'_>) -> Result<Reply> {
    let mut supervising = pin!(supervise(child, session));
    match session.call.bounded(&mut supervising).await {
        Ok(reply) => reply,
        Err(failure) => {
            // Its last answer may say what it spent, but it is too late to count as work.
            session.cancelled.cancel();
            drop(timeout(GRACE, supervising).await);
            Ok(Reply::failed(failure))
        }
    }
}

/// Runs the session while it watches the process, and says why if that went away.
async fn supervise(mut child: Child, session: &AcpSession<'_>) -> Result<Reply> {
    let journal = &session.call.journal;
    let talk = pin!(session.run(transport::connect(&mut child, journal)?));
    let process = pin!(child.relay(tokio::io::sink(), journal.writer()));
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
        let _ = Retrier::new(journal, session.program.login_fix()).wait_out(error).await?;
    }
    let end = program::describe_end(&output);
    if !session.is_open.load(Ordering::Relaxed) {
        let printed = journal.secrets().hide(&output.stderr);
        let last_words = one_line(tail(&printed, LAST_WORDS));
        return Err(session.not_opened(format!("{end}: {last_words}").trim_end_matches([':', ' '])));
    }
    Ok(Reply::failed(format!("{end} before it had answered")))
}
