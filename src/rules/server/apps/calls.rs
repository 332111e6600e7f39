//! How a tool with a UI serves the model, and the clients that show no apps.

use super::offer::{Offer, Reference, entries_of};
use super::pages::SERVER_BEHAVIOR;
use crate::mcp::apps;
use crate::mcp::method::TOOLS_CALL;
use crate::rules::prelude::*;
use crate::rules::server::features::listing::Listing;
use crate::rules::server::protocol::calls::request_key;

pub const RULES: &[Rule] = &[
    Rule::should("apps/checks-capability", SERVER, SERVER_BEHAVIOR)
        .says(
            "The server looks at the client's io.modelcontextprotocol/ui capability, at least before it lists a tool that is for apps alone.",
            "List a tool whose visibility is [\"app\"] only for a client that declares the extension; any other shows it to the model.",
        )
        .needs("a tool with UI metadata, and the list of a client without the extension")
        .check(checks_capability)
        .trips(&["> 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:{visibility:['app']}}}]}"])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a'}]} ; @ | client {extensions:{'io.modelcontextprotocol/ui':{}}}
                   > 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:{resourceUri:'ui://a'}}},{name:'b',_meta:{ui:{visibility:['app']}}}]}"]),
    Rule::must("apps/content-not-empty", SERVER, SERVER_BEHAVIOR)
        .says(
            "A tool with a UI returns content that is not empty, even to a client that shows the UI.",
            "Add a text block that says what the UI shows, since the model does not see the UI.",
        )
        .needs("a result of a tool with a UI")
        .check(content_not_empty)
        .trips(&[
            "> 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:{resourceUri:'ui://a'}}}]} ; > 2 tools/call {name:'a'} ; < 2 {content:[],structuredContent:{}}",
            "> 1 tools/list ; < notifications/tools/list_changed ; < 1 {tools:[{name:'a',_meta:{ui:{resourceUri:'ui://a'}}}]}
             > 2 tools/call {name:'a'} ; < 2 {content:[{type:'text',text:''}]}",
        ])
        .passes(&["> 1 tools/list
                   < 1 {tools:[{name:'a',_meta:{ui:{resourceUri:'ui://a'}}},{name:'b',_meta:{ui:{resourceUri:'ui://a',visibility:['app']}}},{name:'c'}]}
                   > 2 tools/call {name:'a'} ; < 2 {content:[{type:'image'}]} ; > 3 tools/call {name:'b'} ; < 3 {content:[]}
                   > 4 tools/call {name:'c'} ; < 4 {content:[]} ; > 5 tools/call {name:'a'} ; < 5 {content:[],isError:true}"]),
    Rule::should("apps/text-fallback", SERVER, SERVER_BEHAVIOR)
        .says(
            "A tool with a UI also works, with an answer in text, for a client that shows no apps.",
            "Return a text block with what the UI would show, and do not refuse a client that lacks the extension.",
        )
        .needs("a call of a tool with a UI, from a client without the extension")
        .yields_to(&["apps/content-not-empty", "content/block-shape"])
        .check(text_fallback)
        .trips(&[
            "> 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:{resourceUri:'ui://a'}}}]}
             > 2 tools/call {name:'a'} ; < 2 {content:[{type:'resource',resource:{uri:'ui://a',text:'<p>'}}]}",
            "> 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:{resourceUri:'ui://a'}}}]} ; > 2 tools/call {name:'a'} ; < 2 {content:[],isError:true}
             @ | client {extensions:{'io.modelcontextprotocol/ui':{}}} ; > 1 tools/call {name:'a'} ; < 1 {content:[{type:'text',text:'a'}]}",
            "> 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:{resourceUri:'ui://a'}}}]} ; > 2 tools/call {name:'a'}
             < 2 error {code:-32021,message:'No',data:{requiredCapabilities:{extensions:{'io.modelcontextprotocol/ui':{}}}}}",
        ])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:{resourceUri:'ui://a'}}}]}
                   > 2 tools/call {name:'a'} ; < 2 {content:[{type:'text',text:'a'}]} ; > 3 tools/call {name:'a'} ; < 3 {content:[],isError:true}
                   @ | client {extensions:{'io.modelcontextprotocol/ui':{}}} ; > 1 tools/call {name:'a'} ; < 1 {content:[{type:'image'}]}"]),
];

