//! What a component is, whether it fits, and which ones a run would load.

use std::path::Path;

use serde::Serialize;

use crate::config::{ComponentFile, ComponentFiles, Trusted};
use crate::lifecycle::chosen_components;
use crate::policy::{Policy, Role};
use crate::runtime::{Component, ComponentSource, Signature};
use crate::{Error, Result};

/// A component, as read without running it.
#[derive(Debug, Serialize)]
pub struct Description {
    pub file: String,
    /// The world whose entry point it exports.
    pub world: Option<Role>,
    /// The version of `deepwork:host` that it was built against.
    pub version: Option<String>,
    pub sha256: String,
    pub bytes: usize,
    /// The interfaces of `deepwork:host` that it calls.
    pub capabilities: Vec<String>,
    /// Its other imports, such as WASI's.
    pub other_imports: Vec<String>,
}

impl Description {
    pub fn read(file: &Path) -> Result<Self> {
        Self::of(&ComponentSource::read(file)?)
    }

    fn of(source: &ComponentSource) -> Result<Self> {
        let Signature { roles, version, mut capabilities, other_imports } = Signature::of(source)?;
        capabilities.sort();
        Ok(Self {
            file: source.name.clone(),
            world: roles.first().copied(),
            version: version.map(|(major, minor, patch)| format!("{major}.{minor}.{patch}")),
            sha256: source.digest(),
            bytes: source.wasm.len(),
            capabilities,
            other_imports,
        })
    }

    /// The role that it was built for.
    pub fn role(&self) -> Result<Role> {
        let fault = "exports no world of deepwork; start from `deepwork component new`";
        self.world.ok_or_else(|| Error::Invalid(format!("{} {fault}", self.file)))
    }
}

/// Loads the component as a run would, in `role` or else its own, and returns that role.
pub async fn check(file: &Path, role: Option<Role>, policy: &Policy) -> Result<Role> {
    let source = ComponentSource::read(file)?;
    let role = role.map_or_else(|| Description::of(&source)?.role(), Ok)?;
    Component::load(source, &policy.grant(role)).await?;
    Ok(role)
}

/// Lets any repository replace a built-in with exactly these bytes.
pub fn trust(file: &Path) -> Result<Description> {
    let description = Description::read(file)?;
    description.role()?;
    Trusted::of_user()?.add(&description.sha256, &std::path::absolute(file)?)?;
    Ok(description)
}

/// One of the components that a run would load.
#[derive(Debug, Serialize)]
pub struct ListedComponent {
    /// A role, or `check`.
    pub role: &'static str,
    pub from: NamedBy,
    pub file: Option<String>,
    pub sha256: Option<String>,
    /// Why a run would refuse it.
    pub refusal: Option<String>,
}

#[derive(Clone, Copy, Debug, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum NamedBy {
    BuiltIn,
    Sealed,
    Flag,
    Repository,
    User,
}

/// What a run would load, given the components of its config files and of its flags.
pub fn list(
    mut files: ComponentFiles,
    flags: ComponentFiles,
    policy: &Policy,
) -> Result<Vec<ListedComponent>> {
    let configured = Vec::from_iter(files.replacements.values().chain(&files.checks).cloned());
    files.extend(flags);
    let custom = |file: &ComponentFile, role| {
        let from = match (file.from_repository, configured.contains(file)) {
            (true, _) => NamedBy::Repository,
            (false, true) => NamedBy::User,
            (false, false) => NamedBy::Flag,
        };
        ListedComponent::custom(file, role, from, policy)
    };
    let sealed = chosen_components(&ComponentFiles::default())?;
    let mut listed = Vec::new();
    for &role in Role::ALL.iter() {
        listed.push(match (files.replacements.get(&role), sealed.replacements.get(&role)) {
            (Some(file), _) => custom(file, Some(role)),
            (None, Some(source)) => ListedComponent::sealed(role.name(), source),
            (None, None) => ListedComponent::built_in(role),
        });
    }
    listed.extend(sealed.checks.iter().map(|source| ListedComponent::sealed("check", source)));
    listed.extend(files.checks.iter().map(|file| custom(file, None)));
    Ok(listed)
}

impl ListedComponent {
    fn built_in(role: Role) -> Self {
        let sha256 = Some(ComponentSource::built_in(role).digest());
        Self { role: role.name(), from: NamedBy::BuiltIn, file: None, sha256, refusal: None }
    }

    fn sealed(role: &'static str, source: &ComponentSource) -> Self {
        let (file, sha256) = (Some(source.name.clone()), Some(source.digest()));
        Self { role, from: NamedBy::Sealed, file, sha256, refusal: None }
    }

    /// A replacement for `role`, or without one an added check.
    fn custom(file: &ComponentFile, role: Option<Role>, from: NamedBy, policy: &Policy) -> Self {
        let mut alone = ComponentFiles::default();
        match role {
            Some(role) => alone.replacements.extend([(role, file.clone())]),
            None => alone.checks.push(file.clone()),
        }
        let source = ComponentSource::read(&file.file);
        let sha256 = source.as_ref().ok().map(ComponentSource::digest);
        let fit = chosen_components(&alone).and(source).and_then(|source| {
            let grant = policy.grant(role.unwrap_or(Role::Verifier));
            Signature::of(&source)?.check_fit(&source.name, &grant)
        });
        let (file, refusal) = (file.file.display().to_string(), fit.err().map(|it| it.to_string()));
        Self { role: role.map_or("check", Role::name), from, file: Some(file), sha256, refusal }
    }
}
