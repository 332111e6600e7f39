//! `subscriptions/listen`, through which a stateless server tells of changes.

use std::collections::{HashMap, HashSet};

use super::outcome::is_before_any_era;
use super::shapes::{self, elements, finished};
use crate::jsonrpc::number;
use crate::mcp::meta::SUBSCRIPTION_ID;
use crate::rules::either::is_notification;
use crate::rules::prelude::*;
use crate::rules::shape::Part;
use crate::transcript::marker::holds_redaction;

const LISTEN: &str = method::LISTEN;
const ACKNOWLEDGED: &str = method::LISTEN_ACKNOWLEDGED;

/// Each notification, the member of a filter that asks for it, and the capability that offers it.
const KINDS: [(&str, &str, &str); 4] = [
    (method::TOOLS_CHANGED, "toolsListChanged", "/tools/listChanged"),
    (method::PROMPTS_CHANGED, "promptsListChanged", "/prompts/listChanged"),
    (method::RESOURCES_CHANGED, "resourcesListChanged", "/resources/listChanged"),
    (method::RESOURCE_UPDATED, "resourceSubscriptions", "/resources/subscribe"),
];

pub const RULES: &[Rule] = &[
    Rule::must("subscriptions/served", "basic/index")
        .since(V2026_07_28)
        .says(
            "A server that declares listChanged or resources.subscribe serves subscriptions/listen.",
            "Serve subscriptions/listen, or do not declare those capabilities.",
        )
        .needs("subscriptions/listen, on a server that declares change notifications")
        .check(|view, found| {
            for Subscription { listen, notes } in Subscription::all(view) {
                if !listen.is_fair() || !KINDS.iter().any(|(.., capability)| offers(listen, capability) == Some(true)) {
                    continue;
                } else if listen.code() == Some(Code::METHOD_NOT_FOUND) || matches!(listen.status(), Some(404 | 405 | 501)) {
                    found.fault(listen, format!("change notifications are declared, but `{LISTEN}` got {}", listen.got()));
                } else if !notes.is_empty() {
                    found.pass();
                }
            }
        })
        .trips(&["> 1 subscriptions/listen {notifications:{}} ; < 1 error -32601", "@ http ; > 1 subscriptions/listen ; < | 501"])
        .passes(ACKNOWLEDGED_WELL),
    Rule::must("subscriptions/ack-first", "basic/patterns/subscriptions#acknowledgment")
        .since(V2026_07_28)
        .says(
            "The first message of a subscription is notifications/subscriptions/acknowledged.",
            "Send and flush the acknowledgment as soon as the request is accepted.",
        )
        .needs("an accepted subscription")
        .check(|view, found| {
            for Subscription { listen, notes } in Subscription::all(view).into_iter().filter(|one| one.listen.is_fair()) {
                let is_offered = KINDS.iter().any(|(.., capability)| offers(listen, capability) == Some(true));
                match notes.first() {
                    Some(first) => found.require(first.method == ACKNOWLEDGED, (listen, *first), || {
                        format!("the subscription began with {}", first.name())
                    }),
                    None if listen.result().is_some() || (is_offered && matches!(listen.ending, Ending::TimedOut(_) | Ending::Dropped(_))) => {
                        found.fault(listen, format!("`{LISTEN}` got no acknowledgment, and {}", listen.got()));
                    }
                    None => {}
                }
            }
        })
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
    Rule::must("subscriptions/ack-shape", "schema#subscriptionsacknowledgednotification")
        .since(V2026_07_28)
        .says("The acknowledgment has a notifications object, formed like a filter.", "Send the part of the filter that the server grants.")
        .needs("an acknowledgment")
        .check(|view, found| shapes::notifications(view, found, ACKNOWLEDGED))
        .trips(&["< notifications/subscriptions/acknowledged {notifications:{resourceSubscriptions:true}}"])
        .passes(ACKNOWLEDGED_WELL),
    Rule::should("subscriptions/ack-subset", "basic/patterns/subscriptions#acknowledgment")
        .since(V2026_07_28)
        .says(
            "The acknowledgment grants only what the client asked for and the server declares.",
            "Leave out of the acknowledgment whatever the server will not send.",
        )
        .needs("an acknowledgment")
        .check(|view, found| {
            for subscription in Subscription::all(view) {
                let Some(acknowledgment) = subscription.acknowledgment() else { continue };
                let excess = excess(subscription.listen, &acknowledgment.params()["notifications"]);
                found.report((subscription.listen, acknowledgment), excess);
            }
        })
        .trips(&[
            "> 1 subscriptions/listen {notifications:{}} ; < notifications/subscriptions/acknowledged {notifications:{toolsListChanged:true}}",
            "> 1 subscriptions/listen {notifications:{resourceSubscriptions:['a:b']}}
             < notifications/subscriptions/acknowledged {notifications:{resourceSubscriptions:['a:c']}}",
            "@ | server {tools:{}} ; > 1 subscriptions/listen {notifications:{toolsListChanged:true}}
             < notifications/subscriptions/acknowledged {notifications:{toolsListChanged:true}}",
        ])
        .passes(ACKNOWLEDGED_WELL),
    Rule::must("subscriptions/id-tagged", "basic/index#meta")
        .since(V2026_07_28)
        .says(
            "Each notification of a subscription has the listen request's id in its _meta.",
            "Put the id, with its JSON type, under io.modelcontextprotocol/subscriptionId.",
        )
        .needs("an accepted subscription")
        .yields_to(&["logging/own-stream-only"])
        .check(|view, found| {
            let all = Subscription::all(view);
            let placed: HashSet<_> = all.iter().flat_map(|one| &one.notes).map(|note| note.at).collect();
            // What also comes with no subscription open was never meant as part of one.
            let kind = |note: Msg<'_>| (note.conversation().number, KINDS.iter().position(|(method, ..)| note.method == *method));
            let astray = view.sent(Server).filter(|note| !placed.contains(&note.at) && !is_before_any_era(*note));
            let astray: HashSet<_> = astray.map(kind).filter(|(_, kind)| kind.is_some()).collect();
            for Subscription { listen, notes } in all {
                for note in notes.into_iter().filter(|note| note.method != method::CANCELLED) {
                    if note.exchange().is_some() || !astray.contains(&kind(note)) {
                        found.report((listen, note), mistagged(&note.name(), note.meta(SUBSCRIPTION_ID), listen));
                    }
                }
            }
        })
        .trips(&[
            "> 1 subscriptions/listen {notifications:{}} ; < notifications/subscriptions/acknowledged {notifications:{}}",
            "@ http ; > 1 subscriptions/listen ; < notifications/subscriptions/acknowledged {_meta:{'io.modelcontextprotocol/subscriptionId':'1'}}",
            "> 1 subscriptions/listen {notifications:{toolsListChanged:true}}
             < notifications/subscriptions/acknowledged {_meta:{'io.modelcontextprotocol/subscriptionId':1}} ; < notifications/tools/list_changed",
        ])
        .passes(ACKNOWLEDGED_WELL),
    Rule::must("subscriptions/filter-respected", "basic/patterns/subscriptions#opening-a-stream")
        .since(V2026_07_28)
        .says(
            "A change notification is sent only within a subscription that asked for its kind.",
            "Check each subscription's filter, and send nothing to a client that is not listening.",
        )
        .needs("a change notification")
        .check(|view, found| {
            let mut listens = HashMap::new();
            for Subscription { listen, notes } in Subscription::all(view) {
                listens.extend(notes.iter().map(|note| (note.at, listen)));
            }
            for note in view.sent(Server).filter(|note| KINDS.iter().any(|(method, ..)| note.method == *method)) {
                match listens.get(&note.at) {
                    Some(listen) => found.require(asks_for(*listen, note.method), (*listen, note), || {
                        format!("{} came in a subscription that did not ask for it", note.name())
                    }),
                    // A tag that matches nothing may be that of a request from before the log began.
                    None if is_before_any_era(note) || (note.conversation().target.is_none() && !note.meta(SUBSCRIPTION_ID).is_null()) => {}
                    None => found.fault(note, format!("{} came outside any subscription that asked for it", note.name())),
                }
            }
        })
        .trips(&[
            "< notifications/tools/list_changed",
            "> 1 subscriptions/listen {notifications:{toolsListChanged:true}} ; > notifications/cancelled {requestId:1}
             < notifications/tools/list_changed",
            "@ http ; > 1 subscriptions/listen {notifications:{toolsListChanged:false}} ; < notifications/tools/list_changed",
            "@ http ; > 1 subscriptions/listen {notifications:{toolsListChanged:true}} ; > 2 tools/call ; < notifications/tools/list_changed",
        ])
        .passes(&["@ http ; > 1 subscriptions/listen {notifications:{resourceSubscriptions:['a:b']}} ; < notifications/resources/updated {uri:'a:b/c'}"]),
    Rule::should("subscriptions/graceful-close", "basic/patterns/subscriptions#graceful-closure")
        .since(V2026_07_28)
        .says("A server that ends a subscription answers the listen request with a result.", "Send the result before closing the stream.")
        .needs("a subscription that the server ends")
        .check(|view, found| {
            for subscription in Subscription::all(view).into_iter().filter(|one| one.acknowledgment().is_some()) {
                let Subscription { listen, notes } = subscription;
                let torn_down = notes.iter().find(|note| note.method == method::CANCELLED).copied();
                if listen.result().is_some() {
                    found.pass();
                } else if listen.cancelled_at.is_none() && (torn_down.is_some() || matches!(listen.ending, Ending::Dropped(_) | Ending::Answered(_))) {
                    found.fault((listen, torn_down), format!("the server ended a subscription with {}", listen.got()));
                }
            }
        })
        .trips(&[
            "@ http ; > 1 subscriptions/listen ; < notifications/subscriptions/acknowledged ; < end",
            "> 1 subscriptions/listen ; < notifications/subscriptions/acknowledged ; < notifications/cancelled {requestId:1}",
        ])
        .passes(&["@ http ; > 1 subscriptions/listen ; < notifications/subscriptions/acknowledged ; < 1 {} ; < end
                   > 2 subscriptions/listen ; < notifications/subscriptions/acknowledged ; < broken"]),
    Rule::must("subscriptions/result-shape", "schema#subscriptionslistenresult")
        .since(V2026_07_28)
        .says(
            "The result that closes a subscription has the request's id in its _meta.",
            "Put the id, with its JSON type, under io.modelcontextprotocol/subscriptionId.",
        )
        .needs("a result for subscriptions/listen")
        .yields_to(&["subscriptions/ack-first"])
        .check(|view, found| {
            for (listen, result) in finished(view, LISTEN) {
                match mistagged("the closing result", &result["_meta"][SUBSCRIPTION_ID], listen) {
                    Some(problem) => found.fault(listen, problem),
                    None => shapes::report(found, listen, &listen.name(), shapes::of_result(view, listen), &[Part::Own]),
                }
            }
        })
        .trips(&["> 1 subscriptions/listen ; < notifications/subscriptions/acknowledged ; < 1 {}"])
        .passes(&["> 1 subscriptions/listen ; < notifications/subscriptions/acknowledged ; < 1 {_meta:{'io.modelcontextprotocol/subscriptionId':1}}"]),
];

const ACKNOWLEDGED_WELL: &[&str] = &["> 0 subscriptions/listen {notifications:{toolsListChanged:true,promptsListChanged:true}}
    < notifications/subscriptions/acknowledged {_meta:{'io.modelcontextprotocol/subscriptionId':0},notifications:{toolsListChanged:true,resourcesListChanged:false}}"];

/// On a shared channel, a notification with no usable tag is matched against this many of the latest subscriptions.
const MOST_CANDIDATES: usize = 64;

pub struct Subscription<'a> {
    pub listen: Msg<'a>,
    pub notes: Vec<Msg<'a>>,
}

impl<'a> Subscription<'a> {
    /// A notification goes by its stream, else by its tag, else to a subscription that expects it.
    pub fn all(view: View<'a>) -> Vec<Self> {
        let listens = view.requests(Client).filter(|request| request.method == LISTEN);
        let notes = view.sent(Server).filter(|note| is_notification(*note));
        let mut messages: Vec<_> = listens.chain(notes).collect();
        messages.sort_by_key(|message| message.at);
        let mut all: Vec<Self> = Vec::new();
        let (mut by_record, mut by_id, mut acknowledged) = (HashMap::new(), HashMap::new(), HashSet::new());
        for message in messages {
            let slot =
                |id: &Value| (message.conversation().number, id.as_str().map_or_else(|| id.to_string(), str::to_owned));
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
                let is_awaited = message.method == ACKNOWLEDGED && !acknowledged.contains(number);
                listen.conversation() == message.conversation()
                    && listen.error().is_none()
                    && listen.cancelled_at.is_none_or(|cancelled| cancelled > message.at)
                    && (is_awaited || asks_for(listen, message.method))
            };
            let owner = match message.exchange().and_then(Exchange::posted) {
                Some(carrier) => by_record.get(&carrier.at).copied(),
                None => by_id
                    .get(&slot(tag))
                    .copied()
                    .or_else(|| (all.len().saturating_sub(MOST_CANDIDATES)..all.len()).find(expects)),
            };
            if let Some(owner) = owner {
                acknowledged.extend((message.method == ACKNOWLEDGED).then_some(owner));
                all[owner].notes.push(message);
            }
        }
        all
    }

    pub fn acknowledgment(&self) -> Option<Msg<'a>> {
        self.notes.iter().find(|note| note.method == ACKNOWLEDGED).copied()
    }
}

