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

/// Where a subschema stands.
#[derive(Clone, Copy, Default)]
pub struct Position<'a> {
    /// The keyword that holds it. Empty for the whole schema.
    pub keyword: &'a str,
    /// Its name under a keyword such as `properties`.
    pub name: Option<&'a str>,
    pub depth: usize,
}

/// The keywords whose subschemas a reader looks into. With none named, it looks into all.
#[derive(Clone, Copy, Default)]
pub struct Reader<'a>(pub &'a [String]);

impl Reader<'_> {
    /// The pointer of the first subschema that passes the test, the whole schema first.
    pub fn find(self, schema: &Value, mut test: impl FnMut(Position<'_>, &Value) -> bool) -> Option<String> {
        self.find_from(Position::default(), schema, &mut test)
    }

    pub fn visit(self, schema: &Value, mut visit: impl FnMut(&Value)) {
        self.find(schema, |_, subschema| {
            visit(subschema);
            false
        });
    }

    /// Edits a schema, and then each subschema that it is left with, at every depth.
    pub fn edit(self, schema: &mut Value, mut edit: impl FnMut(Position<'_>, &mut Value)) {
        self.edit_from(Position::default(), schema, &mut edit);
    }

    fn reads(self, keyword: &str) -> bool {
        self.0.is_empty() || self.0.iter().any(|read| read == keyword)
    }

    fn find_from(
        self,
        position: Position<'_>,
        schema: &Value,
        test: &mut dyn FnMut(Position<'_>, &Value) -> bool,
    ) -> Option<String> {
        if test(position, schema) {
            return Some(String::new());
        }
        subschemas(schema).iter().filter(|inner| self.reads(inner.keyword)).find_map(|inner| {
            let position = Position { keyword: inner.keyword, name: inner.name, depth: position.depth + 1 };
            self.find_from(position, inner.schema, test).map(|rest| inner.pointer() + &rest)
        })
    }

    fn edit_from(self, position: Position<'_>, schema: &mut Value, edit: &mut dyn FnMut(Position<'_>, &mut Value)) {
        edit(position, schema);
        for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
            let Some((_, by_name)) = holds(keyword).filter(|_| self.reads(keyword)) else { continue };
            let inner: Vec<_> = match (value, by_name) {
                (Value::Array(listed), _) => listed.iter_mut().map(|one| (None, one)).collect(),
                (Value::Object(named), true) => {
                    named.iter_mut().map(|(name, one)| (Some(name.as_str()), one)).collect()
                }
                (_, true) => Vec::new(),
                (one, false) => vec![(None, one)],
            };
            for (name, subschema) in inner {
                self.edit_from(Position { keyword, name, depth: position.depth + 1 }, subschema, edit);
            }
        }
    }
}

/// Edits the keywords of a schema, and then those of each subschema that it is left with, at every depth.
pub fn edit_each(schema: &mut Value, edit: fn(&mut Map<String, Value>)) {
    Reader::default().edit(schema, |_, subschema| {
        if let Value::Object(keywords) = subschema {
            edit(keywords);
        }
    });
}

/// The entries of a keyword that holds a list. Empty if it is absent or holds something else.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// What a schema's `type` names, whether it is one name or a list.
pub fn types(schema: &Value) -> &[Value] {
    match schema.get("type") {
        Some(Value::Array(names)) => names,
        one => one.map_or(&[], std::slice::from_ref),
    }
}

/// Whether it is one of the seven types of JSON Schema.
pub fn is_type_name(name: &Value) -> bool {
    matches!(name.as_str(), Some("array" | "boolean" | "integer" | "null" | "number" | "object" | "string"))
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
