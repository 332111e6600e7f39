//! Finds a key that does not go with its step's action, and says what it goes with.

use serde_saphyr::Spanned;

use super::error::{Fault, Mistake};
use super::fields::{Pairs, StepFields, line_of};
use crate::script::model::Action;

/// `fields` no longer has the ones that the action has taken. `line` is the step's.
pub fn check(action: &Action, fields: &StepFields, line: usize) -> Result<(), Fault> {
    let is_request = matches!(action, Action::Request { .. });
    let is_notification = matches!(action, Action::Notification { .. });
    let is_raw = matches!(action, Action::Raw { .. });
    let is_answered = is_request
        || matches!(
            action,
            Action::Raw { wants_reply: true, .. } | Action::Subscribe { .. } | Action::Unsubscribe { .. }
        );
    let has_until = fields.until.is_some();
    let of_step = |is_given: bool| is_given.then_some(line);
    let of_value = |value: &Option<Spanned<_>>| value.as_ref().map(line_of);
    let of_pairs = |pairs: &Option<Pairs>| of_step(pairs.is_some());
    // Each key, its line if it is there, whether it is allowed, and what it goes with.
    let keys = [
        (
            "params",
            of_pairs(&fields.params),
            !is_notification,
            "`request` or `notify`; pick a notification with `where`",
        ),
        ("params", of_pairs(&fields.params), false, "`request` or `notify`; a call has `arguments`"),
        ("arguments", of_pairs(&fields.arguments), false, "`call`; a request or notification has `params`"),
        ("progress", of_step(fields.progress.is_some()), is_request, "`call` or `request`"),
        ("reply", of_step(fields.reply.is_some()), is_raw, "`raw` or `raw_base64`"),
        ("where", of_pairs(&fields.conditions), false, "`notification`; to send a request again, use `until`"),
        ("until", of_pairs(&fields.until), !is_notification, "`call` or `request`; pick a notification with `where`"),
        ("until", of_pairs(&fields.until), is_request, "`call` or `request`"),
        ("every", of_value(&fields.every), has_until, "`until`"),
        (
            "timeout",
            of_value(&fields.timeout),
            has_until,
            "`until` or `notification`; for an answer's time, use `within`",
        ),
        ("within", of_value(&fields.within), !is_notification, "a request; a notification has `timeout`"),
        ("within", of_value(&fields.within), is_answered, "a step that sends a request and gets its answer"),
        ("fails", of_value(&fields.fails), !action.is_wait(), "a step that sends something"),
    ];
    for (field, line, is_allowed, belongs) in keys {
        if let Some(line) = line.filter(|_| !is_allowed) {
            return Err(Fault(line, Mistake::StrayField { field, belongs }));
        }
    }
    Ok(())
}
