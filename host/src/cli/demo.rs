//! `deepwork demo`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use git2::{IndexAddOption, Repository, RepositoryInitOptions};
use include_dir::{Dir, include_dir};

use super::output::note;
use super::{Output, foreground};
use crate::lifecycle::Request;
use crate::plan::CheckedPlan;
use crate::{Error, Result};

static SAMPLE: Dir = include_dir!("$CARGO_MANIFEST_DIR/demo");

/// `cargo package` would leave these out under their own names.
const DISGUISED: [(&str, &str); 3] = [
    ("Cargo.toml.in", "Cargo.toml"),
    ("Cargo.lock.in", "Cargo.lock"),
    ("gitignore.in", ".gitignore"),
];

pub fn run(dir: Option<PathBuf>, output: Output) -> Result<ExitCode> {
    if which::which("cargo").is_err() {
        let message = "the demo's sample project is a crate; install Rust from https://rustup.rs";
        return Err(Error::Unavailable(message.into()));
    }
    let folder = empty_folder(dir)?;
    let place = folder.display();
    make_sample(&folder).with_context(|| format!("cannot make the sample project in {place}"))?;
    note(&format!(
        "The agent is a recording, so no model is called. The components, git, the sandbox and \
         the tests are real.\nIt cheats twice, with a lookup table and by changing a test; \
         watch the gates stop it.\n\n\
         project: {place}"
    ));

    let plan = CheckedPlan::read(&folder.join("plan.toml"))?;
    let mut request = Request::new(&folder);
    request.read_config = false;
    request.settings.agent = Some(format!("replay:{place}/recording"));
    request.settings.options.approve = Some(false);
    let report = foreground::follow(request, |request| request.start("", Some(plan)))?;
    let status = output.report(&report)?;
    note(&format!(
        "\nLook around:\n  cd {}\n  deepwork board\n  deepwork log KAN-3   # a cheat, and what \
         the agent was then told\n  git log --branches --stat",
        shell_words::quote(&place.to_string())
    ));
    Ok(status)
}

fn empty_folder(wanted: Option<PathBuf>) -> Result<PathBuf> {
    let Some(folder) = wanted else {
        let folder = tempfile::Builder::new().prefix("deepwork-demo-").tempdir();
        return Ok(folder.context("cannot make a temporary folder; use --dir")?.keep());
    };
    let place = folder.display();
    let refuse =
        |cause| Error::Invalid(format!("cannot use {place}: {cause}; name a new or empty folder"));
    let entries = std::fs::create_dir_all(&folder).and_then(|()| folder.read_dir());
    if entries.map_err(|error| refuse(error.to_string()))?.next().is_some() {
        return Err(refuse("it is not empty".into()));
    }
    Ok(folder.canonicalize()?)
}

fn make_sample(folder: &Path) -> anyhow::Result<()> {
    SAMPLE.extract(folder)?;
    for (disguise, name) in DISGUISED {
        std::fs::rename(folder.join(disguise), folder.join(name))?;
    }
    let mut options = RepositoryInitOptions::new();
    let repository =
        Repository::init_opts(folder, options.initial_head("main")?.external_template(false))?;
    // The demo must not depend on the user's identity, nor ask their signer or run their hooks.
    let mut config = repository.config()?.open_level(git2::ConfigLevel::Local)?;
    config.set_str("user.name", "deepwork demo")?;
    config.set_str("user.email", "demo@example.com")?;
    config.set_bool("commit.gpgsign", false)?;
    config.set_str("core.hooksPath", "/dev/null")?;

    let mut index = repository.index()?;
    index.add_all(["*"], IndexAddOption::FORCE, None)?;
    index.write()?;
    let (tree, author) = (repository.find_tree(index.write_tree()?)?, repository.signature()?);
    repository.commit(Some("HEAD"), &author, &author, "Start the bill crate", &tree, &[])?;
    Ok(())
}
