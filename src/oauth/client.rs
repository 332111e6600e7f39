//! Who we are to an authorization server: a client that the user names, or one that we register.

use std::path::PathBuf;

use serde_json::{Value, json};
use url::Url;

use super::discovery::{Issuer, Source};
use super::failure::{Failure, Fault};
use super::login::{Client, Proof};
use super::web::{Request, Web};
use super::zone::Zone;
use crate::net::url::is_loopback;
use crate::sys::lang::tell;

const METHODS: &str = "token_endpoint_auth_methods_supported";

/// A client that the user has.
#[derive(Clone)]
pub struct Given {
    pub id: String,
    /// With the name of the variable that held it.
    pub secret: Option<(String, String)>,
    pub key: Option<PathBuf>,
}

impl Given {
    /// The URL of its metadata document, if that is what its id is.
    pub fn document(&self) -> Option<Url> {
        let url = Url::parse(&self.id).ok().filter(|_| self.secret.is_none())?;
        (url.scheme() == "https" && url.path() != "/").then_some(url)
    }

    pub fn into_client(self, issuer: &Issuer) -> Client {
        let (secret, secret_variable) = self.secret.unzip();
        let proof = match (self.key, secret) {
            (Some(key), _) => Proof::PrivateKeyJwt(key),
            (None, Some(secret)) => proof_with(secret, issuer),
            (None, None) => Proof::None,
        };
        Client { id: self.id, proof, is_registered: false, scopes: None, redirect_uri: None, secret_variable }
    }
}

/// The first redirect URI in the user's metadata document that we can listen at. The issuer is the document's judge,
/// so one that we cannot read is no failure.
pub async fn redirect_uri_in(web: &Web<'_>, document: &Url) -> Option<Url> {
    // The user chose this URL, and not the server.
    let reply = Web::new(web.setup, Zone::Loopback).document(document).await.ok()?;
    reply.json["redirect_uris"].as_array()?.iter().filter_map(|uri| uri.as_str()?.parse().ok()).find(is_ours_to_hear)
}

pub fn is_ours_to_hear(redirect_uri: &Url) -> bool {
    redirect_uri.scheme() == "http" && is_loopback(redirect_uri)
}

pub async fn register(
    web: &mut Web<'_>,
    issuer: &Issuer,
    redirect_uri: &Url,
    scopes: &[String],
) -> Result<Client, Failure> {
    let by_hand = tell!(
        "Register a client with its owner, with the redirect URI http://127.0.0.1/callback, and pass --client-id.",
        "Registre un cliente con su dueño, con la URI de redirección http://127.0.0.1/callback, y use --client-id."
    );
    let Some(endpoint) = issuer.endpoint("registration_endpoint") else {
        let problem = tell!(
            "the authorization server registers no client by itself",
            "el servidor de autorización no registra clientes por sí solo"
        );
        let or_document = if issuer.metadata["client_id_metadata_document_supported"] == true {
            tell!(
                " It also takes the https URL of a client metadata document as the id.",
                " También acepta como id la URL https de un documento de metadatos del cliente."
            )
        } else {
            String::new()
        };
        return Err(web.fail(Fault::User, problem, by_hand + &or_document));
    };
    let is_offered = |method: &&str| issuer.lists(METHODS, method) != Some(false);
    // Older releases of the Python SDK cannot find a client by the header alone.
    let method = ["none", "client_secret_post", "client_secret_basic"].into_iter().find(is_offered).unwrap_or("none");
    let mut grants = vec!["authorization_code"];
    grants.extend((issuer.lists("grant_types_supported", "refresh_token") != Some(false)).then_some("refresh_token"));
    let mut wanted = json!({
        "client_name": "mcp-lab",
        "application_type": "native",
        "redirect_uris": [redirect_uri.as_str()],
        "grant_types": grants,
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    });
    if !scopes.is_empty() {
        wanted["scope"] = scopes.join(" ").into();
    }
    let reply = web.send(Request::json(&endpoint, &wanted)).await?;
    if let Some(client) = registered(&reply.json, issuer).filter(|_| reply.status.is_success()) {
        return Ok(Client { redirect_uri: Some(redirect_uri.clone()), ..client });
    }
    if issuer.source == Source::Guess {
        return Err(has_no_oauth(web));
    }
    let problem = tell!("the authorization server did not register us", "el servidor de autorización no nos registró");
    // It may rightly take only the clients that it knows.
    let fault = if matches!(reply.status.as_u16(), 401 | 403) { Fault::Unknown } else { Fault::AuthorizationServer };
    Err(web.fail(fault, problem, by_hand))
}

pub fn has_no_oauth(web: &Web<'_>) -> Failure {
    web.fail(
        Fault::Unknown,
        tell!(
            "the server wants a token, but shows no sign of OAuth",
            "el servidor pide un token, pero no da señales de usar OAuth"
        ),
        tell!(
            "It may take a fixed token, which is no fault. Give that to each command with --bearer-env NAME.",
            "Puede que use un token fijo, lo cual no es una falla. Déselo a cada comando con --bearer-env NOMBRE."
        ),
    )
}

/// The other way to send the secret, if the issuer has both. Only it knows which one a client was given.
pub fn other_proof(proof: &Proof, issuer: &Issuer) -> Option<Proof> {
    let Proof::ClientSecretBasic(secret) = proof else { return None };
    (issuer.lists(METHODS, "client_secret_post") != Some(false)).then(|| Proof::ClientSecretPost(secret.clone()))
}

pub fn registered(reply: &Value, issuer: &Issuer) -> Option<Client> {
    let secret = reply["client_secret"].as_str().filter(|secret| !secret.is_empty()).map(str::to_owned);
    let takes_no_secret = ["client_secret_basic", "client_secret_post"].map(|method| issuer.lists(METHODS, method));
    let proof = match (reply["token_endpoint_auth_method"].as_str(), secret) {
        (Some("none"), _) | (_, None) => Proof::None,
        (Some("client_secret_basic"), Some(secret)) => Proof::ClientSecretBasic(secret),
        (Some("client_secret_post"), Some(secret)) => Proof::ClientSecretPost(secret),
        _ if takes_no_secret == [Some(false); 2] => Proof::None,
        (_, Some(secret)) => proof_with(secret, issuer),
    };
    let scopes = reply["scope"].as_str().map(|scopes| scopes.split_whitespace().map(str::to_owned).collect());
    let id = reply["client_id"].as_str()?.to_owned();
    Some(Client { id, proof, is_registered: true, scopes, redirect_uri: None, secret_variable: None })
}

fn proof_with(secret: String, issuer: &Issuer) -> Proof {
    match issuer.lists(METHODS, "client_secret_basic") {
        Some(false) => Proof::ClientSecretPost(secret),
        _ => Proof::ClientSecretBasic(secret),
    }
}
