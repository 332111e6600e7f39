//! Serves Streamable HTTP at `/mcp`, and `/health`.

mod access;
mod stream;

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::header::{self, HeaderValue};
use http::request::Parts;
use http::{HeaderMap, Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body as _, Incoming};
use serde_json::json;
use tokio::sync::mpsc;

use super::input::{Input, error_reply};
use super::{Context, Handler, Options, Outbox, Reply};
use crate::jsonrpc::{Code, ErrorObject};
use crate::mcp::headers::{EVENT_STREAM, JSON, SESSION_ID, names_media_type};
use crate::net::listener::{Body, Listener, Peer};
use crate::sys::text::excerpt;
pub use access::Access;
use stream::Work;

pub const MCP_PATH: &str = "/mcp";

#[derive(Clone)]
pub struct HttpOptions {
    pub access: Access,
    /// How long a client may take over a request's body.
    pub body_time: Duration,
    /// Is given one printable line for each request.
    pub request_log: Option<fn(&str)>,
}

impl Default for HttpOptions {
    fn default() -> Self {
        Self { access: Access::default(), body_time: Duration::from_secs(10), request_log: None }
    }
}

/// Returns on shutdown, once the requests in hand are answered.
pub async fn serve(handler: impl Handler, listener: Listener, options: Options, http: HttpOptions) {
    let on_loopback = listener.address().ip().to_canonical().is_loopback();
    let shutdown = options.shutdown.clone();
    let endpoint = Arc::new(Endpoint { handler, options, http, on_loopback });
    listener.serve(move |request, peer| endpoint.clone().respond(request, peer), shutdown).await;
}

struct Endpoint<H> {
    handler: H,
    options: Options,
    http: HttpOptions,
    on_loopback: bool,
}

/// A request that is turned down before any message in it is read.
struct Refusal(StatusCode, String);

/// What the request log is told of an exchange beyond its head.
struct Notes {
    subject: Option<String>,
}

impl<H: Handler> Endpoint<H> {
    async fn respond(self: Arc<Self>, request: Request<Incoming>, peer: Peer) -> Response<Body> {
        let (head, body) = request.into_parts();
        let log = self.http.request_log.map(|log| {
            let request_line = format!("{} {} {:?}", head.method, excerpt(head.uri.path(), 100), head.version);
            (log, request_line, Instant::now())
        });
        let mut notes = Notes { subject: log.is_some().then(String::new) };
        let origin = self.http.access.listed_origin(&head.headers).cloned();
        let mut response = self.route(head, body, &mut notes).await.unwrap_or_else(Self::refuse);
        if let Some(origin) = origin {
            response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
            response.headers_mut().insert(header::VARY, HeaderValue::from_static("origin"));
        }
        if let Some((log, request_line, began)) = log {
            let (now, status, subject) = (jiff::Timestamp::now(), response.status().as_u16(), notes.subject);
            let (millis, subject) = (began.elapsed().as_secs_f64() * 1e3, subject.unwrap_or_default());
            log(format!("{now:.3} {} {request_line} {status} {millis:.1}ms {subject}", peer.client).trim_end());
        }
        response
    }

    async fn route(
        self: &Arc<Self>,
        head: Parts,
        body: Incoming,
        notes: &mut Notes,
    ) -> Result<Response<Body>, Refusal> {
        match (head.uri.path(), &head.method) {
            ("/mcp" | "/mcp/", _) => self.http.access.check_site(&head, self.on_loopback)?,
            ("/health", &Method::GET | &Method::HEAD) => return Ok(self.health().await),
            ("/health", _) => return Ok(method_not_allowed("GET, HEAD")),
            _ => return Err(Refusal(StatusCode::NOT_FOUND, format!("Not found; the MCP endpoint is {MCP_PATH}"))),
        }
        // A browser sends no credentials with its preflight.
        if head.method == Method::OPTIONS {
            return Ok(preflight(&head.headers));
        }
        self.http.access.check_token(&head.headers)?;
        let input = match head.method {
            Method::POST => Some(Input::parse(self.read(body).await?)),
            Method::GET if H::HAS_GET_STREAM => None,
            _ => return Ok(method_not_allowed(if H::HAS_GET_STREAM { "GET, POST" } else { "POST" })),
        };
        if let (Some(subject), Some(message)) = (&mut notes.subject, input.as_ref().and_then(Input::single)) {
            let words = [&message["method"], &message["params"]["name"]].map(|word| word.as_str().unwrap_or_default());
            *subject = excerpt(&words.join(" "), 100);
        }
        Ok(self.exchange(head.headers, input).await)
    }

