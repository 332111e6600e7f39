//! Suggestions for the arguments of prompts and templates.

use std::collections::HashSet;

use super::listing::{Catalog, server};
use super::outcome::{admits_absence, declares, is_made_up, require_code};
use super::shapes::{self, elements, finished};
use crate::rules::prelude::*;
use crate::rules::shape::Part;

const COMPLETE: &str = method::COMPLETE;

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
    Rule::must("completion/capability-declared", "server/utilities/completion#capabilities")
        .since(V2025_03_26)
        .says("A server that makes suggestions declares the completions capability.", "Add \"completions\": {} to the capabilities.")
        .needs("a suggestion")
        .check(|view, found| {
            for (call, declared) in suggesting(view).filter_map(|call| Some((call, declares(call, "completions")?))) {
                found.require(declared, call, || "suggestions came, but the capabilities lack `completions`");
            }
        })
        .trips(&["@ | server {} ; > 1 completion/complete ; < 1 {completion:{values:['a']}}"])
        .passes(&["> 1 completion/complete ; < 1 {completion:{values:['a']}}"]),
    Rule::must("completion/result-shape", "schema#completeresult")
        .says("The result has completion.values, an array of strings.", "Correct the member that is named, or leave it out.")
        .needs("a result for completion/complete")
        .check(|view, found| shapes::results(view, found, COMPLETE, &[Part::Own]))
        .trips(&["> 1 completion/complete ; < 1 {values:[]}", "> 1 completion/complete ; < 1 {completion:{values:[1]}}"])
        .passes(&["> 1 completion/complete ; < 1 {completion:{values:[],total:0,hasMore:false}}"]),
    Rule::should("completion/max-100-should", "server/utilities/completion#completion-results")
        .until(V2025_11_25)
        .says("There are at most 100 suggestions.", "Send the best 100, and set hasMore.")
        .needs("a result for completion/complete")
        .check(at_most_100)
        .trips(TOO_MANY)
        .passes(HUNDRED),
    Rule::must("completion/max-100", "schema#completeresult")
        .since(V2026_07_28)
        .says("There are at most 100 suggestions.", "Send the best 100, and set hasMore.")
        .needs("a result for completion/complete")
        .check(at_most_100)
        .trips(TOO_MANY)
        .passes(HUNDRED),
    Rule::should("completion/unsupported-32601", "server/utilities/completion#error-handling")
        .since(V2025_03_26)
        .says("A server without completions answers completion/complete with error -32601.", "Answer with -32601, or declare the capability.")
        .needs("completion/complete, on a server without completions")
        .check(|view, found| {
            let supporting: HashSet<_> = suggesting(view).map(server).collect();
            for call in view.calls(COMPLETE).filter(|call| declares(*call, "completions") == Some(false)) {
                if !supporting.contains(&server(call)) && shapes::of_params(view, call).is_empty() {
                    require_code(found, call, Code::METHOD_NOT_FOUND, "`completion/complete`, which is not declared,");
                }
            }
        })
        .trips(&["@ | server {} ; > 1 completion/complete {ref:{type:'ref/prompt',name:'a'},argument:{name:'b',value:''}} ; < 1 error -32603"])
        .passes(&["@ | server {} ; > 1 completion/complete {ref:{type:'ref/prompt',name:'a'},argument:{name:'b',value:''}} ; < 1 error -32601"]),
    Rule::should("completion/unknown-prompt", "server/utilities/completion#error-handling")
        .since(V2025_03_26)
        .says("Completing for a prompt that does not exist gets error -32602.", "Look the prompt up first, and answer with -32602.")
        .needs("completion/complete for a prompt that does not exist")
        .check(|view, found| {
            let catalog = Catalog::new(view, List::PROMPTS);
            for call in supported(view).filter(|call| call.params()["ref"]["type"] == "ref/prompt") {
                let name = &call.params()["ref"]["name"];
                if is_made_up(name) || (catalog.lacks(call, name) && admits_absence(call)) {
                    require_code(found, call, Code::INVALID_PARAMS, "completing for a prompt that does not exist");
                }
            }
        })
        .trips(&["> 1 completion/complete {ref:{type:'ref/prompt',name:'mcp-lab-absent'}} ; < 1 {completion:{values:[]}}"])
        .passes(&["> 1 completion/complete {ref:{type:'ref/prompt',name:'mcp-lab-absent'}} ; < 1 error -32602"]),
    Rule::should("completion/missing-argument", "server/utilities/completion#error-handling")
        .since(V2025_03_26)
        .says("A completion/complete that lacks a required parameter gets error -32602.", "Check ref and argument first.")
        .needs("completion/complete without a required parameter")
        .check(|view, found| {
            for call in supported(view) {
                let mut faults = shapes::of_params(view, call).into_iter();
                if let Some(fault) = faults.find(|fault| fault.part == Part::Own && fault.found.is_none()) {
                    require_code(found, call, Code::INVALID_PARAMS, &format!("`{COMPLETE}` without `{}`", fault.path));
                }
            }
        })
        .trips(&["> 1 completion/complete {ref:{type:'ref/prompt',name:'a'}} ; < 1 error -32603"])
        .passes(&["> 1 completion/complete {ref:{type:'ref/prompt',name:'a'}} ; < 1 error -32602"]),
];

fn supported(view: View<'_>) -> impl Iterator<Item = Msg<'_>> {
    view.calls(COMPLETE).filter(|call| declares(*call, "completions") == Some(true))
}

fn suggesting(view: View<'_>) -> impl Iterator<Item = Msg<'_>> {
    finished(view, COMPLETE)
        .filter(|(_, result)| !elements(&result["completion"]["values"]).is_empty())
        .map(|(call, _)| call)
}

fn at_most_100(view: View<'_>, found: &mut Findings) {
    for (call, result) in finished(view, COMPLETE) {
        let Some(values) = result["completion"]["values"].as_array() else { continue };
        found.require(values.len() <= 100, call, || format!("{} suggestions came in one result", values.len()));
    }
}
