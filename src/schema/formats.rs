//! The common values of `format`, as Ajv asserts them.
//!
//! Our validator's own checks follow the RFCs, and refuse some text that Ajv takes, such as a space
//! between a date and a time.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Number;

/// A format's name, and whether a value has that format.
type Format<T> = (&'static str, fn(&T) -> bool);

pub const OF_TEXT: [Format<str>; 7] = [
    ("date", is_date),
    ("date-time", is_date_time),
    ("duration", is_duration),
    ("email", is_email),
    ("time", is_time),
    ("uri", is_uri),
    ("uuid", is_uuid),
];
pub const OF_NUMBERS: [Format<Number>; 1] = [("int32", is_int32)];

pub fn is_known(name: &str) -> bool {
    OF_TEXT.iter().any(|(known, _)| *known == name) || OF_NUMBERS.iter().any(|(known, _)| *known == name)
}

/// A day of the calendar, as `2025-01-31`.
pub fn is_date(text: &str) -> bool {
    static SHAPE: LazyLock<Regex> = LazyLock::new(|| whole("[0-9]{4}-[0-9]{2}-[0-9]{2}"));
    SHAPE.is_match(text) && text.parse::<jiff::civil::Date>().is_ok()
}

/// With seconds and a zone. The ranges are not checked, since Ajv stretches them for leap seconds.
fn is_time(text: &str) -> bool {
    static SHAPE: LazyLock<Regex> =
        LazyLock::new(|| whole(r"[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?([Zz]|[+-][0-9]{2}(:?[0-9]{2})?)"));
    SHAPE.is_match(text)
}

fn is_date_time(text: &str) -> bool {
    let is_separator = |c: char| matches!(c, 'T' | 't' | '\u{feff}') || c.is_whitespace();
    text.split_once(is_separator).is_some_and(|(date, time)| is_date(date) && is_time(time))
}

/// With no sign and no fraction.
fn is_duration(text: &str) -> bool {
    static SHAPE: LazyLock<Regex> = LazyLock::new(|| whole("P([0-9]+[YMWD])*(T([0-9]+[HMS])+)?"));
    text != "P" && SHAPE.is_match(text)
}

/// In ASCII, with a dot in the domain and no display name.
fn is_email(text: &str) -> bool {
    let Some((user, domain)) = text.split_once('@') else { return false };
    let is_dotted =
        |name: &str, punctuation| name.split('.').all(|part| !part.is_empty() && holds_only(part, punctuation));
    is_dotted(user, "!#$%&'*+-/=?^_`{|}~") && is_dotted(domain, "-") && domain.contains('.')
}

/// Only the scheme and the characters are checked, since Ajv is lax about the authority.
fn is_uri(text: &str) -> bool {
    let Some((scheme, rest)) = text.split_once(':') else { return false };
    let (location, query) = rest.split_at(rest.find(['?', '#']).unwrap_or(rest.len()));
    let begins_with_hex = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && holds_only(scheme, "+-.")
        && holds_only(location, "!$%&'()*+,-./:;=@[]_~")
        && holds_only(query, "!#$%&'()*+,-./:;=?@_~")
        && rest.split('%').skip(1).all(begins_with_hex)
}

fn is_uuid(text: &str) -> bool {
    let has_prefix = text.get(..9).is_some_and(|start| start.eq_ignore_ascii_case("urn:uuid:"));
    let digits = if has_prefix { &text[9..] } else { text };
    digits.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && digits.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}

fn is_int32(number: &Number) -> bool {
    let range = f64::from(i32::MIN)..=f64::from(i32::MAX);
    number.as_f64().is_none_or(|number| number.fract() == 0.0 && range.contains(&number))
}

/// ASCII letters, digits and this punctuation.
fn holds_only(text: &str, punctuation: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

fn whole(pattern: &str) -> Regex {
    Regex::new(&format!("^{pattern}$")).expect("a valid pattern")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_parts(has_format: fn(&str) -> bool, good: &[&str], bad: &[&str]) {
        for text in good {
            assert!(has_format(text), "{text:?} is refused");
        }
        for text in bad {
            assert!(!has_format(text), "{text:?} is taken");
        }
    }

    #[test]
    fn a_time_needs_a_zone_in_any_spelling() {
        assert_parts(
            is_date_time,
            &["2024-02-29T23:59:60Z", "2025-01-12 15:00:58.123456+0200", "0000-01-01t00:00:00-02"],
            &["2025-01-12T15:00:58", "2025-01-12", "2025-01-12T15:00Z", "2025-02-29T00:00:00Z", ""],
        );
        assert_parts(is_duration, &["P1Y2M3DT4H5M6S", "P2W", "PT0S"], &["P", "PT", "PT1.5S", "-P1D", "0:00:05"]);
    }

    #[test]
    fn addresses_and_ids_are_told_from_their_lookalikes() {
        assert_parts(
            is_uri,
            &["https://[::1]:80/a%20b?c=d#e", "urn:a:b", "db://main:users"],
            &["", "/a/b", "file:///a b", "https://a.example/año", "https://a.example/?b[]=1", "a:50%", r"C:\data"],
        );
        assert_parts(is_email, &["a.b+c@d-e.example"], &["", "root@localhost", "A <a@b.example>", "a[bot]@b.example"]);
        let id = "123E4567-e89b-12d3-a456-426614174000";
        assert_parts(is_uuid, &[id, &format!("URN:uuid:{id}")], &["", "ññññññññññ", &id.replace('-', "")]);
    }
}
