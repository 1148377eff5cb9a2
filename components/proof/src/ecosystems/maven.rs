//! Java: Maven.

use deepwork_sdk::plan::Package;

use super::adapter::Ecosystem;
use super::layout::Layout;
use crate::files::Folder;

pub struct Maven;

impl Ecosystem for Maven {
    fn name(&self) -> &'static str {
        "maven"
    }

    fn layout(&self) -> Layout {
        Layout { languages: &["java"], build: &["pom.*"], ..Layout::EMPTY }
    }

    fn detect(&self, _: &Folder) -> Option<Package> {
        None
    }

    fn report_folders(&self, _: &Folder) -> Vec<String> {
        vec!["target/surefire-reports".into()]
    }

    fn canary(&self, path: &str, text: &str) -> Option<String> {
        let end = text.rfind('}').filter(|_| path.ends_with(".java"))?;
        Some(format!("{}static {{ if (true) throw new Error(); }}\n}}\n", &text[..end]))
    }
}
