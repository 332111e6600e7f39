//! How a server answers `tools/call`.

use super::listing::Catalog;
use super::{lists, shapes};
use crate::mcp::method::TOOLS_CALL;
use crate::rules::prelude::*;
use crate::schema::{Compiled, Verdict, required};

pub const RULES: &[Rule] = &[
    Rule::should("tools/name-case-sensitive", SERVER.since(V2025_11_25), "server/tools#tool-names")
        .says("A name in other letter case does not run the tool.", "Compare tool names exactly.")
        .needs("a call that names a tool in other letter case")
        .check(name_case_sensitive)
        .trips(&["> 1 tools/list ; < 1 {tools:[{name:'a'}]} ; > 2 tools/call {name:'A'} ; < 2 {content:[]}"])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a'}]} ; > 2 tools/call {name:'A'} ; < 2 error -32602"]),
    Rule::must("tools/call-result-shape", SERVER, "schema#calltoolresult")
        .says(
            "A tool's result has a content array, and isError, if present, is a boolean.",
            "Always send content, as an array of blocks, even beside structuredContent.",
        )
        .needs("a tool's result")
        .yields_to(&["tasks/required-tool-32601"])
        .check(|view, found| shapes::results(view, found, TOOLS_CALL))
        .trips(&[
            "> 1 tools/call {name:'a'} ; < 1 {content:'open'}",
            "> 1 tools/call {name:'a'} ; < 1 {structuredContent:{}}",
            ext_started!(polled!(2, "status:'completed',result:{content:'open'}")),
            concat!("@ 2025-11-25 ; ", core_started!("> 2 tasks/result {taskId:'t'} ; < 2 {structuredContent:{}}")),
        ])
        .passes(&[
            "> 1 tools/call {name:'a'} ; < 1 {resultType:'input_required'} ; > 2 tools/call {name:'a'} ; < 2 {content:[{type:'json'}]}",
            "@ 2025-11-25 ; > 1 tools/call {name:'a',task:{}} ; < 1 {task:{}} ; > 2 tools/call {name:'a'} ; < 2 {content:[]}",
        ]),
    Rule::must("tools/structured-content-object", HANDSHAKE_SERVER.since(V2025_06_18), "schema#calltoolresult")
        .says("structuredContent is an object.", "Wrap the value in an object, or leave the member out.")
        .needs("a result with structuredContent")
        .check(|view, found| shapes::member(view, found, &[TOOLS_CALL], "structuredContent", Part::StructuredContent))
        .trips(&["> 1 tools/call {name:'a'} ; < 1 {content:[],structuredContent:[1]}"])
        .passes(&["> 1 tools/call {name:'a'} ; < 1 {content:[],structuredContent:{}}"]),
    Rule::must("tools/structured-matches-schema", SERVER.since(V2025_06_18), "server/tools#output-schema")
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
            concat!(
                "> 0 tools/list ; < 0 {tools:[{name:'a',outputSchema:{type:'object'}}]} ; ",
                ext_started!("< notifications/tasks {taskId:'t',status:'completed',result:{content:[]}}")
            ),
        ])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{type:'null'}}]}
                   > 2 tools/call {name:'a'} ; < 2 {content:[],structuredContent:null}
                   > 3 tools/call {name:'a'} ; < 3 {content:[],isError:true}
                   < notifications/tools/list_changed ; > 4 tools/call {name:'a'} ; < 4 {content:[]}"]),
    Rule::should("tools/structured-as-text", SERVER.since(V2025_06_18), "server/tools#structured-content")
        .says(
            "A result repeats its structuredContent as JSON in a text block.",
            "Add a text block with the serialized value, for clients that read only content.",
        )
        .needs("a result with structuredContent")
        .yields_to(&["tools/call-result-shape", "tools/structured-content-object", "content/block-shape", "apps/content-not-empty", "apps/text-fallback"])
        .check(structured_as_text)
        .trips(&["> 1 tools/call {name:'a'} ; < 1 {content:[{type:'text',text:'One'}],structuredContent:[1]}"])
        .passes(&["> 1 tools/call {name:'a'} ; < 1 {content:[{type:'text',text:'One'},{type:'text',text:'[ 1.0 ]'}],structuredContent:[1]}"]),
    Rule::should("tools/embedded-resource-capability", SERVER.since(V2025_06_18), "server/tools#embedded-resources")
        .says("A server whose tools embed resources declares the resources capability.", "Offer resources, or return text.")
        .needs("a tool's result with an embedded resource")
        .check(embedded_resource_capability)
        .trips(&["@ | server {tools:{}} ; > 1 tools/call {name:'a'} ; < 1 {content:[{type:'resource'}]}"])
        .passes(&["> 1 tools/call {name:'a'} ; < 1 {content:[{type:'resource'}]}"]),
    Rule::should("tools/execution-error-in-result", SERVER, "schema#calltoolresult")
        .says(
            "A failure inside a tool is a result with isError, which the model can read.",
            "Catch the tool's errors and return them as content with \"isError\": true.",
        )
        .needs("a tool that fails")
        .yields_to(&["interop/arguments-optional", "tasks/required-tool-32601", "ext-tasks/required-32021", "ext-tasks/tool-error-is-completed"])
        .check(execution_errors)
        .trips(&["> 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{}}]} ; > 2 tools/call {name:'a'} ; < 2 error -32603"])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{required:['b']}}]} ; > 2 tools/call {name:'a'} ; < 2 error -32603
                   > 3 tools/call {name:'a',arguments:{b:1}} ; < 3 error -32602
                   > 4 tools/call {name:'a',arguments:{b:1}} ; < 4 {content:[],isError:true}
                   > 5 tools/call {name:'a',arguments:{b:2}} ; < 5 {content:[]}
                   > 6 tools/call {name:'a',arguments:{b:2}} ; < 6 error -32603
                   > 7 tools/call {name:'a',arguments:{b:3}} ; > timeout 7 ; > end ; < 7 error -32000"]),
    Rule::should("tools/unknown-tool-error", SERVER, "server/tools#error-handling")
        .says("A call of a tool that does not exist gets a JSON-RPC error.", "Answer with error -32602, not with a result.")
        .needs("a call of a tool that does not exist")
        .check(unknown_tool_error)
        .trips(&[
            "> 1 tools/call {name:'mcp-lab-absent'} ; < 1 {content:[]}",
            "> 1 tools/list ; < 1 {tools:[]} ; > 2 tools/call {name:'a'} ; < 2 {content:[{text:'Unknown tool: a'}],isError:true}",
        ])
        .passes(&["> 1 tools/list ; < 1 {tools:[]} ; > 2 tools/call {name:'hidden'} ; < 2 {content:[]}
                   > 3 tools/call {name:'mcp-lab-absent'} ; < 3 error -32602"]),
    Rule::should("tools/malformed-call-error", SERVER, "server/tools#error-handling")
        .says(
            "A tools/call without a string name, or whose arguments are no object, gets a JSON-RPC error.",
            "Check the params first, and answer with error -32602.",
        )
        .needs("a malformed tools/call")
        .check(malformed_call_error)
        .trips(&["> 1 tools/call {} ; < 1 {content:[],isError:true}", "> 1 tools/call {name:'a',arguments:'b'} ; < 1 {content:[]}"])
        .passes(&["> 1 tools/call {} ; < 1 error -32602 ; > 2 tools/call {name:'a',arguments:null} ; < 2 {content:[]}"]),
    Rule::should("tools/invalid-arguments-refused", SERVER, "server/tools#error-handling")
        .says(
            "A call that lacks a required argument, or has an object for a simple one, does not succeed.",
            "Validate the arguments against the inputSchema, and answer with isError.",
        )
        .needs("a call with invalid arguments")
        .check(invalid_arguments_refused)
        .trips(&[
            "> 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{required:['b']}}]} ; > 2 tools/call {name:'a'} ; < 2 {content:[]}",
            "> 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{properties:{b:{type:'string'}}}}]}
             > 2 tools/call {name:'a',arguments:{b:{}}} ; < 2 {content:[]}",
        ])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{required:['b','c'],properties:{c:{default:1}}}}]}
                   > 2 tools/call {name:'a'} ; < 2 {content:[],isError:true} ; > 3 tools/call {name:'a',arguments:{b:1}} ; < 3 {content:[]}"]),
    Rule::should("tools/list-changed-sent", SERVER, "server/tools#list-changed-notification")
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

