//! Builds a project with its language's usual tool. These are the user's own tools on the user's
//! own project, so they are not confined.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, anyhow};
use serde_json::Value;

use super::language::Language;
use crate::runtime::is_core_module;
use crate::{Error, Result, seal};

/// In order of preference: only the first has files and a stderr.
pub const RUST_TARGETS: [&str; 2] = ["wasm32-wasip2", "wasm32-unknown-unknown"];

const BINDINGS: &str = "bindings";

/// What a project builds, in its own folder.
pub const COMPONENT_FILE: &str = "component.wasm";

/// The component that `path` means: the file itself, or what the project in that folder built.
pub fn component_in(path: &Path) -> Result<PathBuf> {
    let built = path.join(COMPONENT_FILE);
    match (path.is_dir(), built.exists()) {
        (false, _) => Ok(path.to_owned()),
        (true, true) => Ok(built),
        (true, false) => Err(Error::NotFound(format!(
            "there is no {}; make it with `deepwork component build {}`",
            built.display(),
            path.display()
        ))),
    }
}

/// Builds the project in `folder` and returns its component. A build that fails leaves the last.
pub fn build(folder: &Path, rust_target: Option<&str>) -> Result<PathBuf> {
    seal::forbid("run a compiler, which is not confined")?;
    let language = Language::of(folder)?;
    if rust_target.is_some() && language != Language::Rust {
        return Err(Error::Invalid(format!("--target is for Rust, not {language}; leave it out")));
    }
    let tool = Tool::find(language, folder)?;
    let scratch = tool.scratch()?;
    let draft = scratch.path().join(COMPONENT_FILE);
    tool.generate_bindings()?;
    match language {
        Language::Rust => std::fs::write(&draft, tool.compile_rust(rust_target)?)?,
        Language::Python => {
            let mut command =
                tool.command(&["--quiet", "--wit-path", "wit", "componentize", "app"]);
            tool.run(command.arg("--output").arg(&draft).env("PYTHONDONTWRITEBYTECODE", "1"))?;
        }
        // QuickJS makes a component an eighth the size of StarlingMonkey's, which builds and
        // loads that much sooner.
        Language::Js => {
            let mut command = tool.command(&["componentize", "app.js", "--wit", "wit"]);
            command.args(["--backend", "quickjs", "--backend-qjs-disable-async"]);
            tool.run(command.arg("--out").arg(&draft))?;
        }
    }
    let component = folder.join(COMPONENT_FILE);
    std::fs::rename(draft, &component)
        .with_context(|| format!("cannot write {}", component.display()))?;
    Ok(component)
}

/// Writes the types of the project's imports, for editors and type checkers.
pub fn generate_bindings(folder: &Path) -> Result<()> {
    seal::forbid("run a compiler, which is not confined")?;
    Tool::find(Language::of(folder)?, folder)?.generate_bindings()
}

struct Tool {
    language: Language,
    program: PathBuf,
    folder: PathBuf,
}

impl Tool {
    /// The project's own copy of the tool, or else the one on `PATH`.
    fn find(language: Language, folder: &Path) -> Result<Self> {
        let (name, own, fix) = match language {
            Language::Rust => ("cargo", None, "install Rust from https://rustup.rs"),
            Language::Python => {
                ("componentize-py", Some(".venv/bin"), "run `pip install componentize-py`")
            }
            Language::Js => {
                ("jco", Some("node_modules/.bin"), "run `npm install -g @bytecodealliance/jco`")
            }
        };
        let folder = std::path::absolute(folder)?;
        let own = own.map(|tools| folder.join(tools).join(name)).filter(|path| path.is_file());
        let program = own.or_else(|| which::which(name).ok()).ok_or_else(|| {
            Error::Unavailable(format!("a {language} component needs `{name}` on PATH; {fix}"))
        })?;
        Ok(Self { language, program: std::path::absolute(program)?, folder })
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(args).current_dir(&self.folder);
        command
    }

    /// Returns the tool's standard output. Its messages go straight to the user.
    fn run(&self, command: &mut Command) -> Result<String> {
        let program = self.program.display();
        let output = command.stdin(Stdio::null()).stderr(Stdio::inherit()).output();
        let Output { status, stdout, .. } =
            output.with_context(|| format!("cannot start {program}"))?;
        if !status.success() {
            return Err(anyhow!("{program} failed ({status}); see its messages above").into());
        }
        Ok(String::from_utf8_lossy(&stdout).into_owned())
    }

    /// A folder from which results are renamed into place.
    fn scratch(&self) -> Result<tempfile::TempDir> {
        let scratch = tempfile::Builder::new().prefix(".build").tempdir_in(&self.folder);
        Ok(scratch.with_context(|| format!("cannot write in {}", self.folder.display()))?)
    }

    fn generate_bindings(&self) -> Result<()> {
        let args: &[&str] = match self.language {
            Language::Rust => return Ok(()),
            Language::Python => &["--quiet", "--wit-path", "wit", "bindings"],
            Language::Js => &["guest-types", "wit", "--quiet", "--out-dir"],
        };
        let scratch = self.scratch()?;
        let (fresh, current) = (scratch.path().join(BINDINGS), self.folder.join(BINDINGS));
        self.run(self.command(args).arg(&fresh))?;
        if current.exists() {
            std::fs::rename(&current, scratch.path().join("old"))?;
        }
        Ok(std::fs::rename(fresh, current)?)
    }

    fn compile_rust(&self, target: Option<&str>) -> Result<Vec<u8>> {
        let mut command = self.command(&["build", "--release", "--lib"]);
        command.args(["--message-format=json-render-diagnostics", "--target"]);
        let messages = self.run(command.arg(self.rust_target(target)?))?;
        let module = last_wasm_file(&messages).ok_or_else(|| {
            let fix = r#"put `crate-type = ["cdylib"]` under [lib] in Cargo.toml"#;
            Error::Invalid(format!("cargo built no .wasm file; {fix}"))
        })?;
        let wasm = std::fs::read(&module)?;
        if !is_core_module(&wasm) {
            return Ok(wasm);
        }
        let mut encoder = wit_component::ComponentEncoder::default();
        let component = encoder.validate(true).module(&wasm).and_then(|encoder| encoder.encode());
        Ok(component.with_context(|| format!("cannot make a component of {module}"))?)
    }

    fn rust_target<'a>(&self, asked: Option<&'a str>) -> Result<&'a str> {
        let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
        let output = rustc.args(["--print", "sysroot"]).current_dir(&self.folder).output();
        let sysroot = output.context("cannot start rustc")?.stdout;
        let installed = Path::new(String::from_utf8_lossy(&sysroot).trim()).join("lib/rustlib");
        let fits = |target: &&str| asked.is_none_or(|asked| asked == *target);
        let found = RUST_TARGETS.into_iter().filter(fits).find(|it| installed.join(it).is_dir());
        let target = asked.unwrap_or(RUST_TARGETS[0]);
        let lack = format!("your Rust lacks the target {target}; run `rustup target add {target}`");
        found.ok_or(Error::Unavailable(lack))
    }
}

/// The project's own crate is the last that cargo reports.
fn last_wasm_file(messages: &str) -> Option<String> {
    let mut messages = messages.lines().rev().flat_map(serde_json::from_str::<Value>);
    let files = messages.find_map(|message| message["filenames"].as_array().cloned())?;
    files.iter().filter_map(Value::as_str).find(|file| file.ends_with(".wasm")).map(str::to_owned)
}
