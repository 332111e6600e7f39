//! Calls the tools that say they are read-only, and no others.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use futures_util::{StreamExt, join, stream};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::lists::Offer;
use super::rounds::{Asker, converse};
use super::{MOST_LEFT_OUT, declares, observed, param_headers, sample, send_all, set_log_level};
use crate::mcp::{List, Tool, method};
use crate::probe::session::Session;
use crate::probe::wire::Reply;
use crate::rules::features::ABSENT;
use crate::schema::generate::{self, Clues, Style};
use crate::transcript::TransportKind;

const MOST_TOOLS: usize = 50;
/// How many options of an `enum` are tried, besides its last.
const MOST_CHOICES: usize = 6;
/// A tool that takes this long is not run again, except to be cancelled. Nor is one with a bulky result.
const SLOW: Duration = Duration::from_millis(900);
/// After this many calls with no reply, no more are made.
const MOST_UNANSWERED: usize = 3;

pub const CALL: &str = method::TOOLS_CALL;

pub struct Called {
    pub askers: Vec<Asker>,
    /// The params of a call of each tool that answers quickly.
    pub repeatable: Vec<Value>,
}

pub async fn probe(session: &Session, offer: &Offer) -> Called {
    let session = session.probe("tool-calls");
    let mut tools = session.safe_tools();
    tools.retain(|tool| tool.definition()["execution"]["taskSupport"] != "required");
    if tools.is_empty() && !offer.entries(List::TOOLS).is_empty() && !session.run.options.no_calls {
        session.run.note("no tool is marked `readOnlyHint` and free of `openWorldHint`, so none was called");
    }
    let calls = Calls::new(&session);

    // What the tools that need nothing return is often what the others need.
    let (simple, demanding): (Vec<_>, Vec<_>) = sample(&session, &tools, MOST_TOOLS, "read-only tools")
        .into_iter()
        .partition(|tool| tool.required_arguments().next().is_none());
    let mut timed = calls.each(&simple, async |tool| calls.first(tool).await).await;
    timed.extend(calls.each(&demanding, async |tool| calls.first(tool).await).await);
    let timed: Vec<_> =
        simple.into_iter().chain(demanding).zip(timed).filter_map(|(tool, took)| Some((tool, took?))).collect();
    let quick: Vec<_> = timed.iter().filter(|(_, took)| *took < SLOW).map(|(tool, _)| *tool).collect();

    if let Some(tool) = quick.iter().find(|tool| tool.required_arguments().next().is_none()) {
        session.learn_quick_tool(tool);
    }

    // From here on, a server that ignores the level gives itself away.
    set_log_level(&session, "emergency").await;
    calls.each(&quick, async |tool| calls.vary(tool).await).await;
    calls.each(&timed.iter().map(|(tool, _)| *tool).collect::<Vec<_>>(), async |tool| calls.misuse(tool).await).await;
    let slow = timed.iter().filter(|(_, took)| *took >= SLOW).min_by_key(|(_, took)| *took);
    let clues = calls.clues.borrow().clone();
    join!(wrong_names(&session, offer, quick.first().copied(), &clues), param_headers::probe(&session, &quick, &clues));
    if let Some((tool, took)) = slow {
        cancel(&session, params(tool, Style::Full, &clues), *took).await;
    }
    let repeatable = quick.iter().map(|tool| params(tool, Style::Full, &clues)).collect();
    Called { askers: calls.askers.into_inner(), repeatable }
}

pub fn params(tool: &Tool, style: Style, clues: &Clues) -> Value {
    json!({"name": tool.name(), "arguments": generate::object(tool.input_schema(), style, clues)})
}

struct Calls<'a> {
    session: &'a Session,
    clues: RefCell<Clues>,
    askers: RefCell<Vec<Asker>>,
    unanswered: Cell<usize>,
}

impl<'a> Calls<'a> {
    fn new(session: &'a Session) -> Self {
        Self { session, clues: RefCell::default(), askers: RefCell::default(), unanswered: Cell::default() }
    }