fn name_case_sensitive(view: View<'_>, found: &mut Findings) {
    let catalog = Catalog::new(view, List::TOOLS);
    // If a tool that does not exist succeeds too, success does not show that one ran.
    if finished(view).any(|call| is_made_up(&call.params()["name"]) && call.succeeded()) {
        return found.skip("a call of any name gets a result");
    }
    for call in finished(view) {
        if let Some(tool) = miscased(&catalog, call) {
            found.require(call.failed(), call, || format!("{} ran {}", call.subject(), show_text(tool)));
        }
    }
}

fn structured_matches_schema(view: View<'_>, found: &mut Findings) {
    let catalog = Catalog::new(view, List::TOOLS);
    let mut schemas = Schemas::new(view.revision);
    for (call, result) in view.final_results(TOOLS_CALL).filter(|(call, _)| call.succeeded()) {
        let tool = catalog.get(call, &call.params()["name"]);
        let Some(schema) = tool.map(|tool| &tool["outputSchema"]).filter(|schema| schema.is_object()) else { continue };
        match result.get("structuredContent").map(|value| schemas.judge(schema, value)) {
            None => found.fault(call, format!("{} has no structuredContent", call.subject())),
            Some(Verdict::Invalid(why)) => {
                found.fault(call, format!("{} breaks its outputSchema: {why}", call.subject()))
            }
            Some(Verdict::Unknown(why)) => found.leave_out(&format!("the output of {}", call.subject()), why),
            Some(Verdict::Valid) => found.pass(),
        }
    }
}

