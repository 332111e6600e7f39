use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines};

use super::*;
use crate::mcp::meta;
use crate::server::{Options, stdio};
use crate::transcript::turns::sketch;

const BOOKING: &str = r#"
    > {"id":1,"method":"tools/call","params":{"name":"list","arguments":{}}}
    < {"id":1,"result":{"n":0}}
    > {"id":2,"method":"tools/call","params":{"name":"book","arguments":{"room":"a","password":"[REDACTED]"},"_meta":{"progressToken":9}}}
    < {"method":"notifications/progress","params":{"progressToken":9,"progress":1}}
    < {"id":2,"result":{"ok":true}}
    < {"method":"notifications/resources/list_changed"}
    > {"id":3,"method":"tools/call","params":{"name":"list"}}
    < {"id":3,"result":{"n":1}}
"#;

struct Caller {
    mock: Arc<Mock>,
    to: DuplexStream,
    from: Lines<BufReader<DuplexStream>>,
    is_stateless: bool,
}

impl Caller {
    fn new(recording: &str, is_stateless: bool) -> Self {
        Self::of(Mock::new(cassette(recording), false, |_| {}), is_stateless)
    }

    fn of(mock: Arc<Mock>, is_stateless: bool) -> Self {
        let ((to, input), (output, from)) = (tokio::io::duplex(1 << 16), tokio::io::duplex(1 << 16));
        let handler = mock.clone();
        tokio::spawn(async move { stdio::serve(handler, input, output, &Options::default()).await });
        Self { mock, to, from: BufReader::new(from).lines(), is_stateless }
    }

    async fn next(&mut self) -> Value {
        serde_json::from_str(&self.from.next_line().await.unwrap().unwrap()).unwrap()
    }

    async fn send(&mut self, message: Value) -> Value {
        self.to.write_all(format!("{message}\n").as_bytes()).await.unwrap();
        self.next().await
    }

    async fn request(&mut self, method: &str, mut params: Value) -> Value {
        if self.is_stateless {
            meta::add_envelope(&mut params, "2026-07-28", &json!({}));
        }
        self.send(json!({"jsonrpc": "2.0", "id": "mine", "method": method, "params": params})).await
    }

    async fn count(&mut self) -> Value {
        self.request("tools/call", json!({"name": "list"})).await["result"]["n"].clone()
    }
}

fn cassette(recording: &str) -> Cassette {
    Cassette::new(&sketch(recording), Vec::new(), Default::default())
}

fn book() -> Value {
    json!({"arguments": {"password": "hunter2", "room": "a"}, "name": "book"})
}

#[tokio::test]
async fn repeats_come_in_order_with_the_callers_id_and_token() {
    let mut caller = Caller::new(BOOKING, false);
    assert_eq!(caller.count().await, 0);
    assert_eq!(caller.mock.unused().len(), 2);
    let mut params = book();
    params["_meta"] = json!({"progressToken": "p", "traceparent": "00-a"});
    assert_eq!(caller.request("tools/call", params).await["params"], json!({"progressToken": "p", "progress": 1}));
    assert_eq!(caller.next().await, json!({"jsonrpc": "2.0", "id": "mine", "result": {"ok": true}}));
    assert_eq!(caller.next().await["method"], "notifications/resources/list_changed");
    assert_eq!([caller.count().await, caller.count().await], [1, 1]);
    let opening = caller.request("initialize", json!({"protocolVersion": "2025-06-18"})).await;
    assert_eq!(opening["result"]["capabilities"], json!({"tools": {}}));
    assert_eq!(caller.count().await, 0);
    assert_eq!((caller.mock.misses(), caller.mock.unused().len()), (0, 0));
}

#[tokio::test]
async fn a_stateless_client_can_run_the_sequence_again() {
    let mut caller = Caller::new(BOOKING, true);
    for _ in 0..3 {
        assert_eq!(caller.count().await, 0);
        assert_eq!(caller.request("tools/call", book()).await["result"], json!({"ok": true, "resultType": "complete"}));
        assert_eq!(caller.count().await, 1);
    }
}

#[tokio::test]
async fn a_request_is_stateless_even_if_its_version_is_no_string() {
    let params = json!({"name": "list", "_meta": {meta::PROTOCOL_VERSION: 2026}});
    assert_eq!(Caller::new(BOOKING, false).request("tools/call", params).await["result"]["resultType"], "complete");
}

#[tokio::test(start_paused = true)]
async fn recorded_delays_are_kept_on_request() {
    let (mut caller, began) = (Caller::of(Mock::new(cassette(BOOKING), true, |_| {}), false), Instant::now());
    assert_eq!(caller.request("tools/call", book()).await["result"]["ok"], true);
    assert_eq!(began.elapsed().as_secs(), 2);
    assert_eq!(caller.next().await["method"], "notifications/resources/list_changed");
    assert_eq!(began.elapsed().as_secs(), 3);
}

