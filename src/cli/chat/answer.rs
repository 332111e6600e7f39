//! The model's text on its way to the terminal.

use std::sync::Arc;

use super::markdown::Markdown;
use crate::sys::text::printable;
use crate::transcript::Redactor;

/// The credentials that the user gave. Unlike the log's redaction this hides nothing else: what a user is asked
/// to approve must be shown whole.
#[derive(Clone)]
pub struct Secrets(Arc<Redactor>);

/// One run of streamed text.
pub struct Answer {
    secrets: Secrets,
    /// An end that may be the start of a secret, or half of a CRLF.
    held: String,
    markdown: Option<Markdown>,
    mid_line: bool,
}

impl Secrets {
    pub fn new(redactor: Redactor) -> Self {
        Self(redactor.into())
    }

    pub fn hide(&self, text: &str) -> String {
        self.0.given_secrets(text)
    }

    pub fn clean(&self, text: &str) -> String {
        printable(&self.hide(text)).into_owned()
    }
}

impl Answer {
    /// With no width to render to, the Markdown passes as written.
    pub fn new(secrets: Secrets, width: Option<usize>) -> Self {
        Self { secrets, held: String::new(), markdown: width.map(Markdown::new), mid_line: false }
    }

    /// Gives what can be printed now.
    pub fn push(&mut self, piece: &str) -> String {
        let mut text = self.secrets.hide(&(std::mem::take(&mut self.held) + piece));
        let undecided = self.secrets.0.unfinished_length(&text).max(usize::from(text.ends_with('\r')));
        self.held = text.split_off(text.len() - undecided);
        self.render(&text)
    }

    /// Gives the rest, ending in a newline.
    pub fn finish(mut self) -> String {
        let held = std::mem::take(&mut self.held);
        let rest = self.render(&held);
        rest + &self.markdown.map_or_else(|| "\n".repeat(self.mid_line.into()), Markdown::finish)
    }

    fn render(&mut self, text: &str) -> String {
        let text = printable(text);
        self.mid_line = text.chars().next_back().map_or(self.mid_line, |last| last != '\n');
        self.markdown.as_mut().map_or_else(|| text.to_string(), |markdown| markdown.push(&text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_slips_through_by_being_split() {
        let mut redactor = Redactor::default();
        redactor.add_secret("sk-secrets");
        let mut answer = Answer::new(Secrets::new(redactor), None);
        let pieces = "a sk-secrets\r\n\x1b[2J sk-s".split_inclusive(|_| true);
        let printed: String = pieces.map(|piece| answer.push(piece)).collect();
        assert_eq!(printed + &answer.finish(), "a [REDACTED]\n\\u001b[2J sk-s\n");
    }
}
