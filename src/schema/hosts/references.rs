//! The kinds of `$ref` that some hosts cannot follow.

use std::collections::HashSet;
use std::ptr;

use serde_json::Value;

use crate::schema::resolve::{Document, Node, Target};
use crate::schema::walk::{Applies, list};

/// The pointer of a subschema that refers to another document.
pub fn external_reference(schema: &Value) -> Option<String> {
    Document::new(schema).nodes.into_iter().find(is_external).map(|node| node.pointer)
}

/// The pointer of a subschema that its own references lead back to.
pub fn recursive_reference(schema: &Value) -> Option<String> {
    let document = Document::new(schema);
    let (mut on_the_way, mut done) = (HashSet::new(), HashSet::new());
    // Each subschema is pushed once to be entered, and once more to be left.
    let mut stack = vec![(schema, false)];
    while let Some((subschema, is_leaving)) = stack.pop() {
        let address = ptr::from_ref(subschema);
        if is_leaving {
            on_the_way.remove(&address);
        } else if on_the_way.contains(&address) {
            return Some(document.pointer(subschema).to_owned());
        } else if let Some(node) = document.node(subschema).filter(|_| done.insert(address)) {
            on_the_way.insert(address);
            stack.push((subschema, true));
            let inner = node.applied.iter().map(|inner| inner.schema).chain(node.referent());
            stack.extend(inner.map(|inner| (inner, false)));
        }
    }
    None
}

/// The pointer of a subschema that refers to another document, if some part of the value is held to it.
pub fn reaches_external_reference(schema: &Value, value: &Value) -> Option<String> {
    let document = Document::new(schema);
    document.nodes.iter().find(|node| is_external(node))?;
    let mut seen = HashSet::new();
    let mut waiting = vec![(schema, value)];
    while let Some((subschema, part)) = waiting.pop() {
        let Some(node) = document.node(subschema) else { continue };
        if is_external(node) {
            return Some(node.pointer.clone());
        }
        // One part for each subschema keeps the work in proportion to the schema.
        if !seen.insert(ptr::from_ref(subschema)) {
            continue;
        }
        waiting.extend(node.referent().map(|referent| (referent, part)));
        for inner in &node.applied {
            let held = match (inner.applies, inner.name) {
                (Applies::Itself, _) => Some(part),
                (Applies::NamedMember, Some(name)) => part.get(name),
                (Applies::Items, _) => list(part).first(),
                _ => None,
            };
            waiting.extend(held.map(|held| (inner.schema, held)));
        }
    }
    None
}

fn is_external(node: &Node<'_>) -> bool {
    matches!(node.target, Some(Target::Elsewhere))
        && node.schema["$ref"].as_str().is_some_and(|to| !to.starts_with('#'))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::schema::tests::chain;

    #[test]
    fn a_definition_that_is_used_twice_is_not_recursive() {
        assert_eq!(recursive_reference(&chain(5000, |next| json!({"allOf": [next, next]}))), None);
        let tree = json!({"items": {"$ref": "#/$defs/T"}, "$defs": {"T": {"items": {"$ref": "#/$defs/T"}}}});
        assert_eq!(recursive_reference(&tree).as_deref(), Some("/$defs/T"));
    }

    #[test]
    fn another_document_is_needed_only_for_a_member_that_is_there() {
        let schema = json!({"properties": {"a": {"items": {"$ref": "https://example.test/a.json"}}}});
        assert_eq!(reaches_external_reference(&schema, &json!({"a": [], "b": 1})), None);
        assert_eq!(reaches_external_reference(&schema, &json!({"a": [1]})).as_deref(), Some("/properties/a/items"));
    }
}
