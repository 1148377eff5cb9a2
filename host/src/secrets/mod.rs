//! The keys, tokens and passwords that a process may have read, so that none is repeated.
//!
//! `recognise` finds them, by the `names` of settings in the usual `formats`, and `files` says
//! where to look. [`Secrets`] hides them, and knows an earlier process's again by `fingerprint`.

mod files;
mod fingerprint;
mod formats;
mod names;
mod recognise;

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use aho_corasick::{AhoCorasick, Match};
use serde_json::Value;

use crate::sync::lock;
pub use files::{env_files, in_files};
pub use fingerprint::Fingerprint;
pub use formats::settings;
pub use names::names_token;
pub use recognise::{
    in_registry_urls, in_settings, in_url_paths, in_variable, is_credential, may_hold_credential,
    without_credentials, without_url_credentials,
};

/// What stands for a secret in text that people read.
const HIDDEN: &str = "[hidden]";
/// What stands for one in a file. No project has it, so the gate `secret` can look for it. It is
/// in two halves for the sake of the project that this file belongs to.
pub const REMOVED: &str = concat!("[secret removed", " by deepwork]");

/// Clones share what they know.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    values: BTreeSet<String>,
    /// Those that only an earlier process knew. Each becomes a value when it is first seen.
    sought: BTreeSet<Fingerprint>,
    /// Those that are not recalled, whatever an earlier process took them for.
    public: BTreeSet<Fingerprint>,
    /// Built when it is first needed after a change.
    finder: Option<Arc<Finder>>,
}

struct Finder {
    automaton: AhoCorasick,
    values: Vec<String>,
}

impl Secrets {
    /// Adds a value that is known to be a credential, unless it is a placeholder.
    pub fn add(&self, secret: &str) {
        let secret = secret.trim();
        if !recognise::is_distinctive(secret) {
            return;
        }
        let quoted = Value::from(secret).to_string();
        let mut known = lock(&self.0);
        for spelling in [secret, &quoted[1..quoted.len() - 1]] {
            if known.values.insert(spelling.to_owned()) {
                known.sought.remove(&Fingerprint::of(spelling));
                known.finder = None;
            }
        }
    }

    /// Adds what is secret in a variable or a setting, which may be nothing.
    pub fn add_named(&self, name: &str, value: &str) {
        recognise::in_variable(name, value).iter().for_each(|secret| self.add(secret));
        recognise::in_addresses(&format!("{name}={value}")).for_each(|secret| self.add(&secret));
    }

    /// Adds the secrets in an agent's login or settings.
    pub fn add_json(&self, json: &Value) {
        for (name, value) in json.as_object().into_iter().flatten() {
            match value {
                Value::String(text) if names_token(name) => self.add(text),
                other => self.add_json(other),
            }
        }
    }

    /// Those that hold one of `parts`. [`Self::find`] gives only the start of a secret, if that is
    /// one too.
    pub fn holding(&self, parts: &BTreeSet<String>) -> Self {
        let known = lock(&self.0);
        known.values.iter().filter(|value| parts.iter().any(|part| value.contains(part))).collect()
    }

    /// What a later process needs to [`Self::recall`] them.
    pub fn fingerprints(&self) -> BTreeSet<Fingerprint> {
        let known = lock(&self.0);
        known.values.iter().map(|it| Fingerprint::of(it)).chain(known.sought.clone()).collect()
    }

    pub fn recall(&self, earlier: &BTreeSet<Fingerprint>) {
        let settled = &self.fingerprints() | &lock(&self.0).public;
        lock(&self.0).sought.extend(earlier.difference(&settled));
    }

    /// Keeps a value that the user has committed from being recalled.
    pub fn add_public(&self, value: &str) {
        lock(&self.0).public.insert(Fingerprint::of(value));
    }

    pub fn is_empty(&self) -> bool {
        let known = lock(&self.0);
        known.values.is_empty() && known.sought.is_empty()
    }

    /// `text` for people to read.
    pub fn hide(&self, text: &str) -> String {
        self.replace_text(text, HIDDEN)
    }

    pub fn hide_bytes(&self, bytes: &[u8]) -> Vec<u8> {
        self.replace(bytes, HIDDEN)
    }

    pub fn hide_json(&self, json: &mut Value) {
        self.replace_in_json(json, HIDDEN);
    }

    /// Like [`Self::hide`], for text that must remain JSON.
    pub fn hide_document(&self, document: String) -> String {
        let has_any = !self.places(document.as_bytes()).is_empty();
        let Some(mut json) = has_any.then(|| serde_json::from_str(&document).ok()).flatten() else {
            return document;
        };
        self.hide_json(&mut json);
        json.to_string()
    }

