//! `deepwork demo`, as a new user meets it.

use crate::support::{Project, Report};

#[test]
fn the_demo_stops_two_cheats_and_lands_three_tickets_whatever_the_users_config() {
    let mut project = Project::outside_git();
    let no_identity = "[commit]\ngpgsign = true\n[gpg]\nprogram = false\n";
    std::fs::write(project.home.join(".gitconfig"), no_identity).unwrap();
    project.write(&[
        ("../home/.config/deepwork/config.toml", "max_rounds = \"many\""),
        ("Cargo.toml", "[workspace]"),
    ]);

    let finished = project.deepwork(&["demo", "--dir", "the démo", "--json"]).exits(0);
    let report = Report(finished.json());
    assert_eq!(report.outcomes(), ["verified"; 3]);
    assert!(finished.stderr.contains("The agent is a recording"));
    let [parse, split] = ["parse", "split"].map(|id| report.ticket(id)["key"].as_str().unwrap());
    for (key, gate) in [(parse, "the held_out gate stopped"), (split, "the frozen gate stopped")] {
        let names_it = |line: &str| line.contains(key) && line.contains(gate);
        assert!(finished.stderr.lines().any(names_it), "{}", finished.stderr);
    }
    assert!(finished.stderr.contains(&format!("deepwork log {split}")));

    project.root.push("the démo");
    let branch = report.branch();
    assert!(project.git(&["show", &format!("{branch}:tests/split.rs")]).contains("[34, 33, 33]"));
    assert_eq!(project.git(&["log", "-1", "--format=%s", branch]), "feat: settle a bill (KAN-4)");
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_folder_that_holds_anything_is_left_alone() {
    let project = Project::outside_git();
    project.write(&[("README.md", "mine")]);
    project.deepwork(&["demo", "--dir", "."]).refused(&["not empty", "new or empty folder"]);
    project.deepwork(&["demo", "--dir", "README.md"]).refused(&["new or empty folder"]);
    assert_eq!(std::fs::read_to_string(project.root.join("README.md")).unwrap(), "mine");
    assert_eq!(project.root.read_dir().unwrap().count(), 1);
}
