//! What one rule finds in one revision's traffic.

use std::fmt::Display;

use super::shape::{self, Part};
use super::view::{Exchange, Msg, Report};
use crate::sys::text::excerpt;

#[derive(Debug, Default)]
pub struct Findings {
    pub(super) passes: usize,
    /// The records behind the passes that name any. `None` if nobody wants them.
    pub(super) kept_in: Option<Vec<usize>>,
    pub(super) faults: Vec<Fault>,
    /// Each with the record that no other rule may have blamed.
    pub(super) fallbacks: Vec<(usize, Fault)>,
    /// A rule that did blame one of those.
    pub(super) claimant: Option<&'static str>,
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

/// Something that stands for records. A message brings its request, response or cause along.
pub trait Evidence {
    fn add_to(self, records: &mut Vec<usize>);
}

impl Fault {
    pub(super) fn new(evidence: impl Evidence, message: &str) -> Self {
        let mut records = Vec::new();
        evidence.add_to(&mut records);
        records.sort_unstable();
        records.dedup();
        Self { message: excerpt(message, 400), evidence: records }
    }
}

impl Findings {
    /// The rule's trigger was seen, and the rule was kept.
    pub fn pass(&mut self) {
        self.passes += 1;
    }

    fn pass_in(&mut self, evidence: impl Evidence) {
        self.pass();
        if let Some(records) = &mut self.kept_in {
            evidence.add_to(records);
        }
    }

    /// A pass for each of these.
    pub fn pass_each(&mut self, triggers: impl Iterator) {
        self.passes += triggers.count();
    }

    pub fn fault(&mut self, evidence: impl Evidence, message: impl AsRef<str>) {
        self.faults.push(Fault::new(evidence, message.as_ref()));
    }

    /// A fault in the record `at`, unless a narrower rule has found one there. So whatever goes wrong is
    /// reported, and only once.
    pub fn fault_unless_claimed(&mut self, at: usize, evidence: impl Evidence, message: impl AsRef<str>) {
        self.fallbacks.push((at, Fault::new((at, evidence), message.as_ref())));
    }

    /// A pass if `kept`, else a fault.
    pub fn require<S: AsRef<str>>(&mut self, kept: bool, evidence: impl Evidence, message: impl FnOnce() -> S) {
        if kept { self.pass_in(evidence) } else { self.fault(evidence, message()) }
    }

    /// A pass if `kept`, else a fault that says what was sent and what that got.
    pub fn require_reply(&mut self, kept: bool, call: Msg<'_>, sent: impl Display) {
        self.require(kept, call, || format!("{sent} got {}", call.got()));
    }

    /// A fault if there is a problem, else a pass.
    pub fn report(&mut self, evidence: impl Evidence, problem: Option<impl AsRef<str>>) {
        match problem {
            Some(message) => self.fault(evidence, message),
            None => self.pass_in(evidence),
        }
    }

    /// A pass, or one fault that names the first wrong place in these parts and counts the rest.
    pub fn report_shape(&mut self, message: Msg<'_>, subject: impl Display, faults: Vec<shape::Fault>, parts: &[Part]) {
        let mut faults = faults.iter().filter(|fault| parts.contains(&fault.part));
        match (faults.next(), faults.count()) {
            (None, _) => self.pass_in(message),
            (Some(only), 0) => self.fault(message, format!("{subject}: {only}")),
            (Some(first), more) => self.fault(message, format!("{subject}: {first} (and {more} more)")),
        }
    }

    /// Why there is no verdict. It shows only if nothing passes or fails.
    pub fn skip(&mut self, reason: impl AsRef<str>) {
        self.skipped.get_or_insert_with(|| excerpt(reason.as_ref(), 400));
    }

    /// As [`Self::skip`], for something that we are unable to judge. The report names it even if the rest passes.
    pub fn leave_out(&mut self, subject: &str, reason: &str) {
        self.skip(reason);
        self.left_out.get_or_insert_with(|| excerpt(&format!("{subject} was not judged: {reason}"), 400));
    }
}

impl Evidence for usize {
    fn add_to(self, records: &mut Vec<usize>) {
        records.push(self);
    }
}

impl Evidence for Msg<'_> {
    fn add_to(self, records: &mut Vec<usize>) {
        let request = self.request().or_else(|| self.carrier());
        for message in [Some(self), request, self.response()].into_iter().flatten() {
            records.push(message.at);
            records.extend(message.exchange().and_then(|exchange| exchange.head_at(message.from)));
        }
        let created = self.task().filter(|_| self.request().unwrap_or(self).creates_task);
        records.extend(created.into_iter().flat_map(|task| task.landmarks()));
        records.extend(self.cause().map(|cause| cause.at));
        if self.response().is_none() {
            records.extend(self.ending.record());
            records.extend(self.exchange().and_then(|exchange| exchange.replies.first().copied()));
        }
    }
}

impl Evidence for Report<'_> {
    fn add_to(self, records: &mut Vec<usize>) {
        records.extend([self.message.at, self.at]);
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
        if let Some(evidence) = self {
            evidence.add_to(records);
        }
    }
}

impl<E: Evidence> Evidence for Vec<E> {
    fn add_to(self, records: &mut Vec<usize>) {
        for evidence in self {
            evidence.add_to(records);
        }
    }
}
