//! The checks of a message's shape.

use crate::rules::prelude::*;

/// Judges the server's results for a method, apart from the pieces that have rules of their own.
pub fn results(view: View<'_>, found: &mut Findings, method: &'static str) {
    for (call, _) in view.final_results(method) {
        found.report_shape(call, call.subject(), view.result_faults(call), &[Part::Own]);
    }
}

/// Judges a member that has a rule of its own, in the results that hold it.
pub fn member(view: View<'_>, found: &mut Findings, methods: &[&'static str], name: &str, part: Part) {
    for (call, result) in methods.iter().flat_map(|method| view.final_results(method)) {
        if result.get(name).is_some() {
            found.report_shape(call, call.subject(), view.result_faults(call), &[part]);
        }
    }
}

/// Judges the params of the server's notifications of one kind.
pub fn notifications(view: View<'_>, found: &mut Findings, method: &'static str) {
    for note in view.notifications(Server, method) {
        found.report_shape(note, note, view.param_faults(note), &[Part::Own]);
    }
}
