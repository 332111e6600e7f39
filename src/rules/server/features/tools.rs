//! How a server lists and defines its tools.

use super::listing::{Listing, audience, listed, listed_names, successive};
use super::lists;
use crate::mcp::headers::{AnnotationFault, ParamHeader};
use crate::rules::prelude::*;
use crate::schema::{self, Verdict};

/// The first revision that names a default dialect, and demands that schemas be valid.
const DIALECTS_SINCE: Revision = V2025_11_25;
const MIRRORED: &str = "a tool with x-mcp-header";
const MIRRORED_WELL: &[&str] = &[
    "> 1 tools/list ; < 1 {tools:[{inputSchema:{properties:{a:{properties:{b:{type:['string','null'],'x-mcp-header':'B'}}}}}}]}",
];

pub const RULES: &[Rule] = &[
    Rule::must("tools/capability-declared", SERVER, "server/tools#capabilities")
        .says("A server that has tools declares the tools capability.", "Add \"tools\": {} to the capabilities.")
        .needs("a listed tool")
        .check(|view, found| lists::capability_declared(view, found, List::TOOLS))
        .trips(&["@ | server {} ; > 1 tools/list ; < 1 {tools:[{name:'a'}]}"])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a'}]}"]),
    Rule::must("tools/list-answered", STATELESS_SERVER, "server/tools#capabilities")
        .says("A server that declares tools gives tools/list a result.", "Serve tools/list, or drop the capability.")
        .needs("tools/list, on a server that declares tools")
        .check(|view, found| lists::answered(view, found, List::TOOLS))
        .trips(&["> 1 tools/list ; < 1 error -32601"])
        .passes(&["> 1 tools/list {cursor:'x'} ; < 1 error -32602 ; > 2 tools/list ; < 2 {tools:[]}"]),
    Rule::must("tools/list-result-shape", SERVER, "schema#listtoolsresult")
        .says(
            "The result has a tools array, and each tool a name and an inputSchema.",
            "Correct the member that is named; leave an optional member out rather than sending null.",
        )
        .needs("a result for tools/list")
        .check(list_result_shape)
        .trips(&[
            "> 1 tools/list ; < 1 {tools:[],nextCursor:null}",
            "> 1 tools/list ; < 1 {tools:[{name:'a'}]}",
            "@ 2025-06-18 ; > 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{type:'object',properties:[]}}]}",
        ])
        .passes(&[
            "> 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{type:'array'},odd:null}],nextCursor:''}",
            "@ 2025-11-25 ; > 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{type:'object',properties:[]}}]}",
        ]),
    Rule::must("tools/list-connection-independent", STATELESS_SERVER, "server/tools#capabilities")
        .says(
            "The set of tools does not depend on the connection, or on earlier requests.",
            "Keep no state for a connection; decide from the request's credentials alone.",
        )
        .needs("the tools listed on two connections")
        .check(|view, found| lists::connection_independent(view, found, List::TOOLS))
        .trips(&["> 1 tools/list ; < 1 {tools:[]} ; @ ; > 1 tools/list ; < 1 {tools:[{name:'a'}]}
                  @ 1 ; > 2 tools/list ; < 2 {tools:[]} ; @ 2 ; > 2 tools/list ; < 2 {tools:[{name:'a'}]}"])
        .passes(&["> 1 tools/list ; < 1 {tools:[]} ; @ ; > 1 tools/list ; < 1 {tools:[{name:'a'}]}
                   @ 1 ; > 2 tools/list ; < 2 {tools:[{name:'a'}]} ; @ 2 ; > 2 tools/list ; < 2 {tools:[{name:'a'}]}"]),
    Rule::should("tools/list-order", STATELESS_SERVER, "server/tools#capabilities")
        .says("The same tools are listed in the same order each time.", "Sort the tools, or keep them in a list.")
        .needs("the same tools listed twice")
        .check(list_order)
        .trips(&["> 1 tools/list ; < 1 {tools:[{name:'a'},{name:'b'}]} ; > 2 tools/list ; < 2 {tools:[{name:'b'},{name:'a'}]}"])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'b'},{name:'a'}]} ; > 2 tools/list ; < 2 {tools:[{name:'b'}],nextCursor:''}
                   > 3 tools/list {cursor:''} ; < 3 {tools:[{name:'b'},{name:'a'}]}"]),
    Rule::must("tools/input-schema-object", SERVER, "schema#tool")
        .says("Each inputSchema is an object whose type is \"object\".", "Give a tool without arguments {\"type\": \"object\"}.")
        .needs("a listed tool")
        .check(|view, found| object_schemas(view, found, "inputSchema"))
        .trips(&["> 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{}}]}", "> 1 tools/list ; < 1 {tools:[{inputSchema:null}]}"])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{type:'object'}}]}"]),
    Rule::must("tools/input-schema-valid", SERVER.since(DIALECTS_SINCE), "server/tools#tool")
        .says(
            "Each inputSchema is valid in the dialect that it names, or else in JSON Schema 2020-12.",
            "Correct the keyword that is named, or declare the schema's dialect in $schema.",
        )
        .needs("a listed tool")
        .check(|view, found| sound_schemas(view, found, "inputSchema"))
        .trips(&["> 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{type:'object',properties:{b:{type:'str'}}}}]}"])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{type:'object',properties:{b:{'$ref':'urn:far'}}}}]}"]),
    Rule::must("tools/output-schema-object", HANDSHAKE_SERVER.since(V2025_06_18), "schema#tool")
        .says("An outputSchema is an object whose type is \"object\".", "Wrap the output in an object.")
        .needs("a tool with an outputSchema")
        .check(|view, found| object_schemas(view, found, "outputSchema"))
        .trips(&["> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{type:'array'}}]}"])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{type:'object'}}]}"]),
    Rule::must("tools/output-schema-valid", SERVER.since(DIALECTS_SINCE), "basic/index#schema-validation")
        .says(
            "An outputSchema is an object, valid in the dialect that it names, or else in JSON Schema 2020-12.",
            "Correct the keyword that is named, or declare the schema's dialect in $schema.",
        )
        .needs("a tool with an outputSchema")
        .check(|view, found| sound_schemas(view, found, "outputSchema"))
        .trips(&[
            "> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{items:{'$ref':'#/$defs/Gone'}}}]}",
            "> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:null}]}",
        ])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{type:'array'}}]}"]),
    Rule::should("tools/name-length", SERVER.since(V2025_11_25), "server/tools#tool-names")
        .says("A tool's name has 1 to 128 characters.", "Rename the tool, and put longer wording in its title.")
        .needs("a listed tool")
        .check(name_length)
        .trips(&["> 1 tools/list ; < 1 {tools:[{name:''}]}"])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a'}]}"]),
    Rule::should("tools/name-characters", SERVER.since(V2025_11_25), "server/tools#tool-names")
        .says(
            "A tool's name has only ASCII letters, digits, underscores, hyphens and dots.",
            "Rename the tool, and put the wording for people in its title.",
        )
        .needs("a listed tool")
        .check(name_characters)
        .trips(&["> 1 tools/list ; < 1 {tools:[{name:'a b'}]}", "> 1 tools/list ; < 1 {tools:[{name:'año'}]}"])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'A.b-c_1'},{name:'[REDACTED]'}]}"]),
    Rule::should("tools/name-unique", SERVER.since(V2025_11_25), "server/tools#tool-names")
        .says("No two tools have the same name.", "Rename one of the two, or list the tool once.")
        .needs("a listed tool")
        .check(unique_names)
        .trips(&[
            "> 1 tools/list ; < 1 {tools:[{name:'a'},{name:'a'}]}",
            "> 1 tools/list ; < 1 {tools:[{name:'a'}],nextCursor:'c'} ; > 2 tools/list {cursor:'c'} ; < 2 {tools:[{name:'a',title:'A'}]}",
        ])
        .passes(&[
            "> 1 tools/list ; < 1 {tools:[{name:'a'},{name:'A'}]}",
            "> 1 tools/list ; < 1 {tools:[{name:'a'}],nextCursor:'c'} ; > 2 tools/list {cursor:'c'} ; < 2 {tools:[{name:'a'}]}",
        ]),
    Rule::must("tools/header-name-token", STATELESS_SERVER, "server/tools#x-mcp-header")
        .says("Each x-mcp-header value is an HTTP token.", "Use letters, digits and hyphens.")
        .needs(MIRRORED)
        .check(|view, found| annotations(view, found, |fault| matches!(fault, AnnotationFault::NotToken(_))))
        .trips(&["> 1 tools/list ; < 1 {tools:[{inputSchema:{properties:{a:{type:'string','x-mcp-header':'A b'}}}}]}"])
        .passes(MIRRORED_WELL),
    Rule::must("tools/header-name-unique", STATELESS_SERVER, "server/tools#x-mcp-header")
        .says("The x-mcp-header values of one tool differ in more than letter case.", "Rename one of the headers.")
        .needs(MIRRORED)
        .check(|view, found| annotations(view, found, |fault| matches!(fault, AnnotationFault::Repeated(_))))
        .trips(&["> 1 tools/list ; < 1 {tools:[{inputSchema:{properties:{a:{'x-mcp-header':'A'},b:{'x-mcp-header':'a'}}}}]}"])
        .passes(MIRRORED_WELL),
    Rule::must("tools/header-primitive-type", STATELESS_SERVER, "server/tools#x-mcp-header")
        .says("Only a string, integer or boolean parameter has x-mcp-header.", "Change the type, or drop the annotation.")
        .needs(MIRRORED)
        .check(|view, found| annotations(view, found, |fault| matches!(fault, AnnotationFault::NotPrimitive(_))))
        .trips(&["> 1 tools/list ; < 1 {tools:[{inputSchema:{properties:{a:{type:'number','x-mcp-header':'A'}}}}]}"])
        .passes(MIRRORED_WELL),
    Rule::must("tools/header-reachable", STATELESS_SERVER, "basic/transports/streamable-http#schema-extension")
        .says(
            "A parameter with x-mcp-header is reached from the root through properties alone.",
            "Move the parameter out of the array, reference or combinator.",
        )
        .needs(MIRRORED)
        .check(|view, found| annotations(view, found, |fault| matches!(fault, AnnotationFault::Unreachable(_))))
        .trips(&["> 1 tools/list ; < 1 {tools:[{inputSchema:{properties:{a:{items:{type:'string','x-mcp-header':'A'}}}}}]}"])
        .passes(MIRRORED_WELL),
];

