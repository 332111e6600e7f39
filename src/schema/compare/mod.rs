//! Compares two schemas. Accepting less breaks an input; promising less breaks an output.
//!
//! A walk through both schemas puts each difference into words, and decides nothing. A search then looks for a value
//! that shows the difference, and one that no value can show is dropped. If nothing is breaking by then, a last search
//! over the whole of both schemas must prove that the walk has missed nothing.

mod facets;
mod form;
mod judge;
mod members;
mod notes;
mod pair;
mod place;
mod sketch;
#[cfg(test)]
mod tests;
mod verdict;
mod visit;
mod walk;

use itertools::Itertools;
use serde_json::Value;

use super::logic::{Closing, Search, Terms, read};
use super::resolve::Document;
use super::walk::edit_each;
pub use place::Role;
pub use verdict::Change;

/// What each part of a comparison may take, however small the schemas are.
const LEAST_STEPS: usize = 2_000_000;

pub fn changes(old: &Value, new: &Value, role: Role) -> Vec<Change> {
    changes_within(old, new, role, LEAST_STEPS)
}

fn changes_within(old: &Value, new: &Value, role: Role, least_steps: usize) -> Vec<Change> {
    if old == new {
        return Vec::new();
    }
    let (mut found, is_complete) = compare([old, new], role, Terms::new(least_steps)).unwrap_or_default();
    if !is_complete {
        found.push(Change::breaking("a schema has changed, and is too large to compare in full"));
    }
    if found.iter().any(|change| change.is_breaking) && without_wording(old) == without_wording(new) {
        // However hard the schemas are to compare, new wording alone must not fail a build.
        found.retain(|change| !change.is_breaking);
    }
    // What stands beside a list of alternatives is met once in each.
    found.into_iter().unique_by(|change| (change.is_breaking, change.words.clone())).collect()
}

/// Also says whether it came to an end within the limit on work.
fn compare(schemas: [&Value; 2], role: Role, mut terms: Terms) -> Option<(Vec<Change>, bool)> {
    let [old, new] = schemas.map(Document::new);

    let roots = [read(&mut terms, &old, Closing::Kept)?, read(&mut terms, &new, Closing::Kept)?];
    let lenient_old = if role == Role::Output { read(&mut terms, &old, Closing::Ignored)? } else { roots[0] };
    let mut search = Search::new(terms);
    let walk = walk::walk(&mut search, roots, role);
    Some(verdict::decide(&mut search, walk, schemas, lenient_old))
}

fn without_wording(schema: &Value) -> Value {
    let mut schema = schema.clone();
    edit_each(&mut schema, |keywords| {
        keywords.retain(|keyword, value| {
            !(value.is_string() && matches!(&**keyword, "description" | "title" | "$comment"))
        });
    });
    schema
}
