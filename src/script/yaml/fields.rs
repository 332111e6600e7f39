//! The fields of a script's file, before they are checked.

use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_saphyr::Spanned;

pub const VERSION: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Document {
    #[serde(rename = "version")]
    _version: Option<u32>,
    pub name: Option<String>,
    #[serde(default)]
    pub vars: Pairs,
    #[serde(default)]
    pub masks: Vec<Spanned<Value>>,
    #[serde(default)]
    pub answers: Vec<Spanned<Value>>,
    pub snapshot: Option<bool>,
    pub tasks: Option<bool>,
    pub steps: Spanned<Vec<Spanned<StepFields>>>,
    #[serde(default)]
    pub cleanup: Vec<Spanned<StepFields>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StepFields {
    pub name: Option<String>,
    pub call: Option<String>,
    pub request: Option<String>,
    pub notify: Option<String>,
    pub raw: Option<Spanned<String>>,
    pub raw_base64: Option<Spanned<String>>,
    pub connect: Option<ConnectFields>,
    pub subscribe: Option<String>,
    pub unsubscribe: Option<String>,
    pub wait: Option<Spanned<Value>>,
    pub notification: Option<String>,
    pub arguments: Option<Pairs>,
    pub params: Option<Pairs>,
    pub progress: Option<bool>,
    pub reply: Option<bool>,
    #[serde(rename = "where")]
    pub conditions: Option<Pairs>,
    pub until: Option<Pairs>,
    pub every: Option<Spanned<Value>>,
    pub timeout: Option<Spanned<Value>>,
    pub within: Option<Spanned<Value>>,
    pub fails: Option<Spanned<Value>>,
    pub answers: Vec<Spanned<Value>>,
    pub capture: Pairs,
    pub expect: Pairs,
    pub masks: Vec<Spanned<Value>>,
    pub snapshot: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConnectFields {
    pub revision: Option<Spanned<String>>,
    pub capabilities: Option<serde_json::Map<String, Value>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MaskFields {
    pub path: Option<String>,
    pub pattern: Option<String>,
    #[serde(rename = "as")]
    pub name: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CaptureFields {
    pub path: String,
    pub pattern: Option<String>,
    #[serde(default)]
    pub optional: bool,
}

pub fn line_of<T>(spanned: &Spanned<T>) -> usize {
    spanned.referenced.line() as usize
}

/// A mapping in the order written, with the place of each key.
#[derive(Default)]
pub struct Pairs(pub Vec<(Spanned<String>, Value)>);

impl<'de> Deserialize<'de> for Pairs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Pairs {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("lines of the form `key: value`")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(pair) = map.next_entry()? {
            self.0.push(pair);
        }
        Ok(self)
    }
}
