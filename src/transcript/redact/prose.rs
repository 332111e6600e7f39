//! Finds named credentials in text that is not JSON: URLs, `NAME=value`, `Name: value`, `--name value` and XML.

use std::ops::Range;

use super::escapes::{Escapes, has_percent_escape};
use super::extent::{self, NEARBY, until};
use super::finding::Finding;
use super::names::{Names, Place, Suspicion, speaks_of_password};
use super::randomness::looks_random;
use super::values::{is_common_word, is_digits, is_source_code, secret_part};
use crate::transcript::marker::REDACTED;

/// How many words a name may have in a sentence, as in `Clave de acceso:`.
const MOST_WORDS: usize = 3;
/// How many other words may stand between a name and its random value, as in `api_key: str = "…"`.
const MOST_BETWEEN: usize = 2;
const LONGEST_URL: usize = 2048;

struct Finder<'a> {
    text: &'a [u8],
    names: &'a Names,
    found: Vec<Finding>,
    /// Names before this place are skipped: they are inside a secret, or the budget has run out.
    skip_until: usize,
    /// How many more bytes of values may be read. A value may hold further names, so with no limit
    /// the time would be quadratic.
    budget: usize,
}

struct Name {
    text: String,
    suspicion: Suspicion,
    /// The byte before it.
    lead: Option<u8>,
}

/// The credentials whose names are in `span`.
pub fn find(text: &[u8], span: Range<usize>, names: &Names) -> Vec<Finding> {
    let mut finder = Finder { text, names, found: Vec::new(), skip_until: 0, budget: 8 * span.len() + LONGEST_URL };
    for at in memchr::memchr3_iter(b'=', b':', b'-', &text[span.clone()]).map(|at| span.start + at) {
        match &text[at..] {
            _ if at < finder.skip_until => {}
            [b':', b'/', b'/', ..] => finder.url(at + 3),
            [b'-', b'-', letter, ..] if letter.is_ascii_alphabetic() => finder.option(at),
            [b'-', ..] | [b':', b':', ..] | [b'=', b'=', ..] => {}
            _ => finder.assignment(at),
        }
    }
    for at in memchr::memchr_iter(b'<', &text[span.clone()]).map(|at| span.start + at) {
        finder.element(at + 1);
    }
    finder.found
}

