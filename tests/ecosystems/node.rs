//! Jest, Vitest and Mocha with options of their own, and workspaces of npm, pnpm and Yarn.

use std::fs;

use crate::gates::{LANDS, Trial, write};
use crate::runners::trial;
use crate::support::{Finished, Project, assert_says, json};

const RIGHT: &str = "exports.answer = () => 1;\n";
const WRONG: &str = "exports.answer = () => 2;\n";
const RIGHT_WHEN_RETRIED: &str = "let calls = 0;\nexports.answer = () => calls++;\n";

/// The base has a failing test that runs first, so a runner that bails never reaches the new one.
fn with_options(project: Project, command: &str, opening: &str) {
    project.commit(&[("a.test.js", "it('is old', () => { throw new Error('old'); });\n")]);
    let tests = format!(
        "const {{ answer }} = require('./@.js');\n{opening}\n\
         it('answers', () => require('node:assert').equal(answer(), 1));\n"
    );
    let cases =
        [("retried", "green", &*tests, RIGHT_WHEN_RETRIED), ("plain", LANDS, &tests, RIGHT)];
    trial(project, command, ["@.test.js", "@.js"], &cases).run();
}

#[test]
#[ignore = "needs jest"]
fn jest_keeps_its_own_options() {
    let project = Project::empty();
    let report = project.outbox.join("jest.json");
    project.commit(&[("package.json", "{}")]);
    let command = format!("jest -i --bail --json --outputFile {} -- test.js", report.display());
    let outbox = fs::File::create(&report).unwrap();
    with_options(project, &command, "jest.retryTimes(1);");
    assert!(outbox.metadata().unwrap().len() > 0, "the user's report is written");
}

#[test]
#[ignore = "needs vitest"]
fn vitest_keeps_its_own_options() {
    let project = Project::empty();
    let report = project.outbox.join("vitest.xml");
    let projects = ["one", "two"].map(|name| json!({ "extends": true, "test": { "name": name } }));
    let config = json!({ "test": {
        "globals": true, "bail": 1, "retry": 1, "fileParallelism": false, "projects": projects,
        "reporters": ["junit"], "outputFile": report,
    } });
    project.commit(&[
        ("vitest.config.mjs", &format!("export default {config};\n")),
        (".gitignore", "node_modules\n"),
    ]);
    let outbox = fs::File::create(&report).unwrap();
    with_options(project, "vitest run --", "");
    assert!(outbox.metadata().unwrap().len() > 0, "the user's report is written");
}

#[test]
#[ignore = "needs mocha"]
fn mocha_is_read_per_test() {
    with_options(Project::empty(), "mocha --bail --retries 1 *.test.js", "");
}

#[test]
#[ignore = "needs mocha"]
fn a_missing_package_is_seen_behind_the_tickets_own_module() {
    let project = Project::empty();
    let alias = "const Module = require('node:module');\nconst load = Module._load;\n\
                 Module._load = (name, ...rest) => (name === 'shortcut' ? {} : load(name, ...rest));\n";
    project.commit(&[("setup.js", alias)]);
    let tests = |import: &str| {
        format!(
            "const {{ answer }} = require('./@');\n{import}\n\
             it('answers', () => require('assert').equal(answer(), 1));\n"
        )
    };
    let cases = [
        ("lacks", "red", &*tests("const pad = require('not-installed/pad');"), RIGHT),
        ("guards", LANDS, &tests("try {\nrequire('optional');\n} catch {}"), RIGHT),
        ("aliases", LANDS, &tests("require('fs');\nrequire('shortcut');"), RIGHT),
    ];
    let command = "mocha -r ./setup.js @.test.js";
    let report = trial(project, command, ["@.test.js", "@.js"], &cases).run();
    assert_says(&report.ticket("lacks")["reasons"], "the tests need `not-installed`");
}

