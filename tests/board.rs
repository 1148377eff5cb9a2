//! The board in the terminal.

use std::process::Stdio;

use crate::support::{Finished, Project, Value, json};

fn keys(tickets: &Value) -> Vec<&str> {
    tickets.as_array().unwrap().iter().map(|ticket| ticket["key"].as_str().unwrap()).collect()
}

fn listed(project: &Project, filters: &[&str]) -> String {
    keys(&project.json(&[&["ticket", "list"], filters].concat())).join(" ")
}

fn board_of(titles: &[&str]) -> Project {
    let project = Project::outside_git();
    for title in titles {
        project.json(&["ticket", "add", title]);
    }
    project
}

#[test]
fn reading_an_absent_board_creates_nothing() {
    let project = Project::outside_git();
    assert_eq!(project.json(&["ticket", "list"]), json!([]));
    project.deepwork(&["board"]).exits(0);
    project.deepwork(&["board", "export"]).exits(0);
    project.deepwork(&["ticket", "show", "KAN-1"]).refused(&["there is no KAN-1"]);
    assert_eq!(project.root.read_dir().unwrap().count(), 0);
}

#[test]
fn a_ticket_goes_through_every_command() {
    let project = board_of(&["Parent"]);
    let added =
        project.json(&["ticket", "add", "Child", "--parent=kan-1", "-s", "Backlog", "-d", "- a"]);
    assert_eq!((&added["parent"], &added["status"]), (&json!("KAN-1"), &json!("backlog")));
    project.json(&["ticket", "edit", "KAN-2", "--title=Renamed", "--label=ui", "--no-parent"]);
    project.json(&["ticket", "move", "KAN-2", "in-progress", "--before=KAN-1"]);
    project
        .deepwork_with_input(&["ticket", "comment", "KAN-2", "-"], b"\xef\xbb\xbfpiped")
        .exits(0);
    assert_eq!(listed(&project, &[]), "KAN-2 KAN-1");

    project.json(&["ticket", "delete", "KAN-2"]);
    assert_eq!(listed(&project, &[]), "KAN-1");
    assert_eq!(listed(&project, &["--deleted"]), "KAN-2 KAN-1");
    project.json(&["ticket", "restore", "KAN-2"]);

    let shown = project.json(&["ticket", "show", "KAN-2"]);
    let fields =
        ["title", "description", "status", "labels", "parent", "deleted"].map(|name| &shown[name]);
    assert_eq!(json!(fields), json!(["Renamed", "- a", "in_progress", ["ui"], null, false]));
    assert_eq!(shown["comments"][0]["body"], "piped");
}

#[test]
fn filters_narrow_the_list() {
    let project = board_of(&["Run"]);
    project.json(&["ticket", "add", "Élan", "--parent=KAN-1", "--label=ui", "--project=site"]);
    project.json(&["ticket", "add", "Other", "--status=done", "--description=100% élan"]);
    for (filter, found) in [
        ("--lane=done", "KAN-3"),
        ("--label=ui", "KAN-2"),
        ("--run=KAN-1", "KAN-2"),
        ("--project=site", "KAN-2"),
        ("--search=ÉLAN", "KAN-2 KAN-3"),
        ("--search=%", "KAN-3"),
    ] {
        assert_eq!(listed(&project, &[filter]), found, "{filter}");
    }
    project.deepwork(&["ticket", "list", "--run=KAN-9"]).refused(&["there is no KAN-9"]);
    assert_eq!(project.deepwork(&["ticket", "list", "--label=x"]).stdout, "No ticket matches.\n");
    project.deepwork(&["board", "--label=ui", "export"]).refused(&["leave out the filters"]);
    project.deepwork(&["board", "--json", "export"]).exits(0);
}

