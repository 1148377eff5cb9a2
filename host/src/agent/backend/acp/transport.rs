//! An agent's pipes as lines of JSON-RPC, with the limits that the protocol crate leaves out.

use std::io;

use agent_client_protocol::{Client, ConnectTo, Lines};
use anyhow::Context;
use futures::{sink, stream};
use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Take};
use tokio::net::unix::pipe::{Receiver, Sender};

use crate::Result;
use crate::agent::call::Journal;
use crate::sandbox::Child;

type Pipe = Take<BufReader<Receiver>>;

/// The longest message, and all of a phase's together. Agents repeat a tool's whole output in
/// each update, so this is well above the limit on what they say.
const MESSAGE_LIMIT: u64 = 32 << 20;
const TOTAL_LIMIT: u64 = 256 << 20;

pub fn connect(child: &mut Child, journal: &Journal) -> Result<impl ConnectTo<Client> + use<>> {
    let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
    let outgoing = sink::unfold(stdin, async |mut stdin: Sender, line: String| {
        stdin.write_all((line + "\n").as_bytes()).await.map(|()| stdin)
    });
    let reading = (BufReader::new(stdout).take(TOTAL_LIMIT), journal.clone());
    let incoming = stream::try_unfold(reading, |(mut pipe, journal)| async move {
        Ok(next_message(&mut pipe, &journal).await?.map(|message| (message, (pipe, journal))))
    });
    Ok(Lines::new(outgoing, incoming))
}

#[derive(Deserialize)]
struct Message {
    #[serde(rename = "jsonrpc")]
    _version: IgnoredAny,
}

/// Banners and other stray lines are output, and get no answer.
async fn next_message(pipe: &mut Pipe, journal: &Journal) -> io::Result<Option<String>> {
    loop {
        let mut line = Vec::new();
        if (&mut *pipe).take(MESSAGE_LIMIT).read_until(b'\n', &mut line).await? == 0 {
            if pipe.limit() == 0 {
                journal.flooded.cancel();
            }
            return Ok(None);
        }
        let text = String::from_utf8_lossy(&line);
        if text.trim_start().starts_with('{') && serde_json::from_str::<Message>(&text).is_ok() {
            return Ok(Some(crate::text::mend_json(text.trim()).into_owned()));
        }
        journal.output(&line);
    }
}
