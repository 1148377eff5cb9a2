//! Builds a phase's prompt: what all of a run's prompts share, fixed instructions, then the facts
//! under headings.

use std::cmp::Reverse;
use std::ops::Range;

use serde_json::{Value, json};

use crate::host::agent::Phase;
use crate::host::git::Repository;
use crate::jobs::Input;
use crate::plan::{Commands, Purpose};
use crate::{Error, Result};

/// What a prompt may hold before its longest sections become files.
const PROMPT_BYTES: usize = 100_000;
/// Past this, an agent does better to pick the files that it reads.
const DIFF_BYTES: usize = 4 << 20;

const TEAM: &str = "You are one of several agents who work toward the goal below, each on one task. \
    A program, the host, hands out the tasks and checks all work itself. Nobody answers questions \
    while you work. Your own task follows after what all of you are told.";
const CHECKS: &str = "The host runs these, and each ticket's own commands, in a clean checkout. \
    Only set-up may download anything. The others have no network there, even if you have one.";

/// A prompt in Markdown. Nothing in it is ever cut.
#[derive(Clone, Debug)]
pub struct Prompt {
    text: String,
    /// How many of the first bytes the run's other prompts have too.
    preamble_len: usize,
    sections: Vec<Section>,
}

#[derive(Clone, Debug)]
struct Section {
    /// What it is called if it becomes a file.
    file_name: String,
    heading: String,
    /// Where its body lies in the text.
    body: Range<usize>,
}

impl Prompt {
    pub fn new(instructions: &str) -> Self {
        Self { text: instructions.trim_end().to_owned(), preamble_len: 0, sections: Vec::new() }
    }

    /// Begins as the run's other prompts do, so that a provider can cache that part. `requests` are
    /// the changes that the user has asked for since the goal.
    pub fn for_run(goal: &str, commands: &Commands, design: &str, requests: &[String]) -> Self {
        let names =
            [("Set-up", Purpose::Setup), ("Suite", Purpose::Suite), ("Linter", Purpose::Lint)];
        let mut listed = String::new();
        for (name, purpose) in names {
            for (folder, words) in commands.each(purpose) {
                let place = if folder.is_empty() { folder } else { format!(", in `{folder}`") };
                listed += &format!("\n- {name}{place}: `{words}`");
            }
        }
        if !listed.is_empty() {
            listed = format!("{CHECKS}\n{listed}");
        }
        let prompt = Self::new(TEAM)
            .section("Goal of the run", goal)
            .section("The project's commands", &listed)
            .section("Design", design)
            .list("Changes that the user has asked for since, which overrule the goal", requests);
        Self { preamble_len: prompt.text.len(), ..prompt }
    }

    /// Adds more instructions, which always stay in the prompt itself.
    pub fn instructions(mut self, text: &str) -> Self {
        if !text.trim().is_empty() {
            self.text += &format!("\n\n{}", text.trim());
        }
        self
    }

    /// Adds a section, unless `text` is empty.
    pub fn section(mut self, heading: &str, text: &str) -> Self {
        if !text.trim().is_empty() {
            self.text += &format!("\n\n## {heading}\n\n");
            let start = self.text.len();
            self.text += text.trim();
            let file_name = file_name(self.sections.len() + 1, heading);
            self.sections.push(Section {
                file_name,
                heading: heading.into(),
                body: start..self.text.len(),
            });
        }
        self
    }

    /// Adds a section with a bullet for each item.
    pub fn list(self, heading: &str, items: &[String]) -> Self {
        let bullets = items.iter().map(|item| format!("- {}\n", item.replace('\n', "\n  ")));
        self.section(heading, &bullets.collect::<String>())
    }

    /// Adds a section for each of other tickets' results.
    pub fn results(self, inputs: &[Input]) -> Self {
        inputs.iter().fold(self, |prompt, input| {
            let result =
                if input.result.is_null() { String::new() } else { input.result.to_string() };
            let text = format!("{}\n\n{}\n\n{result}", input.title, input.summary);
            prompt.section(&format!("Result of {}", input.key), &text)
        })
    }

    /// Adds the sections of `now` that an agent who has read `earlier` has not seen as they are.
    pub fn changes(self, earlier: &Self, now: &Self) -> Self {
        let is_new = |section: &(&str, &str)| earlier.bodies().all(|seen| seen != *section);
        now.bodies()
            .filter(is_new)
            .fold(self, |prompt, (heading, body)| prompt.section(heading, body))
    }

    fn bodies(&self) -> impl Iterator<Item = (&str, &str)> {
        self.sections.iter().map(|section| (&*section.heading, &self.text[section.body.clone()]))
    }

    /// All of it, however long. [`Self::phase`] is the way to hand it to an agent.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text for [`Phase::follow_up`]. One that is too long is empty, so that the agent starts anew.
    pub fn as_follow_up(&self) -> &str {
        if self.text.len() > PROMPT_BYTES { "" } else { &self.text }
    }

