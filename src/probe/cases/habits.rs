//! Sends one request in each manner in which real clients differ from ours. All are legal, so all must be served.

use crate::mcp::headers::ACCEPT_BOTH;
use crate::probe::case::*;
use crate::probe::driver::{ACCEPT_STREAM_FIRST, JSON_WITH_CHARSET};
use crate::transport::Target;

pub const CASE: Case = Case::new("habits", |session, _| Box::pin(send(session)));

struct Habit {
    /// It completes "Sent …, the request got no reply", and is the request's label in the transcript.
    manner: &'static str,
    applies: fn(&Session) -> bool,
    change: fn(Request) -> Request,
}

/// In an id, it comes back as the server has read it.
const WIDE_TEXT: &str = "ñ<😀>";

const HABITS: &[Habit] = &[
    Habit {
        manner: "with its id last, as the TypeScript client writes it",
        applies: |_| true,
        change: |request| request.written_as(with_id_last),
    },
    Habit {
        manner: "with `\\u` escapes, as the C# client writes text",
        applies: |_| true,
        change: |request| request.with_id_ending_in(WIDE_TEXT).written_as(with_unicode_escapes),
    },
    Habit {
        manner: "with `\\/` for each slash, as the JSON of Swift and PHP has it",
        applies: |_| true,
        change: |request| request.written_as(|message| message.to_string().replace('/', "\\/")),
    },
    Habit {
        manner: "with spaces between its members, as Python's `json.dumps` writes them",
        applies: |_| true,
        change: |request| {
            request.written_as(|message| message.to_string().replace("\":", "\": ").replace(",\"", ", \""))
        },
    },
    Habit {
        manner: "in two pieces that part inside a character, as a long message may arrive",
        applies: |session| session.is_stdio() || session.is_http(),
        change: |request| request.with_id_ending_in(WIDE_TEXT).with_pause_at(inside_a_character),
    },
    Habit {
        manner: "with its newline in a write of its own, as the C# client sends it",
        applies: Session::is_stdio,
        change: |request| request.with_pause_at(<[u8]>::len),
    },
    Habit {
        manner: "with CR LF at its end, as a text stream on Windows writes it",
        applies: Session::is_stdio,
        change: |request| request.written_as(|message| format!("{message}\r")),
    },
    Habit {
        manner: "with its body apart from its head, as the Python client sends it",
        applies: Session::is_http,
        change: |request| request.with_pause_at(|_| 0),
    },
    Habit {
        manner: "with its body in chunks, as the C# client sends it",
        applies: Session::is_http,
        change: |request| request.header("transfer-encoding", "chunked").with_pause_at(|body| body.len() / 2),
    },
    Habit {
        manner: "with JSON first in `Accept`, as most official clients have it",
        applies: Session::is_http,
        change: |request| request.header("accept", ACCEPT_BOTH),
    },
    Habit {
        manner: "with the event stream first in `Accept`, as the Rust client has it",
        applies: Session::is_http,
        change: |request| request.header("accept", ACCEPT_STREAM_FIRST),
    },
    Habit {
        manner: "with no space in `Accept`, as some hosts have it",
        applies: Session::is_http,
        change: |request| request.header("accept", ACCEPT_BOTH.replace(' ', "")),
    },
    Habit {
        manner: "with no charset in `Content-Type`, as most official clients have it",
        applies: Session::is_http,
        change: |request| request.header("content-type", headers::JSON),
    },
    Habit {
        manner: "with a charset in `Content-Type`, as the Java client has it",
        applies: Session::is_http,
        change: |request| request.header("content-type", JSON_WITH_CHARSET),
    },
    Habit {
        manner: "with the headers that Node's `fetch` adds for the TypeScript client",
        applies: Session::is_http,
        change: |request| request.header("sec-fetch-mode", "cors").header("accept-language", "*"),
    },
    // The stateless era has rules of its own for the next two.
    Habit {
        manner: "with capitals in the names of its headers, as the Go client spells them",
        applies: |session| session.is_http() && session.has_handshake() && !session.run.spelling.has_capitals(),
        change: Request::respelled,
    },
    Habit {
        manner: "with an `Mcp-Method` header, which the C# client sends in every revision",
        applies: |session| session.is_http() && session.has_handshake(),
        change: |request| {
            let method = request.method().to_owned();
            request.header(headers::METHOD, method)
        },
    },
];

/// The specification lets a server refuse these, so a refusal is only advised against.
const QUIRKS: &[Habit] = &[Habit {
    manner: "with an offer to upgrade to HTTP/2, as the JDK's own HTTP client makes",
    applies: |session| {
        session.is_http() && matches!(&session.run.target, Target::Http(endpoint) if endpoint.url.scheme() == "http")
    },
    change: |request| {
        let request = request.header("connection", "Upgrade, HTTP2-Settings, close").header("upgrade", "h2c");
        request.header("http2-settings", "AAMAAABk")
    },
}];

async fn send(session: &Session) {
    let mut requests = Vec::new();
    for (kind, table) in [(probes::HABIT, HABITS), (probes::QUIRK, QUIRKS)] {
        for habit in table.iter().filter(|habit| (habit.applies)(session)) {
            requests.push((habit.change)(session.labelled(format!("{kind}{}", habit.manner)).plain()));
        }
    }
    if session.is_http() {
        return send_all(requests).await;
    }
    // On a shared stream, an error with no id does not say which request it is for.
    for request in requests {
        if request.send_alone().await.result().is_none() {
            session.trivial().send_alone().await;
        }
    }
}

fn with_id_last(message: &Value) -> String {
    let mut members = message.as_object().cloned().unwrap_or_default();
    for name in ["jsonrpc", "id"] {
        let value = members.shift_remove(name).unwrap_or_default();
        members.insert(name.into(), value);
    }
    Value::from(members).to_string()
}

fn with_unicode_escapes(message: &Value) -> String {
    let escaped = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() && !b"<>&'+".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04X}"),
    };
    message.to_string().encode_utf16().map(escaped).collect()
}

fn inside_a_character(text: &[u8]) -> usize {
    text.iter().position(|byte| !byte.is_ascii()).map_or(0, |first| first + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_ways_of_writing_keep_the_message() {
        let message = json!({"jsonrpc": "2.0", "id": WIDE_TEXT, "method": "a/b"});
        assert_eq!(with_id_last(&message), r#"{"method":"a/b","jsonrpc":"2.0","id":"ñ<😀>"}"#);
        let escaped = with_unicode_escapes(&message);
        assert_eq!(escaped, r#"{"jsonrpc":"2.0","id":"\u00F1\u003C\uD83D\uDE00\u003E","method":"a/b"}"#);
        let text = message.to_string();
        assert!(!text.is_char_boundary(inside_a_character(text.as_bytes())));
    }
}
