//! Builds one call's arguments: by a recipe where there is one, and else by the likeliest source.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::clues::Clues;
use super::draft::{Draft, Focus, Pick};
use super::experience::Mend;
use super::form::{Form, Shape, Slot};
use super::kind::Role;
use super::pattern::Filling;
use super::recipe::{Recipe, Source, fill};
use super::shelf::{Entry, Origin, ShelfId};
use super::{affinity, awkward, choose, reserved};
use crate::transcript::mask::walk::member_pointer;

const MOST_VALUES: usize = 1000;
const MOST_BYTES: usize = 64 << 10;

/// What kind of call to make.
#[derive(Default)]
pub struct Order<'a> {
    /// How to fill the slots, where that is known.
    pub base: Option<&'a Recipe>,
    /// What to do otherwise than the base.
    pub twist: Option<&'a Recipe>,
    /// The things to work on, for the arguments that take them.
    pub focus: Option<&'a Focus>,
    pub optionals: Optionals,
    /// Without one, every choice is the likeliest.
    pub rng: Option<&'a mut Rng>,
}

/// Which optional members to send, of those that no recipe speaks of.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Optionals {
    /// Only those that a refusal has asked for.
    #[default]
    None,
    Some,
    All,
}

struct Builder<'a> {
    clues: &'a Clues,
    form: &'a Form,
    order: Order<'a>,
    /// Stands in for the base, where there is none.
    mend: Option<&'a Mend>,
    draft: Draft,
    values: usize,
    bytes: usize,
    fresh_names: usize,
}

impl Clues {
    pub fn draft<'a>(&'a self, form: &'a Form, order: Order<'a>) -> Draft {
        let draft = Draft { is_trial: order.twist.is_some() || order.focus.is_some(), ..Draft::default() };
        let mend = self.experience(form).and_then(|experience| experience.mend.as_ref());
        let mend = mend.filter(|_| order.base.is_none() && !draft.is_trial);
        let mut builder = Builder { clues: self, form, order, mend, draft, values: 0, bytes: 0, fresh_names: 0 };
        let arguments = builder.value(&form.root, "", 0).filter(Value::is_object).unwrap_or(json!({}));
        Draft { arguments, ..builder.draft }
    }

    /// Whether a plain call of the tool would work on something in the focus.
    pub fn can_take(&self, form: &Form, focus: &Focus) -> bool {
        let Some(recipe) = self.working(form) else { return false };
        let takes = |slot: &Slot| {
            recipe.get(slot).is_some_and(|source| self.in_focus(form, slot, source, focus).next().is_some())
        };
        form.slots().into_iter().any(takes)
    }

    /// The entries of the focus that a slot would take in place of one from its source.
    fn in_focus<'a>(
        &'a self,
        form: &'a Form,
        slot: &'a Slot,
        source: &Source,
        focus: &'a Focus,
    ) -> impl Iterator<Item = &'a (ShelfId, Entry)> + use<'a> {
        let own = source.shelf();
        focus.0.iter().filter(move |(id, entry)| {
            let shelf = self.shelves.get(*id);
            let is_alike = |own| {
                self.shelves.is_of_sort(&entry.value, *id, own)
                    || affinity::between(slot, shelf) >= affinity::SAME_THING
            };
            own.is_some_and(|own| own == *id || is_alike(own))
                && choose::fitted(self, form, slot, shelf, entry).is_some()
        })
    }
}

impl<'a> Builder<'a> {
    /// `None` if it is left out. `nth` is its place in a list, whose later items differ from the first.
    fn value(&mut self, slot: &'a Slot, pointer: &str, nth: usize) -> Option<Value> {
        self.values += 1;
        if self.values > MOST_VALUES || self.bytes > MOST_BYTES {
            return None;
        }
        let source = self.source(slot);
        self.draft.recipe.0.entry(slot.id).or_insert_with(|| source.clone());
        Some(match (&source, &slot.shape) {
            (Source::LeftOut, _) => {
                self.draft.asks_for_much |= awkward::is_much_by_default(slot);
                return None;
            }
            (Source::Branch(index), Shape::Union(branches)) => self.value(branches.get(*index)?, pointer, nth)?,
            (Source::Present, Shape::Object(members)) => {
                let mut object = Map::new();
                for member in members {
                    let pointer = member_pointer(pointer, &member.name);
                    object.extend(self.value(member, &pointer, nth).map(|value| (member.name.clone(), value)));
                }
                object.into()
            }
            (Source::Items(count), _) => self.items(slot, *count, pointer).into(),
            (Source::Twice, _) => {
                let mut items = self.items(slot, 1, pointer);
                items.extend(items.last().cloned());
                items.into()
            }
            _ => self.leaf(slot, &source, pointer, nth),
        })
    }

