//! Splits a schema into the alternatives that it offers, and finds which of two schemas' alternatives go together.

use std::collections::{BTreeSet, VecDeque};
use std::{ptr, slice};

use itertools::Itertools;
use serde_json::Value;

use super::merged::Merged;
use super::walk::list;
use crate::jsonrpc::number;
use crate::transcript::mask::is_match;

pub const WORDING: [&str; 8] =
    ["description", "title", "examples", "$comment", "deprecated", "$id", "readOnly", "writeOnly"];
/// Unions side by side multiply their alternatives, so only this many are split at one place.
const MOST_SPLITS: usize = 32;

/// `None` allows any type.
pub type Types<'a> = Option<BTreeSet<&'a str>>;

/// The alternatives that a schema offers, each with what stands beside their list. There is always at least one.
pub type Branches<'a> = Vec<Merged<'a>>;

/// Splits each schema at its unions. One with properties of its own stays whole.
pub fn branches<'a>(schemas: impl IntoIterator<Item = Merged<'a>>) -> Branches<'a> {
    let (mut waiting, mut branches, mut splits) = (VecDeque::from_iter(schemas), Vec::new(), 0);
    while let Some(schema) = waiting.pop_front() {
        let union = unsplit_unions(&schema).next().filter(|_| splits < MOST_SPLITS && !schema.has("properties"));
        let Some(options) = union else {
            branches.push(schema);
            continue;
        };
        splits += 1;
        for option in options.iter().rev() {
            waiting.push_front(schema.merge(schema.parts.iter().copied().chain([option])));
        }
    }
    branches
}

/// The unions of which a branch has taken no option.
pub fn unsplit_unions<'a>(branch: &Merged<'a>) -> impl Iterator<Item = &'a [Value]> {
    let is_split =
        |options: &[Value]| branch.parts.iter().any(|part| options.as_ptr_range().contains(&ptr::from_ref(*part)));
    let unions = branch.values("anyOf").chain(branch.values("oneOf")).map(list);
    unions.filter(move |options| !options.is_empty() && !is_split(options))
}

/// Whether every part of a branch's `allOf` is compared by its meaning. If not, its text is compared too.
pub fn is_understood(branch: &Merged) -> bool {
    // Merging forgets which `then` belongs to which `if`.
    branch.values("if").count() <= 1 && !branch.is_cut_short() && unsplit_unions(branch).next().is_none()
}

/// The new branch that each old one became, and the new ones that are left. Closer matches are made first.
pub fn pair<'b, 'a>(olds: &[Merged], news: &'b [Merged<'a>]) -> (Vec<Option<&'b Merged<'a>>>, Vec<&'b Merged<'a>>) {
    if let ([_], [only]) = (olds, news) {
        return (vec![Some(only)], Vec::new());
    }
    let (mut partners, mut left) = (vec![None; olds.len()], Vec::from_iter(news));
    for fits in [is_same, has_same_type, has_related_type] {
        for (old, partner) in olds.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none()) {
            *partner = left.iter().position(|new| fits(old, new)).map(|position| left.remove(position));
        }
    }
    (partners, left)
}

/// Apart from the union that holds them, and the references that lead to them.
fn is_same(one: &Merged, other: &Merged) -> bool {
    let is_content = |part: &&&Value| ["$ref", "anyOf", "oneOf"].iter().all(|keyword| part.get(keyword).is_none());
    let [one, other] = [one, other].map(|branch| {
        let mut innermost_first = branch.parts.iter().rev();
        innermost_first.next().into_iter().chain(innermost_first.filter(is_content)).collect_vec()
    });
    one.len() == other.len() && one.iter().zip(other).all(|(one, other)| is_match(one, other))
}

fn has_same_type(one: &Merged, other: &Merged) -> bool {
    one.values("type").last() == other.values("type").last()
}

/// As `integer` and `number` are. Null is related to nothing, since no keyword bears on it.
fn has_related_type(one: &Merged, other: &Merged) -> bool {
    let [was, is] = [one, other].map(|branch| types(slice::from_ref(branch)));
    let are_named = was.is_some() && is.is_some() && !is_null(one) && !is_null(other);
    are_named && (covers(&was, &is) || covers(&is, &was))
}

/// Whether a branch with no partner allows values that the others of its type may not.
pub fn is_unlike_its_type(branch: &Merged, others: &[Merged]) -> bool {
    let of_its_type = others.iter().filter(|other| has_same_type(branch, other)).collect_vec();
    !is_null(branch) && !of_its_type.is_empty() && !of_its_type.into_iter().any(is_bare_type)
}

fn is_bare_type(branch: &Merged) -> bool {
    let narrows_nothing = |keyword: &str| matches!(keyword, "type" | "default") || WORDING.contains(&keyword);
    let Some(innermost) = branch.parts.last().and_then(|part| part.as_object()) else { return false };
    let is_typed_elsewhere = branch.has("type") && !innermost.contains_key("type");
    !is_typed_elsewhere && innermost.keys().all(|keyword| narrows_nothing(keyword))
}

fn is_null(branch: &Merged) -> bool {
    branch.values("type").any(|name| name == "null")
}

pub fn types<'a>(branches: &[Merged<'a>]) -> Types<'a> {
    let mut types = BTreeSet::new();
    for branch in branches.iter().filter(|branch| branch.parts.iter().all(|part| *part != false)) {
        let by_part: Vec<BTreeSet<_>> = branch.values("type").map(type_names).collect();
        if by_part.is_empty() {
            return None;
        }
        types.extend(by_part.iter().flatten().filter(|name| by_part.iter().all(|part| allows(part, name))));
    }
    Some(types)
}

pub fn show_types(types: &Types) -> String {
    match types {
        None => "anything".into(),
        Some(types) if types.is_empty() => "nothing".into(),
        Some(types) => types.iter().join(" or "),
    }
}

fn type_names(named: &Value) -> BTreeSet<&str> {
    list(named).iter().chain([named]).filter_map(Value::as_str).collect()
}

fn allows(types: &BTreeSet<&str>, name: &str) -> bool {
    types.contains(name) || (name == "integer" && types.contains("number"))
}

pub fn covers(wide: &Types, narrow: &Types) -> bool {
    let Some(wide) = wide else { return true };
    narrow.as_ref().is_some_and(|narrow| narrow.iter().all(|name| allows(wide, name)))
}

/// The values allowed besides null, as JSON. `None` if they are not listed.
pub fn choices(branches: &[Merged]) -> Option<BTreeSet<String>> {
    let mut values = BTreeSet::new();
    for branch in branches.iter().filter(|branch| !is_null(branch)) {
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
