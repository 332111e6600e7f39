//! The two URLs of a request, and how an address in its reply is made to lead through the proxy.

use http::{HeaderMap, header};
use url::{Position, Url};

/// On the proxy it leads to the URL that the user gave, whatever its path.
pub const USUAL_PATH: &str = "/mcp";

#[derive(Clone)]
pub struct Route {
    /// As the client asked for it.
    pub ours: Url,
    /// As the server is asked for it.
    pub theirs: Url,
    /// That is where it serves MCP, or its root.
    pub is_endpoint: bool,
}

/// A URL that the server has named.
pub struct Address {
    /// The same path and query on the proxy.
    pub ours: Url,
    /// Its origin, if that is not the server's.
    pub other_origin: Option<String>,
    /// As it is written, it would lead the client elsewhere.
    pub needs_rewriting: bool,
}

impl Route {
    /// Where a reply points, if that is on the server itself.
    pub fn location(&self, reply: &HeaderMap) -> Option<Address> {
        self.resolve(reply.get(header::LOCATION)?.to_str().ok()?).filter(|address| address.other_origin.is_none())
    }

    /// `None` if `written` is no reference to an HTTP URL.
    pub fn resolve(&self, written: &str) -> Option<Address> {
        let named = self.theirs.join(written).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        let origin = &self.ours[..Position::BeforePath];
        let ours = Url::parse(&format!("{origin}{}", &named[Position::BeforePath..])).ok()?;
        Some(Address {
            other_origin: (named.origin() != self.theirs.origin()).then(|| named.origin().ascii_serialization()),
            needs_rewriting: self.ours.join(written).ok().as_ref() != Some(&ours),
            ours,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_an_address_leads_to_the_proxy() {
        let url = |text| Url::parse(text).unwrap();
        let route = Route {
            ours: url("http://localhost:9/mcp"),
            theirs: url("https://a.test/v1/sse?key=k"),
            is_endpoint: true,
        };
        for (written, path, is_foreign, needs_rewriting) in [
            ("/v1/messages?s=1", "/v1/messages?s=1", false, false),
            ("messages?s=1", "/v1/messages?s=1", false, true),
            ("?s=1", "/v1/sse?s=1", false, true),
            ("https://A.test:443/m", "/m", false, true),
            ("//a.test/m", "/m", false, true),
            ("http://a.test/m", "/m", true, true),
            ("https://user:word@b.test//m", "//m", true, true),
        ] {
            let address = route.resolve(written).unwrap();
            assert_eq!(address.ours.as_str(), format!("http://localhost:9{path}"));
            assert_eq!((address.other_origin.is_some(), address.needs_rewriting), (is_foreign, needs_rewriting));
        }
        assert!(route.resolve("ws://a.test/m").is_none());
    }
}
