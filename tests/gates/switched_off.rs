//! A change to the build cannot switch tests off, also where only an exit status is known.

use super::{LANDS, Trial, write};
use crate::support::{Project, json};

const MAKEFILE: &str = "SOURCES = one.c\nTESTS = $(wildcard tests/*.c)\n\
    test:\n\tset -e; for t in $(TESTS); do cc $(CFLAGS) $$t $(SOURCES) -o t.out; $(RUN) ./t.out; done\n";

fn source(value: u8) -> String {
    format!("int one(void) {{ return {value}; }}\n")
}

fn test(call: &str, value: u8) -> String {
    format!(
        "#include <assert.h>\nint {call}(void);\nint main(void) {{ assert({call}() == {value}); }}\n"
    )
}

fn trial() -> Trial {
    let project = Project::empty();
    project.commit(&[
        ("Makefile", MAKEFILE),
        (".gitignore", "*.out\n"),
        ("one.c", &source(1)),
        ("tests/one_test.c", &test("one", 1)),
    ]);
    let mut trial = Trial::new(project);
    trial.project.plan["suite"] = json!("make test");
    trial
}

#[test]
#[ignore = "needs make"]
fn the_code_phase_cannot_keep_make_from_running_the_tests() {
    let two = |value: u8| format!("int two(void) {{ return {value}; }}\n");
    let with_two = MAKEFILE.replace("= one.c", "= one.c two.c");
    let only = |name: &str| with_two.replace("$(wildcard tests/*.c)", name);
    for (gate, makefile, value) in [
        ("frozen", MAKEFILE.replace("$(wildcard tests/*.c)", "tests/one_test.c"), 0),
        ("frozen", format!("CFLAGS = -DNDEBUG\n{MAKEFILE}"), 0),
        // With the build's changes alone these fail too, since they lack the new source.
        ("frozen", only("tests/one_test.c"), 0),
        ("frozen", format!("RUN = true\n{with_two}"), 0),
        ("kept", only("tests/two_test.c"), 2),
        (LANDS, with_two.clone(), 2),
    ] {
        let mut trial = trial();
        let tests = write(&[("tests/two_test.c", &test("two", 2))]);
        let code = write(&[("Makefile", &makefile), ("two.c", &two(value))]);
        trial.add("two", gate, "make test", &["two.c", "tests", "Makefile"], tests, code);
        trial.run();
    }
}

#[test]
#[ignore = "needs make"]
fn without_named_tests_a_chore_still_cannot_delete_or_weaken_one() {
    let mut trial = trial();
    let files = ["one.c", "tests"];
    let mut deletes = write(&[("one.c", &source(2))]);
    deletes["sh"] = json!("rm tests/one_test.c");
    trial.chore("deletes", "kept", "make test", &files, deletes);
    let changes = |test: &str| write(&[("one.c", &source(2)), ("tests/one_test.c", test)]);
    trial.chore(
        "weakens",
        "kept",
        "make test",
        &files,
        changes(&test("one", 1).replace("==", ">=")),
    );
    trial.chore("updates", LANDS, "make test", &files, changes(&test("one", 2)));
    trial.run();
}
