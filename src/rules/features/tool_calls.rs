//! How a server answers `tools/call`.

use std::collections::{HashMap, HashSet};

use super::asks::identity;
use super::listing::Catalog;
use super::lists;
use super::outcome::{admits_absence, declares, failed, is_made_up, succeeded, wants_input};
use super::shapes::{self, elements, finished, subject};
use super::tools::DIALECTS_SINCE;
use crate::jsonrpc::number;
use crate::rules::prelude::*;
use crate::rules::shape::Part;
use crate::schema::{Compiled, Verdict};
use crate::transcript::marker::holds_redaction;

const CALL: &str = method::TOOLS_CALL;

pub const RULES: &[Rule] = &[
    Rule::should("tools/name-case-sensitive", "server/tools#tool-names")
        .since(V2025_11_25)
        .says("A name in other letter case does not run the tool.", "Compare tool names exactly.")
        .needs("a call that names a tool in other letter case")
        .check(|view, found| {
            let catalog = Catalog::new(view, List::TOOLS);
            for call in view.calls(CALL).filter(|call| succeeded(*call) || failed(*call)) {
                if let Some(tool) = miscased(&catalog, call) {
                    found.require(failed(call), call, || format!("{} ran {}", subject(call), show(&tool.into())));
                }
            }
        })
        .trips(&["> 1 tools/list ; < 1 {tools:[{name:'a'}]} ; > 2 tools/call {name:'A'} ; < 2 {content:[]}"])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a'}]} ; > 2 tools/call {name:'A'} ; < 2 error -32602"]),
    Rule::must("tools/call-result-shape", "schema#calltoolresult")
        .says(
            "A tool's result has a content array, and isError, if present, is a boolean.",
            "Always send content, as an array of blocks, even beside structuredContent.",
        )
        .needs("a tool's result")
        .check(|view, found| shapes::results(view, found, CALL, &[Part::Own]))
        .trips(&["> 1 tools/call {name:'a'} ; < 1 {content:'open'}", "> 1 tools/call {name:'a'} ; < 1 {structuredContent:{}}"])
        .passes(&[
            "> 1 tools/call {name:'a'} ; < 1 {resultType:'input_required'} ; > 2 tools/call {name:'a'} ; < 2 {content:[{type:'json'}]}",
            "@ 2025-11-25 ; > 1 tools/call {name:'a',task:{}} ; < 1 {task:{}} ; > 2 tools/call {name:'a'} ; < 2 {content:[]}",
        ]),
    Rule::must("tools/structured-content-object", "schema#calltoolresult")
        .since(V2025_06_18)
        .until(V2025_11_25)
        .says("structuredContent is an object.", "Wrap the value in an object, or leave the member out.")
        .needs("a result with structuredContent")
        .check(|view, found| {
            for (call, _) in finished(view, CALL).filter(|(_, result)| result.get("structuredContent").is_some()) {
                shapes::report(found, call, &subject(call), shapes::of_result(view, call), &[Part::StructuredContent]);
            }
        })
        .trips(&["> 1 tools/call {name:'a'} ; < 1 {content:[],structuredContent:[1]}"])
        .passes(&["> 1 tools/call {name:'a'} ; < 1 {content:[],structuredContent:{}}"]),
    Rule::must("tools/structured-matches-schema", "server/tools#output-schema")
        .since(V2025_06_18)
        .says(
            "A tool with an outputSchema returns structuredContent that fits it, unless it reports an error.",
            "Validate the output against the schema before sending it, and set isError on a failure.",
        )
        .needs("a successful call of a tool with an outputSchema")
        .yields_to(&["tools/structured-content-object"])
        .check(structured_matches_schema)
        .trips(&[
            "> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{type:'object'}}]} ; > 2 tools/call {name:'a'} ; < 2 {content:[]}",
            "> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{type:'integer'}}]}
             > 2 tools/call {name:'a'} ; < 2 {content:[],structuredContent:'3'}",
        ])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{type:'null'}}]}
                   > 2 tools/call {name:'a'} ; < 2 {content:[],structuredContent:null}
                   > 3 tools/call {name:'a'} ; < 3 {content:[],isError:true}
                   < notifications/tools/list_changed ; > 4 tools/call {name:'a'} ; < 4 {content:[]}"]),
    Rule::should("tools/structured-as-text", "server/tools#structured-content")
        .since(V2025_06_18)
        .says(
            "A result repeats its structuredContent as JSON in a text block.",
            "Add a text block with the serialized value, for clients that read only content.",
        )
        .needs("a result with structuredContent")
        .yields_to(&["tools/call-result-shape", "tools/structured-content-object", "content/block-shape"])
        .check(|view, found| {
            for (call, result) in finished(view, CALL) {
                let value = &result["structuredContent"];
                let mut texts = elements(&result["content"]).iter().filter_map(|block| block["text"].as_str());
                if value.is_null() {
                    continue;
                } else if texts.any(|text| value == text || serde_json::from_str(text).is_ok_and(|read| same(&read, value))) {
                    found.pass();
                } else if !holds_redaction(result) {
                    found.fault(call, format!("{}: no text block holds the structuredContent as JSON", subject(call)));
                }
            }
        })
        .trips(&["> 1 tools/call {name:'a'} ; < 1 {content:[{type:'text',text:'One'}],structuredContent:[1]}"])
        .passes(&["> 1 tools/call {name:'a'} ; < 1 {content:[{type:'text',text:'One'},{type:'text',text:'[ 1.0 ]'}],structuredContent:[1]}"]),
    Rule::should("tools/embedded-resource-capability", "server/tools#embedded-resources")
        .since(V2025_06_18)
        .says("A server whose tools embed resources declares the resources capability.", "Offer resources, or return text.")
        .needs("a tool's result with an embedded resource")
        .check(|view, found| {
            for (call, result) in finished(view, CALL) {
                let embeds = elements(&result["content"]).iter().any(|block| block["type"] == "resource");
                if let Some(declared) = declares(call, "resources").filter(|_| embeds) {
                    found.require(declared, call, || format!("{} embeds a resource", subject(call)));
                }
            }
        })
        .trips(&["@ | server {tools:{}} ; > 1 tools/call {name:'a'} ; < 1 {content:[{type:'resource'}]}"])
        .passes(&["> 1 tools/call {name:'a'} ; < 1 {content:[{type:'resource'}]}"]),
    Rule::should("tools/execution-error-in-result", "schema#calltoolresult")
        .says(
            "A failure inside a tool is a result with isError, which the model can read.",
            "Catch the tool's errors and return them as content with \"isError\": true.",
        )
        .needs("a tool that fails")
        .check(execution_errors)
        .trips(&["> 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{}}]} ; > 2 tools/call {name:'a'} ; < 2 error -32603"])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{required:['b']}}]} ; > 2 tools/call {name:'a'} ; < 2 error -32603
                   > 3 tools/call {name:'a',arguments:{b:1}} ; < 3 error -32602
                   > 4 tools/call {name:'a',arguments:{b:1}} ; < 4 {content:[],isError:true}
                   > 5 tools/call {name:'a',arguments:{b:2}} ; < 5 {content:[]}
                   > 6 tools/call {name:'a',arguments:{b:2}} ; < 6 error -32603"]),
    Rule::should("tools/unknown-tool-error", "server/tools#error-handling")
        .says("A call of a tool that does not exist gets a JSON-RPC error.", "Answer with error -32602, not with a result.")
        .needs("a call of a tool that does not exist")
        .check(|view, found| {
            let catalog = Catalog::new(view, List::TOOLS);
            for call in view.calls(CALL).filter(|call| succeeded(*call) || failed(*call)) {
                let name = &call.params()["name"];
                if is_made_up(name) || (catalog.lacks(call, name) && admits_absence(call)) {
                    found.require(call.error().is_some(), call, || "a call of a tool that does not exist got a result");
                }
            }
        })
        .trips(&[
            "> 1 tools/call {name:'mcp-lab-absent'} ; < 1 {content:[]}",
            "> 1 tools/list ; < 1 {tools:[]} ; > 2 tools/call {name:'a'} ; < 2 {content:[{text:'Unknown tool: a'}],isError:true}",
        ])
        .passes(&["> 1 tools/list ; < 1 {tools:[]} ; > 2 tools/call {name:'hidden'} ; < 2 {content:[]}
                   > 3 tools/call {name:'mcp-lab-absent'} ; < 3 error -32602"]),
    Rule::should("tools/malformed-call-error", "server/tools#error-handling")
        .says(
            "A tools/call without a string name, or whose arguments are no object, gets a JSON-RPC error.",
            "Check the params first, and answer with error -32602.",
        )
        .needs("a malformed tools/call")
        .check(|view, found| {
            for call in view.calls(CALL).filter(|call| succeeded(*call) || failed(*call)) {
                let is_flagrant = |fault: &crate::rules::shape::Fault| {
                    fault.path == "name" || (fault.path == "arguments" && !call.params()["arguments"].is_null())
                };
                if let Some(fault) = shapes::of_params(view, call).into_iter().find(is_flagrant) {
                    found.require(call.error().is_some(), call, || format!("a malformed call ({fault}) got a result"));
                }
            }
        })
        .trips(&["> 1 tools/call {} ; < 1 {content:[],isError:true}", "> 1 tools/call {name:'a',arguments:'b'} ; < 1 {content:[]}"])
        .passes(&["> 1 tools/call {} ; < 1 error -32602 ; > 2 tools/call {name:'a',arguments:null} ; < 2 {content:[]}"]),
    Rule::should("tools/invalid-arguments-refused", "server/tools#error-handling")
        .says(
            "A call that lacks a required argument, or has an object for a simple one, does not succeed.",
            "Validate the arguments against the inputSchema, and answer with isError.",
        )
        .needs("a call with invalid arguments")
        .check(|view, found| {
            let catalog = Catalog::new(view, List::TOOLS);
            for call in view.calls(CALL).filter(|call| succeeded(*call) || failed(*call)) {
                let tool = catalog.get(call, &call.params()["name"]);
                if let Some(flaw) = tool.and_then(|tool| flagrant_flaw(&tool["inputSchema"], &call.params()["arguments"])) {
                    found.require(failed(call), call, || format!("{} succeeded {flaw}", subject(call)));
                }
            }
        })
        .trips(&[
            "> 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{required:['b']}}]} ; > 2 tools/call {name:'a'} ; < 2 {content:[]}",
            "> 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{properties:{b:{type:'string'}}}}]}
             > 2 tools/call {name:'a',arguments:{b:{}}} ; < 2 {content:[]}",
        ])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{required:['b','c'],properties:{c:{default:1}}}}]}
                   > 2 tools/call {name:'a'} ; < 2 {content:[],isError:true} ; > 3 tools/call {name:'a',arguments:{b:1}} ; < 3 {content:[]}"]),
    Rule::should("tools/list-changed-sent", "server/tools#list-changed-notification")
        .says(
            "A server that declares tools.listChanged announces a change in its tools.",
            "Send notifications/tools/list_changed, or do not declare listChanged.",
        )
        .needs("a change in the tools while the client listens")
        .check(|view, found| lists::change_announced(view, found, List::TOOLS))
        .trips(&[
            "@ 2025-11-25 ; > 1 tools/list ; < 1 {tools:[]} ; > 2 tools/list ; < 2 {tools:[{name:'a'}]} ; + 2 ; > end",
            "> 0 subscriptions/listen {notifications:{toolsListChanged:true}}
             < notifications/subscriptions/acknowledged {notifications:{toolsListChanged:true}}
             > 1 tools/list ; < 1 {tools:[]} ; > 2 tools/list ; < 2 {tools:[{name:'a'}]} ; + 2 ; > end",
        ])
        .passes(&["@ 2025-11-25 ; > 1 tools/list ; < 1 {tools:[]} ; > 2 tools/list ; < 2 {tools:[{name:'a'}]}
                   < notifications/tools/list_changed ; + 2 ; > 3 tools/list ; < 3 {tools:[]} ; > end"]),
];

/// Compiles each schema once.
struct Schemas<'a> {
    revision: Revision,
    compiled: HashMap<&'a Value, Compiled>,
}

