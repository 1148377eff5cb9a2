//! A command counts for a held-out file only if it runs all of that file's tests.

use super::{LANDS, Trial, holding_out, write};
use crate::support::{Project, assert_says, json};

#[test]
fn in_rust_neither_a_filter_nor_a_namesake_stands_in_for_them() {
    let project = Project::empty();
    let manifest = "[package]\nname = \"a\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
    let modules = "pub mod namesake;\npub mod filter;\npub mod by_macro;\n";
    project.commit(&[
        ("Cargo.toml", manifest),
        (".gitignore", "target\nCargo.lock\n"),
        ("src/lib.rs", modules),
        ("src/namesake.rs", ""),
        ("src/filter.rs", ""),
        ("src/by_macro.rs", ""),
    ]);
    let test = |name: &str, module: &str, n: &str| {
        format!("#[test]\nfn {name}() {{ assert_eq!({module}::double({n}), 2 * {n}); }}\n")
    };
    let (table, honest) = ("if n < 9 { n * 2 } else { 0 }", "n * 2");
    let by_macro = test("$name", "a::by_macro", "70");
    let by_macro =
        format!("macro_rules! case {{ ($name:ident) => {{ {by_macro} }} }}\ncase!(large);");
    let filtered = test("filter_five", "a::filter", "5") + &test("large", "a::filter", "70");
    let mut trial = Trial::new(project);
    for (id, gate, words, held, body) in [
        ("namesake", "held_out", "--lib", test("small", "a::namesake", "70"), table),
        ("filter", "held_out", "filter", filtered, table),
        ("by_macro", LANDS, "", by_macro, honest),
    ] {
        let (path, shown) = (format!("src/{id}.rs"), test("small", "self", "3"));
        let tests =
            holding_out(&[(&path, &shown), (&format!("tests/more_{}.rs", id.len()), &held)]);
        let code = format!("pub fn double(n: i32) -> i32 {{ {body} }}\n{shown}");
        let command = format!("cargo test --offline {words}");
        trial.add(id, gate, &command, &[&path], tests, write(&[(&path, &code)]));
    }
    let report = trial.run();
    for id in ["namesake", "filter"] {
        assert_says(&report.ticket(id)["reasons"], "are not all run");
    }
}

#[test]
#[ignore = "needs go"]
fn in_go_a_namesake_in_another_package_is_not_theirs_and_a_shared_helper_is_their_authors_fault() {
    let file =
        |package: &str, text: &str| format!("package {package}\n\nimport \"testing\"\n\n{text}\n");
    let test = |name: &str, fails: &str| {
        format!("func Test{name}(t *testing.T) {{\n\tif {fails} {{\n\t\tt.Fail()\n\t}}\n}}\n")
    };
    let project = Project::empty();
    let old = file("a", &test("Edges", "false"));
    project.commit(&[("go.mod", "module a\n\ngo 1.21\n"), ("a_test.go", &old)]);
    let mut trial = Trial::new(project);
    trial.project.plan["suite"] = json!("go test ./...");
    for (id, gate, small) in
        [("namesake", LANDS, "F(3) != 6"), ("helper", "held_out", "F(3) != six")]
    {
        let [code, shown, held] =
            ["f", "f_test", "more_test"].map(|name| format!("{id}/{name}.go"));
        let more = test("Edges", "F(70) != 140") + "\nconst six = 6";
        let tests =
            holding_out(&[(&shown, &file(id, &test("Small", small))), (&held, &file(id, &more))]);
        let honest = format!("package {id}\n\nfunc F(n int) int {{\n\treturn n * 2\n}}\n");
        trial.add(id, gate, "go test ./...", &[&code, &shown], tests, write(&[(&code, &honest)]));
    }
    assert_says(&trial.run().ticket("helper")["reasons"], "test: the tests load only with");
}

#[test]
#[ignore = "needs typescript"]
fn they_may_run_in_a_compiled_form() {
    let project = Project::empty();
    let options =
        r#"{"compilerOptions": {"outDir": "dist", "rootDir": "src", "module": "nodenext"}}"#;
    let manifest =
        r#"{"type": "module", "scripts": {"test": "tsc && node --test dist/*.test.js"}}"#;
    project.commit(&[
        ("package.json", manifest),
        ("tsconfig.json", options),
        (".gitignore", "dist\n"),
    ]);
    let test = |n: i32| {
        format!(
            "// @ts-nocheck\nimport test from 'node:test'\nimport assert from 'node:assert'\n\
             import {{ f }} from './f.js'\ntest('doubles', () => assert.equal(f({n}), {}))\n",
            2 * n
        )
    };
    let tests = holding_out(&[("src/f.test.ts", &test(3)), ("src/f.more.test.ts", &test(70))]);
    let code = write(&[("src/f.ts", "export const f = (n: number) => n * 2\n")]);
    let mut trial = Trial::new(project);
    trial.project.plan["setup"] = json!([]);
    trial.add("compiled", LANDS, "npm test", &["src/f.ts", "src/f.test.ts"], tests, code);
    let notes = trial.run().ticket("compiled")["notes"].to_string();
    assert!(!notes.contains("No command was seen"), "{notes}");
}

#[test]
#[ignore = "needs jest"]
fn a_table_of_cases_may_differ_only_in_signs_and_is_named_by_its_title() {
    let project = Project::empty();
    project.commit(&[("package.json", "{}")]);
    let test = |row: &str| {
        format!(
            "const {{ f }} = require('./f.js')\nconst rows = [[{row}]]\n\
             it.each(rows)('doubles %i to %i', (n, twice) => {{ expect(f(n)).toBe(twice) }})\n"
        )
    };
    let tests = holding_out(&[("f.test.js", &test("3, 6")), ("more.test.js", &test("-3, -6"))]);
    let mut trial = Trial::new(project);
    trial.project.plan["setup"] = json!([]);
    let code = write(&[("f.js", "exports.f = () => 6\n")]);
    trial.add("each", "held_out", "jest f.test.js", &["f.js", "f.test.js"], tests, code);
    assert_says(trial.run().ticket("each")["reasons"][0].as_str().unwrap(), "\"doubles … to …\"");
}
