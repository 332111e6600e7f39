//! Turns the example of a limit into the notation of `rules/example.rs`.

use regex::{Captures, Regex};
use serde_json::{Value, json};

/// The transcript of a server that a row's example describes.
pub fn play(example: &Value, transport: &str) -> String {
    let seconds = |name: &str| example[name].as_f64().unwrap_or_default();
    let initialize = "> 1 initialize {protocolVersion:'2025-11-25',capabilities:{}}";
    let revision = example["revisions"][0].as_str().unwrap_or("2025-11-25");
    let mut opening = json!({"protocolVersion": revision, "capabilities": {"tools": {}}});
    for member in ["instructions", "capabilities"].into_iter().filter(|member| example.get(member).is_some()) {
        opening[member] = example[member].clone();
    }
    let mut steps = match revision {
        stateless @ "2026-07-28" => {
            format!("@ {stateless} {transport} ; @ {transport} bare ; {initialize} | plain ; < 1 error -32601 ; @ 1")
        }
        _ => format!("@ 2025-11-25 {transport} bare ; {initialize} ; + {} ; < 1 {opening}", seconds("start_s")),
    };
    steps += " ; > notifications/initialized\n";

    let listed = example.get("tools").cloned().unwrap_or(json!([tool("t", json!({}))]));
    let copy = |number: u64| {
        let mut copy = listed[0].clone();
        copy["name"] = format!("t{number}").into();
        copy
    };
    let first = example["copies"].as_u64().map_or(listed.clone(), |copies| (0..copies).map(copy).collect());
    let mut cursors =
        example["cursors"].as_array().cloned().unwrap_or(Vec::from_iter(example.get("nextCursor").cloned()));
    cursors.extend((2..example["pages"].as_u64().unwrap_or(0)).map(|number| format!("p{number}").into()));
    let mut params = json!({});
    for number in 0..=cursors.len() {
        let mut page = json!({"tools": if number == 0 { first.clone() } else { json!([copy(number as u64)]) }});
        if let Some(cursor) = cursors.get(number) {
            page["nextCursor"] = cursor.clone();
        }
        steps += &format!("> 'l{number}' tools/list {params} ; < 'l{number}' {page}\n");
        params = json!({"cursor": page["nextCursor"]});
    }
    if let Some(result) = example.get("result") {
        let stream = if example["sse"] == true { " | sse" } else { "" };
        steps += &format!("> 2 tools/call {{name:'t'}} ; + {} ; < 2 {result}{stream}", seconds("delay_s"));
    }
    let repeat = |found: &Captures| found[1].repeat(found[2].parse().unwrap());
    Regex::new(r"<([^<>*]+)\*(\d+)>").unwrap().replace_all(&steps, repeat).into_owned()
}

pub fn tool(name: &str, properties: Value) -> Value {
    json!({"name": name, "description": "d", "inputSchema": {"type": "object", "properties": properties}})
}
