//! Projects that depend on a folder beside the checkout, by a relative path.

use crate::prove::prove;
use crate::support::{Finished, Project, assert_says, json, python};

const BACK_ENDS: [&str; 3] = ["--sandbox=bubblewrap", "--sandbox=landlock", "--sandbox=off"];

/// A repository in `src/app`, whose commands are detected.
fn nested() -> Project {
    let mut p = Project::outside_git();
    p.root = p.folder.join("src/app");
    std::fs::create_dir_all(&p.root).unwrap();
    p.git(&["init", "--quiet", "--initial-branch=trunk"]);
    p.plan.as_object_mut().unwrap().remove("suite");
    p
}

fn plan(p: &mut Project, command: &str, test: (&str, &str), code: (&str, &str)) {
    let card = p.ticket("one");
    (card["files"], card["test"]) = (json!([test.0, code.0]), json!(command));
    p.agent("one", "tests", json!([{ "write": { test.0: test.1 } }]));
    p.agent("one", "code", json!([{ "write": { code.0: code.1 } }]));
}

/// The run stops unpaid and names the folder at `path`. With that allowed, it lands and is proved.
fn assert_needs(p: &Project, path: &str, sandbox: &str) {
    let refused = p.run(&[sandbox], 1);
    let real = p.root.join(path).canonicalize().unwrap();
    assert_says(refused.text(), &format!("pass --allow-read {}, or", real.display()));
    assert!(refused["stop"] == "blocked" && p.calls("*", "*").is_empty(), "{}", refused.text());

    let allow = format!("--allow-read={path}");
    let report = p.resume("KAN-1", &[&allow], 0);
    assert_eq!(report.outcomes(), ["verified"], "{}", report.text());
    assert!(p.worktree_of(report.branch()).join(path).exists());
    prove(p, &[&format!("trunk..{}", report.branch()), sandbox, &allow]).exits(0);
}

fn succeed(p: &Project, words: &[&str]) {
    Finished::from(p.command(words[0]).args(&words[1..]).output().unwrap()).exits(0);
}

#[test]
#[ignore = "needs npm and bubblewrap"]
fn npm_installs_a_sibling() {
    for sandbox in BACK_ENDS {
        let mut p = nested();
        let test = |name| {
            format!(
                "require('node:test')('{name}', () => require('assert').equal(require('{name}'), 1))"
            )
        };
        let manifest = json!({
            "name": "app",
            "scripts": { "test": "node --test" },
            "dependencies": { "shared": "file:../shared" },
        });
        p.write(&[
            ("../shared/package.json", r#"{"name": "shared", "version": "1.0.0"}"#),
            ("../shared/index.js", "module.exports = 1\n"),
            ("package.json", &manifest.to_string()),
        ]);
        succeed(&p, &["npm", "install", "--package-lock-only", "--offline", "--no-audit"]);
        // The suite passes without the sibling, so only set-up can tell that it is missing.
        p.commit(&[("base.js", "module.exports = 1\n"), ("base.test.js", &test("./base"))]);
        let code = ("one.js", "module.exports = require('shared')\n");
        plan(&mut p, "node --test one.test.js", ("one.test.js", &test("./one")), code);
        // Nor is an agent paid on the chance that it mends the manifest.
        p.plan["ticket"][0]["files"] = json!(["one.js", "one.test.js", "package.json"]);
        assert_needs(&p, "../shared", sandbox);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn cargo_builds_a_crate_from_further_up() {
    for sandbox in BACK_ENDS {
        let mut p = nested();
        let package = |name| format!("[package]\nname = '{name}'\nedition = '2021'\n");
        let base =
            "pub use lib::one as base;\n\n#[test]\nfn is_one() {\n    assert_eq!(base(), 1);\n}\n";
        p.write(&[
            ("../../crates/lib/Cargo.toml", &package("lib")),
            ("../../crates/lib/src/lib.rs", "pub fn one() -> u8 {\n    1\n}\n"),
            ("Cargo.toml", &(package("app") + "[dependencies]\nlib.path = '../../crates/lib'\n")),
            ("src/lib.rs", base),
        ]);
        succeed(&p, &["cargo", "generate-lockfile", "--offline"]);
        p.commit(&[]);
        p.plan["lint"] = json!([]);
        let test = "#[test]\nfn two() {\n    assert_eq!(app::two(), 2);\n}\n";
        let code = format!("{base}\npub fn two() -> u8 {{\n    lib::one() + 1\n}}\n");
        plan(&mut p, "cargo test --test two", ("tests/two.rs", test), ("src/lib.rs", &code));
        assert_needs(&p, "../../crates/lib", sandbox);
    }
}

#[test]
fn a_script_reads_a_sibling_and_cannot_change_it() {
    let mut p = Project::new();
    p.write(&[("../data/answer", "1")]);
    p.plan["setup"] = json!("cat ../data/answer");
    p.plan["suite"] = json!(python::unittest(&[]));
    p.ticket("one");
    p.script["one.code"][0]["sh"] = json!("echo 2 > ../data/answer; touch ../data/new");
    assert_needs(&p, "../data", "--sandbox=auto");
    assert_eq!(std::fs::read_to_string(p.folder.join("data/answer")).unwrap(), "1");
    assert!(!p.folder.join("data/new").exists());
}
