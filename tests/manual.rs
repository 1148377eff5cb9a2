//! The parts of the manual that a program can check.

use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::Project;

fn top() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn files(pattern: &str) -> Vec<PathBuf> {
    let found: Vec<_> =
        glob::glob(top().join(pattern).to_str().unwrap()).unwrap().map(Result::unwrap).collect();
    assert!(!found.is_empty(), "nothing matches {pattern}");
    found
}

/// The help of a command, then that of each of its subcommands.
fn reference(project: &Project, command: &[&str]) -> String {
    let help = project.deepwork(&[command, &["-h"]].concat()).exits(0).stdout;
    let help: Vec<&str> = help.lines().map(str::trim_end).collect();
    let name = [&["deepwork"], command].concat().join(" ");
    let mut text = format!("\n## {name}\n\n```text\n{}\n```\n", help.join("\n"));
    let listed = help
        .iter()
        .skip_while(|&&line| line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    for line in listed.filter(|line| !line.starts_with("   ")) {
        let subcommand = line.split_whitespace().next().unwrap();
        if subcommand != "help" {
            text += &reference(project, &[command, &[subcommand]].concat());
        }
    }
    text
}

#[test]
#[cfg(all(feature = "model", feature = "web", feature = "mcp"))]
fn the_command_reference_is_current() {
    let mut project = Project::outside_git();
    project.env.insert("COLUMNS".into(), "110".into());
    let head =
        "# Commands\n\nThis page is `deepwork -h`. `UPDATE_DOCS=1 cargo test manual` writes it.\n";
    let current = head.to_owned() + &reference(&project, &[]);
    crate::schemas::generated::assert_current("docs/cli.md", &current);
}

/// A page without its code blocks, in which nothing is a link or a heading.
fn prose(page: &Path) -> String {
    let text = std::fs::read_to_string(page).unwrap();
    Regex::new(r"(?ms)^```.*?^```$").unwrap().replace_all(&text, "").into_owned()
}

/// Whether GitHub gives one of the page's headings this anchor.
fn has_anchor(page: &Path, anchor: &str) -> bool {
    let prose = prose(page);
    let mut headings = prose.lines().filter_map(|line| line.strip_prefix('#'));
    headings.any(|heading| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "") == anchor
    })
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap();
    let mut broken = Vec::new();
    for page in ["*.md", "docs/*.md"].into_iter().flat_map(files) {
        for found in link.captures_iter(&prose(&page)) {
            let target = match &found[1] {
                "" => page.clone(),
                path => page.with_file_name(path),
            };
            let anchor = found.get(2).map(|anchor| anchor.as_str());
            if !target.exists() || anchor.is_some_and(|anchor| !has_anchor(&target, anchor)) {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn the_example_plans_can_be_filed() {
    for plan in files("examples/plans/*.toml") {
        let report =
            Project::new().json(&["run", "--plan", plan.to_str().unwrap(), "--plan-only=on"]);
        let tickets = std::fs::read_to_string(&plan).unwrap().matches("[[ticket]]").count();
        assert_eq!(report["tickets"].as_array().unwrap().len(), tickets, "{}", plan.display());
    }
}
