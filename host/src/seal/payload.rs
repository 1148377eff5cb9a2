//! The bytes that sealing appends to the host.
//!
//! ```text
//! contents   manifest length (u64, little-endian), manifest (JSON), each component's wasm
//! signature  public key and Ed25519 signature, or zeros
//! checksum   SHA-256 of the two parts above
//! ```

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::keys::Signature;
use crate::Result;
use crate::policy::{Policy, Role};

/// What a sealed build holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Sealed {
    /// The most that it allows.
    pub policy: Policy,
    /// The only components that it loads, beside the built-in ones.
    pub components: Vec<SealedComponent>,
}

/// A component in a sealed build.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SealedComponent {
    /// Its world.
    pub role: Role,
    /// Whether it is a verifier beside the built-in one, not a replacement.
    pub added_check: bool,
    /// What reports call it.
    pub name: String,
    /// The settings that it is given.
    pub settings: serde_json::Value,
    #[serde(skip)]
    pub wasm: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    /// As TOML, so that it is read back under the same checks as any policy.
    policy: String,
    /// Each with the length of its wasm.
    components: Vec<(SealedComponent, usize)>,
}

impl Sealed {
    pub(super) fn encode(&self) -> Result<Vec<u8>> {
        let components = self.components.iter().map(|c| (c.clone(), c.wasm.len())).collect();
        let manifest =
            serde_json::to_vec(&Manifest { policy: self.policy.to_toml()?, components })?;
        let mut bytes = (manifest.len() as u64).to_le_bytes().to_vec();
        bytes.extend(manifest);
        for component in &self.components {
            bytes.extend_from_slice(&component.wasm);
        }
        Ok(bytes)
    }

    pub(super) fn decode(contents: &[u8]) -> Option<Self> {
        let (length, rest) = contents.split_first_chunk()?;
        let (manifest, mut rest) =
            rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
        let manifest: Manifest = serde_json::from_slice(manifest).ok()?;
        let mut components = Vec::new();
        for (component, length) in manifest.components {
            let wasm = rest.split_off(..length)?.to_vec();
            components.push(SealedComponent { wasm, ..component });
        }
        let policy = Policy::parse(&manifest.policy, "of the seal").ok()?;
        rest.is_empty().then_some(Self { policy, components })
    }
}

/// Adds the signature and the checksum to encoded contents.
pub(super) fn wrap(mut contents: Vec<u8>, signature: &Signature) -> Vec<u8> {
    contents.extend_from_slice(signature);
    let checksum = Sha256::digest(&contents);
    contents.extend(checksum);
    contents
}

/// The contents and the signature, if the checksum holds.
pub(super) fn unwrap(payload: &[u8]) -> Option<(&[u8], &Signature)> {
    let (body, checksum) = payload.split_last_chunk::<32>()?;
    (Sha256::digest(body)[..] == checksum[..]).then_some(body)?.split_last_chunk()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::RngSeed;

    use super::super::keys::UNSIGNED;
    use super::*;

    fn sealed() -> impl Strategy<Value = Sealed> {
        let component = (select(Role::ALL), any::<bool>(), any::<String>(), any::<Vec<u8>>())
            .prop_map(|(role, added_check, name, wasm)| {
                let settings = serde_json::json!({ "word": name });
                SealedComponent { role, added_check, name, settings, wasm }
            });
        let components = prop::collection::vec(component, 0..4);
        (select(Policy::PROFILES), r"\w+", components).prop_map(
            |((profile, _), variable, components)| {
                let mut policy = Policy::profile(profile).unwrap().spelt_out();
                policy.process.env.push(variable);
                Sealed { policy, components }
            },
        )
    }

    fn open(payload: &[u8]) -> Option<Sealed> {
        Sealed::decode(unwrap(payload)?.0)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::with_cases(128)
        })]

        #[test]
        fn what_is_sealed_comes_back(sealed in sealed()) {
            prop_assert_eq!(open(&wrap(sealed.encode().unwrap(), &UNSIGNED)), Some(sealed));
        }

        #[test]
        fn any_damage_is_noticed(sealed in sealed(), at: Index, flip in 1..=255u8) {
            let mut payload = wrap(sealed.encode().unwrap(), &UNSIGNED);
            let at = at.index(payload.len());
            prop_assert_eq!(open(&payload[..at]), None);
            prop_assert_eq!(open(&[payload.as_slice(), &[flip]].concat()), None);
            payload[at] ^= flip;
            prop_assert_eq!(open(&payload), None);
        }

        #[test]
        fn cut_contents_are_refused_even_with_a_good_checksum(sealed in sealed(), at: Index) {
            let mut contents = sealed.encode().unwrap();
            contents.truncate(at.index(contents.len()));
            prop_assert_eq!(open(&wrap(contents, &UNSIGNED)), None);
        }
    }
}
