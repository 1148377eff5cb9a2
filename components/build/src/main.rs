//! Rebuilds the built-in components into `host/components/`: `cargo components`.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use deepwork_build::{COMPONENTS, SIZE_LIMIT, built_file, source_digest, workspace};

/// Another compiler gives other bytes.
const COMPILER: &str = "1.96.0";
const TARGET: &str = "wasm32-unknown-unknown";

/// Rebuilds the built-in components.
#[derive(Parser)]
struct Args {
    /// The roles to build [default: all]
    #[arg(value_parser = COMPONENTS)]
    roles: Vec<String>,
    /// Write nothing, and fail if the checked-in bytes differ
    #[arg(long)]
    check: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let rustc = find_compiler()?;
    for role in COMPONENTS
        .into_iter()
        .filter(|role| args.roles.is_empty() || args.roles.iter().any(|r| r == role))
    {
        let component = wit_component::ComponentEncoder::default()
            .validate(true)
            .debug_names(false)
            .module(&compile(&rustc, role)?)?
            .encode()?;
        let size = component.len();
        ensure!(size < SIZE_LIMIT, "{role} has {size} bytes; the limit is {SIZE_LIMIT}");
        if args.check {
            let same = std::fs::read(built_file(role, "wasm"))? == component;
            ensure!(same, "{role}.wasm is not what its sources build; run `cargo components`");
        } else {
            std::fs::write(built_file(role, "wasm"), component)?;
            std::fs::write(built_file(role, "sources"), source_digest(role)?)?;
        }
        println!("{role}: {} KB", size / 1000);
    }
    Ok(())
}

/// `$COMPONENT_RUSTC`, or else rustup's copy of the pinned compiler.
fn find_compiler() -> Result<String> {
    let fix = format!(
        "components need Rust {COMPILER}: run `rustup toolchain install {COMPILER} --target {TARGET}`, \
         or set COMPONENT_RUSTC to that compiler"
    );
    let rustc = std::env::var("COMPONENT_RUSTC")
        .or_else(|_| {
            stdout(Command::new("rustup").args(["which", "--toolchain", COMPILER, "rustc"]))
        })
        .context(fix.clone())?;
    let version = stdout(Command::new(&rustc).arg("--version")).context(fix.clone())?;
    ensure!(version.starts_with(&format!("rustc {COMPILER} ")), "found {version}, but {fix}");
    Ok(rustc)
}

/// The role's core module.
fn compile(rustc: &str, role: &str) -> Result<Vec<u8>> {
    let target_dir = workspace().join("target/components");
    let sysroot = stdout(Command::new(rustc).args(["--print", "sysroot"]))?;
    let hash = commit_hash(rustc)?;
    // Panic messages hold source paths, which must not depend on who builds.
    let flags = [
        format!("--remap-path-prefix={}=/deepwork", workspace().display()),
        format!("--remap-path-prefix={}=/crates", crate_sources()?),
        format!("--remap-path-prefix={sysroot}/lib/rustlib/src/rust=/rustc/{hash}"),
        // Together these make a component a tenth smaller.
        "-Clink-arg=--compress-relocations".to_owned(),
        "-Cllvm-args=--inline-threshold=10".to_owned(),
    ];
    let status = cargo()
        .args(["rustc", "--locked", "--profile", "component", "--crate-type", "cdylib"])
        .args(["--target", TARGET, "--package", &format!("deepwork-{role}")])
        .env("CARGO_TARGET_DIR", &target_dir)
        .env("RUSTC", rustc)
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        .status()?;
    ensure!(status.success(), "{role} does not compile");
    Ok(std::fs::read(
        target_dir.join(format!("{TARGET}/component/deepwork_{}.wasm", role.replace('-', "_"))),
    )?)
}

fn commit_hash(rustc: &str) -> Result<String> {
    let version = stdout(Command::new(rustc).arg("-vV"))?;
    let hash = version.lines().find_map(|line| line.strip_prefix("commit-hash: "));
    Ok(hash.context("rustc names no commit")?.to_owned())
}

/// The folder in which cargo unpacks dependencies.
fn crate_sources() -> Result<String> {
    let args = ["metadata", "--locked", "--format-version=1", "--filter-platform", TARGET];
    let metadata = stdout(cargo().args(args))?;
    let metadata: serde_json::Value = serde_json::from_str(&metadata)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let serde =
        packages.find(|package| package["name"] == "serde").context("serde is not locked")?;
    let manifest = Path::new(serde["manifest_path"].as_str().context("serde has no manifest")?);
    Ok(manifest.ancestors().nth(2).context("serde is not in a registry")?.display().to_string())
}

fn cargo() -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(workspace());
    command
}

fn stdout(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}
