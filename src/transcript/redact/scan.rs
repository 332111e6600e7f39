//! Finds the secrets in a text, under every layer of JSON and URL escapes.

use std::borrow::Cow;
use std::ops::Range;

use super::escapes::{Escapes, has_percent_escape};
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

pub struct Finding {
    pub span: Range<usize>,
    /// Decoded.
    pub value: Vec<u8>,
    /// What gave it away. `None` for a secret that was known.
    pub suspicion: Suspicion,
    /// For a number, the quotation mark that keeps the JSON valid around its marker.
    pub quote: String,
}

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    known: &'a Known,
    names: &'a Names,
    /// Only the secrets that the user gave are sought, and nothing is guessed from names.
    only_given: bool,
    nesting: usize,
    decodings: usize,
    is_vocabulary: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(known: &'a Known, names: &'a Names) -> Self {
        Self { known, names, only_given: false, nesting: 0, decodings: 0, is_vocabulary: false }
    }

    pub fn only_given(self) -> Self {
        Self { only_given: true, ..self }
    }

    /// In order and apart. `suspicion` is that of the name which the text stands under.
    pub fn scan(self, text: &[u8], suspicion: Suspicion) -> Vec<Finding> {
        if suspicion > Suspicion::None && !self.only_given {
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

        // In a message, the walk has seen all that can be replaced with the JSON left valid.
        let is_json = matches!(&regions[..], [only] if only.len() == text.trim_ascii().len());
        if !is_json || self.nesting > 0 {
            let known = self.known.find(text, self.search()).into_iter();
            let known =
                known.filter(|span| span_around(&regions, span.start).is_none_or(|region| region.end < span.end));
            findings.extend(known.map(|span| Finding::at(text, span, Suspicion::None)));
        }
        let mut findings = merged(findings);
        if !is_json {
            // Without its escapes, what has been understood already would be read wrongly.
            let named = findings.iter().filter(|finding| finding.suspicion > Suspicion::None);
            let named: Vec<_> = named.map(|finding| finding.span.start.saturating_sub(1)..finding.span.end).collect();
            let is_news = |finding: &Finding| {
                let is_known = finding.suspicion == Suspicion::None;
                let is_inside = |spans| {
                    span_around(spans, finding.span.start).is_some_and(|span| !is_known || finding.span.end <= span.end)
                };
                !is_inside(&regions) && !is_inside(&named)
            };
            findings.extend(self.under_escapes(text).into_iter().filter(is_news));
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
        let is_named = !self.only_given && (is_code || scalar.suspicion == Suspicion::Named);
        let is_known = || self.known.find(written, inner.search()).first() == Some(&(0..written.len()));
        if is_named || (written.len() >= SHORTEST_NUMBER && is_known()) {
            findings.push(Finding { quote: "\"".into(), ..Finding::at(text, scalar.span, scalar.suspicion) });
        }
    }

    fn prose(self, text: &[u8], span: Range<usize>, findings: &mut Vec<Finding>) {
        if self.only_given || span.is_empty() {
            return;
        }
        let shifted = |inner: Range<usize>| span.start + inner.start..span.start + inner.end;
        for prose::Named { span, value, suspicion } in prose::find(text, span.clone(), self.names) {
            findings.push(Finding { span, value, suspicion, quote: String::new() });
        }
        for place in values::well_known(&text[span.clone()]) {
            findings.push(Finding::at(text, shifted(place), Suspicion::Sure));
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

impl Finding {
    pub fn at(text: &[u8], span: Range<usize>, suspicion: Suspicion) -> Self {
        Self { value: text[span.clone()].to_vec(), span, suspicion, quote: String::new() }
    }
}

/// Of spans that are in order, the one that begins before this place and goes on past it.
fn span_around(spans: &[Range<usize>], at: usize) -> Option<&Range<usize>> {
    spans[..spans.partition_point(|span| span.start < at)].last().filter(|span| at < span.end)
}

/// Findings that overlap become one, with the value of the first and longest.
pub fn merged(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_key(|finding| (finding.span.start, std::cmp::Reverse(finding.span.end)));
    findings.dedup_by(|later, earlier| {
        let overlaps = later.span.start < earlier.span.end;
        if overlaps {
            earlier.span.end = earlier.span.end.max(later.span.end);
        }
        overlaps
    });
    findings
}
