use wasmtime::component::Resource;

use super::{Host, HostResult, TrapResult, absent, wit::user};
use crate::runtime::Task;
use crate::user::{Consent, User};

fn user_of(task: &Task) -> crate::Result<&User> {
    task.runtime.user.as_ref().ok_or_else(|| absent("user"))
}

impl user::Host for Host {
    async fn ask(&mut self, question: String, options: Vec<String>) -> HostResult<Option<String>> {
        self.quota.print(question.len() + options.iter().map(String::len).sum::<usize>())?;
        Ok(user_of(&self.task)?.ask(&self.task.grant, question, options).await?)
    }

    async fn ask_to_finish(&mut self, summary: String) -> HostResult<Option<Resource<Consent>>> {
        self.quota.print(summary.len())?;
        let consent = user_of(&self.task)?.ask_to_finish(&self.task.grant, &summary).await?;
        Ok(self.push_some(consent)?)
    }

    async fn notify(&mut self, text: String) -> HostResult<()> {
        self.quota.print(text.len())?;
        Ok(user_of(&self.task)?.notify(&self.task.grant, &text).await?)
    }
}

impl user::HostConsent for Host {
    fn choice(&mut self, consent: Resource<Consent>) -> TrapResult<String> {
        Ok(self.get(&consent)?.choice().to_owned())
    }

    on_drop!(Resource<Consent>);
}