    fn items(&mut self, slot: &'a Slot, count: usize, pointer: &str) -> Vec<Value> {
        let Shape::List { tuple, item, length } = &slot.shape else { return Vec::new() };
        let count = count.max(tuple.len()).min(*length.end()).max(*length.start());
        let mut items = Vec::new();
        for index in 0..count {
            let Some(slot) = tuple.get(index).or(item.as_deref()) else { break };
            let nth = index.saturating_sub(tuple.len());
            let Some(value) = self.value(slot, &format!("{pointer}/{index}"), nth) else { break };
            items.push(value);
        }
        items
    }

    fn source(&mut self, slot: &'a Slot) -> Source {
        let twisted = self.order.twist.and_then(|twist| twist.get(slot));
        let base = self.order.base.or(self.mend.map(|mend| &mend.recipe));
        let usual = base.and_then(|base| base.get(slot)).or(self.draft.recipe.get(slot));
        let wanted = match twisted {
            Some(Source::Present) => usual.filter(|usual| **usual != Source::LeftOut).or(twisted),
            _ => twisted.or(usual),
        };
        let is_absent = |source: &Source| matches!(source, Source::LeftOut | Source::Given(Value::Null));
        match wanted.cloned() {
            _ if self.form.must_send(slot) && wanted.is_none_or(is_absent) => self.likeliest(slot),
            None if slot.is_optional && !self.includes(slot) => Source::LeftOut,
            Some(Source::Present) if matches!(slot.shape, Shape::Object(_)) => Source::Present,
            None | Some(Source::Present) => self.likeliest(slot),
            Some(Source::SameAs(other))
                if !self.draft.picks.iter().any(|pick| pick.slot == other && slot.allows(&pick.value)) =>
            {
                self.likeliest(slot)
            }
            Some(source) => match source.shelf().filter(|shelf| self.usable(slot, &source, *shelf).is_empty()) {
                Some(empty) => {
                    self.draft.suppliers.extend(self.clues.shelves.get(empty).label.tool.clone());
                    self.likeliest(slot)
                }
                None => source,
            },
        }
    }

    fn includes(&mut self, slot: &Slot) -> bool {
        let demand = self.clues.experience(self.form).map_or(0, |experience| experience.demand(slot));
        let chance = match (self.order.optionals, demand.signum()) {
            _ if slot.kind.role == Role::Cursor && demand <= 0 => 0.0,
            _ if awkward::is_much_by_default(slot) && demand >= 0 => 1.0,
            (Optionals::All, _) | (Optionals::None, 1) => 1.0,
            (Optionals::None, _) => 0.0,
            (Optionals::Some, 1) => 0.7,
            (Optionals::Some, 0) => 0.35,
            (Optionals::Some, _) => 0.15,
        };
        self.order.rng.as_mut().map_or(0.5, |rng| rng.f64()) < chance
    }

    fn likeliest(&mut self, slot: &Slot) -> Source {
        self.draft.suppliers.extend(choose::supplier(self.clues, self.form, slot).cloned());
        let mut best = (Source::Template("{n}".into()), 0.0);
        let mut candidates = choose::candidates(self.clues, self.form, slot);
        let is_advised =
            |source: &Source| self.mend.is_some_and(|mend| mend.advice.contains(&(slot.id, source.clone())));
        if candidates.iter().any(|(source, _)| is_advised(source)) {
            candidates.retain(|(source, _)| is_advised(source));
        }
        for (source, weight) in candidates {
            let drawn = weight * self.order.rng.as_mut().map_or(1.0, |rng| 0.2 + rng.f64());
            if drawn > best.1 {
                best = (source, drawn);
            }
        }
        match (best, slot.kind.guesses.first()) {
            // No address fits the schema, and a made-up one could be real.
            ((_, 0.0), Some(reserved)) if slot.kind.role == Role::Address => Source::Template((*reserved).into()),
            ((source, _), _) => source,
        }
    }

