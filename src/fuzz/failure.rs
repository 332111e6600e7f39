//! One way in which a call went wrong, and how to tell whether two had the same cause.

use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use super::trace::Trace;
use crate::sys::text::{excerpt, text_of};
use crate::transcript::mask::walk;

/// The start of a message says what went wrong. The rest says with what.
const WORDS_OF_A_CAUSE: usize = 6;

/// The gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Crash,
    Hang,
    InternalError,
    OutputSchema,
    Protocol,
    InvalidAccepted,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: Kind,
    pub tool: String,
    pub message: String,
    pub trace: Trace,
    /// The server's words for it, without what depends on the arguments.
    gist: String,
    /// It may be the network's doing or the machine's, so it counts only if it happens again.
    pub is_doubtful: bool,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Crash => "crash",
            Self::Hang => "hang",
            Self::InternalError => "internal-error",
            Self::OutputSchema => "output-schema",
            Self::Protocol => "protocol",
            Self::InvalidAccepted => "invalid-accepted",
        }
    }

    pub fn is_warning(self) -> bool {
        self == Self::InvalidAccepted
    }
}

impl Failure {
    /// `words` are the part of the message that differs from cause to cause.
    pub fn new(kind: Kind, tool: &str, message: &str, words: &str, arguments: &Value) -> Self {
        Self {
            kind,
            tool: tool.to_owned(),
            message: excerpt(message, 300),
            trace: Trace::default(),
            gist: gist(words, arguments),
            is_doubtful: kind == Kind::Hang,
        }
    }

    pub fn doubted(self) -> Self {
        Self { is_doubtful: true, ..self }
    }

    /// The message, with what stderr adds to it.
    pub fn summary(&self) -> String {
        let is_news =
            |thrown: &&String| !self.message.contains(thrown.split_once(": ").map_or(&***thrown, |(_, why)| why));
        let mut summary = self.message.clone();
        if matches!(self.kind, Kind::Crash | Kind::InternalError) {
            summary
                .extend(self.trace.thrown.iter().filter(is_news).map(|thrown| format!("; {}", excerpt(thrown, 200))));
            summary.extend(self.trace.place.iter().map(|place| format!(", at {}", excerpt(place, 80))));
        }
        summary
    }

    /// Whether one mend is likely to end both. For two tools that takes a line of code or of output in common.
    pub fn has_cause_of(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.trace, &other.trace);
        let class =
            |trace: &'_ Trace| trace.thrown.as_ref().and_then(|thrown| thrown.split(':').next()).map(str::to_owned);
        if self.kind != other.kind {
            false
        } else if self.kind == Kind::Protocol && self.tool == other.tool {
            // What a tool prints depends on its input in any way at all.
            self.message.split(": ").next() == other.message.split(": ").next()
        } else if matches!(self.kind, Kind::Crash | Kind::InternalError)
            && ours.place.is_some()
            && theirs.place.is_some()
        {
            ours.place == theirs.place
                && class(ours) == class(theirs)
                && (self.tool == other.tool || ours.thrown == theirs.thrown)
        } else {
            let is_same_class = class(ours).zip(class(theirs)).is_none_or(|(ours, theirs)| ours == theirs);
            self.gist == other.gist && is_same_class && (self.tool == other.tool || self.kind == Kind::Protocol)
        }
    }
}

/// The first words of a text, leaving out numbers, quotations and whatever was sent.
fn gist(text: &str, arguments: &Value) -> String {
    let mut text = excerpt(text, 1000);
    walk::each_scalar(arguments, |_, value| {
        let sent = text_of(value);
        if sent.len() > 2 {
            text = text.replace(&*sent, " ");
        }
    });
    let unquoted = text.replace("n't", "nt").split(['\'', '"', '`']).step_by(2).join(" ");
    let words = unquoted.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let plain = words.filter(|word| word.len() > 1 && !word.contains(|c: char| c.is_ascii_digit()));
    plain.map(|word| word.trim_end_matches('s')).take(WORDS_OF_A_CAUSE).join(" ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn failure(tool: &str, words: &str, sent: &str) -> Failure {
        Failure::new(Kind::InternalError, tool, words, words, &json!({"text": sent}))
    }

    #[test]
    fn the_input_in_a_message_makes_no_new_cause() {
        let first = failure("label", "'ascii' codec can't encode character '\\xf1' in position 1", "añ");
        let second = failure("label", "'ascii' codec can't encode characters in position 0-2", "日本語");
        assert!(first.has_cause_of(&second));
        assert!(failure("a", "no rate for peso", "peso").has_cause_of(&failure("a", "no rate for yen", "yen")));
        assert!(!first.has_cause_of(&failure("label", "division by zero", "")));
    }

    #[test]
    fn two_tools_share_a_cause_only_if_they_fail_on_one_line() {
        let at = |tool, place: &str| {
            let trace = Trace { place: Some(place.into()), thrown: Some("KeyError: 1".into()), lines: Vec::new() };
            Failure { trace, ..failure(tool, "failed", "") }
        };
        assert!(at("a", "db.py:3").has_cause_of(&at("b", "db.py:3")));
        assert!(!at("a", "db.py:3").has_cause_of(&at("a", "db.py:9")));
        assert!(!failure("a", "failed", "").has_cause_of(&failure("b", "failed", "")));
    }
}
