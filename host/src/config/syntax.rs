//! How people write an option's value: a parser for its text, beside the schema that editors get.

use std::ops::RangeInclusive;

use schemars::{Schema, json_schema};
use serde_json::{Value, json};

use crate::contract::words::Words;

/// A value, or what to write in place of the text.
pub type Parsed<T> = Result<T, String>;

type Parser<T> = dyn Fn(&str) -> Parsed<T>;

pub struct Syntax<T> {
    parser: Box<Parser<T>>,
    /// A schema for each form that a config file may use.
    forms: Vec<Value>,
}

impl<T> Syntax<T> {
    fn new(form: Value, parser: impl Fn(&str) -> Parsed<T> + 'static) -> Self {
        Self { parser: Box::new(parser), forms: vec![form] }
    }

    /// Editors offer the `words` as they are, and accept them in any letter case.
    fn or_words(mut self, words: &[impl AsRef<str>]) -> Self {
        let words: Vec<_> = words.iter().map(AsRef::as_ref).collect();
        let any_case = json!({ "type": "string", "pattern": any_case(&words) });
        self.forms.extend([json!({ "enum": words }), any_case]);
        self
    }

    pub fn parse(&self, text: &str) -> Parsed<T> {
        (self.parser)(text)
    }

    pub fn schema(self, description: &str) -> Schema {
        json_schema!({ "description": description.trim(), "anyOf": self.forms })
    }
}

/// A pattern for any of `words` in any letter case, which JSON Schema has no flag for.
pub fn any_case(words: &[&str]) -> String {
    let letter = |letter: char| match letter {
        'a'..='z' => format!("[{letter}{}]", letter.to_ascii_uppercase()),
        _ => letter.into(),
    };
    format!("^({})$", words.join("|").chars().map(letter).collect::<String>())
}

/// Reads `none` as a value, so that it overrides what a lower source has set.
pub fn or_none<T: Clone + 'static>(syntax: Syntax<T>, none: T) -> Syntax<T> {
    let Syntax { parser, forms } = syntax.or_words(&["none"]);
    let parser = move |text: &str| {
        if text.trim().eq_ignore_ascii_case("none") { Ok(none.clone()) } else { parser(text) }
    };
    Syntax { parser: Box::new(parser), forms }
}

pub fn switch() -> Syntax<bool> {
    let parser = |text: &str| match text.trim().to_lowercase().as_str() {
        "on" | "true" => Ok(true),
        "off" | "false" => Ok(false),
        _ => Err("use `on` or `off`".into()),
    };
    Syntax::new(json!({ "type": "boolean" }), parser).or_words(&["on", "off", "true", "false"])
}

pub fn one_of(known: impl Iterator<Item: ToString>) -> Syntax<String> {
    let words: Vec<_> = known.map(|choice| choice.to_string()).collect();
    let choices = words.clone();
    let parser = move |text: &str| {
        let choice = choices.iter().find(|choice| choice.eq_ignore_ascii_case(text.trim()));
        choice.cloned().ok_or(format!("use one of {}", choices.join(", ")))
    };
    Syntax { parser: Box::new(parser), forms: Vec::new() }.or_words(&words)
}

/// A number may also stand in quotes.
const WHOLE: &str = "^[0-9]+$";
const DECIMAL: &str = "^[0-9]*[.]?[0-9]+$";

pub fn count(range: RangeInclusive<u32>) -> Syntax<u32> {
    let (least, most) = (*range.start(), *range.end());
    let form = json!({
        "type": ["integer", "string"], "pattern": WHOLE, "minimum": least, "maximum": most,
    });
    Syntax::new(form, move |text| {
        let number = text.trim().parse().ok().filter(|number| range.contains(number));
        number.ok_or(format!("use a whole number from {least} to {most}"))
    })
}

pub fn tokens() -> Syntax<u64> {
    Syntax::new(json!({ "type": ["integer", "string"], "pattern": WHOLE, "minimum": 1 }), |text| {
        let number = text.trim().parse().ok().filter(|&number| number > 0);
        number.ok_or("use a whole number above 0".into())
    })
}

pub fn amount() -> Syntax<f64> {
    let form = json!({ "type": ["number", "string"], "pattern": DECIMAL, "exclusiveMinimum": 0 });
    Syntax::new(form, |text| {
        let number = text.trim().parse().ok().filter(|n: &f64| n.is_finite() && *n > 0.0);
        number.ok_or("use a number above 0, such as 2.5".into())
    })
}

pub fn minutes() -> Syntax<f64> {
    const WEEK: f64 = 7.0 * 24.0 * 60.0;
    Syntax::new(json!({ "allOf": amount().forms, "maximum": WEEK }), |text| {
        let number = amount().parse(text).ok().filter(|&minutes| minutes <= WEEK);
        number.ok_or(format!("use minutes above 0 and up to {WEEK}, such as 0.5"))
    })
}

pub fn name() -> Syntax<String> {
    Syntax::new(json!({ "type": ["string", "number"], "minLength": 1 }), |text| {
        let name = Some(crate::text::one_line(text)).filter(|name| !name.is_empty());
        name.ok_or("give a name".into())
    })
}

pub fn names() -> Syntax<Vec<String>> {
    Syntax::new(text_or_list(), |text| {
        let names = text.split(',').map(str::trim).filter(|name| !["", "none"].contains(name));
        Ok(names.map(str::to_owned).collect())
    })
}

pub fn command() -> Syntax<Words> {
    Syntax::new(text_or_list(), str::parse)
}

fn text_or_list() -> Value {
    json!({ "type": ["string", "array"], "items": { "type": "string" } })
}
