//! A schema of our own, which says what some JSON must look like for a limit to apply.

use std::sync::OnceLock;

use jsonschema::{Draft, Validator};
use serde::Deserialize;
use serde_json::Value;

use crate::schema::validate::{explain, options};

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
        self.validator().is_valid(value)
    }

    /// The first place at which the value falls short, and how.
    pub fn breach(&self, value: &Value) -> Option<String> {
        self.validator().validate(value).err().map(|error| explain(&error))
    }

    fn validator(&self) -> &Validator {
        self.validator.get_or_init(|| options(Draft::Draft7).build(&self.schema).expect("a valid condition"))
    }
}
