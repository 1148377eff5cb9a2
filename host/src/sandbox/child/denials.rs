//! Saying which policy line would have let a failed command through.
//!
//! The kernel tells only the process what it denied. So this reads the process's complaints, and
//! keeps those that the sandbox really would have caused.

use std::path::{Path, PathBuf};

use tokio::task::JoinError;

use super::neighbours::Neighbours;
use super::services;
use crate::sandbox::network::{NetworkAccess, Proxy};
use crate::sandbox::view::{Access, View};
use crate::sandbox::{Backend, Purpose};

/// How much of the end of each stream is read.
const SCANNED_LINES: usize = 400;
const MOST_PATHS: usize = 3;
const MOST_HOSTS: usize = 8;

const MISSING: &[&str] = &["no such file", "not found", "cannot open", "enoent", "nonexistent"];
const REFUSED: &[&str] = &["permission denied", "read-only file system", "eacces", "erofs"];
const UNREACHABLE: &[&str] = &[
    "network is unreachable",
    "connection refused",
    "name resolution",
    "resolve host",
    "name or service not known",
    "eai_again",
    "enetunreach",
    "econnrefused",
    "enotcached",
    "offline mode",
    "--offline",
    "network was disabled",
    "network connectivity is disabled",
];
/// Landlock and seccomp refuse a socket with the same errors as a file.
const NOT_PERMITTED: &[&str] = &["permission denied", "not permitted", "permissiondenied", "eperm"];
const SOCKET_CALLS: &[&str] = &["socket", "bind", "listen", "connect", "urlopen"];

pub struct Denials {
    pub backend: Backend,
    pub view: View,
    pub purpose: Purpose,
    pub reach: NetworkAccess,
    /// It serves for as long as the process's denials may be asked for.
    pub proxy: Option<Proxy>,
    pub neighbours: Option<Neighbours>,
}

impl Denials {
    /// Why a set-up that reports success has failed. npm links to a path dependency that is not
    /// there, and the tests that then fail name no path.
    pub async fn of_set_up(&self) -> Result<Vec<String>, JoinError> {
        let neighbours = self.neighbours.clone().filter(|_| self.purpose == Purpose::SetUp);
        let Some(neighbours) = neighbours else { return Ok(Vec::new()) };
        tokio::task::spawn_blocking(move || Vec::from_iter(neighbours.linked())).await
    }

    pub fn explain(&self, streams: &[&str]) -> Vec<String> {
        let key = self.purpose.network_key();
        let refused = self.proxy.iter().flat_map(|proxy| proxy.refused.hosts()).take(MOST_HOSTS);
        let mut denials: Vec<_> = refused
            .map(|host| match self.purpose.fetches() {
                true => format!("the proxy refused {host}; to allow it, pass --allow-host {host}"),
                false => format!(
                    "the proxy refused {host}; to allow it, add \"{}\" to `{key}` under [process] \
                     in the policy",
                    host.name()
                ),
            })
            .collect();
        let silent = self.proxy.iter().flat_map(|proxy| proxy.silent.hosts());
        let silent = silent.filter(|_| !streams.is_empty());
        denials
            .extend(silent.map(|host| format!("{host} is listed, but did not answer; start it")));
        let lines = streams.iter().flat_map(|stream| stream.lines().rev().take(SCANNED_LINES));
        let lines: Vec<&str> = lines.collect();
        denials.extend(self.neighbours.iter().flat_map(|it| it.named_in(&lines)).take(MOST_PATHS));
        if self.backend.is_off() {
            return denials;
        }
        let denial = |line: &&str| self.withheld_denial(line).or_else(|| self.path_denial(line));
        let mut paths: Vec<_> = lines.iter().filter_map(denial).collect();
        paths.sort();
        paths.dedup();
        denials.extend(paths.into_iter().take(MOST_PATHS));
        let text = lines.join("\n").to_lowercase();
        denials.extend(self.device_denial(&text).or_else(|| self.network_denial(&text)));
        denials.extend(self.service_denial(&text));
        denials.extend(self.own_folder_denial(&text).filter(|_| denials.is_empty()));
        denials
    }

    /// Git names such a file from its own repository, so only the end of the path can be compared.
    fn withheld_denial(&self, line: &str) -> Option<String> {
        let lower = line.to_lowercase();
        let is_named = |path: &&PathBuf| {
            let end = path.strip_prefix(path.ancestors().nth(2).unwrap_or(path));
            end.is_ok_and(|end| line.contains(&*end.to_string_lossy()))
        };
        let path = self.view.withheld().iter().find(is_named)?;
        (mentions(&lower, REFUSED) || lower.contains("resource busy")).then(|| {
            format!(
                "the sandbox withholds what may hold a nested repository's credentials, such as \
                 {}; move them to your global git config, or remove it yourself",
                path.display()
            )
        })
    }