#[test]
fn bad_requests_name_their_fault_and_change_nothing() {
    let mut project = board_of(&["One", "Gone"]);
    project.json(&["ticket", "delete", "KAN-2"]);
    project.env.insert("EDITOR".into(), "true".into());
    let before = project.json(&["board", "export"]);
    for (words, fault) in [
        (&["add", " "][..], "needs a title"),
        (&["add", "Two", "--parent=KAN-9"], "there is no KAN-9"),
        (&["edit", "KAN-1", "--title=New", "--label=Verified"], "only a run sets"),
        (&["edit", "KAN-1", "--parent=KAN-1"], "subtask of itself"),
        (&["edit", "KAN-1", "--parent=KAN-2"], "KAN-2 has been deleted"),
        (&["edit", "KAN-2"], "KAN-2 has been deleted"),
        (&["move", "KAN-1", "doing"], "use one of backlog, todo"),
        (&["comment", "seven", "text"], "not a ticket key"),
    ] {
        project.deepwork(&[&["ticket"], words].concat()).refused(&[fault]);
    }
    assert_eq!(project.json(&["board", "export"]), before);
}

#[test]
fn worktrees_share_one_board_among_many_writers() {
    let mut project = Project::new();
    project.git(&["worktree", "add", "../linked"]);
    std::thread::scope(|threads| {
        for _ in 0..16 {
            threads.spawn(|| project.json(&["ticket", "add", "Parallel"]));
        }
    });
    project.root = project.folder.join("linked");
    assert_eq!(keys(&project.json(&["ticket", "list"])).len(), 16);
}

#[test]
fn many_write_the_board_while_an_agent_prints() {
    let mut project = Project::new();
    project.ticket("one");
    let quiet = project.kit.join("quiet");
    project.script["one.code"][0]["sh"] =
        format!("until [ -e {} ]; do seq 200; sleep 0.01; done", quiet.display()).into();
    let run = project.start(&[]);
    project.await_call("one", "code");
    std::thread::scope(|threads| {
        for _ in 0..16 {
            threads.spawn(|| {
                project.json(&["ticket", "add", "Parallel"]);
                project.json(&["ticket", "comment", "KAN-1", "A remark"]);
            });
        }
    });
    std::fs::write(quiet, "").unwrap();
    assert_eq!(crate::support::Report::of(run, 0).outcomes(), ["verified"]);
    assert_eq!(keys(&project.json(&["ticket", "list"])).len(), 18);
    assert_eq!(project.comments("KAN-1").iter().filter(|body| *body == "A remark").count(), 16);
}

#[test]
fn the_editor_changes_title_and_card() {
    let mut project = board_of(&["Old"]);
    project
        .env
        .insert("EDITOR".into(), r"printf '\357\273\277New\r\n\r\nFirst\r\nSecond\r\n' >".into());
    let edited = project.json(&["ticket", "edit", "KAN-1"]);
    assert_eq!(
        (&edited["title"], &edited["description"]),
        (&json!("New"), &json!("First\nSecond"))
    );

    project.env.insert("EDITOR".into(), "false".into());
    project.deepwork(&["ticket", "edit", "KAN-1"]).refused(&["the editor `false` failed"]);
}

#[test]
fn what_was_typed_is_kept_when_an_edit_is_refused() {
    let mut project = board_of(&["Old"]);
    project.env.insert("TMPDIR".into(), project.kit.clone().into());
    let overtake = format!("'{}' ticket edit KAN-1 --title Theirs", project.binary.display());
    for (editor, fault, typed) in [
        (format!("{overtake}; echo Mine >"), "has changed", "Mine\n"),
        ("echo Mine > $1; false".into(), "failed", "Mine\n"),
        (r"printf '\n\nThe card\n' >".into(), "needs a title", "\n\nThe card\n"),
    ] {
        project.env.insert("EDITOR".into(), editor.into());
        let refused = project.deepwork(&["ticket", "edit", "KAN-1"]).refused(&[fault]);
        let kept = refused.stderr.trim_end().rsplit_once("kept in ").unwrap().1;
        assert_eq!(std::fs::read_to_string(kept).unwrap(), typed);
        assert_eq!(project.json(&["ticket", "show", "KAN-1"])["title"], "Theirs");
    }
    project.env.insert("EDITOR".into(), "rm".into());
    let refused = project.deepwork(&["ticket", "edit", "KAN-1"]).refused(&["cannot read"]);
    assert!(!refused.stderr.contains("kept in"));
}

