//! Reads a schema as if what its `$ref` and `allOf` bring in were written in its place.

use std::collections::{BTreeSet, VecDeque};
use std::ptr;

use itertools::Itertools;
use serde_json::Value;

use super::resolve::Document;
use super::walk::{list, required};
use crate::jsonrpc::number;

/// Many subschemas may refer to one long chain, so each follows it only this far.
const MOST_PARTS: usize = 100;

pub struct Merged<'a> {
    document: &'a Document<'a>,
    /// A value must pass all of these. The outermost comes first.
    pub(super) parts: Vec<&'a Value>,
}

impl<'a> Merged<'a> {
    pub fn root(document: &'a Document<'a>) -> Self {
        Self { document, parts: reach(document, [document.root], &["allOf"]) }
    }

    /// Whether there is no schema at all, as for a property that is not declared.
    pub fn is_absent(&self) -> bool {
        self.parts.is_empty()
    }

    /// The keyword's value in each part that has it.
    pub fn values(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.parts.iter().filter_map(move |part| part.get(keyword))
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.values(keyword).next().is_some()
    }

    /// Whether the keyword's subschema is `false`.
    pub fn forbids(&self, keyword: &str) -> bool {
        self.values(keyword).any(|schema| schema == false)
    }

    pub fn property(&self, name: &str) -> Self {
        self.merge(self.values("properties").filter_map(|properties| properties.get(name)))
    }

    /// In the order in which they are written.
    pub fn property_names(&self) -> Vec<&'a str> {
        self.values("properties").filter_map(Value::as_object).flatten().map(|(name, _)| &**name).unique().collect()
    }

    pub fn required(&self) -> BTreeSet<&'a str> {
        self.parts.iter().flat_map(|part| required(part)).collect()
    }

    /// The types that it names or shows by listed values, in any of its alternatives. Empty if it does not say.
    pub fn types(&self) -> Vec<&'a str> {
        let mut types = Vec::new();
        for schema in self.with_alternatives().parts {
            let entries = |keyword| list(&schema[keyword]).iter().take(MOST_PARTS);
            types.extend(entries("type").chain(schema.get("type")).filter_map(Value::as_str));
            for value in entries("enum").chain(schema.get("const")) {
                types.push(type_name(value));
            }
        }
        types.into_iter().unique().collect()
    }

    /// As [`Self::types`], for the items of an array.
    pub fn item_types(&self) -> Vec<&'a str> {
        self.items().types()
    }

    /// The items of an array, in any of its alternatives.
    pub fn items(&self) -> Self {
        self.merge(self.with_alternatives().values("items"))
    }

    /// Other subschemas of the same document, taken together.
    pub(super) fn merge(&self, schemas: impl IntoIterator<Item = &'a Value>) -> Self {
        Self { document: self.document, parts: reach(self.document, schemas, &["allOf"]) }
    }

    /// With the parts of every `anyOf` and `oneOf` too, of which a value need pass only some.
    pub fn with_alternatives(&self) -> Self {
        let parts = reach(self.document, self.parts.iter().copied(), &["anyOf", "oneOf", "allOf"]);
        Self { document: self.document, parts }
    }
}

/// The narrowest `type` that a value has.
pub fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(written) if number::is_integer(written) => "integer",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// The schemas and what they lead to by references and by these keywords, each once, the nearest first.
fn reach<'a>(
    document: &Document<'a>,
    schemas: impl IntoIterator<Item = &'a Value>,
    keywords: &[&str],
) -> Vec<&'a Value> {
    let mut found: Vec<&Value> = Vec::new();
    let mut waiting = VecDeque::from_iter(schemas);
    while found.len() < MOST_PARTS
        && let Some(schema) = waiting.pop_front()
    {
        if !found.iter().any(|known| ptr::eq(*known, schema)) {
            found.push(schema);
            waiting.extend(keywords.iter().flat_map(|keyword| list(&schema[keyword]).iter().take(MOST_PARTS)));
            waiting.extend(document.referent(schema));
        }
    }
    found
}
