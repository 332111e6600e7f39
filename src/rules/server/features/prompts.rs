//! Listing and getting prompts.

use super::errors::require_code;
use super::listing::Catalog;
use super::{lists, shapes, syntax};
use crate::mcp::method::PROMPTS_GET;
use crate::rules::prelude::*;

pub const RULES: &[Rule] = &[
    Rule::must("prompts/capability-declared", SERVER, "server/prompts#capabilities")
        .says("A server that has prompts declares the prompts capability.", "Add \"prompts\": {} to the capabilities.")
        .needs("a listed prompt")
        .check(|view, found| lists::capability_declared(view, found, List::PROMPTS))
        .trips(&["@ | server {} ; > 1 prompts/list ; < 1 {prompts:[{name:'a'}]}"])
        .passes(&["> 1 prompts/list ; < 1 {prompts:[{name:'a'}]}"]),
    Rule::must("prompts/list-answered", STATELESS_SERVER, "server/prompts#capabilities")
        .says("A server that declares prompts gives prompts/list a result.", "Serve prompts/list, or drop the capability.")
        .needs("prompts/list, on a server that declares prompts")
        .check(|view, found| lists::answered(view, found, List::PROMPTS))
        .trips(&["@ http ; > 1 prompts/list ; < 1 error -32601 | 404"])
        .passes(&["> 1 prompts/list ; < 1 {prompts:[]}"]),
    Rule::must("prompts/list-result-shape", SERVER, "schema#listpromptsresult")
        .says(
            "The result has a prompts array, and each prompt and argument a name.",
            "Correct the member that is named; leave an optional member out rather than sending null.",
        )
        .needs("a result for prompts/list")
        .check(|view, found| shapes::results(view, found, List::PROMPTS.method))
        .trips(&["> 1 prompts/list ; < 1 {prompts:[{name:'a',arguments:{b:{}}}]}"])
        .passes(&["> 1 prompts/list ; < 1 {prompts:[{name:'a',arguments:[{name:'b'}]}]}"]),
    Rule::must("prompts/get-result-shape", SERVER, "schema#getpromptresult")
        .says(
            "The result has a messages array; each has the role \"user\" or \"assistant\" and one content block.",
            "Send instructions as a user message, and several blocks as several messages.",
        )
        .needs("a result for prompts/get")
        .check(|view, found| shapes::results(view, found, PROMPTS_GET))
        .trips(&[
            "> 1 prompts/get {name:'a'} ; < 1 {messages:[{role:'system',content:{type:'text',text:''}}]}",
            "> 1 prompts/get {name:'a'} ; < 1 {messages:[{role:'user',content:[{type:'text',text:''}]}]}",
        ])
        .passes(&["> 1 prompts/get {name:'a'} ; < 1 {messages:[{role:'assistant',content:{type:'text'}}]}"]),
    Rule::must("prompts/list-connection-independent", STATELESS_SERVER, "server/prompts#capabilities")
        .says(
            "The set of prompts does not depend on the connection, or on earlier requests.",
            "Keep no state for a connection; decide from the request's credentials alone.",
        )
        .needs("the prompts listed on two connections")
        .check(|view, found| lists::connection_independent(view, found, List::PROMPTS))
        .trips(&["> 1 prompts/list ; < 1 {prompts:[]} ; @ ; > 1 prompts/list ; < 1 {prompts:[{name:'a'}]}
                  @ 1 ; > 2 prompts/list ; < 2 {prompts:[]} ; @ 2 ; > 2 prompts/list ; < 2 {prompts:[{name:'a'}]}"])
        .passes(&["> 1 prompts/list ; < 1 {prompts:[]} ; @ ; > 1 prompts/list ; < 1 {prompts:[]}"]),
    Rule::must("prompts/media-mime-type", SERVER, "server/prompts#image-content")
        .says("An image or audio block in a prompt has a valid MIME type.", "Give mimeType as type/subtype, such as image/png.")
        .needs("an image or audio in a prompt")
        .check(media_mime_type)
        .trips(&["> 1 prompts/get {name:'a'} ; < 1 {messages:[{content:{type:'image',mimeType:'png'}}]}"])
        .passes(&["> 1 prompts/get {name:'a'} ; < 1 {messages:[{content:{type:'audio',mimeType:'audio/L16;rate=8000'}}]}"]),
    Rule::must("prompts/embedded-resource-fields", SERVER, "server/prompts#embedded-resources")
        .says("A resource embedded in a prompt has a valid uri and a mimeType.", "Add the mimeType, and give the uri a scheme.")
        .needs("a resource embedded in a prompt")
        .check(embedded_resource_fields)
        .trips(&[
            "> 1 prompts/get {name:'a'} ; < 1 {messages:[{content:{type:'resource',resource:{uri:'a:b',text:''}}}]}",
            "> 1 prompts/get {name:'a'} ; < 1 {messages:[{content:{type:'resource',resource:{uri:'b',mimeType:'a/b'}}}]}",
        ])
        .passes(&["> 1 prompts/get {name:'a',arguments:{u:'b'}} ; < 1 {messages:[{content:{type:'resource',resource:{uri:'b',mimeType:'a/b'}}}]}"]),
    Rule::should("prompts/unknown-name", SERVER, "server/prompts#error-handling")
        .says("Getting a prompt that does not exist gets error -32602.", "Answer an unknown name with -32602.")
        .needs("prompts/get for a prompt that does not exist")
        .check(unknown_name)
        .trips(&["> 1 prompts/get {name:'mcp-lab-absent'} ; < 1 error -32603", "> 1 prompts/get {name:'mcp-lab-absent'} ; < 1 {messages:[]}"])
        .passes(&["> 1 prompts/get {name:'mcp-lab-absent'} ; < 1 error -32602"]),
    Rule::should("prompts/missing-argument", SERVER, "server/prompts#error-handling")
        .says("Getting a prompt without a required argument gets error -32602.", "Check the arguments before filling in the prompt.")
        .needs("prompts/get without a required argument")
        .check(missing_argument)
        .trips(&["> 1 prompts/list ; < 1 {prompts:[{name:'a',arguments:[{name:'b',required:true}]}]} ; > 2 prompts/get {name:'a'} ; < 2 {messages:[]}"])
        .passes(&["> 1 prompts/list ; < 1 {prompts:[{name:'a',arguments:[{name:'b',required:true}]}]} ; > 2 prompts/get {name:'a'} ; < 2 error -32602
                   > 3 prompts/get {name:'a'} ; < 3 {resultType:'input_required',requestState:''}"]),
    Rule::should("prompts/list-changed-sent", SERVER, "server/prompts#list-changed-notification")
        .says(
            "A server that declares prompts.listChanged announces a change in its prompts.",
            "Send notifications/prompts/list_changed, or do not declare listChanged.",
        )
        .needs("a change in the prompts while the client listens")
        .check(|view, found| lists::change_announced(view, found, List::PROMPTS))
        .trips(&["@ 2025-11-25 ; > 1 prompts/list ; < 1 {prompts:[{name:'a'}]} ; > 2 prompts/list ; < 2 {prompts:[]} ; + 2 ; > end"])
        .passes(&["@ 2025-11-25 ; > 1 prompts/list ; < 1 {prompts:[{name:'a'}]} ; > 2 prompts/list ; < 2 {prompts:[]}
                   + 2 ; < notifications/prompts/list_changed"]),
];

fn media_mime_type(view: View<'_>, found: &mut Findings) {
    for (call, block) in blocks(view).filter(|(_, block)| block["type"] == "image" || block["type"] == "audio") {
        let Some(text) = block["mimeType"].as_str().filter(|text| !text.contains(REDACTED)) else { continue };
        let problem = || format!("{}: {} is not a MIME type", call.subject(), show(&block["mimeType"]));
        found.require(syntax::is_media_type(text), call, problem);
    }
}

fn embedded_resource_fields(view: View<'_>, found: &mut Findings) {
    for (call, block) in blocks(view).filter(|(_, block)| block["type"] == "resource") {
        let Some(uri) = block["resource"]["uri"].as_str() else { continue };
        let mut arguments = entries(&call.params()["arguments"]).filter_map(|(_, value)| value.as_str());
        // A URI that is made from an argument is as good as the argument was.
        let is_from_client = arguments.any(|given| given == uri || (!given.is_empty() && uri.contains(given)));
        let problem = match syntax::uri(uri) {
            Err(why) if !is_from_client && !uri.contains(REDACTED) => Some(format!("is not a URI: {why}")),
            _ => block["resource"].get("mimeType").is_none().then(|| "has no mimeType".into()),
        };
        found.report(call, problem.map(|problem| format!("{}: {} {problem}", call.subject(), show_text(uri))));
    }
}

fn unknown_name(view: View<'_>, found: &mut Findings) {
    let catalog = Catalog::new(view, List::PROMPTS);
    for call in view.calls(PROMPTS_GET).filter(|call| call.server_declares("prompts") != Some(false)) {
        if catalog.is_absent(call, &call.params()["name"]) {
            require_code(found, call, Code::INVALID_PARAMS, "a prompt that does not exist");
        }
    }
}

fn missing_argument(view: View<'_>, found: &mut Findings) {
    let catalog = Catalog::new(view, List::PROMPTS);
    for call in view.calls(PROMPTS_GET) {
        let Some(prompt) = catalog.get(call, &call.params()["name"]) else { continue };
        let required = elements(&prompt["arguments"]).iter().filter(|argument| argument["required"] == true);
        let mut names = required.filter_map(|argument| argument["name"].as_str());
        if let Some(name) = names.find(|name| call.params()["arguments"].get(name).is_none()) {
            require_code(found, call, Code::INVALID_PARAMS, format!("{} without {}", call.subject(), show_text(name)));
        }
    }
}

fn blocks(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, &Value)> {
    view.final_results(PROMPTS_GET)
        .flat_map(|(call, result)| elements(&result["messages"]).iter().map(move |one| (call, &one["content"])))
}
