//! The grammars that MCP borrows: URIs, URI templates and media types.
//!
//! `url::Url` repairs what it reads, so it cannot say whether a URI was right as sent.

use std::net::Ipv6Addr;

/// The scheme of a URI, if it begins with a well-formed one.
pub fn scheme(uri: &str) -> Option<&str> {
    let (scheme, _) = uri.split_once(':')?;
    let legal = scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    (legal && scheme.starts_with(|c: char| c.is_ascii_alphabetic())).then_some(scheme)
}

/// Checks a URI against RFC 3986, and says what is wrong with it.
pub fn uri(uri: &str) -> Result<(), String> {
    let rest = &uri[scheme(uri).ok_or("it does not begin with a scheme")?.len() + 1..];
    let (rest, fragment) = rest.split_once('#').unwrap_or((rest, ""));
    let mut path_and_query = rest;
    if let Some(rest) = rest.strip_prefix("//") {
        let authority;
        (authority, path_and_query) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (user, address) = authority.split_once('@').unwrap_or(("", authority));
        component(user, ":")?;
        let port = match address.strip_prefix('[').and_then(|literal| literal.split_once(']')) {
            Some((host, port)) if host.parse::<Ipv6Addr>().is_ok() || host.starts_with(['v', 'V']) => port,
            _ => {
                let (host, port) = address.split_at(address.find(':').unwrap_or(address.len()));
                component(host, "")?;
                port
            }
        };
        if !port.is_empty() && !port.strip_prefix(':').is_some_and(|port| port.bytes().all(|b| b.is_ascii_digit())) {
            return Err("what follows the colon after the host is not a port number".into());
        }
    }
    component(path_and_query, ":@/?")?;
    component(fragment, ":@/?")
}

/// Checks a URI template against RFC 6570, and says what is wrong with it.
pub fn template(template: &str) -> Result<(), String> {
    let mut rest = template;
    loop {
        let (literal, opened) = rest.split_once('{').map_or((rest, None), |(literal, rest)| (literal, Some(rest)));
        // An erratum to the RFC allows the apostrophe, which `component` does too.
        component(&literal.replace(|c: char| !c.is_ascii() && !c.is_control(), "-"), ":/?#[]@")?;
        let Some(opened) = opened else { return Ok(()) };
        let (expression, after) = opened.split_once('}').ok_or("a { is never closed")?;
        let variables = expression.strip_prefix(['+', '#', '.', '/', ';', '?', '&']).unwrap_or(expression);
        if !variables.split(',').all(is_variable) {
            return Err(format!("{{{}}} is not an expression", crate::sys::text::excerpt(expression, 40)));
        }
        rest = after;
    }
}

/// Whether it has the form `type/subtype`, with or without parameters.
pub fn is_media_type(text: &str) -> bool {
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "!#$&-^_.+".contains(c))
    };
    let essence = text.split(';').next().unwrap_or_default().trim();
    essence.split_once('/').is_some_and(|(kind, subtype)| is_name(kind) && is_name(subtype))
}

fn is_variable(text: &str) -> bool {
    let is_length = |digits: &str| matches!(digits.parse(), Ok(1..=9999_u16)) && !digits.starts_with(['0', '+']);
    let name = match text.split_once(':') {
        Some((name, length)) if is_length(length) => name,
        _ => text.strip_suffix('*').unwrap_or(text),
    };
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_%".contains(c));
    name.split('.').all(is_word) && component(name, "").is_ok()
}

fn component(text: &str, also: &str) -> Result<(), String> {
    let mut characters = text.chars();
    while let Some(c) = characters.next() {
        if c == '%' && characters.by_ref().take(2).filter(char::is_ascii_hexdigit).count() < 2 {
            return Err("a % is not followed by two hexadecimal digits".into());
        }
        if !(c.is_ascii_alphanumeric() || "%-._~!$&'()*+,;=".contains(c) || also.contains(c)) {
            return Err(format!("{c:?} must be percent-encoded"));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uris_follow_rfc_3986() {
        for good in ["a:", "urn:a:b", "file:///C:/a%20b", "db://ana:x@[::1]:5/t?q=/?#f/", "note://", "x-y+z.1://a_b:"] {
            assert_eq!(uri(good), Ok(()), "{good}");
        }
        for bad in
            ["", "a/b", "my_app://a", "1a:b", "a://b c", "a://año", "a:100%", "a://b:c/d", "a:b#c#d", "a:/{b}", "a:[b]"]
        {
            assert!(uri(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn templates_follow_rfc_6570() {
        for good in ["", "a://{b}/año{/c*}{?d,e.f:30}", "file:///{+path}", "a:{%41}"] {
            assert_eq!(template(good), Ok(()), "{good}");
        }
        for bad in ["a:{b", "a:b}", "a:{}", "a:{b c}", "a:{b-c}", "a:{{b}}", "a:{b:path}", "a:{b:0}", "a:<b>", "a:{b?}"]
        {
            assert!(template(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_media_type_has_two_names() {
        assert!(["image/svg+xml", "audio/L16; rate=8000"].into_iter().all(is_media_type));
        assert!(!["", "png", "image/", "image/*", "a/b/c"].into_iter().any(is_media_type));
    }
}
