//! Files that are checked in, and that a test writes.

use std::path::Path;

/// Fails if the file at `path` from the repository's top is stale. `UPDATE_DOCS=1` rewrites it.
#[track_caller]
pub fn assert_current(path: &str, text: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path);
    let is_current = std::fs::read_to_string(&file).is_ok_and(|written| written == text);
    if !is_current {
        let may_write = std::env::var_os("UPDATE_DOCS").is_some();
        assert!(may_write, "{path} is stale; run `UPDATE_DOCS=1 cargo test`");
        std::fs::write(file, text).unwrap();
    }
}