/// `app` depends on `core`, and each has a test.
fn workspace(tool: &str, version: &str, root: &[(&str, &str)]) {
    let project = Project::empty();
    let test = |module: &str| {
        format!(
            "const {{ answer }} = require('{module}');\n\
             const test = require('node:test');\n\
             test('answers', () => require('node:assert').equal(answer(), 1));\n"
        )
    };
    for (name, dependencies) in [("core", json!({})), ("app", json!({ "@sample/core": version }))] {
        let manifest = json!({
            "name": format!("@sample/{name}"), "version": "1.0.0", "dependencies": dependencies,
            "scripts": { "test": "node --test" },
        });
        project.write(&[(&format!("packages/{name}/package.json"), &manifest.to_string())]);
    }
    project.write(root);
    // The lock file is what detection goes by.
    Finished::from(project.command(tool).args(["install", "--offline"]).output().unwrap()).exits(0);
    project.commit(&[
        (".gitignore", "node_modules\n"),
        ("packages/core/index.js", RIGHT),
        ("packages/core/index.test.js", "require('node:test')('loads', () => require('./'));\n"),
        ("packages/app/index.test.js", &test("@sample/core")),
    ]);
    let commands = project.json(&["doctor"])["commands"]["packages"].take();
    let packages = commands.as_array().unwrap();
    let folders = |key: &str| {
        let with = packages.iter().filter(|package| package[key][0] == tool);
        json!(with.map(|package| package["folder"].as_str().unwrap_or("")).collect::<Vec<_>>())
    };
    assert_eq!(folders("setup"), json!([""]), "{commands}");
    assert_eq!(folders("suite"), json!(["packages/app", "packages/core"]), "{commands}");

    let mut trial = Trial::new(project);
    trial.project.plan.as_object_mut().unwrap().remove("suite");
    let command = format!("{tool} run test");
    let tests = write(&[("packages/app/new.test.js", &test("./new"))]);
    let code = write(&[("packages/app/new.js", "module.exports = require('@sample/core');\n")]);
    trial.add("plain", LANDS, &command, &["packages/app"], tests, code)["cwd"] =
        json!("packages/app");
    let work = write(&[("packages/core/index.js", WRONG)]);
    trial.chore("breaks", "suite", &command, &["packages/core"], work)["cwd"] =
        json!("packages/core");
    assert_says(&trial.run().ticket("breaks")["reasons"], "packages/app/index.test.js");
}

const ROOT: (&str, &str) = ("package.json", r#"{"private": true, "workspaces": ["packages/*"]}"#);

#[test]
#[ignore = "needs npm"]
fn an_npm_workspace_needs_no_config() {
    workspace("npm", "*", &[ROOT]);
}

#[test]
#[ignore = "needs pnpm"]
fn a_pnpm_workspace_needs_no_config() {
    let members = ("pnpm-workspace.yaml", "packages:\n  - 'packages/*'\n");
    workspace("pnpm", "workspace:*", &[("package.json", "{}"), members]);
}

#[test]
#[ignore = "needs yarn"]
fn a_yarn_workspace_needs_no_config() {
    workspace("yarn", "1.0.0", &[ROOT]);
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs bubblewrap, chromium, npm and its registry"]
fn playwrights_browsers_reach_the_tests() {
    let mut project = crate::runners::with_npm_registry();
    let mirror =
        crate::defaults::registries::Registry::serve(&project, include_str!("browsers.py"), &[]);
    project.env.insert("PLAYWRIGHT_DOWNLOAD_HOST".into(), (&mirror.url).into());
    let package = json!({
        "scripts": { "test": "playwright test" }, "devDependencies": { "@playwright/test": "1.66.1" },
    });
    let test = "const { test, expect } = require('@playwright/test');\n\
                test('shows it', async ({ page }) => {\n  await page.setContent(require('./@.js'));\n  \
                expect(await page.innerText('p')).toBe('1');\n});\n";
    let page = |sum| format!("module.exports = '<p><script>document.write({sum})</script></p>';\n");
    project.commit(&[
        ("package.json", &package.to_string()),
        (".gitignore", "node_modules\ntest-results\n"),
        ("old.spec.js", &test.replace("@.js", "old.js")),
        ("old.js", &page("1")),
    ]);
    let mut trial = Trial::new(project);
    trial.project.plan.as_object_mut().unwrap().remove("suite");
    for (id, gate, sum) in [("right", LANDS, "3 - 2"), ("wrong", "green", "3 - 1")] {
        let (spec, code) = (format!("{id}.spec.js"), format!("{id}.js"));
        let steps = [(&spec, test.replace("@.js", &code)), (&code, page(sum))];
        let [tests, work] = steps.map(|(path, text)| write(&[(path, &text)]));
        trial.add(id, gate, &format!("npm test -- {spec}"), &[&spec, &code], tests, work);
    }
    assert_says(&trial.run()["text"], "Suite: green");
    assert!(!trial.project.home.join(".cache/ms-playwright").exists());
}
