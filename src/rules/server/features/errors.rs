//! The errors with which a server refuses what does not exist or is invalid.

use std::fmt::Display;

use crate::rules::prelude::*;

/// Demands an error with this code. Silence, and a method that is not served at all, belong to other rules.
pub fn require_code(found: &mut Findings, call: Msg<'_>, code: Code, what: impl Display) {
    match call.code() {
        Some(Code::METHOD_NOT_FOUND) if code != Code::METHOD_NOT_FOUND => {
            found.skip(format!("the server does not serve {call}"));
        }
        Some(Code::MISSING_CAPABILITY | Code::URL_ELICITATION_REQUIRED) => {}
        None if call.error().is_some() || call.needs_input() => {}
        None if call.result().is_none() && !matches!(call.ending, Ending::Refused(_)) => {}
        None if call.probe().is_some() && call.status() >= Some(500) => {}
        Some(got) => found.require(got == code, call, || format!("{what} got error {got}, not {code}")),
        None if call.result().is_some() => found.fault(call, format!("{what} got a result, not error {code}")),
        None => found.fault(call, format!("{what} got {}, not error {code}", call.got())),
    }
}

/// The server's own words say that the thing asked for is not there.
pub fn admits_absence(call: Msg<'_>) -> bool {
    let phrases = ["not found", "no such", "does not exist", "unknown tool", "unknown prompt", "unknown resource"];
    call.error_mentions(&phrases)
}
