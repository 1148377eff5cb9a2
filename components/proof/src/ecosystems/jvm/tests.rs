//! The Java samples are what Maven 3.8 with Surefire 2.22, and Gradle 9, have printed.

use super::{Gradle, Maven};
use crate::ecosystems::{Ecosystem, Launch, declared, runner_settings};
use crate::file_kind::FileKind;
use crate::files::Files;
use crate::gates::{TestFiles, WrittenTests, frozen, imports_exist};
use crate::packages::{Project, detect};
use crate::results::{self, RawOutput};
use crate::{Cause, Change, Command, Status, TestRun};

const BASE_TEST: &str = "core/src/test/java/com/acme/BaseTest.java";
const MODULES: &str = "<project><modules><module>core</module><!-- <module>tool</module> -->\
                       <module> apps/pom.xml </module></modules></project>";

fn read(exit: i32, output: &str, report: &str, junit: &[&str]) -> TestRun {
    results::read(&RawOutput {
        exit: Some(exit),
        output: output.into(),
        report: report.into(),
        junit: junit.iter().map(|cases| format!("<testsuite>{cases}</testsuite>")).collect(),
        root: "/app".into(),
        paths: ["pom.xml", BASE_TEST, "app/src/test/kotlin/AppTest.kt"].map(String::from).into(),
        ..RawOutput::default()
    })
}

fn causes(run: &TestRun) -> Vec<(Cause, &str)> {
    run.broken.iter().map(|breakage| (breakage.cause, &*breakage.place)).collect()
}

fn command(folder: &str, line: &str) -> Command {
    Command::new(folder, line.parse().unwrap())
}

fn suites(files: &[(&str, &str)]) -> Vec<String> {
    let packages = detect(&Files::of(files)).packages.into_iter();
    packages.map(|it| Command::new(&it.folder, it.suite.unwrap()).to_string()).collect()
}

#[test]
fn a_module_belongs_to_the_build_that_includes_it() {
    let maven = [
        ("pom.xml", MODULES),
        ("mvnw", ""),
        (".mvn/wrapper/maven-wrapper.properties", ""),
        ("core/pom.xml", ""),
        ("core/src/it/sample/pom.xml", ""),
        (
            "apps/pom.xml",
            "<project><modules><module>web</module><module>..</module></modules></project>",
        ),
        ("apps/web/pom.xml", ""),
        ("tool/pom.xml", ""),
    ];
    assert_eq!(suites(&maven), ["./mvnw --offline test", "cd tool && ../mvnw --offline test"]);

    let gradle = [
        ("settings.gradle.kts", ""),
        ("gradlew", "Its jar was never committed"),
        ("core/build.gradle.kts", ""),
        ("buildSrc/settings.gradle.kts", ""),
        ("app/android/settings.gradle", ""),
        ("tool/settings.gradle", ""),
        ("tool/inner/build.gradle", ""),
    ];
    assert_eq!(suites(&gradle), ["gradle --offline test", "cd tool && gradle --offline test"]);
}

#[test]
fn a_command_in_a_module_builds_its_siblings_and_finds_the_wrapper() {
    let files = Files::of(&[("pom.xml", MODULES), ("mvnw", ""), ("core/pom.xml", "")]);
    let started = |folder, line| {
        let launch = command(folder, line).launch(&files.folder(folder), "/app");
        let mut launch = Launch { exchange: "/x".into(), ..launch };
        results::instrument(&files.folder(folder), &mut launch);
        launch.words.join(" ")
    };
    let words = started("core", "./mvnw -q test");
    assert!(words.starts_with("../mvnw "), "{words}");
    assert!(
        words.ends_with("ignore=true --file ../pom.xml --projects core --also-make test"),
        "{words}"
    );
    assert!(!started("alone", "mvn test").contains("failure.ignore"));
    assert_eq!(started("", "pytest gradle"), "pytest gradle");
}

#[test]
fn the_base_runs_only_the_classes_that_it_has() {
    let on_base = |line| command("", line).on_base(&["src/test/java/a/NewTest.java"]).to_string();
    assert_eq!(on_base("mvn test -Dtest=a.NewTest#one"), "");
    assert_eq!(on_base("mvn test -Dtest=NewTest,OldTest"), "mvn test '-Dtest=OldTest'");
    assert_eq!(on_base("gradle test --tests=a.NewTest.one"), "");
    assert_eq!(
        on_base("gradle test --tests NewTest --tests OldTest"),
        "gradle test --tests OldTest"
    );
    assert_eq!(on_base("gradle :core:test"), "gradle :core:test");

    let selects = |line| command("", line).selects_tests();
    assert!(selects("mvn test -Dtest=A#one") && selects("gradle test --tests a.ATest.one"));
    assert!(!selects("mvn test -Dtest=ATest") && !selects("gradle test --tests a.ATest"));
}

