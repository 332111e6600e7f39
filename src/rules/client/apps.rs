//! What a host that shows MCP Apps owes the server.

use crate::mcp::apps;
use crate::rules::prelude::*;
use crate::rules::server::apps::offer::Offer;
use crate::rules::server::apps::pages::BEHAVIOR;

pub const RULES: &[Rule] = &[
    Rule::must("apps/client-mime-types", CLIENT, "ext-apps:specification/2026-01-26/apps#client-host-capabilities")
        .says(
            "The client's io.modelcontextprotocol/ui capability has a mimeTypes array.",
            "Declare {\"mimeTypes\": [\"text/html;profile=mcp-app\"]}.",
        )
        .needs("a client that declares MCP Apps")
        .check(mime_types)
        .trips(&[
            "@ | client {extensions:{'io.modelcontextprotocol/ui':{}}}",
            "@ 2025-06-18 | client {extensions:{'io.modelcontextprotocol/ui':{mimeTypes:'text/html;profile=mcp-app'}}}",
        ])
        .passes(&["@ | client {extensions:{'io.modelcontextprotocol/ui':{mimeTypes:['text/html;profile=mcp-app']}}}"]),
    Rule::must("apps/client-reads-resource", CLIENT, BEHAVIOR)
        .says(
            "A host that declares MCP Apps fetches the UI of a tool that it calls with resources/read.",
            "Read the tool's resourceUri, or do not declare the extension; if the host keeps a copy between sessions, record it with none.",
        )
        .needs("a call of a tool with a UI, from a client that declares MCP Apps")
        .across_requests()
        .check(reads_resource)
        .trips(&["@ 2025-11-25 | client {extensions:{'io.modelcontextprotocol/ui':{mimeTypes:['text/html;profile=mcp-app']}}}
                  > 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:{resourceUri:'ui://a'}}}]} ; > 2 tools/call {name:'a'} ; < 2 {content:[]} ; > end"])
        .passes(&["@ 2025-11-25 | client {extensions:{'io.modelcontextprotocol/ui':{mimeTypes:['text/html;profile=mcp-app']}}}
                   > 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:{resourceUri:'ui://a'}}},{name:'b',_meta:{ui:{resourceUri:'ui://b'}}}]}
                   > 2 resources/read {uri:'ui://a'} ; > 3 tools/call {name:'a'} ; < 3 {content:[]}
                   > 4 tools/call {name:'b'} ; < 4 {content:[]}"]),
];

fn mime_types(view: View<'_>, found: &mut Findings) {
    let declaring = view.requests(Client).filter(|call| call.method == method::INITIALIZE || call.names_version());
    let declared = declaring.filter_map(|call| Some((call, apps::settings(call.client_capabilities()?)?)));
    for (call, settings) in declared.unique_by(|(call, settings)| (call.conversation().number, *settings)) {
        let faults = shape::named(view.revision, "UiHost", settings);
        found.report_shape(call, format_args!("the capability {}", apps::EXTENSION), faults, &[Part::Own]);
    }
}

/// A host may read early or late, and on another connection. In the stateless era `ttlMs` lets it keep a copy from before
/// the transcript, so only a whole session that has ended can lack a read.
fn reads_resource(view: View<'_>, found: &mut Findings) {
    let references = Offer::of(view).references.into_iter();
    let shown = references.filter(|one| one.uri.starts_with(apps::SCHEME) && !apps::is_for_apps_only(one.tool));
    let uris: HashMap<_, _> =
        shown.map(|one| ((one.listing.conversation().number, &one.tool["name"]), one.uri)).collect();
    if uris.is_empty() {
        return;
    }
    let reads = view.every_revision().requests_for(Client, method::RESOURCES_READ);
    let read: HashSet<_> = reads.filter_map(|read| read.params()["uri"].as_str()).collect();
    let mut reported = HashSet::new();
    for call in view.calls(method::TOOLS_CALL).filter(|call| call.succeeded() && can_show_html(*call)) {
        let conversation = call.conversation();
        let Some(uri) = uris.get(&(conversation.number, &call.params()["name"])) else { continue };
        if read.contains(uri) {
            found.pass();
        } else if !conversation.is_complete() || !has_ended(conversation) {
            found.skip("the host may have read the UI before or after the transcript");
        } else if reported.insert(uri) {
            found.fault(call, format!("{} succeeded, and its UI {} was never read", call.subject(), show_text(uri)));
        }
    }
}

fn has_ended(conversation: Conversation<'_>) -> bool {
    conversation.closed_at.is_some() || conversation.exchanges().next_back().is_some_and(|last| last.verb() == "DELETE")
}

fn can_show_html(call: Msg<'_>) -> bool {
    let settings = call.client_capabilities().and_then(apps::settings);
    settings.is_some_and(|settings| elements(&settings["mimeTypes"]).iter().any(|named| named == apps::MIME_TYPE))
}
