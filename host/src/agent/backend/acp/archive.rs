//! An agent's home between two phases, with the session that the agent stored in it.
//!
//! It is one file with no name, so no other phase can open it, whatever the policy lets it read.
//! It holds only folders and regular files, so no link of the agent's leads the host outside when
//! it furnishes the home again.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, MetadataExt};
use tempfile::TempDir;

const SIZE_LIMIT: u64 = 256 << 20;
const ENTRY_LIMIT: usize = 20_000;
/// What a program can fetch again.
const CACHES: [&str; 3] = [".cache", ".npm", "Library/Caches"];

pub struct HomeArchive {
    /// Agents note their own files by absolute paths.
    path: PathBuf,
    /// Parents come first. A file has its size and its mode.
    entries: Vec<(PathBuf, Option<(usize, u32)>)>,
    content: File,
}

impl HomeArchive {
    /// Leaves out the files that each start is `given` anew, and whatever is in their way.
    pub fn pack(path: &Path, given: &[PathBuf]) -> io::Result<Self> {
        let home = Dir::open_ambient_dir(path, cap_std::ambient_authority())?;
        let (mut entries, mut content) = (Vec::new(), tempfile::tempfile()?);
        let (mut folders, mut room) = (vec![PathBuf::new()], SIZE_LIMIT);
        while let Some(folder) = folders.pop() {
            for entry in home.read_dir(Path::new(".").join(&folder))? {
                let entry = entry?;
                let (name, found) = (folder.join(entry.file_name()), entry.metadata()?);
                if entries.len() >= ENTRY_LIMIT {
                    return Err(io::Error::other(format!("it has over {ENTRY_LIMIT} files")));
                } else if given.contains(&name) || CACHES.iter().any(|it| name == Path::new(it)) {
                    continue;
                } else if found.is_dir() {
                    folders.push(name.clone());
                    entries.push((name, None));
                } else if found.is_file() && !given.iter().any(|file| file.starts_with(&name)) {
                    let bytes = crate::fs::read_regular(&home, &name, room)?;
                    content.write_all(&bytes)?;
                    room -= bytes.len() as u64;
                    entries.push((name, Some((bytes.len(), found.mode() & 0o700))));
                }
            }
        }
        Ok(Self { path: path.to_owned(), entries, content })
    }

    /// Makes the home again where it was. Fails if anything else is there by now.
    pub fn unpack(&self) -> io::Result<TempDir> {
        let (parent, name) =
            self.path.parent().zip(self.path.file_name()).unwrap_or((&self.path, "".as_ref()));
        let owner_only = fs::Permissions::from_mode(0o700);
        let home = (tempfile::Builder::new().prefix(name).rand_bytes(0))
            .permissions(owner_only)
            .tempdir_in(parent)?;
        let mut offset = 0;
        for (name, file) in &self.entries {
            let path = home.path().join(name);
            let Some((size, mode)) = *file else {
                fs::create_dir(path)?;
                continue;
            };
            let mut bytes = vec![0; size];
            self.content.read_exact_at(&mut bytes, offset)?;
            File::options()
                .write(true)
                .create_new(true)
                .mode(mode)
                .open(path)?
                .write_all(&bytes)?;
            offset += size as u64;
        }
        Ok(home)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_home_comes_back_in_its_place_without_links_caches_or_what_was_given() {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().to_owned();
        for name in [".a/sessions/one", ".a/two", ".a/login", ".b", ".cache/big"] {
            fs::create_dir_all(path.join(name).with_file_name("")).unwrap();
            fs::write(path.join(name), name).unwrap();
        }
        std::os::unix::fs::symlink("two", path.join(".a/link")).unwrap();
        let archive = HomeArchive::pack(&path, &[".a/login".into(), ".b/settings".into()]).unwrap();
        assert!(archive.unpack().is_err(), "its place is taken");
        drop(home);

        let home = archive.unpack().unwrap();
        let found = walkdir::WalkDir::new(home.path()).sort_by_file_name().into_iter().flatten();
        let files = found.filter(|entry| !entry.file_type().is_dir());
        let texts = files.map(|file| fs::read_to_string(file.path()).unwrap());
        assert_eq!(Vec::from_iter(texts), [".a/sessions/one", ".a/two"]);
        assert_eq!(home.path(), path);
    }
}
