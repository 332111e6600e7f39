//! Which dialect the TypeScript client reads a schema in.

use serde_json::Value;

/// A build of Ajv, the client's validator. SDK 1 uses the oldest for every schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Engine {
    Draft7,
    Draft2019,
    Draft2020,
}

impl Engine {
    /// The one that SDK 2 picks. `None` if it refuses the dialect.
    pub fn named_by(schema: &Value) -> Option<Self> {
        let Some(uri) = schema["$schema"].as_str() else { return Some(Self::Draft2020) };
        let address = uri.strip_prefix("https://").or_else(|| uri.strip_prefix("http://"))?;
        match address.strip_suffix('#').unwrap_or(address) {
            "json-schema.org/draft-06/schema" | "json-schema.org/draft-07/schema" => Some(Self::Draft7),
            "json-schema.org/draft/2019-09/schema" => Some(Self::Draft2019),
            "json-schema.org/draft/2020-12/schema" => Some(Self::Draft2020),
            _ => None,
        }
    }
}
