//! A listed service is reached over plain TCP, and nothing beside it is.

use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use super::{BUBBLEWRAP, Confined, LANDLOCK, LANDLOCK_4, assert_says};
use crate::support::{Finished, Project, json, python};

/// Sends back what it gets, for as long as the tests run.
fn echo(host: &str, port: u16) -> u16 {
    let listener = TcpListener::bind((host, port)).unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            std::thread::spawn(move || std::io::copy(&mut &client, &mut &client));
        }
    });
    port
}

fn ping(host: &str, port: u16) -> String {
    format!(
        "import socket\ns = socket.create_connection(({host:?}, {port}))\n\
         s.send(b'x')\nassert s.recv(1) == b'x'\n"
    )
}

fn only_a_listed_service_is_reached(back_end: &str) {
    let (listed, other) = (echo("127.0.0.1", 0), echo("127.0.0.1", 0));
    echo("127.0.0.2", listed);
    let mut p = Confined::new(back_end);
    assert_says(&p.python(&ping("127.0.0.1", listed)).exits(1), "`network = [\"localhost:");
    p.allow(&format!("network = ['127.0.0.1:{listed}']"));
    for host in ["127.0.0.1", "localhost", "::ffff:127.0.0.1"] {
        p.python(&ping(host, listed)).exits(0);
    }
    let from_threads = format!(
        "import asyncio\nasync def ping():\n r, w = await asyncio.open_connection('127.0.0.1', {listed})
 w.write(b'x'); assert await r.read(1) == b'x'; w.close()
async def main(): await asyncio.gather(*(asyncio.to_thread(asyncio.run, ping()) for _ in range(200)))
asyncio.run(main())"
    );
    p.python(&from_threads).exits(0);
    assert_says(
        &p.python(&ping("127.0.0.1", other)).exits(1),
        "add \"localhost:PORT\" to `network`",
    );
    assert_eq!(p.python(&ping("127.0.0.2", listed)).status != Some(0), p.promises("services"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn bubblewrap_reaches_only_a_listed_service() {
    only_a_listed_service_is_reached(BUBBLEWRAP);
}

#[test]
#[ignore = "needs Linux 6.7"]
fn landlock_reaches_only_a_listed_service() {
    only_a_listed_service_is_reached(LANDLOCK);
    only_a_listed_service_is_reached(LANDLOCK_4);
}

#[test]
#[ignore = "needs bubblewrap, Linux 6.7 and IPv6"]
fn a_service_may_listen_on_ipv6() {
    // A machine may have the name `localhost` only for IPv4.
    let port = echo("::1", echo("127.0.0.1", 0));
    for (back_end, host) in [(BUBBLEWRAP, "localhost"), (BUBBLEWRAP, "[::1]"), (LANDLOCK, "[::1]")]
    {
        let mut p = Confined::new(back_end);
        p.allow(&format!("network = ['{host}:{port}']"));
        p.python(&ping("::1", port)).exits(0);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_tests_own_server_works_beside_a_service_that_is_down() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut p = Confined::new(BUBBLEWRAP);
    p.allow(&format!("network = ['localhost:{port}']"));
    let own = "import http.server as h, threading, urllib.request as r
s = h.HTTPServer(('', 0), h.SimpleHTTPRequestHandler); threading.Thread(target=s.handle_request).start()
r.urlopen(f'http://localhost:{s.server_port}')";
    p.python(own).exits(0);
    assert_says(&p.python(&ping("localhost", port)).exits(1), "is listed, but did not answer");
}

#[test]
#[ignore = "needs bubblewrap"]
fn bubblewrap_reaches_a_service_by_its_name() {
    let (p, port) = (Project::new(), echo("127.0.0.3", 0));
    let hosts = p.kit_file("hosts", "127.0.0.3 db.invalid\n");
    let exec = |port_listed: u16| {
        let mut command = p.command("bwrap");
        command.args(["--dev-bind", "/", "/", "--ro-bind", &hosts, "/etc/hosts"]).arg(&p.binary);
        command
            .args(["exec", &format!("--allow-host=db.invalid:{port_listed}")])
            .args(p.allow_flags());
        let script = ping("db.invalid", port);
        Finished::from(command.args(["--", python::program(), "-c", &script]).output().unwrap())
    };
    exec(port).exits(0);
    exec(port ^ 1).exits(1);
}

/// A server with a database of its own, on a free port.
struct Postgres {
    programs: PathBuf,
    folder: tempfile::TempDir,
    port: u16,
}

impl Postgres {
    /// It refuses to run as root.
    const NOBODY: u32 = 65534;

    fn start() -> Self {
        let programs = glob::glob("/usr/lib/postgresql/*/bin").unwrap().next().unwrap().unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let this = Self { programs, folder: tempfile::tempdir().unwrap(), port };
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(&this.folder, Some(Self::NOBODY), None).unwrap();
        }
        this.run("initdb", &["--auth=trust", "--username=app", "--no-sync"]).exits(0);
        let options = format!("--options=-p {port} -h 127.0.0.1 -k ''");
        this.run("pg_ctl", &["start", "--log=log", &options]).exits(0);
        this
    }

    fn run(&self, program: &str, args: &[&str]) -> Finished {
        let mut command = Command::new(self.programs.join(program));
        if rustix::process::geteuid().is_root() {
            command.uid(Self::NOBODY).gid(Self::NOBODY);
        }
        command.current_dir(&self.folder).env_clear().env("PGDATA", "data").args(args);
        command.output().unwrap().into()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.run("pg_ctl", &["stop", "--mode=immediate"]);
    }
}

#[test]
#[ignore = "needs bubblewrap, Linux 6.7 and PostgreSQL"]
fn a_ticket_whose_test_asks_postgresql_lands_once_that_is_listed() {
    let server = Postgres::start();
    let url = format!("postgres://app@localhost:{}/postgres", server.port);
    let words = [&server.programs.join("psql").display().to_string(), &url, "-Atc", "select 1"];
    let module = format!(
        "import os, subprocess\ndef answer():\n    assert os.environ['UV_OFFLINE']\n    \
         return int(subprocess.check_output({words:?}))\n"
    );
    for back_end in ["bubblewrap", "landlock"] {
        let mut p = Project::new();
        let refused = p.deepwork(&[&["exec", "--sandbox", back_end, "--"], &words[..]].concat());
        let listing = format!("network = [\"localhost:{}\"]", server.port);
        assert_says(&refused.exits(2), &listing);
        p.ticket("one");
        p.agent("one", "code", json!([{ "write": { "one.py": module } }]));
        let policy = p.kit_file("policy.toml", format!("[process]\n{listing}"));
        p.assert_all_land(&["--sandbox", back_end, "--policy", &policy]);
    }
}
