//! Builds a phase's prompt: fixed instructions, then the facts under headings.

use std::cmp::Reverse;
use std::ops::Range;

use crate::Result;
use crate::host::agent::Phase;
use crate::jobs::Input;

/// What a prompt may hold before its longest sections become files.
const PROMPT_BYTES: usize = 100_000;

/// A prompt in Markdown. Nothing in it is ever cut.
#[derive(Clone, Debug)]
pub struct Prompt {
    text: String,
    sections: Vec<Section>,
}

#[derive(Clone, Debug)]
struct Section {
    /// What it is called if it becomes a file.
    file_name: String,
    /// Where its body lies in the text.
    body: Range<usize>,
}

impl Prompt {
    pub fn new(instructions: &str) -> Self {
        Self { text: instructions.trim_end().to_owned(), sections: Vec::new() }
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
            self.sections.push(Section { file_name, body: start..self.text.len() });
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

    /// All of it, however long. [`Self::phase`] is the way to hand it to an agent.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The phase `name` with this prompt. Past 100 kB, its longest sections are attached as files.
    pub fn phase(&self, name: &str) -> Result<Phase> {
        let attached = self.attached();
        let phase = Phase::new(name, &self.text_without(&attached));
        for Section { file_name, body } in attached {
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

    fn text_without(&self, attached: &[&Section]) -> String {
        let (mut text, mut done) = (String::new(), 0);
        for section in attached {
            text += &self.text[done..section.body.start];
            text += &section.pointer();
            done = section.body.end;
        }
        text + &self.text[done..]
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
            let text = prompt.text_without(&attached);
            assert!(text.len() <= PROMPT_BYTES && text.ends_with("\n\nThen stop."));
            assert!(files.iter().all(|name| text.contains(name)));
        }
    }

    #[test]
    fn the_text_is_whole() {
        assert_eq!(with_sections(&[300_000]).text().matches('x').count(), 300_000);
    }
}
