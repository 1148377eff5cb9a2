//! What to start.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::time::Duration;

use crate::policy::{HostPattern, Network, Policy, ProcessPolicy};

/// Why a process runs, which decides what the policy gives it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// A test, a Verify line or a tool call. By default it has no network.
    #[default]
    Command,
    /// A git hook: a command that `process.programs` need not list.
    Hook,
    /// Fetching dependencies, with the network and the user's registries.
    SetUp,
    /// An outside agent, with the hosts that it needs and no time limit but its own.
    Agent,
}

impl Purpose {
    pub(super) fn network(self, policy: &ProcessPolicy) -> &Network {
        match self {
            Self::Command | Self::Hook => policy.network(),
            Self::SetUp => policy.setup_network(),
            Self::Agent => policy.agent_network(),
        }
    }

    /// Whether it gets the policy's `hosts`, and may add packages to a cache with no network.
    pub(super) fn fetches(self) -> bool {
        matches!(self, Self::SetUp | Self::Agent)
    }

    /// The policy key behind [`Self::network`].
    pub(super) fn network_key(self) -> &'static str {
        match self {
            Self::Command | Self::Hook => "network",
            Self::SetUp => "setup_network",
            Self::Agent => "agent_network",
        }
    }
}

/// Whose word set-up runs on, which decides whether it gets the user's registry tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Trust {
    /// It is trusted as far as its worktree is.
    #[default]
    Worktrees,
    /// The user chose both the command and the files.
    Users,
    /// The host's own download, which runs nothing.
    Fetch,
}

/// What a process needs of the network, and gets unless the policy says otherwise.
#[derive(Clone, Debug, Default)]
pub struct NetworkNeeds {
    /// These hosts, wherever they are.
    pub hosts: Vec<HostPattern>,
    /// Any address that is neither this machine's nor a private network's.
    pub public: bool,
    /// The package registries that the user's settings name.
    pub users_registries: bool,
}

/// A program with its arguments and settings. It has no `Debug`, since it may hold a key.
#[derive(Clone, Default)]
#[must_use]
pub struct Process {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub cwd: PathBuf,
    pub env: Vec<(OsString, OsString)>,
    /// A variable's name, what goes before its other value, and what goes between the two.
    pub prepended: Vec<[OsString; 3]>,
    pub(super) stdin: Vec<u8>,
    /// It is ended after this long, or after the policy's limit if that applies and is shorter.
    pub time_limit: Option<Duration>,
    pub purpose: Purpose,
    pub(super) read: Vec<PathBuf>,
    pub(super) write: Vec<PathBuf>,
    pub(super) home: Option<PathBuf>,
    pub(super) placed: Vec<(PathBuf, PathBuf)>,
    pub merge_output: bool,
    pub(super) trust: Trust,
    pub(super) needs: Option<NetworkNeeds>,
    pub(super) port_flag: Option<&'static str>,
    /// What may explain its failure.
    pub(super) hints: Vec<String>,
}

impl Process {
    /// `program` is looked up on the host's `PATH`, or from its folder if it holds a `/`.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self { program: program.as_ref().into(), ..Self::default() }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    /// Starts it in this subfolder of its workspace.
    pub fn cwd(self, folder: impl Into<PathBuf>) -> Self {
        Self { cwd: folder.into(), ..self }
    }

    /// Sets a variable, which only the confined process sees.
    pub fn env(self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.envs([(name, value)])
    }

    pub fn envs<N, V>(mut self, variables: impl IntoIterator<Item = (N, V)>) -> Self
    where
        N: AsRef<OsStr>,
        V: AsRef<OsStr>,
    {
        let owned = |(name, value): (N, V)| (name.as_ref().into(), value.as_ref().into());
        self.env.extend(variables.into_iter().map(owned));
        self
    }

    /// What [`super::Child::output`] writes to it before closing its standard input.
    pub fn stdin(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { stdin: bytes.into(), ..self }
    }

    pub fn purpose(self, purpose: Purpose) -> Self {
        Self { purpose, ..self }
    }

    /// Says whose word it runs on, if it is set-up.
    pub fn trust(self, trust: Trust) -> Self {
        Self { trust, ..self }
    }

    /// Says what it must reach, which is all that it does by default.
    pub fn needing(self, needs: NetworkNeeds) -> Self {
        Self { needs: Some(needs), ..self }
    }

    /// For a program that talks to itself over TCP. With no private loopback, it is told by this
    /// flag which port it may use.
    pub fn serving_itself(self, port_flag: Option<&'static str>) -> Self {
        Self { port_flag, ..self }
    }

    /// Lets it read `path`, which must be the host's choice and never a component's.
    pub fn read(mut self, path: impl Into<PathBuf>) -> Self {
        self.read.push(path.into());
        self
    }

    /// Lets it read and write `path`, which must be the host's choice and never a component's.
    pub fn write(mut self, path: impl Into<PathBuf>) -> Self {
        self.write.push(path.into());
        self
    }

    /// Gives it the caller's `folder` as its home, so that what it writes there outlasts it.
    pub fn home(self, folder: impl Into<PathBuf>) -> Self {
        Self { home: Some(folder.into()), ..self }
    }

    /// Copies the file or folder `source`, if it exists, to `name` in its home.
    pub fn place_in_home(mut self, name: impl Into<PathBuf>, source: impl Into<PathBuf>) -> Self {
        self.placed.push((name.into(), source.into()));
        self
    }

    /// Sends standard error to standard output, so that their order is kept.
    pub fn merge_output(self) -> Self {
        Self { merge_output: true, ..self }
    }

    pub(super) fn has_tokens(&self) -> bool {
        self.purpose == Purpose::SetUp && matches!(self.trust, Trust::Users | Trust::Fetch)
    }

    /// The user names the agent, so it may start wherever it is installed. But in a sealed build
    /// a flag cannot add to the policy, which must therefore allow the agent itself.
    pub(super) fn is_users_choice(&self, policy: &Policy) -> bool {
        self.purpose == Purpose::Agent && !policy.sealed
    }
}
