//! Finds the folders beside the user's checkout that a process looked for beside its worktree.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use percent_encoding::percent_decode_str;
use walkdir::WalkDir;

use crate::sandbox::{ShadowTree, Workspace};

/// No path is longer, and a line of output can be megabytes.
const LONGEST_LINE: usize = 4096;

#[derive(Clone)]
pub struct Neighbours {
    shadow: ShadowTree,
    cwd: PathBuf,
    started: SystemTime,
}

impl Neighbours {
    /// For a process that is about to start, and whose `scratch` folder is new.
    pub fn of(workspace: &Workspace, cwd: &Path, scratch: &Path) -> Option<Self> {
        // Files get their times from a clock that lags behind the system's.
        let started = scratch.metadata().and_then(|stat| stat.modified()).ok()?;
        Some(Self { shadow: ShadowTree::of(workspace)?, cwd: cwd.to_owned(), started })
    }

    /// Says how to allow those that the `lines` of its output name.
    pub fn named_in(&self, lines: &[&str]) -> BTreeSet<String> {
        let top = self.shadow.top.to_string_lossy();
        let short = lines.iter().filter(|line| line.len() <= LONGEST_LINE);
        // uv names a folder by its URL.
        let decoded: Vec<_> = short.map(|it| percent_decode_str(it).decode_utf8_lossy()).collect();
        let texts = decoded.iter().flat_map(|line| {
            let starts = line.match_indices(&*top).map(|(at, _)| at).chain(line.find("../"));
            starts.map(|at| &line[at..])
        });
        texts.filter_map(|text| self.denial(&self.path_at_start(text)?)).collect()
    }

    /// Says how to allow those that it has made links to.
    pub fn linked(&self) -> BTreeSet<String> {
        let entries = WalkDir::new(self.shadow.root()).into_iter().flatten();
        let links = entries.filter(walkdir::DirEntry::path_is_symlink);
        let new = links.filter(|link| {
            link.metadata().is_ok_and(|stat| stat.modified().is_ok_and(|at| at >= self.started))
        });
        new.filter_map(|link| {
            let target = link.path().with_file_name(fs::read_link(link.path()).ok()?);
            self.denial(&self.shadow.outside(&target)?)
        })
        .collect()
    }

    /// Nothing marks the end of a path in a message, so it is the longest that the user has.
    fn path_at_start(&self, text: &str) -> Option<PathBuf> {
        let breaks = text.rmatch_indices(|c: char| c.is_whitespace() || "/'\"`’:;,)]".contains(c));
        let ends = [text.len()].into_iter().chain(breaks.map(|(at, _)| at));
        let mut paths = ends.filter_map(|end| self.shadow.outside(&self.cwd.join(&text[..end])));
        paths.find(|real| real.exists())
    }

    /// The orchestrator knows these words, and then pays no agent to repair the project.
    fn denial(&self, real: &Path) -> Option<String> {
        // A manifest is of no use without the files beside it.
        let around = real.parent().filter(|it| real.is_file() && self.shadow.lacks(it));
        let folder = around.unwrap_or(real).display();
        self.shadow.lacks(real).then(|| {
            format!(
                "{folder} is outside the repository; to allow it, pass --allow-read {}, or add \
                 \"{folder}\" to `read` under [process] in the policy",
                shell_words::quote(&folder.to_string())
            )
        })
    }
}
