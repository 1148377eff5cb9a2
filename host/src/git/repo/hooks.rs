//! The hooks that git would run in the user's checkout. A worktree has no say in it.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::open::Repo;
use crate::sandbox::{Output, Process, Purpose};

/// In the order in which git runs them.
pub const COMMIT: [&str; 3] = ["pre-commit", "prepare-commit-msg", "commit-msg"];
pub const PUSH: [&str; 1] = ["pre-push"];

/// The first word after one of these that is no option is a script.
const INTERPRETERS: &[&str] =
    &[".", "source", "sh", "bash", "dash", "zsh", "python", "node", "tsx", "ruby", "perl", "run"];

/// In the private git directory, for the pre-commit tool.
pub const PRE_COMMIT_HOME: &str = "pre-commit";

#[derive(Clone)]
pub struct Hook {
    pub event: &'static str,
    action: HookSource,
    /// The checkout's own files that it consists of, from the top.
    pub own_files: Vec<PathBuf>,
}

#[derive(Clone)]
enum HookSource {
    /// The user's file in the hooks' folder.
    File(PathBuf),
    /// A shell command from `hook.NAME.command`, and the scripts that it names by absolute paths.
    Configured { name: String, command: String, scripts: Vec<PathBuf> },
}

/// The hooks of these events, in order.
pub fn of(repo: &Repo, events: &[&'static str]) -> Vec<Hook> {
    let of_event = |&event: &&'static str| {
        let configured = repo.config.hooks(event);
        let configured =
            configured.map(move |(name, command)| configured_hook(repo, event, name, command));
        configured.chain(file_hook(repo, event))
    };
    events.iter().flat_map(of_event).collect()
}

/// The files and folders of the checkout that hooks consist of. They run as the user has them.
pub fn in_checkout(repo: &Repo) -> Vec<PathBuf> {
    let folder = folder(repo);
    // husky keeps its stubs in `.husky/_` and the user's scripts beside that.
    let folder = if folder.ends_with("_") { folder.with_file_name("") } else { folder };
    let hooks = of(repo, &[&COMMIT[..], &PUSH].concat());
    hooks.into_iter().flat_map(|hook| hook.own_files).chain(from_top(repo, &folder)).collect()
}

fn file_hook(repo: &Repo, event: &'static str) -> Option<Hook> {
    let file = folder(repo).join(event);
    let own_files = Vec::from_iter(from_top(repo, &file));
    is_program(&file).then_some(Hook { event, action: HookSource::File(file), own_files })
}

fn configured_hook(repo: &Repo, event: &'static str, name: &str, command: &str) -> Hook {
    // The hook's own home is an empty one.
    let home = std::env::home_dir().unwrap_or_default();
    let home = format!(" {}/", shell_words::quote(&home.to_string_lossy()));
    let command = format!(" {command}").replace(" ~/", &home).replace(" $HOME/", &home);
    let (mut own_files, mut scripts) = (Vec::new(), Vec::new());
    let top = &repo.location.top;
    for (word, is_interpreted) in words(&command) {
        // As in `$(git rev-parse --show-toplevel)/check.sh` and `$PWD/check.sh`.
        let is_below_top = word.starts_with(['$', '/']) && !Path::new(&word).exists();
        let word = word.split_once('/').filter(|_| is_below_top).map_or(&*word, |(_, rest)| rest);
        let file = top.join(word);
        // Any other word may be a file that the hook is to check.
        let is_script =
            is_program(&file) || (file.is_file() && (is_interpreted || word.ends_with(".sh")));
        match from_top(repo, &file).filter(|_| !word.starts_with('/')) {
            _ if !is_script || own_files.iter().any(|own| top.join(own) == file) => {}
            Some(own) => own_files.push(own),
            None => scripts.push(file),
        }
    }
    Hook {
        event,
        action: HookSource::Configured { name: name.into(), command, scripts },
        own_files,
    }
}

