//! A folder through which a component hands files to one command, and gets its reports back.

use std::fs::File;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use tempfile::TempDir;

use crate::{Error, Result, sandbox};

/// The most that may be put in, and the largest file that may be taken out.
const MAX_BYTES: usize = 64 << 20;
/// What a file counts for at least, so that empty ones are limited too.
const BLOCK_BYTES: usize = 4096;

#[derive(Debug)]
pub struct Exchange {
    folder: TempDir,
    provided: usize,
}

impl Exchange {
    pub fn new() -> Result<Self> {
        Ok(Self { folder: sandbox::private_folder()?, provided: 0 })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn provide(&mut self, name: &str, content: &[u8]) -> Result<()> {
        self.provided += content.len().max(BLOCK_BYTES);
        if self.provided > MAX_BYTES {
            return Err(Error::Limit("a command's provided files are over 64 MB".into()));
        }
        Ok(std::fs::write(self.file(name)?, content)?)
    }

    /// The command made this entry, so a link is not followed and a pipe is not waited for.
    pub fn collect(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let Ok(file) = rustix::fs::open(self.file(name)?, flags, Mode::empty()).map(File::from)
        else {
            return Ok(None);
        };
        if !file.metadata()?.is_file() {
            return Ok(None);
        }
        let too_large = || Error::Limit(format!("the command's file `{name}` is over 64 MB"));
        crate::text::read_at_most(file, MAX_BYTES as u64)?.ok_or_else(too_large).map(Some)
    }

    fn file(&self, name: &str) -> Result<PathBuf> {
        if matches!(name, "" | "." | "..") || name.contains(['/', '\0']) {
            return Err(Error::Invalid(format!("`{name}` is not a plain file name")));
        }
        Ok(self.path().join(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_its_own_regular_files_are_collected() {
        let mut exchange = Exchange::new().unwrap();
        exchange.provide("report", b"ok").unwrap();
        std::os::unix::fs::symlink("report", exchange.path().join("link")).unwrap();
        std::fs::create_dir(exchange.path().join("folder")).unwrap();
        assert_eq!(exchange.collect("report").unwrap().unwrap(), b"ok");
        for name in ["link", "folder", "missing"] {
            assert_eq!(exchange.collect(name).unwrap(), None);
        }
        assert!(matches!(exchange.collect("folder/../report"), Err(Error::Invalid(_))));
        assert!(matches!(exchange.provide("../report", b""), Err(Error::Invalid(_))));
    }
}