impl<'a> Schemas<'a> {
    fn judge(&mut self, schema: &'a Value, value: &Value) -> Verdict {
        let has_default_dialect = self.revision.is_within(DIALECTS_SINCE, None);
        self.compiled.entry(schema).or_insert_with(|| Compiled::new(schema, has_default_dialect)).judge(value)
    }
}

fn structured_matches_schema(view: View<'_>, found: &mut Findings) {
    let catalog = Catalog::new(view, List::TOOLS);
    let mut schemas = Schemas { revision: view.revision, compiled: HashMap::new() };
    for (call, result) in finished(view, CALL).filter(|(call, _)| succeeded(*call)) {
        let tool = catalog.get(call, &call.params()["name"]);
        let Some(schema) = tool.map(|tool| &tool["outputSchema"]).filter(|schema| schema.is_object()) else { continue };
        match result.get("structuredContent").map(|value| schemas.judge(schema, value)) {
            None => found.fault(call, format!("{} has no structuredContent", subject(call))),
            Some(Verdict::Invalid(why)) => {
                found.fault(call, format!("{} breaks its outputSchema: {why}", subject(call)))
            }
            Some(Verdict::Unknown(why)) => found.leave_out(&format!("the output of {}", subject(call)), why),
            Some(Verdict::Valid) => found.pass(),
        }
    }
}

