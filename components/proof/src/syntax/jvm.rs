//! Reads what all languages of the JVM share, also those that have no grammar here: packages,
//! the names of types, and the statements of a build script.

/// Words, whole strings, line ends and single marks, without comments.
pub fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        loop {
            text = text.trim_start_matches(|c: char| c.is_whitespace() && c != '\n');
            let token;
            (token, text) = text.split_at(token_length(text)?);
            if !token.starts_with("//") && !token.starts_with("/*") {
                return Some(token);
            }
        }
    })
}

fn token_length(text: &str) -> Option<usize> {
    let is_in_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$');
    let first = text.chars().next()?;
    let enclosed = [("/*", "*/"), ("\"\"\"", "\"\"\""), ("'''", "'''")];
    let length = match enclosed.iter().find(|(start, _)| text.starts_with(start)) {
        Some((start, end)) => text[start.len()..].find(end).map(|at| start.len() + at + end.len()),
        None if text.starts_with("//") => text.find('\n'),
        None if matches!(first, '"' | '\'' | '`') => string_length(text, first),
        None if is_in_word(first) => text.find(|c| !is_in_word(c)),
        None => Some(first.len_utf8()),
    };
    Some(length.unwrap_or(text.len()))
}

/// One that is not closed ends with its line.
fn string_length(text: &str, quote: char) -> Option<usize> {
    let mut is_escaped = false;
    let (at, _) = text.char_indices().skip(1).find(|&(_, c)| {
        let ends = c == '\n' || (c == quote && !is_escaped);
        is_escaped = c == '\\' && !is_escaped;
        ends
    })?;
    Some(at + 1)
}

/// Each token but line ends, after the number of braces that are open around it.
fn nested(text: &str) -> Vec<(usize, &str)> {
    let mut depth = 0_usize;
    let with_depth = |token| {
        depth = depth.saturating_sub(usize::from(token == "}"));
        let around = depth;
        depth += usize::from(token == "{");
        (around, token)
    };
    tokens(text).filter(|token| *token != "\n").map(with_depth).collect()
}

/// The package that the file says it is in, which need not match its folder.
pub fn package(text: &str) -> String {
    let name = tokens(text).skip_while(|token| *token != "package").skip(1);
    let name = name.skip_while(|token| *token == "\n");
    let whole: String = name.take_while(|token| !matches!(*token, ";" | "import")).collect();
    let lines = whole.replace("\n.", ".").replace(".\n", ".").replace('`', "");
    lines.lines().next().unwrap_or_default().to_owned()
}

/// The names of the types that lie in no other.
pub fn top_types(text: &str) -> Vec<&str> {
    let declares = |window: &[(usize, &'_ str)]| {
        let is_type = matches!(window[1].1, "class" | "interface" | "enum" | "record" | "object");
        is_type && window[1].0 == 0 && !matches!(window[0].1, "." | ":") && window[2].1 != "class"
    };
    let tokens = [vec![(0, "")], nested(text)].concat();
    tokens.windows(3).filter(|window| declares(window)).map(|window| window[2].1).collect()
}

/// The statements of a script whose start is `wanted`, each with its block and in one spelling.
/// Other blocks are searched, unless their start is `ignored`.
pub fn statements(
    text: &str,
    wanted: fn(&[&str]) -> bool,
    ignored: fn(&[&str]) -> bool,
) -> Vec<String> {
    let (mut found, mut start, mut tokens) = (Vec::new(), Vec::new(), tokens(text).chain(["\n"]));
    let mut parentheses = 0_usize;
    while let Some(token) = tokens.next() {
        match token {
            "{" if wanted(&start) || ignored(&start) => {
                let block = rest_of_block(&mut tokens);
                found.extend(
                    (!ignored(&start)).then(|| format!("{} {{ {block} }}", start.join(" "))),
                );
            }
            "\n" if parentheses > 0 => continue,
            "{" | "}" | "\n" | ";" => found.extend(wanted(&start).then(|| start.join(" "))),
            _ => {
                parentheses += usize::from(token == "(");
                parentheses = parentheses.saturating_sub(usize::from(token == ")"));
                start.push(token);
                continue;
            }
        }
        (start, parentheses) = (Vec::new(), 0);
    }
    found
}

fn rest_of_block<'t>(tokens: impl Iterator<Item = &'t str>) -> String {
    let mut depth = 1;
    let inside = tokens.take_while(|token| {
        depth += i32::from(*token == "{") - i32::from(*token == "}");
        depth > 0
    });
    inside.filter(|token| *token != "\n").collect::<Vec<_>>().join(" ")
}
