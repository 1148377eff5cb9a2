//! The board over MCP.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use crate::support::{Finished, Project, Value, json};

/// The least of a client: a request, then its response.
struct Session {
    server: Child,
    responses: Lines<BufReader<ChildStdout>>,
}

impl Session {
    fn start(project: &Project) -> Self {
        let mut command = project.command(&project.binary);
        let mut server =
            command.arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let responses = BufReader::new(server.stdout.take().unwrap()).lines();
        let mut session = Self { server, responses };
        let client = json!({ "name": "test", "version": "1" });
        let hello =
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
        session.request("initialize", hello);
        session.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        session
    }

    fn send(&mut self, message: impl std::fmt::Display) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
        serde_json::from_str(&self.responses.next().unwrap().unwrap()).unwrap()
    }

    #[track_caller]
    fn end(mut self) {
        drop(self.server.stdin.take());
        assert!(self.server.wait().unwrap().success());
    }
}

#[test]
fn no_tool_finishes_a_run() {
    let project = Project::outside_git();
    let mut session = Session::start(&project);
    let listed = session.request("tools/list", json!({}));
    let tools = listed["result"]["tools"].as_array().unwrap();
    let names: Vec<_> = tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    assert_eq!(
        names.join(" "),
        "add_ticket comment_on_ticket edit_ticket get_ticket list_tickets move_ticket run_report run_status"
    );
    assert_eq!(tools[0]["inputSchema"]["required"], json!(["title"]));
    session.end();
}

#[test]
fn a_bad_call_names_its_fault_and_changes_nothing() {
    let project = Project::outside_git();
    project.json(&["ticket", "add", "One"]);
    let before = project.json(&["board", "export"]);
    let mut session = Session::start(&project);
    let edit = |fields| json!({ "key": "KAN-1", "fields": fields });
    for (tool, arguments, fault) in [
        ("add_ticket", json!({ "title": "Two", "labels": ["verified"] }), "only a run sets"),
        (
            "edit_ticket",
            edit(json!({ "title": "New", "add_labels": [" VERIFIED"] })),
            "only a run sets",
        ),
        ("edit_ticket", edit(json!({ "outcome": "verified" })), "unknown field `outcome`"),
        ("edit_ticket", edit(json!({ "title": "New", "revision": 0 })), "has changed since"),
        ("move_ticket", json!({ "key": "KAN-1", "status": "doing" }), "is not a lane"),
        ("edit_ticket", edit(json!({ "add_labels": [7] })), "fields.add_labels[0]: invalid type"),
        ("list_tickets", json!({ "limit": "ten" }), "limit: invalid type"),
        ("get_ticket", json!({ "key": "KAN-9" }), "there is no KAN-9"),
        ("list_tickets", json!({ "parent": "KAN-9" }), "there is no KAN-9"),
        ("run_report", json!({ "key": "KAN-1" }), "is not a run"),
    ] {
        let response =
            session.request("tools/call", json!({ "name": tool, "arguments": arguments }));
        assert!(
            response["result"]["isError"] == true || response["error"].is_object(),
            "{response}"
        );
        assert!(response.to_string().contains(fault), "{response}");
    }
    session.end();
    assert_eq!(project.json(&["board", "export"]), before);
}

#[test]
fn a_call_with_half_an_emoji_is_carried_out() {
    let project = Project::outside_git();
    let mut session = Session::start(&project);
    let call = json!({ "name": "add_ticket", "arguments": { "title": "Cut HALF" } });
    let request = json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call });
    session.send(request.to_string().replace("HALF", r"\ud83d"));
    session.responses.next();
    session.end();
    assert_eq!(project.json(&["ticket", "show", "KAN-1"])["title"], "Cut \u{fffd}");
}

#[test]
#[ignore = "needs node, and `npm ci` in tests/node"]
fn the_official_typescript_client_uses_every_tool() {
    let mut project = Project::new();
    project.ticket("one");
    project.assert_all_land(&[]);
    let mut node = project.command("node");
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/node/mcp.js")).arg(&project.binary);
    Finished::from(node.output().unwrap()).exits(0);
    assert_eq!(project.json(&["ticket", "show", "KAN-3"])["description"], "Deliverable: more");
}
