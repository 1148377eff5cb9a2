//! The hooks' audit log, in nWave's format. A failure to write it changes no decision.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use jiff::Timestamp;
use serde_json::{Value, json};

/// The events of one call of a hook.
pub struct Trail {
    cwd: PathBuf,
    handler: &'static str,
    id: String,
    started: Instant,
}

impl Trail {
    /// Records that `handler` was called in `cwd`.
    pub fn begin(cwd: &Path, handler: &'static str, summary: Value) -> Self {
        let id = format!("{:x}-{:x}", Timestamp::now().as_nanosecond(), std::process::id());
        let trail = Self { cwd: cwd.to_owned(), handler, id, started: Instant::now() };
        trail.record("HOOK_INVOKED", json!({ "handler": handler, "input_summary": summary }));
        trail
    }

    /// Records what the prompt's markers came to.
    pub fn resolved(&self, summary: Value) {
        let handler = format!("{}_resolved", self.handler);
        self.record("HOOK_INVOKED", json!({ "handler": handler, "input_summary": summary }));
    }

    /// Records the decision. `reason` is that of a block.
    pub fn complete(self, exit_code: u8, reason: Option<&str>) {
        let fields = json!({
            "handler": self.handler,
            "decision": if reason.is_some() { "block" } else { "allow" },
            "reason": reason,
            "exit_code": exit_code,
            "duration_ms": self.started.elapsed().as_secs_f64() * 1000.0,
        });
        self.record("HOOK_COMPLETED", fields);
    }

    pub fn record(&self, event: &str, mut fields: Value) {
        let now = Timestamp::now();
        fields["event"] = json!(event);
        fields["hook_id"] = json!(self.id);
        fields["timestamp"] = json!(now);
        let _ = self.append(&format!("audit-{}.log", now.strftime("%F")), &format!("{fields}\n"));
    }

    /// One write per line, so that hooks which run side by side do not interleave.
    fn append(&self, name: &str, line: &str) -> io::Result<()> {
        let path = self.folder()?.join(name);
        OpenOptions::new().create(true).append(true).open(path)?.write_all(line.as_bytes())
    }

    fn folder(&self) -> io::Result<PathBuf> {
        if let Some(chosen) = std::env::var_os("DES_AUDIT_LOG_DIR").filter(|dir| !dir.is_empty()) {
            fs::create_dir_all(&chosen)?;
            return Ok(chosen.into());
        }
        let folder = self.cwd.join(".nwave/des/logs");
        if !folder.is_dir() && self.cwd.is_dir() {
            fs::create_dir_all(&folder)?;
            // An agent's `git add -A` must not commit the logs.
            if let Ok(mut ignore) = fs::File::create_new(folder.with_file_name(".gitignore")) {
                ignore.write_all(b"/.gitignore\n/logs/\n")?;
            }
        }
        Ok(folder)
    }
}
