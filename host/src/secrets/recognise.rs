//! Telling a credential from an ordinary setting, by its name and by its looks.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};

use super::formats::settings;
use super::names::{Meaning, meaning};
use crate::text::pattern;

/// Anything shorter is a placeholder for a local server, and would match ordinary words.
const SHORTEST: usize = 8;
/// Hiding `development` or `lm-studio` would spoil the cards and code that name them.
const SHORTEST_WORDS: usize = 12;
/// From this length, letters and digits in no order are a key whatever they are called.
const SHORTEST_RANDOM: usize = 20;
/// From this length, a value with a digit is the credential that its name hints at, and no
/// `argon2id` or `us-east-1`.
const SHORTEST_HINTED: usize = 16;

/// Issuers start their keys with these so that scanners find them.
const KEY_PREFIXES: &[&str] = &["sk-", "sk_", "ghp_", "github_pat_", "glpat-", "xox", "AIza"];

/// The scheme of a URL, and the user and password in it.
static URL_USER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"([a-zA-Z][a-zA-Z0-9+.-]*://)([^/\s"'<>]+)@"#));
static PRIVATE_KEY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.*?)-----END"));

/// Whether `value` would not turn up in a project by chance.
pub fn is_distinctive(value: &str) -> bool {
    let is_words = !has_jumbled_case(value)
        && value.chars().all(|letter| letter.is_alphabetic() || "-_. ".contains(letter));
    let is_number = value.bytes().all(|byte| byte.is_ascii_digit());
    value.len() >= if is_words || is_number { SHORTEST_WORDS } else { SHORTEST }
}

/// Whether a new capital comes every three letters or sooner, which is rare in `camelCase`.
fn has_jumbled_case(value: &str) -> bool {
    let is_turn = |pair: &&[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    3 * value.as_bytes().windows(2).filter(is_turn).count() >= value.len()
}

/// Whether `value` is shaped like a password, and unlike a word, an identifier or an address.
fn looks_like_password(value: &str) -> bool {
    let shortest = match value.chars().all(char::is_alphanumeric) {
        true => SHORTEST_WORDS,
        false => SHORTEST_HINTED,
    };
    let has_symbol = value.contains(['!', '&', '^', '~'])
        || value.split_once('@').is_some_and(|(_, host)| !host.contains('.'));
    (value.contains(char::is_numeric) && value.len() >= shortest)
        || (has_symbol && !value.contains(' '))
        || has_jumbled_case(value)
}

/// What stands in the place of a secret: a reference to it, a template's gap, or a stock value.
fn is_placeholder(value: &str) -> bool {
    static PLACEHOLDER: LazyLock<[Regex; 4]> = LazyLock::new(|| {
        [
            r"^(\$\{.*|\$\(.*\)|\$[A-Z_][A-Z0-9_]*|\$[a-z]+_[a-z_]+|%[A-Z_]+%|`.* .*`|\{.*\}\})$",
            r"(?i)^(<.*>|\D*(your[-_ ]|change[-_ ]?me|placeholder)\D*)$",
            r"(?i)^((my|dev|development|local|test|secret|password|key|admin|postgres|root)[-_]?)+(1|12|123\d*)?!?$|^test test ",
            // A blockchain account's public address.
            r"^0x[0-9a-fA-F]{40}$",
        ]
        .map(pattern)
    });
    PLACEHOLDER.iter().any(|form| form.is_match(value))
}

/// A key in Base64 may start with a slash too, but not with a folder of this machine.
fn is_path(value: &str) -> bool {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(~|\.\.?)/|^(/[a-z0-9_.-]+)+$|^([a-z0-9_-]+/)+[\w-]+\.[a-z]{2,4}$|\.(pem|key|json|p12|crt|txt)$",
        )
    });
    let top: PathBuf = Path::new(value).components().take(2).collect();
    PATH.is_match(value) || (top.is_absolute() && top.is_dir())
}

