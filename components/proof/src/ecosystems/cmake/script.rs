//! CMake's language, as far as it can be read without running it.

use crate::paths::file_name;

pub const MANIFEST: &str = "CMakeLists.txt";

pub fn is_script(path: &str) -> bool {
    file_name(path) == MANIFEST || path.ends_with(".cmake")
}

/// One use of a command.
pub struct Call<'a> {
    /// In lower case, since CMake ignores the case of commands.
    pub name: String,
    pub arguments: Vec<&'a str>,
    /// The words of the conditions that it stands under, the outermost first.
    pub conditions: Vec<&'a str>,
}

/// Every call but those that make up an `if`.
pub fn calls(text: &str) -> Vec<Call<'_>> {
    let mut tokens = tokens(text).peekable();
    let (mut calls, mut open) = (Vec::new(), Vec::<Vec<&str>>::new());
    while let Some(name) = tokens.next() {
        if tokens.next_if_eq(&"(").is_none() {
            continue;
        }
        let mut depth = 1;
        let is_inside = |token: &&str| {
            depth += i32::from(*token == "(") - i32::from(*token == ")");
            depth > 0
        };
        let arguments = tokens.by_ref().take_while(is_inside);
        let arguments = arguments.map(|word| word.trim_matches('"')).collect();
        let name = name.to_ascii_lowercase();
        match &*name {
            "if" => open.push(arguments),
            "else" | "elseif" => {
                let earlier = open.pop().unwrap_or_default();
                open.push([vec!["NOT"], earlier, arguments].concat());
            }
            "endif" => drop(open.pop()),
            _ => calls.push(Call { name, arguments, conditions: open.concat() }),
        }
    }
    calls
}

/// Words, strings and parentheses, without comments.
fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    let all = std::iter::from_fn(move || {
        text = text.trim_start();
        let length = match text.chars().next()? {
            '(' | ')' => Some(1),
            '#' => bracketed(&text[1..]).map(|length| length + 1).or_else(|| text.find('\n')),
            '"' => quoted(text),
            _ => bracketed(text)
                .or_else(|| text.find(|c: char| c.is_whitespace() || "()#".contains(c))),
        };
        let token;
        (token, text) = text.split_at(length.unwrap_or(text.len()));
        Some(token)
    });
    all.filter(|token| !token.starts_with('#'))
}

/// The length of a leading `[=[…]=]`.
fn bracketed(text: &str) -> Option<usize> {
    let rest = text.strip_prefix('[')?;
    let level = rest.find(|c| c != '=').filter(|&at| rest[at..].starts_with('['))?;
    let end = format!("]{}]", &rest[..level]);
    Some(text.find(&end)? + end.len())
}

/// The length of a leading string.
fn quoted(text: &str) -> Option<usize> {
    let mut is_escaped = false;
    let end = text[1..].find(|c| {
        let ends = c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        ends
    });
    end.map(|at| at + 2)
}
