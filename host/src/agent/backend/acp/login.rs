//! An agent's login file, kept the same in the user's home and in a private one.
//!
//! A refresh token often works once. An agent that loses the race to use it may blank its file, so
//! only what is newer, and whole, goes back to the user.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use cap_std::fs::Dir;
use jiff::Timestamp;
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::agent::config::FILE_LIMIT;
use crate::secrets::{Secrets, names_token};
use crate::sync::lock;
use crate::{Result, fs};

/// The fields that say when a token expires, in milliseconds.
const EXPIRY: [&str; 3] = ["expiresAt", "expiry_date", "expires"];
/// Agents refresh five minutes early, and take a while to start.
const REFRESHES_EARLY_MS: i64 = 6 * 60_000;

/// Keeps two phases from both finding the user's file unchanged, and both replacing it.
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

pub struct LoginFile {
    pub users: PathBuf,
    private: PathBuf,
    /// What both files held when they were last the same.
    agreed: Option<Value>,
}

impl LoginFile {
    pub fn new(users: PathBuf, private: PathBuf) -> Self {
        Self { users, private, agreed: None }
    }

    /// Copies whichever file has changed, and returns whether one had. If both have, the user's
    /// wins unless the private one is newer.
    pub fn sync(&mut self, home: &Dir, secrets: &Secrets) -> Result<bool> {
        let _alone = lock(&ONE_AT_A_TIME);
        // A file that is gone was logged out of, and one that is no JSON is being written.
        let Some(users) = as_login(std::fs::read(&self.users)) else { return Ok(false) };
        let private = as_login(fs::read_regular(home, &self.private, FILE_LIMIT));
        private.iter().chain([&users]).for_each(|login| secrets.add_json(login));
        let agreed = self.agreed.as_ref();
        let refreshed = private.filter(|private| {
            agreed.is_some_and(|agreed| is_refresh(agreed, private))
                && (agreed == Some(&users)
                    || is_refresh(&users, private) && is_later(&users, private))
        });
        let current = match refreshed {
            Some(refreshed) => {
                // Readable by its owner alone, and renamed into place.
                let mut draft = NamedTempFile::new_in(self.users.parent().unwrap_or(&self.users))?;
                draft.write_all(format!("{refreshed:#}").as_bytes())?;
                draft.as_file().sync_all()?;
                draft.persist(&self.users).map_err(|failure| failure.error)?;
                refreshed
            }
            None if agreed == Some(&users) => return Ok(false),
            None => {
                home.create_dir_all(self.private.parent().unwrap_or(Path::new("")))?;
                // Unguessable, so that the agent cannot leave a pipe where the host is to write.
                let number = getrandom::u64().map_err(std::io::Error::other)?;
                let draft = self.private.with_added_extension(format!("{number:x}"));
                home.write(&draft, users.to_string())?;
                home.rename(&draft, home, &self.private)?;
                users
            }
        };
        self.agreed = Some(current);
        Ok(true)
    }

    /// Whether an agent that starts now would refresh it.
    pub fn is_due(&self) -> bool {
        let soon = Timestamp::now().as_millisecond() + REFRESHES_EARLY_MS;
        let times = self.agreed.iter().flat_map(|login| expiries(login).into_values());
        // No time at all is written as 0.
        times.into_iter().any(|time| (1..soon).contains(&time))
    }
}

fn as_login(bytes: std::io::Result<Vec<u8>>) -> Option<Value> {
    serde_json::from_slice(&bytes.ok()?).ok().filter(Value::is_object)
}

/// A refresh gives the accounts that are there new tokens. It adds no account, empties no token
/// and makes nothing older.
fn is_refresh(old: &Value, new: &Value) -> bool {
    let accounts = |login: &Value| -> BTreeSet<String> {
        let entries = login.as_object().into_iter().flatten();
        entries.filter(|(_, entry)| entry.is_object()).map(|(name, _)| name.clone()).collect()
    };
    let (old_tokens, new_tokens, new_times) = (tokens(old), tokens(new), times(new));
    old_tokens != new_tokens
        && accounts(old) == accounts(new)
        && old_tokens.keys().all(|place| new_tokens.contains_key(place))
        && times(old).iter().all(|(place, time)| new_times.get(place) >= Some(time))
}

