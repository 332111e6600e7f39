//! Ranks the places that a slot's value could come from, and keeps a tool that writes off the user's files.

use serde_json::Value;

use super::affinity;
use super::clues::{Clues, SHORTEST_UNIQUE};
use super::form::{Effect, Form, Shape, Slot};
use super::guesses::{self, Weighted};
use super::harvest::looks_like_path;
use super::kind::Role;
use super::mark::has_mark;
use super::recipe::Source;
use super::shelf::{Entry, Origin, Shelf};
use crate::sys::text::text_of;

/// What the server has shown outweighs a guess.
const SHELF_WEIGHT: f64 = 1.6;

/// Each with its weight, in which the tool's answers so far are counted.
pub fn candidates(clues: &Clues, form: &Form, slot: &Slot) -> Weighted {
    if let Some(other) = slot.confirms {
        return vec![(Source::SameAs(other), 1.0)];
    }
    let experience = clues.experience(form);
    let needs_existing = experience.is_some_and(|experience| experience.needs_existing(slot));
    let is_new = guesses::names_new_thing(form, slot) && !needs_existing;
    let mut sources = guesses::for_slot(form, slot, &clues.folders, is_new);
    sources.extend_from_slice(experience.map_or(&[], |experience| experience.taught(slot)));
    sources.retain(|(source, _)| !matches!(source, Source::Given(value) if !is_permitted(clues, form, slot, value)));

    if matches!(slot.shape, Shape::Text(_) | Shape::Anything(_) | Shape::Number(_)) {
        // Text that names nothing has no need of a value that exists.
        let scale = if is_new {
            0.3
        } else if matches!(slot.kind.role, Role::Free | Role::Formatted) && !needs_existing {
            0.55
        } else {
            1.0
        };
        for (id, shelf) in clues.shelves.stocked() {
            let is_own_argument = shelf.label.is_argument && shelf.label.tool.as_ref() == Some(&form.tool);
            let weight = if is_own_argument { 0.0 } else { SHELF_WEIGHT * scale * affinity::between(slot, shelf) };
            if weight == 0.0 || shelf.entries.iter().all(|entry| fitted(clues, form, slot, shelf, entry).is_none()) {
                continue;
            }
            // A value that was only sent may name nothing, while one in a result does.
            let weight = if shelf.label.is_argument { 0.9 * weight } else { weight };
            sources.push((Source::Shelf(id), weight));
            if slot.kind.is_path() && !shelf.label.is_argument && form.effect == Effect::Reads {
                sources
                    .extend(clues.folders.first().map(|folder| (Source::InFolder(folder.clone(), id), weight / 2.0)));
            }
        }
    }
    for (source, weight) in &mut sources {
        *weight *= experience.map_or(1.0, |experience| experience.scores.trust(slot.id, source));
        if experience.is_some_and(|experience| !experience.takes_ending(slot, likely_text(clues, source))) {
            *weight *= 0.05;
        }
        // That a new name has worked elsewhere says nothing for a tool that needs an old one.
        let elsewhere = clues.by_name.trust(slot.name.clone(), source).powf(0.3);
        *weight *= match (source.is_new_name(), is_new) {
            (true, false) if needs_existing => 0.03,
            (false, false) if needs_existing && is_guess(slot, source) => 0.1 * elsewhere,
            (true, false) => elsewhere.min(1.0),
            (true, true) => elsewhere.max(1.0),
            (false, true) => elsewhere.min(1.0),
            (false, false) => elsewhere,
        };
    }
    sources
}

/// Whether it is ours alone, and neither the schema nor a description has it.
fn is_guess(slot: &Slot, source: &Source) -> bool {
    matches!(source, Source::Template(_))
        || matches!(source, Source::Given(value) if value.is_number() && !slot.offered.contains(value))
}

/// What a source would give, as near as is known before the call is built.
fn likely_text<'a>(clues: &'a Clues, source: &'a Source) -> &'a str {
    let text = match (source, source.shelf()) {
        (_, Some(shelf)) => clues.shelves.get(shelf).entries.back().and_then(|entry| entry.value.as_str()),
        (Source::Given(value), _) => value.as_str(),
        (Source::Template(template), _) => Some(template.as_str()),
        _ => None,
    };
    text.unwrap_or_default()
}

pub fn names_existing_thing(clues: &Clues, form: &Form, slot: &Slot) -> bool {
    let can_name = slot.kind.is_path() || matches!(slot.kind.role, Role::Identifier | Role::Cursor);
    let was_missed = clues.experience(form).is_some_and(|experience| experience.needs_existing(slot));
    was_missed || (can_name && !guesses::names_new_thing(form, slot))
}

/// Where a short id was first seen among the results that speak of the slot's thing. A long one is known by itself.
pub fn first_origin(clues: &Clues, slot: &Slot, id: &Value) -> Option<Origin> {
    let id = Some(text_of(id)).filter(|id| id.len() < SHORTEST_UNIQUE)?;
    let shelves = clues.shelves.stocked().map(|(_, shelf)| shelf).filter(|shelf| !shelf.label.is_argument);
    let likely = shelves.filter(|shelf| affinity::between(slot, shelf) >= affinity::SAME_THING);
    let entries = likely.flat_map(|shelf| &shelf.entries).filter(|entry| text_of(&entry.value) == id);
    entries.filter_map(|entry| entry.origin.clone()).min_by_key(|origin| origin.call)
}

/// The tool that first yielded the sort of thing that a slot names, if none of them is at hand.
pub fn supplier<'a>(clues: &'a Clues, form: &Form, slot: &Slot) -> Option<&'a String> {
    if !names_existing_thing(clues, form, slot) || slot.kind.is_path() || slot.kind.role == Role::Cursor {
        return None;
    }
    let is_likely = |shelf: &&Shelf| affinity::between(slot, shelf) >= affinity::SAME_THING;
    let likely = Vec::from_iter(clues.shelves.all().iter().filter(is_likely));
    if likely.iter().any(|shelf| !shelf.entries.is_empty()) {
        return None;
    }
    likely.iter().filter_map(|shelf| shelf.label.tool.as_ref()).find(|tool| **tool != form.tool)
}

/// An entry's value as the slot's type has it, if the slot may be given it.
pub fn fitted(clues: &Clues, form: &Form, slot: &Slot, shelf: &Shelf, entry: &Entry) -> Option<Value> {
    let value = match (&slot.shape, &entry.value) {
        (Shape::Text(_), Value::Number(number)) if shelf.kind.role == Role::Identifier => number.to_string().into(),
        (Shape::Number(_), Value::String(text)) => text.parse::<i64>().ok()?.into(),
        (_, value) => value.clone(),
    };
    let is_path = shelf.kind.is_path() || value.as_str().is_some_and(looks_like_path);
    let is_safe =
        if is_path { may_be_written(clues, form, slot, &value) } else { is_permitted(clues, form, slot, &value) };
    (is_safe && slot.allows(&value)).then_some(value)
}

fn is_permitted(clues: &Clues, form: &Form, slot: &Slot, value: &Value) -> bool {
    !slot.kind.is_path() || matches!(slot.shape, Shape::Options(_)) || may_be_written(clues, form, slot, value)
}

/// A tool that writes gets the paths that this run made up, and the server's own folder only as a place to work in.
fn may_be_written(clues: &Clues, form: &Form, slot: &Slot, path: &Value) -> bool {
    let is_folder = path.as_str().is_some_and(|path| clues.is_folder(path));
    form.effect == Effect::Reads || has_mark(path) || (is_folder && guesses::is_place(form, slot) && !form.may_delete)
}
