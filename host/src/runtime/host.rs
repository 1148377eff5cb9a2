//! The host's side of one task's store.

use serde_json::json;
use tokio_util::task::TaskTracker;
use wasmtime::component::ResourceTable;
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::{FsPerms, WasiCtx, WasiCtxView, WasiView};

use super::limits::Quota;
use super::{Component, Task};
use crate::fs::Worktree;
use crate::policy::Right;
use crate::{Error, Result};

/// What the guest's `task` resource points at. A store has one task, so it holds nothing.
pub struct TaskHandle;

pub struct Host {
    pub task: Task,
    pub settings: String,
    pub table: ResourceTable,
    pub quota: Quota,
    /// The tasks that it has started and that have not ended.
    pub children: TaskTracker,
    pub children_started: u64,
    wasi: WasiCtx,
    printed: MemoryOutputPipe,
}

impl Host {
    pub fn new(task: Task, component: &Component) -> Result<Self> {
        let limits = &task.runtime.policy().limits;
        let mut table = ResourceTable::new();
        table.set_max_capacity(usize::try_from(limits.handles).unwrap_or(usize::MAX));
        let printed =
            MemoryOutputPipe::new(usize::try_from(limits.output_bytes).unwrap_or(usize::MAX));

        let mut wasi = WasiCtx::builder();
        wasi.stdout(printed.clone()).stderr(printed.clone());
        wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        if let Some(worktree) = &task.handles.worktree
            && let Some(permissions) = wasi_permissions(worktree)
        {
            wasi.preopened_dir(worktree.root(), ".", permissions).map_err(anyhow::Error::from)?;
        }
        Ok(Self {
            quota: Quota::new(limits),
            settings: component.settings.clone(),
            children: TaskTracker::new(),
            children_started: 0,
            wasi: wasi.build(),
            task,
            table,
            printed,
        })
    }

    /// Drops every handle and stops every child. Returns what the task printed, and the
    /// children to wait for.
    pub fn finish(self) -> (String, TaskTracker) {
        self.task.stop.cancel();
        self.children.close();
        (String::from_utf8_lossy(&self.printed.contents()).into_owned(), self.children)
    }

    /// Keeps a record of each call that the task was not allowed.
    pub fn audit(&mut self, error: &Error) -> wasmtime::Result<()> {
        let (kind, text) = match error {
            Error::Denied(text) => ("denied", text),
            Error::Limit(text) => ("limit", text),
            _ => return Ok(()),
        };
        self.quota.print(text.len())?;
        self.task.trail.note(kind, json!({ "text": text }));
        Ok(())
    }
}

/// WASI cannot leave out a subfolder, so it never writes the user's own folder, which holds
/// git's data.
fn wasi_permissions(worktree: &Worktree) -> Option<FsPerms> {
    let grant = worktree.grant();
    let writes =
        grant.allows(Right::FsWrite) && !worktree.is_read_only() && worktree.lease().is_some();
    let permissions = if writes { FsPerms::ReadWrite } else { FsPerms::ReadOnly };
    grant.allows(Right::FsRead).then_some(permissions)
}

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}
