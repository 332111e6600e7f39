//! Puts what there is to say about a step into a form that is fit to show.

use itertools::Itertools;

use super::baseline::redact_as_member;
use super::result::Detail;
use crate::sys::text::{excerpt, printable};
use crate::transcript::mask::Difference;
use crate::transcript::redact_as_text;
use crate::transport::Recorder;

/// How many differences from its baseline one step reports.
const MOST_DIFFERENCES: usize = 50;
const LONGEST_NOTE: usize = 400;

/// Printable, and free of credentials.
pub struct Told {
    pub message: String,
    pub differences: Vec<Difference>,
    /// With those that were left out.
    pub difference_count: usize,
}

impl Told {
    pub fn new(Detail { message, mut differences, unmet, .. }: Detail, recorder: &Recorder) -> Self {
        let message = printable(&recorder.redact(&message)).into_owned();
        // Cut first, a secret could no longer be recognised.
        let notes = unmet.notes.iter().map(|note| excerpt(&recorder.redact(note), LONGEST_NOTE));
        let message = std::iter::once(message).chain(notes).filter(|part| !part.is_empty()).join("; ");
        let difference_count = differences.len() + unmet.shortfalls.len();
        differences.truncate(MOST_DIFFERENCES);
        let hide = |difference: &mut Difference| redact(difference, recorder);
        differences.iter_mut().for_each(hide);
        differences.extend(unmet.shortfalls.into_iter().map(|shortfall| shortfall.into_difference(hide)));
        Self { message, differences, difference_count }
    }

    pub fn in_one_line(&self) -> String {
        std::iter::once(self.message.clone()).chain(self.differences.iter().map(Difference::to_string)).join("; ")
    }
}

fn redact(difference: &mut Difference, recorder: &Recorder) {
    let redact = |text: &str| recorder.redact(text);
    for side in difference.expected.iter_mut().chain(&mut difference.actual) {
        *side = redact_as_member(&difference.path, side.take(), |member| *member = redact_as_text(member, redact));
    }
    // A wildcard can put any of the server's keys into the path.
    difference.path = redact(&difference.path);
}
