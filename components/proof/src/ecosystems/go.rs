//! Go: `go test`.

use deepwork_sdk::plan::{Package, Words};

use super::adapter::{Ecosystem, after_subcommand, between, has_flag, package};
use super::launch::Launch;
use super::layout::Layout;
use crate::files::Folder;
use crate::formats::errors::cause_of;
use crate::paths::parent;
use crate::{Cause, ResultSource, TestRun};

pub struct Go;

impl Ecosystem for Go {
    fn name(&self) -> &'static str {
        "go"
    }

    fn layout(&self) -> Layout {
        Layout {
            languages: &["go"],
            manifests: &["go.mod", "go.work"],
            locks: &[("go.sum", "go.mod"), ("go.work.sum", "go.work")],
            ..Layout::EMPTY
        }
    }

    fn detect(&self, folder: &Folder) -> Option<Package> {
        // A module that only pins tools has no package to test or to vet.
        let is_built =
            |path: &str| path.ends_with(".go") && !folder.text(path).contains("//go:build tools");
        let has_code = folder.path.is_empty() || folder.paths().any(is_built);
        package(["go mod download", "go test ./...", "go vet ./..."])
            .filter(|_| folder.has("go.mod") && has_code)
    }

    fn package_name(&self, folder: &Folder) -> Option<String> {
        Some(between(&folder.text("go.mod"), "module ", "\n")?.trim().to_owned())
    }

    fn runner(&self, words: &[String]) -> Option<usize> {
        after_subcommand(words, "go", &["test"])
    }

    fn selects_tests(&self, words: &[String]) -> bool {
        has_flag(words, &["-run", "-skip"])
    }

    fn reporters(&self) -> &'static [(&'static str, &'static str)] {
        &[("go.sh", include_str!("../../reporters/go.sh"))]
    }

    fn instrument(&self, _: &Folder, launch: &mut Launch) {
        if !launch.exchange.contains(char::is_whitespace) {
            launch.prepend("GOFLAGS", &format!("'-exec=sh {}/go.sh'", launch.exchange), " ");
        }
    }

    fn read(&self, output: &str, run: &mut TestRun) {
        let did_not_build = |line: &str| {
            line.starts_with("FAIL")
                && (line.ends_with("[build failed]") || line.ends_with("[setup failed]"))
        };
        if run.succeeded() || !output.lines().any(did_not_build) {
            return;
        }
        for (file, message) in errors(output) {
            let parser = message.starts_with("expected ") || message.contains("not terminated");
            let cause = if parser { Cause::Syntax } else { cause_of(message) };
            run.add_breakage(cause, file, message);
        }
    }

    fn missing_package<'m>(&self, error: &'m str) -> Option<&'m str> {
        between(error, "no required module provides package ", ";")
    }

    fn list_imports(&self, _: &Folder, _: &Launch, place: &str) -> Option<Words> {
        let package = place.ends_with(".go").then(|| format!("./{}", parent(place)))?;
        let errors = "{{with .Error}}{{.}}{{end}}";
        let words = ["go", "list", "-e", "-test", "-deps", "-f", errors, &package];
        Some(Words(words.map(String::from).into()))
    }

    fn read_imports(&self, _: &Folder, _: &str, output: &str, run: &mut TestRun) {
        for (file, message) in errors(output) {
            self.missing_package(message).inspect(|name| run.add_missing(file, name));
        }
    }

    fn stand_in(&self, _: &str, text: &str) -> Option<String> {
        text.lines().find(|line| line.starts_with("package ")).map(|line| format!("{line}\n"))
    }

    fn takes_over(&self, path: &str, text: &str) -> bool {
        path.ends_with("_test.go") && text.contains("func TestMain(")
    }

    fn expects(&self, text: &str) -> ResultSource {
        if text.contains("*testing.T)") { ResultSource::Counts } else { ResultSource::ExitStatus }
    }
}

/// The file and the message of each line such as `./a.go:4:2: message`.
fn errors(output: &str) -> impl Iterator<Item = (&str, &str)> {
    output.lines().filter(|line| !line.starts_with(' ')).filter_map(|line| {
        let (file, rest) = line.split_at(line.find(".go:")? + ".go".len());
        Some((file.trim_start_matches("./"), rest.split_once(": ")?.1))
    })
}
