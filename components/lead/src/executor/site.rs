//! Runs one of the project's commands in a worktree, and reads what it left.

use std::collections::BTreeSet;

use deepwork_proof::ecosystems::{ECOSYSTEMS, Launch};
use deepwork_proof::excerpt::{around_failure, strip_ansi};
use deepwork_proof::files::Files;
use deepwork_proof::packages::Project;
use deepwork_proof::paths::join;
use deepwork_proof::results::{self, RawOutput};
use deepwork_proof::{Cause, Command, TestRun, linters};
use deepwork_sdk::documents::Verdict;
use deepwork_sdk::host::fs::{File, Worktree};
use deepwork_sdk::host::shell::{self, Output};
use deepwork_sdk::host::tasks;
use deepwork_sdk::plan::{Card, VerifyLine, plain_folder};
use deepwork_sdk::{Error, Result};

/// How many files that did not load are asked for their imports.
const MOST_LISTED: usize = 12;

/// A command's output, or why it has none.
type Execution = Result<Output, Box<TestRun>>;

/// A worktree in which commands run.
pub struct Site<'a> {
    worktree: &'a Worktree,
    /// Its commit's paths, with all that lies in the worktree to read.
    files: Files<'a>,
    /// When its commands are ended, if that is sooner than the policy says.
    deadline_ms: Option<u64>,
}

impl<'a> Site<'a> {
    pub fn new(worktree: &'a Worktree, tracked: &Files) -> Self {
        let files = tracked.read_with(|path| Some(worktree.read(path).ok()?.content));
        Self { worktree, files, deadline_ms: None }
    }

    pub fn until(self, deadline_ms: u64) -> Self {
        Self { deadline_ms: Some(deadline_ms), ..self }
    }

    /// For work that is no commit.
    pub fn plain(worktree: &'a Worktree) -> Self {
        Self::new(worktree, &Files::new(Vec::new(), |_| None))
    }

    fn launch(&self, command: &Command) -> Launch {
        command.launch(&self.files.folder(&command.folder), &self.worktree.path())
    }

    /// `process` has only the program of `launch` so far.
    fn execute(
        &self,
        process: shell::Command,
        launch: &Launch,
        command: &Command,
    ) -> Result<Execution> {
        execution(self.start(process, launch, command), command)
    }

    fn start(&self, process: shell::Command, launch: &Launch, command: &Command) -> Result<Output> {
        launch.words.iter().skip(1).for_each(|word| process.arg(word));
        process.cwd(&command.folder);
        if let Some(deadline) = self.deadline_ms {
            process.timeout_ms(deadline.saturating_sub(tasks::now_ms()) + 1);
        }
        for variable in &launch.env {
            match variable.separator {
                Some(separator) => process.prepend_env(&variable.name, &variable.value, separator),
                None => process.env(&variable.name, &variable.value),
            }
        }
        shell::Command::run(process, self.worktree)
    }

    /// What an agent must know to run commands in `folder` as they are run here.
    pub fn advice(&self, folder: &str) -> Vec<String> {
        ECOSYSTEMS.iter().filter_map(|it| it.advice(&self.files.folder(folder))).collect()
    }

    /// Runs the steps that come before a command, and returns the one that fails.
    fn failed_step(&self, launch: &Launch, command: &Command) -> Result<Option<Execution>> {
        for step in &launch.steps {
            let process = process(step)?;
            process.merge_output();
            match self.execute(process, step, command)? {
                Ok(output) if output.exit_code() == Some(0) => {}
                failed => return Ok(Some(failed)),
            }
        }
        Ok(None)
    }

    /// Runs set-up, and returns its failure.
    pub fn set_up(&self, command: &Command) -> Result<Option<TestRun>> {
        if let Some(first) = ECOSYSTEMS.iter().find_map(|it| it.before_set_up(&command.words))
            && let Some(failure) = self.set_up(&Command::new(&command.folder, first))?
        {
            return Ok(Some(failure));
        }
        self.install(command, command.unchanged(&self.worktree.path()))
    }

    /// Runs the set-up that the command itself calls for, and returns its failure.
    fn provision(&self, command: &Command) -> Result<Option<TestRun>> {
        let folder = self.files.folder(&command.folder);
        let words = ECOSYSTEMS.iter().find_map(|it| it.provision(&folder, &command.words));
        let Some(setup) = words.map(|words| Command::new(&command.folder, words)) else {
            return Ok(None);
        };
        self.install(&setup, self.launch(&setup))
    }

