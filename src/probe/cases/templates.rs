//! Fills each resource template with likely values and with absent ones, and reads both.

use percent_encoding::percent_encode_byte;

use super::completion::suggestions;
use crate::probe::case::*;

pub const CASE: Case = Case::new("resources", |session, context| Box::pin(send(session, context)));

const MOST_TEMPLATES: usize = 25;

async fn send(session: &Session, context: &Context) {
    let offer = context.offer();
    let chosen = sample(session, offer.entries(List::TEMPLATES), MOST_TEMPLATES, "templates");
    join_all(chosen.into_iter().map(|template| read(session, context, template))).await;
}

/// A made-up URI with such a scheme could send the server to some other host.
pub fn is_remote(scheme: &str) -> bool {
    ["http", "https", "ws", "wss", "ftp", "sftp", "ssh", "git", "smb"].contains(&&*scheme.to_ascii_lowercase())
}

async fn read(session: &Session, context: &Context, template: &Value) -> Option<()> {
    let text = template["uriTemplate"].as_str()?;
    let mut names = Vec::new();
    let absent = expand(text, |name| {
        names.push(name);
        ABSENT.into()
    })?;
    let suggested = suggestions(session, json!({"type": "ref/resource", "uri": text}), &names).await;
    let (scheme, _) = text.split_once(':')?;
    if !is_remote(scheme) && !scheme.contains('{') {
        let likely = expand(text, |name| suggested.get(name).and_then(Value::as_str).unwrap_or("1").to_owned())?;
        let likely = context.converse(session, method::RESOURCES_READ, json!({"uri": likely}));
        join!(likely, session.ask(method::RESOURCES_READ, json!({"uri": absent})));
    }
    Some(())
}

/// RFC 6570, for variables that each have one text. `None` if a brace is never closed.
fn expand<'a>(template: &'a str, mut value: impl FnMut(&'a str) -> String) -> Option<String> {
    let mut pieces = template.split('{');
    let mut uri = pieces.next()?.to_owned();
    for piece in pieces {
        let (expression, literal) = piece.split_once('}')?;
        let variables = expression.trim_start_matches(['+', '#', '.', '/', ';', '?', '&']);
        let operator = &expression[..expression.len() - variables.len()];
        for (number, variable) in variables.split(',').enumerate() {
            let name = variable.split([':', '*']).next()?;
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
            for byte in value(name).bytes() {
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
        let filled = |template| expand(template, |name| format!("{name}/ñ"));
        assert_eq!(filled("a://{b}/{+c}{?d,e*}").unwrap(), "a://b%2F%C3%B1/c/%C3%B1?d=d%2F%C3%B1&e=e%2F%C3%B1");
        assert_eq!(filled("a://{b"), None);
    }
}
