//! The meta-schemas that hosts hold an input schema to.

use jsonschema::Draft;
use serde::Deserialize;
use serde_json::Value;

use crate::schema::validate::{Verdict, against_meta_schema};

const DRAFT_2020: &str = "https://json-schema.org/draft/2020-12/schema";

#[derive(Clone, Copy, Debug, Deserialize)]
pub enum MetaSchema {
    /// Whatever the schema names.
    #[serde(rename = "draft-07")]
    Draft7,
    /// Unless the schema names anything else, even another spelling of that address.
    #[serde(rename = "2020-12")]
    Draft2020,
}

impl MetaSchema {
    /// The first place at which the schema falls short, and how. An absent schema is not judged.
    pub fn breach(self, schema: &Value) -> Option<String> {
        let named = &schema["$schema"];
        let draft = match self {
            Self::Draft7 => Draft::Draft7,
            Self::Draft2020 if named.is_null() || named.as_str()?.trim_end_matches('#') == DRAFT_2020 => {
                Draft::Draft202012
            }
            Self::Draft2020 => return None,
        };
        match against_meta_schema(schema, draft) {
            Verdict::Invalid(why) if !schema.is_null() => Some(why),
            _ => None,
        }
    }
}