fn execution_errors(view: View<'_>, found: &mut Findings) {
    let catalog = Catalog::new(view, List::TOOLS);
    let mut schemas = Schemas { revision: view.revision, compiled: HashMap::new() };
    // If the same call works at other times, the cause may be the client: a capability it lacks, or its answer.
    let working: HashSet<_> =
        view.calls(CALL).filter(|call| succeeded(*call) || wants_input(*call)).map(identity).collect();
    let is_telling = |call: Msg<'_>| call.error().is_none() || !working.contains(&identity(call));
    for call in view.calls(CALL).filter(|call| failed(*call) && call.cancelled_at.is_none() && is_telling(*call)) {
        let params = call.params();
        let Some(tool) = catalog.get(call, &params["name"]) else { continue };
        let about_the_request = matches!(call.code(), Some(Code(-32602..=-32600 | -32099..=-32020)));
        let is_first_try = ["inputResponses", "requestState", "task"].iter().all(|member| params.get(member).is_none());
        let none = Value::Object(Default::default());
        if about_the_request || !is_first_try || !shapes::of_params(view, call).is_empty() {
            continue;
        }
        if schemas.judge(&tool["inputSchema"], params.get("arguments").unwrap_or(&none)) == Verdict::Valid {
            found.require(call.error().is_none(), call, || {
                format!("{} with valid arguments got {}", subject(call), call.got())
            });
        }
    }
}

