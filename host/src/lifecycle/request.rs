//! Who asks for a run, and from where.

use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::spec::Settings;
use crate::audit::Observer;
use crate::user::Prompter;

/// A run that is about to be started or adopted.
#[non_exhaustive]
pub struct Request {
    /// Where the user is. The dev flow uses the top of the repository around it.
    pub folder: PathBuf,
    /// What flags would set. These come before the config files.
    pub settings: Settings,
    /// Whether the user's and the repository's config files are read.
    pub read_config: bool,
    /// Is told the run's progress.
    pub observer: Observer,
    /// Answers its questions. Without one, a question parks the run as `waiting`.
    pub prompter: Option<Prompter>,
    /// Cancel it to stop the run as Ctrl-C does: running tickets are parked and a report is made.
    pub stop: CancellationToken,
}

impl Request {
    /// A silent run in `folder`, with only the config files' settings.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            settings: Settings::default(),
            read_config: true,
            observer: Arc::new(|_, _| {}),
            prompter: None,
            stop: CancellationToken::new(),
        }
    }
}