fn is_on(member: &Value) -> bool {
    member == true || !elements(member).is_empty()
}

fn asks_for(listen: Msg<'_>, method: &str) -> bool {
    KINDS.iter().any(|(kind, member, _)| *kind == method && is_on(&listen.params()["notifications"][member]))
}

fn offers(listen: Msg<'_>, capability: &str) -> Option<bool> {
    Some(listen.server_capabilities()?.pointer(capability) == Some(&Value::Bool(true)))
}

fn excess(listen: Msg<'_>, granted: &Value) -> Option<String> {
    KINDS.iter().filter(|(_, member, _)| is_on(&granted[member])).find_map(|(method, member, capability)| {
        let asked: HashSet<_> = elements(&listen.params()["notifications"][member]).iter().collect();
        let mut uris = elements(&granted[member]).iter().filter(|uri| !holds_redaction(uri));
        if !asks_for(listen, method) || uris.any(|uri| !asked.contains(uri)) {
            Some(format!("the acknowledgment grants {member} beyond what the client asked for"))
        } else {
            let name = capability[1..].replace('/', ".");
            (offers(listen, capability) == Some(false))
                .then(|| format!("the acknowledgment grants {member}, though {name} is not declared"))
        }
    })
}

fn mistagged(subject: &str, tag: &Value, listen: Msg<'_>) -> Option<String> {
    let id = &listen.json["id"];
    if tag.is_null() {
        return Some(format!("{subject} has no {SUBSCRIPTION_ID} in its _meta"));
    }
    let is_same = tag == id || number::are_equal(tag, id);
    (!is_same).then(|| format!("{subject} is tagged {}, but the request's id is {}", show(tag), show(id)))
}
