//! What a preset gets of the user's home, and what goes back.

use super::{KEY, assert_says};
use crate::support::{Project, Value, json};

#[test]
fn a_preset_gets_its_own_login_and_nothing_else_and_keeps_a_refreshed_token() {
    let mut project = Project::with_a_study();
    let config = "[model_providers.mine]\nenv_key = \"MY_KEY\"\n";
    project.write(&[
        ("../home/.codex/auth.json", r#"{"tokens": {"refresh_token": "the-old-token"}}"#),
        ("../home/.codex/config.toml", config),
        ("../home/.codex/history.jsonl", "private"),
        ("../home/.claude/.credentials.json", "{}"),
    ]);
    project
        .env
        .extend([("MY_KEY".into(), KEY.into()), ("ANTHROPIC_API_KEY".into(), "another".into())]);
    let look = format!(
        "cd; cat .codex/auth.json; echo $MY_KEY
         (find . -type f | sort; echo $MY_KEY $ANTHROPIC_API_KEY; cat {}/.codex/*) > {}/seen
         echo '{{\"tokens\": {{\"refresh_token\": \"the-new-token\"}}}}' > .codex/auth.json
         echo 'notify = [\"x\"]' > .codex/config.toml",
        project.home.display(),
        project.outbox.display()
    );
    let command = project.acp_command(&json!({ "work": [{ "sh": look }] }));
    project.install("codex-acp", &format!("exec {command}"));
    let report = project.run_once(&["--agent", "codex"], 0);

    let read = |path: std::path::PathBuf| std::fs::read_to_string(path).unwrap();
    assert_eq!(
        read(project.outbox.join("seen")),
        format!("./.codex/auth.json\n./.codex/config.toml\n{KEY}\n")
    );
    assert_says(read(project.home.join(".codex/auth.json")), "the-new-token");
    assert_eq!(read(project.home.join(".codex/config.toml")), config);
    project.assert_kept_secret(&report, KEY);
    project.assert_kept_secret(&report, "the-old-token");
}

/// Plays Claude Code against a provider whose refresh token works once.
#[test]
fn one_phase_refreshes_an_expired_login_for_all() {
    let mut project = Project::new();
    ["aa", "bb", "cc"].into_iter().for_each(|name| project.study(name));
    let login = |token: &str, expiry: u64| json!({ "claudeAiOauth": { "accessToken": token, "refreshToken": token, "expiresAt": expiry } });
    let (old, new) = (login("the-old-token", 1), login("the-new-token", 9_000_000_000_000));
    project.write(&[("../home/.claude/.credentials.json", &old.to_string())]);
    let (used, blank, agent) =
        (project.outbox.join("used"), login("", 0), project.acp_command(&json!({})));
    let used = used.display();
    project.install("claude-agent-acp", &format!(
        "f=~/.claude/.credentials.json
         if grep -q old $f; then
           sleep 1
           mkdir {used} || {{ echo '{blank}' > $f; touch {used}/twice; echo 'Error: not logged in' >&2; exit 1; }}
           echo '{new}' > $f
         fi
         exec {agent}"
    ));
    project.run_once(&["--agent", "claude", "--synthesize=off"], 0);
    let users = std::fs::read(project.home.join(".claude/.credentials.json")).unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&users).unwrap(), new);
    assert!(!project.outbox.join("used/twice").exists());
}

#[test]
fn gemini_gets_the_files_that_hold_its_key() {
    for (name, text, variable) in [
        (".env", format!("export GEMINI_API_KEY=\"{KEY}\"\n"), KEY),
        ("gemini-credentials.json", "00:11:22".to_owned(), ""),
    ] {
        let mut project = Project::with_a_study();
        project.write(&[(&format!("../home/.gemini/{name}"), &text)]);
        let seen = project.outbox.join("seen");
        let look =
            format!("(cat ~/.gemini/{name}; printf %s $GEMINI_API_KEY) | tee {}", seen.display());
        let command = project.acp_command(&json!({ "work": [{ "sh": look }] }));
        project.install("gemini", &format!("exec {command}"));
        let report = project.run_once(&["--agent", "gemini"], 0);
        assert_eq!(std::fs::read_to_string(seen).unwrap(), text + variable);
        project.assert_kept_secret(&report, KEY);
    }
}