fn is_later(old: &Value, new: &Value) -> bool {
    times(old) != times(new)
}

/// The tokens that are not empty, by their places.
fn tokens(login: &Value) -> BTreeMap<String, &str> {
    fields(login, |name, value| {
        value.as_str().filter(|it| names_token(name) && !it.trim().is_empty())
    })
}

fn expiries(login: &Value) -> BTreeMap<String, i64> {
    fields(login, |name, value| match name {
        "access_token" => {
            let claims = BASE64_URL_SAFE_NO_PAD.decode(value.as_str()?.split('.').nth(1)?).ok()?;
            serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_i64()?.checked_mul(1000)
        }
        _ => value.as_f64().filter(|_| EXPIRY.contains(&name)).map(|time| time as i64),
    })
}

/// All that tells a login's age.
fn times(login: &Value) -> BTreeMap<String, i64> {
    let mut times = expiries(login);
    let refreshed = login["last_refresh"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
    times.extend(refreshed.map(|time| ("/last_refresh".to_owned(), time.as_millisecond())));
    times
}

fn fields<'a, T>(
    login: &'a Value,
    read: impl Fn(&str, &'a Value) -> Option<T>,
) -> BTreeMap<String, T> {
    let (mut found, mut pending) = (BTreeMap::new(), vec![(String::new(), login)]);
    while let Some((place, object)) = pending.pop() {
        for (name, value) in object.as_object().into_iter().flatten() {
            found.extend(read(name, value).map(|it| (format!("{place}/{name}"), it)));
            pending.push((format!("{place}/{name}"), value));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn claude(token: &str, expiry: i64) -> Value {
        json!({ "claudeAiOauth": { "accessToken": token, "refreshToken": token, "expiresAt": expiry } })
    }

    #[test]
    fn only_a_newer_and_whole_login_reaches_the_user_and_the_other_phases() {
        let folder = tempfile::tempdir().unwrap();
        let home = Dir::open_ambient_dir(&folder, cap_std::ambient_authority()).unwrap();
        let read = |name: &str| as_login(home.read(name)).unwrap();
        let mut logins = ["a/auth", "b/auth"]
            .map(|name| LoginFile::new(folder.path().join("users"), name.into()));
        let mut write_and_sync = |files: &[(&str, Value)]| {
            files.iter().for_each(|(name, login)| home.write(name, login.to_string()).unwrap());
            logins.iter_mut().for_each(|login| _ = login.sync(&home, &Secrets::default()).unwrap());
        };

        write_and_sync(&[("users", claude("old", 1))]);
        // The loser of a race is synced first.
        write_and_sync(&[("a/auth", claude("", 0)), ("b/auth", claude("new", 2))]);
        write_and_sync(&[]);
        assert_eq!([read("users"), read("a/auth")], [claude("new", 2), claude("new", 2)]);

        let mut another_account = claude("x", 3);
        another_account["other"] = json!({});
        let no_tokens = json!({ "claudeAiOauth": { "expiresAt": 3 } });
        for worse in [json!({}), claude("", 3), claude("old", 1), no_tokens, another_account] {
            write_and_sync(&[("a/auth", worse)]);
            assert_eq!(read("users"), claude("new", 2));
        }

        // The user's own agent has lost the race.
        write_and_sync(&[("users", claude("", 0)), ("b/auth", claude("newer", 3))]);
        assert_eq!(read("users"), claude("newer", 3));
        write_and_sync(&[("users", json!({})), ("b/auth", claude("newest", 4))]);
        assert_eq!(read("users"), json!({}));
    }

    #[test]
    fn a_token_may_tell_its_own_expiry() {
        let token = format!("a.{}.b", BASE64_URL_SAFE_NO_PAD.encode(r#"{"exp":7}"#));
        let login = json!({ "tokens": { "access_token": token } });
        assert_eq!(Vec::from_iter(expiries(&login).into_values()), [7000]);
    }
}
