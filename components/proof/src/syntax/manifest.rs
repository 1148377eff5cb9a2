//! Picks settings out of manifests, in a form to compare.

use toml::de::{DeTable, DeValue};

pub fn names_linter(name: &str) -> bool {
    [
        "lint", "ruff", "clippy", "mypy", "flake8", "biome", "prettier", "golangci", "rubocop",
        "rustfmt",
    ]
    .iter()
    .any(|linter| name.contains(linter))
}

/// The values that `wanted` picks by their path of keys, however the file spells that path.
pub fn toml_settings(text: &str, wanted: fn(&[&str]) -> bool) -> Vec<String> {
    let Ok(table) = DeTable::parse(text) else { return vec![text.to_owned()] };
    let mut picked = Vec::new();
    pick(&DeValue::Table(table.into_inner()), &[], wanted, &mut picked);
    picked
}

/// The text, or each text of the list, at a path of keys.
pub fn toml_strings(text: &str, path: &[&str]) -> Vec<String> {
    let Ok(table) = DeTable::parse(text) else { return Vec::new() };
    let top = DeValue::Table(table.into_inner());
    let value = path.iter().try_fold(&top, |value, key| Some(value.get(*key)?.get_ref()));
    let values = match value {
        Some(DeValue::Array(items)) => items.iter().map(|item| item.get_ref()).collect(),
        single => Vec::from_iter(single),
    };
    values.into_iter().filter_map(DeValue::as_str).map(str::to_owned).collect()
}

/// The settings of a TOML manifest that configure linters.
pub fn toml_linter_settings(text: &str) -> Vec<String> {
    toml_settings(text, |path| match path {
        ["tool" | "workspace", name, ..] | [name, ..] => names_linter(name),
        [] => false,
    })
}

fn pick(value: &DeValue, path: &[&str], wanted: fn(&[&str]) -> bool, picked: &mut Vec<String>) {
    let mut descend = |key, inner| pick(inner, &[path, &[key]].concat(), wanted, picked);
    let text = match value {
        DeValue::Table(table) => {
            return table.iter().for_each(|(key, inner)| descend(key.get_ref(), inner.get_ref()));
        }
        DeValue::Array(items) => {
            return items.iter().map(|item| item.get_ref()).for_each(|item| match item {
                DeValue::Table(_) => {
                    descend(item.get("name").and_then(|n| n.get_ref().as_str()).unwrap_or(""), item)
                }
                _ => descend("", item),
            });
        }
        DeValue::String(text) => text.to_string(),
        DeValue::Integer(number) => number.to_string(),
        DeValue::Float(number) => number.to_string(),
        DeValue::Boolean(flag) => flag.to_string(),
        DeValue::Datetime(time) => time.to_string(),
    };
    // The items of a plain list have the list's own path.
    if wanted(path.strip_suffix(&[""]).unwrap_or(path)) {
        picked.push(format!("{path:?} = {text}"));
    }
}

/// The lines that `wanted` picks by their section and themselves.
pub fn ini_settings(text: &str, wanted: fn(&str, &str) -> bool) -> Vec<String> {
    let mut section = "";
    let mut picked = Vec::new();
    for line in
        text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        if line.starts_with('[') {
            section = line;
        } else if wanted(section, line) {
            picked.push(format!("{section} {line}"));
        }
    }
    picked
}
