//! Makes a used copy what its original is again, at the cost of what differs.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, utimensat};

use super::files::{OWNERS_RIGHTS, remove, unless_gone};
use super::image::{Image, Node, Stamp};
use super::renaming::Renaming;

/// The coarsest clock of a common file system.
pub const COARSEST_TICK: Duration = Duration::from_secs(2);

/// Remembers how each copy and its original looked when the copy was made.
#[derive(Debug, Default)]
pub struct Mirror(HashMap<OsString, [Stamp; 2]>);

/// One restoration.
struct Pass<'a> {
    known: &'a Mirror,
    renaming: Option<&'a Renaming>,
    /// Each new copy, with its original's stamp.
    written: Vec<(PathBuf, Stamp)>,
    /// The new copy of each original that has several names, by its inode.
    linked: HashMap<u64, PathBuf>,
}

impl Mirror {
    /// What it knows of the copies under `root`, for making their `originals` match them.
    pub fn reversed(&self, root: &Path, originals: &Path) -> Self {
        let reverse = |(copy, [original, stamp]): (&OsString, &[Stamp; 2])| {
            let name = Path::new(copy).strip_prefix(root).ok()?;
            Some((originals.join(name).into(), [*stamp, *original]))
        };
        Self(self.0.iter().filter_map(reverse).collect())
    }

    /// Makes each image's place under `root` hold a copy of it and nothing else, with the same
    /// modes and times. The caller sees to it that no link lies on the way there.
    pub fn restore<'a>(
        &mut self,
        images: impl IntoIterator<Item = &'a Image>,
        root: &Path,
        renaming: Option<&Renaming>,
    ) -> Result<()> {
        let mut pass = Pass { known: self, renaming, written: Vec::new(), linked: HashMap::new() };
        for image in images {
            let copy = root.join(image.path());
            fs::create_dir_all(copy.parent().unwrap_or(root))?;
            match &image.node {
                Some(node) => pass.restore(node, &image.root.join(image.path()), &copy)?,
                None => remove(&copy)?,
            }
        }
        // Only once all are written, since a further name moves a file's change time.
        let mut newest = None;
        for (copy, original) in pass.written {
            let stamp = Stamp::from(&copy.symlink_metadata()?);
            newest = newest.max(Some(stamp.changed));
            self.0.insert(copy.into(), [original, stamp]);
        }
        Ok(newest.map_or(Ok(()), |newest| wait_until_after(newest, root))?)
    }
}

impl Pass<'_> {
    fn restore(&mut self, node: &Node, original: &Path, copy: &Path) -> Result<()> {
        let found = unless_gone(copy.symlink_metadata())?;
        let failure = || format!("cannot copy {} to {}", original.display(), copy.display());
        if node.stat.is_dir() {
            restore_folder(node, copy, found).with_context(failure)?;
            let mut children = node.children.iter();
            return children.try_for_each(|(name, child)| {
                self.restore(child, &original.join(name), &copy.join(name))
            });
        }
        let stamps = found.map(|found| [Stamp::from(&node.stat), Stamp::from(&found)]);
        if stamps.is_none_or(|stamps| self.known.0.get(copy.as_os_str()) != Some(&stamps)) {
            // Another run's package manager may have removed the original since it was listed.
            unless_gone(self.replace(&node.stat, original, copy)).with_context(failure)?;
        }
        Ok(())
    }

    fn replace(&mut self, stat: &Metadata, original: &Path, copy: &Path) -> io::Result<()> {
        remove(copy)?;
        if stat.is_symlink() {
            let target = fs::read_link(original)?;
            symlink(self.renaming.map_or_else(|| target.clone(), |it| it.in_path(&target)), copy)?;
        } else if let Some(twin) = self.linked.get(&stat.ino()) {
            fs::hard_link(twin, copy)?;
        } else {
            self.copy_file(stat, original, copy)?;
        }
        // Build tools go by this time.
        let time = Timespec { tv_sec: stat.mtime(), tv_nsec: stat.mtime_nsec() as _ };
        let times = Timestamps { last_access: time, last_modification: time };
        utimensat(CWD, copy, &times, AtFlags::SYMLINK_NOFOLLOW)?;
        self.written.push((copy.to_owned(), stat.into()));
        Ok(())
    }

    fn copy_file(&mut self, stat: &Metadata, original: &Path, copy: &Path) -> io::Result<()> {
        let (mut from, mut to) = (File::open(original)?, File::create_new(copy)?);
        // Between two files this shares the blocks, where the file system can.
        io::copy(&mut from, &mut to)?;
        if let Some(renaming) = self.renaming {
            renaming.in_file(&from, &to)?;
        }
        if stat.nlink() > 1 {
            self.linked.insert(stat.ino(), copy.to_owned());
        }
        to.set_permissions(stat.permissions())
    }
}

/// Makes `copy` a folder that holds no name which the original lacks.
fn restore_folder(node: &Node, copy: &Path, found: Option<Metadata>) -> io::Result<()> {
    let (found, mode) = (found.filter(Metadata::is_dir), node.stat.mode() | OWNERS_RIGHTS);
    if found.is_none() {
        remove(copy)?;
        fs::create_dir(copy)?;
    }
    if found.is_none_or(|found| found.mode() != mode) {
        fs::set_permissions(copy, Permissions::from_mode(mode))?;
    }
    for entry in fs::read_dir(copy)? {
        let entry = entry?;
        if !node.children.contains_key(&entry.file_name()) {
            remove(&entry.path())?;
        }
    }
    Ok(())
}

/// Waits until a write on `folder`'s file system gets a later time than every write so far.
pub fn wait_for_next_tick(folder: &Path) -> io::Result<()> {
    let probe = File::open(folder)?;
    probe.set_modified(SystemTime::now())?;
    wait_until_after(Stamp::from(&probe.metadata()?).changed, folder)
}

/// Waits until the clock of `folder`'s file system has passed `moment`. A write within the same
/// tick would leave a copy's stamp as it is.
fn wait_until_after(moment: (i64, i64), folder: &Path) -> io::Result<()> {
    let (probe, start) = (File::open(folder)?, Instant::now());
    loop {
        probe.set_modified(SystemTime::now())?;
        if Stamp::from(&probe.metadata()?).changed > moment || start.elapsed() > COARSEST_TICK {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}
