//! How a server meets a client that is newer than itself.

use crate::rules::prelude::*;
use crate::rules::server::protocol::calls::is_legal;
use crate::rules::server::protocol::lifecycle::refused_for_no_version;

pub const RULES: &[Rule] = &[
    Rule::advice(probes::DISCOVERY_RULE, HANDSHAKE_SERVER, "https://github.com/0xMassi/webclaw/issues/107")
        .says(
            "A server of the handshake era refuses `server/discover` at once and lives on: the Python, Go and C# clients open with it.",
            "Answer an unknown method with an error even before `initialize`, or over HTTP with a 4xx status.",
        )
        .needs("a `server/discover` to a server of the handshake era")
        .follows(&["jsonrpc/unknown-method-error"])
        .check(discover_refused)
        .trips(&[
            "@ 2026-07-28 bare ; > 1 server/discover ; < exit 1 ; @",
            "@ 2026-07-28 http bare ; > 1 server/discover ; < | 500 ; @ http",
            "@ 2026-07-28 bare ; > 1 server/discover ; > 2 initialize {protocolVersion:'2025-11-25'} ; < 2 {protocolVersion:'2025-11-25'} | plain",
        ])
        .passes(&[
            "@ 2026-07-28 bare ; > 1 server/discover ; < 1 error -32601 ; @",
            "@ 2026-07-28 http bare ; > 1 server/discover ; < | 400 ; @ http",
        ]),
    Rule::advice("interop/other-version-offered", HANDSHAKE_SERVER, "https://github.com/Graylog2/graylog2-server/issues/24701")
        .says(
            "`initialize` is not refused for its version, since no official client then tries another.",
            "Answer with a result that names your newest version, and do not check the version header before that.",
        )
        .needs("a handshake for a version that the server lacks")
        .check(other_version_offered)
        .trips(&["@ ; @ bare ; > 1 initialize {protocolVersion:'2999-01-01'} ; < 1 error -32602"])
        .passes(&["@ bare ; > 1 initialize {protocolVersion:'2999-01-01'} ; < 1 {protocolVersion:'2025-11-25'}"]),
];

fn discover_refused(view: View<'_>, found: &mut Findings) {
    let calls = view.requests_for(Client, method::DISCOVER).filter(|call| call.obstacles() == [Obstacle::WrongEra]);
    for call in calls.filter(|call| call.server().speaks_handshake && !call.server().speaks_stateless) {
        let opened = call.conversation().handshake().filter(|initialize| initialize.at > call.at);
        if call.ending.is_silence() || call.status() >= Some(500) {
            found.fault(call, format!("{call} got {}", call.got()));
        } else if call.ending != Ending::Unknown {
            found.pass();
        } else if let Some(initialize) = opened.filter(|_| call.exchange().is_none()) {
            found
                .fault((call, initialize.at), format!("{call} got no reply, and the Go client waits for one for ever"));
        }
    }
}

fn other_version_offered(view: View<'_>, found: &mut Findings) {
    // A server that refuses its own version too has shown nothing by refusing another.
    if !refused_for_no_version(view).is_empty() {
        return found.skip("`initialize` is refused for other reasons too");
    }
    let calls = view.every_revision().concluded_calls().filter(|call| call.method == method::INITIALIZE);
    for call in
        calls.filter(|call| is_legal(*call) && call.server().speaks_handshake && call.header("origin").is_none())
    {
        let asked = &call.params()["protocolVersion"];
        match call.result() {
            Some(result) if result["protocolVersion"] != *asked => found.pass(),
            None if asked.is_string() && !call.ending.is_silence() => {
                let message = format!("{}{call} for {} got {}", call.manner(), show(asked), call.got());
                found.fault_unless_claimed(call.at, call, message);
            }
            _ => {}
        }
    }
}