    fn leaf(&mut self, slot: &'a Slot, source: &Source, pointer: &str, nth: usize) -> Value {
        let is_guarded = self.form.must_guard(slot);
        let mut origin = None;
        let value = match source {
            Source::Given(value) if nth > 0 && !is_guarded => self.other_than(slot, value, nth),
            Source::Given(value) => value.clone(),
            Source::Template(template) if nth > 0 && slot.kind.role == Role::Free => {
                self.text(slot, &format!("{template}{nth}"))
            }
            Source::Template(template) => self.text(slot, template),
            Source::SameAs(other) => {
                let earlier = self.draft.picks.iter().find(|pick| pick.slot == *other);
                origin = earlier.and_then(|pick| pick.origin.clone());
                earlier.map(|pick| pick.value.clone()).unwrap_or_else(|| self.text(slot, "{n}"))
            }
            Source::Shelf(shelf) | Source::InFolder(_, shelf) => {
                let (entry, mut value) = self.take(slot, source, *shelf).unzip();
                origin = entry.and_then(|entry| entry.origin.clone());
                if let (Source::InFolder(folder, _), Some(Value::String(name))) = (source, &mut value) {
                    *name = format!("{folder}/{name}");
                    origin = origin.map(|origin| Origin { locator: None, ..origin });
                }
                value.unwrap_or_default()
            }
            _ => self.patterned(slot, nth),
        };
        self.bytes += value.as_str().map_or(0, str::len);
        self.draft.asks_for_much |= awkward::is_much(slot, &value);
        if (value.is_string() || value.is_number()) && !matches!(slot.shape, Shape::Options(_)) {
            let shelf = source.shelf().map(|id| self.clues.shelves.get(id));
            let names_thing = choose::names_existing_thing(self.clues, self.form, slot);
            // A small number may be right by chance, or be repeated by any list. It rests on the call that first gave it.
            let minted = names_thing.then(|| choose::first_origin(self.clues, slot, &value)).flatten();
            let is_likely = shelf.is_some_and(|shelf| affinity::between(slot, shelf) >= affinity::SAME_THING);
            self.draft.picks.push(Pick {
                slot: slot.id,
                pointer: pointer.to_owned(),
                value: value.clone(),
                is_guarded,
                is_from_shelf: shelf.is_some(),
                is_reference: (is_likely && names_thing) || minted.is_some(),
                is_likely,
                origin: minted.or(origin),
            });
        }
        value
    }

    fn text(&mut self, slot: &Slot, template: &str) -> Value {
        let text = fill(template, self.clues.calls(), self.fresh_names);
        self.fresh_names += usize::from(template.contains("{n}"));
        match slot.text_bounds().filter(|_| !self.form.must_guard(slot) || slot.kind.role == Role::Secret) {
            // The end of a new name is what makes it new.
            Some(bounds) if template == "{n}" && text.len() > *bounds.length.end() => {
                text[text.len() - bounds.length.end()..].into()
            }
            Some(bounds) => bounds.resized(&text).into(),
            None => text.into(),
        }
    }

    fn patterned(&mut self, slot: &Slot, nth: usize) -> Value {
        let seed = (self.clues.calls() * MOST_VALUES + nth) as u64;
        let pattern = slot.text_bounds().and_then(|bounds| bounds.pattern.as_ref());
        let sample = pattern.map(|pattern| reserved::redirected(&pattern.sample(Filling::Random(seed))));
        sample.map_or_else(|| self.text(slot, "{n}"), Value::from)
    }

