use super::{Host, HostResult, absent, wit::model};
use crate::policy::Right;

impl model::Host for Host {
    async fn complete(&mut self, request: String) -> HostResult<String> {
        let task = &self.task;
        task.grant.require(Right::Model)?;
        let session = task.handles.model.as_ref().ok_or_else(|| absent("model"))?;
        Ok(session.complete(&task.grant, &request).await?)
    }
}
