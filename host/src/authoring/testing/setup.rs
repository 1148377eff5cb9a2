//! What a case needs before it can run: the compiled component, and a repository of its own.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::case::Case;
use super::repository::Commits;
use crate::audit::Observer;
use crate::policy::{Confinement, Policy, Role};
use crate::runtime::{Component, ComponentSource};
use crate::{Result, seal};

/// A compiled component, ready for cases.
pub struct ComponentUnderTest {
    pub(super) file: PathBuf,
    pub(super) role: Role,
    pub(super) component: Arc<Component>,
    pub(super) confinement: Confinement,
    pub(super) policy: Arc<Policy>,
}

impl ComponentUnderTest {
    /// Refuses a component that a run would refuse.
    pub async fn load(file: &Path, role: Role, confinement: Confinement) -> Result<Self> {
        seal::forbid(&format!("load the component {}", file.display()))?;
        let policy = Arc::new(seal::resolve(&confinement)?);
        let component = Component::load(ComponentSource::read(file)?, &policy.grant(role)).await?;
        Ok(Self { file: std::path::absolute(file)?, role, component, confinement, policy })
    }
}

/// One case, set up.
pub struct CaseSetup<'a> {
    pub subject: &'a ComponentUnderTest,
    pub case: &'a Case,
    /// The top of its repository.
    pub root: PathBuf,
    pub commits: Commits,
    /// Where its agent's steps go.
    pub recording: PathBuf,
    pub observer: Observer,
}
