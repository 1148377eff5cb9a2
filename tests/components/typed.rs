//! The scaffolds' types: they catch slips, they match real jobs, and they let the contract grow.

use std::path::Path;

use super::{build_and_test, top, two_tickets};
use crate::schemas::ROLES;
use crate::schemas::validation::assert_fits_role;
use crate::support::{Finished, Project, Value, assert_says, json};

#[track_caller]
fn new(project: &Project, role: &str, language: &str) -> String {
    let folder = project.kit.join(format!("{role}-{language}")).display().to_string();
    project.deepwork(&["component", "new", &folder, "--role", role, "--lang", language]).exits(0);
    folder
}

#[track_caller]
fn replace(folder: &str, file: &str, old: &str, new: &str) {
    let file = Path::new(folder).join(file);
    let text = std::fs::read_to_string(&file).unwrap();
    assert_says(&text, old);
    std::fs::write(file, text.replace(old, new)).unwrap();
}

/// Runs a type checker with no arguments, as the scaffold's README says.
fn check(project: &Project, folder: &str, checker: &str) -> Finished {
    project.command(checker).current_dir(folder).output().unwrap().into()
}

/// Puts each line in front of `anchor`. The checker must then name its fault, or pass without one.
#[track_caller]
fn assert_checked(language: &str, checker: &str, anchor: &str, lines: &[(&str, Option<&str>)]) {
    let project = Project::outside_git();
    let folders = ROLES.map(|role| new(&project, role, language));
    for folder in &folders {
        check(&project, folder, checker).exits(0);
    }
    let verifier = folders.iter().find(|it| it.ends_with(&format!("verifier-{language}"))).unwrap();
    let main = if language == "js" { "app.js" } else { "app.py" };
    for (line, fault) in lines {
        let changed = format!("{line}\n{anchor}");
        replace(verifier, main, anchor, &changed);
        let checked = check(&project, verifier, checker);
        assert_eq!(checked.status == Some(0), fault.is_none(), "{line}\n{}", checked.stdout);
        assert_says(&checked.stdout, fault.unwrap_or_default());
        replace(verifier, main, &changed, anchor);
    }
}

