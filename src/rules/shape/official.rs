//! Holds our shapes to the official JSON Schemas: both must give one verdict on every sample.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::value::Index;
use serde_json::{Value, json};

use super::Part;
use crate::mcp::Revision;
use crate::schema::list;

#[test]
#[ignore = "needs the official schemas and examples"]
fn shapes_agree_with_the_shared_official_schemas() {
    let schemas = Revision::ALL.map(Official::open);
    // Each revision also meets the messages of the others, which finds members dated wrongly.
    let mut samples: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for official in &schemas {
        for (message, schema) in official.messages() {
            samples.entry(message).or_default().extend(official.instances(&schema).iter().map(Value::to_string));
        }
    }
    let (mut valid, mut invalid, mut disagreements) = (0, 0, BTreeMap::new());
    for official in &schemas {
        let messages = official.messages();
        let ours = super::definitions(official.revision).keys().filter(|name| name.contains(' '));
        assert_eq!(ours.collect::<BTreeSet<_>>(), messages.keys().filter(|name| name.contains(' ')).collect());
        for (message, schema) in &messages {
            let validator = official.validator(schema);
            let own = official.instances(schema);
            assert!(own.iter().all(|value| validator.is_valid(value)), "{} {message}", official.revision);
            let others = samples[message].iter().map(|text| serde_json::from_str(text).unwrap());
            let mutated = own.iter().flat_map(mutations);
            for value in others.chain(mutated) {
                let faults = super::named(official.revision, message, &value);
                // In the official schemas `format` is an annotation, so base64 goes unchecked.
                let passes = faults.iter().all(|fault| fault.part == Part::Base64);
                *(if passes { &mut valid } else { &mut invalid }) += 1;
                if passes != validator.is_valid(&value) {
                    let theirs =
                        validator.validate(&value).err().map(|error| format!("{} {error}", error.instance_path()));
                    disagreements.entry((official.revision, message.clone())).or_insert((faults, theirs));
                }
            }
        }
    }
    assert!(disagreements.is_empty(), "{disagreements:#?}");
    assert!(valid > 10_000 && invalid > 10_000, "{valid} valid, {invalid} invalid");
}

#[test]
#[ignore = "needs the official schemas and examples"]
fn shapes_accept_the_shared_official_examples() {
    let official = Official::open(Revision::V2026_07_28);
    let messages = official.messages();
    let mut compared = 0;
    for line in read("examples-2026-07-28.ndjson").lines() {
        let example: Value = serde_json::from_str(line).unwrap();
        let (name, value) = (example["type"].as_str().unwrap(), &example["value"]);
        let (name, value) = name.strip_suffix("Response").map_or((name, value), |name| (name, &value["result"]));
        let cases = match value["method"].as_str() {
            Some(method) => vec![(format!("params {method}"), value.get("params").cloned().unwrap_or(json!({})))],
            None => {
                let of_this_type = messages.iter().filter(|(_, schema)| **schema == official.reference(name));
                of_this_type.map(|(message, _)| (message.clone(), value.clone())).collect()
            }
        };
        for (message, value) in cases {
            let validator = official.validator(&messages[&message]);
            let passes = |value: &Value| {
                super::named(official.revision, &message, value).iter().all(|fault| fault.part == Part::Base64)
            };
            // This one example lacks the caching hints that its own revision demands.
            assert_eq!(passes(&value), example["name"] != "read-resource-result-response", "{line}");
            for mutated in mutations(&value) {
                assert_eq!(passes(&mutated), validator.is_valid(&mutated), "{message} {mutated}");
            }
            compared += 1;
        }
    }
    assert!(compared > 60, "only {compared} examples are whole params or results");
}

struct Official {
    revision: Revision,
    root: Value,
    section: &'static str,
}

impl Official {
    fn open(revision: Revision) -> Self {
        let root: Value = serde_json::from_str(&read(&format!("schema/{revision}.json"))).unwrap();
        let section = if root.get("$defs").is_some() { "$defs" } else { "definitions" };
        let mut official = Self { revision, root, section };
        official.follow_typescript();
        official
    }

    /// The known differences. `schema.ts` is the source of truth, and the JSON is generated from it.
    fn follow_typescript(&mut self) {
        let definitions = self.root[self.section].as_object_mut().unwrap();
        // The generator turns `number` into `integer`. The prose agrees only for ids, tokens and `ttlMs`.
        for (name, definition) in definitions.iter_mut() {
            if !matches!(name.as_str(), "RequestId" | "ProgressToken") {
                allow_fractions(definition);
            }
        }
        // It drops null from `JSONValue`.
        definitions.insert("JSONValue".into(), json!({}));
        // Tasks are outside our shapes.
        for (name, definition) in definitions.iter_mut() {
            let Some(members) = definition.get_mut("properties").and_then(Value::as_object_mut) else { continue };
            members.shift_remove("task");
            if name.ends_with("Capabilities") && members.contains_key("tasks") {
                members["tasks"] = json!({"type": "object"});
            }
        }
        // In the older files a message's own `params` hides the `_meta` that every message inherits.
        for base in ["Request", "Notification"] {
            let Some(meta) = definitions[base].pointer("/properties/params/properties/_meta").cloned() else {
                continue;
            };
            for (_, definition) in definitions.iter_mut().filter(|(name, _)| name.ends_with(base)) {
                if let Some(members) = definition.pointer_mut("/properties/params/properties") {
                    members["_meta"] = meta.clone();
                }
            }
        }
    }

