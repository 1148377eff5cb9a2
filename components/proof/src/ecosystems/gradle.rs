//! Java: Gradle.

use deepwork_sdk::plan::Package;

use super::adapter::Ecosystem;
use super::layout::Layout;
use crate::files::Folder;

pub struct Gradle;

impl Ecosystem for Gradle {
    fn name(&self) -> &'static str {
        "gradle"
    }

    fn layout(&self) -> Layout {
        Layout {
            languages: &["java"],
            build: &["gradle.*", "*.gradle", "*.gradle.kts"],
            ..Layout::EMPTY
        }
    }

    fn detect(&self, _: &Folder) -> Option<Package> {
        None
    }

    fn report_folders(&self, _: &Folder) -> Vec<String> {
        vec!["build/test-results/test".into()]
    }
}
