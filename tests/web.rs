//! The web board: its guards over plain HTTP, and the page in Chromium.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use crate::support::{Finished, Project, Value, json, python};

struct Server {
    process: Child,
    url: String,
    host: String,
    token: String,
}

impl Server {
    fn start(project: &Project) -> Self {
        let mut command = project.command(&project.binary);
        let mut process =
            command.args(["serve", "--port=0"]).stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (host, token) = url.strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        Self { process, host: host.to_owned(), token: token.to_owned(), url }
    }

    /// The status, and the whole response. HTTP/1.0 has the server close the connection after it.
    fn raw(&self, request: &str, headers: &[String], body: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        let (headers, length) = (headers.join("\r\n"), body.len());
        let head = format!("{request} HTTP/1.0\r\n{headers}\r\nContent-Length: {length}\r\n");
        let mut response = String::new();
        // A server that refuses a request need not read the rest of it.
        let _ = stream
            .write_all(format!("{head}Content-Type: application/json\r\n\r\n{body}").as_bytes());
        let _ = stream.read_to_string(&mut response);
        (response.split(' ').nth(1).unwrap().parse().unwrap(), response)
    }

    fn credentials(&self) -> [String; 2] {
        [format!("Host: {}", self.host), format!("Authorization: Bearer {}", self.token)]
    }

    fn send(&self, request: &str, body: &str) -> (u16, String) {
        self.raw(request, &self.credentials(), body)
    }

