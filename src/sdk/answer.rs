//! Puts what a server answered into one line, which the table's patterns can match.

use itertools::Itertools;
use serde_json::Value;

use crate::mcp::Party;
use crate::sys::text::excerpt;
use crate::transcript::{Event, Record};

/// Enough to reach the path in a validator's report.
const MOST_CHARACTERS: usize = 600;

/// The server's last response in these records, or else its last message, or else how it ended the exchange.
pub fn in_records(records: &[&Record]) -> String {
    let from_server = || records.iter().rev().filter(|record| record.sender == Party::Server);
    let messages = || from_server().flat_map(|record| record.messages()).filter(|message| message.is_object());
    if let Some(message) = messages().find(|message| message.get("method").is_none()).or_else(|| messages().next()) {
        return of_message(message);
    }
    if from_server().any(|record| matches!(record.event, Event::Exit(_))) {
        return "exit".into();
    }
    match from_server().find_map(|record| record.http.as_ref()?.status) {
        Some(status) => format!("status {status}"),
        None if from_server().any(|record| record.payload().is_some()) => "text that is not a message".into(),
        None => "nothing".into(),
    }
}

fn of_message(message: &Value) -> String {
    let line = match message["method"].as_str() {
        Some(method) => format!("{method}: {}", message["params"]),
        None => refusal(message).unwrap_or_else(|| success(&message["result"])),
    };
    excerpt(&line, MOST_CHARACTERS)
}

/// An error in either form, with the server's own words.
pub fn refusal(response: &Value) -> Option<String> {
    let (error, result) = (&response["error"], &response["result"]);
    if result["isError"] == true {
        return Some(format!("isError: {}", words(&result["content"][0]["text"])));
    }
    if error.is_null() {
        return None;
    }
    let mut line = format!("error {}: {}", error["code"], words(&error["message"]));
    if error["data"].is_string() {
        line += &format!(" (data \"{}\")", words(&error["data"]));
    }
    Some(line)
}

/// It names only what shows whether the SDK or the author made the result.
fn success(result: &Value) -> String {
    if let Some(members) = result["structuredContent"].as_object() {
        return format!("result with structuredContent {{{}}}", members.keys().join(", "));
    }
    if result["nextCursor"].is_string() { "result with nextCursor".into() } else { "result".into() }
}

fn words(text: &Value) -> String {
    let words = text.as_str().unwrap_or_default().split_whitespace();
    excerpt(&words.take(MOST_CHARACTERS).join(" "), MOST_CHARACTERS)
}
