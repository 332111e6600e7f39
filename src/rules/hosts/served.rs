//! What a transcript shows that a server would give a host: its opening, its list of tools and its results.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use serde_json::Value;

use super::passage::Passing;
use crate::mcp::{List, Party, Revision, meta, method};
use crate::rules::probes;
use crate::rules::server::features::listing::{Catalog, Listing};
use crate::rules::view::{Conversation, Msg, View};
use crate::transcript::TransportKind;

/// What one server gives a host that prefers one era. Where that era shows nothing, the other stands in.
pub struct Served<'a> {
    pub view: View<'a>,
    /// What tells it from the transcript's other servers.
    pub label: &'a str,
    /// A request of the conversation in which the tools were listed, if they were.
    pub first: Msg<'a>,
    /// An `initialize` or a `server/discover` that got a result.
    pub opening: Option<Msg<'a>>,
    /// Empty if no listing was seen.
    pub pages: Vec<Page<'a>>,
    /// Each definition once, though pages may overlap.
    pub tools: Vec<Passing<'a>>,
    pub calls: Vec<Call<'a>>,
    /// The transcript has calls of earlier runs too, which are not judged.
    pub has_earlier_calls: bool,
}

pub struct Page<'a> {
    pub request: Msg<'a>,
    pub next_cursor: &'a Value,
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub request: Msg<'a>,
    pub tool: &'a str,
    /// Null unless the tool's definition at that time is known.
    pub definition: &'a Value,
    /// Null unless a final result came.
    pub result: &'a Value,
}

/// For each server that gave anything, what it gives with a handshake and what it gives without.
pub fn of_each_server<'a>(view: View<'a>) -> Vec<[Served<'a>; 2]> {
    let view = view.every_revision();
    // Another program's log may not name its servers.
    let has_several = !view.requests_for(Party::Client, method::INITIALIZE).filter_map(introduced_as).all_equal();
    let owner = |request: Msg<'a>| match &*request.record.server {
        "" if has_several => introduced_as(request).unwrap_or_default(),
        logged => logged,
    };
    let openings = [method::INITIALIZE, method::DISCOVER].into_iter().flat_map(|opening| view.results(opening));
    let mut openings = openings.map(|(request, _)| request).into_group_map_by(|request| owner(*request));
    let listings = Listing::all(view, List::TOOLS).into_iter().filter(|one| !is_trial_of_apps(one.first));
    let mut listings = listings.into_group_map_by(|one| owner(one.first));
    let mut calls = Call::all(view).into_group_map_by(|call| owner(call.request));

    let mut servers = Vec::new();
    for name in view.requests(Party::Client).map(owner).unique() {
        let openings = openings.remove(name).unwrap_or_default();
        let listings = listings.remove(name).unwrap_or_default();
        let calls = calls.remove(name).unwrap_or_default();
        let in_era = |is_stateless| Served::new(view, name, is_stateless, &openings, &listings, &calls);
        servers.extend(in_era(false).zip(in_era(true)).map(<[_; 2]>::from));
    }
    servers
}

