//! Tells a Rust file's tests from its code.
//!
//! Items are compared as tokens, so formatting and comments make no difference.

/// Modules nested deeper than this are taken as one item.
const MAX_DEPTH: usize = 32;

/// An item that exists only under test.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestItem<'a> {
    /// The inline modules around it.
    pub module: Vec<&'a str>,
    /// With its attributes.
    pub tokens: Vec<&'a str>,
}

impl<'a> TestItem<'a> {
    /// Whether it is a function that the harness runs.
    pub fn is_test(&self) -> bool {
        attributes(&self.tokens).any(marks_test)
    }

    /// Whether it is compiled only on some condition besides `test`.
    pub fn is_conditional(&self) -> bool {
        attributes(&self.tokens).any(|attribute| attribute.starts_with(&["cfg"]))
    }

    /// The name that it binds, if that is plain to see.
    pub fn name(&self) -> Option<&'a str> {
        const BINDERS: [&str; 8] =
            ["fn", "mod", "struct", "enum", "const", "static", "type", "trait"];
        let tokens = without_attributes(&self.tokens);
        match tokens {
            ["use", .., name, ";"] => Some(*name).filter(|name| !matches!(*name, "*" | "}")),
            _ => tokens.windows(2).find(|pair| BINDERS.contains(&pair[0])).map(|pair| pair[1]),
        }
    }
}

/// A file, divided.
#[derive(Debug, Default)]
pub struct RustFile<'a> {
    /// A module is here as its head, followed by its items.
    pub tests: Vec<TestItem<'a>>,
    /// The test items that lie in no other, each whole.
    pub outermost: Vec<TestItem<'a>>,
    /// The tokens of everything else.
    pub code: Vec<&'a str>,
}

impl<'a> RustFile<'a> {
    pub fn of(text: &'a str) -> Self {
        let mut parts = Self::default();
        parts.divide(&tokens(text), &[], false);
        parts
    }

    /// How often the code holds these tokens in a row.
    pub fn count(&self, tokens: &[&str]) -> usize {
        self.code.windows(tokens.len()).filter(|window| *window == tokens).count()
    }

    fn divide(&mut self, mut rest: &[&'a str], module: &[&'a str], under_test: bool) {
        while !rest.is_empty() {
            let item;
            (item, rest) = rest.split_at(item_length(rest));
            let for_tests = under_test || is_for_tests(item);
            let body = module_body(item).filter(|_| module.len() < MAX_DEPTH);
            let own = &item[..body.map_or(item.len(), |open| open + 1)];
            if for_tests && !under_test {
                self.outermost.push(TestItem { module: module.to_vec(), tokens: item.to_vec() });
            }
            if for_tests {
                self.tests.push(TestItem { module: module.to_vec(), tokens: own.to_vec() });
            } else {
                self.code.extend(own);
            }
            if let Some(open) = body {
                let inner = [module, &[item[open - 1]]].concat();
                self.divide(&item[open + 1..item.len() - 1], &inner, for_tests);
            }
        }
    }
}

/// The index of the brace that opens an inline module.
fn module_body(item: &[&str]) -> Option<usize> {
    let open = item.iter().position(|&token| token == "{")?;
    (open >= 2 && item[open - 2] == "mod" && item.last() == Some(&"}")).then_some(open)
}

/// An item ends at a `;` or a block that no bracket encloses.
fn item_length(tokens: &[&str]) -> usize {
    let mut depth = 0_usize;
    for (index, &token) in tokens.iter().enumerate() {
        match token {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        let ends = token == ";" || (token == "}" && tokens.get(index + 1) != Some(&";"));
        if depth == 0 && ends {
            return index + 1;
        }
    }
    tokens.len()
}

/// What is between the brackets of an item's first attribute, and what follows it.
fn split_attribute<'t, 'a>(item: &'t [&'a str]) -> Option<(&'t [&'a str], &'t [&'a str])> {
    let (["#", "[", rest @ ..] | ["#", "!", "[", rest @ ..]) = item else { return None };
    let mut depth = 1_usize;
    let close = rest.iter().position(|&token| {
        depth = depth + usize::from(token == "[") - usize::from(token == "]");
        depth == 0
    })?;
    Some((&rest[..close], &rest[close + 1..]))
}

