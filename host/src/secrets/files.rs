//! The secrets in a project's untracked settings.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::recognise::{in_addresses, in_lone_value, in_settings};

/// A larger file is data, and no one's settings.
const FILE_LIMIT: u64 = 256 << 10;
/// In these, only a value in quotes counts: `token = read()` holds no token.
const CODE: &[&str] = &[
    "js", "mjs", "cjs", "ts", "map", "md", "html", "css", "rs", "go", "c", "h", "py", "rb", "php",
];

/// `.env`, `.env.local` and the like in `folder`, but for the examples.
pub fn env_files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with(".env")
            && !["example", "sample", "template"].iter().any(|it| name.ends_with(it))
    })
}

pub fn in_files(files: impl Iterator<Item = PathBuf>) -> BTreeSet<String> {
    let is_settings = |file: &PathBuf| {
        let is_installed =
            file.iter().any(|part| part == "node_modules" || part == "site-packages");
        !is_installed
            && file.metadata().is_ok_and(|stat| stat.is_file() && stat.len() <= FILE_LIMIT)
    };
    let secrets = |file: PathBuf| {
        let text =
            String::from_utf8_lossy(&fs::read(&file).unwrap_or_default()).replace('\r', "\n");
        let is_code = file.extension().is_some_and(|it| CODE.iter().any(|code| it == *code));
        let mut found = in_settings(&text);
        found.extend(in_addresses(&text));
        found.extend(in_lone_value(&file.file_stem().unwrap_or_default().to_string_lossy(), &text));
        found.retain(|value| {
            !is_code || ['"', '\'', '@'].iter().any(|end| text.contains(&format!("{value}{end}")))
        });
        found
    };
    files.filter(is_settings).flat_map(secrets).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_of_one_value_goes_by_its_name() {
        let folder = tempfile::tempdir().unwrap();
        let files = [("db_password.txt", "Made-up-4711!\n"), ("db_host", "db-4711.example.test\n")];
        let files = files.map(|(name, text)| {
            fs::write(folder.path().join(name), text).unwrap();
            folder.path().join(name)
        });
        assert_eq!(in_files(files.into_iter()), ["Made-up-4711!".to_owned()].into());
    }
}
