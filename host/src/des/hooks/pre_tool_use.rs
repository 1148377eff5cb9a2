//! `pre-tool-use`: may this subagent start, or this file be written?

use std::path::{Path, PathBuf};

use super::audit_log::AuditLog;
use super::protocol::{Decision, HookInput};
use super::transcript;
use crate::des::log;
use crate::des::markers::Markers;
use crate::text::pattern;

/// The headings of nWave's prompt template.
const HEADINGS: [&str; 9] = [
    "DES_METADATA",
    "AGENT_IDENTITY",
    "TASK_CONTEXT",
    "TDD_PHASES",
    "QUALITY_GATES",
    "OUTCOME_RECORDING",
    "RECORDING_INTEGRITY",
    "BOUNDARY_RULES",
    "TIMEOUT_INSTRUCTION",
];

const LOG_IS_PROTECTED: &str = "DES_LOG_PROTECTED: only a prompt with `DES-MODE : orchestrator` \
    may write execution-log.json. Append to it with `deepwork des log-phase --project-id ID \
    --step-id NN-NN --phase RED|GREEN|COMMIT --status EXECUTED|SKIPPED --data TEXT`";

pub fn decide(input: &HookInput, strict: bool) -> Decision {
    let (audit, reason) = match input.text("/tool_name") {
        Some("Agent" | "Task") => {
            let audit = AuditLog::begin("pre_tool_use", input);
            let prompt = input.text("/tool_input/prompt").unwrap_or_default();
            let markers = Markers::parse(prompt);
            if markers.is_required() {
                audit.resolve_root(&markers);
            }
            (audit, why_start_is_blocked(prompt, &markers, strict))
        }
        Some("Write" | "Edit" | "MultiEdit") if writes_the_log(input) => {
            let reason = (!caller_is_orchestrator(input)).then(|| LOG_IS_PROTECTED.to_owned());
            (AuditLog::begin("pre_tool_use", input), reason)
        }
        _ => return Decision::Allow,
    };
    audit.complete(reason.map_or(Decision::Allow, Decision::RefuseTool))
}

/// Why a subagent may not start with `prompt`, whose markers are `markers`.
pub fn why_start_is_blocked(prompt: &str, markers: &Markers, strict: bool) -> Option<String> {
    match markers.task() {
        Err(fault) => Some(fault.to_string()),
        Ok(None) if strict && markers.enforcement.as_deref() != Some("exempt") => {
            unmarked_step(prompt)
        }
        Ok(Some(_)) if strict && !markers.is_orchestrator() => missing_headings(prompt),
        Ok(_) => None,
    }
}

fn unmarked_step(prompt: &str) -> Option<String> {
    let step = pattern(r"(?i-u)\b(des-step-id|step)[\s:-]+\d{2}-\d{2}\b").find(prompt)?.as_str();
    Some(format!(
        "DES_MARKERS_MISSING: the prompt names `{step}` and is not marked. Add DES-VALIDATION, \
         DES-PROJECT-ID and DES-STEP-ID or, if it does not carry out that step, \
         <!-- DES-ENFORCEMENT : exempt -->"
    ))
}

fn missing_headings(prompt: &str) -> Option<String> {
    let is_missing = |heading: &&str| !prompt.contains(&format!("# {heading}"));
    let missing: Vec<_> = HEADINGS.into_iter().filter(is_missing).collect();
    (!missing.is_empty()).then(|| {
        format!("DES_HEADINGS_MISSING: {} missing; add each as `# NAME`", missing.join(", "))
    })
}

/// Some file systems ignore case, and a link is another name for the same file.
fn writes_the_log(input: &HookInput) -> bool {
    let is_log =
        |path: &Path| path.file_name().is_some_and(|n| n.eq_ignore_ascii_case(log::FILE_NAME));
    input
        .path("/tool_input/file_path")
        .is_some_and(|path| is_log(&path) || path.canonicalize().is_ok_and(|real| is_log(&real)))
}

fn caller_is_orchestrator(input: &HookInput) -> bool {
    own_transcript(input)
        .and_then(|path| transcript::opening_markers(&path))
        .is_some_and(|markers| markers.is_orchestrator())
}

/// Inside a subagent `transcript_path` is the main session's, whose rights are not the caller's.
fn own_transcript(input: &HookInput) -> Option<PathBuf> {
    input.path("/agent_transcript_path").or_else(|| {
        let session = input.path("/transcript_path")?;
        Some(match input.text("/agent_id") {
            Some(id) => session.with_extension("").join(format!("subagents/agent-{id}.jsonl")),
            None => session,
        })
    })
}
