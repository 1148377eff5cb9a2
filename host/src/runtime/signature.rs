//! What a component imports and exports, read without compiling it.

use wit_parser::decoding::{DecodedWasm, decode};
use wit_parser::{Function, Resolve, Type, TypeDefKind, WorldItem};

use super::component::ComponentSource;
use crate::policy::{Grant, Right, Role};
use crate::{Error, Result};

const PACKAGE: &str = "deepwork:host";
/// The version of `wit/` that this host implements.
pub const VERSION: (u64, u64, u64) = (1, 1, 0);

/// The function that a role's world exports.
pub fn entry_point(role: Role) -> &'static str {
    match role {
        Role::Orchestrator => "orchestrate",
        Role::Planner => "plan",
        Role::Lead => "lead",
        Role::Verifier => "verify",
        Role::Worker => "work",
    }
}

pub fn is_core_module(wasm: &[u8]) -> bool {
    wasm.starts_with(b"\0asm\x01\0\0\0")
}

/// The right without which an interface is of no use. The others are imported by every world,
/// and checked call by call.
fn right_for(interface: &str) -> Option<Right> {
    match interface {
        "agent" => Some(Right::Agent),
        "model" => Some(Right::Model),
        "runs" => Some(Right::KanbanWrite),
        "shell" => Some(Right::Shell),
        "user" => Some(Right::User),
        _ => None,
    }
}

#[derive(Debug)]
pub struct Signature {
    /// The worlds whose entry point it exports.
    pub roles: Vec<Role>,
    /// The version of `deepwork:host` that it was built against.
    pub version: Option<(u64, u64, u64)>,
    /// The interfaces of `deepwork:host` whose functions it imports.
    pub capabilities: Vec<String>,
    /// Its other imports, such as WASI's.
    pub other_imports: Vec<String>,
}

impl Signature {
    pub fn of(source: &ComponentSource) -> Result<Self> {
        let name = &source.name;
        let refuse = |cause: &str| {
            Error::Invalid(format!("{name} {cause}; `deepwork component build` makes a component"))
        };
        if !source.wasm.starts_with(b"\0asm") {
            return Err(refuse("is not WebAssembly"));
        }
        if is_core_module(&source.wasm) {
            return Err(refuse("is a core module, not a component"));
        }
        match decode(&source.wasm).map_err(|error| refuse(&format!("is damaged ({error:#})")))? {
            DecodedWasm::Component(resolve, world) => {
                Ok(Self::of_world(&resolve, &resolve.worlds[world]))
            }
            DecodedWasm::WitPackage(..) => Err(refuse("holds only types and no code")),
        }
    }

    fn of_world(resolve: &Resolve, world: &wit_parser::World) -> Self {
        let exports = |role: &Role| {
            world.exports.values().any(|item| {
                matches!(item, WorldItem::Function(function)
                    if function.name == entry_point(*role) && is_entry_shaped(resolve, function))
            })
        };
        let roles = Role::ALL.iter().copied().filter(exports).collect();
        let mut signature =
            Self { roles, version: None, capabilities: vec![], other_imports: vec![] };
        for (key, item) in &world.imports {
            let import = resolve.name_world_key(key);
            match item {
                WorldItem::Interface { id, .. } if import.starts_with(&format!("{PACKAGE}/")) => {
                    let interface = &resolve.interfaces[*id];
                    let package = interface.package.map(|id| &resolve.packages[id].name);
                    let version = package.and_then(|name| name.version.as_ref());
                    signature.version =
                        signature.version.max(version.map(|v| (v.major, v.minor, v.patch)));
                    if !interface.functions.is_empty() {
                        signature.capabilities.extend(interface.name.clone());
                    }
                }
                WorldItem::Type { .. } => {}
                _ => signature.other_imports.push(import),
            }
        }
        signature
    }

    /// Refuses a component that cannot play the role of `grant` with its rights.
    pub fn check_fit(&self, name: &str, grant: &Grant) -> Result<()> {
        let role = grant.role();
        if let Some((major, minor, patch)) = self.version.filter(|&version| version > VERSION) {
            let (our_major, our_minor, our_patch) = VERSION;
            return Err(Error::Invalid(format!(
                "{name} is built against {PACKAGE}@{major}.{minor}.{patch}, which is newer than \
                 this host's {our_major}.{our_minor}.{our_patch}; upgrade deepwork"
            )));
        }
        if !self.roles.contains(&role) {
            let found = self.roles.first().map(|other| format!("the world `{other}`"));
            let found = found.as_deref().unwrap_or("no world of deepwork");
            return Err(Error::Invalid(format!(
                "{name} is built for {found}, and a {role} needs the world `{role}`, which exports \
                 `{}`; start from `deepwork component new --role {role}`",
                entry_point(role)
            )));
        }
        for interface in &self.capabilities {
            if let Some(Err(denial)) = right_for(interface).map(|right| grant.require(right)) {
                return Err(Error::Denied(format!("{name} imports `{interface}`, but {denial}")));
            }
        }
        Ok(())
    }
}

/// One handle in, and a result of text out. Wasmtime checks the rest at the call.
fn is_entry_shaped(resolve: &Resolve, function: &Function) -> bool {
    let returns_result = matches!(function.result,
        Some(Type::Id(id)) if matches!(resolve.types[id].kind, TypeDefKind::Result(_)));
    function.params.len() == 1 && returns_result
}
