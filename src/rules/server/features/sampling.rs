//! Requests for a completion from the client's model.

use super::questions::Question;
use crate::mcp::method::SAMPLE;
use crate::rules::prelude::*;
use crate::rules::shared::sampling::{mixes_results, offers_tools, tool_results, tool_uses};

pub const RULES: &[Rule] = &[
    Rule::must("sampling/request-shape", SERVER, "schema#createmessagerequest")
        .says(
            "A sampling request has maxTokens and messages, each with the role \"user\" or \"assistant\" and content blocks.",
            "Correct the member that is named; instructions go in systemPrompt.",
        )
        .needs("a sampling request")
        .check(request_shape)
        .trips(&[
            "> 1 tools/call ; < 1 {resultType:'input_required',inputRequests:{k:{method:'sampling/createMessage',params:{messages:[]}}}}",
            "@ 2025-11-25 ; < 1 sampling/createMessage {maxTokens:1,messages:[{role:'user',content:'Hello'}]}",
            "@ 2025-06-18 ; < 1 sampling/createMessage {maxTokens:1,messages:[{role:'user',content:[]}]}",
            "@ 2025-11-25 ; < 1 sampling/createMessage {maxTokens:1,messages:[],modelPreferences:{costPriority:2}}",
        ])
        .passes(&["@ 2025-11-25 ; < 1 sampling/createMessage {maxTokens:1,messages:[{role:'user',content:[{type:'text',text:''}]}]}"]),
    Rule::must("sampling/tools-declared", SERVER.since(V2025_11_25), "client/sampling#tools-in-sampling")
        .says("A sampling request has tools or toolChoice only if the client declared sampling.tools.", "Check the capability first.")
        .needs("a sampling request with tools")
        .check(tools_declared)
        .trips(&["@ 2025-11-25 | client {sampling:{}} ; < 1 sampling/createMessage {toolChoice:{}}"])
        .passes(&["@ 2025-11-25 ; < 1 sampling/createMessage {tools:[]}"]),
    Rule::must("sampling/tool-results-alone", SERVER.since(V2025_11_25), "client/sampling#tool-result-messages")
        .says("A message with a tool_result block holds no other kind of block.", "Move the other blocks to a message of their own.")
        .needs("a sampling request with a tool result")
        .check(tool_results_alone)
        .trips(&["@ 2025-11-25 ; < 1 sampling/createMessage {messages:[{role:'user',content:[{type:'tool_result'},{type:'text'}]}]}"])
        .passes(&["@ 2025-11-25 ; < 1 sampling/createMessage {messages:[{role:'user',content:{type:'tool_result'}}]}"]),
    Rule::must("sampling/tool-use-answered", SERVER.since(V2025_11_25), "client/sampling#tool-use-and-result-balance")
        .says(
            "Each tool_use is answered by a tool_result in the next message, and each result answers an earlier use.",
            "Follow the assistant's message with one user message that has a result for every id.",
        )
        .needs("a sampling request with a tool use or result")
        .check(tool_use_answered)
        .trips(&[
            "@ 2025-11-25 ; < 1 sampling/createMessage {messages:[{role:'assistant',content:{type:'tool_use',id:'a'}}]}",
            "@ 2025-11-25 ; < 1 sampling/createMessage {messages:[{role:'user',content:{type:'tool_result',toolUseId:'a'}}]}",
        ])
        .passes(&["@ 2025-11-25 ; < 1 sampling/createMessage {messages:[{role:'assistant',content:[{type:'tool_use',id:'a'},{type:'tool_use',id:'b'}]},\
                   {role:'user',content:[{type:'tool_result',toolUseId:'b'},{type:'tool_result',toolUseId:'a'}]}]}"]),
    Rule::should("sampling/include-context", SERVER.since(V2025_11_25), "client/sampling#capabilities")
        .says("includeContext is absent or \"none\".", "Leave it out, and put the context in the messages.")
        .needs("a sampling request")
        .check(include_context)
        .trips(&["@ 2025-11-25 ; < 1 sampling/createMessage {includeContext:'thisServer'}"])
        .passes(&["@ 2025-11-25 ; < 1 sampling/createMessage {includeContext:'none'}"]),
];

fn request_shape(view: View<'_>, found: &mut Findings) {
    let parts = [Part::Own, Part::Block, Part::InputSchema, Part::OutputSchema, Part::StructuredContent];
    for question in Question::of(view, SAMPLE) {
        found.report_shape(question.message, question, question.faults(view), &parts);
    }
}

fn tools_declared(view: View<'_>, found: &mut Findings) {
    for question in Question::of(view, SAMPLE).filter(|question| offers_tools(question.params)) {
        let Some(sampling) = question.capability("sampling") else { continue };
        let problem = || format!("{question} offers tools, though the client did not declare sampling.tools");
        found.require(sampling.get("tools").is_some(), question.message, problem);
    }
}

fn tool_results_alone(view: View<'_>, found: &mut Findings) {
    for question in Question::of(view, SAMPLE) {
        for (index, turn) in elements(&question.params["messages"]).iter().enumerate() {
            if turn["role"] == "user" && tool_results(turn).next().is_some() {
                let problem = || format!("{question}: messages[{index}] mixes tool results with other content");
                found.require(!mixes_results(turn), question.message, problem);
            }
        }
    }
}

fn tool_use_answered(view: View<'_>, found: &mut Findings) {
    for question in Question::of(view, SAMPLE) {
        let turns = elements(&question.params["messages"]);
        if turns.iter().any(|turn| tool_uses(turn).chain(tool_results(turn)).next().is_some()) {
            found.report(question.message, imbalance(turns).map(|problem| format!("{question}: {problem}")));
        }
    }
}

fn include_context(view: View<'_>, found: &mut Findings) {
    for question in Question::of(view, SAMPLE) {
        let context = &question.params["includeContext"];
        let problem = || format!("{question} has the deprecated includeContext {}", show(context));
        found.require(context != "thisServer" && context != "allServers", question.message, problem);
    }
}

fn imbalance(turns: &[Value]) -> Option<String> {
    let mut used = HashSet::new();
    for (index, turn) in turns.iter().enumerate() {
        if let Some(id) = tool_results(turn).find(|id| !used.contains(id) && !holds_redaction(id)).map(show) {
            return Some(format!("messages[{index}] has a result for {id}, which no earlier tool_use has as its id"));
        }
        let next = turns.get(index + 1).filter(|next| next["role"] == "user");
        let answered: HashSet<_> = next.into_iter().flat_map(tool_results).collect();
        if let Some(id) = tool_uses(turn).find(|id| turn["role"] == "assistant" && !answered.contains(id)).map(show) {
            return Some(format!("the tool_use {id} in messages[{index}] has no result in the next message"));
        }
        used.extend(tool_uses(turn));
    }
    None
}
