use std::time::Duration;

use serde_json::json;
use wasmtime::component::Resource;

use super::{Host, HostResult, TrapResult, WorktreeRef, wit::shell};
use crate::shell::{Command, Job, Output};

type This = Resource<Command>;

impl shell::Host for Host {}

impl shell::HostOutput for Host {
    getters! { output: Output;
        exit_code -> Option<i32> = output.exit_code;
        timed_out -> bool = output.timed_out;
        stdout -> String = output.stdout.clone();
        stderr -> String = output.stderr.clone();
        truncated -> bool = output.truncated;
    }

    fn collect(&mut self, output: Resource<Output>, name: String) -> HostResult<Option<Vec<u8>>> {
        Ok(self.get(&output)?.collect(&name)?)
    }

    on_drop!(Resource<Output>);
}

impl shell::HostJob for Host {
    async fn wait(
        &mut self,
        job: Resource<Job>,
        timeout_ms: u64,
    ) -> HostResult<Option<Resource<Output>>> {
        let waiting = self.table.get_mut(&job)?.wait(Duration::from_millis(timeout_ms));
        let output = self.task.unless_stopped(waiting).await?;
        Ok(output.map(|output| self.keep_output(output)).transpose()?)
    }

    on_drop!(Resource<Job>);
}

impl Host {
    fn keep_output(&mut self, output: Output) -> TrapResult<Resource<Output>> {
        self.quota.store(output.stdout.len() + output.stderr.len())?;
        self.push(output)
    }
}

impl shell::HostCommand for Host {
    fn new(&mut self, program: String, args: Vec<String>) -> TrapResult<This> {
        self.quota.store(program.len() + args.iter().map(String::len).sum::<usize>())?;
        self.push(Command::new(program, args))
    }

    fn arg(&mut self, this: This, arg: String) -> TrapResult<()> {
        self.grow(&this, arg.len()).map(|command| command.arg(arg))
    }

    fn cwd(&mut self, this: This, path: String) -> TrapResult<()> {
        self.grow(&this, path.len()).map(|command| command.cwd(path))
    }

    fn env(&mut self, this: This, name: String, value: String) -> TrapResult<()> {
        self.grow(&this, name.len() + value.len()).map(|command| command.env(name, value))
    }

    fn prepend_env(
        &mut self,
        this: This,
        name: String,
        value: String,
        separator: String,
    ) -> TrapResult<()> {
        let bytes = name.len() + value.len() + separator.len();
        self.grow(&this, bytes).map(|command| command.prepend_env(name, value, separator))
    }

    fn timeout_ms(&mut self, this: This, timeout_ms: u64) -> TrapResult<()> {
        self.grow(&this, 0).map(|command| command.time_limit(Duration::from_millis(timeout_ms)))
    }

    fn merge_output(&mut self, this: This) -> TrapResult<()> {
        self.grow(&this, 0).map(Command::merge_output)
    }

    fn set_up(&mut self, this: This) -> TrapResult<()> {
        self.grow(&this, 0).map(Command::set_up)
    }

    fn exchange(&mut self, this: This) -> HostResult<String> {
        Ok(self.grow(&this, 0)?.exchange()?)
    }

    fn provide(&mut self, this: This, name: String, content: Vec<u8>) -> HostResult<()> {
        Ok(self.grow(&this, content.len())?.provide(&name, &content)?)
    }

    async fn run(&mut self, this: This, worktree: WorktreeRef) -> HostResult<Resource<Output>> {
        let (command, workspace) = (self.table.delete(this)?, self.get(&worktree)?.workspace());
        let (task, line) = (&self.task, command.line());
        let running = command.run(&task.runtime.sandbox, &task.grant, &workspace);
        let output = task.unless_stopped(running).await?;
        task.trail.note("command", json!({ "text": line, "exit": output.exit_code }));
        Ok(self.keep_output(output)?)
    }

    async fn start(&mut self, this: This, worktree: WorktreeRef) -> HostResult<Resource<Job>> {
        let (command, workspace) = (self.table.delete(this)?, self.get(&worktree)?.workspace());
        let (task, line) = (&self.task, command.line());
        let job = command.start(&task.runtime.sandbox, &task.grant, &workspace).await?;
        task.trail.note("command", json!({ "text": line }));
        Ok(self.push(job)?)
    }

    on_drop!(This);
}