    /// On a shared channel the tools take turns, so that it is clear which one logged, asked or was slow.
    async fn each<T>(&self, tools: &[&Tool], probe: impl AsyncFn(&Tool) -> T) -> Vec<T> {
        let width = if self.session.transport() == TransportKind::Http { 4 } else { 1 };
        stream::iter(tools).map(|tool| probe(tool)).buffered(width).collect().await
    }

    /// How long the tool took. `None` if it is not to be called again.
    async fn first(&self, tool: &Tool) -> Option<Duration> {
        let began = Instant::now();
        let (full, least) = (self.params(tool, Style::Full), self.params(tool, Style::Least));
        let mut reply = self.call(observed(self.session, full.clone(), "debug")).await?;
        if success(&reply).is_none() && reply.response.is_some() && !reply.is_rate_limited() && least != full {
            reply = self.call(observed(self.session, least, "debug")).await?;
        }
        if let Some(result) = success(&reply).filter(|_| !reply.is_bulky()) {
            let as_text = || serde_json::from_str(result["content"][0]["text"].as_str()?).ok();
            self.clues
                .borrow_mut()
                .gather(&result.get("structuredContent").cloned().or_else(as_text).unwrap_or_default());
        }
        (!reply.is_bulky() && !reply.is_rate_limited() && !reply.is_beyond_limits).then(|| began.elapsed())
    }

    async fn vary(&self, tool: &Tool) -> Option<()> {
        let mut sent = Vec::from([Style::Full, Style::Awkward, Style::Least].map(|style| self.params(tool, style)));
        self.call(observed(self.session, sent[1].clone(), "emergency")).await?;
        self.call(if sent[2]["arguments"] == json!({}) { json!({"name": tool.name()}) } else { sent[2].clone() })
            .await?;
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
        self.call(mistyped).await.map(drop)
    }

    async fn call(&self, params: Value) -> Option<Reply> {
        if self.unanswered.get() >= MOST_UNANSWERED {
            self.session.run.note(format!("after {MOST_UNANSWERED} tool calls with no reply, no more were made"));
            return None;
        }
        let (reply, asker) = converse(self.session, CALL, params).await;
        self.askers.borrow_mut().extend(asker);
        let is_answered =
            reply.response.is_some() || reply.is_beyond_limits || reply.status.is_some_and(|status| status >= 400);
        self.unanswered.update(|count| count + usize::from(!is_answered));
        is_answered.then_some(reply)
    }

    fn params(&self, tool: &Tool, style: Style) -> Value {
        params(tool, style, &self.clues.borrow())
    }
}

fn success(reply: &Reply) -> Option<&Value> {
    reply.result().filter(|result| result["isError"] != true)
}

async fn wrong_names(session: &Session, offer: &Offer, safe: Option<&Tool>, clues: &Clues) {
    if !declares(session, "tools") && !offer.serves(List::TOOLS) {
        return;
    }
    let session = session.probe("tool-names");
    let mut all = vec![json!({"name": ABSENT, "arguments": {}}), json!({"arguments": {}})];
    if let Some(tool) = safe {
        all.push(json!({"name": tool.name(), "arguments": "not an object"}));
        // Only a whole list shows that the other spelling is not the name of another tool.
        let spellings = [tool.name().to_ascii_uppercase(), tool.name().to_ascii_lowercase()];
        let is_unlisted = |name: &String| offer.entries(List::TOOLS).iter().all(|listed| listed["name"] != *name);
        if let Some(name) = spellings.into_iter().find(is_unlisted).filter(|_| offer.is_complete(List::TOOLS)) {
            all.push(json!({"name": name, "arguments": params(tool, Style::Full, clues)["arguments"]}));
        }
    }
    send_all(all.into_iter().map(|params| session.request(CALL, params))).await;
}

/// Cancels a call that is known to take a while, and watches until it would have ended.
async fn cancel(session: &Session, params: Value, takes: Duration) -> Option<()> {
    let session = session.probe("cancellation");
    let mut call = session.request(CALL, observed(&session, params, "debug")).start().await?;
    // Over HTTP, the cancellation must not overtake the call.
    call.notification(takes / 8, |note| note["method"] == method::PROGRESS).await;
    if !call.settle(Duration::ZERO).await {
        call.cancel();
        join!(session.trivial().send(), call.settle(takes));
    }
    Some(())
}
