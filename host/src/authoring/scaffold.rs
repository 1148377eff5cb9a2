//! A new project from the templates, with its own copy of the SDK and the WIT.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Context;
use include_dir::{Dir, DirEntry, include_dir};

use super::language::Language;
use super::toolchain::COMPONENT_FILE;
use crate::policy::Role;
use crate::runtime::entry_point;
use crate::{Error, Result};

static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates");
// These two are links, which `cargo package` follows.
static RUST_SDK: Dir = include_dir!("$CARGO_MANIFEST_DIR/sdk");
static WIT: Dir = include_dir!("$CARGO_MANIFEST_DIR/wit");

/// Writes a working project into `folder`, and returns its files. It overwrites none.
pub fn scaffold(folder: &Path, role: Role, language: Language) -> Result<Vec<PathBuf>> {
    let name = package_name(&std::path::absolute(folder)?);
    let files = project_files(&name, role, language)?;
    // Another language's project in the same folder would be built in its place.
    let signs = Language::SIGNS.map(|(file, _)| PathBuf::from(file));
    let paths = files.keys().chain(&signs).map(|path| folder.join(path));
    if let Some(taken) = paths.chain(folder.is_file().then(|| folder.into())).find(|p| p.exists()) {
        let taken = taken.display();
        return Err(Error::Conflict(format!("{taken} exists already; name a new or empty folder")));
    }
    for (path, content) in &files {
        let path = folder.join(path);
        std::fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| std::fs::write(&path, content))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(files.into_keys().collect())
}

/// The folder's name in a form that cargo, pip and npm all take.
fn package_name(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric());
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let is_taken = ["deepwork-sdk", "serde", "serde-json"].contains(&&*name);
    if name.starts_with(|letter: char| letter.is_ascii_alphabetic()) && !is_taken {
        return name;
    }
    format!("component-{name}").trim_end_matches('-').to_owned()
}

/// What each `{{key}}` in a template stands for.
fn placeholders(name: &str, role: Role, language: Language) -> Vec<(&'static str, String)> {
    let flag = match role {
        Role::Verifier => "--check ".to_owned(),
        Role::Worker => format!("--agent model:PROVIDER/NAME --component {role}="),
        _ => format!("--component {role}="),
    };
    vec![
        ("name", name.into()),
        ("role", role.name().into()),
        ("entry", entry_point(role).into()),
        ("language", language.to_string()),
        ("main", language.main_file().into()),
        ("imports", imports(role)),
        ("layout", layout(language).into()),
        ("check", type_check(language).into()),
        ("flag", flag),
        ("version", env!("CARGO_PKG_VERSION").into()),
        ("rust_version", env!("CARGO_PKG_RUST_VERSION").into()),
        ("license", env!("CARGO_PKG_LICENSE").into()),
    ]
}

fn project_files(name: &str, role: Role, language: Language) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
    let (main, templates, ignored): (_, &[_], _) = match language {
        Language::Rust => (
            format!("rust/{role}.rs"),
            &[("Cargo.toml", "rust/project.toml"), ("sdk/Cargo.toml", "rust/sdk.toml")],
            "/target",
        ),
        Language::Python => (
            format!("python/{role}.py"),
            &[
                ("pyproject.toml", "python/project.toml"),
                ("sdk.py", "python/sdk.py"),
                ("contract.py", "python/contract.py"),
            ],
            "/bindings\n__pycache__\n.mypy_cache",
        ),
        Language::Js => (
            format!("js/{role}.js"),
            &[
                ("package.json", "js/package.json"),
                ("jsconfig.json", "js/jsconfig.json"),
                ("tsconfig.json", "js/tsconfig.json"),
                ("sdk.js", "js/sdk.js"),
                ("contract.d.ts", "js/contract.d.ts"),
            ],
            "/bindings\n/node_modules",
        ),
    };
    let mut templates = templates.to_vec();
    templates.extend([(language.main_file(), &*main), ("README.md", "README.md")]);
    let cases = TEMPLATES.get_dir(format!("cases/{role}")).context("no cases are embedded")?;
    let mut copies = vec![("tests", cases)];
    if language == Language::Rust {
        copies.extend([("sdk/src", &RUST_SDK), ("sdk/wit", &WIT)]);
    } else {
        templates.push(("wit/world.wit", "world.wit"));
        copies.push(("wit/deps/deepwork", &WIT));
    }

    let ignored = format!("/{COMPONENT_FILE}\n/.build*\n{ignored}\n");
    let mut files = BTreeMap::from([(".gitignore".into(), ignored.into_bytes())]);
    let values = placeholders(name, role, language);
    for (path, template) in templates {
        let text = TEMPLATES.get_file(template).and_then(|file| file.contents_utf8());
        let mut text = text.with_context(|| format!("{template} is not embedded"))?.to_owned();
        for (key, value) in &values {
            text = text.replace(&format!("{{{{{key}}}}}"), value);
        }
        files.insert(path.into(), text.into_bytes());
    }
    for (target, source) in copies {
        copy(source, Path::new(target), &mut files);
    }
    Ok(files)
}

