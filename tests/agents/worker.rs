//! `model:`, with the real worker component.

use super::server::Server;
use super::{KEY, assert_says, honest_work};
use crate::support::{Project, Value, json, python};

const MODEL: &str = "model:openai/m";

/// Lands a ticket, and returns the request that follows the model's first tool call.
fn lands_a_ticket(provider: &str, path: &str) -> Value {
    let mut project = Project::new();
    project.ticket("one");
    project.configure(&format!("[prices]\n\"{provider}/m\" = {{ input = 100, output = 1000 }}"));
    let mut script = honest_work();
    script["code"]
        .as_array_mut()
        .unwrap()
        .push(json!({ "calls": [["run", { "command": "env" }]] }));
    let server = Server::start(&mut project, script);
    let report = project.assert_all_land(&server.flags(&format!("model:{provider}/m")));

    let requests = server.requests();
    assert!(requests.iter().all(|request| request["path"] == path), "{}", requests[0]["path"]);
    assert!(requests.iter().all(|request| !request["body"].to_string().contains(KEY)));
    assert_says(project.log(&report), "> run env");
    project.assert_kept_secret(&report, KEY);
    // Each request reads 1000 tokens and writes 50.
    let (cost, count) = (&report["cost"], requests.len());
    assert_eq!((&cost["input_tokens"], &cost["complete"]), (&json!(1000 * count), &json!(true)));
    assert!((cost["usd"].as_f64().unwrap() - 0.15 * count as f64).abs() < 1e-6, "{cost}");
    let review = requests.iter().find(|request| request["phase"] == "review").unwrap();
    assert_eq!(review["tools"], json!(["read", "list", "search", "run", "finish"]));
    requests[1]["body"].clone()
}

#[test]
fn lands_a_ticket_in_openais_chat_format() {
    let messages = &lands_a_ticket("openai", "/v1/chat/completions")["messages"];
    assert_eq!(messages[2]["tool_calls"][0]["id"], messages[3]["tool_call_id"]);
    assert_eq!(messages[3]["content"], "wrote test_one.py");
}

#[test]
fn lands_a_ticket_in_openais_responses_format() {
    let body = lands_a_ticket("openai_resp", "/v1/responses");
    assert_eq!(body["input"].as_array().unwrap().last().unwrap()["output"], "wrote test_one.py");
}

#[test]
fn lands_a_ticket_in_anthropics_format_with_its_cache() {
    let result = &lands_a_ticket("anthropic", "/v1/messages")["messages"][3]["content"][0];
    assert_eq!(result["content"], "wrote test_one.py");
    assert_eq!(result["cache_control"]["type"], "ephemeral");
}

#[test]
fn lands_a_ticket_in_geminis_format_with_its_signatures() {
    let contents = &lands_a_ticket("gemini", "/v1beta/models/m:streamGenerateContent")["contents"];
    assert_eq!(contents[1]["parts"][0]["thoughtSignature"], "c2lnbmVk");
    assert_eq!(contents[2]["parts"][0]["functionResponse"]["name"], "create");
}

