//! Calls the selected tools, and no others: with likely arguments, unusual ones and wrong ones.

mod as_tasks;
mod reach;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::sync::Semaphore;

use crate::mcp::task;
use crate::probe::case::*;
use crate::probe::driver::{Reply, Running};
use crate::schema::generate::{Clues, Style};

pub const CASE: Case = Case::new(probes::TOOL_CALLS, |session, context| Box::pin(send(session, context)));

/// By default, and when the user has selected tools.
const MOST_TOOLS: usize = 50;
const MOST_SELECTED_TOOLS: usize = 1000;
/// How many options of an `enum` are tried, besides its last.
const MOST_CHOICES: usize = 6;
/// A tool that takes this long gets no further arguments that are meant to succeed. Nor does one with a bulky result.
const SLOW: Duration = Duration::from_millis(900);
/// After this many calls with no reply, no more are made.
const MOST_UNANSWERED: usize = 3;
/// How many tools may wait for their tasks while others are called.
const MOST_TASKS_AT_ONCE: usize = 8;

struct Calls<'a> {
    session: &'a Session,
    context: &'a Context,
    clues: RefCell<Clues>,
    /// The params of the calls that were meant to succeed and did not.
    refused: RefCell<Vec<Value>>,
    unanswered: Cell<usize>,
    /// A tool takes one for a step, and gives it up while it waits for a task.
    turns: Semaphore,
    /// The names of the tools whose calls go as tasks.
    as_tasks: RefCell<HashSet<String>>,
    task_calls: RefCell<BTreeMap<String, TaskCall>>,
}

async fn send(session: &Session, context: &Context) {
    let selected = session.tools_to_call();
    let is_default_choice = !session.run.options.no_calls && session.run.options.selection.patterns.is_empty();
    if selected.is_empty() && !context.offer().entries(List::TOOLS).is_empty() && is_default_choice {
        session.run.gaps.note("no tool has `readOnlyHint: true` and `openWorldHint: false`, so none was called");
    }
    let mut clues = session.run.options.clues.clone();
    clues.add_resources(context.offer().entries(List::RESOURCES));
    let calls = Calls::new(session, context, clues);
    let most = if is_default_choice { MOST_TOOLS } else { MOST_SELECTED_TOOLS };
    let timed = calls.reach(sample(session, &selected, most, "tools that may be called")).await;
    // Later cases call plainly.
    let is_plain = |tool: &Tool| !calls.as_tasks.borrow().contains(tool.name());
    let mut slow = timed.clone();
    slow.retain(|(tool, took)| *took >= INTERRUPTIBLE && is_plain(tool));
    // The best leave plenty of time and waste little: the nearest above `SLOW`, and then the nearest below it.
    slow.sort_by_key(|(_, took)| (*took < SLOW, took.abs_diff(SLOW)));
    let mut quick: Vec<Tool> = timed.iter().filter(|(_, took)| *took < SLOW).map(|(tool, _)| tool.clone()).collect();

    // From here on, a server that ignores the log level gives itself away.
    set_log_level(session, "emergency").await;
    calls.each(&quick, Calls::vary).await;
    calls.each(timed.iter().map(|(tool, _)| tool), Calls::misuse).await;
    quick.retain(is_plain);
    let tasks = calls.task_calls.take().into_values().collect();
    context.keep_tools(session, CalledTools { quick, slow, tasks, clues: calls.clues.take() });
}

/// On a shared stream the tools take turns, so that it is clear which one logged, asked or was slow.
fn width(session: &Session) -> usize {
    if session.is_http() { 4 } else { 1 }
}

/// For a further client: only the calls that are meant to succeed, starting from what the first client has learnt.
pub async fn try_once(session: &Session, context: &Context, tools: &[Tool]) {
    let session = &session.labelled(probes::TOOL_CALLS);
    let calls = Calls::new(session, context, context.tools().clues.clone());
    calls.reach(sample(session, tools, MOST_TOOLS, "tools that a host with apps may call")).await;
}

/// A step gives `None` when its tool is not to be called again.
impl<'a> Calls<'a> {
    fn new(session: &'a Session, context: &'a Context, clues: Clues) -> Self {
        Self {
            session,
            context,
            clues: clues.into(),
            refused: RefCell::default(),
            unanswered: Cell::default(),
            turns: Semaphore::new(width(session)),
            as_tasks: RefCell::default(),
            task_calls: RefCell::default(),
        }
    }

