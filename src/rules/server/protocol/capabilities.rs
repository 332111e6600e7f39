//! Each side keeps to what the two have declared.

use super::calls::{answered, request_key};
use crate::rules::prelude::*;

const ASKS: &str = "The server asks for sampling, roots or elicitation only if the client declared it.";
const ASKS_FIX: &str = "Look at the client's capabilities before sending the request.";
const CHANGES: &str = "The server announces a change only if it declared `listChanged` or `subscribe` for it.";
const CHANGES_FIX: &str = "Declare the capability, or do not send the notification.";

pub const RULES: &[Rule] = &[
    Rule::should("capabilities/client-features-should", SERVER.until(V2025_03_26), "basic/lifecycle#operation")
        .says(ASKS, ASKS_FIX)
        .needs("a request for sampling or roots")
        .yields_to(&["lifecycle/keeps-version-should"])
        .check(client_features)
        .trips(&["@ | client {} ; < 1 roots/list"])
        .passes(&["< 1 roots/list"]),
    Rule::must("capabilities/client-features", HANDSHAKE_SERVER.since(V2025_06_18), "basic/lifecycle#operation")
        .says(ASKS, ASKS_FIX)
        .needs("a request for sampling, roots or elicitation")
        .check(client_features)
        .trips(&["@ | client {roots:{}} ; < 1 elicitation/create {}"])
        .passes(&["@ | client {sampling:{}} ; < 1 sampling/createMessage {}"]),
    Rule::should("capabilities/change-notifications-should", SERVER.until(V2025_03_26), "basic/lifecycle#operation")
        .says(CHANGES, CHANGES_FIX)
        .needs("a notification of a change")
        .check(change_notifications)
        .trips(&["@ | server {tools:{}} ; < notifications/tools/list_changed"])
        .passes(&["< notifications/tools/list_changed"]),
    Rule::must("capabilities/change-notifications", HANDSHAKE_SERVER.since(V2025_06_18), "basic/lifecycle#operation")
        .says(CHANGES, CHANGES_FIX)
        .needs("a notification of a change")
        .check(change_notifications)
        .trips(&["@ | server {resources:{listChanged:true,subscribe:false}} ; < notifications/resources/updated {}"])
        .passes(&["< notifications/prompts/list_changed"]),
    Rule::should("capabilities/declared-are-served", HANDSHAKE_SERVER, "basic/lifecycle#capability-negotiation")
        .says("The methods of a declared capability exist.", "Implement the method, or do not declare the capability.")
        .needs("a request for a declared capability")
        .check(declared_are_served)
        .trips(&["> 1 logging/setLevel ; < 1 error -32601", "> 1 resources/subscribe ; < 1 error -32601"])
        .passes(&["> 1 resources/list ; < 1 {} ; > 2 resources/templates/list ; < 2 error -32601"]),
    Rule::should("capabilities/undeclared-not-found", STATELESS_SERVER, "schema#methodnotfounderror")
        .says("A method of an undeclared capability gets error -32601.", "Declare the capability, or drop its methods.")
        .needs("a request for an undeclared capability")
        .yields_to(&["completion/unsupported-32601"])
        .follows(&[
            "tools/capability-declared",
            "prompts/capability-declared",
            "resources/capability-declared",
            "completion/capability-declared",
        ])
        .check(undeclared_not_found)
        .trips(&["@ | server {} ; > 1 prompts/list ; < 1 {prompts:[]}"])
        .passes(&["@ | server {} ; > 1 prompts/list ; < 1 error -32601"]),
    Rule::must("capabilities/missing-client-capability", STATELESS_SERVER, "basic/index#meta")
        .says(
            "A request that needs an undeclared client capability gets -32021, which names it in `data.requiredCapabilities`.",
            "Answer with that code, and with data such as {\"requiredCapabilities\": {\"elicitation\": {}}}.",
        )
        .needs("a request that needs a capability which it does not declare")
        .yields_to(&["ext-tasks/required-32021"])
        .check(missing_capability)
        .trips(&[
            "> 1 tools/call ; < 1 error {code:-32021,data:{requiredCapabilities:['roots']}}",
            "> 1 tools/call ; < 1 {resultType:'input_required',inputRequests:{a:{method:'roots/list'}}}
             @ | client {} ; > 1 tools/call ; < 1 error -32603",
        ])
        .passes(&["@ | client {} ; > 1 tools/call ; < 1 error {code:-32021,data:{requiredCapabilities:{roots:{}}}}"]),
    Rule::must("stateless/capabilities-per-request", STATELESS_SERVER, "basic/index#statelessness")
        .says(
            "A capability that an earlier request declared is not used for a later one.",
            "Read the client's capabilities from each request, and keep them nowhere.",
        )
        .needs("a call that asks for input, repeated without the capability")
        .check(per_request)
        .trips(&["@ | client {} ; > 1 tools/call ; < 1 {}
             > 2 tools/call {_meta:{'io.modelcontextprotocol/clientCapabilities':{roots:{}}}} ; < 2 {}
             > 3 tools/call ; < 3 {resultType:'input_required',inputRequests:{a:{method:'roots/list'}}}"])
        .passes(&["> 1 tools/call ; < 1 {resultType:'input_required',inputRequests:{a:{method:'roots/list'}}}
             > 2 tools/call {_meta:{'io.modelcontextprotocol/clientCapabilities':{}}} ; < 2 {}"]),
];

fn client_features(view: View<'_>, found: &mut Findings) {
    for request in view.requests(Server).filter(|request| method::is_question(request.method)) {
        let Some(declared) = request.client_capabilities() else { continue };
        found.require(capability::find(declared, request.method).is_some(), request, || {
            format!("{request} went to a client that did not declare `{}`", capability::name(request.method))
        });
    }
}

fn change_notifications(view: View<'_>, found: &mut Findings) {
    let is_change = |name| name == method::RESOURCE_UPDATED || List::ALL.iter().any(|list| list.changed == name);
    for note in view.sent(Server).filter(|note| note.is_notification() && is_change(note.method)) {
        let Some(declared) = note.server_capabilities() else { continue };
        let problem = || format!("{note} was sent, though `{}` is not declared", capability::name(note.method));
        found.require(capability::find(declared, note.method).is_some_and(|flag| flag == true), note, problem);
    }
}

fn declared_are_served(view: View<'_>, found: &mut Findings) {
    let is_promised = |name| is_main_method(name) || matches!(name, method::SUBSCRIBE | method::SET_LOG_LEVEL);
    for call in answered(view).filter(|call| is_promised(call.method)) {
        let declared = call.server_capabilities().and_then(|declared| capability::find(declared, call.method));
        if declared.is_some_and(|declared| declared.is_object() || declared == true) {
            if call.has_code(Code::METHOD_NOT_FOUND) {
                found.fault(call, format!("{call} is unknown, though `{}` is declared", capability::name(call.method)));
            } else if call.result().is_some() {
                found.pass();
            }
        }
    }
}

fn undeclared_not_found(view: View<'_>, found: &mut Findings) {
    for call in answered(view).filter(|call| is_main_method(call.method)) {
        let feature = capability::name(call.method);
        if call.server_declares(&feature) == Some(false) {
            let problem = || format!("{call} got {}, though `{feature}` is not declared", call.got());
            found.require(call.has_code(Code::METHOD_NOT_FOUND), call, problem);
        }
    }
}

fn missing_capability(view: View<'_>, found: &mut Findings) {
    let asking = answered(view).filter_map(|call| Some((request_key(call), (asked_for(call).next()?, call))));
    let asking: HashMap<_, _> = asking.collect();
    for call in answered(view).filter(|call| call.error().is_some()) {
        if call.has_code(Code::MISSING_CAPABILITY) {
            let required = &call.error_data()["requiredCapabilities"];
            let is_valid = entries(required).next().is_some() && entries(required).all(|(_, one)| one.is_object());
            let problem = || format!("error -32021 has {} as `data.requiredCapabilities`", show(required));
            found.require(is_valid, call, problem);
        } else if let Some((feature, like)) = asking.get(&request_key(call)).filter(|(needed, _)| lacks(call, needed)) {
            found.fault((*like, call), format!("{call} needs `{feature}`, and without it got {}", call.got()));
        }
    }
}

/// A server that always asks breaks another rule. This one is broken by asking only after the capability was seen.
fn per_request(view: View<'_>, found: &mut Findings) {
    for feature in ["sampling", "roots", "elicitation"] {
        let mut declared_on = HashSet::new();
        // The requests that ask when they declare the capability, and those that do not ask before any has.
        let (mut asking, mut silent_at_first) = (HashSet::new(), HashSet::new());
        let mut suspects = Vec::new();
        for call in answered(view) {
            let (connection, asks) = (call.conversation().number, asked_for(call).contains(&feature));
            if !lacks(call, feature) {
                declared_on.insert(connection);
                if asks {
                    asking.insert(request_key(call));
                }
            } else if !declared_on.contains(&connection) {
                if !asks {
                    silent_at_first.insert(request_key(call));
                }
            } else if asks {
                suspects.push(call);
            } else if asking.contains(&request_key(call)) {
                found.pass();
            }
        }
        for call in suspects.into_iter().filter(|call| silent_at_first.contains(&request_key(*call))) {
            found.fault(call, format!("{call} asks for `{feature}`, which only an earlier request declared"));
        }
    }
}

/// The one method by which a server's capability can be tried, in either era.
fn is_main_method(name: &str) -> bool {
    name == method::COMPLETE || List::OF_CAPABILITIES.iter().any(|list| list.method == name)
}

/// The client capabilities that an `input_required` result draws on. Each has the name of its method's first part.
fn asked_for(call: Msg<'_>) -> impl Iterator<Item = &str> {
    call.input_requests().filter_map(|(_, request)| request["method"].as_str()?.split('/').next())
}

fn lacks(call: Msg<'_>, feature: &str) -> bool {
    call.meta(meta::CLIENT_CAPABILITIES).get(feature).is_none()
}
