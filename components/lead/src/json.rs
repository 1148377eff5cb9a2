//! JSON text, with as little code as can be.

use deepwork_sdk::Result;
use serde::Serialize;

/// Answers need the serializer for values anyway. One for text would be compiled for each type
/// again, and the component has a limit on its size.
pub fn text(document: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_value(document)?.to_string())
}
