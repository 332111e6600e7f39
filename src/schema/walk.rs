//! The subschemas that are written inside a schema.

use serde_json::{Map, Value};

use crate::transcript::mask::walk::member_pointer;

/// What a keyword applies its subschemas to.
#[derive(Clone, Copy, PartialEq)]
pub enum Applies {
    Itself,
    NamedMember,
    Members,
    Items,
    /// Such as definitions, which only a reference applies.
    Nothing,
}

pub struct Subschema<'a> {
    pub schema: &'a Value,
    pub applies: Applies,
    pub name: Option<&'a str>,
    pub keyword: &'a str,
    index: Option<usize>,
}

impl Subschema<'_> {
    /// Its JSON pointer, from the schema that holds it.
    pub fn pointer(&self) -> String {
        match (self.name, self.index) {
            (Some(name), _) => member_pointer(&format!("/{}", self.keyword), name),
            (_, Some(index)) => format!("/{}/{index}", self.keyword),
            _ => format!("/{}", self.keyword),
        }
    }
}

/// Those one level down.
pub fn subschemas(schema: &Value) -> Vec<Subschema<'_>> {
    let mut found = Vec::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let Some((applies, by_name)) = holds(keyword) else { continue };
        let inner = |name, index, schema| Subschema { schema, applies, name, keyword, index };
        match value {
            Value::Object(named) if by_name => found.extend(named.iter().map(|(n, one)| inner(Some(n), None, one))),
            Value::Array(listed) => found.extend(listed.iter().enumerate().map(|(n, one)| inner(None, Some(n), one))),
            one => found.push(inner(None, None, one)),
        }
    }
    found
}

/// Edits the keywords of a schema, and then those of each subschema that it is left with, at every depth.
pub fn edit_each(schema: &mut Value, edit: fn(&mut Map<String, Value>)) {
    let Value::Object(keywords) = schema else { return };
    edit(keywords);
    for (keyword, value) in keywords {
        let Some((_, by_name)) = holds(keyword) else { continue };
        let inner: Vec<_> = match value {
            Value::Array(listed) => listed.iter_mut().collect(),
            named if by_name => named.as_object_mut().into_iter().flat_map(Map::values_mut).collect(),
            one => vec![one],
        };
        for subschema in inner {
            edit_each(subschema, edit);
        }
    }
}

/// The entries of a keyword that holds a list. Empty if it is absent or holds something else.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The names in a schema's own `required`.
pub fn required(schema: &Value) -> impl Iterator<Item = &str> {
    list(&schema["required"]).iter().filter_map(Value::as_str)
}

/// For a keyword of any dialect that holds subschemas: what they apply to, and whether they have names.
fn holds(keyword: &str) -> Option<(Applies, bool)> {
    Some(match keyword {
        "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" => (Applies::Itself, false),
        "dependentSchemas" | "dependencies" => (Applies::Itself, true),
        "properties" => (Applies::NamedMember, true),
        "patternProperties" => (Applies::Members, true),
        "additionalProperties" | "unevaluatedProperties" | "propertyNames" => (Applies::Members, false),
        "items" | "prefixItems" | "additionalItems" | "unevaluatedItems" | "contains" => (Applies::Items, false),
        "$defs" | "definitions" => (Applies::Nothing, true),
        "contentSchema" => (Applies::Nothing, false),
        _ => return None,
    })
}
