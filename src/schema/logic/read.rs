//! Turns a schema into a term. The keywords of every dialect are read, whatever `$schema` says.

use std::collections::HashMap;
use std::ptr;

use itertools::Itertools;
use serde_json::Value;

use super::keywords::{count, entries, kinds, own_demands, tuple};
use super::kinds::Kinds;
use super::term::{Node, Side, Term, Which};
use super::terms::Terms;
use crate::schema::resolve::{Document, Scope};
use crate::schema::walk::{list, required};

/// What lies deeper is read later, which bounds the stack.
const MOST_DEPTH: usize = 32;
/// How generators write a map with `patternProperties`.
const ANY_NAME: [&str; 3] = ["^(.*)$", "^.*$", ".*"];
const COUNTS: [(&str, Kinds, Side); 6] = [
    ("minLength", Kinds::STRING, Side::Least),
    ("maxLength", Kinds::STRING, Side::Most),
    ("minItems", Kinds::ARRAY, Side::Least),
    ("maxItems", Kinds::ARRAY, Side::Most),
    ("minProperties", Kinds::OBJECT, Side::Least),
    ("maxProperties", Kinds::OBJECT, Side::Most),
];

/// What becomes of `additionalProperties: false` and `unevaluatedProperties: false`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Closing {
    Kept,
    /// As by a client that ignores the members that it does not know. The term then allows more, and never less.
    Ignored,
}

/// How a subschema is reached, which can change what it means.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Way {
    pub closing: Closing,
    pub scope: Scope,
}

/// `None` if the schema is past the limit on work.
pub fn read(terms: &mut Terms, document: &Document, closing: Closing) -> Option<Term> {
    terms.allow_work(document.nodes.len());
    let mut reader = Reader { terms, document, known: HashMap::new(), waiting: Vec::new(), depth: 0 };
    let root = reader.schema(document.root, &Way { closing, scope: Scope::default() });
    while let Some((schema, way, link)) = reader.waiting.pop() {
        let meaning = reader.keywords(schema, &way);
        reader.terms.define(link, meaning);
    }
    (!terms.is_exhausted()).then_some(root)
}

pub(super) struct Reader<'r, 'a> {
    pub terms: &'r mut Terms,
    pub document: &'r Document<'a>,
    /// `None` while a schema is being read, until it is met inside itself and gets a link.
    known: HashMap<(*const Value, Way), Option<Term>>,
    waiting: Vec<(&'a Value, Way, Term)>,
    depth: usize,
}

impl Way {
    /// For a subschema that makes the whole refuse more when it allows more.
    pub fn strict(&self) -> Self {
        Self { closing: Closing::Kept, scope: self.scope.clone() }
    }
}

impl<'a> Reader<'_, 'a> {
    pub fn schema(&mut self, schema: &'a Value, way: &Way) -> Term {
        if !schema.is_object() || !self.terms.spend(1 + way.scope.size()) {
            return Term::ANYTHING.signed(schema != false);
        }
        let way = Way { closing: way.closing, scope: self.document.enter(&way.scope, schema) };
        let key = (ptr::from_ref(schema), way.clone());
        if let Some(known) = self.known.get_mut(&key) {
            return *known.get_or_insert_with(|| self.terms.link());
        }
        if self.depth == MOST_DEPTH {
            let link = self.terms.link();
            self.known.insert(key, Some(link));
            self.waiting.push((schema, way, link));
            return link;
        }
        self.known.insert(key.clone(), None);
        self.depth += 1;
        let term = self.keywords(schema, &way);
        self.depth -= 1;
        if let Some(Some(link)) = self.known.insert(key, Some(term)) {
            self.terms.define(link, term);
        }
        term
    }

    fn keywords(&mut self, schema: &'a Value, way: &Way) -> Term {
        let mut parts = own_demands(schema).into_iter().map(|node| self.terms.make(node)).collect_vec();
        parts.push(self.terms.of_type(kinds(schema)));
        parts.extend(schema["enum"].as_array().map(|values| self.terms.among(values)));
        parts.extend(schema.get("const").map(|value| self.terms.among([value])));
        for (keyword, kind, side) in COUNTS {
            parts.extend(count(&schema[keyword]).map(|limit| self.terms.count(kind, side, limit)));
        }
        self.members(schema, way, &mut parts);
        self.items(schema, way, &mut parts);
        self.references(schema, way, &mut parts);
        self.combinations(schema, way, &mut parts);
        parts.extend(self.unevaluated(schema, way));
        self.terms.all(parts)
    }

    fn members(&mut self, schema: &'a Value, way: &Way, parts: &mut Vec<Term>) {
        for (name, member) in entries(&schema["properties"]) {
            let value = self.schema(member, way);
            parts.push(self.terms.make(Node::Member(name.as_str().into(), value)));
        }
        parts.extend(required(schema).map(|name| self.terms.make(Node::Has(name.into()))));
        let mut named = Vec::new();
        for (pattern, member) in entries(&schema["patternProperties"]) {
            let (which, names) = if ANY_NAME.contains(&pattern.as_str()) {
                (Which::Others, Term::ANYTHING)
            } else {
                (Which::Matching, self.terms.make(Node::Pattern(pattern.clone())))
            };
            let then = self.schema(member, way);
            parts.push(self.terms.make(Node::Members { which, names, then }));
            named.push(names);
        }
        let then = self.other_members(&schema["additionalProperties"], way);
        if then != Term::ANYTHING && !named.contains(&Term::ANYTHING) {
            let names = entries(&schema["properties"]).map(|(name, _)| Value::from(name.as_str())).collect_vec();
            named.push(self.terms.among(&names));
            let names = !self.terms.any(named);
            parts.push(self.terms.make(Node::Members { which: Which::Others, names, then }));
        }
        let names = !self.schema(&schema["propertyNames"], way);
        if names != Term::NOTHING {
            parts.push(self.terms.make(Node::Members { which: Which::Misnamed, names, then: Term::NOTHING }));
        }
    }

