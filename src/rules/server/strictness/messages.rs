//! Messages that a client drops for their envelope, their size or what follows them on the line.

use crate::rules::prelude::*;

const TYPESCRIPT_ENVELOPE: &str =
    "https://github.com/modelcontextprotocol/typescript-sdk/blob/1.30.0/src/types.ts#L170";
const PYTHON_EVENT_LIMIT: &str = "https://github.com/modelcontextprotocol/python-sdk/issues/3332";
const GO_READER: &str = "https://github.com/modelcontextprotocol/go-sdk/blob/v1.7.0/mcp/transport.go#L474";

const MIB: usize = 1 << 20;
/// The default of the Python client, `max_sse_event_size`.
const MOST_EVENT_BYTES: usize = MIB;
/// The default of the TypeScript client, `maxBufferSize`.
const MOST_LINE_BYTES: usize = 10 * MIB;
/// The reply to a request of this size may be large only because it repeats the request.
const LARGE_REQUEST_BYTES: usize = 64 << 10;

pub const RULES: &[Rule] = &[
    Rule::advice("interop/envelope-members", SERVER, TYPESCRIPT_ENVELOPE)
        .says(
            "A message has no members but those of JSON-RPC.",
            "Move the member into `_meta` of the result or params.",
        )
        .yields_to(&["jsonrpc/version-field"])
        .about_form()
        .check(envelope_members)
        .trips(&[
            "> 1 tools/list ; < {jsonrpc:'2.0',id:1,result:{},took:5}",
            "> 1 tools/list ; < {jsonrpc:'2.0',id:1,method:'tools/list',result:{}}",
            "< {jsonrpc:'2.0',method:'notifications/message',time:5}",
        ])
        .passes(&[
            "> 1 tools/list ; < 1 {took:5} ; > 2 tools/list ; < 2 error {code:1,message:'No',hint:'a'}",
            "@ 2025-11-25 ; > {jsonrpc:'2.0',id:1,method:'ping',trace:5} ; < {jsonrpc:'2.0',id:1,result:{},trace:5}",
            "@ http ; > 1 tools/list ; < {jsonrpc:'2.0',id:1,error:{code:1,message:'No'},status:500} | 500",
        ]),
    Rule::advice("interop/message-size", SERVER, PYTHON_EVENT_LIMIT)
        .says(
            "An event of a stream has at most 1 MiB, and a line on stdout at most 10 MiB.",
            "Send a list in pages and large data as a resource link, or answer over HTTP as application/json.",
        )
        .needs("a message on stdout or in an event stream")
        .about_form()
        .check(message_size)
        .trips(&["@ http ; > 1 tools/list ; < 1 {text:'…1100000'} | sse", "> 1 tools/list ; < 1 {text:'…10500000'}"])
        .passes(&[
            "> 1 tools/list ; < 1 {text:'…1100000'}",
            "@ http ; > 1 tools/list ; < 1 {text:'…1100000'} ; > 2 tools/list ; < 2 {} | sse
              > 3 tools/call {text:'…1100000'} ; < 3 {text:'…1100000'} | sse",
        ]),
    Rule::advice("interop/trailing-space", SERVER.over(Stdio), GO_READER)
        .says(
            "On stdout, the end of the line follows a message at once.",
            "Write nothing between the message and its newline.",
        )
        .about_form()
        .check(trailing_space)
        .trips(&[r#"> 1 a ; < raw {"jsonrpc":"2.0","id":1,"result":{}}\x20"#])
        .passes(&[r#"> 1 a ; < raw \x20{"jsonrpc":"2.0","id":1,"result":{} }\x0d"#]),
];

fn envelope_members(view: View<'_>, found: &mut Findings) {
    let mut reported = HashSet::new();
    for message in view.sent(Server).filter(|message| is_read(*message)) {
        // A member that the request made up is not the server's doing.
        let is_echo = |name: &str| {
            !matches!(name, "method" | "params") && message.request().is_some_and(|call| call.json.get(name).is_some())
        };
        let is_extra = |name: &&str| match *name {
            "jsonrpc" | "id" => false,
            "result" | "error" => !message.is_response(),
            "method" | "params" => message.is_response(),
            name => !is_echo(name),
        };
        match entries(message.json).map(|(name, _)| name.as_str()).find(is_extra) {
            None => found.pass(),
            Some(name) if reported.insert(name) => {
                let cause = format!("its envelope has the member {}", show_text(name));
                found.fault(message, format!("the TypeScript client refuses {message}, since {cause}"));
            }
            Some(_) => {}
        }
    }
}

fn message_size(view: View<'_>, found: &mut Findings) {
    let mut reported = HashSet::new();
    for message in view.inputs(Server) {
        let (unit, limit, effect) = match message.exchange() {
            Some(exchange) if exchange.is_stream() => {
                ("an event", MOST_EVENT_BYTES, "Python SDK 2 gives up the stream")
            }
            None if message.conversation().transport == Some(Stdio) => {
                ("a line", MOST_LINE_BYTES, "the TypeScript client closes the connection")
            }
            _ => continue,
        };
        let request = message.request().or_else(|| message.carrier());
        let may_be_echo = request.is_some_and(|request| size(request) >= LARGE_REQUEST_BYTES);
        let is_message = message.kind.is_some() || message.flaw() == Some(Flaw::BeyondLimits);
        if !is_message || may_be_echo || message.in_batch {
            continue;
        }
        if size(message) <= limit {
            found.pass();
            continue;
        }
        let subject = request.map_or_else(|| "the server".into(), Msg::subject);
        if reported.insert(subject.clone()) {
            let cause = format!("{subject} gave {unit} of {} bytes", size(message));
            found.fault(message, format!("{cause}, and past {} MiB {effect}", limit / MIB));
        }
    }
}

/// One function writes every line, so the first finding is enough.
fn trailing_space(view: View<'_>, found: &mut Findings) {
    let first_on_line = view.sent(Server).dedup_by(|one, next| one.at == next.at);
    for message in first_on_line.filter(|message| !message.is_salvaged) {
        let Some(line) = message.record.payload().map(|payload| payload.bytes()) else { continue };
        if matches!(line.get(line.trim_ascii_end().len()), Some(b' ' | b'\t')) {
            return found.fault(message, format!("the Go client closes the connection at the space after {message}"));
        }
        if message.record.size.is_some_and(|as_sent| as_sent > line.len()) {
            found.leave_out("the end of a line", "a saved transcript does not keep the space around a message");
        } else {
            found.pass();
        }
    }
}

/// Whether a real client could have drawn it, and would parse it. The body of an HTTP error is only quoted.
fn is_read(message: Msg<'_>) -> bool {
    let answers_request = message.request().is_some_and(|request| request.is_request() && request.is_servable());
    (answers_request || !message.is_response()) && message.exchange().is_none_or(Exchange::is_success)
}

/// The bytes of its record.
fn size(message: Msg<'_>) -> usize {
    message.record.payload().map_or(0, |payload| payload.bytes().len())
}
