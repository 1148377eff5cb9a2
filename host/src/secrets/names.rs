//! What the name of a setting says about its value. As in English, its last noun decides:
//! `PASSWORD_HASHER` is a hasher, and `DB_PASSWORD_PROD` a password.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern;

const PASSWORDS: &str = "secret password passwd passphrase token bearer pass pwd pw credentials \
    apikey secretkey accesskey privatekey masterkey mnemonic";
/// With one of these before it, a `key` is as good as a password.
const OPENERS: &str = "api secret private access master signing encryption";
/// With one of these before it, a `key` only finds data.
const FINDERS: &str = "cache sort partition primary foreign routing storage object project range";
const HINTS: &str = "auth authorization ident pat salt secrets tokens keys";
/// These say which one, and not what.
const QUALIFIERS: &str = "prod production live dev development test staging local old new \
    previous primary secondary base value hex v b";
/// What a setting may say about a credential without holding one.
const ABOUT: &str = "algorithm arn audience command dir endpoint env file from header helper host \
    issuer name path pattern policy prefix project provider regex region scope type uri url";
/// These look random, and open nothing.
const LABELS: &str = "id sha commit digest checksum fingerprint revision version";
const PUBLIC: &str = "public publishable signingkey";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Password,
    /// A key that may open something.
    Key,
    /// It has to do with a credential, and may be one.
    Hint,
    /// No secret, however it looks.
    Public,
    Unknown,
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// Also as the end of a word, as in `PGPASSWORD`.
fn is_password(word: &str) -> bool {
    !is_in("bypass compass tiktoken", word) && PASSWORDS.split(' ').any(|it| word.ends_with(it))
}

/// The words of `API_KEY`, `api-key` or `apiKey`, in lower case.
fn words(name: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern("[A-Z]?[a-z]+|[A-Z]+"));
    WORD.find_iter(name).map(|word| word.as_str().to_lowercase()).collect()
}

pub fn meaning(name: &str) -> Meaning {
    let words = words(name);
    let Some(at) = words.iter().rposition(|word| !is_in(QUALIFIERS, word)) else {
        return Meaning::Unknown;
    };
    let (noun, has) = (&words[at], |list| words.iter().any(|word| is_in(list, word)));
    let is_key = noun == "key";
    let mentions_one = words.iter().any(|word| is_password(word)) || (has("key") && has(OPENERS));
    if (has(PUBLIC) && !(is_password(noun) && noun.contains("pass") || has("secret")))
        // Vault's `secret_id` is a password.
        || (is_in(LABELS, noun) && !has("secret"))
    {
        Meaning::Public
    } else if is_password(noun) || (is_key && has(OPENERS)) {
        Meaning::Password
    } else if is_key {
        let is_bare = at == 0 && name.contains(char::is_lowercase);
        if is_bare || has(FINDERS) { Meaning::Hint } else { Meaning::Key }
    } else if is_in(HINTS, noun) || (mentions_one && !is_in(ABOUT, noun)) {
        Meaning::Hint
    } else {
        Meaning::Unknown
    }
}

/// Whether a field of an agent's login, or an option, holds a key or a token.
pub fn names_token(name: &str) -> bool {
    let bare = name.trim_matches('-').to_lowercase();
    matches!(meaning(name), Meaning::Password | Meaning::Key)
        || is_in("access refresh key auth authorization", &bare)
}
