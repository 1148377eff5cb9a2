//! Where a task's files are.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::markers::Markers;
use super::root::{self, RootFault};

/// The folder that a prompt resolves to, under the names that the audit log gives its parts.
#[derive(Clone, Debug, Serialize)]
pub struct Place {
    /// The top of the marker's work tree if it is honoured, else the hook's working directory.
    #[serde(rename = "project_root")]
    pub root: PathBuf,
    #[serde(rename = "des_project_root_marker")]
    pub marker: Option<String>,
    #[serde(rename = "des_project_root_honoured")]
    pub honoured: bool,
    #[serde(rename = "des_project_root_fault")]
    pub fault: Option<RootFault>,
}

impl Place {
    pub fn resolve(markers: &Markers, cwd: &Path) -> Self {
        let marker = markers.project_root.clone();
        let (top, fault) = match marker.as_deref().map(|root| root::check(root, cwd)).transpose() {
            Ok(top) => (top, None),
            Err(fault) => (None, Some(fault)),
        };
        Self { honoured: top.is_some(), root: top.unwrap_or_else(|| cwd.to_owned()), marker, fault }
    }
}
