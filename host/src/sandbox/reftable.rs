//! The files of a reftable, which hold a repository's refs together with their reflogs.
//!
//! A reflog quotes commands such as `git pull URL`, token and all. So it is cut off, or searched.
//! Each file has a header, then its refs, then its reflogs, and a footer that says where they start.

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use flate2::Crc;
use flate2::bufread::ZlibDecoder;

/// The folder of the tables, in a git directory.
pub const FOLDER: &str = "reftable";
/// Names the tables that count, oldest first.
pub const LIST: &str = "tables.list";

/// What a footer has after its copy of the header: five positions and a checksum.
const FOOTER_FIELDS: usize = 5 * 8 + 4;
/// The last two of those positions are those of the reflogs and of their index.
const LOG_FIELDS: usize = 2 * 8 + 4;
/// A block starts with a byte for its kind, and three for its length.
const BLOCK_HEADER: usize = 4;
const BLOCK_LIMIT: u64 = 1 << 24;
const LOG_BLOCK: u8 = b'g';
/// Git may merge tables between the reading of their list and of them.
const TRIES: usize = 10;

pub struct Table {
    bytes: Vec<u8>,
    logs_at: usize,
    footer_at: usize,
}

/// Each table that the list in `folder` names, with its name.
pub fn tables(folder: &Path) -> io::Result<Vec<(String, Table)>> {
    let read = || -> io::Result<Vec<_>> {
        let list = String::from_utf8_lossy(&read_plain(&folder.join(LIST))?).into_owned();
        let names = list.lines().filter(|name| !name.is_empty() && !name.contains('/'));
        names.map(|name| Ok((name.to_owned(), Table::read(&folder.join(name))?))).collect()
    };
    (1..TRIES).find_map(|_| read().ok()).map_or_else(read, Ok)
}

impl Table {
    pub fn read(file: &Path) -> io::Result<Self> {
        Self::parse(read_plain(file)?).ok_or_else(|| invalid(file))
    }

    fn parse(bytes: Vec<u8>) -> Option<Self> {
        let header = match bytes.strip_prefix(b"REFT")?.first()? {
            1 => 24,
            2 => 28,
            _ => return None,
        };
        let footer_at = bytes.len().checked_sub(header + FOOTER_FIELDS)?;
        let stated = u64::from_be_bytes(*bytes[bytes.len() - LOG_FIELDS..].first_chunk()?);
        let logs_at = match usize::try_from(stated).ok()? {
            0 if bytes[header] == LOG_BLOCK => header,
            0 => footer_at,
            stated => stated,
        };
        (header..=footer_at).contains(&logs_at).then_some(Self { bytes, logs_at, footer_at })
    }

    /// The file that git would have written for its refs alone.
    pub fn without_reflogs(&self) -> Vec<u8> {
        let kept = &self.bytes[self.footer_at..self.bytes.len() - LOG_FIELDS];
        let footer = [kept, &[0; 2 * 8]].concat();
        let mut checksum = Crc::new();
        checksum.update(&footer);
        [&self.bytes[..self.logs_at], &footer, &checksum.sum().to_be_bytes()].concat()
    }

    /// The URLs in its reflogs, a line each. Entries that a later table deletes are among them.
    pub fn logged_urls(&self) -> io::Result<String> {
        let (mut blocks, mut entries) = (&self.bytes[self.logs_at..self.footer_at], Vec::new());
        while let Some(([LOG_BLOCK, ..], packed)) = blocks.split_at_checked(BLOCK_HEADER) {
            blocks = packed;
            ZlibDecoder::new(&mut blocks).take(BLOCK_LIMIT).read_to_end(&mut entries)?;
        }
        let words = entries.split(|byte| !byte.is_ascii_graphic()).map(String::from_utf8_lossy);
        Ok(words.filter(|word| word.contains("://")).map(|url| format!("{url}\n")).collect())
    }
}

/// Follows no link, since a process may have made the whole folder.
fn read_plain(file: &Path) -> io::Result<Vec<u8>> {
    if file.symlink_metadata()?.is_file() { fs::read(file) } else { Err(invalid(file)) }
}

fn invalid(file: &Path) -> io::Error {
    let message = format!("{} is not part of a sound reftable; run `git fsck`", file.display());
    io::Error::new(ErrorKind::InvalidData, message)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    #[ignore = "needs git 2.45"]
    fn a_table_loses_its_reflogs_and_keeps_its_refs() {
        for hash in ["sha1", "sha256"] {
            let top = tempfile::tempdir().unwrap();
            let sh = |script: &str| {
                let mut shell = Command::new("sh");
                shell.args(["-ec", script]).current_dir(&top).env("GIT_CONFIG_GLOBAL", "/dev/null");
                let output = shell.output().unwrap();
                assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
                String::from_utf8(output.stdout).unwrap()
            };
            // Enough for several blocks and an index of each kind. The last table has no ref.
            let refs = sh(&format!(
                "git init -q --ref-format=reftable --object-format={hash}
                git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m First
                seq -f 'create refs/heads/b%g HEAD' 3000 | git update-ref -m 'pull x://a' --stdin
                git reflog delete b1@{{0}}; git for-each-ref"
            ));
            let (folder, mut urls) = (top.path().join(".git/reftable"), String::new());
            for (name, table) in tables(&folder).unwrap() {
                urls += &table.logged_urls().unwrap();
                fs::write(folder.join(name), table.without_reflogs()).unwrap();
            }
            assert_eq!(urls, "x://a\n".repeat(3000));
            assert_eq!(sh("git for-each-ref; git reflog list; git reflog --all"), refs);
        }
    }

    #[test]
    fn what_is_no_table_is_refused() {
        let beyond = [&b"REFT\x01"[..], &[0xff; 100]].concat();
        for bytes in [&b""[..], b"REFT\x01", b"REFT\x03", &beyond[..70], &beyond] {
            assert!(Table::parse(bytes.to_vec()).is_none());
        }
    }
}