    pub fn other_members(&mut self, schema: &'a Value, way: &Way) -> Term {
        let term = self.schema(schema, way);
        if term == Term::NOTHING && way.closing == Closing::Ignored { Term::ANYTHING } else { term }
    }

    fn items(&mut self, schema: &'a Value, way: &Way, parts: &mut Vec<Term>) {
        let (first, rest) = tuple(schema);
        for (position, item) in first.iter().enumerate() {
            let item = self.schema(item, way);
            parts.push(self.terms.make(Node::Item(position, item)));
        }
        let rest = self.schema(rest, way);
        parts.push(self.items_from(first.len(), rest));
        if let Some(item) = schema.get("contains") {
            let item = self.schema(item, &way.strict());
            let least = count(&schema["minContains"]).unwrap_or(1);
            parts.extend((least > 0).then(|| self.terms.make(Node::Contains { item, least })));
            if let Some(most) = count(&schema["maxContains"]) {
                let too_many = self.terms.make(Node::Contains { item, least: most.saturating_add(1) });
                let too_many = [self.terms.of_type(Kinds::ARRAY), too_many];
                parts.push(!self.terms.all(too_many));
            }
        }
    }

    pub fn items_from(&mut self, from: usize, then: Term) -> Term {
        match then {
            Term::ANYTHING => Term::ANYTHING,
            Term::NOTHING => self.terms.count(Kinds::ARRAY, Side::Most, from as u64),
            _ => self.terms.make(Node::Items { from, then }),
        }
    }

    fn references(&mut self, schema: &'a Value, way: &Way, parts: &mut Vec<Term>) {
        for (reference, referent) in self.document.references(schema, &way.scope) {
            parts.push(match referent {
                Some(referent) => self.schema(referent, way),
                None => self.terms.make(Node::Opaque { kinds: Kinds::ALL, keyword: "$ref", text: reference.into() }),
            });
        }
    }

    fn combinations(&mut self, schema: &'a Value, way: &Way, parts: &mut Vec<Term>) {
        parts.extend(list(&schema["allOf"]).iter().map(|part| self.schema(part, way)));
        if !list(&schema["anyOf"]).is_empty() {
            let options = self.options(schema, "anyOf", way);
            parts.push(self.union(options, false));
        }
        if !list(&schema["oneOf"]).is_empty() {
            let [options, strict] = [way, &way.strict()].map(|way| self.options(schema, "oneOf", way));
            if options == strict {
                parts.push(self.union(options, true));
            } else {
                let (some, one) = (self.terms.any(strict.clone()), self.union(strict, true));
                parts.extend([self.union(options, false), self.terms.rule(some, one)]);
            }
        }
        parts.extend(schema.get("not").map(|refused| !self.schema(refused, &way.strict())));
        if let Some(condition) = schema.get("if") {
            let when = self.schema(condition, &way.strict());
            for (when, keyword) in [(when, "then"), (!when, "else")] {
                let then = self.schema(&schema[keyword], way);
                parts.push(self.terms.rule(when, then));
            }
        }
        for keyword in ["dependentRequired", "dependentSchemas", "dependencies"] {
            for (name, demand) in entries(&schema[keyword]) {
                let names = list(demand).iter().filter_map(Value::as_str);
                let mut then = names.map(|name| self.terms.make(Node::Has(name.into()))).collect_vec();
                then.push(self.schema(demand, way));
                let (when, then) = (self.object_with(name), self.terms.all(then));
                parts.push(self.terms.rule(when, then));
            }
        }
    }

    pub fn object_with(&mut self, name: &str) -> Term {
        let parts = [self.terms.of_type(Kinds::OBJECT), self.terms.make(Node::Has(name.into()))];
        self.terms.all(parts)
    }

    /// A server that names a `discriminator` needs that member, even where each option gives it a default.
    fn options(&mut self, schema: &'a Value, keyword: &str, way: &Way) -> Vec<Term> {
        let tag = schema["discriminator"]["propertyName"].as_str().or(schema["discriminator"].as_str());
        let has_tag = tag.map(|name| self.terms.make(Node::Has(name.into())));
        let option = |option| {
            let option = self.schema(option, way);
            self.terms.all([option].into_iter().chain(has_tag))
        };
        list(&schema[keyword]).iter().map(option).filter(|option| *option != Term::NOTHING).collect()
    }

    fn union(&mut self, options: Vec<Term>, is_exclusive: bool) -> Term {
        let options = self.terms.with_listings_joined(options, is_exclusive);
        if is_exclusive && options.len() > 1 { self.terms.make(Node::One(options)) } else { self.terms.any(options) }
    }
}
