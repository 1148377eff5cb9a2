//! What providers do wrong, and what each fault may cost.

use super::server::Server;
use super::{KEY, assert_says};
use crate::support::{Project, Report, Value, json};

/// Gives one phase one attempt against these faults. Returns the report and the requests' times.
fn meets(provider: &str, faults: Value, flags: &[&str], status: i32) -> (Report, Vec<f64>) {
    let mut project = Project::with_a_study();
    let server = Server::start(&mut project, json!({ "faults": faults }));
    let model = format!("model:{provider}/m");
    let report = project.run_once(&[&server.flags(&model), flags].concat(), status);
    (report, server.requests().iter().map(|request| request["at"].as_f64().unwrap()).collect())
}

#[test]
fn rate_limits_and_overload_are_waited_out_and_cost_no_attempt() {
    let faults = json!([
        { "status": 429, "headers": { "retry-after": "3" } },
        { "status": 529, "headers": { "retry-after": "0" }, "times": 5 },
        { "status": 503, "headers": { "retry-after": "0" }, "times": 5 },
    ]);
    let (_, times) = meets("anthropic", faults, &[], 0);
    assert_eq!(times.len(), 12);
    assert!(times[1] - times[0] >= 3.0);
    assert!(times[11] - times[1] >= 10.0, "a wait of 0 s is no reason to hammer");
}

#[test]
fn a_pause_holds_up_other_tickets_and_is_no_part_of_the_deadline() {
    let mut project = Project::with_a_study();
    project
        .card(json!({ "id": "other", "title": "Other", "deliverable": "More", "tier": "worker" }));
    let faults = json!([{ "status": 429, "headers": { "retry-after": "31" } }]);
    let steps = json!([{ "calls": [["run", { "command": "sleep 5" }]] }]);
    let server = Server::start(&mut project, json!({ "faults": faults, "work": steps }));
    let flags = [server.flags("model:openai/m"), vec!["--deadline-min=0.5", "--synthesize=off"]];
    project.run_once(&flags.concat(), 0);
    let times = Vec::from_iter(server.requests().iter().map(|it| it["at"].as_f64().unwrap()));
    // The other ticket's first request may have been under way already.
    assert!(times[2] - times[0] >= 31.0, "{times:?}");
}

#[test]
fn server_errors_are_retried_a_few_times() {
    assert_eq!(meets("openai", json!([{ "status": 500 }, { "status": 502 }]), &[], 0).1.len(), 3);
    let (report, times) = meets("openai", json!([{ "status": 500, "times": 99 }]), &[], 1);
    assert_says(&report.ticket("study")["reasons"], "failed 4 times: HTTP 500");
    assert_eq!(times.len(), 4);
}

#[test]
fn a_cut_stream_is_asked_for_again_in_every_format() {
    for provider in ["openai", "openai_resp", "anthropic", "gemini"] {
        assert_eq!(meets(provider, json!([{ "stream": "cut" }]), &[], 0).1.len(), 2, "{provider}");
    }
}

#[test]
fn a_server_that_never_ends_or_never_answers_is_left() {
    let (report, _) = meets("openai", json!([{ "stream": "endless" }]), &[], 1);
    assert_says(&report.ticket("study")["reasons"], "stopped at 4 MB");
    let (report, _) = meets("openai", json!([{ "stream": "silent" }]), &["--deadline-min=0.05"], 1);
    assert_says(&report.ticket("study")["reasons"], "deadline");
}

#[test]
fn what_only_a_person_can_mend_blocks_the_run_after_one_request() {
    for (fault, fix) in [
        (json!({ "status": 429, "message": "insufficient_quota" }), "credit is used up"),
        (json!({ "status": 429, "headers": { "retry-after": "86400" } }), "resume the run later"),
        (json!({ "status": 404, "message": "no such model" }), "check its name"),
    ] {
        let (report, times) = meets("openai", json!([fault]), &[], 1);
        assert_eq!((&report["stop"], times.len()), (&json!("blocked"), 1));
        assert_says(&*report, fix);
    }
}

#[test]
fn a_bad_key_blocks_the_run_and_a_good_one_resumes_it() {
    let mut project = Project::with_a_study();
    let server = Server::start(&mut project, json!({ "key": "the-right-key" }));
    let flags = server.flags("model:openai/m");
    let report = project.run(&flags, 1);
    assert_eq!((&report["stop"], server.requests().len()), (&json!("blocked"), 1));
    assert_says(&*report, "set OPENAI_API_KEY");
    // The server's refusal quotes the key.
    project.assert_kept_secret(&report, KEY);

    project.env.insert("OPENAI_API_KEY".into(), "the-right-key".into());
    assert_eq!(project.resume(report.key(), &flags, 0).outcomes(), ["verified"]);
}
