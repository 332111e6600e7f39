//! The peers are shell scripts. The client's ids count from 1, so a script knows them.

use super::*;
use crate::mcp::Revision;
use crate::sys::process::ProcessSpec;

const PRELUDE: &str = r#"
    say() { printf '%s\n' "$1"; }
    result() { say "{\"jsonrpc\":\"2.0\",\"id\":$1,\"result\":$2}"; }
    refuse() { say "{\"jsonrpc\":\"2.0\",\"id\":$1,\"error\":{\"code\":$2,\"message\":\"no\"}}"; }
    discovered() { result $1 '{"supportedVersions":["2026-07-28"],"capabilities":{}}'; }
    agreed() { result $1 '{"protocolVersion":"2025-03-26","capabilities":{},"serverInfo":{"name":"old"}}'; }
    handshake() { read l; refuse 1 -32602; read l; agreed 2; read l; }
"#;

async fn start(script: &str, options: Options) -> (Result<Client, Error>, Recorder) {
    let script = format!("{PRELUDE}{script}\nwhile read l; do :; done");
    connect(Target::Stdio(ProcessSpec::new("sh", ["-c", &script])), options).await
}

async fn era(script: &str) -> Revision {
    start(script, Options::default()).await.0.unwrap().server().revision
}

#[tokio::test]
async fn the_era_is_found_however_the_server_takes_the_probe() {
    let (stateless, handshake) = (Revision::V2026_07_28, Revision::V2025_03_26);
    let found = tokio::join!(
        era("read l; discovered 1"),
        era("handshake"),
        // It never answers the probe, or answers anything with an empty result, or dies of it.
        era("read l; read l; agreed 2"),
        era("read l; result 1 {}; read l; agreed 2"),
        era("read l; case $l in *discover*) exit 1;; esac; agreed 1"),
        // It is so slow to start that both openings are waiting.
        era("read l; read l; discovered 1; refuse 2 -32022"),
        era("read l; read l; refuse 2 -32022; discovered 1"),
        era("read l; read l; discovered 1; agreed 2; read l; discovered 3"),
        era("read l; read l; discovered 1; agreed 2; read l; refuse 3 -32600"),
        // It lacks server/discover.
        era(
            r#"read l; refuse 1 -32601; read l; refuse 2 -32602; read l; result 3 '{"resultType":"complete","tools":[]}'"#
        ),
    );
    assert_eq!(
        <[_; 10]>::from(found),
        [stateless, handshake, handshake, handshake, handshake, stateless, stateless, stateless, handshake, stateless]
    );
}

#[tokio::test]
async fn a_server_that_cannot_start_is_one_error_with_its_last_words() {
    let error = start("echo not a repository >&2; exit 0", Options::default()).await.0.err().unwrap();
    assert_eq!(error.to_string(), "the server exited with status 0; the end of its stderr:\n  not a repository");
}

#[tokio::test(start_paused = true)]
async fn a_silent_server_gets_both_openings_and_the_whole_time_to_start() {
    let began = tokio::time::Instant::now();
    let (client, recorder) = start("", Options::default()).await;
    assert_eq!(client.err().unwrap().to_string(), "no answer to initialize within 90 s");
    assert_eq!(methods(&recorder), ["server/discover", "initialize"]);
    assert_eq!(began.elapsed().as_secs(), 3 + 90);
}

#[tokio::test]
async fn a_silence_is_explained_by_what_was_sent_instead() {
    let (client, recorder) = start("say 'listening...'; handshake", Options::default()).await;
    let client = client.unwrap();
    tokio::time::pause();
    let error = client.request("ping", Value::Null).await.unwrap_err();
    tokio::time::resume();
    assert_eq!(
        error.to_string(),
        "no answer to ping within 60 s; it sent `listening...`, which is no JSON-RPC message"
    );
    assert!(error.leaves_fate_unknown());
    client.close().await;
    assert_eq!(sent(&recorder).last().unwrap()["params"]["requestId"], 3);
}

#[tokio::test]
async fn answers_in_a_batch_and_out_of_order_find_their_requests() {
    let script = r#"handshake; read l; read l
        say '{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":4,"progress":0.5}}'
        say '[{"jsonrpc":"2.0","id":4,"result":{"n":4}},{"jsonrpc":"2.0","id":3,"result":{"n":3}}]'"#;
    let client = start(script, Options::default()).await.0.unwrap();
    let (heard, progress) = std::sync::mpsc::channel();
    let on_progress: OnProgress = Arc::new(move |params| heard.send(params["progress"].clone()).unwrap());
    let results =
        tokio::join!(biased; client.request("a", Value::Null), client.call_tool("b", json!({}), Some(on_progress)));
    assert_eq!(results, (Ok(json!({"n": 3})), Ok(json!({"n": 4}))));
    assert_eq!(progress.try_iter().collect::<Vec<_>>(), [0.5]);
}

#[tokio::test]
async fn the_servers_own_requests_are_answered_as_declared() {
    let script = r#"handshake; read l
        say '{"jsonrpc":"2.0","id":3,"method":"ping"}'; read l
        say '{"jsonrpc":"2.0","id":"r","method":"roots/list"}'; read l
        say '{"jsonrpc":"2.0","id":0,"method":"elicitation/create","params":{"requestedSchema":{"properties":{"seats":{"default":4}}}}}'; read l
        result 3 {}"#;
    let (client, recorder) =
        start(script, Options { delegate: Arc::new(Helpful::default()), ..Options::default() }).await;
    client.unwrap().request("a", Value::Null).await.unwrap();
    let [.., ping, roots, form] = &sent(&recorder)[..] else { panic!("too few") };
    assert_eq!((&ping["result"], &roots["error"]["code"]), (&json!({}), &json!(-32601)));
    assert_eq!(form["result"]["content"], json!({"name": "Ana", "seats": 4}));
}

#[tokio::test]
async fn a_reply_nested_too_deep_fails_at_once() {
    let script = format!("handshake; read l; result 3 '{}{}'", "[".repeat(200), "]".repeat(200));
    let error = start(&script, Options::default()).await.0.unwrap().request("a", Value::Null).await.unwrap_err();
    assert!(error.to_string().contains("nested over 127 deep"), "{error}");
}

#[tokio::test]
async fn a_crash_fails_the_open_request_and_closes_the_client() {
    let client = start("handshake; read l; kill -9 $$", Options::default()).await.0.unwrap();
    let error = client.request("a", Value::Null).await.unwrap_err();
    assert_eq!(error.to_string(), "the server was ended by signal 9");
    assert!(client.is_closed());
    assert_eq!(client.request("a", Value::Null).await, Err(Error::Closed));
}
