//! Requests to the token and revocation endpoints.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use http::HeaderValue;
use http::header::AUTHORIZATION;
use jiff::{SignedDuration, Timestamp};
use url::{Url, form_urlencoded};

use super::assertion::Key;
use super::failure::{Failure, Fault, Step};
use super::login::{AccessToken, Grant, Login, Proof, Tokens};
use super::web::{Reply, Request, Web};
use crate::sys::lang::tell;
use crate::sys::lock;
use crate::sys::text::{excerpt, text_of};

pub type Form = Vec<(&'static str, String)>;

pub struct Refusal {
    pub failure: Failure,
    /// OAuth's code for the error. It is empty if the issuer gave none, or gave no answer.
    pub code: String,
    /// The same request may work later.
    pub is_passing: bool,
}

#[derive(Clone, Copy)]
pub enum Revoked {
    All,
    RefreshToken,
    Nothing,
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self { failure, code: String::new(), is_passing: true }
    }
}

/// The form that gets a token with no person at hand. `None` if there is none.
pub fn renewal(login: &Login) -> Option<Form> {
    if login.grant == Grant::AuthorizationCode {
        return Some(vec![("grant_type", "refresh_token".into()), ("refresh_token", login.tokens.refresh.clone()?)]);
    }
    let mut form = vec![("grant_type", "client_credentials".into())];
    form.extend((!login.scopes.is_empty()).then(|| ("scope", login.scopes.join(" "))));
    Some(form)
}

/// Puts the new tokens into the login.
pub async fn obtain(web: &mut Web<'_>, login: &mut Login, mut form: Form) -> Result<(), Refusal> {
    web.begin(Step::Token);
    form.push(("resource", login.resource.clone()));
    let issued_at = Timestamp::now();
    let reply = send_as_client(web, login, &login.token_endpoint, form).await?;
    take_tokens(web, login, &reply, issued_at)
}

/// Reads the token endpoint's reply to a request that was made at `issued_at`.
pub fn take_tokens(web: &Web<'_>, login: &mut Login, reply: &Reply, issued_at: Timestamp) -> Result<(), Refusal> {
    if !reply.status.is_success() || !reply.error().is_empty() {
        return Err(Refusal {
            failure: refused(web, login, reply),
            code: reply.error().to_owned(),
            is_passing: reply.status.is_server_error(),
        });
    }
    let text = |name: &str| reply.json[name].as_str().filter(|text| !text.is_empty());
    // Some issuers write the number as a string.
    let life = text_of(&reply.json["expires_in"]).parse().ok().filter(|seconds: &f64| *seconds > 0.0);
    let expires_at = life.and_then(|life| issued_at.checked_add(SignedDuration::try_from_secs_f64(life).ok()?).ok());
    let access = AccessToken { value: text("access_token").unwrap_or_default().to_owned(), issued_at, expires_at };
    let is_bearer = text("token_type").is_none_or(|kind| kind.eq_ignore_ascii_case("bearer"));
    if access.value.is_empty() || access.header().is_none() || !is_bearer {
        let problem = tell!("the reply holds no bearer token", "la respuesta no contiene un token de tipo Bearer");
        let way_out = tell!(
            "It must be a JSON object with an `access_token`, whose `token_type` is Bearer.",
            "Debe ser un objeto JSON con un `access_token` cuyo `token_type` sea Bearer."
        );
        return Err(Refusal { is_passing: false, ..web.fail(Fault::AuthorizationServer, problem, way_out).into() });
    }
    let Tokens { access: old, refresh, scopes, replaced } = std::mem::take(&mut login.tokens);
    // An expired token is kept until a newer one has expired too.
    let replaced = replaced.filter(|older| older.has_expired(issued_at) && !old.has_expired(issued_at));
    login.tokens = Tokens {
        replaced: replaced.or(Some(old).filter(|old| !old.value.is_empty() && old.value != access.value)),
        access,
        refresh: text("refresh_token").map(str::to_owned).or(refresh),
        scopes: text("scope").map(|given| given.split_whitespace().map(str::to_owned).collect()).or(scopes),
    };
    Ok(())
}

/// The refresh token first, since an issuer then drops its access tokens too.
pub async fn revoke(web: &mut Web<'_>, login: &Login, endpoint: &Url) -> Result<Revoked, Failure> {
    web.begin(Step::Token);
    let tokens = [("refresh_token", login.tokens.refresh.as_ref()), ("access_token", Some(&login.tokens.access.value))];
    for (kind, token) in tokens.into_iter().filter_map(|(kind, token)| Some((kind, token?))) {
        let form = vec![("token", token.clone()), ("token_type_hint", kind.to_owned())];
        let reply = send_as_client(web, login, endpoint, form).await?;
        // Many revoke only refresh tokens, and let the short-lived ones run out.
        let is_enough =
            kind == "access_token" && login.tokens.refresh.is_some() && reply.error() == "unsupported_token_type";
        if is_enough {
            return Ok(Revoked::RefreshToken);
        }
        if !reply.status.is_success() {
            return Err(refused(web, login, &reply));
        }
    }
    Ok(Revoked::All)
}

