//! What a case is, what it can pass on to later ones, and what every file of `cases` imports.

use std::cell::RefCell;
use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
pub use futures_util::future::join_all;
pub use futures_util::join;
pub use serde_json::{Value, json};

use super::driver::{Asker, Offer, Reply, converse};
pub use super::driver::{FOREIGN_ORIGIN, FUTURE_VERSION, INVENTED_VERSION, Pending, Request, Session, send_all};
use crate::mcp::task::Task;
pub use crate::mcp::{List, Tool, headers, meta, method};
pub use crate::rules::probes::{self, ABSENT};
use crate::schema::generate::{Clues, Form, Style};

/// How long the head of a stream is waited for. A faulty server holds it back until it has an event.
pub const HEAD_WAIT: Duration = probes::HEAD_DELAY.saturating_add(Duration::from_millis(100));
/// A tool call that takes this long leaves time for something else to be sent while it runs.
pub const LASTING: Duration = Duration::from_millis(150);
/// A tool call that takes this long can be cancelled, or hung up on, well before it ends.
pub const INTERRUPTIBLE: Duration = Duration::from_millis(300);
/// A task that takes no longer than this is run again, and waited for.
pub const BRIEF: Duration = Duration::from_secs(2);
/// How many of the required arguments of a tool or prompt are left out, one at a time.
pub const MOST_LEFT_OUT: usize = 4;
/// How long the reply to unreadable input is watched for after a later request has been answered.
/// Many servers drop such input, so the wait is short. A reply that comes later in the run still counts.
pub const UNREADABLE_WAIT: Duration = Duration::from_millis(250);

type Sender = for<'a> fn(&'a Session, &'a Context) -> LocalBoxFuture<'a, ()>;

pub struct Case {
    /// Its label in the transcript.
    label: &'static str,
    applies: fn(&Session) -> bool,
    send: Sender,
    /// It needs a further client, which over stdio is a process.
    pub has_own_client: bool,
}

/// What the cases of one revision pass on to those that run later.
#[derive(Default)]
pub struct Context {
    /// Only the cases about features are run, since no other rule will be judged.
    pub is_about_features: bool,
    pub offer: RefCell<Rc<Offer>>,
    tools: RefCell<Rc<CalledTools>>,
    /// A tool that runs long enough to be interrupted, and how long it takes.
    pub lasting: RefCell<Option<(Tool, Duration)>>,
    pub askers: RefCell<Vec<Asker>>,
    /// The lists that are no longer as they first were.
    pub changed_lists: RefCell<Vec<List>>,
    pub subscriptions: RefCell<Subscriptions>,
    /// What the cases that run alone leave to be finished beside the others.
    pub follow_ups: RefCell<Vec<LocalBoxFuture<'static, ()>>>,
}

/// What calling the tools has shown.
#[derive(Default)]
pub struct CalledTools {
    /// Those that answer quickly and briefly, so that they may be called again.
    pub quick: Vec<Tool>,
    /// Those whose first calls took long enough to be interrupted, each with that time. The best comes first.
    pub slow: Vec<(Tool, Duration)>,
    /// For each tool that has run as a task, a call that did.
    pub tasks: Vec<TaskCall>,
    pub clues: Clues,
}

#[derive(Clone)]
pub struct TaskCall {
    pub params: Value,
    /// `None` if the task was not seen to finish.
    pub took: Option<Duration>,
    pub has_asked: bool,
    pub has_succeeded: bool,
}

#[derive(Default)]
pub struct Subscriptions {
    pub listens: Vec<Pending>,
    /// The params of an accepted `resources/subscribe`.
    pub resource: Option<Value>,
    /// A request sent before them, through which the notifications since then are seen.
    pub start: Option<Pending>,
}

impl Case {
    pub const fn new(label: &'static str, send: Sender) -> Self {
        Self { label, applies: |_| true, send, has_own_client: false }
    }

    pub const fn only_if(self, applies: fn(&Session) -> bool) -> Self {
        Self { applies, ..self }
    }

    pub const fn with_own_client(self) -> Self {
        Self { has_own_client: true, ..self }
    }

    pub async fn run(&self, session: &Session, context: &Context) {
        if (self.applies)(session) {
            (self.send)(&session.labelled(self.label), context).await;
        }
    }
}

impl CalledTools {
    /// A slow one or else a quick one, with how long it took.
    pub fn any(&self) -> Option<(Tool, Duration)> {
        self.slow.first().cloned().or(self.quick.first().map(|tool| (tool.clone(), Duration::ZERO)))
    }
}

