//! Rules for a server's JSON-RPC, lifecycle and transports.

mod auth;
mod bad_input;
mod batch;
mod cancel;
mod capabilities;
mod errors;
mod http_headers;
mod http_posts;
mod http_sessions;
mod http_streams;
mod jsonrpc;
mod lifecycle;
mod meta;
mod old_sse;
mod replies;
mod stateless;
mod stdio;

use std::collections::HashSet;

use super::prelude::*;
use super::shape::{Fault, Part};

pub const AREAS: &[&[Rule]] = &[
    jsonrpc::RULES,
    replies::RULES,
    bad_input::RULES,
    batch::RULES,
    errors::RULES,
    lifecycle::RULES,
    capabilities::RULES,
    stateless::RULES,
    meta::RULES,
    stdio::RULES,
    http_posts::RULES,
    http_streams::RULES,
    http_sessions::RULES,
    http_headers::RULES,
    old_sse::RULES,
    auth::RULES,
    cancel::RULES,
];

/// Which requests got a result, so that the refusal of a like one can be put down to how it differs.
struct Served {
    all: HashSet<(usize, String)>,
    /// A server may refuse a request only for having no `params`.
    without_params: HashSet<(usize, String)>,
}

impl Served {
    fn of(view: View<'_>) -> Self {
        Self::among(view.requests(Client).filter(|call| call.is_fair()))
    }

    fn among<'a>(calls: impl Iterator<Item = Msg<'a>>) -> Self {
        let served: Vec<_> = calls.filter(|call| call.result().is_some()).collect();
        let without_params = served.iter().copied().filter(|call| call.params().is_null()).map(gist).collect();
        Self { all: served.into_iter().map(gist).collect(), without_params }
    }

    fn has_twin_of(&self, call: Msg<'_>) -> bool {
        if call.params().is_null() { &self.without_params } else { &self.all }.contains(&gist(call))
    }
}

/// The server, the method and the params, `_meta` aside.
fn gist(call: Msg<'_>) -> (usize, String) {
    let params = call.params().as_object().into_iter().flatten().filter(|(name, _)| *name != "_meta");
    let params: String = params.map(|(name, value)| format!(" {name}:{value}")).collect();
    (call.conversation().server_number, format!("{}{params}", call.method))
}

/// The client's requests whose fate is known.
fn settled(view: View<'_>) -> impl Iterator<Item = Msg<'_>> {
    view.requests(Client)
        .filter(|call| call.ending != Ending::Unknown && !call.is_guess() && !call.has_shapeless_error())
}

/// Those for which this is the server's one excuse.
fn with_only(view: View<'_>, excuse: Excuse) -> impl Iterator<Item = Msg<'_>> {
    settled(view).filter(move |call| call.excuses() == [excuse])
}

/// A request that the same server answers alike every time.
fn is_steady(call: Msg<'_>) -> bool {
    let is_list = call.method.ends_with("/list") && call.params().get("cursor").is_none();
    is_list || matches!(call.method, method::PING | method::DISCOVER | method::INITIALIZE)
}

fn is_unknown_method(call: Msg<'_>) -> bool {
    call.record.probe.as_deref() == Some(super::probes::UNKNOWN_METHOD) && !super::either::is_core_method(call.method)
}

/// No revision of MCP can have this name, as far as anyone can foresee.
fn is_invented_version(version: &str) -> bool {
    version.parse::<jiff::civil::Date>().ok().is_none_or(|date| !(2024..2100).contains(&date.year()))
        && !version.starts_with("DRAFT")
}

/// The request that follows an input, whose reply shows that the server has survived it.
fn fence(input: Msg<'_>) -> Option<Msg<'_>> {
    let next = input.later().find(|later| later.from == Client && later.at != input.at);
    next.filter(|next| next.kind == Some(Kind::Request) && next.is_well_formed())
}

/// The odd input just before a request that went unanswered, which is the likelier cause.
fn provocation(request: Msg<'_>) -> Option<Msg<'_>> {
    let before = request.earlier().find(|earlier| earlier.from == Client)?;
    let is_note = before.kind == Some(Kind::Notification) && before.method != method::INITIALIZED;
    let is_odd = is_note || before.in_batch || (before.kind != Some(Kind::Response) && !before.is_well_formed());
    (is_odd && request.ending.is_silence() && request.record.probe == before.record.probe).then_some(before)
}

/// The first fault that no narrower rule deals with.
fn own_fault(faults: Option<Vec<Fault>>) -> Option<Fault> {
    faults?.into_iter().find(|fault| fault.part == Part::Own)
}
