//! `subscriptions/listen`, through which a stateless server tells of changes.

use std::fmt::Display;

use super::shapes;
use crate::mcp::meta::SUBSCRIPTION_ID;
use crate::mcp::method::{LISTEN, LISTEN_ACKNOWLEDGED};
use crate::rules::prelude::*;
use crate::sys::text::text_of;

const ACKNOWLEDGED_WELL: &[&str] = &["> 0 subscriptions/listen {notifications:{toolsListChanged:true,promptsListChanged:true}}
    < notifications/subscriptions/acknowledged {_meta:{'io.modelcontextprotocol/subscriptionId':0},notifications:{toolsListChanged:true,resourcesListChanged:false}}"];
/// On a shared channel, a notification with no usable tag is matched against this many of the latest subscriptions.
const MOST_CANDIDATES: usize = 64;

/// Each notification of a change, and the member of a filter that asks for it.
const KINDS: [(&str, &str); 4] = [
    (method::TOOLS_CHANGED, "toolsListChanged"),
    (method::PROMPTS_CHANGED, "promptsListChanged"),
    (method::RESOURCES_CHANGED, "resourcesListChanged"),
    (method::RESOURCE_UPDATED, "resourceSubscriptions"),
];

pub const RULES: &[Rule] = &[
    Rule::must("subscriptions/served", STATELESS_SERVER, "basic/index")
        .says(
            "A server that declares listChanged or resources.subscribe serves subscriptions/listen.",
            "Serve subscriptions/listen, or do not declare those capabilities.",
        )
        .needs("subscriptions/listen, on a server that declares change notifications")
        .check(listen_served)
        .trips(&["> 1 subscriptions/listen {notifications:{}} ; < 1 error -32601", "@ http ; > 1 subscriptions/listen ; < | 501"])
        .passes(ACKNOWLEDGED_WELL),
    Rule::must("subscriptions/ack-first", STATELESS_SERVER, "basic/patterns/subscriptions#acknowledgment")
        .says(
            "The first message of a subscription is notifications/subscriptions/acknowledged.",
            "Send and flush the acknowledgment as soon as the request is accepted.",
        )
        .needs("an accepted subscription")
        .check(ack_first)
        .trips(&[
            "> 1 subscriptions/listen {notifications:{}} ; < notifications/tools/list_changed {_meta:{'io.modelcontextprotocol/subscriptionId':1}}",
            "> 1 subscriptions/listen {notifications:{}} ; > timeout 1",
            "@ http ; > 1 subscriptions/listen {notifications:{}} ; < 1 {}",
        ])
        .passes(&["> 1 subscriptions/listen {notifications:{toolsListChanged:true}}
                   < notifications/subscriptions/acknowledged {_meta:{'io.modelcontextprotocol/subscriptionId':1}}
                   > 2 subscriptions/listen {notifications:{toolsListChanged:true}}
                   < notifications/tools/list_changed {_meta:{'io.modelcontextprotocol/subscriptionId':1}}
                   < notifications/subscriptions/acknowledged {_meta:{'io.modelcontextprotocol/subscriptionId':2}}"]),
    Rule::must("subscriptions/ack-shape", STATELESS_SERVER, "schema#subscriptionsacknowledgednotification")
        .says("The acknowledgment has a notifications object, formed like a filter.", "Send the part of the filter that the server grants.")
        .needs("an acknowledgment")
        .check(|view, found| shapes::notifications(view, found, LISTEN_ACKNOWLEDGED))
        .trips(&["< notifications/subscriptions/acknowledged {notifications:{resourceSubscriptions:true}}"])
        .passes(ACKNOWLEDGED_WELL),
    Rule::should("subscriptions/ack-subset", STATELESS_SERVER, "basic/patterns/subscriptions#acknowledgment")
        .says(
            "The acknowledgment grants only what the client asked for and the server declares.",
            "Leave out of the acknowledgment whatever the server will not send.",
        )
        .needs("an acknowledgment")
        .check(ack_subset)
        .trips(&[
            "> 1 subscriptions/listen {notifications:{}} ; < notifications/subscriptions/acknowledged {notifications:{toolsListChanged:true}}",
            "> 1 subscriptions/listen {notifications:{resourceSubscriptions:['a:b']}}
             < notifications/subscriptions/acknowledged {notifications:{resourceSubscriptions:['a:c']}}",
            "@ | server {tools:{}} ; > 1 subscriptions/listen {notifications:{toolsListChanged:true}}
             < notifications/subscriptions/acknowledged {notifications:{toolsListChanged:true}}",
        ])
        .passes(ACKNOWLEDGED_WELL),
    Rule::must("subscriptions/id-tagged", STATELESS_SERVER, "basic/index#meta")
        .says(
            "Each notification of a subscription has the listen request's id in its _meta.",
            "Put the id, with its JSON type, under io.modelcontextprotocol/subscriptionId.",
        )
        .needs("an accepted subscription")
        .yields_to(&["logging/own-stream-only"])
        .check(id_tagged)
        .trips(&[
            "> 1 subscriptions/listen {notifications:{}} ; < notifications/subscriptions/acknowledged {notifications:{}}",
            "@ http ; > 1 subscriptions/listen ; < notifications/subscriptions/acknowledged {_meta:{'io.modelcontextprotocol/subscriptionId':'1'}}",
            "> 1 subscriptions/listen {notifications:{toolsListChanged:true}}
             < notifications/subscriptions/acknowledged {_meta:{'io.modelcontextprotocol/subscriptionId':1}} ; < notifications/tools/list_changed",
        ])
        .passes(ACKNOWLEDGED_WELL),
    Rule::must("subscriptions/filter-respected", STATELESS_SERVER, "basic/patterns/subscriptions#opening-a-stream")
        .says(
            "A change notification is sent only within a subscription that asked for its kind.",
            "Check each subscription's filter, and send nothing to a client that is not listening.",
        )
        .needs("a change notification")
        .check(filter_respected)
        .trips(&[
            "< notifications/tools/list_changed",
            "> 1 subscriptions/listen {notifications:{toolsListChanged:true}} ; > notifications/cancelled {requestId:1}
             < notifications/tools/list_changed",
            "@ http ; > 1 subscriptions/listen {notifications:{toolsListChanged:false}} ; < notifications/tools/list_changed",
            "@ http ; > 1 subscriptions/listen {notifications:{toolsListChanged:true}} ; > 2 tools/call ; < notifications/tools/list_changed",
        ])
        .passes(&["@ http ; > 1 subscriptions/listen {notifications:{resourceSubscriptions:['a:b']}} ; < notifications/resources/updated {uri:'a:b/c'}"]),
    Rule::should("subscriptions/graceful-close", STATELESS_SERVER, "basic/patterns/subscriptions#graceful-closure")
        .says("A server that ends a subscription answers the listen request with a result.", "Send the result before closing the stream.")
        .needs("a subscription that the server ends")
        .check(graceful_close)
        .trips(&[
            "@ http ; > 1 subscriptions/listen ; < notifications/subscriptions/acknowledged ; < end",
            "> 1 subscriptions/listen ; < notifications/subscriptions/acknowledged ; < notifications/cancelled {requestId:1}",
        ])
        .passes(&["@ http ; > 1 subscriptions/listen ; < notifications/subscriptions/acknowledged ; < 1 {} ; < end
                   > 2 subscriptions/listen ; < notifications/subscriptions/acknowledged ; < broken"]),
    Rule::must("subscriptions/result-shape", STATELESS_SERVER, "schema#subscriptionslistenresult")
        .says(
            "The result that closes a subscription has the request's id in its _meta.",
            "Put the id, with its JSON type, under io.modelcontextprotocol/subscriptionId.",
        )
        .needs("a result for subscriptions/listen")
        .yields_to(&["subscriptions/ack-first"])
        .check(result_shape)
        .trips(&["> 1 subscriptions/listen ; < notifications/subscriptions/acknowledged ; < 1 {}"])
        .passes(&["> 1 subscriptions/listen ; < notifications/subscriptions/acknowledged ; < 1 {_meta:{'io.modelcontextprotocol/subscriptionId':1}}"]),
];

fn listen_served(view: View<'_>, found: &mut Findings) {
    for Subscription { listen, notes } in Subscription::all(view) {
        if !listen.is_servable() || !offers_any(listen) {
            continue;
        }
        if listen.has_code(Code::METHOD_NOT_FOUND) || matches!(listen.status(), Some(404 | 405 | 501)) {
            found.fault(listen, format!("change notifications are declared, but `{LISTEN}` got {}", listen.got()));
        } else if !notes.is_empty() {
            found.pass();
        }
    }
}

fn ack_first(view: View<'_>, found: &mut Findings) {
    for Subscription { listen, notes } in Subscription::all(view).into_iter().filter(|one| one.listen.is_servable()) {
        let is_silent = matches!(listen.ending, Ending::TimedOut(_) | Ending::Dropped(_));
        if let Some(&first) = notes.first() {
            let problem = || format!("the subscription began with {first}");
            found.require(first.method == LISTEN_ACKNOWLEDGED, (listen, first), problem);
        } else if listen.result().is_some() || (is_silent && offers_any(listen)) {
            found.fault(listen, format!("`{LISTEN}` got no acknowledgment, and {}", listen.got()));
        }
    }
}

fn ack_subset(view: View<'_>, found: &mut Findings) {
    for subscription in Subscription::all(view) {
        let Some(acknowledgment) = subscription.acknowledgment() else { continue };
        let excess = excess(subscription.listen, &acknowledgment.params()["notifications"]);
        found.report((subscription.listen, acknowledgment), excess);
    }
}

fn id_tagged(view: View<'_>, found: &mut Findings) {
    let all = Subscription::all(view);
    let placed: HashSet<_> = all.iter().flat_map(|one| &one.notes).map(|note| note.at).collect();
    // A kind of notification that also comes with no subscription open was never meant as part of one.
    let outside = changes(view).filter(|note| !placed.contains(&note.at) && !note.is_before_any_era());
    let outside: HashSet<_> = outside.map(|note| (note.conversation().number, note.method)).collect();
    for Subscription { listen, notes } in all {
        for note in notes.into_iter().filter(|note| note.method != method::CANCELLED) {
            if note.exchange().is_some() || !outside.contains(&(note.conversation().number, note.method)) {
                found.report((listen, note), mistagged(note, note.meta(SUBSCRIPTION_ID), listen));
            }
        }
    }
}

fn filter_respected(view: View<'_>, found: &mut Findings) {
    let mut listens = HashMap::new();
    for Subscription { listen, notes } in Subscription::all(view) {
        listens.extend(notes.iter().map(|note| (note.at, listen)));
    }
    for note in changes(view) {
        // A tag that matches nothing may be that of a request from before the log began.
        let may_be_older = note.conversation().target.is_none() && !note.meta(SUBSCRIPTION_ID).is_null();
        if let Some(&listen) = listens.get(&note.at) {
            let problem = || format!("{note} came in a subscription that did not ask for it");
            found.require(asks_for(listen, note.method), (listen, note), problem);
        } else if !may_be_older && !note.is_before_any_era() {
            found.fault(note, format!("{note} came outside any subscription that asked for it"));
        }
    }
}

fn graceful_close(view: View<'_>, found: &mut Findings) {
    let accepted = Subscription::all(view).into_iter().filter(|one| one.acknowledgment().is_some());
    for Subscription { listen, notes } in accepted {
        let teardown = notes.into_iter().find(|note| note.method == method::CANCELLED);
        let has_ended = teardown.is_some() || matches!(listen.ending, Ending::Dropped(_) | Ending::Answered(_));
        if listen.result().is_some() {
            found.pass();
        } else if has_ended && listen.cancelled_at.is_none() {
            found.fault((listen, teardown), format!("the server ended a subscription with {}", listen.got()));
        }
    }
}

fn result_shape(view: View<'_>, found: &mut Findings) {
    for (listen, result) in view.final_results(LISTEN) {
        match mistagged("the closing result", &result["_meta"][SUBSCRIPTION_ID], listen) {
            Some(problem) => found.fault(listen, problem),
            None => found.report_shape(listen, listen, view.result_faults(listen), &[Part::Own]),
        }
    }
}

pub struct Subscription<'a> {
    pub listen: Msg<'a>,
    pub notes: Vec<Msg<'a>>,
}

impl<'a> Subscription<'a> {
    /// A notification goes by its stream, else by its tag, else to a subscription that expects it.
    pub fn all(view: View<'a>) -> Vec<Self> {
        let notes = view.sent(Server).filter(|note| note.is_meant_as_notification());
        let mut all: Vec<Self> = Vec::new();
        let (mut by_record, mut by_id, mut acknowledged) = (HashMap::new(), HashMap::new(), HashSet::new());
        for message in in_order(view.requests_for(Client, LISTEN), notes) {
            let slot = |id: &Value| (message.conversation().number, text_of(id).into_owned());
            if message.from == Client {
                by_record.insert(message.at, all.len());
                by_id.insert(slot(&message.json["id"]), all.len());
                all.push(Self { listen: message, notes: Vec::new() });
                continue;
            }
            let is_teardown = message.method == method::CANCELLED;
            let tag = if is_teardown { &message.params()["requestId"] } else { message.meta(SUBSCRIPTION_ID) };
            let expects = |number: &usize| {
                let listen = all[*number].listen;
                let is_awaited = message.method == LISTEN_ACKNOWLEDGED && !acknowledged.contains(number);
                listen.conversation() == message.conversation()
                    && listen.error().is_none()
                    && listen.cancelled_at.is_none_or(|cancelled| cancelled > message.at)
                    && (is_awaited || asks_for(listen, message.method))
            };
            let mut latest = all.len().saturating_sub(MOST_CANDIDATES)..all.len();
            let owner = match message.carrier() {
                Some(carrier) => by_record.get(&carrier.at).copied(),
                None => by_id.get(&slot(tag)).copied().or_else(|| latest.find(expects)),
            };
            let Some(owner) = owner else { continue };
            if message.method == LISTEN_ACKNOWLEDGED {
                acknowledged.insert(owner);
            }
            all[owner].notes.push(message);
        }
        all
    }

    pub fn acknowledgment(&self) -> Option<Msg<'a>> {
        self.notes.iter().find(|note| note.method == LISTEN_ACKNOWLEDGED).copied()
    }
}

fn is_on(member: &Value) -> bool {
    member == true || !elements(member).is_empty()
}

fn asks_for(listen: Msg<'_>, method: &str) -> bool {
    KINDS.iter().any(|(kind, member)| *kind == method && is_on(&listen.params()["notifications"][member]))
}

/// Whether the server declared that it sends this notification. `None` if the transcript cannot tell.
fn offers(listen: Msg<'_>, method: &str) -> Option<bool> {
    Some(capability::find(listen.server_capabilities()?, method).is_some_and(|flag| flag == true))
}

pub fn offers_any(listen: Msg<'_>) -> bool {
    KINDS.iter().any(|(method, _)| offers(listen, method) == Some(true))
}

fn changes(view: View<'_>) -> impl Iterator<Item = Msg<'_>> {
    view.sent(Server).filter(|note| KINDS.iter().any(|(method, _)| note.method == *method))
}

fn excess(listen: Msg<'_>, granted: &Value) -> Option<String> {
    for (method, member) in KINDS.into_iter().filter(|(_, member)| is_on(&granted[member])) {
        let asked: HashSet<_> = elements(&listen.params()["notifications"][member]).iter().collect();
        let mut uris = elements(&granted[member]).iter().filter(|uri| !holds_redaction(uri));
        if !asks_for(listen, method) || uris.any(|uri| !asked.contains(uri)) {
            return Some(format!("the acknowledgment grants {member} beyond what the client asked for"));
        }
        if offers(listen, method) == Some(false) {
            let needed = capability::name(method);
            return Some(format!("the acknowledgment grants {member}, though {needed} is not declared"));
        }
    }
    None
}

fn mistagged(subject: impl Display, tag: &Value, listen: Msg<'_>) -> Option<String> {
    let id = &listen.json["id"];
    if tag.is_null() {
        return Some(format!("{subject} has no {SUBSCRIPTION_ID} in its _meta"));
    }
    let is_same = tag == id || number::are_equal(tag, id);
    (!is_same).then(|| format!("{subject} is tagged {}, but the request's id is {}", show(tag), show(id)))
}
