//! The requests of a login: guarded, limited, and kept for the diagnosis.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, LOCATION, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use jiff::Timestamp;
use reqwest::redirect::Policy;
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::failure::{Failure, Fault, Step};
use super::setup::Setup;
use super::zone::Zone;
use crate::mcp::authorization::answer_parameter;
use crate::mcp::headers::{EVENT_STREAM, JSON, names_media_type};
use crate::net::client;
use crate::net::coding::ReplyBody;
use crate::sys::lang::tell;
use crate::sys::lock;
use crate::sys::text::excerpt;

const TIME_LIMIT: Duration = Duration::from_secs(30);
const SIZE_LIMIT: usize = 1 << 20;
const MOST_REDIRECTS: usize = 5;
/// How many characters of a URL or a body the diagnosis shows.
const SHOWN: usize = 600;
/// The members of a reply that are secret, whatever else is wrong with it.
const SECRETS: [&str; 5] = ["access_token", "refresh_token", "id_token", "client_secret", "registration_access_token"];

/// Sees each request, when it began, and its reply or why it has none. Their secrets are hidden by then.
pub type Witness = Arc<dyn Fn(&Request, Timestamp, Result<&Reply, &str>) + Send + Sync>;

pub struct Web<'a> {
    pub setup: &'a Setup,
    pub zone: Zone,
    step: Step,
    /// Who gave the URLs of this step.
    pub guide: Fault,
    exchanges: Vec<String>,
    witness: Option<Witness>,
    time_limit: Duration,
}

#[derive(Clone)]
pub struct Request {
    pub verb: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: String,
}

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub text: String,
    /// Null unless the body is a JSON object.
    pub json: Value,
    pub from: Option<IpAddr>,
}

impl Request {
    pub fn get(url: &Url, accepted: &'static str) -> Self {
        let headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static(accepted))]);
        Self { verb: Method::GET, url: url.clone(), headers, body: String::new() }
    }

    pub fn json(url: &Url, body: &Value) -> Self {
        Self::post(url, JSON, body.to_string())
    }

    pub fn form(url: &Url, pairs: &[(&str, String)]) -> Self {
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        Self::post(url, "application/x-www-form-urlencoded", body)
    }

    fn post(url: &Url, media_type: &'static str, body: String) -> Self {
        let mut request = Self { verb: Method::POST, body, ..Self::get(url, JSON) };
        request.headers.insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
        request
    }
}

impl Reply {
    pub fn new(status: StatusCode, headers: HeaderMap, body: &[u8], from: Option<IpAddr>) -> Self {
        let text = String::from_utf8_lossy(body).trim_start_matches('\u{feff}').to_owned();
        let json = serde_json::from_str(&text).ok().filter(Value::is_object).unwrap_or_default();
        Self { status, headers, text, json, from }
    }

    /// Where it redirects a request for this URL.
    pub fn location(&self, url: &Url) -> Option<Url> {
        url.join(self.headers.get(LOCATION).filter(|_| self.status.is_redirection())?.to_str().ok()?).ok()
    }

    /// OAuth's code for an error, such as `invalid_grant`.
    pub fn error(&self) -> &str {
        self.json["error"].as_str().unwrap_or_default()
    }
}

impl<'a> Web<'a> {
    pub fn new(setup: &'a Setup, zone: Zone) -> Self {
        let (step, guide) = (Step::Challenge, Fault::User);
        Self { setup, zone, step, guide, exchanges: Vec::new(), witness: None, time_limit: TIME_LIMIT }
    }

    pub fn witnessed(self, witness: impl Into<Option<Witness>>) -> Self {
        Self { witness: witness.into(), ..self }
    }

