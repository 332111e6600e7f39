//! Accepts connections and serves HTTP/1.1 and HTTP/2 on them, with or without TLS.

mod activity;
mod body;
mod connection;
mod identity;
mod socket;

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use http::{Request, Response, StatusCode, header};
use hyper::body::Incoming;
use tokio::net::{TcpListener, ToSocketAddrs};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use body::Body;
pub use connection::Peer;
use connection::{Connection, HEAD_TIME, Service};
pub use identity::Identity;

/// How many connections over the limit are told so at one time. Further ones are just closed.
const MOST_REFUSALS: usize = 64;

pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    identity: Option<Identity>,
    pub limits: Limits,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub connections: usize,
    /// How long the requests in hand may take once shutdown has begun.
    pub drain_time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            // With the refusals, this stays under the usual limit of 1,024 open files.
            connections: 900,
            // Hosts commonly send SIGKILL 30 s after SIGTERM.
            drain_time: Duration::from_secs(25),
        }
    }
}

impl Listener {
    /// With an identity the listener speaks HTTPS.
    pub async fn bind(address: impl ToSocketAddrs, identity: Option<Identity>) -> io::Result<Self> {
        let socket = TcpListener::bind(address).await?;
        Ok(Self { address: socket.local_addr()?, socket, identity, limits: Limits::default() })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Whether only this machine can connect.
    pub fn is_on_loopback(&self) -> bool {
        self.address.ip().to_canonical().is_loopback()
    }

    /// A URL by which this machine reaches `path` on the listener.
    pub fn url(&self, path: &str) -> String {
        let ip = match self.address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            ip => ip,
        };
        let scheme = if self.identity.is_some() { "https" } else { "http" };
        format!("{scheme}://{}{path}", SocketAddr::new(ip, self.address.port()))
    }

    /// Answers requests until `shutdown` is cancelled, then finishes those in hand. A reply
    /// that streams without end should watch `shutdown` too.
    pub async fn serve<S, F>(self, service: S, shutdown: CancellationToken)
    where
        S: Fn(Request<Incoming>, Peer) -> F + Send + Sync + 'static,
        F: Future<Output = Response<Body>> + Send + 'static,
    {
        self.accept_for(Arc::new(move |request, peer| Box::pin(service(request, peer))), shutdown).await;
    }

    async fn accept_for(self, service: Service, shutdown: CancellationToken) {
        let Self { socket, address, identity, limits } = self;
        let permits = Arc::new(Semaphore::new(limits.connections));
        let refusals = Arc::new(Semaphore::new(MOST_REFUSALS));
        let tasks = TaskTracker::new();
        let abandon = CancellationToken::new();
        while let Some(accepted) = shutdown.run_until_cancelled(socket.accept()).await {
            let Ok((stream, client)) = accepted else {
                // Most likely no file descriptor is left. Trying again at once would spin.
                tokio::time::sleep(Duration::from_millis(20)).await;
                continue;
            };
            let peer = Peer { client, server: stream.local_addr().unwrap_or(address) };
            let connection = Connection { stream, peer, identity: identity.clone(), shutdown: shutdown.child_token() };
            if let Ok(permit) = permits.clone().try_acquire_owned() {
                let served = connection.serve(service.clone(), permit);
                tasks.spawn(abandon.child_token().run_until_cancelled_owned(served));
            } else if let Ok(permit) = refusals.clone().try_acquire_owned() {
                let refused = connection.serve(Arc::new(move |_, _| Box::pin(async move { too_busy(limits) })), permit);
                tasks.spawn(tokio::time::timeout(HEAD_TIME, refused));
            }
        }
        drop(socket);
        tasks.close();
        let _ = tokio::time::timeout(limits.drain_time, tasks.wait()).await;
        abandon.cancel();
    }
}

fn too_busy(limits: Limits) -> Response<Body> {
    let text = format!("The limit of {} open connections is reached; try again shortly.\n", limits.connections);
    let mut response = Response::new(Body::full(text));
    *response.status_mut() = StatusCode::SERVICE_UNAVAILABLE;
    response.headers_mut().insert(header::RETRY_AFTER, 1.into());
    response.headers_mut().insert(header::CONNECTION, header::HeaderValue::from_static("close"));
    response
}

#[cfg(test)]
mod tests;