fn list_result_shape(view: View<'_>, found: &mut Findings) {
    let is_invalid = |schema| matches!(schema::soundness(schema), Verdict::Invalid(_));
    for (call, page) in view.final_results(method::TOOLS_LIST) {
        let mut faults = view.result_faults(call);
        // Where schemas have rules of their own, a schema that breaks those is not reported here too.
        if view.revision.has_default_dialect() {
            faults.retain(|fault| !schema_around(page, &fault.path).is_some_and(is_invalid));
        }
        found.report_shape(call, call, faults, &[Part::Own]);
    }
}

fn list_order(view: View<'_>, found: &mut Findings) {
    let listings = Listing::complete(view, List::TOOLS);
    for (before, after) in successive(&listings, |listing| (audience(listing.first), listing.set())) {
        let same = before.names() == after.names();
        found.require(same, (before.first, after.first), || "the same tools came in another order");
    }
}

fn name_length(view: View<'_>, found: &mut Findings) {
    for (call, name) in listed_names(view, List::TOOLS) {
        let length = name.chars().count();
        found.require((1..=128).contains(&length), call, || format!("{} has {length} characters", show_text(name)));
    }
}

fn name_characters(view: View<'_>, found: &mut Findings) {
    for (call, name) in listed_names(view, List::TOOLS) {
        let odd = name.chars().find(|c| !c.is_ascii_alphanumeric() && !"_-.".contains(*c));
        found.report(call, odd.map(|odd| format!("{} holds {odd:?}", show_text(name))));
    }
}

