//! Runs a session against a server.

mod judge;
mod link;

use std::time::Duration;

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::expect::{self, Unusable};
use super::script::{Fails, Step};
use super::snapshot::{SnapshotError, Updating};
use super::template::{TemplateError, Variables};
use super::{Baseline, Outcome, Session, Verdict};
use crate::client;
use crate::jsonrpc::ErrorObject;
use crate::sys::text::{excerpt, printable};
use crate::transcript::REDACTED;
use crate::transcript::mask::{Difference, Mask, view};
use crate::transport::{Recorder, Target};
use judge::{Judge, without_secrets};
use link::{Link, Reply};

/// How many differences one step reports.
const MOST_DIFFERENCES: usize = 50;
/// How long a step may go on after an interruption, so that the clean-up does not overtake it.
const GRACE: Duration = Duration::from_secs(3);
const INTERRUPTED: &str = "the run was interrupted";

pub struct Setup<'a> {
    pub target: &'a Target,
    /// The server's name in the transcript.
    pub server: &'a str,
    pub recorder: &'a Recorder,
    /// A `connect` step's own revision wins over the one in here.
    pub options: client::Options,
    pub allows_writes: bool,
    pub updating: Updating,
    /// Ends the steps. The clean-up still runs.
    pub interrupted: CancellationToken,
}

/// Why a session could not be run at all.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Connect(#[from] client::Error),
    #[error(
        "{file} calls tools that the server does not mark as read-only: {tools}\n\
         add --allow-writes if it may change this server; none of them was called"
    )]
    Writes { file: String, tools: String },
    #[error(transparent)]
    Snapshot(#[from] SnapshotError),
    #[error("in `vars`: {0}")]
    Variable(#[from] TemplateError),
}

/// How a step ended, if not well.
#[derive(Debug)]
enum Stop {
    Failed {
        message: String,
        line: Option<usize>,
        differences: Vec<Difference>,
    },
    /// It needs a variable that an earlier step did not capture.
    Unset(String),
    Redacted,
    Interrupted,
}

struct Runner<'a> {
    session: &'a Session,
    setup: &'a Setup<'a>,
    variables: Variables,
    link: Link<'a>,
    judge: Judge<'a>,
}

/// One outcome for each step. A failed step or an interruption ends a script, except for its clean-up; a changed
/// answer does not. A recording goes on regardless, since its later calls are its only clean-up.
pub async fn run(session: &Session, setup: &Setup<'_>) -> Result<Vec<Outcome>, RunError> {
    let script = &session.script;
    let mut variables = Variables::with_random();
    session.environment.iter().for_each(|(name, value)| variables.set(name, value.clone()));
    for (name, template) in &script.variables {
        variables.set(name, variables.fill(template)?);
    }
    let judge = Judge::new(session, setup, &variables)?;
    let Some(link) = setup.interrupted.run_until_cancelled(Link::open(session, setup, &variables)).await.transpose()?
    else {
        return Ok(Vec::new());
    };
    let mut runner = Runner { session, setup, variables, link, judge };

    let mut outcomes = Vec::new();
    let mut has_failed = false;
    for step in &script.steps {
        if setup.interrupted.is_cancelled() {
            outcomes.push(runner.stopped(step, Stop::Interrupted));
            continue;
        }
        if has_failed && (!matches!(session.baseline, Baseline::Recording(_)) || runner.link.is_closed()) {
            outcomes.push(runner.outcome(step, Verdict::Skip, "an earlier step failed"));
            continue;
        }
        let ended = runner.step_unless_interrupted(step).await;
        has_failed |= matches!(ended, Err(Stop::Failed { .. }));
        outcomes.push(ended.unwrap_or_else(|stop| runner.stopped(step, stop)));
    }
    for step in &script.cleanup {
        match runner.step(step).await {
            // What it would undo was never done.
            Err(Stop::Unset(_)) => {}
            ended => outcomes.push(ended.unwrap_or_else(|stop| runner.stopped(step, stop))),
        }
    }
    runner.link.close().await;
    if !setup.interrupted.is_cancelled() {
        runner.judge.finish(script, &mut outcomes)?;
    }
    Ok(outcomes)
}