/// Whether capitals, small letters and digits take turns as they do in no word, path or version.
fn takes_turns(part: &str) -> bool {
    let kind = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let turns = part.as_bytes().windows(2).filter(|pair| kind(&pair[0]) != kind(&pair[1]));
    4 * turns.count() >= part.len()
}

fn looks_random(value: &str) -> bool {
    let is_token =
        value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-.".contains(&byte));
    let is_jumbled = |part: &str| {
        let has_digit = part.contains(|letter: char| letter.is_ascii_digit());
        part.len() >= SHORTEST_RANDOM && has_digit && takes_turns(part)
    };
    is_token && !is_path(value) && value.split(['.', '-', '_']).any(is_jumbled)
}

/// Whether a setting, such as one of git's, is better withheld as a whole.
pub fn is_credential(name: &str, value: &str) -> bool {
    match meaning(name) {
        _ if ["true", "false", ""].contains(&value) => false,
        Meaning::Password | Meaning::Key | Meaning::Hint => true,
        Meaning::Unknown => looks_random(value),
        Meaning::Public => false,
    }
}

/// Whether a command or a comment gives any sign of a credential.
pub fn may_hold_credential(text: &str) -> bool {
    let mut words = text.split(|it: char| it.is_whitespace() || "\"'=:".contains(it));
    words.any(|word| is_credential(word, word)) || text.contains('@') && text.contains(':')
}

/// Whether a setting's value is worth hiding everywhere, and refusing in a commit.
fn is_secret(name: &str, value: &str) -> bool {
    let has_digit = value.contains(char::is_numeric);
    let is_named = match meaning(name) {
        Meaning::Password => true,
        Meaning::Key => has_digit || has_jumbled_case(value),
        Meaning::Hint => looks_like_password(value),
        // In other files, such a value is as often a checksum.
        Meaning::Unknown => {
            let is_marked = KEY_PREFIXES.iter().any(|prefix| value.starts_with(prefix));
            (is_marked || !name.contains(char::is_lowercase)) && looks_random(value)
        }
        Meaning::Public => false,
    };
    is_named && !is_placeholder(value) && !is_path(value) && !value.contains("://")
}

/// The secrets in a variable that was handed to a process.
pub fn in_variable(name: &str, value: &str) -> Vec<String> {
    let mut found = in_settings_lines(value);
    let is_key = meaning(name) == Meaning::Key && !is_path(value);
    if is_key || is_secret(&name.to_uppercase(), value.trim()) {
        found.extend(value.lines().filter(|line| !line.starts_with("-----")).map(str::to_owned));
    }
    found
}

/// The random parts of the URLs in variables and in hooks' settings. They are all that guards a
/// webhook.
pub fn in_addresses(text: &str) -> impl Iterator<Item = String> {
    let urls = settings(text).filter(|(name, _)| {
        let is_variable = !name.contains(char::is_lowercase);
        (is_variable || name.to_lowercase().contains("hook")) && meaning(name) != Meaning::Public
    });
    urls.flat_map(|(_, url)| in_url_paths(url))
}

/// The random parts of the paths and queries of the URLs in `text`.
pub fn in_url_paths(text: &str) -> impl Iterator<Item = String> {
    let urls = text.split_whitespace().filter_map(|word| Some(word.split_once("://")?.1));
    let parts = urls.flat_map(|url| url.split(['/', '?', '&', '=']).skip(1));
    parts.filter(|part| looks_random(part)).map(str::to_owned)
}

