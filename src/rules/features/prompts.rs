//! Listing and getting prompts.

use super::listing::Catalog;
use super::outcome::{admits_absence, declares, is_made_up, require_code};
use super::shapes::{self, elements, finished, subject};
use super::{lists, syntax};
use crate::rules::prelude::*;
use crate::rules::shape::Part;
use crate::transcript::REDACTED;

const GET: &str = method::PROMPTS_GET;

pub const RULES: &[Rule] = &[
    Rule::must("prompts/capability-declared", "server/prompts#capabilities")
        .says("A server that has prompts declares the prompts capability.", "Add \"prompts\": {} to the capabilities.")
        .needs("a listed prompt")
        .check(|view, found| lists::capability_declared(view, found, List::PROMPTS))
        .trips(&["@ | server {} ; > 1 prompts/list ; < 1 {prompts:[{name:'a'}]}"])
        .passes(&["> 1 prompts/list ; < 1 {prompts:[{name:'a'}]}"]),
    Rule::must("prompts/list-answered", "server/prompts#capabilities")
        .since(V2026_07_28)
        .says("A server that declares prompts gives prompts/list a result.", "Serve prompts/list, or drop the capability.")
        .needs("prompts/list, on a server that declares prompts")
        .check(|view, found| lists::answered(view, found, List::PROMPTS))
        .trips(&["@ http ; > 1 prompts/list ; < 1 error -32601 | 404"])
        .passes(&["> 1 prompts/list ; < 1 {prompts:[]}"]),
    Rule::must("prompts/list-result-shape", "schema#listpromptsresult")
        .says(
            "The result has a prompts array, and each prompt and argument a name.",
            "Correct the member that is named; leave an optional member out rather than sending null.",
        )
        .needs("a result for prompts/list")
        .check(|view, found| shapes::results(view, found, List::PROMPTS.method, &[Part::Own]))
        .trips(&["> 1 prompts/list ; < 1 {prompts:[{name:'a',arguments:{b:{}}}]}"])
        .passes(&["> 1 prompts/list ; < 1 {prompts:[{name:'a',arguments:[{name:'b'}]}]}"]),
    Rule::must("prompts/get-result-shape", "schema#getpromptresult")
        .says(
            "The result has a messages array; each has the role \"user\" or \"assistant\" and one content block.",
            "Send instructions as a user message, and several blocks as several messages.",
        )
        .needs("a result for prompts/get")
        .check(|view, found| shapes::results(view, found, GET, &[Part::Own]))
        .trips(&[
            "> 1 prompts/get {name:'a'} ; < 1 {messages:[{role:'system',content:{type:'text',text:''}}]}",
            "> 1 prompts/get {name:'a'} ; < 1 {messages:[{role:'user',content:[{type:'text',text:''}]}]}",
        ])
        .passes(&["> 1 prompts/get {name:'a'} ; < 1 {messages:[{role:'assistant',content:{type:'text'}}]}"]),
    Rule::must("prompts/list-connection-independent", "server/prompts#capabilities")
        .since(V2026_07_28)
        .says(
            "The set of prompts does not depend on the connection, or on earlier requests.",
            "Keep no state for a connection; decide from the request's credentials alone.",
        )
        .needs("the prompts listed on two connections")
        .check(|view, found| lists::connection_independent(view, found, List::PROMPTS))
        .trips(&["> 1 prompts/list ; < 1 {prompts:[]} ; @ ; > 1 prompts/list ; < 1 {prompts:[{name:'a'}]}
                  @ 1 ; > 2 prompts/list ; < 2 {prompts:[]} ; @ 2 ; > 2 prompts/list ; < 2 {prompts:[{name:'a'}]}"])
        .passes(&["> 1 prompts/list ; < 1 {prompts:[]} ; @ ; > 1 prompts/list ; < 1 {prompts:[]}"]),
    Rule::must("prompts/media-mime-type", "server/prompts#image-content")
        .says("An image or audio block in a prompt has a valid MIME type.", "Give mimeType as type/subtype, such as image/png.")
        .needs("an image or audio in a prompt")
        .check(|view, found| {
            for (call, block) in blocks(view).filter(|(_, block)| block["type"] == "image" || block["type"] == "audio") {
                let Some(text) = block["mimeType"].as_str().filter(|text| !text.contains(REDACTED)) else { continue };
                found.require(syntax::is_media_type(text), call, || {
                    format!("{}: {} is not a MIME type", subject(call), show(&block["mimeType"]))
                });
            }
        })
        .trips(&["> 1 prompts/get {name:'a'} ; < 1 {messages:[{content:{type:'image',mimeType:'png'}}]}"])
        .passes(&["> 1 prompts/get {name:'a'} ; < 1 {messages:[{content:{type:'audio',mimeType:'audio/L16;rate=8000'}}]}"]),
    Rule::must("prompts/embedded-resource-fields", "server/prompts#embedded-resources")
        .says("A resource embedded in a prompt has a valid uri and a mimeType.", "Add the mimeType, and give the uri a scheme.")
        .needs("a resource embedded in a prompt")
        .check(|view, found| {
            for (call, block) in blocks(view).filter(|(_, block)| block["type"] == "resource") {
                let Some(uri) = block["resource"]["uri"].as_str() else { continue };
                let arguments = call.params()["arguments"].as_object().into_iter().flatten();
                let mut given = arguments.filter_map(|(_, value)| value.as_str());
                // A URI that is made from an argument is as good as the argument was.
                let is_excused = uri.contains(REDACTED) || given.any(|given| given == uri || (!given.is_empty() && uri.contains(given)));
                let problem = match syntax::uri(uri) {
                    Err(why) if !is_excused => Some(format!("is not a URI: {why}")),
                    _ => block["resource"].get("mimeType").is_none().then(|| "has no mimeType".into()),
                };
                found.report(call, problem.map(|problem| format!("{}: {} {problem}", subject(call), show(&uri.into()))));
            }
        })
        .trips(&[
            "> 1 prompts/get {name:'a'} ; < 1 {messages:[{content:{type:'resource',resource:{uri:'a:b',text:''}}}]}",
            "> 1 prompts/get {name:'a'} ; < 1 {messages:[{content:{type:'resource',resource:{uri:'b',mimeType:'a/b'}}}]}",
        ])
        .passes(&["> 1 prompts/get {name:'a',arguments:{u:'b'}} ; < 1 {messages:[{content:{type:'resource',resource:{uri:'b',mimeType:'a/b'}}}]}"]),
    Rule::should("prompts/unknown-name", "server/prompts#error-handling")
        .says("Getting a prompt that does not exist gets error -32602.", "Answer an unknown name with -32602.")
        .needs("prompts/get for a prompt that does not exist")
        .check(|view, found| {
            let catalog = Catalog::new(view, List::PROMPTS);
            for call in view.calls(GET).filter(|call| declares(*call, "prompts") != Some(false)) {
                let name = &call.params()["name"];
                if is_made_up(name) || (catalog.lacks(call, name) && admits_absence(call)) {
                    require_code(found, call, Code::INVALID_PARAMS, "a prompt that does not exist");
                }
            }
        })
        .trips(&["> 1 prompts/get {name:'mcp-lab-absent'} ; < 1 error -32603", "> 1 prompts/get {name:'mcp-lab-absent'} ; < 1 {messages:[]}"])
        .passes(&["> 1 prompts/get {name:'mcp-lab-absent'} ; < 1 error -32602"]),
    Rule::should("prompts/missing-argument", "server/prompts#error-handling")
        .says("Getting a prompt without a required argument gets error -32602.", "Check the arguments before filling in the prompt.")
        .needs("prompts/get without a required argument")
        .check(|view, found| {
            let catalog = Catalog::new(view, List::PROMPTS);
            for call in view.calls(GET) {
                let Some(prompt) = catalog.get(call, &call.params()["name"]) else { continue };
                let required = elements(&prompt["arguments"]).iter().filter(|argument| argument["required"] == true);
                let mut names = required.filter_map(|argument| argument["name"].as_str());
                if let Some(name) = names.find(|name| call.params()["arguments"].get(name).is_none()) {
                    require_code(found, call, Code::INVALID_PARAMS, &format!("{} without {}", subject(call), show(&name.into())));
                }
            }
        })
        .trips(&["> 1 prompts/list ; < 1 {prompts:[{name:'a',arguments:[{name:'b',required:true}]}]} ; > 2 prompts/get {name:'a'} ; < 2 {messages:[]}"])
        .passes(&["> 1 prompts/list ; < 1 {prompts:[{name:'a',arguments:[{name:'b',required:true}]}]} ; > 2 prompts/get {name:'a'} ; < 2 error -32602
                   > 3 prompts/get {name:'a'} ; < 3 {resultType:'input_required',requestState:''}"]),
    Rule::should("prompts/list-changed-sent", "server/prompts#list-changed-notification")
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

fn blocks(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, &Value)> {
    finished(view, GET)
        .flat_map(|(call, result)| elements(&result["messages"]).iter().map(move |one| (call, &one["content"])))
}
