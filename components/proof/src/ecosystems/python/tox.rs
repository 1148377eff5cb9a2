//! tox installs and tests in one call, but tests have no network. So it is called twice.
//!
//! The first call also installs the project anew, so no copy of it goes stale.

use deepwork_sdk::plan::Words;

use crate::ecosystems::Launch;
use crate::paths::file_name;

/// With these, it runs no environment's commands.
const OTHER_MODES: [&str; 14] = [
    "exec",
    "e",
    "list",
    "l",
    "config",
    "c",
    "devenv",
    "d",
    "depends",
    "-l",
    "-a",
    "--help",
    "--version",
    "--notest",
];

/// Where tox's own arguments are, if the words have it run environments.
fn arguments(words: &[String]) -> Option<std::ops::Range<usize>> {
    let at = words.iter().position(|word| file_name(word) == "tox")?;
    let starts = |word: &String| matches!(&**word, "-m" | "run" | "env") || word.contains('=');
    let end = words.iter().skip(at).position(|word| word == "--").map_or(words.len(), |it| at + it);
    let runs = !words[at..end].iter().any(|word| OTHER_MODES.contains(&&**word));
    (runs && words[..at].last().is_none_or(starts)).then_some(at + 1..end)
}

/// The call that only makes the command's environments.
pub fn provision(words: &[String]) -> Option<Words> {
    let mut words = words.to_vec();
    words.insert(arguments(&words)?.end, "--notest".into());
    Some(Words(words))
}

/// Has it take its environments as they are.
pub fn activate(launch: &mut Launch) {
    let Some(own) = arguments(&launch.words) else { return };
    let mut kept = launch.words[own.clone()].to_vec();
    kept.retain(|word| !matches!(&**word, "-r" | "--recreate"));
    kept.push("--skip-pkg-install".into());
    launch.words.splice(own, kept);
}
