//! Where the references of a schema lead: by JSON pointer, by anchor or by `$id`.
//!
//! The validator's own registry does not serve here. It refuses a whole schema over one remote reference
//! or malformed `$id`, it reads one dialect at a time, and it sets no limit on its work.

use std::collections::{BTreeMap, HashMap};
use std::ptr;
use std::rc::Rc;

use foldhash::fast::RandomState;
use jsonschema::uri;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::walk::{Applies, Subschema, subschemas};

/// For all pointers and URIs together, since a long name or `$id` is repeated in everything below it.
const MOST_ADDRESS_BYTES: usize = 8 << 20;

/// A schema with each of its references resolved. A subschema is known by its place in memory, not by its content.
pub struct Document<'a> {
    pub(super) root: &'a Value,
    /// Every subschema, and whatever else a reference leads to.
    pub(super) nodes: Vec<Node<'a>>,
    positions: HashMap<*const Value, usize, RandomState>,
    /// The URI and the root of each resource: the whole schema, and every subschema that has an `$id`.
    resources: Vec<(String, &'a Value)>,
    resources_by_uri: HashMap<String, usize>,
    /// By resource and name.
    anchors: HashMap<(usize, &'a str), &'a Value>,
    /// By resource: the name and the schema of each `$dynamicAnchor`. A `$recursiveAnchor` has an empty name.
    dynamic_anchors: HashMap<usize, Vec<(&'a str, &'a Value)>>,
    id_keyword: &'static str,
    address_bytes: usize,
}

pub(super) struct Node<'a> {
    pub schema: &'a Value,
    /// Not to be relied on if the document [is too large](Document::is_too_large).
    pub pointer: String,
    /// Its subschemas, apart from definitions.
    pub applied: Vec<Subschema<'a>>,
    /// Where its `$ref` leads, if it has one.
    pub target: Option<Target<'a>>,
    /// Its `$dynamicRef` or `$recursiveRef`, and where that would lead as a `$ref`.
    dynamic: Option<(&'a str, Target<'a>)>,
    resource: usize,
}

/// The dynamic anchors on the way to a subschema: for each name, the node of the outermost.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Scope(Rc<BTreeMap<String, usize>>);

#[derive(Clone, Copy)]
pub(super) enum Target<'a> {
    Found(&'a Value),
    /// Certainly nowhere.
    Dangling,
    /// Perhaps into another document.
    Elsewhere,
}

impl<'a> Document<'a> {
    pub fn new(root: &'a Value) -> Self {
        // In later drafts `id` is an annotation, which some generators write on every definition.
        let is_draft_4 = root["$schema"].as_str().is_some_and(|dialect| dialect.contains("draft-04"));
        let mut document = Self {
            root,
            nodes: Vec::new(),
            positions: HashMap::default(),
            resources: vec![(String::new(), root)],
            resources_by_uri: HashMap::new(),
            anchors: HashMap::new(),
            dynamic_anchors: HashMap::new(),
            id_keyword: if is_draft_4 { "id" } else { "$id" },
            address_bytes: 0,
        };
        document.add(String::new(), root, 0);
        // The list grows when a reference leads under a keyword that we do not know, such as `components`.
        let mut position = 0;
        while let Some(&Node { schema, resource, .. }) = document.nodes.get(position) {
            if let Some(reference) = schema["$ref"].as_str() {
                document.nodes[position].target = Some(document.resolve(reference, resource));
            }
            if let Some(reference) = schema["$dynamicRef"].as_str().or(schema["$recursiveRef"].as_str()) {
                document.nodes[position].dynamic = Some((reference, document.resolve(reference, resource)));
            }
            position += 1;
        }
        document
    }