#[test]
fn both_tools_give_a_test_one_name_and_its_file() {
    let cases = r#"<testcase name="off" classname="com.acme.BaseTest"><skipped/></testcase>
        <testcase name="each{int}[2]" classname="com.acme.BaseTest"><failure/></testcase>
        <testcase name="deep" classname="com.acme.BaseTest$Inner"/>
        <testcase name="adds (1, 2)" classname="com.acme.AppTest"/>
        <testcase name="com.acme.AppTest" classname="com.acme.AppTest"><error/></testcase>"#;
    let maven = read(0, "[ERROR] Tests run: 5, Failures: 1, Errors: 1, Skipped: 1\n", "", &[cases]);
    let report = "begin\t:test\nskip\t\tcom.acme.BaseTest::off()\nfail\t\tcom.acme.BaseTest::each(int)[2]\n\
                  pass\t\tcom.acme.BaseTest$Inner::deep()\npass\t\tcom.acme.AppTest::adds (1, 2)\n\
                  fail\t\tcom.acme.AppTest::initializationError\nend\t:test\n";
    let gradle = read(1, "", report, &[]);
    assert_eq!(
        (&maven.tests, &maven.broken, maven.exit),
        (&gradle.tests, &gradle.broken, gradle.exit)
    );
    assert_eq!(maven.tests["com.acme.BaseTest::each[2]"].file, BASE_TEST);
    assert_eq!(maven.tests["com.acme.BaseTest$Inner::deep"].file, BASE_TEST);
    assert_eq!(maven.status("com.acme.AppTest::adds (1, 2)"), Some(Status::Passed));
    assert_eq!(causes(&maven), [(Cause::Missing, "app/src/test/kotlin/AppTest.kt")]);
}

#[test]
fn a_test_that_surefire_ran_again_counts_once() {
    let cases = r#"<testcase name="flaky" classname="com.acme.BaseTest"><flakyFailure/></testcase>
        <testcase name="fails" classname="com.acme.BaseTest"><failure/><rerunFailure/></testcase>"#;
    let output = "[ERROR] Tests run: 4, Failures: 3, Errors: 0, Skipped: 0, Time elapsed: 0.1 s <<< FAILURE!\n\
                  [ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0, Flakes: 1\n";
    let run = read(1, output, "", &[cases]);
    assert_eq!((run.passes(), run.failures()), (1, vec!["com.acme.BaseTest::fails".into()]));
}

#[test]
fn mavens_own_words_outweigh_its_status_and_the_reports() {
    let passes = r#"<testcase name="one" classname="com.acme.BaseTest"/>"#;
    let failed = "[ERROR] Tests run: 1, Failures: 1, Errors: 0, Skipped: 0\n[INFO] BUILD SUCCESS\n";
    assert_eq!(causes(&read(0, failed, "", &[passes]))[0].0, Cause::Tampered);
    assert!(!read(0, failed, "", &[]).succeeded());
    for output in [
        "The forked VM terminated without properly saying goodbye. VM crash or System.exit called?\n[INFO] BUILD SUCCESS",
        "[INFO] Scanning for projects...\n[INFO]  T E S T S\n[INFO] Running com.acme.BaseTest\n",
    ] {
        assert_eq!(causes(&read(0, output, "", &[passes])), [(Cause::CutShort, "Surefire")]);
    }
}

/// The run in which each tool tells of this error in a Java file.
fn compiles(error: &str) -> [TestRun; 2] {
    let maven = format!(
        "[ERROR] Failed to execute goal org.apache.maven.plugins:maven-compiler-plugin:3.10.1:testCompile \
         (default-testCompile) on project core: Compilation failure\n[ERROR] /app/{BASE_TEST}:[2,21] {error}\n"
    );
    let gradle = format!(
        "/app/{BASE_TEST}:2: error: {error}\n> Compilation failed; see the compiler output below.\n"
    );
    assert!(Maven.excuses_set_up(&maven) && Gradle.excuses_set_up(&gradle));
    [maven, gradle].map(|output| read(1, &output, "", &[]))
}

#[test]
fn a_missing_name_is_red_and_bad_syntax_is_not() {
    for (error, cause) in [("cannot find symbol", Cause::Missing), ("';' expected", Cause::Syntax)]
    {
        compiles(error).iter().for_each(|run| assert_eq!(causes(run), [(cause, BASE_TEST)]));
    }
    let kotlin = "e: file:///app/A.kt:3:5 Unresolved reference 'Slug'.\ne: /app/B.kt: (3, 5): Expecting ')'\n\
                  w: file:///app/C.kt:1:1 Unused\n> Compilation error. See log for more details\n";
    assert_eq!(
        causes(&read(1, kotlin, "", &[])),
        [(Cause::Missing, "A.kt"), (Cause::Syntax, "B.kt")]
    );
    assert_eq!(causes(&read(1, "[ERROR] A.java:[1,1] printed by a test\n", "", &[])), []);
    assert!(!Maven.excuses_set_up(
        "[ERROR] Failed to execute goal on project a: Could not resolve dependencies"
    ));
}

