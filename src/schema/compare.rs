//! Compares two schemas. Accepting less breaks an input; promising less breaks an output.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::ptr;

use itertools::{EitherOrBoth, Itertools};
use serde_json::Value;

use super::branches::{
    Branches, WORDING, branches, choices, covers, is_understood, is_unlike_its_type, pair, show_types, types,
    unsplit_unions,
};
use super::merged::Merged;
use super::resolve::Document;
use crate::jsonrpc::number;
use crate::sys::text::excerpt;
use crate::transcript::mask::is_match;

const LOWER_BOUNDS: [&str; 5] = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS: [&str; 5] = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
/// Keywords that have code of their own here.
const STRUCTURE: [&str; 9] =
    ["type", "properties", "required", "items", "additionalProperties", "enum", "const", "anyOf", "oneOf"];
/// Keywords that only say where things are written, which is no concern of a client.
const LAYOUT: [&str; 5] = ["$ref", "$defs", "definitions", "$anchor", "$schema"];
/// What lies deeper waits until the rest is compared, which bounds the stack.
const MOST_DEPTH: usize = 64;
/// A step costs `WORK_PER_STEP` and a little for its path. Any text that is kept also costs its bytes.
const MOST_WORK: usize = 64 << 20;
const WORK_PER_STEP: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Input,
    Output,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Change {
    pub is_breaking: bool,
    pub words: String,
    /// A whole value that shows the change, as the validator has confirmed: arguments that were accepted and are now
    /// refused, or a result that was ruled out and is now allowed.
    pub example: Option<Value>,
}

impl Change {
    pub fn breaking(words: impl Into<String>) -> Self {
        Self { is_breaking: true, words: words.into(), example: None }
    }

    pub fn additive(words: impl Into<String>) -> Self {
        Self { is_breaking: false, words: words.into(), example: None }
    }
}

pub fn changes(old: &Value, new: &Value, role: Role) -> Vec<Change> {
    if old == new {
        return Vec::new();
    }
    let documents = [old, new].map(Document::new);
    let [olds, news] = documents.each_ref().map(|document| branches([Merged::root(document)]));
    let waiting = VecDeque::from([(String::new(), olds, news)]);
    let mut walk = Walk { role, waiting, visited: HashSet::new(), work: 0, found: Vec::new() };
    while let Some((place, olds, news)) = walk.waiting.pop_front() {
        walk.schemas(&place, olds, news, 0);
    }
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

struct Walk<'a> {
    role: Role,
    /// Places still to compare, each with its old and its new schema.
    waiting: VecDeque<(String, Branches<'a>, Branches<'a>)>,
    /// Pairs already compared, since references can repeat and loop.
    visited: HashSet<[Vec<*const Value>; 2]>,
    work: usize,
    found: Vec<Change>,
}

