//! The subschemas of a schema, and where its references lead.

use std::collections::HashMap;

use serde_json::Value;

/// A long name is repeated in the pointer of everything below it.
const MOST_POINTER_BYTES: usize = 8 << 20;

/// What a keyword applies its subschemas to.
#[derive(Clone, Copy, PartialEq)]
pub enum Applies {
    Itself,
    NamedMember,
    Members,
    Items,
    /// Definitions, which only a reference applies.
    Nothing,
}

pub struct Subschema<'a> {
    pub keyword: &'a str,
    pub name: Option<&'a str>,
    pub applies: Applies,
    pub schema: &'a Value,
    index: Option<usize>,
}

/// Those that the schema applies by itself.
pub fn subschemas(schema: &Value) -> impl Iterator<Item = Subschema<'_>> {
    inside(schema, false)
}

fn inside(schema: &Value, with_definitions: bool) -> impl Iterator<Item = Subschema<'_>> {
    schema.as_object().into_iter().flatten().flat_map(move |(keyword, value)| {
        let (applies, by_name) = match keyword.as_str() {
            "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" => (Applies::Itself, false),
            "dependentSchemas" | "dependencies" => (Applies::Itself, true),
            "properties" => (Applies::NamedMember, true),
            "patternProperties" => (Applies::Members, true),
            "additionalProperties" | "unevaluatedProperties" | "propertyNames" => (Applies::Members, false),
            "items" | "prefixItems" | "additionalItems" | "unevaluatedItems" | "contains" => (Applies::Items, false),
            "$defs" | "definitions" if with_definitions => (Applies::Nothing, true),
            _ => return Vec::new(),
        };
        let found = |name, index, schema| Subschema { keyword, name, index, applies, schema };
        match value {
            Value::Object(named) if by_name => named.iter().map(|(name, one)| found(Some(name), None, one)).collect(),
            Value::Array(listed) => listed.iter().enumerate().map(|(n, one)| found(None, Some(n), one)).collect(),
            one => vec![found(None, None, one)],
        }
    })
}

pub struct Document<'a> {
    pub root: &'a Value,
    /// Every subschema, with its JSON pointer.
    pub nodes: Vec<(String, &'a Value)>,
    anchors: HashMap<&'a str, &'a Value>,
    /// An inner `$id` changes what `#` means below it.
    has_inner_documents: bool,
    pointer_bytes: usize,
}

#[derive(PartialEq)]
pub enum Target<'a> {
    Found(&'a Value),
    Dangling,
    Elsewhere,
}

impl<'a> Document<'a> {
    /// `None` for a schema that is too large to index.
    pub fn new(root: &'a Value) -> Option<Self> {
        let mut document =
            Self { root, nodes: Vec::new(), anchors: HashMap::new(), has_inner_documents: false, pointer_bytes: 0 };
        document.add(String::new(), root).map(|()| document)
    }

    pub fn follow(&self, reference: &str) -> Option<&'a Value> {
        match self.resolve(reference) {
            Target::Found(schema) => Some(schema),
            _ => None,
        }
    }

    pub fn resolve(&self, reference: &str) -> Target<'a> {
        let Some(fragment) = reference.strip_prefix('#').filter(|_| !self.has_inner_documents) else {
            return Target::Elsewhere;
        };
        let found = self.anchors.get(fragment).copied().or_else(|| self.root.pointer(&percent_decoded(fragment)));
        found.or_else(|| self.root.pointer(fragment)).map_or(Target::Dangling, Target::Found)
    }

    fn add(&mut self, pointer: String, schema: &'a Value) -> Option<()> {
        self.pointer_bytes = Some(self.pointer_bytes + pointer.len()).filter(|bytes| *bytes <= MOST_POINTER_BYTES)?;
        let id = schema["$id"].as_str().or(schema["id"].as_str());
        let names =
            [schema["$anchor"].as_str(), schema["$dynamicAnchor"].as_str(), id.and_then(|id| id.strip_prefix('#'))];
        self.anchors.extend(names.into_iter().flatten().map(|name| (name, schema)));
        self.has_inner_documents |= !pointer.is_empty() && id.is_some_and(|id| !id.starts_with('#'));
        for inner in inside(schema, true) {
            let name = inner.name.map(|name| name.replace('~', "~0").replace('/', "~1"));
            let step =
                name.or(inner.index.map(|index| index.to_string())).map_or(String::new(), |step| format!("/{step}"));
            self.add(format!("{pointer}/{}{step}", inner.keyword), inner.schema)?;
        }
        self.nodes.push((pointer, schema));
        Some(())
    }
}

fn percent_decoded(fragment: &str) -> String {
    // The form decoder would also read these three, so they are shielded from it.
    let shielded = fragment.replace('+', "%2B").replace('&', "%26").replace('=', "%3D");
    url::form_urlencoded::parse(shielded.as_bytes()).map(|(text, _)| text).collect()
}
