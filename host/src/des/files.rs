//! The JSON files that DES shares with other tools.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Context;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::text::{parse_json, read_file};
use crate::{Error, Result};

/// Room for some 100,000 events.
const FILE_LIMIT: u64 = 16 << 20;

pub type JsonObject = Map<String, Value>;

/// The JSON object in a file. `what` names the file in messages; a blank one holds no keys.
pub fn read_object(path: &Path, what: &str) -> Result<JsonObject> {
    let text = read_file(path, what, FILE_LIMIT)?;
    if text.trim().is_empty() {
        return Ok(JsonObject::new());
    }
    parse_json(&text).map_err(|fault| {
        Error::Invalid(format!(
            "repair the {what} {}, which is not a JSON object: {fault}",
            path.display()
        ))
    })
}

/// Like [`read_object`], and a file that does not exist holds no keys.
pub fn read_object_or_empty(path: &Path, what: &str) -> Result<JsonObject> {
    if path.exists() { read_object(path, what) } else { Ok(JsonObject::new()) }
}

/// Replaces a file in one step, so that a reader sees all of the old or all of the new.
pub fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    replace(path, value).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(())
}

fn replace(path: &Path, value: &impl Serialize) -> anyhow::Result<()> {
    let folder = path.parent().context("it has no folder")?;
    fs::create_dir_all(folder)?;
    let mode = fs::metadata(path).map_or(Permissions::from_mode(0o666), |old| old.permissions());
    let mut file = tempfile::Builder::new().permissions(mode).tempfile_in(folder)?;
    file.write_all((serde_json::to_string_pretty(value)? + "\n").as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
