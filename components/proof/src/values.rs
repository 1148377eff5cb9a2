//! The inputs and expected values in held-out tests, and texts without them.

use crate::syntax::tests::declared;
use crate::syntax::tree::{Node, parse};
use crate::words::words;

const GAP: &str = "…";

#[derive(Default)]
pub struct Values(Vec<String>);

impl Values {
    /// The file's literals, or all its words if it has no grammar.
    pub fn of(path: &str, text: &str) -> Self {
        let is_value = |node: &Node| {
            let is_leaf = node.named_children().next().is_none();
            node.kind().ends_with("_content")
                || node.kind().ends_with("_fragment")
                || (is_leaf && node.text().starts_with(|c: char| c.is_ascii_digit()))
        };
        let mut values: Vec<&str> = match parse(path, text) {
            Some(tree) => tree.root().descendants().filter(is_value).map(Node::text).collect(),
            None => text.split(|c: char| !c.is_alphanumeric()).collect(),
        };
        let titles = declared(path, text);
        values
            .retain(|value| !value.trim().is_empty() && titles.iter().all(|it| it.name != *value));
        Self(values.into_iter().map(str::to_owned).collect())
    }

    /// Adds those of `other` that the `known` text does not give away already.
    pub fn add_unknown(&mut self, other: Self, known: &str) {
        self.0.extend(other.0.into_iter().filter(|value| without(known, value) == known));
    }

    /// The text with a gap in the place of each.
    pub fn hide(&self, text: &str) -> String {
        let mut lengths = Vec::from_iter(self.0.iter().map(String::len));
        let mut text = text.to_owned();
        // The longest first, since it may hold another.
        while let Some(&longest) = lengths.iter().max() {
            lengths.retain(|&length| length < longest);
            for value in self.0.iter().filter(|value| value.len() == longest) {
                text = without(&text, value);
            }
        }
        text
    }

    /// A test's name as words, with gaps for numbers and values. Marks are left out.
    pub fn behaviour(&self, name: &str) -> String {
        let spaced = |text: &str| words(text).join(" ");
        let values = Self(self.0.iter().map(|it| spaced(it)).filter(|it| !it.is_empty()).collect());
        let name = values.hide(&spaced(name));
        let words = name.split(' ').skip_while(|word| *word == "test");
        let words = words.map(|word| if word.contains(char::is_numeric) { GAP } else { word });
        format!("\"{}\"", Vec::from_iter(words).join(" "))
    }
}

/// `text` with gaps where it has `value` as whole words.
fn without(text: &str, value: &str) -> String {
    let (mut hidden, mut done) = (String::new(), 0);
    for (at, _) in text.match_indices(value) {
        let (before, after) = (&text[..at], &text[at + value.len()..]);
        if !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric) {
            hidden.extend([&text[done..at], GAP]);
            done = at + value.len();
        }
    }
    hidden + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_its_behaviour_and_loses_its_values() {
        let text = "def test_a():\n    assert slug('Hello World', 48611) == 'fizz'\n";
        let values = Values::of("test_a.py", text);
        assert_eq!(values.behaviour("test_large_number_48611"), "\"large number …\"");
        assert_eq!(values.behaviour("testHelloWorldGivesFizz"), "\"… gives …\"");
        assert_eq!(values.behaviour("balances '()[]'"), "\"balances\"");
    }

    #[test]
    fn a_title_is_no_value() {
        let text = "test('keeps digits', () => { assert.equal(slug('a1'), 'a1') })";
        assert_eq!(Values::of("a.test.js", text).behaviour("keeps digits"), "\"keeps digits\"");
    }

    #[test]
    fn only_values_that_are_not_known_are_hidden() {
        let mut values = Values::default();
        values
            .add_unknown(Values::of("a_test.go", "package a\nvar v = f(3, 486, \"a b\")"), "f(3)");
        assert_eq!(
            values.hide("line 3: 486 and \"a b\", not 4860"),
            "line 3: … and \"…\", not 4860"
        );
    }
}