    async fn each<'t, T>(
        &self,
        tools: impl IntoIterator<Item = &'t Tool>,
        step: impl AsyncFn(&Self, &Tool) -> Option<T>,
    ) -> Vec<T> {
        let in_turn = async |tool| {
            self.take_turn().await;
            let outcome = step(self, tool).await;
            self.turns.add_permits(1);
            outcome
        };
        let has_tasks = self.session.can_ask_for_tasks() || task::declares_extension(self.session.capabilities());
        let under_way = width(self.session) + if has_tasks { MOST_TASKS_AT_ONCE } else { 0 };
        let outcomes: Vec<_> = stream::iter(tools).map(in_turn).buffered(under_way).collect().await;
        outcomes.into_iter().flatten().collect()
    }

    async fn take_turn(&self) {
        if let Ok(turn) = self.turns.acquire().await {
            turn.forget();
        }
    }

    async fn vary(&self, tool: &Tool) -> Option<()> {
        let [full, awkward, least] = [Style::Full, Style::Awkward, Style::Least].map(|style| self.params(tool, style));
        self.call(with_progress_and_logs(self.session, awkward.clone(), "emergency")).await?;
        self.call(least.clone()).await?;
        if least["arguments"] == json!({}) {
            // The Go client always sends `arguments`, and the others leave the member out.
            self.call(json!({"name": tool.name()})).await?;
        }
        let mut sent = vec![full, awkward, least];
        for style in [Style::Empty].into_iter().chain((1..MOST_CHOICES).map(Style::Choice)) {
            let params = self.params(tool, style);
            if !sent.contains(&params) {
                sent.push(params.clone());
                self.call(params).await?;
            }
        }
        Some(())
    }

    /// Each required argument left out in turn, and one simple argument given as an object.
    async fn misuse(&self, tool: &Tool) -> Option<()> {
        let (proper, properties) = (self.params(tool, Style::Full), &tool.input_schema()["properties"]);
        let needed = tool.required_arguments().filter(|name| properties[name].get("default").is_none());
        for name in needed.take(MOST_LEFT_OUT) {
            let mut lacking = proper.clone();
            lacking["arguments"].as_object_mut()?.shift_remove(name);
            self.call(lacking).await?;
        }
        let is_simple = |kind: &Value| matches!(kind.as_str(), Some("string" | "integer" | "number" | "boolean"));
        let (name, _) = properties.as_object()?.iter().find(|(_, property)| is_simple(&property["type"]))?;
        let mut mistyped = proper;
        mistyped["arguments"][name] = json!({"not": "simple"});
        self.call(mistyped).await?;
        Some(())
    }

    /// Gives the outcome, also of a task. `None` if that did not come.
    async fn call(&self, params: Value) -> Option<Reply> {
        let reply = self.call_as_chosen(params.clone()).await?;
        if reply.wants_task_extension() && self.as_tasks.borrow_mut().insert(params["name"].as_str()?.to_owned()) {
            return self.call_as_chosen(params).await;
        }
        Some(reply)
    }

    async fn call_as_chosen(&self, params: Value) -> Option<Reply> {
        if self.unanswered.get() >= MOST_UNANSWERED {
            self.session.run.gaps.note(format!("after {MOST_UNANSWERED} tool calls with no reply, no more were made"));
            return None;
        }
        let is_task = params["name"].as_str().is_some_and(|name| self.as_tasks.borrow().contains(name));
        let session = if is_task { &self.session.taking_tasks() } else { self.session };
        let reply = self.context.converse(session, method::TOOLS_CALL, params.clone()).await;
        if let Some(task) = Running::of(session, &params, &reply) {
            return self.follow(task, params).await;
        }
        let has_come = reply.response.is_some() || reply.is_beyond_limits || reply.is_garbled;
        if !has_come && reply.status.is_none_or(|status| status < 400) {
            self.unanswered.update(|count| count + 1);
            return None;
        }
        Some(reply)
    }

    fn params(&self, tool: &Tool, style: Style) -> Value {
        call_params(tool, style, &self.clues.borrow())
    }
}
