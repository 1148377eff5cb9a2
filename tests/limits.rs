//! Input past a stated limit is refused with its cause, under a cap on memory and processor time.

use crate::support::{Finished, Project, json};

/// Each kind of file that is read: its name, and the words that come before its path.
const FILES: [(&str, &[&str]); 5] = [
    ("plan.json", &["run", "--agent=cmd:true", "--plan"]),
    ("plan.toml", &["run", "--agent=cmd:true", "--plan"]),
    ("policy.toml", &["policy", "check"]),
    ("export.json", &["board", "import"]),
    ("deepwork.toml", &["run", "--agent=cmd:true"]),
];

fn capped(project: &Project, words: &[&str], file: &str) -> Finished {
    let mut shell = project.command("sh");
    shell.args(["-c", r#"ulimit -d 300000; ulimit -t 20; exec "$0" "$@""#]);
    shell.arg(&project.binary).args(words).arg(file).output().unwrap().into()
}

#[test]
fn a_huge_file_is_refused() {
    for (name, words) in FILES {
        let project = Project::new();
        std::fs::File::create(project.root.join(name)).unwrap().set_len(3 << 30).unwrap();
        capped(&project, words, name).refused(&[name, "is over the limit of"]);
    }
}

#[test]
fn deep_nesting_is_refused() {
    let nest = "[".repeat(100_000) + &"]".repeat(100_000);
    for (name, words) in FILES {
        let project = Project::new();
        let text = match name.ends_with("json") {
            true => format!(r#"{{"goal": {nest}}}"#),
            false => format!("goal = {nest}"),
        };
        project.write(&[(name, &text)]);
        let refusal = capped(&project, words, name).refused(&[name]);
        assert!(refusal.stderr.len() < 2000, "{name}: {} bytes", refusal.stderr.len());
    }
}

#[test]
fn too_many_tickets_are_refused() {
    let project = Project::new();
    let card = |n| json!({ "id": format!("t{n}"), "title": "Study", "deliverable": "A finding" });
    let plan = json!({ "goal": "Many", "ticket": (0..5001).map(card).collect::<Vec<_>>() });
    let (name, words) = FILES[0];
    project.write(&[(name, &plan.to_string())]);
    capped(&project, words, name).refused(&["5000"]);
}
