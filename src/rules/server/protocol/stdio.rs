//! A server on standard input and output.

use super::cancel::{cancelled, require_no_response};
use crate::rules::prelude::*;

/// A client that waits less has not shown that the process would have stayed.
const EXIT_SECONDS: f64 = 2.0;
/// What was on its way when the cancellation went out has arrived by now.
const CROSSING_SECONDS: f64 = 1.0;

pub const RULES: &[Rule] = &[
    Rule::must("stdio/stdout-only-messages", SERVER.over(Stdio), "basic/transports/stdio")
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
    Rule::must("stdio/one-line-per-message", SERVER.over(Stdio), "basic/transports/stdio")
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
    Rule::should("stdio/exit-on-eof", STATELESS_SERVER.over(Stdio), "basic/transports/stdio#shutdown")
        .says(
            "The process ends soon after its stdin closes.",
            "Leave the read loop at the end of input, and stop timers.",
        )
        .needs("the closing of stdin")
        .check(exit_on_eof)
        .trips(&["> end ; + 3 ; < killed"])
        .passes(&["> end ; + 3 ; < exit 0", "> end ; < exit 1 ; @ ; > 1 tools/call ; > end ; + 3 ; < killed"]),
    Rule::must("stdio/silent-after-cancel", STATELESS_SERVER.over(Stdio), "basic/transports/stdio#cancellation")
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
        let may_run_on =
            |call: Msg<'_>| call.task().is_some_and(|task| task.end().is_none() || task.cancelled_at.is_some());
        // It may be finishing a tool call, or never have begun to read.
        let explains_delay = |call: Msg<'_>| match call.method {
            method::TOOLS_CALL => call.is_request() && (call.response().is_none() || may_run_on(call)),
            method::DISCOVER => call.is_servable() && matches!(call.ending, Ending::TimedOut(_)),
            _ => false,
        };
        if conversation.messages().all(|message| message.from == Server) {
            continue;
        } else if !exit.killed {
            found.pass();
        } else if view.seconds_between(closed, at) >= EXIT_SECONDS && !conversation.messages().any(explains_delay) {
            found.fault((closed, at), "the process had to be stopped, since it stayed after its stdin closed");
        }
    }
}

fn silent_after_cancel(view: View<'_>, found: &mut Findings) {
    let mut last_notes = HashMap::new();
    for note in view.sent(Server).filter(|message| message.is_notification()) {
        last_notes.insert((note.conversation().number, note.meta(meta::SUBSCRIPTION_ID).to_string()), note);
    }
    for (call, at) in cancelled(view) {
        let note = last_notes.get(&(call.conversation().number, call.json["id"].to_string())).copied();
        match note.filter(|note| note.at > at && view.seconds_between(at, note.at) > CROSSING_SECONDS) {
            Some(note) => found.fault((at, note), format!("{note} came after its subscription was cancelled")),
            None => require_no_response(found, call, at),
        }
    }
}
