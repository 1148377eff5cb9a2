//! What an agent was told and said, as a text file that grows while it works.

use std::fs::File;
use std::io::Write;

use crate::secrets::Secrets;

/// The most output that goes to disk. Past it only the tail is kept.
const DISK_LIMIT: usize = 4 << 20;
/// How much of the output's end is kept in memory.
const TAIL: usize = 16 << 10;
/// A line is held back until it is whole, lest a secret be written in halves, but no longer.
const LINE_LIMIT: usize = 64 << 10;

pub struct Transcript {
    /// Absent once a write has failed.
    file: Option<File>,
    secrets: Secrets,
    line: Vec<u8>,
    tail: String,
    /// All the output so far, kept or not.
    size: usize,
}

impl Transcript {
    pub fn new(file: File, secrets: Secrets) -> Self {
        Self { file: Some(file), secrets, line: Vec::new(), tail: String::new(), size: 0 }
    }

    /// Writes what the host said, which is no part of the output.
    pub fn section(&mut self, heading: &str, text: &str) {
        self.flush();
        if self.size <= DISK_LIMIT {
            let text = self.secrets.hide(text.trim_end());
            self.store(&format!("--- {heading} ---\n{text}\n--- output ---\n"));
        }
    }

    /// Adds output, which may end anywhere.
    pub fn push(&mut self, bytes: &[u8]) {
        let last = |wanted: fn(&u8) -> bool| bytes.iter().rposition(wanted).map(|at| at + 1);
        let is_long = self.line.len() + bytes.len() > LINE_LIMIT;
        let forced = || is_long.then(|| last(u8::is_ascii_whitespace).unwrap_or(bytes.len()));
        let Some(cut) = last(|&byte| byte == b'\n').or_else(forced) else {
            return self.line.extend(bytes);
        };
        self.line.extend(&bytes[..cut]);
        let whole = std::mem::replace(&mut self.line, bytes[cut..].to_vec());
        self.emit(&whole);
    }

    /// Ends the line that is being written, if there is one.
    pub fn flush(&mut self) {
        if !self.line.is_empty() {
            self.push(b"\n");
        }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// The end of the output.
    pub fn tail(&mut self) -> &str {
        self.flush();
        &self.tail
    }

    /// Writes the tail if it was left out, and how the phase ended.
    pub fn close(&mut self, ending: &str) {
        self.flush();
        if self.size > DISK_LIMIT {
            let Self { size, tail, .. } = self;
            let end = format!("\n--- cut short; the end of {size} bytes ---\n{tail}");
            self.store(&end);
        }
        self.store(&format!("--- end ---\n{ending}\n"));
    }

    fn emit(&mut self, bytes: &[u8]) {
        let text = self.secrets.hide(&String::from_utf8_lossy(bytes));
        self.store(&text[..text.floor_char_boundary(DISK_LIMIT.saturating_sub(self.size))]);
        self.size += text.len();
        self.tail += &text;
        keep_end(&mut self.tail, TAIL);
    }

    fn store(&mut self, text: &str) {
        // A full disk costs the transcript, and is reported by the board's next write.
        if self.file.as_mut().is_some_and(|file| file.write_all(text.as_bytes()).is_err()) {
            self.file = None;
        }
    }
}

/// Cuts `text` down to its last `bytes`.
pub fn keep_end(text: &mut String, bytes: usize) {
    text.drain(..text.len() - crate::text::tail(text, bytes).len());
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(write: impl FnOnce(&mut Transcript)) -> String {
        let file = tempfile::NamedTempFile::new().unwrap();
        let secrets = Secrets::default();
        secrets.add("secret-001");
        let mut transcript = Transcript::new(file.reopen().unwrap(), secrets);
        write(&mut transcript);
        transcript.close("done");
        std::fs::read_to_string(file.path()).unwrap()
    }

    #[test]
    fn secrets_and_letters_that_come_in_pieces_are_put_together() {
        let text =
            written(|transcript| "é secret-001\nb".bytes().for_each(|b| transcript.push(&[b])));
        assert_eq!(text, "é [hidden]\nb\n--- end ---\ndone\n");
    }

    #[test]
    fn a_flood_keeps_its_start_and_its_end() {
        let text = written(|transcript| {
            transcript.push(b"first");
            (0..200).for_each(|_| transcript.push("é".repeat(20_000).as_bytes()));
            transcript.push(b"last");
        });
        assert!(text.starts_with("first") && text.contains("last\n"));
        assert!(text.len() < DISK_LIMIT + 2 * TAIL);
    }
}
