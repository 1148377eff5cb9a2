use wasmtime::component::Resource;

use super::{Host, HostResult, TrapResult, wit::syntax};
use crate::Result;
use crate::syntax::{Capture, Effort, Language, Match, Node, Tree, compute};

type This = Resource<Tree>;

impl syntax::Host for Host {
    fn language(&mut self, path: String) -> TrapResult<Option<String>> {
        Ok(Language::of(&path).map(|language| language.name().to_owned()))
    }
}

impl syntax::HostTree for Host {
    getters! { tree: Tree;
        has_error -> bool = tree.has_error();
    }

    async fn parse(&mut self, language: String, text: String) -> HostResult<This> {
        let tree = self.charged(move |effort| Tree::parse(&language, &text, effort)).await?;
        self.quota.hold(tree.bytes())?;
        Ok(self.push(tree)?)
    }

    async fn nodes(&mut self, this: This) -> HostResult<Vec<syntax::Node>> {
        let tree = self.cloned(&this)?;
        self.charged(move |_| Ok(tree.nodes().into_iter().map(Into::into).collect())).await
    }

    async fn query(&mut self, this: This, source: String) -> HostResult<Vec<syntax::QueryMatch>> {
        let tree = self.cloned(&this)?;
        let matches = self.charged(move |effort| tree.query(&source, effort)).await?;
        Ok(matches.into_iter().map(Into::into).collect())
    }

    fn drop(&mut self, this: This) -> TrapResult<()> {
        self.quota.free(self.table.delete(this)?.bytes());
        Ok(())
    }
}

impl Host {
    /// Computes on the task's account.
    async fn charged<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Effort) -> Result<T> + Send + 'static,
    ) -> HostResult<T> {
        let (result, time) = compute(work).await?;
        self.quota.compute(time)?;
        Ok(result?)
    }
}

impl From<Node> for syntax::Node {
    fn from(node: Node) -> Self {
        let Node { kind, field, named, missing, has_error, parent, start, end, line } = node;
        Self { kind, field, named, missing, has_error, parent, start, end, line }
    }
}

impl From<Match> for syntax::QueryMatch {
    fn from(Match { pattern, captures }: Match) -> Self {
        Self { pattern, captures: captures.into_iter().map(Into::into).collect() }
    }
}

impl From<Capture> for syntax::Capture {
    fn from(Capture { name, kind, text, start, end, line }: Capture) -> Self {
        Self { name, kind, text, start, end, line }
    }
}
