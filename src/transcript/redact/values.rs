//! What a value looks like.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::names::Suspicion;
use super::randomness::{has_extension, is_uuid, looks_random};
use crate::transcript::marker::REDACTED;

/// No well-known credential is shorter.
pub const SHORTEST_WELL_KNOWN: usize = 20;

/// Values under a credential's name that are a setting, or say that there is none.
const NO_SECRET: [&str; 12] =
    ["true", "false", "yes", "no", "null", "none", "undefined", "oauth2", "bearer", "include", "omit", "same-origin"];

/// The credentials that have a form of their own. Whichever group matches is the secret.
static WELL_KNOWN: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"\b(?<if_random>sk-[\w-]{20,})",
        r"\b[Bb]earer (?<if_random_too>[\w.~+/=-]{12,})",
        r"\b(eyJ[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]{16,})",
        r"\b((?:[sr]k_live_|sk_test_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-)[\w-]{20,})",
        r"\b((?:hf|npm)_[[:alnum:]]{30,})",
        // Long Base64 holds this prefix by chance, so it must begin a word.
        r"(?:^|[^\w+/])(AIza[\w-]{35})",
        r"[0-9]{8}:(AA[\w-]{30,})",
        r"(?:hooks\.slack\.com/services/\w+/\w+|/api/webhooks/[0-9]+)/([\w-]{16,})",
        r"PRIVATE KEY-----\s+([[:alnum:]+/=\s]{15,}[[:alnum:]/=])",
    ];
    Regex::new(&format!("(?-u){}", forms.join("|"))).expect("a built-in pattern is valid")
});

/// The part of a value that must be hidden under a name of this suspicion. `Bearer ` is no secret, and helps to debug.
pub fn secret_part(value: &str, suspicion: Suspicion) -> Option<Range<usize>> {
    if suspicion == Suspicion::None {
        return None;
    }
    let start = scheme_length(value);
    let secret = &value[start..];
    let is_secret = match suspicion {
        _ if secret.trim().is_empty() || secret.starts_with(REDACTED) => false,
        Suspicion::Named => true,
        _ if is_stand_in(secret) => false,
        Suspicion::Sure => !is_file_path(secret),
        _ => {
            looks_random(secret)
                || (start > 0 && looks_like_password(secret))
                || (suspicion >= Suspicion::Slight && is_uuid(secret))
                || (suspicion >= Suspicion::Likely && (looks_like_password(secret) || looks_like_cookies(secret)))
                || (suspicion >= Suspicion::Code && secret.len() >= 3 && is_digits(secret))
        }
    };
    is_secret.then_some(start..value.len())
}

/// Whether this could be a credential that has not been recognised.
pub fn could_be_secret(value: &str) -> bool {
    !value.contains(char::is_whitespace) && secret_part(value, Suspicion::Code).is_some()
}

/// The length of a leading `Bearer ` or the like.
pub fn scheme_length(value: &str) -> usize {
    let begins_with = |scheme: &&str| value.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme));
    ["bearer ", "basic ", "token ", "dpop "].into_iter().find(begins_with).map_or(0, str::len)
}

/// The places of the credentials that need no name to be recognised.
pub fn well_known(text: &[u8]) -> Vec<Range<usize>> {
    if text.len() < SHORTEST_WELL_KNOWN || !WELL_KNOWN.is_match(text) {
        return Vec::new();
    }
    let mut places = Vec::new();
    for found in WELL_KNOWN.captures_iter(text) {
        let Some(secret) = found.iter().skip(1).flatten().next() else { continue };
        let could_be_words = found.name("if_random").or(found.name("if_random_too")).is_some();
        if !could_be_words || looks_random(&String::from_utf8_lossy(secret.as_bytes())) {
            places.push(secret.range());
        }
    }
    places
}

/// As `os.getenv("KEY")` or `self.api_key`. Among a call's arguments, a bare `user_password` is code too.
pub fn is_source_code(word: &str, is_argument: bool) -> bool {
    let end = word.find(|c: char| !(c.is_ascii_alphanumeric() || "_.".contains(c))).unwrap_or(word.len());
    let (name, rest) = word.split_at(end);
    if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') || looks_random(word) {
        return false;
    }
    let has_digit = name.contains(|c: char| c.is_ascii_digit());
    match rest.chars().next() {
        Some('(' | '[') => true,
        Some(_) => false,
        None => (name.contains('.') && (name.contains('_') || !has_digit)) || (is_argument && !has_digit),
    }
}

/// Lower-case letters with a digit or a sign, as in `hunter2`. A code such as `MAT-101` is all capitals.
fn looks_like_password(value: &str) -> bool {
    let word = value.split_whitespace().next().unwrap_or_default();
    word.chars().count() >= 6
        && word.contains(char::is_lowercase)
        && word.contains(|c: char| c.is_ascii_digit() || "!#$%&*=@".contains(c))
        && !word.contains("://")
        && !is_rooted(word)
        && !has_extension(word)
}

/// As `theme=dark; id=7`.
fn looks_like_cookies(value: &str) -> bool {
    value.split_once('=').is_some_and(|(name, rest)| !name.is_empty() && !rest.is_empty() && !name.contains([' ', '/']))
}

/// Only letters or only digits, so that a message may well hold the same text for another reason.
pub fn is_plain(value: &str) -> bool {
    let is_made_of = |is_kind: fn(char) -> bool| value.chars().all(|c| is_kind(c) || "_-. ".contains(c));
    (is_made_of(char::is_alphabetic) || is_made_of(char::is_numeric)) && !looks_random(value)
}

/// As `rosa` or `1234`.
pub fn is_short_word(secret: &[u8]) -> bool {
    match str::from_utf8(secret) {
        Ok(digits) if is_digits(digits) => digits.len() < 6,
        Ok(word) => word.len() < 8 && word.chars().all(char::is_alphabetic),
        Err(_) => false,
    }
}

pub fn is_digits(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_digit())
}

/// What stands where a credential would: a variable, a row of stars, or a word that says there is none.
fn is_stand_in(value: &str) -> bool {
    let is_name = |name: &str| name.chars().all(|c| c.is_alphabetic() || "_-.: ".contains(c));
    let is_variable = [("{{", "}}"), ("{", "}"), ("<", ">")]
        .iter()
        .any(|(open, close)| value.strip_prefix(open).and_then(|rest| rest.strip_suffix(close)).is_some_and(is_name));
    is_variable
        || value.starts_with("${")
        || value.starts_with("$(")
        || value.strip_prefix('$').is_some_and(|name| name.chars().all(|c| c.is_ascii_uppercase() || c == '_'))
        || value.chars().all(|c| "*•.…".contains(c))
        || NO_SECRET.iter().any(|word| value.eq_ignore_ascii_case(word))
}

/// Default passwords and the like, which messages also use as ordinary words.
pub fn is_common_word(value: &str) -> bool {
    const COMMON: &str = "password contraseña secret token test testing dummy example sample changeme default local
        localhost admin root user guest demo postgres mysql redis ollama string object array number text list tools
        required optional missing invalid expired hidden redacted empty unknown error pass passwd
        str bytes secretstr secretbytes varchar";
    value.len() <= 12 && COMMON.split_ascii_whitespace().any(|word| value.eq_ignore_ascii_case(word))
}

fn is_file_path(value: &str) -> bool {
    is_rooted(value) && has_extension(value)
}

fn is_rooted(value: &str) -> bool {
    ["/", "./", "../", "~/", ".\\"].iter().any(|root| value.starts_with(root))
        || matches!(value.get(1..3), Some(":\\" | ":/"))
}
