//! The names and values in a file of settings, in whichever of the usual formats.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern;

/// No token is longer.
const LONGEST: usize = 8 << 10;

/// A name and what parts it from its value in `.env`, INI, YAML, JSON, TOML, PHP, npm and Yarn.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"([a-zA-Z0-9_.-]+)(?:["']?[ \t]*=>?|["'][ \t]*:|:[ \t]|(["']?[ \t]))[ \t]*"#)
});
static VALUE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|([{\[]?[^\s"'{\[].*?)(?:[ \t]#|\n|$))"#)
});
/// Calls such as `define` and `getenv`, YAML's blocks, HTTP's header, XML's elements and attributes,
/// `.netrc`, `.pgpass`, URLs with an unescaped slash, and Go's MySQL addresses. What has no name is
/// a password.
static OTHERS: LazyLock<[Regex; 9]> = LazyLock::new(|| {
    [
        r#"\w\(\s*["'](?<name>[\w.-]+)["']\s*,\s*(?:default=)?["'](?<value>[^"'\n]+)"#,
        r"(?<name>[\w.-]+): [>|][-+]?\s+(?<value>[^\s-].*)",
        r"\bBearer (?<value>[\w.+/=~-]*\d[\w.+/=~-]*)",
        r"<(?<name>[\w.-]+)>(?<value>[^<\n]+)</",
        r#"(?:key|name)="(?<name>[\w.:-]+)"\s+value="(?<value>[^"\n]+)"#,
        r"\blogin\s+\S+\s+password\s+(?<value>\S+)",
        r"(?m)^[^:\s#]+:(?:\d+|\*):[^:\s]+:[^:\s]+:(?<value>\S+)",
        r"://[^\s/:@]+:(?<value>\d*[^\d\s/@][^\s@]*/[^\s@]*)@",
        r"\w:(?<value>[^\s:]+)@(?:tcp|unix)\(",
    ]
    .map(pattern)
});

pub fn settings(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let assigned = NAME.captures_iter(text).filter_map(|name| {
        let rest = &text[name.get_match().end()..];
        let value = VALUE.captures(&rest[..rest.floor_char_boundary(LONGEST)])?;
        // Words in prose are parted by a space too.
        let bare = value.get(3).filter(|_| name.get(2).is_none()).map(|it| it.as_str().trim());
        let quoted = value.get(1).or(value.get(2)).map(|value| value.as_str());
        Some((name.get(1)?.as_str(), or_default(quoted.or(bare)?)))
    });
    let others = OTHERS.iter().flat_map(|format| format.captures_iter(text)).filter_map(|found| {
        let name = found.name("name").map_or("password", |name| name.as_str());
        Some((name, found.name("value")?.as_str()))
    });
    assigned.chain(others)
}

/// Of `${NAME:-default}`, the default.
fn or_default(value: &str) -> &str {
    let inner = value.strip_prefix("${").and_then(|value| value.strip_suffix('}'));
    inner.and_then(|inner| inner.split_once(":-")).map_or(value, |(_, default)| default)
}
