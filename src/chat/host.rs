//! The conversation and its tool loop. It knows nothing of transports or terminals.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};

use super::api::{Api, ApiError, Progress, Prompt, Reply, StopReason, Usage};
use super::briefing::Briefing;
use super::catalogue::{Catalogue, Entry};
use super::history::{History, ToolUse};
use super::outcome::Outcome;

/// The most replies that one message from the user can lead to.
pub const MOST_ROUNDS: usize = 25;

pub type Arguments = Map<String, Value>;

/// Where the tools are.
pub trait Toolbox {
    /// The tools on offer now, once every server has started or failed.
    async fn catalogue(&self) -> Catalogue;
    /// Refuses a call that must never be made, and completes the arguments of one that may.
    fn vet(&self, entry: &Entry, arguments: &mut Arguments) -> Result<(), String>;
    /// Dropping the future cancels the call.
    async fn call(&self, entry: &Entry, arguments: &Arguments) -> Outcome;
}

/// The person in the conversation.
pub trait User {
    fn see(&self, event: Event<'_>);
    async fn approve(&self, entry: &Entry, arguments: &Arguments) -> Approval;
}

pub enum Event<'a> {
    Asking,
    Model(Progress<'a>),
    Calling(&'a Entry),
    Called { name: &'a str, arguments: &'a Arguments, outcome: &'a Outcome, took: Option<Duration> },
    Warning(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approval {
    Yes,
    Always,
    No,
    Interrupt,
}

/// Why a turn ended without a whole answer.
#[derive(Debug, thiserror::Error)]
pub enum TurnError {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error("interrupted")]
    Interrupted,
    #[error("the model ended its turn without an answer")]
    Empty,
    #[error("the model declined to go on, and its reply was dropped; rephrase, or /clear")]
    Refused,
    #[error("the model could not fit its reply to a tool's schema, so no tool was run; try again")]
    SchemaFailed,
    #[error("the reply was cut at its limit of {} tokens; ask for the rest, or for less", super::api::MAX_TOKENS)]
    Cut,
    #[error("the model stopped for a reason unknown to this version: {0}")]
    Stopped(String),
    #[error("stopped after {MOST_ROUNDS} rounds of tool calls; say \"continue\" to go on")]
    TooManyRounds,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Spending {
    pub requests: u64,
    earlier: Usage,
    /// The newest request, whose tokens are the size of the conversation.
    pub latest: Usage,
}

pub struct Host {
    api: Api,
    briefing: Briefing,
    conversation: Option<Conversation>,
    /// By server and tool. These outlast a conversation.
    always_allowed: HashSet<(String, String)>,
    spending: Spending,
}

/// The system prompt and the tools stay as they began: the API refuses a history if they change.
struct Conversation {
    system: String,
    catalogue: Catalogue,
    history: History,
    /// The words of a reply that is still arriving, or that was interrupted.
    partial: String,
    /// This turn's writes of unknown fate, by tool. Only the user can ask for one again.
    in_doubt: Vec<(String, Arguments)>,
}

impl Spending {
    pub fn total(&self) -> Usage {
        self.earlier.plus(self.latest)
    }

    fn close_request(&mut self) {
        self.earlier = self.earlier.plus(std::mem::take(&mut self.latest));
    }
}

impl Host {
    pub fn new(api: Api, briefing: Briefing) -> Self {
        Self { api, briefing, conversation: None, always_allowed: HashSet::new(), spending: Spending::default() }
    }

    pub fn model(&self) -> &str {
        self.api.model()
    }

    pub fn spending(&self) -> Spending {
        self.spending
    }

    /// The tools of the conversation, once it has begun.
    pub fn catalogue(&self) -> Option<&Catalogue> {
        self.conversation.as_ref().map(|conversation| &conversation.catalogue)
    }

    pub fn clear(&mut self) {
        self.conversation = None;
        self.spending.close_request();
    }

    /// Runs one turn. After an error, or if the future is dropped, the conversation can go on.
    pub async fn ask(&mut self, question: &str, tools: &impl Toolbox, user: &impl User) -> Result<(), TurnError> {
        let conversation = match &mut self.conversation {
            Some(conversation) => conversation,
            none => none.insert(Conversation::begin(&self.briefing, tools.catalogue().await, user)),
        };
        conversation.settle();
        conversation.history.push_question(question);
        for _ in 0..MOST_ROUNDS {
            let Reply { content, stop } = conversation.reply(&self.api, &mut self.spending, user).await?;
            let history = &mut conversation.history;
            let cut = match &stop {
                StopReason::Finished | StopReason::Paused => None,
                StopReason::Refusal => return Err(TurnError::Refused),
                StopReason::SchemaFailed => return Err(TurnError::SchemaFailed),
                StopReason::MaxTokens => Some(TurnError::Cut),
                StopReason::ContextFull => Some(ApiError::ContextFull.into()),
                StopReason::Other(reason) => Some(TurnError::Stopped(reason.clone())),
            };
            if let Some(error) = cut {
                history.push_cut_reply(content);
                return Err(error);
            }
            let before = history.messages().len();
            let calls = history.push_reply(content);
            if calls.is_empty() && stop == StopReason::Finished {
                return if history.messages().len() == before { Err(TurnError::Empty) } else { Ok(()) };
            }
            // In order, since a later call may need an earlier one: write, add, commit.
            for call in calls {
                conversation.run(call, &mut self.always_allowed, tools, user).await?;
            }
        }
        Err(TurnError::TooManyRounds)
    }
}

impl Conversation {
    fn begin(briefing: &Briefing, catalogue: Catalogue, user: &impl User) -> Self {
        catalogue.warnings.iter().for_each(|warning| user.see(Event::Warning(warning)));
        let system = briefing.system_prompt(jiff::Timestamp::now(), &catalogue.instructions);
        Self { system, catalogue, history: History::default(), partial: String::new(), in_doubt: Vec::new() }
    }

    /// Tidies up after the last turn. Words that the user saw before interrupting stay, since the
    /// next message often speaks of them.
    fn settle(&mut self) {
        self.history.push_reply(vec![json!({"type": "text", "text": std::mem::take(&mut self.partial)})]);
        self.history.withdraw_question();
        self.in_doubt.clear();
    }

    async fn reply(&mut self, api: &Api, spending: &mut Spending, user: &impl User) -> Result<Reply, ApiError> {
        loop {
            user.see(Event::Asking);
            let tools = self.catalogue.definitions();
            let prompt = Prompt { system: &self.system, tools, messages: self.history.messages() };
            let mut counted = false;
            let mut watch = |progress: Progress<'_>| {
                match progress {
                    Progress::Text(text) => self.partial.push_str(text),
                    Progress::Usage(usage) => {
                        if !std::mem::replace(&mut counted, true) {
                            spending.close_request();
                            spending.requests += 1;
                        }
                        spending.latest = usage;
                    }
                    _ => {}
                }
                user.see(Event::Model(progress));
            };
            let reply = api.send(prompt, &mut watch).await;
            self.partial.clear();
            match reply.as_ref().err().and_then(|error| self.mend(error)) {
                Some(mended) => user.see(Event::Warning(&mended)),
                None => return reply,
            }
        }
    }

    /// Takes out what the API refused, and says what that was. Each mend removes something for
    /// good, so asking again cannot go on for ever.
    fn mend(&mut self, error: &ApiError) -> Option<String> {
        if let Some(position) = error.refused_tool() {
            let entry = self.catalogue.remove(position)?;
            self.history.forget_thinking();
            return Some(format!("{} is left out: {error}", entry.full_name()));
        }
        if error.refuses_thinking() {
            let note = "the API no longer accepts the model's earlier thinking, so the chat goes on without it";
            return self.history.forget_thinking().then(|| note.into());
        }
        let why = match error {
            ApiError::ContextFull => "it does not fit in the context",
            ApiError::Invalid(message) if message.contains("image") || message.contains("tool_result") => message,
            _ => return None,
        };
        self.history.lighten_results(why).then(|| format!("a tool's output was kept from the model: {why}"))
    }

    async fn run(
        &mut self,
        call: ToolUse,
        always_allowed: &mut HashSet<(String, String)>,
        tools: &impl Toolbox,
        user: &impl User,
    ) -> Result<(), TurnError> {
        let mut refuse = |name: &str, arguments: &Arguments, why: &str| {
            let outcome = Outcome::error(format!("Not run: {why}."));
            self.history.set_result(&call.id, &outcome);
            user.see(Event::Called { name, arguments, outcome: &outcome, took: None });
            Ok(())
        };
        let Some(entry) = self.catalogue.by_api_name(&call.name) else {
            return refuse(&call.name, &Arguments::new(), "there is no such tool");
        };
        let name = entry.full_name();
        let Some(mut arguments) = call.arguments.map(|arguments| entry.restore_names(arguments)) else {
            return refuse(&name, &Arguments::new(), "its arguments were not a JSON object");
        };
        if let Err(why) = tools.vet(entry, &mut arguments) {
            return refuse(&name, &arguments, &why);
        }
        if self.in_doubt.iter().any(|(tool, sent)| *tool == call.name && *sent == arguments) {
            return refuse(&name, &arguments, "the same call may have taken effect already; tell the user");
        }
        let key = (entry.server.clone(), entry.tool.name().to_owned());
        if !entry.tool.is_read_only() && !always_allowed.contains(&key) {
            match user.approve(entry, &arguments).await {
                Approval::Yes => {}
                Approval::Always => drop(always_allowed.insert(key)),
                Approval::No => return refuse(&name, &arguments, "the user declined"),
                Approval::Interrupt => return Err(TurnError::Interrupted),
            }
        }
        self.history.set_result(&call.id, &Outcome::in_doubt("the user interrupted the call"));
        user.see(Event::Calling(entry));
        let started = Instant::now();
        let outcome = tools.call(entry, &arguments).await;
        self.history.set_result(&call.id, &outcome);
        user.see(Event::Called {
            name: &name,
            arguments: &arguments,
            outcome: &outcome,
            took: Some(started.elapsed()),
        });
        if outcome.is_in_doubt {
            self.in_doubt.push((call.name, arguments));
        }
        Ok(())
    }
}
