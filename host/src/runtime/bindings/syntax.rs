use wasmtime::component::Resource;

use super::{Host, HostResult, TrapResult, wit::syntax};
use crate::Error;
use crate::syntax::{Language, Node, Tree};

type This = Resource<Tree>;

impl syntax::Host for Host {
    fn language(&mut self, path: String) -> TrapResult<Option<String>> {
        Ok(Language::of(&path).map(|language| language.name().to_owned()))
    }
}

impl syntax::HostTree for Host {
    fn parse(&mut self, language: String, text: String) -> HostResult<This> {
        let tree = Language::named(&language).and_then(|language| language.parse(&text));
        let tree = tree.ok_or_else(|| Error::Invalid(format!("`{language}` has no grammar")))?;
        Ok(self.push(tree)?)
    }

    fn nodes(&mut self, this: This) -> HostResult<Vec<syntax::Node>> {
        let listed = |Node { kind, field, named, parent, start, end, line }| syntax::Node {
            kind,
            field,
            named,
            parent,
            start,
            end,
            line,
        };
        Ok(self.get(&this)?.nodes().into_iter().map(listed).collect())
    }

    on_drop!(This);
}
