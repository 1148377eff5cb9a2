//! Stays with a run in the terminal: shows its progress, puts its questions, and hears Ctrl-C.

use std::io::{IsTerminal, Write};
use std::sync::Arc;

use futures::FutureExt;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::block_on;
use super::output::note;
use super::progress::Progress;
use crate::lifecycle::{Report, Request};
use crate::store::Question;
use crate::user::Prompter;
use crate::{Error, Result};

/// A line that is waiting in the terminal is read within this time.
const TYPED_AHEAD: std::time::Duration = std::time::Duration::from_millis(50);

/// Runs `action` on `request`, which reports to this terminal and asks there.
pub fn follow<F>(mut request: Request, action: impl FnOnce(Request) -> F) -> Result<Report>
where
    F: Future<Output = Result<Report>>,
{
    let progress = Arc::new(Progress::default());
    let shown = Arc::clone(&progress);
    request.observer = Arc::new(move |ticket, notice| shown.show(ticket, notice));
    if std::io::stdin().is_terminal() && std::io::stderr().is_terminal() {
        request.prompter = Some(prompter(Arc::clone(&progress)));
    }
    let stop = request.stop.clone();
    let result = block_on(async {
        tokio::select! {
            biased;
            result = interruptions(&stop, &progress) => result,
            result = action(request) => result,
        }
    });
    progress.clear();
    result
}

/// The first signal stops the run in good order, and the second at once.
async fn interruptions(stop: &CancellationToken, progress: &Progress) -> Result<Report> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    loop {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        if stop.is_cancelled() {
            return Err(Error::Stopped("interrupted; `deepwork resume` goes on from here".into()));
        }
        progress.line("stopping; press Ctrl-C again to quit at once");
        stop.cancel();
    }
}

fn prompter(progress: Arc<Progress>) -> Prompter {
    // One reader for all questions: a read cannot be taken back when the answer comes from
    // elsewhere, and a second reader would lose the next line to the first.
    let lines = Arc::new(tokio::sync::Mutex::new(None));
    Arc::new(move |question| {
        progress.clear();
        let lines = Arc::clone(&lines);
        async move {
            let mut lines = lines.lock().await;
            let lines = lines.get_or_insert_with(|| BufReader::new(tokio::io::stdin()).lines());
            // What was typed before a question was shown is no answer to it.
            while let Ok(typed) = tokio::time::timeout(TYPED_AHEAD, lines.next_line()).await {
                typed.ok()??;
            }
            note(&format!("\n{}", question_text(&question)));
            let _ = write!(std::io::stderr(), "> ");
            lines.next_line().await.ok()?
        }
        .boxed()
    })
}

pub fn question_text(question: &Question) -> String {
    let options = (1..).zip(&question.options).map(|(n, option)| format!("\n  {n}. {option}"));
    let other = if question.free_text { "\n  or answer in your own words" } else { "" };
    format!("{}{}{other}", question.text.trim_end(), options.collect::<String>())
}
