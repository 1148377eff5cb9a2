//! `deepwork component`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;

use super::context::block_on;
use super::flags::{ComponentArgs, ConfineArgs};
use super::output::{Output, note, print_json};
use crate::authoring::{
    self, Case, CaseResult, ComponentUnderTest, Description, Language, ListedComponent,
    component_in,
};
use crate::policy::Role;
use crate::schema::RoleSchemas;
use crate::{Result, seal};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: ComponentAction,
}

#[derive(clap::Subcommand)]
enum ComponentAction {
    /// Make a small working project, with its WIT, bindings, test cases and README
    New {
        /// A new or empty folder
        dir: PathBuf,
        /// orchestrator, planner, lead, verifier or worker
        #[arg(long, default_value = "verifier", value_parser = any_case)]
        role: Role,
        /// The language to write it in
        #[arg(long, ignore_case = true)]
        lang: Language,
    },
    /// Build a project into DIR/component.wasm, with cargo, componentize-py or jco
    Build {
        /// The project's folder
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// For Rust [default: the first that is installed]
        #[arg(long, value_parser = authoring::RUST_TARGETS)]
        target: Option<String>,
    },
    /// Run a component on test cases, with the real host and no model
    Test(TestArgs),
    /// Say whether a run would load a component, in a role and under a policy
    Check {
        #[command(flatten)]
        subject: ComponentPath,
        /// The role to try it in [default: its own]
        #[arg(long, value_parser = any_case)]
        role: Option<Role>,
        #[command(flatten)]
        confine: ConfineArgs,
    },
    /// Show a component's world, version, digest and imports, without running it
    Inspect(ComponentPath),
    /// Print the JSON Schemas of a role's job and document
    Schema {
        /// orchestrator, planner, lead, verifier or worker
        #[arg(value_parser = any_case)]
        role: Role,
    },
    /// Show what a run in this folder would load, and from where
    List {
        #[command(flatten)]
        components: ComponentArgs,
        #[command(flatten)]
        confine: ConfineArgs,
    },
    /// Let a repository's deepwork.toml replace a built-in with exactly this component
    Trust {
        /// The component
        file: PathBuf,
    },
}

#[derive(clap::Args)]
struct TestArgs {
    #[command(flatten)]
    subject: ComponentPath,
    /// The cases to run [default: tests/*.toml beside the component]
    cases: Vec<PathBuf>,
    #[command(flatten)]
    confine: ConfineArgs,
}

#[derive(clap::Args)]
struct ComponentPath {
    /// A component, or the folder of the project that built it
    #[arg(value_name = "FILE", default_value = ".")]
    path: PathBuf,
}

fn any_case(role: &str) -> Result<Role> {
    role.to_lowercase().parse()
}

