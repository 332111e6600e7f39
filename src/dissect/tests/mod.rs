//! Whole captures, built here or recorded, read from end to end.

mod damage;
pub mod encrypted;
mod files;
mod http1;
mod http2;
mod packets;
mod recorded;
pub mod wire;

use super::Capture;
pub use crate::mcp::Party::{Client as UP, Server as DOWN};

pub const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;
pub const PONG: &str = r#"{"jsonrpc":"2.0","id":1,"result":{}}"#;

pub fn post(json: &str) -> String {
    format!(
        "POST /mcp HTTP/1.1\r\nHost: mcp.test\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{json}",
        json.len()
    )
}

pub fn ok(json: &str) -> String {
    format!("HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{json}", json.len())
}

/// Checks each message's JSON and frames.
#[track_caller]
fn assert_found(capture: &Capture, expected: &[(&str, &[u32])]) {
    let texts: Vec<_> = capture.messages.iter().map(|message| message.payload.text()).collect();
    let found: Vec<_> =
        texts.iter().zip(&capture.messages).map(|(text, message)| (&**text, &*message.span.frames)).collect();
    assert_eq!(found, expected);
}

fn hex(text: &str) -> Vec<u8> {
    (0..text.len()).step_by(2).map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap()).collect()
}
