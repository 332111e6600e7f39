//! A few fixed ways to fill every argument at once, for a check that makes only a few calls.

use serde_json::Value;

use super::awkward::{AWKWARD_TEXT, is_much_by_default};
use super::build::{Optionals, Order};
use super::clues::Clues;
use super::draft::Draft;
use super::form::{Effect, Form, Shape, Slot};
use super::kind::Role;
use super::recipe::{Recipe, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// What has worked. Until something has, every member, with the value most likely to be accepted.
    Full,
    /// Only what is required.
    Least,
    /// Every member, with accents, quotes, fractions and the last of each choice.
    Awkward,
    /// Every member, with empty text, zero, false, empty arrays and null where they are allowed.
    Empty,
    /// As `Full`, with this option of each choice, counted round from 0.
    Choice(usize),
}

/// An object that fits the schema, such as the answer to a form.
pub fn object(schema: &Value) -> Value {
    Clues::default().styled(&Form::new("", "", Effect::Reads, schema), Style::Full).arguments
}

/// The likeliest text for an argument that has only a name and a description, as a prompt's has.
pub fn text_for(name: &str, description: &str) -> Value {
    let schema = serde_json::json!({"properties": {name: {"type": "string", "description": description}}});
    object(&schema)[name].take()
}

impl Clues {
    pub fn styled(&self, form: &Form, style: Style) -> Draft {
        let mut twist = Recipe::default();
        for slot in form.slots() {
            twist.0.extend(source(form, slot, style).map(|source| (slot.id, source)));
        }
        let base = self.working(form);
        let is_plain = style == Style::Full || (style == Style::Least && base.is_none());
        let optionals = if style == Style::Least { Optionals::None } else { Optionals::All };
        self.draft(form, Order { base, twist: (!is_plain).then_some(&twist), optionals, ..Order::default() })
    }
}

/// `None` leaves the slot as it would be.
fn source(form: &Form, slot: &Slot, style: Style) -> Option<Source> {
    let is_free = |slot: &Slot| slot.text_bounds().is_some_and(|bounds| bounds.is_free()) && !form.must_guard(slot);
    let value: Value = match (style, &slot.shape) {
        (Style::Least, _) => return (slot.is_optional && !is_much_by_default(slot)).then_some(Source::LeftOut),
        (Style::Full, _) => return None,
        _ if slot.kind.role == Role::Cursor => return None,
        (Style::Empty, _) if slot.is_nullable => Value::Null,
        (Style::Empty, Shape::List { .. }) => return Some(Source::Items(0)),
        (_, Shape::Options(options)) if options[0].is_boolean() => options[position(style, options.len(), 0)].clone(),
        (_, Shape::Options(options)) => options[position(style, options.len(), 1)].clone(),
        (_, Shape::Union(branches)) => return Some(Source::Branch(position(style, branches.len(), 1))),
        (Style::Empty, Shape::Number(bounds)) => bounds.nearest(0.0),
        (Style::Awkward, Shape::Number(bounds)) if slot.kind.role != Role::Identifier => {
            bounds.nearest(if bounds.is_whole { 2.0 } else { 0.5 })
        }
        (Style::Empty, _) if is_free(slot) && slot.allows(&"".into()) => "".into(),
        // Text that has a likelier value keeps it, or the call would end at "not found".
        (Style::Awkward, _) if is_free(slot) && takes_any_text(slot) => {
            slot.text_bounds()?.resized(AWKWARD_TEXT).into()
        }
        _ => return Some(Source::Present),
    };
    Some(Source::Given(value))
}

fn takes_any_text(slot: &Slot) -> bool {
    let is_name = slot.kind.guesses.first() == Some(&"{n}");
    (slot.kind.role == Role::Free || is_name) && slot.offered.is_empty()
}

/// Which of `count` alternatives a style takes.
fn position(style: Style, count: usize, when_empty: usize) -> usize {
    match style {
        Style::Awkward => count - 1,
        Style::Choice(number) => number % count,
        _ => when_empty.min(count - 1),
    }
}