    pub fn within(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    pub fn begin(&mut self, step: Step) {
        self.step = step;
        self.guide = match step {
            Step::Challenge | Step::Trial | Step::Storage => Fault::User,
            Step::Resource | Step::Issuer => Fault::Server,
            Step::Client | Step::Authorization | Step::Token => Fault::AuthorizationServer,
        };
        self.exchanges.clear();
    }

    pub fn pass(&self, outcome: &str) {
        self.setup.person.passed(self.step, outcome);
    }

    /// Adds a line to the step's exchanges.
    pub fn show(&mut self, mark: char, line: &str) {
        let line = lock(&self.setup.redactor).text(line);
        self.exchanges.push(format!("{mark} {}", excerpt(&line, SHOWN)));
    }

    pub fn fail(&self, fault: Fault, problem: String, way_out: String) -> Failure {
        Failure { step: self.step, fault, problem, way_out, exchanges: self.exchanges.clone(), is_about_client: false }
    }

    /// Fails if the URL must not be used.
    pub async fn admit(&self, url: &Url) -> Result<Vec<std::net::SocketAddr>, Failure> {
        self.zone.admit(url).await.map_err(|why| {
            let url = excerpt(url.as_str(), 200);
            let way_out = tell!(
                "A login uses only https, or http on this computer, and a server cannot lead it into a private network.",
                "Un inicio de sesión solo usa https, o http en esta computadora, y un servidor no puede llevarlo a una \
                 red privada."
            );
            self.fail(self.guide, tell!("{url} is not used: {why}", "no se usa {url}: {why}"), way_out)
        })
    }

    /// A document that holds no secret, so its redirects are followed. Each is checked like the first URL.
    pub async fn document(&mut self, url: &Url) -> Result<Reply, Failure> {
        let mut url = url.clone();
        for _ in 0..=MOST_REDIRECTS {
            let reply = self.send(Request::get(&url, JSON)).await?;
            match reply.location(&url) {
                Some(next) => url = next,
                None => return Ok(reply),
            }
        }
        let problem =
            tell!("there are more than {MOST_REDIRECTS} redirects", "hay más de {MOST_REDIRECTS} redirecciones");
        Err(self.fail(self.guide, problem, tell!("The document must be served itself.", "Debe servirse el documento.")))
    }

    /// It follows no redirect.
    pub async fn send(&mut self, request: Request) -> Result<Reply, Failure> {
        let Some(witness) = self.witness.clone() else { return self.send_unseen(request).await };
        let began = Timestamp::now();
        let outcome = self.send_unseen(request.clone()).await;
        let back = outcome.as_ref().ok().and_then(|reply| reply.location(&request.url));
        for name in SECRETS.into_iter().chain(["code"]) {
            back.as_ref().and_then(|back| answer_parameter(back, name)).inspect(|secret| self.setup.hide(secret));
        }
        witness(&request, began, outcome.as_ref().map_err(|failure| failure.problem.as_str()));
        outcome
    }

    async fn send_unseen(&mut self, request: Request) -> Result<Reply, Failure> {
        let addresses = self.admit(&request.url).await?;
        let shown_url = lock(&self.setup.redactor).url(request.url.as_str());
        self.show('>', &format!("{} {shown_url}", request.verb));
        if let Some(credential) = request.headers.get(AUTHORIZATION) {
            self.show('>', &format!("Authorization: {}", String::from_utf8_lossy(credential.as_bytes())));
        }
        if !request.body.is_empty() {
            self.show('>', &request.body);
        }
        let host = request.url.host_str().unwrap_or_default().to_owned();
        let reply = match tokio::time::timeout(self.time_limit, self.exchange(request, &addresses)).await {
            Ok(Err(_)) if addresses.is_empty() => Err(tell!("its name was not found", "no se encontró su nombre")),
            Ok(reply) => reply,
            Err(_) => Err(tell!("it took over {s} s", "tardó más de {s} s", s = self.time_limit.as_secs())),
        };
        let reply = reply.inspect(|reply| self.show_reply(reply)).and_then(|reply| match reply.status.as_u16() {
            429 | 502..=504 => {
                Err(tell!("it is unavailable (HTTP {})", "no está disponible (HTTP {})", reply.status.as_u16()))
            }
            _ => Ok(reply),
        });
        reply.map_err(|cause| {
            let problem = tell!("{host} gave no usable reply: {cause}", "{host} no dio una respuesta útil: {cause}");
            let way_out = tell!(
                "If the fault is the network's or that host's, try again later.",
                "Si la falla es de la red o de ese host, inténtelo más tarde."
            );
            self.fail(Fault::Unknown, problem, way_out)
        })
    }

    async fn exchange(&self, request: Request, addresses: &[std::net::SocketAddr]) -> Result<Reply, String> {
        let Request { verb, url, headers, body } = request;
        let builder = client::builder(&url, &self.setup.tls).map_err(|error| error.to_string())?;
        // The name must not resolve to another address than those that were checked.
        let builder = builder.redirect(Policy::none()).resolve_to_addrs(url.host_str().unwrap_or_default(), addresses);
        let mut sending =
            builder.build().map_err(|error| client::describe(&error))?.request(verb, url).headers(headers);
        if !body.is_empty() {
            sending = sending.body(body);
        }
        let response = sending.send().await.map_err(|error| client::describe(&error))?;
        let (status, headers, from) = (response.status(), response.headers().clone(), response.remote_addr());
        let media_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let (mut chunks, mut body) = (ReplyBody::new(response), Vec::new());
        // A stream has no end to wait for.
        while !names_media_type(media_type, EVENT_STREAM)
            && let Some(chunk) = chunks.chunk().await.map_err(|error| error.to_string())?
        {
            body.extend_from_slice(&chunk);
            if body.len() <= SIZE_LIMIT {
                continue;
            }
            // Of the MCP server's own answer, only the head counts.
            if matches!(self.step, Step::Challenge | Step::Trial) {
                break;
            }
            return Err(tell!("it is over the limit of 1 MiB", "supera el límite de 1 MiB"));
        }
        Ok(Reply::new(status, headers, &body, from.map(|socket| socket.ip())))
    }

    /// Hides its secrets, and adds it to the step's exchanges.
    pub fn show_reply(&mut self, reply: &Reply) {
        for secret in SECRETS.into_iter().filter_map(|name| reply.json[name].as_str()) {
            self.setup.hide(secret);
        }
        self.show('<', &reply.status.to_string());
        for name in [WWW_AUTHENTICATE, LOCATION] {
            for value in reply.headers.get_all(&name).iter().take(3) {
                self.show('<', &format!("{name}: {}", String::from_utf8_lossy(value.as_bytes())));
            }
        }
        if !reply.text.trim().is_empty() {
            self.show('<', &reply.text);
        }
    }
}
