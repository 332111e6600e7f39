//! What a read of a UI resource gives.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::html;
use super::offer::{Offer, Reference, page};
use super::pages::{BEHAVIOR, CONTENT, FORMAT};
use crate::mcp::apps::{MIME_TYPE, SCHEME};
use crate::mcp::method::RESOURCES_READ;
use crate::rules::prelude::*;
use crate::rules::server::interop::outcomes::is_excused;

const READ: &str = "a read of a UI resource";

pub const RULES: &[Rule] = &[
    Rule::must("apps/resource-exists", SERVER, BEHAVIOR)
        .says(
            "The resource that a tool names as its UI can be read, though it need not be listed.",
            "Register a resource under exactly that URI, and check that its file is where the installed server looks.",
        )
        .needs("a read of the resource that a tool names as its UI")
        .check(resource_exists)
        .trips(&[
            "> 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:{resourceUri:'ui://a'}}}]} ; > 2 resources/read {uri:'ui://a'} ; < 2 error -32602",
            "> 1 tools/list ; < notifications/tools/list_changed ; < 1 {tools:[{name:'a',_meta:{'ui/resourceUri':'ui://a'}}]}
             > 2 resources/read {uri:'ui://a'} ; < 2 error -32601",
        ])
        .passes(&[
            "> 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:{resourceUri:'ui://a'}}}]} ; > 2 resources/read {uri:'ui://a'} ; < 2 error -32602
             @ | client {extensions:{'io.modelcontextprotocol/ui':{}}} ; > 1 resources/read {uri:'ui://a'} ; < 1 {contents:[]}",
            "> 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:{resourceUri:'ui://a'}}},{name:'b',_meta:{ui:{resourceUri:'ui://b'}}}]}
             > 2 resources/read {uri:'ui://a'} ; < 2 {contents:[]} ; < notifications/tools/list_changed
             > 3 resources/read {uri:'ui://b'} ; < 3 error -32602",
        ]),
    Rule::must("apps/content-present", SERVER, CONTENT)
        .says("The contents of a UI resource have text, or a blob in base64.", "Return one entry, with the page's HTML as its text.")
        .needs(READ)
        .check(content_present)
        .trips(&[
            "> 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:{resourceUri:'ui://a'}}}]} ; > 2 resources/read {uri:'ui://a'} ; < 2 {contents:[]}",
            "> 1 resources/read {uri:'ui://a'} ; < 1 {contents:[{uri:'ui://a',mimeType:'text/html;profile=mcp-app',html:'<p>'}]}",
            "> 1 resources/read {uri:'ui://a'} ; < 1 {contents:[{uri:'ui://a',mimeType:'text/html;profile=mcp-app',blob:'<p>'}]}",
        ])
        .passes(&["> 1 resources/read {uri:'ui://a'} ; < 1 {contents:[{uri:'ui://a',mimeType:'text/html;profile=mcp-app',blob:'PHA+'}]}
                   > 2 resources/read {uri:'ui://b'} ; < 2 {contents:[]}"]),
    Rule::must("apps/content-mime-type", SERVER, CONTENT)
        .says(
            "The contents of a UI resource have the mimeType text/html;profile=mcp-app.",
            "Set exactly that type, with no space in it, in what resources/read returns.",
        )
        .needs(READ)
        .check(content_mime_type)
        .trips(&[
            "> 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:{resourceUri:'ui://a'}}}]}
             > 2 resources/read {uri:'ui://a'} ; < 2 {contents:[{uri:'ui://a',mimeType:'text/html'}]}",
            "> 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:{resourceUri:'ui://a'}}}]} ; > 2 resources/read {uri:'ui://a'} ; < 2 {contents:[{}]}",
            "> 1 resources/read {uri:'ui://a'} ; < 1 {contents:[{uri:'ui://a',mimeType:'text/html; profile=mcp-app'}]}",
        ])
        .passes(&["> 1 resources/read {uri:'ui://a'} ; < 1 {contents:[{uri:'ui://a.css',mimeType:'text/css'},{uri:'ui://a',mimeType:'text/html;profile=mcp-app'}]}
                   > 2 resources/read {uri:'ui://b'} ; < 2 {contents:[{uri:'ui://b',mimeType:'text/html+skybridge'}]}"]),
    Rule::should("apps/content-uri", SERVER, FORMAT)
        .says("The contents of a UI resource carry the URI that was read.", "Copy the request's uri into the entry.")
        .needs(READ)
        .check(content_uri)
        .trips(&["> 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:{resourceUri:'ui://a'}}}]}
                  > 2 resources/read {uri:'ui://a'} ; < 2 {contents:[{uri:'file:///a.html'}]}"])
        .passes(&["> 1 resources/read {uri:'ui://a'} ; < 1 {contents:[{uri:'ui://a',mimeType:'text/html;profile=mcp-app'}]}"]),
    Rule::must("apps/content-html", SERVER, CONTENT)
        .says(
            "The contents of a UI resource are an HTML document.",
            "Return the built page itself, beginning with <!DOCTYPE html>, and not its path, its script or its data.",
        )
        .needs(READ)
        .check(content_html)
        .trips(&[
            "> 1 resources/read {uri:'ui://a'} ; < 1 {contents:[{uri:'ui://a',mimeType:'text/html;profile=mcp-app',text:'dist/app.html'}]}",
            "> 1 resources/read {uri:'ui://a'} ; < 1 {contents:[{uri:'ui://a',mimeType:'text/html;profile=mcp-app',blob:'e30='}]}",
        ])
        .passes(&[
            "> 1 resources/read {uri:'ui://a'} ; < 1 {contents:[{uri:'ui://a',mimeType:'text/html;profile=mcp-app',text:'<!doctype html><p>'}]}",
            "> 1 resources/read {uri:'ui://a'} ; < 1 {contents:[{uri:'ui://a',mimeType:'text/html;profile=mcp-app',blob:'PHA+YQ=='}]}",
        ]),
];

/// One result is enough, since a server may keep the resource for the clients that show apps.
fn resource_exists(view: View<'_>, found: &mut Findings) {
    let references = Offer::of(view).references.into_iter().filter(|reference| reference.uri.starts_with(SCHEME));
    let references = references.into_group_map_by(|reference| (reference.listing.server_number(), reference.uri));
    if references.is_empty() {
        return;
    }
    let is_change = |note: &Msg<'_>| note.method == List::TOOLS.changed || note.method == List::RESOURCES.changed;
    let changes =
        view.sent(Server).filter(is_change).map(|note| (note.conversation().number, note.at)).into_group_map();
    let served: HashSet<_> = view.results(RESOURCES_READ).map(|(read, _)| subject(read)).collect();
    for read in view.calls(RESOURCES_READ).filter(|read| !is_excused(*read)) {
        let Some(references) = references.get(&subject(read)) else { continue };
        let earlier = &references[..references.partition_point(|reference| reference.listing.at < read.at)];
        let Some(Reference { listing, tool, uri }) = earlier.last() else { continue };
        let changes = changes.get(&read.conversation().number).map_or(&[][..], Vec::as_slice);
        let next_change = changes.get(changes.partition_point(|at| listing.ending.is_after(*at)));
        let may_be_gone = next_change.is_some_and(|at| read.ending.is_after(*at));
        if served.contains(&subject(read)) {
            found.pass();
        } else if read.error().is_some() && !may_be_gone {
            let (name, uri) = (show(&tool["name"]), show_text(uri));
            found.fault(read, format!("the tool {name} names {uri} as its UI, but {read} of that got {}", read.got()));
        }
    }
}

fn subject(read: Msg<'_>) -> (usize, &str) {
    (read.server_number(), read.params()["uri"].as_str().unwrap_or_default())
}

fn content_present(view: View<'_>, found: &mut Findings) {
    for (read, contents) in Offer::of(view).reads() {
        match page(read, contents) {
            Some(page) => {
                found.report_shape(
                    read,
                    read.subject(),
                    shape::named(view.revision, "UiPage", page),
                    &[Part::Own, Part::Base64],
                );
            }
            None => found.fault(read, format!("{} got empty contents", read.subject())),
        }
    }
}

fn content_mime_type(view: View<'_>, found: &mut Findings) {
    for (read, page) in Offer::of(view).pages().filter(|(_, page)| page.is_object()) {
        match page.get("mimeType") {
            None => found.fault(read, format!("{} got contents with no mimeType", read.subject())),
            Some(named) if named.is_string() => {
                found.require(named == MIME_TYPE, read, || format!("{} got the type {}", read.subject(), show(named)));
            }
            Some(_) => {}
        }
    }
}

fn content_uri(view: View<'_>, found: &mut Findings) {
    for (read, page) in Offer::of(view).pages() {
        let Some(uri) = page["uri"].as_str().filter(|uri| !uri.contains(REDACTED)) else { continue };
        let message = || format!("{} got contents with the URI {}", read.subject(), show_text(uri));
        found.require(read.params()["uri"] == uri, read, message);
    }
}

fn content_html(view: View<'_>, found: &mut Findings) {
    // What says that it is something else has one fault, which is its type.
    let claims_html = |page: &Value| page["mimeType"].as_str().is_none_or(|named| named.starts_with("text/html"));
    for (read, page) in Offer::of(view).pages().filter(|(_, page)| claims_html(page)) {
        let other_kind = match (page["text"].as_str(), page["blob"].as_str().and_then(decode)) {
            (Some(text), _) => html::other_kind(text.as_bytes()),
            (None, Some(bytes)) => html::other_kind(&bytes),
            (None, None) => continue,
        };
        found.report(read, other_kind.map(|kind| format!("{} got {kind}", read.subject())));
    }
}

fn decode(blob: &str) -> Option<Vec<u8>> {
    STANDARD_NO_PAD.decode(blob.replace(['\r', '\n', '='], "")).ok()
}