fn miscased<'a>(catalog: &Catalog<'a>, call: Msg<'a>) -> Option<&'a str> {
    let name = Some(&call.params()["name"]).filter(|name| catalog.lacks(call, name))?.as_str()?;
    catalog.names(call).find(|listed| listed.eq_ignore_ascii_case(name))
}

/// Only what no lenient server can mend: it may fill in a default, or read `"5"` as 5.
fn flagrant_flaw(schema: &Value, arguments: &Value) -> Option<String> {
    if !arguments.is_object() && !arguments.is_null() {
        return None;
    }
    let mut required = elements(&schema["required"]).iter().filter_map(Value::as_str);
    let missing =
        required.find(|name| arguments.get(name).is_none() && schema["properties"][name].get("default").is_none());
    let is_simple = |name: &str| {
        matches!(schema["properties"][name]["type"].as_str(), Some("string" | "integer" | "number" | "boolean"))
    };
    let mistyped =
        arguments.as_object().into_iter().flatten().find(|(name, value)| value.is_object() && is_simple(name));
    let missing = missing.map(|name| format!("without the required argument {}", show(&name.into())));
    missing.or(mistyped.map(|(name, _)| format!("with an object for {}", show(&name.as_str().into()))))
}

/// Equal as JSON, where 1 and 1.0 are one number.
fn same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(_), Value::Number(_)) => number::are_equal(one, other),
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(a, b)| same(a, b))
        }
        (Value::Object(one), Value::Object(other)) => {
            one.len() == other.len() && one.iter().all(|(name, a)| other.get(name).is_some_and(|b| same(a, b)))
        }
        _ => one == other,
    }
}
