//! A private home that holds one agent's login and settings, and nothing else of the user's.
//!
//! Settings only go in, since they can name programs that would later run unconfined. A login
//! goes both ways: a refreshed token often voids the old one, for the user and for every other
//! phase that is running.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use cap_std::fs::Dir;
use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

use super::presets::{FILE_LIMIT, HomeFile, Preset};
use crate::agent::secrets::Secrets;
use crate::sandbox::Process;
use crate::{Result, fs, sandbox};

const SYNC_EVERY: Duration = Duration::from_secs(1);

/// Dropping it hands a refreshed login back to the user.
pub struct Home {
    preset: &'static Preset,
    folder: TempDir,
    dir: Dir,
    logins: Vec<Login>,
    secrets: Secrets,
}

impl Home {
    pub fn new(preset: &'static Preset, secrets: Secrets) -> Result<Self> {
        let folder = sandbox::private_folder()?;
        let dir = Dir::open_ambient_dir(&folder, cap_std::ambient_authority())?;
        let login = |file: &HomeFile| {
            Some(Login { users: file.users()?, private: file.relative(), agreed: None })
        };
        let mut logins: Vec<Login> = preset.logins.iter().filter_map(login).collect();
        logins.iter_mut().try_for_each(|login| login.sync(&dir, &secrets))?;
        Ok(Self { preset, folder, dir, logins, secrets })
    }

    /// Starts `process` in this home, with the user's settings.
    pub fn house(&self, process: Process) -> Process {
        let settings = self.preset.settings.iter();
        let settings = settings.filter_map(|file| Some((file.relative(), file.users()?)));
        let process = process.home(self.folder.path());
        settings.fold(process, |process, (name, source)| process.place_in_home(name, source))
    }

    pub async fn keep_in_sync(&mut self) -> std::convert::Infallible {
        loop {
            tokio::time::sleep(SYNC_EVERY).await;
            self.sync();
        }
    }

    fn sync(&mut self) {
        for login in &mut self.logins {
            if let Err(error) = login.sync(&self.dir, &self.secrets) {
                tracing::warn!("cannot keep {} up to date: {error}", login.users.display());
            }
        }
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        self.sync();
    }
}

struct Login {
    users: PathBuf,
    private: PathBuf,
    /// What both files held when they were last the same.
    agreed: Option<Value>,
}

impl Login {
    /// Copies whichever file has changed. If both have, the user's wins.
    fn sync(&mut self, home: &Dir, secrets: &Secrets) -> Result<()> {
        // A file that is gone was logged out of, and one that is no JSON is being written.
        let Some(users) = as_login(std::fs::read(&self.users)) else { return Ok(()) };
        let current = if self.agreed.as_ref() != Some(&users) {
            home.create_dir_all(self.private.parent().unwrap_or(Path::new("")))?;
            let draft = self.private.with_added_extension(format!("{:x}", draft_number()?));
            home.write(&draft, users.to_string())?;
            home.rename(&draft, home, &self.private)?;
            users
        } else {
            let private = as_login(fs::read_regular(home, &self.private, FILE_LIMIT));
            let Some(refreshed) = private.filter(|private| is_refresh(&users, private)) else {
                return Ok(());
            };
            // Readable by its owner alone, and renamed into place.
            let mut draft = NamedTempFile::new_in(self.users.parent().unwrap_or(&self.users))?;
            draft.write_all(format!("{refreshed:#}").as_bytes())?;
            draft.persist(&self.users).map_err(|failure| failure.error)?;
            refreshed
        };
        secrets.add_json(&current);
        self.agreed = Some(current);
        Ok(())
    }
}

/// Unguessable, so that the agent cannot leave a pipe where the host is about to write.
fn draft_number() -> std::io::Result<u64> {
    getrandom::u64().map_err(std::io::Error::other)
}

fn as_login(bytes: std::io::Result<Vec<u8>>) -> Option<Value> {
    serde_json::from_slice(&bytes.ok()?).ok().filter(Value::is_object)
}

/// A refresh changes the tokens of the accounts that are there. It adds and drops none.
fn is_refresh(old: &Value, new: &Value) -> bool {
    let accounts = |login: &Value| -> std::collections::BTreeSet<String> {
        let entries = login.as_object().into_iter().flatten();
        entries.filter(|(_, entry)| entry.is_object()).map(|(name, _)| name.clone()).collect()
    };
    old != new
        && accounts(old) == accounts(new)
        && new.as_object().is_some_and(|new| !new.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refreshed_token_reaches_the_user_and_the_other_phases() {
        let folder = tempfile::tempdir().unwrap();
        let users = folder.path().join("users.json");
        let home = Dir::open_ambient_dir(&folder, cap_std::ambient_authority()).unwrap();
        let token = |name: &str| as_login(home.read(name)).unwrap()["me"]["token"].clone();
        let mut logins = ["a/auth", "b/auth"].map(|name| Login {
            users: users.clone(),
            private: name.into(),
            agreed: None,
        });
        let mut write_and_sync = |name: &str, text: &str| {
            home.write(name, text).unwrap();
            logins.iter_mut().for_each(|login| login.sync(&home, &Secrets::default()).unwrap());
        };

        write_and_sync("users.json", r#"{"me": {"token": "old"}}"#);
        write_and_sync("a/auth", r#"{"me": {"token": "new"}}"#);
        assert_eq!([token("users.json"), token("b/auth")], ["new", "new"]);
        for no_refresh in ["", "{}", r#"{"me": {"token": "x"}, "other": {}}"#] {
            write_and_sync("a/auth", no_refresh);
            assert_eq!(token("users.json"), "new");
        }
    }
}
