//! JavaScript and TypeScript: npm, pnpm and Yarn, with node:test, Jest, Vitest and Mocha.
//!
//! `detect` finds a package's commands, with the help of `workspace`, which reads the manifests.
//! `source` knows the tests' own text.

mod detect;
mod source;
mod workspace;

use deepwork_sdk::plan::{Package, Words};
use serde_json::Value;

use super::adapter::{Ecosystem, after, after_subcommand, between, has_flag};
use super::launch::Launch;
use super::layout::Layout;
use crate::ResultSource;
use crate::files::Folder;
use crate::paths::{TEST_FOLDERS, above, file_name, parent};
use crate::syntax::manifest::names_linter;
use crate::syntax::tests::declared;
use workspace::{
    MANIFEST, PNPM_WORKSPACE, has_member, manifest, only_delegates, package_manager, test_script,
    tests_members,
};

pub struct Node;

impl Ecosystem for Node {
    fn name(&self) -> &'static str {
        "node"
    }

    fn layout(&self) -> Layout {
        Layout {
            languages: &["js"],
            manifests: &[MANIFEST, PNPM_WORKSPACE],
            locks: &[
                ("package-lock.json", MANIFEST),
                ("npm-shrinkwrap.json", MANIFEST),
                ("pnpm-lock.yaml", MANIFEST),
                ("yarn.lock", MANIFEST),
                ("bun.lock", MANIFEST),
            ],
            runner_config: &[
                "jest.config.*",
                "jest.setup.*",
                "vitest.config.*",
                "vitest.setup.*",
                "vitest.workspace.*",
                ".mocharc*",
                ".npmrc",
                "node.config.json",
                "node_modules/",
            ],
            support: &["__tests__/", "__mocks__/", "__fixtures__/", "__snapshots__/"],
            build: &["tsconfig.*"],
        }
    }

    fn detect(&self, folder: &Folder) -> Option<Package> {
        detect::detect(folder)
    }

    fn guess<'p>(&self, top: &Folder, path: &'p str) -> Option<(&'p str, Words)> {
        let holder = top
            .at(parent(path))
            .upward()
            .find(|it| it.has(MANIFEST))
            .map(|it| &path[..it.path.len()]);
        let root = holder.or(above(path, &TEST_FOLDERS)).unwrap_or(parent(path));
        source::is_built_in(&top.text(path)).then_some((root, "node --test".parse().ok()?))
    }

    /// A root that builds first, or has a task runner do so, tests members that may fail alone.
    fn includes(&self, outer: &Folder, inner: &Folder) -> bool {
        let script = test_script(outer);
        script.split("&&").any(tests_members)
            && !only_delegates(&script)
            && has_member(outer, inner)
    }

    fn is_member(&self, folder: &Folder) -> bool {
        folder.ancestors().any(|outer| has_member(&outer, folder))
    }

    /// Yarn and pnpm copy a `file:` dependency, and npm does if it is told to.
    fn copied_by_set_up(&self, folder: &Folder) -> Vec<String> {
        let own = manifest(folder);
        let tables = own
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| key.to_lowercase().ends_with("dependencies"));
        let sources = tables.filter_map(|(_, table)| table.as_object()).flat_map(|it| it.values());
        let paths = sources.filter_map(Value::as_str).filter_map(|source| {
            source.strip_prefix("file:").or(Some(source).filter(|it| it.starts_with('.')))
        });
        let mut paths: Vec<String> = paths.map(str::to_owned).collect();
        let copies = |it: Folder| {
            package_manager(&it).0 != "npm" || it.text(".npmrc").contains("install-links")
        };
        paths.retain(|path| path.ends_with("gz") || folder.upward().any(copies));
        // pnpm can be told to copy a workspace's members too.
        let injects = !own["dependenciesMeta"].is_null()
            || folder.text(PNPM_WORKSPACE).contains("injectWorkspacePackages");
        paths.extend(injects.then(|| "../".repeat(folder.ancestors().count())));
        paths
    }

    fn package_name(&self, folder: &Folder) -> Option<String> {
        manifest(folder)["name"].as_str().map(str::to_owned)
    }

    fn runner(&self, words: &[String]) -> Option<usize> {
        after(words, &["jest", "vitest", "mocha"])
            .or_else(|| after_subcommand(words, "node", &["--test"]))
            .or_else(|| after_subcommand(words, "react-scripts", &["test"]))
    }

    fn selects_tests(&self, words: &[String]) -> bool {
        const FLAGS: [&str; 8] = [
            "-t",
            "-g",
            "--grep",
            "--fgrep",
            "--test-only",
            "--testNamePattern",
            "--test-name-pattern",
            "--test-skip-pattern",
        ];
        has_flag(words, &FLAGS) || after_subcommand(words, "mocha", &["-f"]).is_some()
    }

    fn reporters(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("node.cjs", include_str!("../../../reporters/node.cjs")),
            ("node-imports.cjs", include_str!("../../../reporters/node-imports.cjs")),
        ]
    }

    fn instrument(&self, _: &Folder, launch: &mut Launch) {
        let script = format!("\"{}/node.cjs\"", launch.exchange);
        let reporters = format!("--test-reporter={script} --test-reporter=spec");
        let destinations =
            " --test-reporter-destination=stdout".repeat(2 + usize::from(launch.is_retry));
        launch.prepend(
            "NODE_OPTIONS",
            &format!("--require={script} {reporters}{destinations}"),
            " ",
        );
    }

    fn lint_past_failures(&self, folder: &Folder, words: &[String]) -> Option<(&str, String)> {
        words.first().filter(|program| matches!(program.as_str(), "npm" | "pnpm" | "yarn"))?;
        let (mut manifest, mut differs) = (manifest(folder), false);
        for (name, script) in manifest.get_mut("scripts")?.as_object_mut()? {
            let steps = script.as_str().filter(|it| names_linter(name) && it.contains("&&"));
            if let Some(steps) = steps {
                (*script, differs) = (steps.replace("&&", ";").into(), true);
            }
        }
        differs.then(|| (MANIFEST, format!("{manifest:#}\n")))
    }

    /// Node refuses to start if the command names a reporter of its own with no destination.
    fn wants_retry(&self, output: &str) -> bool {
        output.contains("must match the number of specified '--test-reporter-destination'")
    }

    fn missing_package<'m>(&self, error: &'m str) -> Option<&'m str> {
        let name = between(error, "Cannot find module '", "'")
            .or_else(|| between(error, "Cannot find package '", "'"))
            .or_else(|| between(error, "Failed to resolve import \"", "\""))?;
        let is_alias = name.starts_with("@/") || name.starts_with(['.', '/', '#', '~', '$']);
        (!is_alias).then_some(name)
    }

    /// Node refuses a missing file, and Jest and Vitest an empty one.
    fn stand_in(&self, path: &str, text: &str) -> Option<String> {
        (source::is_built_in(text) || declared(path, text).is_empty()).then(String::new)
    }

    fn expects(&self, text: &str) -> ResultSource {
        if source::is_built_in(text) { ResultSource::Reporter } else { ResultSource::ExitStatus }
    }

    fn runner_settings(&self, path: &str, text: &str) -> Vec<String> {
        settings(path, text, |keys| match keys {
            ["scripts", name] => name.replace("latest", "").contains("test"),
            _ => matches!(keys, ["jest" | "vitest" | "mocha" | "ava"]),
        })
    }

    fn linter_settings(&self, path: &str, text: &str) -> Vec<String> {
        settings(path, text, |keys| keys.iter().any(|key| names_linter(key)))
    }
}

fn settings(path: &str, text: &str, wanted: fn(&[&str]) -> bool) -> Vec<String> {
    if file_name(path) != MANIFEST {
        return Vec::new();
    }
    let manifest: Value = serde_json::from_str(text).unwrap_or_default();
    let scripts = manifest["scripts"].as_object().into_iter().flatten();
    let config = manifest.as_object().into_iter().flatten();
    scripts
        .filter(|(name, _)| wanted(&["scripts", name]))
        .chain(config.filter(|(key, _)| wanted(&[key])))
        .map(|(key, value)| format!("{key} = {value}"))
        .collect()
}
