//! Each call of an agent on disk, for people to read and for `replay:` to play.
//!
//! `layout` names the files. A call writes its `transcript` as it goes, and the `recorder` adds
//! the document and the changed files at its end.

mod layout;
mod recorder;
mod transcript;

pub use layout::{CallSeries, FileChange, RecordedCall, SIZE_LIMIT, add_scripted_call};
pub use recorder::Recorder;
pub use transcript::{Transcript, keep_end};
