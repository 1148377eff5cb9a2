//! A repository with a home of its own, and commands run in it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{Finished, python};

pub struct Project {
    _guard: tempfile::TempDir,
    /// Holds all the folders below.
    pub folder: PathBuf,
    /// Where commands run.
    pub root: PathBuf,
    pub home: PathBuf,
    /// Confined processes may read here.
    pub kit: PathBuf,
    /// Confined processes may write here.
    pub outbox: PathBuf,
    pub binary: PathBuf,
    /// The whole environment of each command.
    pub env: BTreeMap<String, OsString>,
    pub plan: Value,
    /// What the agent does; see `agent.py`.
    pub script: Value,
}

impl Project {
    /// An empty folder that is no repository.
    pub fn outside_git() -> Self {
        let guard = tempfile::tempdir().unwrap();
        let folder = guard.path().canonicalize().unwrap();
        let [root, home, kit, outbox] = ["repo", "home", "kit", "outbox"].map(|name| {
            std::fs::create_dir(folder.join(name)).unwrap();
            folder.join(name)
        });
        std::fs::write(home.join(".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n")
            .unwrap();
        Self {
            env: environment(&home),
            binary: env!("CARGO_BIN_EXE_deepwork").into(),
            plan: json!({ "goal": "Add modules", "suite": python::unittest(&[]), "ticket": [] }),
            script: json!({}),
            _guard: guard,
            folder,
            root,
            home,
            kit,
            outbox,
        }
    }

    /// A repository on the branch `trunk` with no commit.
    pub fn empty() -> Self {
        let project = Self::outside_git();
        project.git(&["init", "--quiet", "--initial-branch=trunk"]);
        project
    }

    /// A repository with one Python module, `base`, and its passing test.
    pub fn new() -> Self {
        let project = Self::empty();
        project.commit(&[
            ("base.py", &python::module(1)),
            ("test_base.py", &python::test_of("base", 1)),
        ]);
        project
    }

    /// Writes files, at paths that are absolute or under the root.
    pub fn write(&self, files: &[(&str, &str)]) {
        for (name, text) in files {
            let path = self.root.join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
    }

    /// Writes a file in the kit and returns its path.
    pub fn kit_file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        std::fs::write(self.kit.join(name), content).unwrap();
        self.kit.join(name).display().to_string()
    }

    pub fn commit(&self, files: &[(&str, &str)]) {
        self.write(files);
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--no-verify", "--message=Add files"]);
    }

    /// A program in the root, with the project's environment and no input.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.root).env_clear().envs(&self.env).stdin(Stdio::null());
        command
    }

    /// Runs git, which must succeed, and returns what it printed.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let finished = Finished::from(self.command("git").args(args).output().unwrap());
        finished.exits(0).stdout.trim_end().to_owned()
    }

    pub fn deepwork(&self, args: &[&str]) -> Finished {
        self.command(&self.binary).args(args).output().unwrap().into()
    }

    pub fn deepwork_with_input(&self, args: &[&str], input: &[u8]) -> Finished {
        let mut command = self.command(&self.binary);
        command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|threads| {
            // A command may refuse its input before it has read all of it.
            threads.spawn(move || drop(stdin.write_all(input)));
            child.wait_with_output().unwrap().into()
        })
    }

    /// Runs deepwork with `--json`, which must succeed.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.deepwork(&[args, &["--json"]].concat()).exits(0).json()
    }
}

fn environment(home: &Path) -> BTreeMap<String, OsString> {
    let users_home = std::env::home_dir().unwrap();
    let inherited =
        |name, default| std::env::var_os(name).unwrap_or(users_home.join(default).into());
    let mut env = BTreeMap::from([
        ("HOME".to_owned(), home.into()),
        ("LANG".to_owned(), "C.UTF-8".into()),
        ("GIT_CONFIG_NOSYSTEM".to_owned(), "1".into()),
        // Shared, so that the components are compiled once for all tests.
        ("XDG_CACHE_HOME".to_owned(), concat!(env!("CARGO_TARGET_TMPDIR"), "/cache").into()),
        ("RUSTUP_HOME".to_owned(), inherited("RUSTUP_HOME", ".rustup")),
        ("CARGO_HOME".to_owned(), inherited("CARGO_HOME", ".cargo")),
    ]);
    for name in ["PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"] {
        env.extend(std::env::var_os(name).map(|value| (name.to_owned(), value)));
    }
    env
}