impl Context {
    pub fn new(is_about_features: bool) -> Self {
        Self { is_about_features, ..Self::default() }
    }

    pub fn offer(&self) -> Rc<Offer> {
        self.offer.borrow().clone()
    }

    pub fn tools(&self) -> Rc<CalledTools> {
        self.tools.borrow().clone()
    }

    /// Later cases repeat and overlap calls, so they get no tool that writes.
    pub fn keep_tools(&self, session: &Session, mut tools: CalledTools) {
        tools.quick.retain(|tool| !session.may_write(tool.name()));
        tools.slow.retain(|(tool, _)| !session.may_write(tool.name()));
        tools.tasks.retain(|call| call.params["name"].as_str().is_some_and(|name| !session.may_write(name)));
        self.tools.replace(tools.into());
    }

    /// Sees a call through the server's questions, and remembers it if there were any and it may be repeated.
    pub async fn converse(&self, session: &Session, method: &'static str, params: Value) -> Reply {
        let writes =
            method == method::TOOLS_CALL && params["name"].as_str().is_some_and(|name| session.may_write(name));
        let (reply, asker) = converse(session, method, params).await;
        // Later cases repeat it plainly, which a tool that ran as a task may not allow.
        let is_task = reply.result().and_then(Task::created_by).is_some();
        self.askers.borrow_mut().extend(asker.filter(|_| !writes && !is_task));
        reply
    }

    pub fn follow_up(&self, work: impl Future<Output = ()> + 'static) {
        self.follow_ups.borrow_mut().push(Box::pin(work));
    }

    /// Sends input that may draw no reply, or end the process. Its reply is watched for while the other cases run.
    pub async fn send_and_watch(&self, input: Request, wait: Duration) {
        if let Some(mut pending) = input.send_fenced().await {
            self.follow_up(async move {
                pending.settle_or_time_out(wait).await;
            });
        }
    }
}

/// The params of a call of this tool.
pub fn call_params(tool: &Tool, style: Style, clues: &Clues) -> Value {
    json!({"name": tool.name(), "arguments": clues.styled(&Form::of_tool(tool), style).arguments})
}

/// Asks for progress under a token of its own and, where the level goes with the request, for logs.
pub fn with_progress_and_logs(session: &Session, mut params: Value, log_level: &str) -> Value {
    // Never a request's id, so that a server which reports under that is noticed.
    let number = session.run.next_id() + 1_000_000;
    let token = if log_level == "debug" { json!(format!("señal {number}")) } else { json!(number) };
    meta::add(&mut params, meta::PROGRESS_TOKEN, token);
    if session.is_stateless() {
        meta::add(&mut params, meta::LOG_LEVEL, log_level.into());
    }
    params
}

/// Sees tool calls to their end, and pings the server if they take a while.
pub async fn with_ping_beside<T>(session: &Session, calls: impl Future<Output = T>) -> T {
    let (clock, mut calls) = (session.run.clock(), pin!(calls));
    if let Some(outcome) = clock.within(LASTING, &mut calls).await {
        return outcome;
    }
    let (outcome, ping) = join!(calls, session.labelled(probes::PING_DURING_CALL).trivial().start());
    let Some(mut ping) = ping else { return outcome };
    let is_still_running = clock.elapsed() >= session.timeout();
    if !ping.settle(session.timeout()).await && !is_still_running {
        ping.time_out();
    }
    outcome
}

pub async fn set_log_level(session: &Session, level: &str) {
    if session.has_handshake() && session.declares("logging") {
        session.ask(method::SET_LOG_LEVEL, json!({"level": level})).await;
    }
}

/// At most this many, from the whole length of the list. The user is told when that leaves some out.
pub fn sample<'a, T>(session: &Session, entries: &'a [T], most: usize, what: &str) -> Vec<&'a T> {
    if entries.len() > most {
        session.run.gaps.note(format!("of {} {what}, the limit of {most} were tried", entries.len()));
    }
    spread(entries, most)
}

fn spread<T>(entries: &[T], most: usize) -> Vec<&T> {
    let count = entries.len().min(most);
    (0..count).map(|number| &entries[number * (entries.len() - 1) / (count - 1).max(1)]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_is_sampled_from_end_to_end() {
        assert_eq!(spread(&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9], 4), [&0, &3, &6, &9]);
        assert_eq!(spread(&[0, 1, 2], 4), [&0, &1, &2]);
        assert_eq!((spread(&[0], 4), spread(&[0; 0], 4)), (vec![&0], vec![]));
    }
}
