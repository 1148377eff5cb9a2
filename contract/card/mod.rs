//! A card as the text on the board, which people edit.
//!
//! ```text
//! Depends on: KAN-3
//! Deliverable: slug() lowers a title and joins its words with dashes
//! Files: text.py, test_text.py
//! Test first: slug('A b') is 'a-b'
//! Run: `python3 -m unittest test_text`
//! Implement: Split, lower, join
//! Verify: `python3 -m unittest test_text` exits 0 and prints "OK"
//! Commit: feat(text): add slug
//! ```
//!
//! `sections` splits the text at its field names, and `values` and `verify` read what stands there.

mod sections;
mod values;
mod verify;

use crate::contract::plan::{Card, Kind, Research, Tier};
pub use sections::CardError;
use sections::{Field, Line, Section};

impl Card {
    /// Reads a ticket's description. Field names may be in any case, bold, or behind a bullet.
    /// Text before the first field belongs to the deliverable.
    ///
    /// The text holds neither `id`, which stays empty, nor `tier`, which becomes the one that
    /// fits the fields.
    pub fn parse(title: &str, description: &str) -> Result<Self, CardError> {
        let description = description.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let sections = sections::split(&description)?;
        let research = Research::from_title(title);
        let mut card = Self { title: title.to_owned(), research, ..Self::default() };
        for section in &sections {
            card.read(section)?;
        }
        if sections.iter().all(|section| section.field != Field::Run) {
            card.test = values::command_in_prose(&card.test_first);
        }
        card.tier = card.fitting_tier();
        Ok(card)
    }

    /// Like [`Card::parse`], for a ticket that must end in a commit: it also needs `Files:` and,
    /// unless it is a chore, a test command.
    pub fn parse_dev(title: &str, description: &str) -> Result<Self, CardError> {
        let card = Self::parse(title, description)?;
        let (field, fault) = if card.files.is_empty() {
            (Field::Files, "the card names no file; add a line such as `Files: src/a.py`")
        } else if card.test.is_empty() && card.kind != Kind::Chore {
            let fault = "the card names no test command; add a line such as \
                `Run: pytest test_a.py`, or `Kind: chore` if no test can show the change";
            (Field::TestFirst, fault)
        } else {
            return Ok(card);
        };
        Err(sections::line_of(description, field).error(fault))
    }

    /// The text that [`Card::parse`] reads back as this card, whatever its fields hold.
    pub fn render(&self) -> String {
        let text = |text: &str| values::write_text(text, sections::inline_verify(text).is_some());
        let kind = if self.kind == Kind::Feature { "" } else { self.kind.name() };
        // A `Run:` line, even an empty one, keeps a command from being found in the prose.
        let needs_run =
            !self.test.is_empty() || !values::command_in_prose(&self.test_first).is_empty();
        let run = if needs_run { values::write_command(&self.test) } else { String::new() };
        let verify = self.verify.iter().map(|line| (Field::Verify, verify::write(line)));
        let fields = [
            (Field::DependsOn, values::write_list(&self.depends_on)),
            (Field::Kind, kind.to_owned()),
            (Field::Deliverable, text(&self.deliverable)),
            (Field::Files, values::write_list(&self.files)),
            (Field::Folder, values::write_list(self.cwd.as_slice())),
            (Field::TestFirst, text(&self.test_first)),
            (Field::Run, run),
            (Field::Drops, values::write_list(&self.drops)),
            (Field::Implement, text(&self.implement)),
            (Field::Acceptance, text(&self.acceptance)),
        ]
        .into_iter()
        .chain(verify)
        .chain([
            (Field::Commit, text(&self.commit)),
            (Field::OutOfScope, text(&self.out_of_scope)),
            (Field::ResultSchema, text(&self.result_schema)),
        ]);
        let written = fields.filter(|(_, value)| !value.is_empty()).map(|(field, value)| {
            let gap = if value.starts_with('\n') { "" } else { " " };
            format!("{}:{gap}{value}\n", field.name())
        });
        written.collect()
    }

    /// `Impl` if any field of a dev card is filled in, else `Worker`.
    pub fn fitting_tier(&self) -> Tier {
        let texts = [&self.test_first, &self.implement, &self.commit];
        let plain = texts.iter().all(|text| text.is_empty())
            && self.files.is_empty()
            && self.test.is_empty()
            && self.kind == Kind::Feature;
        if plain { Tier::Worker } else { Tier::Impl }
    }

    fn read(&mut self, section: &Section<'_>) -> Result<(), CardError> {
        let text = || values::read_text(section.lines.iter().map(|line| line.value));
        match section.field {
            Field::Preamble => self.deliverable = text(),
            Field::Deliverable if self.deliverable.is_empty() => self.deliverable = text(),
            Field::Deliverable => self.deliverable = format!("{}\n{}", self.deliverable, text()),
            Field::TestFirst => self.test_first = text(),
            Field::Implement => self.implement = text(),
            Field::Acceptance => self.acceptance = text(),
            Field::Commit => self.commit = text(),
            Field::OutOfScope => self.out_of_scope = text(),
            Field::ResultSchema => self.result_schema = text(),
            Field::DependsOn => self.depends_on = section.list(values::keys)?,
            Field::Files => self.files = section.list(values::paths)?,
            Field::Folder => self.cwd = section.single(read_folder)?,
            Field::Drops => self.drops = section.list(|name| vec![name])?,
            Field::Kind => self.kind = section.single(read_kind)?,
            Field::Run => self.test = section.single(values::read_command)?,
            Field::Verify => self.verify.extend(section.each(verify::read)?),
        }
        Ok(())
    }
}

impl Section<'_> {
    /// Reads each line that is not blank, without its bullet.
    fn each<T>(&self, read: impl Fn(&str) -> Result<T, String>) -> Result<Vec<T>, CardError> {
        let read = |line: &Line<'_>| {
            read(sections::without_bullet(line.value)).map_err(|fault| line.error(fault))
        };
        self.filled().map(read).collect()
    }

    fn list(&self, split: fn(&str) -> Vec<&str>) -> Result<Vec<String>, CardError> {
        Ok(self.each(|line| values::read_list(line, split))?.concat())
    }

    fn single<T: Default>(&self, read: fn(&str) -> Result<T, String>) -> Result<T, CardError> {
        if let Some(stray) = self.filled().nth(1) {
            let name = self.field.name();
            return Err(stray.error(format!(
                "`{name}:` takes one line; move this one under a field such as `Deliverable:`"
            )));
        }
        Ok(self.each(read)?.pop().unwrap_or_default())
    }
}

fn read_folder(text: &str) -> Result<Option<String>, String> {
    let mut folders = values::read_list(text, values::paths)?;
    let is_outside = |folder: &String| {
        folder.starts_with(['/', '~']) || folder.split('/').any(|part| part == "..")
    };
    if folders.len() > 1 || folders.iter().any(is_outside) {
        return Err("name one folder, from the repository's top".into());
    }
    Ok(folders.pop())
}

fn read_kind(text: &str) -> Result<Kind, String> {
    let word = text.trim_matches(|c: char| !c.is_alphanumeric());
    Kind::known()
        .find(|kind| kind.name().eq_ignore_ascii_case(word))
        .ok_or_else(|| "the kind must be `feature`, `chore` or `correction`".to_owned())
}
