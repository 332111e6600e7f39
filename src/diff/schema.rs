//! Compares two JSON Schemas. Accepting less breaks an input; promising less breaks an output.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use crate::jsonrpc::number;
use crate::sys::text::excerpt;
use crate::transcript::mask::is_match;

const LOWER_BOUNDS: [&str; 5] = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS: [&str; 5] = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
const WORDING: [&str; 8] =
    ["description", "title", "examples", "$comment", "deprecated", "$id", "readOnly", "writeOnly"];
/// Compared by code of their own, or of no concern to a client.
const STRUCTURE: [&str; 14] = [
    "type",
    "properties",
    "required",
    "items",
    "additionalProperties",
    "enum",
    "const",
    "anyOf",
    "oneOf",
    "$ref",
    "$defs",
    "definitions",
    "$schema",
    "default",
];
const MOST_DEPTH: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Input,
    Output,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Narrower,
    Wider,
    Harmless,
    /// Or of an effect that we cannot work out.
    Breaking,
}

struct Walk<'a> {
    roots: [&'a Value; 2],
    role: Role,
    /// Pairs already compared, since references can repeat and loop.
    visited: HashSet<[*const Value; 2]>,
    found: Vec<(bool, String)>,
}

/// Each change, and whether it is breaking.
pub fn changes(old: &Value, new: &Value, role: Role) -> Vec<(bool, String)> {
    let mut walk = Walk { roots: [old, new], role, visited: HashSet::new(), found: Vec::new() };
    walk.schemas("", old, new, 0);
    walk.found
}

