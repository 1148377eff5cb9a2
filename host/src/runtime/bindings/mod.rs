//! A thin file per WIT interface: look up the handles, call the capability, convert the result.
//! No rule is decided here.

/// Methods that only read one value from their resource.
macro_rules! getters {
    ($this:ident: $resource:ty; $($name:ident -> $type:ty = $value:expr;)*) => {$(
        fn $name(&mut self, handle: Resource<$resource>) -> TrapResult<$type> {
            let $this = self.get(&handle)?;
            Ok($value)
        }
    )*};
}

/// The destructor of a resource, which only frees its handle.
macro_rules! on_drop {
    ($handle:ty) => {
        fn drop(&mut self, handle: $handle) -> TrapResult<()> {
            self.release(handle)
        }
    };
}

mod agent;
mod fs;
mod git;
mod kanban;
mod log;
mod model;
mod plans;
mod runs;
mod shell;
mod state;
mod syntax;
mod tasks;
mod user;

use wasmtime::component::{HasSelf, Linker, Resource, ResourceTableError};

use super::host::Host;
use crate::Error;
use crate::audit::Usage;
use crate::fs::Worktree;
use crate::kanban::TicketHandle;
use generated::deepwork::host as wit;

#[allow(unsafe_code, reason = "wasmtime's generated code implements its unsafe traits")]
mod generated {
    wasmtime::component::bindgen!({
        world: "imports",
        imports: {
            "deepwork:host/agent.[static]phase.run": async | trappable,
            "deepwork:host/fs": async | trappable,
            "deepwork:host/git": async | trappable,
            "deepwork:host/model": async | trappable,
            "deepwork:host/runs.[method]run.check-repository": async | trappable,
            "deepwork:host/runs.[method]run.side-branches": async | trappable,
            "deepwork:host/runs.[method]run.merge": async | trappable,
            "deepwork:host/runs.[method]run.draft-merge": async | trappable,
            "deepwork:host/runs.[method]run.merge-draft": async | trappable,
            "deepwork:host/runs.[method]run.publish": async | trappable,
            "deepwork:host/runs.[method]run.publish-from": async | trappable,
            "deepwork:host/runs.[method]run.discard": async | trappable,
            "deepwork:host/shell.[static]command.run": async | trappable,
            "deepwork:host/shell.[static]command.start": async | trappable,
            "deepwork:host/shell.[method]job.wait": async | trappable,
            "deepwork:host/state.[method]scope.barrier": async | trappable,
            "deepwork:host/syntax.[static]tree.parse": async | trappable,
            "deepwork:host/syntax.[method]tree.nodes": async | trappable,
            "deepwork:host/syntax.[method]tree.query": async | trappable,
            "deepwork:host/tasks.[method]child.stop": async | trappable,
            "deepwork:host/tasks.[method]task.snapshot": async | trappable,
            "deepwork:host/tasks.[static]spawn.start": async | trappable,
            "deepwork:host/tasks.wait": async | trappable,
            "deepwork:host/user.ask": async | trappable,
            "deepwork:host/user.ask-to-finish": async | trappable,
            "deepwork:host/user.notify": async | trappable,
            default: trappable,
        },
        trappable_error_type: { "deepwork:host/types.error" => super::TrappableError },
        with: {
            "deepwork:host/agent.phase": crate::runtime::phase::PhaseRequest,
            "deepwork:host/agent.reply": crate::agent::Reply,
            "deepwork:host/fs.worktree": crate::fs::Worktree,
            "deepwork:host/git.branch": crate::git::Branch,
            "deepwork:host/git.repository": crate::git::Repository,
            "deepwork:host/kanban.board": crate::kanban::Board,
            "deepwork:host/kanban.edit": super::kanban::EditBuilder,
            "deepwork:host/kanban.fields": crate::kanban::Ticket,
            "deepwork:host/kanban.ticket": crate::kanban::handle::TicketHandle,
            "deepwork:host/runs.origin": crate::git::Origin,
            "deepwork:host/runs.run": super::runs::RunHandle,
            "deepwork:host/shell.command": crate::shell::Command,
            "deepwork:host/shell.job": crate::shell::Job,
            "deepwork:host/shell.output": crate::shell::Output,
            "deepwork:host/state.scope": crate::state::Scope,
            "deepwork:host/syntax.tree": crate::syntax::Tree,
            "deepwork:host/tasks.child": crate::runtime::child::Child,
            "deepwork:host/tasks.spawn": crate::runtime::child::Spawn,
            "deepwork:host/tasks.task": crate::runtime::host::TaskHandle,
            "deepwork:host/user.consent": crate::user::Consent,
        },
    });
}

