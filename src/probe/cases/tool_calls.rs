//! Calls the selected tools, and no others: with likely arguments, unusual ones and wrong ones.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::time::Instant;

use crate::probe::case::*;
use crate::probe::driver::Reply;
use crate::schema::generate::{Clues, Draft, Form, Order, Style};

pub const CASE: Case = Case::new(probes::TOOL_CALLS, |session, context| Box::pin(send(session, context)));

const MOST_TOOLS: usize = 50;
/// How many options of an `enum` are tried, besides its last.
const MOST_CHOICES: usize = 6;
/// A tool that takes this long is not run again, except to be interrupted. Nor is one with a bulky result.
const SLOW: Duration = Duration::from_millis(900);
const LATER_ROUNDS: usize = 2;
const CALLS_IN_A_LATER_ROUND: usize = 2;
/// After this many calls with no reply, no more are made.
const MOST_UNANSWERED: usize = 3;

struct Calls<'a> {
    session: &'a Session,
    context: &'a Context,
    clues: RefCell<Clues>,
    /// The params of the calls that were meant to succeed and did not.
    refused: RefCell<Vec<Value>>,
    unanswered: Cell<usize>,
}

async fn send(session: &Session, context: &Context) {
    let mut selected = session.tools_to_call();
    selected.retain(|tool| tool.definition()["execution"]["taskSupport"] != "required");
    let is_default_choice = !session.run.options.no_calls && session.run.options.selection.patterns.is_empty();
    if selected.is_empty() && !context.offer().entries(List::TOOLS).is_empty() && is_default_choice {
        session.run.gaps.note("no tool has `readOnlyHint: true` and `openWorldHint: false`, so none was called");
    }
    let mut clues = session.run.options.clues.clone();
    clues.add_resources(context.offer().entries(List::RESOURCES));
    let calls =
        Calls { session, context, clues: clues.into(), refused: RefCell::default(), unanswered: Cell::default() };
    let timed = calls.reach(sample(session, &selected, MOST_TOOLS, "tools that may be called")).await;
    let (quick, slow): (Vec<_>, Vec<_>) = timed.iter().partition(|(_, took)| *took < SLOW);
    let lasting = quick.iter().copied().filter(|(_, took)| *took >= 2 * LASTING).max_by_key(|(_, took)| *took);
    let slow = slow.into_iter().min_by_key(|(_, took)| *took).or(lasting).cloned();
    let quick: Vec<Tool> = quick.into_iter().map(|(tool, _)| tool.clone()).collect();

    // From here on, a server that ignores the log level gives itself away.
    set_log_level(session, "emergency").await;
    calls.each(&quick, Calls::vary).await;
    calls.each(timed.iter().map(|(tool, _)| tool), Calls::misuse).await;
    context.keep_tools(session, CalledTools { quick, slow, clues: calls.clues.take() });
}

/// A step gives `None` when its tool is not to be called again.
impl Calls<'_> {
    /// On a shared stream the tools take turns, so that it is clear which one logged, asked or was slow.
    async fn each<'t, T>(
        &self,
        tools: impl IntoIterator<Item = &'t Tool>,
        step: impl AsyncFn(&Self, &Tool) -> Option<T>,
    ) -> Vec<T> {
        let width = if self.session.is_http() { 4 } else { 1 };
        let outcomes: Vec<_> = stream::iter(tools).map(|tool| step(self, tool)).buffered(width).collect().await;
        outcomes.into_iter().flatten().collect()
    }

    /// Tries to make each tool succeed. Gives those that may be called again, with the time that a call took.
    async fn reach(&self, mut tools: Vec<&Tool>) -> Vec<(Tool, Duration)> {
        let turn = |tool: &Tool| Form::of_tool(tool).turn();
        tools.sort_by_cached_key(|tool| turn(tool));
        let mut timed = Vec::new();
        for alike in tools.chunk_by(|first, second| turn(first) == turn(second)) {
            timed.extend(self.each(alike.iter().copied(), Self::first).await);
        }
        // What a later tool has returned may be what an earlier one lacked.
        for _ in 0..LATER_ROUNDS {
            let (quick, slow): (Vec<_>, Vec<_>) = timed.into_iter().partition(|(_, took)| *took < SLOW);
            let again = async |calls: &Self, tool: &Tool| {
                let before = quick.iter().find(|(known, _)| known == tool)?.1;
                Some((tool.clone(), calls.again(tool, before).await?))
            };
            timed = self.each(quick.iter().map(|(tool, _)| tool), again).await;
            timed.extend(slow);
        }
        timed
    }

    async fn first(&self, tool: &Tool) -> Option<(Tool, Duration)> {
        let form = Form::of_tool(tool);
        let drafts = {
            let clues = self.clues.borrow();
            let examples = clues.examples(&form);
            let given =
                examples.iter().map(|example| clues.draft(&form, Order { base: Some(example), ..Order::default() }));
            Vec::from_iter(given.chain([Style::Full, Style::Least].map(|style| clues.styled(&form, style))))
        };
        let mut took = Duration::ZERO;
        for draft in drafts {
            self.attempt(&form, &draft, &mut took).await?;
            if self.clues.borrow().working(&form).is_some() {
                break;
            }
        }
        Some((tool.clone(), took))
    }

    /// For a tool that has only refused so far. Gives the time of its latest call.
    async fn again(&self, tool: &Tool, mut took: Duration) -> Option<Duration> {
        let form = Form::of_tool(tool);
        for _ in 0..CALLS_IN_A_LATER_ROUND {
            if self.clues.borrow().working(&form).is_some() || took >= SLOW {
                break;
            }
            let draft = self.clues.borrow().draft(&form, Order::default());
            self.attempt(&form, &draft, &mut took).await?;
        }
        Some(took)
    }

    /// Calls, times the call and learns from it, unless the same has been refused before.
    async fn attempt(&self, form: &Form, draft: &Draft, took: &mut Duration) -> Option<()> {
        let params = json!({"name": form.tool, "arguments": draft.arguments});
        if self.refused.borrow().contains(&params) {
            return Some(());
        }
        let began = Instant::now();
        let call = self.call(with_progress_and_logs(self.session, params.clone(), "debug"));
        let reply = with_ping_beside(self.session, call).await?;
        *took = began.elapsed();
        let response = reply.response.as_deref().unwrap_or(&Value::Null);
        self.clues.borrow_mut().learn(form, draft, response);
        if self.clues.borrow().working(form).is_none() {
            self.refused.borrow_mut().push(params);
        }
        (!(reply.is_bulky() || reply.is_rate_limited() || reply.is_beyond_limits)).then_some(())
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

    /// `None` if it got no reply.
    async fn call(&self, params: Value) -> Option<Reply> {
        if self.unanswered.get() >= MOST_UNANSWERED {
            self.session.run.gaps.note(format!("after {MOST_UNANSWERED} tool calls with no reply, no more were made"));
            return None;
        }
        let reply = self.context.converse(self.session, method::TOOLS_CALL, params).await;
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
