//! How a protected server points to its metadata.

use itertools::Itertools;
use url::Url;

pub const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

/// A parameter of a `WWW-Authenticate` header, without its quotes.
pub fn parameter(header: &str, name: &str) -> Option<String> {
    let mut rest = header;
    while let Some((before, after)) = rest.split_once('=') {
        let after = after.trim_start();
        let (value, tail) = match after.strip_prefix('"') {
            Some(quoted) => unquote(quoted),
            None => {
                let (token, tail) = after.split_once(',').unwrap_or((after, ""));
                (token.trim().into(), tail)
            }
        };
        if before.trim_end().rsplit([' ', ',']).next().is_some_and(|key| key.eq_ignore_ascii_case(name)) {
            return Some(value);
        }
        rest = tail;
    }
    None
}

/// Where clients look for the metadata, in order.
pub fn well_known(endpoint: &Url) -> Vec<Url> {
    let paths = [format!("{WELL_KNOWN}{}", endpoint.path().trim_end_matches('/')), WELL_KNOWN.to_owned()];
    paths.iter().filter_map(|path| endpoint.join(path).ok()).dedup().collect()
}

fn unquote(text: &str) -> (String, &str) {
    let (mut value, mut characters) = (String::new(), text.chars());
    while let Some(character) = characters.next() {
        match character {
            '"' => break,
            '\\' => value.extend(characters.next()),
            _ => value.push(character),
        }
    }
    (value, characters.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_are_found_among_others_and_not_inside_them() {
        let header = r#"Basic realm="a, scope=\"no\"", Bearer error=invalid_token, Scope = "read write""#;
        assert_eq!(parameter(header, "scope").unwrap(), "read write");
        assert_eq!(parameter(header, "error").unwrap(), "invalid_token");
        assert_eq!(parameter(header, "resource_metadata"), None);
    }
}
