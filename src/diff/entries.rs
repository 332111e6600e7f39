//! Sorts the changes in a server's lists by whether they can break a client.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use serde_json::Value;

use super::change::{ContractChange, Coverage, Part, in_wording, without};
use super::contract::{Contract, Entry, Listing};
use super::tools;
use crate::mcp::List;
use crate::schema::compare::Change;
use crate::sys::text::text_of;

/// One side's list.
#[derive(Clone, Copy)]
struct Reading<'a> {
    listing: &'a Listing,
    /// It is known to have no other entries.
    is_whole: bool,
}

/// Notes in `coverage` what it compared, and what it could not.
pub fn changes(old: &Contract, new: &Contract, coverage: &mut Coverage) -> Vec<ContractChange> {
    let (mut changes, empty) = (Vec::new(), Listing::default());
    for (part, list) in Part::LISTED {
        let listings = listings_to_compare(old, new, list);
        let is_declared = [old, new].iter().any(|contract| contract.declares(list) == Some(true));
        let has_entries = listings.iter().flatten().any(|listing| !listing.entries.is_empty());
        let [was, is] = [(old, listings[0]), (new, listings[1])].map(|(contract, listing)| match listing {
            Some(listing) if listing.readings > 0 => Some(Reading { listing, is_whole: true }),
            // A server that does not declare a list has nothing in it, unless it is one that never declares it.
            _ if contract.declares(list) == Some(false) && (is_declared || !has_entries) => {
                Some(Reading { listing: &empty, is_whole: true })
            }
            listing => listing.map(|listing| Reading { listing, is_whole: false }),
        });
        let lacking = match (was, is) {
            (Some(was), Some(is)) => {
                changes.extend(in_list(part, list, was, is, coverage));
                continue;
            }
            (None, None) => "neither side has a",
            (None, _) => "the old side has no",
            (_, None) => "the new side has no",
        };
        if is_declared || has_entries || part == Part::Tool {
            coverage.unchecked.push(format!("{}s, since {lacking} `{}`", part.noun(), list.method));
        }
    }
    changes
}

fn in_list(part: Part, list: List, was: Reading<'_>, is: Reading<'_>, coverage: &mut Coverage) -> Vec<ContractChange> {
    if was.listing.is_masked || is.listing.is_masked {
        coverage.unchecked.push(format!("{}s, which a mask hides", part.noun()));
        return Vec::new();
    }
    let mut changes = Vec::new();
    // A list that broke off at the same page before has lost nothing.
    let is_worse = was.failure().is_none() || is.listing.entries.len() < was.listing.entries.len();
    match (is.failure(), was.listing.entries.values().next()) {
        (Some(failure), Some(first)) if is_worse => {
            changes.push(part.changed(
                list.method,
                first.line,
                Change::breaking(format!("the list is lost: {failure}")),
            ));
        }
        _ => coverage.unchecked.extend(gap(was, is).map(|gap| format!("{}s{gap}", part.noun()))),
    }
    // What appeared only later is looked for only if the new side looked again.
    let has_looked_again = is.listing.readings > 1 && part != Part::Resource;
    let [before, after] = [was, is].map(|reading| by_identity(part, reading.listing));
    for identity in before.keys().chain(after.keys()).sorted().dedup() {
        match (before.get(identity), after.get(identity)) {
            (Some((name, old)), Some((_, new))) => changes.extend(in_entry(part, name, old, new)),
            (Some((name, old)), None) if is.is_whole && (!old.is_late || has_looked_again) => {
                changes.push(part.changed(name, old.line, Change::breaking("removed")));
            }
            (None, Some((name, _))) if was.is_whole => {
                changes.push(part.changed(name, None, Change::additive("added")))
            }
            _ => {}
        }
    }
    if (was.is_whole && is.is_whole) || before.keys().any(|identity| after.contains_key(identity)) {
        coverage.compared.push((part, before.keys().chain(after.keys()).unique().count()));
    }
    changes
}

/// What could not be compared, in words that follow "tools".
fn gap(was: Reading<'_>, is: Reading<'_>) -> Option<String> {
    match (was.failure(), is.failure()) {
        (Some(failure), _) => Some(format!(", since on the old side {failure}")),
        (_, Some(failure)) => Some(format!(", since on the new side {failure}")),
        _ => (!was.is_whole || !is.is_whole).then(|| " beyond the pages that were read".into()),
    }
}

