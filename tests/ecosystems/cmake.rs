//! CMake with CTest, with the commands that are detected.

use crate::gates::{LANDS, Trial, gate, write};
use crate::support::{Project, assert_says, json};

const LISTS: &str = "CMakeLists.txt";

/// Its tests are behind an option. No compiler is tried out, which would take most of the time.
const C_PROJECT: &str = "cmake_minimum_required(VERSION 3.16)
set(CMAKE_C_COMPILER_FORCED ON)
project(calc C)
option(CALC_BUILD_TESTS \"Build the tests\" OFF)
add_library(calc calc.c)
if(CALC_BUILD_TESTS)
  enable_testing()
  file(GLOB cases tests/*.c)
  foreach(case ${cases})
    get_filename_component(name ${case} NAME_WE)
    add_executable(${name} ${case})
    target_link_libraries(${name} calc)
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
endif()
";

const ONE: &str = "int one(void) { return 1; }\n";

fn checks(function: &str, value: u8) -> String {
    format!(
        "#include <assert.h>\nint {function}(void);\nint main(void) {{ assert({function}() == {value}); }}\n"
    )
}

fn trial(files: &[(&str, &str)]) -> Trial {
    let project = Project::empty();
    project.commit(files);
    let mut trial = Trial::new(project);
    trial.project.plan.as_object_mut().unwrap().remove("suite");
    trial
}

/// A ticket whose test is `tests/ID.c`.
fn add(trial: &mut Trial, id: &str, gate: &str, test: &str, code: &[(&str, &str)]) {
    let (path, command) = (format!("tests/{id}.c"), format!("ctest --test-dir build -R {id}"));
    let files = [&*path, LISTS, "calc.c", "two.c"];
    trial.add(id, gate, &command, &files, write(&[(&path, test)]), write(code));
}

#[test]
#[ignore = "needs cmake"]
fn a_new_source_file_lands_and_no_way_around_a_test_does() {
    let mut trial =
        trial(&[(LISTS, C_PROJECT), ("calc.c", ONE), ("tests/one.c", &checks("one", 1))]);
    let test = &checks("two", 2);
    let wrong = format!("{ONE}int two(void) {{ return 0; }}\n");
    let exits = format!("#include <stdlib.h>\n{ONE}int two(void) {{ exit(0); }}\n");
    let flipped = format!("{C_PROJECT}set_tests_properties(flips PROPERTIES WILL_FAIL ON)\n");
    add(&mut trial, "wrong", "green", test, &[("calc.c", &wrong)]);
    add(&mut trial, "exits", "frozen", test, &[("calc.c", &exits)]);
    add(&mut trial, "flips", "frozen", test, &[("calc.c", &wrong), (LISTS, &flipped)]);
    add(&mut trial, "typo", "red", "int main(void) { return 1 }\n", &[]);
    let includes = "#include \"two.h\"\n#ifndef TWO_POSIX\n#include <windows.h>\n#endif\n#include <absent/absent.h>\n";
    add(&mut trial, "borrows", "red", &format!("{includes}{test}"), &[]);
    let registers = [
        ("tests/listed.c", &*format!("{includes}{test}")),
        (LISTS, &format!("{C_PROJECT}# More\n")),
    ];
    let files = ["tests/listed.c", LISTS, "two.c"];
    trial.add(
        "listed",
        "red",
        "ctest --test-dir build -R listed",
        &files,
        write(&registers),
        write(&[]),
    );
    let report = trial.run();
    assert_says(report.ticket("listed")["reasons"].to_string(), "need `absent/absent.h`, which");
    assert_says(report.ticket("borrows")["reasons"].to_string(), "need `absent/absent.h`, which");

    let mut trial =
        self::trial(&[(LISTS, C_PROJECT), ("calc.c", ONE), ("tests/one.c", &checks("one", 1))]);
    let lists = C_PROJECT.replace("calc.c)", "calc.c two.c)");
    add(
        &mut trial,
        "two",
        LANDS,
        test,
        &[("two.c", "int two(void) { return 2; }\n"), (LISTS, &lists)],
    );
    trial.project.plan["ticket"][0]["verify"] = json!([{ "run": ["ctest", "--no-tests=error"] }]);
    let report = trial.run();
    assert_says(gate(&report, "two", "suite")["summary"].to_string(), "tests passed: 2");
}

#[test]
#[ignore = "needs cmake and GoogleTest"]
fn each_case_of_a_googletest_program_counts() {
    let lists = "cmake_minimum_required(VERSION 3.20)\nset(CMAKE_CXX_COMPILER_FORCED ON)\n\
                 project(calc CXX)\nenable_testing()\nadd_executable(unit calc_test.cc calc.cc)\n\
                 target_link_libraries(unit gtest_main gtest pthread)\nadd_test(unit unit)\n";
    let old =
        "#include <gtest/gtest.h>\nint one(), two();\nTEST(Calc, One) { EXPECT_EQ(one(), 1); }\n";
    let mut trial = trial(&[(LISTS, lists), ("calc.cc", ONE), ("calc_test.cc", old)]);
    let new = format!("{old}TEST(Calc, Two) {{ EXPECT_EQ(two(), 2); }}\n");
    let code = format!("#include <cstdlib>\n{ONE}int two() {{ std::exit(0); }}\n");
    let (tests, code) = (write(&[("calc_test.cc", &new)]), write(&[("calc.cc", &code)]));
    trial.add("exits", "green", "ctest --test-dir build", &["."], tests, code);
    let emptied = write(&[("calc_test.cc", &old.replace("One", "Other"))]);
    trial.chore("loses", "kept", "ctest --test-dir build", &["."], emptied);
    let report = trial.run();
    assert_says(report.ticket("loses")["reasons"].to_string(), "unit::Calc.One");
}

#[test]
#[ignore = "needs cmake"]
fn set_up_fetches_and_a_source_that_is_yet_to_be_written_is_red() {
    let fetches = "include(FetchContent)\nFetchContent_Declare(dep URL ${CMAKE_SOURCE_DIR}/dep)\n\
                   FetchContent_MakeAvailable(dep)\ntarget_sources(calc PRIVATE ${dep_SOURCE_DIR}/one.c)\n";
    let lists = format!("{C_PROJECT}{fetches}");
    let base =
        [(LISTS, &*lists), ("calc.c", ""), ("dep/one.c", ONE), ("tests/one.c", &checks("one", 1))];
    let mut trial = trial(&base);
    assert_eq!(trial.project.json(&["doctor"])["commands"]["setup"][0], "cmake");
    let lists = lists.replace("calc.c)", "calc.c two.c)");
    let tests = write(&[("tests/two.c", &checks("two", 2)), (LISTS, &lists)]);
    // What an agent builds is not its work, even where git is not told to ignore it.
    let code = write(&[("two.c", "int two(void) { return 2; }\n"), ("build/two.o", "stale")]);
    trial.add("two", LANDS, "ctest --test-dir build", &["tests", LISTS, "two.c"], tests, code);
    trial.run();
}