#[test]
fn a_miss_names_the_nearest_request_and_no_secret() {
    let cassette = cassette(BOOKING);
    let params = json!({"name": "book", "arguments": {"room": "b", "password": "hunter2", "api_key": "hunter3"}});
    assert_eq!(cassette.take("tools/call", &params, &mut Cursor::default()), None);
    insta::assert_snapshot!(cassette.miss("tools/call", &params, &Cursor::default()), @r#"
    nothing recorded matches tools/call book
      nearest: tools/call book, line 3
      $.arguments.room: expected "a", got "b"
      $.arguments.api_key: expected nothing, got "[REDACTED]"
    "#);
    let lenient =
        Cassette::new(&sketch(BOOKING), vec!["$.arguments['room','api_key']".parse().unwrap()], Default::default());
    assert_eq!(lenient.take("tools/call", &params, &mut Cursor::default()), Some(1));
}

#[tokio::test]
async fn questions_are_put_in_the_form_of_the_callers_era() {
    let by_request = r#"
        > {"id":1,"method":"tools/call","params":{"name":"a"}}
        < {"id":1,"method":"elicitation/create","params":{"message":"sure?"}}
        > {"id":1,"result":{"action":"accept"}}
        < {"id":1,"result":{"done":true}}
    "#;
    let by_result = r#"
        > {"id":1,"method":"tools/call","params":{"name":"a","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}
        < {"id":1,"result":{"resultType":"input_required","requestState":"s","inputRequests":{"q":{"method":"elicitation/create","params":{"message":"sure?"}}}}}
        > {"id":2,"method":"tools/call","params":{"name":"a","requestState":"s","inputResponses":{"q":{"action":"accept"}},"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}
        < {"id":2,"result":{"resultType":"complete","done":true}}
    "#;
    for recording in [by_request, by_result] {
        for (action, is_recorded) in [("accept", true), ("decline", false)] {
            let mut caller = Caller::new(recording, false);
            let question = caller.request("tools/call", json!({"name": "a"})).await;
            assert_eq!(question["params"]["message"], "sure?");
            let last = caller.send(json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": action}})).await;
            assert_eq!(last["result"] == json!({"done": true}), is_recorded);
            assert_eq!(caller.mock.misses() == 0, is_recorded);

            let mut caller = Caller::new(recording, true);
            let round = caller.request("tools/call", json!({"name": "a"})).await["result"].take();
            let name = round["inputRequests"].as_object().unwrap().keys().next().unwrap();
            let retry = json!({"name": "a", "requestState": round["requestState"], "inputResponses": {name: {"action": action}}});
            assert_eq!(caller.request("tools/call", retry).await["result"]["done"] == true, is_recorded);
        }
    }
}

#[tokio::test]
async fn a_subscription_hears_of_a_change_when_its_cause_is_played() {
    let recording = r#"
        > {"id":7,"method":"subscriptions/listen","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}
        < {"method":"notifications/subscriptions/acknowledged","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":7}}}
        > {"id":8,"method":"tools/call","params":{"name":"add","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}
        < {"id":8,"result":{}}
        < {"method":"notifications/tools/list_changed","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":7}}}
        < {"id":7,"error":{"code":-32000,"message":"Connection closed"}}
    "#;
    let mut caller = Caller::new(recording, true);
    let acknowledged = caller.request("subscriptions/listen", json!({})).await;
    assert_eq!(acknowledged["params"]["_meta"][meta::SUBSCRIPTION_ID], "mine");
    assert_eq!(caller.request("tools/call", json!({"name": "add"})).await["result"], json!({}));
    assert_eq!(caller.next().await["params"], acknowledged["params"]);
}

#[tokio::test]
async fn a_server_that_ignored_discovery_is_still_of_the_handshake_era() {
    let recording = r#"
        > {"id":1,"method":"server/discover","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}
        > {"id":2,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}
        < {"id":2,"result":{"protocolVersion":"2024-11-05"}}
    "#;
    let mut caller = Caller::new(recording, true);
    assert_eq!(caller.request("server/discover", json!({})).await["error"]["code"], -32601);
    caller.is_stateless = false;
    let opening = caller.request("initialize", json!({"protocolVersion": "2025-03-26"})).await;
    assert_eq!(opening["result"]["protocolVersion"], "2024-11-05");
    assert_eq!((caller.mock.misses(), caller.mock.unused().len()), (0, 0));
}
