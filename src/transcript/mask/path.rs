//! A JSONPath that the user wrote.

use serde_json_path::JsonPath;

/// The parser's time doubles with each filter inside another, and it recurses with no limit.
const DEEPEST: usize = 10;
/// Each multiplies what is found by the depth of the answer.
const MOST_DESCENTS: usize = 3;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PathError {
    #[error(
        "this is not a JSONPath such as $.result.content[0].text; it begins with `$`, \
         and a name with a `-`, `/` or space goes in ['brackets']"
    )]
    Malformed,
    #[error("a JSONPath may have up to {DEEPEST} brackets inside one another, and `..` up to {MOST_DESCENTS} times")]
    TooComplex,
}

pub fn parse_path(text: &str) -> Result<JsonPath, PathError> {
    let (mut depth, mut descents, mut quote) = (0_usize, 0, None);
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some(_), '\\') => drop(characters.next()),
            (Some(open), _) if character == open => quote = None,
            (None, '\'' | '"') => quote = Some(character),
            (None, '[' | '(') => depth += 1,
            (None, ']' | ')') => depth = depth.saturating_sub(1),
            (None, '.') if characters.next_if_eq(&'.').is_some() => descents += 1,
            _ => {}
        }
        if depth > DEEPEST || descents > MOST_DESCENTS {
            return Err(PathError::TooComplex);
        }
    }
    JsonPath::parse(text).or(Err(PathError::Malformed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_would_take_for_ever_is_refused() {
        let filters = |depth| format!("${}.a{}", "[?@".repeat(depth), "]".repeat(depth));
        for path in [filters(DEEPEST), "$..a..b..c".into(), format!(r"$['\'{}']", "([..".repeat(20))] {
            assert!(parse_path(&path).is_ok(), "{path}");
        }
        for path in [filters(40), format!("$[?{}", "(".repeat(100_000)), "$..*..*..*..*".into()] {
            assert_eq!(parse_path(&path), Err(PathError::TooComplex));
        }
    }
}
