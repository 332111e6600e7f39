//! Content blocks, and the pieces that turn up in many messages.

use super::questions::Question;
use crate::rules::prelude::*;

pub const RULES: &[Rule] = &[
    Rule::must("content/block-shape", SERVER, "schema#contentblock")
        .says(
            "A content block has a type that MCP defines, and that type's members.",
            "Use text, image, audio, resource or resource_link; put other JSON in a text block.",
        )
        .needs("a content block")
        .check(block_shape)
        .trips(&[
            "> 1 tools/call {name:'a'} ; < 1 {content:[{type:'json'}]}",
            "> 1 tools/call {name:'a'} ; < 1 {content:['open']}",
            "> 1 prompts/get {name:'a'} ; < 1 {messages:[{role:'user',content:{type:'resource',resource:{uri:'a:b'}}}]}",
        ])
        .passes(&["@ 2024-11-05 ; > 1 tools/call {name:'a'} ; < 1 {content:[{type:'text',text:''},{type:'audio'}]}"]),
    Rule::must("content/base64", SERVER, "schema#imagecontent")
        .says("Binary data is plain base64 text.", "Encode the bytes in standard base64, with no data: prefix.")
        .needs("an image, audio or a binary resource")
        .yields_to(&["apps/content-present"])
        .check(data_is_base64)
        .trips(&[
            "> 1 tools/call {name:'a'} ; < 1 {content:[{type:'image',data:'data:image/png;base64,AA==',mimeType:'image/png'}]}",
            "> 1 resources/read {uri:'a:b'} ; < 1 {contents:[{uri:'a:b',blob:'not base64'}]}",
        ])
        .passes(&["> 1 resources/read {uri:'a:b'} ; < 1 {contents:[{uri:'a:b',blob:''}]}"]),
    Rule::must("content/annotations-shape", SERVER, "schema#annotations")
        .says(
            "In annotations, audience is an array of \"user\" or \"assistant\", and priority lies between 0 and 1.",
            "Correct the member that is named, or leave it out.",
        )
        .needs("annotations on a resource or a content block")
        .check(annotations_shape)
        .trips(&["> 1 resources/list ; < 1 {resources:[{uri:'a:b',name:'b',annotations:{priority:5}}]}"])
        .passes(&["> 1 tools/call {name:'a'} ; < 1 {content:[{type:'text',text:'',annotations:{audience:[],priority:1}}]}"]),
    Rule::must("content/icon-shape", SERVER.since(V2025_11_25), "schema#icon")
        .says(
            "An icon has a string src; sizes is an array of strings, and theme is \"light\" or \"dark\".",
            "Correct the member that is named, or leave it out.",
        )
        .needs("an icon")
        .check(|view, found| everywhere(view, found, Part::Icon, &|value| value.get("icons").is_some()))
        .trips(&[
            "> 1 tools/list ; < 1 {tools:[{name:'a',icons:[{src:'a:b',sizes:'48x48'}]}]}",
            "@ 2025-11-25 bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < 1 {protocolVersion:'2025-11-25',serverInfo:{icons:['a:b']}}",
        ])
        .passes(&["> 1 prompts/list ; < 1 {prompts:[{name:'a',icons:[{src:'a:b',sizes:['any'],theme:'dark'}]}]}"]),
];

fn block_shape(view: View<'_>, found: &mut Findings) {
    for (method, member) in [(method::TOOLS_CALL, "content"), (method::PROMPTS_GET, "messages")] {
        for (call, _) in view.final_results(method).filter(|(_, result)| !elements(&result[member]).is_empty()) {
            found.report_shape(call, call.subject(), view.result_faults(call), &[Part::Block]);
        }
    }
}

fn data_is_base64(view: View<'_>, found: &mut Findings) {
    let is_media = |value: &Value| value["data"].is_string() && value.get("mimeType").is_some();
    everywhere(view, found, Part::Base64, &|value| value["blob"].is_string() || is_media(value));
}

fn annotations_shape(view: View<'_>, found: &mut Findings) {
    // A tool's annotations are another thing.
    let is_annotated = |value: &Value| value.get("annotations").is_some() && value.get("inputSchema").is_none();
    everywhere(view, found, Part::Annotations, &is_annotated);
}

/// Judges one part in each result and request of the server that holds such a thing.
fn everywhere(view: View<'_>, found: &mut Findings, part: Part, is_one: &dyn Fn(&Value) -> bool) {
    let responses = view.responses(Server).filter(|sent| !sent.has(Obstacle::WrongEra) && !sent.has(Obstacle::Early));
    for response in responses.filter(|response| response.final_result().is_some_and(|result| holds(result, is_one))) {
        found.report_shape(response, response.subject(), view.result_faults(response), &[part]);
    }
    for question in Question::all(view).filter(|question| holds(question.params, is_one)) {
        found.report_shape(question.message, question, question.faults(view), &[part]);
    }
}

fn holds(value: &Value, is_one: &dyn Fn(&Value) -> bool) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| holds(item, is_one)),
        Value::Object(members) => {
            let is_free_form = |name: &str| name == "structuredContent" || name.ends_with("Schema");
            is_one(value) || members.iter().any(|(name, member)| !is_free_form(name) && holds(member, is_one))
        }
        _ => false,
    }
}
