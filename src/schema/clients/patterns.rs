//! Regular expressions that JavaScript or Python refuses.

use std::sync::LazyLock;

use jsonschema::Validator;
use serde_json::json;

use crate::transcript::marker::REDACTED;

const MOST_BYTES: usize = 10_000;
/// The punctuation that a backslash may precede anywhere under the `u` flag.
const SYNTAX_CHARACTERS: &str = r"^$\.*+?()[]{}|/";

/// One character of a pattern.
struct Token<'a> {
    character: char,
    is_escaped: bool,
    in_class: bool,
    /// The text after it.
    rest: &'a str,
}

/// Why JavaScript refuses it under the `u` flag, which Ajv sets.
pub fn javascript_problem(pattern: &str) -> Option<String> {
    static GRAMMAR: LazyLock<Validator> = LazyLock::new(|| {
        let options = jsonschema::options().offline().should_validate_formats(true);
        options.build(&json!({"format": "regex"})).expect("a valid schema")
    });
    if !can_be_judged(pattern) {
        return None;
    }
    if !GRAMMAR.is_valid(&pattern.into()) {
        return Some("is not a JavaScript regular expression under the u flag".into());
    }
    // The validator's grammar forgives these escapes, as JavaScript does without the flag.
    let is_needless = |token: &Token<'_>| {
        let may_be_escaped = token.character.is_ascii_alphanumeric()
            || SYNTAX_CHARACTERS.contains(token.character)
            || (token.character == '-' && token.in_class);
        token.is_escaped && !may_be_escaped
    };
    let token = tokens(pattern).into_iter().find(is_needless)?;
    Some(format!("has the escape \\{}, which JavaScript refuses under the u flag", token.character))
}

/// What it uses that JavaScript has and Python's `re` lacks.
pub fn python_problem(pattern: &str) -> Option<&'static str> {
    // In Python, a `]` that opens a class does not close it.
    if !can_be_judged(pattern) || pattern.contains("[]") || pattern.contains("[^]") {
        return None;
    }
    tokens(pattern).into_iter().find_map(|token| match token.character {
        'p' | 'P' if token.is_escaped => Some(r"a Unicode property, \p{…}"),
        'u' if token.is_escaped && token.rest.starts_with('{') => Some(r"a code point in braces, \u{…}"),
        '(' if !token.is_escaped && !token.in_class && names_group(token.rest) => Some("a named group, (?<…>)"),
        _ => None,
    })
}

fn can_be_judged(pattern: &str) -> bool {
    pattern.len() <= MOST_BYTES && !pattern.contains(REDACTED)
}

fn names_group(after_bracket: &str) -> bool {
    after_bracket.strip_prefix("?<").is_some_and(|name| !name.starts_with(['=', '!']))
}

fn tokens(pattern: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let (mut is_escaped, mut in_class) = (false, false);
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        tokens.push(Token { character, is_escaped, in_class, rest: characters.as_str() });
        match character {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = true,
            '[' => in_class = true,
            ']' => in_class = false,
            _ => {}
        }
    }
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn javascript_refuses_needless_escapes_and_other_engines_syntax() {
        for bad in [r"^a\_b$", r"\d\-\d", r"[\@]", r"a\ b", "(?i)a", "(?P<a>b)", r"\Aa\z", r"[\w-.]", "a{", "a]"] {
            assert!(javascript_problem(bad).is_some(), "{bad}");
        }
        for good in [r"[a\-z]", r"\/\.\\_", r"^\p{L}+$", "(?<a>b)(?<!c)", r"\u{1F600}", "[^]", "\\_[REDACTED]"] {
            assert_eq!(javascript_problem(good), None, "{good}");
        }
    }

    #[test]
    fn python_lacks_properties_and_javascripts_named_groups() {
        for bad in [r"^\p{L}$", r"[\P{N}]", "(?<year>a)", r"\u{1F600}"] {
            assert!(python_problem(bad).is_some(), "{bad}");
        }
        for good in [r"\\p{2}", "(?<=a)(?<!b)", "[(?<a>]", r"\(?<a>", "(?P<a>b)", r"\u00e9", "[](?<a>]"] {
            assert_eq!(python_problem(good), None, "{good}");
        }
    }

    #[test]
    fn deep_groups_do_not_exhaust_the_stack() {
        let depth = MOST_BYTES / 2;
        assert_eq!(javascript_problem(&("(".repeat(depth) + &")".repeat(depth))), None);
    }
}
