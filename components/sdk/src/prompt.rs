//! Builds a phase's prompt: fixed instructions, then the facts under headings.

use crate::jobs::Input;

/// What one section may hold. A longer one loses its middle, so that the agent still starts.
const SECTION_BYTES: usize = 100_000;

/// A prompt in Markdown.
#[derive(Clone, Debug)]
pub struct Prompt(String);

impl Prompt {
    pub fn new(instructions: &str) -> Self {
        Self(instructions.trim_end().to_owned())
    }

    /// Adds a section, unless `text` is empty.
    pub fn section(mut self, heading: &str, text: &str) -> Self {
        if !text.trim().is_empty() {
            self.0 += &format!("\n\n## {heading}\n\n{}", shorten(text.trim(), SECTION_BYTES));
        }
        self
    }

    /// Adds a section with a bullet for each item.
    pub fn list(self, heading: &str, items: &[String]) -> Self {
        let bullets = items.iter().map(|item| format!("- {}\n", item.replace('\n', "\n  ")));
        self.section(heading, &bullets.collect::<String>())
    }

    /// Adds a section for each of other tickets' results. They share a few sections' room.
    pub fn results(self, inputs: &[Input]) -> Self {
        let share = 4 * SECTION_BYTES / inputs.len().max(1);
        inputs.iter().fold(self, |prompt, input| {
            let result =
                if input.result.is_null() { String::new() } else { input.result.to_string() };
            let text = format!("{}\n\n{}\n\n{result}", input.title, input.summary);
            prompt.section(&format!("Result of {}", input.key), &shorten(&text, share))
        })
    }

    pub fn text(&self) -> &str {
        &self.0
    }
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
