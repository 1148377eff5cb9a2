//! A real validator agrees with deepwork on what it accepts and what it refuses.

use std::path::Path;

use regex::Regex;

use super::{file_schema, role_schemas};
use crate::support::{Finished, Project, Value, json};

/// Why `schema` refuses each instance, if it does.
fn faults(schema: &Value, instances: &[Value]) -> Vec<Option<String>> {
    let project = Project::outside_git();
    let input = project.kit_file("input.json", json!([schema, instances]).to_string());
    let mut python = project.command("python3");
    python.args(["-c", include_str!("validate.py")]).stdin(std::fs::File::open(input).unwrap());
    serde_json::from_value(Finished::from(python.output().unwrap()).exits(0).json()).unwrap()
}

#[track_caller]
fn assert_valid(schema: &Value, instances: &[Value]) {
    assert!(!instances.is_empty(), "there is nothing to validate");
    for (instance, fault) in instances.iter().zip(faults(schema, instances)) {
        assert_eq!(fault, None, "{instance:#}");
    }
}

/// `part` is `job` or `document`.
#[track_caller]
pub fn assert_fits_role(role: &str, part: &str, instances: &[Value]) {
    assert_valid(&role_schemas(role)[part], instances);
}

fn from_toml(text: &str) -> Value {
    toml::from_str(text).unwrap()
}

fn texts(pattern: &str) -> Vec<String> {
    let pattern = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(pattern);
    let files = glob::glob(pattern.to_str().unwrap()).unwrap();
    files.map(|file| std::fs::read_to_string(file.unwrap()).unwrap()).collect()
}

/// The TOML blocks of a page of the manual, but for a test case and a part of a ticket.
fn blocks(page: &str) -> Vec<String> {
    let (block, page) = (Regex::new(r"(?s)```toml\n(.*?)```").unwrap(), texts(page).concat());
    let blocks = block.captures_iter(&page).map(|found| found[1].to_owned());
    blocks.filter(|block| !block.contains("[expect]") && !block.starts_with("[[ticket.")).collect()
}

#[test]
#[ignore = "needs Python's jsonschema"]
fn the_examples_and_the_manual_fit_the_schemas() {
    let pages = ["docs/configuration.md", "docs/agents.md", "docs/components.md"];
    let profiles = texts("host/src/policy/profiles/*.toml");
    let shown = Project::outside_git().deepwork(&["policy", "show"]).exits(0).stdout;
    for (file, samples) in [
        (
            "plan",
            [texts("examples/plans/*"), texts("examples/*/plan.toml"), blocks("docs/plans.md")],
        ),
        ("config", pages.map(blocks)),
        (
            "policy",
            [
                texts("examples/policies/*"),
                profiles,
                [blocks("docs/policy.md"), vec![shown]].concat(),
            ],
        ),
    ] {
        let samples: Vec<_> = samples.concat().iter().map(|text| from_toml(text)).collect();
        assert_valid(&file_schema(file), &samples);
    }
}

/// The schema and deepwork must both take each text that is `good`, and both refuse the `bad`.
#[track_caller]
fn assert_agree(file: &str, good: &[&str], bad: &[&str], load: impl Fn(&str) -> Finished) {
    let samples: Vec<_> = good.iter().chain(bad).collect();
    let instances: Vec<_> = samples.iter().map(|text| from_toml(text)).collect();
    for (text, fault) in samples.into_iter().zip(faults(&file_schema(file), &instances)) {
        assert_eq!(fault.is_none(), good.contains(text), "{text}\n{fault:?}");
        let status = if fault.is_none() { 0 } else { 2 };
        let loaded = load(&format!("#:schema ./{file}.json\n{text}"));
        assert_eq!(loaded.status, Some(status), "{text}\n{}", loaded.stderr);
    }
}

