//! No new lint finding lands, and old ones stop nobody.

use super::{LANDS, Trial, gate, write};
use crate::support::python::{module, test_of, unittest};
use crate::support::{Project, json};

const NO_PRINT: [&str; 3] = ["sh", "-c", "! grep -n 'print(' *.py"];

fn add(trial: &mut Trial, id: &str, gate: &str, code: &str) {
    trial.project.ticket(id);
    trial.project.agent(id, "code", json!([write(&[(&format!("{id}.py"), code)])]));
    trial.expect(id, gate);
}

#[test]
fn only_a_new_finding_stops_a_ticket_and_no_reviewer_is_paid_for_it() {
    let mut trial = Trial::new(Project::new());
    trial.project.plan["lint"] = json!(NO_PRINT);
    trial.project.commit(&[("moves.py", "print(0)\n"), ("doubles.py", "print(0)\n")]);
    add(&mut trial, "adds", "lint", &(module(1) + "print(1)\n"));
    add(&mut trial, "doubles", "lint", &(module(1) + "print(0)\nprint(0)\n"));
    add(&mut trial, "moves", LANDS, &(module(1) + "print(0)\n"));
    let report = trial.run();
    assert_eq!(gate(&report, "moves", "lint")["result"], "held");
    assert_eq!(trial.project.calls("*", "review").len(), 1);
}

#[test]
fn a_finding_in_the_tests_goes_back_to_their_author_even_with_verify_off() {
    let mut project = Project::new();
    project.plan["lint"] = json!(NO_PRINT);
    project.ticket("one");
    let steps = ["print(1)\n", ""].map(|end| write(&[("test_one.py", &(test_of("one", 1) + end))]));
    project.agent("one", "tests", json!(steps));
    project.run(&["--verify=off", "--critic=off"], 0);
    assert!(project.prompts("one", "tests")[1].contains("test_one.py:9"));
}

#[test]
#[ignore = "needs ruff"]
fn what_ruff_fixes_by_itself_has_not_passed() {
    let mut trial = Trial::new(Project::new());
    trial.project.commit(&[
        ("ruff.toml", "fix = true\nlint.select = ['F']\n"),
        ("old.py", "import os\n\nmissing()\n"),
    ]);
    add(&mut trial, "unused", "lint", &format!("import sys\n{}", module(1)));
    add(&mut trial, "undefined", "lint", &(module(1) + "def other():\n    return missing\n"));
    add(&mut trial, "clean", LANDS, &module(1));
    trial.run();
}

#[test]
#[ignore = "needs make and npm"]
fn an_old_finding_of_one_step_does_not_hide_the_next_step() {
    let steps = ["! grep -Hn TODO *.py", "! grep -Hn print *.py"];
    let makefile = format!("lint:\n\t{}\n", steps.join("\n\t"));
    let manifest = json!({ "scripts": { "lint": steps.join(" && ") } }).to_string();
    for file in [("Makefile", &*makefile), ("package.json", &*manifest)] {
        let mut trial = Trial::new(Project::new());
        trial.project.commit(&[file, ("old.py", "# TODO\n")]);
        add(&mut trial, "prints", "lint", &(module(1) + "print(1)\n"));
        add(&mut trial, "clean", LANDS, &module(1));
        trial.run();
    }
}

#[test]
fn a_ticket_may_change_the_rules_but_not_hide_its_findings() {
    let bans = |word: &str| format!("! grep -Hn {word} *.py\n");
    let prints = module(1) + "print(1)\n";
    for (gate, rule, code) in
        [("lint", "nothing", &prints), (LANDS, "nothing", &module(1)), (LANDS, "echo", &prints)]
    {
        let mut trial = Trial::new(Project::new());
        let old = module(1) + "# echo\n";
        trial.project.commit(&[
            ("rules.sh", &bans("print")),
            ("deepwork.toml", "lint = 'sh rules.sh'\n"),
            ("base.py", &old),
        ]);
        let work = write(&[("rules.sh", &bans(rule)), ("base.py", code)]);
        trial.chore("rules", gate, &unittest(&[]).join(" "), &["rules.sh", "base.py"], work);
        trial.run();
    }
}

#[test]
fn a_finding_moves_with_its_code_and_is_not_traded_for_another() {
    let function = "def show():\n    print(0)\n";
    for (gate, added) in [(LANDS, function), ("lint", "def other():\n    print(0)\n")] {
        let mut trial = Trial::new(Project::new());
        trial.project.plan["lint"] = json!(NO_PRINT);
        trial.project.commit(&[("from.py", function)]);
        let work = write(&[("from.py", ""), ("base.py", &(module(1) + added))]);
        trial.chore("move", gate, &unittest(&[]).join(" "), &["*.py"], work);
        trial.run();
    }
}