    /// The schema of each message, under the name that our notation gives it.
    fn messages(&self) -> BTreeMap<String, Value> {
        let definitions = self.root[self.section].as_object().unwrap();
        let mut messages = BTreeMap::new();
        for (name, definition) in definitions {
            let Some(method) = definition["properties"]["method"]["const"].as_str() else { continue };
            if method.contains("tasks/") {
                continue;
            }
            messages.insert(format!("params {method}"), definition["properties"]["params"].clone());
            if let Some(stem) = name.strip_suffix("Request") {
                let own = Some(format!("{stem}Result")).filter(|name| definitions.contains_key(name));
                messages.insert(format!("result {method}"), self.reference(own.as_deref().unwrap_or("Result")));
            }
        }
        if definitions.contains_key("InputRequiredResult") {
            // The rules judge each input request as the params of its own method.
            let mut waiting = definitions["InputRequiredResult"].clone();
            waiting["properties"]["inputRequests"] = json!({"type": "object"});
            messages.insert("InputRequired".into(), waiting);
        }
        messages
    }

    fn reference(&self, name: &str) -> Value {
        json!({"$ref": format!("#/{}/{name}", self.section)})
    }

    fn validator(&self, schema: &Value) -> jsonschema::Validator {
        let mut root = self.root.clone();
        root["allOf"] = json!([schema]);
        jsonschema::options().should_validate_formats(false).build(&root).unwrap()
    }

    /// Valid values that between them hold every member and take every alternative.
    fn instances(&self, schema: &Value) -> Vec<Value> {
        if let Some(pointer) = schema["$ref"].as_str() {
            return self.instances(self.root.pointer(&pointer[1..]).unwrap());
        }
        if let Some(alternatives) = schema["anyOf"].as_array() {
            return alternatives.iter().flat_map(|alternative| self.instances(alternative)).collect();
        }
        if let Some(fixed) = schema["enum"].as_array().cloned().or(schema.get("const").map(|one| vec![one.clone()])) {
            return fixed;
        }
        let types = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), |types| types);
        let of_type = |name: &Value| match name.as_str() {
            Some("object") => self.objects(schema),
            Some("array") => self.instances(&schema["items"]).into_iter().map(|item| json!([item])).collect(),
            Some("integer" | "number") => vec![json!(1)],
            Some("boolean") => vec![json!(true)],
            _ => vec![json!("text")],
        };
        types.iter().flat_map(of_type).collect()
    }

    fn objects(&self, schema: &Value) -> Vec<Value> {
        let declared = schema["properties"].as_object().into_iter().flatten().map(|(name, schema)| (&name[..], schema));
        let further = schema.get("additionalProperties").filter(|schema| schema.is_object());
        let members: Vec<_> = declared
            .chain(further.map(|schema| ("further", schema)))
            .map(|(name, schema)| (name, self.instances(schema)))
            .collect();
        let most = members.iter().map(|(_, values)| values.len()).max().unwrap_or(1);
        let nth = |n: usize| members.iter().map(move |(name, values)| (*name, values[n % values.len()].clone()));
        (0..most).map(|n| nth(n).collect()).collect()
    }
}

fn allow_fractions(schema: &mut Value) {
    match schema {
        Value::String(name) if name == "integer" => *name = "number".into(),
        Value::Array(items) => items.iter_mut().for_each(allow_fractions),
        Value::Object(members) => {
            for (_, member) in members.iter_mut().filter(|(name, _)| !matches!(name.as_str(), "ttlMs" | "enum")) {
                allow_fractions(member);
            }
        }
        _ => {}
    }
}

/// Every value that differs from this one by one member removed or one value replaced.
fn mutations(value: &Value) -> Vec<Value> {
    let mut all = vec![json!(null), json!(true), json!(-1), json!(0.5), json!(2), json!("odd"), json!([]), json!({})];
    for (index, item) in list(value).iter().enumerate() {
        all.extend(mutations(item).into_iter().map(|mutated| replaced(value, index, mutated)));
    }
    for (name, member) in value.as_object().into_iter().flatten() {
        all.extend(mutations(member).into_iter().map(|mutated| replaced(value, name, mutated)));
        let mut without = value.clone();
        without.as_object_mut().unwrap().shift_remove(name);
        all.push(without);
    }
    all
}

fn replaced(value: &Value, place: impl Index, replacement: Value) -> Value {
    let mut changed = value.clone();
    changed[place] = replacement;
    changed
}

fn read(file: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/spec").join(file)).unwrap()
}
