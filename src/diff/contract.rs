//! What a transcript shows a server to offer: its revisions, its capabilities and its lists.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use super::change::Part;
use crate::jsonrpc::{Code, ErrorObject};
use crate::mcp::{List, Revision, era, meta, method};
use crate::transcript::mask::Mask;
use crate::transcript::turns::Turn;

#[derive(Default)]
pub struct Contract {
    /// Only the revisions that the transcript says something of.
    pub revisions: BTreeMap<Revision, Support>,
    pub openings: BTreeMap<Revision, Opening>,
    /// By the list's method, and then by the revision in which it was asked for, if that is known.
    listings: HashMap<&'static str, BTreeMap<Option<Revision>, Listing>>,
}

/// From the weakest evidence to the strongest.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Support {
    /// Missing from the list in the answer to `server/discover`.
    NotListed,
    Listed,
    /// With what the server did in place of speaking it.
    Refused(String),
    Spoken,
}

pub struct Opening {
    pub result: Value,
    pub line: Option<usize>,
}

#[derive(Default)]
pub struct Listing {
    pub entries: BTreeMap<String, Entry>,
    /// How often the list was read to its last page.
    pub readings: usize,
    /// Why it could not be read, if it never was.
    pub failure: Option<String>,
    /// A mask hides the whole list.
    pub is_masked: bool,
    /// What the first client that asked had declared. Some servers list more for a client that can do more.
    pub client_capabilities: Value,
    /// The cursor of the page that is due.
    next_page: Option<Value>,
}

pub struct Entry {
    pub definition: Value,
    pub line: Option<usize>,
    /// It was missing when the list was first read.
    pub is_late: bool,
}

impl Support {
    pub fn is_spoken(&self) -> bool {
        matches!(self, Self::Listed | Self::Spoken)
    }
}

