//! Agents that speak the Agent Client Protocol: one process and one session per phase.
//!
//! After the `handshake`, the `session` holds the conversation over a `transport`. The `listener`
//! takes what the agent sends meanwhile, `turn` reads its answers and `fault` its errors. The agent
//! gets a private `home`, whose `login` is kept in step with the user's. No process outlasts its
//! phase: a session that is to be continued waits in an `archive` of that home.

mod archive;
mod fault;
mod handshake;
mod home;
mod listener;
mod login;
mod session;
mod transport;
mod turn;

use std::pin::pin;
use std::sync::Arc;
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
use archive::HomeArchive;
use home::PrivateHome;
use session::{AcpSession, Bookmark};

/// How long an agent has to wind up, once it is cancelled or has closed its output.
const GRACE: Duration = Duration::from_secs(2);
/// How many bytes of its errors say why it did not start.
const LAST_WORDS: usize = 500;

/// What is kept between phases.
struct Kept {
    bookmark: Bookmark,
    home: Arc<HomeArchive>,
}

pub async fn run(program: &AgentProgram, call: &Call<'_>) -> Result<Reply> {
    let journal = &call.journal;
    let (mut earlier, mut may_log_in_again) = (call.take_session::<Kept>(), true);
    let start_anew = |cause: &str| {
        journal.set_continued(false);
        journal.action(&format!("the session cannot be continued; starting anew: {cause}"));
    };
    loop {
        let archive = earlier.as_ref().map(|kept| kept.home.clone());
        let mut home =
            match PrivateHome::new(program.preset, archive, journal.secrets().clone()).await {
                Err(error) if earlier.take().is_some() => {
                    start_anew(&error.to_string());
                    continue;
                }
                home => home?,
            };
        let result = ResultFile::new()?;
        let port_flag = program.preset.and_then(|preset| preset.port_flag);
        let process = program.process(call, &result).serving_itself(port_flag);
        let child = call.spawn(home.apply_to(process)).await?;
        let bookmark = earlier.as_ref().map(|kept| &kept.bookmark);
        let session = AcpSession::new(program, call, &result, bookmark);
        let reply = tokio::select! {
            reply = drive(child, &session) => reply,
            never = home.keep_in_sync(&session.listener.answered) => match never {},
        };
        let was_refused = matches!(reply, Err(Error::Unavailable(_)));
        if was_refused && may_log_in_again && home.has_another_login().await {
            journal.action("the login has been refreshed meanwhile; starting again");
            may_log_in_again = false;
        } else if let Some(cause) = session.why_not_continued(&reply) {
            start_anew(&cause);
            earlier = None;
        } else {
            if let Some(bookmark) = session.bookmark() {
                match home.pack().await {
                    Ok(home) => call.keep_session(Kept { bookmark, home: home.into() }),
                    Err(error) => {
                        journal.action(&format!("the agent's home cannot be kept: {error}"))
                    }
                }
            }
            return reply;
        }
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
        Either::Left((Ok(reply), process)) => {
            if session.bookmark().is_some() {
                // Its input has closed, and it may still be writing the session down.
                drop(timeout(GRACE, process).await);
            }
            return reply;
        }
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
