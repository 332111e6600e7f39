//! What a value looks like.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::names::Suspicion;
use crate::transcript::marker::REDACTED;

/// No well-known credential is shorter.
const SHORTEST_WELL_KNOWN: usize = 20;

/// The credentials that show what they are. The first group that takes part is the secret.
static WELL_KNOWN: LazyLock<Regex> = LazyLock::new(|| {
    let tokens = [
        r"eyJ[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]{16,}",
        r"(?:sk-|sk_live_|sk_test_|rk_live_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|npm_|AIza)[\w-]{20,}",
    ];
    let private_key = r"PRIVATE KEY-----\s+([A-Za-z0-9+/=\s]{40,}[A-Za-z0-9+/=])";
    let pattern = format!(r"(?-u)\b({})|\b[Bb]earer ([\w.~+/=-]{{12,}})|{private_key}", tokens.join("|"));
    Regex::new(&pattern).expect("a built-in pattern is valid")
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
                || (suspicion >= Suspicion::Likely && looks_like_password(secret))
                || (suspicion >= Suspicion::Code && secret.len() >= 3 && is_digits(secret))
        }
    };
    is_secret.then_some(start..value.len())
}

/// The length of a leading `Bearer ` or the like.
pub fn scheme_length(value: &str) -> usize {
    let begins_with = |scheme: &&str| value.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme));
    ["bearer ", "basic ", "token ", "dpop "].into_iter().find(begins_with).map_or(0, str::len)
}

/// The places of the credentials that need no name to be recognised.
pub fn well_known(text: &[u8]) -> Vec<Range<usize>> {
    if text.len() < SHORTEST_WELL_KNOWN {
        return Vec::new();
    }
    let mut places = Vec::new();
    for found in WELL_KNOWN.captures_iter(text) {
        let Some(secret) = found.iter().skip(1).flatten().next() else { continue };
        // Base64 spells any prefix sooner or later.
        let is_inside_data = text[..secret.start()].ends_with(b"+") || text[secret.end()..].starts_with(b"+");
        let is_key = found.get(3).is_some();
        if is_key || (!is_inside_data && looks_random(&String::from_utf8_lossy(secret.as_bytes()))) {
            places.push(secret.range());
        }
    }
    places
}

/// Whether a machine made it up, as it does keys, and a person would not have.
pub fn looks_random(value: &str) -> bool {
    let is_token = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~+/=:|".contains(&byte));
    let is_wallet_address = value.len() == 42 && value.starts_with("0x");
    if value.len() < 12
        || !is_token
        || is_wallet_address
        || is_uuid(value)
        || value.contains("://")
        || has_extension(value)
    {
        return false;
    }
    let pieces = value.split(|c: char| !c.is_ascii_alphanumeric());
    let random_length: usize = pieces.filter(|piece| is_random_piece(piece.as_bytes())).map(str::len).sum();
    random_length >= 10 && 3 * random_length >= value.len()
}

/// Words are long runs of one kind of character. Random text changes kind every other character.
fn is_random_piece(piece: &[u8]) -> bool {
    let changes_kind = |pair: &&[u8]| {
        pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
            || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
    };
    let runs = 1 + piece.windows(2).filter(changes_kind).count();
    match (piece.iter().any(u8::is_ascii_digit), piece.iter().any(u8::is_ascii_alphabetic)) {
        (true, true) => (runs >= 3 && piece.len() <= 3 * runs) || (piece.len() >= 20 && piece.len() <= 10 * runs),
        (false, true) => (piece.len() >= 16 && piece.len() <= 3 * runs) || (piece.len() >= 24 && runs == 1),
        (_, false) => false,
    }
}

/// Lower-case letters with a digit or a sign, as in `hunter2`. A code such as `MAT-101` has none of the first.
fn looks_like_password(value: &str) -> bool {
    let word = value.split_whitespace().next().unwrap_or_default();
    word.chars().count() >= 6
        && word.contains(char::is_lowercase)
        && word.contains(|c: char| c.is_ascii_digit() || "!#$%&*=@".contains(c))
        && !word.contains("://")
        && !is_rooted(word)
        && !has_extension(word)
}

pub fn is_uuid(value: &str) -> bool {
    value.len() == 36
        && value.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

pub fn is_digits(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_digit())
}

/// What stands where a credential would: a variable, a row of stars, or a word that says there is none.
fn is_stand_in(value: &str) -> bool {
    let is_name = |name: &str| name.chars().all(|c| c.is_alphabetic() || "_-.: ".contains(c));
    let is_variable = [("${", "}"), ("{{", "}}"), ("{", "}"), ("<", ">")]
        .iter()
        .any(|(open, close)| value.strip_prefix(open).and_then(|rest| rest.strip_suffix(close)).is_some_and(is_name));
    is_variable
        || value.strip_prefix('$').is_some_and(|name| name.chars().all(|c| c.is_ascii_uppercase() || c == '_'))
        || value.chars().all(|c| "*•.…".contains(c))
        || ["true", "false", "yes", "no", "null", "none", "undefined", "oauth2"]
            .iter()
            .any(|word| value.eq_ignore_ascii_case(word))
}

/// Passwords that hide nothing from anyone, and that messages use as ordinary words.
pub fn is_common_word(value: &str) -> bool {
    const COMMON: &str = "password contraseña secret token test testing dummy example sample changeme default local
        localhost admin root user guest demo postgres mysql redis ollama string object array number text list tools
        required optional missing invalid expired hidden redacted empty unknown error include";
    value.len() <= 12 && COMMON.split_ascii_whitespace().any(|word| value.eq_ignore_ascii_case(word))
}

fn is_file_path(value: &str) -> bool {
    is_rooted(value) && has_extension(value)
}

fn is_rooted(value: &str) -> bool {
    ["/", "./", "../", "~/", ".\\"].iter().any(|root| value.starts_with(root))
        || matches!(value.get(1..3), Some(":\\" | ":/"))
}

fn has_extension(value: &str) -> bool {
    let is_extension =
        |ending: &str| (2..=4).contains(&ending.len()) && ending.bytes().all(|byte| byte.is_ascii_lowercase());
    value.rsplit_once('.').is_some_and(|(_, ending)| is_extension(ending))
}