impl Contract {
    pub fn new(turns: &[Turn<'_>], masks: &[&Mask]) -> Self {
        let (mut contract, mut has_called, mut opened) = (Self::default(), false, HashSet::new());
        // Each connection's revision, and what its client declared.
        let mut agreed: HashMap<_, (Option<Revision>, &Value)> = HashMap::new();
        for turn in turns.iter().filter(|turn| turn.is_request()) {
            has_called |= turn.method() == method::TOOLS_CALL;
            // After a call, the resources may be what it has made. Those are compared as an answer.
            let list = List::of(turn.method()).filter(|list| !(has_called && *list == List::RESOURCES));
            if list.is_none() && !turn.is_opening() {
                continue;
            }
            let mut response = turn.answer().and_then(|answer| answer.parse().0).unwrap_or_default();
            for mask in masks {
                mask.hide(&mut response);
            }
            let (conversation, envelope) = (turn.request.record.conversation(), &turn.params()["_meta"]);
            let stated = Revision::from_value(&envelope[meta::PROTOCOL_VERSION]);
            // A client may send both openings to a slow server, which then refuses the second only for coming late.
            if turn.is_opening() && turn.has_result() {
                opened.insert(conversation);
            } else if turn.is_opening() && opened.contains(&conversation) {
                continue;
            }
            if turn.method() == method::INITIALIZE {
                let settled = contract.add_handshake(turn, &response);
                agreed.insert(conversation, (settled, &turn.params()["capabilities"]));
            } else if let Some(revision) = stated {
                contract.add_stateless(revision, turn, &response);
            }
            if let Some(list) = list {
                let (revision, declared) = match stated {
                    Some(_) => (stated, &envelope[meta::CLIENT_CAPABILITIES]),
                    None => agreed.get(&conversation).copied().unwrap_or((None, &Value::Null)),
                };
                let by_revision = contract.listings.entry(list.method).or_default();
                let new = || Listing { client_capabilities: declared.clone(), ..Listing::default() };
                by_revision.entry(revision).or_insert_with(new).add_page(list, turn, &response);
            }
        }
        // A transcript that was cut off at its first request shows no refusal.
        if contract.openings.is_empty() {
            contract.revisions.retain(|_, support| support.is_spoken());
        }
        contract
    }

    /// The readings of a list, oldest revision first.
    pub fn listings(&self, list: List) -> impl DoubleEndedIterator<Item = (Option<Revision>, &Listing)> {
        let all = self.listings.get(list.method).into_iter().flatten().map(|(revision, listing)| (*revision, listing));
        // A server may turn a request away for its revision, which says nothing of the list.
        all.filter(|(revision, _)| revision.and_then(|one| self.revisions.get(&one)).is_none_or(Support::is_spoken))
    }

    /// The reading that shows the most: a whole one, in the newest revision.
    pub fn best_listing(&self, list: List) -> Option<(Option<Revision>, &Listing)> {
        self.listings(list).max_by_key(|(revision, listing)| (listing.readings > 0, *revision))
    }

    /// `None` if there is no opening to tell by.
    pub fn declares(&self, list: List) -> Option<bool> {
        let declares = |opening: &Opening| !opening.result["capabilities"][list.capability].is_null();
        (!self.openings.is_empty()).then(|| self.openings.values().any(declares))
    }

    pub fn extent(&self) -> Vec<(Part, usize)> {
        let size = |list| self.best_listing(list).map_or(0, |(_, listing)| listing.entries.len());
        let spoken = self.revisions.values().filter(|support| support.is_spoken()).count();
        Part::LISTED.into_iter().map(|(part, list)| (part, size(list))).chain([(Part::Revision, spoken)]).collect()
    }

    /// Gives the revision that the server settled on.
    fn add_handshake(&mut self, turn: &Turn<'_>, response: &Value) -> Option<Revision> {
        let settled = era::handshake_revision(&response["result"]);
        if let Some(asked) = era::handshake_revision(turn.params()) {
            let instead = settled.map(|other| format!("it offers {other} in its place"));
            self.add_support(asked, Support::Refused(instead.unwrap_or_else(|| refusal(turn, response))));
        }
        self.add_opening(settled?, turn, response);
        settled
    }

    fn add_stateless(&mut self, revision: Revision, turn: &Turn<'_>, response: &Value) {
        if let Some(offered) = era::offered_versions(response) {
            for known in Revision::ALL {
                if offered.iter().any(|version| version == known.as_str()) {
                    self.add_support(known, Support::Listed);
                } else if known.is_stateless() {
                    self.add_support(known, Support::NotListed);
                }
            }
        }
        let is_spoken = revision.is_stateless() && turn.has_result() && era::is_stateless_response(response);
        match (is_spoken, turn.is_opening()) {
            (true, true) => self.add_opening(revision, turn, response),
            (true, false) => self.add_support(revision, Support::Spoken),
            (false, true) if revision.is_stateless() => {
                self.add_support(revision, Support::Refused(refusal(turn, response)));
            }
            _ => {}
        }
    }

    fn add_opening(&mut self, revision: Revision, turn: &Turn<'_>, response: &Value) {
        self.add_support(revision, Support::Spoken);
        let line = turn.response.and_then(|response| response.record.line);
        self.openings.entry(revision).or_insert_with(|| Opening { result: response["result"].clone(), line });
    }

    fn add_support(&mut self, revision: Revision, support: Support) {
        let known = self.revisions.entry(revision).or_insert(Support::NotListed);
        *known = support.max(known.clone());
    }
}

impl Listing {
    fn add_page(&mut self, list: List, turn: &Turn<'_>, response: &Value) {
        // A cursor that the server has not just given is a test of the server, and no part of a reading.
        let cursor = &turn.params()["cursor"];
        if !cursor.is_null() && self.next_page.as_ref() != Some(cursor) {
            return;
        }
        let page = &response["result"];
        let has_no_such_list = cursor.is_null() && response["error"]["code"] == Code::METHOD_NOT_FOUND.0;
        self.is_masked |= page.is_string() || page[list.member].is_string();
        if !page[list.member].is_array() && !has_no_such_list {
            self.failure = Some(refusal(turn, response));
            return;
        }
        let line = turn.response.and_then(|response| response.record.line);
        for definition in list.entries(page) {
            let Some(name) = definition[list.key].as_str() else { continue };
            let entry = || Entry { definition: definition.clone(), line, is_late: self.readings > 0 };
            self.entries.entry(name.to_owned()).or_insert_with(entry);
        }
        self.failure = None;
        self.next_page = page.get("nextCursor").filter(|cursor| cursor.is_string()).cloned();
        self.readings += usize::from(self.next_page.is_none());
    }
}

fn refusal(turn: &Turn<'_>, response: &Value) -> String {
    match response.get("error") {
        Some(error) => format!("`{}` gets {}", turn.method(), ErrorObject::lenient(error)),
        None if turn.response.is_none() => format!("`{}` gets no answer", turn.method()),
        None => format!("`{}` gets a result that a client cannot use", turn.method()),
    }
}
