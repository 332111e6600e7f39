//! Requests for a completion from the client's model.

use std::collections::HashSet;

use super::asks::Ask;
use super::shapes::{self, elements};
use crate::rules::prelude::*;
use crate::rules::shape::{self, Part};
use crate::transcript::marker::holds_redaction;

const SAMPLE: &str = method::SAMPLE;

pub const RULES: &[Rule] = &[
    Rule::must("sampling/request-shape", "schema#createmessagerequest")
        .says(
            "A sampling request has maxTokens and messages, each with the role \"user\" or \"assistant\" and content blocks.",
            "Correct the member that is named; instructions go in systemPrompt.",
        )
        .needs("a sampling request")
        .check(|view, found| {
            let parts = [Part::Own, Part::Block, Part::InputSchema, Part::OutputSchema, Part::StructuredContent];
            for ask in Ask::of(view, SAMPLE) {
                let faults = shape::params(view.revision, SAMPLE, ask.params).unwrap_or_default();
                shapes::report(found, ask.message, &ask.subject(), faults, &parts);
            }
        })
        .trips(&[
            "> 1 tools/call ; < 1 {resultType:'input_required',inputRequests:{k:{method:'sampling/createMessage',params:{messages:[]}}}}",
            "@ 2025-11-25 ; < 1 sampling/createMessage {maxTokens:1,messages:[{role:'user',content:'Hello'}]}",
            "@ 2025-06-18 ; < 1 sampling/createMessage {maxTokens:1,messages:[{role:'user',content:[]}]}",
            "@ 2025-11-25 ; < 1 sampling/createMessage {maxTokens:1,messages:[],modelPreferences:{costPriority:2}}",
        ])
        .passes(&["@ 2025-11-25 ; < 1 sampling/createMessage {maxTokens:1,messages:[{role:'user',content:[{type:'text',text:''}]}]}"]),
    Rule::must("sampling/tools-declared", "client/sampling#tools-in-sampling")
        .since(V2025_11_25)
        .says("A sampling request has tools or toolChoice only if the client declared sampling.tools.", "Check the capability first.")
        .needs("a sampling request with tools")
        .check(|view, found| {
            for ask in Ask::of(view, SAMPLE).filter(|ask| !ask.params["tools"].is_null() || !ask.params["toolChoice"].is_null()) {
                let Some(sampling) = ask.capability("sampling") else { continue };
                found.require(sampling.get("tools").is_some(), ask.message, || {
                    format!("{} offers tools, though the client did not declare sampling.tools", ask.subject())
                });
            }
        })
        .trips(&["@ 2025-11-25 | client {sampling:{}} ; < 1 sampling/createMessage {toolChoice:{}}"])
        .passes(&["@ 2025-11-25 ; < 1 sampling/createMessage {tools:[]}"]),
    Rule::must("sampling/tool-results-alone", "client/sampling#tool-result-messages")
        .since(V2025_11_25)
        .says("A message with a tool_result block holds no other kind of block.", "Move the other blocks to a message of their own.")
        .needs("a sampling request with a tool result")
        .check(|view, found| {
            for ask in Ask::of(view, SAMPLE) {
                for (index, turn) in elements(&ask.params["messages"]).iter().enumerate() {
                    let results = of_type(turn, "tool_result").count();
                    if results > 0 && turn["role"] == "user" {
                        found.require(results == blocks(turn).len(), ask.message, || {
                            format!("{}: messages[{index}] mixes tool results with other content", ask.subject())
                        });
                    }
                }
            }
        })
        .trips(&["@ 2025-11-25 ; < 1 sampling/createMessage {messages:[{role:'user',content:[{type:'tool_result'},{type:'text'}]}]}"])
        .passes(&["@ 2025-11-25 ; < 1 sampling/createMessage {messages:[{role:'user',content:{type:'tool_result'}}]}"]),
    Rule::must("sampling/tool-use-answered", "client/sampling#tool-use-and-result-balance")
        .since(V2025_11_25)
        .says(
            "Each tool_use is answered by a tool_result in the next message, and each result answers an earlier use.",
            "Follow the assistant's message with one user message that has a result for every id.",
        )
        .needs("a sampling request with a tool use or result")
        .check(|view, found| {
            for ask in Ask::of(view, SAMPLE) {
                let turns = elements(&ask.params["messages"]);
                if turns.iter().any(|turn| of_type(turn, "tool_use").chain(of_type(turn, "tool_result")).next().is_some()) {
                    found.report(ask.message, imbalance(turns).map(|problem| format!("{}: {problem}", ask.subject())));
                }
            }
        })
        .trips(&[
            "@ 2025-11-25 ; < 1 sampling/createMessage {messages:[{role:'assistant',content:{type:'tool_use',id:'a'}}]}",
            "@ 2025-11-25 ; < 1 sampling/createMessage {messages:[{role:'user',content:{type:'tool_result',toolUseId:'a'}}]}",
        ])
        .passes(&["@ 2025-11-25 ; < 1 sampling/createMessage {messages:[{role:'assistant',content:[{type:'tool_use',id:'a'},{type:'tool_use',id:'b'}]},\
                   {role:'user',content:[{type:'tool_result',toolUseId:'b'},{type:'tool_result',toolUseId:'a'}]}]}"]),
    Rule::should("sampling/include-context", "client/sampling#capabilities")
        .since(V2025_11_25)
        .says("includeContext is absent or \"none\".", "Leave it out, and put the context in the messages.")
        .needs("a sampling request")
        .check(|view, found| {
            for ask in Ask::of(view, SAMPLE) {
                let context = &ask.params["includeContext"];
                found.require(context != "thisServer" && context != "allServers", ask.message, || {
                    format!("{} has the deprecated includeContext {}", ask.subject(), show(context))
                });
            }
        })
        .trips(&["@ 2025-11-25 ; < 1 sampling/createMessage {includeContext:'thisServer'}"])
        .passes(&["@ 2025-11-25 ; < 1 sampling/createMessage {includeContext:'none'}"]),
];

fn blocks(turn: &Value) -> &[Value] {
    turn["content"].as_array().map_or(std::slice::from_ref(&turn["content"]), Vec::as_slice)
}

fn of_type<'a>(turn: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    blocks(turn).iter().filter(move |block| block["type"] == kind)
}

fn imbalance(turns: &[Value]) -> Option<String> {
    let mut used = HashSet::new();
    for (index, turn) in turns.iter().enumerate() {
        let mut results = of_type(turn, "tool_result").map(|block| &block["toolUseId"]);
        if let Some(id) = results.find(|id| !used.contains(id) && !holds_redaction(id)) {
            return Some(format!(
                "messages[{index}] has a result for {}, which no earlier tool_use has as its id",
                show(id)
            ));
        }
        let next = turns.get(index + 1).filter(|next| next["role"] == "user");
        let answered: HashSet<_> =
            next.into_iter().flat_map(|next| of_type(next, "tool_result")).map(|block| &block["toolUseId"]).collect();
        for id in of_type(turn, "tool_use").map(|block| &block["id"]) {
            if turn["role"] == "assistant" && !answered.contains(id) {
                return Some(format!(
                    "the tool_use {} in messages[{index}] has no result in the next message",
                    show(id)
                ));
            }
            used.insert(id);
        }
    }
    None
}
