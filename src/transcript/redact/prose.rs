//! Finds named credentials in text that is not JSON: URLs, `NAME=value`, `Name: value` and `--name value`.

use std::borrow::Cow;
use std::ops::Range;

use super::escapes::{Escapes, has_percent_escape};
use super::names::{Names, Place, Suspicion};
use super::values::{is_digits, looks_random, scheme_length, secret_part};
use crate::transcript::marker::REDACTED;

const LONGEST_NAME: usize = 240;
/// Bounds the look ahead from one name, so that a text of many names takes linear time.
const LONGEST_GUESS: usize = 2048;

/// A credential's place, and its value once decoded.
pub struct Named {
    pub span: Range<usize>,
    pub value: Vec<u8>,
    pub suspicion: Suspicion,
}

struct Finder<'a> {
    text: &'a [u8],
    names: &'a Names,
    found: Vec<Named>,
}

/// Those whose names are in `span`.
pub fn find(text: &[u8], span: Range<usize>, names: &Names) -> Vec<Named> {
    let mut finder = Finder { text, names, found: Vec::new() };
    for at in memchr::memchr3_iter(b'=', b':', b'-', &text[span.clone()]).map(|at| span.start + at) {
        if finder.found.last().is_some_and(|last| at < last.span.end) {
            continue;
        }
        match &text[at..] {
            [b':', b'/', b'/', ..] => finder.url(at + 3),
            [b'-', b'-', letter, ..] if letter.is_ascii_alphabetic() => finder.option(at),
            [b'-', ..] | [b':', b':', ..] | [b'=', b'=', ..] => {}
            _ => finder.assignment(at),
        }
    }
    finder.found
}

