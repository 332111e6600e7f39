//! A line of a document.

use super::Tone;
use crate::sys::text::printable;

/// Words and code on one printable line, whatever it was made from. A string converts to mere words.
#[derive(Clone, Default)]
pub struct Text {
    pub(super) spans: Vec<Span>,
    pub(super) tone: Tone,
    pub(super) link: Option<String>,
}

#[derive(Clone)]
pub(super) struct Span {
    pub text: String,
    pub is_code: bool,
}

impl Text {
    pub fn code(code: &str) -> Self {
        Self::default().and_code(code)
    }

    /// A sentence in which backticks mark code. If they do not pair up, they are shown as they are.
    pub fn marked(sentence: impl AsRef<str>) -> Self {
        let sentence = sentence.as_ref();
        if sentence.matches('`').count() % 2 == 1 || sentence.contains("``") {
            return sentence.into();
        }
        let mut text = Self::default();
        for (index, part) in sentence.split('`').enumerate() {
            text = text.with_span(part, index % 2 == 1);
        }
        text
    }

    pub fn and(self, words: &str) -> Self {
        self.with_span(words, false)
    }

    pub fn and_code(self, code: &str) -> Self {
        self.with_span(code, true)
    }

    pub fn toned(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    /// Makes it a link, but only to an HTTPS address in which nothing could end the link's markup.
    pub fn linked(self, url: &str) -> Self {
        let is_safe = |c: char| c.is_ascii_alphanumeric() || ":/.#?=%-_".contains(c);
        Self { link: (url.starts_with("https://") && url.chars().all(is_safe)).then(|| url.to_owned()), ..self }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// With no mark of what is code.
    pub(super) fn bare(&self) -> String {
        self.spans.iter().map(|span| span.text.as_str()).collect()
    }

    fn with_span(mut self, text: &str, is_code: bool) -> Self {
        let text = printable(text).replace('\n', " ");
        match self.spans.last_mut() {
            // Two spans of one kind are joined, because in Markdown they could form markup where they meet.
            Some(last) if last.is_code == is_code => last.text += &text,
            _ if text.is_empty() => {}
            _ => self.spans.push(Span { text, is_code }),
        }
        self
    }
}

impl<Words: AsRef<str>> From<Words> for Text {
    fn from(words: Words) -> Self {
        Self::default().and(words.as_ref())
    }
}