#[test]
#[ignore = "needs componentize-py and mypy"]
fn a_misspelt_key_fails_mypy() {
    let lines = [
        (r#"    print(job["chnaged"])"#, Some("chnaged")),
        (r#"    print(job["card"]["titel"])"#, Some("titel")),
        (r#"    print(job["base"].upper())"#, Some("None")),
        (r#"    if job["round"]: return {"verdict": "fine"}"#, Some("fine")),
        (r#"    if job["round"]: return {"reasons": []}"#, Some("verdict")),
        (r#"    print(job["card"]["verify"][0]["run"][0].upper(), job["mode"] == "later")"#, None),
        (r#"    if job["round"]: return {"verdict": "pass", "new_items": [{"title": "A"}]}"#, None),
        (
            r#"    if job["round"]: return {"verdict": "pass", "new_items": job["work"]["new_items"]}"#,
            None,
        ),
    ];
    assert_checked("python", "mypy", "    unfinished = ", &lines);
}

#[test]
#[ignore = "needs jco and tsc"]
fn a_misspelt_key_fails_tsc() {
    let lines = [
        ("job.chnaged;", Some("chnaged")),
        ("job.card.titel;", Some("titel")),
        ("job.base.length;", Some("null")),
        ("if (job.round) return { verdict: 'fine' };", Some("fine")),
        ("if (job.round) return { reasons: [] };", Some("verdict")),
        ("job.card.verify[0].run[0].length; job.mode === 'later';", None),
        ("if (job.round) return { verdict: 'pass', new_items: [{ title: 'A' }] };", None),
        ("if (job.round) return { verdict: 'pass', new_items: job.work.new_items };", None),
    ];
    assert_checked("js", "tsc", "  const unfinished = ", &lines);
}

#[test]
#[ignore = "needs componentize-py and mypy"]
fn a_python_verifier_may_leave_its_json_untyped() {
    let project = Project::outside_git();
    let folder = new(&project, "verifier", "python");
    replace(&folder, "app.py", "job: CheckJob) -> Verdict", "job: sdk.Json) -> sdk.Json");
    check(&project, &folder, "mypy").exits(0);
}

/// Each is copied into a scaffold, which has the checker's settings.
#[test]
#[ignore = "needs componentize-py, jco, mypy and tsc"]
fn the_examples_pass_their_type_checkers() {
    let project = Project::outside_git();
    for (example, language, main, checker) in
        [("import-rule", "python", "app.py", "mypy"), ("checklist", "js", "app.js", "tsc")]
    {
        let folder = new(&project, "planner", language);
        let source = top().join("examples/components").join(example);
        for file in [main, "wit/world.wit"] {
            std::fs::copy(source.join(file), Path::new(&folder).join(file)).unwrap();
        }
        project.deepwork(&["component", "build", &folder]).exits(0);
        check(&project, &folder, checker).exits(0);
    }
}

#[test]
fn a_rust_scaffold_holds_the_contract_as_files_of_its_own() {
    let project = Project::outside_git();
    let folder = new(&project, "lead", "rust");
    let contract = top().join("contract");
    for entry in walkdir::WalkDir::new(&contract).into_iter().map(Result::unwrap) {
        let name = entry.path().strip_prefix(&contract).unwrap();
        let copy = Path::new(&folder).join("sdk/src/contract").join(name);
        assert_eq!(copy.symlink_metadata().unwrap().file_type(), entry.file_type(), "{name:?}");
    }
}

/// A JavaScript scaffold that also says each job that it gets, and each document of a child.
fn eavesdropper(project: &Project, role: &str) -> String {
    let folder = new(project, role, "js");
    let import = "import { Spawn, wait }";
    replace(
        &folder,
        "sdk.js",
        import,
        &format!("import {{ say }} from 'deepwork:host/log@1.1.0';\n{import}"),
    );
    let tell = |part: &str, json: &str| format!("(say('{role} {part} ' + {json}), {json})");
    replace(&folder, "sdk.js", "(task.input())", &format!("({})", tell("job", "task.input()")));
    replace(
        &folder,
        "sdk.js",
        "parse(ending.val)",
        &format!("parse({})", tell("document", "ending.val")),
    );
    build_and_test(project, &folder);
    format!("{folder}/component.wasm")
}

#[test]
#[ignore = "needs jco and Python's jsonschema"]
fn the_jobs_and_documents_of_real_runs_fit_the_schemas() {
    let project = two_tickets();
    let [orchestrator, planner, lead, verifier, worker] =
        ROLES.map(|it| eavesdropper(&project, it));
    let replacing = |role: &str, file: &str| format!("--component={role}={file}");
    let (lead, verifier) = (replacing("lead", &lead), replacing("verifier", &verifier));
    let reports = [
        project.run(&[&lead, &verifier, "--max-rounds=1"], 1),
        project.run_goal(
            "Go",
            &[&replacing("planner", &planner), "--plan-only=on", "--approve=off"],
            0,
        ),
        project.run(&[&replacing("orchestrator", &orchestrator)], 0),
    ];
    let events = reports.iter().map(|report| project.json(&["log", report.key(), "--brief"]));
    let events = events.flat_map(|events| events.as_array().unwrap().clone());
    let mut said: Vec<_> = events.map(|event| event["data"]["text"].clone()).collect();
    // A task says nothing into the audit trail before its run is open.
    for file in [&orchestrator, &worker] {
        let tested = project.json(&["component", "test", file]);
        said.extend(tested["cases"][0]["said"].as_array().unwrap().clone());
    }
    let heard = |role: &str, part: &str| -> Vec<Value> {
        let lines =
            said.iter().filter_map(|it| it.as_str()?.strip_prefix(&format!("{role} {part} ")));
        lines.map(|json| serde_json::from_str(json).unwrap()).collect()
    };
    for role in ROLES {
        assert_fits_role(role, "job", &heard(role, "job"));
    }
    assert_fits_role("lead", "document", &heard("lead", "document"));
    assert_fits_role("orchestrator", "document", &reports.map(|report| report.0));
}

#[test]
#[ignore = "needs Python's jsonschema"]
fn the_documents_of_the_built_in_verifier_and_planner_fit_the_schemas() {
    let project = Project::outside_git();
    for (role, step) in [
        (
            "verifier",
            "phase = 'verify', document = { verdict = 'fail', reasons = 'A', loose_ends = 'B' }",
        ),
        ("planner", "phase = 'plan', document.ticket = [{ title = 'A', tier = 'worker' }]"),
    ] {
        let case =
            project.kit_file("case.toml", format!("mentions = ['A']\nagent = [{{ {step} }}]"));
        let component = top().join(format!("host/components/{role}.wasm"));
        let tested = project.json(&["component", "test", component.to_str().unwrap(), &case]);
        assert_fits_role(role, "document", &[tested["cases"][0]["answer"].clone()]);
    }
}

/// Builds a JavaScript component whose entry point returns `expression`.
fn returning(project: &Project, role: &str, entry: &str, expression: &str) -> String {
    let folder = new(project, role, "js");
    let source = format!(
        "import {{ child, entryPoint, run }} from './sdk.js';\n\
         export const {entry} = entryPoint((task, job) => ({expression}));"
    );
    project.write(&[(&format!("{folder}/app.js"), &source)]);
    project.deepwork(&["component", "build", &folder]).exits(0);
    format!("--component={role}={folder}/component.wasm")
}

/// The lead stands between an orchestrator and a child that are both from a later version.
#[test]
#[ignore = "needs jco, a Rust with a wasm target (COMPONENT_RUSTC), and crates.io"]
fn the_rust_lead_scaffold_passes_on_what_it_does_not_know() {
    let project = two_tickets();
    let lead = new(&project, "lead", "rust");
    // The built-in lead knows no later gate, so a replaced verifier plays the child.
    replace(&lead, "src/lib.rs", "child(\"lead\"", "child(\"verifier\"");
    replace(&lead, "src/lib.rs", "    built_in.built_in();\n", "");
    super::build(&project, &lead);

    let job = json!({ "job": "ticket", "flow": "mob", "options": { "pace": 2 }, "card": { "kind": "spike" } });
    let gates =
        json!([{ "gate": "mutation", "result": "breached", "summary": "", "survivors": 3 }]);
    let answer = format!("{{ outcome: 'failed', gate: 'mutation', gates: {gates}, job }}");
    let report = format!("{{ stop: 'done', lead: run(child(task, 'lead', {job})) }}");
    let flags = [
        &returning(&project, "orchestrator", "orchestrate", &report),
        &returning(&project, "verifier", "verify", &answer),
        &format!("--component=lead={lead}/component.wasm"),
    ];
    let report = &project.run(&flags.map(String::as_str), 0)["lead"];
    assert_eq!((&report["gate"], &report["gates"]), (&json!("mutation"), &gates));
    for key in ["/job", "/flow", "/options/pace", "/card/kind"] {
        assert_eq!(report["job"].pointer(key), job.pointer(key), "{key}");
    }
}