impl Finder<'_> {
    /// The login and the path of a URL. Its query is found by [`Self::assignment`].
    fn url(&mut self, start: usize) {
        let most = memchr::memmem::find(&self.text[start..self.text.len().min(start + LONGEST_URL)], b"://");
        let end = until(self.text, start, most.unwrap_or(LONGEST_URL), |byte| {
            byte.is_ascii_whitespace() || b"\"<>\\".contains(&byte)
        });
        let Ok(url) = str::from_utf8(&self.text[start..end]) else { return };
        let authority = url.split(['/', '?', '#']).next().unwrap_or_default();
        // A password with an unescaped `/` or `#` cuts the authority short, and its start then reads as a bad port.
        let has_bad_port =
            !authority.contains(['@', '[']) && authority.split_once(':').is_some_and(|(_, port)| !is_digits(port));
        let login = if has_bad_port && !url.contains("/@") { url } else { authority };
        let login = login.rsplit_once('@').map_or("", |(login, _)| login);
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
        let end = until(self.text, start, NEARBY, |byte| !extent::is_name_byte(byte));
        if !self.text[end..].starts_with(b" ") || self.text[end..].starts_with(b" -") {
            return;
        }
        let suspicion = self.judge(start..end, Place::Setting);
        if suspicion == Suspicion::None {
            return;
        }
        match extent::quoted(self.text, end + 1) {
            Some(value) => self.consider(value, suspicion),
            // A usage text has `--password PASSWORD`.
            None => self.consider(extent::word(self.text, end + 1, b""), at_most(suspicion, Suspicion::Code)),
        };
    }

    /// `<password>…</password>`.
    fn element(&mut self, start: usize) {
        let name_end = until(self.text, start, NEARBY, |byte| !extent::is_name_byte(byte));
        if name_end > start && self.text[name_end..].starts_with(b">") {
            let end = until(self.text, name_end + 1, usize::MAX, |byte| byte == b'<');
            if self.text[end..].strip_prefix(b"</").is_some_and(|rest| rest.starts_with(&self.text[start..name_end])) {
                self.consider(name_end + 1..end, self.judge(start..name_end, Place::Member));
            }
        }
    }

    fn assignment(&mut self, sign: usize) {
        let Some(name) = self.name_before(sign) else { return };
        let is_tight = self.text[sign] == b'='
            && !self.text[sign..].starts_with(b"=>")
            && self.text[..sign].last().is_some_and(|byte| extent::is_name_byte(*byte));
        let start =
            if is_tight { sign + 1 } else { until(self.text, sign + 1, NEARBY, |byte| !b" \t>=*".contains(&byte)) };
        let is_found = match extent::quoted(self.text, start) {
            Some(value) => self.consider(value, name.suspicion),
            None if is_tight => self.after_equals(&name, start),
            None => self.after_space(&name, self.text[sign], start),
        };
        if !is_found && name.suspicion >= Suspicion::Sure && start >= self.skip_until && name.lead != Some(b'&') {
            self.random_values(start, name.suspicion);
        }
    }

    fn after_equals(&mut self, name: &Name, start: usize) -> bool {
        if matches!(name.lead, Some(b'?' | b'&' | b'#')) {
            return self.consider(extent::word(self.text, start, b"&#"), name.suspicion);
        }
        let word = extent::word(self.text, start, b"");
        let is_variable = !name.text.contains(char::is_lowercase);
        let rest = &self.text[word.end..until(self.text, word.end, NEARBY, |byte| byte == b'\n')];
        let value = match name.lead {
            _ if name.suspicion < Suspicion::Sure => word,
            // A connection string.
            Some(b';') => start..until(self.text, start, usize::MAX, |byte| b";\"\r\n".contains(&byte)),
            // A line of `.env`, and not a variable before a command.
            None | Some(b'\n' | b'+') if is_variable && !rest.iter().any(|byte| b"=-/#".contains(byte)) => {
                self.line(start)
            }
            _ => word,
        };
        let is_argument = matches!(rest.first(), Some(b',' | b')'));
        let is_code = !is_variable && is_source_code(&self.lossy(start..value.end.min(start + NEARBY)), is_argument);
        self.consider(value, if is_code { Suspicion::None } else { name.suspicion })
    }

    /// The word after `: ` or ` = ` may be the first of a sentence, a type or a variable, so it must look like a secret.
    fn after_space(&mut self, name: &Name, sign: u8, start: usize) -> bool {
        let span = extent::word(self.text, start, b"");
        if extent::scheme_at(self.text, start) > 0 {
            return self.consider(span, name.suspicion);
        }
        let word = self.lossy(span.start..span.end.min(start + NEARBY));
        if name.text.to_lowercase().ends_with("cookie") && word.contains('=') {
            return self.consider(self.line(start), name.suspicion);
        }
        let ends_line = matches!(self.text.get(span.end), None | Some(b'\r' | b'\n'));
        let is_setting = sign == b':' || (matches!(name.lead, None | Some(b'\n')) && !word.contains('_'));
        let suspicion = match (speaks_of_password(&name.text), ends_line) {
            _ if is_source_code(&word, false) => Suspicion::None,
            (true, true) if is_setting && !is_common_word(&word) => name.suspicion,
            (true, _) | (false, true) => at_most(name.suspicion, Suspicion::Code),
            (false, false) => at_most(name.suspicion, Suspicion::Slight),
        };
        self.consider(span, suspicion)
    }

    /// Finds random values a few words after their name: behind a type or an unknown scheme, or in a list.
    fn random_values(&mut self, start: usize, suspicion: Suspicion) {
        let mut others = 0;
        for token in extent::tokens(self.text, start) {
            if looks_random(&self.lossy(token.clone())) && self.consider(token.clone(), suspicion) {
                others = MOST_BETWEEN;
            } else if others == MOST_BETWEEN
                || matches!(self.text.get(token.end), Some(b':' | b'('))
                || self.text[token.end - 1] == b'='
            {
                return;
            } else {
                others += 1;
            }
        }
    }

    /// Notes the value if it is a secret. Says whether it is one, or is hidden already.
    fn consider(&mut self, span: Range<usize>, suspicion: Suspicion) -> bool {
        self.budget = self.budget.saturating_sub(span.len());
        if self.budget == 0 {
            self.skip_until = self.skip_until.max(span.end);
        }
        let scheme = extent::scheme_at(self.text, span.start).min(span.len());
        let (scheme, written) = self.text[span.clone()].split_at(scheme);
        // A brace opens a template or JSON, and `%s` is a format.
        if suspicion == Suspicion::None || matches!(written, [] | [b'{', ..] | [b'['] | [b'%', b's']) {
            return false;
        }
        if written.starts_with(REDACTED.as_bytes()) {
            return true;
        }
        let mut value = Escapes::Json.decode(written);
        if has_percent_escape(&value) {
            value = Escapes::Url.decode(&value).into_owned().into();
        }
        if secret_part(&String::from_utf8_lossy(&[scheme, &value].concat()), suspicion).is_none() {
            return false;
        }
        self.skip_until = self.skip_until.max(span.end);
        let span = span.start + scheme.len()..span.end;
        self.found.push(Finding { span, value: value.into_owned(), suspicion, quote: String::new() });
        true
    }

    /// The name before a `=` or `:`, if it may be a credential's.
    fn name_before(&self, sign: usize) -> Option<Name> {
        let closers = self.text[..sign].iter().rev().take(8).take_while(|byte| b" \t\"']*".contains(byte)).count();
        let is_quoted = self.text[sign - closers..sign].iter().any(|byte| b"\"'".contains(byte));
        let mut span = extent::name_before(self.text, sign - closers);
        // A colon in a value of a URL is read once that value has been decoded.
        if span.is_empty() || (self.text[sign] == b':' && has_percent_escape(&self.text[span.clone()])) {
            return None;
        }
        let lead = span.start.checked_sub(1).map(|at| self.text[at]);
        let mut highest = self.judge(span.clone(), if is_quoted { Place::Member } else { Place::Setting });
        let mut name = span.clone();
        for _ in 1..MOST_WORDS {
            if self.text[sign] != b':' || !self.text[..span.start].ends_with(b" ") {
                break;
            }
            span.start = extent::name_before(self.text, span.start - 1).start;
            let suspicion = self.judge(span.clone(), Place::Member);
            if suspicion > highest {
                (highest, name) = (suspicion, span.clone());
            }
        }
        (highest > Suspicion::None).then(|| Name { text: self.lossy(name), suspicion: highest, lead })
    }

    fn judge(&self, name: Range<usize>, place: Place) -> Suspicion {
        self.names.judge(&String::from_utf8_lossy(&Escapes::Url.decode(&self.text[name])), place)
    }

    /// To the end of the line, or of the quotes that it is in.
    fn line(&self, start: usize) -> Range<usize> {
        let first_word = extent::word(self.text, start, b"");
        let end = until(self.text, first_word.end, usize::MAX, |byte| b"\r\n\"'".contains(&byte));
        start..start + self.text[start..end].trim_ascii_end().len()
    }

    fn lossy(&self, span: Range<usize>) -> String {
        String::from_utf8_lossy(&self.text[span]).into_owned()
    }
}

/// No limit applies to a name that the user gave.
fn at_most(suspicion: Suspicion, limit: Suspicion) -> Suspicion {
    if suspicion == Suspicion::Named { suspicion } else { suspicion.min(limit) }
}