/// The tokens in the URLs of a package registry's settings. Such a token can be shorter than
/// others, as Cloudsmith's are, or be a UUID that follows `auth`, as MyGet's do.
pub fn in_registry_urls(text: &str) -> BTreeSet<String> {
    static WORDS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^([A-Z]*[a-z]{2,}|My|Py)*[A-Z]*\d*$"));
    let is_jumbled = |piece: &str| {
        let has_both_cases =
            piece.contains(char::is_uppercase) && piece.contains(char::is_lowercase);
        piece.len() >= SHORTEST_WORDS
            && has_both_cases
            && takes_turns(piece)
            && !WORDS.is_match(piece)
    };
    let is_token = |before: &str, part: &str| {
        let is_announced = ["auth", "token", "key"].contains(&before) && is_secret("auth", part);
        let is_random = looks_random(part) && !WORDS.is_match(part);
        part.len() >= SHORTEST_HINTED
            && (is_announced || is_random || part.split(['.', '-', '_']).any(is_jumbled))
    };
    let mut found: BTreeSet<_> = URL_USER.captures_iter(text).flat_map(in_url).collect();
    let words = text.split(|it: char| it.is_whitespace() || "\"',|".contains(it));
    for (_, url) in words.filter_map(|word| word.split_once("://")) {
        let parts: Vec<_> = url.split(['/', '?', '&', '=']).skip(1).collect();
        let pairs = [&""].into_iter().chain(&parts).zip(&parts);
        // Cargo names a repository's commit so.
        let tokens = pairs.filter(|(before, part)| **before != "rev" && is_token(before, part));
        found.extend(tokens.map(|(_, part)| part.to_string()));
    }
    found.retain(|token| is_distinctive(token));
    found
}

/// A file that holds one value has the setting's name, as `secrets/db_password` does.
pub fn in_lone_value(name: &str, text: &str) -> Option<String> {
    let value = text.trim();
    let is_lone = !value.contains(char::is_whitespace) && is_distinctive(value);
    (is_lone && is_secret(name, value)).then(|| value.to_owned())
}

/// The secrets in a file of settings, in whichever of the usual formats.
pub fn in_settings(text: &str) -> Vec<String> {
    let mut found = in_settings_lines(text);
    // A file that is nothing but a key.
    found.extend(Some(text.trim()).filter(|text| looks_random(text)).map(str::to_owned));
    found.retain(|value| is_distinctive(value));
    found
}

fn in_settings_lines(text: &str) -> Vec<String> {
    let mut found: Vec<String> = URL_USER.captures_iter(text).flat_map(in_url).collect();
    for key in PRIVATE_KEY.captures_iter(text) {
        let body = key[1].replace("\\n", "\n");
        found.extend(body.split_whitespace().filter(|line| line.len() >= 32).map(str::to_owned));
    }
    for (_, value) in settings(text).filter(|(name, value)| is_secret(name, value)) {
        // In a connection string or a query, other settings follow.
        found.extend(value.split_once([';', '&']).map(|(first, _)| first.to_owned()));
        found.extend(parts(value).map(str::to_owned));
        found.extend([value.to_owned(), value.replace("\\\"", "\"").replace("\\\\", "\\")]);
    }
    found
}

/// The credentials within a value, as in `Basic KEY`, `KEY,KEY` and `user:PASSWORD`. Prose has none.
fn parts(value: &str) -> impl Iterator<Item = &str> {
    let is_setting = |word: &str| word.trim_end_matches('=').contains('=');
    let is_scheme = |word: &str| ["Basic", "Bearer", "Token"].contains(&word);
    let words: Vec<_> = value.split(' ').filter(|it| !is_setting(it) && !is_scheme(it)).collect();
    let word = if let [word] = words[..] { word } else { "" };
    let listed = word.split('#').take(1).flat_map(|list| list.split([',', ':']));
    listed.filter(|part| {
        part.contains(char::is_numeric)
            && part.contains(char::is_alphabetic)
            && !is_placeholder(part)
    })
}

/// The password of a URL unless it repeats the user, or its user where that is a token.
fn in_url(url: Captures) -> Vec<String> {
    let (user, password) = url[2].split_once(':').unwrap_or((&url[2], ""));
    let password = Some(password).filter(|password| *password != user);
    let secrets = password.into_iter().chain(looks_random(user).then_some(user));
    let spellings =
        |secret: &str| [secret.into(), percent_decode_str(secret).decode_utf8_lossy().into()];
    secrets.filter(|secret| !is_placeholder(secret)).flat_map(spellings).collect()
}

