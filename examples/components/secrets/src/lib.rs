//! A verifier that rejects added secrets, and changes to protected paths.
//!
//! ```toml
//! [[check]]
//! file = "secrets.wasm"
//! settings = { protected = ["migrations/**"], may_hold_secrets = ["tests/keys/**"] }
//! ```

use deepwork_sdk::documents::Verdict;
use deepwork_sdk::jobs::CheckJob;
use deepwork_sdk::{Error, Result, Task};
use glob::Pattern;
use serde::Deserialize;

deepwork_sdk::export!(verifier, verify);

/// What a token is, how it begins, and how long it is at the least.
const TOKENS: [(&str, &[&str], usize); 7] = [
    ("an AWS access key", &["AKIA", "ASIA"], 20),
    ("a GitHub token", &["ghp_", "gho_", "ghs_", "ghu_", "github_pat_"], 40),
    ("a GitLab token", &["glpat-"], 26),
    ("a Google API key", &["AIza"], 39),
    ("a model provider's key", &["sk-ant-", "sk-proj-"], 40),
    ("a Slack token", &["xoxb-", "xoxp-"], 30),
    ("a Stripe key", &["sk_live_", "rk_live_"], 32),
];

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    protected: Vec<String>,
    may_hold_secrets: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        let protected = [".github/**", "**/.env", "**/CODEOWNERS", "deepwork.toml"];
        Self { protected: protected.map(Into::into).into(), may_hold_secrets: Vec::new() }
    }
}

fn verify(task: &Task, job: CheckJob) -> Result<Verdict> {
    let settings: Settings = task.read_settings()?;
    let (protected, exempt) = (globs(&settings.protected)?, globs(&settings.may_hold_secrets)?);
    let matches = |globs: &[Pattern], path: &str| globs.iter().any(|glob| glob.matches(path));

    let touched = job.changed.iter().filter(|path| matches(&protected, path));
    let touched = touched.map(|path| format!("{path} is protected; leave it as it was"));
    let lines = task.added_lines(&job)?.into_iter().filter(|line| !matches(&exempt, &line.path));
    // A reason goes on the board and into prompts, so it never quotes the secret.
    let leaks = lines.filter_map(|line| {
        let secret = secret_in(&line.text)?;
        Some(format!("{} holds {secret}; read it from the environment", line.place()))
    });
    Ok(Verdict::from_faults(touched.chain(leaks)))
}

fn globs(texts: &[String]) -> Result<Vec<Pattern>> {
    let glob = |text: &String| {
        Pattern::new(text).map_err(|error| Error::Invalid(format!("`{text}` is no glob: {error}")))
    };
    texts.iter().map(glob).collect()
}

fn secret_in(line: &str) -> Option<&'static str> {
    if line.contains("-----BEGIN") && line.contains("PRIVATE KEY") {
        return Some("a private key");
    }
    let words =
        line.split(|letter: char| !letter.is_ascii_alphanumeric() && !"_-".contains(letter));
    // Without a digit it is a name, such as ASIA_PACIFIC_REGION_NAMES.
    words.filter(|word| word.contains(|letter: char| letter.is_ascii_digit())).find_map(|word| {
        let is_it = |starts: &[&str]| starts.iter().any(|start| word.starts_with(start));
        let token = TOKENS.iter().find(|(_, starts, least)| word.len() >= *least && is_it(starts));
        token.map(|(name, ..)| *name)
    })
}
