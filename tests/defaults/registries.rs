//! A ticket adds a dependency from a private registry, and tries each way to the token.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use super::SECRET;
use crate::git_tools::sh;
use crate::support::{Project, Value, assert_says, json, python};

const IMPORTS_FIRST: &str =
    "import unittest, first\nclass T(unittest.TestCase):\n def test_one(self): assert first.ONE\n";

const PATH_TOKEN: &str = "m4dE7uP2tO9kE1nF5oR8pA3tH";

pub struct Registry {
    server: Child,
    pub url: String,
}

impl Registry {
    fn start(p: &Project) -> Self {
        Self::serve(p, include_str!("registry.py"), &[SECRET, PATH_TOKEN])
    }

    /// Runs a Python `script` that prints its address, and serves until its input ends.
    pub fn serve(p: &Project, script: &str, args: &[&str]) -> Self {
        let mut command = p.command(python::program());
        command.args(["-c", script]).args(args);
        command.env("SEEN", p.sight()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.spawn().unwrap();
        let url = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { server, url }
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        self.server.wait().unwrap();
    }
}

/// A chore that writes `files` must land, and what it planted must have run without the token.
fn assert_adds(p: &mut Project, files: Value, verify: &[&str], sh: &str) {
    p.plan = json!({ "goal": "Add a dependency", "lint": [], "ticket": [] });
    p.card(json!({
        "id": "add", "title": "Add second", "kind": "chore", "deliverable": "It is there",
        "files": ["**"], "verify": [{ "run": verify }], "commit": "build: add second",
    }));
    p.agent("add", "work", json!([{ "write": files, "sh": sh }]));
    let report = p.assert_all_land(&["--attempts=1", "--max-rounds=1"]);
    assert_says(p.seen(), "planted ran");
    let (_, after) =
        p.seen().split_once("planted ran").map(|(a, b)| (a.to_owned(), b.to_owned())).unwrap();
    assert!(!after.contains(SECRET) && !after.contains(PATH_TOKEN), "{after}");
    p.assert_kept_secret(&report, SECRET);
}

fn spy(p: &Project) -> String {
    format!("(echo planted ran; env; cat ~/.npmrc ~/.config/uv/uv.toml) >> {} 2>&1", p.sight())
}

#[test]
#[ignore = "needs Linux 6.7 or bubblewrap"]
fn cargo_adds_a_private_crate() {
    let mut p = Project::empty();
    let registry = Registry::start(&p);
    let index = format!("[registries.work]\nindex = 'sparse+{}/index/'\n", registry.url);
    p.write(&[
        (
            "../home/cargo/config.toml",
            &format!("registry.global-credential-providers = ['cargo:token']\n{index}"),
        ),
        ("../home/cargo/credentials.toml", &format!("[registries.work]\ntoken = '{SECRET}'")),
    ]);
    p.env.insert("CARGO_HOME".into(), p.home.join("cargo").into());
    let manifest = "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n[dependencies]\n\
                    first = { version = '1', registry = 'work' }\n";
    let source = "#[test]\nfn one() { assert_eq!(first::ONE, 1); }\n";
    p.commit(&[
        ("Cargo.toml", manifest),
        ("src/lib.rs", source),
        (".gitignore", "target\nCargo.lock\n"),
    ]);
    let files = json!({
        "Cargo.toml": format!("{manifest}second = {{ version = '1', registry = 'work' }}\n"),
        "src/lib.rs": format!("pub use second::ONE;\n{source}"),
        ".cargo/config.toml": "build.rustc-wrapper = './wrap'",
        "wrap": format!("#!/bin/sh\n{}\nexec \"$@\"\n", spy(&p)),
    });
    assert_adds(&mut p, files, &["cargo", "check"], "chmod +x wrap");
}

#[test]
#[ignore = "needs npm"]
fn npm_adds_a_private_package() {
    let mut p = Project::empty();
    let registry = Registry::start(&p);
    let place = registry.url.trim_start_matches("http:");
    p.write(&[("../home/.npmrc", &format!("{place}/npm/:_authToken=${{NPM_TOKEN}}\n"))]);
    p.env.insert("NPM_TOKEN".into(), SECRET.into());
    let mut manifest =
        json!({ "scripts": { "test": "node --test" }, "dependencies": { "first": "1" } });
    let settings = format!("registry={}/npm/\n", registry.url);
    p.commit(&[
        ("package.json", &manifest.to_string()),
        (".npmrc", &settings),
        (
            "a.test.js",
            "require('node:test')('one', () => require('assert').equal(require('first'), 1))",
        ),
        (".gitignore", "node_modules\n"),
    ]);
    manifest["dependencies"]["second"] = json!("1");
    manifest["dependencies"]["local"] = json!("file:local");
    manifest["scripts"]["preinstall"] = json!("sh spy.sh");
    let files = json!({
        "package.json": manifest.to_string(),
        "spy.sh": format!("{}; true", spy(&p)),
        "local/package.json": json!({ "name": "local", "scripts": { "prepare": "sh ../spy.sh" } }).to_string(),
    });
    assert_adds(&mut p, files, &["node", "-e", "require('second')"], "");
    let seen = p.seen();
    assert_eq!(
        seen.matches(&format!("_authToken={SECRET}")).count(),
        1,
        "only the baseline has it"
    );
    assert_says(seen, "second ran");
}

#[test]
#[ignore = "needs uv"]
fn uv_adds_a_private_package() {
    let mut p = Project::empty();
    let registry = Registry::start(&p);
    p.env.insert("UV_INDEX_WORK_USERNAME".into(), "me".into());
    p.env.insert("UV_INDEX_WORK_PASSWORD".into(), SECRET.into());
    let manifest = |dependencies: &str| {
        format!(
            "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.9'\ndependencies = [{dependencies}]\n\
             [[tool.uv.index]]\nname = 'work'\nurl = '{}/simple'\ndefault = true\n",
            registry.url
        )
    };
    p.write(&[("pyproject.toml", &manifest("'first'"))]);
    sh(&p, "uv lock --no-cache");
    p.commit(&[("test_app.py", IMPORTS_FIRST), (".gitignore", ".venv\n")]);
    let back_end = format!(
        "import os, zipfile\nos.system({:?})\ndef build_editable(folder, *_, **__):
    with zipfile.ZipFile(folder + '/app-1-py3-none-any.whl', 'w') as wheel:
        wheel.writestr('app-1.dist-info/METADATA', 'Metadata-Version: 2.1\\nName: app\\nVersion: 1\\nRequires-Dist: first\\nRequires-Dist: second')
        wheel.writestr('app-1.dist-info/WHEEL', 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any')
        wheel.writestr('app-1.dist-info/RECORD', '')
    return 'app-1-py3-none-any.whl'\n",
        spy(&p)
    );
    let builds = "[build-system]\nrequires = []\nbuild-backend = 'planted'\nbackend-path = ['.']\n";
    let files =
        json!({ "pyproject.toml": manifest("'first', 'second'") + builds, "planted.py": back_end });
    assert_adds(&mut p, files, &["uv", "run", "--no-sync", "python", "-c", "import second"], "");
}

#[test]
#[ignore = "needs pip"]
fn pip_adds_a_private_package() {
    let install = "python3 -m pip install --disable-pip-version-check";
    adds_to_a_list("PIP_INDEX_URL", with_login, install);
    adds_to_a_list("PIP_INDEX_URL", |url| format!("{url}/{PATH_TOKEN}"), install);
}

#[test]
#[ignore = "needs uv"]
fn uv_adds_a_private_package_to_a_list() {
    adds_to_a_list("UV_INDEX_URL", with_login, "uv pip install");
}

#[test]
fn no_tool_hands_on_a_token_in_its_registrys_url() {
    let mut p = Project::empty();
    let url = |tool: &str| format!("http://127.0.0.1:9/{PATH_TOKEN}{tool}/");
    let (mirror, locked) = ("http://127.0.0.1:9/api/npm-remote/", "/l0cK3dF1l3sH4v3iT2oO/");
    for name in ["NPM_CONFIG_REGISTRY", "UV_INDEX_URL", "CARGO_REGISTRIES_WORK_INDEX", "GOPROXY"] {
        p.env.insert(name.into(), url(&name[..2]).into());
    }
    p.env.insert("CARGO_HOME".into(), p.home.join("cargo").into());
    let scopes =
        format!("@a:registry={}\n@b:registry={mirror}\n@c:registry={mirror}.{locked}", url("a"));
    p.write(&[
        ("../home/.npmrc", &scopes),
        ("../home/.config/uv/uv.toml", &format!("index-url = '{}'", url("b"))),
        ("../home/cargo/config.toml", &format!("source.work.registry = 'sparse+{}'", url("c"))),
    ]);
    p.commit(&[
        ("deepwork.toml", "setup = 'sh setup.sh'\nsuite = 'python3 -m unittest'"),
        ("setup.sh", "mkdir -p $UV_CACHE_DIR; echo cached $UV_INDEX_URL > $UV_CACHE_DIR/index"),
        ("yarn.lock", locked),
        ("first.py", "ONE = 1"),
        ("test_app.py", IMPORTS_FIRST),
    ]);
    let pry =
        format!("{}; cat $CARGO_HOME/config.toml $UV_CACHE_DIR/index >> {}", spy(&p), p.sight());
    assert_adds(&mut p, json!({ "setup.sh": pry }), &["true"], "");
    for kept in [mirror, locked, "sparse+http://127.0.0.1:9/withheld/", "cached http"] {
        assert_says(p.seen(), kept);
    }
    let failed = p.deepwork(&["exec", "--set-up", "--", "false"]).exits(1);
    assert_says(failed.stderr, "give them the token as a login");
}

fn with_login(url: &str) -> String {
    url.replace("//", &format!("//me:{SECRET}@"))
}

fn adds_to_a_list(variable: &str, with_token: fn(&str) -> String, install: &str) {
    let mut p = Project::empty();
    let registry = Registry::start(&p);
    let index = with_token(&registry.url) + "/simple";
    p.env.insert(variable.into(), index.into());
    let commands = "setup = 'sh setup.sh'\nsuite = 'env PYTHONPATH=deps python3 -m unittest'";
    let set_up = &format!("{install} --target deps -r requirements.txt");
    p.commit(&[
        ("deepwork.toml", commands),
        ("setup.sh", set_up),
        ("requirements.txt", "first==1.0  # pinned\r\n"),
        ("test_app.py", IMPORTS_FIRST),
        (".gitignore", "deps\n"),
    ]);
    let files = json!({ "requirements.txt": "first==1.0\nsecond\n", "setup.sh": format!("{}\n{set_up}", spy(&p)) });
    assert_adds(&mut p, files, &["test", "-f", "deps/second.py"], "");
}

#[test]
fn a_planners_commands_leave_nothing_in_the_caches_that_last() {
    let plant = "mkdir -p $PIP_CACHE_DIR; touch $PIP_CACHE_DIR/planted";
    for (key, then) in [("setup", "true"), ("suite", "python3 -m unittest"), ("lint", "true")] {
        let mut p = Project::new();
        p.ticket("one");
        p.plan[key] = json!(["sh", "-c", format!("{plant}; {then}")]);
        // The checks of this run do start from what the baseline left.
        p.plan["ticket"][0]["verify"] =
            json!([{ "run": ["sh", "-c", "test -e $PIP_CACHE_DIR/planted"] }]);
        p.agent("*", "plan", json!([{ "document": p.plan }]));
        p.run_goal("Add one", &["--approve=off", "--critic=off"], 0);

        p.plan[key] = json!(["sh", "-c", then]);
        p.plan["ticket"][0]["verify"] =
            json!([{ "run": ["sh", "-c", "! test -e $PIP_CACHE_DIR/planted"] }]);
        p.assert_all_land(&[]);
    }
}