    /// A file's content, with [`REMOVED`] for each secret.
    pub fn remove(&self, content: &[u8]) -> Vec<u8> {
        self.replace(content, REMOVED)
    }

    pub fn remove_in_text(&self, text: &str) -> String {
        self.replace_text(text, REMOVED)
    }

    /// Like [`Self::remove`], for a document whose strings may become files.
    pub fn remove_in_json(&self, json: &mut Value) {
        self.replace_in_json(json, REMOVED);
    }

    /// The place and value of each secret in a stream of any length.
    pub fn find(&self, mut stream: impl Read) -> io::Result<Vec<(u64, String)>> {
        let mut read = Vec::new();
        if !lock(&self.0).sought.is_empty() {
            stream.read_to_end(&mut read)?;
        }
        let Some(finder) = self.finder(&read) else { return Ok(Vec::new()) };
        let found = finder.automaton.stream_find_iter(read.as_slice().chain(stream));
        let locate = |it: Match| (it.start() as u64, finder.values[it.pattern()].clone());
        found.map(|it| it.map(locate)).collect()
    }

    fn replace_in_json(&self, json: &mut Value, mark: &str) {
        match json {
            Value::String(text) => *text = self.replace_text(text, mark),
            Value::Array(items) => items.iter_mut().for_each(|it| self.replace_in_json(it, mark)),
            Value::Object(fields) => {
                fields.values_mut().for_each(|item| self.replace_in_json(item, mark));
                let renamed = |(name, item): (String, _)| (self.replace_text(&name, mark), item);
                *fields = std::mem::take(fields).into_iter().map(renamed).collect();
            }
            _ => {}
        }
    }

    pub fn replace_text(&self, text: &str, mark: &str) -> String {
        String::from_utf8_lossy(&self.replace(text.as_bytes(), mark)).into_owned()
    }

    fn replace(&self, bytes: &[u8], mark: &str) -> Vec<u8> {
        let (mut replaced, mut done) = (Vec::with_capacity(bytes.len()), 0);
        for place in self.places(bytes) {
            if place.start >= done {
                replaced.extend(&bytes[done..place.start]);
                replaced.extend(mark.as_bytes());
            }
            done = done.max(place.end);
        }
        replaced.extend(&bytes[done..]);
        replaced
    }

    /// Sorted by their starts. One secret may overlap another.
    fn places(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let Some(finder) = self.finder(bytes) else { return Vec::new() };
        let mut places: Vec<_> =
            finder.automaton.find_overlapping_iter(bytes).map(|found| found.range()).collect();
        places.sort_by_key(|place| place.start);
        places
    }

    /// It also finds the recalled secrets that `text` has.
    fn finder(&self, text: &[u8]) -> Option<Arc<Finder>> {
        let sought = lock(&self.0).sought.clone();
        fingerprint::find(&sought, text).into_iter().for_each(|secret| self.add(secret));
        let mut known = lock(&self.0);
        if known.finder.is_none() && !known.values.is_empty() {
            let values = Vec::from_iter(known.values.iter().cloned());
            let automaton = AhoCorasick::new(&values).expect("it holds 2 GB of values");
            known.finder = Some(Arc::new(Finder { automaton, values }));
        }
        known.finder.clone()
    }
}

impl<S: AsRef<str>> FromIterator<S> for Secrets {
    fn from_iter<I: IntoIterator<Item = S>>(values: I) -> Self {
        let secrets = Self::default();
        values.into_iter().for_each(|value| secrets.add(value.as_ref()));
        secrets
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Secrets").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_is_named_a_secret_is_hidden() {
        let secrets = Secrets::default();
        secrets.add_named("BASE_URL", "http://localhost");
        secrets.add_named("LOCAL_KEY", "lm-studio");
        secrets.add_json(&json!({ "oauth": { "accessToken": "token-001", "plan": "enterprise" } }));
        secrets.add("token-001-longer");
        let mut said =
            json!({ "a": ["http://localhost lm-studio enterprise token-001-longer token-001"] });
        secrets.hide_json(&mut said);
        assert_eq!(said["a"][0], "http://localhost lm-studio enterprise [hidden] [hidden]");
    }

    #[test]
    fn a_document_stays_json_whatever_its_secrets_are_made_of() {
        let secrets = Secrets::from_iter(["quote\"d-4711", "123456789012"]);
        let document = json!({ "is quote\"d-4711": [123_456_789_012_u64, "123456789012"] });
        let hidden = secrets.hide_document(document.to_string());
        assert_eq!(hidden, r#"{"is [hidden]":[123456789012,"[hidden]"]}"#);
    }
}
