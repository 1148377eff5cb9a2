//! How long a task takes that returns at once, in deepwork and in bare wasmtime.
//!
//! `cargo bench --features internals --bench task_start`

use std::sync::Arc;
use std::time::Instant;

use anyhow::ensure;
use deepwork::internals::{
    Component, ComponentSource, Components, Handles, Policy, Runtime, Sandbox, Store, Task, Trail,
};
use deepwork::{Role, SandboxChoice};
use wasmtime::component::{InstancePre, Linker, Resource, ResourceType};

/// A verifier that, given no change, passes it after five calls to its host.
const VERIFIER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/no-todo-1.0.0.wasm");
const JOB: &str = "{}";
const STARTS: usize = 5000;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let source = ComponentSource::read(VERIFIER.as_ref())?;
    let bare = Bare::new(&source.wasm)?;

    let mut policy = Policy::default();
    policy.process.sandbox = SandboxChoice::Off;
    let grant = policy.grant(Role::Verifier);
    let component = Component::load(source, &grant).await?;
    let runtime = Runtime::bare(Components::default(), Sandbox::new(Arc::new(policy))?, None);
    let board = tempfile::tempdir()?;
    let trail = Trail::new(Store::at(board.path()), Arc::new(|_, _| {}));

    // In turns, so that both meet the same load.
    let (mut theirs, mut ours) = (Vec::new(), Vec::new());
    for _ in 0..STARTS {
        let start = Instant::now();
        let expected = bare.call()?;
        theirs.push(start.elapsed());
        let start = Instant::now();
        let task = Task::root(&runtime, grant.clone(), JOB.into(), Handles::default(), &trail);
        let ending = task.run(&component, std::future::pending()).await;
        ours.push(start.elapsed());
        ensure!(Ok(ending.into_document()?) == expected);
    }
    let [theirs, ours] = [theirs, ours].map(|mut times| *times.select_nth_unstable(STARTS / 2).1);
    let ratio = ours.div_duration_f64(theirs);
    println!("a component task: {ours:.1?}; bare wasmtime: {theirs:.1?}; ratio {ratio:.2}");
    Ok(())
}

/// Wasmtime's defaults, with no fiber, limit, WASI or grant, and only the imports that are called.
struct Bare(InstancePre<()>);

/// Wasmtime gives this type to every resource that it stubs.
type Handle = Resource<()>;

impl Bare {
    fn new(wasm: &[u8]) -> wasmtime::Result<Self> {
        let engine = wasmtime::Engine::default();
        let component = wasmtime::component::Component::new(&engine, wasm)?;
        let mut linker = Linker::new(&engine);
        let mut tasks = linker.instance("deepwork:host/tasks@1.0.0")?;
        tasks.resource("task", ResourceType::host::<()>(), |_, _| Ok(()))?;
        for name in ["[method]task.input", "[method]task.settings"] {
            tasks.func_wrap(name, |_, _: (Handle,)| Ok((JOB,)))?;
        }
        for name in ["[method]task.ticket", "[method]task.worktree", "[method]task.repository"] {
            tasks.func_wrap(name, |_, _: (Handle,)| Ok((None::<Handle>,)))?;
        }
        linker.define_unknown_imports_as_traps(&component)?;
        Ok(Self(linker.instantiate_pre(&component)?))
    }

    fn call(&self) -> wasmtime::Result<Result<String, String>> {
        let mut store = wasmtime::Store::new(self.0.engine(), ());
        let instance = self.0.instantiate(&mut store)?;
        let verify = instance.get_typed_func::<_, (_,)>(&mut store, "verify")?;
        Ok(verify.call(&mut store, (Handle::new_own(0),))?.0)
    }
}
