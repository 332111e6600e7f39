//! The life of one connection.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use http::{Request, Response};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, sleep_until, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use super::socket::Socket;
use super::{Body, Identity, Limits, Peer};
use crate::sys::lock;

/// HTTP/1.1 checks this between reads, so a head of up to twice the size may get through.
const HEAD_LIMIT: usize = 64 << 10;
const STREAMS_PER_CONNECTION: u32 = 100;
/// How long a connection that we have given up on may take to close politely.
const CLOSING_TIME: Duration = Duration::from_secs(1);

pub struct Connection {
    pub stream: TcpStream,
    pub peer: Peer,
    pub identity: Option<Identity>,
    pub limits: Limits,
    pub shutdown: CancellationToken,
}

/// Stands for one request, from its head to the end of its reply.
pub struct Busy(Arc<Mutex<Activity>>);

/// One watchdog for both HTTP versions. Hyper's own covers neither HTTP/2 nor a client that
/// stops inside the HTTP/2 preface.
struct Activity {
    open_requests: usize,
    idle_time: Duration,
    /// When the connection is closed, unless a request is open.
    deadline: Instant,
}

impl Connection {
    pub async fn serve<S, F>(self, service: Arc<S>, _place: OwnedSemaphorePermit)
    where
        S: Fn(Request<Incoming>, Peer) -> F + Send + Sync + 'static,
        F: Future<Output = Response<Body>> + Send + 'static,
    {
        let Self { stream, peer, identity, limits, shutdown } = self;
        let socket = Socket::new(stream);
        let deadline = Instant::now() + limits.head_time;
        let activity = Arc::new(Mutex::new(Activity { open_requests: 0, idle_time: limits.idle_time, deadline }));
        let respond = |request| {
            let busy = Busy::begin(&activity);
            service(request, peer).map(|mut response| {
                response.body_mut().busy = Some(busy);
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
    activity: &Mutex<Activity>,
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
        () = stays_idle(activity) => {}
    }
    connection.as_mut().graceful_shutdown();
    while timeout(CLOSING_TIME, &mut connection).await.is_err() && lock(activity).open_requests > 0 {}
}

async fn stays_idle(activity: &Mutex<Activity>) {
    loop {
        let now = Instant::now();
        let deadline = {
            let activity = lock(activity);
            let recheck = now + activity.idle_time;
            if activity.open_requests > 0 { recheck } else { activity.deadline.min(recheck) }
        };
        if deadline <= now {
            return;
        }
        sleep_until(deadline).await;
    }
}

impl Busy {
    fn begin(activity: &Arc<Mutex<Activity>>) -> Self {
        lock(activity).open_requests += 1;
        Self(activity.clone())
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        let mut activity = lock(&self.0);
        activity.open_requests -= 1;
        activity.deadline = Instant::now() + activity.idle_time;
    }
}