pub fn add_to_linker(linker: &mut Linker<Host>) -> wasmtime::Result<()> {
    generated::Imports::add_to_linker::<_, HasSelf<_>>(linker, |host| host)
}

/// Why a call did not succeed.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub enum TrappableError {
    /// The guest is told, and may go on.
    Error(#[from] Error),
    /// The guest broke the contract or passed a limit, and ends.
    Trap(#[from] wasmtime::Error),
}

// The handles that several interfaces pass.
type WorktreeRef = Resource<Worktree>;
type TicketRef = Resource<TicketHandle>;

/// The result of a call that the guest can see fail.
type HostResult<T> = Result<T, TrappableError>;
/// The result of a call that can only trap.
type TrapResult<T> = wasmtime::Result<T>;

impl From<ResourceTableError> for TrappableError {
    fn from(trap: ResourceTableError) -> Self {
        Self::Trap(trap.into())
    }
}

impl wit::types::Host for Host {
    fn convert_error(&mut self, fault: TrappableError) -> TrapResult<wit::types::Error> {
        use wit::types::Error as Wit;
        let error = match fault {
            TrappableError::Error(error) => error,
            TrappableError::Trap(trap) => return Err(trap),
        };
        self.audit(&error)?;
        Ok(match error {
            Error::Denied(text) => Wit::Denied(text),
            Error::NotFound(text) => Wit::NotFound(text),
            Error::Conflict(text) => Wit::Conflict(text),
            Error::Invalid(text) => Wit::Invalid(text),
            Error::Limit(text) => Wit::Limit(text),
            Error::Unavailable(text) => Wit::Unavailable(text),
            Error::Stopped(text) => Wit::Stopped(text),
            Error::Other(cause) => Wit::Other(format!("{cause:#}")),
        })
    }
}

impl From<Usage> for wit::types::Usage {
    fn from(Usage { input_tokens, output_tokens, usd, complete, .. }: Usage) -> Self {
        Self { input_tokens, output_tokens, usd, complete }
    }
}

impl Host {
    fn get<T: 'static>(&self, handle: &Resource<T>) -> TrapResult<&T> {
        Ok(self.table.get(handle)?)
    }

    /// The table cannot be borrowed across an `await`, and handles are cheap to copy.
    fn cloned<T: Clone + 'static>(&self, handle: &Resource<T>) -> TrapResult<T> {
        self.get(handle).cloned()
    }

    /// A builder, for a change that makes the host keep `bytes` more.
    fn grow<T: 'static>(&mut self, handle: &Resource<T>, bytes: usize) -> TrapResult<&mut T> {
        self.quota.store(bytes)?;
        Ok(self.table.get_mut(handle)?)
    }

    fn push<T: Send + 'static>(&mut self, value: T) -> TrapResult<Resource<T>> {
        Ok(self.table.push(value)?)
    }

    fn push_some<T: Send + 'static>(
        &mut self,
        value: Option<T>,
    ) -> TrapResult<Option<Resource<T>>> {
        value.map(|value| self.push(value)).transpose()
    }

    fn release<T: 'static>(&mut self, handle: Resource<T>) -> TrapResult<()> {
        Ok(self.table.delete(handle).map(drop)?)
    }
}

/// What a task gets for a service that its command does not have, such as an agent in `prove`.
fn absent(what: &str) -> Error {
    Error::Unavailable(format!("there is no {what} outside a run"))
}
