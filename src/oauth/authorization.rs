//! The step in the browser: the request with PKCE, the wait, and the checks on what comes back.

use std::pin::pin;
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use url::{Url, form_urlencoded};

use super::assertion::random_word;
use super::callback::Callback;
use super::client::has_no_oauth;
use super::discovery::{Issuer, Source};
use super::failure::{Failure, Fault, Step};
use super::login::Login;
use super::tokens::{Form, blame_for};
use super::web::{Request, Web};
use crate::sys::lang::tell;
use crate::sys::lock;
use crate::sys::text::excerpt;

/// How long the browser has before we ask the page ourselves whether it refuses the request: after the program that
/// opens it has ended, and at most.
const PATIENCE: (Duration, Duration) = (Duration::from_secs(3), Duration::from_secs(20));
/// How long the right answer may trail one with a wrong `state`, which any program here could have sent.
const AFTER_STRANGER: Duration = Duration::from_secs(5);

/// The parameters with which the browser came back.
pub struct Answer(Vec<(String, String)>);

impl Answer {
    pub fn of(query: &str) -> Self {
        Self(form_urlencoded::parse(query.as_bytes()).into_owned().collect())
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(given, _)| given == name).map(|(_, value)| value.as_str())
    }

    fn is_one(&self) -> bool {
        self.get("code").or(self.get("error")).is_some()
    }
}

/// Fails unless the issuer can have a safe login in a browser. Gives its page for that.
pub fn page_of(web: &Web<'_>, issuer: &Issuer) -> Result<Url, Failure> {
    // Revision 2025-03-26 did not ask for the member.
    if !issuer.lists("code_challenge_methods_supported", "S256").unwrap_or(issuer.source != Source::ResourceMetadata) {
        return Err(web.fail(
            Fault::AuthorizationServer,
            tell!("the metadata does not offer PKCE with S256", "los metadatos no ofrecen PKCE con S256"),
            tell!(
                "Clients must stop unless `code_challenge_methods_supported` lists S256.",
                "Los clientes deben detenerse si `code_challenge_methods_supported` no incluye S256."
            ),
        ));
    }
    required_endpoint(web, issuer, "authorization_endpoint")
}

pub fn required_endpoint(web: &Web<'_>, issuer: &Issuer, member: &str) -> Result<Url, Failure> {
    issuer.endpoint(member).ok_or_else(|| {
        let problem = tell!("the metadata has no URL in `{member}`", "los metadatos no tienen una URL en `{member}`");
        web.fail(Fault::AuthorizationServer, problem, tell!("RFC 8414 requires it.", "RFC 8414 la exige."))
    })
}

/// Gives the form that turns the code into tokens.
pub async fn authorize(
    web: &mut Web<'_>,
    (issuer, page): (&Issuer, &Url),
    login: &Login,
    mut callback: Callback,
    limit: Duration,
) -> Result<Form, Failure> {
    web.begin(Step::Authorization);
    web.admit(page).await?;
    let (state, verifier) = (random_word(), random_word());
    web.setup.hide(&verifier);
    let url = request(page, login, &callback.uri, &state, &verifier);
    // Whatever the page answers to this one is never used.
    let trial = request(page, login, &callback.uri, &random_word(), &random_word());
    let browser = web.setup.person.open(&url);
    let mut trial_web = Web::new(web.setup, web.zone);
    let redirect_uri = callback.uri.clone();
    let refusal = async {
        if timeout(PATIENCE.1, browser).await.is_ok() {
            sleep(PATIENCE.0).await;
        }
        match refusal_of(&mut trial_web, issuer, &trial, &redirect_uri).await {
            Some(failure) => failure,
            None => std::future::pending().await,
        }
    };
    let answer = tokio::select! {
        biased;
        answer = wait(web, &mut callback, &state, limit) => answer?,
        failure = refusal => return Err(failure),
    };
    let code = code_in(web, &answer, issuer)?;
    web.pass(&tell!("granted", "concedida"));
    Ok(vec![
        ("grant_type", "authorization_code".into()),
        ("code", code),
        ("code_verifier", verifier),
        ("redirect_uri", redirect_uri.into()),
    ])
}

