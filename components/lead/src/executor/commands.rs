//! Runs one of the project's commands in a worktree, and reads what it left.

use deepwork_proof::excerpt::{around_failure, strip_ansi};
use deepwork_proof::runners::{self, Instrumented, RawOutput};
use deepwork_proof::{TestRun, linters};
use deepwork_sdk::documents::Verdict;
use deepwork_sdk::host::fs::{File, Worktree};
use deepwork_sdk::host::shell::{Command, Output};
use deepwork_sdk::plan::{VerifyLine, Words};
use deepwork_sdk::{Error, Result};

/// A command's output, or why it has none.
type Execution = Result<Output, Box<TestRun>>;

fn command(words: &[String]) -> Result<Command> {
    let (program, args) =
        words.split_first().ok_or_else(|| Error::Invalid("a command is empty".into()))?;
    Ok(Command::new(program, args))
}

fn execute(command: Command, worktree: &Worktree, words: &Words) -> Result<Execution> {
    Ok(match Command::run(command, worktree) {
        Ok(output) if output.timed_out() => {
            let fault = format!("`{words}` did not end in time");
            Err(TestRun::faulted(fault, strip_ansi(&output.stdout())).into())
        }
        Ok(output) => Ok(output),
        Err(Error::Unavailable(why) | Error::Denied(why) | Error::NotFound(why)) => {
            Err(TestRun::faulted(format!("`{words}` cannot start: {why}"), "").into())
        }
        Err(error) => return Err(error),
    })
}

/// Runs set-up, and returns its failure.
pub fn set_up(worktree: &Worktree, words: &Words) -> Result<Option<TestRun>> {
    let command = command(words)?;
    command.merge_output();
    command.set_up();
    let (fault, output) = match execute(command, worktree, words)? {
        Ok(output) if output.exit_code() == Some(0) => return Ok(None),
        Ok(output) => (format!("`{words}` {}", ending(&output)), text(&output)),
        Err(faulted) => (faulted.fault.unwrap_or_default(), faulted.output),
    };
    Ok(Some(TestRun::faulted(format!("set-up failed: {fault}"), output)))
}

/// Runs a command that names no tests.
pub fn run(worktree: &Worktree, words: &Words) -> Result<TestRun> {
    let command = command(words)?;
    command.merge_output();
    Ok(match execute(command, worktree, words)? {
        Ok(output) => {
            TestRun { exit: output.exit_code(), output: text(&output), ..TestRun::default() }
        }
        Err(faulted) => *faulted,
    })
}

/// Runs every step of a lint command that has several, since old findings of the first would
/// hide new ones of the next.
pub fn lint_past_failures(checkout: &Worktree, lint: &Words) -> Result<Option<TestRun>> {
    let words = linters::past_failures(lint);
    let runs_script = matches!(lint.first().map(String::as_str), Some("npm" | "pnpm" | "yarn"));
    if runs_script
        && let Ok(file) = checkout.read("package.json")
        && let Some(manifest) = linters::scripts_past_failures(&file.content)
    {
        checkout.edit("package.json", &file.revision, manifest.as_bytes())?;
    } else if words == *lint {
        return Ok(None);
    }
    run(checkout, &words).map(Some)
}

fn text(output: &Output) -> String {
    strip_ansi(&(output.stdout() + &output.stderr()))
}

fn ending(output: &Output) -> String {
    output
        .exit_code()
        .map_or("was ended by a signal or a limit".into(), |status| format!("exited {status}"))
}

/// Runs a test command with per-test reporting on.
pub fn test(worktree: &Worktree, words: &Words) -> Result<TestRun> {
    if words.is_empty() {
        return Ok(TestRun::default());
    }
    let run = test_once(worktree, words, false)?;
    if !run.succeeded() && Instrumented::node_refused(&run.output) {
        test_once(worktree, words, true)
    } else {
        Ok(run)
    }
}

fn test_once(worktree: &Worktree, words: &Words, names_node_reporter: bool) -> Result<TestRun> {
    let command = command(words.get(..1).unwrap_or_default())?;
    let instrumented = Instrumented::new(words, &command.exchange()?, names_node_reporter);
    instrumented.words.iter().skip(1).for_each(|word| command.arg(word));
    instrumented.env.iter().for_each(|(name, value)| command.env(name, value));
    for (name, script) in runners::REPORTERS {
        command.provide(name, script.as_bytes())?;
    }
    command.merge_output();

    let stale = junit_files(worktree, words);
    let output = match execute(command, worktree, words)? {
        Ok(output) => output,
        Err(faulted) => return Ok(*faulted),
    };
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let mut junit = Vec::from_iter(output.collect(runners::PYTEST_REPORT)?.as_deref().map(text));
    for (path, file) in
        junit_files(worktree, words).into_iter().filter(|found| !stale.contains(found))
    {
        junit.push(text(&file.content));
        // Left in place, it would make the next run's identical report look stale.
        worktree.remove(&path)?;
    }
    let report = text(&output.collect(runners::REPORT)?.unwrap_or_default());
    Ok(runners::read(&RawOutput {
        exit: output.exit_code(),
        output: output.stdout() + &output.stderr(),
        report,
        junit,
        root: worktree.path(),
    }))
}

/// The JUnit reports that lie in the worktree. One that was there before the run proves nothing.
fn junit_files(worktree: &Worktree, words: &Words) -> Vec<(String, File)> {
    let mut paths: Vec<String> =
        runners::junit_paths(words).map(|path| path.trim_start_matches("./").into()).collect();
    for folder in runners::JUNIT_FOLDERS {
        for name in worktree.entries(folder.trim_end_matches('/')).unwrap_or_default() {
            let path = format!("{folder}{name}");
            if name.ends_with(".xml") && !paths.contains(&path) {
                paths.push(path);
            }
        }
    }
    let files =
        paths.into_iter().filter_map(|path| worktree.read(&path).ok().map(|file| (path, file)));
    files
        .filter(|(_, file)| String::from_utf8_lossy(&file.content).contains("<testsuite"))
        .collect()
}

/// Runs each Verify line as its own command, and returns a verdict for each that does not hold.
pub fn verify_lines(worktree: &Worktree, lines: &[VerifyLine]) -> Result<Vec<Verdict>> {
    lines.iter().filter_map(|line| verify_line(worktree, line).transpose()).collect()
}

fn verify_line(worktree: &Worktree, line: &VerifyLine) -> Result<Option<Verdict>> {
    let command = command(&line.run)?;
    command.env("PYTHONDONTWRITEBYTECODE", "1");
    line.cwd.iter().for_each(|folder| command.cwd(folder));
    let output = match execute(command, worktree, &line.run)? {
        Ok(output) => output,
        Err(faulted) => {
            return Ok(faulted.fault.map(|fault| Verdict::unsure(format!("Verify: {fault}"))));
        }
    };
    let streams = [output.stdout(), output.stderr()];
    let shows = |wanted: &&String| {
        streams.iter().any(|text| text.contains(*wanted) || strip_ansi(text).contains(*wanted))
    };
    let fault = if output.exit_code() != Some(line.exit) {
        format!("{}, and must exit {}", ending(&output), line.exit)
    } else if let Some(wanted) = line.contains.as_ref().filter(|wanted| !shows(wanted)) {
        format!("did not print \"{wanted}\"")
    } else {
        return Ok(None);
    };
    let shown = around_failure(&strip_ansi(&streams.concat()));
    Ok(Some(Verdict::fail(format!("Verify: `{}` {fault}\n{shown}", line.run).trim_end())))
}
