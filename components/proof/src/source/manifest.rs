//! The part of a manifest that configures the test runner.

use serde_json::Value;

use crate::paths::file_name;

/// That part, in a form to compare. The rest of a manifest is code.
pub fn runner_part(path: &str, text: &str) -> Vec<String> {
    let text = text.trim_start_matches('\u{feff}');
    match file_name(path).to_ascii_lowercase().as_str() {
        "package.json" => package_json(text),
        "makefile" | "gnumakefile" => test_recipes(text),
        "cargo.toml" => settings(text, |table, key| {
            table.starts_with("[profile.test")
                || (matches!(key, "harness" | "test" | "doctest" | "autotests")
                    && table != "[[bench]]")
                || (table == "[[test]]" && key == "path")
        }),
        _ => settings(text, |table, key| {
            table.contains("tool.pytest")
                || table.contains("tool:pytest")
                || table.contains("pytest11")
                || (table == "[tool]" && key.starts_with("pytest"))
        }),
    }
}

fn package_json(text: &str) -> Vec<String> {
    let manifest: Value = serde_json::from_str(text).unwrap_or_default();
    let scripts = manifest["scripts"].as_object().into_iter().flatten();
    let config = manifest.as_object().into_iter().flatten();
    scripts
        .filter(|(name, _)| name.contains("test"))
        .chain(
            config.filter(|(key, _)| matches!(key.as_str(), "jest" | "vitest" | "mocha" | "ava")),
        )
        .map(|(key, value)| format!("{key} = {value}"))
        .collect()
}

/// The lines of a TOML or INI file that `wanted` picks by their table and key.
fn settings(text: &str, wanted: fn(&str, &str) -> bool) -> Vec<String> {
    let mut table = "";
    let mut picked = Vec::new();
    for line in
        text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        if line.starts_with('[') {
            table = line;
        } else if wanted(table, line.split('=').next().unwrap_or(line).trim()) {
            picked.push(format!("{table} {line}"));
        }
    }
    picked
}

fn test_recipes(text: &str) -> Vec<String> {
    let mut in_test = false;
    let mut picked = Vec::new();
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        if !line.starts_with('\t') {
            let targets = line.split_once(':').map_or("", |(targets, _)| targets);
            in_test = targets.split(' ').any(|name| name.starts_with("test") || name == "check");
        } else if in_test {
            picked.push(line.trim().to_owned());
        }
    }
    picked
}
