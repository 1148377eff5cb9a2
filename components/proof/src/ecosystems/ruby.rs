//! Ruby.

use deepwork_sdk::plan::Package;

use super::adapter::Ecosystem;
use super::layout::Layout;
use crate::files::Folder;

pub struct Ruby;

impl Ecosystem for Ruby {
    fn name(&self) -> &'static str {
        "ruby"
    }

    fn layout(&self) -> Layout {
        Layout {
            languages: &["rb"],
            manifests: &["gemfile"],
            locks: &[("gemfile.lock", "Gemfile")],
            build: &["rakefile"],
            ..Layout::EMPTY
        }
    }

    fn detect(&self, _: &Folder) -> Option<Package> {
        None
    }
}
