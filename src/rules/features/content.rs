//! Content blocks, and the pieces that turn up in many messages.

use super::asks::Ask;
use super::shapes::{self, elements, finished, subject};
use crate::rules::prelude::*;
use crate::rules::shape::{self, Part};

pub const RULES: &[Rule] = &[
    Rule::must("content/block-shape", "schema#contentblock")
        .says(
            "A content block has a type that MCP defines, and that type's members.",
            "Use text, image, audio, resource or resource_link; put other JSON in a text block.",
        )
        .needs("a content block")
        .check(|view, found| {
            for (method, member) in [(method::TOOLS_CALL, "content"), (method::PROMPTS_GET, "messages")] {
                for (call, _) in finished(view, method).filter(|(_, result)| !elements(&result[member]).is_empty()) {
                    shapes::report(found, call, &subject(call), shapes::of_result(view, call), &[Part::Block]);
                }
            }
        })
        .trips(&[
            "> 1 tools/call {name:'a'} ; < 1 {content:[{type:'json'}]}",
            "> 1 tools/call {name:'a'} ; < 1 {content:['open']}",
            "> 1 prompts/get {name:'a'} ; < 1 {messages:[{role:'user',content:{type:'resource',resource:{uri:'a:b'}}}]}",
        ])
        .passes(&["@ 2024-11-05 ; > 1 tools/call {name:'a'} ; < 1 {content:[{type:'text',text:''},{type:'audio'}]}"]),
    Rule::must("content/base64", "schema#imagecontent")
        .says("Binary data is plain base64 text.", "Encode the bytes in standard base64, with no data: prefix.")
        .needs("an image, audio or a binary resource")
        .check(|view, found| {
            everywhere(view, found, Part::Base64, |value| {
                value["blob"].is_string() || (value["data"].is_string() && value.get("mimeType").is_some())
            });
        })
        .trips(&[
            "> 1 tools/call {name:'a'} ; < 1 {content:[{type:'image',data:'data:image/png;base64,AA==',mimeType:'image/png'}]}",
            "> 1 resources/read {uri:'a:b'} ; < 1 {contents:[{uri:'a:b',blob:'not base64'}]}",
        ])
        .passes(&["> 1 resources/read {uri:'a:b'} ; < 1 {contents:[{uri:'a:b',blob:''}]}"]),
    Rule::must("content/annotations-shape", "schema#annotations")
        .says(
            "In annotations, audience is an array of \"user\" or \"assistant\", and priority lies between 0 and 1.",
            "Correct the member that is named, or leave it out.",
        )
        .needs("annotations on a resource or a content block")
        .check(|view, found| {
            everywhere(view, found, Part::Annotations, |value| value.get("annotations").is_some() && value.get("inputSchema").is_none());
        })
        .trips(&["> 1 resources/list ; < 1 {resources:[{uri:'a:b',name:'b',annotations:{priority:5}}]}"])
        .passes(&["> 1 tools/call {name:'a'} ; < 1 {content:[{type:'text',text:'',annotations:{audience:[],priority:1}}]}"]),
    Rule::must("content/icon-shape", "schema#icon")
        .since(V2025_11_25)
        .says(
            "An icon has a string src; sizes is an array of strings, and theme is \"light\" or \"dark\".",
            "Correct the member that is named, or leave it out.",
        )
        .needs("an icon")
        .check(|view, found| everywhere(view, found, Part::Icon, |value| value.get("icons").is_some()))
        .trips(&[
            "> 1 tools/list ; < 1 {tools:[{name:'a',icons:[{src:'a:b',sizes:'48x48'}]}]}",
            "@ 2025-11-25 bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < 1 {protocolVersion:'2025-11-25',serverInfo:{icons:['a:b']}}",
        ])
        .passes(&["> 1 prompts/list ; < 1 {prompts:[{name:'a',icons:[{src:'a:b',sizes:['any'],theme:'dark'}]}]}"]),
];

/// Judges one part in each result and request of the server that holds such a thing.
fn everywhere(view: View<'_>, found: &mut Findings, part: Part, is_one: fn(&Value) -> bool) {
    let responses =
        view.responses(Server).filter(|response| !response.has(Excuse::WrongEra) && !response.has(Excuse::Early));
    for response in responses.filter(|response| response.result().is_some_and(|result| holds(result, is_one))) {
        shapes::report(found, response, &subject(response), shapes::of_result(view, response), &[part]);
    }
    for ask in Ask::all(view).filter(|ask| holds(ask.params, is_one)) {
        let faults = shape::params(view.revision, ask.method, ask.params).unwrap_or_default();
        shapes::report(found, ask.message, &ask.subject(), faults, &[part]);
    }
}

fn holds(value: &Value, is_one: fn(&Value) -> bool) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| holds(item, is_one)),
        Value::Object(members) => {
            let is_free_form = |name: &str| name == "structuredContent" || name.ends_with("Schema");
            is_one(value) || members.iter().any(|(name, member)| !is_free_form(name) && holds(member, is_one))
        }
        _ => false,
    }
}