fn structured_as_text(view: View<'_>, found: &mut Findings) {
    for (call, result) in view.final_results(TOOLS_CALL).filter(|(_, result)| !result["structuredContent"].is_null()) {
        let value = &result["structuredContent"];
        let mut texts = elements(&result["content"]).iter().filter_map(|block| block["text"].as_str());
        if texts.any(|text| value == text || serde_json::from_str(text).is_ok_and(|read| same(&read, value))) {
            found.pass();
        } else if !holds_redaction(result) {
            found.fault(call, format!("{}: no text block holds the structuredContent as JSON", call.subject()));
        }
    }
}

fn embedded_resource_capability(view: View<'_>, found: &mut Findings) {
    for (call, result) in view.final_results(TOOLS_CALL) {
        let embeds = elements(&result["content"]).iter().any(|block| block["type"] == "resource");
        if let Some(declared) = call.server_declares("resources").filter(|_| embeds) {
            found.require(declared, call, || format!("{} embeds a resource", call.subject()));
        }
    }
}

fn execution_errors(view: View<'_>, found: &mut Findings) {
    let catalog = Catalog::new(view, List::TOOLS);
    let mut schemas = Schemas::new(view.revision);
    // If the same call works at other times, the cause may be the client: a capability it lacks, or its answer.
    let working: HashSet<_> =
        view.calls(TOOLS_CALL).filter(|call| call.succeeded() || call.needs_input()).map(Msg::identity).collect();
    let is_tools_own = |call: &Msg<'_>| call.final_error().is_none() || !working.contains(&call.identity());
    // An SDK that is shutting down ends a hung call with an error of its own.
    let was_awaited = |call: &Msg<'_>| call.cancelled_at.is_none() && !call.ending.is_silence();
    let failed = view.calls(TOOLS_CALL).filter(|call| call.failed()).filter(was_awaited);
    for call in failed.filter(is_tools_own) {
        let params = call.params();
        let Some(tool) = catalog.get(call, &params["name"]) else { continue };
        let code = call.code().or_else(|| call.final_error()?["code"].as_i64().map(Code));
        let about_the_request = matches!(code, Some(Code(-32602..=-32600 | -32099..=-32020)));
        let is_first_try = !call.is_retry() && (params.get("task").is_none() || call.creates_task);
        if about_the_request || !is_first_try || !view.param_faults(call).is_empty() {
            continue;
        }
        if schemas.has_valid_arguments(tool, call) {
            let got = || match call.final_error().filter(|_| call.creates_task) {
                Some(error) => format!("a task that failed with error {}", show(&error["code"])),
                None => call.got(),
            };
            found.require(call.final_error().is_none(), call, || {
                format!("{} with valid arguments got {}", call.subject(), got())
            });
        }
    }
}

