//! A private home that holds one agent's login and settings, and nothing else of the user's.
//!
//! Settings only go in, since they can name programs that would later run unconfined. A login
//! goes both ways: a refreshed token often voids the old one, for the user and for every other
//! phase that is running.

use std::convert::Infallible;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use cap_std::fs::Dir;
use tempfile::TempDir;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::archive::HomeArchive;
use super::login::LoginFile;
use crate::agent::config::{HomeFile, Preset};
use crate::sandbox::Process;
use crate::secrets::Secrets;
use crate::{Result, config, sandbox};

const SYNC_EVERY: Duration = Duration::from_millis(200);
/// How long other phases wait for the one that is to refresh the login.
const LONGEST_REFRESH: Duration = Duration::from_secs(90);

/// Dropping it hands a refreshed login back to the user.
pub struct PrivateHome {
    /// Without one, it starts empty.
    preset: Option<&'static Preset>,
    folder: TempDir,
    dir: Dir,
    logins: Vec<LoginFile>,
    secrets: Secrets,
    /// Locked while this phase is the one that may refresh the login, in any run of this user's.
    refresh_lock: Option<File>,
    /// Whether the login has changed since the agent started.
    has_changed: bool,
}

impl PrivateHome {
    /// With a login that is due to be refreshed, it waits until another phase has done so, or it
    /// is this one's turn.
    pub async fn new(
        preset: Option<&'static Preset>,
        earlier: Option<Arc<HomeArchive>>,
        secrets: Secrets,
    ) -> Result<Self> {
        let folder = match earlier {
            Some(archive) => tokio::task::spawn_blocking(move || archive.unpack()).await??,
            None => sandbox::private_folder()?,
        };
        let dir = Dir::open_ambient_dir(&folder, cap_std::ambient_authority())?;
        // So that these are its own, whatever set-up has left under their names.
        for file in given_files(preset) {
            std::fs::create_dir_all(folder.path().join(file).with_file_name(""))?;
        }
        let login = |file: &HomeFile| Some(LoginFile::new(file.user_path()?, file.relative()));
        let logins = preset.iter().flat_map(|it| it.logins).filter_map(login).collect();
        let mut home =
            Self { preset, folder, dir, logins, secrets, refresh_lock: None, has_changed: false };
        loop {
            for login in &mut home.logins {
                login.sync(&home.dir, &home.secrets)?;
            }
            if !home.logins.iter().any(LoginFile::is_due) {
                home.unlock();
                return Ok(home);
            } else if home.refresh_lock.is_some() {
                return Ok(home);
            }
            // With the lock it looks once more, since the last holder may just have refreshed.
            home.refresh_lock =
                preset.map(lock_file).transpose()?.filter(|file| file.try_lock().is_ok());
            if home.refresh_lock.is_none() {
                sleep(SYNC_EVERY).await;
            }
        }
    }

    /// Starts `process` in this home, with the user's settings.
    pub fn apply_to(&self, process: Process) -> Process {
        let settings = self.preset.iter().flat_map(|it| it.settings);
        let settings = settings.filter_map(|file| Some((file.relative(), file.user_path()?)));
        let process = process.home(self.folder.path());
        settings.fold(process, |process, (name, source)| process.place_in_home(name, source))
    }

    /// What the agent, which has ended, left in it.
    pub async fn pack(&self) -> Result<HomeArchive> {
        let (path, given) = (self.folder.path().to_owned(), given_files(self.preset));
        Ok(tokio::task::spawn_blocking(move || HomeArchive::pack(&path, &given)).await??)
    }

    /// An agent that `has_answered` has done all the refreshing that it needs.
    pub async fn keep_in_sync(&mut self, has_answered: &CancellationToken) -> Infallible {
        let start = Instant::now();
        loop {
            sleep(SYNC_EVERY).await;
            let is_done = has_answered.is_cancelled() || start.elapsed() > LONGEST_REFRESH;
            self.sync();
            if is_done || self.has_changed {
                self.unlock();
            }
        }
    }

    /// After a refusal: whether the login is another by now, as when a token expired while several
    /// phases ran and one of the others was first to refresh it.
    pub async fn has_another_login(&mut self) -> bool {
        if self.logins.iter().any(LoginFile::is_due) {
            sleep(5 * SYNC_EVERY).await;
        }
        self.sync();
        self.has_changed
    }

    fn sync(&mut self) {
        for login in &mut self.logins {
            match login.sync(&self.dir, &self.secrets) {
                Ok(has_changed) => self.has_changed |= has_changed,
                Err(error) => {
                    tracing::warn!("cannot keep {} up to date: {error}", login.users.display())
                }
            }
        }
    }

    fn unlock(&mut self) {
        // Closing would not release it while a child that is being started shares the descriptor.
        drop(self.refresh_lock.take().map(|file| file.unlock()));
    }
}

impl Drop for PrivateHome {
    fn drop(&mut self) {
        self.sync();
        self.unlock();
    }
}

fn given_files(preset: Option<&Preset>) -> Vec<PathBuf> {
    let files = preset.iter().flat_map(|it| it.logins.iter().chain(it.settings));
    files.map(HomeFile::relative).collect()
}

fn lock_file(preset: &Preset) -> std::io::Result<File> {
    let folder = config::cache_folder().unwrap_or_else(std::env::temp_dir);
    std::fs::create_dir_all(&folder)?;
    File::create(folder.join(format!("{}-login.lock", preset.name)))
}
