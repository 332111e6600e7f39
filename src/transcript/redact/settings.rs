//! Finds the credentials in what a server is reached with: a command's words, a URL's path, and headers.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use percent_encoding::percent_decode_str;

use super::names::{Names, Place, Suspicion};
use super::randomness::{is_uuid, looks_random};
use super::values::{is_digits, secret_part};
use crate::mcp::headers::PARAM_PREFIX;

/// A shorter segment of a path is a name, however odd.
const SHORTEST_KEY_IN_PATH: usize = 16;
/// A shorter value of a cookie, such as `node1`, is hidden only in its header.
const SHORTEST_COOKIE: usize = 8;
/// What has a value in `Set-Cookie` and is no cookie.
const COOKIE_ATTRIBUTES: [&str; 5] = ["domain", "expires", "max-age", "path", "samesite"];

/// Each word of a command, after the word before it.
pub fn with_previous(words: &[String]) -> impl Iterator<Item = (&str, &str)> {
    std::iter::once("").chain(words.iter().map(String::as_str)).tuple_windows()
}

/// The secret in a word of a command. The shell has already said where the word ends, so it may hold spaces.
pub fn in_word(names: &Names, previous: &str, word: &str) -> Option<Range<usize>> {
    let announced = match previous {
        _ if word.starts_with("--") => Suspicion::None,
        _ if previous.starts_with('-') && !previous.contains('=') => names.judge(previous, Place::Setting),
        _ if previous.ends_with("Bearer") => Suspicion::Sure,
        _ => Suspicion::None,
    };
    if let Some(secret) = secret_part(word, announced) {
        return Some(secret);
    }
    if let ("-u" | "--user", Some((user, password))) = (previous, word.split_once(':'))
        && !is_digits(password)
    {
        return secret_part(password, Suspicion::Sure).map(|_| user.len() + 1..word.len());
    }
    // `NAME=value` or `Name: value`, perhaps after `--option=`.
    let mut start = 0;
    for _ in 0..2 {
        let (name, rest) = word[start..].split_once(['=', ':'])?;
        if name.contains([' ', '"', '?', '/']) || rest.starts_with("//") {
            return None;
        }
        start = word.len() - rest.trim_start().len();
        if let Some(secret) = secret_part(&word[start..], names.judge(name, Place::Setting)) {
            return Some(start + secret.start..start + secret.end);
        }
    }
    None
}

/// The segments of a server's own URL that look random. Some services put the user's key there.
pub fn in_path(url: &str) -> Vec<Range<usize>> {
    let before_query = url.split(['?', '#']).next().unwrap_or_default();
    let (mut places, mut start) = (Vec::new(), 0);
    for segment in before_query.split('/') {
        let is_host = before_query[..start].ends_with("://");
        if !is_host && segment.len() >= SHORTEST_KEY_IN_PATH && (looks_random(segment) || is_uuid(segment)) {
            places.push(start..start + segment.len());
        }
        start += segment.len() + 1;
    }
    places
}

pub fn judge_header(names: &Names, header: &str) -> Suspicion {
    match header.split_at_checked(PARAM_PREFIX.len()) {
        // It mirrors an argument, and is judged as that would be.
        Some((prefix, argument)) if prefix.eq_ignore_ascii_case(PARAM_PREFIX) => names.judge(argument, Place::Member),
        _ if header.to_ascii_lowercase().ends_with("cookie") => Suspicion::Sure,
        _ => names.judge(header, Place::Setting),
    }
}

/// The secrets that a header's credential is made of: the password in `Basic`, and the values of cookies.
pub fn parts_of(value: &str) -> Vec<Vec<u8>> {
    if let Some((scheme, encoded)) = value.split_once(' ')
        && scheme.eq_ignore_ascii_case("basic")
    {
        let login = BASE64_STANDARD.decode(encoded).unwrap_or_default();
        return login.splitn(2, |byte| *byte == b':').skip(1).map(<[u8]>::to_vec).collect();
    }
    let mut parts = Vec::new();
    for (name, cookie) in value.split([';', ',']).filter_map(|pair| pair.split_once('=')) {
        let is_attribute = COOKIE_ATTRIBUTES.iter().any(|attribute| name.trim().eq_ignore_ascii_case(attribute));
        let cookie = cookie.trim().trim_matches('"');
        if !is_attribute && is_distinctive(cookie) {
            // A server's framework decodes a cookie before the server can repeat it.
            parts.extend([cookie.as_bytes().to_vec(), percent_decode_str(cookie).collect()]);
        }
    }
    parts.dedup();
    parts
}

/// Whether a cookie's value is unlikely to stand in a message for another reason, as `dark` or a date would.
fn is_distinctive(cookie: &str) -> bool {
    let is_mixed = cookie.contains(char::is_alphabetic) && cookie.contains(char::is_numeric);
    looks_random(cookie) || is_uuid(cookie) || (is_mixed && cookie.len() >= SHORTEST_COOKIE)
}
