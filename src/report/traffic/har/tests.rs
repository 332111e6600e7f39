use serde_json::{Value, json};

use super::*;
use crate::transcript::parse_line;

/// Lines of a transcript, a second apart, each after `>` for the client or `<` for the server.
fn log(lines: &str) -> Vec<Record> {
    let record = |(index, line): (usize, &str)| {
        let mut fields: Value = serde_json::from_str(&line[1..]).unwrap();
        fields["direction"] = if line.starts_with('>') { "CLIENT_TO_SERVER" } else { "SERVER_TO_CLIENT" }.into();
        fields["timestamp"] = json!(Timestamp::from_second(index as i64).unwrap());
        parse_line(fields.to_string().as_bytes(), index + 1).unwrap().unwrap()
    };
    lines.trim().lines().map(str::trim).enumerate().map(record).collect()
}

/// The entries, which must not depend on where the pieces end.
fn entries(lines: &str, filter: &Filter) -> Vec<Value> {
    let whole: Vec<Value> = Archive::new(filter).push(log(lines), true).collect();
    let mut archive = Archive::new(filter);
    let mut piecewise: Vec<Value> = log(lines).into_iter().flat_map(|one| archive.push(vec![one], false)).collect();
    piecewise.extend(archive.push(Vec::new(), true));
    assert!(whole.len() == piecewise.len() && whole.iter().all(|entry| piecewise.contains(entry)), "{piecewise:#?}");
    whole
}

fn column(entries: &[Value], pointer: &str) -> Value {
    entries.iter().map(|entry| entry.pointer(pointer).cloned().unwrap_or_default()).collect()
}

const OLD_SSE: &str = r#"
    > {"exchange":1,"event":"no_body","http":{"verb":"GET","url":"http://a.test/sse?key=[REDACTED]"}}
    < {"exchange":1,"event":"no_body","http":{"status":200,"headers":{"content-type":"text/event-stream"}}}
    < {"exchange":1,"event":"unparsable","text":"/post","sse":{"event":"endpoint"}}
    > {"exchange":2,"message":{"id":1,"method":"ping"},"http":{"verb":"POST","url":"http://a.test/post"}}
    < {"exchange":2,"event":"no_body","http":{"status":202}}
    > {"exchange":3,"message":{"id":2,"method":"tools/call","params":{"name":"t"}},"http":{"verb":"POST","url":"http://a.test/post"}}
    < {"exchange":3,"event":"no_body","http":{"status":202}}
    < {"exchange":1,"message":{"id":1,"result":{}},"sse":{"id":"7","retry":5}}
    < {"exchange":1,"message":{"id":2,"error":{}},"sse":{}}
    > {"exchange":1,"event":"end"}"#;

#[test]
fn a_stream_is_put_together_again_with_its_times() {
    let all = entries(OLD_SSE, &Filter::default());
    let events = "event: endpoint\ndata: /post\n\nid: 7\nretry: 5\ndata: {\"id\":1,\"result\":{}}\n\ndata: {\"id\":2,\"error\":{}}\n\n";
    assert_eq!(all[0]["response"]["content"]["text"], events);
    assert_eq!(all[0]["request"]["url"], "http://a.test/sse?key=%5BREDACTED%5D");
    assert_eq!(column(&all, "/timings/wait"), json!([1000.0, 1000.0, 1000.0]));
    assert_eq!(column(&all, "/time"), json!([9000.0, 1000.0, 1000.0]));
    assert_eq!(column(&all, "/comment"), json!(["", "ping", "tools/call t"]));
}

#[test]
fn a_filter_keeps_a_request_and_the_stream_that_answers_it() {
    for filter in
        [Filter { errors_only: true, ..Filter::default() }, Filter { tools: vec!["t".into()], ..Filter::default() }]
    {
        assert_eq!(column(&entries(OLD_SSE, &filter), "/_line"), json!([1, 6]));
    }
}

#[test]
fn what_broke_or_never_came_is_an_entry_that_says_so() {
    let lines = r#"
        > {"exchange":1,"message":{"id":1,"method":"a"},"http":{"verb":"POST","url":"http://a.test/"}}
        < {"exchange":1,"event":"end","text":"refused"}
        > {"exchange":2,"message":{"id":2,"method":"a"},"http":{"verb":"POST","url":"http://a.test/"}}
        < {"exchange":2,"event":"unfinished","base64":"/w==","http":{"status":200}}
        < {"exchange":2,"event":"end","text":"reset"}
        > {"exchange":3,"message":{"id":3,"method":"a"},"http":{"verb":"POST","url":"http://a.test/"}}
        > {"event":"timeout","id":3}
        > {"exchange":3,"event":"end"}
        < {"exchange":9,"event":"no_body","http":{"status":200}}
        > {"exchange":4,"message":{"id":4,"method":"a"},"http":{"verb":"POST","url":"http://a.test/"}}"#;
    let all = entries(lines, &Filter { errors_only: true, ..Filter::default() });
    assert_eq!(column(&all, "/response/status"), json!([0, 200, 0, 0]));
    let errors = json!(["refused", "reset", "the client stopped waiting for #3", "the log has no answer"]);
    assert_eq!(column(&all, "/response/_error"), errors);
    assert_eq!(all[1]["response"]["content"], json!({"size": 1, "mimeType": "", "text": "/w==", "encoding": "base64"}));
}

#[test]
fn on_stdio_each_message_is_an_entry_with_its_answer() {
    let lines = r#"
        > {"message":[{"id":1,"method":"tools/call","params":{"name":"a b"}},{"method":"note"}]}
        < {"event":"stderr","text":"working"}
        < {"message":{"id":1,"method":"roots/list"}}
        < {"message":{"id":1,"result":{"isError":true}}}
        < {"event":"exit","exit":{"code":3}}"#;
    let all = entries(lines, &Filter::default());
    let urls = ["tools/call/a%20b", "note", "roots/list", "fault"].map(|path| format!("stdio://server/{path}"));
    assert_eq!(column(&all, "/request/url"), json!(urls));
    assert_eq!(column(&all, "/response/statusText"), json!(["tool_error", "notification", "unanswered", "fault"]));
    assert_eq!(column(&all, "/time"), json!([3000.0, 0.0, 2000.0, 0.0]));
    assert_eq!(all[1]["request"]["postData"]["text"], r#"{"method":"note"}"#);
    assert_eq!(all[2]["response"]["_error"], "the server exited with status 3");
}

#[test]
fn an_open_request_holds_nothing_else_back() {
    let filter = Filter::default();
    let mut archive = Archive::new(&filter);
    assert_eq!(archive.push(log(r#"> {"message":{"id":0,"method":"a"}}"#), false).count(), 0);
    let call = "> {\"message\":{\"id\":1,\"method\":\"a\"}}\n< {\"message\":{\"id\":1,\"result\":{}}}";
    let given: usize = (0..100).map(|_| archive.push(log(call), false).count()).sum();
    assert_eq!((given, archive.drafts.len(), archive.asked.len()), (99, 2, 1));
}
