//! Puts a copy's own folder where its files mention the original's.
//!
//! Virtual environments, editable installs and build scripts' output hold absolute paths. With a
//! name of the same length no offset moves, so binary files can be rewritten too, as Nix does.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use regex::bytes::{NoExpand, Regex};

pub(super) const CHUNK_BYTES: u64 = 1 << 20;
/// Starts a Mach-O program. Its signature covers every byte, so it must stay as it is.
const SIGNED: &[u8] = b"\xcf\xfa\xed\xfe";

/// One folder's name in the place of another's.
pub struct Renaming {
    old: Regex,
    new: Vec<u8>,
}

impl Renaming {
    /// There is none between names of different lengths.
    pub fn new(old: &str, new: &str) -> Option<Self> {
        let pattern = Regex::new(&regex::escape(old)).ok().filter(|_| old.len() == new.len())?;
        Some(Self { old: pattern, new: new.into() })
    }

    pub(super) fn in_path(&self, path: &Path) -> PathBuf {
        let renamed = self.old.replace_all(path.as_os_str().as_bytes(), NoExpand(&self.new));
        OsStr::from_bytes(&renamed).into()
    }

    /// Writes the new name in `copy` wherever `original` has the old one.
    pub(super) fn in_file(&self, mut original: &File, copy: &File) -> io::Result<()> {
        original.rewind()?;
        let (mut window, mut offset) = (Vec::new(), 0);
        while original.take(CHUNK_BYTES).read_to_end(&mut window)? > 0 {
            if offset == 0 && window.starts_with(SIGNED) {
                break;
            }
            for found in self.old.find_iter(&window) {
                copy.write_all_at(&self.new, offset + found.start() as u64)?;
            }
            // A name may straddle two chunks.
            let searched = window.len().saturating_sub(self.new.len());
            window.drain(..searched);
            offset += searched as u64;
        }
        Ok(())
    }
}
