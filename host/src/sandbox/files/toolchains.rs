//! The system's folders and the toolchains on `PATH`, which every process may read.
//!
//! Toolchains often live in the user's home, beside what must stay hidden: `~/.cargo/bin` is next
//! to a token, and `~/.local/bin` next to a keyring. So a folder on `PATH` brings its parent
//! along only when that is an installation of its own.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::editable::Editables;
use crate::sandbox::Workspace;
use crate::sandbox::environment::Surroundings;
use crate::sandbox::program::{is_runnable, search_path};
use crate::sandbox::view::{Access, View};

const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    // Often a link out of /etc.
    "/etc/resolv.conf",
    "/nix/store",
    "/gnu/store",
    // Runtimes size their thread pools and heaps from these.
    "/sys/devices/system/cpu",
    "/sys/fs/cgroup",
    // macOS
    "/System",
    "/Library/Apple",
    "/Library/Developer",
    "/Library/Frameworks",
    "/Applications/Xcode.app",
    "/private/var/db/timezone",
    "/private/var/select",
];

/// Variables that name trusted certificates, without which set-up fails behind a company's proxy.
const CERTIFICATES: &[&str] = &[
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
];

/// Variables that every process gets, and that name an installation which need not be on `PATH`.
const INSTALLATIONS: &[&str] = &["JAVA_HOME", "GOROOT"];

/// Found once, from the host's environment.
#[derive(Debug, Default)]
pub struct Toolchains {
    view: View,
    /// Variables that lead tools to their files, now that `HOME` does not.
    env: Vec<(&'static str, OsString)>,
    /// Files for the home that do the same.
    home_files: Vec<(PathBuf, String)>,
    editables: Editables,
}

impl Toolchains {
    /// When `sealed`, a variable cannot make just any path readable by naming it.
    pub fn find(sealed: bool) -> Self {
        let mut found = Self::default();
        SYSTEM.iter().for_each(|folder| found.view.grant(folder.as_ref(), Access::Read));
        let path = search_path();
        for folder in path.iter().filter(|folder| !sealed || is_named(folder, PROGRAM_FOLDERS)) {
            add_program_folder(folder, &mut found.view);
            // A distribution's own folders hold thousands of links, all of them into the system.
            if !matches!(folder.to_str(), Some("/usr/bin" | "/usr/sbin" | "/bin" | "/sbin")) {
                add_link_targets(folder, sealed, &mut found.view);
            }
        }
        found.add_managed(&path);
        for name in INSTALLATIONS.iter().filter(|_| !sealed) {
            env::var_os(name)
                .iter()
                .for_each(|folder| offer_path(folder.as_ref(), &mut found.view));
        }
        found.editables = Editables::find(&path);
        for &name in CERTIFICATES {
            let Some(value) = env::var_os(name) else { continue };
            if !sealed {
                offer_path(value.as_ref(), &mut found.view);
            }
            found.env.push((name, value));
        }
        found
    }

    /// What rustup, pip, uv and RubyGems keep in the user's home.
    fn add_managed(&mut self, path: &[PathBuf]) {
        let home = env::home_dir().unwrap_or_default();
        let beside_proxies = path.iter().filter(|folder| folder.ends_with(".cargo/bin"));
        let rustup = (env::var_os("RUSTUP_HOME").map(PathBuf::from).into_iter())
            .chain([home.join(".rustup")])
            .chain(beside_proxies.filter_map(|bin| Some(bin.ancestors().nth(2)?.join(".rustup"))))
            .find(|folder| folder.join("toolchains").is_dir());
        let pythons = home.join(".local/share/uv/python");
        let managed = rustup.map(|folder| ("RUSTUP_HOME", folder)).into_iter();
        let managed = managed.chain([("UV_PYTHON_INSTALL_DIR", pythons)]);
        for (name, folder) in managed.filter(|(_, folder)| folder.is_dir()) {
            offer_path(&folder, &mut self.view);
            self.env.push((name, folder.into()));
        }
        self.add_python_packages(&home);
        self.add_gems(path);
    }

    /// The gems that programs on `PATH` belong to, as those of RVM and `--user-install` do.
    fn add_gems(&mut self, path: &[PathBuf]) {
        let folders = path.iter().filter_map(|bin| bin.parent());
        let folders: Vec<_> = folders.filter(|it| it.join("specifications").is_dir()).collect();
        folders.iter().for_each(|folder| offer_path(folder, &mut self.view));
        // An empty one at the end stands for the usual folders.
        let list = env::join_paths(folders.into_iter().chain([Path::new("")]));
        self.env.extend(list.ok().filter(|list| !list.is_empty()).map(|list| ("GEM_PATH", list)));
    }

