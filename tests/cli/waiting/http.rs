use std::io::{Cursor, PipeWriter, Write, pipe};
use std::sync::Mutex;
use std::time::Duration;

use serde_json::json;

use super::*;
use crate::gateway::mock::{self, Reply};

const STEPS: &str = "
  - call: go
  - {notification: notifications/tools/list_changed, timeout: 20s}";

/// A server of both eras whose tool announces a change, which is lost unless a stream is open by then.
fn announcing_server(has_stream: bool) -> String {
    let listener: Mutex<Option<PipeWriter>> = Mutex::default();
    mock::start(move |request| {
        let message = request.message();
        let event = |method: &str, params| {
            format!("data: {}\n\n", json!({"jsonrpc": "2.0", "method": method, "params": params}))
        };
        let open_stream = |first: String| {
            // Longer than a client waits that has no need of the stream.
            std::thread::sleep(Duration::from_millis(600));
            let (reader, mut writer) = pipe().unwrap();
            writer.write_all(first.as_bytes()).unwrap();
            *listener.lock().unwrap() = Some(writer);
            Reply::of("text/event-stream", reader)
        };
        let result = match message["method"].as_str() {
            None if has_stream => return open_stream(String::new()),
            None => return Reply::new(405),
            Some("subscriptions/listen") => {
                let tag = json!({"io.modelcontextprotocol/subscriptionId": message["id"]});
                let agreed = json!({"_meta": tag, "notifications": message["params"]["notifications"]});
                return open_stream(event("notifications/subscriptions/acknowledged", agreed));
            }
            Some("initialize") => json!({"protocolVersion": "2025-11-25", "capabilities": {}}),
            Some("server/discover") => json!({"supportedVersions": ["2026-07-28"], "capabilities": {}}),
            Some("tools/list") => json!({"tools": []}),
            Some("tools/call") => {
                if let Some(stream) = &mut *listener.lock().unwrap() {
                    stream.write_all(event("notifications/tools/list_changed", json!({})).as_bytes()).unwrap();
                }
                json!({"content": []})
            }
            Some(_) => return Reply::new(202),
        };
        let response = json!({"jsonrpc": "2.0", "id": message["id"], "result": result});
        Reply::of("application/json", Cursor::new(response.to_string()))
    })
}

#[test]
fn the_stream_is_open_before_the_first_step_in_both_eras() {
    for era in ERAS {
        assert_all_pass(&conform(
            &Lab::new(),
            STEPS,
            &[&announcing_server(true), era, "--allow-writes", "--format=json"],
        ));
    }
}

#[test]
fn a_timeout_says_that_the_server_has_no_stream() {
    conform(&Lab::new(), &STEPS.replace("20s", "0"), &[&announcing_server(false), ERAS[0], "--allow-writes"])
        .exits(1)
        .prints("no notification came at all; the server offers no GET stream (HTTP 405)");
}

#[test]
fn a_wait_notices_that_the_server_behind_a_gateway_has_gone() {
    let lab = Lab::new();
    let (_server, url) = lab.serve_http();
    let steps = "\n  - call: list_rooms\n  - wait: 1ms";
    for era in ERAS {
        conform(&lab, steps, &[&url, era]).exits(0);
        let (url, is_gone) = (url.clone(), Mutex::new(false));
        let gateway = mock::start(move |request| {
            let mut is_gone = is_gone.lock().unwrap();
            let reply = if *is_gone { Reply::new(504) } else { request.forward(&url) };
            *is_gone |= request.is("tools/call");
            reply
        });
        conform(&lab, steps, &[&gateway, era]).exits(1).prints("the server went away during the wait");
    }
}

#[test]
fn a_script_can_listen_with_a_filter_of_its_own() {
    let listen = "
  - request: subscriptions/listen
    params: {notifications: {toolsListChanged: true}}
    expect: {$.result: {equals: {notifications: {toolsListChanged: true}}}}";
    let (lab, url) = (Lab::new(), announcing_server(true));
    let flags = [&url, ERAS[1], "--allow-writes", "--format=json", "--transcript=sent"];
    assert_all_pass(&conform(&lab, &[listen, STEPS].concat(), &flags));
    let is_listen = |line: &&Value| line["message"]["method"] == "subscriptions/listen";
    assert_eq!(lab.read_lines("sent").iter().filter(is_listen).count(), 1);
}
