//! A run's progress on stderr: a live line per ticket in a terminal, plain lines in a pipe.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::output::note;
use crate::Key;
use crate::audit::Notice;
use crate::sync::lock;
use crate::text::{inert, one_line};

const ROW: &str = "{spinner:.cyan} {prefix:.bold} {elapsed:>4.dim} {wide_msg:.dim}";
const SPIN: Duration = Duration::from_millis(120);

#[derive(Default)]
pub struct Progress {
    screen: MultiProgress,
    rows: Mutex<Rows>,
}

#[derive(Default)]
struct Rows {
    /// `None` is the run itself.
    tickets: BTreeMap<Option<Key>, ProgressBar>,
    cost: Option<ProgressBar>,
}

impl Progress {
    pub fn show(&self, ticket: Option<Key>, notice: Notice<'_>) {
        let key = ticket.map(String::from).unwrap_or_default();
        match notice {
            Notice::Said(text) if text.starts_with(&key) => self.line(text),
            Notice::Said(text) => self.line(&format!("{key}: {text}")),
            Notice::Progress(phase) if self.screen.is_hidden() => {
                note(format!("{key} {phase}").trim_start())
            }
            _ if self.screen.is_hidden() => {}
            Notice::Progress(phase) => {
                let row = self.row(ticket);
                row.set_prefix(format!("{key:<8} {:<10}", flat(phase)));
                row.set_message("");
                row.reset_elapsed();
            }
            Notice::Activity(text) => self.row(ticket).set_message(flat(text)),
            Notice::Idle => {
                lock(&self.rows).tickets.remove(&ticket).iter().for_each(|row| self.remove(row))
            }
            Notice::Spent(usage) => {
                let mut rows = lock(&self.rows);
                let row = rows.cost.get_or_insert_with(|| self.screen.add(styled("  {msg:.dim}")));
                row.set_message(format!("spent {usage}"));
            }
        }
    }

    /// Prints a line that stays, above the live ones.
    pub fn line(&self, text: &str) {
        self.screen.suspend(|| note(text));
    }

    pub fn clear(&self) {
        let rows = std::mem::take(&mut *lock(&self.rows));
        rows.tickets.values().chain(&rows.cost).for_each(|row| self.remove(row));
    }

    fn row(&self, ticket: Option<Key>) -> ProgressBar {
        let mut rows = lock(&self.rows);
        let place = rows.tickets.range(..ticket).count();
        let row = rows.tickets.entry(ticket).or_insert_with(|| {
            let row = self.screen.insert(place, styled(ROW));
            row.enable_steady_tick(SPIN);
            row
        });
        row.clone()
    }

    fn remove(&self, row: &ProgressBar) {
        row.finish_and_clear();
        self.screen.remove(row);
    }
}

fn styled(template: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
    ProgressBar::no_length().with_style(style)
}

fn flat(text: &str) -> String {
    inert(&one_line(text))
}