    fn path_denial(&self, line: &str) -> Option<String> {
        let lower = line.to_lowercase();
        let refused = mentions(&lower, REFUSED);
        if !refused && !mentions(&lower, MISSING) {
            return None;
        }
        let path = named_paths(without_speaker(line)).last()?;
        let nearest = path.ancestors().find(|ancestor| ancestor.exists())?;
        let exists = nearest == path;
        let (verb, key) = match self.view.access(&nearest.canonicalize().ok()?) {
            Access::Hidden if exists && !lower.contains("creat") => ("hides", "read"),
            Access::Hidden if refused || lower.contains("creat") => ("forbids writing", "write"),
            Access::Read if refused => ("forbids writing", "write"),
            _ => return None,
        };
        let (path, nearest) = (path.display(), nearest.display());
        Some(format!(
            "the sandbox {verb} {path}; to allow it, add \"{nearest}\" to `{key}` under [process] \
             in the policy, or pass --allow-{key}"
        ))
    }

    fn own_folder_denial(&self, text: &str) -> Option<String> {
        let folder =
            self.view.guarded().first().filter(|it| self.view.access(it) == Access::Write)?;
        let further = match self.view.withheld() {
            [] => "",
            _ => ", or on the way to a nested repository's credentials",
        };
        (self.backend.is_landlock() && mentions(text, REFUSED)).then(|| {
            format!(
                "to protect .git and the board, Landlock lets nothing be made or removed at the top \
                 of {}{further}; make it beforehand, or install bubblewrap",
                folder.display()
            )
        })
    }

    /// Python names no path when it cannot make a lock or a terminal.
    fn device_denial(&self, text: &str) -> Option<String> {
        let refused = |call| text.contains(call) && mentions(text, REFUSED);
        let (what, paths) = if refused("semlock") {
            ("shared memory", r#""/dev/shm""#)
        } else if refused("openpty") || text.contains("out of pty devices") {
            ("terminals", r#""/dev/ptmx" and "/dev/pts""#)
        } else {
            return None;
        };
        self.backend.is_landlock().then(|| {
            format!(
                "this sandbox has no private {what}; install bubblewrap, or add {paths} to \
                 `write` under [process] in the policy"
            )
        })
    }

    fn service_denial(&self, text: &str) -> Option<String> {
        let is_refused = mentions(text, &["connection refused", "econnrefused"])
            || self.backend.is_landlock() && tells_of_a_refused_socket(text);
        services::how_to_list(text, &self.reach).filter(|_| is_refused && !self.purpose.fetches())
    }

    fn network_denial(&self, text: &str) -> Option<String> {
        let key = self.purpose.network_key();
        let private_loopback = self.backend.is_bubblewrap();
        if self.reach == NetworkAccess::Everything {
            None
        } else if !private_loopback && tells_of_a_refused_socket(text) {
            Some(format!(
                "this sandbox has no private loopback, so no network means no sockets; install \
                 bubblewrap (see `deepwork doctor`), or set `{key} = \"all\"` under [process] in \
                 the policy"
            ))
        } else if self.reach == NetworkAccess::Nothing && mentions(text, UNREACHABLE) {
            Some(format!(
                "this command has no network; fetch what it needs in set-up, or set `{key}` to \
                 \"all\" or a list of hosts under [process] in the policy"
            ))
        } else if self.purpose.fetches() && mentions(text, UNREACHABLE) {
            Some(format!(
                "this process reaches only its hosts, and only through HTTPS_PROXY; to add one, pass \
                 --allow-host HOST:PORT, or set `{key} = \"all\"` under [process] in the policy"
            ))
        } else {
            None
        }
    }
}

fn mentions(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}

fn tells_of_a_refused_socket(text: &str) -> bool {
    // Python follows this error with the path, if a file was meant.
    text.lines().any(|line| line.ends_with("[errno 13] permission denied"))
        || (mentions(text, NOT_PERMITTED) && mentions(text, SOCKET_CALLS))
        // Gradle hides the cause.
        || text.contains("could not determine a usable wildcard ip")
}

/// In `program: subject: error`, the program's own path is not what was denied.
fn without_speaker(line: &str) -> &str {
    match line.split_once(": ") {
        Some((speaker, rest)) if speaker.starts_with('/') && rest.contains(": ") => rest,
        _ => line,
    }
}

/// The absolute paths in a message. One with spaces is found whole if it is quoted.
fn named_paths(line: &str) -> impl Iterator<Item = &Path> {
    let pieces = line.split(['\'', '"', '`', '‘', '’', ':', '(', ')']);
    pieces.filter_map(|piece| {
        let start = if piece.starts_with('/') { 0 } else { piece.find(" /")? + 1 };
        Some(Path::new(piece[start..].trim_end()))
    })
}
