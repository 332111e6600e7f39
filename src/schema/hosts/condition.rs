//! A schema of our own, which says what some JSON must look like for a limit to apply.

use std::sync::OnceLock;

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{Draft, Validator};
use serde::Deserialize;
use serde_json::Value;

use crate::jsonrpc::number::within_floats;
use crate::schema::validate::{brief, explain, options, place};

#[derive(Debug, Deserialize)]
#[serde(transparent)]
pub struct Condition {
    schema: Value,
    /// Most runs never need most conditions.
    #[serde(skip)]
    validator: OnceLock<Validator>,
}

impl Condition {
    pub fn holds(&self, value: &Value) -> bool {
        self.validator().is_valid(&within_floats(value))
    }

    /// The first place at which the value falls short, and how.
    pub fn breach(&self, value: &Value) -> Option<String> {
        let value = within_floats(value);
        let error = self.validator().validate(&value).err()?;
        Some(match error.kind() {
            // The validator's words for these would quote our condition.
            Kind::Not { .. } | Kind::FalseSchema | Kind::AnyOf { .. } | Kind::Contains => {
                format!("{}: {} is not accepted", place(&error), brief(error.instance()))
            }
            _ => explain(&error),
        })
    }

    fn validator(&self) -> &Validator {
        self.validator.get_or_init(|| options(Draft::Draft7).build(&self.schema).expect("a valid condition"))
    }
}