impl<'a> Walk<'a> {
    fn schemas(&mut self, place: &str, old: &'a Value, new: &'a Value, depth: usize) {
        if depth > MOST_DEPTH || !self.visited.insert([old, new]) {
            return;
        }
        let (olds, news) = (branches(old, self.roots[0]), branches(new, self.roots[1]));
        let [was, is] = [&olds, &news].map(|branches| types(branches));
        if was != is {
            let show = |types: &Option<BTreeSet<&str>>| match types {
                Some(types) => types.iter().copied().collect::<Vec<_>>().join(" or "),
                None => "anything".into(),
            };
            let effect = compare(covers(&is, &was), covers(&was, &is));
            self.note(place, effect, format!("was {}, is now {}", show(&was), show(&is)));
        }
        self.choices(place, &olds, &news);
        let (mut lone_old, mut lone_new) = (Vec::new(), news.clone());
        for branch in &olds {
            let same = lone_new.iter().position(|other| is_match(branch, other));
            let alike =
                lone_new.iter().position(|other| other["type"] == branch["type"] || (olds.len(), news.len()) == (1, 1));
            match same.or(alike) {
                Some(at) => self.branch(place, branch, lone_new.remove(at), depth),
                None => lone_old.push(*branch),
            }
        }
        let is_shape = |branch: &&Value| branch.get("properties").is_some();
        if was == is && lone_old.iter().any(is_shape) {
            self.note(place, Effect::Narrower, "has lost one of its forms".into());
        }
        if was == is && lone_new.iter().any(is_shape) {
            self.note(place, Effect::Wider, "has gained another form".into());
        }
        // What stands beside a reference or a list of alternatives.
        if !(std::ptr::eq(olds[0], old) && std::ptr::eq(news[0], new)) {
            let bare = |schema: &'a Value, branches: &[&Value]| {
                if std::ptr::eq(branches[0], schema) { &Value::Null } else { schema }
            };
            match (bare(old, &olds), bare(new, &news)) {
                (Value::Null, _) | (_, Value::Null) => {}
                _ => self.branch(place, old, new, depth),
            }
        }
    }

    fn choices(&mut self, place: &str, olds: &[&Value], news: &[&Value]) {
        let list = |values: Vec<&String>| excerpt(&values.into_iter().cloned().collect::<Vec<_>>().join(", "), 200);
        match (choices(olds), choices(news)) {
            (None, None) => {}
            (None, Some(is)) => {
                self.note(place, Effect::Narrower, format!("is now limited to {}", list(is.iter().collect())))
            }
            (Some(_), None) => self.note(place, Effect::Wider, "is no longer limited to a list of values".into()),
            (Some(was), Some(is)) => {
                for (effect, verb, values) in
                    [(Effect::Narrower, "no longer", &was - &is), (Effect::Wider, "also", &is - &was)]
                {
                    if !values.is_empty() {
                        self.note(place, effect, format!("may {verb} be {}", list(values.iter().collect())));
                    }
                }
            }
        }
    }

    fn branch(&mut self, place: &str, old: &'a Value, new: &'a Value, depth: usize) {
        self.properties(place, old, new, depth);
        for (keyword, step) in [("items", "[]"), ("additionalProperties", ".*")] {
            let (was, is) = (&old[keyword], &new[keyword]);
            match (was == false, is == false) {
                (false, true) => self.note(place, Effect::Narrower, format!("now has {keyword}: false")),
                // Clients must ignore members that they do not know.
                (true, false) => self.note(place, Effect::Harmless, format!("no longer has {keyword}: false")),
                _ if was.is_object() || is.is_object() => self.schemas(&format!("{place}{step}"), was, is, depth + 1),
                _ => {}
            }
        }
        if !is_match(&old["default"], &new["default"]) {
            let effect =
                if self.role == Role::Input && !old["default"].is_null() { Effect::Breaking } else { Effect::Harmless };
            self.keyword(place, "default", old, new, effect);
        }
        for keyword in keys(old, new).filter(|keyword| !STRUCTURE.contains(keyword)) {
            let (was, is) = (&old[keyword], &new[keyword]);
            let effect = match (was, is) {
                _ if is_match(was, is) => continue,
                _ if WORDING.contains(&keyword) || (keyword.starts_with("x-") && keyword != "x-mcp-header") => {
                    Effect::Harmless
                }
                (Value::Null, _) => Effect::Narrower,
                (_, Value::Null) => Effect::Wider,
                _ if LOWER_BOUNDS.contains(&keyword) => compare(is_below(is, was), is_below(was, is)),
                _ if UPPER_BOUNDS.contains(&keyword) => compare(is_below(was, is), is_below(is, was)),
                _ => Effect::Breaking,
            };
            self.keyword(place, keyword, old, new, effect);
        }
    }

    fn properties(&mut self, place: &str, old: &'a Value, new: &'a Value, depth: usize) {
        let required =
            |schema: &'a Value| schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        let (needed, needs): (BTreeSet<_>, BTreeSet<_>) = (required(old), required(new));
        let names: BTreeSet<_> =
            keys(&old["properties"], &new["properties"]).chain(needed.union(&needs).copied()).collect();
        for name in names {
            let place = if place.is_empty() { name.to_owned() } else { format!("{place}.{name}") };
            match (
                old["properties"].get(name),
                new["properties"].get(name),
                needed.contains(name),
                needs.contains(name),
            ) {
                (Some(_), None, ..) => self.note(&place, Effect::Breaking, "was removed".into()),
                (None, Some(_), false, true) => {
                    self.note(&place, Effect::Narrower, "was added, and is required".into())
                }
                (None, Some(_), ..) => self.note(&place, Effect::Harmless, "was added".into()),
                (was, is, needed, needs) => {
                    if needed != needs {
                        let words = if needs { "is now required" } else { "is no longer required" };
                        self.note(&place, compare(needed, needs), words.into());
                    }
                    if let Some((was, is)) = was.zip(is) {
                        self.schemas(&place, was, is, depth + 1);
                    }
                }
            }
        }
    }

    fn keyword(&mut self, place: &str, keyword: &str, old: &Value, new: &Value, effect: Effect) {
        let show = |schema: &Value| schema.get(keyword).map_or("none".into(), |value| excerpt(&value.to_string(), 60));
        self.note(place, effect, format!("had {keyword} {}, now has {}", show(old), show(new)));
    }

    fn note(&mut self, place: &str, effect: Effect, words: String) {
        let (subject, breaking) = match (self.role, place) {
            (Role::Input, "") => ("the input".into(), Effect::Narrower),
            (Role::Input, _) => (format!("argument `{place}`"), Effect::Narrower),
            (Role::Output, "") => ("the output".into(), Effect::Wider),
            (Role::Output, _) => (format!("output `{place}`"), Effect::Wider),
        };
        self.found.push((effect == breaking || effect == Effect::Breaking, format!("{subject} {words}")));
    }
}

fn compare(allows_all_it_did: bool, allows_no_more: bool) -> Effect {
    match (allows_all_it_did, allows_no_more) {
        (true, true) => Effect::Harmless,
        (true, false) => Effect::Wider,
        (false, true) => Effect::Narrower,
        (false, false) => Effect::Breaking,
    }
}

/// The alternatives that a schema offers, with local references followed. There is always at least one.
fn branches<'a>(schema: &'a Value, root: &'a Value) -> Vec<&'a Value> {
    let resolve = |schema: &'a Value| {
        let target = |schema: &&'a Value| root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?);
        std::iter::successors(Some(schema), target).take(MOST_DEPTH).last().unwrap_or(schema)
    };
    let schema = resolve(schema);
    match schema["anyOf"].as_array().or(schema["oneOf"].as_array()).filter(|options| !options.is_empty()) {
        Some(options) if schema.get("properties").is_none() => options.iter().map(resolve).collect(),
        _ => vec![schema],
    }
}

