//! Pages joined into listings, and what a server has listed.

use std::collections::BTreeSet;

use super::errors::admits_absence;
use crate::rules::prelude::*;

/// A first page, and the pages that its cursors led to.
pub struct Listing<'a> {
    pub list: List,
    pub first: Msg<'a>,
    pub last: Msg<'a>,
    pub pages: Vec<(Msg<'a>, &'a Value)>,
}

impl<'a> Listing<'a> {
    /// In the order in which they began.
    pub fn all(view: View<'a>, list: List) -> Vec<Self> {
        let mut listings: Vec<Self> = Vec::new();
        let mut waiting = HashMap::new();
        for (call, page) in view.final_results(list.method) {
            // Probes share a connection, and each follows its own cursors.
            let key = |cursor: &'a Value| (call.conversation().number, call.probe(), cursor);
            let cursor = &call.params()["cursor"];
            let number = if cursor.is_null() {
                listings.push(Self { list, first: call, last: call, pages: Vec::new() });
                Some(listings.len() - 1)
            } else {
                waiting.remove(&key(cursor))
            };
            let Some(number) = number else { continue };
            listings[number].pages.push((call, page));
            listings[number].last = call;
            if let Some(next) = page.get("nextCursor") {
                waiting.insert(key(next), number);
            }
        }
        listings
    }

    pub fn complete(view: View<'a>, list: List) -> Vec<Self> {
        Self::all(view, list).into_iter().filter(Self::is_complete).collect()
    }

    pub fn is_complete(&self) -> bool {
        let ends = self.last.result().is_some_and(|page| page["nextCursor"].is_null());
        ends && self.pages.iter().all(|(_, page)| page[self.list.member].is_array())
    }

    /// In order. Pages may overlap, so a repeat is left out.
    pub fn names(&self) -> Vec<&'a str> {
        self.pages.iter().flat_map(|(_, page)| self.list.names(page)).unique().collect()
    }

    pub fn set(&self) -> BTreeSet<&'a str> {
        self.names().into_iter().collect()
    }

    pub fn conversation(&self) -> Conversation<'a> {
        self.first.conversation()
    }

    pub fn ended_at(&self) -> usize {
        self.last.ending.record().unwrap_or(self.last.at)
    }
}

/// Each listing with the one before it that has the same key.
pub fn successive<'l, 'a, K: std::hash::Hash + Eq>(
    listings: &'l [Listing<'a>],
    key: impl Fn(&Listing<'a>) -> K,
) -> impl Iterator<Item = (&'l Listing<'a>, &'l Listing<'a>)> {
    let mut latest = HashMap::new();
    listings.iter().filter_map(move |listing| Some((latest.insert(key(listing), listing)?, listing)))
}

/// Each distinct entry on any page, with the first call that listed it.
pub fn listed(view: View<'_>, list: List) -> impl Iterator<Item = (Msg<'_>, &Value)> {
    let pages = view.final_results(list.method);
    let all = pages.flat_map(move |(call, page)| list.entries(page).iter().map(move |entry| (call, entry)));
    all.unique_by(|(_, entry)| *entry)
}

/// The name or URI of each of those, unless it was redacted.
pub fn listed_names(view: View<'_>, list: List) -> impl Iterator<Item = (Msg<'_>, &str)> {
    let names = listed(view, list).filter_map(move |(call, entry)| Some((call, entry[list.key].as_str()?)));
    names.filter(|(_, name)| !name.contains(REDACTED))
}

/// What each server has listed, by name.
pub struct Catalog<'a> {
    /// `None` for a name that has had several definitions.
    definitions: HashMap<(usize, &'a str), Option<&'a Value>>,
    complete: HashSet<usize>,
    /// The record of a server's first change notification that no listing followed.
    stale_from: HashMap<usize, usize>,
}

impl<'a> Catalog<'a> {
    pub fn new(view: View<'a>, list: List) -> Self {
        let mut definitions = HashMap::new();
        let mut listed_at = HashMap::new();
        for (call, page) in view.final_results(list.method) {
            listed_at.insert(call.server_number(), call.at);
            for entry in list.entries(page) {
                let Some(name) = entry[list.key].as_str() else { continue };
                let known = definitions.entry((call.server_number(), name)).or_insert(Some(entry));
                *known = known.filter(|known| *known == entry);
            }
        }
        let mut stale_from = HashMap::new();
        for note in view.sent(Server).filter(|note| note.method == list.changed) {
            if listed_at.get(&note.server_number()).is_some_and(|listed| *listed < note.at) {
                stale_from.entry(note.server_number()).or_insert(note.at);
            }
        }
        let complete = Listing::complete(view, list).iter().map(|listing| listing.first.server_number()).collect();
        Self { definitions, complete, stale_from }
    }

    /// The definition that held for this call, where there is no doubt about it.
    pub fn get(&self, call: Msg<'a>, name: &'a Value) -> Option<&'a Value> {
        self.definitions.get(&(call.server_number(), name.as_str()?))?.filter(|_| self.is_current(call))
    }

    /// The server has been listed to its end, and never showed this name.
    pub fn lacks(&self, call: Msg<'a>, name: &'a Value) -> bool {
        let server = call.server_number();
        let is_unlisted = name.as_str().is_some_and(|name| !self.definitions.contains_key(&(server, name)));
        is_unlisted && self.complete.contains(&server) && self.is_current(call)
    }

    /// The call names something that surely does not exist. A server may serve more than it lists.
    pub fn is_absent(&self, call: Msg<'a>, name: &'a Value) -> bool {
        is_made_up(name) || (self.lacks(call, name) && admits_absence(call))
    }

    pub fn names(&self, call: Msg<'a>) -> impl Iterator<Item = &'a str> {
        self.definitions.keys().filter(move |(owner, _)| *owner == call.server_number()).map(|(_, name)| *name)
    }

    fn is_current(&self, call: Msg<'a>) -> bool {
        self.stale_from.get(&call.server_number()).is_none_or(|stale| call.ending.record().unwrap_or(call.at) < *stale)
    }
}
