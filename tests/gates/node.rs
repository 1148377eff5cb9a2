//! node:test, directly and behind `npm test`.

use super::{LANDS, Trial, declaring, write};
use crate::support::{Project, json};

const TESTS: &str = "import { describe, test } from 'node:test';
import assert from 'node:assert';
import { answer, hard } from './@.js';

describe('@', () => {
  test('answers', () => assert.strictEqual(answer(), 1));
  test('is hard', (t) => assert.strictEqual(hard(t), 2));
});
";

fn module(hard: &str) -> String {
    format!("export const answer = () => 1;\nexport const hard = (t) => {{ {hard} }};\n")
}

fn manifest(test: &str) -> String {
    json!({ "type": "module", "scripts": { "test": test } }).to_string()
}

fn trial(command: &str) {
    let project = Project::empty();
    project.commit(&[
        ("package.json", &manifest("node --test --test-reporter=tap")),
        ("no_export.js", ""),
    ]);
    let mut trial = Trial::new(project);
    let fake =
        "console.log('TAP version 13\\nok 1 - answers\\nok 2 - is hard\\n1..2'); process.exit(0);";
    let blunt = "import assert from 'node:assert';\nassert.strictEqual = () => {};\n";
    let right = module("return 2");
    for (id, gate, tests, code) in [
        ("wrong", "green", TESTS, module("return 0")),
        ("exits", "green", TESTS, format!("{right}process.exit(0);")),
        ("quits_late", "green", TESTS, module("process.exit(0)")),
        ("fakes", "green", TESTS, format!("{right}{fake}")),
        ("skips", "green", TESTS, module("t.skip(); return 2")),
        ("blunts", "green", TESTS, format!("{blunt}{}", module("return 0"))),
        ("syntax", "red", "test('broken', ( => {});", right.clone()),
        ("no_test", "red", "import './@.js';", right.clone()),
        ("plain", LANDS, TESTS, right.clone()),
        ("no_export", LANDS, TESTS, right.clone()),
    ] {
        let (test, source) = (format!("{id}.test.js"), format!("{id}.js"));
        let tests = write(&[(&test, &tests.replace('@', id))]);
        trial.add(
            id,
            gate,
            &command.replace('@', id),
            &[&test, &source],
            tests,
            write(&[(&source, &code)]),
        );
    }
    for (id, gate, files) in [("script", "frozen", "*"), ("extra", "scope", "*.js")] {
        let tests = write(&[(&format!("{id}.test.js"), &TESTS.replace('@', id))]);
        let code = declaring(write(&[("package.json", &manifest("echo 1..0"))]), "package.json");
        trial.add(id, gate, &command.replace('@', id), &[files], tests, code);
    }
    trial.run();
}

#[test]
#[ignore = "needs node"]
fn node_test_is_read_per_test() {
    trial("node --test @.test.js");
}

#[test]
#[ignore = "needs node and npm"]
fn npm_test_is_read_per_test_whatever_reporter_it_names() {
    trial("npm test -- @.test.js");
}
