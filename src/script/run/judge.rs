//! Whether an answer is what its step demands, apart from the snapshot.

use serde_json::Value;

use super::baseline::redact_as_member;
use super::result::{Detail, Stop};
use super::sender::Reply;
use crate::jsonrpc::ErrorObject;
use crate::mcp::Outcome;
use crate::script::model::{Fails, Step};
use crate::script::template::Variables;
use crate::sys::text::{excerpt, text_of};
use crate::transcript::mask::{Difference, Mask};
use crate::transcript::redact_as_text;
use crate::transport::Recorder;

/// Sets the variables that the step captures, and gives the masks that hide them. `None` if there is nothing to
/// compare with a snapshot.
pub fn judge(
    step: &Step,
    reply: &mut Reply,
    variables: &mut Variables,
    is_recording: bool,
) -> Result<Option<Vec<Mask>>, Stop> {
    let Reply { answer, heard, fault, .. } = reply;
    answer["notifications"] = std::mem::take(&mut heard.notifications).into();
    // Captures come first, so that the clean-up has them whatever fails below.
    let (masks, not_captured) = capture(step, answer, variables)?;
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
    // Against a recording, the comparison says all this and more.
    if !is_recording {
        check_fails(step.fails, answer)?;
        if let Some(unused) = heard.unused_answers.first() {
            return Err(Stop::failed(format!("the server did not ask for {}", unused.topic.name())));
        }
        if let Some(detail) = not_captured {
            return Err(Stop::Failed(detail));
        }
    }
    for expectation in &step.expectations {
        if let Some((message, differences)) = expectation.check(answer, variables)? {
            return Err(Stop::Failed(Detail { message, line: expectation.line, differences, ..Detail::default() }));
        }
    }
    Ok(Some(masks))
}

pub fn redact_sides(difference: &mut Difference, recorder: &Recorder) {
    let redact = |text: &str| recorder.redact(text);
    for side in difference.expected.iter_mut().chain(&mut difference.actual) {
        *side = redact_as_member(&difference.path, side.take(), |member| *member = redact_as_text(member, redact));
    }
}

/// Gives the masks that hide the captured values, and the failure of the first capture that found nothing.
fn capture(step: &Step, answer: &Value, variables: &mut Variables) -> Result<(Vec<Mask>, Option<Detail>), Stop> {
    let (mut masks, mut failure) = (Vec::new(), None);
    for capture in &step.captures {
        let mask = capture.mask(variables)?;
        if let Some(value) = mask.first_in(answer) {
            variables.set(&capture.name, value);
        } else if !capture.is_optional && failure.is_none() {
            failure = Some(Detail { line: capture.line, ..Detail::new(capture.explain_absence(answer)) });
        }
        masks.push(mask);
    }
    Ok((masks, failure))
}

fn check_fails(wanted: Fails, answer: &Value) -> Result<(), Stop> {
    let refusal = match Outcome::of_response(answer) {
        Outcome::Error => Some(ErrorObject::lenient(&answer["error"]).to_string()),
        Outcome::ToolError => Some(text_of(&answer["result"]["content"][0]["text"]).into_owned()),
        Outcome::Success | Outcome::InputRequired => None,
    };
    let code = answer.get("error").map(|error| ErrorObject::lenient(error).code.0);
    let message = match (wanted, refusal.map(|words| excerpt(&words, 300))) {
        (Fails::No, None) | (Fails::Yes, Some(_)) | (Fails::Maybe | Fails::Gracefully, _) => return Ok(()),
        (Fails::WithCode(wanted), _) if code == Some(wanted) => return Ok(()),
        (Fails::No, Some(words)) => format!("the server refused: {words} (if it should, add `fails: true`)"),
        (Fails::WithCode(code), Some(words)) => format!("it should fail with error {code}, and failed with: {words}"),
        (_, None) => "it should fail, and succeeded".into(),
    };
    Err(Stop::failed(message))
}
