//! Generates `docs/wit.md`.

use std::fmt::Write;

use wit_parser::{Docs, Type};

use super::{Contract, list};
use crate::components::top;

impl Contract {
    fn reference(&self) -> Result<String, std::fmt::Error> {
        let mut page = String::from(include_str!("reference-head.md"));
        for (_, world) in self.0.worlds.iter() {
            for function in Self::exports(world) {
                let imports =
                    list(self.imports(world).iter().map(|name| format!("[{name}](#{name})")));
                write!(
                    page,
                    "\n### World `{}`\n\n{}\n\nImports {imports}.\n\n",
                    world.name,
                    prose(&world.docs)
                )?;
                writeln!(
                    page,
                    "Exports `{}`. {}",
                    self.signature(function),
                    prose(&function.docs)
                )?;
            }
        }
        for (name, interface) in self.interfaces() {
            write!(page, "\n## {name}\n\n{}\n", prose(&interface.docs))?;
            let functions = |owner| {
                let own = interface.functions.values().filter(move |f| f.kind.resource() == owner);
                own.map(|function| (self.signature(function), &function.docs))
            };
            page += &bullets(functions(None));
            for (id, def) in self.types(interface) {
                let (keyword, members) = self.members(def);
                write!(
                    page,
                    "\n### {keyword} `{}`\n\n{}\n",
                    self.name(&Type::Id(id)),
                    prose(&def.docs)
                )?;
                page += &bullets(members.into_iter().chain(functions(Some(id))));
            }
        }
        Ok(page)
    }
}

fn prose(docs: &Docs) -> &str {
    docs.contents.as_deref().unwrap_or_default().trim()
}

fn bullets<'a>(items: impl Iterator<Item = (String, &'a Docs)>) -> String {
    let bullet = |(code, docs)| {
        let lines: Vec<_> =
            prose(docs).lines().map(|line| format!("  {line}").trim_end().to_owned()).collect();
        format!("- `{code}`{}{}\n", if lines.is_empty() { "" } else { "\\\n" }, lines.join("\n"))
    };
    let text: String = items.map(bullet).collect();
    if text.is_empty() { text } else { format!("\n{text}") }
}

#[test]
fn the_wit_reference_is_current() {
    let page = Contract::read(&top().join("wit")).reference().unwrap();
    crate::schemas::generated::assert_current("docs/wit.md", &page);
}
