//! The hooks' audit log, in nWave's format. A failure to write it changes no decision.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::protocol::{Decision, HookInput};
use crate::des::log;
use crate::des::markers::Markers;
use crate::des::root::ResolvedRoot;

/// The events of one call of a hook.
pub struct AuditLog {
    cwd: PathBuf,
    handler: &'static str,
    id: String,
    started: Instant,
}

impl AuditLog {
    /// Records that `handler` was called with `input`.
    pub fn begin(handler: &'static str, input: &HookInput) -> Self {
        let id = format!("{:x}-{:x}", Timestamp::now().as_nanosecond(), std::process::id());
        let audit = Self { cwd: input.cwd(), handler, id, started: Instant::now() };
        let summary = json!({
            "tool_name": input.text("/tool_name"),
            "agent_id": input.text("/agent_id"),
            "agent_type": input.text("/agent_type"),
            "subagent_type": input.text("/tool_input/subagent_type"),
        });
        audit.record("HOOK_INVOKED", json!({ "handler": handler, "input_summary": summary }));
        audit
    }

    /// Resolves the root of a DES task, and records the result with the log that it leads to.
    pub fn resolve_root(&self, markers: &Markers) -> PathBuf {
        let resolved = ResolvedRoot::resolve(markers, &self.cwd);
        // A path that is not UTF-8 has no JSON form, and the audit log must not fail the hook.
        if let Ok(mut summary) = serde_json::to_value(&resolved) {
            let log = log::of_prompt(&resolved.root, markers);
            summary["execution_log_path"] = json!(log.as_deref().map(Path::to_string_lossy));
            summary["project_id"] = json!(markers.project_id);
            summary["step_id"] = json!(markers.step_id);
            let handler = format!("{}_resolved", self.handler);
            self.record("HOOK_INVOKED", json!({ "handler": handler, "input_summary": summary }));
        }
        resolved.root
    }

    /// Records the decision, and returns it.
    pub fn complete(self, decision: Decision) -> Decision {
        let fields = json!({
            "handler": self.handler,
            "decision": if decision.reason().is_some() { "block" } else { "allow" },
            "reason": decision.reason(),
            "exit_code": decision.exit_status(),
            "duration_ms": self.started.elapsed().as_secs_f64() * 1000.0,
        });
        self.record("HOOK_COMPLETED", fields);
        decision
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