    /// For a later item of a list.
    fn other_than(&mut self, slot: &Slot, first: &Value, nth: usize) -> Value {
        match (&slot.shape, first.as_f64()) {
            (Shape::Options(options), _) => {
                let position = options.iter().position(|option| option == first).unwrap_or_default();
                options[(position + nth) % options.len()].clone()
            }
            (Shape::Number(bounds), Some(number)) => bounds.nearest(number + nth as f64),
            (Shape::Text(bounds), _) if bounds.pattern.is_some() || slot.kind.role == Role::Free => {
                self.patterned(slot, nth)
            }
            _ => first.clone(),
        }
    }

    /// What the focus has for the slot, or else its shelf, with the latest last.
    fn usable(&self, slot: &'a Slot, source: &Source, id: ShelfId) -> Vec<(&'a Entry, Value)> {
        let (clues, form) = (self.clues, self.form);
        let fit =
            |id, entry: &'a Entry| Some((entry, choose::fitted(clues, form, slot, clues.shelves.get(id), entry)?));
        let kept = self.mend.filter(|mend| mend.recipe.get(slot).is_some()).map(|mend| &mend.focus);
        let in_focus =
            self.order.focus.or(kept).into_iter().flat_map(|focus| clues.in_focus(form, slot, source, focus));
        let mut focused: Vec<_> = in_focus.collect();
        let likeness =
            |other: ShelfId| if other == id { 2.0 } else { affinity::between(slot, clues.shelves.get(other)) };
        let best = focused.iter().map(|(shelf, _)| likeness(*shelf)).fold(0.0, f64::max);
        focused.retain(|(shelf, _)| likeness(*shelf) == best);
        if focused.is_empty() {
            clues.shelves.get(id).entries.iter().filter_map(|entry| fit(id, entry)).collect()
        } else {
            focused.into_iter().rev().filter_map(|(shelf, entry)| fit(*shelf, entry)).collect()
        }
    }

    /// What other shelves have of the slot's sort, and that was seen together with what this call has taken.
    fn companions(&self, slot: &'a Slot) -> Vec<(&'a Entry, Value)> {
        let mut found = Vec::new();
        for (_, shelf) in self.clues.shelves.stocked().filter(|_| !self.draft.taken.is_empty()) {
            if affinity::between(slot, shelf) >= affinity::SAME_THING {
                let beside = shelf.entries.iter().filter(|entry| self.is_beside_taken(entry));
                found.extend(
                    beside
                        .filter_map(|entry| Some((entry, choose::fitted(self.clues, self.form, slot, shelf, entry)?))),
                );
            }
        }
        found.sort_by_key(|(entry, _)| entry.record);
        found
    }

    fn is_beside_taken(&self, entry: &Entry) -> bool {
        self.draft
            .taken
            .iter()
            .any(|(.., taken)| entry.beside.contains(&taken.value) || entry.record.0 == taken.record.0)
    }

    /// Prefers a value that this call has not used yet, and that was seen together with those that it has.
    fn take(&mut self, slot: &'a Slot, source: &Source, shelf: ShelfId) -> Option<(&'a Entry, Value)> {
        let mut usable = self.usable(slot, source, shelf);
        if self.order.focus.is_none() && !usable.iter().any(|(entry, _)| self.is_beside_taken(entry)) {
            usable.extend(self.companions(slot));
        }
        let is_used = |value: &Value| self.draft.picks.iter().any(|pick| pick.value == *value);
        let rank = |(entry, value): &(&Entry, Value)| {
            let is_of_same_record = self.draft.taken.iter().any(|(.., taken)| taken.record == entry.record);
            (!is_used(value), is_of_same_record, self.is_beside_taken(entry))
        };
        let best = usable.iter().map(rank).max()?;
        usable.retain(|candidate| rank(candidate) == best);
        // Half the time it is the latest, which is the surest to exist still.
        let drawn = self.order.rng.as_mut().map_or(usize::MAX, |rng| rng.usize(..2 * usable.len()));
        let index = drawn.min(usable.len() - 1);
        self.draft.taken.push((slot.id, shelf, usable[index].0.clone()));
        Some(usable.swap_remove(index))
    }
}