    /// Plays a scene of `browser.js`, which may open the gate that the agent waits at.
    #[track_caller]
    fn browse(&self, project: &Project, scene: &str) {
        let mut node = project.command("node");
        node.envs(std::env::var_os("CHROMIUM").map(|path| ("CHROMIUM", path)));
        node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/node/browser.js"));
        let finished = node.args([scene, &self.url]).arg(gate(project)).output().unwrap();
        // A scene that failed must not leave a run waiting.
        std::fs::write(gate(project), "").unwrap();
        Finished::from(finished).exits(0);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn gate(project: &Project) -> String {
    project.kit.join("gate").display().to_string()
}

#[test]
fn a_foreign_host_or_origin_or_a_wrong_token_has_no_effect() {
    let project = Project::outside_git();
    let server = Server::start(&project);
    assert!(server.host.starts_with("127.0.0.1:"));
    let [host, token] = server.credentials();
    let add = |headers: &[&str]| {
        let headers: Vec<_> = headers.iter().map(|header| header.to_string()).collect();
        server.raw("POST /api/tickets", &headers, r#"{"title": "One"}"#).0
    };
    for foreign in [
        "Host: other.example",
        "Host: a@localhost",
        "Host: 127.0.0.1.other.example",
        "Host: 192.0.2.1",
        "X: none",
    ] {
        assert_eq!(add(&[foreign, &token]), 403, "{foreign}");
    }
    for foreign in ["Origin: http://other.example", "Origin: http://127.0.0.1:1", "Origin: null"] {
        assert_eq!(add(&[&host, &token, foreign]), 403, "{foreign}");
    }
    assert_eq!([add(&[&host]), add(&[&host, "Authorization: Bearer "])], [401, 401]);
    for page in ["GET /", "GET /?token=0", "GET /api/board", "GET /api/changes"] {
        assert_eq!(server.raw(page, std::slice::from_ref(&host), "").0, 401, "{page}");
    }
    assert_eq!(project.json(&["ticket", "list"]), json!([]));

    assert_eq!(add(&[&host, &token, &format!("Origin: http://{}", server.host)]), 200);
    let (status, page) = server.raw(&format!("GET /?token={}", server.token), &[host], "");
    assert!(
        status == 200 && page.contains("content-security-policy: default-src 'none'"),
        "{page}"
    );
    assert_ne!(Server::start(&project).token, server.token);
}

#[test]
fn a_bad_request_names_its_fault_and_changes_nothing() {
    let project = Project::outside_git();
    project.json(&["ticket", "add", "One"]);
    let before = project.json(&["board", "export"]);
    let server = Server::start(&project);
    let huge = json!({ "body": "x".repeat(8 << 20) }).to_string();
    for (request, body, status, fault) in [
        (
            "PATCH /api/tickets/KAN-1",
            r#"{"title": "New", "revision": 0}"#,
            409,
            "has changed since",
        ),
        ("PATCH /api/tickets/KAN-1", r#"{"title": "New"}"#, 400, "send the `revision`"),
        ("POST /api/tickets", r#"{"title": "Two", "add_labels": ["verified"]}"#, 403, "only a run"),
        ("POST /api/tickets", r#"{"title": "Two", "status": "doing"}"#, 422, "is not a lane"),
        ("POST /api/tickets", "{", 400, "EOF"),
        ("POST /api/tickets/KAN-1/comments", &huge, 413, "limit"),
        ("GET /api/tickets/KAN-9", "", 404, "there is no KAN-9"),
        ("POST /api/runs/KAN-1/resume", "", 400, "is not a run"),
        ("POST /api/runs/KAN-1/finish", r#"{"choice": "--help"}"#, 400, "one of merge"),
    ] {
        let response = server.send(request, body);
        assert!(response.0 == status && response.1.contains(fault), "{request}: {response:?}");
    }
    assert_eq!(project.json(&["board", "export"]), before);
    let port = server.host.rsplit_once(':').unwrap().1;
    project.deepwork(&["serve", "--port", port]).refused(&["choose another --port"]);
}

#[test]
fn an_imported_event_cannot_name_a_file_outside_the_transcripts() {
    let source = Project::outside_git();
    source.json(&["ticket", "add", "One"]);
    let mut export = source.json(&["board", "export"]);
    let event = |id, transcript| {
        let data = json!({ "phase": "code", "transcript": transcript });
        json!({ "id": id, "at": "2026-01-01T00:00:00Z", "ticket": "KAN-1", "kind": "phase_started", "data": data })
    };
    export["events"] = json!([event(1, "runs/own.log"), event(2, "runs/../../private.txt")]);
    let project = Project::outside_git();
    project.json(&["board", "import", &project.kit_file("board.json", export.to_string())]);
    project.write(&[(".deepwork/runs/own.log", "said"), ("private.txt", "private")]);
    let server = Server::start(&project);
    let status = |id| server.send(&format!("GET /api/tickets/KAN-1/transcripts/{id}"), "").0;
    assert_eq!([status(1), status(2)], [200, 404]);
}

#[test]
fn a_gate_has_one_of_four_results_also_in_older_evidence() {
    let source = Project::outside_git();
    source.json(&["ticket", "add", "One"]);
    let mut export = source.json(&["board", "export"]);
    let gates = [
        json!({ "gate": "red", "passed": true }),
        json!({ "gate": "green", "passed": false }),
        json!({ "gate": "lint", "passed": true, "result": "does_not_apply" }),
        json!({ "gate": "suite", "passed": false, "result": "could_not_run" }),
    ];
    let event = |(id, gate)| {
        let data = json!({ "kind": "gate", "data": gate });
        json!({ "id": id, "at": "2026-01-01T00:00:00Z", "ticket": "KAN-1", "kind": "evidence", "data": data })
    };
    export["events"] = (1..).zip(gates).map(event).collect();
    let project = Project::outside_git();
    project.json(&["board", "import", &project.kit_file("board.json", export.to_string())]);
    let response = Server::start(&project).send("GET /api/tickets/KAN-1", "").1;
    let page: Value = serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap();
    let results = Vec::from_iter(page["gates"].as_array().unwrap().iter().map(|g| &g["result"]));
    assert_eq!(results, ["held", "breached", "does_not_apply", "could_not_run"]);
}

#[test]
fn an_answer_to_an_earlier_question_is_refused() {
    let mut project = Project::new();
    project.ticket("one");
    project.run(&["--approve", "on"], 3);
    let answer = json!({ "question": "Something else?", "text": "start" }).to_string();
    let (status, response) = Server::start(&project).send("POST /api/runs/KAN-1/answer", &answer);
    assert!(status == 409 && response.contains("asks something else"), "{response}");
    assert_eq!(project.json(&["status", "KAN-1"])["state"], "waiting");
}

#[test]
fn finishing_fails_only_if_the_choice_was_not_carried_out() {
    let mut project = Project::new();
    project.ticket("one")["files"] = json!(["*.py"]);
    project.script["one.code"][0]["write"]["base.py"] = json!(python::module(2));
    let report = project.run(&["--max-rounds=1", "--attempts=1", "--suite-at=round"], 1);
    assert_ne!(report["problems"], json!([]));
    let server = Server::start(&project);
    let finish = |choice| {
        server.send("POST /api/runs/KAN-1/finish", &json!({ "choice": choice }).to_string())
    };

    let (status, response) = finish("pr");
    assert!(status == 400 && response.contains("remote"), "{response}");
    assert_eq!(finish("discard").0, 200);
    assert_eq!(project.git(&["branch", "--list", report["branch"].as_str().unwrap()]), "");
}

#[test]
fn a_choice_that_fails_as_the_run_ends_is_reported() {
    let mut project = Project::new();
    project.ticket("one");
    project.run(&["--plan-only=on"], 0);
    let choice = json!({ "choice": "pr" }).to_string();
    let (status, response) = Server::start(&project).send("POST /api/runs/KAN-1/finish", &choice);
    assert!(status == 409 && response.contains("remote"), "{response}");
}

/// Plans the ticket `one`, whose agent says something and then waits at the gate.
fn project_that_waits() -> Project {
    let mut project = Project::new();
    project.ticket("one");
    let wait =
        format!("echo thinking aloud; until [ -e '{}' ]; do sleep 0.1; done", gate(&project));
    let document = json!({ "status": "done", "usage": { "cost_usd": 0.25 } });
    let step =
        json!({ "write": { "one.py": python::module(1) }, "sh": wait, "document": document });
    project.agent("one", "code", json!([step]));
    project
}

#[test]
#[ignore = "needs chromium, node, and `npm ci` in tests/node"]
fn the_page_follows_a_live_run_and_shows_its_evidence() {
    let mut project = project_that_waits();
    project.ticket("two")["depends_on"] = json!(["one"]);
    let server = Server::start(&project);
    let run = project.start(&[]);
    server.browse(&project, "watch");
    Finished::from(run.wait_with_output().unwrap()).exits(0);
}

#[test]
#[ignore = "needs chromium, node, and `npm ci` in tests/node"]
fn a_run_is_approved_stopped_resumed_and_merged_from_the_page() {
    let project = project_that_waits();
    project.run(&["--approve", "on"], 3);
    Server::start(&project).browse(&project, "steer");
    assert_eq!(project.git(&["show", "trunk:one.py"]), python::module(1).trim_end());
}

#[test]
#[ignore = "needs chromium, node, and `npm ci` in tests/node"]
fn cards_move_by_mouse_and_by_keyboard() {
    let project = Project::outside_git();
    for title in ["One", "Two", "Three", "Four"] {
        project.json(&["ticket", "add", title]);
    }
    Server::start(&project).browse(&project, "arrange");
    let board = project.json(&["board"]);
    let titles = |lane: &str| {
        Value::from_iter(board[lane].as_array().unwrap().iter().map(|t| t["title"].clone()))
    };
    assert_eq!(titles("todo"), json!(["Three", "One", "Typed in"]));
    assert_eq!(titles("done"), json!(["Two", "Four"]));
    assert_eq!(project.json(&["ticket", "show", "KAN-5"])["comments"][0]["body"], "From the page");
}

#[test]
#[ignore = "needs chromium, node, and `npm ci` in tests/node"]
fn a_long_lane_scrolls_with_the_keyboard() {
    let project = Project::outside_git();
    for _ in 0..30 {
        project.json(&["ticket", "add", "A title that is long enough to take more than one line"]);
    }
    Server::start(&project).browse(&project, "follow");
    assert_eq!(project.json(&["board"])["todo"][29]["key"], "KAN-1");
}

#[test]
#[ignore = "needs chromium, node, and `npm ci` in tests/node"]
fn a_stale_edit_is_refused_and_neither_side_is_lost() {
    let project = Project::outside_git();
    project.json(&["ticket", "add", "Old"]);
    Server::start(&project).browse(&project, "stale");
    let ticket = project.json(&["ticket", "show", "KAN-1"]);
    assert_eq!([&ticket["title"], &ticket["description"]], ["Their title", "My card"]);
}

#[test]
#[ignore = "needs chromium, node, and `npm ci` in tests/node"]
fn hostile_text_is_inert() {
    let hostile =
        "<img src=x onerror=alert(1)> [go](javascript:alert(2)) ![](https://example.invalid/a.png)";
    let mut project = Project::new();
    project.plan["goal"] = json!("<img src=x onerror=alert(1)>");
    let card = project.ticket("one");
    (card["title"], card["deliverable"]) = (json!(hostile), json!(hostile));
    let code = format!("# {hostile}\n{}", python::module(1));
    project.agent("one", "code", json!([{ "write": { "one.py": code } }]));
    project.agent(
        "one",
        "review",
        json!([{ "document": { "verdict": "pass", "reasons": [hostile] } }]),
    );
    project.assert_all_land(&[]);
    project.json(&[
        "ticket",
        "comment",
        "KAN-2",
        &format!("<script>alert(3)</script>\n\n{hostile}"),
    ]);
    Server::start(&project).browse(&project, "hostile");
}
