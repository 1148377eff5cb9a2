//! The languages that are mutated, in a file each.

mod go;
mod java;
mod javascript;
mod python;
mod rust;

use super::language::Language;

pub fn language_of(path: &str) -> Option<&'static dyn Language> {
    Some(match path.rsplit_once('.')?.1 {
        "go" => &go::Go,
        "java" => &java::Java,
        "js" | "cjs" | "mjs" | "jsx" => &javascript::JavaScript { is_typed: false },
        "ts" | "cts" | "mts" | "tsx" => &javascript::JavaScript { is_typed: true },
        "py" => &python::Python,
        "rs" => &rust::Rust,
        _ => return None,
    })
}
