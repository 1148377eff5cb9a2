//! Scoped JSON documents, with compare-and-set and a barrier.

use rusqlite::{Connection, OptionalExtension, params};
use serde::de::IgnoredAny;

use crate::policy::{Grant, Right};
use crate::store::Store;
use crate::{Error, Key, Result};

const DOCUMENT_LIMIT: usize = 16 << 20;
const NAME_LIMIT: usize = 500;

/// A stored value.
#[derive(Debug, PartialEq, Eq)]
pub struct Document {
    pub value: String,
    /// Counts its writes, from 1.
    pub version: u64,
}

/// The authority over one namespace of documents and those nested in it.
#[derive(Clone)]
pub struct Scope {
    store: Store,
    path: String,
    grant: Grant,
}

/// A checked write that another capability can make part of its own transaction.
#[derive(Clone, Debug)]
pub struct Write {
    scope: String,
    key: String,
    value: String,
}

impl Scope {
    /// The top scope of a run.
    pub fn of_run(store: Store, run: Key, grant: Grant) -> Self {
        Self { store, path: run.to_string(), grant }
    }

    /// The same scope in a child task's hands.
    pub fn narrow(&self, grant: &Grant) -> Self {
        Self { grant: grant.clone(), ..self.clone() }
    }

    pub fn child(&self, name: &str) -> Result<Self> {
        self.grant.require(Right::State)?;
        if name.is_empty() || name.contains('/') || self.path.len() + name.len() > NAME_LIMIT {
            return Err(Error::Invalid(format!(
                "a scope's name is not empty, has no `/`, and its path fits {NAME_LIMIT} bytes"
            )));
        }
        Ok(Self { path: format!("{}/{name}", self.path), ..self.clone() })
    }

    pub fn get(&self, key: &str) -> Result<Option<Document>> {
        self.grant.require(Right::State)?;
        self.store.read(|db| {
            let sql = "SELECT value, version FROM state WHERE scope = ? AND key = ?";
            let document = db.prepare_cached(sql)?.query_row([&self.path, key], |row| {
                Ok(Document { value: row.get(0)?, version: row.get::<_, u32>(1)?.into() })
            });
            Ok(document.optional()?)
        })
    }

    pub fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        self.grant.require(Right::State)?;
        self.store.read(|db| {
            let sql = "SELECT key FROM state WHERE scope = ? AND instr(key, ?) = 1 ORDER BY key";
            let mut query = db.prepare_cached(sql)?;
            let keys = query.query_map([&self.path, prefix], |row| row.get(0))?;
            Ok(keys.collect::<Result<_, _>>()?)
        })
    }

    pub fn put(&self, key: &str, value: String) -> Result<()> {
        let write = self.prepare(key, value)?;
        self.store.write(|db| write.apply(db).map(drop))
    }

    /// Writes only if the document is at version `expected`, where 0 is "absent".
    pub fn compare_and_set(&self, key: &str, expected: u64, value: String) -> Result<u64> {
        let write = self.prepare(key, value)?;
        self.store.write(|db| match write.apply(db)? - 1 {
            found if found == expected => Ok(found + 1),
            found => Err(Error::Conflict(format!("`{key}` is at version {found}, not {expected}"))),
        })
    }

    pub fn delete(&self, key: &str) -> Result<()> {
        self.grant.require(Right::State)?;
        let sql = "DELETE FROM state WHERE scope = ? AND key = ?";
        self.store.write(|db| Ok(db.execute(sql, [&self.path, key]).map(drop)?))
    }

    /// Waits until all `keys` exist or `give_up` ends, and returns those still missing.
    pub async fn barrier(
        &self,
        mut keys: Vec<String>,
        give_up: impl Future<Output = ()>,
    ) -> Result<Vec<String>> {
        let mut writes = self.store.writes();
        let mut give_up = std::pin::pin!(give_up);
        loop {
            let present = self.keys("")?;
            keys.retain(|key| present.binary_search(key).is_err());
            if keys.is_empty() {
                return Ok(keys);
            }
            tokio::select! {
                biased;
                () = &mut give_up => return Ok(keys),
                _ = writes.changed() => {}
            }
        }
    }

    /// Checks a write without making it.
    pub fn prepare(&self, key: &str, value: String) -> Result<Write> {
        self.grant.require(Right::State)?;
        if key.len() > NAME_LIMIT || value.len() > DOCUMENT_LIMIT {
            return Err(Error::Limit(format!(
                "a state key holds at most {NAME_LIMIT} bytes, and its document {} MB",
                DOCUMENT_LIMIT >> 20
            )));
        }
        serde_json::from_str::<IgnoredAny>(&value).map_err(|error| {
            Error::Invalid(format!("the value for `{key}` is not JSON: {error}"))
        })?;
        let value = self.store.secrets().hide_document(value);
        Ok(Write { scope: self.path.clone(), key: key.to_owned(), value })
    }
}

impl Write {
    /// Stores the document and returns its new version.
    pub(crate) fn apply(&self, db: &Connection) -> Result<u64> {
        let sql = "INSERT INTO state VALUES (?1, ?2, ?3, 1)
                   ON CONFLICT DO UPDATE SET value = ?3, version = version + 1 RETURNING version";
        let values = params![self.scope, self.key, self.value];
        Ok(db.prepare_cached(sql)?.query_row(values, |row| row.get::<_, u32>(0))?.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::Role;

    fn scope(folder: &tempfile::TempDir) -> Scope {
        Scope::of_run(Store::at(folder.path()), "KAN-1".parse().unwrap(), Role::Lead.into())
    }

    #[test]
    fn a_stale_write_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let scope = scope(&folder);
        assert_eq!(scope.compare_and_set("result", 0, "1".into()).unwrap(), 1);
        assert!(matches!(scope.compare_and_set("result", 0, "2".into()), Err(Error::Conflict(_))));
        assert_eq!(scope.get("result").unwrap(), Some(Document { value: "1".into(), version: 1 }));
    }

    #[test]
    fn scopes_do_not_reach_each_other() {
        let folder = tempfile::tempdir().unwrap();
        let (one, other) = (scope(&folder).child("a").unwrap(), scope(&folder).child("b").unwrap());
        one.put("secret", "1".into()).unwrap();
        assert_eq!(other.keys("").unwrap(), [""; 0]);
        assert_eq!(other.child("..").unwrap().child("a").unwrap().get("secret").unwrap(), None);
        assert!(other.child("../a").is_err());
        assert!(matches!(one.narrow(&Role::Verifier.into()).get("secret"), Err(Error::Denied(_))));
    }

    #[tokio::test]
    async fn a_barrier_wakes_on_the_last_write_or_names_what_is_missing() {
        let folder = tempfile::tempdir().unwrap();
        let scope = scope(&folder);
        let keys = vec!["a".to_owned(), "b".to_owned()];
        scope.put("a", "1".into()).unwrap();
        assert_eq!(scope.barrier(keys.clone(), async {}).await.unwrap(), ["b"]);
        let (missing, ()) = tokio::join!(scope.barrier(keys, std::future::pending()), async {
            scope.put("b", "1".into()).unwrap();
        });
        assert_eq!(missing.unwrap(), [""; 0]);
    }
}
