//! Finding a process's program, and whether the policy lets it start.

use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::view::{Access, View};
use super::{Process, Purpose};
use crate::policy::Policy;
use crate::{Error, Result};

/// The program's absolute path. Links are kept, since rustup and venvs go by the name used.
///
/// One that is neither on `PATH` nor an agent may be in a folder that set-up `installed`.
pub fn find(
    process: &Process,
    cwd: &Path,
    installed: &[PathBuf],
    policy: &Policy,
) -> Result<PathBuf> {
    let values = process.env.iter().map(|(_, value)| value);
    let mut words = process.args.iter().chain(values).chain(process.prepended.iter().flatten());
    let bad_name =
        |name: &OsStr| name.is_empty() || name.as_bytes().iter().any(|b| b"=\0".contains(b));
    if words.any(|word| word.as_bytes().contains(&0))
        || process.env.iter().any(|(name, _)| bad_name(name))
        || process.prepended.iter().any(|[name, ..]| bad_name(name))
    {
        let cause = "a command holds a NUL, or a variable whose name is empty or has an `=`";
        return Err(Error::Invalid(cause.into()));
    }

    let (typed, name) = (&process.program, process.program.display());
    let may_be_installed = process.purpose != Purpose::Agent && !typed.as_bytes().contains(&b'/');
    let installed = installed.iter().filter(|_| may_be_installed).map(|folder| folder.join(typed));
    let found = look_up(typed, cwd).into_iter().chain(installed).find(|file| is_runnable(file));
    let lists = |listed: &String| {
        **listed == *typed || (found.is_some() && look_up(listed.as_ref(), cwd) == found)
    };
    let listed = policy.process.programs.as_ref().is_none_or(|programs| programs.iter().any(lists));
    let exempt = process.purpose == Purpose::Hook || process.is_users_choice(policy);
    if !listed && !exempt {
        return Err(Error::Denied(format!(
            "the policy does not list the program `{name}`; to allow it, add \"{name}\" to \
             `programs` under [process]"
        )));
    }
    look_up_prepended(process).or(found).ok_or_else(|| {
        Error::Unavailable(if typed.as_bytes().contains(&b'/') {
            format!("`{name}` is missing or not executable; check its path and its mode")
        } else {
            format!("the program `{name}` is not on PATH; install it, or give its path")
        })
    })
}

/// A project's own copy of a program, as in its virtual environment, goes by the same name.
fn look_up_prepended(process: &Process) -> Option<PathBuf> {
    let is_name = !process.program.as_bytes().contains(&b'/');
    let lists = process.prepended.iter().rev().filter(|[name, ..]| is_name && name == "PATH");
    let folders = lists.flat_map(|[_, list, _]| env::split_paths(list));
    let files = folders.map(|folder| folder.join(&process.program));
    files.filter(|file| file.is_absolute()).find(|file| is_runnable(file))
}

fn look_up(program: &OsStr, cwd: &Path) -> Option<PathBuf> {
    let runnable = |file: &PathBuf| is_runnable(file);
    if program.as_bytes().contains(&b'/') {
        return Some(cwd.join(program)).filter(runnable);
    }
    search_path().into_iter().map(|folder| folder.join(program)).find(runnable)
}

/// Says why beforehand, where the kernel would only say "not found".
pub fn require_visible(program: &Path, view: &View) -> Result<()> {
    let real = program.canonicalize()?;
    if view.access(&real) != Access::Hidden {
        return Ok(());
    }
    let folder = real.parent().unwrap_or(&real).display();
    Err(Error::Denied(format!(
        "the program {} is outside the sandbox; to allow it, add \"{folder}\" to `read` under \
         [process] in the policy, or pass --allow-read",
        real.display()
    )))
}

/// The absolute folders on the host's `PATH`. A relative one would lead into the worktree.
pub fn search_path() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

pub fn is_runnable(file: &Path) -> bool {
    file.is_file() && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok()
}