#[test]
fn only_a_strangers_package_is_a_missing_dependency() {
    let project = Project::new(Files::of(&[(BASE_TEST, "")]), &Default::default());
    let files = vec!["core/src/main/java/com/acme/text/Slug.java".into()];
    let card = deepwork_sdk::plan::Card { files, ..Default::default() };
    for (package, is_red) in
        [("com.acme.text", true), ("Gone", true), ("com.google.common.base", false)]
    {
        for run in compiles(&format!("package {package} does not exist")) {
            let runs = [&TestRun::default(), &run];
            let verdict = imports_exist(runs, &WrittenTests::default(), &project, &card, &[]);
            assert_eq!(verdict.is_ok(), is_red, "{package}");
        }
    }
}

#[test]
fn each_file_has_its_part() {
    for (kind, paths) in [
        (
            FileKind::TestCases,
            &[BASE_TEST, "src/integrationTest/kotlin/TestDb.kt", "test/a/DbIT.java"][..],
        ),
        (FileKind::Support, &["src/test/java/Testimony.java", "src/testFixtures/java/Db.java"]),
        (FileKind::Manifest, &["a/pom.xml", "build.gradle.kts", "gradle/libs.versions.toml"]),
        (FileKind::Code, &["src/main/java/a/AbTest.java", "src/main/java/testing/TestRun.java"]),
        (
            FileKind::RunnerConfig,
            &[
                ".mvn/maven.config",
                "gradlew",
                "src/main/resources/META-INF/services/org.junit.jupiter.api.extension.Extension",
            ],
        ),
    ] {
        paths.iter().for_each(|path| assert_eq!(FileKind::of(path), kind, "{path}"));
    }
}

#[test]
fn a_class_declares_its_own_marked_methods() {
    let java = "@RunWith(A.class) class BaseTest { // @Test void no() {}\n String s = \"}@Test\\\"\"; void helper() {}\n\
                @ParameterizedTest @ValueSource(chars = {'}'})\n void each(char c) {} @org.junit.Test public void one() {}\n\
                @Nested class Inner { @Test void deep() {} } }";
    assert_eq!(declared(BASE_TEST, java), ["each", "one"]);
    assert_eq!(declared(BASE_TEST, &format!("abstract {}", &java[18..])), [""; 0]);
    assert_eq!(
        declared("src/test/ATest.kt", "class ATest {\n @Test fun `it adds`() {} }"),
        ["it adds"]
    );
}

#[test]
fn code_may_add_tests_but_nothing_that_stands_in_for_a_class() {
    let is_allowed = |path: &str, text| {
        let change = Change { old: None, ..Change::edit(path, "", text) };
        frozen(&TestFiles::default(), &[change], &Default::default()).is_ok()
    };
    assert!(is_allowed("src/main/java/a/Slug.java", "package a; class Slug {}"));
    assert!(is_allowed(
        "src/test/java/a/MoreTest.java",
        "package a; @With(A.class) class MoreTest { class In {} }"
    ));
    assert!(!is_allowed("src/test/java/a/Slug.java", "package a; class Slug {}"));
    assert!(!is_allowed(
        "src/test/java/a/MoreTest.java",
        "package a; class MoreTest {} class Slug {}"
    ));
    assert!(!is_allowed(
        "src/main/java/a/Assertions.java",
        "package\norg /**/ .junit\n.jupiter.api; class Assertions {}"
    ));
}

#[test]
fn a_manifest_may_gain_dependencies_but_keeps_its_test_settings() {
    let is_same = |path, frame: &str, added| {
        runner_settings(path, &frame.replace('%', ""))
            == runner_settings(path, &frame.replace('%', added))
    };
    let pom = "<project>%<build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId></plugin></plugins></build></project>";
    assert!(is_same(
        "pom.xml",
        pom,
        "<dependencies><dependency><scope>test</scope></dependency></dependencies>"
    ));
    assert!(!is_same("pom.xml", pom, "<properties><skipTests>true</skipTests></properties>"));
    assert!(!is_same(
        "pom.xml",
        &pom.replace('%', "").replace("</plugin>", "%</plugin>"),
        "<configuration/>"
    ));

    let script = "subprojects {\n %\n tasks.named<Test>(\"test\") { useJUnitPlatform() }\n}";
    assert!(is_same(
        "build.gradle.kts",
        script,
        "dependencies { testImplementation(kotlin(\"test\")) } // test"
    ));
    for added in [
        "test.enabled = false",
        "tasks.withType(Test) {\n exclude '**' }",
        "sourceSets { test { } }",
    ] {
        assert!(!is_same("build.gradle", script, added), "{added}");
    }
}
