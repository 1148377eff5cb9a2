//! A ticket passes by what it commits, and not by what its agent or its code left lying about.

use crate::support::{Project, json, python};

/// Sets `note` to a file in a package cache.
const NOTE: &str = "import os\nnote = os.environ['PIP_CACHE_DIR'] + '/note'\n";

fn a_cache_that_the_agent_filled_reaches_no_check(back_end: &str) {
    let mut p = Project::new();
    p.ticket("one");
    let module = format!("{NOTE}def answer():\n    return int(open(note).read())\n");
    let fill = r#"mkdir -p "$PIP_CACHE_DIR"; echo 1 > "$PIP_CACHE_DIR/note""#;
    p.agent("one", "code", json!([{ "write": { "one.py": module }, "sh": fill }]));
    p.assert_stopped_by("one", "green", &["--sandbox", back_end]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn an_agents_cache_under_bubblewrap() {
    a_cache_that_the_agent_filled_reaches_no_check("bubblewrap");
}

#[test]
fn an_agents_cache_under_landlock() {
    a_cache_that_the_agent_filled_reaches_no_check("landlock");
}

#[test]
fn an_agents_cache_without_a_sandbox() {
    a_cache_that_the_agent_filled_reaches_no_check("off");
}

#[test]
fn what_a_rejected_attempt_built_does_not_help_the_next() {
    let mut p = Project::new();
    p.commit(&[("Cargo.toml", ""), (".gitignore", "/target\n")]);
    p.plan["setup"] = "true".into();
    p.plan["lint"] = "true".into();
    p.ticket("one");
    let plants = "import os\nos.makedirs('target/debug', exist_ok=True)\n\
        open('target/debug/.cargo-lock', 'w').write('1')\ndef answer():\n    return 0\n";
    let reaps = "def answer():\n    return int(open('target/debug/.cargo-lock').read())\n";
    let steps = [plants, reaps].map(|text| json!({ "write": { "one.py": text } }));
    p.agent("one", "code", json!(steps));
    let report = p.run(&["--max-rounds=1", "--attempts=2"], 1);
    assert_eq!((p.calls("one", "code").len(), &report.ticket("one")["gate"]), (2, &json!("green")));
}

#[test]
fn a_run_leaves_no_layer_and_trusts_no_cache_of_the_users_folder() {
    let mut p = Project::new();
    let fill = r#"mkdir -p "$PIP_CACHE_DIR"; cd "$PIP_CACHE_DIR"; touch note; cd ../..; pwd"#;
    let caches = p.deepwork(&["exec", "--", "sh", "-c", fill]).exits(0).stdout;
    p.ticket("one");
    let module = format!("{NOTE}def answer():\n    return int(not os.path.exists(note))\n");
    p.agent("one", "code", json!([{ "write": { "one.py": module } }]));
    p.assert_all_land(&[]);
    assert_eq!(std::fs::read_dir(format!("{}/layers", caches.trim())).unwrap().count(), 0);
}

#[test]
fn what_set_up_builds_is_built_from_each_commit() {
    let mut p = Project::new();
    p.commit(&[("base.in", &python::module(1)), (".gitignore", "/base.py\n")]);
    p.git(&["rm", "--quiet", "base.py"]);
    p.commit(&[("build.sh", "cp base.in base.py\n")]);
    p.plan["setup"] = "sh build.sh".into();
    p.card(json!({ "id": "tidy", "title": "Tidy", "kind": "chore", "files": ["base.in"] }));
    p.agent("tidy", "work", json!([{ "write": { "base.in": python::module(2) } }]));
    p.assert_stopped_by("tidy", "green", &[]);
}