    fn install(&self, command: &Command, mut launch: Launch) -> Result<Option<TestRun>> {
        let process = process(&launch)?;
        launch.exchange = process.exchange()?;
        for ecosystem in ECOSYSTEMS {
            ecosystem.prepare_set_up(&mut launch);
            for (name, script) in ecosystem.installers() {
                process.provide(name, script.as_bytes())?;
            }
        }
        process.merge_output();
        process.set_up();
        let ended = self.start(process, &launch, command);
        if launch.is_optional && matches!(ended, Err(Error::Denied(_))) {
            return Ok(None);
        }
        let (fault, output) = match execution(ended, command)? {
            Ok(output) if output.exit_code() == Some(0) => return Ok(None),
            Ok(output) if ECOSYSTEMS.iter().any(|it| it.excuses_set_up(&text(&output))) => {
                return Ok(None);
            }
            Ok(output) => (format!("`{command}` {}", ending(&output)), text(&output)),
            Err(faulted) => (faulted.fault.unwrap_or_default(), faulted.output),
        };
        Ok(Some(TestRun::faulted(format!("set-up failed: {fault}"), output)))
    }

    /// Runs a command that names no tests.
    pub fn run(&self, command: &Command) -> Result<TestRun> {
        if let Some(failure) = self.provision(command)? {
            return Ok(failure);
        }
        let launch = self.launch(command);
        let process = process(&launch)?;
        process.merge_output();
        Ok(match self.execute(process, &launch, command)? {
            Ok(output) => {
                TestRun { exit: output.exit_code(), output: text(&output), ..TestRun::default() }
            }
            Err(faulted) => *faulted,
        })
    }

    /// Runs every step of a lint command that has several, since old findings of the first would
    /// hide new ones of the next.
    pub fn lint_past_failures(&self, lint: &Command) -> Result<Option<TestRun>> {
        let whole = Command::new(&lint.folder, linters::past_failures(&lint.words));
        let folder = self.files.folder(&lint.folder);
        if let Some((path, text)) = linters::steps_past_failures(&folder, &lint.words) {
            self.worktree.edit(&path, &self.worktree.read(&path)?.revision, text.as_bytes())?;
        } else if whole == *lint {
            return Ok(None);
        }
        self.run(&whole).map(Some)
    }

    /// A runner may also find the tests of an inner package, which load only under that one's
    /// command.
    pub fn test_in(&self, project: &Project, command: &Command) -> Result<TestRun> {
        let mut run = self.test(command)?;
        results::forget_breakages(&mut run, |place| project.is_left_to_inner(command, place));
        Ok(run)
    }

    /// Runs a test command with per-test reporting on.
    pub fn test(&self, command: &Command) -> Result<TestRun> {
        if command.is_empty() {
            return Ok(TestRun::default());
        }
        if let Some(failure) = self.provision(command)? {
            return Ok(failure);
        }
        let mut stand_ins = command.stand_ins.clone();
        stand_ins.retain(|path| self.worktree.create(path, b"").is_ok());
        let mut run = self.test_once(command, false)?;
        if results::wants_retry(&run) {
            run = self.test_once(command, true)?;
        }
        let folder = self.files.folder(&command.folder);
        run.unmet = ECOSYSTEMS.iter().flat_map(|it| it.unmet(&folder)).collect();
        Ok(results::without_stand_ins(run, &stand_ins))
    }

    fn test_once(&self, command: &Command, is_retry: bool) -> Result<TestRun> {
        let mut launch = Launch { is_retry, ..self.launch(command) };
        let process = process(&launch)?;
        launch.exchange = process.exchange()?;
        results::instrument(&self.files.folder(&command.folder), &mut launch);
        for (name, script) in results::reporters() {
            process.provide(name, script.as_bytes())?;
        }
        process.merge_output();

        let failed_step = match self.failed_step(&launch, command)?.transpose() {
            Ok(output) => output.as_ref().map(text),
            Err(faulted) => return Ok(*faulted),
        };
        let stale = self.junit_files(command);
        let output = match self.execute(process, &launch, command)? {
            Ok(output) => output,
            Err(faulted) => return Ok(*faulted),
        };
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let mut junit = Vec::from_iter(output.collect(Launch::JUNIT_REPORT)?.as_deref().map(text));
        for (path, file) in self.junit_files(command).into_iter().filter(|it| !stale.contains(it)) {
            junit.push(text(&file.content));
            // Left in place, it would make the next run's identical report look stale.
            self.worktree.remove(&path)?;
        }
        let mut run = results::read(&RawOutput {
            exit: output.exit_code(),
            output: output.stdout() + &output.stderr(),
            report: text(&output.collect(Launch::REPORT)?.unwrap_or_default()),
            failed_step,
            junit,
            root: self.worktree.path(),
            folder: command.folder.clone(),
            paths: self.files.paths().to_vec(),
        });
        self.add_hidden_imports(command, &launch, &mut run)?;
        Ok(run)
    }