/// The text also says that a tool with a UI is an ordinary tool to any other host, and the official packages offer it to
/// all. So one list for all clients is a fault only where it does harm.
fn checks_capability(view: View<'_>, found: &mut Findings) {
    let marked: Vec<_> = entries_of(view, List::TOOLS).filter(|(_, tool)| apps::is_marked_tool(tool)).collect();
    if marked.is_empty() {
        return;
    }
    let to_others = || marked.iter().filter(|(call, _)| lacks_extension(*call));
    for (call, tool) in to_others().unique_by(|(_, tool)| &tool["name"]) {
        if view.revision.has_handshake() && !call.conversation().is_complete() {
            found.skip("with no session, the server cannot know what the client has declared");
        } else if apps::is_for_apps_only(tool) {
            let name = show(&tool["name"]);
            found.fault(*call, format!("{name} is for apps alone, but is listed for a client without the extension"));
        } else {
            found.skip("a client without the extension is offered tools with a UI, which it takes for ordinary ones");
        }
    }
    let with_apps: HashSet<_> = marked.iter().map(|(call, _)| call.server_number()).collect();
    let alike_for_all: HashSet<_> = to_others().map(|(call, _)| call.server_number()).collect();
    found.pass_each(Listing::complete(view, List::TOOLS).iter().map(|listing| listing.first).filter(|call| {
        let server = call.server_number();
        lacks_extension(*call) && with_apps.contains(&server) && !alike_for_all.contains(&server)
    }));
}

fn content_not_empty(view: View<'_>, found: &mut Findings) {
    // Any other client may have been offered a variant of the tool that has no UI.
    let to_others = Offer::of(view).references.into_iter().filter(|reference| !reference.listing.is_from_app_host());
    let for_all: HashSet<_> = to_others.map(Reference::subject).collect();
    let has_ui_here = |call: &Msg<'_>| call.is_from_app_host() || for_all.contains(&tool_of(*call));
    for call in calls_of_tools_with_ui(view).into_iter().filter(has_ui_here) {
        let Some(content) = content_of_success(call) else { continue };
        let is_blank = |block: &Value| {
            block["type"] == "text" && block["text"].as_str().is_some_and(|text| text.trim().is_empty())
        };
        found.require(!content.iter().all(is_blank), call, || {
            format!("{} got a result with no content", call.subject())
        });
    }
}

fn text_fallback(view: View<'_>, found: &mut Findings) {
    let (of_hosts, calls): (Vec<_>, Vec<_>) =
        calls_of_tools_with_ui(view).into_iter().partition(|call| call.is_from_app_host());
    let calls: Vec<_> = calls.into_iter().filter(|call| lacks_extension(*call)).collect();
    let works_with_ui: HashSet<_> = of_hosts.into_iter().filter(|call| call.succeeded()).map(request_key).collect();
    let works_without: HashSet<_> = calls.iter().copied().filter(|call| call.succeeded()).map(tool_of).collect();
    for call in calls {
        let demands_it = apps::settings(&call.error_data()["requiredCapabilities"]).is_some();
        let fails_only_here =
            call.failed() && !works_without.contains(&tool_of(call)) && works_with_ui.contains(&request_key(call));
        if let Some(content) = content_of_success(call) {
            let message = || format!("{} got no text, though the client shows no apps", call.subject());
            found.require(content.iter().any(has_text), call, message);
        } else if demands_it || fails_only_here {
            found.fault(call, format!("{} works only for a client that declares the extension", call.subject()));
        }
    }
}

/// Those of the tools that the model may call, and that have a UI in some client's list.
fn calls_of_tools_with_ui(view: View<'_>) -> Vec<Msg<'_>> {
    let references = Offer::of(view).references.into_iter().filter(|reference| !apps::is_for_apps_only(reference.tool));
    let tools: HashSet<_> = references.map(Reference::subject).collect();
    view.calls(TOOLS_CALL).filter(|call| tools.contains(&tool_of(*call))).collect()
}

fn tool_of(call: Msg<'_>) -> (usize, &Value) {
    (call.server_number(), &call.params()["name"])
}

fn lacks_extension(call: Msg<'_>) -> bool {
    call.client_capabilities().is_some() && !call.is_from_app_host()
}

fn content_of_success(call: Msg<'_>) -> Option<&Vec<Value>> {
    call.result().filter(|_| call.succeeded())?["content"].as_array()
}

/// The page itself, sent along in the result, is no answer in text.
fn has_text(block: &Value) -> bool {
    let is_page = block["resource"]["uri"].as_str().is_some_and(|uri| uri.starts_with(apps::SCHEME));
    let text = block["text"].as_str().or(block["resource"]["text"].as_str().filter(|_| !is_page));
    text.is_some_and(|text| !text.trim().is_empty())
}
