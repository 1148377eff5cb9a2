//! The parts of a manifest that configure the test runner and the linter.

use serde_json::Value;
use toml::de::{DeTable, DeValue};

use crate::paths::file_name;

/// The part that configures the runner, in a form to compare. The rest of a manifest is code.
pub fn runner_part(path: &str, text: &str) -> Vec<String> {
    let text = text.trim_start_matches('\u{feff}');
    match file_name(path).to_ascii_lowercase().as_str() {
        "package.json" => package_json(text, |path| match path {
            ["scripts", name] => name.replace("latest", "").contains("test"),
            _ => matches!(path, ["jest" | "vitest" | "mocha" | "ava"]),
        }),
        "makefile" | "gnumakefile" => {
            recipes(text, |name| name.starts_with("test") || name == "check")
        }
        "cargo.toml" => toml_settings(text, |path| match path {
            ["profile", "test", ..] | ["test", _, "path" | "required-features"] => true,
            ["package" | "lib", key] | ["bin" | "test" | "example", _, key] => {
                matches!(*key, "harness" | "test" | "doctest" | "autotests")
            }
            _ => false,
        }),
        "pyproject.toml" => toml_settings(text, |path| {
            matches!(path, ["tool", "pytest", ..]) || path.contains(&"pytest11")
        }),
        _ => ini_settings(text, |section, line| {
            section.contains("tool:pytest") || line.contains("pytest11")
        }),
    }
}

/// The part that configures linters, in a form to compare.
pub fn linter_part(path: &str, text: &str) -> Vec<String> {
    let text = text.trim_start_matches('\u{feff}');
    match file_name(path).to_ascii_lowercase().as_str() {
        "package.json" => package_json(text, |path| path.iter().any(|key| names_linter(key))),
        "makefile" | "gnumakefile" => recipes(text, names_linter),
        "cargo.toml" | "pyproject.toml" => toml_settings(text, |path| match path {
            ["tool" | "workspace", name, ..] | [name, ..] => names_linter(name),
            [] => false,
        }),
        _ => ini_settings(text, |section, _| names_linter(section)),
    }
}

pub fn names_linter(name: &str) -> bool {
    ["lint", "ruff", "clippy", "mypy", "flake8", "biome", "prettier", "golangci", "rustfmt"]
        .iter()
        .any(|linter| name.contains(linter))
}

fn package_json(text: &str, wanted: fn(&[&str]) -> bool) -> Vec<String> {
    let manifest: Value = serde_json::from_str(text).unwrap_or_default();
    let scripts = manifest["scripts"].as_object().into_iter().flatten();
    let config = manifest.as_object().into_iter().flatten();
    scripts
        .filter(|(name, _)| wanted(&["scripts", name]))
        .chain(config.filter(|(key, _)| wanted(&[key])))
        .map(|(key, value)| format!("{key} = {value}"))
        .collect()
}

/// The values that `wanted` picks by their path of keys, however the file spells that path.
fn toml_settings(text: &str, wanted: fn(&[&str]) -> bool) -> Vec<String> {
    let Ok(table) = DeTable::parse(text) else { return vec![text.to_owned()] };
    let mut picked = Vec::new();
    pick(&DeValue::Table(table.into_inner()), &[], wanted, &mut picked);
    picked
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

fn ini_settings(text: &str, wanted: fn(&str, &str) -> bool) -> Vec<String> {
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

fn recipes(text: &str, wanted: fn(&str) -> bool) -> Vec<String> {
    let mut is_wanted = false;
    let mut picked = Vec::new();
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        if !line.starts_with('\t') {
            let targets = line.split_once(':').map_or("", |(targets, _)| targets);
            is_wanted = targets.split(' ').any(wanted);
        } else if is_wanted {
            picked.push(line.trim().to_owned());
        }
    }
    picked
}
