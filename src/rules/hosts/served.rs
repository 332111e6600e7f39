//! What a transcript shows that a server would give a host: its opening, its list of tools and its results.

use std::collections::HashSet;

use itertools::Itertools;
use serde_json::Value;

use crate::jsonrpc::number;
use crate::mcp::{List, Party, Revision, meta, method};
use crate::rules::probes;
use crate::rules::server::features::listing::{Catalog, Listing};
use crate::rules::view::{Conversation, Msg, View};
use crate::transcript::TransportKind;

pub struct Served<'a> {
    pub view: View<'a>,
    /// What the transcript calls the server.
    pub logged_name: &'a str,
    /// The one in which the tools were listed.
    pub revision: Revision,
    /// Each `initialize` or `server/discover` that got a result.
    pub openings: Vec<Msg<'a>>,
    /// Empty if no listing was seen.
    pub pages: Vec<Page<'a>>,
    pub calls: Vec<Call<'a>>,
    /// How many tools were left out, since they hold a number that the checks cannot read.
    pub unreadable: usize,
}

pub struct Page<'a> {
    pub request: Msg<'a>,
    /// Without those that an earlier page has too.
    pub tools: Vec<&'a Value>,
    pub next_cursor: &'a Value,
}

pub struct Call<'a> {
    pub request: Msg<'a>,
    pub tool: &'a str,
    /// Null unless the tool's definition at that time is known.
    pub definition: &'a Value,
    /// Null unless a final result came.
    pub result: &'a Value,
}

impl<'a> Served<'a> {
    /// One for each server that gave anything. The view holds every revision.
    pub fn all(view: View<'a>) -> Vec<Self> {
        let name_of = |request: Msg<'a>| &*request.record.server;
        let openings = [method::INITIALIZE, method::DISCOVER].into_iter().flat_map(|opening| view.results(opening));
        let mut openings = openings.map(|(request, _)| request).into_group_map_by(|request| name_of(*request));
        let mut listings = Listing::all(view, List::TOOLS).into_iter().into_group_map_by(|one| name_of(one.first));
        let mut calls = Call::all(view).into_group_map_by(|call| name_of(call.request));

        let mut servers = Vec::new();
        for logged_name in view.requests(Party::Client).map(name_of).unique() {
            let listing = listings.remove(logged_name).and_then(fullest);
            let openings = openings.remove(logged_name).unwrap_or_default();
            let calls = calls.remove(logged_name).unwrap_or_default();
            let first = listing.as_ref().map(|listing| listing.first).or(openings.first().copied());
            let Some(first) = first.or(calls.first().map(|call| call.request)) else { continue };
            let revision = first.revision().unwrap_or(Revision::NEWEST_HANDSHAKE);
            let mut served = Self { view, logged_name, revision, openings, pages: Vec::new(), calls, unreadable: 0 };
            served.add_pages(listing.map(|listing| listing.pages).unwrap_or_default());
            servers.push(served);
        }
        servers
    }

    /// The name with which the server introduces itself.
    pub fn own_name(&self) -> Option<&'a str> {
        let listed = self.pages.iter().map(|page| page.request);
        self.openings.iter().copied().chain(listed).find_map(|request| meta::server_info(request.result()?)["name"].as_str())
    }

    /// How long it took to say its first word, and the request that waited for that.
    ///
    /// Every process starts anew, so the quickest counts. A host that sleeps wakes only once.
    pub fn startup(&self) -> Option<(Msg<'a>, f64)> {
        let conversations = self.view.conversations().filter_map(|conversation| self.startup_of(conversation));
        let mut times = conversations.filter(|(request, _)| &*request.record.server == self.logged_name).peekable();
        if times.peek()?.0.conversation().transport == Some(TransportKind::Stdio) {
            return times.min_by(|one, other| one.1.total_cmp(&other.1));
        }
        times.next()
    }

    fn startup_of(&self, conversation: Conversation<'a>) -> Option<(Msg<'a>, f64)> {
        let (began, _) = conversation.records().next().filter(|_| conversation.has_start())?;
        let answer = conversation.messages().find(|message| message.from == Party::Server && message.is_response())?;
        Some((answer.request()?, self.view.seconds_between(began, answer.at)))
    }

    fn add_pages(&mut self, pages: Vec<(Msg<'a>, &'a Value)>) {
        let mut seen = HashSet::new();
        for (request, page) in pages {
            let new = List::TOOLS.entries(page).iter().filter(|tool| seen.insert(*tool));
            let (unreadable, tools): (Vec<_>, Vec<_>) = new.partition(|tool| number::holds_one_beyond_floats(tool));
            self.unreadable += unreadable.len();
            self.pages.push(Page { request, tools, next_cursor: &page["nextCursor"] });
        }
    }
}

impl<'a> Call<'a> {
    /// Those that a model might make. Other probes send what no host would, such as an argument of 1 MB.
    fn all(view: View<'a>) -> impl Iterator<Item = Self> {
        let catalog = Catalog::new(view, List::TOOLS);
        let ordinary = view.calls(method::TOOLS_CALL).filter(|call| call.probe().is_none_or(|it| it == probes::TOOL_CALLS));
        ordinary.filter_map(move |request| {
            let name = &request.params()["name"];
            let is_final = |result: &&Value| result.is_object() && (request.succeeded() || request.failed());
            let readable = |value: &&Value| !number::holds_one_beyond_floats(value);
            Some(Self {
                request,
                tool: name.as_str()?,
                definition: catalog.get(request, name).filter(readable).unwrap_or(&Value::Null),
                result: request.result().filter(is_final).filter(readable).unwrap_or(&Value::Null),
            })
        })
    }

    pub fn is_error(&self) -> bool {
        self.result["isError"] == true
    }
}

/// Of the latest run, the listing with the most tools. Hosts open with a handshake wherever they can.
fn fullest(listings: Vec<Listing<'_>>) -> Option<Listing<'_>> {
    let has_handshake = |listing: &Listing<'_>| listing.first.revision().is_none_or(Revision::has_handshake);
    // Of equals, the first is wanted.
    listings.into_iter().rev().max_by_key(|one| (one.first.server_number(), has_handshake(one), one.names().len()))
}
