//! Reads `pom.xml`.

use std::collections::BTreeSet;

use quick_xml::Reader;
use quick_xml::events::Event;

use crate::files::Folder;
use crate::paths::{join, parent};

pub const POM: &str = "pom.xml";

/// No real manifest is nested this deeply.
const MAX_DEPTH: usize = 64;

#[derive(Default)]
pub struct Element {
    pub name: String,
    text: String,
    children: Vec<Self>,
}

impl Element {
    /// The outermost element, unless the XML is broken.
    pub fn parse(xml: &str) -> Option<Self> {
        let (mut reader, mut open) = (Reader::from_str(xml), Vec::<Self>::new());
        reader.config_mut().expand_empty_elements = true;
        while open.len() < MAX_DEPTH {
            match reader.read_event().ok()? {
                Event::Start(tag) => {
                    let name = tag.split_whitespace().next()?.to_owned();
                    open.push(Self { name, ..Self::default() });
                }
                Event::End(_) => {
                    let closed = open.pop()?;
                    let Some(outer) = open.last_mut() else { return Some(closed) };
                    outer.children.push(closed);
                }
                Event::Text(text) => open.last_mut().into_iter().for_each(|it| it.text += &*text),
                Event::CData(text) => open.last_mut()?.text += &*text,
                Event::GeneralRef(name) => open.last_mut()?.text += &format!("&{};", &*name),
                Event::Eof => break,
                _ => {}
            }
        }
        None
    }

    pub fn child_text(&self, name: &str) -> Option<&str> {
        Some(self.children.iter().find(|child| child.name == name)?.text.trim())
    }

    /// What `wanted` picks by its parent and itself, at any depth.
    pub fn find(&self, wanted: fn(&Self, &Self) -> bool) -> Vec<&Self> {
        let within = self.children.iter();
        within.flat_map(|it| if wanted(self, it) { vec![it] } else { it.find(wanted) }).collect()
    }

    /// All that it says, without its comments and layout.
    pub fn outline(&self) -> String {
        let children: String = self.children.iter().map(Self::outline).collect();
        format!("<{}>{}{children}</>", self.name, self.text.trim())
    }
}

/// The folders of the project in `folder` and of all its modules, from the top.
pub fn reactor(folder: &Folder) -> BTreeSet<String> {
    let top = folder.ancestors().last().unwrap_or(*folder);
    let (mut found, mut next) = (BTreeSet::new(), vec![folder.path.to_owned()]);
    while let Some(path) = next.pop() {
        if found.insert(path.clone()) {
            let pom = Element::parse(&top.text(&join(&path, POM))).unwrap_or_default();
            let modules = pom.find(|outer, _| matches!(&*outer.name, "modules" | "subprojects"));
            next.extend(modules.iter().map(|module| join(&path, folder_of(module.text.trim()))));
        }
    }
    found
}

/// A module is named by its folder or by its manifest.
fn folder_of(module: &str) -> &str {
    if module.ends_with(".xml") { parent(module) } else { module }
}
