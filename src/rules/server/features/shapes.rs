//! The checks of a message's shape, apart from the pieces that have rules of their own.

use crate::rules::prelude::*;

/// Judges the server's results for a method.
pub fn results(view: View<'_>, found: &mut Findings, method: &'static str) {
    for (call, _) in view.final_results(method) {
        found.report_shape(call, call.subject(), view.result_faults(call), &[Part::Own]);
    }
}

/// Judges the params of the server's notifications of one kind.
pub fn notifications(view: View<'_>, found: &mut Findings, method: &'static str) {
    for note in view.notifications(Server, method) {
        found.report_shape(note, note, view.param_faults(note), &[Part::Own]);
    }
}
