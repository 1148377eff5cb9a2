//! Rust: `cargo test` and nextest.

use deepwork_sdk::plan::{Package, Words};

use super::adapter::{Ecosystem, after, after_subcommand, between, has_flag, package};
use super::launch::Launch;
use super::layout::Layout;
use crate::files::Folder;
use crate::paths::{covers, file_name, within};
use crate::syntax::manifest::{toml_linter_settings, toml_settings, toml_strings};
use crate::{Cause, ResultSource, Status, TestRun};

const MANIFEST: &str = "Cargo.toml";

/// Cargo has no variable for "the host".
const HOSTS: [&str; 6] = [
    "X86_64_UNKNOWN_LINUX_GNU",
    "X86_64_UNKNOWN_LINUX_MUSL",
    "AARCH64_UNKNOWN_LINUX_GNU",
    "AARCH64_UNKNOWN_LINUX_MUSL",
    "X86_64_APPLE_DARWIN",
    "AARCH64_APPLE_DARWIN",
];

pub struct Cargo;

impl Ecosystem for Cargo {
    fn name(&self) -> &'static str {
        "cargo"
    }

    fn layout(&self) -> Layout {
        Layout {
            languages: &["rs"],
            manifests: &["cargo.toml"],
            locks: &[("cargo.lock", MANIFEST)],
            runner_config: &["nextest.toml", ".cargo/"],
            build: &["build.rs"],
            ..Layout::EMPTY
        }
    }

    fn detect(&self, folder: &Folder) -> Option<Package> {
        folder.has(MANIFEST).then_some(())?;
        let all = if is_workspace(folder) { " --workspace" } else { "" };
        package([
            "cargo fetch",
            &format!("cargo test{all}"),
            &format!("cargo clippy{all} --all-targets"),
        ])
    }

    /// Cargo refuses a crate under a workspace that neither has nor excludes it.
    fn includes(&self, outer: &Folder, inner: &Folder) -> bool {
        let list = |key| toml_strings(&outer.text(MANIFEST), &["workspace", key]);
        let path = within(outer.path, inner.path).unwrap_or_default();
        let is_excluded =
            covers(&list("exclude"), path) && !list("members").iter().any(|it| it == path);
        is_workspace(outer) && !is_workspace(inner) && !is_excluded
    }

    fn package_name(&self, folder: &Folder) -> Option<String> {
        let name = |table| toml_strings(&folder.text(MANIFEST), &[table, "name"]).pop();
        name("lib").or_else(|| name("package"))
    }

    fn runner(&self, words: &[String]) -> Option<usize> {
        after(words, &["nextest"]).or_else(|| after_subcommand(words, "cargo", &["test"]))
    }

    fn selects_tests(&self, words: &[String]) -> bool {
        const WITH_VALUE: [&str; 7] =
            ["--test", "-p", "--package", "--features", "-F", "--bin", "--manifest-path"];
        let Some(start) = after_subcommand(words, "cargo", &["test", "run"]) else { return false };
        let is_filter =
            |pair: &[String]| !pair[1].starts_with('-') && !WITH_VALUE.contains(&&*pair[0]);
        has_flag(words, &["-E", "--skip"]) || words[start - 1..].windows(2).any(is_filter)
    }

    fn without_targets(&self, words: &[String], new: &[&str]) -> Option<Words> {
        const TARGETS: [&str; 7] =
            ["--test", "--tests", "--lib", "--doc", "--bin", "--bins", "--all-targets"];
        after(words, &["cargo"])?;
        let is_new = |name: &str| {
            let ends = [format!("tests/{name}.rs"), format!("tests/{name}/main.rs")];
            new.iter().any(|path| ends.iter().any(|end| path.ends_with(end)))
        };
        let (mut kept, mut rest) = (Vec::new(), words);
        while let [word, more @ ..] = rest {
            rest = more;
            match (word.strip_prefix("--test"), more.first()) {
                (Some(""), Some(name)) if is_new(name) => rest = &more[1..],
                (Some(name), _) if name.strip_prefix('=').is_some_and(is_new) => {}
                _ => kept.push(word.clone()),
            }
        }
        let has_target = kept.len() == words.len() || has_flag(&kept, &TARGETS);
        Some(Words(if has_target { kept } else { Vec::new() }))
    }

    fn reporters(&self) -> &'static [(&'static str, &'static str)] {
        &[("libtest.sh", include_str!("../../reporters/libtest.sh"))]
    }

    fn instrument(&self, _: &Folder, launch: &mut Launch) {
        // Cargo splits its runner at white space and knows no quotes.
        if !launch.exchange.contains(char::is_whitespace) {
            let runner = format!("sh {}/libtest.sh", launch.exchange);
            HOSTS
                .iter()
                .for_each(|host| launch.set(&format!("CARGO_TARGET_{host}_RUNNER"), &runner));
        }
        run_every_target(&mut launch.words);
    }

    fn read(&self, output: &str, run: &mut TestRun) {
        read_libtest(output, run);
        let lines: Vec<&str> = output.lines().collect();
        if !run.succeeded() && lines.iter().any(|it| it.starts_with("error: could not compile `")) {
            read_rustc(&lines, run);
        }
    }

    /// A target without the harness has a `main` of its own.
    fn stand_in(&self, _: &str, text: &str) -> Option<String> {
        let main = if text.contains("fn main(") { "\nfn main() {}\n" } else { "" };
        Some(format!("//! Held-out tests.\n{main}"))
    }

    fn expects(&self, text: &str) -> ResultSource {
        if text.contains("#[test]") { ResultSource::Counts } else { ResultSource::ExitStatus }
    }

    fn runner_settings(&self, path: &str, text: &str) -> Vec<String> {
        if file_name(path) != MANIFEST {
            return Vec::new();
        }
        toml_settings(text, |path| match path {
            ["profile", "test", ..] | ["test", _, "path" | "required-features"] => true,
            ["package" | "lib", key] | ["bin" | "test" | "example", _, key] => {
                matches!(*key, "harness" | "test" | "doctest" | "autotests")
            }
            _ => false,
        })
    }

    fn linter_settings(&self, path: &str, text: &str) -> Vec<String> {
        if file_name(path) == MANIFEST { toml_linter_settings(text) } else { Vec::new() }
    }
}