    /// Python finds the user's packages after those that set-up installs in its own home.
    fn add_python_packages(&mut self, home: &Path) {
        let libraries = Path::new(".local/lib");
        offer_path(&home.join(libraries), &mut self.view);
        for python in fs::read_dir(home.join(libraries)).into_iter().flatten().flatten() {
            let packages = libraries.join(python.file_name()).join("site-packages");
            if let Some(users) = home.join(&packages).to_str().filter(|it| Path::new(it).is_dir()) {
                let line = format!("import site; site.addsitedir({})\n", serde_json::json!(users));
                self.home_files.push((packages.join("your-packages.pth"), line));
            }
        }
    }

    pub fn offer(&self, around: &mut Surroundings) -> crate::Result<()> {
        self.editables.offer(around)?;
        let Surroundings { view, env, .. } = around;
        view.clone_from(&self.view);
        self.env.iter().for_each(|(name, value)| env.set(name, value));
        self.home_files.iter().for_each(|(name, text)| env.add_home_file(name, text));
        Ok(())
    }
}

/// Makes a program readable, with its installation. One in the worktree may be a planted link.
pub fn offer_program(program: &Path, workspace: &Workspace, view: &mut View) {
    let root = workspace.root.canonicalize().unwrap_or_else(|_| workspace.root.clone());
    if !program.starts_with(&root) && !program.starts_with(&workspace.root) {
        add_program(program, view);
        program.canonicalize().iter().for_each(|real| add_program(real, view));
    }
}

const PROGRAM_FOLDERS: &[&str] = &["bin", "sbin", "shims", "condabin"];

fn is_named(path: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| path.ends_with(name))
}

/// Whether `folder` is somebody's home, or holds one. `HOME` alone does not tell: it may be unset.
fn is_personal(folder: &Path) -> bool {
    let Ok(real) = folder.canonicalize() else { return true };
    let home = env::home_dir().and_then(|home| home.canonicalize().ok());
    let holds_homes = |parent: &Path| {
        is_named(parent, &["home", "Users"])
            && (parent == "/home" || home.as_deref() != Some(parent))
    };
    home.as_ref().is_some_and(|home| home.starts_with(&real))
        || matches!(real.to_str(), Some("/" | "/root" | "/home" | "/Users" | "/tmp"))
        || real.parent().is_some_and(holds_homes)
        || real.ends_with(".local")
}

/// Makes `path` readable, unless it is a home.
pub fn offer_path(path: &Path, view: &mut View) {
    if !is_personal(path) {
        view.grant(path, Access::Read);
    }
}

fn add_program_folder(folder: &Path, view: &mut View) {
    if let Some(prefix) = folder.parent().filter(|_| is_named(folder, PROGRAM_FOLDERS)) {
        let has = |name: &str| prefix.join(name).exists();
        // A project with `bin` and `lib` looks much like an installation, but pyenv is a clone too.
        let manages_versions = has("shims");
        if manages_versions || ((has("lib") || has("libexec")) && (!has(".git") || has("Cellar"))) {
            offer_path(prefix, view);
        }
        let venv = fs::read_to_string(prefix.join("pyvenv.cfg")).unwrap_or_default();
        let base = venv.lines().find_map(|line| line.strip_prefix("home = ")).map(Path::new);
        if let Some(base) = base.and_then(Path::parent).filter(|base| base.join("lib").is_dir()) {
            offer_path(base, view);
        }
    }
    offer_path(folder, view);
}

/// pipx, uv and npm install a program elsewhere, and put a link to it on `PATH`.
fn add_link_targets(folder: &Path, sealed: bool, view: &mut View) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    for link in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())) {
        let Ok(target) = link.path().canonicalize() else { continue };
        let installed = !sealed || target.ancestors().any(|part| is_named(part, PROGRAM_FOLDERS));
        if installed && is_runnable(&target) && view.access(&target) == Access::Hidden {
            add_program(&target, view);
        }
    }
}

fn add_program(program: &Path, view: &mut View) {
    let packages = program.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
    match (packages, program.parent()) {
        (Some(packages), _) => offer_path(packages, view),
        (None, Some(folder)) if is_named(folder, PROGRAM_FOLDERS) => {
            add_program_folder(folder, view)
        }
        _ => {}
    }
    offer_path(program, view);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_on_the_path_brings_its_installation_and_nothing_personal() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        for (on_path, beside, readable) in [
            (".nvm/v20/bin", &["lib"][..], true),
            (".pyenv/shims", &["versions", ".git"], true),
            (".cargo/bin", &["credentials.toml"], false),
            (".local/bin", &["share", "lib"], false),
            ("project/bin", &["lib", ".git"], false),
            ("home/ada/bin", &["lib"], false),
        ] {
            let on_path = top.join(on_path);
            fs::create_dir_all(&on_path).unwrap();
            beside.iter().for_each(|name| fs::create_dir(on_path.with_file_name(name)).unwrap());
            let mut view = View::default();
            add_program_folder(&on_path, &mut view);
            assert_eq!(view.access(&on_path), Access::Read);
            let access = view.access(&on_path.with_file_name(beside[0]));
            assert_eq!(access == Access::Read, readable, "{on_path:?}");
        }
    }
}