    /// What the ticket is yet to write may hide what nobody will supply.
    fn add_hidden_imports(
        &self,
        command: &Command,
        launch: &Launch,
        run: &mut TestRun,
    ) -> Result<()> {
        let folder = self.files.folder(&command.folder);
        let unloaded = run.broken.iter().filter(|breakage| breakage.cause == Cause::Missing);
        let places = Vec::from_iter(unloaded.take(MOST_LISTED).map(|it| it.place.clone()));
        for (place, ecosystem) in places.iter().flat_map(|it| ECOSYSTEMS.map(|one| (it, one))) {
            if let Some(words) = ecosystem.list_imports(&folder, launch, place) {
                let listed = self.run(&Command::new(&command.folder, words))?;
                ecosystem.read_imports(&folder, place, &listed.output, run);
            }
        }
        Ok(())
    }

    /// The JUnit reports that lie in the worktree. One that was there before the run proves nothing.
    fn junit_files(&self, command: &Command) -> Vec<(String, File)> {
        let mut paths: BTreeSet<String> = results::named_reports(command).collect();
        for folder in results::report_folders(&self.files.folder(&command.folder)) {
            let names = self.worktree.entries(&folder).unwrap_or_default().into_iter();
            paths.extend(
                names.filter(|name| name.ends_with(".xml")).map(|name| join(&folder, &name)),
            );
        }
        let files = paths
            .into_iter()
            .filter_map(|path| self.worktree.read(&path).ok().map(|file| (path, file)));
        files
            .filter(|(_, file)| String::from_utf8_lossy(&file.content).contains("<testsuite"))
            .collect()
    }

    /// Runs each Verify line as its own command, and returns a verdict for each that does not hold.
    pub fn verify_lines(&self, card: &Card) -> Result<Vec<Verdict>> {
        card.verify.iter().filter_map(|line| self.verify_line(line, card).transpose()).collect()
    }

    fn verify_line(&self, line: &VerifyLine, card: &Card) -> Result<Option<Verdict>> {
        let folder = line.cwd.as_deref().map_or_else(|| card.folder(), plain_folder);
        let command = Command::new(&folder, line.run.clone());
        let launch = self.launch(&command);
        let unready = match self.provision(&command)? {
            Some(failure) => Some(Err(failure.into())),
            None => self.failed_step(&launch, &command)?,
        };
        let execution = match unready {
            Some(Ok(output)) => {
                let shown = around_failure(&text(&output));
                return Ok(Some(Verdict::fail(format!(
                    "Verify: `{command}` does not build\n{shown}"
                ))));
            }
            Some(faulted) => faulted,
            None => self.execute(process(&launch)?, &launch, &command)?,
        };
        let output = match execution {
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
}

fn execution(ended: Result<Output>, command: &Command) -> Result<Execution> {
    Ok(match ended {
        Ok(output) if output.timed_out() => {
            let fault = format!("`{command}` did not end in time");
            Err(TestRun::faulted(fault, strip_ansi(&output.stdout())).into())
        }
        Ok(output) => Ok(output),
        Err(Error::Unavailable(why) | Error::Denied(why) | Error::NotFound(why)) => {
            Err(TestRun::faulted(format!("`{command}` cannot start: {why}"), "").into())
        }
        Err(error) => return Err(error),
    })
}

fn process(launch: &Launch) -> Result<shell::Command> {
    let program =
        launch.words.first().ok_or_else(|| Error::Invalid("a command is empty".into()))?;
    Ok(shell::Command::new(program, &[]))
}

fn text(output: &Output) -> String {
    strip_ansi(&(output.stdout() + &output.stderr()))
}

fn ending(output: &Output) -> String {
    output
        .exit_code()
        .map_or("was ended by a signal or a limit".into(), |status| format!("exited {status}"))
}
