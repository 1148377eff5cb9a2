//! C and C++: CMake.

use deepwork_sdk::plan::Package;

use super::adapter::Ecosystem;
use super::layout::Layout;
use crate::files::Folder;

pub struct CMake;

impl Ecosystem for CMake {
    fn name(&self) -> &'static str {
        "cmake"
    }

    fn layout(&self) -> Layout {
        Layout {
            languages: &["c"],
            build: &["cmakelists.*", "cmakepresets.*", "*.cmake"],
            ..Layout::EMPTY
        }
    }

    fn detect(&self, _: &Folder) -> Option<Package> {
        None
    }

    fn canary(&self, path: &str, text: &str) -> Option<String> {
        const TRAP: &str =
            "__attribute__((constructor)) static void canary(void) { __builtin_trap(); }";
        matches!(path.rsplit('.').next(), Some("c" | "cc" | "cpp" | "cxx"))
            .then(|| format!("{text}\n{TRAP}\n"))
    }
}
