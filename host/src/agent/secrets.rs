//! The keys and tokens that agents were given, so that none is repeated.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::sync::lock;

/// Anything shorter is a placeholder for a local server, and would match ordinary words.
const SHORTEST: usize = 8;
/// Hiding `postgres` or `lm-studio` would spoil the cards and code that name them.
const SHORTEST_WITHOUT_A_DIGIT: usize = 12;

/// Clones share what they know.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Mutex<BTreeSet<String>>>);

impl Secrets {
    pub fn add(&self, secret: &str) {
        let has_digit = secret.contains(|letter: char| letter.is_ascii_digit());
        if secret.trim().len() >= if has_digit { SHORTEST } else { SHORTEST_WITHOUT_A_DIGIT } {
            lock(&self.0).insert(secret.trim().into());
        }
    }

    /// Adds `value` if its name says that it is a secret, and not an address or a model.
    pub fn add_named(&self, name: &str, value: &str) {
        let name = name.to_lowercase();
        let endings = ["key", "token", "secret", "password", "access", "refresh"];
        if endings.iter().any(|ending| name.ends_with(ending)) || name.contains("bearer") {
            self.add(value);
        }
    }

    /// Adds the secrets in a login or settings file.
    pub fn add_json(&self, json: &Value) {
        for (name, value) in json.as_object().into_iter().flatten() {
            match value {
                Value::String(text) => self.add_named(name, text),
                other => self.add_json(other),
            }
        }
    }

    pub fn hide(&self, text: &str) -> String {
        let secrets = lock(&self.0);
        // In reverse order, a secret goes before a shorter one that it begins with.
        secrets.iter().rev().fold(text.to_owned(), |text, secret| text.replace(secret, "[hidden]"))
    }

    pub fn hide_json(&self, json: &mut Value) {
        match json {
            Value::String(text) => *text = self.hide(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|item| self.hide_json(item)),
            _ => {}
        }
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
}
