//! Suggestions for the arguments of prompts and templates.

use super::errors::require_code;
use super::listing::Catalog;
use super::shapes;
use crate::mcp::method::COMPLETE;
use crate::rules::prelude::*;

const ERROR_HANDLING: &str = "server/utilities/completion#error-handling";

macro_rules! ten_times {
    ($text:expr) => {
        concat!($text, $text, $text, $text, $text, $text, $text, $text, $text, $text)
    };
}
const HUNDRED: &[&str] =
    &[concat!("> 1 completion/complete ; < 1 {completion:{values:[", ten_times!(ten_times!("'a',")), "]}}")];
const TOO_MANY: &[&str] =
    &[concat!("> 1 completion/complete ; < 1 {completion:{values:[", ten_times!(ten_times!("'a',")), "'a']}}")];

pub const RULES: &[Rule] = &[
    Rule::must("completion/capability-declared", SERVER.since(V2025_03_26), "server/utilities/completion#capabilities")
        .says("A server that makes suggestions declares the completions capability.", "Add \"completions\": {} to the capabilities.")
        .needs("a suggestion")
        .check(capability_declared)
        .trips(&["@ | server {} ; > 1 completion/complete ; < 1 {completion:{values:['a']}}"])
        .passes(&["> 1 completion/complete ; < 1 {completion:{values:['a']}}"]),
    Rule::must("completion/result-shape", SERVER, "schema#completeresult")
        .says("The result has completion.values, an array of strings.", "Correct the member that is named, or leave it out.")
        .needs("a result for completion/complete")
        .check(|view, found| shapes::results(view, found, COMPLETE))
        .trips(&["> 1 completion/complete ; < 1 {values:[]}", "> 1 completion/complete ; < 1 {completion:{values:[1]}}"])
        .passes(&["> 1 completion/complete ; < 1 {completion:{values:[],total:0,hasMore:false}}"]),
    Rule::should("completion/max-100-should", HANDSHAKE_SERVER, "server/utilities/completion#completion-results")
        .says("There are at most 100 suggestions.", "Send the best 100, and set hasMore.")
        .needs("a result for completion/complete")
        .check(at_most_100)
        .trips(TOO_MANY)
        .passes(HUNDRED),
    Rule::must("completion/max-100", STATELESS_SERVER, "schema#completeresult")
        .says("There are at most 100 suggestions.", "Send the best 100, and set hasMore.")
        .needs("a result for completion/complete")
        .check(at_most_100)
        .trips(TOO_MANY)
        .passes(HUNDRED),
    Rule::should("completion/unsupported-32601", SERVER.since(V2025_03_26), ERROR_HANDLING)
        .says("A server without completions answers completion/complete with error -32601.", "Answer with -32601, or declare the capability.")
        .needs("completion/complete, on a server without completions")
        .check(unsupported_32601)
        .trips(&["@ | server {} ; > 1 completion/complete {ref:{type:'ref/prompt',name:'a'},argument:{name:'b',value:''}} ; < 1 error -32603"])
        .passes(&["@ | server {} ; > 1 completion/complete {ref:{type:'ref/prompt',name:'a'},argument:{name:'b',value:''}} ; < 1 error -32601"]),
    Rule::should("completion/unknown-prompt", SERVER.since(V2025_03_26), ERROR_HANDLING)
        .says("Completing for a prompt that does not exist gets error -32602.", "Look the prompt up first, and answer with -32602.")
        .needs("completion/complete for a prompt that does not exist")
        .check(unknown_prompt)
        .trips(&["> 1 completion/complete {ref:{type:'ref/prompt',name:'mcp-lab-absent'}} ; < 1 {completion:{values:[]}}"])
        .passes(&["> 1 completion/complete {ref:{type:'ref/prompt',name:'mcp-lab-absent'}} ; < 1 error -32602"]),
    Rule::should("completion/missing-argument", SERVER.since(V2025_03_26), ERROR_HANDLING)
        .says("A completion/complete that lacks a required parameter gets error -32602.", "Check ref and argument first.")
        .needs("completion/complete without a required parameter")
        .check(missing_argument)
        .trips(&["> 1 completion/complete {ref:{type:'ref/prompt',name:'a'}} ; < 1 error -32603"])
        .passes(&["> 1 completion/complete {ref:{type:'ref/prompt',name:'a'}} ; < 1 error -32602"]),
];

fn capability_declared(view: View<'_>, found: &mut Findings) {
    for (call, declared) in suggesting(view).filter_map(|call| Some((call, call.server_declares("completions")?))) {
        found.require(declared, call, || "suggestions came, but the capabilities lack `completions`");
    }
}

fn at_most_100(view: View<'_>, found: &mut Findings) {
    for (call, result) in view.final_results(COMPLETE) {
        let Some(values) = result["completion"]["values"].as_array() else { continue };
        found.require(values.len() <= 100, call, || format!("{} suggestions came in one result", values.len()));
    }
}

fn unsupported_32601(view: View<'_>, found: &mut Findings) {
    let supporting: HashSet<_> = suggesting(view).map(Msg::server_number).collect();
    for call in view.calls(COMPLETE).filter(|call| call.server_declares("completions") == Some(false)) {
        if !supporting.contains(&call.server_number()) && view.param_faults(call).is_empty() {
            require_code(found, call, Code::METHOD_NOT_FOUND, "`completion/complete`, which is not declared,");
        }
    }
}

fn unknown_prompt(view: View<'_>, found: &mut Findings) {
    let catalog = Catalog::new(view, List::PROMPTS);
    for call in supported(view).filter(|call| call.params()["ref"]["type"] == "ref/prompt") {
        if catalog.is_absent(call, &call.params()["ref"]["name"]) {
            require_code(found, call, Code::INVALID_PARAMS, "completing for a prompt that does not exist");
        }
    }
}

fn missing_argument(view: View<'_>, found: &mut Findings) {
    for call in supported(view) {
        let mut faults = view.param_faults(call).into_iter();
        if let Some(fault) = faults.find(|fault| fault.part == Part::Own && fault.found.is_none()) {
            require_code(found, call, Code::INVALID_PARAMS, format!("`{COMPLETE}` without `{}`", fault.path));
        }
    }
}

fn supported(view: View<'_>) -> impl Iterator<Item = Msg<'_>> {
    view.calls(COMPLETE).filter(|call| call.server_declares("completions") == Some(true))
}

fn suggesting(view: View<'_>) -> impl Iterator<Item = Msg<'_>> {
    let results = view.final_results(COMPLETE);
    results.filter(|(_, result)| !elements(&result["completion"]["values"]).is_empty()).map(|(call, _)| call)
}
