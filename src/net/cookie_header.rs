//! Takes the `Cookie` header apart and puts it together. A request may have only one (RFC 6265, 5.4).

use http::header::COOKIE;
use http::{HeaderMap, HeaderValue};

/// A cookie as `name=value`, which need not be UTF-8.
pub type Pair = Vec<u8>;

pub fn pairs(headers: &HeaderMap) -> Vec<Pair> {
    let pairs = headers.get_all(COOKIE).iter().flat_map(|header| header.as_bytes().split(|byte| *byte == b';'));
    pairs.map(|pair| pair.trim_ascii().to_vec()).filter(|pair| !pair.is_empty()).collect()
}

/// The cookies whose names are not in `taken`.
pub fn except(mut cookies: Vec<Pair>, taken: &[Pair]) -> Vec<Pair> {
    cookies.retain(|cookie| !taken.iter().any(|other| name(other) == name(cookie)));
    cookies
}

/// `None` if there are no cookies.
pub fn joined(first: &[Pair], then: &[Pair]) -> Option<HeaderValue> {
    if first.is_empty() && then.is_empty() {
        return None;
    }
    let mut header = HeaderValue::from_bytes(&[first, then].concat().join(&b"; "[..])).ok()?;
    header.set_sensitive(true);
    (!header.is_empty()).then_some(header)
}

fn name(pair: &[u8]) -> &[u8] {
    pair.split(|byte| *byte == b'=').next().unwrap_or_default()
}
