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

/// A server, and whether its client has declared MCP Apps, on which the whole offer may depend.
pub type Audience = (usize, bool);

pub fn audience(message: Msg<'_>) -> Audience {
    (message.server_number(), message.is_from_app_host())
}

/// What each server has listed, by name.
pub struct Catalog<'a> {
    /// `None` for a name that has had several definitions.
    definitions: HashMap<(Audience, &'a str), Option<&'a Value>>,
    /// The record of the latest request for a page.
    listed_at: HashMap<Audience, usize>,
    complete: HashSet<Audience>,
    /// The record of a server's first change notification that no listing followed.
    stale_from: HashMap<Audience, usize>,
}

impl<'a> Catalog<'a> {
    pub fn new(view: View<'a>, list: List) -> Self {
        let mut definitions = HashMap::new();
        let mut listed_at = HashMap::new();
        for (call, page) in view.final_results(list.method) {
            let audience = audience(call);
            listed_at.insert(audience, call.at);
            for entry in list.entries(page) {
                let Some(name) = entry[list.key].as_str() else { continue };
                let known = definitions.entry((audience, name)).or_insert(Some(entry));
                *known = known.filter(|known| *known == entry);
            }
        }
        let complete = Listing::complete(view, list).iter().map(|listing| audience(listing.first)).collect();
        let mut catalog = Self { definitions, listed_at, complete, stale_from: HashMap::new() };
        for note in view.sent(Server).filter(|note| note.method == list.changed) {
            let audience = catalog.audience_of(note);
            if catalog.listed_at.get(&audience).is_some_and(|listed| *listed < note.at) {
                catalog.stale_from.entry(audience).or_insert(note.at);
            }
        }
        catalog
    }

    /// The definition that held for this call, where there is no doubt about it.
    pub fn get(&self, call: Msg<'a>, name: &'a Value) -> Option<&'a Value> {
        self.definitions.get(&(self.audience_of(call), name.as_str()?))?.filter(|_| self.is_current(call))
    }

    /// The server has been listed to its end, and never showed this name.
    pub fn lacks(&self, call: Msg<'a>, name: &'a Value) -> bool {
        let audience = self.audience_of(call);
        let is_unlisted = name.as_str().is_some_and(|name| !self.definitions.contains_key(&(audience, name)));
        is_unlisted && self.complete.contains(&audience) && self.is_current(call)
    }

    /// The call names something that surely does not exist. A server may serve more than it lists.
    pub fn is_absent(&self, call: Msg<'a>, name: &'a Value) -> bool {
        is_made_up(name) || (self.lacks(call, name) && admits_absence(call))
    }

    pub fn names(&self, call: Msg<'a>) -> impl Iterator<Item = &'a str> {
        let audience = self.audience_of(call);
        self.definitions.keys().filter(move |(owner, _)| *owner == audience).map(|(_, name)| *name)
    }

    fn is_current(&self, call: Msg<'a>) -> bool {
        let stale_from = self.stale_from.get(&self.audience_of(call));
        stale_from.is_none_or(|stale| call.ending.record().unwrap_or(call.at) < *stale)
    }

    /// Its own or, if nothing was listed for that, the server's other one.
    fn audience_of(&self, message: Msg<'_>) -> Audience {
        let own @ (server, has_apps) = audience(message);
        if self.listed_at.contains_key(&own) { own } else { (server, !has_apps) }
    }
}
