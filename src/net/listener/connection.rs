//! The life of one connection.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::{Request, Response};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use super::activity::Activity;
use super::socket::Socket;
use super::{Body, Identity};

/// HTTP/1.1 checks this between reads, so a head of up to twice the size may get through.
const HEAD_LIMIT: usize = 64 << 10;
/// From connecting to the end of the first request's head, TLS handshake included.
pub const HEAD_TIME: Duration = Duration::from_secs(10);
const STREAMS_PER_CONNECTION: u32 = 100;
/// How long a connection that we have given up on may take to close politely.
const CLOSING_TIME: Duration = Duration::from_secs(1);

/// Its type is erased, or hyper's whole server would be compiled again for each service.
pub type Service = Arc<dyn Fn(Request<Incoming>, Peer) -> BoxFuture<'static, Response<Body>> + Send + Sync>;

pub struct Connection {
    pub stream: TcpStream,
    pub peer: Peer,
    pub identity: Option<Identity>,
    pub shutdown: CancellationToken,
}

/// The two ends of the connection that a request came on.
#[derive(Clone, Copy, Debug)]
pub struct Peer {
    pub client: SocketAddr,
    pub server: SocketAddr,
}

impl Connection {
    pub async fn serve(self, service: Service, _permit: OwnedSemaphorePermit) {
        let Self { stream, peer, identity, shutdown } = self;
        let socket = Socket::new(stream);
        let deadline = Instant::now() + HEAD_TIME;
        let activity = Activity::new(deadline);
        let respond = |request| {
            let open = activity.open_request();
            service(request, peer).map(|mut response| {
                response.body_mut().request = Some(open);
                Ok(response)
            })
        };
        if let Some(identity) = identity {
            let handshake = timeout_at(deadline, identity.acceptor().accept(socket.clone()));
            if let Some(Ok(Ok(secured))) = shutdown.run_until_cancelled(handshake).await {
                speak_http(secured, respond, &activity, &shutdown).await;
            }
        } else {
            speak_http(socket.clone(), respond, &activity, &shutdown).await;
        }
        shutdown.run_until_cancelled(timeout(CLOSING_TIME, socket.linger())).await;
    }
}

async fn speak_http<F>(
    stream: impl AsyncRead + AsyncWrite + Unpin + 'static,
    respond: impl Fn(Request<Incoming>) -> F,
    activity: &Activity,
    shutdown: &CancellationToken,
) where
    F: Future<Output = Result<Response<Body>, Infallible>> + Send + 'static,
{
    let mut builder = auto::Builder::new(TokioExecutor::new());
    builder.http1().max_buf_size(HEAD_LIMIT);
    builder.http2().max_concurrent_streams(STREAMS_PER_CONNECTION).max_header_list_size(HEAD_LIMIT as u32);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service_fn(respond)));
    tokio::select! {
        biased;
        _ = &mut connection => return,
        () = shutdown.cancelled() => {}
        () = activity.timed_out() => {}
    }
    connection.as_mut().graceful_shutdown();
    // A request in hand gets all the time that it needs.
    while timeout(CLOSING_TIME, &mut connection).await.is_err() && activity.has_open_requests() {}
}
