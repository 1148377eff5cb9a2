//! What stands in for the model client in a build without it.

use crate::agent::call::Call;
use crate::agent::config::AgentSettings;
use crate::agent::phase::Reply;
use crate::secrets::Secrets;
use crate::{Error, Result};

pub enum ModelServer {}

impl ModelServer {
    pub fn new(provider: &str, name: &str, _: &AgentSettings, _: &Secrets) -> Result<Self> {
        Err(Error::Unavailable(format!(
            "`model:{provider}/{name}` needs the model client, which this build lacks; use \
             another --agent, or build deepwork with the feature `model`"
        )))
    }
}

pub async fn run(server: &ModelServer, _: &Call<'_>) -> Result<Reply> {
    match *server {}
}
