//! A tool's input schema as a finite tree, with what each argument's name and description suggest.

use std::cell::OnceCell;
use std::ops::RangeInclusive;

use serde_json::Value;

use super::bounds::{NumberBounds, TextBounds};
use super::kind::{Kind, Role};
use super::{hints, words};

pub struct Form {
    pub tool: String,
    pub effect: Effect,
    pub(super) is_marked_destructive: bool,
    /// Its name, its description or one of its options speaks of deleting.
    pub(super) may_delete: bool,
    pub(super) root: Slot,
    /// No arguments within our limits fit its schema, so it is called with none.
    pub is_unreadable: bool,
    /// The words of the tool's name, without its verb.
    pub(super) subjects: Vec<String>,
    /// Of the files that its name and description speak of.
    pub(super) extensions: Vec<String>,
    /// The values that its description lists, for no argument in particular.
    pub(super) choices: Vec<String>,
}

/// What a tool does, by its annotations and its name. The order is that of a thing's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Creates,
    Reads,
    Changes,
    Deletes,
}

pub type SlotId = usize;

/// A place for one value.
pub struct Slot {
    pub id: SlotId,
    /// An array's items and a union's branches have the name of the whole.
    pub name: String,
    pub words: Vec<String>,
    /// What the tool's name and the names around this one are about.
    pub context: Vec<String>,
    pub description: String,
    pub kind: &'static Kind,
    /// The schema's `examples` and `default`.
    pub offered: Vec<Value>,
    pub is_optional: bool,
    pub is_nullable: bool,
    pub shape: Shape,
    /// The earlier member that this one must repeat, as `confirm_password` must.
    pub confirms: Option<SlotId>,
    pub hints: OnceCell<Vec<String>>,
    pub about: OnceCell<Vec<String>>,
}

pub enum Shape {
    /// An `enum`, a `const`, or the two booleans.
    Options(Vec<Value>),
    Text(TextBounds),
    /// The schema names no type, so text is only the first guess.
    Anything(TextBounds),
    Number(NumberBounds),
    Union(Vec<Slot>),
    Object(Vec<Slot>),
    /// With no `item` the list has only its tuple.
    List {
        tuple: Vec<Slot>,
        item: Option<Box<Slot>>,
        length: RangeInclusive<usize>,
    },
}

impl Form {
    /// Whether it should wait until the other tools have had the things that there are.
    pub fn may_destroy(&self) -> bool {
        self.effect == Effect::Deletes || (self.effect == Effect::Changes && self.is_marked_destructive)
    }

    /// Sorts tools so that each may find what it needs: those that need nothing, then in the order of a thing's life.
    pub fn turn(&self) -> impl Ord + use<> {
        let needs_arguments = self.root.inner().iter().any(|slot| !slot.is_optional);
        (self.may_destroy(), needs_arguments, self.effect)
    }

    /// Every slot, each before those inside it.
    pub(super) fn slots(&self) -> Vec<&Slot> {
        let (mut found, mut waiting) = (Vec::new(), vec![&self.root]);
        while let Some(slot) = waiting.pop() {
            found.push(slot);
            waiting.extend(slot.inner().into_iter().rev());
        }
        found
    }

    /// Whether a tool that writes would use a path of its own choice, were this one left out or empty.
    pub(super) fn must_send(&self, slot: &Slot) -> bool {
        let is_written = slot.kind.is_path() && slot.text_bounds().is_some() && self.effect != Effect::Reads;
        is_written && (self.may_delete || !slot.offered.is_empty())
    }

    /// Whether a careless value here could reach a host or a file that the run did not make, or blank out a report.
    pub(super) fn must_guard(&self, slot: &Slot) -> bool {
        matches!(slot.kind.role, Role::Address | Role::Secret) || (slot.kind.is_path() && self.effect != Effect::Reads)
    }
}

impl Slot {
    pub fn inner(&self) -> Vec<&Self> {
        match &self.shape {
            Shape::Union(slots) | Shape::Object(slots) => slots.iter().collect(),
            Shape::List { tuple, item, .. } => tuple.iter().chain(item.as_deref()).collect(),
            _ => Vec::new(),
        }
    }

    /// The values that its description spells out.
    pub fn hints(&self) -> &[String] {
        self.hints.get_or_init(|| hints::values_in(&self.description))
    }

    /// What the start of its description is about.
    pub fn about(&self) -> &[String] {
        self.about.get_or_init(|| words::subjects(&self.description).into_iter().take(12).collect())
    }

    pub fn text_bounds(&self) -> Option<&TextBounds> {
        match &self.shape {
            Shape::Text(bounds) | Shape::Anything(bounds) => Some(bounds),
            _ => None,
        }
    }

    /// Whether a value has the right type and keeps the slot's own bounds. What is inside it is barely looked at.
    pub fn allows(&self, value: &Value) -> bool {
        match (&self.shape, value) {
            (Shape::Options(options), _) if options.contains(value) => true,
            (_, Value::Null) => self.is_nullable,
            (Shape::Text(bounds), Value::String(text)) => bounds.allows(text),
            (Shape::Number(bounds), _) => value.as_f64().is_some_and(|number| bounds.allows(number)),
            (Shape::Union(branches), _) => branches.iter().any(|branch| branch.allows(value)),
            (Shape::Object(members), Value::Object(given)) => {
                members.iter().all(|member| match given.get(&member.name) {
                    Some(inner) => !matches!(member.shape, Shape::Options(_)) || member.allows(inner),
                    None => member.is_optional,
                })
            }
            (Shape::List { length, .. }, Value::Array(items)) => length.contains(&items.len()),
            (shape, _) => matches!(shape, Shape::Anything(_)),
        }
    }
}
