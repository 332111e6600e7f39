//! A server on standard input and output.

use super::cancel::{acknowledges, cancelled, has_moved_on};
use crate::mcp::meta;
use crate::rules::either;
use crate::rules::prelude::*;
use crate::transcript::Event;

/// A client that waits less has not shown that the process would have stayed.
const EXIT_SECONDS: f64 = 2.0;
/// What was on its way when the cancellation went out has arrived by now.
const CROSSING_SECONDS: f64 = 1.0;

pub const RULES: &[Rule] = &[
    Rule::must("stdio/stdout-only-messages", "basic/transports/stdio")
        .over(Stdio)
        .says("Everything on stdout is an MCP message.", "Write banners and logs to stderr.")
        .check(either::only_messages)
        .trips(&[
            "@ bare ; < raw ready ; > 1 server/discover ; < 1 {}",
            "< {level:'info',method:'GET'}",
            "< raw",
            r#"> 1 a ; < raw Loading...{"jsonrpc":"2.0","id":1,"result":{}}"#,
            r#"> 1 a ; < raw \xef\xbb\xbf{"jsonrpc":"2.0","id":1,"result":{}}"#,
            "< raw { ; < raw   a: 1 ; < raw }",
        ])
        .passes(&[
            "< stderr ERROR",
            r#"> 1 a ; < raw { ; < raw  "jsonrpc":"2.0","id":1,"result":{"a":[ ; < raw "b" ; < raw ]} ; < raw }"#,
            r#"< unfinished {"jsonrpc":"2.0","meth ; < killed"#,
            r#"> 1 a ; < raw {"jsonrpc":"2.0","id":1,"result":{"a":"\ud800"}}"#,
        ]),
    Rule::must("stdio/one-line-per-message", "basic/transports/stdio")
        .over(Stdio)
        .says(
            "Each message takes up one line, which a newline ends.",
            "Write compact JSON, then a newline, then flush.",
        )
        .check(either::one_line)
        .trips(&[
            r#"> 1 a ; < raw {"jsonrpc":"2.0", ; < raw "id":1,"result":{}}"#,
            r#"< raw {"jsonrpc":"2.0","method":"a"}{"jsonrpc":"2.0","method":"b"}"#,
            r#"> 1 a ; < unfinished {"jsonrpc":"2.0","id":1,"result":{}}"#,
        ])
        .passes(&[
            r#"< raw {"jsonrpc":"2.0","method":"a"}\x0d"#,
            r#"> 1 a ; < raw sending {"jsonrpc":"2.0","id":1,"result":{}} ; < 1 {}"#,
        ]),
    Rule::should("stdio/exit-on-eof", "basic/transports/stdio#shutdown")
        .since(V2026_07_28)
        .over(Stdio)
        .says(
            "The process ends soon after its stdin closes.",
            "Leave the read loop at the end of input, and stop timers.",
        )
        .needs("the closing of stdin")
        .check(exit_on_eof)
        .trips(&["> end ; + 3 ; < killed"])
        .passes(&["> end ; + 3 ; < exit 0", "> end ; < exit 1 ; @ ; > 1 tools/call ; > end ; + 3 ; < killed"]),
    Rule::must("stdio/silent-after-cancel", "basic/transports/stdio#cancellation")
        .since(V2026_07_28)
        .over(Stdio)
        .says(
            "Nothing more is written about a request once it is cancelled.",
            "Drop its response and its notifications.",
        )
        .needs("the cancellation of a running request")
        .check(silent_after_cancel)
        .trips(&[
            "> 1 a ; > notifications/cancelled {requestId:1} ; < 1 error {code:0,message:'Request cancelled'}",
            "> 1 subscriptions/listen ; > notifications/cancelled {requestId:1} ; > 2 a ; < 2 {} ; + 2
             < notifications/tools/list_changed {_meta:{'io.modelcontextprotocol/subscriptionId':1}}",
        ])
        .passes(&["> 1 a ; > notifications/cancelled {requestId:1} ; > 2 a ; < 2 {}"]),
];

fn exit_on_eof(view: View<'_>, found: &mut Findings) {
    for conversation in view.conversations() {
        let exit = conversation.records().rev().find_map(|(at, record)| match record.event {
            Event::Exit(exit) => Some((at, exit)),
            _ => None,
        });
        let (Some(closed), Some((at, exit))) = (conversation.closed_at, exit) else { continue };
        // It may be finishing what it was asked to do.
        let is_busy = conversation.messages().any(|call| {
            call.method == method::TOOLS_CALL && call.response().is_none() && call.kind == Some(Kind::Request)
        });
        let is_broken = conversation.messages().any(|call| {
            matches!(call.ending, Ending::TimedOut(_)) && call.is_fair() && call.method == method::DISCOVER
        });
        if !exit.killed {
            found.pass();
        } else if view.seconds_between(closed, at) >= EXIT_SECONDS && !is_busy && !is_broken {
            found.fault((closed, at), "the process had to be stopped, since it stayed after its stdin closed");
        }
    }
}

fn silent_after_cancel(view: View<'_>, found: &mut Findings) {
    let mut last_words = std::collections::HashMap::new();
    for note in view.sent(Server).filter(|message| message.kind == Some(Kind::Notification)) {
        last_words.insert((note.conversation().number, note.meta(meta::SUBSCRIPTION_ID).to_string()), note);
    }
    for (call, at) in cancelled(view) {
        let note = last_words.get(&(call.conversation().number, call.json["id"].to_string())).copied();
        let late = note.filter(|note| note.at > at && view.seconds_between(at, note.at) > CROSSING_SECONDS);
        match (late, call.response()) {
            (Some(note), _) => {
                found.fault((at, note), format!("{} came after its subscription was cancelled", note.name()))
            }
            _ if acknowledges(call) => {
                found.fault((call, at), format!("{} was cancelled, and got {}", call.name(), call.got()))
            }
            (_, Some(_)) => {
                found.skip("the response may have crossed the cancellation, or the work could not be stopped")
            }
            _ if has_moved_on(call, at) => found.pass(),
            _ => {}
        }
    }
}
