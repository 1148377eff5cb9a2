//! Has the commit under test configured and built before `ctest` runs.

use serde_json::Value;

use super::script::MANIFEST;
use super::settings::Settings;
use crate::ecosystems::Launch;
use crate::files::Folder;
use crate::paths::{join, within};

const CACHE: &str = "CMakeCache.txt";

/// The variable of that name counts only for a new build tree.
const EXPORT: &str = "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON";

/// Make would take a missing number for no limit.
const JOBS: &str = "4";

/// Where to build. A project may keep scripts of its own in `build`.
pub fn default_tree(folder: &Folder) -> &'static str {
    let is_taken = folder.paths().any(|path| within("build", path).is_some());
    if is_taken { "cmake-build" } else { "build" }
}

pub fn configure(tree: &str, settings: &Settings) -> Vec<String> {
    // Many projects default to a release build, in which `assert` checks nothing.
    let start = words(&["cmake", "-S", ".", "-B", tree, "-DCMAKE_BUILD_TYPE=Debug"]);
    start.into_iter().chain(settings.switches.iter().map(|name| format!("-D{name}=ON"))).collect()
}

pub fn add_steps(folder: &Folder, launch: &mut Launch) {
    let steps = match (value(&launch.words, "--preset"), value(&launch.words, "--test-dir")) {
        (Some(preset), _) => for_preset(folder, preset),
        (None, Some(tests)) => for_tests_in(folder, tests),
        (None, None) if folder.has(MANIFEST) && folder.read(CACHE).is_none() => {
            launch.words.extend(words(&["--test-dir", default_tree(folder)]));
            for_tests_in(folder, default_tree(folder))
        }
        (None, None) => for_tests_in(folder, "."),
    };
    launch.steps.extend(steps.into_iter().map(|words| {
        let mut step = Launch { words, ..Launch::default() };
        // A test that does not compile must not hide the others.
        step.set("MAKEFLAGS", "-k");
        step.set("LANGUAGE", "en");
        step.set("CMAKE_EXPORT_COMPILE_COMMANDS", "ON");
        step
    }));
}

fn for_tests_in(folder: &Folder, tests: &str) -> Vec<Vec<String>> {
    // A build tree mirrors the sources, and the tests may be in one of its subfolders.
    let splits = tests.match_indices('/').map(|(at, _)| (&tests[..at], &tests[at..]));
    let mut splits = splits.chain([(tests, "")]).filter(|(tree, _)| !tree.is_empty());
    let cached =
        splits.clone().find_map(|(tree, _)| Some((tree, folder.read(&join(tree, CACHE))?)));
    if let Some((tree, cache)) = cached {
        let mut build = build(tree);
        if cache.contains("CMAKE_GENERATOR:INTERNAL=Ninja") {
            build.extend(words(&["--", "-k", "0"]));
        }
        // Set-up has chosen the options, and has downloaded what is needed.
        return vec![
            words(&["cmake", "-DFETCHCONTENT_FULLY_DISCONNECTED=ON", EXPORT, tree]),
            build,
        ];
    }
    let fresh = splits.find(|(_, rest)| folder.has(MANIFEST) && folder.has(&join(rest, MANIFEST)));
    fresh.map_or(Vec::new(), |(tree, _)| vec![configure(tree, &Settings::of(folder)), build(tree)])
}

/// A test preset is built by the build preset that has the same configure preset.
fn for_preset(folder: &Folder, name: &str) -> Vec<Vec<String>> {
    let file = Presets::of(folder);
    let configured = file.configuring("testPresets", name);
    let fits =
        |preset: &&Value| preset["configurePreset"] == configured && preset["hidden"] != true;
    let built = file.all("buildPresets").find(fits).and_then(|preset| preset["name"].as_str());
    built.map_or(Vec::new(), |built| {
        let configure = ["cmake", "--preset", configured, "-DFETCHCONTENT_UPDATES_DISCONNECTED=ON"];
        vec![words(&configure), words(&["cmake", "--build", "--preset", built])]
    })
}

/// Where a `step` that builds may have its tree. Of the presets' ones, any may be inherited.
pub fn trees(folder: &Folder, step: &Launch) -> Vec<String> {
    let Some(name) = value(&step.words, "--preset") else {
        return Vec::from_iter(value(&step.words, "--build").map(String::from));
    };
    let file = Presets::of(folder);
    let configured = file.configuring("buildPresets", name);
    let trees = file.all("configurePresets").filter_map(|preset| preset["binaryDir"].as_str());
    trees.map(|it| it.replace("${sourceDir}", ".").replace("${presetName}", configured)).collect()
}

struct Presets(Value);

impl Presets {
    fn of(folder: &Folder) -> Self {
        Self(serde_json::from_str(&folder.text("CMakePresets.json")).unwrap_or_default())
    }

    fn all(&self, kind: &str) -> impl Iterator<Item = &Value> + use<'_> {
        self.0[kind].as_array().into_iter().flatten()
    }

    /// The name of the configure preset that goes with this one.
    fn configuring<'p>(&'p self, kind: &str, name: &'p str) -> &'p str {
        let own = self.all(kind).find(|preset| preset["name"] == name);
        own.and_then(|preset| preset["configurePreset"].as_str()).unwrap_or(name)
    }
}

fn build(tree: &str) -> Vec<String> {
    words(&["cmake", "--build", tree, "--parallel", JOBS])
}

fn value<'w>(words: &'w [String], flag: &str) -> Option<&'w str> {
    let joined = words.iter().find_map(|word| word.strip_prefix(flag)?.strip_prefix('='));
    joined.or_else(|| words.windows(2).find(|pair| pair[0] == flag).map(|pair| &*pair[1]))
}

fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}