impl<'a> Served<'a> {
    fn new(
        view: View<'a>,
        label: &'a str,
        prefers_stateless: bool,
        openings: &[Msg<'a>],
        listings: &[Listing<'a>],
        calls: &[Call<'a>],
    ) -> Option<Self> {
        // The latest run counts, and in it the first listing with the most tools.
        let rank = |request: Msg<'a>| (request.server_number(), is_stateless(request) == prefers_stateless);
        let listing = listings.iter().rev().max_by_key(|listing| (rank(listing.first), listing.names().len()));
        let opening = openings.iter().copied().rev().max_by_key(|opening| rank(*opening));
        let first = listing.map(|listing| listing.first).or(opening).or(calls.last().map(|call| call.request))?;
        let opening = first.conversation().handshake().filter(|_| !is_stateless(first)).or(opening);

        // An earlier run may show what has since been mended.
        let (mut calls, earlier): (Vec<_>, Vec<Call<'a>>) =
            calls.iter().partition(|call| call.request.server_number() >= first.server_number());
        let has_earlier_calls = !earlier.is_empty();
        let in_era: HashSet<_> = calls
            .iter()
            .filter(|call| is_stateless(call.request) == is_stateless(first))
            .map(|call| call.tool)
            .collect();
        calls.retain(|call| is_stateless(call.request) == is_stateless(first) || !in_era.contains(call.tool));

        let mut served =
            Self { view, label, first, opening, pages: Vec::new(), tools: Vec::new(), calls, has_earlier_calls };
        let mut seen = HashSet::new();
        for (index, &(request, page)) in listing.iter().flat_map(|listing| &listing.pages).enumerate() {
            let new = List::TOOLS.entries(page).iter().filter(|definition| seen.insert(*definition));
            served.tools.extend(new.map(|definition| Passing::new(definition, index, request)));
            served.pages.push(Page { request, next_cursor: &page["nextCursor"] });
        }
        Some(served)
    }

    pub fn revision(&self) -> Revision {
        self.first.revision().unwrap_or(Revision::NEWEST_HANDSHAKE)
    }

    pub fn transport(&self) -> Option<TransportKind> {
        self.first.conversation().transport
    }

    /// The name with which the server introduces itself, or else the one that the transcript has for it.
    pub fn name(&self) -> &'a str {
        let mut requests = self.opening.into_iter().chain([self.first]);
        let own = requests.find_map(|request| meta::server_info(request.result()?)["name"].as_str());
        own.unwrap_or(self.label)
    }

    /// How long it took to give its first answer, and the request that waited for that.
    ///
    /// Every process starts anew, so the quickest counts. A host that sleeps wakes only once.
    pub fn startup(&self) -> Option<(Msg<'a>, f64)> {
        let is_own = |conversation: &Conversation<'a>| conversation.server_number == self.first.server_number();
        let mut times = self.view.conversations().filter(is_own).filter_map(|one| self.startup_of(one));
        if self.transport() == Some(TransportKind::Stdio) {
            return times.min_by(|one, other| one.1.total_cmp(&other.1));
        }
        times.next()
    }

    fn startup_of(&self, conversation: Conversation<'a>) -> Option<(Msg<'a>, f64)> {
        // Over HTTP, a login may have been renewed before the first request.
        let first_request = conversation.exchanges().next().map(|exchange| exchange.at);
        let began =
            first_request.or(conversation.records().next().map(|(at, _)| at)).filter(|_| conversation.has_start())?;
        let answer = conversation.messages().find(|message| message.from == Party::Server && message.is_response())?;
        Some((answer.request()?, self.view.seconds_between(began, answer.at)))
    }
}

impl<'a> Call<'a> {
    /// Those that a model might make. Other probes send what no host would, such as an argument of 1 MB.
    fn all(view: View<'a>) -> impl Iterator<Item = Self> {
        // A tool may be defined otherwise in each revision.
        let mut catalogs = HashMap::new();
        let ordinary =
            view.calls(method::TOOLS_CALL).filter(|call| call.probe().is_none_or(|it| it == probes::TOOL_CALLS));
        ordinary.filter(|call| !is_trial_of_apps(*call)).filter_map(move |request| {
            let (name, revision) = (&request.params()["name"], request.revision()?);
            let catalog = catalogs.entry(revision).or_insert_with(|| Catalog::new(view.only(revision), List::TOOLS));
            let is_final = |result: &&Value| result.is_object() && (request.succeeded() || request.failed());
            Some(Self {
                request,
                tool: name.as_str()?,
                definition: catalog.get(request, name).unwrap_or(&Value::Null),
                result: request.final_result().filter(is_final).unwrap_or(&Value::Null),
            })
        })
    }

    /// About how much of the result's text redaction has taken out.
    pub fn hidden_bytes(&self) -> usize {
        let Some(record) = self.request.response().map(|response| response.record) else { return 0 };
        let stored = record.payload().map_or(0, |payload| payload.bytes().len());
        let copies = if self.result.get("structuredContent").is_some() { 2 } else { 1 };
        record.size.unwrap_or(0).saturating_sub(stored) / copies
    }

    pub fn is_error(&self) -> bool {
        self.result["isError"] == true
    }
}

/// The name that a server gave itself in the handshake of a request's conversation.
fn introduced_as<'a>(request: Msg<'a>) -> Option<&'a str> {
    meta::server_info(request.conversation().handshake()?.result()?)["name"].as_str()
}

/// The predictions go by what the probes' first client is offered, and that declares no extension.
fn is_trial_of_apps(request: Msg<'_>) -> bool {
    request.probe().is_some() && request.is_from_app_host()
}

fn is_stateless(request: Msg<'_>) -> bool {
    request.revision().is_some_and(Revision::is_stateless)
}
