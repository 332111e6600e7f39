//! A server that uses MCP's authorization. One with no token scheme, or with its own, is not bound.

use super::http_posts::status;
use crate::mcp::headers::JSON;
use crate::rules::challenge::{WELL_KNOWN, parameter};
use crate::rules::prelude::*;
use crate::rules::probes::{BAD_TOKEN, NO_TOKEN};

const DISCOVERY: &str = "basic/authorization/authorization-server-discovery#authorization-server-location";
const CLAIM: &str = "a server that points to protected-resource metadata";

/// The examples' server refuses a request, and then serves this metadata.
macro_rules! protected {
    ($refusal:literal, $metadata:literal) => {
        concat!(
            "> 1 tools/list | probe no-token ; < | ",
            $refusal,
            " ; > GET /.well-known/oauth-protected-resource | Accept: application/json ; < ",
            $metadata
        )
    };
}

pub const RULES: &[Rule] = &[
    Rule::must("auth/401-when-required", "basic/authorization/index#error-handling")
        .since(V2025_03_26)
        .over(Http)
        .says("A request that needs a token and has none gets status 401.", "Keep 403 for a valid token that may not do this.")
        .needs(CLAIM)
        .check(|view, found| refused_with_401(view, NO_TOKEN, "no token", found))
        .trips(&[protected!("403", "{resource:'a'}")])
        .passes(&[protected!("401", "{resource:'a'}")]),
    Rule::must("auth/invalid-token-401", "basic/authorization/index#token-handling")
        .since(V2025_03_26)
        .over(Http)
        .says("A request with an invalid token gets status 401.", "Validate every token, and answer a bad one with 401.")
        .needs(CLAIM)
        .check(|view, found| refused_with_401(view, BAD_TOKEN, "an invalid token", found))
        .trips(&[protected!("401", "{resource:'a'} ; > 2 tools/list | probe invalid-token ; < 2 {}")])
        .passes(&[protected!("401", "{resource:'a'} ; > 2 tools/list | probe invalid-token ; < | 401")]),
    Rule::must("auth/challenge-resource-metadata", "basic/authorization#authorization-server-location")
        .since(V2025_06_18)
        .until(V2025_06_18)
        .over(Http)
        .says("A 401 names the metadata's URL in `WWW-Authenticate`.", "Add resource_metadata=\"URL\" to the challenge.")
        .needs(CLAIM)
        .check(|view, found| {
            for refusal in challenges(view) {
                found.require(metadata_url(refusal).is_some(), refusal, || "the 401 has no URL in `resource_metadata`");
            }
        })
        .trips(&[protected!("401 | WWW-Authenticate: Bearer", "{resource:'a'}")])
        .passes(&[protected!("401 | WWW-Authenticate: Bearer resource_metadata=\"http://a/b\"", "| 404")]),
    Rule::must("auth/metadata-discoverable", "basic/authorization/authorization-server-discovery#protected-resource-metadata-discovery-requirements")
        .since(V2025_11_25)
        .over(Http)
        .says(
            "The metadata can be found through the 401's `resource_metadata` or at a well-known URL.",
            "Put its absolute URL in the challenge, or serve it at /.well-known/oauth-protected-resource.",
        )
        .needs(CLAIM)
        .check(|view, found| {
            let is_well_known = documents(view).next().is_some();
            let has_looked = fetches(view).next().is_some();
            for refusal in challenges(view).filter(|refusal| has_looked || metadata_url(*refusal).is_some()) {
                let problem = || "`resource_metadata` is not a URL, and nothing is at the well-known ones";
                found.require(is_well_known || metadata_url(refusal).is_some(), refusal, problem);
            }
        })
        .trips(&[protected!("401 | WWW-Authenticate: Bearer resource_metadata=\"/meta\"", "| 404")])
        .passes(&[protected!("401", "{resource:'a'}")]),
    Rule::must("auth/metadata-document", DISCOVERY)
        .since(V2025_06_18)
        .over(Http)
        .says(
            "The metadata is served with status 200, as a JSON object with a string `resource`.",
            "Serve the document of RFC 9728 as application/json, without asking for a token.",
        )
        .needs("protected-resource metadata on the server's own origin")
        .check(|view, found| {
            let named: std::collections::HashSet<_> = challenges(view).filter_map(metadata_url).map(String::from).collect();
            for fetch in fetches(view).filter(|it| named.contains(it.url()) || document(*it).is_some()) {
                let problem = match (fetch.status(), fetch.body().and_then(|body| body.json())) {
                    (Some(300..400 | 429), _) => continue,
                    (Some(200), Some(body)) if !body["resource"].is_string() => Some("has no string `resource`".into()),
                    (Some(200), Some(_)) => (!fetch.reply_head().is_some_and(|head| head.headers.has_content_type(JSON)))
                        .then(|| "is not served as application/json".into()),
                    (Some(200), None) => Some("is not JSON".into()),
                    _ => Some(format!("got {}", status(fetch))),
                };
                found.report(fetch, problem.map(|problem| format!("the metadata at {} {problem}", fetch.url())));
            }
        })
        .trips(&[
            protected!("401", "{authorization_servers:['a']}"),
            protected!("401 | WWW-Authenticate: Bearer resource_metadata=\"http://127.0.0.1/.well-known/oauth-protected-resource\"", "| 404"),
        ])
        .passes(&[protected!("401", "{resource:'a'}")]),
    Rule::must("auth/metadata-authorization-servers", DISCOVERY)
        .since(V2025_06_18)
        .over(Http)
        .says("The metadata names at least one authorization server.", "List its issuer URL in `authorization_servers`.")
        .needs("protected-resource metadata")
        .check(|view, found| {
            for (fetch, document) in documents(view) {
                let servers = &document["authorization_servers"];
                let is_valid = servers.as_array().is_some_and(|it| !it.is_empty() && it.iter().all(Value::is_string));
                found.require(is_valid, fetch, || format!("the metadata has {} as `authorization_servers`", show(servers)));
            }
        })
        .trips(&[protected!("401", "{resource:'a',authorization_servers:[]}")])
        .passes(&[protected!("401", "{resource:'a',authorization_servers:['https://a']}")]),
    Rule::should("auth/challenge-scope", "basic/authorization/index#scope-selection-strategy")
        .since(V2025_11_25)
        .over(Http)
        .says("The challenge names the scopes that are needed.", "Add scope=\"…\" to `WWW-Authenticate`.")
        .needs(CLAIM)
        .check(|view, found| {
            for refusal in challenges(view) {
                found.require(in_challenge(refusal, "scope").is_some(), refusal, || "the 401 has no `scope` parameter");
            }
        })
        .trips(&[protected!("401 | WWW-Authenticate: Bearer", "{resource:'a'}")])
        .passes(&[protected!("401 | WWW-Authenticate: Bearer scope=\"read\"", "{resource:'a'}")]),
    Rule::should("auth/no-offline-access", "basic/authorization/index#refresh-tokens")
        .since(V2026_07_28)
        .over(Http)
        .says("Neither the challenge nor the metadata lists `offline_access`.", "Leave it out: it is no need of the resource.")
        .needs("a list of scopes")
        .check(|view, found| {
            for (refusal, scopes) in challenges(view).filter_map(|it| Some((it, in_challenge(it, "scope")?))) {
                let is_kept = scopes.split(' ').all(|scope| scope != "offline_access");
                found.require(is_kept, refusal, || "the challenge asks for `offline_access`");
            }
            for (fetch, scopes) in documents(view).filter_map(|(it, document)| Some((it, document["scopes_supported"].as_array()?))) {
                found.require(scopes.iter().all(|scope| scope != "offline_access"), fetch, || "the metadata lists `offline_access`");
            }
        })
        .trips(&[protected!("401", "{resource:'a',scopes_supported:['offline_access']}")])
        .passes(&[protected!("401 | WWW-Authenticate: Bearer scope=\"read\"", "{resource:'a'}")]),
];

