//! A tool that is given what its schema allows does not fall over.

use super::outcomes::is_excused;
use crate::mcp::unhandled::{is_internal_error, words};
use crate::rules::prelude::*;
use crate::rules::server::features::listing::Catalog;
use crate::rules::server::features::tool_calls::Schemas;
use crate::rules::server::protocol::calls::is_legal;
use crate::sys::text::excerpt;

const NO_REASON_GIVEN: &str = "https://github.com/Comfy-Org/comfy-mcp/issues/267";

pub const RULES: &[Rule] = &[Rule::advice("interop/tool-exception-handled", SERVER, NO_REASON_GIVEN)
    .says(
        "A call that fits the inputSchema is answered or refused. An unhandled exception tells the model nothing that it can act on.",
        "Look in the server's log for the exception. Handle that input, refuse it with a reason, or narrow the schema.",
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
               > 3 tools/call {name:'a',arguments:{b:1}} ; < 3 {content:[{type:'text',text:'No such b'}],isError:true}"])];

fn tool_exception_handled(view: View<'_>, found: &mut Findings) {
    let (catalog, mut schemas) = (Catalog::new(view, List::TOOLS), Schemas::new(view.revision));
    for call in view.calls(method::TOOLS_CALL).filter(|call| is_legal(*call) && !is_excused(*call)) {
        let name = &call.params()["name"];
        let (Some(tool), Some(response)) = (catalog.get(call, name), call.outcome()) else { continue };
        if call.ending.is_silence() || !view.has_valid_params(call) || !schemas.has_valid_arguments(tool, call) {
            continue;
        }
        if !is_internal_error(name.as_str().unwrap_or_default(), response) {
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
