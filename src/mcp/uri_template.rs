//! Fills in the template of a resource's URI.

use percent_encoding::percent_encode_byte;

/// A variable of a template.
#[derive(Clone, Copy)]
pub struct Variable<'a> {
    pub name: &'a str,
    /// It is a parameter of the query, so the URI makes sense without it.
    pub is_optional: bool,
}

/// RFC 6570, for variables that each have one text or none. `None` if a brace is never closed.
pub fn expand<'a>(template: &'a str, mut value: impl FnMut(Variable<'a>) -> Option<String>) -> Option<String> {
    let mut pieces = template.split('{');
    let mut uri = pieces.next()?.to_owned();
    for piece in pieces {
        let (expression, literal) = piece.split_once('}')?;
        let variables = expression.trim_start_matches(['+', '#', '.', '/', ';', '?', '&']);
        let operator = &expression[..expression.len() - variables.len()];
        let is_optional = matches!(operator, "?" | "&");
        let names = variables.split(',').filter_map(|variable| variable.split([':', '*']).next());
        let filled = names.filter_map(|name| Some((name, value(Variable { name, is_optional })?)));
        for (number, (name, text)) in filled.enumerate() {
            uri += match (operator, number) {
                ("+", 0) => "",
                (_, 0) | ("." | "/" | ";" | "&", _) => operator,
                ("?", _) => "&",
                _ => ",",
            };
            if matches!(operator, ";" | "?" | "&") {
                uri += &format!("{name}=");
            }
            let kept: &[u8] = if matches!(operator, "+" | "#") { b"-._~:/?#[]@!$&'()*+,;=" } else { b"-._~" };
            for byte in text.bytes() {
                if byte.is_ascii_alphanumeric() || kept.contains(&byte) {
                    uri.push(byte.into());
                } else {
                    uri += percent_encode_byte(byte);
                }
            }
        }
        uri += literal;
    }
    Some(uri)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn templates_are_filled_in_as_their_operators_say() {
        let filled = |template| expand(template, |Variable { name, .. }| (name != "x").then(|| format!("{name}/ñ")));
        assert_eq!(filled("a://{b}/{+c}{?x,d,e*}").unwrap(), "a://b%2F%C3%B1/c/%C3%B1?d=d%2F%C3%B1&e=e%2F%C3%B1");
        assert_eq!(filled("a://b{?x}").unwrap(), "a://b");
        assert_eq!(filled("a://{b"), None);
    }
}
