//! The form of a server's JSON-RPC messages.

use crate::rules::prelude::*;

pub const RULES: &[Rule] = &[
    Rule::must("jsonrpc/version-field", "basic/index#messages")
        .says("Every message has \"jsonrpc\": \"2.0\".", "Add the member to every message, errors included.")
        .check(|view, found| {
            for message in view.sent(Server) {
                found.require(message.json["jsonrpc"] == "2.0", message, || format!("{} lacks it", message.name()));
            }
        })
        .trips(&["> 1 tools/list ; < {id:1,result:{}}", "@ http ; > 1 a/b ; < {id:1,error:{code:1}} | 404"])
        .passes(&["> 1 tools/list ; < 1 {}", "@ 2024-11-05 sse ; > 1 ping ; < raw Accepted | 202 ; < 1 {}"]),
    Rule::must("ping/empty-result", "basic/utilities/ping#behavior-requirements")
        .until(V2025_11_25)
        .says("A ping gets an empty result.", "Answer ping with {}.")
        .needs("a ping")
        .check(|view, found| {
            for ping in view.calls("ping").filter(|ping| ping.ending != Ending::Unknown) {
                found.require(ping.result().is_some(), ping, || format!("`ping` got {}", ping.got()));
            }
        })
        .trips(&["> 1 ping ; < 1 error -32601", "> 1 ping ; > timeout 1", "@ http | session s ; > 1 ping ; < | 500"])
        .passes(&["> 1 ping ; < 1 {}", "@ log ; > 1 ping ; < '1' {}", "@ http ; > 1 ping ; < | id=1 ; < 1 {} ; < end"]),
];
