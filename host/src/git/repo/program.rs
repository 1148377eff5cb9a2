//! Starts `git` and `gh` for the host: unconfined, so with every hook switched off.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{ErrorKind, Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::location::Location;
use crate::{Error, Result, clock};

/// Long enough for a checkout that downloads large files.
const TIME_LIMIT: Duration = Duration::from_mins(15);

/// A hook or an alias that starts deepwork sets these, for its own repository and index.
const INHERITED: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_INDEX_FILE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NAMESPACE",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
];

/// Settings by which git would start other programs, or leave one running.
const NO_SIDE_PROGRAMS: &[&str] = &[
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
];

/// The hooks that the host's calls can set off. From git 2.54 a config can name such hooks, and
/// `core.hooksPath` does not stop those.
const HOOK_EVENTS: &[&str] = &[
    "post-checkout",
    "post-index-change",
    "post-merge",
    "pre-auto-gc",
    "pre-merge-commit",
    "pre-push",
    "reference-transaction",
];

/// Put before a filter's command, it runs that in the checkout that [`FILTER_FOLDER`] names.
pub const FILTER_PREFIX: &str =
    r#"cd "$DEEPWORK_FILTER_FOLDER" || exit; unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE; "#;
pub const FILTER_FOLDER: &str = "DEEPWORK_FILTER_FOLDER";

pub struct Program {
    command: Command,
    /// The program and its subcommand, for messages.
    label: String,
    input: Vec<u8>,
    stdin: Stdio,
    /// Takes its standard error in the place of a pipe.
    log: Option<File>,
    time_limit: Duration,
    in_foreground: bool,
}

impl Program {
    pub fn new(name: &str, folder: &Path) -> Self {
        // Given a bare name and a `PATH`, the standard library forks the whole host to search.
        let mut command = Command::new(find_program(name, folder).unwrap_or_else(|| name.into()));
        for variable in INHERITED {
            command.env_remove(variable);
        }
        command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_NO_REPLACE_OBJECTS", "1");
        command.env("PATH", search_path()).current_dir(folder).kill_on_drop(true);
        Self {
            command,
            label: name.to_owned(),
            input: Vec::new(),
            stdin: Stdio::piped(),
            log: None,
            time_limit: TIME_LIMIT,
            in_foreground: false,
        }
    }

    /// `git` in the user's checkout.
    pub fn git(location: &Location) -> Self {
        let no_hooks = HOOK_EVENTS.iter().map(|event| format!("hook.{event}.enabled=false"));
        Self::new("git", &location.top).config(NO_SIDE_PROGRAMS).config(no_hooks)
    }

    /// Switches off these configured hooks, for a git that cannot do so by their events.
    pub fn without_hooks<'a>(self, names: impl Iterator<Item = &'a str>) -> Self {
        // Unlike `-c`, this takes a name that holds a `=`.
        let switches = names.map(|name| format!("--config-env=hook.{name}.enabled=DEEPWORK_FALSE"));
        self.args(switches).env("DEEPWORK_FALSE", "false")
    }

    /// Settings of the form `key=value`. They come before the subcommand.
    pub fn config(mut self, settings: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        for setting in settings {
            self.command.arg("-c").arg(setting);
        }
        self
    }

    /// The subcommand and its fixed flags, split at spaces.
    pub fn words(mut self, words: &'static str) -> Self {
        self.label = format!("{} {}", self.label, words.split(' ').next().unwrap_or_default());
        self.command.args(words.split(' '));
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn folder(mut self, folder: &Path) -> Self {
        self.command.current_dir(folder);
        self
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// Paths on stdin, for `-z --stdin`.
    pub fn paths(self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let mut input = Vec::new();
        for path in paths {
            input.extend(path.as_ref().as_os_str().as_bytes());
            input.push(0);
        }
        self.input(input)
    }

    /// Has the program hold a locked file for as long as it lives, even if the host does not.
    pub fn holding(self, lock: File) -> Self {
        Self { stdin: lock.into(), ..self }
    }

    /// Lets it finish if the host is killed. A word into a closed pipe would end it halfway.
    pub fn outliving(self) -> Result<Self> {
        Ok(Self { log: Some(tempfile::tempfile()?), ..self })
    }

    pub fn time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// Lets it ask for a password on the terminal.
    pub fn in_foreground(self) -> Self {
        Self { in_foreground: true, ..self }
    }

    /// Its standard output. A failure is an error with what it said.
    pub async fn run(self) -> Result<Vec<u8>> {
        self.run_allowing(0).await
    }

    /// Like [`Self::run`], as trimmed text.
    pub async fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run().await?).trim().to_owned())
    }

    /// Like [`Self::run`], from a blocking thread.
    pub fn wait(self) -> Result<Vec<u8>> {
        self.wait_allowing(0)
    }

    /// Like [`Self::wait`], for a command whose exit `status` is an answer.
    pub fn wait_allowing(self, status: i32) -> Result<Vec<u8>> {
        tokio::runtime::Handle::current().block_on(self.run_allowing(status))
    }

    async fn run_allowing(self, status: i32) -> Result<Vec<u8>> {
        let label = self.label.clone();
        let output = self.output().await?;
        if output.status.success() || output.status.code() == Some(status) {
            return Ok(output.stdout);
        }
        let said = String::from_utf8_lossy(&output.stderr).replace(FILTER_PREFIX, "");
        Err(anyhow::anyhow!("`{label}` failed: {}", said.trim()).into())
    }

    async fn output(self) -> Result<Output> {
        let Self { mut command, label, input, stdin, log, time_limit, in_foreground } = self;
        if !in_foreground {
            command.process_group(0);
        }
        let stderr = log.as_ref().map(File::try_clone).transpose()?;
        command.stdin(stdin).stdout(Stdio::piped());
        command.stderr(stderr.map_or_else(Stdio::piped, Stdio::from));
        let mut child = command.spawn().map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                Error::Unavailable(format!("cannot start `{label}`; install it, or add it to PATH"))
            }
            _ => error.into(),
        })?;
        let leader = child.id().filter(|_| !in_foreground);
        let mut group = ProcessGroup(leader.and_then(|id| Pid::from_raw(id.cast_signed())));
        let stdin = child.stdin.take();
        let feed = async move {
            if let Some(mut stdin) = stdin {
                // A program that stops reading explains itself by its exit status.
                let _ = stdin.write_all(&input).await;
            }
        };
        let finished = async { tokio::join!(feed, child.wait_with_output()).1 };
        let output = clock::within(time_limit, finished).await.ok_or_else(|| {
            Error::Unavailable(format!("`{label}` did not end within {} s", time_limit.as_secs()))
        })?;
        group.0 = None;
        let mut output = output?;
        if let Some(mut log) = log {
            log.rewind().and_then(|()| log.read_to_end(&mut output.stderr))?;
        }
        Ok(output)
    }
}

/// Ends an abandoned program together with the filter or signer that it waits for.
struct ProcessGroup(Option<Pid>);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            // It fails only if all of them have ended.
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

/// The file that `name` means to a program that the host starts in `folder`.
pub fn find_program(name: &str, folder: &Path) -> Option<PathBuf> {
    which::which_in(name, Some(search_path()), folder).ok()
}

/// `PATH` without its relative entries, which would find programs in a worktree.
fn search_path() -> OsString {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let absolute = std::env::split_paths(&path).filter(|entry| entry.is_absolute());
    std::env::join_paths(absolute).unwrap_or_default()
}
