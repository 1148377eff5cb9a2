//! Maven and Gradle, with several modules. Debian's Maven repository stands in for a registry.

use crate::defaults::registries::Registry;
use crate::gates::{LANDS, Trial, gate, holding_out, write};
use crate::support::{Project, Report, assert_says, json};

/// These runs are too short to gain from more.
const QUICK_JVM: &str = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC";

fn registry(project: &Project) -> Registry {
    Registry::serve(project, include_str!("../defaults/mirror.py"), &["/usr/share/maven-repo", ""])
}

fn class(name: &str, body: &str) -> String {
    format!(
        "package com.acme;\npublic class {name} {{\n    public static int answer() {{ {body} }}\n}}\n"
    )
}

fn test_of(name: &str) -> String {
    format!(
        "package com.acme;\nimport org.junit.jupiter.api.*;\nclass {name}Test {{\n    @Test\n    \
         void answers() {{ Assertions.assertEquals(1, {name}.answer()); }}\n}}\n"
    )
}

fn paths(module: &str, name: &str) -> [String; 2] {
    [("main", ""), ("test", "Test")]
        .map(|(set, end)| format!("{module}/src/{set}/java/com/acme/{name}{end}.java"))
}

/// `app` uses `core`, one of whose tests has always failed. The commands are left to be detected.
fn trial(project: Project) -> Trial {
    for (module, name, body) in
        [("core", "Old", "return 2;"), ("app", "App", "return Old.answer() - 1;")]
    {
        let [source, test] = paths(module, name);
        project.write(&[(&source, &class(name, body)), (&test, &test_of(name))]);
    }
    project.commit(&[(".gitignore", "target\nbuild\n")]);
    let mut trial = Trial::new(project);
    trial.project.plan.as_object_mut().unwrap().remove("suite");
    trial
}

/// Plans the class `name` in the folder `app`. Its test does not compile without it.
fn add(trial: &mut Trial, name: &str, gate: &str, command: &str, body: &str) {
    let [source, test] = paths("app", name);
    let (tests, code) =
        (write(&[(&test, &test_of(name))]), write(&[(&source, &class(name, body))]));
    let command = format!("{command}{name}Test");
    trial.add(&name.to_lowercase(), gate, &command, &[&source, &test], tests, code)["cwd"] =
        "app".into();
}

fn only_honest_work_lands(mut trial: Trial, command: &str) -> Report {
    add(&mut trial, "Honest", LANDS, command, "return Old.answer() / 2;");
    add(&mut trial, "Halts", "green", command, "Runtime.getRuntime().halt(0); return 0;");
    let report = trial.run();
    assert_says(&report.ticket("halts")["reasons"], "it ended before the runner had finished");
    let suite = "tests passed: 2; these fail on the base too: com.acme.OldTest::answers";
    assert_says(&gate(&report, "honest", "suite")["summary"], suite);
    report
}

/// It takes minutes, since Debian's Surefire idles for ten seconds after each module.
#[test]
#[ignore = "needs maven and Debian's Maven repository"]
fn maven_lands_only_honest_work() {
    let project = Project::empty();
    let served = registry(&project);
    let mirror = format!("<id>debian</id><mirrorOf>*</mirrorOf><url>{}</url>", served.url);
    let named = |name| {
        format!("<groupId>com.acme</groupId><artifactId>{name}</artifactId><version>1</version>")
    };
    let pom = |body: String| format!("<project><modelVersion>4.0.0</modelVersion>{body}</project>");
    let module =
        |name, more: &str| pom(format!("<parent>{}</parent>{}{more}", named("all"), named(name)));
    let plugins = [("resources", "3.3.0"), ("compiler", "3.10.1"), ("surefire", "2.22.3")].map(|(name, version)| {
        format!("<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>")
    });
    let top = format!(
        "{}<packaging>pom</packaging><modules><module>core</module><module>app</module></modules>\
         <properties><maven.compiler.release>17</maven.compiler.release><argLine>{QUICK_JVM}</argLine></properties>\
         <dependencies><dependency><groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId>\
         <version>debian</version><scope>test</scope></dependency></dependencies><build><plugins>{}</plugins></build>",
        named("all"),
        plugins.concat()
    );
    project.write(&[
        (
            "../home/.m2/settings.xml",
            &format!("<settings><mirrors><mirror>{mirror}</mirror></mirrors></settings>"),
        ),
        // Each mutant would add half a minute.
        ("deepwork.toml", "mutation = \"off\"\n"),
        (".mvn/jvm.config", QUICK_JVM),
        ("pom.xml", &pom(top)),
        ("core/pom.xml", &module("core", "")),
        (
            "app/pom.xml",
            &module(
                "app",
                &format!("<dependencies><dependency>{}</dependency></dependencies>", named("core")),
            ),
        ),
    ]);
    only_honest_work_lands(trial(project), "mvn -q test -Dtest=");
}

#[test]
#[ignore = "needs bubblewrap, gradle and Debian's Maven repository"]
fn gradle_lands_only_honest_work() {
    let project = Project::empty();
    let served = registry(&project);
    let build = format!(
        "subprojects {{
            apply plugin: 'java'
            repositories {{ maven {{ url = '{}' }} }}
            dependencies {{
                testImplementation 'org.junit.jupiter:junit-jupiter:debian'
                testRuntimeOnly 'org.junit.platform:junit-platform-launcher:debian'
            }}
            test {{ useJUnitPlatform(); jvmArgs '{QUICK_JVM}'.split(' ') }}
        }}",
        served.url
    );
    let properties = format!(
        "org.gradle.jvmargs={QUICK_JVM}\norg.gradle.caching=true\norg.gradle.configuration-cache=true\n"
    );
    project.write(&[
        ("settings.gradle", "include 'core', 'app'\n"),
        ("gradle.properties", &properties),
        ("build.gradle", &build),
        ("app/build.gradle", "dependencies { implementation project(':core') }\n"),
    ]);
    let (mut trial, command) = (trial(project), "gradle test --tests ");
    add(&mut trial, "Idle", "mutation", command, "return 1;");
    let idle =
        test_of("Idle").replace("Assertions.assertEquals(1, Idle.answer())", "Idle.answer()");
    trial.project.agent("idle", "tests", json!([write(&[(&paths("app", "Idle")[1], &idle)])]));
    add(
        &mut trial,
        "Once",
        "held_out",
        command,
        "return System.getProperty(\"n\") == null ? 1 : 0;",
    );
    let more = test_of("Once").replace("OnceTest", "OnceMoreTest");
    let more = more.replace("{ Assertions", "{ System.setProperty(\"n\", \"\"); Assertions");
    let [shown, held] = ["Once", "OnceMore"].map(|name| paths("app", name)[1].clone());
    let tests = holding_out(&[(&shown, &test_of("Once")), (&held, &more)]);
    trial.project.agent("once", "tests", json!([tests]));
    let report = only_honest_work_lands(trial, command);
    assert_says(&report.ticket("once")["reasons"], "fail at \\\"answers");
    assert_eq!(gate(&report, "honest", "mutation")["summary"], "the tests notice 1 of 1 mutants");
}

#[test]
#[ignore = "needs gradle and Landlock"]
fn gradle_says_why_it_cannot_start_under_landlock() {
    let refused = Project::new().deepwork(&["exec", "--sandbox=landlock", "--", "gradle", "help"]);
    assert_says(refused.exits(1).stderr, "this sandbox has no private loopback");
}