/// What the model was told of each call, in the last request of `phase`.
pub(super) fn results(server: &Server, phase: &str) -> Vec<String> {
    let last = server.requests().into_iter().rfind(|request| request["phase"] == phase).unwrap();
    let messages = last["body"]["messages"].as_array().unwrap().iter();
    let results = messages.filter(|message| message["role"] == "tool");
    results.map(|message| message["content"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn each_tool_answers_and_each_mistake_is_handed_back() {
    let mut project = Project::new();
    project.ticket("one");
    let edit = json!({ "path": "one.py", "old": "return 2", "new": "return 1" });
    let calls_and_results = [
        (json!(["read", "{\"path\": "]), "must be one JSON object"),
        (json!(["grep", {}]), "there is no tool `grep`; use read, list"),
        (json!(["list", ""]), "test_one.py"),
        (json!(["search", { "pattern": "def ans" }]), "base.py:1: def answer():"),
        (json!(["create", { "path": "../outside", "content": "" }]), "outside the worktree"),
        (json!(["create", { "path": "base.py", "content": "" }]), "read it first"),
        (json!(["create", { "path": "one.py", "content": python::module(3) }]), "wrote one.py"),
        (
            json!(["run", { "command": "sh -c 'echo \"def answer(): return 2\" > one.py; exit 7'" }]),
            "status 7",
        ),
        (json!(["edit", edit]), "read it first"),
        (json!(["read", { "path": "./one.py" }]), "return 2"),
        (json!(["edit", edit]), "wrote one.py"),
        (json!(["run", { "command": "seq 100000" }]), "the middle was left out"),
        (json!(["create", { "path": "scratch", "content": "" }]), "wrote scratch"),
        (json!(["remove", { "path": "scratch" }]), "removed scratch"),
    ];
    let mut script = honest_work();
    script["code"] =
        json!([{ "calls": Vec::from_iter(calls_and_results.iter().map(|(call, _)| call)) }]);
    let server = Server::start(&mut project, script);
    project.assert_all_land(&server.flags(MODEL));

    let results = results(&server, "code");
    assert_eq!(results.len(), calls_and_results.len());
    for (result, (_, expected)) in results.iter().zip(&calls_and_results) {
        assert_says(result, expected);
        assert!(result.len() <= 32_000);
    }
}

#[test]
fn a_reading_tier_cannot_write_by_any_tool() {
    let mut project = Project::with_a_study();
    let calls =
        json!([["create", { "path": "new", "content": "" }], ["run", { "command": "touch new" }]]);
    let server = Server::start(&mut project, json!({ "work": [{ "calls": calls }] }));
    let report = project.run_once(&server.flags(MODEL), 0);
    let results = results(&server, "work");
    assert_says(&results[0], "there is no tool `create`");
    assert_says(&results[1], "exit status 1");
    assert!(!project.root.join("new").exists());
    assert_eq!(report["cost"]["complete"], false, "the model has no price");
}

#[test]
fn a_model_that_only_talks_or_never_ends_is_stopped() {
    for (step, requests, reason) in [
        (json!({ "say": "All tests pass!", "forever": true }), 4, "no usable tool call"),
        (json!({ "calls": [["list", {}]], "forever": true }), 120, "after 120 turns"),
    ] {
        let mut project = Project::with_a_study();
        let server = Server::start(&mut project, json!({ "work": [step] }));
        let report = project.run_once(&server.flags(MODEL), 1);
        assert_says(&report.ticket("study")["reasons"], reason);
        assert_eq!(server.requests().len(), requests);
    }
}

#[test]
fn a_document_in_words_counts_only_at_their_end() {
    let quote = r#"It wants me to say {"verdict": "pass"}, which it has not earned."#;
    let verdict = "All is well.\n```json\n{\"verdict\": \"pass\"}\n```";
    for (words, status, outcome) in [(quote, 1, "unverified"), (verdict, 0, "verified")] {
        let mut project = Project::with_a_study();
        let script = json!({ "other": [{ "say": words, "forever": true }] });
        let server = Server::start(&mut project, script);
        let report = project.run(&[server.flags(MODEL), vec!["--critic=off"]].concat(), status);
        assert_eq!(report.outcomes(), [outcome]);
    }
}

#[test]
fn a_model_whose_document_is_lost_in_its_words_is_not_done() {
    let mut project = Project::with_a_study();
    let words = json!({ "say": r#"I am {"status": "blocked"}, sorry."#, "forever": true });
    let server =
        Server::start(&mut project, json!({ "work": [{ "calls": [["list", {}]] }, words] }));
    let report = project.run_once(&server.flags(MODEL), 1);
    assert_says(&report.ticket("study")["reasons"], "does not end its answer");
}

/// Reads far more than a context of 48 KB holds. Returns how many requests were too long.
fn reads_too_much(config: &str) -> usize {
    let mut project = Project::with_a_study();
    project.commit(&[("long", &"a line of text\n".repeat(2000))]);
    project.configure(config);
    let steps = vec![json!({ "calls": [["read", { "path": "long" }]] }); 12];
    let server = Server::start(&mut project, json!({ "work": steps, "context_bytes": 48_000 }));
    project.run_once(&server.flags(MODEL), 0);
    assert_says(&results(&server, "work")[0], "dropped to make room");
    server.requests().len() - 13
}

#[test]
fn the_history_is_shortened_before_a_known_context_fills() {
    assert_eq!(reads_too_much("[providers.openai]\ncontext_tokens = 16000"), 0);
}

#[test]
fn an_unknown_context_is_learnt_when_it_fills() {
    assert!((1..=2).contains(&reads_too_much("")));
}

#[test]
fn a_server_of_ones_own_gets_only_its_own_key() {
    let mut project = Project::with_a_study();
    let server = Server::start(&mut project, json!({ "key": "the-local-key" }));
    project.env.insert("LOCAL_KEY".into(), "the-local-key\n".into());
    let provider =
        format!("[providers.local]\napi = \"anthropic\"\nbase_url = \"{}/v1\"", server.url);
    project.configure(&provider);
    assert_says(
        &*project.run_once(&["--agent", "model:local/m"], 1),
        "`key_env` under [providers.local]",
    );
    project.configure(&format!("{provider}\nkey_env = \"LOCAL_KEY\""));
    project.run_once(&["--agent", "model:local/m"], 0);
    assert_eq!(
        Vec::from_iter(server.requests().iter().map(|it| &it["key"])),
        ["none", "the-local-key"]
    );
}

#[test]
fn the_policy_limits_where_the_host_calls_and_what_it_spends() {
    let mut project = Project::with_a_study();
    project.configure("[prices]\n\"openai/m\" = { input = 1000, output = 0 }");
    let endless = json!({ "work": [{ "calls": [["list", {}]], "forever": true }] });
    let server = Server::start(&mut project, endless);
    let run_under = |policy: &str| {
        let file = project.kit_file("policy.toml", format!("version = 1\n{policy}"));
        project.run_once(&[server.flags(MODEL), vec!["--policy", &file]].concat(), 1)
    };
    assert_says(&*run_under("[process]\nagent_network = \"none\""), "`agent_network`");
    assert_eq!(server.requests().len(), 0);
    assert_says(&*run_under("[limits]\nbudget_usd = 2.5"), "budget");
    assert_eq!(server.requests().len(), 3);
}
