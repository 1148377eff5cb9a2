//! Ordinary projects, with no configuration, in a worktree that lies inside the user's checkout.

use super::{BUBBLEWRAP, Confined, LANDLOCK};
use crate::support::python;

/// Commits the files, so that both the checkout and the worktree have them.
fn project(back_end: &str, files: &[(&str, &str)]) -> Confined {
    let p = Confined::new(back_end);
    p.commit(&[files, &[(".gitignore", ".worktrees\n")]].concat());
    p.git(&["-C", ".worktrees/one", "merge", "--quiet", "trunk"]);
    p
}

/// With `.git` in it, Landlock would let nothing be made at the top of the folder.
fn exported(back_end: &str, files: &[(&str, &str)]) -> Confined {
    let p = project(back_end, files);
    std::fs::remove_file(p.worktree.join(".git")).unwrap();
    p
}

fn set_up_then_test(files: &[(&str, &str)], set_up: &[&str], test: &[&str], success: &str) {
    for back_end in [BUBBLEWRAP, LANDLOCK] {
        let p = exported(back_end, files);
        p.exec(&[&["--set-up"], set_up].concat()).exits(0);
        let tested = p.exec(test).exits(0);
        assert!(tested.stdout.contains(success), "{tested:#?}");
    }
}

const PACKAGE: &str = "[package]\nname = 'sample'\nedition = '2021'\n";

#[test]
fn cargo_does_not_fail_on_the_checkout_above() {
    let files = [("Cargo.toml", PACKAGE), ("src/lib.rs", ""), (".cargo/config.toml", "")];
    exported(LANDLOCK, &files).exec(&["cargo", "check"]).exits(0);
}

#[test]
#[ignore = "needs bubblewrap"]
fn cargo_does_not_use_the_checkout_above() {
    let p = project(BUBBLEWRAP, &[("Cargo.toml", PACKAGE), ("src/lib.rs", "")]);
    p.write(&[("Cargo.toml", "half edited ["), (".cargo/config.toml", "half edited [")]);
    p.exec(&["cargo", "check"]).exits(0);
}

#[test]
#[ignore = "needs bubblewrap and crates.io"]
fn a_crate_with_a_dependency() {
    let manifest = format!("{PACKAGE}[dependencies]\nitoa = '1'");
    let test = "#[test] fn formats() { assert_eq!(itoa::Buffer::new().format(1), \"1\"); }";
    let files = [("Cargo.toml", manifest.as_str()), ("src/lib.rs", test)];
    set_up_then_test(&files, &["cargo", "fetch"], &["cargo", "test", "--lib"], "1 passed");
}

#[test]
#[ignore = "needs bubblewrap, npm and its registry"]
fn an_npm_package_with_a_dependency() {
    let manifest = r#"{"scripts": {"test": "node t.js"}, "dependencies": {"is-number": "7.0.0"}}"#;
    let test = "console.log('number:', require('is-number')(1))";
    let files = [("package.json", manifest), ("t.js", test)];
    set_up_then_test(&files, &["npm", "install"], &["npm", "test"], "number: true");
}

#[test]
#[ignore = "needs bubblewrap, uv and PyPI"]
fn a_uv_project_with_a_dependency() {
    let manifest = "[project]\nname = 'sample'\nversion = '1'\ndependencies = ['pytest']";
    let files = [("pyproject.toml", manifest)];
    set_up_then_test(&files, &["uv", "sync"], &["uv", "run", "pytest"], "1 passed");
}

#[test]
fn an_editable_install_of_the_checkout_leads_to_the_worktree() {
    let mut p = project("", &[("src/listed.py", ""), ("flat/mapped/__init__.py", "")]);
    let made = p.command(python::program()).args(["-m", "venv", "--without-pip", ".venv"]).status();
    assert!(made.unwrap().success());
    let root = p.root.display().to_string();
    let packages = glob::glob(&format!("{root}/.venv/lib/*/site-packages")).unwrap().next();
    let packages = packages.unwrap().unwrap().display().to_string();
    let mapping = format!("MAPPING: dict[str, str] = {{'mapped': '{root}/flat/mapped'}}");
    p.write(&[
        (&format!("{packages}/__editable__.listed-1.pth"), &format!("{root}/src\n")),
        (&format!("{packages}/__editable___mapped_1_finder.py"), &mapping),
    ]);
    let path = format!("{root}/.venv/bin:{}", p.env["PATH"].display());
    p.env.insert("PATH".into(), path.into());

    let script = "import listed, mapped; print(listed.__file__); print(mapped.__file__)";
    let files = p.exec(&["python", "-c", script]).exits(0).stdout;
    let worktree = p.worktree.display();
    assert_eq!(files, format!("{worktree}/src/listed.py\n{worktree}/flat/mapped/__init__.py\n"));
}