#[test]
fn a_comment_shows_its_time_in_the_users_zone() {
    let mut export = sample_export();
    export["tickets"][0]["comments"][0]["created"] = json!("2026-07-01T23:30:00Z");
    let mut project = Project::outside_git();
    project.json(&["board", "import", &project.kit_file("board.json", export.to_string())]);
    project.env.insert("TZ".into(), "Europe/Berlin".into());
    let shown = project.deepwork(&["ticket", "show", "KAN-1"]).exits(0).stdout;
    assert!(shown.contains("2026-07-02 01:30"), "{shown}");
}

#[test]
fn columns_fit_any_width() {
    let mut project =
        board_of(&[&"漢".repeat(300), "A title of many short words that has to be wrapped"]);
    project.json(&[
        "ticket",
        "add",
        "Shipped",
        "--status=done",
        "--label=a-very-long-label-indeed",
    ]);
    for width in [14, 31, 80, 121] {
        project.env.insert("COLUMNS".into(), width.to_string().into());
        let drawn = project.deepwork(&["board"]).exits(0).stdout;
        assert!(drawn.lines().all(|line| console::measure_text_width(line) <= width), "{drawn}");
        assert_eq!(drawn.lines().filter(|line| line.contains('漢')).count(), 3, "{drawn}");
        assert!(["KAN-1", "KAN-2", "KAN-3", "CANCELED 0"].iter().all(|part| drawn.contains(part)));
    }
    project.env.insert("COLUMNS".into(), "80".into());
    insta::assert_snapshot!(project.deepwork(&["board", "--limit=1", "--search=p"]).stdout, @r"
    BACKLOG 0       TODO 1          IN PROGRESS 0   DONE 1          CANCELED 0
    ──────────────  ──────────────  ──────────────  ──────────────  ──────────────
                    KAN-2                           KAN-3 a-very-…
                    A title of                      Shipped
                    many short
                    words that ha…
    ");
}

#[test]
fn escapes_stay_text_and_colour_obeys_the_environment() {
    let mut project = Project::outside_git();
    let hostile = "\x1b]0;owned\x07\u{9b}2J";
    project.json(&["ticket", "add", hostile, "-d", hostile, "-l", hostile, "--assignee", hostile]);
    project.json(&["ticket", "comment", "KAN-1", hostile]);
    for words in [&["ticket", "list"][..], &["ticket", "show", "KAN-1"], &["board"]] {
        let printed = project.deepwork(words).exits(0).stdout;
        assert!(!printed.contains(|c: char| c.is_control() && c != '\n'), "{printed:?}");
    }

    let in_terminal = |project: &Project| {
        let script = "import pty, sys; pty.spawn(sys.argv[1:])";
        let mut python = project.command(crate::support::python::program());
        python.args(["-c", script]).arg(&project.binary).args(["ticket", "list"]);
        Finished::from(python.output().unwrap()).stdout
    };
    project.env.insert("TERM".into(), "xterm".into());
    assert!(in_terminal(&project).contains("\x1b[1mKAN-1"));
    project.env.insert("NO_COLOR".into(), "1".into());
    assert!(in_terminal(&project).starts_with("KAN-1"));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let project = board_of(&["One"]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut list = project.command(&project.binary);
    list.args(["ticket", "list"]).stdout(writer).stderr(Stdio::piped());
    assert_eq!(Finished::from(list.output().unwrap()).exits(0).stderr, "");
}

fn sample_export() -> Value {
    let project = board_of(&["Café <b>'; --", "Gone"]);
    project.json(&[
        "ticket",
        "edit",
        "KAN-1",
        "--parent=KAN-2",
        "-d",
        "two\r\nlines",
        "--release=1",
    ]);
    project.json(&["ticket", "move", "KAN-2", "done", "--first"]);
    project.json(&["ticket", "comment", "KAN-1", "a comment"]);
    project.json(&["ticket", "delete", "KAN-2"]);
    project.json(&["board", "export"])
}

fn spend_of(run: &str) -> Value {
    json!({
        "run": run, "ticket": null, "input_tokens": 1, "output_tokens": 2,
        "usd": 0.198_810_000_000_000_01, "complete": true,
    })
}

#[test]
fn an_import_loses_nothing_and_overwrites_nothing() {
    let mut export = sample_export();
    export["spend"] = json!([spend_of("KAN-1")]);
    let project = Project::outside_git();
    let file = project.kit_file("board.json", format!("\u{feff}{export:#}").replace('\n', "\r\n"));
    project.json(&["board", "import", &file]);
    assert_eq!(project.json(&["board", "export"]), export);
    assert!(project.deepwork(&["board", "export"]).stdout.contains("0.19881000000000001"));
    project.deepwork(&["board", "import", &file]).refused(&["already has tickets"]);
    assert_eq!(project.json(&["ticket", "add", "Next"])["key"], "KAN-3");
}

#[test]
fn a_bad_import_names_its_fault_and_creates_nothing() {
    let mut export = sample_export();
    export["spend"] = json!([spend_of("KAN-1")]);
    let project = Project::outside_git();
    let refuse = |text: String, fault| {
        project.deepwork_with_input(&["board", "import", "-"], text.as_bytes()).refused(&[fault]);
    };
    for (pointer, value, fault) in [
        ("/version", json!(2), "upgrade deepwork"),
        ("/format", json!("other"), "board export"),
        ("/tickets/1/status", json!("doing"), "tickets[1]: `doing` is not a lane"),
        ("/tickets/1/key", json!("KAN-1"), "KAN-1 appears twice"),
        ("/tickets/1/parent", json!("KAN-1"), "subtask of itself"),
        ("/tickets/0/parent", json!("KAN-9"), "KAN-9 is not in the file"),
        ("/tickets/0/title", json!(" "), "KAN-1: a title"),
        ("/tickets/0/labels", json!(["failed", "verified"]), "more than one outcome"),
        ("/tickets/0/labels", (0..101).map(|n| n.to_string()).collect(), "at most 100 labels"),
        ("/tickets/0/labels", json!(["ui", "ui"]), "KAN-1: the label ui appears twice"),
        ("/tickets/0/assignee", json!("x".repeat(2_001)), "at most 2000 characters"),
        ("/spend", json!([spend_of("KAN-3")]), "history of KAN-3 without that ticket"),
        ("/spend/0/usd", json!(-1), "spend[0]: tokens and dollars are 0 or more"),
        ("/tickets/0/position", json!(i64::MAX), "go up to"),
        ("/reports", json!([{ "run": "KAN-1", "launch": {} }]), "unknown field `launch`"),
    ] {
        let mut broken = export.clone();
        *broken.pointer_mut(pointer).unwrap() = value;
        refuse(broken.to_string(), fault);
    }
    refuse(export.to_string().replace("assignee", "asignee"), "unknown field `asignee`");
    refuse(export.to_string()[..40].to_owned(), "line 1 column 40");
    assert_eq!(project.root.read_dir().unwrap().count(), 0);
}

#[test]
fn an_imported_run_can_be_read_but_starts_nothing() {
    let mut source = Project::new();
    source.ticket("one");
    let report = source.assert_all_land(&["--notify=echo launch-only"]);
    let export = source.deepwork(&["board", "export"]).exits(0).stdout;
    assert!(!export.contains("launch-only"));

    let project = Project::new();
    project.deepwork_with_input(&["board", "import", "-"], export.as_bytes()).exits(0);
    assert_eq!(project.deepwork(&["board", "export"]).stdout, export);
    assert_eq!(project.json(&["report", report.key()]), report.0);
    project.deepwork(&["resume", report.key()]).refused(&["was imported"]);
    project.deepwork(&["replan", report.key(), "more"]).refused(&["was imported"]);
}