impl Finder<'_> {
    /// The login and the path. What follows them is found as assignments.
    fn url(&mut self, start: usize) {
        let ends = |byte: u8| byte.is_ascii_whitespace() || b"\"<>\\".contains(&byte);
        let end = self.end_of(start, LONGEST_GUESS, ends);
        let Ok(url) = str::from_utf8(&self.text[start..end]) else { return };
        let url = url.split_once("://").map_or(url, |(first, _)| first);
        let authority = url.split(['/', '?', '#']).next().unwrap_or_default();
        // People paste a password with `/` or `#` in it as it is. What follows the colon is then no port.
        let has_bad_port =
            !authority.contains(['@', '[']) && authority.split_once(':').is_some_and(|(_, port)| !is_digits(port));
        let login = if has_bad_port { url } else { authority }.rsplit_once('@').map_or("", |(login, _)| login);
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        self.consider(start..start + user.len(), Suspicion::Faint);
        self.consider(start + login.len() - password.len()..start + login.len(), Suspicion::Sure);

        let path = url[login.len()..].split(['?', '#']).next().unwrap_or_default();
        let (mut at, mut previous) = (start + login.len(), "");
        for (index, segment) in path.split('/').enumerate() {
            if index > 1 && looks_random(segment) {
                self.consider(at..at + segment.len(), self.names.judge(previous, Place::Member));
            }
            (at, previous) = (at + segment.len() + 1, segment);
        }
    }

    fn option(&mut self, start: usize) {
        let end = self.end_of(start, LONGEST_NAME, |byte| !is_name_byte(byte));
        if self.text[end..].starts_with(b" ") && !self.text[end..].starts_with(b" -") {
            let suspicion = self.names.judge(&String::from_utf8_lossy(&self.text[start..end]), Place::Setting);
            if suspicion > Suspicion::None && !self.quoted(end + 1, suspicion) {
                // A usage text has `--password PASSWORD`.
                self.unquoted(end + 1, in_a_sentence(suspicion), |_| false);
            }
        }
    }

    fn assignment(&mut self, sign: usize) {
        let before = self.text[..sign].trim_ascii_end();
        let is_name_quoted = matches!(before.last(), Some(b'"' | b'\''));
        let name_end = before.len() - usize::from(is_name_quoted);
        let name_start = self.start_of_name(name_end);
        let suspicion = self.judge(name_start..name_end, if is_name_quoted { Place::Member } else { Place::Setting });
        // A colon in a value of a URL is read once that value has been decoded.
        let is_encoded = self.text[sign] == b':' && has_percent_escape(&self.text[name_start..name_end]);
        if suspicion == Suspicion::None || is_encoded {
            return;
        }
        let is_tight = self.text[sign] == b'=' && name_end == sign && !self.text[sign..].starts_with(b"=>");
        let start =
            if is_tight { sign + 1 } else { self.end_of(sign + 1, LONGEST_NAME, |byte| !b" \t>".contains(&byte)) };
        if self.quoted(start, suspicion) {
            return;
        }
        let name = String::from_utf8_lossy(&self.text[name_start..name_end]).to_lowercase();
        let lead = name_start.checked_sub(1).map(|at| self.text[at]);
        let starts_line = matches!(lead, None | Some(b'\n'));
        let has_spaces =
            name.contains("phrase") || name.contains("cookie") || (is_tight && self.is_line_of_settings(start));
        match (is_tight, lead) {
            (true, Some(b'?' | b'&' | b'#')) => self.unquoted(start, suspicion, |byte| b"&#".contains(&byte)),
            (_, _) if starts_line && has_spaces && suspicion >= Suspicion::Sure => {
                let end = self.end_of(start, usize::MAX, |byte| b"\r\n".contains(&byte));
                self.consider(start..end, if is_tight { suspicion } else { in_a_sentence(suspicion) });
            }
            // A connection string.
            (true, Some(b';')) if suspicion >= Suspicion::Sure => {
                self.consider(start..self.end_of(start, usize::MAX, |byte| b";\"\r\n".contains(&byte)), suspicion);
            }
            (true, _) if self.is_source_code(start, &name) => {}
            (true, _) => self.unquoted(start, suspicion, |_| false),
            (false, _) if scheme_length(&self.ahead(start)) > 0 => self.unquoted(start, suspicion, |_| false),
            // A description has `password: The user's password`.
            (false, _) => self.unquoted(start, in_a_sentence(suspicion), |_| false),
        }
    }

    /// `false` if no quote opens here.
    fn quoted(&mut self, start: usize, suspicion: Suspicion) -> bool {
        let Some(&quote @ (b'"' | b'\'')) = self.text.get(start) else { return false };
        let mut end = start + 1;
        while self.text.get(end).is_some_and(|byte| *byte != quote && *byte != b'\n') {
            end += if self.text[end] == b'\\' { 2 } else { 1 };
        }
        self.consider(start + 1..end.min(self.text.len()), suspicion);
        true
    }

    /// A value that ends at white space, at the next `name=`, or at a byte that `ends` accepts.
    fn unquoted(&mut self, start: usize, suspicion: Suspicion, ends: impl Fn(u8) -> bool) {
        let after_scheme = start + scheme_length(&self.ahead(start));
        if self.text[after_scheme..].starts_with(REDACTED.as_bytes()) || self.text[after_scheme..].starts_with(b"<") {
            return;
        }
        let most = if suspicion >= Suspicion::Sure { usize::MAX } else { LONGEST_GUESS };
        let mut end = after_scheme;
        while let Some(&byte) = self.text.get(end).filter(|_| end - after_scheme < most) {
            let begins_next = b"&;".contains(&byte) && self.begins_assignment(end + 1);
            if byte.is_ascii_whitespace() || b"\"<>".contains(&byte) || ends(byte) || begins_next {
                break;
            }
            end += 1;
        }
        // Punctuation at the end belongs to the sentence, or to the escape of a closing quote.
        while end > after_scheme && b".,;)'`\\".contains(&self.text[end - 1]) {
            end -= 1;
        }
        // A lone bracket opens JSON, which has names of its own.
        if !matches!(self.text[start..end], [b'{' | b'[']) {
            self.consider(start..end, suspicion);
        }
    }

    fn consider(&mut self, span: Range<usize>, suspicion: Suspicion) {
        let written = &self.text[span.clone()];
        let scheme = scheme_length(&self.ahead(span.start)).min(written.len());
        let mut value = Escapes::Json.decode(&written[scheme..]);
        if has_percent_escape(&value) {
            value = Escapes::Url.decode(&value).into_owned().into();
        }
        let whole = String::from_utf8_lossy(&[&written[..scheme], &value].concat()).into_owned();
        if secret_part(&whole, suspicion).is_some() {
            self.found.push(Named { span: span.start + scheme..span.end, value: value.into_owned(), suspicion });
        }
    }

    fn judge(&self, name: Range<usize>, place: Place) -> Suspicion {
        let judge = |span: Range<usize>| {
            self.names.judge(&String::from_utf8_lossy(&Escapes::Url.decode(&self.text[span])), place)
        };
        let suspicion = judge(name.clone());
        // As in `API key: …`.
        if suspicion > Suspicion::None && self.text[..name.start].ends_with(b" ") {
            return suspicion.max(judge(self.start_of_name(name.start - 1)..name.end));
        }
        suspicion
    }

    /// As in `password=password` or `api_key=os.getenv(`.
    fn is_source_code(&self, start: usize, name: &str) -> bool {
        let end = self.end_of(start, LONGEST_NAME, |byte| !(byte.is_ascii_alphabetic() || b"_.".contains(&byte)));
        let is_variable =
            String::from_utf8_lossy(&self.text[start..end]).to_lowercase().rsplit('.').next() == Some(name);
        match &self.text[end..] {
            [b'(' | b'[', b'"' | b'\'' | b')', ..] => end > start,
            [] | [b',' | b')' | b' ' | b'\n', ..] => is_variable,
            _ => false,
        }
    }

    /// As in a `.env` file, where a value runs to the end of its line.
    fn is_line_of_settings(&self, start: usize) -> bool {
        let end = self.end_of(start, LONGEST_GUESS, |byte| b"\n=(".contains(&byte));
        self.text.get(end) == Some(&b'\n') && !self.text[start..end].trim_ascii_end().ends_with(b",")
    }

    fn begins_assignment(&self, start: usize) -> bool {
        let end = self.end_of(start, LONGEST_NAME, |byte| !is_name_byte(byte) && byte != b' ');
        end > start && self.text.get(end) == Some(&b'=')
    }

    /// Enough text to hold a scheme.
    fn ahead(&self, start: usize) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.text[start..self.text.len().min(start + 8)])
    }

    fn start_of_name(&self, end: usize) -> usize {
        end - self.text[..end].iter().rev().take(LONGEST_NAME).take_while(|byte| is_name_byte(**byte)).count()
    }

    fn end_of(&self, start: usize, most: usize, ends: impl Fn(u8) -> bool) -> usize {
        start + self.text[start..].iter().take(most).take_while(|byte| !ends(**byte)).count()
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_-.%[]".contains(&byte)
}

/// Where the word after a name may be the first of a sentence, it must look the part.
fn in_a_sentence(suspicion: Suspicion) -> Suspicion {
    if suspicion == Suspicion::Sure { Suspicion::Code } else { suspicion }
}
