//! Ed25519 keys that show who sealed a build.

use std::fmt;
use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::str::FromStr;

use ed25519_dalek::{Signer, VerifyingKey};
use hex::FromHex;
use serde::{Serialize, Serializer};

use crate::{Error, Result, text};

/// A public key, then its signature.
pub(super) type Signature = [u8; 32 + 64];

pub(super) const UNSIGNED: Signature = [0; _];

/// Starts a key file, so that a public key is never taken for a secret one.
const SECRET_PREFIX: &str = "deepwork-secret-key:";

/// The secret half. Its file is never part of a build.
pub struct SigningKey(ed25519_dalek::SigningKey);

impl SigningKey {
    /// Makes a key and saves it in a new file that only its owner can read.
    pub fn create(file: &Path) -> Result<Self> {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(|error| anyhow::anyhow!("no randomness: {error}"))?;
        let opened = OpenOptions::new().write(true).create_new(true).mode(0o600).open(file);
        let mut out = opened.map_err(|error| {
            Error::Invalid(format!("cannot create {}: {error}; name a new file", file.display()))
        })?;
        writeln!(out, "{SECRET_PREFIX}{}", hex::encode(secret))?;
        Ok(Self(secret.into()))
    }

    /// Reads a key that [`Self::create`] saved.
    pub fn load(file: &Path) -> Result<Self> {
        let text = text::read_file(file, "signing key", 1 << 20)?;
        let secret = text.trim().strip_prefix(SECRET_PREFIX).map(<[u8; 32]>::from_hex);
        match secret {
            Some(Ok(secret)) => Ok(Self(secret.into())),
            _ => Err(Error::Invalid(format!(
                "{} is not a signing key; make one with `deepwork seal keygen FILE`",
                file.display()
            ))),
        }
    }

    /// The half to publish.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    pub(super) fn sign(&self, digest: &[u8]) -> Signature {
        let mut signature = UNSIGNED;
        signature[..32].copy_from_slice(self.public().0.as_bytes());
        signature[32..].copy_from_slice(&self.0.sign(digest).to_bytes());
        signature
    }
}

/// The public half, written as 64 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublicKey(VerifyingKey);

impl PublicKey {
    /// Whose signature it is, if it really signs `digest`.
    pub(super) fn of_signer(signature: &Signature, digest: &[u8]) -> Option<Self> {
        let (key, signature) = signature.split_first_chunk()?;
        let key = VerifyingKey::from_bytes(key).ok()?;
        key.verify_strict(digest, &signature.try_into().ok()?).ok()?;
        Some(Self(key))
    }
}

impl FromStr for PublicKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bytes = <[u8; 32]>::from_hex(text.trim()).ok();
        bytes.and_then(|bytes| VerifyingKey::from_bytes(&bytes).ok()).map(Self).ok_or_else(|| {
            Error::Invalid("expected the 64 digits that `deepwork seal keygen` printed".into())
        })
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&hex::encode(self.0.as_bytes()))
    }
}

impl Serialize for PublicKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
