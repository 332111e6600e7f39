//! How a server lists and defines its tools.

use std::collections::HashSet;

use super::listing::{self, Listing, server, successive};
use super::{lists, shapes};
use crate::mcp::headers::{AnnotationFault, ParamHeader};
use crate::rules::prelude::*;
use crate::rules::shape::Part;
use crate::schema::{self, Verdict};
use crate::transcript::REDACTED;

pub const RULES: &[Rule] = &[
    Rule::must("tools/capability-declared", "server/tools#capabilities")
        .says("A server that has tools declares the tools capability.", "Add \"tools\": {} to the capabilities.")
        .needs("a listed tool")
        .check(|view, found| lists::capability_declared(view, found, List::TOOLS))
        .trips(&["@ | server {} ; > 1 tools/list ; < 1 {tools:[{name:'a'}]}"])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a'}]}"]),
    Rule::must("tools/list-answered", "server/tools#capabilities")
        .since(V2026_07_28)
        .says("A server that declares tools gives tools/list a result.", "Serve tools/list, or drop the capability.")
        .needs("tools/list, on a server that declares tools")
        .check(|view, found| lists::answered(view, found, List::TOOLS))
        .trips(&["> 1 tools/list ; < 1 error -32601"])
        .passes(&["> 1 tools/list {cursor:'x'} ; < 1 error -32602 ; > 2 tools/list ; < 2 {tools:[]}"]),
    Rule::must("tools/list-result-shape", "schema#listtoolsresult")
        .says(
            "The result has a tools array, and each tool a name and an inputSchema.",
            "Correct the member that is named; leave an optional member out rather than sending null.",
        )
        .needs("a result for tools/list")
        .check(|view, found| {
            for (call, page) in shapes::finished(view, method::TOOLS_LIST) {
                let mut faults = shapes::of_result(view, call);
                // Where schemas have rules of their own, a schema that breaks those is not reported here too.
                faults.retain(|fault| {
                    let inside = fault.path.strip_prefix("tools[").and_then(|path| path.split_once("]."));
                    let schema = inside.and_then(|(index, path)| {
                        let member = path.split_once('.')?.0;
                        member.ends_with("putSchema").then_some(&page["tools"][index.parse::<usize>().ok()?][member])
                    });
                    !(view.revision.is_within(DIALECTS_SINCE, None)
                        && schema.is_some_and(|schema| matches!(schema::soundness(schema), Verdict::Invalid(_))))
                });
                shapes::report(found, call, &call.name(), faults, &[Part::Own]);
            }
        })
        .trips(&[
            "> 1 tools/list ; < 1 {tools:[],nextCursor:null}",
            "> 1 tools/list ; < 1 {tools:[{name:'a'}]}",
            "@ 2025-06-18 ; > 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{type:'object',properties:[]}}]}",
        ])
        .passes(&[
            "> 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{type:'array'},odd:null}],nextCursor:''}",
            "@ 2025-11-25 ; > 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{type:'object',properties:[]}}]}",
        ]),
    Rule::must("tools/list-connection-independent", "server/tools#capabilities")
        .since(V2026_07_28)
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
    Rule::should("tools/list-order", "server/tools#capabilities")
        .since(V2026_07_28)
        .says("The same tools are listed in the same order each time.", "Sort the tools, or keep them in a list.")
        .needs("the same tools listed twice")
        .check(|view, found| {
            let listings = Listing::complete(view, List::TOOLS);
            for (before, after) in successive(&listings, |listing| (server(listing.first), listing.set())) {
                let same = before.names() == after.names();
                found.require(same, (before.first, after.first), || "the same tools came in another order");
            }
        })
        .trips(&["> 1 tools/list ; < 1 {tools:[{name:'a'},{name:'b'}]} ; > 2 tools/list ; < 2 {tools:[{name:'b'},{name:'a'}]}"])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'b'},{name:'a'}]} ; > 2 tools/list ; < 2 {tools:[{name:'b'}],nextCursor:''}
                   > 3 tools/list {cursor:''} ; < 3 {tools:[{name:'b'},{name:'a'}]}"]),
    Rule::must("tools/input-schema-object", "schema#tool")
        .says("Each inputSchema is an object whose type is \"object\".", "Give a tool without arguments {\"type\": \"object\"}.")
        .needs("a listed tool")
        .check(|view, found| object_schemas(view, found, "inputSchema"))
        .trips(&["> 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{}}]}", "> 1 tools/list ; < 1 {tools:[{inputSchema:null}]}"])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{type:'object'}}]}"]),
    Rule::must("tools/input-schema-valid", "server/tools#tool")
        .since(DIALECTS_SINCE)
        .says(
            "Each inputSchema is valid in the dialect that it names, or else in JSON Schema 2020-12.",
            "Correct the keyword that is named, or declare the schema's dialect in $schema.",
        )
        .needs("a listed tool")
        .check(|view, found| sound_schemas(view, found, "inputSchema"))
        .trips(&["> 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{type:'object',properties:{b:{type:'str'}}}}]}"])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a',inputSchema:{type:'object',properties:{b:{'$ref':'urn:far'}}}}]}"]),
    Rule::must("tools/output-schema-object", "schema#tool")
        .since(V2025_06_18)
        .until(V2025_11_25)
        .says("An outputSchema is an object whose type is \"object\".", "Wrap the output in an object.")
        .needs("a tool with an outputSchema")
        .check(|view, found| object_schemas(view, found, "outputSchema"))
        .trips(&["> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{type:'array'}}]}"])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a',outputSchema:{type:'object'}}]}"]),
    Rule::must("tools/output-schema-valid", "basic/index#schema-validation")
        .since(DIALECTS_SINCE)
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
    Rule::should("tools/name-length", "server/tools#tool-names")
        .since(V2025_11_25)
        .says("A tool's name has 1 to 128 characters.", "Rename the tool, and put longer wording in its title.")
        .needs("a listed tool")
        .check(|view, found| {
            for (call, name) in names(view) {
                let length = name.chars().count();
                found.require((1..=128).contains(&length), call, || format!("{} has {length} characters", show(&name.into())));
            }
        })
        .trips(&["> 1 tools/list ; < 1 {tools:[{name:''}]}"])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a'}]}"]),
    Rule::should("tools/name-characters", "server/tools#tool-names")
        .since(V2025_11_25)
        .says(
            "A tool's name has only ASCII letters, digits, underscores, hyphens and dots.",
            "Rename the tool, and put the wording for people in its title.",
        )
        .needs("a listed tool")
        .check(|view, found| {
            for (call, name) in names(view) {
                let odd = name.chars().find(|c| !c.is_ascii_alphanumeric() && !"_-.".contains(*c));
                found.report(call, odd.map(|odd| format!("{} holds {odd:?}", show(&name.into()))));
            }
        })
        .trips(&["> 1 tools/list ; < 1 {tools:[{name:'a b'}]}", "> 1 tools/list ; < 1 {tools:[{name:'año'}]}"])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'A.b-c_1'},{name:'[REDACTED]'}]}"]),
    Rule::should("tools/name-unique", "server/tools#tool-names")
        .since(V2025_11_25)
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
    Rule::must("tools/header-name-token", "server/tools#x-mcp-header")
        .since(V2026_07_28)
        .says("Each x-mcp-header value is an HTTP token.", "Use letters, digits and hyphens.")
        .needs(MIRRORED)
        .check(|view, found| annotations(view, found, |fault| matches!(fault, AnnotationFault::NotToken(_))))
        .trips(&["> 1 tools/list ; < 1 {tools:[{inputSchema:{properties:{a:{type:'string','x-mcp-header':'A b'}}}}]}"])
        .passes(MIRRORED_WELL),
    Rule::must("tools/header-name-unique", "server/tools#x-mcp-header")
        .since(V2026_07_28)
        .says("The x-mcp-header values of one tool differ in more than letter case.", "Rename one of the headers.")
        .needs(MIRRORED)
        .check(|view, found| annotations(view, found, |fault| matches!(fault, AnnotationFault::Repeated(_))))
        .trips(&["> 1 tools/list ; < 1 {tools:[{inputSchema:{properties:{a:{'x-mcp-header':'A'},b:{'x-mcp-header':'a'}}}}]}"])
        .passes(MIRRORED_WELL),
    Rule::must("tools/header-primitive-type", "server/tools#x-mcp-header")
        .since(V2026_07_28)
        .says("Only a string, integer or boolean parameter has x-mcp-header.", "Change the type, or drop the annotation.")
        .needs(MIRRORED)
        .check(|view, found| annotations(view, found, |fault| matches!(fault, AnnotationFault::NotPrimitive(_))))
        .trips(&["> 1 tools/list ; < 1 {tools:[{inputSchema:{properties:{a:{type:'number','x-mcp-header':'A'}}}}]}"])
        .passes(MIRRORED_WELL),
    Rule::must("tools/header-reachable", "basic/transports/streamable-http#schema-extension")
        .since(V2026_07_28)
        .says(
            "A parameter with x-mcp-header is reached from the root through properties alone.",
            "Move the parameter out of the array, reference or combinator.",
        )
        .needs(MIRRORED)
        .check(|view, found| annotations(view, found, |fault| matches!(fault, AnnotationFault::Unreachable(_))))
        .trips(&["> 1 tools/list ; < 1 {tools:[{inputSchema:{properties:{a:{items:{type:'string','x-mcp-header':'A'}}}}}]}"])
        .passes(MIRRORED_WELL),
];

