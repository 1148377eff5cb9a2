//! `cmd:`, which runs a program once per phase, with the prompt on stdin.

use super::program::{AgentProgram, api_error_in, describe_end};
use crate::Result;
use crate::agent::call::{Call, Retrier, Retry, UNPRICED};
use crate::agent::phase::{Reply, ResultFile};
use crate::sandbox::Child;

pub async fn run(program: &AgentProgram, call: &Call<'_>) -> Result<Reply> {
    let journal = &call.journal;
    let mut retrier = Retrier::new(journal, program.login_fix());
    loop {
        let result = ResultFile::new()?;
        let child = start(program, call, &result).await?;
        let ended = call.bounded(child.relay(journal.writer(), tokio::io::sink())).await;
        let document = result.read();
        journal.spend(document.iter().flatten().next().map_or(UNPRICED, |it| journal.cost_in(it)));
        let output = match ended {
            Ok(output) => output?,
            // Whatever it had written, it had not finished.
            Err(failure) => return Ok(Reply::failed(failure)),
        };
        let failure = (!output.status.success()).then(|| describe_end(&output));
        if failure.is_some()
            && document == Ok(None)
            && let Some(error) = api_error_in(&output.stdout)
            && let Retry::Again = retrier.wait_out(error).await?
        {
            continue;
        }
        return Ok(match document {
            Ok(document) => Reply { failure, ..Reply::with(document) },
            Err(fault) => Reply::failed(failure.unwrap_or(fault)),
        });
    }
}

async fn start(program: &AgentProgram, call: &Call<'_>, result: &ResultFile) -> Result<Child> {
    let prompt = call.prompt(&format!(
        "Write your document as one JSON object to the file `{}` (also in `$DEEPWORK_RESULT`), \
         then exit. What you print is kept, but is not read as the document.",
        result.path().display()
    ))?;
    call.spawn(program.process(call, result).stdin(prompt).merge_output()).await
}
