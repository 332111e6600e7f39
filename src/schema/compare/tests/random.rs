//! Random schemas, edits and values. They draw on few names and numbers, so that they often meet.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::schema::resolve::{Document, Node};
use crate::schema::walk::{list, required};

const NAMES: [&str; 5] = ["a", "b", "c", "kind", "x1"];
const TYPES: [&str; 7] = ["string", "integer", "number", "boolean", "null", "array", "object"];
const PATTERNS: [&str; 6] = ["^a", "^[a-c]+$", r"\d", "^x", "b$", "^.{2}$"];
const TEXTS: [&str; 11] = ["", "a", "b", "ab", "abc", "x1", "7", "kind", "abcab", "2030-01-31", "a@example.com"];
const NUMBERS: [&str; 12] = ["-2", "-1", "-0.5", "0", "0.5", "1", "1.5", "2", "3", "4", "6", "2.25"];
const DEFINITIONS: [&str; 2] = ["#/$defs/A", "#/$defs/B"];

pub struct Random(pub Rng);

impl Random {
    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.0.usize(..options.len())].clone()
    }

    fn some<T>(&mut self, least: usize, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.0.usize(least..=most)).map(|_| make(self)).collect()
    }

    fn names(&mut self) -> Vec<&'static str> {
        let count = self.0.usize(1..=2);
        self.0.choose_multiple(NAMES, count)
    }

    fn number(&mut self) -> Value {
        self.pick(&NUMBERS).parse().unwrap()
    }

    /// A tool's schema, with two definitions that may refer to each other.
    pub fn document(&mut self) -> Value {
        // In a large schema, an edit of a rare keyword seldom decides whether a value fits.
        if self.0.u8(..3) > 0 {
            let name = self.pick(&["string", "integer", "number", "array", "array", "object", "object"]);
            let mut only = self.of_type(name, 1, false);
            self.add_keyword(&mut only, name, 0);
            return json!({"type": "object", "properties": {"a": only}, "required": ["a"], "$defs": {"A": {}, "B": {}}});
        }
        let mut root = self.of_type("object", 2, false);
        if self.0.u8(..3) == 0 {
            self.add_logic(&mut root, 2, false);
        }
        root["$defs"] = json!({"A": self.schema(2, false), "B": self.of_type("object", 1, false)});
        root
    }

    /// Only a part of the value may be a reference, since a schema that is its own option means nothing.
    fn schema(&mut self, depth: u8, may_refer: bool) -> Value {
        let mut schema = match self.0.u8(..20) {
            0 => return self.0.bool().into(),
            1..=3 if may_refer => json!({"$ref": self.pick(&["#", DEFINITIONS[0], DEFINITIONS[1]])}),
            4 => json!({"const": self.value(1)}),
            5 | 6 => json!({"enum": self.some(1, 3, |random| random.value(0))}),
            7 | 8 => json!({}),
            9 if depth > 0 => return self.tagged_union(depth - 1),
            _ => {
                let name = self.pick(&TYPES[..if depth == 0 { 5 } else { 7 }]);
                self.of_type(name, depth, true)
            }
        };
        if depth > 0 && (schema == json!({}) || self.0.u8(..6) == 0) {
            self.add_logic(&mut schema, depth, may_refer);
        }
        schema
    }

    fn tagged_union(&mut self, depth: u8) -> Value {
        let option = |tag| {
            let properties = json!({"kind": {"const": tag}, self.pick(&NAMES[..3]): self.schema(depth, true)});
            json!({"type": "object", "properties": properties, "required": ["kind"]})
        };
        let options = ["a", "b", "ab"].map(option);
        json!({self.pick(&["anyOf", "oneOf"]): options})
    }

    fn of_type(&mut self, name: &str, depth: u8, may_vary: bool) -> Value {
        let mut schema = match self.0.u8(..8) {
            0 if may_vary => json!({}),
            1 if may_vary && name != "null" => json!({"type": [name, "null"]}),
            _ => json!({"type": name}),
        };
        if name == "object" {
            let members = self.some(0, 3, |random| (random.pick(&NAMES), random.schema(depth.saturating_sub(1), true)));
            schema["properties"] = members.into_iter().collect();
        }
        for _ in 0..self.0.u8(..3) {
            self.add_keyword(&mut schema, name, depth.saturating_sub(1));
        }
        schema
    }

    fn add_keyword(&mut self, schema: &mut Value, of_type: &str, depth: u8) {
        let keywords: &[_] = match of_type {
            "string" => &["minLength", "maxLength", "pattern", "format"],
            "integer" | "number" => &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"],
            "array" => &[
                "items",
                "items",
                "items",
                "prefixItems",
                "minItems",
                "maxItems",
                "uniqueItems",
                "contains",
                "minContains",
                "maxContains",
                "unevaluatedItems",
            ],
            "object" => &[
                "required",
                "required",
                "required",
                "additionalProperties",
                "additionalProperties",
                "patternProperties",
                "propertyNames",
                "minProperties",
                "maxProperties",
                "dependentRequired",
                "unevaluatedProperties",
            ],
            _ => return,
        };
        let keyword = self.pick(keywords);
        schema[keyword] = match keyword {
            "pattern" => self.pick(&PATTERNS).into(),
            "format" => self.pick(&["date", "email"]).into(),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => self.number(),
            "multipleOf" => self.pick(&[json!(0.5), json!(1), json!(2), json!(3)]),
            "uniqueItems" => self.0.bool().into(),
            "prefixItems" => self.some(1, 2, |random| random.schema(depth, true)).into(),
            "required" => self.names().into(),
            "patternProperties" => json!({self.pick(&PATTERNS): self.schema(depth, true)}),
            "propertyNames" => self.of_type("string", 0, true),
            "dependentRequired" => json!({self.pick(&NAMES): self.names()}),
            "additionalProperties" | "unevaluatedProperties" | "unevaluatedItems" if self.0.bool() => false.into(),
            _ if keyword.starts_with("min") || keyword.starts_with("max") => self.0.u8(..4).into(),
            _ => self.schema(depth, true),
        };
    }

    fn add_logic(&mut self, schema: &mut Value, depth: u8, may_refer: bool) {
        let is_object = schema["type"] == "object";
        let inner = |random: &mut Self| match random.0.u8(..4) {
            0 if is_object => json!({"required": random.names()}),
            _ if is_object => random.of_type("object", depth - 1, true),
            _ => random.schema(depth - 1, may_refer),
        };
        match self.pick(&["anyOf", "anyOf", "oneOf", "allOf", "not", "if", "dependentSchemas"]) {
            "not" => schema["not"] = inner(self),
            "if" => {
                for keyword in &["if", "then", "else"][..self.0.usize(2..=3)] {
                    schema[keyword] = inner(self);
                }
            }
            "dependentSchemas" => schema["dependentSchemas"] = json!({self.pick(&NAMES): inner(self)}),
            keyword => schema[keyword] = self.some(1, 3, inner).into(),
        }
    }

    /// The pointer of one of the subschemas.
    pub fn pointer(&mut self, document: &Value) -> String {
        let document = Document::new(document);
        let is_idle = |node: &Node| node.pointer.starts_with("/$defs") && *node.schema == json!({});
        let schemas: Vec<_> = document.nodes.iter().filter(|node| !node.schema.is_array() && !is_idle(node)).collect();
        self.pick(&schemas).pointer.clone()
    }

    /// Makes one edit that may change the meaning.
    pub fn mutate(&mut self, document: &mut Value) {
        let pointer = self.pointer(document);
        let schema = document.pointer_mut(&pointer).unwrap();
        let keywords = schema.as_object().into_iter().flat_map(Map::keys);
        let keywords: Vec<_> =
            keywords.filter(|key| *key != "$defs" && (*key != "type" || !pointer.is_empty())).collect();
        let keyword = self.0.choice(keywords).cloned();
        match (self.0.u8(..8), keyword) {
            (0 | 1, Some(keyword)) => drop(schema.as_object_mut().unwrap().remove(&keyword)),
            (2..=4, Some(keyword)) => self.mutate_keyword(schema, &keyword),
            (5, Some(_)) => {
                let name = schema["type"].as_str().unwrap_or(self.pick(&TYPES)).to_owned();
                self.add_keyword(schema, &name, 1);
            }
            (6, Some(_)) => self.add_logic(schema, 1, false),
            _ if pointer.is_empty() => self.add_keyword(schema, "object", 1),
            _ => *schema = self.schema(1, false),
        }
    }

    fn mutate_keyword(&mut self, schema: &mut Value, keyword: &str) {
        let swaps = self.0.u8(..3) == 0;
        match (keyword, &mut schema[keyword]) {
            ("anyOf" | "oneOf", _) if swaps => {
                let options = schema.as_object_mut().unwrap().remove(keyword).unwrap();
                schema[if keyword == "anyOf" { "oneOf" } else { "anyOf" }] = options;
            }
            (_, Value::Array(entries)) if entries.len() > 1 && self.0.bool() => {
                entries.remove(self.0.usize(..entries.len()));
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(entries)) => entries.push(self.schema(1, false)),
            ("enum", Value::Array(entries)) => entries.push(self.value(0)),
            ("properties", Value::Object(members)) if swaps => drop(members.remove(self.pick(&NAMES))),
            ("properties", members) => members[self.pick(&NAMES)] = self.schema(1, true),
            ("required", names) => *names = self.names().into(),
            ("type", name) => *name = self.pick(&TYPES).into(),
            ("const", value) => *value = self.value(1),
            ("pattern", pattern) => *pattern = self.pick(&PATTERNS).into(),
            ("$ref", reference) => *reference = self.pick(&DEFINITIONS).into(),
            (_, Value::Bool(flag)) => *flag = !*flag,
            (_, number @ Value::Number(_)) => *number = self.0.u8(1..4).into(),
            _ => {}
        }
    }

    pub fn value(&mut self, depth: u8) -> Value {
        let name = self.pick(&TYPES[..if depth == 0 { 5 } else { 7 }]);
        self.value_for(&json!({"type": name}), &Value::Null, depth)
    }

    /// A value that follows the schema loosely, so that it often fits and often just misses.
    pub fn value_for(&mut self, schema: &Value, root: &Value, depth: u8) -> Value {
        let mut parts = vec![schema];
        let mut position = 0;
        while let Some(&part) = parts.get(position) {
            parts.extend(part["$ref"].as_str().and_then(|reference| root.pointer(&reference[1..])));
            parts.extend(list(&part["allOf"]));
            parts.extend(["anyOf", "oneOf"].map(|keyword| self.0.choice(list(&part[keyword]))).into_iter().flatten());
            parts.extend(["if", "then", "else"].into_iter().filter(|_| self.0.bool()).filter_map(|one| part.get(one)));
            position += 1;
        }
        let all = |keyword: &'static str| parts.iter().filter_map(move |part| part.get(keyword));
        let listed: Vec<_> = all("enum").flat_map(list).chain(all("const")).collect();
        if !listed.is_empty() && self.0.u8(..8) > 0 {
            return self.pick(&listed).clone();
        }
        let names: Vec<_> =
            all("type").flat_map(|name| list(name).iter().chain([name])).filter_map(Value::as_str).collect();
        let inner = |random: &mut Self, schemas: Vec<&Value>| match random.0.choice(schemas) {
            _ if depth == 0 => random.value(0),
            Some(schema) => random.value_for(schema, root, depth - 1),
            None => random.value(depth.min(2) - 1),
        };
        match self.0.choice(names).unwrap_or(self.pick(&TYPES)) {
            "string" => self.pick(&TEXTS).into(),
            "integer" => self.0.i8(-2..7).into(),
            "number" => self.number(),
            "boolean" => self.0.bool().into(),
            "null" => Value::Null,
            "array" => {
                let item = |position| {
                    let first: Vec<_> = all("prefixItems").filter_map(|first| first.get(position)).collect();
                    if first.is_empty() { all("items").chain(all("contains")).collect() } else { first }
                };
                (0..self.0.usize(..5)).map(|position| inner(self, item(position))).collect()
            }
            _ => {
                let mut members = Map::new();
                for name in NAMES.into_iter().chain(["ab", "7"]) {
                    let own: Vec<_> = all("properties").filter_map(|properties| properties.get(name)).collect();
                    let is_required = parts.iter().any(|part| required(part).any(|one| one == name));
                    if is_required || self.0.u8(..if own.is_empty() { 10 } else { 2 }) == 0 {
                        let schemas = if own.is_empty() { all("additionalProperties").collect() } else { own };
                        members.insert(name.into(), inner(self, schemas));
                    }
                }
                members.into()
            }
        }
    }
}
