//! What a run cost in calls.

use crate::support::{Project, assert_says, json, python};

#[test]
fn calls_are_counted_by_ticket_and_phase_with_cached_tokens_apart() {
    let mut project = Project::new();
    project.ticket("one");
    let usage = json!({ "input_tokens": 1000, "cached_tokens": 900, "output_tokens": 50, "cost_usd": 0.25 });
    let code = [2, 1].map(|value| {
        json!({ "write": { "one.py": python::module(value) }, "document": { "usage": usage } })
    });
    project.agent("one", "code", json!(code));
    project.run(&["--approve", "on"], 3);
    let report = project.resume("KAN-1", &["--approve=off"], 0);

    let cost = &report["cost"];
    let phases = cost["phases"].as_array().unwrap();
    let counts =
        Vec::from_iter(phases.iter().map(|it| {
            format!("{} {} {}", it["ticket"], it["phase"], it["calls"]).replace('"', "")
        }));
    assert_eq!(
        counts,
        ["KAN-1 critic 1", "KAN-2 tests 1", "KAN-2 code 2", "KAN-2 verify 1", "KAN-2 review 1"]
    );
    assert_eq!((&cost["calls"], &cost["cached_tokens"]), (&json!(6), &json!(1800)));
    assert_eq!((&phases[2]["usd"], &phases[2]["complete"]), (&json!(0.5), &json!(true)));
    assert_says(
        report.text(),
        "- KAN-2: tests 1, code 2 (tokens: 200 in + 1800 cached, 100 out), ",
    );

    let (export, other) = (project.json(&["board", "export"]), Project::new());
    other
        .deepwork(&["board", "import", &other.kit_file("board.json", export.to_string())])
        .exits(0);
    assert_says(other.json(&["board", "export"])["spend"].to_string(), r#""cached_tokens":900"#);
}
