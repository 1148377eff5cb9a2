//! The policy file, and `deepwork policy`.

use crate::support::{Project, json};

#[test]
fn a_bad_policy_is_refused_with_its_line() {
    let p = Project::outside_git();
    for (text, line, cause) in [
        ("version = 1\n\n[process]\nraed = []", 4, "unknown field `raed`"),
        ("version = 1\n[proces]", 2, "unknown field `proces`"),
        ("[process]\nread = '/opt'", 2, "expected a sequence"),
        ("[process]\nnetwork = 'some'", 2, "\"none\", \"all\" or a list of hosts"),
        ("[process]\nnetwork = ['https://a.test']", 2, "is not a host"),
        ("[process]\nsandbox = 'off'", 2, "only the flag"),
        ("[process]\nwrite = ['']", 2, "a path is empty"),
        ("[process]\nenv = ['AWS_*']", 2, "list each by name"),
        ("[limits]\nconcurrency = 0", 2, "nonzero"),
        ("[limits]\n\nbudget_usd = -1", 3, "0 or more"),
        ("[limits]\nbudget_usd = nan", 2, "0 or more"),
        ("[lead]\nrights = ['everything']", 2, "unknown variant `everything`"),
        ("future = true\nversion = 2", 2, "upgrade deepwork"),
        ("version = 1\n[process", 2, "expected `]`"),
    ] {
        let file = p.kit_file("bad.toml", text);
        let place = format!("bad.toml, line {line}:");
        p.deepwork(&["policy", "check", &file]).refused(&[&place, cause]);
        p.deepwork(&["exec", "--policy", &file, "touch", "ran"]).refused(&[&place]);
    }
    assert!(!p.root.join("ran").exists());
    p.deepwork(&["policy", "check", &p.kit_file("empty.toml", "\n")]).refused(&["is empty"]);
    p.deepwork(&["policy", "check", "ofline"]).refused(&["default, offline, review"]);
}

#[test]
fn a_key_that_is_left_out_keeps_its_default() {
    let p = Project::outside_git();
    let file = p.kit_file("p.toml", "\u{feff}version = 1\r\n\r\n[limits]\r\nbudget_usd = 5\r\n");
    let mut expected = p.json(&["policy", "show"]);
    expected["limits"]["budget_usd"] = json!(5.0);
    assert_eq!(p.json(&["policy", "show", "--policy", &file]), expected);
}

#[test]
fn what_is_shown_is_a_policy_that_means_the_same() {
    let p = Project::outside_git();
    let flags = ["policy", "show", "--policy=review", "--allow-read=.", "--sandbox=landlock"];
    let shown = p.kit_file("shown.toml", p.deepwork(&flags).exits(0).stdout);
    assert_eq!(p.json(&["policy", "show", &shown]), p.json(&flags));
}

#[test]
fn paths_start_from_the_file_or_from_home() {
    let p = Project::outside_git();
    let file = p.kit_file("p.toml", "[process]\nread = ['données', '~/sdk']");
    let shown = p.json(&["policy", "show", &file]);
    assert_eq!(shown["process"]["read"], json!([p.kit.join("données"), p.home.join("sdk")]));
    assert_eq!(p.json(&["policy", "check", &file])["warnings"].as_array().unwrap().len(), 2);
}

#[test]
fn a_file_in_the_repository_cannot_stand_in_for_a_profile() {
    let p = Project::outside_git();
    p.write(&[("offline", "[process]\nnetwork = 'all'")]);
    let process = &p.json(&["policy", "show", "offline"])["process"];
    for key in ["network", "setup_network", "agent_network"] {
        assert_eq!(process[key], "none");
    }
}

#[test]
fn the_review_profile_reads_and_cannot_write() {
    let p = Project::new();
    p.deepwork(&["exec", "--policy=review", "git", "show"]).exits(0);
    p.deepwork(&["exec", "--policy=review", "touch", "made"]).exits(1);
}

#[test]
fn the_users_config_picks_a_policy_and_the_repositorys_does_not() {
    let p = Project::new();
    let default = p.json(&["policy", "show"]);
    p.write(&[
        ("wide.toml", "[process]\nnetwork = 'all'"),
        ("deepwork.toml", "policy = 'wide.toml'\nsandbox = 'off'\nallow_write = ['/']"),
    ]);
    let shown = p.deepwork(&["policy", "show", "--json"]).exits(0);
    assert_eq!(shown.json(), default);
    assert!(shown.stderr.contains("ignoring allow_write, policy, sandbox"), "{}", shown.stderr);

    p.write(&[("../home/.config/deepwork/config.toml", "policy = 'offline'")]);
    assert_eq!(p.json(&["policy", "show"])["process"]["agent_network"], "none");
}

#[test]
fn a_role_holds_only_the_rights_in_its_table() {
    let mut p = Project::new();
    p.ticket("one");
    let mut rights = p.json(&["policy", "show"])["lead"]["rights"].as_array().unwrap().clone();
    rights.retain(|right| right != "agent");
    let policy = p.kit_file("p.toml", format!("lead.rights = {}", json!(rights)));
    let report = p.run(&["--policy", &policy, "--max-rounds=1"], 1);
    let reasons = report.ticket("one")["reasons"][0].as_str().unwrap();
    assert!(reasons.contains("add \"agent\" to `rights` under [lead]"), "{reasons}");
    assert!(p.calls("one", "*").is_empty());
}

#[test]
fn under_the_review_profile_a_worker_ticket_is_done_and_writes_nothing() {
    let mut p = Project::new();
    p.card(json!({ "id": "read", "title": "Read", "deliverable": "A summary", "tier": "worker" }));
    p.agent("read", "work", json!([{ "sh": "touch made" }]));
    assert_eq!(p.run(&["--policy=review"], 0).outcomes(), ["verified"]);
    assert_eq!(p.git(&["status", "--porcelain"]), "");
}

#[test]
fn the_example_policies_are_valid() {
    let p = Project::outside_git();
    let pattern = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/policies/*.toml");
    let files: Vec<_> = glob::glob(pattern).unwrap().map(Result::unwrap).collect();
    assert!(!files.is_empty());
    for file in files {
        p.deepwork(&["policy", "check", file.to_str().unwrap()]).exits(0);
    }
}
