//! The values that are known to exist, sorted by where they were seen.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use serde_json::Value;

use super::harvest::{Locator, prefix_of};
use super::kind::{self, Kind};

const MOST_SHELVES: usize = 3000;
const MOST_SHELVES_OF_A_TOOL: usize = 60;
const MOST_ENTRIES: usize = 16;

pub type ShelfId = usize;

#[derive(Clone, Default)]
pub struct Shelves {
    all: Vec<Shelf>,
    by_label: HashMap<Label, ShelfId>,
    count_by_tool: HashMap<Option<String>, usize>,
}

/// The values that have stood in one place.
#[derive(Clone)]
pub struct Shelf {
    pub label: Label,
    pub kind: &'static Kind,
    /// The latest last.
    pub entries: VecDeque<Entry>,
    /// The shelves on which its values were first seen.
    sources: BTreeSet<ShelfId>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Label {
    /// The tool that yields them. `None` for what the user or the server's resources gave.
    pub tool: Option<String>,
    pub is_argument: bool,
    pub name: Vec<String>,
    pub context: Vec<String>,
}

#[derive(Clone)]
pub struct Entry {
    pub value: Value,
    pub origin: Option<Origin>,
    /// The call and the object in which it was last seen.
    pub record: (usize, usize),
    /// The arguments of that call. A sheet's name, say, is good only beside its workbook's.
    pub beside: Arc<[Value]>,
}

/// The call that made a value known.
#[derive(Clone, Debug, PartialEq)]
pub struct Origin {
    /// Its number, from [`super::Clues::calls`].
    pub call: usize,
    /// `None` for a value that the call brought itself, which is the same on any run.
    pub locator: Option<Locator>,
}

impl Shelves {
    pub fn get(&self, id: ShelfId) -> &Shelf {
        &self.all[id]
    }

    /// In the order in which they were first stocked.
    pub fn all(&self) -> &[Shelf] {
        &self.all
    }

    pub fn stocked(&self) -> impl Iterator<Item = (ShelfId, &Shelf)> {
        self.all.iter().enumerate().filter(|(_, shelf)| !shelf.entries.is_empty())
    }

    /// `None` once there are too many. Without a `kind`, the label's name says it.
    pub fn find_or_add(&mut self, label: Label, kind: Option<&'static Kind>) -> Option<ShelfId> {
        if let Some(id) = self.by_label.get(&label) {
            return Some(*id);
        }
        let kind = kind.or_else(|| Kind::of_name(&label.name)).unwrap_or(&kind::OTHER);
        let count = self.count_by_tool.entry(label.tool.clone()).or_default();
        // Prose has endless names, and those that say nothing must leave room for the rest.
        let most = if *kind == kind::OTHER { MOST_SHELVES_OF_A_TOOL / 2 } else { MOST_SHELVES_OF_A_TOOL };
        if *count >= most || self.all.len() >= MOST_SHELVES {
            return None;
        }
        *count += 1;
        self.by_label.insert(label.clone(), self.all.len());
        self.all.push(Shelf { label, kind, entries: VecDeque::new(), sources: BTreeSet::new() });
        Some(self.all.len() - 1)
    }

    /// A doubtful value goes where it is least likely to be picked.
    pub fn put(&mut self, id: ShelfId, entry: Entry, is_doubtful: bool) {
        let entries = &mut self.all[id].entries;
        if let Some(position) = entries.iter().position(|known| known.value == entry.value) {
            if is_doubtful {
                return;
            }
            entries.remove(position);
        } else if entries.len() == MOST_ENTRIES {
            entries.pop_front();
        }
        if is_doubtful { entries.push_front(entry) } else { entries.push_back(entry) }
    }

    pub fn note_source(&mut self, id: ShelfId, source: ShelfId) {
        if self.all[id].sources.len() < MOST_ENTRIES {
            self.all[id].sources.insert(source);
        }
    }

    /// Whether a value from the shelf `from` is of the sort that the shelf `id` holds, whatever their names.
    pub fn is_of_sort(&self, value: &Value, from: ShelfId, id: ShelfId) -> bool {
        let own_prefix = self.all[id].entries.back().and_then(|entry| prefix_of(entry.value.as_str()?));
        match (value.as_str().and_then(prefix_of), own_prefix) {
            (None, None) => self.all[id].sources.contains(&from) || self.all[from].sources.contains(&id),
            (prefix, own_prefix) => prefix == own_prefix,
        }
    }

    /// For a value whose thing is gone.
    pub fn remove(&mut self, value: &Value) {
        for shelf in self.all.iter_mut().filter(|shelf| shelf.label.tool.is_some()) {
            shelf.entries.retain(|entry| entry.value != *value);
        }
    }

    /// The shelves stay, so it is still known which tool yields what.
    pub fn remove_what_tools_gave(&mut self) {
        for shelf in self.all.iter_mut().filter(|shelf| shelf.label.tool.is_some()) {
            shelf.entries.clear();
        }
    }
}
