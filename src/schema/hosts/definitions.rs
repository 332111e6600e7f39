//! Takes out the definitions that nothing refers to by name.

use std::collections::HashSet;

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use crate::schema::walk::Reader;

const TABLES: [&str; 2] = ["$defs", "definitions"];

/// A table, and a name in it.
type Definition = (&'static str, String);

/// Outside the definitions, only the references that `reader` comes upon count.
pub fn prune_definitions(schema: &mut Value, reader: Reader<'_>) {
    let Some(root) = schema.as_object_mut() else { return };
    let mut tables = Map::new();
    for table in TABLES {
        if let Some(definitions) = root.get_mut(table) {
            tables.insert(table.into(), definitions.take());
        }
    }
    let mut waiting = Vec::new();
    reader.visit(schema, |subschema| waiting.extend(named_by(subschema)));
    let mut used = HashSet::new();
    while let Some((table, name)) = waiting.pop() {
        let definition = tables.get(table).and_then(|definitions| definitions.get(&name));
        if let (Some(definition), true) = (definition, used.insert((table, name))) {
            Reader::default().visit(definition, |subschema| waiting.extend(named_by(subschema)));
        }
    }
    let Some(root) = schema.as_object_mut() else { return };
    for table in TABLES {
        let Some(Value::Object(mut definitions)) = tables.shift_remove(table) else {
            root.shift_remove(table);
            continue;
        };
        definitions.retain(|name, _| used.contains(&(table, name.clone())));
        if definitions.is_empty() {
            root.shift_remove(table);
        } else {
            root[table] = definitions.into();
        }
    }
}

/// The definition that a subschema's `$ref` leads to, or into.
fn named_by(subschema: &Value) -> Option<Definition> {
    let pointer = percent_decode_str(subschema["$ref"].as_str()?).decode_utf8_lossy();
    let mut steps = pointer.strip_prefix("#/")?.split('/');
    let (table, name) = (steps.next()?, steps.next()?);
    Some((TABLES.into_iter().find(|known| *known == table)?, name.replace("~1", "/").replace("~0", "~")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_definition_stays_if_the_root_leads_to_it() {
        let reference = |name: &str| json!({"$ref": format!("#/$defs/{name}")});
        let definitions = json!({"a b": reference("C/items"), "C": {"items": reference("C")}, "D": reference("D")});
        let mut schema = json!({"$defs": definitions, "definitions": {"C": {}}, "not": reference("a%20b")});

        prune_definitions(&mut schema, Reader::default());
        assert_eq!(Vec::from_iter(schema["$defs"].as_object().unwrap().keys()), ["a b", "C"]);
        assert_eq!(schema.get("definitions"), None);

        prune_definitions(&mut schema, Reader(&["properties".into()]));
        assert_eq!(schema, json!({"not": reference("a%20b")}));
    }
}
