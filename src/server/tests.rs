//! The drivers, under a handler that does what the tool server never does.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::Notify;

use super::http::HttpOptions;
use super::*;
use crate::net::listener::Listener;

/// Answers a request only after the client has answered a question of its own.
#[derive(Default)]
struct Asker(Notify);

impl Handler for Asker {
    const HAS_GET_STREAM: bool = true;

    async fn handle(&self, message: Received, context: &Context) -> Option<Reply> {
        if message.json.get("result").is_some() {
            self.0.notify_one();
            return None;
        }
        context.outbox.send("\"question\"".into()).await;
        self.0.notified().await;
        Some(Reply::new("\"reply\""))
    }

    async fn get_stream(&self, context: &Context) {
        context.outbox.send("\"news\"".into()).await;
    }
}

async fn listen(options: HttpOptions) -> (std::net::SocketAddr, String) {
    let listener = Listener::bind("127.0.0.1:0", None).await.unwrap();
    let found_at = (listener.address(), listener.url(http::MCP_PATH));
    tokio::spawn(http::serve(Asker::default(), listener, Options::default(), options));
    found_at
}

#[tokio::test]
async fn stdio_goes_on_reading_while_a_request_is_open() {
    let (client, server) = tokio::io::duplex(1024);
    let (input, output) = tokio::io::split(server);
    let served = tokio::spawn(async { stdio::serve(Asker::default(), input, output, &Options::default()).await });
    let mut lines = BufReader::new(client).lines();
    for (sent, expected) in [("{\"id\":1,\"method\":\"m\"}\n", "\"question\""), ("{\"result\":{}}\n", "\"reply\"")] {
        lines.get_mut().write_all(sent.as_bytes()).await.unwrap();
        assert_eq!(lines.next_line().await.unwrap().unwrap(), expected);
    }
    drop(lines);
    served.await.unwrap().unwrap();
}

#[tokio::test]
async fn what_is_sent_ahead_of_a_reply_makes_it_an_event_stream() {
    let (_, url) = listen(HttpOptions::default()).await;
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let post = |body: Value| client.post(&url).header("accept", "text/event-stream").json(&body).send();
    let stream = post(json!({"id": 1, "method": "m"})).await.unwrap();
    assert_eq!(stream.headers()["content-type"], "text/event-stream");
    assert_eq!(post(json!({"result": {}})).await.unwrap().status(), 202);
    let events = ":\n\nevent: message\ndata: \"question\"\n\nevent: message\ndata: \"reply\"\n\n";
    assert_eq!(stream.text().await.unwrap(), events);
    assert!(client.get(&url).send().await.unwrap().text().await.unwrap().ends_with("data: \"news\"\n\n"));
}

#[tokio::test]
async fn a_body_that_stalls_gets_408() {
    let (address, _) = listen(HttpOptions { body_time: Duration::from_millis(10), ..HttpOptions::default() }).await;
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.write_all(b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{").await.unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await.unwrap();
    assert!(answer.starts_with("HTTP/1.1 408"), "{answer}");
}