/// The words of a command and of the commands quoted in it, and whether an interpreter runs each.
fn words(command: &str) -> Vec<(String, bool)> {
    let parts = command.split(|it: char| it.is_whitespace() || ";&|()<>\"'`".contains(it));
    let parts = parts.map(str::to_owned).collect();
    let mut found = Vec::new();
    for mut words in [shell_words::split(command).unwrap_or_default(), parts] {
        words.retain(|word| !word.is_empty() && !word.starts_with('-'));
        let interprets = |word: &String| {
            let name = word.rsplit('/').next().unwrap_or_default();
            let unversioned = name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
            INTERPRETERS.contains(&name) || INTERPRETERS.contains(&unversioned)
        };
        let interpreted = [false].into_iter().chain(words.iter().map(interprets));
        let mut folder = PathBuf::new();
        for (at, (word, is_interpreted)) in words.iter().zip(interpreted).enumerate() {
            found.push((folder.join(word).to_string_lossy().into_owned(), is_interpreted));
            if at > 0 && words[at - 1] == "cd" && !word.starts_with(['$', '/']) {
                folder.push(word);
            }
        }
    }
    found
}

fn is_program(file: &Path) -> bool {
    file.metadata().is_ok_and(|stat| stat.is_file() && stat.mode() & 0o111 != 0)
}

pub fn folder(repo: &Repo) -> PathBuf {
    let location = &repo.location;
    match repo.config.get("core.hookspath") {
        None => location.common_dir.join("hooks"),
        Some(path) => crate::config::path_from(&location.top, path.as_ref()),
    }
}

fn from_top(repo: &Repo, path: &Path) -> Option<PathBuf> {
    let location = &repo.location;
    let real = path.canonicalize().ok().filter(|real| !real.starts_with(&location.common_dir))?;
    Some(real.strip_prefix(&location.top).ok().filter(|path| path.parent().is_some())?.to_owned())
}

/// Where the pre-commit tool has installed the hooks that it fetched, and what stands in for that
/// in the git directory `private`.
pub fn pre_commit_cache(private: &Path) -> Option<(PathBuf, PathBuf)> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from);
    let caches = variable("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let folder = variable("PRE_COMMIT_HOME").or_else(|| Some(caches?.join("pre-commit")))?;
    folder.join("db.db").is_file().then(|| (folder, private.join(PRE_COMMIT_HOME)))
}

impl Hook {
    /// As it starts in the worktree `root`, whose git directory is `private`.
    pub fn process(&self, root: &Path, private: &Path, args: &[&OsStr]) -> Process {
        // Through a shell, as git does for a script without `#!`.
        let shell = || Process::new("/bin/sh").args(["-c", r#"exec "$0" "$@""#]);
        let own = self.own_files.first().map(|path| root.join(path));
        let mut process = match (&self.action, own) {
            (HookSource::File(_), Some(own)) if own.is_file() => shell().arg(own),
            (HookSource::File(file), Some(_)) => shell().arg(file).read(file),
            (HookSource::File(file), None) => {
                shell().arg(file).read(file).read(file.with_file_name(""))
            }
            (HookSource::Configured { name, command, scripts }, _) => {
                let line =
                    if args.is_empty() { command.clone() } else { format!("{command} \"$@\"") };
                scripts
                    .iter()
                    .fold(Process::new("/bin/sh").args(["-c", &line, name]), Process::read)
            }
        };
        if let Some((cache, stand_in)) = pre_commit_cache(private) {
            process = process.env("PRE_COMMIT_HOME", stand_in).read(cache);
        }
        process
            .args(args)
            .purpose(Purpose::Hook)
            .write(private)
            .env("GIT_EDITOR", ":")
            .merge_output()
    }

    pub fn refusal(&self, output: &Output) -> String {
        let usual = if output.status.timed_out() { "passed its time limit" } else { "failed" };
        let how = output.status.violent_end().unwrap_or_else(|| usual.into());
        let name = match &self.action {
            HookSource::File(_) => String::new(),
            HookSource::Configured { name, .. } => format!(" `{name}`"),
        };
        let said =
            [output.stdout.trim()].into_iter().chain(output.denials.iter().map(String::as_str));
        format!("the {} hook{name} {how}:\n{}", self.event, said.collect::<Vec<_>>().join("\n"))
    }
}
