//! The checks that tools, resources and prompts have in common.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use super::listing::{Listing, server, successive};
use super::outcome::{declares, is_whole};
use super::shapes;
use super::subscriptions::Subscription;
use crate::mcp::meta;
use crate::rules::prelude::*;

/// How long a server gets to announce a change, since it may gather several into one notification.
pub const NOTICE_DELAY: Duration = Duration::from_secs(1);

pub fn capability_declared(view: View<'_>, found: &mut Findings, list: List) {
    for (call, _) in view.results(list.method).filter(|(_, page)| !list.entries(page).is_empty()) {
        let Some(declared) = declares(call, list.capability) else { continue };
        found.require(declared, call, || {
            format!("{} has entries, but the capabilities lack `{}`", call.name(), list.capability)
        });
    }
}

/// One result is enough. If only some requests are refused, the cause lies in those requests.
pub fn answered(view: View<'_>, found: &mut Findings, list: List) {
    let serving: HashSet<_> = view.results(list.method).map(|(call, _)| server(call)).collect();
    for call in view.calls(list.method).filter(|call| declares(*call, list.capability) == Some(true)) {
        let is_plain = call.params().get("cursor").is_none() && shapes::of_params(view, call).is_empty();
        if serving.contains(&server(call)) {
            found.pass();
        } else if is_plain && (call.error().is_some() || matches!(call.ending, Ending::Refused(_))) {
            found.fault(call, format!("`{}` is declared, but {} got {}", list.capability, call.name(), call.got()));
        }
    }
}

/// A list may change over time, so two connections must each keep their own version while they take turns.
pub fn connection_independent(view: View<'_>, found: &mut Findings, list: List) {
    let mut alike: HashMap<_, Vec<Listing>> = HashMap::new();
    for listing in Listing::complete(view, list) {
        let call = listing.first;
        let credentials = call.exchange().and_then(|exchange| exchange.header("authorization"));
        // Redacted tokens all look the same. Only a probe's are known to be so.
        if credentials.is_none() || call.record.probe.is_some() {
            let key = (server(call), call.record.probe.as_deref(), credentials, call.meta(meta::CLIENT_CAPABILITIES));
            alike.entry(key).or_default().push(listing);
        }
    }
    for listings in alike.values() {
        let seen: Vec<_> = listings.iter().map(|listing| (listing.conversation().number, listing.set())).collect();
        if seen.windows(2).any(|pair| pair[0].0 != pair[1].0 && pair[0].1 == pair[1].1) {
            found.pass();
        }
        for (turns, listings) in seen.windows(4).zip(listings.windows(4)) {
            let ([one, other, one_again, other_again], [first, second, ..]) = (turns, listings) else { continue };
            let in_turn = listings.windows(2).all(|pair| pair[0].ended_at() < pair[1].first.at);
            // Each process may have files of its own, so there the two must once have agreed.
            let may_differ = list == List::RESOURCES
                && first.conversation().transport != Some(Http)
                && !seen.iter().any(|(who, set)| (*who, set) == (one.0, &other.1) || (*who, set) == (other.0, &one.1));
            if in_turn
                && !may_differ
                && one == one_again
                && other == other_again
                && one.0 != other.0
                && one.1 != other.1
            {
                let message = format!("two connections keep getting different {}", list.member);
                found
                    .fault((first.last, second.last), format!("{message}: only one has {}", odd_one(&one.1, &other.1)));
            }
        }
    }
}

pub fn change_announced(view: View<'_>, found: &mut Findings, list: List) {
    let listings = Listing::complete(view, list);
    let (change, subscriptions) = (list.changed, Subscription::all(view));
    let notes = view.sent(Server).filter(|note| note.method == change);
    let last_note: HashMap<_, _> = notes.map(|note| (note.conversation().number, note.at)).collect();
    let same_client = |listing: &Listing<'_>| {
        (listing.conversation().number, listing.first.client_capabilities().map(Value::to_string))
    };
    for (before, after) in successive(&listings, same_client).filter(|(before, after)| before.set() != after.set()) {
        let conversation = before.conversation();
        if before.first.server_capabilities().is_none_or(|declared| declared[list.capability]["listChanged"] != true) {
            continue;
        }
        if last_note.get(&conversation.number).is_some_and(|note| *note > before.first.at) {
            found.pass();
            continue;
        }
        let is_long_after = |at: usize| {
            let waited = view.record(at).at.duration_since(view.record(after.ended_at()).at);
            waited.is_positive() && waited.unsigned_abs() >= NOTICE_DELAY
        };
        let mut channels = channels(view, conversation, list, &subscriptions).into_iter();
        if channels.any(|(opened, closed)| opened < before.first.at && is_long_after(closed)) {
            let name = odd_one(&before.set(), &after.set());
            found.fault((before.last, after.last), format!("{name} came or went, and no `{change}` was sent"));
        }
    }
}

/// The first and last record of each stretch in which the client could have heard of a change.
fn channels(
    view: View<'_>,
    conversation: Conversation<'_>,
    list: List,
    all: &[Subscription<'_>],
) -> Vec<(usize, usize)> {
    let last = conversation.closed_at.or(conversation.records().next_back().map(|(at, _)| at)).unwrap_or_default();
    let closed = |stream: Exchange<'_>| {
        let end =
            stream.reply_records().find(|(_, record)| matches!(record.event, crate::transcript::Event::End { .. }));
        end.map(|(at, _)| at).or(stream.abandoned_at).unwrap_or(last)
    };
    if view.revision.is_stateless() {
        let granted = |own: &Subscription<'_>| {
            let acknowledgment = own.acknowledgment()?;
            let end = own.listen.cancelled_at.or(own.listen.ending.record()).or(own.listen.exchange().map(closed));
            let is_granted =
                acknowledgment.params()["notifications"][format!("{}ListChanged", list.capability)] == true;
            is_granted.then_some((acknowledgment.at, end.unwrap_or(last)))
        };
        return all.iter().filter(|own| own.listen.conversation() == conversation).filter_map(granted).collect();
    }
    match conversation.transport {
        Some(Stdio | Sse) => vec![(0, last)],
        Some(Http) if is_whole(conversation) => {
            let streams = conversation.exchanges().filter(|exchange| exchange.verb() == "GET" && exchange.is_stream());
            let fresh = streams.filter(|stream| stream.header(crate::mcp::headers::LAST_EVENT_ID).is_none());
            fresh.filter_map(|stream| Some((stream.head_at(Server)?, closed(stream)))).collect()
        }
        _ => Vec::new(),
    }
}

fn odd_one(one: &BTreeSet<&str>, other: &BTreeSet<&str>) -> String {
    show(&one.symmetric_difference(other).next().copied().into())
}
