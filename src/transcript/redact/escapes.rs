//! Takes one layer of escapes off a text, and finds a place in the result again in the original.
//!
//! The libraries decode, but do not say where each byte came from.

use std::borrow::Cow;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Escapes {
    /// `\n` and `\u00f1`.
    Json,
    /// `%C3%B1`, and `+` for a space.
    Url,
}

/// One escape, and what it stands for.
struct Escape {
    span: Range<usize>,
    bytes: [u8; 4],
    length: usize,
}

impl Escapes {
    pub fn are_in(self, text: &[u8]) -> bool {
        self.find(text).next().is_some()
    }

    /// Borrowed if the text has no escape.
    pub fn decode(self, text: &[u8]) -> Cow<'_, [u8]> {
        let mut escapes = self.find(text).peekable();
        if escapes.peek().is_none() {
            return text.into();
        }
        let (mut decoded, mut copied) = (Vec::with_capacity(text.len()), 0);
        for escape in escapes {
            decoded.extend_from_slice(&text[copied..escape.span.start]);
            decoded.extend_from_slice(&escape.bytes[..escape.length]);
            copied = escape.span.end;
        }
        decoded.extend_from_slice(&text[copied..]);
        decoded.into()
    }

    /// Turns places in the decoded text, which are in order and apart, into places in `text`
    /// that hold whole escapes.
    pub fn locate<'a>(self, text: &[u8], spans: impl Iterator<Item = &'a mut Range<usize>>) {
        let mut escapes = self.find(text).peekable();
        // By how much the original is ahead of the decoded text.
        let mut lead = 0;
        let mut original = |decoded: usize| {
            while let Some(escape) = escapes.next_if(|escape| escape.span.start - lead < decoded) {
                lead += escape.span.len() - escape.length;
            }
            (decoded + lead).min(text.len())
        };
        for span in spans {
            *span = original(span.start)..original(span.end);
        }
    }

    /// Adds this layer to a quotation mark that may already have some.
    pub fn encode_quote(self, quote: &str) -> String {
        match self {
            Self::Json => quote.replace('\\', r"\\").replace('"', "\\\""),
            Self::Url => url::form_urlencoded::byte_serialize(quote.as_bytes()).collect(),
        }
    }

    fn find(self, text: &[u8]) -> impl Iterator<Item = Escape> {
        let mut from = 0;
        std::iter::from_fn(move || {
            loop {
                let start = from + self.next_sign(&text[from..])?;
                let escape = if self == Self::Json { json_escape(text, start) } else { url_escape(text, start) };
                from = escape.as_ref().map_or(start + 1, |escape| escape.span.end);
                if escape.is_some() {
                    return escape;
                }
            }
        })
    }

    fn next_sign(self, text: &[u8]) -> Option<usize> {
        if self == Self::Json { memchr::memchr(b'\\', text) } else { memchr::memchr2(b'%', b'+', text) }
    }
}

pub fn has_percent_escape(text: &[u8]) -> bool {
    memchr::memchr_iter(b'%', text).any(|at| hex(text, at + 1..at + 3).is_some())
}

fn url_escape(text: &[u8], start: usize) -> Option<Escape> {
    let (byte, width) = if text[start] == b'+' { (b' ', 1) } else { (hex(text, start + 1..start + 3)? as u8, 3) };
    Some(Escape { span: start..start + width, bytes: [byte, 0, 0, 0], length: 1 })
}

fn json_escape(text: &[u8], start: usize) -> Option<Escape> {
    let (character, width) = match *text.get(start + 1)? {
        b'u' => unicode_escape(text, start)?,
        b'n' => ('\n', 2),
        b'r' => ('\r', 2),
        b't' => ('\t', 2),
        b'b' => ('\u{8}', 2),
        b'f' => ('\u{c}', 2),
        literal @ (b'"' | b'\\' | b'/') => (literal.into(), 2),
        _ => return None,
    };
    let mut bytes = [0; 4];
    let length = character.encode_utf8(&mut bytes).len();
    Some(Escape { span: start..start + width, bytes, length })
}

fn unicode_escape(text: &[u8], start: usize) -> Option<(char, usize)> {
    let first = hex(text, start + 2..start + 6)?;
    let second = hex(text, start + 8..start + 12).filter(|_| text[start + 6..].starts_with(br"\u"));
    let character =
        char::decode_utf16([first].into_iter().chain(second)).next()?.unwrap_or(char::REPLACEMENT_CHARACTER);
    Some((character, 6 * character.len_utf16()))
}

fn hex(text: &[u8], span: Range<usize>) -> Option<u16> {
    text.get(span)?.iter().try_fold(0, |sum, digit| Some(16 * sum + char::from(*digit).to_digit(16)? as u16))
}