pub fn request(page: &Url, login: &Login, redirect_uri: &Url, state: &str, verifier: &str) -> Url {
    let mut url = page.clone();
    let challenge = BASE64.encode(digest(&SHA256, verifier.as_bytes()));
    url.query_pairs_mut().extend_pairs([
        ("response_type", "code"),
        ("client_id", &login.client.id),
        ("redirect_uri", redirect_uri.as_str()),
        ("state", state),
        ("code_challenge", &challenge),
        ("code_challenge_method", "S256"),
        ("resource", &login.resource),
    ]);
    if !login.scopes.is_empty() {
        url.query_pairs_mut().append_pair("scope", &login.scopes.join(" "));
    }
    // OpenID Connect ignores `offline_access` without it.
    if login.scopes.iter().any(|scope| scope == "offline_access") {
        url.query_pairs_mut().append_pair("prompt", "consent");
    }
    url
}

async fn wait(web: &mut Web<'_>, callback: &mut Callback, state: &str, limit: Duration) -> Result<Answer, Failure> {
    let person = &web.setup.person;
    let (mut end, mut has_heard_stranger) = (Instant::now() + limit, false);
    let mut pasting = pin!(person.pasted());
    loop {
        let (query, is_pasted) = tokio::select! {
            Some(query) = callback.queries.recv() => (query, false),
            line = &mut pasting => {
                pasting.set(person.pasted());
                let address = line.trim().trim_matches(['"', '\'']).split('#').next().unwrap_or_default();
                (address.split_once('?').map_or(address, |(_, query)| query).to_owned(), true)
            }
            () = sleep_until(end) => break,
        };
        let answer = Answer::of(&query);
        answer.get("code").inspect(|code| web.setup.hide(code));
        match (answer.is_one(), answer.get("state") == Some(state)) {
            (true, true) => return Ok(answer),
            (true, false) if !is_pasted => (end, has_heard_stranger) = (end.min(Instant::now() + AFTER_STRANGER), true),
            _ if is_pasted && !query.is_empty() => person.note(&tell!(
                "That is not the answer to this login. Paste the whole address that begins with {uri}?",
                "Esa no es la respuesta a este inicio de sesión. Pegue la dirección completa que empieza con {uri}?",
                uri = callback.uri
            )),
            _ => {}
        }
    }
    Err(if has_heard_stranger {
        web.fail(
            Fault::Unknown,
            tell!(
                "the browser came back without this login's `state`, so its answer was not used",
                "el navegador volvió sin el `state` de este inicio de sesión, así que no se usó su respuesta"
            ),
            tell!(
                "Unless that was the page of an earlier login, the authorization server fails to send `state` back.",
                "Salvo que fuera la página de un inicio anterior, el servidor de autorización no devuelve `state`."
            ),
        )
    } else {
        web.fail(
            Fault::User,
            tell!(
                "no answer came from the browser within {s} s",
                "el navegador no respondió en {s} s",
                s = limit.as_secs()
            ),
            tell!(
                "Try again, with a longer --timeout if need be. With no person at hand, use --client-credentials.",
                "Inténtelo de nuevo, con un --timeout mayor si hace falta. Sin una persona, use --client-credentials."
            ),
        )
    })
}

