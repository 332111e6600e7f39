//! Compares two schemas. Accepting less breaks an input; promising less breaks an output.

use std::collections::{BTreeSet, HashSet};
use std::{ptr, slice};

use itertools::Itertools;
use serde_json::Value;

use super::merged::Merged;
use super::resolve::Document;
use super::walk::list;
use crate::jsonrpc::number;
use crate::sys::text::excerpt;
use crate::transcript::mask::is_match;

const LOWER_BOUNDS: [&str; 5] = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS: [&str; 5] = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
const WORDING: [&str; 8] =
    ["description", "title", "examples", "$comment", "deprecated", "$id", "readOnly", "writeOnly"];
/// Keywords that have code of their own here.
const STRUCTURE: [&str; 9] =
    ["type", "properties", "required", "items", "additionalProperties", "enum", "const", "anyOf", "oneOf"];
/// Keywords that only say where things are written, which is no concern of a client.
const LAYOUT: [&str; 5] = ["$ref", "$defs", "definitions", "$anchor", "$schema"];
const MOST_DEPTH: usize = 64;
/// Each step at a place costs the length of its path, and `WORK_PER_PLACE`.
const MOST_WORK: usize = 32 << 20;
const WORK_PER_PLACE: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Input,
    Output,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Change {
    pub is_breaking: bool,
    pub words: String,
}

impl Change {
    pub fn breaking(words: impl Into<String>) -> Self {
        Self { is_breaking: true, words: words.into() }
    }

    pub fn additive(words: impl Into<String>) -> Self {
        Self { is_breaking: false, words: words.into() }
    }
}

pub fn changes(old: &Value, new: &Value, role: Role) -> Vec<Change> {
    if old == new {
        return Vec::new();
    }
    let mut walk = Walk { role, visited: HashSet::new(), work: 0, found: Vec::new() };
    walk.schemas("", &Merged::root(&Document::new(old)), &Merged::root(&Document::new(new)), 0);
    if walk.work > MOST_WORK {
        walk.found.push(Change::breaking("a schema has changed, and is too large to compare in full"));
    }
    // What stands beside a list of alternatives is met once in each.
    walk.found.into_iter().unique().collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Narrower,
    Wider,
    Harmless,
    /// Narrower in one way and wider in another, or of an effect that we cannot work out.
    Breaking,
}

impl Effect {
    fn of(allows_all_it_did: bool, allows_no_more: bool) -> Self {
        match (allows_all_it_did, allows_no_more) {
            (true, true) => Self::Harmless,
            (true, false) => Self::Wider,
            (false, true) => Self::Narrower,
            (false, false) => Self::Breaking,
        }
    }
}

/// `None` allows any type.
type Types<'a> = Option<BTreeSet<&'a str>>;

struct Walk {
    role: Role,
    /// Pairs already compared, since references can repeat and loop.
    visited: HashSet<[Vec<*const Value>; 2]>,
    work: usize,
    found: Vec<Change>,
}

impl Walk {
    fn schemas(&mut self, place: &str, old: &Merged, new: &Merged, depth: usize) {
        let identity = |schema: &Merged| schema.parts.iter().copied().map(ptr::from_ref).collect();
        if depth > MOST_DEPTH || !self.spend(place) || !self.visited.insert([old, new].map(identity)) {
            return;
        }
        let (olds, mut news) = (branches(old), branches(new));
        let (was, is) = (types(&olds), types(&news));
        if was != is {
            let show = |types: &Types| types.as_ref().map_or("anything".into(), |types| types.iter().join(" or "));
            let effect = Effect::of(covers(&is, &was), covers(&was, &is));
            self.note(place, effect, &format!("was {}, is now {}", show(&was), show(&is)));
        }
        self.choices(place, choices(&olds), choices(&news));
        let is_only_pair = olds.len() == 1 && news.len() == 1;
        let mut has_lost_a_form = false;
        for branch in &olds {
            if !self.spend(place) {
                return;
            }
            match if is_only_pair { Some(0) } else { counterpart(branch, &news) } {
                Some(position) => self.branch(place, branch, &news.remove(position), depth),
                None => has_lost_a_form |= branch.has("properties"),
            }
        }
        if was == is && has_lost_a_form {
            self.note(place, Effect::Narrower, "has lost one of its forms");
        }
        if was == is && news.iter().any(|unpaired| unpaired.has("properties")) {
            self.note(place, Effect::Wider, "has gained another form");
        }
    }

    fn choices(&mut self, place: &str, was: Option<BTreeSet<String>>, is: Option<BTreeSet<String>>) {
        let show = |values: BTreeSet<String>| excerpt(&values.iter().join(", "), 200);
        match (was, is) {
            (None, None) => {}
            (None, Some(is)) => self.note(place, Effect::Narrower, &format!("is now limited to {}", show(is))),
            (Some(_), None) => self.note(place, Effect::Wider, "is no longer limited to a list of values"),
            (Some(was), Some(is)) => {
                if !was.is_subset(&is) {
                    self.note(place, Effect::Narrower, &format!("may no longer be {}", show(&was - &is)));
                }
                if !is.is_subset(&was) {
                    self.note(place, Effect::Wider, &format!("may also be {}", show(&is - &was)));
                }
            }
        }
    }

