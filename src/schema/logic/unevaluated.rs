//! Says `unevaluatedProperties` and `unevaluatedItems` with plainer terms.
//!
//! They bear on what no other subschema has spoken of. A subschema under `anyOf` or `if` counts only when the value
//! fits it, so each one comes with a condition.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::Value;

use super::keywords::{entries, tuple};
use super::kinds::Kinds;
use super::read::{Reader, Way};
use super::term::{Node, Term, Which};
use crate::schema::walk::list;

const MOST_SUBSCHEMAS: usize = 1000;
/// Each conditional pattern or `contains` doubles the term.
const MOST_DOUBLINGS: usize = 5;

/// A subschema about the same value, and when it counts.
struct Speaker<'a> {
    schema: &'a Value,
    when: Term,
    way: Way,
}

impl<'a> Reader<'_, 'a> {
    pub fn unevaluated(&mut self, schema: &'a Value, way: &Way) -> Vec<Term> {
        let mut parts = Vec::new();
        let others = [
            ("unevaluatedProperties", Kinds::OBJECT, self.other_members(&schema["unevaluatedProperties"], way)),
            ("unevaluatedItems", Kinds::ARRAY, self.schema(&schema["unevaluatedItems"], way)),
        ];
        for (keyword, kinds, then) in others.into_iter().filter(|(.., then)| *then != Term::ANYTHING) {
            let term = speakers(self, schema, way).and_then(|speakers| match kinds {
                Kinds::OBJECT => members(self, &speakers, then),
                _ => items(self, &speakers, then),
            });
            parts.push(term.unwrap_or_else(|| {
                // What the references bring in is part of its meaning, so the whole document stands for it.
                let text = self.document.root.to_string();
                self.terms.spend(text.len());
                self.terms.make(Node::Opaque { kinds, keyword, text })
            }));
        }
        parts
    }
}

/// The schema itself comes first.
fn speakers<'a>(reader: &mut Reader<'_, 'a>, schema: &'a Value, way: &Way) -> Option<Vec<Speaker<'a>>> {
    let mut found = vec![Speaker { schema, when: Term::ANYTHING, way: way.clone() }];
    let mut position = 0;
    while let Some(Speaker { schema, when, way }) = found.get(position) {
        let (schema, outer) = (*schema, *when);
        let way = Way { closing: way.closing, scope: reader.document.enter(&way.scope, schema) };
        let referents = reader.document.references(schema, &way.scope).into_iter().filter_map(|(_, referent)| referent);
        let mut inner = referents.chain(list(&schema["allOf"])).map(|part| (part, Term::ANYTHING)).collect_vec();
        for option in list(&schema["anyOf"]).iter().chain(list(&schema["oneOf"])) {
            inner.push((option, reader.schema(option, &way)));
        }
        if let Some(condition) = schema.get("if") {
            let holds = reader.schema(condition, &way.strict());
            inner.extend([(condition, holds), (&schema["then"], holds), (&schema["else"], !holds)]);
        }
        for (name, dependent) in entries(&schema["dependentSchemas"]) {
            inner.push((dependent, reader.object_with(name)));
        }
        for (schema, when) in inner {
            found.push(Speaker { schema, when: reader.terms.all([outer, when]), way: way.clone() });
        }
        if found.len() > MOST_SUBSCHEMAS || !reader.terms.spend(1) {
            return None;
        }
        position += 1;
    }
    Some(found)
}

fn members(reader: &mut Reader, speakers: &[Speaker], then: Term) -> Option<Term> {
    let terms = &mut *reader.terms;
    let (mut named, mut patterns, mut ways) = (BTreeMap::<_, Vec<_>>::new(), Vec::new(), Vec::new());
    for (position, &Speaker { schema, when, .. }) in speakers.iter().enumerate() {
        for (name, _) in entries(&schema["properties"]) {
            named.entry(name.as_str()).or_default().push(when);
        }
        for (pattern, _) in entries(&schema["patternProperties"]) {
            patterns.push((when, terms.make(Node::Pattern(pattern.clone()))));
        }
        if schema.get("additionalProperties").is_some()
            || (position > 0 && schema.get("unevaluatedProperties").is_some())
        {
            ways.push(when);
        }
    }
    let listed = terms.among(&named.keys().map(|name| Value::from(*name)).collect_vec());
    for (mut parts, matching) in choices(patterns)? {
        let names = !terms.any(matching.iter().copied().chain([listed]));
        parts.push(terms.make(Node::Members { which: Which::Others, names, then }));
        let unmatched = !terms.any(matching);
        for (name, conditions) in &named {
            let only = terms.among([&Value::from(*name)]);
            let (spoken, names) = (terms.any(conditions.iter().copied()), terms.all([only, unmatched]));
            let fits = terms.make(Node::Members { which: Which::Matching, names, then });
            parts.push(terms.rule(!spoken, fits));
        }
        ways.push(terms.all(parts));
    }
    Some(terms.any(ways))
}

fn items<'a>(reader: &mut Reader<'_, 'a>, speakers: &[Speaker<'a>], then: Term) -> Option<Term> {
    let (mut lengths, mut contained, mut ways) = (BTreeMap::<_, Vec<_>>::new(), Vec::new(), Vec::new());
    for (position, Speaker { schema, when, way }) in speakers.iter().enumerate() {
        let (first, rest) = tuple(schema);
        lengths.entry(first.len()).or_default().push(*when);
        if let Some(item) = schema.get("contains") {
            contained.push((*when, reader.schema(item, &way.strict())));
        }
        if !rest.is_null() || (position > 0 && schema.get("unevaluatedItems").is_some()) {
            ways.push(*when);
        }
    }
    let certain = lengths.iter().rev().find(|(_, conditions)| conditions.contains(&Term::ANYTHING));
    let certain = certain.map_or(0, |(length, _)| *length);
    for (parts, contained) in choices(contained)? {
        let then = reader.terms.any(contained.into_iter().chain([then]));
        for (&length, conditions) in lengths.range(certain..) {
            let further = [reader.terms.any(conditions.iter().copied()), reader.items_from(length, then)];
            ways.push(reader.terms.all(parts.iter().copied().chain(further)));
        }
    }
    Some(reader.terms.any(ways))
}

/// Each set of the conditions that may hold together, with the terms that then count.
fn choices(conditional: Vec<(Term, Term)>) -> Option<Vec<(Vec<Term>, Vec<Term>)>> {
    let (certain, uncertain): (Vec<_>, Vec<_>) = conditional.into_iter().partition(|(when, _)| *when == Term::ANYTHING);
    let with_certain = |chosen: Vec<_>| chosen.into_iter().chain(certain.iter().copied()).unzip();
    (uncertain.len() <= MOST_DOUBLINGS).then(|| uncertain.into_iter().powerset().map(with_certain).collect())
}
