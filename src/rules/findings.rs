//! What one rule finds in one revision's traffic.

use serde_json::Value;

use super::{Exchange, Msg};
use crate::sys::text::excerpt;

#[derive(Debug, Default)]
pub struct Findings {
    pub(super) passes: usize,
    pub(super) faults: Vec<Fault>,
    pub(super) skipped: Option<String>,
    pub(super) left_out: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// One printable line.
    pub message: String,
    /// What was sent and what came back, as rising indexes into the judged records.
    pub evidence: Vec<usize>,
}

/// Something that stands for records. A message brings its request or response along.
pub trait Evidence {
    fn add_to(self, records: &mut Vec<usize>);
}

impl Findings {
    /// The rule's trigger was seen, and the rule was kept.
    pub fn pass(&mut self) {
        self.passes += 1;
    }

    pub fn fault(&mut self, evidence: impl Evidence, message: impl AsRef<str>) {
        let mut records = Vec::new();
        evidence.add_to(&mut records);
        records.sort_unstable();
        records.dedup();
        self.faults.push(Fault { message: excerpt(message.as_ref(), 400), evidence: records });
    }

    /// A pass if `kept`, else a fault.
    pub fn require<S: AsRef<str>>(&mut self, kept: bool, evidence: impl Evidence, message: impl FnOnce() -> S) {
        if kept { self.pass() } else { self.fault(evidence, message()) }
    }

    /// A fault if there is a problem, else a pass.
    pub fn report(&mut self, evidence: impl Evidence, problem: Option<impl AsRef<str>>) {
        match problem {
            Some(message) => self.fault(evidence, message),
            None => self.pass(),
        }
    }

    /// Why there is no verdict. It shows only if nothing passes or fails.
    pub fn skip(&mut self, reason: impl AsRef<str>) {
        self.skipped.get_or_insert_with(|| excerpt(reason.as_ref(), 400));
    }

    /// As [`Self::skip`] for what is beyond us, which the user hears of whatever else passes.
    pub fn leave_out(&mut self, subject: &str, reason: &str) {
        self.skip(reason);
        self.left_out.get_or_insert_with(|| excerpt(&format!("{subject} was not judged: {reason}"), 400));
    }
}

/// A peer's value as short JSON, for a message.
pub fn show(value: &Value) -> String {
    excerpt(&value.to_string(), 80)
}

impl Evidence for usize {
    fn add_to(self, records: &mut Vec<usize>) {
        records.push(self);
    }
}

impl Evidence for Msg<'_> {
    fn add_to(self, records: &mut Vec<usize>) {
        let request = self.request().or_else(|| self.exchange()?.posted());
        for message in [Some(self), request, self.response()].into_iter().flatten() {
            records.push(message.at);
            records.extend(message.exchange().and_then(|exchange| exchange.head_at(message.from)));
        }
        if self.response().is_none() {
            records.extend(self.ending.record());
            records.extend(self.exchange().and_then(|exchange| exchange.replies.first().copied()));
        }
    }
}

impl Evidence for Exchange<'_> {
    fn add_to(self, records: &mut Vec<usize>) {
        records.push(self.at);
        records.extend(self.replies.first());
        records.extend(self.posted().and_then(Msg::response).map(|response| response.at));
    }
}

impl<A: Evidence, B: Evidence> Evidence for (A, B) {
    fn add_to(self, records: &mut Vec<usize>) {
        self.0.add_to(records);
        self.1.add_to(records);
    }
}

impl<E: Evidence> Evidence for Option<E> {
    fn add_to(self, records: &mut Vec<usize>) {
        self.into_iter().for_each(|evidence| evidence.add_to(records));
    }
}

impl<E: Evidence> Evidence for Vec<E> {
    fn add_to(self, records: &mut Vec<usize>) {
        self.into_iter().for_each(|evidence| evidence.add_to(records));
    }
}