async fn send_as_client(web: &mut Web<'_>, login: &Login, url: &Url, mut form: Form) -> Result<Reply, Failure> {
    let id = &login.client.id;
    let mut basic = None;
    match &login.client.proof {
        Proof::None => {}
        Proof::ClientSecretPost(secret) => form.push(("client_secret", secret.clone())),
        Proof::ClientSecretBasic(secret) => {
            let [id, secret] =
                [id, secret].map(|part| form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>());
            let credential = format!("Basic {}", BASE64.encode(format!("{id}:{secret}")));
            web.setup.hide(&credential);
            basic = HeaderValue::try_from(credential).ok();
        }
        Proof::PrivateKeyJwt(path) => {
            let unsigned = || tell!("the key could not sign", "la clave no pudo firmar");
            let signed = Key::read(path).and_then(|key| key.assertion(id, &login.issuer).ok_or_else(unsigned));
            let way_out =
                || tell!("Give the client's key with --client-key.", "Indique la clave del cliente con --client-key.");
            let assertion = signed.map_err(|problem| web.fail(Fault::User, problem, way_out()))?;
            web.setup.hide(&assertion);
            form.push(("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer".into()));
            form.push(("client_assertion", assertion));
        }
    }
    // Some issuers take an id in the form, beside the header, for a second set of credentials.
    if basic.is_none() {
        form.push(("client_id", id.clone()));
    }
    let mut request = Request::form(url, &form);
    request.headers.extend(basic.map(|basic| (AUTHORIZATION, basic)));
    web.send(request).await
}

fn refused(web: &Web<'_>, login: &Login, reply: &Reply) -> Failure {
    let why = match reply.error() {
        "" => format!("HTTP {}", reply.status),
        code => match reply.json["error_description"].as_str() {
            Some(words) => excerpt(&lock(&web.setup.redactor).text(&format!("{code} ({words})")), 200),
            None => excerpt(&lock(&web.setup.redactor).text(code), 60),
        },
    };
    let problem = tell!("the authorization server refused: {why}", "el servidor de autorización se negó: {why}");
    let is_about_client = matches!(reply.error(), "invalid_client" | "unauthorized_client");
    let (fault, way_out) = match reply.error() {
        code if (is_about_client || code == "unsupported_grant_type") && !login.client.is_registered => (
            Fault::User,
            tell!(
                "Check the client's id, its secret or key, and that it may use this grant.",
                "Revise el id del cliente, su secreto o su clave, y que pueda usar este tipo de concesión."
            ),
        ),
        code => blame_for(code),
    };
    Failure { is_about_client, ..web.fail(fault, problem, way_out) }
}

/// For an error that the authorization endpoint and the token endpoint share.
pub fn blame_for(code: &str) -> (Fault, String) {
    match code {
        "invalid_scope" => (
            Fault::Unknown,
            tell!(
                "It does not give those scopes to this client. Unless you chose them, the MCP server asks for the wrong \
                 ones. Choose others with --scope.",
                "No da esos alcances a este cliente. Si no los eligió usted, el servidor MCP pide los equivocados. \
                 Elija otros con --scope."
            ),
        ),
        "invalid_target" => (
            Fault::AuthorizationServer,
            tell!(
                "It must know the MCP server's URL as a `resource` (RFC 8707).",
                "Debe conocer la URL del servidor MCP como `resource` (RFC 8707)."
            ),
        ),
        _ => (
            Fault::AuthorizationServer,
            tell!(
                "Try again, and if it lasts, show this to its owner.",
                "Inténtelo de nuevo y, si sigue, muestre esto a su dueño."
            ),
        ),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::oauth::{Setup, Zone};

    #[test]
    fn a_refusal_shows_no_token_even_as_its_code() {
        let login = json!({
            "server": "https://a.test", "resource": "", "issuer": "", "zone": "public", "scopes": [],
            "token_endpoint": "https://b.test", "grant": "client_credentials", "tokens": Tokens::default(),
            "client": {"id": "c", "proof": "none", "is_registered": true},
        });
        let setup = Setup::for_survey(Default::default(), Default::default());
        setup.hide("Zq81xKv4Tn7wHw62");
        let body = br#"{"error": "bad Zq81xKv4Tn7wHw62"}"#;
        let reply = Reply::new(http::StatusCode::BAD_REQUEST, Default::default(), body, None);
        let failure = refused(&Web::new(&setup, Zone::Public), &serde_json::from_value(login).unwrap(), &reply);
        assert_eq!(failure.problem, "the authorization server refused: bad [REDACTED]");
    }
}
