use super::*;
use crate::files::Files;
use crate::{Cause, Status};

const TESTED: &str = "project(p C)\nenable_testing()\nadd_test(NAME a COMMAND a)\n";

fn suite(files: &[(&str, &str)]) -> Option<String> {
    Some(CMake.detect(&Files::of(files).folder(""))?.suite?.join(" "))
}

fn steps(files: &[(&str, &str)], command: &str) -> Vec<String> {
    let words = command.split(' ').map(String::from).collect();
    let mut launch = Launch { words, ..Launch::default() };
    CMake.activate(&Files::of(files).folder(""), &mut launch);
    launch.steps.iter().map(|step| step.words.join(" ")).collect()
}

#[test]
fn only_an_outermost_project_with_tests_has_a_suite() {
    let found = |text| suite(&[(MANIFEST, text)]);
    assert_eq!(found(TESTED).unwrap(), "ctest --test-dir build --output-on-failure");
    assert_eq!(found("project(p)\ninclude(CTest)\n# add_test(a)\n#[[\nadd_test(b)]]"), None);
    assert_eq!(suite(&[(MANIFEST, TESTED), ("Makefile", "check:\n\tctest")]), None);
    assert_eq!(suite(&[(MANIFEST, ""), ("vendor/z/CMakeLists.txt", TESTED)]), None);

    let nested = [(MANIFEST, "add_subdirectory(tests)"), ("tests/CMakeLists.txt", TESTED)];
    assert!(suite(&nested).unwrap().contains(" build/tests "));
    assert!(CMake.detect(&Files::of(&nested).folder("tests")).is_none());
    assert!(steps(&nested, "ctest --test-dir build/tests")[1].starts_with("cmake --build build "));
}

#[test]
fn the_options_that_all_tests_need_are_switched_on() {
    let top = "project(Foo)\nIF(${PROJECT_NAME}_BUILD_TESTS AND NOT SKIP_TESTS)\n\
               enable_testing()\nadd_test(a a)\nif(FUZZ_TESTS)\nadd_test(b b)\nendif()\nENDIF()";
    let configure = &steps(&[(MANIFEST, top)], "ctest -R a")[0];
    assert_eq!(configure, "cmake -S . -B build -DCMAKE_BUILD_TYPE=Debug -DFoo_BUILD_TESTS=ON");
}

#[test]
fn what_set_up_or_a_preset_configures_is_built_as_it_is() {
    let cache = ("out/CMakeCache.txt", "CMAKE_GENERATOR:INTERNAL=Ninja");
    let found = steps(&[(MANIFEST, TESTED), cache], "ctest --test-dir=out");
    assert!(!found[0].contains("Debug") && found[1].ends_with("-- -k 0"), "{found:?}");

    let presets = r#"{"testPresets": [{"name": "t", "configurePreset": "c"}],
                      "buildPresets": [{"name": "b", "configurePreset": "c"}]}"#;
    let found = steps(&[("CMakePresets.json", presets)], "ctest --preset t");
    assert_eq!(found[1], "cmake --build --preset b");
}

#[test]
fn code_may_be_added_to_a_build_and_tests_may_not_be_changed() {
    let old = format!("add_library(p a.c)\nadd_executable(a test_a.c)\n{TESTED}");
    let differs = |from, to| {
        CMake.runner_settings(MANIFEST, &old)
            != CMake.runner_settings(MANIFEST, &old.replace(from, to))
    };
    assert!(!differs("p a.c", "p a.c b.c") && !differs("test_a.c)", "test_a.c b.c)"));
    assert!(!differs("project", "target_link_libraries(test_a m)\nproject"));
    for line in
        ["#", "if(0)\n", "return()\n", "add_definitions(-DNDEBUG)\n", "set_property(TEST a)\n"]
    {
        let new = old.replace("add_test", &format!("{line}add_test"));
        assert_ne!(CMake.runner_settings(MANIFEST, &old), CMake.runner_settings(MANIFEST, &new));
    }
    assert!(differs("test_a.c", "empty.c") && differs("COMMAND a", "COMMAND true"));
}

#[test]
fn a_test_that_did_not_run_has_not_passed() {
    let case = |name: &str, status: &str, inside: &str| {
        format!(r#"<testcase name="{name}" status="{status}">{inside}</testcase>"#)
    };
    let left = "<system-out>[==========] Running 1 test from\n[ RUN      ] A.b\n</system-out>";
    let cases = [
        case("absent", "notrun", r#"<skipped message="Unable to find executable"/>"#),
        case("off", "disabled", ""),
        case("skips", "notrun", r#"<skipped message="SKIP_RETURN_CODE=77"/>"#),
        case("A.b", "run", left),
    ];
    let mut run = TestRun::default();
    report::read(&format!(r#"<testsuite disabled="1">{}</testsuite>"#, cases.concat()), &mut run);
    assert_eq!(run.with(Status::Failed).collect::<Vec<_>>(), ["A.b", "absent"]);
    assert_eq!(run.with(Status::Skipped).collect::<Vec<_>>(), ["off", "skips"]);
}

#[test]
fn errors_that_follow_an_unknown_name_are_not_about_syntax() {
    let mut run = TestRun::default();
    let output = "a.cc:3:1: error: 'Box' was not declared in this scope\n\
                  a.cc:3:5: error: expected primary-expression before 'int'\n\
                  b.cc:1:9: error: expected ';' before '}' token\n";
    errors::read(output, &mut run);
    let causes: Vec<Cause> = run.broken.iter().map(|breakage| breakage.cause).collect();
    assert_eq!(causes, [Cause::Missing, Cause::Syntax]);
}
