//! Sends steps again, with the ids that the server gives this time.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::Value;

use super::failure::{Failure, Kind};
use super::history::Step;
use super::judge::{Call, Ending};
use super::secrets::Secrets;
use super::server::Server;
use super::subject::Subject;
use crate::client;
use crate::mcp::unhandled::has_succeeded;
use crate::schema::generate::{MARK, Pick, mark_of_replay};
use crate::sys::text::text_of;
use crate::transcript::mask::walk;

/// Up to this many steps must show their failure with no other, and no refusal of a needed step, on the way.
const LONGEST_CLEAN: usize = 12;

/// How long a server gets to show what a call has left behind, such as a promise that fails.
const AFTERMATH: Duration = Duration::from_millis(100);
const LONG_AFTERMATH: Duration = Duration::from_millis(600);

pub struct Replayer<'a, 's> {
    pub server: &'a mut Server<'s>,
    pub subjects: &'a [Subject],
    pub secrets: &'a Secrets<'s>,
    replays: usize,
}

/// Steps whose last one fails.
#[derive(Clone)]
pub struct Showing {
    /// As they are to be sent again.
    pub steps: Vec<Step>,
    /// As they were sent.
    pub sent: Vec<Step>,
    pub failure: Failure,
    /// It showed only some time after the last answer.
    pub came_late: bool,
}

#[derive(Clone, Copy)]
pub struct Manner {
    /// On a new process or in a new session.
    pub is_fresh: bool,
    /// The names that we made up are made up anew, since a server may keep its data from one start to the next.
    pub renames: bool,
    /// The server gets longer to show what the last call has left behind.
    pub is_patient: bool,
}

impl<'a, 's> Replayer<'a, 's> {
    pub fn new(server: &'a mut Server<'s>, subjects: &'a [Subject], secrets: &'a Secrets<'s>) -> Self {
        Self { server, subjects, secrets, replays: 0 }
    }

    /// The steps up to the first that fails, if it fails as `wanted` did.
    pub async fn replay(
        &mut self,
        steps: &[Step],
        wanted: &Failure,
        manner: Manner,
    ) -> Result<Option<Showing>, client::Error> {
        if manner.is_fresh {
            self.server.stop().await;
        }
        self.replays += 1;
        let mark = if manner.renames { mark_of_replay(self.replays) } else { MARK.to_owned() };
        let (mut responses, mut sent) = (HashMap::new(), Vec::new());
        for (index, step) in steps.iter().enumerate() {
            let is_needed = steps[index..].iter().flat_map(Step::needs).any(|number| number == step.number);
            let is_lost = |ending: &Ending| is_needed && step.has_succeeded && !has_succeeded(&ending.response);
            let mut resolved = resolved(step, &responses, &mark);
            let mut ending = self.server.call(self.call_of(&resolved)).await?;
            if is_lost(&ending) && ending.failure.is_none() && step.may_write && manner.renames {
                resolved = with_new_names(resolved, &mark);
                ending = self.server.call(self.call_of(&resolved)).await?;
            }
            resolved.attended = std::mem::take(&mut ending.attended);
            let (call, is_lost) = (self.call_of(&resolved), is_lost(&ending));
            let came_late = ending.failure.is_none() && index + 1 == steps.len() && may_come_late(wanted);
            if came_late {
                ending = self.server.aftermath(call, if manner.is_patient { LONG_AFTERMATH } else { AFTERMATH }).await;
            }
            sent.push(resolved);
            match ending.failure {
                Some(failure) if is_repeat(&failure, wanted) => {
                    return Ok(Some(Showing { steps: steps[..=index].to_vec(), sent, failure, came_late }));
                }
                _ if ending.is_server_spent => break,
                // In a long history other bugs are met on the way. A short one must show this bug alone.
                Some(failure) if !failure.kind.is_warning() && steps.len() <= LONGEST_CLEAN => break,
                _ => {}
            }
            // The later steps would fall back on the old ids, and so on data that is left from the run.
            if is_lost && steps.len() <= LONGEST_CLEAN {
                break;
            }
            if is_needed {
                responses.insert(step.number, ending.response);
            }
        }
        Ok(None)
    }

    fn call_of<'c>(&self, step: &'c Step) -> Call<'c>
    where
        'a: 'c,
    {
        let subject = &self.subjects[step.subject];
        Call { subject, arguments: &step.arguments, is_forbidden: step.is_forbidden, asks_for_much: false }
    }
}

/// For a step that was refused, perhaps because the thing that it makes is still there from the run.
fn with_new_names(step: Step, mark: &str) -> Step {
    let mut arguments = step.arguments.clone();
    for pick in step.picks.iter().filter(|pick| !pick.is_guarded && !pick.is_reference) {
        if let Some(Value::String(text)) = arguments.pointer_mut(&pick.pointer)
            && !text.contains("://")
        {
            *text += &format!("{mark}{}", step.number);
        }
    }
    step.with_arguments(arguments)
}

/// A server may die or print after it has answered, and then the next call is the one that meets it.
pub fn may_come_late(failure: &Failure) -> bool {
    matches!(failure.kind, Kind::Crash | Kind::Protocol)
}

fn is_repeat(failure: &Failure, wanted: &Failure) -> bool {
    failure.has_cause_of(wanted) || (failure.kind == Kind::Crash && wanted.kind == Kind::Crash)
}

fn resolved(step: &Step, responses: &HashMap<usize, Value>, mark: &str) -> Step {
    let mut step = step.clone();
    for pick in &mut step.picks {
        pick.value = match (found_again(pick, responses), &pick.value) {
            (Some(found), _) => found,
            (None, Value::String(text)) => text.replace(MARK, mark).into(),
            (None, other) => other.clone(),
        };
    }
    rename(&mut step.arguments, mark);
    for pick in &step.picks {
        if let Some(place) = step.arguments.pointer_mut(&pick.pointer) {
            *place = pick.value.clone();
        }
    }
    step
}

/// With the type that the argument had.
fn found_again(pick: &Pick, responses: &HashMap<usize, Value>) -> Option<Value> {
    let origin = pick.origin.as_ref()?;
    let found = origin.locator.as_ref()?.find(responses.get(&origin.call)?)?;
    if pick.value.is_number() { text_of(&found).parse().ok().map(Value::Number) } else { Some(text_of(&found).into()) }
}

fn rename(arguments: &mut Value, mark: &str) {
    walk::each_mut(arguments, |_, part| {
        if let Value::String(text) = part {
            *text = text.replace(MARK, mark);
        }
    });
}
