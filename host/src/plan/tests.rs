use serde_json::json;

use super::*;

const TOML: &str = r#"goal = "Añade slug"
suite = "python3 -m unittest 'a b'"

[[ticket]]
id = "slug"
title = "Add slug()"
deliverable = """One
two"""
files = ["./text.py"]
"#;

fn read(text: &str) -> Result<CheckedPlan, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("plan"), text).unwrap();
    CheckedPlan::read(&folder.path().join("plan")).map_err(|error| error.to_string())
}

#[track_caller]
fn assert_refused(text: &str, parts: &[&str]) {
    let message = read(text).unwrap_err();
    for part in parts {
        assert!(message.contains(part), "no `{part}` in: {message}");
    }
}

#[test]
fn every_way_of_saving_gives_the_same_plan() {
    let plan = read(TOML).unwrap();
    let json = serde_json::to_value(&plan).unwrap();
    assert_eq!(json["suite"], json!(["python3", "-m", "unittest", "a b"]));
    assert_eq!(json["ticket"][0]["files"], json!(["text.py"]));
    for text in [TOML, &format!("\n{json:#}")] {
        assert_eq!(read(&format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap(), plan);
    }
}

#[test]
fn faults_name_their_place() {
    assert_refused(&format!("{TOML}colour = 1"), &["line 10", "unknown field `colour`"]);
    assert_refused(&TOML.replace("[[ticket", "[[tikcet"), &["line 4", "unknown field `tikcet`"]);
    assert_refused(&format!("{TOML}verify = [{{ rnu = 'a' }}]"), &["line 10", "field `rnu`"]);
    assert_refused(&format!("{TOML}test = \"a 'b\""), &["line 10", "quote"]);
    assert_refused(&format!("{TOML}depends_on = ['x']"), &["line 10, ticket `slug`", "id `x`"]);
    assert_refused(&format!("{TOML}depends_on = ['slug']"), &["slug -> slug is a cycle"]);
    assert_refused(&format!("{TOML}[[ticket]]\nid = 'slug'"), &["line 11", "its own", "`title`"]);
    assert_refused(
        r#"{"ticket": [{"title": "a"}, {"kind": "big"}]}"#,
        &["ticket `ticket-2`, `kind`", "chore"],
    );
    assert_refused(r#"{"ticket": [{"title": "a"}]} {}"#, &["trailing characters"]);
    assert_refused(&format!("{TOML}kind = 3"), &["line 10", "expected a name in quotes"]);
    assert_refused("goal = 'Go'", &["add a [[ticket]]"]);
}

#[test]
fn a_file_without_an_extension_is_told_by_its_text() {
    assert_refused("\u{feff}\n", &["it is empty", "add a [[ticket]]"]);
    for note in ["# a = b\n", "// A note\n", "/* A note */ "] {
        assert_refused(&format!("{note}{{}}"), &["JSON allows no comment"]);
    }
    assert_eq!(read(&format!("# For {{name}}\n{TOML}")).unwrap(), read(TOML).unwrap());
}

#[test]
fn serde_refuses_unknown_keys_and_kinds_too() {
    let read = |plan| serde_json::from_value::<CheckedPlan>(plan).map_err(|it| it.to_string());
    assert!(read(json!({ "usage": {}, "ticket": [{ "title": "a" }] })).is_ok());
    for (plan, slip) in [
        (json!({ "tikcet": [] }), "`tikcet`"),
        (json!({ "ticket": [{ "flies": [] }] }), "`flies`"),
        (json!({ "ticket": [{ "kind": "big" }] }), "`big`"),
        (json!({ "ticket": [{ "verify": [{ "rnu": "a" }] }] }), "`rnu`"),
    ] {
        assert!(read(plan).unwrap_err().contains(slip), "{slip}");
    }
}

#[test]
fn no_path_leaves_the_worktree() {
    for path in ["../x", "a/../../x", "/etc/x", "~/x", "..\\x", "C:\\x", ".git/config", "a/.GIT/x"]
    {
        let in_files = json!({ "ticket": [{ "title": "a", "files": [path] }] });
        let in_verify =
            json!({ "ticket": [{ "title": "a", "verify": [{ "run": "x", "cwd": path }] }] });
        assert_refused(&in_files.to_string(), &["`files`", path]);
        assert_refused(&in_verify.to_string(), &["`verify`", path]);
    }
}

#[test]
fn a_cycle_is_named_without_the_tickets_that_lead_to_it() {
    let ticket = |id: &str, next: &str| json!({ "id": id, "title": id, "depends_on": [next] });
    let plan = json!({ "ticket": [ticket("a", "b"), ticket("b", "c"), ticket("c", "b")] });
    assert_refused(&plan.to_string(), &[": b -> c -> b is a cycle"]);
}

#[test]
fn an_agents_plan_may_carry_usage_and_depend_on_known_tickets() {
    let plan = json!({ "usage": {}, "ticket": [{ "title": "a", "depends_on": ["KAN-2"] }] });
    assert!(CheckedPlan::check(&plan.to_string(), &["KAN-2".into()]).is_ok());
    assert!(CheckedPlan::check(&plan.to_string(), &[]).is_err());
}

#[test]
fn a_title_chooses_the_tier_only_where_the_card_does_not() {
    for (card, tier) in [
        (json!({ "title": "Discover: what is missing" }), "worker"),
        (json!({ "title": " Synthesize: the findings" }), "worker"),
        (json!({ "title": "Discover: peers", "tier": null }), "worker"),
        (json!({ "title": "Add discovery" }), "impl"),
        (json!({ "title": "Discover: peers", "tier": "impl" }), "impl"),
        (json!({ "title": "Discover: peers", "kind": "chore" }), "impl"),
        (json!({ "title": "Discover: peers", "files": ["peers.py"] }), "impl"),
        (json!({ "title": "Discover: peers", "test": "pytest" }), "impl"),
    ] {
        let plan = json!(read(&json!({ "ticket": [card] }).to_string()).unwrap());
        assert_eq!(plan["ticket"][0]["tier"], tier, "{card}");
        assert_eq!(&plan["ticket"][0]["kind"], card.get("kind").unwrap_or(&json!("feature")));
    }
}
