//! What is private in the system's folders, which every process may otherwise read.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

use crate::sandbox::Backend;
use crate::sandbox::environment::Surroundings;
use crate::sandbox::git_config::{GitConfig, Rest};
use crate::sandbox::view::Access;

const GIT_CONFIG: &str = "/etc/gitconfig";

/// Found once.
#[derive(Debug)]
pub struct SystemSecrets {
    /// What only root or a group may read, where the user is one of those.
    private: Vec<PathBuf>,
    /// Files with a registry's token, and what is left of each without it.
    registry_files: Vec<(PathBuf, String)>,
    /// The same of git's config, if it has a credential. Cargo stops at one that it cannot read.
    git_config: Option<(PathBuf, String)>,
}

impl SystemSecrets {
    pub fn find(registry_files: Vec<(PathBuf, String)>) -> Self {
        let git_config = Path::new(GIT_CONFIG).canonicalize().ok();
        let git_config = git_config.map(|file| (GitConfig::read(&file), file));
        Self {
            private: private_in(Path::new("/etc")),
            registry_files,
            git_config: git_config
                .filter(|(config, _)| config.rest == Rest::Credentials)
                .map(|(config, file)| (file, config.text())),
        }
    }

    pub fn withhold(&self, has_tokens: bool, around: &mut Surroundings) -> io::Result<()> {
        let Surroundings { backend, scratch, view, env, .. } = around;
        self.private.iter().for_each(|path| view.restrict(path.clone(), Access::Hidden));
        for (file, text) in self.registry_files.iter().chain(&self.git_config) {
            match backend {
                _ if has_tokens => view.grant_real(file.clone(), Access::Read),
                Backend::Bubblewrap { .. } => view.show_instead(file.clone(), text, scratch)?,
                _ => view.restrict(file.clone(), Access::Hidden),
            }
        }
        if let Some((_, text)) = self.git_config.as_ref().filter(|_| !has_tokens) {
            fs::write(scratch.join("gitconfig"), text)?;
            env.set("GIT_CONFIG_SYSTEM", scratch.join("gitconfig"));
        }
        Ok(())
    }
}

/// The outermost entries under `folder` that this user can read and others cannot, such as
/// `shadow` and SSH's host keys for root.
fn private_in(folder: &Path) -> Vec<PathBuf> {
    let mut private = Vec::new();
    let is_open = |entry: &walkdir::DirEntry| {
        let stat = Some(entry).filter(|it| !it.path_is_symlink()).and_then(|it| it.metadata().ok());
        let Some(stat) = stat.filter(|stat| stat.permissions().mode() & 0o004 == 0) else {
            return true;
        };
        if stat.len() > 0 && rustix::fs::access(entry.path(), rustix::fs::Access::READ_OK).is_ok() {
            private.extend(entry.path().canonicalize());
        }
        false
    };
    WalkDir::new(folder).into_iter().filter_entry(is_open).for_each(drop);
    private
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_others_cannot_read_is_private() {
        let folder = tempfile::tempdir().unwrap();
        let etc = folder.path().canonicalize().unwrap().join("etc");
        fs::create_dir_all(etc.join("ssh")).unwrap();
        for (name, mode) in [("ssh/config", 0o644), ("ssh/key", 0o640)] {
            fs::write(etc.join(name), "text").unwrap();
            fs::set_permissions(etc.join(name), PermissionsExt::from_mode(mode)).unwrap();
        }
        assert_eq!(private_in(&etc), [etc.join("ssh/key")]);
    }
}