fn is_workspace(folder: &Folder) -> bool {
    folder.text(MANIFEST).lines().any(|line| line.trim_start().starts_with("[workspace"))
}

/// Cargo stops at the first executable that fails, and names no doctest when quiet.
fn run_every_target(words: &mut Vec<String>) {
    let Some(cargo) = words.iter().position(|word| file_name(word) == "cargo") else { return };
    let end = words.iter().skip(cargo).position(|word| word == "--");
    let mut theirs = words.split_off(end.map_or(words.len(), |end| cargo + end));
    let own = &words[cargo..];
    let runs_tests = own.iter().any(|word| word == "test" || word == "nextest");
    let decided = own.iter().any(|word| word.ends_with("fail-fast") || word.contains("max-fail"));
    if runs_tests {
        words.retain(|word| word != "-q" && word != "--quiet");
        words.extend((!decided).then(|| "--no-fail-fast".to_owned()));
    }
    words.append(&mut theirs);
}

/// Errors about names and types have a code, but for a few. Those of the parser have none.
fn read_rustc(lines: &[&str], run: &mut TestRun) {
    const UNCODED: [&str; 3] = ["error: cannot find ", "error: couldn't read ", "is private"];
    const UNTERMINATED: &str = "]: unterminated ";
    for (index, error) in lines.iter().enumerate().filter(|(_, it)| it.starts_with("error")) {
        let below = |count: usize| lines.get(index + count).map_or("", |line| line.trim_start());
        let Some(place) = below(1).strip_prefix("--> ") else { continue };
        let coded = error.starts_with("error[E") && !error.contains(UNTERMINATED);
        let missing = coded || UNCODED.iter().any(|mark| error.contains(mark));
        let cause = if missing { Cause::Missing } else { Cause::Syntax };
        let file = place.split(':').next().unwrap_or(place);
        run.add_breakage(cause, file, error);
        let source = below(3).split_once('|').map_or("", |(_, source)| source.trim_start());
        missing_crate(error, source).inspect(|name| run.add_missing(file, name));
    }
}

/// The crate that an import starts with, if the error is about that. What the code will bring is
/// imported through a path such as `crate::name`, or is a type and has a capital.
fn missing_crate<'t>(error: &'t str, source: &str) -> Option<&'t str> {
    let name = between(error, "`", "`")?;
    let is_import = error.contains("unresolved import `")
        || error.contains("can't find crate for `")
        || (error.starts_with("error[E0433]") && source.starts_with(&format!("use {name}::")));
    (is_import && !name.contains(|c: char| c == ':' || c.is_uppercase())).then_some(name)
}

/// Doctests, and all tests where the reporter is not in use.
fn read_libtest(output: &str, run: &mut TestRun) {
    let reported = run.has_runner();
    let (mut announced, mut seen) = (0_usize, 0);
    let (mut starts, mut summaries) = (0, 0);
    for line in output.lines() {
        if let Some(count) = announcement(line) {
            announced = announced.saturating_add(count);
            starts += 1;
        } else if line.starts_with("test result: ") {
            summaries += 1;
        } else if let Some((name, status)) = result(line).filter(|_| starts > 0) {
            seen += 1;
            match doctest(name) {
                Some((file, name)) => run.add(name, file, status),
                None if reported => {}
                None => run.add(name, "", status),
            }
        }
    }
    if starts > 0 && !reported && (seen > 0 || announced == 0) {
        run.source = ResultSource::Output;
        if seen != announced || summaries != starts {
            run.cut_short("cargo test");
        }
    }
}

/// The number in `running 3 tests`.
fn announcement(line: &str) -> Option<usize> {
    let (count, noun) = line.strip_prefix("running ")?.split_once(' ')?;
    count.parse().ok().filter(|_| matches!(noun, "test" | "tests"))
}

fn result(line: &str) -> Option<(&str, Status)> {
    let (name, outcome) = line.strip_prefix("test ")?.split_once(" ... ")?;
    let status = match outcome.split([' ', ',']).next()? {
        "ok" => Status::Passed,
        "FAILED" => Status::Failed,
        "ignored" => Status::Skipped,
        _ => return None,
    };
    Some((name.trim_end_matches(" - should panic"), status))
}

/// The file and the name of `src/lib.rs - slug (line 3)`, without the line, which edits move.
fn doctest(name: &str) -> Option<(&str, &str)> {
    let (name, _) = name.split_once("(line ")?;
    Some((name.split_once(" - ")?.0, name.trim_end()))
}
