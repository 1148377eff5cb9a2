//! A git config without its credentials.

use std::path::Path;

use git2::ObjectFormat;

use crate::secrets::{in_url_paths, is_credential, may_hold_credential, without_url_credentials};

/// These say how to reach other machines, or hold commands, which may say it too.
const WITHHELD: &[&str] = &[
    "core.askpass",
    "core.gitproxy",
    "core.sshcommand",
    "credential.",
    "http.",
    "imap.",
    "sendemail.",
    "url.",
];
/// These lead to further files, which a process cannot read.
const INCLUDES: &[&str] = &["extensions.worktreeconfig", "include.", "includeif."];

pub struct GitConfig {
    settings: Vec<(String, String)>,
    /// What its file has besides.
    pub rest: Rest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rest {
    Nothing,
    /// Comments or withheld settings that give no sign of a credential.
    Harmless,
    Includes,
    Credentials,
}

impl GitConfig {
    /// The settings of a repository, and of one of its work trees.
    pub fn of(common_dir: &Path, git_dir: &Path) -> Self {
        let mut config = Self::read(&common_dir.join("config"));
        let own = Self::read(&git_dir.join("config.worktree")).settings;
        config.settings.extend(own);
        config
    }

    /// Neither a link nor an `include` is followed, since a process may have written the file.
    pub fn read(file: &Path) -> Self {
        let is_file = file.symlink_metadata().is_ok_and(|stat| stat.is_file());
        let Some(Ok(all)) = is_file.then(|| entries(file)) else {
            return Self { settings: Vec::new(), rest: Rest::Credentials };
        };
        let text = String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).into_owned();
        let comments = text.lines().filter_map(|line| Some(line.split_once(['#', ';'])?.1));
        let comments = comments
            .map(|it| if may_hold_credential(it) { Rest::Credentials } else { Rest::Harmless });
        let rest = all.iter().map(rest_of).chain(comments).max().unwrap_or(Rest::Nothing);
        Self { settings: all.iter().filter_map(screened).collect(), rest }
    }

    /// With the `wanted` settings as git has gathered them from `all` its files.
    pub fn overlaid(mut self, all: &[(String, String)], wanted: impl Fn(&str) -> bool) -> Self {
        self.settings.retain(|(name, _)| !wanted(name));
        let more =
            all.iter().filter(|(name, value)| wanted(name) && in_url_paths(value).count() == 0);
        self.settings.extend(more.filter_map(screened));
        self
    }

    pub fn without(mut self, unwanted: &str) -> Self {
        self.settings.retain(|(name, _)| name != unwanted);
        self
    }

    /// The hash that makes the repository's ids.
    pub fn object_format(&self) -> ObjectFormat {
        let set = self.settings.iter().rfind(|(name, _)| name == "extensions.objectformat");
        match set {
            Some((_, hash)) if hash == "sha256" => ObjectFormat::Sha256,
            _ => ObjectFormat::Sha1,
        }
    }

    pub fn text(&self) -> String {
        self.settings.iter().map(|(name, value)| setting(name, value)).collect()
    }

    /// For a git directory in another place, which a worktree's `.git` file leads to.
    pub fn text_for_elsewhere(&self) -> String {
        let portable = self.settings.iter().filter(|(name, _)| name != "core.worktree");
        let text: String = portable.map(|(name, value)| setting(name, value)).collect();
        text + &setting("core.bare", "false")
    }
}

fn entries(file: &Path) -> Result<Vec<(String, String)>, git2::Error> {
    let mut settings = Vec::new();
    git2::Config::open(file)?.entries(None)?.for_each(|entry| {
        let value = if entry.has_value() { entry.value_bytes() } else { b"true" };
        if entry.include_depth() == 0 {
            let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
            settings.push((text(entry.name_bytes()), text(value)));
        }
    })?;
    Ok(settings)
}

fn rest_of(setting @ (name, value): &(String, String)) -> Rest {
    let key = name.rsplit('.').next().unwrap_or_default();
    let is_login = is_credential(key, value) || key == "extraheader";
    match screened(setting) {
        Some(shown) if shown == *setting => Rest::Nothing,
        Some(_) => Rest::Credentials,
        None if is_login || may_hold_credential(value) || name.contains('@') => Rest::Credentials,
        None if INCLUDES.iter().any(|start| name.starts_with(start)) => Rest::Includes,
        None => Rest::Harmless,
    }
}

fn screened((name, value): &(String, String)) -> Option<(String, String)> {
    let key = name.rsplit('.').next()?;
    let is_withheld = WITHHELD.iter().chain(INCLUDES).any(|start| name.starts_with(start))
        || (name.starts_with("alias.") && (value.starts_with('!') || may_hold_credential(value)))
        || key == "proxy"
        || is_credential(key, value)
        || without_url_credentials(name) != *name;
    let value = without_url_credentials(value);
    let is_url = value.starts_with("http") && !value.contains(' ');
    let value = value.split_once('?').filter(|_| is_url).map_or(&*value, |(url, _query)| url);
    (!is_withheld).then(|| (name.clone(), value.to_owned()))
}

/// One setting, as a file has it.
pub fn setting(name: &str, value: &str) -> String {
    let quoted = |text: &str| {
        format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
    };
    let (section, key) = name.rsplit_once('.').unwrap_or_default();
    let section = match section.split_once('.') {
        Some((section, subsection)) => format!("{section} {}", quoted(subsection)),
        None => section.to_owned(),
    };
    format!("[{section}]\n\t{key} = {}\n", quoted(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_stay_and_credentials_go() {
        let folder = tempfile::tempdir().unwrap();
        let (file, other) = (folder.path().join("config"), folder.path().join("other"));
        std::fs::write(&other, "[a]\nb = SECRET").unwrap();
        let kept = "[core]\nbare\n[remote \"a.b\"]\nurl = git@h.test:a\n[secrets]\npatterns = \"a\\\\\\\"\"\n";
        std::fs::write(&file, kept).unwrap();
        let harmless = GitConfig::read(&file);
        assert!(harmless.rest == Rest::Nothing && harmless.settings.len() == 3);
        std::fs::write(&file, harmless.text()).unwrap();
        assert_eq!(GitConfig::read(&file).settings, harmless.settings);

        for more in [
            "[remote \"o\"]\npushurl = https://me:SECRET@h.test/a",
            "[submodule \"o\"]\nurl = https://SECRET@h.test/a",
            "[lfs]\nurl = https://h.test/a?token=SECRET",
            "[http \"https://h.test/\"]\nextraheader = Authorization: basic SECRET",
            "[url \"https://SECRET@h.test/\"]\ninsteadOf = https://h.test/",
            "[lfs \"https://me:SECRET@h.test/\"]\naccess = basic",
            "[credential]\nhelper = !echo password=SECRET",
            "[remote \"o\"]\nproxy = me:SECRET@h.test:8080",
            "[alias]\nup = !curl -H 'Authorization: SECRET' h.test",
            "[github]\ntoken = SECRET",
            "[include]\npath = other",
            "# url = https://SECRET@h.test/a",
        ] {
            std::fs::write(&file, format!("{kept}{more}\n")).unwrap();
            let config = GitConfig::read(&file);
            assert!(config.rest >= Rest::Includes && !config.text().contains("SECRET"), "{more}");
            assert!(config.text().starts_with(&harmless.text()), "{more}");
        }
        std::fs::write(&file, "# mine\n[alias]\nst = status\n[credential]\nhelper = store")
            .unwrap();
        assert_eq!(GitConfig::read(&file).rest, Rest::Harmless);
    }
}
