//! Whether an answer is what its step demands, apart from the snapshot.

use serde_json::Value;

use super::result::{Detail, Stop};
use super::send::Reply;
use crate::jsonrpc::ErrorObject;
use crate::mcp::Outcome;
use crate::script::model::{Fails, Step};
use crate::script::shortfall::Unmet;
use crate::script::template::Variables;
use crate::script::time;
use crate::sys::text::text_of;
use crate::transcript::mask::Mask;

/// Sets the variables that the step captures, and gives the masks that hide them. `None` if there is nothing to
/// compare with a snapshot. A failure tells of everything that is unmet.
pub fn judge(
    step: &Step,
    reply: &mut Reply,
    variables: &mut Variables,
    is_recording: bool,
) -> Result<Option<Vec<Mask>>, Stop> {
    reply.show_notifications();
    let Reply { answer, heard, fault, .. } = reply;
    // Captures come first, so that the clean-up has them whatever fails below.
    let mut not_captured = Detail::default();
    let masks = capture(step, answer, variables, &mut not_captured)?;
    if let Some(topic) = heard.unanswered.map(|topic| topic.name()) {
        return Err(Stop::failed(format!("the server asked for {topic}, and the step has no answer to it")));
    }
    if let Some(fault) = fault {
        return Err(Stop::failed(fault));
    }
    // A refusal has nothing to capture or to compare. The steps that need its values are skipped.
    if step.fails == Fails::Gracefully && Outcome::of_response(answer).is_failure() {
        return Ok(None);
    }
    let mut detail = Detail::default();
    // Against a recording, the comparison says all this and more.
    if !is_recording {
        check_fails(step.fails, answer, &mut detail.unmet);
        // With the wrong outcome, a missing value is no news.
        if detail.unmet.notes.is_empty() {
            detail = not_captured;
        }
        if let Some(unused) = heard.unused_answers.first() {
            detail.unmet.note(format!("the server did not ask for {}", unused.topic.name()));
        }
    }
    check_expectations(step, answer, variables, &mut detail)?;
    if detail.unmet.notes.is_empty() { Ok(Some(masks)) } else { Err(Stop::Failed(detail)) }
}

/// What to say if the answer took longer than the step allows.
pub fn slowness(step: &Step, reply: &Reply) -> Option<String> {
    let budget = step.within.filter(|budget| reply.took > *budget)?;
    Some(format!("the answer took {}, and should come within {}", time::measured(reply.took), time::written(budget)))
}

/// Gives the masks that hide the captured values, and tells `missing` of the captures that found nothing.
pub fn capture(
    step: &Step,
    answer: &Value,
    variables: &mut Variables,
    missing: &mut Detail,
) -> Result<Vec<Mask>, Stop> {
    let mut masks = Vec::new();
    for capture in &step.captures {
        let mask = capture.mask(variables)?;
        if let Some(value) = mask.first_in(answer) {
            variables.set(&capture.name, value);
        } else if !capture.is_optional {
            missing.line = missing.line.or(capture.line);
            capture.explain_absence(answer, variables, &mut missing.unmet)?;
        }
        masks.push(mask);
    }
    Ok(masks)
}

/// The server's words, if the answer is an error of either kind.
pub fn refusal_in(answer: &Value) -> Option<String> {
    match Outcome::of_response(answer) {
        Outcome::Error => Some(ErrorObject::lenient(&answer["error"]).to_string()),
        Outcome::ToolError => Some(text_of(&answer["result"]["content"][0]["text"]).into_owned()),
        Outcome::Success | Outcome::InputRequired => None,
    }
}

fn check_expectations(step: &Step, answer: &Value, variables: &Variables, detail: &mut Detail) -> Result<(), Stop> {
    let (earlier_notes, mut failed, mut unchecked) = (detail.unmet.notes.len(), Vec::new(), None);
    for expectation in &step.expectations {
        match expectation.check(answer, variables, &mut detail.unmet) {
            Ok(true) => {}
            Ok(false) => failed.push(expectation),
            Err(error) => unchecked = unchecked.or(Some(Stop::from(error))),
        }
    }
    if let Some(first) = failed.first() {
        let summary = match failed.len() {
            1 => format!("{} is not as expected", first.path),
            count => format!("{count} of {} expectations are not met", step.expectations.len()),
        };
        detail.unmet.notes.insert(earlier_notes, summary);
        detail.line = detail.line.or(first.line);
    }
    match unchecked {
        // One that lacks a variable must not turn a failed step into a skipped one.
        Some(stop) if detail.unmet.notes.is_empty() => return Err(stop),
        Some(Stop::Failed(other)) => detail.unmet.note(other.message),
        _ => {}
    }
    Ok(())
}

fn check_fails(wanted: Fails, answer: &Value, unmet: &mut Unmet) {
    let error = answer.get("error");
    match (wanted, refusal_in(answer)) {
        (Fails::No, None) | (Fails::Yes, Some(_)) | (Fails::Maybe | Fails::Gracefully, _) => {}
        (Fails::WithCode(code), _) if error.is_some_and(|error| ErrorObject::lenient(error).code.0 == code) => {}
        (Fails::No, Some(words)) => {
            unmet.note(format!("the server refused: {words}"));
            unmet.note("if it should, add `fails: true`");
            match error {
                Some(error) => unmet.add("$.error", None, None, Some(error)),
                None => unmet.add("$.result.isError", None, Some(&false.into()), answer["result"].get("isError")),
            }
        }
        (Fails::WithCode(code), Some(words)) => {
            let how = if error.is_some() { "with" } else { "with a result that has isError" };
            unmet.note(format!("it should fail with error {code}, and failed {how}: {words}"));
            unmet.add("$.error.code", None, Some(&code.into()), answer["error"].get("code"));
        }
        (Fails::WithCode(code), None) => {
            unmet.note(format!("it should fail with error {code}, and succeeded"));
            unmet.add("$.error.code", None, Some(&code.into()), None);
            unmet.add("$.result", None, None, answer.get("result"));
        }
        (Fails::Yes, None) => {
            unmet.note("it should fail, and succeeded");
            unmet.add("$.result", Some("isError"), Some(&true.into()), answer.get("result"));
        }
    }
}
