//! What to try for an argument before the server has shown anything: the schema's own values, and what its name and
//! description suggest. Each source comes with a weight, where 1 is a good guess.

use serde_json::Value;

use super::bounds::{NumberBounds, TextBounds};
use super::form::{Effect, Form, Shape, Slot};
use super::kind::Role;
use super::pattern::Filling;
use super::recipe::{Source, fill};
use super::words::has_any;
use super::{awkward, hints, reserved};
use crate::sys::text::text_of;

pub type Weighted = Vec<(Source, f64)>;

const ENDS: [&str; 6] = ["end", "to", "until", "max", "last", "fin"];
const RESULTS: [&str; 6] = ["new", "output", "out", "destination", "dest", "dst"];
const PLACES: [&str; 7] = ["repo", "repository", "project", "vault", "directory", "dir", "folder"];

const CHOICES: [&str; 11] =
    ["type", "kind", "status", "state", "mode", "category", "format", "action", "operation", "level", "tipo"];

const NUMBERS: [(&[&str], &[f64]); 5] = [
    (&awkward::WAITS, &[0.0, 1.0, 30.0]),
    (&["year", "año"], &[2024.0, 1.0]),
    (&["index", "offset", "skip"], &[0.0, 1.0, 2.0]),
    (&["limit"], &[5.0, 1.0]),
    (&ENDS, &[2.0, 1.0, 10.0]),
];

/// `folders` are those that the server was given. `is_new` says that the slot names a thing that is to be made.
pub fn for_slot(form: &Form, slot: &Slot, folders: &[String], is_new: bool) -> Weighted {
    let mut sources = match &slot.shape {
        Shape::Options(options) => return fading(options.iter().cloned().map(Source::Given), 1.0, 0.8),
        Shape::Union(branches) => return fading((0..branches.len()).map(Source::Branch), 1.0, 0.8),
        Shape::Object(_) => vec![(Source::Present, 1.0)],
        Shape::List { .. } => fading([1, 2, 3, 0].map(Source::Items), 1.0, 0.3),
        Shape::Number(bounds) => numbers(slot, bounds),
        Shape::Text(_) if slot.kind.is_path() => paths(form, slot, folders, is_new),
        Shape::Text(bounds) | Shape::Anything(bounds) => texts(slot, bounds, is_new),
    };
    // A default count or duration may be large, and a default name may be taken.
    let is_second = matches!(slot.shape, Shape::Number(_)) || is_new;
    let offered = slot
        .offered
        .iter()
        .filter(|value| slot.allows(value) && *value != "" && is_harmless(slot, &text_of(value)))
        .cloned();
    sources.extend(fading(offered.map(Source::Given), if is_second { 0.6 } else { 1.4 }, 0.8));
    let weight = match slot.kind.role {
        _ if is_second => 0.4,
        Role::Identifier | Role::File | Role::Folder | Role::Cursor => 0.45,
        Role::Formatted | Role::Address | Role::Secret => 0.7,
        Role::Free => 1.1,
    };
    sources.extend(fading(spelled_out(slot, slot.hints()), weight, 0.85));
    if slot.kind.role == Role::Free && slot.text_bounds().is_some() {
        let weight = if has_any(&slot.words, &CHOICES) { 1.05 } else { 0.2 };
        sources.extend(fading(spelled_out(slot, &form.choices), weight, 0.85));
    }
    sources
}

/// The hints that fit the slot, as values of its type.
pub fn spelled_out(slot: &Slot, hints: &[String]) -> Vec<Source> {
    let value_of = |hint: &String| match slot.shape {
        Shape::Text(_) => Some(Value::from(hint.as_str())),
        Shape::Anything(_) => serde_json::from_str(hint).ok().or(Some(hint.as_str().into())),
        _ => serde_json::from_str(hint).ok(),
    };
    let harmless = hints.iter().filter(|hint| is_harmless(slot, hint));
    harmless.filter_map(value_of).filter(|value| slot.allows(value)).map(Source::Given).collect()
}

/// An example may name a real host, which hundreds of calls must not go to.
fn is_harmless(slot: &Slot, example: &str) -> bool {
    match slot.kind.role {
        Role::Address => reserved::leads_nowhere(example),
        role => role != Role::Secret && reserved::redirected(example) == example,
    }
}

