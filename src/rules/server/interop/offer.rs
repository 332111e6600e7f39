//! What a server declares or lists can be used.

use super::outcomes::{blames_input, is_excused};
use super::sources::TYPESCRIPT_CLIENT;
use crate::mcp::method::{PROMPTS_GET, TOOLS_CALL};
use crate::rules::prelude::*;
use crate::rules::server::features::listing::Catalog;
use crate::rules::shared::tasks::tools::{calls_with_tools, is_misuse};

/// How the usual HTTP libraries and systems say that a host is out of reach.
const NETWORK_FAILURES: &[&str] = &[
    "connection refused",
    "econnrefused",
    "enotfound",
    "eai_again",
    "fetch failed",
    "name resolution",
    "network is unreachable",
    "no such host",
];

/// The first one names a cause for which the others would each report a symptom.
pub const RULES: &[Rule] = &[
    Rule::advice("interop/services-reachable", SERVER, TYPESCRIPT_CLIENT)
        .says(
            "The services behind the server are within its reach. Otherwise what it offers fails for every client.",
            "Start the service, correct its address in the server's settings, or check the server where it has a network.",
        )
        .needs("a read of a resource, or a prompt")
        .check(services_reachable)
        .trips(&["> 1 resources/read {uri:'a:b'} ; < 1 error {code:-32603,message:'dial tcp: Connection refused'}"])
        .passes(&["> 1 resources/read {uri:'a:b'} ; < 1 {} ; > 2 resources/read {uri:'a:c'} ; < 2 error -32603"]),
    Rule::advice("interop/list-served", SERVER, TYPESCRIPT_CLIENT)
        .says(
            "Each page of a declared list is served. A client that gets an error shows nothing of that list.",
            "Return an empty list when there is nothing to offer, and keep failures for the request that uses an entry.",
        )
        .needs("a list of a declared capability")
        .check(list_served)
        .trips(&[
            "@ 2025-11-25 ; > 1 tools/list ; < 1 error -32603",
            "> 1 resources/templates/list ; < 1 error -32603",
            "> 1 tools/list ; < 1 {tools:[],nextCursor:'c'} ; > 2 tools/list {cursor:'c'} | probe a ; < 2 error -32603",
        ])
        .passes(&["> 1 resources/list ; < 1 {} ; > 2 resources/templates/list ; < 2 error -32601 ; > 3 resources/list {cursor:'old'} ; < 3 error -32602"]),
    Rule::advice("interop/arguments-optional", SERVER, "https://github.com/apify/apify-mcp-server/issues/1360")
        .says(
            "A tool or prompt that needs no argument works without the member `arguments`, which most clients leave out.",
            "Take a missing `arguments` for {}.",
        )
        .needs("one call with empty `arguments` and with none")
        .check(arguments_optional)
        .trips(&[
            "> 1 tools/call {name:'a',arguments:{}} ; < 1 {content:[]} ; > 2 tools/call {name:'a'} ; < 2 {isError:true}",
            "> 1 prompts/get {name:'a'} ; < 1 error -32602 ; > 2 prompts/get {name:'a',arguments:{}} ; < 2 {}",
        ])
        .passes(&["> 1 tools/call {name:'a',arguments:{}} ; < 1 {content:[]} ; > 2 tools/call {name:'a'} ; < 2 {content:[]}"]),
    Rule::advice("interop/listed-tool-callable", SERVER, TYPESCRIPT_CLIENT)
        .says("A listed tool can be called by its name.", "Serve `tools/call` for each tool, or do not list it.")
        .needs("a call of a listed tool")
        .yields_to(&["ext-tasks/required-32021", "ext-tasks/task-param-ignored", "tasks/ignored-when-undeclared"])
        .check(listed_tool_callable)
        .trips(&[
            "> 1 tools/list ; < 1 {tools:[{name:'a'}]} ; > 2 tools/call {name:'a'} ; < 2 error -32601",
            "> 1 tools/list ; < 1 {tools:[{name:'a'}]} ; > 2 tools/call {name:'a'} | probe a ; < 2 error -32600",
            "> 1 tools/list ; < 1 {tools:[{name:'a'}]} ; > 2 tools/call {name:'a'} ; < 2 {content:[{text:'Unknown tool: a'}],isError:true}",
        ])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a'}]} ; > 2 tools/call {name:'a'} ; < 2 {content:[]}
                   > 3 tools/call {name:'a'} ; < 3 {content:[{text:'Unknown tool: hammer'}],isError:true}"]),
    Rule::advice("interop/listed-resource-readable", SERVER, "https://github.com/PrefectHQ/fastmcp/issues/4545")
        .says("A listed resource can be read by the URI that it is listed under.", "Look the URI up just as you list it, or do not list it.")
        .needs("a read of a listed resource")
        .check(listed_resource_readable)
        .trips(&["> 1 resources/list ; < 1 {resources:[{uri:'a:b'}]} ; > 2 resources/read {uri:'a:b'} ; < 2 error -32602"])
        .passes(&["> 1 resources/list ; < 1 {resources:[{uri:'a:b'}]} ; > 2 resources/read {uri:'a:b'} ; < 2 {} ; > 3 resources/read {uri:'a:c'} ; < 3 error -32602"]),
    Rule::advice("interop/listed-prompt-served", SERVER, TYPESCRIPT_CLIENT)
        .says(
            "A listed prompt is served, or refused with an error that says which argument is wrong.",
            "Take every argument as text, mark what the prompt needs as `required`, and refuse a bad value with -32602.",
        )
        .needs("`prompts/get` for a listed prompt")
        .check(listed_prompt_served)
        .trips(&[
            "> 1 prompts/list ; < 1 {prompts:[{name:'a'}]} ; > 2 prompts/get {name:'a'} ; < 2 error -32602",
            "> 1 prompts/list ; < 1 {prompts:[{name:'a'}]} ; > 2 prompts/get {name:'a',arguments:{day:'1'}} ; < 2 error -32603",
            "> 1 prompts/list ; < 1 {prompts:[{name:'a'}]}
             > 2 prompts/get {name:'a',arguments:{days:'1'}} ; < 2 error {code:-32602,message:'expected number, received string'}",
        ])
        .passes(&["> 1 prompts/list ; < 1 {prompts:[{name:'a'}]} ; > 2 prompts/get {name:'a'} ; < 2 {}
                   > 3 prompts/get {name:'a',arguments:{day:'1'}} ; < 3 error {code:-32603,message:'There is no such day'}"]),
];

fn services_reachable(view: View<'_>, found: &mut Findings) {
    for call in view.servable_calls() {
        if call.error().is_some() && call.error_mentions(NETWORK_FAILURES) {
            let message = format!("{} failed, since the server could not reach a service behind it", call.subject());
            found.fault_unless_claimed(call.at, call, message);
        } else if call.result().is_some() && matches!(call.method, method::RESOURCES_READ | PROMPTS_GET) {
            found.pass();
        }
    }
}

fn list_served(view: View<'_>, found: &mut Findings) {
    for list in List::ALL {
        for call in proper_calls(view, list.method).filter(|call| call.server_declares(list.capability) == Some(true)) {
            let cursor = &call.params()["cursor"];
            // Only of a probe's cursor is it known that the server has just given it.
            let is_owed = cursor.is_null() || (call.probe().is_some() && !is_made_up(cursor));
            let has_no_templates = list == List::TEMPLATES && call.has_code(Code::METHOD_NOT_FOUND);
            if is_owed && !has_no_templates {
                let page = if cursor.is_null() { "" } else { "a later page of " };
                require_result(found, call, || format!("{page}{call}"));
            }
        }
    }
}

fn arguments_optional(view: View<'_>, found: &mut Findings) {
    for method in [TOOLS_CALL, PROMPTS_GET] {
        let is_empty = |call: &Msg<'_>| call.params()["arguments"].as_object().is_some_and(|given| given.is_empty());
        let working = proper_calls(view, method).filter(|call| is_empty(call) && call.succeeded());
        let working: HashMap<_, _> = working.map(|call| (subject(call), call)).collect();
        let bare = || proper_calls(view, method).filter(|call| call.params().get("arguments").is_none());
        let working_bare: HashSet<_> = bare().filter(|call| call.succeeded()).map(subject).collect();
        for call in bare().filter(|call| working.contains_key(&subject(*call))) {
            if call.succeeded() {
                found.pass();
            } else if call.failed() && !working_bare.contains(&subject(call)) {
                found.fault(call, format!("{} works with `arguments: {{}}`, and fails without", call.subject()));
            }
        }
    }
}

fn listed_tool_callable(view: View<'_>, found: &mut Findings) {
    // These have been reached at least once, if only to refuse our arguments.
    let reached = view.calls(TOOLS_CALL).filter(|call| call.result().is_some() || blames_input(*call));
    let reached: HashSet<_> = reached.map(subject).collect();
    // Error -32601 is the answer to a call that goes against its tool's support for tasks.
    let misused: HashSet<_> = calls_with_tools(view).into_iter().filter(is_misuse).map(|(call, _)| call.at).collect();
    for (call, _) in uses_of_listed(view, List::TOOLS).filter(|(call, _)| !misused.contains(&call.at)) {
        let name = call.params()["name"].as_str().unwrap_or_default().to_lowercase();
        let denials =
            [format!("unknown tool: {name}"), format!("tool {name} not found"), format!("tool not found: {name}")];
        if call.has_code(Code::METHOD_NOT_FOUND) || call.error_mentions(&denials.each_ref().map(String::as_str)) {
            found
                .fault(call, format!("{} is listed, but its call is refused as unknown", show(&call.params()["name"])));
        } else if call.succeeded() {
            found.pass();
        } else if call.probe().is_some() && call.has_code(Code::INVALID_REQUEST) && !reached.contains(&subject(call)) {
            found.fault_unless_claimed(call.at, call, format!("every {} got {}", call.subject(), call.got()));
        }
    }
}

fn listed_resource_readable(view: View<'_>, found: &mut Findings) {
    for (call, _) in uses_of_listed(view, List::RESOURCES) {
        require_result(found, call, || format!("{} is listed, but {call}", show(&call.params()["uri"])));
    }
}

fn listed_prompt_served(view: View<'_>, found: &mut Findings) {
    let served: HashSet<_> =
        proper_calls(view, PROMPTS_GET).filter(|call| call.result().is_some()).map(subject).collect();
    for (call, prompt) in uses_of_listed(view, List::PROMPTS) {
        let given = &call.params()["arguments"];
        let mut required = elements(&prompt["arguments"]).iter().filter(|argument| argument["required"] == true);
        let is_complete =
            required.all(|argument| argument["name"].as_str().is_some_and(|name| given.get(name).is_some()));
        let may_have_bad_value = entries(given).next().is_some() && blames_input(call);
        // An argument of a prompt is always text, so a check that wants another type refuses every value.
        let takes_no_text = call.error_mentions(&["received string"]);
        if is_complete && takes_no_text {
            found.fault(
                call,
                format!(
                    "{} takes no text for an argument, and a client can send nothing else: {}",
                    call.subject(),
                    call.got()
                ),
            );
        } else if is_complete && !may_have_bad_value {
            require_result(found, call, || call.subject());
        } else if is_complete && !served.contains(&subject(call)) {
            found.leave_out(&call.subject(), "it refused each value that was tried");
        }
    }
}

/// Silence, and a refusal that is no JSON-RPC error, are for the specification's rules.
fn require_result(found: &mut Findings, call: Msg<'_>, subject: impl FnOnce() -> String) {
    if call.result().is_some() {
        found.pass();
    } else if call.error().is_some() {
        found.fault_unless_claimed(call.at, call, format!("{} got {}", subject(), call.got()));
    }
}

fn subject(call: Msg<'_>) -> (usize, &Value) {
    (call.server_number(), &call.params()["name"])
}

fn proper_calls<'a>(view: View<'a>, method: &'a str) -> impl Iterator<Item = Msg<'a>> {
    view.calls(method).filter(move |call| view.has_valid_params(*call) && !is_excused(*call))
}

/// Each with the entry that it uses.
fn uses_of_listed(view: View<'_>, list: List) -> impl Iterator<Item = (Msg<'_>, &Value)> {
    let catalog = Catalog::new(view, list);
    proper_calls(view, list.used_by).filter_map(move |call| Some((call, catalog.get(call, &call.params()[list.key])?)))
}
