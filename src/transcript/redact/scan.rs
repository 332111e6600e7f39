//! Finds the secrets in a text, under every layer of JSON and URL escapes.

use std::borrow::Cow;
use std::ops::Range;

use super::escapes::{Escapes, has_percent_escape};
use super::finding::{Finding, merged};
use super::json::{self, Scalar};
use super::known::{Known, Reach, Search};
use super::names::{Names, Suspicion};
use super::{prose, values};

/// How many layers of JSON inside JSON strings are followed.
const MOST_NESTING: usize = 8;
/// How many layers of other escapes are taken off. Each may be of two kinds, so the work doubles with each.
const MOST_DECODINGS: usize = 3;
/// A shorter number equals a secret too often by chance.
const SHORTEST_NUMBER: usize = 6;

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    known: &'a Known,
    names: &'a Names,
    /// Nothing is guessed from names or forms.
    only_known: bool,
    /// Of the known secrets, only those that the user gave are sought.
    only_given: bool,
    nesting: usize,
    decodings: usize,
    /// The text is a member's name, or a value that the protocol defines.
    is_vocabulary: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(known: &'a Known, names: &'a Names) -> Self {
        Self { known, names, only_known: false, only_given: false, nesting: 0, decodings: 0, is_vocabulary: false }
    }

    pub fn only_given(self) -> Self {
        Self { only_known: true, only_given: true, ..self }
    }

    /// The findings are in order and apart. `suspicion` comes from the name that the text stands under.
    pub fn scan(self, text: &[u8], suspicion: Suspicion) -> Vec<Finding> {
        if suspicion > Suspicion::None && !self.only_known {
            let lossy = String::from_utf8_lossy(text);
            if let Some(secret) = values::secret_part(&lossy, suspicion) {
                return vec![Finding::at(text, secret.start..text.len(), suspicion)];
            }
        }
        let (mut findings, mut regions, mut at) = (Vec::new(), Vec::new(), 0);
        while let Some(start) = json::find_start(text, at).filter(|_| self.nesting < MOST_NESTING) {
            self.prose(text, at..start, &mut findings);
            at = json::walk(text, start, self.names, |scalar| self.scalar(text, scalar, &mut findings));
            regions.push(start..at);
        }
        self.prose(text, at..text.len(), &mut findings);

        // A secret that spans several values of a message is not sought, since hiding it would break the JSON.
        let is_json = matches!(&regions[..], [only] if only.len() == text.trim_ascii().len());
        if !is_json || self.nesting > 0 {
            for span in self.known.find(text, self.search()) {
                if span_around(&regions, span.start).is_none_or(|region| region.end < span.end) {
                    findings.push(Finding::at(text, span, Suspicion::None));
                }
            }
        }
        let mut findings = merged(findings);
        if is_json {
            return findings;
        }
        // JSON and named values have been read with their escapes, and would be misread without them.
        let named = findings.iter().filter(|finding| finding.suspicion > Suspicion::None);
        let named: Vec<_> = named.map(|finding| finding.span.start.saturating_sub(1)..finding.span.end).collect();
        let mut has_dropped_more = false;
        for finding in self.under_escapes(text) {
            let around = [&regions, &named].into_iter().filter_map(|spans| span_around(spans, finding.span.start));
            match around.map(|span| span.end).max() {
                Some(end) if finding.span.end <= end => {}
                Some(_) if finding.suspicion > Suspicion::None => has_dropped_more = true,
                _ => findings.push(finding),
            }
        }
        // A guess may have been merged with a known secret that goes on past the named value, as one with a space does.
        if has_dropped_more {
            findings.extend(Self { only_known: true, ..self }.scan(text, Suspicion::None));
        }
        merged(findings)
    }

    fn scalar(self, text: &[u8], scalar: Scalar, findings: &mut Vec<Finding>) {
        let inner = Self { nesting: self.nesting + 1, is_vocabulary: scalar.is_vocabulary, ..self };
        let written = &text[scalar.span.clone()];
        // Most of a message is short words, in which only a known secret can be.
        let is_word = written.len() < values::SHORTEST_WELL_KNOWN
            && written.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_./ ".contains(byte));
        if is_word && scalar.suspicion == Suspicion::None && self.known.find(written, inner.search()).is_empty() {
            return;
        }
        if !scalar.is_number {
            findings.extend(inner.decoded(text, scalar.span, Escapes::Json, scalar.suspicion));
            return;
        }
        let is_code =
            scalar.suspicion >= Suspicion::Code && written.len() >= 3 && written.iter().all(u8::is_ascii_digit);
        let is_named = !self.only_known && (is_code || scalar.suspicion == Suspicion::Named);
        let is_known = || self.known.find(written, inner.search()).first() == Some(&(0..written.len()));
        if is_named || (written.len() >= SHORTEST_NUMBER && is_known()) {
            findings.push(Finding { quote: "\"".into(), ..Finding::at(text, scalar.span, scalar.suspicion) });
        }
    }

    fn prose(self, text: &[u8], span: Range<usize>, findings: &mut Vec<Finding>) {
        if self.only_known || span.is_empty() {
            return;
        }
        findings.extend(prose::find(text, span.clone(), self.names));
        for place in values::well_known(&text[span.clone()]) {
            findings.push(Finding::at(text, span.start + place.start..span.start + place.end, Suspicion::Sure));
        }
    }

    /// Looks again at each line that has escapes outside any JSON string: a URL, or JSON that was cut or quoted.
    fn under_escapes(self, text: &[u8]) -> Vec<Finding> {
        let mut findings = Vec::new();
        if self.decodings == MOST_DECODINGS || memchr::memchr2(b'\\', b'%', text).is_none() {
            return findings;
        }
        let (inner, mut start) = (Self { decodings: self.decodings + 1, ..self }, 0);
        for line in text.split_inclusive(|byte| *byte == b'\n') {
            let span = start..start + line.len();
            if Escapes::Json.are_in(line) {
                findings.extend(inner.decoded(text, span.clone(), Escapes::Json, Suspicion::None));
            }
            if has_percent_escape(line) {
                findings.extend(inner.decoded(text, span.clone(), Escapes::Url, Suspicion::None));
            }
            start = span.end;
        }
        findings
    }

    /// Scans a part of `text` with one layer of escapes taken off, and gives places in `text`.
    fn decoded(self, text: &[u8], span: Range<usize>, escapes: Escapes, suspicion: Suspicion) -> Vec<Finding> {
        let written = &text[span.clone()];
        let decoded = escapes.decode(written);
        let mut findings = self.scan(&decoded, suspicion);
        if matches!(decoded, Cow::Owned(_)) {
            escapes.locate(written, findings.iter_mut().map(|finding| &mut finding.span));
        }
        for finding in &mut findings {
            finding.span = span.start + finding.span.start..span.start + finding.span.end;
            finding.quote = escapes.encode_quote(&finding.quote);
        }
        findings
    }

    fn search(self) -> Search {
        let least_reach = if self.is_vocabulary { Reach::Anywhere } else { Reach::Word };
        Search { least_reach, only_given: self.only_given }
    }
}

/// Of spans that are in order, the one that begins before this place and goes on past it.
fn span_around(spans: &[Range<usize>], at: usize) -> Option<&Range<usize>> {
    spans[..spans.partition_point(|span| span.start < at)].last().filter(|span| at < span.end)
}
