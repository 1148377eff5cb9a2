//! Follows `docs/tutorial.md` as a reader would.
//!
//! Each `sh` block is a step. A `text` block after it is what the step prints, and a step without
//! one prints nothing.

use regex::Regex;

use crate::support::{Finished, Project};

const PAGE: &str = include_str!("../docs/tutorial.md");

/// Printed after each step, to tell their outputs apart.
const END_OF_STEP: &str = "-- end of step --\n";

struct Step {
    commands: &'static str,
    shown: &'static str,
}

fn steps() -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for block in Regex::new(r"(?ms)^```(\w*)\n(.*?)^```$").unwrap().captures_iter(PAGE) {
        match block.extract().1 {
            ["sh", commands] => steps.push(Step { commands, shown: "" }),
            ["text", shown] => steps.last_mut().unwrap().shown = shown,
            [language, _] => panic!("a `{language}` block is neither run nor checked"),
        }
    }
    steps
}

/// Without commit ids, the branch's suffix and trailing spaces, which the page cannot match.
fn comparable(output: &str) -> String {
    let lines: String = output.lines().flat_map(|line| [line.trim_end(), "\n"]).collect();
    Regex::new(r"\b[0-9a-f]{6,40}\b").unwrap().replace_all(&lines, "ID").into_owned()
}

/// Whether the page shows exactly this output, where a line `…` stands for any lines.
fn shows(shown: &str, output: &str) -> bool {
    let pattern = regex::escape(&comparable(shown)).replace("…\n", "(?:.*\n)*");
    Regex::new(&format!("^{pattern}$")).unwrap().is_match(&comparable(output))
}

#[test]
fn the_tutorial_works_as_written() {
    let steps = steps();
    let (install, steps) = steps.split_first().unwrap();
    assert!(install.commands.starts_with("cargo install "), "the built binary stands in for this");

    let project = Project::outside_git();
    std::fs::remove_file(project.home.join(".gitconfig")).unwrap();
    let installed = project.binary.parent().unwrap();
    let path = format!("{}:{}", installed.display(), project.env["PATH"].display());

    // One shell runs all steps, since they share its folder and variables.
    let mut script = "exec 2>&1\n".to_owned();
    for step in steps {
        script += &format!("{}printf %s '{END_OF_STEP}'\n", step.commands);
    }
    let mut shell = project.command("sh");
    shell.args(["-euc", &script]).env("PATH", path);
    let printed = Finished::from(shell.output().unwrap()).exits(0).stdout;

    let outputs: Vec<&str> = printed.split_terminator(END_OF_STEP).collect();
    assert_eq!(outputs.len(), steps.len(), "{printed}");
    for (Step { commands, shown }, output) in steps.iter().zip(outputs) {
        assert!(shows(shown, output), "{commands}\nprinted:\n{output}\nThe page shows:\n{shown}");
    }
}
