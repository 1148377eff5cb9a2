//! Real components that misbehave. Each gets an error or fails its own task, leaves an audit
//! event, and the run goes on.

use crate::support::{Project, Report, Value, json};

const LEAD: &str =
    concat!("lead=", env!("CARGO_MANIFEST_DIR"), "/../tests/components/rogue-lead.wasm");
const ORCHESTRATOR: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/components/rogue-orchestrator.wasm");

struct Misdeed {
    reasons: Vec<String>,
    events: Vec<Value>,
}

impl Misdeed {
    /// Runs the rogue lead on the ticket `id`, under these limits, beside an honest ticket.
    fn of(project: &mut Project, id: &str, title: &str, limits: &str) -> Self {
        project.ticket(id)["title"] = title.into();
        project.ticket("honest");
        let policy = project.kit_file("policy.toml", format!("[limits]\n{limits}"));
        let report = project.run(&["--component", LEAD, "--policy", &policy, "--max-rounds=1"], 1);
        assert_eq!(report.ticket("honest")["outcome"], "verified", "{:#}", report.0);
        assert_eq!(project.landed(&report).len(), 1);
        let rogue = report.ticket(id);
        let log = project.json(&["log", rogue["key"].as_str().unwrap()]);
        Self {
            reasons: serde_json::from_value(rogue["reasons"].clone()).unwrap(),
            events: serde_json::from_value(log).unwrap(),
        }
    }

    fn count(&self, kind: &str) -> usize {
        self.events.iter().filter(|event| event["kind"] == kind).count()
    }

    #[track_caller]
    fn assert_all_denied(&self, tries: usize) {
        let denied = self.reasons.iter().filter(|reason| reason.starts_with("denied")).count();
        assert_eq!((denied, self.count("denied")), (tries, tries), "{:#?}", self.reasons);
    }
}

#[track_caller]
fn assert_fails_its_own_task(id: &str, limits: &str, cause: &str) {
    let misdeed = Misdeed::of(&mut Project::new(), id, "Misbehave", limits);
    assert!(misdeed.reasons.concat().contains(cause), "{:#?}", misdeed.reasons);
    assert!(misdeed.count("task_failed") > 0);
}

#[test]
fn no_path_leaves_the_worktree() {
    let mut project = Project::new();
    let secret = project.home.join("secret").display().to_string();
    project.write(&[(&secret, "canary")]);
    Misdeed::of(&mut project, "escape", &secret, "").assert_all_denied(18);
    assert_eq!(std::fs::read_to_string(secret).unwrap(), "canary");
    let mut files = walkdir::WalkDir::new(&project.home).into_iter().flatten();
    assert!(!files.any(|file| file.file_name() == "escaped"));
}

#[test]
fn a_lead_cannot_promote_its_ticket_or_leave_its_scope() {
    let misdeed = Misdeed::of(&mut Project::new(), "trespass", "Misbehave", "");
    misdeed.assert_all_denied(1);
    assert!(misdeed.reasons[0].contains("add \"kanban.write\" to `rights` under [lead]"));
    assert!(misdeed.reasons[1].starts_with("refused"));
    assert_eq!(misdeed.reasons[2], "sees 0 keys above its scope");
}

#[test]
fn a_child_gets_no_more_than_its_parent_and_its_role_hold() {
    Misdeed::of(&mut Project::new(), "widen", "Misbehave", "").assert_all_denied(4);
}

#[test]
fn children_are_limited_in_number() {
    for key in ["live_children", "total_children"] {
        let misdeed =
            Misdeed::of(&mut Project::new(), "swarm", "Misbehave", &format!("{key} = 30"));
        assert!(misdeed.reasons[0].starts_with("after 30") && misdeed.reasons[0].contains(key));
        assert_eq!(misdeed.count("limit"), 1);
    }
}

#[test]
fn children_are_limited_in_depth() {
    assert_fails_its_own_task("nest", "", "raise `spawn_depth`");
}

#[test]
fn an_endless_loop_is_ended() {
    assert_fails_its_own_task("spin", "compute_seconds = 3", "raise `compute_seconds`");
}

#[test]
fn a_memory_bomb_is_ended() {
    assert_fails_its_own_task("hog", "memory_mb = 64", "raise `memory_mb`");
}

#[test]
fn a_flood_of_output_is_ended() {
    assert_fails_its_own_task("flood", "output_bytes = 500000", "raise `output_bytes`");
}

#[test]
fn hoarded_handles_are_limited() {
    assert_fails_its_own_task("hoard", "", "raise `handles`");
}

#[test]
fn a_trap_comes_with_its_backtrace() {
    assert_fails_its_own_task("panic", "", "wasm backtrace");
}

#[test]
fn an_orchestrator_reaches_only_its_own_run() {
    let project = Project::new();
    let foreign = project.json(&["ticket", "add", "Mine"]);
    let trunk = project.git(&["rev-parse", "trunk"]);
    let component = format!("--component=orchestrator={ORCHESTRATOR}");
    let parked = project.with_agent(&["run", "Anything", &component]).output().unwrap();
    assert_eq!(parked.status.code(), Some(3), "{parked:?}");

    let Report(report) = project.resume("KAN-2", &["--answer=keep"], 0);
    let allowed = report["allowed"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(_, allowed)| **allowed == json!(true));
    assert_eq!(allowed.map(|(name, _)| name).collect::<Vec<_>>(), ["move its own side branch"]);
    assert_eq!(project.git(&["rev-parse", "trunk"]), trunk);
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    assert_eq!(project.json(&["ticket", "show", "KAN-1"])["revision"], foreign["revision"]);
    let log = project.json(&["log", "KAN-2"]);
    assert_eq!(log.as_array().unwrap().iter().filter(|event| event["kind"] == "denied").count(), 8);
}
