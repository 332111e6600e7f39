//! Structured results that the TypeScript client throws away.

use crate::rules::prelude::*;
use crate::rules::server::features::listing::Catalog;
use crate::rules::view::{has_member, holds};
use crate::schema::clients::{Engine, Outcome, Validators};

const FORMATS_ON: &str =
    "https://github.com/modelcontextprotocol/typescript-sdk/blob/1.30.0/src/validation/ajv-provider.ts#L12";
const DRAFT_7_ENGINE: &str =
    "https://github.com/modelcontextprotocol/typescript-sdk/blob/1.30.0/src/validation/ajv-provider.ts#L10";
const CALL_TOOL: &str = "https://github.com/modelcontextprotocol/typescript-sdk/blob/1.30.0/src/client/index.ts#L741";

pub const RULES: &[Rule] = &[
    Rule::advice("interop/structured-formats", SERVER.since(V2025_06_18), FORMATS_ON)
        .says(
            "structuredContent keeps the formats that its outputSchema names, such as date-time and uri.",
            "Give a time its zone and leave out an empty value, or drop the format from the schema.",
        )
        .needs("a value in structuredContent that has a format")
        .yields_to(&["tools/structured-content-object"])
        .about_form()
        .check(structured_formats)
        .trips(&[
            "> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{properties:{at:{format:'date-time'}}}}]}
             > 2 tools/call {name:'a'} ; < 2 {content:[],structuredContent:{at:'2025-01-12T15:00:58'}}",
            "@ 2025-06-18 ; > 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{properties:{n:{format:'int32'}}}}]}
             > 2 tools/call {name:'a'} ; < 2 {content:[],structuredContent:{n:4294967296}}",
        ])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{properties:{to:{format:'uri'},n:{format:'uint64'}}}}]}
                   > 2 tools/call {name:'a'} ; < 2 {content:[],structuredContent:{to:'a:b',n:-1}}
                   > 3 tools/call {name:'a',arguments:{b:['echo']}} ; < 3 {content:[],structuredContent:{to:'echo'}}"]),
    Rule::advice("interop/structured-tuples", HANDSHAKE_SERVER.since(V2025_06_18), DRAFT_7_ENGINE)
        .says(
            "structuredContent also fits its outputSchema for a client that does not know prefixItems.",
            "Close a tuple with maxItems, and not with items.",
        )
        .needs("structuredContent whose schema has prefixItems")
        .yields_to(&["tools/structured-content-object", "tools/structured-matches-schema"])
        .about_form()
        .check(structured_tuples)
        .trips(&["> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{properties:{b:{prefixItems:[{}],items:false}}}}]}
                  > 2 tools/call {name:'a'} ; < 2 {content:[],structuredContent:{b:[1]}}"])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{properties:{b:{prefixItems:[{}],maxItems:1}}}}]}
                   > 2 tools/call {name:'a'} ; < 2 {content:[],structuredContent:{b:[1]}}"]),
    Rule::advice("interop/structured-error", HANDSHAKE_SERVER.since(V2025_06_18), CALL_TOOL)
        .says(
            "A result with isError has no structuredContent, or one that fits the tool's outputSchema.",
            "Describe the error in a text block, and leave structuredContent out.",
        )
        .needs("an error result of a tool with an outputSchema")
        .yields_to(&["tools/structured-content-object"])
        .about_form()
        .check(structured_error)
        .trips(&["> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{required:['b']}}]}
                  > 2 tools/call {name:'a'} ; < 2 {content:[],isError:true,structuredContent:{error:'No'}}"])
        .passes(&[
            "> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{required:['b']}}]}
             > 2 tools/call {name:'a'} ; < 2 {content:[],isError:true}",
            "> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{properties:{b:{type:'string',nullable:true}}}}]}
             > 2 tools/call {name:'a'} ; < 2 {content:[],isError:true,structuredContent:{b:null}}",
        ]),
];

fn structured_formats(view: View<'_>, found: &mut Findings) {
    let mut validators = Validators::default();
    // A time differs from call to call, so each tool is reported once.
    let mut reported = HashSet::new();
    for output in outputs(view).filter(|output| has_member(output.schema, "format")) {
        let (call, has_sdk_1) = (output.call, view.revision.has_handshake());
        // SDK 2 does not look at the output of a failure.
        if !has_sdk_1 && !call.succeeded() {
            continue;
        }
        let engine = if has_sdk_1 { Some(Engine::Draft7) } else { Engine::named_by(output.schema) };
        let Some(outcome) = engine.and_then(|engine| output.judge(engine, &mut validators)) else { continue };
        // A tool that only repeats a wrong argument is not at fault.
        let own = outcome.wrong_formats.iter().find(|(value, _)| !holds(&call.params()["arguments"], value));
        match own {
            Some((_, why)) if reported.insert(&call.params()["name"]) => {
                found.fault(call, format!("the TypeScript client fails {} for its output: {why}", call.subject()));
            }
            None if outcome.has_met_format && outcome.wrong_formats.is_empty() => found.pass(),
            _ => {}
        }
    }
}

fn structured_tuples(view: View<'_>, found: &mut Findings) {
    let mut validators = Validators::default();
    let mut reported = HashSet::new();
    for output in outputs(view).filter(|output| output.call.succeeded() && has_member(output.schema, "prefixItems")) {
        let call = output.call;
        let Some(as_meant) = output.judge(Engine::Draft2020, &mut validators) else { continue };
        let Some(as_read) = output.judge(Engine::Draft7, &mut validators) else { continue };
        match as_read.mismatch {
            None => found.pass(),
            Some(why) if as_meant.mismatch.is_none() && reported.insert(&call.params()["name"]) => {
                found.fault(call, format!("TypeScript SDK 1 ignores prefixItems, and fails {}: {why}", call.subject()));
            }
            Some(_) => {}
        }
    }
}

fn structured_error(view: View<'_>, found: &mut Findings) {
    let mut validators = Validators::default();
    let mut reported = HashSet::new();
    for output in outputs(view).filter(|output| output.result["isError"] == true) {
        let call = output.call;
        if output.result.get("structuredContent").is_none() {
            found.pass();
            continue;
        }
        let Some(outcome) = output.judge(Engine::Draft7, &mut validators) else { continue };
        match outcome.mismatch {
            None => found.pass(),
            Some(why) if reported.insert(&call.params()["name"]) => {
                let effect = format!("TypeScript SDK 1 hides the error of {}", call.subject());
                found.fault(call, format!("{effect}, since its structuredContent breaks the outputSchema: {why}"));
            }
            Some(_) => {}
        }
    }
}

/// A result of a tool that has an output schema.
struct Output<'a> {
    call: Msg<'a>,
    result: &'a Value,
    schema: &'a Value,
}

fn outputs(view: View<'_>) -> impl Iterator<Item = Output<'_>> {
    let catalog = Catalog::new(view, List::TOOLS);
    view.final_results(method::TOOLS_CALL).filter_map(move |(call, result)| {
        let schema = &catalog.get(call, &call.params()["name"])?["outputSchema"];
        schema.is_object().then_some(Output { call, result, schema })
    })
}

impl<'a> Output<'a> {
    /// `None` if there is no structured content, or we cannot tell.
    fn judge(&self, engine: Engine, validators: &mut Validators<'a>) -> Option<Outcome> {
        validators.judge(self.schema, engine, self.result.get("structuredContent")?)
    }
}
