//! The checks that tools, resources and prompts have in common.

use std::collections::BTreeSet;

use super::listing::{Listing, successive};
use super::subscriptions::Subscription;
use crate::rules::prelude::*;

pub fn capability_declared(view: View<'_>, found: &mut Findings, list: List) {
    let capability = list.capability;
    for (call, _) in view.results(list.method).filter(|(_, page)| !list.entries(page).is_empty()) {
        let Some(declared) = call.server_declares(capability) else { continue };
        found.require(declared, call, || format!("{call} has entries, but the capabilities lack `{capability}`"));
    }
}

/// One result is enough. If only some requests are refused, the cause lies in those requests.
pub fn answered(view: View<'_>, found: &mut Findings, list: List) {
    let serving: HashSet<_> = view.results(list.method).map(|(call, _)| call.server_number()).collect();
    for call in view.calls(list.method).filter(|call| call.server_declares(list.capability) == Some(true)) {
        let is_plain = call.params().get("cursor").is_none() && view.param_faults(call).is_empty();
        if serving.contains(&call.server_number()) {
            found.pass();
        } else if is_plain && (call.error().is_some() || matches!(call.ending, Ending::Refused(_))) {
            found.fault(call, format!("`{}` is declared, but {call} got {}", list.capability, call.got()));
        }
    }
}

/// A list may change over time, so two connections must each keep their own version while they take turns.
pub fn connection_independent(view: View<'_>, found: &mut Findings, list: List) {
    let mut alike: HashMap<_, Vec<Listing>> = HashMap::new();
    for listing in Listing::complete(view, list) {
        let call = listing.first;
        let credentials = call.header("authorization");
        // Redacted tokens all look the same. Only a probe's are known to be so.
        if credentials.is_none() || call.record.probe.is_some() {
            let key = (call.server_number(), call.probe(), credentials, call.meta(meta::CLIENT_CAPABILITIES));
            alike.entry(key).or_default().push(listing);
        }
    }
    for listings in alike.values() {
        let seen: Vec<_> = listings.iter().map(|listing| (listing.conversation().number, listing.set())).collect();
        if seen.iter().tuple_windows().any(|((one, ours), (other, theirs))| one != other && ours == theirs) {
            found.pass();
        }
        for (turns, listings) in seen.windows(4).zip(listings.windows(4)) {
            let ([(one, ours), (other, theirs), ..], [first, second, ..]) = (turns, listings) else { continue };
            let keep_differing = one != other && ours != theirs && turns[..2] == turns[2..];
            let in_turn = listings.windows(2).all(|pair| pair[0].ended_at() < pair[1].first.at);
            // Each process may have files of its own, so there the two must once have agreed.
            let has_own_files = list == List::RESOURCES && first.conversation().transport != Some(Http);
            let once_agreed = || seen.iter().any(|(who, set)| [(one, theirs), (other, ours)].contains(&(who, set)));
            if keep_differing && in_turn && (!has_own_files || once_agreed()) {
                let message = format!("two connections keep getting different {}", list.member);
                found.fault((first.last, second.last), format!("{message}: only one has {}", odd_one(ours, theirs)));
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
        let is_long_after = |at| view.seconds_between(after.ended_at(), at) >= probes::NOTICE_DELAY.as_secs_f64();
        let subscriptions = view.revision.is_stateless().then_some(&subscriptions[..]);
        let mut channels = channels(conversation, list, subscriptions).into_iter();
        if channels.any(|(opened, closed)| opened < before.first.at && is_long_after(closed)) {
            let name = odd_one(&before.set(), &after.set());
            found.fault((before.last, after.last), format!("{name} came or went, and no `{change}` was sent"));
        }
    }
}

/// The first and last record of each stretch in which the client could have heard of a change.
/// `subscriptions` is `None` in the handshake era.
fn channels(conversation: Conversation<'_>, list: List, subscriptions: Option<&[Subscription]>) -> Vec<(usize, usize)> {
    let last = conversation.closed_at.or(conversation.last_record()).unwrap_or_default();
    let closed = |stream: Exchange<'_>| {
        let end = stream.reply_records().find(|(_, record)| matches!(record.event, Event::End { .. }));
        end.map(|(at, _)| at).or(stream.abandoned_at).unwrap_or(last)
    };
    let granted = |subscription: &Subscription<'_>| {
        let (listen, acknowledgment) = (subscription.listen, subscription.acknowledgment()?);
        let is_granted = acknowledgment.params()["notifications"][format!("{}ListChanged", list.capability)] == true;
        let end = listen.cancelled_at.or(listen.ending.record()).or(listen.exchange().map(closed)).unwrap_or(last);
        is_granted.then_some((acknowledgment.at, end))
    };
    match (subscriptions, conversation.transport) {
        (Some(all), _) => {
            all.iter().filter(|own| own.listen.conversation() == conversation).filter_map(granted).collect()
        }
        (None, Some(Stdio | Sse)) => vec![(0, last)],
        (None, Some(Http)) if conversation.is_complete() => {
            let streams = conversation.exchanges().filter(|exchange| exchange.is_fresh_stream());
            streams.filter_map(|stream| Some((stream.head_at(Server)?, closed(stream)))).collect()
        }
        _ => Vec::new(),
    }
}

/// A name that only one of the two has.
fn odd_one(one: &BTreeSet<&str>, other: &BTreeSet<&str>) -> String {
    show(&one.symmetric_difference(other).next().copied().into())
}