    /// The phase `name` with this prompt. Past 100 kB, its longest sections are attached as files.
    pub fn phase(&self, name: &str) -> Result<Phase> {
        let attached = self.attached();
        let task = self.text_without(&attached, self.preamble_len..self.text.len());
        let phase = Phase::new(name, task.trim_start());
        phase.preamble(&self.text_without(&attached, 0..self.preamble_len));
        for Section { file_name, body, .. } in attached {
            phase.attach(file_name, &self.text[body.clone()]);
        }
        Ok(phase)
    }

    /// The fewest sections without which the rest fits, in their order.
    fn attached(&self) -> Vec<&Section> {
        let mut sections: Vec<_> = self.sections.iter().collect();
        sections.sort_by_key(|section| Reverse(section.body.len()));
        let mut size = self.text.len();
        sections.retain(|section| {
            let saved = section.body.len().saturating_sub(section.pointer().len());
            let helps = size > PROMPT_BYTES && saved > 0;
            size -= saved;
            helps
        });
        sections.sort_by_key(|section| section.body.start);
        sections
    }

    fn text_without(&self, attached: &[&Section], part: Range<usize>) -> String {
        let (mut text, mut done) = (String::new(), part.start);
        for section in attached.iter().filter(|section| part.contains(&section.body.start)) {
            text += &self.text[done..section.body.start];
            text += &section.pointer();
            done = section.body.end;
        }
        text + &self.text[done..part.end]
    }
}

impl Section {
    fn pointer(&self) -> String {
        let (name, bytes) = (&self.file_name, self.body.len());
        format!("This is in the attached file `{name}` ({bytes} bytes). Read all of it first.")
    }
}

/// Such as `2-goal-of-the-run.md`. The number keeps equal headings apart.
fn file_name(number: usize, heading: &str) -> String {
    let words = heading.split(|letter: char| !letter.is_ascii_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    format!("{number}-{:.60}.md", words.join("-").to_ascii_lowercase())
}

/// A section's text for what differs between two commits in `paths`, or anywhere if there is none.
pub fn diff(repository: &Repository, base: &str, commit: &str, paths: &[String]) -> Result<String> {
    let command = format!("`git diff {base} {commit}`");
    match repository.diff(base, commit, paths, 3) {
        Ok(diff) if diff.len() <= DIFF_BYTES => Ok(format!("From {command}:\n\n{diff}")),
        Ok(_) | Err(Error::Limit(_)) => {
            Ok(format!("It is too large to show. Read it with {command}."))
        }
        Err(error) => Err(error),
    }
}

/// An object without the keys that are empty, which would only be more to read.
pub fn without_blanks(mut object: Value) -> Value {
    if let Some(keys) = object.as_object_mut() {
        keys.retain(|_, value| !value.is_null() && *value != "" && *value != json!([]));
    }
    object
}

/// About `limit` bytes of the text: its start and its end.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(limit / 2);
    let tail = text.ceil_char_boundary(text.len() - limit / 2);
    format!("{}\n[… {} bytes left out …]\n{}", &text[..head], tail - head, &text[tail..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_sections(sizes: &[usize]) -> Prompt {
        let add = |prompt: Prompt, &size| prompt.section("The design: é", &"x".repeat(size));
        sizes.iter().fold(Prompt::new("Do it."), add).instructions("Then stop.")
    }

    #[test]
    fn the_longest_sections_become_files_until_the_rest_fits() {
        for (sizes, files) in [
            (&[90_000, 10][..], &[][..]),
            (&[60_000, 10, 70_000], &["3-the-design.md"]),
            (&[200_000, 90_000, 300_000], &["1-the-design.md", "3-the-design.md"]),
        ] {
            let prompt = with_sections(sizes);
            let attached = prompt.attached();
            assert_eq!(Vec::from_iter(attached.iter().map(|section| &section.file_name)), files);
            let text = prompt.text_without(&attached, 0..prompt.text.len());
            assert!(text.len() <= PROMPT_BYTES && text.ends_with("\n\nThen stop."));
            assert!(files.iter().all(|name| text.contains(name)));
        }
    }

    #[test]
    fn a_long_goal_becomes_a_file_of_the_preamble() {
        let prompt = Prompt::for_run(&"x".repeat(200_000), &Commands::default(), "Use a map", &[]);
        let prompt = prompt.instructions("Do it.");
        let (attached, end) = (prompt.attached(), prompt.preamble_len);
        let preamble = prompt.text_without(&attached, 0..end);
        assert!(preamble.contains("1-goal-of-the-run.md") && preamble.ends_with("Use a map"));
        assert_eq!(prompt.text_without(&attached, end..prompt.text.len()).trim(), "Do it.");
    }

    #[test]
    fn changes_are_the_sections_that_are_new_or_read_differently() {
        let earlier = Prompt::new("Do it.").section("Ticket", "a").section("Notes", "b");
        let now =
            Prompt::new("Do it.").section("Ticket", "c").section("Notes", "b").section("Why", "b");
        let changes = Prompt::new("Again.").changes(&earlier, &now);
        assert_eq!(changes.text(), "Again.\n\n## Ticket\n\nc\n\n## Why\n\nb");
    }

    #[test]
    fn the_text_is_whole() {
        assert_eq!(with_sections(&[300_000]).text().matches('x').count(), 300_000);
    }
}
