//! The files of a project that say what to download, and from where.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use git2::{TreeWalkMode, TreeWalkResult};
use regex::Regex;
use walkdir::{DirEntry, WalkDir};

use super::fetcher::{Fetcher, Files};
use super::{cargo, npm, pip, uv};
use crate::policy::HostPattern;
use crate::text::pattern;

const FILE_LIMIT: u64 = 64 << 20;

/// These can name programs to start and servers to send a token to.
const SETTINGS: &[&str] = &[
    ".cargo/config",
    ".cargo/config.toml",
    "rust-toolchain",
    "rust-toolchain.toml",
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    ".python-version",
    "uv.toml",
];
const OTHER_LOCKS: &[&str] =
    &["pnpm-lock.yaml", "yarn.lock", "poetry.lock", "requirements.txt", "Gemfile.lock"];
/// These also name trackers and home pages, which set-up has no business with.
const BUILD_FILES: &[&str] = &[
    "pom.xml",
    "maven-wrapper.properties",
    "build.gradle",
    "build.gradle.kts",
    "settings.gradle",
    "settings.gradle.kts",
    "gradle-wrapper.properties",
    "Gemfile",
];
/// Where those name a registry.
static IN_BUILD_FILE: LazyLock<Regex> = LazyLock::new(|| {
    let maven = r"<repositories>.*?</repositories>|<pluginRepositories>.*?</pluginRepositories>";
    pattern(&format!(
        r"(?s){maven}|\bmaven\s*(\([^)]*|\{{[^}}]*)|\b(distributionUrl|source )[^\n]*"
    ))
});

pub const FETCHERS: &[Fetcher] = &[cargo::FETCHER, npm::FETCHER, pip::FETCHER, uv::FETCHER];

/// What is known of the user's own commit, from the last set-up in a trusted checkout.
#[derive(Debug, Default)]
pub struct UsersCommit {
    pub files: Files,
    pub hosts: Vec<HostPattern>,
    /// Whether the trusted caches hold all that its manifests name.
    pub is_fetched: bool,
}

/// No link is followed. Of Rust's sources, Cargo needs only the names.
pub fn files_in(root: &Path) -> Files {
    let is_source = |entry: &DirEntry| {
        let is_installed = || {
            ["node_modules", ".git"].iter().any(|name| entry.file_name() == *name)
                || ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|it| entry.path().join(it).exists())
        };
        !entry.file_type().is_dir() || !is_installed()
    };
    let read = |entry: DirEntry| {
        let path = entry.path().strip_prefix(root).ok()?.to_owned();
        if path.extension().is_some_and(|extension| extension == "rs") {
            return Some((path, String::new()));
        }
        is_named(&path).then_some(())?;
        entry.metadata().ok().filter(|stat| stat.len() <= FILE_LIMIT)?;
        Some((path, fs::read_to_string(entry.path()).ok()?))
    };
    let entries = WalkDir::new(root).min_depth(1).into_iter().filter_entry(is_source).flatten();
    Files(entries.filter(|entry| entry.file_type().is_file()).filter_map(read).collect())
}

/// The same of the commit that is checked out at `folder`, but for Rust's sources.
pub fn committed_files(folder: &Path) -> Result<Files, git2::Error> {
    let (repository, mut files) = (git2::Repository::discover(folder)?, Files::default());
    repository.head()?.peel_to_tree()?.walk(TreeWalkMode::PreOrder, |parent, entry| {
        let path = Path::new(parent).join(&*String::from_utf8_lossy(entry.name_bytes()));
        if is_named(&path)
            && let Ok(blob) = repository.find_blob(entry.id())
        {
            files.0.insert(path, String::from_utf8_lossy(blob.content()).into_owned());
        }
        TreeWalkResult::Ok
    })?;
    Ok(files)
}

/// The registries that the settings and the lock files name.
pub fn hosts_in(files: &Files) -> Vec<HostPattern> {
    let locks = FETCHERS.iter().flat_map(|tool| tool.locks).chain(OTHER_LOCKS);
    let names: Vec<_> = SETTINGS.iter().chain(locks).copied().collect();
    let tools = files
        .named(&["pyproject.toml"])
        .filter_map(|(_, text)| Some(text.parse::<toml::Table>().ok()?.get("tool")?.to_string()));
    let builds = files.named(BUILD_FILES).map(|(_, text)| {
        IN_BUILD_FILE.find_iter(&text).map(|it| it.as_str().replace("\\:", ":") + "\n").collect()
    });
    let texts = files.named(&names).map(|(_, text)| text).chain(tools).chain(builds);
    let mut hosts: Vec<_> = texts.flat_map(|text| HostPattern::in_urls(&text)).collect();
    hosts.sort();
    hosts.dedup();
    hosts
}

fn is_named(path: &Path) -> bool {
    let tools = FETCHERS.iter().flat_map(|tool| tool.locks.iter().chain([&tool.manifest]));
    let mut names = tools.chain(SETTINGS).chain(OTHER_LOCKS).chain(BUILD_FILES);
    names.any(|name| path.ends_with(name)) || pip::is_list(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_file_opens_only_its_registries() {
        let files = [
            ("pom.xml", "<url>http://no.test</url><repositories>\nhttp://a.test </repositories>"),
            ("app/build.gradle", "url 'http://no.test'\nmaven {\n url 'http://b.test' }"),
            ("settings.gradle.kts", "maven(\"http://c.test\") // http://no.test"),
            ("gradle/gradle-wrapper.properties", "distributionUrl=http\\://d.test/gradle.zip"),
            ("Gemfile", "# http://no.test\nsource 'http://e.test'"),
        ];
        let hosts = hosts_in(&Files(files.map(|(path, text)| (path.into(), text.into())).into()));
        let names: Vec<_> = hosts.iter().map(HostPattern::name).collect();
        assert_eq!(names, ["a.test", "b.test", "c.test", "d.test", "e.test"]);
    }
}
