//! How likely it is that an argument wants the values of a shelf, by their names and kinds.

use super::form::{Shape, Slot};
use super::kind::{self, Role};
use super::shelf::Shelf;
use super::words::has_any;

/// Names that do not say what they are the name of.
const BARE: [&str; 12] =
    ["id", "name", "title", "key", "slug", "uuid", "code", "number", "identifier", "ref", "reference", "numero"];
/// From here up, the two speak of the same thing.
pub const SAME_THING: f64 = 0.5;

/// From 0 to 1.
pub fn between(slot: &Slot, shelf: &Shelf) -> f64 {
    let label = &shelf.label;
    let is_same_kind = *slot.kind == *shelf.kind && *slot.kind != kind::OTHER;
    if matches!(slot.kind.role, Role::Address | Role::Cursor | Role::Secret) || shelf.kind.role == Role::Secret {
        return if is_same_kind { 1.0 } else { 0.0 };
    }
    let is_about = |word: &String| label.name.contains(word) || label.context.contains(word);
    let is_bare = |word: &String| BARE.contains(&word.as_str());
    let named: Vec<_> = slot.words.iter().filter(|word| !is_bare(word)).collect();
    let is_subject_shared = if named.is_empty() {
        slot.context.iter().chain(slot.about()).any(|word| !is_bare(word) && is_about(word))
    } else {
        named.iter().any(|word| is_about(word))
    };
    let is_same_ending = slot.words.last().is_some() && slot.words.last() == label.name.last();
    let is_identifier = label.name.is_empty() || has_any(&label.name, &BARE);
    let is_described =
        || label.name.iter().chain(&label.context).any(|word| !is_bare(word) && slot.about().contains(word));

    if slot.words == label.name {
        if !named.is_empty() || is_subject_shared { 1.0 } else { 0.3 }
    } else if is_same_ending && is_subject_shared {
        0.9
    } else if slot.kind.is_path() && shelf.kind.is_path() {
        0.6
    } else if is_subject_shared && (is_identifier || label.name.iter().all(|word| slot.words.contains(word))) {
        // `book_id` is seldom the book's title, while `book` may be either.
        if has_any(&slot.words, &BARE) && has_any(&label.name, &BARE) { 0.25 } else { 0.6 }
    } else if is_identifier && is_described() {
        if label.name.iter().all(|word| slot.about().contains(word)) { SAME_THING } else { 0.2 }
    } else if is_same_ending || is_same_kind {
        0.15
    } else if slot.kind.role == Role::Formatted {
        0.0
    } else if is_identifier {
        // Of all ids, the likeliest is one that a result gave.
        if shelf.kind.role == Role::Identifier && !label.is_argument && has_any(&label.name, &["id"]) {
            0.05
        } else {
            0.02
        }
    } else if matches!(slot.shape, Shape::Number(_)) {
        0.0
    } else {
        0.005
    }
}
