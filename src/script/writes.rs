//! Finds the tools that a step calls, so that it cannot change a server unless the user has allowed it.

use std::collections::BTreeSet;

use serde_json::Value;

use super::model::Action;
use crate::jsonrpc::Payload;
use crate::mcp::method;

/// Stands for a call whose tool cannot be told, and which is therefore never read-only.
const UNKNOWN: &str = "(unnamed)";

pub fn tools_called(action: &Action) -> BTreeSet<String> {
    match action {
        Action::Request { method, params, .. } | Action::Notify { method, params } => {
            tool_of(method, params).into_iter().collect()
        }
        Action::Raw { bytes, .. } => tools_in(bytes.as_bytes()),
        Action::Connect { .. }
        | Action::Subscribe { .. }
        | Action::Unsubscribe { .. }
        | Action::Wait(_)
        | Action::Notification { .. } => BTreeSet::new(),
    }
}

fn tool_of(method: &str, params: &Value) -> Option<String> {
    (method == method::TOOLS_CALL).then(|| params["name"].as_str().unwrap_or(UNKNOWN).to_owned())
}

/// The tools that raw bytes may call. Broken JSON counts too, since a lenient server may still act on it.
fn tools_in(bytes: &[u8]) -> BTreeSet<String> {
    let whole = Payload::new(bytes.to_vec());
    let parts = match whole.json() {
        Some(_) => vec![whole],
        None => bytes.split(|byte| matches!(byte, b'\n' | b'\r')).map(|line| Payload::new(line.to_vec())).collect(),
    };
    let mut tools = BTreeSet::new();
    for part in parts {
        let messages = part.messages().iter();
        let calls: Vec<_> =
            messages.filter_map(|message| tool_of(message["method"].as_str()?, &message["params"])).collect();
        let mentions = part.text().replace('\\', "").matches(method::TOOLS_CALL).count();
        if mentions > calls.len() {
            tools.insert(UNKNOWN.to_owned());
        }
        tools.extend(calls);
    }
    tools
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn raw_bytes_cannot_hide_a_call() {
        let found = |text: &str| tools_in(text.as_bytes()).into_iter().collect::<Vec<_>>();
        assert_eq!(found(r#"[{"method":"tools\u002fcall","params":{"name":"a"}}]"#), ["a"]);
        assert_eq!(found("{}\n{\"method\":\"tools/call\",\"params\":{\"name\":\"b\"}}"), ["b"]);
        assert_eq!(found(r#"{"method":"tools\/call","params":{"name":"a"},}"#), [UNKNOWN]);
        assert!(found(r#"{"method":"ping""#).is_empty());
    }
}
