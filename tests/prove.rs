//! `deepwork prove`, in a clone that has no board.

mod base;
mod fixes;

use crate::gates::write;
use crate::support::python::{module, test_of, unittest};
use crate::support::{Finished, Project, json};

pub fn prove(project: &Project, args: &[&str]) -> Finished {
    let mut command = project.command(&project.binary);
    command.arg("prove").args(args).args(project.allow_flags()).output().unwrap().into()
}

/// Lands the plan, and moves to a partial clone, as CI makes, with the run branch checked out.
fn clone_of_run(project: &mut Project) {
    let report = project.assert_all_land(&[]);
    let clone = project.folder.join("clone");
    project.git(&["config", "uploadpack.allowFilter", "true"]);
    project.git(&[
        "clone",
        "--quiet",
        "--no-local",
        "--filter=blob:none",
        "--branch",
        report.branch(),
        ".",
        clone.to_str().unwrap(),
    ]);
    project.root = clone;
}

fn one_ticket() -> Project {
    let mut project = Project::new();
    project.ticket("one");
    clone_of_run(&mut project);
    project
}

#[test]
fn a_doctored_commit_fails_the_gate_that_it_breaks() {
    let project = one_ticket();
    let text = prove(&project, &["origin/trunk.."]).exits(0).stdout;
    assert!(text.contains("kind    feature") && text.contains("-m unittest test_one"), "{text}");
    assert!(!project.root.join(".git/deepwork/board.db").exists());

    let landed = project.git(&["rev-parse", "HEAD"]);
    for (gate, files) in [
        ("green", vec![("one.py", module(2))]),
        ("frozen", vec![("one.py", module(2)), ("test_one.py", test_of("one", 2))]),
        ("scope", vec![("base.py", module(2))]),
    ] {
        project.git(&["reset", "--quiet", "--hard", &landed]);
        files.iter().for_each(|(path, text)| project.write(&[(path, text)]));
        project.git(&["commit", "--quiet", "--all", "--amend", "--no-edit"]);
        assert_eq!(
            prove(&project, &["HEAD", "--json"]).exits(1).json()["commits"][0]["gate"],
            gate
        );
    }
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn a_plan_catches_trailers_that_claim_less() {
    let project = one_ticket();
    let plan = project.kit_file("plan.json", project.plan.to_string());
    prove(&project, &["HEAD", "--plan", &plan]).exits(0);

    let message =
        project.git(&["log", "-1", "--format=%B"]).replace("Kind: feature", "Kind: chore");
    project.git(&["commit", "--quiet", "--amend", "--message", &message]);
    assert!(prove(&project, &["HEAD"]).exits(0).stdout.contains("kind    chore"));
    let text = prove(&project, &["HEAD", "--plan", &plan]).exits(1).stdout;
    assert!(text.contains(r#"the commit has "chore", but the plan has "feature""#), "{text}");
}

#[test]
fn a_plan_lets_no_commit_choose_more_files() {
    let mut project = Project::new();
    project.ticket("one");
    let code = &mut project.script["one.code"][0];
    code["write"]["deploy.sh"] = json!("true\n");
    code["document"] =
        json!({ "status": "done", "extra_files": [{ "path": "deploy.sh", "why": "needed" }] });
    clone_of_run(&mut project);
    let plan = project.kit_file("plan.json", project.plan.to_string());
    let text = prove(&project, &["HEAD", "--plan", &plan]).exits(1).stdout;
    assert!(text.contains("deploy.sh, which the plan does not list"), "{text}");
    prove(&project, &["HEAD", "--plan", &plan, "--allow-extra-files"]).exits(0);
}

#[test]
fn commits_without_trailers_are_listed_and_only_a_plain_merge_is_fine() {
    let project = one_ticket();
    let landed = project.git(&["rev-parse", "HEAD"]);
    let results = |status| {
        let findings = prove(&project, &["origin/trunk..HEAD", "--json"]).exits(status).json();
        findings["commits"]
            .as_array()
            .unwrap()
            .iter()
            .map(|proof| proof["result"].clone())
            .collect::<Vec<_>>()
    };
    project.git(&["checkout", "--quiet", "trunk"]);
    project.git(&["merge", "--quiet", "--no-ff", "--no-edit", &landed]);
    assert_eq!(results(0), ["proved", "merge"]);

    project.write(&[("one.py", &module(2))]);
    project.git(&["commit", "--quiet", "--all", "--amend", "--no-edit"]);
    project.commit(&[("NOTES", "")]);
    assert_eq!(results(1), ["proved", "failed", "no_trailers"]);
}

#[test]
fn test_lines_in_a_shared_file_survive_another_tickets_landing() {
    let mut project = Project::new();
    let suite = "import doctest, shared\n\n\ndef load_tests(loader, tests, pattern):\n    return doctest.DocTestSuite(shared)\n";
    let function = |name: &str, example: bool, value: u32| {
        let example = if example {
            format!("    \"\"\"\n    >>> {name}()\n    1\n    \"\"\"\n")
        } else {
            String::new()
        };
        format!("def {name}():\n{example}    value = {value}\n    return value\n\n\n")
    };
    let file =
        |[aa, bb]: [(bool, u32); 2]| function("aa", aa.0, aa.1) + &function("bb", bb.0, bb.1);
    project.commit(&[("shared.py", &file([(false, 0); 2])), ("test_shared.py", suite)]);
    for (index, name) in ["aa", "bb"].into_iter().enumerate() {
        let card = project.ticket(name);
        (card["files"], card["test"][3]) = (json!(["shared.py"]), json!("test_shared"));
        for (phase, value) in [("tests", 0), ("code", 1)] {
            let mut parts = [(false, 0); 2];
            parts[index] = (true, value);
            project.agent(name, phase, json!([write(&[("shared.py", &file(parts))])]));
        }
    }
    clone_of_run(&mut project);
    assert!(
        project.git(&["log", "-1", "--format=%(trailers:key=Deepwork-Test-Lines)"]).contains(">>>")
    );
    prove(&project, &["origin/trunk..HEAD"]).exits(0);
}

#[test]
fn a_range_that_names_nothing_is_refused() {
    let project = Project::new();
    prove(&project, &["HEAD..HEAD"]).refused(&["holds no commit"]);
    prove(&project, &["trunk...HEAD"]).refused(&["write `trunk..HEAD`"]);
    prove(&project, &["nowhere..HEAD"]).refused(&["`nowhere` names no commit"]);
    prove(&Project::outside_git(), &["HEAD"]).refused(&["not a git repository"]);
}

#[test]
fn what_the_base_has_gained_since_is_not_held_against_the_range() {
    let mut project = Project::new();
    project.ticket("one")["test"] = json!(unittest(&[]));
    let branch = project.assert_all_land(&[]).branch().to_owned();
    let old = test_of("base", 1) + "    def test_more(self):\n        pass\n";
    project.commit(&[("test_base.py", &old), ("test_red.py", &test_of("base", 2))]);
    prove(&project, &[&format!("trunk..{branch}")]).exits(0);

    project.git(&["switch", "--quiet", "--detach", &branch]);
    project.git(&["merge", "--quiet", "--no-edit", "trunk"]);
    prove(&project, &["trunk.."]).exits(0);
}
