//! Who may use the endpoint.

use std::net::IpAddr;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::digest::{Digest, SHA256, digest};
use http::header::{self, HeaderValue};
use http::request::Parts;
use http::{HeaderMap, StatusCode};
use url::Url;

/// A request that is turned down before any message in it is read.
pub struct Refusal(pub StatusCode, pub String);

/// The default asks for no token, and admits no site but this machine's own.
#[derive(Clone, Default)]
pub struct Access {
    /// Digests have one length, so that comparing them does not tell the token's.
    token: Option<Digest>,
    hosts: Vec<String>,
    origins: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum AccessError {
    #[error("`{0}` is not a host name; give one such as rooms.example.com")]
    NotHost(String),
    #[error("`{0}` is not an origin; give one such as https://app.example.com or http://localhost:6274")]
    NotOrigin(String),
}

impl Access {
    pub fn require_token(&mut self, token: &str) {
        self.token = Some(digest(&SHA256, token.as_bytes()));
    }

    /// Admits a name of this server, as `Host` and as the host of an `Origin`, on any port.
    pub fn allow_host(&mut self, host: &str) -> Result<(), AccessError> {
        let url = if host.contains("://") { web_url(host) } else { web_url(&format!("http://{host}")) };
        let name = url.as_ref().and_then(Url::host_str).ok_or_else(|| AccessError::NotHost(host.to_owned()))?;
        self.hosts.push(name.to_owned());
        Ok(())
    }

    /// Admits the pages of another site, and lets them read the replies.
    pub fn allow_origin(&mut self, origin: &str) -> Result<(), AccessError> {
        let url = web_url(origin).ok_or_else(|| AccessError::NotOrigin(origin.to_owned()))?;
        self.origins.push(url.origin().ascii_serialization());
        Ok(())
    }

    pub(super) fn listed_origin<'a>(&self, headers: &'a HeaderMap) -> Option<&'a HeaderValue> {
        headers.get(header::ORIGIN).filter(|origin| self.origins.iter().any(|listed| *origin == listed))
    }

    /// Keeps web pages out, those that rebind their own name to a loopback address too.
    pub(super) fn check_site(&self, head: &Parts, on_loopback: bool) -> Result<(), Refusal> {
        let is_ours = |host: &str| {
            (on_loopback && is_loopback_name(host)) || self.hosts.iter().any(|ours| ours.eq_ignore_ascii_case(host))
        };
        for origin in head.headers.get_all(header::ORIGIN) {
            let url = origin.to_str().ok().and_then(web_url);
            let is_listed = self.origins.iter().any(|listed| origin == listed);
            if !is_listed && !url.as_ref().and_then(Url::host_str).is_some_and(is_ours) {
                return Err(Refusal(StatusCode::FORBIDDEN, "This Origin is not allowed".into()));
            }
        }
        let named = head.headers.get_all(header::HOST).iter().map(|host| without_port(host.to_str().unwrap_or("")));
        if on_loopback && !named.chain(head.uri.host()).all(is_ours) {
            return Err(Refusal(StatusCode::FORBIDDEN, "This Host is not allowed".into()));
        }
        Ok(())
    }

    pub(super) fn check_token(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let Some(expected) = &self.token else { return Ok(()) };
        let credentials = headers.get(header::AUTHORIZATION).and_then(|value| value.as_bytes().split_at_checked(7));
        let refusal = |reason: &str| Refusal(StatusCode::UNAUTHORIZED, reason.into());
        let Some((_, token)) = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"bearer ")) else {
            return Err(refusal("This server needs its token in the Authorization header"));
        };
        let given = digest(&SHA256, token.trim_ascii());
        verify_slices_are_equal(given.as_ref(), expected.as_ref()).map_err(|_| refusal("The bearer token is wrong"))
    }
}

/// There are no wildcards, so a star is refused rather than left to match nothing.
fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && !text.contains('*'))
}

fn without_port(authority: &str) -> &str {
    match authority.rsplit_once(':') {
        Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => host,
        _ => authority,
    }
}

fn is_loopback_name(host: &str) -> bool {
    let address = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
    host.eq_ignore_ascii_case("localhost") || address.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(access: &Access, on_loopback: bool, name: &str, value: &str) -> bool {
        let (head, ()) = http::Request::builder().header(name, value).body(()).unwrap().into_parts();
        access.check_site(&head, on_loopback).is_ok() && access.check_token(&head.headers).is_ok()
    }

    #[test]
    fn on_loopback_only_this_machine_is_admitted() {
        let access = Access::default();
        for host in ["localhost", "LOCALHOST:8000", "127.0.0.1:1", "[::1]", "[::1]:8000"] {
            assert!(admits(&access, true, "host", host), "{host}");
            assert!(admits(&access, true, "origin", &format!("http://{host}")), "{host}");
        }
        for host in ["evil.example", "localhost.evil.example", "127.0.0.1.evil.example:80", "localhost@evil.example"] {
            assert!(!admits(&access, true, "host", host), "{host}");
            assert!(!admits(&access, true, "origin", &format!("http://{host}")), "{host}");
        }
        assert!(!admits(&access, true, "origin", "null"));
    }

    #[test]
    fn beyond_loopback_any_host_but_only_known_origins_are_admitted() {
        let mut access = Access::default();
        access.allow_host("Rooms.example").unwrap();
        access.allow_origin("https://app.example:443/").unwrap();
        assert!(admits(&access, false, "host", "custom.example"));
        assert!(admits(&access, true, "host", "rooms.example:8443"));
        assert!(admits(&access, false, "origin", "https://rooms.example"));
        assert!(admits(&access, false, "origin", "https://app.example"));
        assert!(!admits(&access, false, "origin", "http://app.example"));
        assert!(!admits(&access, false, "origin", "http://localhost"));
        assert!(access.allow_origin("app.example").is_err() && access.allow_host("*.example").is_err());
    }

    #[test]
    fn the_token_must_match_whole() {
        let mut access = Access::default();
        access.require_token("a+b/c=");
        assert!(admits(&access, true, "authorization", "bearer a+b/c="));
        for wrong in ["Bearer a+b/c", "Bearer a+b/c==", "Bearer ", "Basic  a+b/c=", "a+b/c="] {
            assert!(!admits(&access, true, "authorization", wrong), "{wrong}");
        }
    }
}