impl<'a> Reading<'a> {
    fn failure(self) -> Option<&'a str> {
        self.listing.failure.as_deref().filter(|_| !self.is_whole)
    }
}

/// A list may differ between revisions, so it is read in the same one where both sides allow that.
fn listings_to_compare<'a>(old: &'a Contract, new: &'a Contract, list: List) -> [Option<&'a Listing>; 2] {
    for (revision, was) in old.listings(list).rev().filter(|(_, listing)| listing.readings > 0) {
        if let Some((_, is)) = new.listings(list).find(|(other, is)| *other == revision && is.readings > 0) {
            return [Some(was), Some(is)];
        }
    }
    [old, new].map(|contract| contract.best_listing(list).map(|(_, listing)| listing))
}

/// Each entry with its name. Two templates are one if they make the same URIs, whatever their variables are called.
fn by_identity(part: Part, listing: &Listing) -> BTreeMap<String, (&str, &Entry)> {
    let mut entries = BTreeMap::new();
    for (name, entry) in &listing.entries {
        let identity = if part == Part::Template { without_variable_names(name) } else { name.clone() };
        let identity = if entries.contains_key(&identity) { name.clone() } else { identity };
        entries.insert(identity, (name.as_str(), entry));
    }
    entries
}

/// In `{?name}` and the like, the name is part of the URI.
fn without_variable_names(template: &str) -> String {
    let mut pieces = template.split('{');
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |shape, piece| match piece.split_once('}') {
        Some((inside, rest)) if !inside.starts_with(['?', '&', ';']) => {
            format!("{shape}{{{}}}{rest}", inside.replace(|c: char| c.is_alphanumeric() || c == '_', ""))
        }
        _ => format!("{shape}{{{piece}"),
    })
}

fn in_entry(part: Part, name: &str, was: &Entry, is: &Entry) -> Vec<ContractChange> {
    let (old, new) = (&was.definition, &is.definition);
    let found = match part {
        _ if old == new => Vec::new(),
        Part::Tool => return tools::changes(name, was.line, old, new),
        Part::Prompt => in_prompt(old, new),
        _ => in_resource(old, new),
    };
    found.into_iter().map(|change| part.changed(name, was.line, change)).collect()
}

fn in_prompt(old: &Value, new: &Value) -> Vec<Change> {
    let [before, after]: [HashMap<_, _>; 2] = [old, new].map(|prompt| {
        let arguments = prompt["arguments"].as_array().into_iter().flatten();
        arguments.filter_map(|argument| Some((argument["name"].as_str()?, argument))).collect()
    });
    let is_required = |argument: &Value| argument["required"] == true;
    let mut found = Vec::new();
    for name in before.keys().chain(after.keys()).sorted().dedup() {
        let said = |what: &str| format!("argument `{name}` {what}");
        match (before.get(name), after.get(name)) {
            (Some(_), None) => found.push(Change::breaking(said("was removed"))),
            (None, Some(is)) if is_required(is) => found.push(Change::breaking(said("was added, and is required"))),
            (None, _) => found.push(Change::additive(said("was added"))),
            (Some(was), Some(is)) => {
                match (is_required(was), is_required(is)) {
                    (false, true) => found.push(Change::breaking(said("is now required"))),
                    (true, false) => found.push(Change::additive(said("is no longer required"))),
                    _ => {}
                }
                let wording = in_wording(&without(was, &["required"]), &without(is, &["required"]));
                found.extend(
                    wording.iter().map(|change| Change::additive(format!("argument `{name}`: {}", change.words))),
                );
            }
        }
    }
    found.extend(in_wording(&without(old, &["arguments"]), &without(new, &["arguments"])));
    found
}

/// A template too. The size and the annotations follow the content, which is compared where it is read.
fn in_resource(old: &Value, new: &Value) -> Vec<Change> {
    let mut found = Vec::new();
    match [old, new].map(|resource| resource.get("mimeType").filter(|kind| !kind.is_null()).map(text_of)) {
        [Some(was), Some(is)] if was.eq_ignore_ascii_case(&is) => {}
        [Some(was), Some(is)] => found.push(Change::breaking(format!("its type was {was}, is now {is}"))),
        [Some(was), None] => found.push(Change::breaking(format!("its type was {was}, and is no longer given"))),
        [None, Some(is)] => found.push(Change::additive(format!("its type is now given as {is}"))),
        [None, None] => {}
    }
    let [old, new] = [old, new].map(|resource| without(resource, &["mimeType", "size", "annotations"]));
    found.extend(in_wording(&old, &new));
    found
}
