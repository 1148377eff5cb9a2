//! The generated bindings, and the glue between a world's export and a plain function.
#![allow(unsafe_code, reason = "the canonical ABI passes raw pointers")]

use serde::{Serialize, de::DeserializeOwned};

use crate::{Result, Task};

pub mod imports {
    wit_bindgen::generate!({ world: "imports", additional_derives: [PartialEq, Clone] });
}

pub mod worlds {
    macro_rules! world {
        ($module:ident, $world:tt, $export:tt, $path:tt, [$($extra:tt: $to:ident),*]) => {
            pub mod $module {
                wit_bindgen::generate!({
                    world: $world,
                    pub_export_macro: true,
                    export_macro_name: $export,
                    default_bindings_module: $path,
                    with: {
                        "deepwork:host/fs@1.1.0": crate::host::fs,
                        "deepwork:host/git@1.1.0": crate::host::git,
                        "deepwork:host/kanban@1.1.0": crate::host::kanban,
                        "deepwork:host/log@1.1.0": crate::host::log,
                        "deepwork:host/state@1.1.0": crate::host::state,
                        "deepwork:host/syntax@1.1.0": crate::host::syntax,
                        "deepwork:host/tasks@1.1.0": crate::host::tasks,
                        "deepwork:host/types@1.1.0": crate::host::types,
                        $($extra: crate::host::$to,)*
                    },
                });
            }
        };
    }

    world!(orchestrator, "orchestrator", "export_orchestrator", "deepwork_sdk::worlds::orchestrator", [
        "deepwork:host/agent@1.1.0": agent,
        "deepwork:host/plans@1.1.0": plans,
        "deepwork:host/runs@1.1.0": runs,
        "deepwork:host/shell@1.1.0": shell,
        "deepwork:host/user@1.1.0": user
    ]);
    world!(planner, "planner", "export_planner", "deepwork_sdk::worlds::planner", [
        "deepwork:host/agent@1.1.0": agent,
        "deepwork:host/plans@1.1.0": plans
    ]);
    world!(lead, "lead", "export_lead", "deepwork_sdk::worlds::lead", [
        "deepwork:host/agent@1.1.0": agent,
        "deepwork:host/plans@1.1.0": plans,
        "deepwork:host/shell@1.1.0": shell
    ]);
    world!(verifier, "verifier", "export_verifier", "deepwork_sdk::worlds::verifier", [
        "deepwork:host/agent@1.1.0": agent,
        "deepwork:host/shell@1.1.0": shell
    ]);
    world!(worker, "worker", "export_worker", "deepwork_sdk::worlds::worker", [
        "deepwork:host/model@1.1.0": model,
        "deepwork:host/shell@1.1.0": shell
    ]);
}

/// Decodes the task's job, runs `entry` on it and encodes its document.
pub fn call<Job: DeserializeOwned, Document: Serialize>(
    task: &Task,
    entry: fn(&Task, Job) -> Result<Document>,
) -> Result<String, String> {
    // Without WASI there is no stderr, and a panic would be a bare `unreachable`.
    std::panic::set_hook(Box::new(|panic| crate::host::log::say(&panic.to_string())));
    let job = serde_json::from_str(&task.input())
        .map_err(|error| format!("the job is not one that this component knows: {error}"))?;
    let document = entry(task, job).map_err(|error| error.message().to_owned())?;
    serde_json::to_string(&document).map_err(|error| error.to_string())
}

/// Makes `fn(&Task, Job) -> Result<Document>` the entry point of a role: `orchestrator`,
/// `planner`, `lead`, `verifier` or `worker`.
///
/// It exports nothing in a native build, so the crate's own tests run with `cargo test`.
#[macro_export]
macro_rules! export {
    (orchestrator, $entry:path) => { $crate::export!(@ orchestrator, export_orchestrator, orchestrate, $entry); };
    (planner, $entry:path) => { $crate::export!(@ planner, export_planner, plan, $entry); };
    (lead, $entry:path) => { $crate::export!(@ lead, export_lead, lead, $entry); };
    (verifier, $entry:path) => { $crate::export!(@ verifier, export_verifier, verify, $entry); };
    (worker, $entry:path) => { $crate::export!(@ worker, export_worker, work, $entry); };
    (@ $world:ident, $export:ident, $function:ident, $entry:path) => {
        #[doc(hidden)]
        pub struct Entry;

        impl $crate::worlds::$world::Guest for Entry {
            fn $function(task: $crate::Task) -> ::core::result::Result<String, String> {
                $crate::call(&task, $entry)
            }
        }

        #[cfg(target_arch = "wasm32")]
        #[allow(unsafe_code, reason = "the canonical ABI passes raw pointers")]
        const _: () = {
            $crate::worlds::$world::$export!(Entry with_types_in $crate::worlds::$world);
        };
    };
}
