//! The error codes that the stateless era allots.

use crate::rules::prelude::*;

pub const RULES: &[Rule] = &[
    Rule::must("errors/no-undefined-mcp-code", STATELESS_SERVER, "basic/index#error-codes")
        .says(
            "No error has a code from -32023 to -32099, which MCP keeps for itself.",
            "Use a standard code, or one outside -32768 to -32000.",
        )
        .needs("an error")
        .check(|view, found| avoid(coded(view), found, |code| (-32099..=-32023).contains(&code) && code != -32042))
        .trips(&["> 1 a ; < 1 error -32050"])
        .passes(&["> 1 a ; < 1 error -32022"]),
    Rule::must("errors/defined-code-meaning", STATELESS_SERVER, "basic/index#error-codes")
        .says(
            "-32020 means bad headers, -32021 a missing client capability, and -32022 an unsupported version.",
            "Use these codes for nothing else.",
        )
        .needs("an error with one of these codes")
        .yields_to(&[
            "http/name-header-base64",
            "http/header-names-any-case",
            "http/param-header-not-expected",
            "http/param-header-base64",
            "http/param-header-numeric",
            "http/modern-only-no-session",
            "http/modern-only-no-resume",
            "stateless/no-prior-request",
            "meta/required-fields",
        ])
        .check(defined_meaning)
        .trips(&[
            "> 1 tools/list ; < 1 error -32020",
            "@ http ; > 1 tools/list ; < 1 error -32020 | 400",
            "> 1 tools/list ; < 1 error -32022",
            "> 1 a ; < 1 error {code:-32021,data:{requiredCapabilities:{roots:{}}}}",
        ])
        .passes(&["@ http ; > 1 tools/list | -Mcp-Method ; < 1 error -32020 | 400 ; > notifications/a ; < - error -32020 | 400"]),
    Rule::must("errors/no-retired-code", STATELESS_SERVER, "basic/index#error-codes")
        .says("No error has the retired code -32002 or -32042.", "Report a missing resource with -32602.")
        .needs("an error")
        .yields_to(&["resources/not-found-32602"])
        .check(|view, found| avoid(coded(view), found, |code| matches!(code, -32002 | -32042)))
        .trips(&["> 1 a ; < 1 error -32042"])
        .passes(&["> 1 a ; < 1 error -32602 ; @ 2025-11-25 ; > 1 a ; < 1 error -32002"]),
    Rule::should("errors/no-legacy-range", STATELESS_SERVER, "basic/index#error-codes")
        .says(
            "A new server uses no code from -32000 to -32019.",
            "Use a standard code, or one outside -32768 to -32000.",
        )
        .needs("an error")
        .about_form()
        .check(no_legacy_range)
        .trips(&["> 1 a ; < 1 error -32000"])
        .passes(&["> 1 a ; < 1 error -32603", "> 1 a ; < 1 error -32603 ; > 2 a ; > end ; < 2 error -32000"]),
    Rule::should("errors/custom-code-outside-reserved", STATELESS_SERVER, "basic/index#error-codes")
        .says("A code of the server's own lies outside -32768 to -32000.", "Pick one outside JSON-RPC's range.")
        .needs("an error")
        .check(custom_code_outside_reserved)
        .trips(&["> 1 a ; < 1 error -32500"])
        .passes(&["> 1 a ; < 1 error -31999"]),
];

fn defined_meaning(view: View<'_>, found: &mut Findings) {
    for (response, code) in coded(view).filter(|(_, code)| era::is_stateless_code(*code)) {
        let Some(call) = response.request().filter(|call| call.is_request() && !call.is_guess) else { continue };
        found.report(call, why_misused(call, code).map(|why| format!("{call} got error {code}, though {why}")));
    }
}

fn no_legacy_range(view: View<'_>, found: &mut Findings) {
    // On its way out, the Python SDK gives -32000 to the calls that still run. No client is there to read that.
    let is_read = |response: &Msg<'_>| response.conversation().closed_at.is_none_or(|closed| response.at < closed);
    let read = coded(view).filter(|(response, _)| is_read(response));
    avoid(read, found, |code| (-32019..=-32000).contains(&code) && code != -32002);
}

fn custom_code_outside_reserved(view: View<'_>, found: &mut Findings) {
    avoid(coded(view), found, |code| (-32768..=-32100).contains(&code) && !matches!(code, -32700 | -32603..=-32600));
}

fn avoid<'a>(errors: impl Iterator<Item = (Msg<'a>, Code)>, found: &mut Findings, is_banned: fn(i64) -> bool) {
    for (response, code) in errors {
        found.require(!is_banned(code.0), response, || format!("{response} has code {code}"));
    }
}

/// The errors that are surely of the stateless era, each with its code.
fn coded(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, Code)> {
    // A server with both eras need not know which of them unreadable input belongs to.
    let is_readable = |response: &Msg<'_>| response.request().is_some() && !response.has(Obstacle::Malformed);
    view.responses(Server)
        .filter(|response| !response.has(Obstacle::WrongEra))
        .filter(move |response| is_readable(response) || !response.server().speaks_handshake)
        .filter_map(|response| Some((response, response.code()?)))
}

/// What shows that this code of the stateless era does not fit the call that got it.
fn why_misused(call: Msg<'_>, code: Code) -> Option<&'static str> {
    match code {
        Code::HEADER_MISMATCH if call.conversation().transport == Some(Stdio) => Some("stdio has no headers"),
        Code::HEADER_MISMATCH => {
            // We know which headers a call needs only from its tool, and only if it names one.
            let named = method::subject_member(call.method).map(|member| &call.params()[member]);
            let is_known = call.method != method::TOOLS_CALL && named.is_none_or(Value::is_string);
            (call.is_servable() && call.exchange().is_some() && is_known).then_some("its headers were right")
        }
        Code::UNSUPPORTED_VERSION => {
            let listed = elements(&call.server().discovered?["supportedVersions"]);
            let is_listed = listed.contains(call.meta(meta::PROTOCOL_VERSION));
            (call.is_servable() && is_listed).then_some("`server/discover` lists its version")
        }
        _ => {
            let required = &call.error_data()["requiredCapabilities"];
            let has_all = entries(required).next().is_some() && covers(call.meta(meta::CLIENT_CAPABILITIES), required);
            has_all.then_some("it declared every capability that the error asks for")
        }
    }
}

/// Whether a set of capabilities holds all of another.
fn covers(declared: &Value, required: &Value) -> bool {
    let Some(required) = required.as_object() else { return declared == required };
    required.iter().all(|(name, inner)| declared.get(name).is_some_and(|declared| covers(declared, inner)))
}
