//! The host's two parsers, compiled from their own files so that wasmtime is not instrumented.
#![allow(unused, reason = "the files hold more than the parsers")]

#[path = "../../host/src/error.rs"]
mod error;
#[path = "../../host/src/policy/mod.rs"]
mod policy;
#[path = "../../host/src/text/mod.rs"]
mod text;

use deepwork_sdk::ids::Key;
use error::{Error, Result};

#[path = "../../host/src/des"]
pub mod des {
    pub mod ids;
    pub mod markers;
}

#[path = "../../host/src/seal"]
pub mod seal {
    mod keys;
    mod payload;

    /// Reads `bytes` as a payload, and as its contents, which a checksum would keep a fuzzer from.
    /// Whatever is accepted must survive being written again.
    pub fn open(bytes: &[u8]) {
        payload::unwrap(bytes);
        if let Some(sealed) = payload::Sealed::decode(bytes) {
            let written = sealed.encode().unwrap();
            assert_eq!(payload::Sealed::decode(&written).unwrap().encode().unwrap(), written);
        }
    }
}
