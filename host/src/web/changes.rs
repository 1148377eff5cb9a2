//! Tells the page when to read again.

use std::convert::Infallible;
use std::time::Duration;

use axum::response::sse::{Event, KeepAlive, Sse};
use futures::Stream;
use tokio::sync::watch;

use super::state::App;
use crate::store::{RunRecord, Store, is_live};
use crate::{Key, Result};

/// SQLite has no signal for another process's write, but asking it takes microseconds.
const POLL: Duration = Duration::from_millis(200);

/// An event now, since the page may have missed some, and one after each change.
pub async fn stream(app: App) -> Sse<impl Stream<Item = Result<Event, Infallible>>> {
    let watcher = Watcher { own_writes: app.board.store().writes(), app, seen: None };
    let events = futures::stream::unfold(watcher, |mut watcher| async {
        watcher.changed().await;
        Some((Ok(Event::default().data("changed")), watcher))
    });
    Sse::new(events).keep_alive(KeepAlive::default())
}

struct Watcher {
    app: App,
    own_writes: watch::Receiver<()>,
    seen: Option<BoardVersion>,
}

impl Watcher {
    async fn changed(&mut self) {
        loop {
            let last = self.seen.clone();
            let read = self.app.with(|board| BoardVersion::after(last, board.store())).await;
            // The page's own reads report a board that cannot be opened.
            let now = read.ok().map(|version| version.0);
            if std::mem::replace(&mut self.seen, now) != self.seen
                || tokio::time::timeout(POLL, self.own_writes.changed()).await.is_ok()
            {
                return;
            }
        }
    }
}

/// A run's end, by a kill too, is no write. So the runs with an owner are watched as well.
#[derive(Clone, PartialEq)]
struct BoardVersion {
    version: Option<(u64, i64)>,
    live: Vec<Key>,
}

impl BoardVersion {
    fn after(last: Option<Self>, store: &Store) -> Result<Self> {
        let version = store.outside_version()?;
        let mut live = match last {
            Some(last) if last.version == version => last.live,
            _ => RunRecord::all(store)?.iter().map(|record| record.key).collect(),
        };
        live.retain(|&run| is_live(store, run));
        Ok(Self { version, live })
    }
}
