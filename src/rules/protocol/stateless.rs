//! Discovery, versions and result types in the stateless era.

use std::collections::{HashMap, HashSet};

use super::{Served, is_invented_version, is_steady, own_fault, provocation, settled, with_only};
use crate::mcp::meta;
use crate::rules::prelude::*;
use crate::rules::{either, shape};

pub const RULES: &[Rule] = &[
    Rule::must("discover/implemented", method::DISCOVER)
        .since(V2026_07_28)
        .says("`server/discover` gets a result.", "Implement it, with `supportedVersions` and `capabilities`.")
        .needs("a `server/discover` request")
        .yields_to(&["jsonrpc/id-accepted", "meta/accepted", "meta/client-info-optional", "http/header-names-any-case", "http/modern-only-no-session", "http/modern-only-no-resume", "cancel/late-is-harmless", "cancel/invalid-ignored"])
        .check(|view, found| {
            for call in settled(view).filter(|call| call.method == method::DISCOVER && call.is_fair()) {
                let is_valid = shape::params(view.revision, call.method, call.params()).is_some_and(|it| it.is_empty());
                if is_valid && provocation(call).is_none() && !matches!(call.ending, Ending::Dropped(_)) {
                    found.require(call.result().is_some(), call, || format!("`server/discover` got {}", call.got()));
                }
            }
        })
        .trips(&["@ bare ; > 1 server/discover ; < 1 error -32601 ; > 2 tools/list ; < 2 {}"])
        .passes(&[
            "> raw junk ; > 1 server/discover ; < exit 1",
            "> 1 server/discover {_meta:{'io.modelcontextprotocol/logLevel':'loud'}} ; < 1 error -32602",
        ]),
    Rule::must("discover/result-shape", "schema#discoverresult")
        .since(V2026_07_28)
        .says(
            "The result of `server/discover` has `supportedVersions`, an array of strings, and a `capabilities` object.",
            "Return both members, and declare each capability as an object.",
        )
        .needs("a result to `server/discover`")
        .check(|view, found| {
            for (call, result) in view.results(method::DISCOVER) {
                let fault = own_fault(shape::result(view.revision, call.method, result));
                found.report(call, fault.map(|fault| format!("in the result of `server/discover`, {fault}")));
            }
        })
        .trips(&["@ | server {tools:true}", "> 1 server/discover ; < 1 {supportedVersions:'2026-07-28',capabilities:{}}"])
        .passes(&["@ | server {feeding:{}}"]),
    Rule::must("version/unsupported-error", "basic/versioning#protocol-version-negotiation")
        .since(V2026_07_28)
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
    Rule::should("version/initialize-error-names-versions", "basic/versioning#backward-compatibility-with-initialization-based-versions")
        .since(V2026_07_28)
        .says(
            "A server with no handshake names its versions in the error that `initialize` gets.",
            "Put them in the message or in `data.supported`: an older client can show nothing else.",
        )
        .needs("an `initialize` that a server with no handshake refuses")
        .check(|view, found| {
            for call in view.requests(Client).filter(|call| call.method == method::INITIALIZE) {
                if let Some(error) = call.error().filter(|_| call.conversation().server().is_stateless_only()) {
                    let problem = || format!("`initialize` got {}, which names no supported version", show(error));
                    found.require(error.to_string().contains(view.revision.as_str()), call, problem);
                }
            }
        })
        .trips(&["> 1 initialize {protocolVersion:'2025-11-25'} ; < 1 error -32601"])
        .passes(&["> 1 initialize {protocolVersion:'2025-11-25'} ; < 1 error {code:1,message:'Use 2026-07-28'}"]),
    Rule::must("version/extension-id-format", "basic/versioning#extension-negotiation")
        .since(V2026_07_28)
        .says("An extension's id is a `_meta` key with a prefix.", "Name it like com.example/feature.")
        .needs("an extension")
        .check(either::extension_ids)
        .trips(&["@ | server {extensions:{tasks:{}}}"])
        .passes(&["@ | server {extensions:{'com.example/tasks':{}}}"]),
    Rule::must("version/extension-fallback", "basic/versioning#extension-negotiation")
        .since(V2026_07_28)
        .says(
            "A request that does not declare an extension gets core behaviour or an error.",
            "Use an extension only when the request's capabilities name it.",
        )
        .needs("a request without extensions to a server that has some")
        .check(|view, found| {
            for (call, kind) in typed_results(view) {
                if has_extensions(call.server_capabilities()) && !has_extensions(call.client_capabilities()) {
                    let problem = || format!("{} declared no extension, and got a result of type `{kind}`", call.name());
                    found.require(is_core_type(kind), call, problem);
                }
            }
        })
        .trips(&["@ | server {extensions:{'a.b/c':{}}} ; > 1 tools/call ; < 1 {resultType:'task'}"])
        .passes(&["@ | server {extensions:{'a.b/c':{}}} ; > 1 tools/call ; < 1 {}"]),
    Rule::must("stateless/no-prior-request", "basic/index#statelessness")
        .since(V2026_07_28)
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
    Rule::should("stateless/any-connection", "basic/index#statelessness")
        .since(V2026_07_28)
        .says("A cursor works on any connection or process.", "Put the position in the cursor, not in memory.")
        .needs("a cursor that is used on another connection")
        .follows(&["stateless/no-prior-request"])
        .check(any_connection)
        .trips(&["> 1 tools/list ; < 1 {nextCursor:'a'} ; > 2 tools/list {cursor:'a'} ; < 2 {}
             @ bare ; > 1 tools/list {cursor:'a'} ; < 1 error -32602"])
        .passes(&["> 1 tools/list ; < 1 {nextCursor:'a'} ; @ bare ; > 1 tools/list {cursor:'a'} ; < 1 {}"]),
    Rule::must("stateless/no-server-requests", "basic/patterns/index")
        .since(V2026_07_28)
        .says("The server sends no request of its own.", "Ask for input through an `input_required` result; drop pings.")
        .check(|view, found| {
            view.responses(Server).for_each(|_| found.pass());
            for request in either::true_requests(view) {
                found.fault(request, format!("the server sent the request {}", request.name()));
            }
        })
        .trips(&["< 1 ping"])
        .passes(&["< notifications/a ; @ 2025-11-25 ; < 1 ping"]),
    Rule::must("result/type-present", "basic/index#result-responses")
        .since(V2026_07_28)
        .says("Every result has a string `resultType`.", "Add \"resultType\": \"complete\" to each finished result.")
        .check(|view, found| {
            for (call, result) in results(view) {
                let problem = || format!("the result of {} has no string `resultType`", call.name());
                found.require(result["resultType"].is_string(), call, problem);
            }
        })
        .trips(&["> 1 tools/list ; < 1 {} | plain"])
        .passes(&["> 1 tools/list | plain ; < 1 {} | plain ; @ 2025-11-25"]),
    Rule::must("result/type-known", "basic/index#resulttype")
        .since(V2026_07_28)
        .says(
            "`resultType` is \"complete\", \"input_required\", or belongs to a declared extension.",
            "Use one of the two, or declare the extension.",
        )
        .check(|view, found| {
            for (call, kind) in typed_results(view) {
                let may_be_extension = call.server_capabilities().is_none() || has_extensions(call.server_capabilities());
                let problem = || format!("the result of {} has the type `{kind}`", call.name());
                found.require(is_core_type(kind) || may_be_extension, call, problem);
            }
        })
        .trips(&["> 1 tools/list ; < 1 {resultType:'success'}"])
        .passes(&["@ | server {extensions:{'a.b/c':{}}} ; > 1 tools/call ; < 1 {resultType:'task'}"]),
];

/// Whether `server/discover` lists the version, if we have its list.
pub fn supports(call: Msg<'_>, version: &Value) -> Option<bool> {
    Some(call.conversation().server().discovered?["supportedVersions"].as_array()?.contains(version))
}

/// Whether a set of capabilities holds all of another.
pub fn declares(declared: &Value, required: &Value) -> bool {
    let holds = |(name, inner): (&String, &Value)| declared.get(name).is_some_and(|it| declares(it, inner));
    required.as_object().map_or(declared == required, |required| required.iter().all(holds))
}

/// The results of the client's requests, if they are objects.
pub fn results(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, &Value)> {
    let calls = view.requests(Client).filter(|call| !call.has(Excuse::WrongEra) && !call.has(Excuse::Malformed));
    calls.filter_map(|call| Some((call, call.result().filter(|result| result.is_object())?)))
}

fn typed_results(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, &str)> {
    results(view).filter_map(|(call, result)| Some((call, result["resultType"].as_str()?)))
}

fn is_core_type(kind: &str) -> bool {
    matches!(kind, "complete" | "input_required")
}

fn has_extensions(capabilities: Option<&Value>) -> bool {
    capabilities.and_then(|it| it["extensions"].as_object()).is_some_and(|extensions| !extensions.is_empty())
}

fn unsupported_version(view: View<'_>, found: &mut Findings) {
    let served = Served::of(view);
    for call in with_only(view, Excuse::MetaVersionUnknown) {
        let asked = call.meta(meta::PROTOCOL_VERSION);
        let is_lacked =
            asked.as_str().is_some_and(is_invented_version) || call.code() == Some(Code::UNSUPPORTED_VERSION);
        let data = &call.error().unwrap_or(&Value::Null)["data"];
        let is_list = |it: &Vec<Value>| !it.is_empty() && it.iter().all(Value::is_string);
        let problem = match call.code() {
            _ if !is_lacked => continue,
            Some(Code::METHOD_NOT_FOUND) if !served.has_twin_of(call) => continue,
            Some(Code::UNSUPPORTED_VERSION) if !data["supported"].as_array().is_some_and(is_list) => {
                Some(format!("error -32022 with {} as `data.supported`", show(&data["supported"])))
            }
            Some(Code::UNSUPPORTED_VERSION) => (data["requested"] != *asked)
                .then(|| format!("error -32022 with {} as `data.requested`", show(&data["requested"]))),
            _ => Some(call.got()),
        };
        found.report(call, problem.map(|got| format!("{} for version {} got {got}", call.name(), show(asked))));
    }
}

fn no_prior_request(view: View<'_>, found: &mut Findings) {
    let served = Served::of(view);
    let (mut discovered, mut misled) = (HashSet::new(), HashSet::new());
    for call in settled(view) {
        let connection = call.conversation().number;
        if call.has(Excuse::MetaVersionUnknown) {
            misled.insert(connection);
        } else if call.is_fair() && misled.contains(&connection) && call.code() == Some(Code::UNSUPPORTED_VERSION) {
            found.fault(call, format!("{} was refused for the version that an earlier request named", call.name()));
        } else if call.method == method::DISCOVER {
            discovered.insert(connection);
        } else if call.is_fair() && is_steady(call) && !discovered.contains(&connection) && served.has_twin_of(call) {
            // One result shows that the connection needed no opening; what fails later has another cause.
            discovered.extend(call.result().map(|_| connection));
            found.require(call.result().is_some(), call, || {
                format!("{} got {} on a connection with no `server/discover` before it", call.name(), call.got())
            });
        }
    }
}

fn any_connection(view: View<'_>, found: &mut Findings) {
    let (served, mut issuers) = (Served::of(view), HashMap::new());
    for call in settled(view).filter(|call| call.is_fair()) {
        let connection = call.conversation().number;
        let issuer = call.params()["cursor"].as_str().and_then(|cursor| issuers.get(&(call.method, cursor)));
        if issuer.is_some_and(|issuer| *issuer != connection) && served.has_twin_of(call) {
            let problem = || format!("{} with a cursor from another connection got {}", call.name(), call.got());
            found.require(call.result().is_some(), call, problem);
        }
        if let Some(cursor) = call.result().and_then(|page| page["nextCursor"].as_str()) {
            issuers.entry((call.method, cursor)).or_insert(connection);
        }
    }
}
