//! The target that reads what a login is told. It sends nothing.
//!
//! The input has a line for each of: the challenge, the resource's metadata, the issuer's metadata, the answer to the
//! registration, the query of the callback, the answer with the tokens, and a stored login. `§` stands for a secret.

use http::StatusCode;
use jiff::Timestamp;
use mcp_lab::fuzzing::authorization::*;
use mcp_lab::fuzzing::oauth::*;
use url::Url;

const SECRET: &str = "Zq81xKv4Tn7wHw62";
const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

pub fn oauth(input: &[u8]) {
    let text = String::from_utf8_lossy(input).replace('§', SECRET);
    let mut lines = text.split('\n');
    let [challenge, resource, issuer, client, callback, tokens, file] = [(); 7].map(|()| lines.next().unwrap_or(""));
    let reply = |body: &str| Reply::new(StatusCode::OK, Default::default(), body.as_bytes(), None);
    let setup = Setup::for_survey(Default::default(), Default::default());
    let mut web = Web::new(&setup, Zone::Public);

    read_challenge(challenge);
    read_resource(&reply(resource));
    match from_text(file) {
        Ok(login) => use_login(&login),
        Err(why) => assert!(!why.contains(SECRET), "the error quotes the file"),
    }

    let metadata = reply(issuer).json;
    let name = metadata["issuer"].as_str().unwrap_or_default().to_owned();
    let issuer = Issuer { name, metadata, source: Source::ResourceMetadata };
    read_callback(&mut web, callback, &issuer);
    let Some(client) = registered(&reply(client).json, &issuer) else { return };
    let Ok(token_endpoint) = required_endpoint(&web, &issuer, "token_endpoint") else { return };
    let mut login = Login {
        server: server(),
        resource: server().into(),
        issuer: issuer.name.clone(),
        zone: Zone::Public,
        token_endpoint,
        revocation_endpoint: issuer.endpoint("revocation_endpoint"),
        client,
        grant: Grant::AuthorizationCode,
        scopes: scopes_in(challenge),
        tokens: Tokens::default(),
    };
    if let Ok(page) = page_of(&web, &issuer) {
        let asked = request(&page, &login, &server(), "ours", "verifier");
        let state = asked.query_pairs().filter(|(name, _)| name == "state").last();
        assert!(state.is_some_and(|(_, state)| state == "ours"), "the id or a scope adds a parameter to {asked}");
    }
    read_tokens(&mut Web::new(&setup, Zone::Public), &mut login, &reply(tokens));
}

fn server() -> Url {
    "https://a.test/mcp".parse().expect("it is a URL")
}

/// Whatever stands in quotes is one value, and reads back.
fn read_challenge(challenge: &str) {
    parameter(challenge, "resource_metadata");
    let quoted = challenge.replace('\\', r"\\").replace('"', "\\\"");
    let header = format!(r#"Bearer realm="{quoted}", scope="a b""#);
    assert_eq!(parameter(&header, "realm").as_deref(), Some(challenge));
    assert_eq!(scopes_in(&header), ["a", "b"]);
}

/// A token is for one origin, and metadata is sought only at the origin that it is about.
fn read_resource(reply: &Reply) {
    let resource = reply.json["resource"].as_str().unwrap_or_default();
    let elsewhere = "https://a.test:444/mcp".parse().expect("it is a URL");
    assert!(!(covers(resource, &server()) && covers(resource, &elsewhere)));
    for name in strings(&reply.json["authorization_servers"]).iter().map(String::as_str).chain([resource]) {
        let Some(url) = Url::parse(name).ok().filter(|url| matches!(url.scheme(), "http" | "https")) else { continue };
        assert!(covers(name, &url));
        for place in issuer_metadata_urls(&url).into_iter().chain(resource_metadata_urls(&url)).chain([bare(&url)]) {
            assert_eq!(place.origin(), url.origin());
        }
    }
}

/// No code is taken from another issuer, or beside an error.
fn read_callback(web: &mut Web<'_>, query: &str, issuer: &Issuer) {
    if code_in(web, &Answer::of(query), issuer).is_ok() {
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
            assert!(name != "error" && (name != "iss" || value == issuer.name));
        }
    }
}

fn read_tokens(web: &mut Web<'_>, login: &mut Login, reply: &Reply) {
    web.show_reply(reply);
    match take_tokens(web, login, reply, NOW) {
        Ok(()) => {
            assert!(login.tokens.access.header().is_some());
            use_login(login);
        }
        Err(refusal) => {
            let is_secret = ["access_token", "refresh_token", "id_token"].iter().any(|name| reply.json[name] == SECRET);
            let words = refusal.failure.to_string();
            assert!(!(is_secret && words.contains(SECRET)), "the diagnosis shows a token: {words}");
        }
    }
}

/// What is stored reads back.
fn use_login(login: &Login) {
    login.is_for(&server());
    login.describe_token(&jiff::tz::TimeZone::UTC);
    login.tokens.access.is_due(NOW);
    let file = to_text(login).expect("a login can be written");
    let read = from_text(&file).unwrap_or_else(|why| panic!("{why} in {file}"));
    assert_eq!(to_text(&read).ok(), Some(file));
}
