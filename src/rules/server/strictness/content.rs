//! Members of resources and content blocks that a client reads more narrowly than the specification.

use crate::rules::prelude::*;
use crate::schema::clients::is_timestamp;

const TYPESCRIPT_ANNOTATIONS: &str =
    "https://github.com/modelcontextprotocol/typescript-sdk/blob/1.30.0/src/types.ts#L885";
const GO_CONTENT: &str = "https://github.com/modelcontextprotocol/go-sdk/blob/v1.7.0/mcp/content.go#L319";

pub const RULES: &[Rule] = &[
    Rule::advice("interop/last-modified", SERVER, TYPESCRIPT_ANNOTATIONS)
        .says(
            "lastModified is a date and a time, with Z or an offset such as +02:00.",
            "Write it as 2025-01-12T15:00:58Z.",
        )
        .needs("an annotation with lastModified")
        .about_form()
        .check(last_modified)
        .trips(&[
            "> 1 resources/list ; < 1 {resources:[{uri:'a:b',annotations:{lastModified:'2025-01-12T15:00:58'}}]}",
            "> 1 tools/call {name:'a'} ; < 1 {content:[{type:'text',annotations:{lastModified:'2025-01-12'}}]}",
            "> 1 prompts/get {name:'a'} ; < 1 {messages:[{content:{annotations:{lastModified:'2025-01-12T15:00:58+0200'}}}]}",
        ])
        .passes(&["> 1 resources/list ; < 1 {resources:[{uri:'a:b',annotations:{lastModified:'2025-01-12T15:00:58.5+02:00'}}]}
                   > 2 resources/read {uri:'a:b'} ; < 2 {contents:[{annotations:{lastModified:'never read'}}]}"]),
    Rule::advice("interop/base64-padding", SERVER, GO_CONTENT)
        .says("Base64 text is padded with = to a multiple of four characters.", "Use the standard encoder, with padding.")
        .needs("an image, audio or a binary resource")
        .yields_to(&["content/base64"])
        .about_form()
        .check(base64_padding)
        .trips(&[
            "> 1 tools/call {name:'a'} ; < 1 {content:[{type:'image',data:'YQ',mimeType:'image/png'}]}",
            "> 1 tools/call {name:'a'} ; < 1 {content:[{type:'resource',resource:{uri:'a:b',blob:'YWI'}}]}",
            "> 1 resources/read {uri:'a:b'} ; < 1 {contents:[{uri:'a:b',blob:'YQ'}]}",
        ])
        .passes(&[r"> 1 resources/read {uri:'a:b'} ; < 1 {contents:[{uri:'a:b',blob:'YWJj\nYQ==\n'},{uri:'a:b',blob:'YWJj'}]}"]),
];

fn last_modified(view: View<'_>, found: &mut Findings) {
    let listed = [List::RESOURCES, List::TEMPLATES].into_iter().flat_map(|list| items(view, list.method, list.member));
    // One function writes them all, so one finding for each method is enough.
    let mut reported = HashSet::new();
    for (call, place, item) in listed.chain(blocks(view)) {
        let Some(text) = item["annotations"]["lastModified"].as_str() else { continue };
        if is_timestamp(text) {
            found.pass();
        } else if !text.contains(REDACTED) && reported.insert(call.method) {
            let cause = format!("{place}.annotations.lastModified is {}", show_text(text));
            found.fault(call, format!("the TypeScript client fails {}, since {cause}", call.subject()));
        }
    }
}

fn base64_padding(view: View<'_>, found: &mut Findings) {
    let mut reported = HashSet::new();
    for (call, place, item) in items(view, method::RESOURCES_READ, "contents").chain(blocks(view)) {
        let (member, data) = match item["type"].as_str() {
            _ if call.method == method::RESOURCES_READ => ("blob", &item["blob"]),
            Some("image" | "audio") => ("data", &item["data"]),
            Some("resource") => ("resource.blob", &item["resource"]["blob"]),
            _ => continue,
        };
        let Some(text) = data.as_str().filter(|text| !text.contains(REDACTED)) else { continue };
        // Go's decoder skips line breaks.
        let length = text.bytes().filter(|byte| !matches!(byte, b'\r' | b'\n')).count();
        if length.is_multiple_of(4) {
            found.pass();
        } else if reported.insert(call.method) {
            found.fault(call, format!("the Go client fails {}, since {place}.{member} has no padding", call.subject()));
        }
    }
}

/// The entries of an array in the results of a method, each with its call and its place.
fn items<'a>(
    view: View<'a>,
    method: &'static str,
    member: &'static str,
) -> impl Iterator<Item = (Msg<'a>, String, &'a Value)> {
    view.final_results(method).flat_map(move |(call, result)| {
        let numbered = elements(&result[member]).iter().enumerate();
        numbered.map(move |(number, item)| (call, format!("{member}[{number}]"), item))
    })
}

/// The content blocks of tools and prompts.
fn blocks(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, String, &Value)> {
    let messages = items(view, method::PROMPTS_GET, "messages");
    let of_prompts = messages.map(|(call, place, message)| (call, place + ".content", &message["content"]));
    items(view, method::TOOLS_CALL, "content").chain(of_prompts)
}
