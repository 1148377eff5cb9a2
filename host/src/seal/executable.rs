//! Where the payload sits in an executable.
//!
//! Sealing copies the host, writes the payload's offset into [`OFFSET_FIELD`] in the copy, and
//! appends the payload. The mark is in the program's own data and not at the end of the file, so a
//! build whose payload is cut off still knows that it is sealed, and refuses to start.

use std::fs::{File, Permissions};
use std::io::{Seek, SeekFrom, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::sync::OnceLock;

use anyhow::Context;
use sha2::{Digest, Sha256};

use super::keys::{PublicKey, SigningKey, UNSIGNED};
use super::{Sealed, payload};
use crate::policy::SandboxChoice;
use crate::{Error, Result, sandbox};

const MARK_BYTES: usize = 24;
const MAX_EXECUTABLE_BYTES: u64 = 2 << 30;

/// A mark to find it by, then the payload's offset (u64, little-endian), or 0 if there is none.
static OFFSET_FIELD: [u8; MARK_BYTES + 8] = *b"deepwork:sealed-at:7c1e:\0\0\0\0\0\0\0\0";

#[expect(unsafe_code, reason = "the compiler must not assume the value that it was built with")]
fn own_field() -> [u8; MARK_BYTES + 8] {
    // SAFETY: a static is valid and aligned, and nothing writes this one while the program runs.
    unsafe { std::ptr::read_volatile(&raw const OFFSET_FIELD) }
}

fn offset_at(bytes: &[u8], position: usize) -> Option<u64> {
    bytes.get(position..)?.first_chunk().copied().map(u64::from_le_bytes)
}

/// Where an executable keeps its payload's offset.
fn offset_position(executable: &[u8]) -> Option<usize> {
    // Taken from the field, because a second copy of the mark in the program could be found first.
    let field = own_field();
    let mark = regex::bytes::Regex::new(str::from_utf8(&field[..MARK_BYTES]).ok()?).ok()?;
    Some(mark.find(executable)?.end())
}

fn read_from(file: &Path, offset: u64) -> Result<Vec<u8>> {
    let place = file.display();
    File::open(file)
        .and_then(|mut file| file.seek(SeekFrom::Start(offset)).map(|_| file))
        .and_then(|file| crate::text::read_at_most(file, MAX_EXECUTABLE_BYTES))
        .map_err(|error| Error::NotFound(format!("cannot read {place}: {error}")))?
        .ok_or_else(|| Error::Limit(format!("{place} is over the limit of 2 GB")))
}

fn damaged(what: &str) -> Error {
    Error::Invalid(format!("{what} is damaged: its sealed payload fails its check; get a new copy"))
}

/// What this executable is sealed with, if anything. A damaged payload is an error.
pub fn current() -> Result<Option<&'static Sealed>> {
    static CURRENT: OnceLock<Result<Option<Sealed>, String>> = OnceLock::new();
    let current = CURRENT.get_or_init(|| own().map_err(|error| error.to_string()));
    current.as_ref().map(Option::as_ref).map_err(|cause| Error::Invalid(cause.clone()))
}

/// Denies `action`, such as "load another component", if this build is sealed.
pub fn forbid(action: &str) -> Result<()> {
    match current()? {
        Some(_) => Err(Error::Denied(format!(
            "this build is sealed, so it cannot {action}; use an unsealed deepwork"
        ))),
        None => Ok(()),
    }
}

/// The running executable's payload. Only the payload is read, so that starting stays fast.
fn own() -> Result<Option<Sealed>> {
    let Some(offset @ 1..) = offset_at(&own_field(), MARK_BYTES) else { return Ok(None) };
    let payload = read_from(&sandbox::own_executable()?, offset)?;
    let sealed = payload::unwrap(&payload).and_then(|(contents, _)| Sealed::decode(contents));
    sealed.map(Some).ok_or_else(|| damaged("this build"))
}

fn signed_digest(host: &[u8], contents: &[u8]) -> [u8; 32] {
    let digest = Sha256::new_with_prefix("deepwork sealed build\n");
    digest.chain_update(host).chain_update(contents).finalize().into()
}

/// Writes a copy of this executable that is sealed with `sealed`, and signed if there is a `key`.
pub fn write(sealed: &Sealed, key: Option<&SigningKey>, output: &Path) -> Result<()> {
    forbid("seal again")?;
    if !cfg!(target_os = "linux") {
        let cause =
            "sealing works only on Linux: macOS refuses to run an executable that was edited";
        return Err(Error::Unavailable(cause.into()));
    }
    if sealed.policy.process.sandbox == SandboxChoice::Off {
        return Err(Error::Invalid("a sealed build always confines; drop `--sandbox off`".into()));
    }
    let own = sandbox::own_executable()?;
    let identity = |file: &Path| file.metadata().ok().map(|found| (found.dev(), found.ino()));
    if identity(output) == identity(&own) {
        return Err(Error::Invalid("the output is this deepwork itself; name another file".into()));
    }
    let replaceable =
        |old: std::fs::Metadata| old.is_file() && (old.len() == 0 || old.mode() & 0o100 != 0);
    if !output.metadata().ok().is_none_or(replaceable) {
        let place = output.display();
        return Err(Error::Invalid(format!("{place} exists and is no program; name another file")));
    }

    let mut host = read_from(&own, 0)?;
    let offset = (host.len() as u64).to_le_bytes();
    let field = offset_position(&host).and_then(|at| host.get_mut(at..at + offset.len()));
    field.context("this executable is packed, so it cannot be sealed")?.copy_from_slice(&offset);
    let contents = sealed.encode()?;
    let signature = key.map_or(UNSIGNED, |key| key.sign(&signed_digest(&host, &contents)));
    save(output, &[&host, &payload::wrap(contents, &signature)])
        .map_err(|error| Error::Invalid(format!("cannot write {}: {error}", output.display())))
}

/// The file appears whole or not at all.
fn save(output: &Path, parts: &[&[u8]]) -> std::io::Result<()> {
    let output = std::path::absolute(output)?;
    let mut file = tempfile::NamedTempFile::new_in(output.parent().unwrap_or(&output))?;
    parts.iter().try_for_each(|part| file.write_all(part))?;
    file.as_file().set_permissions(Permissions::from_mode(0o755))?;
    Ok(file.into_temp_path().persist(output)?)
}

/// What [`inspect`] found.
pub struct Inspection {
    pub sealed: Sealed,
    /// Who signed the whole file, host and payload, if anyone did.
    pub signer: Option<PublicKey>,
}

/// Reads a sealed build without running it. A signature that does not hold is an error.
pub fn inspect(file: &Path) -> Result<Inspection> {
    let (bytes, place) = (read_from(file, 0)?, file.display().to_string());
    let Some(offset @ 1..) = offset_position(&bytes).and_then(|at| offset_at(&bytes, at)) else {
        return Err(Error::Invalid(format!("{place} is not a sealed build of deepwork")));
    };
    let open = || {
        let (host, payload) = bytes.split_at_checked(offset.try_into().ok()?)?;
        let (contents, signature) = payload::unwrap(payload)?;
        Some((Sealed::decode(contents)?, host, contents, signature))
    };
    let (sealed, host, contents, signature) = open().ok_or_else(|| damaged(&place))?;
    if *signature == UNSIGNED {
        return Ok(Inspection { sealed, signer: None });
    }
    let changed =
        || Error::Invalid(format!("{place} was changed after it was signed; do not run it"));
    let signer = PublicKey::of_signer(signature, &signed_digest(host, contents));
    Ok(Inspection { sealed, signer: Some(signer.ok_or_else(changed)?) })
}