fn attributes<'t, 'a>(item: &'t [&'a str]) -> impl Iterator<Item = &'t [&'a str]> {
    let all = std::iter::successors(split_attribute(item), |(_, rest)| split_attribute(rest));
    all.map(|(attribute, _)| attribute)
}

fn without_attributes<'t, 'a>(mut item: &'t [&'a str]) -> &'t [&'a str] {
    while let Some((_, rest)) = split_attribute(item) {
        item = rest;
    }
    item
}

fn is_for_tests(item: &[&str]) -> bool {
    attributes(item).any(|attribute| marks_test(attribute) || is_cfg_test(attribute))
}

/// `test`, `tokio::test(…)` and the like.
fn marks_test(attribute: &[&str]) -> bool {
    let path = attribute.split(|&token| token == "(").next().unwrap_or(attribute);
    matches!(path.last(), Some(&("test" | "rstest" | "test_case" | "quickcheck")))
}

/// `cfg(test)` and `cfg(all(test, …))`, but not `cfg(any(test, …))`, which is code too.
fn is_cfg_test(attribute: &[&str]) -> bool {
    match attribute {
        ["cfg", "(", "test", ")"] => true,
        ["cfg", "(", "all", rest @ ..] => {
            rest.contains(&"test") && !rest.windows(3).any(|three| three == ["not", "(", "test"])
        }
        _ => false,
    }
}

/// Words, literals and single marks, without comments and the trailing commas that rustfmt adds.
fn tokens(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    loop {
        text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let Some(first) = text.chars().next() else { return tokens };
        let token;
        (token, text) = text.split_at(token_length(text, first).unwrap_or(text.len()));
        if matches!(token, ")" | "]" | "}") && tokens.last() == Some(&",") {
            tokens.pop();
        }
        if !token.starts_with("//") && !token.starts_with("/*") {
            tokens.push(token);
        }
    }
}

/// `None` if the token runs to the end of the text.
fn token_length(text: &str, first: char) -> Option<usize> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    match first {
        '/' if text.starts_with("//") => text.find('\n'),
        '/' if text.starts_with("/*") => comment_length(text),
        '"' => quoted_length(text, b'"'),
        // A lifetime has no closing quote.
        '\'' if text[1..].starts_with('\\') || text.chars().nth(2) == Some('\'') => {
            quoted_length(text, b'\'')
        }
        _ if is_word(first) => {
            let (word, rest) = text.split_at(text.find(|c| !is_word(c))?);
            let hashes = rest.len() - rest.trim_start_matches('#').len();
            if !matches!(word, "r" | "br" | "cr") || !rest[hashes..].starts_with('"') {
                return Some(word.len());
            }
            let close = format!("\"{}", &rest[..hashes]);
            Some(word.len() + hashes + 1 + rest[hashes + 1..].find(&close)? + close.len())
        }
        _ => Some(first.len_utf8()),
    }
}

fn quoted_length(text: &str, quote: u8) -> Option<usize> {
    let mut index = 1;
    loop {
        match *text.as_bytes().get(index)? {
            b'\\' => index += 2,
            byte if byte == quote => return Some(index + 1),
            _ => index += 1,
        }
    }
}

fn comment_length(text: &str) -> Option<usize> {
    let (mut index, mut depth) = (2, 1);
    while depth > 0 {
        (index, depth) = match text.as_bytes().get(index..index + 2)? {
            b"/*" => (index + 2, depth + 1),
            b"*/" => (index + 2, depth - 1),
            _ => (index + 1, depth),
        };
    }
    Some(index)
}
