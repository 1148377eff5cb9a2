//! The files that the user's registry settings name: certificates, and mirrors on disk.
//!
//! A repository's own settings are never read for this, since they could name any file.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;

use crate::secrets;
use crate::text::{pattern, read_file};

/// Parts of the names of such settings, in small letters and without punctuation.
const NAMES: &[&str] = &[
    "cafile",
    "cainfo",
    "cert",
    "keyfile",
    "keystore",
    "truststore",
    "directory",
    "findlinks",
    "indexurl",
    "localregistry",
    "gradlejavahome",
    "installationspaths",
    "jdkhome",
];

/// No certificate's file is larger.
const KEY_LIMIT: u64 = 4 << 20;

#[derive(Clone)]
pub struct NamedPath {
    pub path: PathBuf,
    /// Whether it has a client's private key, which is as good as a token.
    pub is_credential: bool,
}

impl NamedPath {
    fn new(path: PathBuf, setting: &str) -> Self {
        let is_key = ["keyfile", "keystore", "client"].iter().any(|it| setting.contains(it));
        Self { is_credential: is_key || text_of(&path).contains("PRIVATE KEY"), path }
    }

    pub fn credentials(&self) -> Vec<String> {
        if self.is_credential { secrets::in_settings(&text_of(&self.path)) } else { Vec::new() }
    }
}

fn text_of(path: &Path) -> String {
    let text = path.is_file().then(|| read_file(path, "certificate", KEY_LIMIT).ok());
    text.flatten().unwrap_or_default()
}

/// Those that exist.
pub fn paths_in(text: &str) -> Vec<NamedPath> {
    static FILE_URL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"\bfile:(?://(?:localhost)?)?(/[^\s"'<>,|]*)"#));
    let urls = FILE_URL.captures_iter(text).map(|url| {
        NamedPath::new(percent_decode_str(&url[1]).decode_utf8_lossy().as_ref().into(), "")
    });
    let named = values(text).flat_map(|(name, value)| {
        // It is one path that may hold spaces, or a list.
        let paths = value.split([' ', ',']).chain([value]).map(PathBuf::from);
        paths.filter(|path| path.is_absolute()).map(move |path| NamedPath::new(path, &name))
    });
    urls.chain(named).filter(|named| named.path.exists()).collect()
}

/// `text` with the user's home in the place of each such path's `~`, which would be another.
pub fn with_home(text: &str, home: &Path) -> String {
    let relative = values(text).filter_map(|(_, value)| Some((value, value.strip_prefix("~/")?)));
    relative.fold(text.into(), |text: String, (value, rest)| {
        text.replace(value, &home.join(rest).to_string_lossy())
    })
}

/// Each such setting's plain name, and its value.
fn values(text: &str) -> impl Iterator<Item = (String, &str)> {
    secrets::settings(text).filter_map(|(name, value)| {
        let name = name.to_lowercase().replace(['-', '_', '.'], "");
        NAMES.iter().any(|part| name.contains(part)).then_some((name, value))
    })
}
