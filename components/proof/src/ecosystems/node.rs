//! JavaScript and TypeScript: npm, pnpm and Yarn, with node:test, Jest, Vitest and Mocha.

use deepwork_sdk::plan::Package;
use serde_json::Value;

use super::adapter::{Ecosystem, after, after_subcommand, between, has_flag, package};
use super::launch::Launch;
use super::layout::Layout;
use crate::ResultSource;
use crate::files::Folder;
use crate::paths::{covers, file_name, within};
use crate::syntax::manifest::names_linter;

const MANIFEST: &str = "package.json";
const PNPM_WORKSPACE: &str = "pnpm-workspace.yaml";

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

    /// A workspace's members are installed from its root, with the root's package manager.
    fn detect(&self, folder: &Folder) -> Option<Package> {
        let own = manifest(folder);
        own.as_object()?;
        let root = folder.ancestors().find(|outer| has_member(outer, folder));
        let (tool, install) = package_manager(root.as_ref().unwrap_or(folder));
        let keys = ["dependencies", "devDependencies", "optionalDependencies", "workspaces"];
        let installs = keys.iter().any(|key| !own[key].is_null()) || folder.has(PNPM_WORKSPACE);
        let script = |name: &str| match own["scripts"][name].as_str() {
            Some(script) if !script.contains("no test specified") => format!("{tool} run {name}"),
            _ => String::new(),
        };
        let setup =
            if installs && root.is_none() { format!("{tool} {install}") } else { String::new() };
        // Each member is then judged alone, so that an old failure in one hides nothing of the next.
        let suite =
            if only_delegates(&test_script(folder)) { String::new() } else { script("test") };
        package([&setup, &suite, &script("lint")])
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
        let (own, around) =
            (manifest(folder), || std::iter::once(*folder).chain(folder.ancestors()));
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
        paths.retain(|path| path.ends_with("gz") || around().any(copies));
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
            ("node.cjs", include_str!("../../reporters/node.cjs")),
            ("node-imports.cjs", include_str!("../../reporters/node-imports.cjs")),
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

    fn declared<'t>(&self, _: &str, text: &'t str) -> Vec<&'t str> {
        uncommented(text).filter_map(title).collect()
    }

    fn expects(&self, text: &str) -> ResultSource {
        let imports = text.contains("'node:test'") || text.contains("\"node:test\"");
        if imports { ResultSource::Reporter } else { ResultSource::ExitStatus }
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

fn manifest(folder: &Folder) -> Value {
    serde_json::from_str(&folder.text(MANIFEST)).unwrap_or_default()
}

fn test_script(folder: &Folder) -> String {
    manifest(folder)["scripts"]["test"].as_str().unwrap_or_default().to_owned()
}

/// Whether one step of a script runs the `test` script of every member.
fn tests_members(step: &str) -> bool {
    const ALL: [&str; 6] = ["--workspaces", "-ws", "--ws", "workspaces", "-r", "--recursive"];
    const SOME: [&str; 7] =
        ["--filter", "-F", "--scope", "--projects", "--exclude", "--since", "affected"];
    let words: Vec<String> = step.split_whitespace().map(str::to_owned).collect();
    let fans_out = after(&words, &["turbo", "lerna", "nx"]).is_some()
        || ["npm", "pnpm", "yarn"]
            .iter()
            .any(|tool| after_subcommand(&words, tool, &ALL).is_some());
    fans_out
        && words.iter().any(|word| word == "test" || word.ends_with("=test"))
        && !has_flag(&words, &SOME)
}

fn only_delegates(script: &str) -> bool {
    tests_members(script)
        && !["&", ";", "|", "turbo", "nx "].iter().any(|more| script.contains(more))
}

/// The program, and its arguments that install.
fn package_manager(folder: &Folder) -> (&'static str, &'static str) {
    let manifest = manifest(folder);
    let named = manifest["packageManager"].as_str().unwrap_or_default();
    if folder.has("pnpm-lock.yaml") || folder.has(PNPM_WORKSPACE) || named.starts_with("pnpm") {
        ("pnpm", "install")
    } else if folder.has("yarn.lock") || named.starts_with("yarn") {
        ("yarn", "install")
    } else {
        // `npm ci` refuses a dependency that a ticket has added to the manifest alone.
        ("npm", "install --no-save --no-audit --no-fund")
    }
}

fn has_member(root: &Folder, folder: &Folder) -> bool {
    let (manifest, yaml) = (manifest(root), root.text(PNPM_WORKSPACE));
    let lists = [&manifest["workspaces"], &manifest["workspaces"]["packages"]];
    let listed = lists.into_iter().filter_map(Value::as_array).flatten().filter_map(Value::as_str);
    let globs: Vec<&str> = listed.chain(pnpm_members(&yaml)).collect();
    let path = within(root.path, folder.path).unwrap_or_default();
    // A folder inside a member is no member.
    let matches = |glob: &str| {
        covers(
            &[format!("{}/{MANIFEST}", glob.trim_end_matches('/'))],
            &format!("{path}/{MANIFEST}"),
        )
    };
    globs.iter().copied().any(matches)
        && !globs.iter().filter_map(|glob| glob.strip_prefix('!')).any(matches)
}

/// The list under the key `packages`, in either of YAML's two forms.
fn pnpm_members(yaml: &str) -> impl Iterator<Item = &str> {
    let mut lines = yaml.lines().skip_while(|line| !line.starts_with("packages:"));
    let first = lines.next().and_then(|line| line.strip_prefix("packages:"));
    let rest = lines.take_while(|line| !line.starts_with(char::is_alphabetic));
    let items = first
        .into_iter()
        .chain(rest)
        .flat_map(|line| line.split('#').take(1))
        .flat_map(|line| line.split(','));
    items.map(|item| item.trim_matches(|c: char| c.is_whitespace() || "-[]'\"".contains(c)))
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

fn uncommented(text: &str) -> impl Iterator<Item = &str> {
    let mut in_comment = false;
    text.lines().map(str::trim).filter(move |line| {
        let hidden = in_comment || line.starts_with("/*");
        in_comment = hidden && !line.contains("*/");
        !hidden
    })
}

/// The title in `test("title", …)` or `it('title', …)`.
fn title(line: &str) -> Option<&str> {
    let call = line.strip_prefix("test(").or_else(|| line.strip_prefix("it("))?;
    let quote = call.chars().next().filter(|quote| matches!(quote, '"' | '\''))?;
    let (title, rest) = call[1..].split_once(quote)?;
    let plain = !title.is_empty() && title.split(' ').all(|word| !word.is_empty());
    (plain && rest.starts_with(',') && !title.contains('\\')).then_some(title)
}
