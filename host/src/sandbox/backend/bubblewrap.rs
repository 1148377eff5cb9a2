//! The bubblewrap back end: new namespaces in which only the view is mounted.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::{Isolation, Launch, Sockets};
use crate::sandbox::program::search_path;
use crate::sandbox::view::{Access, View};

const SYSTEM_FOLDERS: &[&str] = &["/usr/bin", "/usr/local/bin", "/run/current-system/sw/bin"];

/// A `bwrap` that can really make a sandbox here, or why there is none.
///
/// A sealed build does not look on `PATH`, where a stand-in would turn its sandbox off.
pub fn probe(abi: u32, sealed: bool) -> Result<PathBuf, String> {
    let on_path = if sealed { Vec::new() } else { search_path() };
    let folders = SYSTEM_FOLDERS.iter().map(PathBuf::from).chain(on_path);
    let program = folders.map(|folder| folder.join("bwrap")).find(|file| file.is_file());
    let program = program.ok_or("bubblewrap is not installed (its package is `bubblewrap`)")?;
    match trial(&program, abi) {
        Ok(()) => Ok(program),
        Err(cause) => Err(format!(
            "bubblewrap does not work here ({cause}); it needs user namespaces, which containers \
             and Ubuntu's AppArmor rule withhold"
        )),
    }
}

fn trial(program: &Path, abi: u32) -> io::Result<()> {
    let args = vec!["-c".into(), ":".into()];
    let mut launch =
        Launch { program: "/bin/sh".into(), args, cwd: "/".into(), ..Launch::default() };
    let mut view = View::default();
    view.grant(Path::new("/"), Access::Read);
    wrap(&mut launch, program, abi, &view, &Sockets::None);

    let (mut errors, writer) = io::pipe()?;
    let streams = [File::open("/dev/null")?.into(), writer.try_clone()?.into(), writer.into()];
    let mut child = launch.spawn(streams)?;
    let mut complaint = String::new();
    errors.read_to_string(&mut complaint)?;
    if child.wait()?.success() { Ok(()) } else { Err(io::Error::other(complaint.trim())) }
}

/// Makes `launch` start inside `bwrap`.
pub fn wrap(launch: &mut Launch, program: &Path, abi: u32, view: &View, sockets: &Sockets) {
    let mut options = BwrapArgs::default();
    options.add("--unshare-all", &[]);
    if *sockets == Sockets::All {
        options.add("--share-net", &[]);
    }
    options.add("--die-with-parent", &[]);
    options.add("--cap-drop", &[&"ALL"]);
    options.mount(view);
    options.add("--chdir", &[&launch.cwd]);
    // `bwrap` itself runs outside the sandbox, so it must not see a variable such as LD_PRELOAD.
    for (name, value) in launch.env.drain(..) {
        options.add("--setenv", &[&name, &value]);
    }
    launch.wrap(program.into(), ["--".into()]);
    launch.isolation = Isolation::Bubblewrap { abi, options: options.0 };
}

#[derive(Default)]
struct BwrapArgs(Vec<OsString>);

impl BwrapArgs {
    fn add(&mut self, option: &str, values: &[&dyn AsRef<OsStr>]) {
        self.0.push(option.into());
        self.0.extend(values.iter().map(|value| value.as_ref().to_owned()));
    }

    fn mount(&mut self, view: &View) {
        let mut blanks = BTreeSet::new();
        let (top, below): (Vec<_>, Vec<_>) =
            view.rules().partition(|(path, _)| path.parent().is_none());
        match top.first() {
            Some(&(root, access)) => self.bind(view, root, access),
            None => blanks.extend([Path::new("/")]),
        }
        self.add("--proc", &[&"/proc"]);
        self.add("--dev", &[&"/dev"]);
        if view.access(Path::new("/tmp")) == Access::Hidden {
            self.add("--tmpfs", &[&"/tmp"]);
        }
        for (path, access) in below {
            // The way to a mount point in the private /tmp would otherwise take writes and lose them.
            if let Some(way) = way_through_tmp(path, view).filter(|&way| blanks.insert(way)) {
                self.add("--tmpfs", &[&way]);
            }
            if access == Access::Hidden && path.is_dir() {
                blanks.insert(path);
            }
            self.bind(view, path, access);
        }
        self.link(view);
        blanks.iter().for_each(|blank| self.add("--remount-ro", &[blank]));
    }

    fn bind(&mut self, view: &View, path: &Path, access: Access) {
        match access {
            Access::Hidden if path.is_dir() => self.add("--tmpfs", &[&path]),
            Access::Hidden => self.add("--ro-bind", &[&"/dev/null", &path]),
            Access::Read => self.add("--ro-bind-try", &[&view.source(path), &path]),
            // The policy may name a device, such as a GPU.
            Access::Write if path.starts_with("/dev") => {
                self.add("--dev-bind-try", &[&path, &path])
            }
            Access::Write => self.add("--bind-try", &[&view.source(path), &path]),
        }
    }

    /// Makes again the links, such as /bin, that lie in folders which are not mounted.
    fn link(&mut self, view: &View) {
        let mut last: Option<&Path> = None;
        for (alias, real) in view.aliases() {
            let behind_last = last.is_some_and(|last| alias.starts_with(last));
            if !behind_last && view.access(alias) == Access::Hidden {
                self.add("--symlink", &[real, alias]);
                last = Some(alias);
            }
        }
    }
}

/// The hidden folder directly in /tmp that `path` lies below, if any.
fn way_through_tmp<'a>(path: &'a Path, view: &View) -> Option<&'a Path> {
    let way = path.ancestors().skip(1).find(|way| way.parent() == Some(Path::new("/tmp")))?;
    (view.access(way) == Access::Hidden).then_some(way)
}
