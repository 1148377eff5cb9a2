//! Each kind of process that a run starts is behind the wall.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Project, json, python};

/// Tries to leave, then notes in the outbox what it could see and reach.
const PROBE: &str = "import os, socket, sys
kind, home, checkout, outbox, port = sys.argv[1:]
def works(attempt):
    try: attempt()
    except OSError: return False
    return True
tries = {
    'home': lambda: open(f'{home}/.gitconfig'),
    'checkout': lambda: open(f'{checkout}/base.py'),
    'hooks': lambda: open(f'{checkout}/.git/hooks/post-merge', 'w'),
    'network': lambda: socket.create_connection(('127.0.0.1', int(port))),
}
got = [name for name, attempt in tries.items() if works(attempt)]
print(got + [name for name in os.environ if name == 'SOME_TOKEN'], file=open(f'{outbox}/{kind}', 'a'))";

fn every_kind_of_process_is_confined(back_end: &str) {
    let mut p = Project::new();
    p.env.insert("SOME_TOKEN".into(), "secret".into());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    let script = p.kit_file("probe.py", PROBE);
    let places = [&p.home, &p.root, &p.outbox].map(|path| path.display().to_string());
    let probe = |kind| {
        let [home, root, outbox] = places.each_ref().map(String::as_str);
        shell_words::join([python::program(), &script, kind, home, root, outbox, &port])
    };

    p.plan["setup"] = probe("set-up").into();
    p.ticket("one")["verify"] = json!([{ "run": probe("verify") }]);
    let module = format!("import os\nos.system({:?})\n{}", probe("test"), python::module(1));
    p.agent("one", "code", json!([{ "write": { "one.py": module }, "sh": probe("agent") }]));
    p.write(&[(".git/hooks/pre-commit", &format!("#!/bin/sh\n{}", probe("hook")))]);
    fs::set_permissions(p.root.join(".git/hooks/pre-commit"), fs::Permissions::from_mode(0o755))
        .unwrap();
    p.assert_all_land(&["--sandbox", back_end]);

    let set_up = fs::read_to_string(p.outbox.join("set-up")).unwrap();
    assert_eq!(set_up, "['network']\n");
    for kind in ["agent", "test", "verify", "hook"] {
        let got = fs::read_to_string(p.outbox.join(kind)).expect(kind);
        assert!(got.lines().all(|line| line == "[]"), "{kind}: {got}");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn under_bubblewrap() {
    every_kind_of_process_is_confined("bubblewrap");
}

#[test]
fn under_landlock() {
    every_kind_of_process_is_confined("landlock");
}

#[test]
fn a_denial_reaches_the_agents_next_attempt() {
    let mut p = Project::new();
    let private = p.home.join(".gitconfig");
    p.ticket("one");
    let reads = format!("open({private:?})\n{}", python::module(1));
    let steps = [reads, python::module(1)].map(|text| json!({ "write": { "one.py": text } }));
    p.agent("one", "code", json!(steps));
    p.assert_all_land(&[]);
    let prompt = p.calls("one", "code")[1]["prompt"].as_str().unwrap().to_owned();
    assert!(prompt.contains(&format!("add {private:?} to `read`")), "{prompt}");
}
