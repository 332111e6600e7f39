//! Serves Streamable HTTP at `/mcp`, `/health` and `/ready`.

mod access;
mod recording;
mod request_log;
mod stream;

use std::sync::Arc;
use std::time::Duration;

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
use crate::transport::Exchange;
pub use access::Access;
use access::Refusal;
use recording::Clients;
use request_log::LogLine;
use stream::Work;

pub const MCP_PATH: &str = "/mcp";
/// Hosts give a health check about 5 s.
const HEALTH_TIME: Duration = Duration::from_secs(3);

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
    let on_loopback = listener.is_on_loopback();
    let shutdown = options.shutdown.clone();
    let clients = options.recording.clone().map(|recording| Clients::new(recording, &listener.url(MCP_PATH)));
    let endpoint = Arc::new(Endpoint { handler, options, http, on_loopback, clients });
    listener.serve(move |request, peer| endpoint.clone().respond(request, peer), shutdown).await;
}

struct Endpoint<H> {
    handler: H,
    options: Options,
    http: HttpOptions,
    on_loopback: bool,
    clients: Option<Clients>,
}

type Answer = Response<Content>;

enum Content {
    Whole(Bytes),
    Events(Box<Work>),
}

/// What a request's head and body come to.
enum Route {
    Post(Bytes),
    GetStream,
    Answered(Answer),
}

impl<H: Handler> Endpoint<H> {
    async fn respond(self: Arc<Self>, request: Request<Incoming>, peer: Peer) -> Response<Body> {
        let (head, body) = request.into_parts();
        let mut log = self.http.request_log.map(|write| LogLine::begin(write, &head, peer));
        let origin = self.http.access.listed_origin(&head.headers).cloned();
        let route = self.route(&head, body).await.unwrap_or_else(|refusal| Route::Answered(refusal.into()));
        let mut recorded = None;
        if let Some(clients) = self.clients.as_ref().filter(|_| head.uri.path().starts_with(MCP_PATH)) {
            let body = if let Route::Post(body) = &route { body.clone() } else { Bytes::new() };
            recorded = Some(clients.begin(&head, peer, body));
        }
        let mut answer = match route {
            // The request log names the method and the tool, and so needs the parsed message.
            Route::Post(body)
                if log.is_none()
                    && let Some(reply) = self.handler.shortcut(&body, &head.headers).await =>
            {
                json_response(reply)
            }
            Route::Post(body) => {
                let input = Input::parse(body);
                if let Some((log, message)) = log.as_mut().zip(input.single()) {
                    log.name(message);
                }
                self.exchange(head.headers, Some(input)).await
            }
            Route::GetStream => self.exchange(head.headers, None).await,
            Route::Answered(answer) => answer,
        };
        if let Some(origin) = origin {
            answer.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
            answer.headers_mut().insert(header::VARY, HeaderValue::from_static("origin"));
        }
        if let Some(log) = &mut log {
            log.status = Some(answer.status());
        }
        let exchange = recorded.map(|request| request.reply(&answer));
        answer.map(|content| content.into_body(exchange))
    }

    async fn route(&self, head: &Parts, body: Incoming) -> Result<Route, Refusal> {
        match (head.uri.path(), &head.method) {
            ("/mcp" | "/mcp/", _) => self.http.access.check_site(head, self.on_loopback)?,
            // A host takes a server whose health check fails out of service, and that would not mend the store.
            ("/health", &Method::GET | &Method::HEAD) => return Ok(Route::Answered(self.health(StatusCode::OK).await)),
            ("/ready", &Method::GET | &Method::HEAD) => {
                return Ok(Route::Answered(self.health(StatusCode::SERVICE_UNAVAILABLE).await));
            }
            ("/health" | "/ready", _) => return Ok(Route::Answered(method_not_allowed("GET, HEAD"))),
            _ => return Err(Refusal(StatusCode::NOT_FOUND, format!("Not found; the MCP endpoint is {MCP_PATH}"))),
        }
        // A browser sends no credentials with its preflight.
        if head.method == Method::OPTIONS {
            return Ok(Route::Answered(preflight(&head.headers)));
        }
        self.http.access.check_token(&head.headers)?;
        Ok(match head.method {
            Method::POST => Route::Post(self.read(body).await?),
            Method::GET if H::HAS_GET_STREAM => Route::GetStream,
            _ => Route::Answered(method_not_allowed(if H::HAS_GET_STREAM { "GET, POST" } else { "POST" })),
        })
    }