/// Pages may overlap, so across them only two different definitions are two tools.
fn unique_names(view: View<'_>, found: &mut Findings) {
    for listing in Listing::all(view, List::TOOLS) {
        let mut earlier = HashMap::new();
        for (call, page) in listing.pages {
            let mut on_page = HashSet::new();
            for tool in List::TOOLS.entries(page) {
                let Some(name) = tool["name"].as_str().filter(|name| !name.contains(REDACTED)) else { continue };
                let (first_call, first) = *earlier.entry(name).or_insert((call, tool));
                let unique = on_page.insert(name) && first == tool;
                found.require(unique, (first_call, call), || format!("two tools are named {}", show(&tool["name"])));
            }
        }
    }
}

fn object_schemas(view: View<'_>, found: &mut Findings, member: &str) {
    let part = if member == "inputSchema" { Part::InputSchema } else { Part::OutputSchema };
    for (call, tool) in listed(view, List::TOOLS).filter(|(_, tool)| tool.get(member).is_some()) {
        let faults = shape::named(view.revision, "Tool", tool);
        found.report_shape(call, format!("tool {}", show(&tool["name"])), faults, &[part]);
    }
}

fn sound_schemas(view: View<'_>, found: &mut Findings, member: &str) {
    let must_be_of_type_object = member == "inputSchema" || view.revision.has_handshake();
    for (call, tool) in listed(view, List::TOOLS) {
        let Some(schema) = tool.get(member) else { continue };
        let subject = format!("the {member} of {}", show(&tool["name"]));
        if must_be_of_type_object && schema["type"] != "object" {
            found.skip(format!("{subject} is not of type \"object\""));
        } else if !schema.is_object() {
            found.fault(call, format!("{subject} is {}, not an object", show(schema)));
        } else {
            match schema::soundness(schema) {
                Verdict::Valid => found.pass(),
                Verdict::Invalid(why) => found.fault(call, format!("{subject} is invalid: {why}")),
                Verdict::Unknown(why) => found.leave_out(&subject, why),
            }
        }
    }
}

fn annotations(view: View<'_>, found: &mut Findings, is_ours: fn(&AnnotationFault) -> bool) {
    for (call, tool) in listed(view, List::TOOLS) {
        let (valid, faults) = ParamHeader::find(&tool["inputSchema"]);
        match faults.into_iter().find(|fault| is_ours(fault) && !fault.to_string().contains(REDACTED)) {
            Some(fault) => found.fault(call, format!("tool {}: {fault}", show(&tool["name"]))),
            None if !valid.is_empty() => found.pass(),
            None => {}
        }
    }
}

/// The tool's schema that a path such as `tools[2].inputSchema.properties` leads into.
fn schema_around<'a>(page: &'a Value, path: &str) -> Option<&'a Value> {
    let (index, rest) = path.strip_prefix("tools[")?.split_once("].")?;
    let (member, _) = rest.split_once('.')?;
    matches!(member, "inputSchema" | "outputSchema").then_some(&page["tools"][index.parse::<usize>().ok()?][member])
}