    /// What the `$ref` of one of its subschemas leads to.
    pub(super) fn referent(&self, schema: &Value) -> Option<&'a Value> {
        self.node(schema)?.referent()
    }

    /// Each reference of a subschema, dynamic ones too, with what it leads to.
    pub(super) fn references(&self, schema: &'a Value, scope: &Scope) -> Vec<(&'a str, Option<&'a Value>)> {
        let mut found = Vec::from_iter(schema["$ref"].as_str().map(|reference| (reference, self.referent(schema))));
        match self.node(schema).and_then(|node| node.dynamic) {
            Some((reference, Target::Found(nearest))) => {
                let name = dynamic_anchor(nearest).filter(|name| *name == split(reference).1);
                let outermost = name.and_then(|name| scope.0.get(name)).map(|position| self.nodes[*position].schema);
                found.push((reference, outermost.or(Some(nearest))));
            }
            Some((reference, _)) => found.push((reference, None)),
            None => {}
        }
        found
    }

    /// The scope inside a subschema.
    pub(super) fn enter(&self, outer: &Scope, schema: &Value) -> Scope {
        let mut scope = outer.clone();
        let anchors = self.node(schema).and_then(|node| self.dynamic_anchors.get(&node.resource));
        for &(name, anchored) in anchors.into_iter().flatten() {
            if !scope.0.contains_key(name) {
                Rc::make_mut(&mut scope.0).insert(name.to_owned(), self.positions[&ptr::from_ref(anchored)]);
            }
        }
        scope
    }

    pub(super) fn node(&self, schema: &Value) -> Option<&Node<'a>> {
        self.nodes.get(*self.positions.get(&ptr::from_ref(schema))?)
    }

    pub(super) fn pointer(&self, schema: &Value) -> &str {
        self.node(schema).map_or("", |node| &node.pointer)
    }

    /// Past the limit, pointers are not kept and URIs are taken as they are written.
    pub(super) fn is_too_large(&self) -> bool {
        self.address_bytes > MOST_ADDRESS_BYTES
    }

    fn add(&mut self, pointer: String, schema: &'a Value, mut resource: usize) {
        self.address_bytes += pointer.len();
        if self.node(schema).is_some() {
            return;
        }
        let (address, _) = split(schema[self.id_keyword].as_str().unwrap_or_default());
        if !address.is_empty() {
            let uri = self.absolute(address, resource);
            resource = self.resources.len();
            self.resources_by_uri.insert(uri.clone(), resource);
            self.resources.push((uri, schema));
        }
        // Up to draft 7, an anchor is the fragment of an id.
        let old_anchor = schema["$id"].as_str().or(schema["id"].as_str()).map(|id| split(id).1);
        for name in [schema["$anchor"].as_str(), schema["$dynamicAnchor"].as_str(), old_anchor].into_iter().flatten() {
            self.anchors.insert((resource, name), schema);
        }
        if let Some(name) = dynamic_anchor(schema) {
            self.dynamic_anchors.entry(resource).or_default().push((name, schema));
        }
        let mut applied = subschemas(schema);
        for inner in &applied {
            self.add(self.extend_pointer(&pointer, &inner.pointer()), inner.schema, resource);
        }
        applied.retain(|inner| inner.applies != Applies::Nothing);
        self.positions.insert(schema, self.nodes.len());
        self.nodes.push(Node { schema, pointer, applied, target: None, dynamic: None, resource });
    }

    fn resolve(&mut self, reference: &str, resource: usize) -> Target<'a> {
        let (address, fragment) = split(reference);
        if !address.is_empty() {
            let uri = self.absolute(address, resource);
            let named = self.resources_by_uri.get(&uri).copied();
            return named.and_then(|named| self.find(fragment, named)).map_or(Target::Elsewhere, Target::Found);
        }
        // Below an inner `$id`, `#` means that subschema. Some generators still mean the whole schema by it.
        let whole = self.node(self.root).map_or(0, |root| root.resource);
        match self.find(fragment, resource).or_else(|| self.find(fragment, whole)) {
            Some(schema) => Target::Found(schema),
            // The dialects disagree on which inner `$id`s count.
            None if self.resources.len() > whole + 1 => Target::Elsewhere,
            None => Target::Dangling,
        }
    }

    fn find(&mut self, fragment: &str, resource: usize) -> Option<&'a Value> {
        let root = self.resources[resource].1;
        // Some generators leave a `%` in a name as it is.
        for spelling in [&*percent_decode_str(fragment).decode_utf8_lossy(), fragment] {
            if let Some(schema) = root.pointer(spelling) {
                self.add(self.extend_pointer(self.pointer(root), spelling), schema, resource);
                return Some(schema);
            }
            if let Some(&schema) = self.anchors.get(&(resource, spelling)) {
                self.address_bytes += self.pointer(schema).len();
                return Some(schema);
            }
        }
        None
    }

    fn extend_pointer(&self, pointer: &str, rest: &str) -> String {
        if self.is_too_large() { String::new() } else { [pointer, rest].concat() }
    }

    /// An address that is no URI, such as the name of a type, stays as it is.
    fn absolute(&mut self, address: &str, resource: usize) -> String {
        let base = &self.resources[resource].0;
        self.address_bytes = self.address_bytes.saturating_add(base.len());
        if !self.is_too_large()
            && let Ok(base) = uri::from_str(base)
            && let Ok(joined) = uri::resolve_against(&base.borrow(), address)
        {
            return joined.into_string();
        }
        address.to_owned()
    }
}

impl<'a> Node<'a> {
    pub fn referent(&self) -> Option<&'a Value> {
        match self.target {
            Some(Target::Found(schema)) => Some(schema),
            _ => None,
        }
    }
}

impl Scope {
    pub fn size(&self) -> usize {
        self.0.len()
    }
}

fn dynamic_anchor(schema: &Value) -> Option<&str> {
    schema["$dynamicAnchor"].as_str().or((schema["$recursiveAnchor"] == true).then_some(""))
}

/// What stands before the `#`, and the fragment.
fn split(uri: &str) -> (&str, &str) {
    uri.split_once('#').unwrap_or((uri, ""))
}
