use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::Barrier;

use super::*;

const GET: &[u8] = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n";

async fn start(identity: Option<Identity>, limits: Limits) -> (SocketAddr, String) {
    let mut listener = Listener::bind("127.0.0.1:0", identity).await.unwrap();
    listener.limits = limits;
    let found_at = (listener.address(), listener.url("/"));
    tokio::spawn(listener.serve(|_, _| async { Response::new(Body::full("hello")) }, CancellationToken::new()));
    found_at
}

async fn send(address: SocketAddr, bytes: &[u8]) -> TcpStream {
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.write_all(bytes).await.unwrap();
    stream
}

async fn read_until_closed(mut stream: TcpStream) -> String {
    let mut bytes = Vec::new();
    let _ = stream.read_to_end(&mut bytes).await;
    String::from_utf8_lossy(&bytes).into_owned()
}

#[tokio::test]
async fn a_throwaway_identity_serves_both_http_versions_to_a_client_that_trusts_its_root() {
    let (identity, root) = Identity::throwaway().unwrap();
    let (_, url) = start(Some(identity), Limits::default()).await;
    let client = |root: &str| {
        reqwest::Client::builder().no_proxy().tls_certs_only([reqwest::Certificate::from_pem(root.as_bytes()).unwrap()])
    };
    for (client, version) in
        [(client(&root), http::Version::HTTP_2), (client(&root).http1_only(), http::Version::HTTP_11)]
    {
        let response = client.build().unwrap().get(&url).send().await.unwrap();
        assert_eq!(response.version(), version);
        assert_eq!(response.text().await.unwrap(), "hello");
    }
    let (_, other_root) = Identity::throwaway().unwrap();
    assert!(client(&other_root).build().unwrap().get(&url).send().await.is_err());
}

#[tokio::test(start_paused = true)]
async fn a_client_that_never_finishes_its_head_is_dropped() {
    let (address, _) = start(None, Limits::default()).await;
    for start in [&b""[..], b"GET / HTTP/1.1\r\nHost", b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"] {
        assert!(!read_until_closed(send(address, start).await).await.contains("hello"));
    }
}

#[tokio::test]
async fn an_idle_connection_is_closed() {
    let (address, _) = start(None, Limits::default()).await;
    let mut stream = send(address, GET).await;
    stream.read_u8().await.unwrap();
    tokio::time::pause();
    assert!(read_until_closed(stream).await.ends_with("hello"));
}

#[tokio::test]
async fn a_connection_over_the_limit_gets_503() {
    let (address, _) = start(None, Limits { connections: 1, ..Limits::default() }).await;
    let mut first = send(address, GET).await;
    first.read_u8().await.unwrap();
    let refusal = read_until_closed(send(address, GET).await).await;
    assert!(refusal.starts_with("HTTP/1.1 503") && refusal.contains("limit of 1 open"), "{refusal}");
}

#[tokio::test]
async fn shutdown_finishes_the_request_in_hand() {
    let listener = Listener::bind("127.0.0.1:0", None).await.unwrap();
    let (address, shutdown, begun) = (listener.address(), CancellationToken::new(), Arc::new(Barrier::new(2)));
    let shared = (shutdown.clone(), begun.clone());
    let service = move |_, _| {
        let (shutdown, begun) = shared.clone();
        async move {
            begun.wait().await;
            shutdown.cancelled().await;
            tokio::task::yield_now().await;
            Response::new(Body::full("finished"))
        }
    };
    let server = tokio::spawn(listener.serve(service, shutdown.clone()));
    let stream = send(address, GET).await;
    begun.wait().await;
    shutdown.cancel();
    assert!(read_until_closed(stream).await.ends_with("finished"));
    server.await.unwrap();
}
