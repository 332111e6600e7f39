//! Each side keeps to what the two have declared.

use std::collections::{HashMap, HashSet};

use super::{gist, settled};
use crate::mcp::meta;
use crate::rules::prelude::*;

const ASKS: &str = "The server asks for sampling, roots or elicitation only if the client declared it.";
const ASKS_FIX: &str = "Look at the client's capabilities before sending the request.";
const CHANGES: &str = "The server announces a change only if it declared `listChanged` or `subscribe` for it.";
const CHANGES_FIX: &str = "Declare the capability, or do not send the notification.";

pub const RULES: &[Rule] = &[
    Rule::should("capabilities/client-features-should", "basic/lifecycle#operation")
        .until(V2025_03_26)
        .says(ASKS, ASKS_FIX)
        .needs("a request for sampling or roots")
        .yields_to(&["lifecycle/keeps-version-should"])
        .check(client_features)
        .trips(&["@ | client {} ; < 1 roots/list"])
        .passes(&["< 1 roots/list"]),
    Rule::must("capabilities/client-features", "basic/lifecycle#operation")
        .since(V2025_06_18)
        .until(V2025_11_25)
        .says(ASKS, ASKS_FIX)
        .needs("a request for sampling, roots or elicitation")
        .check(client_features)
        .trips(&["@ | client {roots:{}} ; < 1 elicitation/create {}"])
        .passes(&["@ | client {sampling:{}} ; < 1 sampling/createMessage {}"]),
    Rule::should("capabilities/change-notifications-should", "basic/lifecycle#operation")
        .until(V2025_03_26)
        .says(CHANGES, CHANGES_FIX)
        .needs("a notification of a change")
        .check(change_notifications)
        .trips(&["@ | server {tools:{}} ; < notifications/tools/list_changed"])
        .passes(&["< notifications/tools/list_changed"]),
    Rule::must("capabilities/change-notifications", "basic/lifecycle#operation")
        .since(V2025_06_18)
        .until(V2025_11_25)
        .says(CHANGES, CHANGES_FIX)
        .needs("a notification of a change")
        .check(change_notifications)
        .trips(&["@ | server {resources:{listChanged:true,subscribe:false}} ; < notifications/resources/updated {}"])
        .passes(&["< notifications/prompts/list_changed"]),
    Rule::should("capabilities/declared-are-served", "basic/lifecycle#capability-negotiation")
        .until(V2025_11_25)
        .says("The methods of a declared capability exist.", "Implement the method, or do not declare the capability.")
        .needs("a request for a declared capability")
        .check(|view, found| {
            for call in answered(view) {
                let pointer = match call.method {
                    method::SUBSCRIBE => "/resources/subscribe".to_owned(),
                    method::TOOLS_LIST | method::PROMPTS_LIST | method::RESOURCES_LIST | method::SET_LOG_LEVEL | method::COMPLETE => {
                        format!("/{}", feature_of(call.method))
                    }
                    _ => continue,
                };
                let declared = call.server_capabilities().and_then(|capabilities| capabilities.pointer(&pointer));
                if declared.is_some_and(|declared| declared.is_object() || declared == true) {
                    found.require(call.code() != Some(Code::METHOD_NOT_FOUND), call, || {
                        format!("{} is unknown, though `{}` is declared", call.name(), pointer[1..].replace('/', "."))
                    });
                }
            }
        })
        .trips(&["> 1 logging/setLevel ; < 1 error -32601", "> 1 resources/subscribe ; < 1 error -32601"])
        .passes(&["> 1 resources/list ; < 1 {} ; > 2 resources/templates/list ; < 2 error -32601"]),
    Rule::should("capabilities/undeclared-not-found", "schema#methodnotfounderror")
        .since(V2026_07_28)
        .says("A method of an undeclared capability gets error -32601.", "Declare the capability, or drop its methods.")
        .needs("a request for an undeclared capability")
        .yields_to(&["completion/unsupported-32601"])
        .follows(&[
            "tools/capability-declared",
            "prompts/capability-declared",
            "resources/capability-declared",
            "completion/capability-declared",
        ])
        .check(|view, found| {
            for call in answered(view).filter(|call| matches!(call.method, method::TOOLS_LIST | method::PROMPTS_LIST | method::RESOURCES_LIST | method::COMPLETE)) {
                let feature = feature_of(call.method);
                if call.server_capabilities().is_some_and(|capabilities| capabilities.get(feature).is_none()) {
                    found.require(call.code() == Some(Code::METHOD_NOT_FOUND), call, || {
                        format!("{} got {}, though `{feature}` is not declared", call.name(), call.got())
                    });
                }
            }
        })
        .trips(&["@ | server {} ; > 1 prompts/list ; < 1 {prompts:[]}"])
        .passes(&["@ | server {} ; > 1 prompts/list ; < 1 error -32601"]),
    Rule::must("capabilities/missing-client-capability", "basic/index#meta")
        .since(V2026_07_28)
        .says(
            "A request that needs an undeclared client capability gets -32021, which names it in `data.requiredCapabilities`.",
            "Answer with that code, and with data such as {\"requiredCapabilities\": {\"elicitation\": {}}}.",
        )
        .needs("a request that needs a capability which it does not declare")
        .check(missing_capability)
        .trips(&[
            "> 1 tools/call ; < 1 error {code:-32021,data:{requiredCapabilities:['roots']}}",
            "> 1 tools/call ; < 1 {resultType:'input_required',inputRequests:{a:{method:'roots/list'}}}
             @ | client {} ; > 1 tools/call ; < 1 error -32603",
        ])
        .passes(&["@ | client {} ; > 1 tools/call ; < 1 error {code:-32021,data:{requiredCapabilities:{roots:{}}}}"]),
    Rule::must("stateless/capabilities-per-request", "basic/index#statelessness")
        .since(V2026_07_28)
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

fn answered(view: View<'_>) -> impl Iterator<Item = Msg<'_>> {
    settled(view).filter(|call| call.is_fair() && call.response().is_some())
}

/// The capability that a method belongs to.
fn feature_of(method: &str) -> &str {
    match method.split('/').next().unwrap_or_default() {
        "completion" => "completions",
        feature => feature,
    }
}

fn client_features(view: View<'_>, found: &mut Findings) {
    let asks = |method| matches!(method, method::SAMPLE | method::ROOTS_LIST | method::ELICIT);
    for request in view.requests(Server).filter(|request| asks(request.method)) {
        let (Some(declared), feature) = (request.client_capabilities(), feature_of(request.method)) else { continue };
        let problem = || format!("{} went to a client that did not declare `{feature}`", request.name());
        found.require(declared.get(feature).is_some(), request, problem);
    }
}

fn change_notifications(view: View<'_>, found: &mut Findings) {
    for note in view.sent(Server).filter(|message| message.kind == Some(Kind::Notification)) {
        let (feature, flag) = match note.method.strip_prefix("notifications/").and_then(|it| it.split_once('/')) {
            Some((feature @ ("tools" | "prompts" | "resources"), "list_changed")) => (feature, "listChanged"),
            Some(("resources", "updated")) => ("resources", "subscribe"),
            _ => continue,
        };
        if let Some(declared) = note.server_capabilities() {
            let problem = || format!("{} was sent, though `{feature}.{flag}` is not declared", note.name());
            found.require(declared[feature][flag] == true, note, problem);
        }
    }
}

/// The client capabilities that an `input_required` result draws on.
fn asked_for(call: Msg<'_>) -> impl Iterator<Item = &str> {
    let requests = call.result().and_then(|result| result["inputRequests"].as_object()).into_iter().flatten();
    requests.filter_map(|(_, request)| request["method"].as_str()).map(feature_of)
}

fn lacks(call: Msg<'_>, feature: &str) -> bool {
    call.meta(meta::CLIENT_CAPABILITIES).get(feature).is_none()
}

fn missing_capability(view: View<'_>, found: &mut Findings) {
    let needs = answered(view).filter_map(|call| Some((asked_for(call).next()?, call)));
    let needs: HashMap<_, _> = needs.map(|(feature, call)| (gist(call), (feature, call))).collect();
    for (call, error) in answered(view).filter_map(|call| Some((call, call.error()?))) {
        if call.code() == Some(Code::MISSING_CAPABILITY) {
            let required = &error["data"]["requiredCapabilities"];
            let is_valid = required.as_object().is_some_and(|it| !it.is_empty() && it.values().all(Value::is_object));
            found.require(is_valid, call, || {
                format!("error -32021 has {} as `data.requiredCapabilities`", show(required))
            });
        } else if let Some((feature, twin)) = needs.get(&gist(call)).filter(|(feature, _)| lacks(call, feature)) {
            let problem = format!("{} needs `{feature}`, and without it got {}", call.name(), call.got());
            found.fault((*twin, call), problem);
        }
    }
}

/// A server that always asks breaks another rule; this one asks only once the capability has been seen.
fn per_request(view: View<'_>, found: &mut Findings) {
    for feature in ["sampling", "roots", "elicitation"] {
        let (mut has_declared, mut asking, mut unprompted) = (HashSet::new(), HashSet::new(), HashSet::new());
        let mut suspects = Vec::new();
        for call in answered(view) {
            let (connection, asks) = (call.conversation().number, asked_for(call).any(|asked| asked == feature));
            match (lacks(call, feature), has_declared.contains(&connection), asks) {
                (false, _, asks) => {
                    has_declared.insert(connection);
                    asking.extend(asks.then(|| gist(call)));
                }
                (true, false, false) => _ = unprompted.insert(gist(call)),
                (true, true, true) => suspects.push(call),
                (true, true, false) if asking.contains(&gist(call)) => found.pass(),
                _ => {}
            }
        }
        for call in suspects.into_iter().filter(|call| unprompted.contains(&gist(*call))) {
            found.fault(call, format!("{} asks for `{feature}`, which only an earlier request declared", call.name()));
        }
    }
}