    fn branch(&mut self, place: &str, old: &Merged, new: &Merged, depth: usize) {
        self.properties(place, old, new, depth);
        for (keyword, step) in [("items", "[]"), ("additionalProperties", ".*")] {
            match (old.forbids(keyword), new.forbids(keyword)) {
                (false, true) => self.note(place, Effect::Narrower, &format!("now has {keyword}: false")),
                // Clients must ignore members that they do not know.
                (true, false) => self.note(place, Effect::Harmless, &format!("no longer has {keyword}: false")),
                _ if old.values(keyword).chain(new.values(keyword)).any(Value::is_object) => {
                    let (was, is) = (old.merge(old.values(keyword)), new.merge(new.values(keyword)));
                    self.schemas(&format!("{place}{step}"), &was, &is, depth + 1);
                }
                _ => {}
            }
        }
        self.keyword(place, "default", old, new);
        let parts = old.parts.iter().chain(&new.parts).filter_map(|part| part.as_object());
        for keyword in parts.flatten().map(|(keyword, _)| keyword.as_str()).sorted().dedup() {
            let is_done = match keyword {
                "default" => true,
                "allOf" => is_understood(old) && is_understood(new),
                _ => STRUCTURE.contains(&keyword) || LAYOUT.contains(&keyword),
            };
            if !is_done {
                self.keyword(place, keyword, old, new);
            }
        }
    }

    fn properties(&mut self, place: &str, old: &Merged, new: &Merged, depth: usize) {
        let (needed, needs) = (old.required(), new.required());
        let mut names = &needed | &needs;
        names.extend(old.property_names().into_iter().chain(new.property_names()));
        for name in names {
            if !self.spend(place) {
                return;
            }
            let place = if place.is_empty() { name.to_owned() } else { format!("{place}.{name}") };
            let (was, is) = (old.property(name), new.property(name));
            let (was_required, is_required) = (needed.contains(name), needs.contains(name));
            match (was.is_absent(), is.is_absent()) {
                (false, true) => self.note(&place, Effect::Breaking, "was removed"),
                (true, false) if is_required && !was_required => {
                    self.note(&place, Effect::Narrower, "was added, and is required");
                }
                (true, false) => self.note(&place, Effect::Harmless, "was added"),
                _ => {
                    if was_required != is_required {
                        let words = if is_required { "is now required" } else { "is no longer required" };
                        self.note(&place, Effect::of(was_required, is_required), words);
                    }
                    self.schemas(&place, &was, &is, depth + 1);
                }
            }
        }
    }

    /// Several parts may have the keyword. The values that both sides have are no change.
    fn keyword(&mut self, place: &str, keyword: &str, old: &Merged, new: &Merged) {
        let gone = old.values(keyword).filter(|was| !new.values(keyword).any(|is| is_match(was, is)));
        let come = new.values(keyword).filter(|is| !old.values(keyword).any(|was| is_match(was, is)));
        for pair in gone.zip_longest(come) {
            let (was, is) = pair.left_and_right();
            // A null counts as no value.
            let effect = match (was.filter(|was| !was.is_null()), is.filter(|is| !is.is_null())) {
                (None, None) => continue,
                (Some(_), _) if keyword == "default" && self.role == Role::Input => Effect::Breaking,
                _ if keyword == "default" || WORDING.contains(&keyword) => Effect::Harmless,
                _ if keyword.starts_with("x-") && keyword != "x-mcp-header" => Effect::Harmless,
                (None, _) => Effect::Narrower,
                (_, None) => Effect::Wider,
                (Some(was), Some(is)) => match number::compare(was, is) {
                    Some(order) if LOWER_BOUNDS.contains(&keyword) => Effect::of(order.is_gt(), order.is_lt()),
                    Some(order) if UPPER_BOUNDS.contains(&keyword) => Effect::of(order.is_lt(), order.is_gt()),
                    _ => Effect::Breaking,
                },
            };
            let show = |value: Option<&Value>| value.map_or("none".into(), |value| excerpt(&value.to_string(), 60));
            self.note(place, effect, &format!("had {keyword} {}, now has {}", show(was), show(is)));
        }
    }

    fn note(&mut self, place: &str, effect: Effect, words: &str) {
        let (subject, breaking) = match (self.role, place) {
            (Role::Input, "") => ("the input".into(), Effect::Narrower),
            (Role::Input, _) => (format!("argument `{place}`"), Effect::Narrower),
            (Role::Output, "") => ("the output".into(), Effect::Wider),
            (Role::Output, _) => (format!("output `{place}`"), Effect::Wider),
        };
        if self.spend(place) {
            let is_breaking = effect == breaking || effect == Effect::Breaking;
            self.found.push(Change { is_breaking, words: format!("{subject} {words}") });
        }
    }

    /// Whether the comparison may go on.
    fn spend(&mut self, place: &str) -> bool {
        self.work = self.work.saturating_add(place.len() + WORK_PER_PLACE);
        self.work <= MOST_WORK
    }
}

