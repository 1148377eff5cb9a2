//! What is the same whichever tool builds for the JVM: sources, compilers, and tests' names.

use std::collections::BTreeMap;

use crate::ecosystems::adapter::between;
use crate::ecosystems::{Launch, Layout};
use crate::files::Folder;
use crate::paths::{file_name, language, stem};
use crate::syntax::jvm::{package, top_types};
use crate::syntax::tree::{field_text, parse};
use crate::{Cause, Status, TestResult, TestRun};

pub const LAYOUT: Layout = Layout {
    languages: &["java"],
    support: &[
        "src/it/",
        "src/testfixtures/",
        "src/integrationtest/",
        "src/commontest/",
        "src/jvmtest/",
    ],
    ..Layout::EMPTY
};

/// Whether the file is a source in a set such as `src/test` or `src/integrationTest`.
fn is_test_source(path: &str) -> bool {
    let parts: Vec<&str> = path.split('/').collect();
    let folders = &parts[..parts.len() - 1];
    let is_for_tests =
        |set: &&str| set.starts_with("test") || set.ends_with("Test") || *set == "it";
    let set =
        folders.iter().skip_while(|it| **it != "src" && !is_for_tests(it)).find(|it| **it != "src");
    language(path) == "java" && set.is_some_and(is_for_tests)
}

fn is_named_like_tests(class: &str) -> bool {
    let start = class.strip_prefix("Test").filter(|rest| !rest.starts_with(char::is_lowercase));
    start.is_some()
        || ["Test", "Tests", "TestCase", "IT", "Spec"].iter().any(|end| class.ends_with(end))
}

pub fn is_case(path: &str) -> bool {
    language(path) == "java" && is_named_like_tests(stem(path)) && is_test_source(path)
}

/// Of two classes with one name, the tests' own is loaded before the code's, and that before a library's.
pub fn takes_over(path: &str, text: &str) -> bool {
    const FRAMEWORKS: [&str; 7] = [
        "org.junit.",
        "junit.",
        "org.testng.",
        "org.opentest4j.",
        "org.hamcrest.",
        "org.assertj.",
        "kotlin.test.",
    ];
    if language(path) != "java" {
        return false;
    }
    let package = package(text) + ".";
    FRAMEWORKS.iter().any(|framework| package.starts_with(framework))
        || (is_test_source(path) && !(is_case(path) && top_types(text) == [stem(path)]))
}

pub fn canary(path: &str, text: &str) -> Option<String> {
    let tree = parse(path, text).filter(|_| path.ends_with(".java"))?;
    let classes = tree.root().children().filter(|it| it.kind() == "class_declaration");
    let class = classes.max_by_key(|it| field_text(*it, "name") == stem(path))?;
    let (head, body) = text.split_at_checked(class.field("body")?.range().start + 1)?;
    Some(format!("{head} static {{ if (true) throw new Error(); }} {body}"))
}

/// The way from `folder` to the nearest `wrapper` script that has the file which it `needs`.
pub fn find_wrapper(folder: &Folder, wrapper: &str, needs: &str) -> Option<String> {
    let mut folders = folder.upward();
    Some(match folders.position(|it| it.has(wrapper) && it.has(needs))? {
        0 => format!("./{wrapper}"),
        steps => format!("{}{wrapper}", "../".repeat(steps)),
    })
}

/// In a module, `./wrapper` means that of the whole build.
pub fn lead_to_wrapper(folder: &Folder, launch: &mut Launch, wrapper: &str) {
    if let Some(program) =
        launch.words.first_mut().filter(|it| it.strip_prefix("./") == Some(wrapper))
        && let Some(found) = find_wrapper(folder, wrapper, wrapper)
    {
        *program = found;
    }
}

/// `acme.text` for `com.acme.text`.
pub fn without_domain<'n>(place: &str, name: &'n str) -> Option<&'n str> {
    let (domain, rest) = name.split_once('.')?;
    (language(place) == "java" && domain.len() <= 3).then_some(rest)
}

/// Whether a filter such as `com.acme.SlugTest` or `SlugTest.folds` names a class of these files.
pub fn names_class_of(filter: &str, paths: &[&str]) -> bool {
    let mut parts = filter.split(['.', '/', '#', '$']);
    let class = parts.find(|part| part.starts_with(char::is_uppercase));
    paths.iter().any(|path| language(path) == "java" && Some(stem(path)) == class)
}

