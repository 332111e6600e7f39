//! Sends steps again, with the ids that the server gives this time.

use std::collections::HashMap;

use serde_json::Value;

use super::failure::{Failure, Kind};
use super::history::Step;
use super::judge::Call;
use super::server::Server;
use super::subject::Subject;
use crate::client;
use crate::schema::generate::{MARK, Pick, mark_of_replay};
use crate::sys::text::text_of;
use crate::transcript::mask::walk;

/// Up to this many steps must show their failure with no other on the way.
const LONGEST_CLEAN: usize = 12;

pub struct Replayer<'a, 's> {
    pub server: &'a mut Server<'s>,
    pub subjects: &'a [Subject],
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
}

#[derive(Clone, Copy)]
pub struct Manner {
    /// On a new process or in a new session.
    pub is_fresh: bool,
    /// The names that we made up are made up anew, since a server may keep its data from one start to the next.
    pub renames: bool,
}

impl<'a, 's> Replayer<'a, 's> {
    pub fn new(server: &'a mut Server<'s>, subjects: &'a [Subject]) -> Self {
        Self { server, subjects, replays: 0 }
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
            let resolved = resolved(step, &responses, &mark);
            let subject = &self.subjects[step.subject];
            let call =
                Call { subject, arguments: &resolved.arguments, is_forbidden: step.is_forbidden, asks_for_much: false };
            let mut ending = self.server.call(call).await?;
            if ending.failure.is_none() && index + 1 == steps.len() && may_come_late(wanted) {
                ending = self.server.aftermath(call).await;
            }
            sent.push(resolved);
            match ending.failure {
                Some(failure) if is_repeat(&failure, wanted) => {
                    return Ok(Some(Showing { steps: steps[..=index].to_vec(), sent, failure }));
                }
                _ if ending.is_server_spent => break,
                // In a long history other bugs are met on the way. A short one must show this bug alone.
                Some(failure) if !failure.kind.is_warning() && steps.len() <= LONGEST_CLEAN => break,
                _ => {}
            }
            if steps[index..].iter().flat_map(Step::needs).any(|number| number == step.number) {
                responses.insert(step.number, ending.response);
            }
        }
        Ok(None)
    }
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