fn copy(source: &Dir, target: &Path, files: &mut BTreeMap<PathBuf, Vec<u8>>) {
    for entry in source.entries() {
        let path = target.join(entry.path().file_name().unwrap_or_default());
        match entry {
            DirEntry::Dir(folder) => copy(folder, &path, files),
            DirEntry::File(file) => drop(files.insert(path, file.contents().to_vec())),
        }
    }
}

/// The lines of a world for the interfaces that the scaffold uses and, as comments, for the
/// others that its role may use. Interpreters import all that their world names.
fn imports(role: Role) -> String {
    let (used, unused): (&[&str], &[&str]) = match role {
        Role::Orchestrator => (&["agent", "runs"], &["plans", "shell", "user"]),
        Role::Planner => (&["plans"], &["agent"]),
        Role::Lead | Role::Verifier => (&[], &["agent", "shell"]),
        Role::Worker => (&["model"], &["shell"]),
    };
    let line = |mark, name| format!("    {mark}import deepwork:host/{name}@1.1.0;");
    let lines = used.iter().map(|name| line("", name)).chain(unused.iter().map(|n| line("// ", n)));
    lines.collect::<Vec<_>>().join("\n")
}

/// The README's line for the command that checks types.
fn type_check(language: Language) -> &'static str {
    match language {
        Language::Rust => "cargo check                 # checks types",
        Language::Python => "mypy                        # checks types; pip install mypy",
        Language::Js => "tsc                         # checks types; npm install -g typescript",
    }
}

/// The README's rows for the files that differ by language.
fn layout(language: Language) -> &'static str {
    match language {
        Language::Rust => {
            "| `sdk/` | The SDK, and in `sdk/wit/` the host's interfaces. `cargo doc --open` shows it |"
        }
        Language::Python | Language::Js => {
            "| `sdk.*` | Helpers, yours to change |\n\
             | `contract.*` | The types of every job and document |\n\
             | `wit/world.wit` | The interfaces that it imports. Their definitions are in `wit/deps/` |\n\
             | `bindings/` | Their types, for your editor. Each build makes them anew |"
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_folder_gives_a_package_name() {
        for (folder, name) in [
            ("/a/No TODO_check", "no-todo-check"),
            ("/a/2fa", "component-2fa"),
            ("/a/检查", "component"),
            ("/a/x\"\ny", "x-y"),
            ("/", "component"),
        ] {
            assert_eq!(package_name(folder.as_ref()), name);
        }
    }

    #[test]
    fn the_copied_sdk_has_the_dependencies_of_the_real_one() {
        let parse = |text: &str| text.parse::<toml::Table>().unwrap();
        let real = parse(include_str!("../../../components/sdk/Cargo.toml"));
        let workspace = parse(include_str!("../../../Cargo.toml"));
        let version =
            |name: &String| (name.clone(), workspace["workspace"]["dependencies"][name].clone());
        let wanted: toml::Table =
            real["dependencies"].as_table().unwrap().keys().map(version).collect();
        let copied = parse(include_str!("../../templates/rust/sdk.toml"));
        assert_eq!(copied["dependencies"].as_table(), Some(&wanted));
    }
}
