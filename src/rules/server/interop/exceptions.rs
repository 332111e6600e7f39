//! A tool that is given what its schema allows does not fall over.

use super::outcomes::is_excused;
use crate::mcp::unhandled::{is_internal_error, misread_as_regex, rejected_output, words};
use crate::rules::prelude::*;
use crate::rules::server::features::listing::Catalog;
use crate::rules::server::features::tool_calls::Schemas;
use crate::rules::server::protocol::calls::is_legal;
use crate::sys::text::excerpt;

const NO_REASON_GIVEN: &str = "https://github.com/Comfy-Org/comfy-mcp/issues/267";
const OUTPUT_CHECK: &str = "https://github.com/modelcontextprotocol/typescript-sdk/blob/7944c31eaef2034973fb3115d69aec58e6c92ee1/packages/server/src/server/mcp.ts";

pub const RULES: &[Rule] = &[EXCEPTION_HANDLED, OUTPUT_ACCEPTED];

const EXCEPTION_HANDLED: Rule = Rule::advice("interop/tool-exception-handled", SERVER, NO_REASON_GIVEN)
    .says(
        "A call that fits the inputSchema is answered or refused. An unhandled exception tells the model nothing that it can act on.",
        "Find the exception in the server's log; `mcp-lab fuzz` quotes it from stderr. Handle that input, refuse it with a reason (in Python, raise ToolError), or narrow the schema.",
    )
    .needs("a call of a listed tool with valid arguments")
    .check(tool_exception_handled)
    .trips(&[
        "> 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{}}]}
         > 2 tools/call {name:'a'} ; < 2 {content:[{type:'text',text:'Error executing tool a'}],isError:true}",
        "> 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{}}]}
         > 2 tools/call {name:'a'} ; < 2 {content:[{type:'text',text:'list index out of range'}],isError:true}",
    ])
    .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{required:['b']}}]}
               > 2 tools/call {name:'a'} ; < 2 {content:[{type:'text',text:'Error executing tool a'}],isError:true}
               > 3 tools/call {name:'a',arguments:{b:1}} ; < 3 {content:[{type:'text',text:'No such b'}],isError:true}"]);

const OUTPUT_ACCEPTED: Rule = Rule::advice("interop/output-accepted-by-sdk", SERVER.since(V2025_06_18), OUTPUT_CHECK)
    .says(
        "What a tool returns fits its outputSchema. Otherwise the SDK sends an error in its place, after the tool has acted.",
        "Return structuredContent that fits the schema, or widen the schema. For a failure, set isError.",
    )
    .needs("a call of a tool with an outputSchema")
    .check(output_accepted_by_sdk)
    .trips(&["> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{}}]}
              > 2 tools/call {name:'a'} ; < 2 {content:[{type:'text',text:'Output validation error: no b'}],isError:true}"])
    .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{}}]}
               > 2 tools/call {name:'a'} ; < 2 {content:[],structuredContent:{}}
               > 3 tools/call {name:'a'} ; < 3 {content:[{type:'text',text:'Input validation error: no b'}],isError:true}"]);

fn output_accepted_by_sdk(view: View<'_>, found: &mut Findings) {
    let catalog = Catalog::new(view, List::TOOLS);
    for call in view.calls(method::TOOLS_CALL) {
        let has_schema = catalog.get(call, &call.params()["name"]).is_some_and(|tool| tool["outputSchema"].is_object());
        let Some(response) = call.outcome().filter(|_| has_schema) else { continue };
        match rejected_output(response) {
            Some(why) => {
                found.fault(call, format!("{} broke its outputSchema: {}", call.subject(), excerpt(&why, 200)))
            }
            None if call.succeeded() => found.pass(),
            None => {}
        }
    }
}

fn tool_exception_handled(view: View<'_>, found: &mut Findings) {
    let (catalog, mut schemas) = (Catalog::new(view, List::TOOLS), Schemas::new(view.revision));
    for call in view.calls(method::TOOLS_CALL).filter(|call| is_legal(*call) && !is_excused(*call)) {
        let name = &call.params()["name"];
        let (Some(tool), Some(response)) = (catalog.get(call, name), call.outcome()) else { continue };
        if call.ending.is_silence() || !view.has_valid_params(call) || !schemas.has_valid_arguments(tool, call) {
            continue;
        }
        if !is_internal_error(name.as_str().unwrap_or_default(), response) && !misread_as_regex(tool, response) {
            found.pass();
            continue;
        }
        let message = format!("{} did not handle an exception: {}", call.subject(), excerpt(&words(response), 160));
        // Other rules judge an error. What they find in a result is about its shape, and must not hide this.
        if call.final_error().is_some() {
            found.fault_unless_claimed(call.at, call, message);
        } else {
            found.fault(call, message);
        }
    }
}