/// `text` with no user and no password in its URLs. The user of `ssh://git@host` stays.
pub fn without_url_credentials(text: &str) -> Cow<'_, str> {
    URL_USER.replace_all(text, |url: &Captures| {
        let is_login_name = url[1].contains("ssh") && !url[2].contains(':');
        url[if is_login_name { 0 } else { 1 }].to_owned()
    })
}

/// A file of settings without its credentials, those in comments too.
pub fn without_credentials(text: &str) -> String {
    let text = without_url_credentials(text);
    let holds_one = |line: &str| settings(line).any(|(name, value)| is_credential(name, value));
    text.split_inclusive('\n').filter(|line| !holds_one(line)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_registrys_token_is_told_from_a_mirrors_path() {
        for (url, token) in [
            ("https://a.test/_/me/simple", "mAdeUp7kQz2XwRtb"),
            ("'sparse+https://a.test/priv/_'", "0a1b2c3d4e5f6a7b8c9d0a1b2c3d4e5f"),
            ("https://a.test/F/me/auth/_,direct", "0a1b2c3d-0000-4000-8000-0a1b2c3d4e5f"),
            ("https://me:_@a.test/index.git", "made-up-4711"),
        ] {
            assert_eq!(in_registry_urls(&url.replace('_', token)), [token.to_owned()].into());
        }
        let plain = "https://a.test/artifactory/api/pypi/MyTeamNpmProxyV2/python311-x86_64-remote/\
                     0a1b2c3d-0000-4000-8000-0a1b2c3d4e5f/PyPIRemoteMirror2024/auth/simple/\
                     ?rev=0a1b2c3d4e5f6a7b8c9d0a1b2c3d4e5f6a7b8c9d";
        assert_eq!(in_registry_urls(plain), BTreeSet::new());
    }

    #[test]
    fn a_secret_is_found_however_its_file_is_written() {
        for (text, secret) in [
            ("PAYMENT_SECRET=made-up-4711\r\n", "made-up-4711"),
            ("\u{feff}export DB_PASSWORD='p@ss word1' # prod", "p@ss word1"),
            ("SMTP_PASS = hunter2hunter2 # mail", "hunter2hunter2"),
            ("SECRET_KEY_BASE=\"correct horse battery\"", "correct horse battery"),
            ("STRIPE_KEY=sk_test_4711abcd", "sk_test_4711abcd"),
            ("SENTRY=9f8e7d6c5b4a39281706f5e4", "9f8e7d6c5b4a39281706f5e4"),
            ("DATABASE_URL=postgres://app:s3cr%40t-pw@db/app", "s3cr@t-pw"),
            ("db:\n  user: app\n  password: made-up-4711\n", "made-up-4711"),
            (r#"{"db":{"port":1,"clientSecret":"made-up-4711"}}"#, "made-up-4711"),
            ("DB=Server=db;Password=made-up-4711;Port=1", "made-up-4711"),
            ("//registry.test:8080/:_authToken=made-up-4711", "made-up-4711"),
            ("DB_PW=made-up-4711\t# old\n", "made-up-4711"),
            ("MAILPASS={made-up-4711", "{made-up-4711"),
            ("MYSQL_PASSWORD_APP=hunter2hunter2", "hunter2hunter2"),
            ("DB_PASS_REPLICA=BlueHorseBattery!", "BlueHorseBattery!"),
            ("DB_PASSWORD_BACKEND=Tr0ub4dor&3x", "Tr0ub4dor&3x"),
            ("JWT_SECRET_STORAGE=made-up-secret-4711", "made-up-secret-4711"),
            ("OPENAI_API_KEY_PERSONAL=sk-made-up-4711-abcd", "sk-made-up-4711-abcd"),
            ("AIRTABLE_KEY=keyQwErTyUiOpAsDf", "keyQwErTyUiOpAsDf"),
            ("REDIS_PASSWORD=kTmWqzRbvNp", "kTmWqzRbvNp"),
            ("API_KEY_PROD=made-up-4711", "made-up-4711"),
            ("PUBLIC_DB_PASSWORD=made-up-4711", "made-up-4711"),
            ("PASSWORD_FOR_ADMIN=made-up-secret-4711", "made-up-secret-4711"),
            ("DB=jdbc:mysql://db/app?password=made-up-4711&ssl=true", "made-up-4711"),
            ("DB_PASSWORD=${DB_PASSWORD:-made-up-4711}", "made-up-4711"),
            ("DSN=app:made-up-4711@tcp(db:3306)/app", "made-up-4711"),
            ("AUTH_HEADER=\"Bearer made-up-4711\"", "made-up-4711"),
            ("API_KEYS=made-up-4711,made-up-4712", "made-up-4712"),
            ("API_KEYS=made-up-4711:2025-01-01", "made-up-4711"),
            ("BASIC_AUTH=admin:made-up-4711", "made-up-4711"),
            ("DSN=\"host=db password=made-up-4711 dbname=app\"", "made-up-4711"),
            ("SMTP_PASSWORD=made-up-4711#mail", "made-up-4711"),
            ("KEY = os.environ.get(\"SECRET_KEY\", \"made-up-4711\")", "made-up-4711"),
            ("password: >-\n  made-up-4711\n", "made-up-4711"),
            ("openai: sk-a1B2c3D4e5f6G7h8I9j0K1", "sk-a1B2c3D4e5f6G7h8I9j0K1"),
            ("VAULT_SECRET_ID=made-up-secret-4711", "made-up-secret-4711"),
            ("MNEMONIC='alpha bravo charlie'", "alpha bravo charlie"),
            ("DB=postgres://app:made/up-4711@db/app", "made/up-4711"),
            ("'password' => 'made-up-4711',", "made-up-4711"),
            ("define( 'DB_PASSWORD', 'made-up-4711' );", "made-up-4711"),
            ("<server><password>made-up-4711</password></server>", "made-up-4711"),
            (r#"<add key="ApiKey" value="made-up-4711" />"#, "made-up-4711"),
            ("machine h.test\n  login me\n  password made-up-4711\n", "made-up-4711"),
            ("db.test:5432:*:app:made-up-4711\r\n", "made-up-4711"),
            ("9f8e7d6c5b4a39281706f5e4d3c2b1a0\n", "9f8e7d6c5b4a39281706f5e4d3c2b1a0"),
            (
                "-----BEGIN PRIVATE KEY-----\nbWFkZSB1cCBmb3IgYSB0ZXN0LCBhbmQgbm8ga2V5\n-----END",
                "bWFkZSB1cCBmb3IgYSB0ZXN0LCBhbmQgbm8ga2V5",
            ),
        ] {
            assert!(in_settings(text).iter().any(|found| found == secret), "{text}");
        }
    }

    #[test]
    fn ordinary_values_are_no_secrets() {
        let text = "NODE_ENV=development\nPASSWORD=development\nDB_PASSWORD=postgres\n\
            DATABASE_URL=postgres://postgres:postgres@localhost:5432/app_test\nTOKEN_TTL=86400000\n\
            MODEL=claude-sonnet-4-20250514\nCACHE_KEY=user-profile-page\nSSL_KEY=certs/dev-1.pem\n\
            TOKEN_URL=https://id.example.test/v2/token\nPUBLIC_KEY=pk_test_4711abcd\n\
            DATA=/tmp/a1B2c3D4e5/f6G7h8I9j0K1\nAPP_NAME=My Application 2\nSECRET_FILE=/run/secrets/app\n{\"key\": \"some-row-17\"}\n";
        assert_eq!(in_settings(text), [""; 0]);
        let text = "PASSWORD_HASHER=argon2id\nTIKTOKEN_ENCODING=cl100k_base\nDB_AUTH=scram-sha-256\n\
            SECRET_MANAGER_REGION=ap-southeast-2\nTOKEN_STORAGE=localStorage\nCACHE_KEY=myapp:v1\n\
            TOKEN_GRANT=client_credentials\nSORT_KEY=created_at_v2\nAPI_KEY=your-api-key-here\n\
            PASSWORD_RESET_FROM=no-reply2@example.test\nPRICE_ID=price_1Ab2Cd3Ef4Gh5Ij6Kl7Mn8Op\n\
            password: \"{{ vault_password }}\"\nDB_PASSWORD=${POSTGRES_PASSWORD_1}\n";
        assert_eq!(in_settings(text), [""; 0]);
        let text = "export GH_TOKEN=$GITHUB_TOKEN\nexport NPM_TOKEN=\"$(gh auth token)\"\n\
            DB=postgres://$DB_USER:$DB_PASSWORD@db/app\nADMIN_PASSWORD=password123\n\
            COIN_ADDRESS=0xA1b2C3d4E5f6A7b8C9d0A1b2C3d4E5f6A7b8C9d0\n# Bearer authentication\n\
            MNEMONIC='test test test junk'\nPKG=http://localhost:4873/packages/@acme/ui\n\
            private_key: |\n  -----BEGIN PRIVATE KEY-----\n";
        assert_eq!(in_settings(text), [""; 0]);
        let text = "DB=postgres://app_development:app_development@localhost/app_development\n\
            POSTGRES_PASSWORD=mysecretpassword\nJWT_SECRET=development-secret\n\
            S3_KEY=uploads/2024/data.csv\nSECRET_BACKEND=hashicorp-vault\nIDEMPOTENCY_KEY=orderRequestId\n\
            PASSWORD_RESET_SUBJECT='Reset your password'\nFIRST_PASS_MODEL=gpt-4o-mini\n\
            PASSWORD_RESET_TABLE=password_reset_tokens\nPASSWORD_RESET_SENDER=noreply@example.test\n\
            API_KEY_PARAM=subscription-key\nSESSION_KEY=myAppUserId\nOVERPASS_SERVER=api.example.test\n";
        assert_eq!(in_settings(text), [""; 0]);
    }

    #[test]
    fn the_words_of_a_comment_and_the_dates_in_a_list_are_no_secrets() {
        let text = "OPENAI_API_KEY= # only needed for gpt-4o-mini\nAPI_KEY= #gpt-4o-mini\n\
            # Token: get one at localhost:3000/settings\nAPI_KEYS=one:2025-01-01,two:2026-01-01\n";
        let known = crate::secrets::Secrets::from_iter(in_settings(text));
        let code = "gpt-4o-mini http://localhost:3000/settings 2025-01-01";
        assert_eq!(known.hide(code), code);
    }

    #[test]
    fn a_webhooks_address_is_its_secret() {
        let text =
            "HOOK=https://h.test/services/T1/a1B2c3D4e5f6G7h8I9j0K1\nAPI=https://h.test/v2/users";
        assert_eq!(in_addresses(text).collect::<Vec<_>>(), ["a1B2c3D4e5f6G7h8I9j0K1"]);
        assert_eq!(in_addresses(&text.replace("HOOK=", "webhook_url: ")).count(), 1);
        assert_eq!(in_addresses(&text.replace("HOOK=", "RPC_ADDRESS=")).count(), 1);
        assert_eq!(in_addresses(&text.replace("HOOK=", "download: ")).count(), 0);
    }

    #[test]
    fn registry_settings_keep_their_addresses() {
        for (text, kept) in [
            (
                "@a:registry=https://r.test/\n//r.test/:_authToken=x\n",
                "@a:registry=https://r.test/\n",
            ),
            ("; //r.test/:_password=x\nalways-auth=true\n_auth=x", "always-auth=true\n"),
            (
                "registry \"https://r.test\"\n\"//r.test/:_authToken\" \"x\"",
                "registry \"https://r.test\"\n",
            ),
            ("a:\n  npmAuthIdent: x\n  npmAuthToken: x\n  b: 1\n", "a:\n  b: 1\n"),
            ("index-url = https://me:p@ss@r.test/simple", "index-url = https://r.test/simple"),
            ("url = 'ssh://git@r.test/a'", "url = 'ssh://git@r.test/a'"),
        ] {
            assert_eq!(without_credentials(text), kept);
        }
    }
}
