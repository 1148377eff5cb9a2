//! The inputs and expected values in held-out tests, and texts without them.

use std::cmp::Reverse;

use crate::syntax::tests::declared;
use crate::syntax::tree::{Node, parse, range_in};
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
        let titles = Vec::from_iter(declared(path, text).iter().map(|it| range_in(text, it.name)));
        values.retain(|it| !it.trim().is_empty() && !titles.contains(&range_in(text, it)));
        let mut values = Vec::from_iter(values.into_iter().map(ungrouped));
        // A number may be told without its unit or its type's suffix.
        let digits = values.iter().flat_map(|value| value.split(|c: char| !c.is_ascii_digit()));
        values.extend(Vec::from_iter(digits.filter(|it| it.len() > 2).map(str::to_owned)));
        Self(values)
    }

    /// Those that the text does not give away.
    pub fn unknown_in(mut self, known: &str) -> Self {
        let known = ungrouped(known);
        self.0.retain(|value| without(&known, value) == known);
        self
    }

    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The text with a gap in the place of each.
    pub fn hide(&self, text: &str) -> String {
        let mut values = Vec::from_iter(&self.0);
        // A longer one may hold another.
        values.sort_unstable_by_key(|value| Reverse(value.len()));
        let plain = ungrouped(text);
        let hidden = values.iter().fold(plain.clone(), |text, value| without(&text, value));
        if hidden == plain { text.to_owned() } else { hidden }
    }

    /// A test's name as words, with gaps for numbers and values. Marks are left out.
    pub fn behaviour(&self, name: &str) -> String {
        let spaced = |text: &str| words(text).join(" ");
        let values = Self(self.0.iter().map(|it| spaced(it)).filter(|it| !it.is_empty()).collect());
        let name = values.hide(&spaced(&ungrouped(name)));
        let words = name.split(' ').skip_while(|word| *word == "test");
        let words = words.map(|word| if word.contains(char::is_numeric) { GAP } else { word });
        format!("\"{}\"", Vec::from_iter(words).join(" "))
    }
}

/// `text` with `97222` for `97,222` or `97_222`.
fn ungrouped(text: &str) -> String {
    let groups = |at: usize| {
        let digits = text[at + 1..].bytes().take_while(u8::is_ascii_digit).count();
        digits == 3 && text[..at].ends_with(|c: char| c.is_ascii_digit())
    };
    let kept = text.char_indices().filter(|&(at, c)| !(matches!(c, ',' | '_') && groups(at)));
    kept.map(|(_, c)| c).collect()
}

/// `text` with gaps where it has `value` as whole words or, like `5` in `5ms`, as a whole number.
fn without(text: &str, value: &str) -> String {
    let goes_on = |edge: Option<char>, next: Option<char>| match edge {
        Some('0'..='9') => next.is_some_and(char::is_numeric),
        _ => next.is_some_and(char::is_alphanumeric),
    };
    let (mut hidden, mut done) = (String::new(), 0);
    for (at, _) in text.match_indices(value) {
        let (before, after) = (&text[..at], &text[at + value.len()..]);
        if !goes_on(value.chars().next(), before.chars().next_back())
            && !goes_on(value.chars().next_back(), after.chars().next())
        {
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
    fn a_title_is_a_value_only_if_the_test_uses_it_as_one() {
        let behaviour = |title| {
            let text = format!("test('{title}', () => {{ assert.ok(is_palindrome('racecar')) }})");
            Values::of("a.test.js", &text).behaviour(title)
        };
        assert_eq!([behaviour("odd length"), behaviour("racecar")], ["\"odd length\"", "\"…\""]);
    }

    #[test]
    fn a_number_is_hidden_with_or_without_a_unit_or_suffix() {
        let values = Values::of("a.test.js", "f(48611n, '7250ms', 97222)");
        assert_eq!(values.hide("48611, 7250 ms and 97222ms"), "…, … ms and …ms");
    }

    #[test]
    fn only_values_that_are_not_known_are_hidden_however_their_digits_are_grouped() {
        let text = "package a\nvar v = f(3, 48_611, \"a b\")";
        let values = Values::of("a_test.go", text).unknown_in("f(3)");
        assert_eq!(values.hide("3: 48,611 and \"a b\", not 486110"), "3: … and \"…\", not 486110");
    }
}
