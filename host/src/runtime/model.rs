//! What answers a worker's calls to `model`.

use futures::FutureExt;
use futures::future::BoxFuture;

use crate::Result;
use crate::agent::ModelSession;
use crate::policy::Grant;

/// A provider's model, or a test case's script.
pub trait Model: Send + Sync {
    /// Answers a request of `wit/model.wit`.
    fn complete<'a>(&'a self, grant: &'a Grant, request: &'a str) -> BoxFuture<'a, Result<String>>;
}

impl Model for ModelSession {
    fn complete<'a>(&'a self, grant: &'a Grant, request: &'a str) -> BoxFuture<'a, Result<String>> {
        ModelSession::complete(self, grant, request).boxed()
    }
}