/// The first revision that names a default dialect, and demands that schemas be valid.
pub const DIALECTS_SINCE: Revision = V2025_11_25;

const MIRRORED: &str = "a tool with x-mcp-header";
const MIRRORED_WELL: &[&str] = &[
    "> 1 tools/list ; < 1 {tools:[{inputSchema:{properties:{a:{properties:{b:{type:['string','null'],'x-mcp-header':'B'}}}}}}]}",
];

fn names(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, &str)> {
    let names = listing::entries(view, List::TOOLS).filter_map(|(call, tool)| Some((call, tool["name"].as_str()?)));
    names.filter(|(_, name)| !name.contains(REDACTED))
}

/// Pages may overlap, so across them only two different definitions are two tools.
fn unique_names(view: View<'_>, found: &mut Findings) {
    for listing in Listing::all(view, List::TOOLS) {
        let mut earlier = std::collections::HashMap::new();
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
    for (call, tool) in listing::entries(view, List::TOOLS).filter(|(_, tool)| tool.get(member).is_some()) {
        let faults = crate::rules::shape::named(view.revision, "Tool", tool);
        shapes::report(found, call, &format!("tool {}", show(&tool["name"])), faults, &[part]);
    }
}

fn sound_schemas(view: View<'_>, found: &mut Findings, member: &str) {
    let must_be_of_type_object = member == "inputSchema" || view.revision.has_handshake();
    for (call, tool) in listing::entries(view, List::TOOLS) {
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
    for (call, tool) in listing::entries(view, List::TOOLS) {
        let (valid, faults) = ParamHeader::find(&tool["inputSchema"]);
        match faults.into_iter().find(|fault| is_ours(fault) && !fault.to_string().contains(REDACTED)) {
            Some(fault) => found.fault(call, format!("tool {}: {fault}", show(&tool["name"]))),
            None if !valid.is_empty() => found.pass(),
            None => {}
        }
    }
}
