//! Switches per-test reporting on. It goes by environment, so it reaches behind `npm test`
//! and `make`.

use deepwork_sdk::plan::Words;

use crate::command::python_module;
use crate::paths::file_name;

/// The file in the exchange folder that the reporters append to.
pub const REPORT: &str = "report.tsv";

/// pytest's own report, for a command that hides the reporter.
pub const PYTEST_REPORT: &str = "pytest.xml";

/// The files that must be in the exchange folder.
pub const REPORTERS: [(&str, &str); 4] = [
    ("sitecustomize.py", include_str!("../../reporters/sitecustomize.py")),
    ("node.cjs", include_str!("../../reporters/node.cjs")),
    ("libtest.sh", include_str!("../../reporters/libtest.sh")),
    ("go.sh", include_str!("../../reporters/go.sh")),
];

/// Cargo has no variable for "the host".
const RUST_HOSTS: [&str; 6] = [
    "X86_64_UNKNOWN_LINUX_GNU",
    "X86_64_UNKNOWN_LINUX_MUSL",
    "AARCH64_UNKNOWN_LINUX_GNU",
    "AARCH64_UNKNOWN_LINUX_MUSL",
    "X86_64_APPLE_DARWIN",
    "AARCH64_APPLE_DARWIN",
];

/// A test command with reporting switched on. Its program is unchanged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instrumented {
    pub words: Words,
    pub env: Vec<(String, String)>,
}

impl Instrumented {
    /// `exchange` is the folder that holds [`REPORTERS`]. `names_node_reporter` is for a second
    /// try, after [`Self::node_refused`].
    pub fn new(words: &Words, exchange: &str, names_node_reporter: bool) -> Self {
        let node = format!("\"{exchange}/node.cjs\"");
        let reporters = format!("--test-reporter={node} --test-reporter=spec");
        let destinations =
            " --test-reporter-destination=stdout".repeat(2 + usize::from(names_node_reporter));
        let mut env: Vec<(String, String)> = [
            ("DEEPWORK_REPORT", format!("{exchange}/{REPORT}")),
            // Snapshot libraries write what is missing, and pass, unless this is set.
            ("CI", "true".into()),
            ("PYTHONPATH", exchange.into()),
            // A cache from the same second and of the same size would pass for the new source.
            ("PYTHONDONTWRITEBYTECODE", "1".into()),
            ("PYTEST_ADDOPTS", format!("'--junitxml={exchange}/{PYTEST_REPORT}'")),
            ("NODE_OPTIONS", format!("--require={node} {reporters}{destinations}")),
        ]
        .map(|(name, value)| (name.to_owned(), value))
        .into();
        // Cargo splits its runner at white space and knows no quotes.
        if !exchange.contains(char::is_whitespace) {
            env.push(("GOFLAGS".into(), format!("'-exec=sh {exchange}/go.sh'")));
            env.extend(RUST_HOSTS.map(|host| {
                (format!("CARGO_TARGET_{host}_RUNNER"), format!("sh {exchange}/libtest.sh"))
            }));
        }
        let mut words = words.to_vec();
        keep_variables(&mut words, &env);
        load_python_reporter(&mut words, exchange);
        run_every_cargo_target(&mut words);
        Self { words: Words(words), env }
    }

    /// Whether Node refused to start because the command names a reporter with no destination.
    pub fn node_refused(output: &str) -> bool {
        output.contains("must match the number of specified '--test-reporter-destination'")
    }
}

/// Adds our values to those that `env NAME=VALUE` or `make NAME=VALUE` sets.
fn keep_variables(words: &mut [String], env: &[(String, String)]) {
    for word in words.iter_mut().skip(1) {
        let Some((name, theirs)) = word.split_once('=') else { continue };
        let separator = match name {
            "PYTHONPATH" => ':',
            "NODE_OPTIONS" | "GOFLAGS" => ' ',
            _ => continue,
        };
        if let Some((_, ours)) = env.iter().find(|(known, _)| known == name) {
            *word = format!("{name}={ours}{separator}{theirs}");
        }
    }
}

/// With `-I`, `-S` or `-E`, Python does not import the reporter, so it is run as the script.
fn load_python_reporter(words: &mut [String], exchange: &str) {
    let Some(module) = python_module(words) else { return };
    let is_flag = |word: &&String| word.starts_with('-') && !word.starts_with("--");
    let mut flags = words[..module - 1].iter().rev().take_while(is_flag);
    if flags.any(|flag| !flag.starts_with("-W") && flag.contains(['I', 'S', 'E'])) {
        words[module - 1] = format!("{exchange}/sitecustomize.py");
    }
}

/// Cargo stops at the first executable that fails, and names no doctest when quiet.
fn run_every_cargo_target(words: &mut Vec<String>) {
    let Some(cargo) = words.iter().position(|word| file_name(word) == "cargo") else { return };
    let end = words.iter().skip(cargo).position(|word| word == "--");
    let mut theirs = words.split_off(end.map_or(words.len(), |end| cargo + end));
    let own = &words[cargo..];
    let runs_tests = own.iter().any(|word| word == "test" || word == "nextest");
    let decided = own.iter().any(|word| word.ends_with("fail-fast") || word.contains("max-fail"));
    if runs_tests {
        words.retain(|word| word != "-q" && word != "--quiet");
        words.extend((!decided).then(|| "--no-fail-fast".to_owned()));
    }
    words.append(&mut theirs);
}
