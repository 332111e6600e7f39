//! The changes in what a server says as a conversation opens: its revisions, its capabilities and its instructions.

use itertools::Itertools;
use serde_json::{Value, json};

use super::change::{ContractChange, Coverage, Part, in_wording};
use super::contract::{Contract, Opening, Support};
use crate::mcp::{Revision, meta};
use crate::schema::compare::Change;
use crate::sys::text::excerpt;

/// The capabilities that mean the same in every revision.
const LASTING: [&str; 3] = ["tools", "prompts", "resources"];

/// Notes in `coverage` what it compared, and what it could not.
pub fn changes(old: &Contract, new: &Contract, coverage: &mut Coverage) -> Vec<ContractChange> {
    let mut changes = in_revisions(old, new, coverage);
    let shared = old.openings.iter().rev().find_map(|(revision, was)| Some((was, new.openings.get(revision)?)));
    let newest = || old.openings.values().next_back().zip(new.openings.values().next_back());
    let Some((was, is)) = shared.or_else(newest) else {
        coverage.unchecked.push("capabilities, since one side has no opening".into());
        return changes;
    };
    let [before, after] = [was, is].map(|opening| match shared {
        Some(_) => opening.result["capabilities"].clone(),
        None => lasting_capabilities(opening),
    });
    if shared.is_none() {
        coverage.unchecked.push("the details of capabilities, since the sides opened in different revisions".into());
    }
    let mut found = Vec::new();
    in_capabilities("", &before, &after, &mut found);
    changes.extend(found.into_iter().map(|(name, change)| Part::Capability.changed(&name, was.line, change)));
    let names = [&before, &after].into_iter().filter_map(Value::as_object).flat_map(|all| all.keys());
    coverage.compared.push((Part::Capability, names.unique().count()));

    let wording = in_wording(&wording_of(was), &wording_of(is));
    changes.extend(wording.into_iter().map(|change| Part::Server.changed("", was.line, change)));
    changes
}

fn in_revisions(old: &Contract, new: &Contract, coverage: &mut Coverage) -> Vec<ContractChange> {
    let (mut changes, mut compared, mut untried) = (Vec::new(), 0, Vec::<&Revision>::new());
    for (revision, was) in &old.revisions {
        let Some(is) = new.revisions.get(revision) else {
            untried.extend(was.is_spoken().then_some(revision));
            continue;
        };
        compared += usize::from(was.is_spoken() || is.is_spoken());
        let change = match (was.is_spoken(), is) {
            (true, Support::Refused(cause)) => Change::breaking(format!("it is no longer spoken: {cause}")),
            (true, Support::NotListed) => Change::breaking("it is no longer spoken"),
            (false, Support::Listed | Support::Spoken) => Change::additive("it is now spoken"),
            _ => continue,
        };
        let line = old.openings.get(revision).and_then(|opening| opening.line);
        changes.push(Part::Revision.changed(revision.as_str(), line, change));
    }
    if compared > 0 {
        coverage.compared.push((Part::Revision, compared));
    }
    if !untried.is_empty() {
        coverage
            .unchecked
            .push(format!("the revisions that the new side was not asked for: {}", untried.iter().join(", ")));
    }
    changes
}

fn lasting_capabilities(opening: &Opening) -> Value {
    let declared = LASTING.into_iter().filter(|name| !opening.result["capabilities"][name].is_null());
    declared.map(|name| (name, json!({}))).collect()
}

/// A capability is declared by an object or by `true`. An empty group of them, such as `experimental`, declares nothing.
fn in_capabilities(name: &str, old: &Value, new: &Value, found: &mut Vec<(String, Change)>) {
    let is_declared = |value: &Value| !value.is_null() && *value != false;
    let is_group = matches!(name, "" | "experimental" | "extensions");
    let change = match (is_declared(old), is_declared(new)) {
        _ if is_group || (old.is_object() && new.is_object()) => {
            let keys = [old, new].into_iter().filter_map(Value::as_object).flat_map(|members| members.keys());
            for key in keys.sorted().dedup() {
                let inner = if name.is_empty() { key.clone() } else { format!("{name}.{key}") };
                in_capabilities(&inner, &old[key], &new[key], found);
            }
            return;
        }
        (true, false) => Change::breaking("removed"),
        (false, true) => Change::additive("added"),
        (true, true) if old != new => {
            let has_lost =
                old.as_array().zip(new.as_array()).is_none_or(|(old, new)| old.iter().any(|one| !new.contains(one)));
            let words = format!("it was {}, is now {}", excerpt(&old.to_string(), 100), excerpt(&new.to_string(), 100));
            if has_lost { Change::breaking(words) } else { Change::additive(words) }
        }
        _ => return,
    };
    found.push((name.to_owned(), change));
}

/// The version is left out, since it is meant to change.
fn wording_of(Opening { result, .. }: &Opening) -> Value {
    json!({"name": meta::server_info(result)["name"], "instructions": result["instructions"]})
}
