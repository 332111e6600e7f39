//! The words of a text, and what they look like.

use std::ops::Range;

use crate::transcript::marker::{self, REDACTED};
pub use crate::transcript::redact::is_uuid;

const UUID_LENGTH: usize = 36;

/// The place of each word: letters, digits and `_`, with single hyphens between them. The marker of a hidden value is
/// one word, and so is a UUID, whatever it is joined to.
pub fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        while at < bytes.len() {
            let start = at;
            let length = word_length(&bytes[start..]);
            at += length.max(1);
            if length > 0 {
                return Some(start..at);
            }
        }
        None
    })
}

fn word_length(bytes: &[u8]) -> usize {
    if bytes.starts_with(REDACTED.as_bytes()) {
        return marker::find(bytes).next().map_or(0, |span| span.end);
    }
    if starts_with_uuid(bytes) {
        return UUID_LENGTH;
    }
    let is_letter = |at: usize| bytes.get(at).is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    let mut length = 0;
    while is_letter(length) || (length > 0 && bytes.get(length) == Some(&b'-') && is_letter(length + 1)) {
        length += 1;
        if matches!(bytes[length - 1], b'-' | b'_') && starts_with_uuid(&bytes[length..]) {
            break;
        }
    }
    length
}

fn starts_with_uuid(bytes: &[u8]) -> bool {
    // The first hyphen rules out nearly every word at once.
    bytes.get(..UUID_LENGTH).is_some_and(|start| start[8] == b'-' && str::from_utf8(start).is_ok_and(is_uuid))
}

pub fn is_one_word(text: &str) -> bool {
    !text.is_empty() && word_length(text.as_bytes()) == text.len()
}

pub fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether it is so short or so round, as `7` is, that it also turns up by chance.
pub fn is_short(text: &str) -> bool {
    if is_digits(text) { text.len() < 6 || (text.len() < 10 && text.ends_with("0000")) } else { text.len() < 4 }
}

/// Such as `RES-0007` or `K7QX2M`: capitals with a serial number, or mixed with digits.
pub fn is_code(text: &str) -> bool {
    let Some((prefix, serial)) = text.split_once('-') else {
        return text.len() >= 6 && is_capitals(text) && changes(text, u8::is_ascii_digit) >= 2;
    };
    let is_standard = matches!(prefix, "UTF" | "ISO" | "SHA" | "RFC" | "AES" | "CVE" | "GMT" | "UTC");
    let is_serial = has_digit(serial) && !serial.contains(|c: char| c.is_lowercase() || c.is_whitespace());
    prefix.len() <= 8 && prefix.starts_with(char::is_uppercase) && is_capitals(prefix) && !is_standard && is_serial
}

fn is_capitals(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
}

/// A UUID, a hash, or a long word that goes back and forth between digits, capitals and small letters.
pub fn looks_random(word: &str) -> bool {
    if word.contains(char::is_whitespace) {
        return false;
    }
    let tail = word.rsplit(['_', '-']).next().unwrap_or(word);
    let is_hash = tail.len() >= 7 && tail.bytes().all(|byte| byte.is_ascii_hexdigit()) && has_digit(tail);
    let is_temporary = word.starts_with("tmp") && word.len() >= 9;
    let has_long_serial =
        word.starts_with(char::is_alphabetic) && word.bytes().filter(u8::is_ascii_digit).count() >= 12;
    if is_uuid(word) || (is_hash && !is_digits(tail)) || ((is_temporary || has_long_serial) && is_one_word(word)) {
        return true;
    }
    if word.len() < 12 {
        return false;
    }
    let (of_digits, of_case) = (changes(word, u8::is_ascii_digit), changes(word, u8::is_ascii_uppercase));
    of_digits >= 4 || (of_digits > 0 && 3 * of_case >= word.len()) || (word.len() >= 16 && 2 * of_case >= word.len())
}

/// How often a letter or digit of a class is beside one that is not.
fn changes(word: &str, class: fn(&u8) -> bool) -> usize {
    let pairs = word.as_bytes().windows(2).filter(|pair| pair.iter().all(u8::is_ascii_alphanumeric));
    pairs.filter(|pair| class(&pair[0]) != class(&pair[1])).count()
}

/// Not part of a longer word, nor of a number such as `1.5` or `10:30`.
pub fn stands_alone(text: &str, span: &Range<usize>) -> bool {
    fn joins(mut beyond: impl Iterator<Item = char>) -> bool {
        match beyond.next() {
            Some('.' | ':' | ',') => beyond.next().is_some_and(|c| c.is_ascii_digit()),
            // Chinese and Japanese put no spaces between words.
            next => next.is_some_and(|c| c.is_alphanumeric() && c < '\u{3000}'),
        }
    }
    !joins(text[..span.start].chars().rev()) && !joins(text[span.end..].chars())
}

pub fn is_number(text: &str) -> bool {
    !text.is_empty() && number_length(text) == text.len()
}

/// The length of the number that a text begins with, which is 0 if it begins with none.
pub fn number_length(text: &str) -> usize {
    let digits = |from: usize| text.bytes().skip(from).take_while(u8::is_ascii_digit).count();
    let sign = usize::from(text.starts_with('-'));
    let mut length = sign + digits(sign);
    if length == sign {
        return 0;
    }
    for joint in [".", "e-", "e+"] {
        if text[length..].starts_with(joint) && digits(length + joint.len()) > 0 {
            length += joint.len() + digits(length + joint.len());
        }
    }
    length
}

#[cfg(test)]
mod tests {
    use super::*;

    const UUID: &str = "0b9f3c1e-6a52-4f0e-9d47-1c2b3a4d5e6f";

    #[test]
    fn a_uuid_and_a_marker_are_words_of_their_own() {
        let text = format!("añadí RES-7, task_{UUID}-b y [REDACTED][3]--x");
        let words: Vec<_> = find(&text).map(|span| &text[span]).collect();
        assert_eq!(words, ["a", "ad", "RES-7", "task_", UUID, "b", "y", "[REDACTED][3]", "x"]);
    }

    #[test]
    fn names_and_versions_do_not_look_random() {
        for word in [UUID, "9fceb02", "507f1f77bcf86cd799439011", "V1StGXR8_Z5jdHi6B-myT", "cus_NffrFeUfNV2Hib"] {
            assert!(looks_random(word), "{word}");
        }
        for word in ["getUserProfileById", "deadbeef", "1234567", "room-001", "claude-sonnet-4-5-20250929", "v1.2.3"] {
            assert!(!looks_random(word), "{word}");
        }
    }
}