/// The alternatives that a schema offers, each with what stands beside their list. There is always at least one.
fn branches<'a>(schema: &Merged<'a>) -> Vec<Merged<'a>> {
    let shared = || schema.parts.iter().copied();
    match unions(schema).next() {
        Some(options) if !schema.has("properties") => {
            options.iter().map(|option| schema.merge(shared().chain([option]))).collect()
        }
        _ => vec![schema.merge(shared())],
    }
}

fn unions<'a>(schema: &Merged<'a>) -> impl Iterator<Item = &'a [Value]> {
    schema.values("anyOf").chain(schema.values("oneOf")).map(list).filter(|options| !options.is_empty())
}

/// Whether every part of a branch's `allOf` is compared by its meaning. If not, its text is compared too.
fn is_understood(branch: &Merged) -> bool {
    let is_taken = |option: &Value| branch.parts.iter().any(|part| ptr::eq(*part, option));
    // Merging forgets which `then` belongs to which `if`.
    let has_one_condition_at_most = branch.values("if").count() <= 1;
    has_one_condition_at_most && !branch.is_cut_short() && unions(branch).all(|options| options.iter().any(is_taken))
}

/// The position of the same branch among the others, or else of the first of its type.
fn counterpart(branch: &Merged, others: &[Merged]) -> Option<usize> {
    let is_same = |other: &Merged| branch.parts.last().zip(other.parts.last()).is_some_and(|(a, b)| is_match(a, b));
    let is_alike = |other: &Merged| other.values("type").last() == branch.values("type").last();
    others.iter().position(is_same).or_else(|| others.iter().position(is_alike))
}

fn types<'a>(branches: &[Merged<'a>]) -> Types<'a> {
    let mut types = BTreeSet::new();
    for branch in branches {
        let by_part: Vec<BTreeSet<_>> = branch.values("type").map(type_names).collect();
        if by_part.is_empty() {
            return None;
        }
        types.extend(by_part.iter().flatten().filter(|name| by_part.iter().all(|part| allows(part, name))));
    }
    Some(types)
}

fn type_names(named: &Value) -> BTreeSet<&str> {
    list(named).iter().chain([named]).filter_map(Value::as_str).collect()
}

fn allows(types: &BTreeSet<&str>, name: &str) -> bool {
    types.contains(name) || (name == "integer" && types.contains("number"))
}

fn covers(wide: &Types, narrow: &Types) -> bool {
    let Some(wide) = wide else { return true };
    narrow.as_ref().is_some_and(|narrow| narrow.iter().all(|name| allows(wide, name)))
}

/// The values allowed besides null, as JSON. `None` if they are not listed.
fn choices(branches: &[Merged]) -> Option<BTreeSet<String>> {
    let mut values = BTreeSet::new();
    for branch in branches.iter().filter(|branch| branch.values("type").all(|name| name != "null")) {
        let enums = branch.values("enum").filter(|listed| listed.is_array()).map(list);
        let by_part = enums.chain(branch.values("const").map(slice::from_ref));
        let by_part = by_part.map(|listed| listed.iter().map(canonical).collect::<BTreeSet<_>>());
        values.extend(by_part.reduce(|common, part| &common & &part)?);
    }
    Some(values).filter(|values| !values.is_empty())
}

/// The same for `1` and `1.0`.
fn canonical(value: &Value) -> String {
    value.as_number().map_or_else(|| value.to_string(), |written| number::canonical(written).into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn breaks(old: &Value, new: &Value, role: Role) -> bool {
        let [old, new] = [old, new].map(|property| json!({"type": "object", "properties": {"a": property}}));
        let found = changes(&old, &new, role);
        assert!(!found.is_empty(), "{old} {new}");
        found.iter().any(|change| change.is_breaking)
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
            (json!({"allOf": [{"maximum": 9}, {"maximum": 7}]}), json!({"allOf": [{"maximum": 9}, {"maximum": 5}]})),
            (json!({"type": "number"}), json!({"type": "number", "allOf": [{"type": "integer"}]})),
            (json!({"enum": [1, 2]}), json!({"enum": [1, 2], "allOf": [{"enum": [2, 3]}]})),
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
        assert_eq!(found, [Change::breaking("argument `root.id` was string, is now integer")]);
    }

    #[test]
    fn what_stands_beside_alternatives_holds_for_each() {
        let plain = json!({"type": "string", "default": "a"});
        let nullable = json!({"anyOf": [{"type": "string"}, {"type": "null"}], "default": "a"});
        assert!(!breaks(&plain, &nullable, Role::Input));
    }

    #[test]
    fn an_all_of_that_cannot_be_merged_is_compared_as_text() {
        let [a, b, c] = ["a", "b", "c"].map(|name| json!({"required": [name]}));
        let either = |other| json!({"properties": {}, "allOf": [{"anyOf": [a, other]}]});
        assert!(breaks(&either(&b), &either(&c), Role::Input));
        let rules = |first, second| json!({"allOf": [{"if": a, "then": first}, {"if": b, "then": second}]});
        assert!(breaks(&rules(&b, &c), &rules(&c, &b), Role::Input));
    }
}
