//! Half of a character, which JavaScript leaves when it cuts a string inside an emoji.
//!
//! Our own parser refuses it too, so the rule reads the message's bytes.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::jsonrpc::parse_within_limits;
use crate::rules::prelude::*;
use crate::sys::text::excerpt;

const PYTHON_PARSER: &str =
    "https://github.com/modelcontextprotocol/python-sdk/blob/v2.0.0/src/mcp/client/stdio.py#L221";

/// A code point that Unicode keeps for a program's own use, and its escape.
const MARK: char = '\u{fdd0}';
const ESCAPED_MARK: &str = r"\ufdd0";
/// How far back the request of a response is looked for, so that a flood takes linear time.
const MOST_MESSAGES_BACK: usize = 256;

pub const RULES: &[Rule] = &[Rule::advice("interop/lone-surrogate", SERVER, PYTHON_PARSER)
    .says(
        "No string holds half of a surrogate pair, such as \\ud83d by itself.",
        "Cut text between characters, or call toWellFormed() on it.",
    )
    .about_form()
    .check(lone_surrogate)
    .trips(&[
        r#"> 1 tools/call {name:'a'} ; < raw {"jsonrpc":"2.0","id":1,"result":{"content":[{"text":"cut \ud83d"}]}}"#,
        r#"@ http ; > 1 tools/list ; < raw {"jsonrpc":"2.0","id":1,"result":{"\ude00\ud83d":1}}"#,
    ])
    .passes(&[
        r#"> 1 tools/list ; < raw {"jsonrpc":"2.0","id":1,"result":{"a":"\ud83d\uDE00 \\ud83d"}}"#,
        r#"> raw {"jsonrpc":"2.0","id":"\ud83d","method":"a"} ; < raw {"jsonrpc":"2.0","id":"\ud83d","result":{}}"#,
    ])];

fn lone_surrogate(view: View<'_>, found: &mut Findings) {
    // A server may repeat what it was sent.
    let unreadable = view.inputs(Client).filter(|input| input.flaw() == Some(Flaw::BeyondLimits));
    let provoked: HashSet<_> = unreadable.map(Msg::server_number).collect();
    let mut reported = HashSet::new();
    for input in view.inputs(Server) {
        if input.kind.is_some() {
            found.pass();
        } else if input.flaw() == Some(Flaw::BeyondLimits)
            && !provoked.contains(&input.server_number())
            && let Some(message) = parse_within_limits(&marked(&input.text()))
            && message.get("jsonrpc").is_some()
            && let Some(place) = place_of_mark(&message)
        {
            let call = request_of(input, &message);
            let subject = call.map_or_else(|| "a message".into(), |call| format!("the response to {}", call.subject()));
            if reported.insert(subject.clone()) {
                let cause = format!("{} holds a lone surrogate", excerpt(&place, 120));
                found.fault((call, input), format!("the Python client cannot read {subject}, since {cause}"));
            }
        }
    }
}

/// The JSON text with the mark in place of each lone surrogate.
fn marked(json: &str) -> String {
    // An escaped backslash and a whole pair are matched as well, so that no part of them is mistaken.
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        let pair = r"\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}";
        Regex::new(&format!(r"\\\\|{pair}|(?<lone>\\u[dD][89a-fA-F][[:xdigit:]]{{2}})")).expect("a valid pattern")
    });
    let replacement = |escape: &Captures<'_>| match escape.name("lone") {
        Some(_) => ESCAPED_MARK.to_owned(),
        None => escape[0].to_owned(),
    };
    ESCAPES.replace_all(json, replacement).into_owned()
}

/// The JSON pointer of the first string or name that holds the mark.
fn place_of_mark(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => text.contains(MARK).then(String::new),
        Value::Array(items) => {
            items.iter().enumerate().find_map(|(number, item)| Some(format!("/{number}{}", place_of_mark(item)?)))
        }
        Value::Object(members) => members.iter().find_map(|(name, member)| {
            let inner = if name.contains(MARK) { String::new() } else { place_of_mark(member)? };
            Some(format!("/{}{inner}", name.replace(MARK, "\u{fffd}")))
        }),
        _ => None,
    }
}

/// The index could not read the message's id, so it has not paired it.
fn request_of<'a>(input: Msg<'a>, message: &Value) -> Option<Msg<'a>> {
    let id = Id::of(message).filter(|_| message.get("method").is_none())?;
    let mut earlier = input.earlier().take(MOST_MESSAGES_BACK);
    earlier.find(|call| call.from == Client && call.is_request() && call.id().as_ref() == Some(&id))
}