    /// Runs the handler on a POST's input, or with none on a GET.
    async fn exchange(self: &Arc<Self>, headers: HeaderMap, input: Option<Input>) -> Answer {
        let mut accepted = headers.get_all(header::ACCEPT).iter().filter_map(|value| value.to_str().ok());
        let lists_stream = accepted.any(|value| names_media_type(value, EVENT_STREAM));
        let is_get = input.is_none();
        let (sender, ahead) = mpsc::channel(16);
        let outbox = Outbox((lists_stream || is_get).then_some(sender));
        let context = Context { headers: Some(headers), outbox, closing: self.options.shutdown.clone() };
        let (endpoint, revision) = (self.clone(), self.handler.revision(&context));
        let mut work = Work::new(ahead, revision.filter(|_| !is_get), async move {
            match input {
                Some(input) => input.answer(&endpoint.handler, &context).await,
                None => {
                    context.closing.run_until_cancelled(endpoint.handler.get_stream(&context)).await;
                    None
                }
            }
        });
        if is_get || work.sends_ahead().await {
            return event_stream(work);
        }
        match work.take_reply() {
            Some(reply) => json_response(reply),
            None if lists_stream => empty_response(StatusCode::ACCEPTED),
            // Clients from before Streamable HTTP accept JSON alone, and expect 204.
            None => empty_response(StatusCode::NO_CONTENT),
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

    async fn health(&self, when_unavailable: StatusCode) -> Answer {
        let health = tokio::time::timeout(HEALTH_TIME, Box::pin(self.handler.health())).await;
        json_response(match health.unwrap_or_else(|_| Err("the store did not answer in time".into())) {
            Ok(()) => Reply::new(r#"{"status":"ok"}"#),
            Err(reason) => {
                Reply::new(json!({"status": "unavailable", "reason": reason}).to_string()).with_status(when_unavailable)
            }
        })
    }
}

impl Content {
    fn into_body(self, exchange: Option<Exchange>) -> Body {
        let whole = match self {
            Self::Events(work) => return work.into_event_stream(exchange),
            Self::Whole(whole) => whole,
        };
        if let Some(mut exchange) = exchange {
            exchange.push(&whole);
            exchange.complete();
        }
        Body::full(whole)
    }
}

impl From<Refusal> for Answer {
    fn from(Refusal(status, reason): Refusal) -> Self {
        let error = ErrorObject::new(Code::INVALID_REQUEST, reason);
        let mut response = json_response(error_reply(None, &error, None).with_status(status));
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

fn json_response(reply: Reply) -> Answer {
    let mut response = Response::new(Content::Whole(reply.json));
    *response.status_mut() = reply.status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(JSON));
    if let Some(id) = reply.session_id {
        response.headers_mut().insert(SESSION_ID, id);
    }
    response
}

fn event_stream(work: Work) -> Answer {
    let mut response = Response::new(Content::Events(Box::new(work)));
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(EVENT_STREAM));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

fn empty_response(status: StatusCode) -> Answer {
    let mut response = Response::new(Content::Whole(Bytes::new()));
    *response.status_mut() = status;
    response
}

fn method_not_allowed(allowed: &'static str) -> Answer {
    let mut response = empty_response(StatusCode::METHOD_NOT_ALLOWED);
    response.headers_mut().insert(header::ALLOW, HeaderValue::from_static(allowed));
    response
}

/// It grants nothing unless the origin is listed, since only then is the origin echoed.
fn preflight(request: &HeaderMap) -> Answer {
    let mut response = empty_response(StatusCode::NO_CONTENT);
    response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("POST"));
    if let Some(wanted) = request.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
        response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_HEADERS, wanted.clone());
    }
    response
}
