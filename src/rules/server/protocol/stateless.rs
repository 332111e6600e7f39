//! Discovery, versions and result types in the stateless era.

use super::calls::{Served, is_judged_alone, is_repeatable, own_fault, with_only};
use crate::rules::prelude::*;

const BACKWARD_COMPATIBILITY: &str = "basic/versioning#backward-compatibility-with-initialization-based-versions";

pub const RULES: &[Rule] = &[
    Rule::must("discover/implemented", STATELESS_SERVER, method::DISCOVER)
        .says("`server/discover` gets a result.", "Implement it, with `supportedVersions` and `capabilities`.")
        .needs("a `server/discover` request")
        .yields_to(&["jsonrpc/id-accepted", "meta/accepted", "meta/client-info-optional", "http/header-names-any-case", "http/modern-only-no-session", "http/modern-only-no-resume", "cancel/late-is-harmless", "cancel/invalid-ignored"])
        .check(discover_implemented)
        .trips(&["@ bare ; > 1 server/discover ; < 1 error -32601 ; > 2 tools/list ; < 2 {}"])
        .passes(&[
            "> raw junk ; > 1 server/discover ; < exit 1",
            "> 1 server/discover {_meta:{'io.modelcontextprotocol/logLevel':'loud'}} ; < 1 error -32602",
        ]),
    Rule::must("discover/result-shape", STATELESS_SERVER, "schema#discoverresult")
        .says(
            "The result of `server/discover` has `supportedVersions`, an array of strings, and a `capabilities` object.",
            "Return both members, and declare each capability as an object.",
        )
        .needs("a result to `server/discover`")
        .check(discover_result_shape)
        .trips(&["@ | server {tools:true}", "> 1 server/discover ; < 1 {supportedVersions:'2026-07-28',capabilities:{}}"])
        .passes(&["@ | server {feeding:{}}"]),
    Rule::must("version/unsupported-error", STATELESS_SERVER, "basic/versioning#protocol-version-negotiation")
        .says(
            "A version that the server lacks gets error -32022, with `data.supported` and `data.requested`.",
            "Check the version in each request's `_meta` against a list of your own.",
        )
        .needs("a request for a version that the server lacks")
        .check(unsupported_version)
        .trips(&[
            "> 1 a {_meta:{'io.modelcontextprotocol/protocolVersion':'1999-01-01'}} ; < 1 {}",
            "> 1 a {_meta:{'io.modelcontextprotocol/protocolVersion':'1999-01-01'}} ; < 1 error -32022",
        ])
        .passes(&["> 1 a {_meta:{'io.modelcontextprotocol/protocolVersion':'1999-01-01'}}
             < 1 error {code:-32022,data:{supported:['2026-07-28'],requested:'1999-01-01'}}"]),
    Rule::should("version/initialize-error-names-versions", STATELESS_SERVER, BACKWARD_COMPATIBILITY)
        .says(
            "A server with no handshake names its versions in the error that `initialize` gets.",
            "Put them in the message or in `data.supported`: an older client can show nothing else.",
        )
        .needs("an `initialize` that a server with no handshake refuses")
        .check(initialize_error_names_versions)
        .trips(&["> 1 initialize {protocolVersion:'2025-11-25'} ; < 1 error -32601"])
        .passes(&["> 1 initialize {protocolVersion:'2025-11-25'} ; < 1 error {code:1,message:'Use 2026-07-28'}"]),
    Rule::must("version/extension-id-format", STATELESS_SERVER, "basic/versioning#extension-negotiation")
        .says("An extension's id is a `_meta` key with a prefix.", "Name it like com.example/feature.")
        .needs("an extension")
        .check(either::extension_ids)
        .trips(&["@ | server {extensions:{tasks:{}}}"])
        .passes(&["@ | server {extensions:{'com.example/tasks':{}}}"]),
    Rule::must("version/extension-fallback", STATELESS_SERVER, "basic/versioning#extension-negotiation")
        .says(
            "A request that does not declare an extension gets core behaviour or an error.",
            "Use an extension only when the request's capabilities name it.",
        )
        .needs("a request without extensions to a server that has some")
        .yields_to(&["ext-tasks/only-when-declared", "ext-tasks/task-param-ignored", "ext-tasks/result-type", "ext-tasks/complete-result-type"])
        .check(extension_fallback)
        .trips(&["@ | server {extensions:{'a.b/c':{}}} ; > 1 tools/call ; < 1 {resultType:'c'}"])
        .passes(&["@ | server {extensions:{'a.b/c':{}}} ; > 1 tools/call ; < 1 {}"]),
    Rule::must("stateless/no-prior-request", STATELESS_SERVER, "basic/index#statelessness")
        .says(
            "A request is served by its own `_meta`, whatever came before it.",
            "Keep no state between requests, and do not wait for `server/discover`.",
        )
        .needs("a request that opens a connection")
        .check(no_prior_request)
        .trips(&[
            "> 1 tools/list ; < 1 {} ; @ bare ; > 1 tools/list ; < 1 error -32600",
            "> 1 a {_meta:{'io.modelcontextprotocol/protocolVersion':'1999-01-01'}} ; < 1 error -32022
             > 2 server/discover ; < 2 error -32022",
        ])
        .passes(&["@ bare ; > 1 tools/list ; < 1 {}"]),
    Rule::should("stateless/any-connection", STATELESS_SERVER, "basic/index#statelessness")
        .says("A cursor works on any connection or process.", "Put the position in the cursor, not in memory.")
        .needs("a cursor that is used on another connection")
        .follows(&["stateless/no-prior-request"])
        .yields_to(&["jsonrpc/request-answered"])
        .check(any_connection)
        .trips(&["> 1 tools/list ; < 1 {nextCursor:'a'} ; > 2 tools/list {cursor:'a'} ; < 2 {}
             @ bare ; > 1 tools/list {cursor:'a'} ; < 1 error -32602"])
        .passes(&["> 1 tools/list ; < 1 {nextCursor:'a'} ; @ bare ; > 1 tools/list {cursor:'a'} ; < 1 {}"]),
    Rule::must("stateless/no-server-requests", STATELESS_SERVER, "basic/patterns/index")
        .says("The server sends no request of its own.", "Ask for input through an `input_required` result; drop pings.")
        .check(no_server_requests)
        .trips(&["< 1 ping"])
        .passes(&["< notifications/a ; @ 2025-11-25 ; < 1 ping"]),
    Rule::must("result/type-present", STATELESS_SERVER, "basic/index#result-responses")
        .says("Every result has a string `resultType`.", "Add \"resultType\": \"complete\" to each finished result.")
        .yields_to(&["ext-tasks/result-type", "ext-tasks/complete-result-type"])
        .check(result_type_present)
        .trips(&["> 1 tools/list ; < 1 {} | plain"])
        .passes(&[
            "> 1 tools/list | plain ; < 1 {} | plain ; @ 2025-11-25",
            "> 1 a {_meta:{'io.modelcontextprotocol/protocolVersion':'1999-01-01'}} ; < 1 {} | plain",
        ]),
    Rule::must("result/type-known", STATELESS_SERVER, "basic/index#resulttype")
        .says(
            "`resultType` is \"complete\", \"input_required\", or belongs to a declared extension.",
            "Use one of the two, or declare the extension.",
        )
        .yields_to(&["ext-tasks/result-type", "ext-tasks/complete-result-type"])
        .check(result_type_known)
        .trips(&["> 1 tools/list ; < 1 {resultType:'success'}"])
        .passes(&["@ | server {extensions:{'a.b/c':{}}} ; > 1 tools/call ; < 1 {resultType:'c'}"]),
];

fn discover_implemented(view: View<'_>, found: &mut Findings) {
    for call in view.servable_calls().filter(|call| call.method == method::DISCOVER) {
        if view.has_valid_params(call) && is_judged_alone(call) {
            found.require_reply(call.result().is_some(), call, call);
        }
    }
}

fn discover_result_shape(view: View<'_>, found: &mut Findings) {
    for (call, _) in view.results(method::DISCOVER) {
        let fault = own_fault(view.result_faults(call));
        found.report(call, fault.map(|fault| format!("in the result of `server/discover`, {fault}")));
    }
}

fn unsupported_version(view: View<'_>, found: &mut Findings) {
    let served = Served::of(view);
    for call in with_only(view, Obstacle::MetaVersionUnknown) {
        let (asked, data) = (call.meta(meta::PROTOCOL_VERSION), call.error_data());
        let wrong = |member| format!("error -32022 with {} as `data.{member}`", show(&data[member]));
        let problem = match call.code() {
            Some(Code::UNSUPPORTED_VERSION) if !is_string_list(&data["supported"]) => Some(wrong("supported")),
            Some(Code::UNSUPPORTED_VERSION) => (data["requested"] != *asked).then(|| wrong("requested")),
            _ if !asked.as_str().is_some_and(is_invented_version) => continue,
            Some(Code::METHOD_NOT_FOUND) if !served.includes_like(call) => continue,
            _ => Some(call.got()),
        };
        found.report(call, problem.map(|got| format!("{call} for version {} got {got}", show(asked))));
    }
}

fn initialize_error_names_versions(view: View<'_>, found: &mut Findings) {
    for call in view.requests_for(Client, method::INITIALIZE) {
        if let Some(error) = call.error().filter(|_| call.server().is_stateless_only()) {
            let problem = || format!("`initialize` got {}, which names no supported version", show(error));
            found.require(error.to_string().contains(view.revision.as_str()), call, problem);
        }
    }
}

fn extension_fallback(view: View<'_>, found: &mut Findings) {
    for (call, kind) in typed_results(view) {
        if has_extensions(call.server_capabilities()) && !has_extensions(call.client_capabilities()) {
            let problem = || format!("{call} declared no extension, and got a result of type `{kind}`");
            found.require(is_core_type(kind), call, problem);
        }
    }
}

fn no_prior_request(view: View<'_>, found: &mut Findings) {
    let served = Served::of(view);
    let (mut opened, mut saw_unknown_version) = (HashSet::new(), HashSet::new());
    for call in view.concluded_calls() {
        let connection = call.conversation().number;
        let refuses_good_version = call.is_servable() && call.has_code(Code::UNSUPPORTED_VERSION);
        let should_be_served =
            || call.is_servable() && is_repeatable(call) && view.has_valid_params(call) && served.includes_like(call);
        if call.has(Obstacle::MetaVersionUnknown) {
            saw_unknown_version.insert(connection);
        } else if refuses_good_version && saw_unknown_version.contains(&connection) {
            found.fault(call, format!("{call} was refused for the version that an earlier request named"));
        } else if call.method == method::DISCOVER {
            opened.insert(connection);
        } else if opened.contains(&connection) || !should_be_served() {
            continue;
        } else if call.result().is_some() {
            // One result shows that the connection needed no opening; what fails later has another cause.
            opened.insert(connection);
            found.pass();
        } else {
            found.fault(call, format!("{call} got {} on a connection with no `server/discover` before it", call.got()));
        }
    }
}

fn any_connection(view: View<'_>, found: &mut Findings) {
    let (served, mut issuers) = (Served::of(view), HashMap::new());
    for call in view.servable_calls() {
        let connection = call.conversation().number;
        let issuer = call.params()["cursor"].as_str().and_then(|cursor| issuers.get(&(call.method, cursor)));
        if issuer.is_some_and(|issuer| *issuer != connection) && served.includes_like(call) {
            let problem = || format!("{call} with a cursor from another connection got {}", call.got());
            found.require(call.result().is_some(), call, problem);
        }
        if let Some(cursor) = call.result().and_then(|page| page["nextCursor"].as_str()) {
            issuers.entry((call.method, cursor)).or_insert(connection);
        }
    }
}

fn no_server_requests(view: View<'_>, found: &mut Findings) {
    found.pass_each(view.responses(Server));
    for request in either::genuine_requests(view) {
        found.fault(request, format!("the server sent the request {request}"));
    }
}

fn result_type_present(view: View<'_>, found: &mut Findings) {
    for (call, result) in results(view) {
        let problem = || format!("the result of {call} has no string `resultType`");
        found.require(result["resultType"].is_string(), call, problem);
    }
}

fn result_type_known(view: View<'_>, found: &mut Findings) {
    for (call, kind) in typed_results(view) {
        let may_be_extension = call.server_capabilities().is_none() || has_extensions(call.server_capabilities());
        let problem = || format!("the result of {call} has the type `{kind}`");
        found.require(is_core_type(kind) || may_be_extension, call, problem);
    }
}

/// The results of the client's requests, if they are objects.
pub fn results(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, &Value)> {
    let calls = view.requests(Client).filter(|call| call.is_in_revision() && !call.has(Obstacle::Malformed));
    calls.filter_map(|call| Some((call, call.result().filter(|result| result.is_object())?)))
}

fn typed_results(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, &str)> {
    results(view).filter_map(|(call, result)| Some((call, result["resultType"].as_str()?)))
}

fn is_core_type(kind: &str) -> bool {
    matches!(kind, "complete" | "input_required")
}

fn has_extensions(capabilities: Option<&Value>) -> bool {
    capabilities.is_some_and(|declared| entries(&declared["extensions"]).next().is_some())
}
