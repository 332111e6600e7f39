//! HTTP/1.1 to this computer, straight on hyper.
//!
//! A load generator shares its cores with a local server, and reqwest's layers for proxies, redirects and pools cost
//! as much as a fast server's whole answer. Whatever is out of the ordinary is left to reqwest.

use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::header::HOST;
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode, Uri};
use http_body_util::Full;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio::time::Instant;
use url::{Position, Url};

use super::client::IDLE_TIMEOUT;
use super::url::is_loopback;
use crate::sys::lock;

/// The connections to one origin.
#[derive(Default)]
pub struct Direct {
    /// With the time of the latest reply's head. The body of that reply may still be arriving.
    connections: Mutex<Vec<(Sender, Instant)>>,
    has_been_redirected: Arc<AtomicBool>,
}

type Sender = SendRequest<Full<Bytes>>;

impl Direct {
    /// `None` for a URL that may need TLS, a proxy or a login.
    pub fn to(url: &Url) -> Option<Self> {
        let is_plain = url.scheme() == "http" && url.username().is_empty() && url.password().is_none();
        (is_plain && is_loopback(url)).then(Self::default)
    }

    pub fn with_own_connections(&self) -> Self {
        Self { connections: Mutex::default(), has_been_redirected: self.has_been_redirected.clone() }
    }

    /// Waits for the reply's head. `None` if the server has not acted on the request, because no connection could be
    /// made or it redirects. The error is why the connection broke.
    pub async fn send(
        &self,
        verb: Method,
        url: &Url,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Option<reqwest::Response>, String> {
        if self.has_been_redirected.load(Relaxed) {
            return Ok(None);
        }
        let Some(request) = request(verb, url, headers, body) else { return Ok(None) };
        let sender = match self.take_idle() {
            None => Box::pin(connect(url)).await,
            idle => idle,
        };
        let Some(mut sender) = sender else { return Ok(None) };
        let response = match sender.try_send_request(request).await {
            Ok(response) => response,
            // The request comes back if the connection closed before any of it was written.
            Err(error) if error.message().is_some() => return Ok(None),
            Err(error) => return Err(root_cause(&error.into_error())),
        };
        if matches!(response.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT) {
            self.has_been_redirected.store(true, Relaxed);
            return Ok(None);
        }
        lock(&self.connections).push((sender, Instant::now()));
        Ok(Some(response.map(reqwest::Body::wrap).into()))
    }

    fn take_idle(&self) -> Option<Sender> {
        let mut connections = lock(&self.connections);
        while let Some(place) = connections.iter().rposition(|(sender, _)| sender.is_ready() || sender.is_closed()) {
            let (sender, used) = connections.swap_remove(place);
            if !sender.is_closed() && used.elapsed() < IDLE_TIMEOUT {
                return Some(sender);
            }
        }
        None
    }
}

fn request(verb: Method, url: &Url, mut headers: HeaderMap, body: Bytes) -> Option<Request<Full<Bytes>>> {
    headers.entry(HOST).or_insert(HeaderValue::from_str(&url[Position::BeforeHost..Position::AfterPort]).ok()?);
    let mut request = Request::new(Full::new(body));
    *request.method_mut() = verb;
    *request.uri_mut() = url[Position::BeforePath..Position::AfterQuery].parse::<Uri>().ok()?;
    *request.headers_mut() = headers;
    Some(request)
}

async fn connect(url: &Url) -> Option<Sender> {
    let stream = TcpStream::connect(format!("{}:{}", url.host_str()?, url.port_or_known_default()?)).await.ok()?;
    stream.set_nodelay(true).ok()?;
    let (sender, connection) = handshake(TokioIo::new(stream)).await.ok()?;
    // It ends when the sender and the last reply have been dropped.
    tokio::spawn(connection);
    Some(sender)
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&cause| cause.source()).last().unwrap_or(error).to_string()
}
