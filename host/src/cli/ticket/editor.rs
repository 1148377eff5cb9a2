//! Editing a ticket as a text file: its title, a blank line, its card.

use std::path::Path;
use std::process::Command;

use crate::kanban::{Board, Edit, TEXT_LIMIT, Ticket};
use crate::{Error, Key, Result, text};

/// If what was typed cannot be stored, the file is kept and the error says where.
pub fn edit(board: &Board, key: Key) -> Result<Ticket> {
    let ticket = board.get(key)?;
    board.require_present(&ticket)?;
    let before = format!("{}\n\n{}\n", ticket.title, ticket.description.trim_end());
    let draft = tempfile::Builder::new().prefix(&format!("{key}-")).suffix(".md").tempfile()?;
    std::fs::write(&draft, &before)?;
    let stored =
        open_editor(draft.path()).and_then(|()| store(board, &ticket, &before, draft.path()));
    stored.or_else(|error| {
        if !std::fs::read(&draft).is_ok_and(|typed| typed != before.as_bytes()) {
            return Err(error);
        }
        let path = draft.into_temp_path().keep().map_err(|failure| failure.error)?;
        Err(Error::Invalid(format!("{error}. Your text is kept in {}", path.display())))
    })
}

fn store(board: &Board, ticket: &Ticket, before: &str, draft: &Path) -> Result<Ticket> {
    let after = text::read_file(draft, "edited ticket", 2 * TEXT_LIMIT as u64)?;
    if after == before {
        return board.get(ticket.key);
    }
    let after = after.replace("\r\n", "\n");
    let (title, card) = after.split_once('\n').unwrap_or((&after, ""));
    let edit = Edit {
        title: Some(title.to_owned()),
        description: Some(card.trim_start_matches('\n').trim_end().to_owned()),
        expect_revision: Some(ticket.revision),
        ..Edit::default()
    };
    board.edit(ticket.key, &edit)
}

/// The setting is a shell command, as it is for git: `code --wait` must work.
fn open_editor(file: &Path) -> Result<()> {
    let chosen = ["VISUAL", "EDITOR"].into_iter().flat_map(std::env::var).find(|e| !e.is_empty());
    let editor = chosen.as_deref().unwrap_or("vi");
    let status =
        Command::new("sh").args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(file).status()?;
    if status.success() {
        return Ok(());
    }
    Err(Error::Unavailable(format!(
        "the editor `{editor}` failed ({status}), so nothing changed; set $EDITOR, or pass \
         --title or --description"
    )))
}