/// `None` if any type will do.
fn types<'a>(branches: &[&'a Value]) -> Option<BTreeSet<&'a str>> {
    let mut types = BTreeSet::new();
    for branch in branches {
        let named = branch.get("type")?;
        types.extend(
            named.as_array().map_or(std::slice::from_ref(named), Vec::as_slice).iter().filter_map(Value::as_str),
        );
    }
    Some(types)
}

fn covers(wide: &Option<BTreeSet<&str>>, narrow: &Option<BTreeSet<&str>>) -> bool {
    let Some(wide) = wide else { return true };
    let is_covered = |name: &&str| wide.contains(name) || (*name == "integer" && wide.contains("number"));
    narrow.as_ref().is_some_and(|narrow| narrow.iter().all(is_covered))
}

fn is_below(bound: &Value, other: &Value) -> bool {
    number::compare(bound, other).is_some_and(|order| order.is_lt())
}

/// The values allowed besides null, as JSON. `None` if they are not listed.
fn choices(branches: &[&Value]) -> Option<BTreeSet<String>> {
    let mut values = BTreeSet::new();
    for branch in branches.iter().filter(|branch| branch["type"] != "null") {
        let listed = branch["enum"].as_array().map(Vec::as_slice).or(branch.get("const").map(std::slice::from_ref))?;
        let spelled =
            |value: &Value| value.as_number().map_or_else(|| value.to_string(), |it| number::canonical(it).into());
        values.extend(listed.iter().map(spelled));
    }
    Some(values).filter(|values| !values.is_empty())
}

fn keys<'a>(old: &'a Value, new: &'a Value) -> impl Iterator<Item = &'a str> {
    let members = [old, new].into_iter().filter_map(Value::as_object).flatten();
    members.map(|(key, _)| key.as_str()).collect::<BTreeSet<_>>().into_iter()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn breaks(old: &Value, new: &Value, role: Role) -> bool {
        let [old, new] = [old, new].map(|property| json!({"type": "object", "properties": {"a": property}}));
        let found = changes(&old, &new, role);
        assert!(!found.is_empty(), "{old} {new}");
        found.iter().any(|(is_breaking, _)| *is_breaking)
    }

    #[test]
    fn narrowing_breaks_an_input_and_widening_an_output() {
        let text = json!({"type": "string"});
        for (wide, narrow) in [
            (json!({"type": "number"}), json!({"type": "integer"})),
            (json!({"anyOf": [text, {"type": "null"}]}), text.clone()),
            (json!({}), text.clone()),
            (json!({"enum": [1, 2]}), json!({"const": 1})),
            (text.clone(), json!({"type": "string", "pattern": "a"})),
            (json!({"maximum": 9}), json!({"maximum": 5})),
            (json!({"minLength": 1}), json!({"minLength": 2})),
            (
                json!({"items": {"properties": {"b": {}}}}),
                json!({"items": {"properties": {"b": {}}, "required": ["b"]}}),
            ),
        ] {
            let verdicts =
                [Role::Input, Role::Output].map(|role| [breaks(&wide, &narrow, role), breaks(&narrow, &wide, role)]);
            assert_eq!(verdicts, [[true, false], [false, true]], "{wide} {narrow}");
        }
    }

    #[test]
    fn members_may_come_but_not_go() {
        let (without, with) = (json!({"properties": {}}), json!({"properties": {"b": {}}}));
        let required = json!({"properties": {"b": {}}, "required": ["b"]});
        for role in [Role::Input, Role::Output] {
            assert!(!breaks(&without, &with, role) && breaks(&with, &without, role));
            assert_eq!(breaks(&without, &required, role), role == Role::Input);
            assert!(!breaks(&json!({"description": "a"}), &json!({"description": "b"}), role));
        }
    }

    #[test]
    fn references_are_followed_and_may_loop() {
        let tree = |name: &str, kind: &str| {
            let node = json!({"$ref": format!("#/$defs/{name}")});
            json!({"properties": {"root": node}, "$defs": {name: {"properties": {"next": node, "id": {"type": kind}}}}})
        };
        assert_eq!(changes(&tree("A", "string"), &tree("B", "string"), Role::Input), []);
        let found = changes(&tree("A", "string"), &tree("A", "integer"), Role::Input);
        assert_eq!(found, [(true, "argument `root.id` was string, is now integer".into())]);
    }
}
