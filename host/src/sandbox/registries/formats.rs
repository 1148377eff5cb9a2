//! What is taken from each sort of registry setting, and what is left of that without credentials.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::secrets;
use crate::text::pattern;

/// Stands for a credential where the setting itself must stay.
pub const WITHHELD: &str = "withheld";

const POETRY_TABLES: &[&str] = &["repositories", "certificates", "http-basic"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// One setting to a line.
    Lines,
    Maven,
    /// A build fails if a property that it names is missing.
    Properties,
    /// Groovy or Kotlin.
    Script,
    /// A login is named after its host, and nothing else shows that it is one.
    Bundler,
    Poetry,
}

impl Format {
    /// Of the file with this name.
    pub fn of(name: &str) -> Self {
        match name.rsplit('.').next() {
            Some("xml") => Self::Maven,
            Some("properties") => Self::Properties,
            Some("gradle" | "kts") => Self::Script,
            _ if name.starts_with(".bundle/") => Self::Bundler,
            _ if name.contains("pypoetry/") => Self::Poetry,
            _ => Self::Lines,
        }
    }

    /// Without what would have a tool write in the user's own folders, and with the user's
    /// variables filled in.
    pub fn adapt(self, text: &str) -> String {
        static CONTINUED: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\\n[ \t]*"));
        static ROOT: LazyLock<Regex> = LazyLock::new(|| pattern(r"<settings\s[^>]*>"));
        static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)<!--.*?-->"));
        let text = text.trim_start_matches('\u{feff}');
        match self {
            Self::Lines => with_tokens_filled_in(text),
            Self::Maven => {
                let text = without_element(&COMMENT.replace_all(text, ""), "localRepository");
                // The hosts of its namespaces are no registries.
                with_maven_variables(&ROOT.replace(&text, "<settings>"))
            }
            Self::Properties => {
                let is_comment = |line: &str| line.trim_start().starts_with(['#', '!']);
                let text = text.replace("\r\n", "\n").replace('\r', "\n");
                CONTINUED.replace_all(&lines(&text, |line| !is_comment(line)), "").into_owned()
            }
            Self::Script => text.into(),
            Self::Bundler => lines(text, |line| {
                line.starts_with("---") || is_for_bundler(line.split(": ").next().unwrap_or(line))
            }),
            Self::Poetry => with_tables(text, |name| POETRY_TABLES.contains(&name)),
        }
    }

    /// Also without the user's own proxy, which only a process that has the whole network reaches.
    pub fn screen(self, text: &str) -> String {
        let text = match self {
            Self::Lines => return secrets::without_credentials(text),
            Self::Maven => masked(&without_element(&without_element(text, "servers"), "proxies")),
            Self::Properties => text.lines().filter_map(screen_property).collect(),
            Self::Script => masked(text),
            Self::Bundler => lines(text, |line| bundler_login(line).is_none()),
            Self::Poetry => with_tables(text, |name| name != "http-basic"),
        };
        secrets::without_url_credentials(&text).into_owned()
    }

    pub fn credentials(self, text: &str) -> Vec<String> {
        static LITERAL: LazyLock<Regex> = LazyLock::new(|| pattern(r#""[^"$\n]*"|'[^'\n]*'"#));
        let found = secrets::in_settings(text).into_iter();
        match self {
            Self::Lines | Self::Poetry => found.collect(),
            Self::Maven => found.flat_map(|token| [from_xml(&token), token]).collect(),
            Self::Properties => {
                let closed = text.lines().map(property).filter(|it| !opens_trust_store(it.0));
                closed.flat_map(|(name, value)| secrets::in_variable(name, value)).collect()
            }
            Self::Script => {
                let is_literal =
                    |it: &String| LITERAL.find_iter(text).any(|l| l.as_str().contains(it));
                found.filter(is_literal).collect()
            }
            Self::Bundler => {
                found.chain(text.lines().filter_map(bundler_login).flat_map(in_login)).collect()
            }
        }
    }
}

fn lines(text: &str, keeps: impl Fn(&str) -> bool) -> String {
    text.split_inclusive('\n').filter(|line| keeps(line)).collect()
}

/// Fills in `${NPM_TOKEN}` and the like, as npm and Yarn would from the user's environment.
fn with_tokens_filled_in(text: &str) -> String {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{(\w+)\}"));
    let value = |found: &Captures| {
        let is_credential = |value: &String| secrets::is_credential(&found[1], value);
        std::env::var(&found[1]).ok().filter(is_credential).unwrap_or_else(|| found[0].to_owned())
    };
    VARIABLE.replace_all(text, value).into_owned()
}

const XML_ESCAPES: [(&str, &str); 3] = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")];

fn with_maven_variables(text: &str) -> String {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\$\{(?:env\.(\w+)|user\.home)\}"));
    let value =
        |found: &Captures| match std::env::var(found.get(1).map_or("HOME", |it| it.as_str())) {
            Ok(value) => {
                XML_ESCAPES.iter().fold(value, |it, (plain, escaped)| it.replace(plain, escaped))
            }
            Err(_) => found[0].to_owned(),
        };
    VARIABLE.replace_all(text, value).into_owned()
}

fn from_xml(text: &str) -> String {
    XML_ESCAPES.iter().rfold(text.into(), |it, (plain, escaped)| it.replace(escaped, plain))
}

/// One that is never closed runs to the end.
fn without_element(xml: &str, name: &str) -> String {
    let element = pattern(&format!(r"(?s)<{name}(\s[^>]*)?/>|<{name}[\s>].*?(</{name}\s*>|$)"));
    element.replace_all(xml, "").into_owned()
}

/// `text` with what `stand_in` makes of each credential in quotes or in an element, with those.
/// Anything else is code.
pub fn replace_literals(text: &str, mut stand_in: impl FnMut(&str) -> String) -> String {
    let found = secrets::settings(text).filter(|(name, value)| secrets::is_credential(name, value));
    let with_quotes = |(_, value): (_, &str)| {
        let start = value.as_ptr().addr().checked_sub(text.as_ptr().addr() + 1)?;
        let literal = text.get(start..start + value.len() + 2)?;
        literal.starts_with(['"', '\'', '>']).then_some((start, literal))
    };
    let (mut replaced, mut done) = (String::new(), 0);
    for (start, literal) in found.filter_map(with_quotes).collect::<BTreeMap<_, _>>() {
        if start >= done {
            replaced.extend([&text[done..start], &stand_in(literal)]);
            done = start + literal.len();
        }
    }
    replaced + &text[done..]
}

fn masked(text: &str) -> String {
    replace_literals(text, |literal| {
        let mut quotes = literal.chars();
        quotes.next().into_iter().chain(WITHHELD.chars()).chain(quotes.last()).collect()
    })
}

fn property(line: &str) -> (&str, &str) {
    const SEPARATORS: [char; 4] = ['=', ':', ' ', '\t'];
    let (name, value) = line.trim().split_once(SEPARATORS).unwrap_or((line.trim(), ""));
    (name, value.trim_start_matches(SEPARATORS))
}

fn screen_property(line: &str) -> Option<String> {
    let (name, value) = property(line);
    if name.starts_with("systemProp.") && name.to_lowercase().contains("proxy") {
        return None;
    }
    let is_withheld = secrets::is_credential(name, value) && !opens_trust_store(name);
    Some(if is_withheld { format!("{name}={WITHHELD}\n") } else { format!("{line}\n") })
}

/// A trust store holds only public certificates, and does not open with a wrong password.
fn opens_trust_store(property: &str) -> bool {
    property.ends_with("trustStorePassword")
}

/// Whether the variable or key `name` says where gems come from, or how they are built.
pub fn is_for_bundler(name: &str) -> bool {
    is_bundler_login(name) || is_open_to_bundler(name)
}

fn is_open_to_bundler(name: &str) -> bool {
    ["BUNDLE_MIRROR__", "BUNDLE_BUILD__", "BUNDLE_SSL_"].iter().any(|it| name.starts_with(it))
}

/// Bundler writes a host's dots as `__`.
pub fn is_bundler_login(name: &str) -> bool {
    let Some(host) = name.strip_prefix("BUNDLE_") else { return false };
    let is_host = host.contains("__") || host.contains("://") || host == "LOCALHOST";
    is_host && !is_open_to_bundler(name) && !host.starts_with("LOCAL__")
}

fn bundler_login(line: &str) -> Option<&str> {
    let (_, login) = line.split_once(": ").filter(|(name, _)| is_bundler_login(name))?;
    Some(login.trim().trim_matches(['"', '\'']))
}

/// The secret in `USER:PASSWORD` or in a lone token.
pub fn in_login(login: &str) -> Vec<String> {
    match login.contains(':') {
        true => secrets::in_settings(&format!("https://{login}@host")),
        false => vec![login.into()],
    }
}

fn with_tables(text: &str, keeps: impl Fn(&str) -> bool) -> String {
    let mut tables: toml::Table = text.parse().unwrap_or_default();
    tables.retain(|name, _| keeps(name));
    tables.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scripts_code_is_no_credential() {
        let script = "def repoPassword = findProperty('repoPassword')\npassword = repoPassword }\n\
                      token = providers.gradleProperty(\"token2\").get()\n";
        assert_eq!(Format::Script.screen(script), script);
        assert_eq!(Format::Script.credentials(script), [""; 0]);
    }

    #[test]
    fn each_format_loses_its_credentials_and_keeps_its_mirror() {
        for (name, text, screened) in [
            (
                ".m2/settings.xml",
                "<settings xmlns='http://n.test'><localRepository>/r</localRepository><!-- TOKEN -->\
                 <servers>\r\n<server><password>TOKEN</password></server></servers><proxies/>\
                 <url>https://me:TOKEN@m.test</url><db.password>short</db.password></settings>",
                "<settings><url>https://m.test</url><db.password>withheld</db.password></settings>",
            ),
            (
                ".gradle/gradle.properties",
                "# old: TOKEN\nrepoPassword : TOKEN\r\nsigningKey=a1\\\n  b2\nmirror=https://m.test\n\
                 systemProp.https.proxyHost=p.test",
                "repoPassword=withheld\nsigningKey=withheld\nmirror=https://m.test\n",
            ),
            (
                ".gradle/init.d/work.gradle",
                "credentials { username 'me'; password 'TOKEN' }\npassword = repoPassword\n",
                "credentials { username 'me'; password 'withheld' }\npassword = repoPassword\n",
            ),
            (
                ".bundle/config",
                "---\nBUNDLE_PATH: \"/gems\"\nBUNDLE_GEMS__A__TEST: \"me:TOKEN\"\n\
                 BUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: \"https://m.test\"\n",
                "---\nBUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: \"https://m.test\"\n",
            ),
            (
                ".config/pypoetry/auth.toml",
                "cache-dir = '/c'\nhttp-basic.a.password = 'TOKEN'\ncertificates.a.cert = '/ca'",
                "[certificates.a]\ncert = \"/ca\"\n",
            ),
        ] {
            let format = Format::of(name);
            let whole = format.adapt(&text.replace("TOKEN", "made-up-4711"));
            assert_eq!(format.screen(&whole), screened);
            assert!(format.credentials(&whole).contains(&"made-up-4711".into()), "{name}");
        }
    }
}