    /// Runs the handler on a POST's input, or with none on a GET.
    async fn exchange(self: &Arc<Self>, headers: HeaderMap, input: Option<Input>) -> Response<Body> {
        let mut accepted = headers.get_all(header::ACCEPT).iter().filter_map(|value| value.to_str().ok());
        let lists_stream = accepted.any(|value| names_media_type(value, EVENT_STREAM));
        let is_get = input.is_none();
        let (sender, ahead) = mpsc::channel(16);
        let outbox = Outbox((lists_stream || is_get).then_some(sender));
        let context = Context { headers: Some(headers), outbox, closing: self.options.shutdown.clone() };
        let (endpoint, revision) = (self.clone(), self.handler.revision(&context));
        let mut work = Work::new(ahead, async move {
            match input {
                Some(input) => input.answer(&endpoint.handler, &context).await,
                None => {
                    context.closing.run_until_cancelled(endpoint.handler.get_stream(&context)).await;
                    None
                }
            }
        });
        match if is_get { None } else { work.finish_quietly().await } {
            Some(Some(reply)) => json_response(reply),
            Some(None) if lists_stream => empty_response(StatusCode::ACCEPTED),
            // Clients from before Streamable HTTP accept JSON alone, and expect 204.
            Some(None) => empty_response(StatusCode::NO_CONTENT),
            None => work.into_event_stream(revision.filter(|_| !is_get)),
        }
    }

    async fn read(&self, body: Incoming) -> Result<Bytes, Refusal> {
        let (limit, time) = (self.options.message_limit, self.http.body_time);
        let too_large = || Refusal(StatusCode::PAYLOAD_TOO_LARGE, format!("A body may hold at most {limit} bytes"));
        if body.size_hint().lower() > limit as u64 {
            return Err(too_large());
        }
        match tokio::time::timeout(time, Limited::new(body, limit).collect()).await {
            Ok(Ok(body)) => Ok(body.to_bytes()),
            Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
            Ok(Err(_)) => Err(Refusal(StatusCode::BAD_REQUEST, "The body was cut short or badly framed".into())),
            Err(_) => Err(Refusal(StatusCode::REQUEST_TIMEOUT, format!("The body did not arrive within {time:?}"))),
        }
    }

    async fn health(&self) -> Response<Body> {
        json_response(match Box::pin(self.handler.health()).await {
            Ok(()) => Reply::new(r#"{"status":"ok"}"#),
            Err(reason) => Reply::new(json!({"status": "unavailable", "reason": reason}).to_string())
                .with_status(StatusCode::SERVICE_UNAVAILABLE),
        })
    }

    fn refuse(Refusal(status, reason): Refusal) -> Response<Body> {
        let error = ErrorObject::new(Code::INVALID_REQUEST, reason);
        let mut response = json_response(error_reply(None, &error, None).with_status(status));
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

fn json_response(reply: Reply) -> Response<Body> {
    let mut response = Response::new(Body::full(reply.json));
    *response.status_mut() = reply.status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(JSON));
    if let Some(id) = reply.session_id {
        response.headers_mut().insert(SESSION_ID, id);
    }
    response
}

fn empty_response(status: StatusCode) -> Response<Body> {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}

fn method_not_allowed(allowed: &'static str) -> Response<Body> {
    let mut response = empty_response(StatusCode::METHOD_NOT_ALLOWED);
    response.headers_mut().insert(header::ALLOW, HeaderValue::from_static(allowed));
    response
}

/// It grants nothing unless the origin is listed, since only then is the origin echoed.
fn preflight(request: &HeaderMap) -> Response<Body> {
    let mut response = empty_response(StatusCode::NO_CONTENT);
    response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("POST"));
    if let Some(wanted) = request.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
        response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_HEADERS, wanted.clone());
    }
    response
}
