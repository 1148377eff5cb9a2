//! The components of one command: the user's, and the built-in ones for every other role.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::try_join_all;
use tokio::sync::OnceCell;

use super::{Component, ComponentSource};
use crate::config::{ComponentFile, ComponentFiles, Trusted};
use crate::policy::{Policy, Role};
use crate::{Error, Result};

/// Custom components as bytes, from files or from a sealed build.
#[derive(Clone, Default)]
pub struct CustomComponents {
    pub replacements: BTreeMap<Role, ComponentSource>,
    pub checks: Vec<ComponentSource>,
}

impl CustomComponents {
    /// Reads each file once, so that what was pinned or trusted is what runs.
    pub fn read(files: &ComponentFiles) -> Result<Self> {
        let mut chosen = Self::default();
        for (&role, file) in &files.replacements {
            let source = read_pinned(file)?;
            if file.from_repository && !Trusted::of_user()?.contains(&source.digest())? {
                return Err(Error::Denied(format!(
                    "the repository's deepwork.toml replaces the {role} with {name}, which you \
                     have not trusted; look at it, then run `deepwork component trust {name}`",
                    name = source.name
                )));
            }
            chosen.replacements.insert(role, source);
        }
        chosen.checks = files.checks.iter().map(read_pinned).collect::<Result<_>>()?;
        Ok(chosen)
    }
}

fn read_pinned(file: &ComponentFile) -> Result<ComponentSource> {
    let source = ComponentSource {
        settings: file.settings.clone().into(),
        ..ComponentSource::read(&file.file)?
    };
    let Some(pinned) = &file.sha256 else { return Ok(source) };
    let digest = source.digest();
    if !pinned.trim().trim_start_matches("sha256:").eq_ignore_ascii_case(&digest) {
        return Err(Error::Invalid(format!(
            "{} has the digest {digest}, but the config pins {pinned}; restore the file, or \
             update `sha256` if you changed it",
            source.name
        )));
    }
    Ok(source)
}

pub struct Components {
    replacements: BTreeMap<Role, Arc<Component>>,
    checks: Vec<Arc<Component>>,
    /// Compiled when first needed, since most commands use only some.
    built_in: BTreeMap<Role, OnceCell<Arc<Component>>>,
}

impl Default for Components {
    /// Only the built-in ones.
    fn default() -> Self {
        let built_in = Role::ALL.iter().map(|&role| (role, OnceCell::new())).collect();
        Self { replacements: BTreeMap::new(), checks: Vec::new(), built_in }
    }
}

impl Components {
    /// Compiles the custom components, and refuses any that does not fit its role or `policy`.
    pub async fn load(chosen: CustomComponents, policy: &Policy) -> Result<Self> {
        let load = async |role, source| Component::load(source, &policy.grant(role)).await;
        let mut components = Self::default();
        for (role, source) in chosen.replacements {
            components.replacements.insert(role, load(role, source).await?);
        }
        let checks = chosen.checks.into_iter().map(|source| load(Role::Verifier, source));
        components.checks = try_join_all(checks).await?;
        Ok(components)
    }

    /// The component that plays `role`.
    pub async fn get(&self, role: Role) -> Result<Arc<Component>> {
        match self.replacements.get(&role) {
            Some(replacement) => Ok(Arc::clone(replacement)),
            None => self.built_in(role).await,
        }
    }

    pub async fn built_in(&self, role: Role) -> Result<Arc<Component>> {
        let compile = || Component::compile(ComponentSource::built_in(role), role);
        self.built_in[&role].get_or_try_init(compile).await.cloned()
    }

    /// Whether any component is the user's.
    pub fn has_custom(&self) -> bool {
        !(self.replacements.is_empty() && self.checks.is_empty())
    }

    pub fn checks(&self) -> &[Arc<Component>] {
        &self.checks
    }
}