#[test]
#[ignore = "needs Python's jsonschema"]
fn the_plan_schema_agrees_with_deepwork() {
    let good = [
        "suite = 'make test'\nlint = []\n[[tickets]]\ntitle = 'A'\ntier = 'worker'",
        "[[ticket]]\ntitle = 'A'\nkind = 'chore'\nfiles = ['a']\nacceptance = ['x', 'y']\n\
         result_schema.a = 'string'\nverify = [{ run = 'true' }, { run = ['false'], exit = 1 }]",
    ];
    let bad = [
        "goal = 'Nothing'",
        "gaol = 'x'\n[[ticket]]\ntitle = 'A'",
        "[[ticket]]\nid = 'untitled'",
        "[[ticket]]\ntitle = 'A'\nfile = ['a']",
        "[[ticket]]\ntitle = 'A'\nkind = 'spike'",
        "[[ticket]]\ntitle = 'A'\ntier = 'boss'",
        "[[ticket]]\ntitle = 'A'\nverify = [{ exit = 1 }]",
        "[[ticket]]\ntitle = 'A'\nverify = [{ run = 'a', prints = 'b' }]",
    ];
    assert_agree("plan", &good, &bad, |text| {
        let project = Project::new();
        let plan = project.kit_file("plan.toml", text);
        project.deepwork(&["run", "--plan", &plan, "--plan-only=on"])
    });
}

#[test]
#[ignore = "needs Python's jsonschema"]
fn the_config_schema_agrees_with_deepwork() {
    let good = [
        "verify = 'OFF'\ncritic = false\napprove = 'on'\nflow = 'Dev'\nMax-Rounds = 5\nattempts = '3'",
        "budget_usd = 'none'\nbudget_tokens = 9\ndeadline_min = 0.5\nnotify = 'none'\nrelease = 2",
        "suite = 'make test'\nlint = []\nnotify = ['a', 'b']\njudges = ['a']\nsandbox = 'off'",
        "check = 'a.wasm'\ncomponent.lead = { file = 'b.wasm', settings.x = 1 }",
        "checks = ['a.wasm', { file = 'b.wasm' }]\ncomponents.planner = 'c.wasm'",
        "policy = 'offline'\nallow_read = ['/usr']\nallow-host = ['example.com']\nagent = 'claude'",
    ];
    let bad = [
        "concurency = 2",
        "concurrency = 0",
        "max-rounds = 'many'",
        "verify = 'maybe'",
        "flow = 'mob'",
        "budget_usd = 0",
        "deadline_min = 99999",
        "suite = 3",
        "sandbox = 'docker'",
        "component.critic = 'a.wasm'",
        "check = { path = 'a.wasm' }",
        "[limits]",
    ];
    assert_agree("config", &good, &bad, |text| {
        let project = Project::outside_git();
        project.write(&[(
            project.home.join(".config/deepwork/deepwork.toml").to_str().unwrap(),
            text,
        )]);
        project.deepwork(&["component", "list"])
    });
}

#[test]
#[ignore = "needs Python's jsonschema"]
fn the_policy_schema_agrees_with_deepwork() {
    let good = [
        "version = 1\n[process]\nnetwork = ['example.com']\nagent_network = 'all'\nsandbox = 'auto'",
        "[limits]\nbudget_usd = 0\nconcurrency = 2\n[verifier]\nrights = ['git.read']",
    ];
    let bad = [
        "version = 2",
        "process.sandbox = 'off'",
        "process.network = 'some'",
        "process.netwrok = 'all'",
        "process.timeout_seconds = 0",
        "limits.budget_usd = -1",
        "lead.rights = ['root']",
        "[critic]",
    ];
    assert_agree("policy", &good, &bad, |text| {
        let project = Project::outside_git();
        project.deepwork(&["policy", "check", &project.kit_file("policy.toml", text)])
    });
}

#[test]
#[ignore = "needs Python's jsonschema"]
fn a_document_needs_only_its_required_keys_and_may_have_unknown_ones() {
    for (role, good, bad) in [
        ("verifier", json!({ "verdict": "pass", "later": 1 }), json!({ "reasons": [] })),
        ("verifier", json!({ "verdict": "unsure" }), json!({ "verdict": "maybe" })),
        ("lead", json!({ "outcome": "failed", "gate": "later" }), json!({ "gate": "red" })),
        ("orchestrator", json!({ "stop": "later" }), json!({ "text": "Done" })),
        ("orchestrator", json!({ "refused": "No" }), json!({ "stop": 1 })),
        (
            "planner",
            json!({ "ticket": [{ "title": "A", "kind": "later" }] }),
            json!({ "ticket": [{}] }),
        ),
        ("worker", json!({ "status": "done" }), json!("done")),
    ] {
        let faults = faults(&role_schemas(role)["document"], &[good, bad]);
        assert!(faults[0].is_none() && faults[1].is_some(), "{role}: {faults:?}");
    }
}
