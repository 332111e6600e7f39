//! Listing, reading and watching resources.

use super::errors::{admits_absence, require_code};
use super::listing::{Catalog, listed_names};
use super::{lists, shapes, syntax};
use crate::mcp::method::{RESOURCE_UPDATED, RESOURCES_READ};
use crate::rules::prelude::*;

const MISSING: &str = "a read of a resource that does not exist";
const CUSTOM_SCHEMES_SINCE: Revision = V2025_06_18;
const STANDARD_SCHEMES: [&str; 14] =
    ["file", "git", "http", "https", "data", "urn", "mailto", "ftp", "sftp", "ssh", "smb", "s3", "ws", "wss"];

pub const RULES: &[Rule] = &[
    Rule::must("resources/capability-declared", SERVER, "server/resources#capabilities")
        .says("A server that has resources declares the resources capability.", "Add \"resources\": {} to the capabilities.")
        .needs("a listed resource or template")
        .check(capability_declared)
        .trips(&["@ | server {} ; > 1 resources/templates/list ; < 1 {resourceTemplates:[{}]}"])
        .passes(&["> 1 resources/list ; < 1 {resources:[{}]}"]),
    Rule::must("resources/list-answered", STATELESS_SERVER, "server/resources#capabilities")
        .says(
            "A server that declares resources gives resources/list a result.",
            "Serve resources/list, with an empty list if there are only templates.",
        )
        .needs("resources/list, on a server that declares resources")
        .check(|view, found| lists::answered(view, found, List::RESOURCES))
        .trips(&["> 1 resources/list ; < 1 error -32601"])
        .passes(&["> 1 resources/list ; < 1 {resources:[]} ; > 2 resources/templates/list ; < 2 error -32601"]),
    Rule::must("resources/list-result-shape", SERVER, "schema#listresourcesresult")
        .says(
            "The result has a resources array, and each entry a uri and a name.",
            "Correct the member that is named; leave an optional member out rather than sending null.",
        )
        .needs("a result for resources/list")
        .check(|view, found| shapes::results(view, found, List::RESOURCES.method))
        .trips(&["> 1 resources/list ; < 1 {resources:[{uri:'a:b'}]}"])
        .passes(&["> 1 resources/list ; < 1 {resources:[{uri:'a:b',name:'',size:0}]}"]),
    Rule::must("resources/templates-result-shape", SERVER, "schema#listresourcetemplatesresult")
        .says(
            "The result has a resourceTemplates array, and each entry a uriTemplate and a name.",
            "Correct the member that is named; leave an optional member out rather than sending null.",
        )
        .needs("a result for resources/templates/list")
        .check(|view, found| shapes::results(view, found, List::TEMPLATES.method))
        .trips(&["> 1 resources/templates/list ; < 1 {templates:[]}"])
        .passes(&["> 1 resources/templates/list ; < 1 {resourceTemplates:[{uriTemplate:'a:{b}',name:'b'}]}"]),
    Rule::must("resources/read-result-shape", SERVER, "schema#readresourceresult")
        .says(
            "The result has a contents array, and each entry a uri and either text or blob.",
            "Correct the member that is named; text is a string even when it holds JSON.",
        )
        .needs("a result for resources/read")
        .yields_to(&["apps/content-present"])
        .check(|view, found| shapes::results(view, found, RESOURCES_READ))
        .trips(&["> 1 resources/read {uri:'a:b'} ; < 1 {contents:[{text:''}]}", "> 1 resources/read {uri:'a:b'} ; < 1 {contents:[{uri:'a:b'}]}"])
        .passes(&["> 1 resources/read {uri:'a:b'} ; < 1 {contents:[{uri:'a:b/c',text:''},{uri:'a:b/d',blob:'!'}]}"]),
    Rule::must("resources/list-connection-independent", STATELESS_SERVER, "server/resources#capabilities")
        .says(
            "The set of resources does not depend on the connection, or on earlier requests.",
            "Keep no state for a connection; decide from the request's credentials alone.",
        )
        .needs("the resources listed on two connections")
        .check(|view, found| lists::connection_independent(view, found, List::RESOURCES))
        .trips(&["@ http ; > 1 resources/list ; < 1 {resources:[]} ; @ http ; > 1 resources/list ; < 1 {resources:[{uri:'a:b'}]}
                  @ 1 ; > 2 resources/list ; < 2 {resources:[]} ; @ 2 ; > 2 resources/list ; < 2 {resources:[{uri:'a:b'}]}"])
        .passes(&["> 1 resources/list ; < 1 {resources:[]} ; @ ; > 1 resources/list ; < 1 {resources:[]}"]),
    Rule::must("resources/custom-uri-valid", SERVER.since(CUSTOM_SCHEMES_SINCE), "server/resources#custom-uri-schemes")
        .says(
            "A URI in a scheme of the server's own follows RFC 3986.",
            "Percent-encode spaces and accents, and use only letters, digits, +, - and . in the scheme.",
        )
        .needs("a listed resource in a custom scheme")
        .check(|view, found| valid_uris(view, found, true))
        .trips(&["> 1 resources/list ; < 1 {resources:[{uri:'notes://a b'}]}", "> 1 resources/list ; < 1 {resources:[{uri:'my_app://a'}]}"])
        .passes(&["> 1 resources/list ; < 1 {resources:[{uri:'notes:a%20b'},{uri:'file:///a b'},{uri:'db://a:[REDACTED]@b'}]}"]),
    Rule::should("resources/uri-valid", SERVER, "schema#resource")
        .says("A resource's uri is an RFC 3986 URI, scheme included.", "Add a scheme, and percent-encode spaces and accents.")
        .needs("a listed resource in a standard scheme")
        .check(|view, found| valid_uris(view, found, false))
        .trips(&[
            "> 1 resources/list ; < 1 {resources:[{uri:'notes.txt'}]}",
            "@ 2025-03-26 ; > 1 resources/list ; < 1 {resources:[{uri:'notes://a b'}]}",
        ])
        .passes(&["> 1 resources/list ; < 1 {resources:[{uri:'file:///C:/a%20b'},{uri:'notes://a b'}]}"]),
    Rule::should("resources/template-valid", SERVER, "schema#resourcetemplate")
        .says("Each uriTemplate is an RFC 6570 template.", "Write variables as {name}, with letters, digits and underscores.")
        .needs("a listed template")
        .check(template_valid)
        .trips(&["> 1 resources/templates/list ; < 1 {resourceTemplates:[{uriTemplate:'a://{b'}]}"])
        .passes(&["> 1 resources/templates/list ; < 1 {resourceTemplates:[{uriTemplate:'a://{+b}{?c,d*}'}]}"]),
    Rule::should("resources/not-found-32002", HANDSHAKE_SERVER, "server/resources#error-handling")
        .says("Reading a resource that does not exist gets error -32002.", "Answer with -32002 in these revisions.")
        .needs(MISSING)
        .check(|view, found| not_found(view, found, Code::RESOURCE_NOT_FOUND))
        .trips(&["> 1 resources/read {uri:'a:mcp-lab-absent'} ; < 1 error -32602"])
        .passes(&["> 1 resources/read {uri:'a:mcp-lab-absent'} ; < 1 error -32002 ; > 2 resources/read {uri:'a:b'} ; < 2 error -32603"]),
    Rule::must("resources/not-found-32602", STATELESS_SERVER, "server/resources#error-handling")
        .says("Reading a resource that does not exist gets error -32602.", "Answer with -32602; -32002 is retired.")
        .needs(MISSING)
        .yields_to(&["resources/not-found-not-empty"])
        .check(|view, found| not_found(view, found, Code::INVALID_PARAMS))
        .trips(&[
            "> 1 resources/read {uri:'a:b'} ; < 1 error -32002",
            "> 1 resources/read {uri:'a:b'} ; < 1 error {code:-32603,message:'Unknown resource: a:b'}",
            "> 1 resources/read {uri:'a:mcp-lab-absent'} ; < 1 {contents:[{uri:'a:mcp-lab-absent',text:'Not found'}]}",
        ])
        .passes(&["> 1 resources/templates/list ; < 1 {resourceTemplates:[{uriTemplate:'hello://{name}'}]}
                   > 2 resources/read {uri:'hello://mcp-lab-absent'} ; < 2 {contents:[{}]}
                   > 3 resources/read {uri:'file:///mcp-lab-absent'} ; < 3 error {code:1,message:'Access denied'}
                   > 4 resources/read {uri:'a:mcp-lab-absent'} ; < 4 error -32602"]),
    Rule::must("resources/not-found-not-empty", STATELESS_SERVER, "server/resources#error-handling")
        .says("Reading a resource that does not exist never gets empty contents.", "Answer with error -32602.")
        .needs(MISSING)
        .check(not_found_not_empty)
        .trips(&["> 1 resources/read {uri:'a:mcp-lab-absent'} ; < 1 {contents:[]}"])
        .passes(&["> 1 resources/read {uri:'a:mcp-lab-absent'} ; < 1 error -32602 ; > 2 resources/read {uri:'a:folder'} ; < 2 {contents:[]}"]),
    Rule::must("resources/updated-shape", SERVER, "schema#resourceupdatednotification")
        .says("notifications/resources/updated has a string uri.", "Name the resource that changed in params.uri.")
        .needs(RESOURCE_UPDATED)
        .check(|view, found| shapes::notifications(view, found, RESOURCE_UPDATED))
        .trips(&["< notifications/resources/updated"])
        .passes(&["< notifications/resources/updated {uri:'a:b'}"]),
    Rule::should("resources/updated-only-subscribed", HANDSHAKE_SERVER, "schema#resourceupdatednotification")
        .says("Only a client that subscribed hears of updates.", "Keep the subscriptions of each session, and check them.")
        .needs(RESOURCE_UPDATED)
        .check(updates_are_wanted)
        .trips(&[
            "< notifications/resources/updated {uri:'a:b'} ; > 1 resources/subscribe {uri:'a:b'}",
            "> 1 resources/subscribe {uri:'a:b'} ; < 1 {} ; > 2 resources/unsubscribe {uri:'a:b'} ; < 2 {}
             > 3 tools/call ; < notifications/resources/updated {uri:'a:b'}",
        ])
        .passes(&["> 1 resources/subscribe {uri:'a:b'} ; < notifications/resources/updated {uri:'a:b/c'} ; < 1 {}
                   > 2 resources/unsubscribe {uri:'a:b'} ; < 2 {} ; < notifications/resources/updated {uri:'a:b'}"]),
    Rule::should("resources/list-changed-sent", SERVER, "server/resources#list-changed-notification")
        .says(
            "A server that declares resources.listChanged announces a change in its resources.",
            "Send notifications/resources/list_changed, or do not declare listChanged.",
        )
        .needs("a change in the resources while the client listens")
        .check(|view, found| lists::change_announced(view, found, List::RESOURCES))
        .trips(&["@ 2025-11-25 http | session s ; > GET ; < | sse
                  > 1 resources/list ; < 1 {resources:[]} ; > 2 resources/list ; < 2 {resources:[{uri:'a:b'}]} ; + 2 ; > DELETE"])
        .passes(&["@ 2025-11-25 ; > 1 resources/list ; < 1 {resources:[]} ; < notifications/resources/list_changed
                   > 2 resources/list ; < 2 {resources:[{uri:'a:b'}]}"]),
];

fn capability_declared(view: View<'_>, found: &mut Findings) {
    lists::capability_declared(view, found, List::RESOURCES);
    lists::capability_declared(view, found, List::TEMPLATES);
}

fn template_valid(view: View<'_>, found: &mut Findings) {
    for (call, template) in listed_names(view, List::TEMPLATES) {
        found.report(call, syntax::template(template).err().map(|why| format!("{}: {why}", show_text(template))));
    }
}

fn not_found(view: View<'_>, found: &mut Findings, code: Code) {
    for read in missing_reads(view) {
        require_code(found, read, code, MISSING);
    }
}

fn not_found_not_empty(view: View<'_>, found: &mut Findings) {
    for read in missing_reads(view).filter(|read| read.succeeded() || read.error().is_some()) {
        let is_empty = read.result().is_some_and(|result| result["contents"].as_array().is_some_and(Vec::is_empty));
        found.require(!is_empty, read, || format!("{MISSING} got a result with empty contents"));
    }
}

/// An update may be under way when the client unsubscribes. That ends at the next tool call on the same channel.
fn updates_are_wanted(view: View<'_>, found: &mut Findings) {
    for conversation in view.conversations().filter(|conversation| conversation.is_complete()) {
        let (mut uris, mut may_be_under_way) = (HashSet::new(), false);
        let mut last_call = None;
        for message in conversation.messages() {
            match (message.from, message.method) {
                (Client, method::SUBSCRIBE) => {
                    uris.insert(&message.params()["uri"]);
                }
                (Server, method::UNSUBSCRIBE) if message.result().is_some() => {
                    may_be_under_way |= uris.remove(&message.params()["uri"]);
                    last_call = None;
                }
                (Client, method::TOOLS_CALL) => last_call = last_call.or(Some(message.at)),
                (Server, RESOURCE_UPDATED) => {
                    let is_later = last_call.is_some_and(|call| message.exchange().is_none_or(|own| own.at >= call));
                    found.require(!uris.is_empty() || (may_be_under_way && !is_later), message, || {
                        format!("an update of {} went to a client with no subscription", show(&message.params()["uri"]))
                    });
                }
                _ => {}
            }
        }
    }
}

fn valid_uris(view: View<'_>, found: &mut Findings, custom: bool) {
    for (call, uri) in listed_names(view, List::RESOURCES) {
        // One letter is a Windows drive. A scheme that is itself malformed still shows by its `://`.
        let scheme =
            syntax::scheme(uri).filter(|scheme| scheme.len() > 1).or(uri.split_once("://").map(|(scheme, _)| scheme));
        let is_custom = scheme.is_some_and(|scheme| !STANDARD_SCHEMES.contains(&scheme.to_ascii_lowercase().as_str()));
        if custom == (is_custom && view.revision.is_within(CUSTOM_SCHEMES_SINCE, None)) {
            found.report(call, syntax::uri(uri).err().map(|why| format!("{}: {why}", show_text(uri))));
        }
    }
}

/// Reads that the server itself says are of nothing, or of a made-up URI that no template could serve.
fn missing_reads(view: View<'_>) -> impl Iterator<Item = Msg<'_>> {
    let (templates, resources) = (Catalog::new(view, List::TEMPLATES), Catalog::new(view, List::RESOURCES));
    view.calls(RESOURCES_READ).filter(|read| read.server_declares("resources") != Some(false)).filter(move |&read| {
        let uri = &read.params()["uri"];
        let Some(text) = uri.as_str() else { return false };
        let could_serve = |template: &str| text.starts_with(template.split('{').next().unwrap_or_default());
        let is_forbidden = read.error_mentions(&["denied", "forbidden", "permission", "not allowed", "unauthorized"]);
        // What is "not found" behind a listed resource may be a table or a program that it needs.
        let means_uri = resources.get(read, uri).is_none() && (is_made_up(uri) || read.error_mentions(&["resource"]));
        let is_admitted = read.has_code(Code::RESOURCE_NOT_FOUND) || (admits_absence(read) && means_uri);
        !is_forbidden && (is_admitted || (is_made_up(uri) && !templates.names(read).any(could_serve)))
    })
}
