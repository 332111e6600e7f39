//! The error codes that the stateless era allots.

use super::stateless::{declares, supports};
use crate::mcp::meta;
use crate::rules::prelude::*;

pub const RULES: &[Rule] = &[
    Rule::must("errors/no-undefined-mcp-code", "basic/index#error-codes")
        .since(V2026_07_28)
        .says(
            "No error has a code from -32023 to -32099, which MCP keeps for itself.",
            "Use a standard code, or one outside -32768 to -32000.",
        )
        .needs("an error")
        .check(|view, found| avoid(view, found, |code| (-32099..=-32023).contains(&code) && code != -32042))
        .trips(&["> 1 a ; < 1 error -32050"])
        .passes(&["> 1 a ; < 1 error -32022"]),
    Rule::must("errors/defined-code-meaning", "basic/index#error-codes")
        .since(V2026_07_28)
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
        .passes(&["@ http ; > 1 tools/list | -Mcp-Method ; < 1 error -32020 | 400"]),
    Rule::must("errors/no-retired-code", "basic/index#error-codes")
        .since(V2026_07_28)
        .says("No error has the retired code -32002 or -32042.", "Report a missing resource with -32602.")
        .needs("an error")
        .yields_to(&["resources/not-found-32602"])
        .check(|view, found| avoid(view, found, |code| matches!(code, -32002 | -32042)))
        .trips(&["> 1 a ; < 1 error -32042"])
        .passes(&["> 1 a ; < 1 error -32602 ; @ 2025-11-25 ; > 1 a ; < 1 error -32002"]),
    Rule::should("errors/no-legacy-range", "basic/index#error-codes")
        .since(V2026_07_28)
        .says(
            "A new server uses no code from -32000 to -32019.",
            "Use a standard code, or one outside -32768 to -32000.",
        )
        .needs("an error")
        .check(|view, found| avoid(view, found, |code| (-32019..=-32000).contains(&code) && code != -32002))
        .trips(&["> 1 a ; < 1 error -32000"])
        .passes(&["> 1 a ; < 1 error -32603"]),
    Rule::should("errors/custom-code-outside-reserved", "basic/index#error-codes")
        .since(V2026_07_28)
        .says("A code of the server's own lies outside -32768 to -32000.", "Pick one outside JSON-RPC's range.")
        .needs("an error")
        .check(|view, found| {
            avoid(view, found, |code| (-32768..=-32100).contains(&code) && !matches!(code, -32700 | -32603..=-32600));
        })
        .trips(&["> 1 a ; < 1 error -32500"])
        .passes(&["> 1 a ; < 1 error -31999"]),
];

fn coded(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, Code)> {
    let responses = view.responses(Server).filter(|response| !response.has(Excuse::WrongEra));
    // A server with both eras need not know which of them unreadable input belongs to.
    let is_clear = |response: &Msg<'_>| {
        let is_unreadable = response.request().is_none() || response.has(Excuse::Malformed);
        !is_unreadable || !response.conversation().server().speaks_handshake
    };
    responses.filter(is_clear).filter_map(|response| Some((response, response.code()?)))
}

fn avoid(view: View<'_>, found: &mut Findings, is_banned: fn(i64) -> bool) {
    for (response, code) in coded(view) {
        found.require(!is_banned(code.0), response, || format!("{} has code {code}", response.name()));
    }
}

fn defined_meaning(view: View<'_>, found: &mut Findings) {
    for (response, code) in coded(view).filter(|(_, code)| era::is_stateless_code(*code)) {
        let Some(call) = response.request().filter(|call| !call.is_guess()) else { continue };
        let problem = match code {
            Code::HEADER_MISMATCH if call.conversation().transport == Some(Stdio) => Some("stdio has no headers"),
            Code::HEADER_MISMATCH => {
                // We know which headers a call needs only from its tool, and only if it names one.
                let named = crate::mcp::method::subject_member(call.method).map(|member| &call.params()[member]);
                let is_known = call.method != method::TOOLS_CALL && named.is_none_or(Value::is_string);
                (call.is_fair() && call.exchange().is_some() && is_known).then_some("its headers were right")
            }
            Code::UNSUPPORTED_VERSION => {
                let is_listed = supports(call, call.meta(meta::PROTOCOL_VERSION)) == Some(true);
                (call.is_fair() && is_listed).then_some("`server/discover` lists its version")
            }
            _ => {
                let required = &call.error().unwrap_or(&Value::Null)["data"]["requiredCapabilities"];
                let has_all = required.as_object().is_some_and(|it| !it.is_empty())
                    && declares(call.meta(meta::CLIENT_CAPABILITIES), required);
                has_all.then_some("it declared every capability that the error asks for")
            }
        };
        found.report(call, problem.map(|problem| format!("{} got error {code}, though {problem}", call.name())));
    }
}