/// Whether the tool is likely to make the thing that this argument names, and to refuse one that exists.
pub fn names_new_thing(form: &Form, slot: &Slot) -> bool {
    let can_name = matches!(slot.kind.role, Role::Identifier | Role::File | Role::Folder);
    let is_own = slot.words.len() == 1 || slot.words.iter().any(|word| form.subjects.contains(word));
    let is_result = form.effect != Effect::Reads && has_any(&slot.words, &RESULTS);
    can_name && (is_result || (form.effect == Effect::Creates && is_own && !has_any(&slot.words, &["id"])))
}

/// Whether a path is that of a folder.
pub fn is_place(form: &Form, slot: &Slot) -> bool {
    slot.kind.role == Role::Folder || has_any(&slot.words, &PLACES) || has_any(&form.subjects, &PLACES)
}

fn paths(form: &Form, slot: &Slot, folders: &[String], is_new: bool) -> Weighted {
    let is_place = is_place(form, slot);
    let mut endings = hints::extensions_in(&format!("{} {}", slot.words.join(" "), slot.description));
    endings.extend_from_slice(&form.extensions);
    endings.extend([".txt", ""].map(str::to_owned));
    if is_place {
        endings.insert(0, String::new());
    }
    let mut sources = new_paths(folders, &endings, if is_new { 1.3 } else { 0.15 });
    let existing = folders.iter().map(String::as_str).chain(["."]).map(|folder| Source::Given(folder.into()));
    sources.extend(fading(existing, if is_place { 1.1 } else { 0.4 }, 0.7));
    sources
}

pub fn new_paths(folders: &[String], endings: &[String], weight: f64) -> Weighted {
    let mut new = Vec::new();
    for ending in endings {
        new.extend(folders.iter().map(|folder| Source::Template(format!("{folder}/{{n}}{ending}"))));
        new.push(Source::Template(format!("{{n}}{ending}")));
    }
    fading(new, weight, 0.7)
}

pub fn fading(sources: impl IntoIterator<Item = Source>, first: f64, factor: f64) -> Weighted {
    let weights = std::iter::successors(Some(first), |weight| Some((weight * factor).max(first / 20.0)));
    sources.into_iter().zip(weights).collect()
}

/// Always small, since a number is often a count or a duration.
fn numbers(slot: &Slot, bounds: &NumberBounds) -> Weighted {
    let by_name = NUMBERS.iter().find(|(names, _)| has_any(&slot.words, names));
    let wanted = by_name.map_or(&[1.0, 2.0, 0.0, 10.0, 60.0][..], |(_, numbers)| numbers);
    let weight = if slot.kind.role == Role::Identifier { 0.3 } else { 1.0 };
    fading(wanted.iter().map(|number| Source::Given(bounds.nearest(*number))), weight, 0.45)
}

fn texts(slot: &Slot, bounds: &TextBounds, is_new: bool) -> Weighted {
    let is_end = has_any(&slot.words, &ENDS);
    let in_order = |guess: &&str| match *guess {
        "A1" if is_end => "B2".to_owned(),
        _ if is_end => guess.replace("10:00", "11:00"),
        _ => (*guess).to_owned(),
    };
    let mut templates: Vec<String> = slot.kind.guesses.iter().map(in_order).collect();
    if bounds.pattern.is_some() {
        templates.retain(|template| bounds.allows(&bounds.resized(&fill(template, 1, 0))));
    }
    let weight = match slot.kind.role {
        _ if is_new => 1.3,
        Role::Identifier | Role::Cursor => 0.2,
        _ => 1.0,
    };
    let mut sources = fading(templates.into_iter().map(Source::Template), weight, 0.4);
    let Some(pattern) = &bounds.pattern else { return sources };
    let least = u32::try_from(*bounds.length.start()).unwrap_or(u32::MAX);
    let samples = [3, 1, least].map(|repeats| reserved::redirected(&pattern.sample(Filling::Plain(repeats))));
    let is_usable =
        |text: &String| bounds.allows(text) && (slot.kind.role != Role::Address || reserved::leads_nowhere(text));
    sources.extend(samples.into_iter().find(is_usable).map(|text| (Source::Given(text.into()), weight * 0.3)));
    if slot.kind.role != Role::Address {
        sources.push((Source::Patterned, weight * if is_new { 0.5 } else { 0.2 }));
    }
    sources
}
