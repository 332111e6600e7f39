//! Finds a kind of subschema in a tool's input schema, and may edit each one that it finds.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::rules::view::{entries, show};
use crate::schema::hosts::Condition;
use crate::schema::{Position, Reader, is_type_name, required, types};

/// A subschema must meet all the conditions that are given.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Node {
    /// The root has depth 0, and a tool's arguments have depth 1.
    depth: Option<usize>,
    from_depth: usize,
    /// Its name as a property.
    named: Option<String>,
    /// A keyword that does not hold it.
    not_under: Option<String>,
    /// The size that the whole schema exceeds, as compact JSON.
    over_bytes: Option<usize>,
    /// A type that it names, alone or in a list.
    #[serde(rename = "type")]
    of_type: Option<String>,
    /// It has any of these keywords.
    has: Vec<String>,
    has_other_than: Vec<String>,
    /// It has none of these.
    lacks: Vec<String>,
    /// It has a property that its `required` leaves out.
    has_optional: bool,
    is: Option<Condition>,
    is_not: Option<Condition>,
    /// With edits, there is a finding only if they change what the model is told.
    then: Vec<Edit>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Edit {
    Replace(Value),
    Set(Map<String, Value>),
    Remove(Vec<String>),
    /// Removes all other keywords.
    Keep(Vec<String>),
    RemoveNulls,
    RemoveProperty(String),
    ConstAsEnum,
    KeepKnownTypes,
    /// Takes the names out of `required` that are no properties.
    KeepDeclaredRequired,
}

impl Node {
    /// Edits the schema or, with no edits to make, gives the place of the first such subschema.
    pub fn apply(&self, schema: &mut Arc<Value>, reader: Reader<'_>) -> Option<String> {
        if self.over_bytes.is_some_and(|most| schema.to_string().len() <= most) {
            return None;
        }
        let pointer = reader.find(schema, |position, node| self.matches(position, node))?;
        if self.then.is_empty() {
            return Some(self.describe(&pointer, schema.pointer(&pointer)?));
        }
        reader.edit(Arc::make_mut(schema), |position, node| {
            if self.matches(position, node) {
                for edit in &self.then {
                    edit.apply(node);
                }
            }
        });
        None
    }

    fn matches(&self, position: Position<'_>, node: &Value) -> bool {
        let is_in_place = self.depth.is_none_or(|depth| depth == position.depth)
            && position.depth >= self.from_depth
            && self.not_under.as_deref() != Some(position.keyword)
            && (self.named.is_none() || (position.keyword == "properties" && position.name == self.named.as_deref()));
        is_in_place
            && (node.is_object() || node.is_boolean())
            && self.of_type.as_ref().is_none_or(|wanted| types(node).iter().any(|name| name == wanted))
            && ((self.has.is_empty() && self.has_other_than.is_empty()) || self.keyword_in(node).is_some())
            && !self.lacks.iter().any(|keyword| node.get(keyword).is_some())
            && (!self.has_optional || optional_property(node).is_some())
            && self.is.as_ref().is_none_or(|condition| condition.holds(node))
            && self.is_not.as_ref().is_none_or(|condition| !condition.holds(node))
    }

    /// The first keyword that `has` or `has_other_than` asks for.
    fn keyword_in<'n>(&self, node: &'n Value) -> Option<&'n String> {
        let is_other = |keyword| !self.has_other_than.is_empty() && !self.has_other_than.contains(keyword);
        entries(node).map(|(keyword, _)| keyword).find(|keyword| self.has.contains(keyword) || is_other(keyword))
    }

    fn describe(&self, pointer: &str, node: &Value) -> String {
        let place = format!("inputSchema{pointer}");
        if let Some(breach) = self.is_not.as_ref().and_then(|condition| condition.breach(node)) {
            return within(&place, &breach);
        }
        if let Some(name) = optional_property(node).filter(|_| self.has_optional) {
            return format!("{place} does not require `{name}`");
        }
        match (self.keyword_in(node), self.lacks.first()) {
            (Some(keyword), _) if self.is.is_some() => format!("{place}/{keyword} is {}", show(&node[keyword])),
            (Some(keyword), _) => format!("{place} has `{keyword}`"),
            (None, Some(keyword)) => format!("{place} has no `{keyword}`"),
            (None, None) => format!("see {place}"),
        }
    }
}

impl Edit {
    fn apply(&self, node: &mut Value) {
        match self {
            Self::Replace(other) => *node = other.clone(),
            Self::KeepKnownTypes => {
                let known: Vec<_> = types(node).iter().filter(|name| is_type_name(name)).collect();
                let named = match known[..] {
                    [] => None,
                    [only] => Some(only.clone()),
                    _ => Some(json!(known)),
                };
                set_or_remove(node, "type", named);
            }
            Self::KeepDeclaredRequired => {
                let declared: Value = required(node).filter(|name| node["properties"].get(name).is_some()).collect();
                set_or_remove(node, "required", Some(declared));
            }
            Self::ConstAsEnum => {
                if let Some(only) = node.as_object_mut().and_then(|keywords| keywords.shift_remove("const")) {
                    node["enum"] = json!([only]);
                }
            }
            Self::Set(members) => {
                for (keyword, value) in members {
                    set_or_remove(node, keyword, Some(value.clone()));
                }
            }
            Self::Remove(removed) => retain(node, |keyword, _| !removed.contains(keyword)),
            Self::Keep(kept) => retain(node, |keyword, _| kept.contains(keyword)),
            Self::RemoveProperty(removed) => {
                if let Some(properties) = node.get_mut("properties") {
                    retain(properties, |name, _| name != removed);
                }
            }
            Self::RemoveNulls => retain(node, |_, value| !value.is_null()),
        }
    }
}

/// Puts the name of the whole before an explanation that begins with a place in it.
pub fn within(whole: &str, explanation: &str) -> String {
    format!("{whole}{}", explanation.strip_prefix("at the top").unwrap_or(explanation))
}

fn optional_property(node: &Value) -> Option<&String> {
    let needed: HashSet<_> = required(node).collect();
    entries(&node["properties"]).map(|(name, _)| name).find(|name| !needed.contains(name.as_str()))
}

fn set_or_remove(node: &mut Value, keyword: &str, value: Option<Value>) {
    let Some(keywords) = node.as_object_mut() else { return };
    match value {
        Some(value) => keywords.insert(keyword.into(), value),
        None => keywords.shift_remove(keyword),
    };
}

fn retain(node: &mut Value, keeps: impl FnMut(&String, &mut Value) -> bool) {
    if let Some(keywords) = node.as_object_mut() {
        keywords.retain(keeps);
    }
}
