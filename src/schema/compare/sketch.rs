//! Short descriptions of terms, for a reader who has the schema at hand.

use itertools::Itertools;
use serde_json::Value;

use super::pair::fixed_tags;
use crate::schema::logic::{Kinds, Node, Side, Term, Terms, Which};
use crate::sys::text::excerpt;

const LONGEST_VALUE: usize = 60;
const LONGEST_SKETCH: usize = 120;
const MOST_LISTED: usize = 12;
const MOST_DEPTH: usize = 2;

pub fn value(value: &Value) -> String {
    excerpt(&value.to_string(), LONGEST_VALUE)
}

pub fn values<'v>(values: impl ExactSizeIterator<Item = &'v Value>) -> String {
    let more = values.len().saturating_sub(MOST_LISTED);
    let shown = values.take(MOST_LISTED).map(value).join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}

pub fn tag(terms: &mut Terms, name: &str, listing: Term) -> String {
    format!("`{}` is {}", excerpt(name, LONGEST_VALUE), of(terms, listing))
}

/// Reads on from "when".
pub fn condition(terms: &mut Terms, when: Term) -> String {
    let plain = when.signed(!when.is_negated());
    let mut said = Vec::new();
    let tags = terms.tags(plain);
    for (name, listing) in tags.iter().take(3) {
        said.push(tag(terms, name, *listing));
    }
    for part in terms.parts(plain).iter() {
        match terms.plain(*part) {
            Some(Node::Has(name)) if !tags.contains_key(name) => said.push(format!("`{name}` is given")),
            _ => {}
        }
    }
    match (&said[..], when.is_negated()) {
        ([], false) => "its condition holds".into(),
        ([only], true) => only.replacen("` is ", "` is not ", 1),
        (_, true) => "its condition does not hold".into(),
        (_, false) => said.join(" and "),
    }
}

pub fn of(terms: &mut Terms, term: Term) -> String {
    excerpt(&outline(terms, term, 0), LONGEST_SKETCH)
}

/// The keyword of a demand and its value. `None` for those that are compared elsewhere.
pub fn demand(terms: &mut Terms, term: Term) -> Option<(&'static str, String)> {
    demand_at(terms, term, 0)
}

fn demand_at(terms: &mut Terms, term: Term, depth: usize) -> Option<(&'static str, String)> {
    let node = terms.node(term);
    let mut inner = |term| excerpt(&outline(terms, term, depth + 1), LONGEST_SKETCH);
    Some(match &*node {
        Node::Type(_) => return None,
        _ if term.is_negated() => ("not", format!("({})", inner(!term))),
        Node::Any(options) | Node::One(options) => {
            let keyword = if matches!(*node, Node::Any(_)) { "anyOf" } else { "oneOf" };
            (keyword, format!("({})", options.iter().take(4).map(|option| inner(*option)).join(" | ")))
        }
        Node::Bound { side, limit, is_open } => {
            let keywords = [["minimum", "maximum"], ["exclusiveMinimum", "exclusiveMaximum"]];
            (keywords[usize::from(*is_open)][usize::from(*side == Side::Most)], value(limit))
        }
        Node::Count { kind, side, limit } => {
            let keywords = match *kind {
                Kinds::STRING => ["minLength", "maxLength"],
                Kinds::ARRAY => ["minItems", "maxItems"],
                _ => ["minProperties", "maxProperties"],
            };
            (keywords[usize::from(*side == Side::Most)], limit.to_string())
        }
        Node::MultipleOf(step) => ("multipleOf", value(step)),
        Node::Pattern(pattern) => ("pattern", value(&pattern.as_str().into())),
        Node::Format(name) => ("format", value(&name.as_str().into())),
        Node::Unique => ("uniqueItems", "true".into()),
        Node::Contains { item, least } => ("contains", format!("({least} × {})", inner(*item))),
        Node::Members { which: Which::Misnamed, names, .. } => ("propertyNames", format!("({})", inner(!*names))),
        Node::Opaque { keyword, .. } if keyword.starts_with("unevaluated") => (keyword, "(…)".into()),
        Node::Opaque { keyword, text, .. } => (keyword, value(&text.as_str().into())),
        _ => return None,
    })
}

fn outline(terms: &mut Terms, term: Term, depth: usize) -> String {
    let kinds = terms.kinds(term);
    if depth > MOST_DEPTH {
        return kinds.to_string();
    }
    if let Some(Node::Among(listing)) = terms.listing(term).and_then(|listing| terms.plain(listing)) {
        return values(listing.values());
    }
    if let Some((name, listing)) = fixed_tags(terms, term).pop_first() {
        return format!("an object whose `{name}` is {}", outline(terms, listing, depth));
    }
    let (mut head, mut details) = (Some(kinds.to_string()).filter(|_| kinds != Kinds::ALL), Vec::new());
    for &part in terms.parts(term).iter().take(MOST_LISTED) {
        match terms.plain(part) {
            Some(Node::Has(name) | Node::Member(name, _)) => details.push(format!("`{name}`")),
            Some(&Node::Items { then, .. }) => head = Some(format!("array of {}", outline(terms, then, depth + 1))),
            _ => details.extend(demand_at(terms, part, depth).map(|(keyword, shown)| format!("{keyword} {shown}"))),
        }
    }
    match (head, details.iter().unique().join(", ")) {
        (None, details) if details.is_empty() => kinds.to_string(),
        (None, details) => format!("with {details}"),
        (Some(head), details) if details.is_empty() => head,
        (Some(head), details) => format!("{head} with {details}"),
    }
}
