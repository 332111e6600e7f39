//! How a call's arguments were arrived at, so that the same can be done again with new values.

use std::collections::BTreeMap;

use serde_json::Value;

use super::form::{Shape, Slot, SlotId};
use super::mark::MARK;
use super::shelf::ShelfId;

/// Where the value of one slot comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    LeftOut,
    /// It is there, and what it holds is left open.
    Present,
    Branch(usize),
    Items(usize),
    /// One item, and the same again.
    Twice,
    Given(Value),
    /// Text in which `{n}` and `{day}` are new in each call.
    Template(String),
    /// New text that matches the slot's pattern.
    Patterned,
    Shelf(ShelfId),
    /// A file's name from a shelf, in this folder.
    InFolder(String, ShelfId),
    /// The value of an earlier slot of the same call.
    SameAs(SlotId),
}

/// A slot that it does not name is left to the generator.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recipe(pub(super) BTreeMap<SlotId, Source>);

impl Source {
    pub fn is_new_name(&self) -> bool {
        matches!(self, Self::Template(template) if template.contains("{n}"))
    }

    pub fn shelf(&self) -> Option<ShelfId> {
        match self {
            Self::Shelf(shelf) | Self::InFolder(_, shelf) => Some(*shelf),
            _ => None,
        }
    }
}

impl Recipe {
    /// The recipe that gives these arguments again. A null in them stands for a value that is not known.
    pub(super) fn of_example(root: &Slot, arguments: &Value) -> Self {
        let mut recipe = Self::default();
        recipe.copy(root, arguments);
        recipe
    }

    pub(super) fn get(&self, slot: &Slot) -> Option<&Source> {
        self.0.get(&slot.id)
    }

    pub(super) fn with(mut self, slot: &Slot, source: Source) -> Self {
        self.0.insert(slot.id, source);
        self
    }

    fn copy(&mut self, slot: &Slot, value: &Value) {
        let source = match (&slot.shape, value) {
            (_, Value::Null) => Source::Present,
            (Shape::Object(members), Value::Object(given)) if given.keys().all(|name| has_member(members, name)) => {
                for member in members {
                    match given.get(&member.name) {
                        Some(inner) => self.copy(member, inner),
                        None if member.is_optional => drop(self.0.insert(member.id, Source::LeftOut)),
                        None => {}
                    }
                }
                Source::Present
            }
            (Shape::Union(branches), _) => match branches.iter().position(|branch| branch.allows(value)) {
                Some(index) => {
                    self.copy(&branches[index], value);
                    Source::Branch(index)
                }
                None => Source::Given(value.clone()),
            },
            (Shape::List { item: Some(item), .. }, Value::Array(items)) if !items.is_empty() => {
                self.copy(item, &items[0]);
                if items.len() == 1 { Source::Items(1) } else { Source::Given(value.clone()) }
            }
            _ => Source::Given(value.clone()),
        };
        self.0.insert(slot.id, source);
    }
}

/// Text from a template. `call` is the call's number, and `nth` counts the names that it has made so far.
pub fn fill(template: &str, call: usize, nth: usize) -> String {
    let name = if nth == 0 { format!("{MARK}{call}") } else { format!("{MARK}{call}x{nth}") };
    // Days from the 15th to the 28th, which every month has, and of a year in which nothing is booked.
    let day = format!("{}-{:02}-{}", 2099 + call / 168 % 100, 1 + call / 14 % 12, 15 + call % 14);
    template.replace("{n}", &name).replace("{day}", &day)
}

fn has_member(members: &[Slot], name: &str) -> bool {
    members.iter().any(|member| member.name == name)
}
