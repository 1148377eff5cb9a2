//! What stands in for the model client in a build without it.

use super::Settings;
use super::call::{Call, Outcome};
use crate::policy::Grant;
use crate::secrets::Secrets;
use crate::{Error, Result};

pub enum Model {}

impl Model {
    pub fn new(provider: &str, name: &str, _: &Settings, _: &Secrets) -> Result<Self> {
        Err(Error::Unavailable(format!(
            "`model:{provider}/{name}` needs the model client, which this build lacks; use \
             another --agent, or build deepwork with the feature `model`"
        )))
    }

    pub async fn run(&self, _: &Call<'_>) -> Result<Outcome> {
        match *self {}
    }
}

/// One phase's access to a model. This build can make none.
#[derive(Clone)]
pub enum ModelSession {}

impl ModelSession {
    /// Answers a request of `wit/model.wit`.
    pub async fn complete(&self, _: &Grant, _: &str) -> Result<String> {
        match *self {}
    }
}
