//! What tools and resources say of their UI.

use url::Url;

use super::offer::{Offer, entries_of};
use super::pages::{CONTENT, DISCOVERY, FORMAT};
use crate::mcp::apps::{self, FLAT_KEY, MIME_TYPE, SCHEME};
use crate::rules::prelude::*;

const CSP_LISTS: [&str; 4] = ["connectDomains", "resourceDomains", "frameDomains", "baseUriDomains"];

pub const RULES: &[Rule] = &[
    Rule::must("apps/tool-meta-shape", SERVER, DISCOVERY)
        .says(
            "A tool's _meta.ui is an object, whose resourceUri is a string and visibility an array of \"model\" and \"app\".",
            "Correct the member that is named, or leave it out.",
        )
        .needs("a tool with UI metadata")
        .check(tool_meta_shape)
        .trips(&[
            "> 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:'ui://a'}}]}",
            "> 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:{resourceUri:null}}}]}",
            "> 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:{visibility:'app'}}}]}",
            "> 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:{visibility:['user']}}}]}",
            "@ | server {extensions:{'io.modelcontextprotocol/ui':{}}} ; > 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:true}}]}",
        ])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:{resourceUri:'ui://a',visibility:['model','app'],more:1}}}]}"]),
    Rule::should("apps/no-flat-key", SERVER, DISCOVERY)
        .says(
            "A tool names its UI in _meta.ui.resourceUri, and not only in the deprecated _meta[\"ui/resourceUri\"].",
            "Add _meta.ui.resourceUri; the flat key may stay beside it for older hosts.",
        )
        .needs("a tool with a UI")
        .check(no_flat_key)
        .trips(&["> 1 tools/list ; < 1 {tools:[{name:'a',_meta:{'ui/resourceUri':'ui://a'}}]}"])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a',_meta:{'ui/resourceUri':'ui://a',ui:{resourceUri:'ui://a'}}}]}"]),
    Rule::must("apps/uri-scheme", SERVER, CONTENT)
        .says("The URI of a UI resource starts with ui://.", "Serve the page as a resource under ui://, and name that in the tool.")
        .needs("a UI resource")
        .check(uri_scheme)
        .trips(&[
            "> 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:{resourceUri:'https://example.com/a.html'}}}]}",
            "> 1 resources/list ; < 1 {resources:[{uri:'app://a',mimeType:'text/html;profile=mcp-app'}]}",
        ])
        .passes(&["> 1 resources/list ; < 1 {resources:[{uri:'ui://a',mimeType:'text/html;profile=mcp-app'},{uri:'a:b',mimeType:'text/html'}]}"]),
    Rule::should("apps/listed-mime-type", SERVER, FORMAT)
        .says(
            "A UI resource is listed with the mimeType text/html;profile=mcp-app.",
            "Give the resource that type where you register it, with no space in it.",
        )
        .needs("a listed UI resource")
        .follows(&["apps/content-mime-type"])
        .check(listed_mime_type)
        .trips(&[
            "> 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:{resourceUri:'ui://a'}}}]}
             > 2 resources/list ; < 2 {resources:[{uri:'ui://a',mimeType:'text/html'}]}",
            "> 1 tools/list ; < 1 {tools:[{name:'a',_meta:{ui:{resourceUri:'ui://a'}}}]} ; > 2 resources/list ; < 2 {resources:[{uri:'ui://a'}]}",
        ])
        .passes(&["> 1 resources/list
                   < 1 {resources:[{uri:'ui://a',mimeType:'text/html;profile=mcp-app'},{uri:'ui://b',mimeType:'text/html+skybridge'}]}"]),
    Rule::must("apps/resource-meta-shape", SERVER, FORMAT)
        .says(
            "In a resource's _meta.ui, each permission is an object, domain is a string, and prefersBorder is a boolean.",
            "Correct the member that is named, or leave it out; ask for a permission with {}, as in \"camera\": {}.",
        )
        .needs("a UI resource with _meta.ui")
        .check(|view, found| meta_shape(view, found, "UiResource", |ui| Some(ui)))
        .trips(&[
            "> 1 resources/list ; < 1 {resources:[{uri:'ui://a',mimeType:'text/html;profile=mcp-app',_meta:{ui:{permissions:{camera:true}}}}]}",
            "> 1 resources/read {uri:'ui://a'} ; < 1 {contents:[{uri:'ui://a',mimeType:'text/html;profile=mcp-app',_meta:{ui:{prefersBorder:'no'}}}]}",
        ])
        .passes(&["> 1 resources/list ; < 1 {resources:[{uri:'ui://a',mimeType:'text/html;profile=mcp-app',_meta:{ui:{permissions:{camera:{}},domain:'a',csp:1}}}]}"]),
    Rule::must("apps/csp-shape", SERVER, FORMAT)
        .says(
            "In a resource's _meta.ui.csp, each list of domains is an array of strings.",
            "Write an array even for one origin, and leave out a list that you do not need.",
        )
        .needs("a UI resource with _meta.ui.csp")
        .check(|view, found| meta_shape(view, found, "UiCsp", |ui| ui.get("csp")))
        .trips(&[
            "> 1 resources/list ; < 1 {resources:[{uri:'ui://a',mimeType:'text/html;profile=mcp-app',_meta:{ui:{csp:'default-src *'}}}]}",
            "> 1 resources/read {uri:'ui://a'}
             < 1 {contents:[{uri:'ui://a',mimeType:'text/html;profile=mcp-app',_meta:{ui:{csp:{connectDomains:'https://a.test'}}}}]}",
        ])
        .passes(&["> 1 resources/list ; < 1 {resources:[{uri:'ui://a',mimeType:'text/html;profile=mcp-app',_meta:{ui:{csp:{frameDomains:[]}}}}]}"]),
    Rule::should("apps/csp-origins", SERVER, FORMAT)
        .says(
            "Each domain in _meta.ui.csp is an origin, whose host may begin with a wildcard.",
            "Write a scheme and a host with no path, as in https://api.example.com or https://*.example.com.",
        )
        .needs("a domain in _meta.ui.csp")
        .check(csp_origins)
        .trips(&["> 1 resources/read {uri:'ui://a'}
                  < 1 {contents:[{uri:'ui://a',mimeType:'text/html;profile=mcp-app',_meta:{ui:{csp:{connectDomains:['a.test']}}}}]}"])
        .passes(&["> 1 resources/read {uri:'ui://a'}
                   < 1 {contents:[{uri:'ui://a',mimeType:'text/html;profile=mcp-app',_meta:{ui:{csp:{resourceDomains:['https://*.a.test']}}}}]}"]),
];

fn tool_meta_shape(view: View<'_>, found: &mut Findings) {
    let marked = entries_of(view, List::TOOLS).filter(|(_, tool)| apps::is_marked_tool(tool));
    let with_apps: HashSet<_> = marked.map(|(call, _)| call.server_number()).collect();
    let is_bound = |call: Msg<'_>| {
        with_apps.contains(&call.server_number()) || call.server_capabilities().and_then(apps::settings).is_some()
    };
    let has_meta = |tool: &Value| tool["_meta"].get("ui").or(tool["_meta"].get(FLAT_KEY)).is_some();
    let tools = entries_of(view, List::TOOLS).filter(|(call, tool)| has_meta(tool) && is_bound(*call));
    for (call, tool) in tools.unique_by(|(_, tool)| *tool) {
        let faults = shape::named(view.revision, "UiTool", tool);
        found.report_shape(call, format_args!("the tool {}", show(&tool["name"])), faults, &[Part::Own]);
    }
}

fn no_flat_key(view: View<'_>, found: &mut Findings) {
    for reference in Offer::of(view).references.iter().unique_by(|reference| reference.tool) {
        let (name, ui) = (&reference.tool["name"], &reference.tool["_meta"]["ui"]);
        // A `ui` of the wrong shape is another rule's.
        let is_flat_only = (ui.is_object() || ui.is_null()) && ui.get("resourceUri").is_none();
        found
            .require(!is_flat_only, reference.listing, || format!("{} has its UI only under `{FLAT_KEY}`", show(name)));
    }
}

fn uri_scheme(view: View<'_>, found: &mut Findings) {
    let offer = Offer::of(view);
    let named = offer.references.iter().map(|reference| (reference.listing, Some(reference.uri)));
    let listed = offer.listed().map(|(call, resource)| (call, resource["uri"].as_str()));
    let read = offer.reads().map(|(read, _)| (read, read.params()["uri"].as_str()));
    let uris = named.chain(listed).chain(read).filter_map(|(call, uri)| Some((call, uri?)));
    for (call, uri) in uris.unique_by(|(_, uri)| *uri).filter(|(_, uri)| !uri.starts_with(REDACTED)) {
        found.require(uri.starts_with(SCHEME), call, || format!("a UI resource has the URI {}", show_text(uri)));
    }
}

fn listed_mime_type(view: View<'_>, found: &mut Findings) {
    for (call, resource) in Offer::of(view).listed() {
        let uri = show(&resource["uri"]);
        match resource.get("mimeType") {
            None => found.fault(call, format!("{uri} is listed with no mimeType")),
            Some(named) if named.is_string() => {
                found.require(named == MIME_TYPE, call, || format!("{uri} is listed as {}", show(named)));
            }
            Some(_) => {}
        }
    }
}

/// `part` finds what the definition is about, in `_meta.ui`.
fn meta_shape(view: View<'_>, found: &mut Findings, definition: &str, part: fn(&Value) -> Option<&Value>) {
    for (call, resource) in with_meta(view).into_iter().filter(|(_, entry)| part(&entry["_meta"]["ui"]).is_some()) {
        let faults = shape::named(view.revision, definition, resource);
        found.report_shape(call, show(&resource["uri"]), faults, &[Part::Own]);
    }
}

fn csp_origins(view: View<'_>, found: &mut Findings) {
    for (call, resource) in with_meta(view) {
        for list in CSP_LISTS {
            let domains = elements(&resource["_meta"]["ui"]["csp"][list]).iter().filter_map(Value::as_str);
            for domain in domains.filter(|domain| !domain.contains(REDACTED)) {
                found.require(is_origin(domain), call, || {
                    format!("{} has {} in {list}, which is no origin", show(&resource["uri"]), show_text(domain))
                });
            }
        }
    }
}

/// The UI resources that have `_meta.ui`, as listed and as read. Where the two agree, that counts once.
fn with_meta(view: View<'_>) -> Vec<(Msg<'_>, &Value)> {
    let offer = Offer::of(view);
    let all = offer.pages().chain(offer.listed()).filter(|(_, entry)| entry["_meta"].get("ui").is_some());
    all.unique_by(|&(_, entry)| (&entry["uri"], &entry["_meta"]["ui"])).collect()
}

/// The text shows a wildcard only in `resourceDomains`, but it forbids none, and a browser reads one in every list.
fn is_origin(domain: &str) -> bool {
    let Some((scheme, host)) = domain.split_once("://") else { return false };
    let host = host.strip_prefix("*.").unwrap_or(host);
    let host = host.strip_suffix('/').unwrap_or(host);
    let is_plain = |text: &str| text.chars().all(|letter| letter.is_alphanumeric() || "-_.:[]".contains(letter));
    is_plain(scheme) && is_plain(host) && Url::parse(&format!("{scheme}://{host}")).is_ok_and(|url| url.has_host())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_is_a_scheme_and_a_host() {
        for origin in ["https://a.test", "wss://a.test:8443", "https://*.a.test", "http://[::1]:80", "https://a.test/"]
        {
            assert!(is_origin(origin), "{origin}");
        }
        for other in ["", "*", "a.test", "'self'", "blob:", "https://", "https://*", "https://a.test/v1", "https://a b"]
        {
            assert!(!is_origin(other), "{other}");
        }
    }
}