pub fn run(args: Args, output: Output) -> Result<ExitCode> {
    match args.action {
        ComponentAction::New { dir, role, lang } => new(&dir, role, lang, output)?,
        ComponentAction::Build { dir, target } => build(&dir, target.as_deref(), output)?,
        ComponentAction::Test(args) => return test(args, output),
        ComponentAction::Check { subject, role, confine } => {
            let (file, policy) = (component_in(&subject.path)?, confine.policy()?);
            announce_loading(&Description::read(&file)?);
            let role = block_on(authoring::check(&file, role, &policy))?;
            let fit = json!({ "file": file.to_string_lossy(), "role": role, "fits": true });
            let file = file.display();
            output.print(&fit, || format!("{file} fits the role {role} and the policy"))?;
        }
        ComponentAction::Inspect(subject) => {
            let description = Description::read(&component_in(&subject.path)?)?;
            output.print(&description, || describe(&description))?;
        }
        ComponentAction::Schema { role } => print_json(&RoleSchemas::of(role))?,
        ComponentAction::List { components, confine } => list(&components, &confine, output)?,
        ComponentAction::Trust { file } => {
            let description = authoring::trust(&component_in(&file)?)?;
            output.print(&description, || format!("{}trusted", describe(&description)))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn new(folder: &Path, role: Role, language: Language, output: Output) -> Result<()> {
    let files = authoring::scaffold(folder, role, language)?;
    if let Err(error) = authoring::generate_bindings(folder) {
        note(&format!("before you build: {error}"));
    }
    let name = folder.to_string_lossy();
    output.print(&json!({ "dir": name, "role": role, "lang": language, "files": files }), || {
        let (main, word) = (folder.join(language.main_file()), shell_words::quote(&name));
        format!(
            "The {role} is in {}. Next:\n  deepwork component build {word}\n  \
             deepwork component test {word}",
            main.display()
        )
    })
}

fn build(folder: &Path, target: Option<&str>, output: Output) -> Result<()> {
    note(&format!("building {} ({})", folder.display(), Language::of(folder)?));
    let description = Description::read(&authoring::build(folder, target)?)?;
    description.role()?;
    output.print(&description, || describe(&description))
}

fn test(TestArgs { subject, cases, confine }: TestArgs, output: Output) -> Result<ExitCode> {
    let file = &component_in(&subject.path)?;
    let description = Description::read(file)?;
    let role = description.role()?;
    let cases = if cases.is_empty() { Case::beside(file)? } else { cases };
    let cases = cases.iter().map(|case| Case::read(case, role)).collect::<Result<Vec<_>>>()?;
    announce_loading(&description);
    let results = block_on(async {
        let subject =
            ComponentUnderTest::load(file, role, confine.over_config()?.confinement).await?;
        let mut results = Vec::new();
        for case in &cases {
            results.push(subject.run(case).await?);
        }
        Ok(results)
    })?;
    let failed = results.iter().filter(|result| !result.passed).count();
    let passed = results.len() - failed;
    output.print(&json!({ "passed": passed, "failed": failed, "cases": results }), || {
        let lines: String = results.iter().map(result_text).collect();
        format!("{lines}{passed} passed, {failed} failed")
    })?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn result_text(result: &CaseResult) -> String {
    let case = result.case.display();
    if result.passed {
        return format!("ok      {case}\n");
    }
    let answer = result.answer.iter().map(|answer| format!("it answered: {answer:#}"));
    let said = result.said.iter().map(|line| format!("said: {line}"));
    let details: Vec<_> = result.faults.iter().cloned().chain(answer).chain(said).collect();
    format!("FAILED  {case}\n  {}\n", details.join("\n").replace('\n', "\n  "))
}

fn list(flags: &ComponentArgs, confine: &ConfineArgs, output: Output) -> Result<()> {
    let config = confine.over_config()?;
    let policy = seal::resolve(&config.confinement)?;
    let listed = authoring::list(config.components, flags.files()?, &policy)?;
    let row = |ListedComponent { role, from, file, sha256, refusal }: &ListedComponent| {
        let (digest, file) =
            (sha256.as_deref().unwrap_or("-"), file.as_deref().unwrap_or_default());
        let refusal = refusal.iter().map(|cause| format!("\n  refused: {cause}"));
        let row = format!("{role:<13} {from:<11} {digest:<12.12}  {file}");
        format!("{}{}\n", row.trim_end(), refusal.collect::<String>())
    };
    output.print(&listed, || listed.iter().map(row).collect())
}

fn announce_loading(description: &Description) {
    let (file, size) = (&description.file, size(description.bytes));
    note(&format!("loading {file} ({size}; compiled once, then cached)"));
}

fn describe(description: &Description) -> String {
    let Description { file, world, version, sha256, bytes, capabilities, other_imports } =
        description;
    // By package, since an interpreter imports some thirty interfaces of WASI.
    let packages: BTreeSet<_> =
        other_imports.iter().filter_map(|name| name.split('/').next()).collect();
    let rows = [
        ("file", file.clone()),
        ("world", world.map(|role| role.to_string()).unwrap_or_default()),
        ("version", version.iter().map(|version| format!("deepwork:host@{version}")).collect()),
        ("size", size(*bytes)),
        ("sha256", sha256.clone()),
        ("capabilities", capabilities.join(", ")),
        ("other imports", Vec::from_iter(packages).join(", ")),
    ];
    let row = |(name, value): (&str, String)| {
        format!("{name:<14} {}\n", if value.is_empty() { "none" } else { &value })
    };
    rows.map(row).concat()
}

fn size(bytes: usize) -> String {
    indicatif::DecimalBytes(bytes as u64).to_string()
}
