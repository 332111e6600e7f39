//! Where a name or a value begins and ends in text that is not JSON.

use std::ops::Range;

use super::values::scheme_length;

/// How far a search goes to either side of a name, so that a text of many names takes linear time.
pub const NEARBY: usize = 256;

/// Where the first byte that `ends` accepts is, looking at no more than `most`.
pub fn until(text: &[u8], start: usize, most: usize, ends: impl Fn(u8) -> bool) -> usize {
    start + text[start..].iter().take(most).take_while(|byte| !ends(**byte)).count()
}

/// The name that ends here.
pub fn name_before(text: &[u8], end: usize) -> Range<usize> {
    end - text[..end].iter().rev().take(NEARBY).take_while(|byte| is_name_byte(**byte)).count()..end
}

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_-.%[]".contains(&byte)
}

/// What is inside the quotes that open here. Empty if the quote closes a string instead, as in `print("Password: " + p)`.
pub fn quoted(text: &[u8], start: usize) -> Option<Range<usize>> {
    let quote = *text.get(start).filter(|byte| b"\"'`".contains(byte))?;
    let mut end = start + 1;
    while text.get(end).is_some_and(|byte| *byte != quote && *byte != b'\n') {
        end += if text[end] == b'\\' { 2 } else { 1 };
    }
    let is_closing = text.get(end) == Some(&b'\n') || text.get(start + 1).is_some_and(|byte| b" ),+".contains(byte));
    Some(if is_closing { start..start } else { start + 1..end.min(text.len()) })
}

/// A value that ends at white space, at the next `name=`, or at one of `stops`. A leading `Bearer ` is part of it.
pub fn word(text: &[u8], start: usize, stops: &[u8]) -> Range<usize> {
    let after_scheme = start + scheme_at(text, start);
    let mut end = after_scheme;
    while let Some(byte) = text.get(end) {
        let begins_next = b"&;".contains(byte) && begins_assignment(text, end + 1);
        if byte.is_ascii_whitespace() || b"\"<>".contains(byte) || stops.contains(byte) || begins_next {
            break;
        }
        end += 1;
    }
    // Punctuation at the end belongs to the sentence, or to the escape of a closing quote.
    while end > after_scheme && b".,;:)'`\\".contains(&text[end - 1]) {
        end -= 1;
    }
    start..end
}

/// The length of a `Bearer ` or the like that begins here.
pub fn scheme_at(text: &[u8], start: usize) -> usize {
    scheme_length(&String::from_utf8_lossy(&text[start..text.len().min(start + 8)]))
}

/// The runs of the characters that tokens are made of, on this line and on the lines of a list that follows.
pub fn tokens(text: &[u8], start: usize) -> impl Iterator<Item = Range<usize>> {
    let is_token_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~+/".contains(&byte);
    let mut at = start;
    std::iter::from_fn(move || {
        let begin = until(text, at, NEARBY, |byte| byte.is_ascii_alphanumeric());
        let last_line = text[at..begin].rsplit(|byte| *byte == b'\n').next()?;
        let goes_on =
            last_line.len() == begin - at || matches!(last_line.trim_ascii().first(), Some(b'-' | b'"' | b'\''));
        at = until(text, until(text, begin, usize::MAX, |byte| !is_token_byte(byte)), 2, |byte| byte != b'=');
        (goes_on && at > begin).then_some(begin..at)
    })
}

fn begins_assignment(text: &[u8], start: usize) -> bool {
    let end = until(text, start, NEARBY, |byte| !is_name_byte(byte) && byte != b' ');
    end > start && text.get(end) == Some(&b'=')
}