/// The issuer is checked first: an error from another one must not even be shown.
pub fn code_in(web: &mut Web<'_>, answer: &Answer, issuer: &Issuer) -> Result<String, Failure> {
    let expected = excerpt(&issuer.name, 200);
    let is_promised = issuer.metadata["authorization_response_iss_parameter_supported"] == true;
    let wrong = answer.0.iter().find(|(name, value)| name == "iss" && *value != issuer.name);
    let problem = match (wrong, answer.get("iss")) {
        (Some((_, given)), _) => Some(tell!(
            "the answer's `iss` is \"{given}\", but the metadata's `issuer` is \"{expected}\"",
            "el `iss` de la respuesta es «{given}», pero el `issuer` de los metadatos es «{expected}»",
            given = excerpt(given, 200)
        )),
        (None, None) if is_promised => Some(tell!(
            "the answer has no `iss`, though the metadata promises one",
            "la respuesta no tiene `iss`, aunque los metadatos lo prometen"
        )),
        _ => None,
    };
    if let Some(problem) = problem {
        let way_out = tell!(
            "Clients must drop such an answer, which could be another server's. Its `iss` must be exactly \"{expected}\".",
            "Los clientes deben descartar esa respuesta, que podría ser de otro servidor. Su `iss` debe ser \
             exactamente «{expected}»."
        );
        return Err(web.fail(Fault::AuthorizationServer, problem, way_out));
    }
    let Some(error) = answer.get("error") else { return Ok(answer.get("code").unwrap_or_default().to_owned()) };
    web.show('<', &format!("error={error} {}", answer.get("error_description").unwrap_or_default()));
    let (fault, way_out) = match error {
        "access_denied" => (
            Fault::User,
            tell!(
                "Try again and allow access, with an account that may use this server.",
                "Inténtelo de nuevo y permita el acceso, con una cuenta que pueda usar este servidor."
            ),
        ),
        other => blame_for(other),
    };
    let error = excerpt(&lock(&web.setup.redactor).text(error), 60);
    Err(web.fail(fault, tell!("access was not granted: {error}", "no se concedió el acceso: {error}"), way_out))
}

/// An issuer that refuses the client or its redirect URI says so only on its page, and the browser never comes back.
/// A page may also refuse whatever is not a browser, so only a refusal that names its cause counts.
async fn refusal_of(web: &mut Web<'_>, issuer: &Issuer, trial: &Url, redirect_uri: &Url) -> Option<Failure> {
    web.begin(Step::Authorization);
    let reply = web.send(Request::get(trial, "application/json, text/html")).await.ok()?;
    if issuer.source == Source::Guess && matches!(reply.status.as_u16(), 401 | 404 | 405) {
        return Some(has_no_oauth(web));
    }
    if reply.error().is_empty() && !matches!(reply.status.as_u16(), 400 | 422) {
        return None;
    }
    // A page may repeat the request, with the names of its parameters.
    let said =
        reply.text.to_lowercase().replace([' ', '-'], "_").replace("redirect_uri=", "").replace("redirect_uri%3d", "");
    let says = |words: &[&str]| words.iter().any(|word| said.contains(word));
    let is_about_client = says(&["invalid_client", "unauthorized_client", "unknown_client", "client_not_found"])
        || (says(&["client_id_"]) && says(&["not_found"]));
    let (problem, way_out) = if is_about_client {
        (
            tell!(
                "the authorization server does not know the client",
                "el servidor de autorización no conoce al cliente"
            ),
            tell!("Check --client-id.", "Revise --client-id."),
        )
    } else if says(&["redirect_ur"]) {
        (
            tell!(
                "the authorization server refuses the redirect URI {redirect_uri}",
                "el servidor de autorización rechaza la URI de redirección {redirect_uri}"
            ),
            tell!(
                "If the client's URI differs from it only in the port, the fault is that server's: it must take any port \
                 on a loopback address (RFC 8252). Either way, pass the client's exact URI with --redirect-uri.",
                "Si la URI del cliente solo difiere en el puerto, la falla es de ese servidor: debe aceptar cualquier \
                 puerto en una dirección de loopback (RFC 8252). En todo caso, indique la URI exacta con --redirect-uri."
            ),
        )
    } else {
        return None;
    };
    Some(Failure { is_about_client, ..web.fail(Fault::Unknown, problem, way_out) })
}
