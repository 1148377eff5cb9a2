//! What agents hand in, as loosely as models write it.

use deepwork_sdk::documents::{Opinion, Status, Verdict, Work};

#[test]
fn without_a_document_the_exit_status_decides() {
    assert_eq!(Work::from_reply(None, None).status, Status::Done);
    assert_eq!(Work::from_reply(None, Some("exit status 3")).status, Status::Failed);
    assert_eq!(Verdict::from_reply(None, None).verdict, Opinion::Unsure);
}

#[test]
fn an_agent_that_ends_badly_is_never_done_and_never_passes() {
    let late = Some("the deadline passed");
    assert_eq!(Work::from_reply(Some(r#"{"status": "done"}"#), late).status, Status::Failed);
    assert_eq!(Verdict::from_reply(Some(r#"{"verdict": "pass"}"#), late).verdict, Opinion::Unsure);
}

#[test]
fn loose_json_reads_like_clean_json() {
    let loose = r#"{"Verdict": " FAIL", "reasons": "too slow", "new_items": "Cache it", "loose_ends": null}"#;
    let clean =
        r#"{"verdict": "fail", "reasons": ["too slow"], "new_items": [{"title": "Cache it"}]}"#;
    assert_eq!(Verdict::from_reply(Some(loose), None), serde_json::from_str(clean).unwrap());
}

#[test]
fn an_agent_cannot_halt_the_run_or_invent_a_status() {
    assert_eq!(
        Verdict::from_reply(Some(r#"{"verdict": "pass", "halted": "x"}"#), None).halted,
        None
    );
    assert_eq!(Work::from_reply(Some(r#"{"status": "mostly"}"#), None).status, Status::Failed);
}
