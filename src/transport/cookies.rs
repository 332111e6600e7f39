//! The cookies of one link. A load balancer sets one to lead a client back to the backend that knows its session.

use std::cmp::Reverse;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use cookie_store::CookieStore;
use http::header::{COOKIE, SET_COOKIE};
use http::{HeaderMap, HeaderValue};
use url::{Origin, Url};

use super::Tap;
use crate::net::cookie_header::{self, Pair};
use crate::sys::lock;

/// RFC 6265, 6.1, asks a client to keep at least 50 cookies of 4096 bytes.
const MOST_COOKIES: usize = 100;
const LONGEST_COOKIE: usize = 8 << 10;

tokio::task_local! {
    static SENDING: RequestCookies;
}

/// It lives in memory, and serves one origin. That is stricter than a browser, which ignores the port.
pub struct CookieJar {
    origin: Origin,
    /// The user's own cookies, which a server cannot replace.
    reserved: Vec<Pair>,
    store: Mutex<CookieStore>,
    tap: Tap,
}

/// A jar, and the cookies that one request had before the jar added its own.
pub struct RequestCookies {
    jar: Arc<CookieJar>,
    given: Vec<Pair>,
}

/// Leads reqwest to the jar of the request that it is sending.
///
/// Only reqwest sees the redirects, which may set cookies and need others. It takes one store for each HTTP client,
/// but links share a client, and must not share cookies.
pub struct JarOfRequest;

impl CookieJar {
    /// `headers` are the user's own for `url`.
    pub fn new(url: &Url, headers: &HeaderMap, tap: &Tap) -> Arc<Self> {
        let reserved = cookie_header::pairs(headers);
        Arc::new(Self { origin: url.origin(), reserved, store: Mutex::default(), tap: tap.clone() })
    }

    /// Adds the cookies for `url` to any that the headers have.
    pub fn add_to(self: &Arc<Self>, headers: &mut HeaderMap, url: &Url) -> RequestCookies {
        let cookies = RequestCookies { jar: self.clone(), given: cookie_header::pairs(headers) };
        if let Some(header) = cookies.header_for(url) {
            headers.insert(COOKIE, header);
        }
        cookies
    }

    /// Those with longer paths come first (RFC 6265, 5.4).
    fn pairs_for(&self, url: &Url) -> Vec<Pair> {
        let store = lock(&self.store);
        if store.iter_any().next().is_none() || url.origin() != self.origin {
            return Vec::new();
        }
        let mut cookies = store.matches(url);
        cookies.sort_by_key(|cookie| Reverse(cookie.path.len()));
        let pairs = cookies.iter().map(|cookie| format!("{}={}", cookie.name(), cookie.value()).into_bytes());
        cookie_header::except(pairs.collect(), &self.reserved)
    }

    fn keep(&self, set_cookie: &HeaderValue, url: &Url) {
        let Ok(set_cookie) = str::from_utf8(set_cookie.as_bytes()) else { return };
        // The head of a redirect is never recorded, and without a transcript no head is.
        self.tap.remember_header(SET_COOKIE.as_str(), set_cookie);
        if url.origin() != self.origin || set_cookie.len() > LONGEST_COOKIE {
            return;
        }
        let mut store = lock(&self.store);
        // Like a browser, we ignore a cookie that is malformed or names another domain.
        let _ = store.parse(set_cookie, url);
        if store.iter_any().count() > MOST_COOKIES {
            let kept = store.iter_unexpired().take(MOST_COOKIES).cloned().map(Ok::<_, Infallible>);
            let Ok(smaller) = CookieStore::from_cookies(kept, false);
            *store = smaller;
        }
    }
}

impl RequestCookies {
    /// Sends the request, and keeps the cookies of its reply and of each redirect on the way.
    pub async fn send(self, builder: reqwest::RequestBuilder) -> reqwest::Result<reqwest::Response> {
        let (client, request) = builder.build_split();
        let mut request = request?;
        // reqwest asks for cookies only if the request has none.
        request.headers_mut().remove(COOKIE);
        SENDING.scope(self, async { client.execute(request).await }).await
    }

    /// For a reply that did not come through [`Self::send`].
    pub fn keep_from(&self, reply: &HeaderMap, url: &Url) {
        for set_cookie in reply.get_all(SET_COOKIE) {
            self.jar.keep(set_cookie, url);
        }
    }

    fn header_for(&self, url: &Url) -> Option<HeaderValue> {
        cookie_header::joined(&self.given, &self.jar.pairs_for(url))
    }
}

impl reqwest::cookie::CookieStore for JarOfRequest {
    fn set_cookies(&self, headers: &mut dyn Iterator<Item = &HeaderValue>, url: &Url) {
        for header in headers {
            let _ = SENDING.try_with(|sending| sending.jar.keep(header, url));
        }
    }

    fn cookies(&self, url: &Url) -> Option<HeaderValue> {
        SENDING.try_with(|sending| sending.header_for(url)).ok()?
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transcript::TransportKind;
    use crate::transport::Recorder;

    fn jar_with(url: &str, cookies: &[&str]) -> Arc<CookieJar> {
        let tap = Recorder::new(Arc::default()).open("rooms", TransportKind::Http, url);
        let url = url.parse().unwrap();
        let jar = CookieJar::new(&url, &HeaderMap::new(), &tap);
        for cookie in cookies {
            jar.keep(&cookie.parse().unwrap(), &url);
        }
        jar
    }

    fn sent(jar: &CookieJar, url: &str) -> Vec<String> {
        jar.pairs_for(&url.parse().unwrap()).into_iter().map(|pair| String::from_utf8(pair).unwrap()).collect()
    }

    #[test]
    fn another_origin_neither_gets_nor_sets_a_cookie() {
        let jar = jar_with("https://a.test/mcp", &["route=1; Domain=a.test"]);
        for other in ["http://a.test/mcp", "https://a.test:8443/mcp", "https://b.a.test/mcp"] {
            jar.keep(&"route=2; Domain=a.test".parse().unwrap(), &other.parse().unwrap());
            assert_eq!(sent(&jar, other), [""; 0]);
        }
        assert_eq!(sent(&jar, "https://a.test/mcp"), ["route=1"]);
    }

    #[test]
    fn a_secure_cookie_needs_tls() {
        assert_eq!(sent(&jar_with("http://a.test/", &["a=1; Secure", "b=2"]), "http://a.test/"), ["b=2"]);
        assert_eq!(sent(&jar_with("https://a.test/", &["a=1; Secure"]), "https://a.test/"), ["a=1"]);
    }

    #[test]
    fn a_full_jar_takes_no_new_cookie_but_renews_its_own() {
        let mut cookies = vec![format!("long={}", "x".repeat(LONGEST_COOKIE))];
        cookies.extend((0..2 * MOST_COOKIES).map(|number| format!("c{number}=old")));
        cookies.push("c0=new".into());
        let jar = jar_with("http://a.test/", &cookies.iter().map(String::as_str).collect::<Vec<_>>());
        let sent = sent(&jar, "http://a.test/");
        assert_eq!((sent.len(), &*sent[0]), (MOST_COOKIES, "c0=new"));
    }
}