/// Authorization comes before any revision is settled.
fn answered(view: View<'_>) -> impl Iterator<Item = Exchange<'_>> {
    view.every_revision().exchanges().filter(|exchange| exchange.status().is_some())
}

fn in_challenge(refusal: Exchange<'_>, name: &str) -> Option<String> {
    parameter(refusal.reply_header("www-authenticate")?, name)
}

fn metadata_url(refusal: Exchange<'_>) -> Option<url::Url> {
    in_challenge(refusal, "resource_metadata")?.parse().ok()
}

/// GETs that may be for the metadata.
fn fetches(view: View<'_>) -> impl Iterator<Item = Exchange<'_>> {
    let is_for_json = |it: Exchange<'_>| it.url().contains(WELL_KNOWN) || it.header("accept") == Some(JSON);
    answered(view).filter(move |exchange| exchange.verb() == "GET" && is_for_json(*exchange))
}

/// A site that answers every path with its home page, or with some other JSON, claims nothing.
fn document(fetch: Exchange<'_>) -> Option<&Value> {
    let body = fetch.body()?.json().filter(|_| fetch.is_success())?;
    (body.get("resource").is_some() || body.get("authorization_servers").is_some()).then_some(body)
}

fn documents(view: View<'_>) -> impl Iterator<Item = (Exchange<'_>, &Value)> {
    fetches(view).filter_map(|fetch| Some((fetch, document(fetch)?)))
}

/// The POSTs to servers that claim MCP's scheme.
fn bound(view: View<'_>) -> impl Iterator<Item = Exchange<'_>> {
    let naming = answered(view).filter(|exchange| in_challenge(*exchange, "resource_metadata").is_some());
    let claims = naming.chain(documents(view).map(|(fetch, _)| fetch));
    let servers: std::collections::HashSet<_> = claims.map(|claim| claim.conversation().server_number).collect();
    answered(view).filter(move |it| it.verb() == "POST" && servers.contains(&it.conversation().server_number))
}

fn challenges(view: View<'_>) -> impl Iterator<Item = Exchange<'_>> {
    bound(view).filter(|exchange| exchange.status() == Some(401))
}

fn refused_with_401(view: View<'_>, probe: &str, what: &str, found: &mut Findings) {
    for exchange in bound(view).filter(|exchange| exchange.request().probe.as_deref() == Some(probe)) {
        let posted = exchange.posted();
        let is_open = posted.is_some_and(|it| it.result().is_some() || it.code() == Some(Code::METHOD_NOT_FOUND));
        // The invalid token is tried only where no token was refused.
        let needs_no_token = is_open && probe == NO_TOKEN;
        if !needs_no_token && !exchange.excuses.contains(&Excuse::Unavailable) {
            found.require(exchange.status() == Some(401), exchange, || {
                format!("a request with {what} got {}", status(exchange))
            });
        }
    }
}
