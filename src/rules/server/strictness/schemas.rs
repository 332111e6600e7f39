//! Schemas of tools that a client cannot read.

use crate::rules::prelude::*;
use crate::rules::server::features::listing::listed;
use crate::schema::clients::{Engine, compiles_in_ajv, compiles_in_python};
use crate::schema::{self, Verdict};

const TYPESCRIPT_VALIDATOR: &str =
    "https://github.com/modelcontextprotocol/typescript-sdk/blob/1.30.0/src/validation/ajv-provider.ts";
const PYTHON_SESSION: &str =
    "https://github.com/modelcontextprotocol/python-sdk/blob/v2.0.0/src/mcp/client/session.py#L1132";
const JAVA_SCHEMA: &str = "https://github.com/modelcontextprotocol/java-sdk/blob/v1.1.4/mcp-core/src/main/java/io/modelcontextprotocol/spec/McpSchema.java#L1317";

pub const RULES: &[Rule] = &[
    Rule::advice("interop/output-schema-compiles", SERVER, TYPESCRIPT_VALIDATOR)
        .says(
            "The TypeScript client can compile each outputSchema.",
            "Correct the keyword that is named, or leave it out.",
        )
        .needs("a tool with an outputSchema")
        .about_form()
        .check(output_schema_compiles)
        .trips(&[
            "> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{properties:{b:{nullable:true}}}}]}",
            r"> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{pattern:'a\\_b'}}]}",
            "> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{'$schema':'http://json-schema.org/draft-04/schema#'}}]}",
            "@ 2025-11-25 ; > 1 tools/list
             < 1 {tools:[{name:'a',outputSchema:{type:'object',required:1}},{name:'b',outputSchema:{type:'object',id:'b'}}]}",
            "@ 2025-06-18 ; > 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{type:'object',properties:{b:{'$ref':'#/gone'}}}}]}",
            "@ 2025-06-18 ; > 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{type:'object',properties:{b:{items:[{}]}}}}]}",
            "@ 2025-03-26 ; > 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{type:'object',properties:{b:true}}}]}",
        ])
        .passes(&[
            "> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{properties:{id:true,b:{type:'string',nullable:true}}}}]}",
            "> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{'$ref':'#/gone'}},{name:'b',inputSchema:{id:'b'},outputSchema:{}}]}",
        ]),
    Rule::advice("interop/output-pattern-portable", SERVER, PYTHON_SESSION)
        .says(
            "The Python client can compile each pattern of an outputSchema.",
            "Use plain groups and classes of characters, or leave the pattern out.",
        )
        .needs("an outputSchema with a pattern")
        .about_form()
        .check(output_pattern_portable)
        .trips(&[r"> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{properties:{b:{pattern:'^\\p{L}+$'}}}}]}"])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{properties:{b:{pattern:'(?<!a)b'}}}}]}"]),
    Rule::advice("interop/additional-properties-boolean", HANDSHAKE_SERVER, JAVA_SCHEMA)
        .says(
            "At the top of an inputSchema, additionalProperties is true, false or absent.",
            "Write true in place of {}, and move a map of free names into an argument of its own.",
        )
        .needs("an inputSchema with additionalProperties")
        .about_form()
        .check(additional_properties_boolean)
        .trips(&["> 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{additionalProperties:{}}}]}"])
        .passes(&["> 1 tools/list
                   < 1 {tools:[{name:'a',inputSchema:{additionalProperties:true,properties:{b:{additionalProperties:{}}}}}]}"]),
];

fn output_schema_compiles(view: View<'_>, found: &mut Findings) {
    for (call, tool, schema) in output_schemas(view) {
        let subject = format!("the outputSchema of {}", show(&tool["name"]));
        // SDK 1 speaks only the revisions with a handshake.
        let by_sdk_1 = if view.revision.has_handshake() { verdict_of_sdk_1(tool) } else { Verdict::Valid };
        let problem = match (by_sdk_1, verdict_of_sdk_2(schema)) {
            (Verdict::Invalid(why), _) => format!("TypeScript SDK 1 lists no tool at all because of {subject}: {why}"),
            (_, Verdict::Invalid(why)) => format!("TypeScript SDK 2 fails each call because of {subject}: {why}"),
            (Verdict::Unknown(why), _) | (_, Verdict::Unknown(why)) => {
                found.skip(why);
                continue;
            }
            (Verdict::Valid, Verdict::Valid) => {
                found.pass();
                continue;
            }
        };
        if breaks_specification(view.revision, tool) {
            found.skip(format!("{subject} breaks a rule of the specification"));
        } else {
            found.fault(call, problem);
        }
    }
}

fn output_pattern_portable(view: View<'_>, found: &mut Findings) {
    for (call, tool, schema) in output_schemas(view) {
        match compiles_in_python(schema) {
            Some(Verdict::Invalid(why)) => {
                let subject = format!("the outputSchema of {}", show(&tool["name"]));
                found.fault(call, format!("the Python client fails each call because of {subject}: {why}"));
            }
            Some(Verdict::Unknown(why)) => found.skip(why),
            Some(Verdict::Valid) => found.pass(),
            None => {}
        }
    }
}

/// A generator writes the same for every tool, so one finding names the first and counts the rest.
fn additional_properties_boolean(view: View<'_>, found: &mut Findings) {
    let mut refused = Vec::new();
    for (call, tool) in listed(view, List::TOOLS) {
        match &tool["inputSchema"]["additionalProperties"] {
            Value::Object(_) => refused.push((call, &tool["name"])),
            Value::Bool(_) => found.pass(),
            _ => {}
        }
    }
    let Some(&(call, name)) = refused.first() else { return };
    let more = if refused.len() > 1 { format!(" (and {} more)", refused.len() - 1) } else { String::new() };
    let cause = format!("the inputSchema of {}{more} has a schema as its additionalProperties", show(name));
    found.fault(call, format!("Java SDK 1 lists no tool at all, since {cause}"));
}

/// Each tool that has one, with the call that listed it.
fn output_schemas(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, &Value, &Value)> {
    listed(view, List::TOOLS).filter_map(|(call, tool)| Some((call, tool, tool.get("outputSchema")?)))
}

/// It holds a tool to the newest shape that it knows, whichever revision is spoken.
fn verdict_of_sdk_1(tool: &Value) -> Verdict {
    match shape_fault(Revision::NEWEST_HANDSHAKE, tool) {
        Some(fault) => Verdict::Invalid(fault.to_string()),
        None => compiles_in_ajv(&tool["outputSchema"], Engine::Draft7),
    }
}

fn verdict_of_sdk_2(schema: &Value) -> Verdict {
    match Engine::named_by(schema) {
        Some(engine) => compiles_in_ajv(schema, engine),
        None if holds_redaction(&schema["$schema"]) => Verdict::Unknown("the schema's dialect was redacted"),
        None => Verdict::Invalid(format!("/$schema: it does not know the dialect {}", show(&schema["$schema"]))),
    }
}

/// All tools share one record, so yielding to those rules would let one tool's fault hide another's.
fn breaks_specification(revision: Revision, tool: &Value) -> bool {
    let is_unsound = || matches!(schema::soundness(&tool["outputSchema"]), Verdict::Invalid(_));
    shape_fault(revision, tool).is_some() || (revision.has_default_dialect() && is_unsound())
}

fn shape_fault(revision: Revision, tool: &Value) -> Option<shape::Fault> {
    shape::named(revision, "Tool", tool).into_iter().find(|fault| fault.path.starts_with("outputSchema"))
}