/// Reads the errors of javac, kotlinc and groovyc from lines that a build tool has let through.
pub fn read_compilers<'o>(errors: impl Iterator<Item = &'o str>, run: &mut TestRun) {
    for (file, message) in errors.filter_map(compile_error) {
        run.add_breakage(cause_of(message), file, message);
        // javac also takes an unknown class or variable before a dot for a package.
        let package = between(message, "package ", " does not exist");
        let package =
            package.filter(|name| name.contains('.') && !name.contains(char::is_uppercase));
        package.inspect(|name| run.add_missing(file, name));
    }
}

/// The two parts of `A.java:[1,2] text`, `A.java:1: error: text` or `file://A.kt:1:2 text`.
fn compile_error(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start().trim_start_matches("file://");
    let (file, rest) = line.split_once(':').filter(|(file, _)| language(file) == "java")?;
    let message = rest.trim_start_matches(|c: char| c.is_ascii_digit() || "[](),: ".contains(c));
    let has_line = rest[..rest.len() - message.len()].contains(|c: char| c.is_ascii_digit());
    let is_error = has_line && !message.starts_with("warning:");
    is_error.then(|| (file, message.trim_start_matches("error: ").trim_end()))
}

/// The parsers have few messages. Nearly all others are about names and types, which code can supply.
fn cause_of(message: &str) -> Cause {
    const STARTS: [&str; 14] = [
        "illegal ",
        "unclosed ",
        "reached end of file",
        "not a statement",
        "invalid method declaration",
        "malformed ",
        "orphaned ",
        "empty character literal",
        "missing return statement",
        "duplicate class",
        "Expecting ",
        "Syntax error",
        "Unexpected ",
        "Unclosed ",
    ];
    const PARTS: [&str; 3] = ["' without '", "should be declared in a file", "is already defined"];
    let is_syntax = STARTS.iter().any(|start| message.starts_with(start))
        || PARTS.iter().any(|part| message.contains(part))
        || message.ends_with(" expected");
    if is_syntax { Cause::Syntax } else { Cause::Missing }
}

/// Gives each result of the form `class::method` its file, and a name that edits leave alone.
pub fn locate_tests(paths: &[String], run: &mut TestRun) {
    let mut sources: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for path in paths.iter().filter(|path| language(path) == "java") {
        sources.entry(stem(path)).or_default().push(path);
    }
    if sources.is_empty() {
        return;
    }
    for (name, test) in std::mem::take(&mut run.tests) {
        let parts = name.split_once("::").filter(|_| test.file.is_empty());
        match parts.and_then(|(class, method)| Some((class, method, source_of(class, &sources)?))) {
            // No such test will ever pass: once the class starts, its methods have the results.
            Some((class, method, file))
                if test.status == Status::Failed && is_whole(class, method) =>
            {
                let place = if file.is_empty() { class } else { file };
                run.add_breakage(
                    Cause::Missing,
                    place,
                    &format!("{class} fails outside its tests"),
                );
            }
            Some((class, method, file)) => {
                let name = format!("{class}::{}", without_types(method));
                run.add_test(&name, TestResult { file: file.into(), ..test });
            }
            None => run.add_test(&name, test),
        }
    }
}

/// Empty if several files could be the class's. Kotlin's folders need not spell the package.
fn source_of<'p>(class: &str, sources: &BTreeMap<&str, Vec<&'p str>>) -> Option<&'p str> {
    let way = class.split('$').next()?.replace('.', "/");
    let namesakes = sources.get(file_name(&way))?;
    let is_exact = |path: &&&str| path.rsplit_once('.').is_some_and(|it| it.0.ends_with(&way));
    let exact: Vec<&str> = namesakes.iter().filter(is_exact).copied().collect();
    Some(match (&exact[..], &namesakes[..]) {
        ([only], _) | ([], [only]) => only,
        _ => "",
    })
}

/// Whether a runner made the name up, for a failure of the whole class.
fn is_whole(class: &str, method: &str) -> bool {
    let method = method.split(" #").next().unwrap_or(method);
    method == class
        || matches!(method, "" | "initializationError" | "executionError" | "classMethod")
}

/// `folds[1]` for `folds(String)[1]`, so that a test may gain a parameter.
fn without_types(method: &str) -> String {
    let shorter = || {
        let (name, rest) = method.split_once(['(', '{'])?;
        let (_, case) = rest.split_once([')', '}'])?;
        let is_signature = !name.ends_with(' ') && !name.contains('[');
        (is_signature && (case.is_empty() || case.starts_with(['[', ' '])))
            .then(|| format!("{name}{case}"))
    };
    shorter().unwrap_or_else(|| method.to_owned())
}