impl Runner<'_> {
    /// A step that captures a value runs to its end, since the clean-up may need that value.
    async fn step_unless_interrupted(&mut self, step: &Step) -> Result<Outcome, Stop> {
        let interrupted = self.setup.interrupted.clone();
        let given_up = async {
            interrupted.cancelled().await;
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            ended = self.step(step) => ended,
            () = given_up, if step.captures.is_empty() => Err(Stop::Interrupted),
        }
    }

    async fn step(&mut self, step: &Step) -> Result<Outcome, Stop> {
        let Reply { mut answer, params, heard } = self.link.perform(step, &self.variables).await?;
        // Captures come first, so that clean-up has them whatever fails below.
        answer["notifications"] = heard.notifications.into();
        let (masks, missing) = self.capture(step, &answer)?;
        if let Some(topic) = heard.unanswered {
            return Err(Stop::failed(format!(
                "the server asked for {}, and the step has no answer to it",
                topic.name()
            )));
        }
        // Against a recording, the comparison says all this and more.
        if !matches!(self.session.baseline, Baseline::Recording(_)) {
            check_failure(step.fails, &answer)?;
            if let Some(unused) = heard.answers.first() {
                return Err(Stop::failed(format!("the server did not ask for {}", unused.topic.name())));
            }
            missing.map_or(Ok(()), Err)?;
        }
        for expectation in &step.expectations {
            if let Some((message, differences)) = expectation.check(&answer, &self.variables)? {
                return Err(Stop::Failed { message, line: expectation.line, differences });
            }
        }
        answer.as_object_mut().and_then(|members| members.shift_remove("notifications"));
        self.setup.recorder.redact_value(&mut answer);
        let masks: Vec<_> = masks.iter().chain(&step.masks).chain(&self.session.script.masks).collect();
        let (verdict, message, differences) = self.judge.compare(step, answer, &params, &masks);
        Ok(self.with_differences(self.outcome(step, verdict, message), differences))
    }

    /// The masks that hide the captured values, and the failure of the first capture that found nothing.
    fn capture(&mut self, step: &Step, answer: &Value) -> Result<(Vec<Mask>, Option<Stop>), Stop> {
        let (mut masks, mut missing) = (Vec::new(), None);
        for capture in &step.captures {
            let mask = capture.mask(&self.variables)?;
            match expect::find(&mask, answer) {
                Some(value) => self.variables.set(&capture.name, value),
                None if capture.is_optional || missing.is_some() => {}
                None => {
                    let (name, path) = (&capture.name, &capture.path);
                    let hint = if capture.pattern.is_some() {
                        " that fits the pattern".into()
                    } else {
                        expect::hint(path, answer)
                    };
                    let message = format!("`{name}` was not captured: {path} finds nothing{hint}");
                    missing = Some(Stop::Failed { message, line: capture.line, differences: Vec::new() });
                }
            }
            masks.push(mask);
        }
        Ok((masks, missing))
    }

    fn stopped(&self, step: &Step, stop: Stop) -> Outcome {
        match stop {
            Stop::Failed { message, line, differences } => {
                let outcome = Outcome { line: line.or(step.line), ..self.outcome(step, Verdict::Fail, &message) };
                self.with_differences(outcome, differences)
            }
            Stop::Unset(name) => {
                self.outcome(step, Verdict::Skip, &format!("it needs `{name}`, which was not captured"))
            }
            Stop::Redacted => {
                let message = format!(
                    "it holds a {REDACTED} value, which is never sent; a script can take it from ${{env.NAME}}"
                );
                self.outcome(step, Verdict::Withheld, &message)
            }
            Stop::Interrupted => self.outcome(step, Verdict::Skip, INTERRUPTED),
        }
    }

    fn outcome(&self, step: &Step, verdict: Verdict, message: &str) -> Outcome {
        Outcome {
            session: excerpt(&self.session.script.name, 120),
            step: excerpt(&self.setup.recorder.redact(&step.name), 120),
            file: self.session.file.clone(),
            line: step.line,
            verdict,
            message: printable(&self.setup.recorder.redact(message)).into_owned(),
            differences: Vec::new(),
        }
    }

    fn with_differences(&self, mut outcome: Outcome, mut differences: Vec<Difference>) -> Outcome {
        if differences.len() > MOST_DIFFERENCES {
            outcome.message += &format!(" (the first {MOST_DIFFERENCES} of {} differences)", differences.len());
            differences.truncate(MOST_DIFFERENCES);
        }
        for difference in &mut differences {
            for side in difference.expected.iter_mut().chain(&mut difference.actual) {
                *side = without_secrets(&difference.path, side.take(), |member| {
                    let clean = self.setup.recorder.redact(&member.to_string());
                    *member = serde_json::from_str(&clean).unwrap_or_default();
                });
            }
        }
        Outcome { differences, ..outcome }
    }
}

fn check_failure(wanted: Fails, answer: &Value) -> Result<(), Stop> {
    let error = answer.get("error").map(ErrorObject::lenient);
    let refusal = match &error {
        Some(error) => Some(error.to_string()),
        None => {
            (answer["result"]["isError"] == true).then(|| view::text_of(&answer["result"]["content"][0]["text"]).into())
        }
    };
    let message = match (wanted, refusal.map(|words| excerpt(&words, 300))) {
        (Fails::No, None) | (Fails::Yes, Some(_)) | (Fails::Maybe, _) => return Ok(()),
        (Fails::WithCode(code), _) if error.is_some_and(|error| error.code.0 == code) => return Ok(()),
        (Fails::No, Some(words)) => format!("the server refused: {words} (if it should, add `fails: true`)"),
        (Fails::WithCode(code), Some(words)) => format!("it should fail with error {code}, and failed with: {words}"),
        (_, None) => "it should fail, and succeeded".into(),
    };
    Err(Stop::failed(message))
}

impl Stop {
    fn failed(message: impl ToString) -> Self {
        Self::Failed { message: message.to_string(), line: None, differences: Vec::new() }
    }
}

impl From<TemplateError> for Stop {
    fn from(error: TemplateError) -> Self {
        match error {
            TemplateError::Unset(name) => Self::Unset(name),
            other => Self::failed(other),
        }
    }
}

impl From<Unusable> for Stop {
    fn from(error: Unusable) -> Self {
        match error {
            Unusable::Template(error) => error.into(),
            other => Self::failed(other),
        }
    }
}