impl<'a> Walk<'a> {
    fn schemas(&mut self, place: &str, olds: Branches<'a>, news: Branches<'a>, depth: usize) {
        let identity = [&olds, &news]
            .map(|side| side.iter().flat_map(|one| &one.parts).map(|part| ptr::from_ref(*part)).collect_vec());
        self.work += (identity[0].len() + identity[1].len()) * WORK_PER_STEP / 4;
        if !self.spend(place) || self.visited.contains(&identity) {
            return;
        }
        if depth > MOST_DEPTH {
            self.work += place.len();
            self.waiting.push_back((place.to_owned(), olds, news));
            return;
        }
        self.visited.insert(identity);
        let (was, is) = (types(&olds), types(&news));
        if was != is {
            let effect = Effect::of(covers(&is, &was), covers(&was, &is));
            self.note(place, effect, &format!("was {}, is now {}", show_types(&was), show_types(&is)));
        }
        let (old_values, new_values) = (choices(&olds), choices(&news));
        let is_listed = old_values.is_some() || new_values.is_some();
        self.choices(place, old_values, new_values);
        let is_form = |branch: &Merged, others: &[Merged]| {
            (was == is && branch.has("properties")) || (!is_listed && is_unlike_its_type(branch, others))
        };
        let (partners, added) = pair(&olds, &news);
        let mut has_lost_a_form = false;
        for (branch, partner) in olds.iter().zip(partners) {
            match partner {
                _ if !self.spend(place) => return,
                Some(partner) => self.branch(place, branch, partner, depth),
                None => has_lost_a_form = has_lost_a_form || is_form(branch, &news),
            }
        }
        if has_lost_a_form {
            self.note(place, Effect::Narrower, "has lost one of its forms");
        }
        if added.iter().any(|branch| is_form(branch, &olds)) {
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

    fn branch(&mut self, place: &str, old: &Merged<'a>, new: &Merged<'a>, depth: usize) {
        self.properties(place, old, new, depth);
        for (keyword, step) in [("items", "[]"), ("additionalProperties", ".*")] {
            match (old.forbids(keyword), new.forbids(keyword)) {
                (false, true) => self.note(place, Effect::Narrower, &format!("now has {keyword}: false")),
                // Clients must ignore members that they do not know.
                (true, false) => self.note(place, Effect::Harmless, &format!("no longer has {keyword}: false")),
                _ if old.values(keyword).chain(new.values(keyword)).any(Value::is_array) => {
                    self.keyword(place, keyword, old, new);
                }
                _ if old.values(keyword).chain(new.values(keyword)).any(Value::is_object) => {
                    let [olds, news] = [old, new].map(|side| branches([side.merge(side.values(keyword))]));
                    self.schemas(&format!("{place}{step}"), olds, news, depth + 1);
                }
                _ => {}
            }
        }
        for unions in unsplit_unions(old).zip_longest(unsplit_unions(new)) {
            match unions {
                _ if !self.spend(place) => return,
                EitherOrBoth::Both(was, is) => {
                    let olds = branches(was.iter().map(|option| old.merge([option])));
                    let news = branches(is.iter().map(|option| new.merge([option])));
                    self.schemas(place, olds, news, depth + 1);
                }
                EitherOrBoth::Left(_) => self.note(place, Effect::Wider, "is no longer limited to a list of forms"),
                EitherOrBoth::Right(_) => self.note(place, Effect::Narrower, "is now limited to a list of forms"),
            }
        }
        self.keyword(place, "$ref", &old.unresolved(), &new.unresolved());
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

    fn properties(&mut self, place: &str, old: &Merged<'a>, new: &Merged<'a>, depth: usize) {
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
                    self.schemas(&place, branches([was]), branches([is]), depth + 1);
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
        self.work = self.work.saturating_add(subject.len() + words.len());
        if self.spend(place) {
            let is_breaking = effect == breaking || effect == Effect::Breaking;
            self.found.push(Change { is_breaking, words: format!("{subject} {words}"), example: None });
        }
    }

    /// Whether the comparison may go on.
    fn spend(&mut self, place: &str) -> bool {
        self.work = self.work.saturating_add(WORK_PER_STEP + place.len() / 16);
        self.work <= MOST_WORK
    }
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
        let (text, or_null) = (json!({"type": "string"}), json!({"type": "null"}));
        let [date, uuid] = ["date", "uuid"].map(|format| json!({"type": "string", "format": format}));
        for (wide, narrow) in [
            (json!({"type": "number"}), json!({"type": "integer"})),
            (json!({"anyOf": [text, or_null]}), text.clone()),
            (json!({}), text.clone()),
            (json!({"enum": [1, 2]}), json!({"const": 1})),
            (text.clone(), json!({"type": "string", "pattern": "a"})),
            (json!({"maximum": 9}), json!({"maximum": 5})),
            (json!({"minLength": 1}), json!({"minLength": 2})),
            (text.clone(), json!(false)),
            (json!({"anyOf": [date, uuid]}), uuid.clone()),
            (json!({"anyOf": [uuid, date]}), json!({"type": "string", "format": "uuid", "allOf": [{"title": "Id"}]})),
            (json!({"anyOf": [{"anyOf": [text, {"type": "array"}]}, or_null]}), json!({"anyOf": [text, or_null]})),
            (json!({"properties": {}}), json!({"properties": {}, "oneOf": [{"required": ["a"]}]})),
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
    fn no_way_of_writing_hides_a_change() {
        let ways: [fn(Value) -> Value; 6] = [
            |n| json!({"$ref": "#/$defs/a", "properties": {}, "$defs": {"a": {"anyOf": [{"maximum": n}, false]}}}),
            |n| json!({"$ref": "#/$defs/a", "anyOf": [{}], "$defs": {"a": {"anyOf": [{"maximum": n}, false]}}}),
            |n| json!({"anyOf": [{"type": if n == 9 { "integer" } else { "number" }}], "maximum": n, "oneOf": [{}, {}]}),
            |n| json!({"allOf": [{"$ref": format!("https://schemas.invalid/{n}")}]}),
            |n| json!({"allOf": [{"items": [{"maximum": n}]}]}),
            |n| (0..MOST_DEPTH + 9).fold(json!({"maximum": n}), |inner, _| json!({"items": inner})),
        ];
        for write in ways {
            let found = changes(&write(9.into()), &write(5.into()), Role::Input);
            assert!(found.iter().any(|change| change.is_breaking), "{}", write(9.into()));
        }
    }

    #[test]
    fn a_union_that_gives_way_to_a_plain_type_or_to_anything_breaks_no_input() {
        let formats = ["date", "uuid"].map(|format| json!({"type": "string", "format": format}));
        let plain = json!({"type": "string", "title": "When", "default": ""});
        assert!(!breaks(&json!({"anyOf": formats, "default": ""}), &plain, Role::Input));
        assert!(!breaks(&json!({"anyOf": [{"maximum": 1}, {"minimum": 5}]}), &json!({}), Role::Input));
        let model = json!({"type": "object", "properties": {"name": {}}});
        assert!(!breaks(&json!({"anyOf": [model, {"type": "null"}]}), &json!({}), Role::Input));
    }

    #[test]
    fn the_order_of_alternatives_is_no_change() {
        let [a, b] = ["a", "b"].map(|name| json!({"allOf": [{"required": [name]}, {"type": "object"}]}));
        assert_eq!(changes(&json!({"oneOf": [a, b]}), &json!({"oneOf": [b, a]}), Role::Input), []);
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