fn unknown_tool_error(view: View<'_>, found: &mut Findings) {
    let catalog = Catalog::new(view, List::TOOLS);
    for call in finished(view) {
        if catalog.is_absent(call, &call.params()["name"]) {
            found.require(call.final_error().is_some(), call, || "a call of a tool that does not exist got a result");
        }
    }
}

fn malformed_call_error(view: View<'_>, found: &mut Findings) {
    for call in finished(view) {
        let is_obvious = |path: &str| path == "name" || (path == "arguments" && !call.params()["arguments"].is_null());
        if let Some(fault) = view.param_faults(call).into_iter().find(|fault| is_obvious(&fault.path)) {
            found.require(call.final_error().is_some(), call, || format!("a malformed call ({fault}) got a result"));
        }
    }
}

fn invalid_arguments_refused(view: View<'_>, found: &mut Findings) {
    let catalog = Catalog::new(view, List::TOOLS);
    for call in finished(view) {
        let tool = catalog.get(call, &call.params()["name"]);
        if let Some(flaw) = tool.and_then(|tool| obvious_flaw(&tool["inputSchema"], &call.params()["arguments"])) {
            found.require(call.failed(), call, || format!("{} succeeded {flaw}", call.subject()));
        }
    }
}

/// The calls that got a final result or an error. A server that turns every call away has not looked at any.
fn finished(view: View<'_>) -> impl Iterator<Item = Msg<'_>> {
    let is_looked_at = |call: Msg<'_>| !matches!(call.code(), Some(Code::INVALID_REQUEST | Code::METHOD_NOT_FOUND));
    let has_looked = view.calls(TOOLS_CALL).any(|call| call.is_answered() && is_looked_at(call));
    view.calls(TOOLS_CALL).filter(move |call| has_looked && (call.succeeded() || call.failed()))
}

/// Compiles each schema once.
pub struct Schemas<'a> {
    revision: Revision,
    compiled: HashMap<&'a Value, Compiled>,
}

impl<'a> Schemas<'a> {
    pub fn new(revision: Revision) -> Self {
        Self { revision, compiled: HashMap::new() }
    }

    pub fn has_valid_arguments(&mut self, tool: &'a Value, call: Msg<'_>) -> bool {
        let none = Value::Object(Default::default());
        self.judge(&tool["inputSchema"], call.params().get("arguments").unwrap_or(&none)) == Verdict::Valid
    }

    fn judge(&mut self, schema: &'a Value, value: &Value) -> Verdict {
        let has_default_dialect = self.revision.has_default_dialect();
        self.compiled.entry(schema).or_insert_with(|| Compiled::new(schema, has_default_dialect)).judge(value)
    }
}

fn miscased<'a>(catalog: &Catalog<'a>, call: Msg<'a>) -> Option<&'a str> {
    let name = &call.params()["name"];
    let unlisted = name.as_str().filter(|_| catalog.lacks(call, name))?;
    catalog.names(call).find(|listed| listed.eq_ignore_ascii_case(unlisted))
}

/// Only what no lenient server can mend: it may fill in a default, or read `"5"` as 5.
fn obvious_flaw(schema: &Value, arguments: &Value) -> Option<String> {
    if !arguments.is_object() && !arguments.is_null() {
        return None;
    }
    let properties = &schema["properties"];
    let is_missing = |name: &&str| arguments.get(name).is_none() && properties[name].get("default").is_none();
    if let Some(name) = required(schema).find(is_missing) {
        return Some(format!("without the required argument {}", show_text(name)));
    }
    let is_simple =
        |name| matches!(properties[name]["type"].as_str(), Some("string" | "integer" | "number" | "boolean"));
    let (name, _) = entries(arguments).find(|(name, value)| value.is_object() && is_simple(*name))?;
    Some(format!("with an object for {}", show_text(name)))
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
