//! The conversation and its tool loop. It knows nothing of transports or terminals.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::api::{Api, ApiError, Progress, Reply, StopReason, Usage};
use super::catalogue::{Catalogue, Entry};
use super::history::{History, ToolUse};
use super::manager::Manager;
use super::system_prompt::Surroundings;
use super::tool_result::{Arguments, ToolResult, text_block};

/// The most replies that one message from the user can lead to.
pub const MOST_ROUNDS: usize = 25;

/// The person in the conversation.
pub trait User {
    fn show(&self, event: Event<'_>);
    async fn approve(&self, entry: &Entry, arguments: &Arguments) -> Approval;
}

pub enum Event<'a> {
    Asking,
    Model(Progress<'a>),
    Calling(&'a Entry),
    Called { name: &'a str, arguments: &'a Arguments, result: &'a ToolResult, took: Option<Duration> },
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
pub struct TokenCount {
    pub requests: u64,
    earlier: Usage,
    /// The newest request, whose tokens are the size of the conversation.
    pub latest: Usage,
}

pub struct Host {
    api: Api,
    surroundings: Surroundings,
    conversation: Option<Conversation>,
    /// The tools that the user has approved for good, as server and name. `clear` keeps them.
    always_allowed: HashSet<(String, String)>,
    tokens: TokenCount,
}

/// The system prompt and the tools stay as they began: the API refuses a history if they change.
struct Conversation {
    system: String,
    catalogue: Catalogue,
    history: History,
    /// The words of a reply that is still arriving, or that was interrupted.
    partial: String,
    /// This turn's writes that may or may not have been made. They are refused until the user's next message.
    in_doubt: Vec<(String, Arguments)>,
}

impl TokenCount {
    pub fn total(&self) -> Usage {
        self.earlier.plus(self.latest)
    }

    fn close_request(&mut self) {
        self.earlier = self.earlier.plus(std::mem::take(&mut self.latest));
    }
}

impl Host {
    pub fn new(api: Api, surroundings: Surroundings) -> Self {
        Self { api, surroundings, conversation: None, always_allowed: HashSet::new(), tokens: TokenCount::default() }
    }

    pub fn model(&self) -> &str {
        self.api.model()
    }

    pub fn tokens(&self) -> TokenCount {
        self.tokens
    }

    /// The tools of the conversation, once it has begun.
    pub fn catalogue(&self) -> Option<&Catalogue> {
        self.conversation.as_ref().map(|conversation| &conversation.catalogue)
    }

    pub fn clear(&mut self) {
        self.conversation = None;
        self.tokens.close_request();
    }

    /// Runs one turn. After an error, or if the future is dropped, the conversation can go on.
    pub async fn ask(&mut self, question: &str, tools: &Manager, user: &impl User) -> Result<(), TurnError> {
        let conversation = match &mut self.conversation {
            Some(conversation) => conversation,
            none => none.insert(Conversation::begin(&self.surroundings, tools.catalogue().await, user)),
        };
        conversation.end_last_turn();
        conversation.history.push_question(question);
        for _ in 0..MOST_ROUNDS {
            let Reply { content, stop } = conversation.reply(&self.api, &mut self.tokens, user).await?;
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
    fn begin(surroundings: &Surroundings, catalogue: Catalogue, user: &impl User) -> Self {
        for warning in &catalogue.warnings {
            user.show(Event::Warning(warning));
        }
        let system = surroundings.system_prompt(jiff::Timestamp::now(), &catalogue.instructions);
        Self { system, catalogue, history: History::default(), partial: String::new(), in_doubt: Vec::new() }
    }

    /// Keeps the words that the user saw before interrupting, since the next message often speaks of them.
    fn end_last_turn(&mut self) {
        self.history.push_reply(vec![text_block(std::mem::take(&mut self.partial))]);
        self.history.withdraw_question();
        self.in_doubt.clear();
    }

    async fn reply(&mut self, api: &Api, tokens: &mut TokenCount, user: &impl User) -> Result<Reply, ApiError> {
        loop {
            user.show(Event::Asking);
            let request = api.request(&self.system, &self.catalogue.definitions(), self.history.messages());
            let mut counted = false;
            let mut watch = |progress: Progress<'_>| {
                match progress {
                    Progress::Text(text) => self.partial.push_str(text),
                    Progress::Usage(usage) => {
                        if !counted {
                            counted = true;
                            tokens.close_request();
                            tokens.requests += 1;
                        }
                        tokens.latest = usage;
                    }
                    _ => {}
                }
                user.show(Event::Model(progress));
            };
            let reply = api.send(request, &mut watch).await;
            self.partial.clear();
            match reply.as_ref().err().and_then(|error| self.remove_refused(error)) {
                Some(removed) => user.show(Event::Warning(&removed)),
                None => return reply,
            }
        }
    }

    /// Takes out what the API refused, and says what that was. Each time something goes for
    /// good, so asking again cannot go on for ever.
    fn remove_refused(&mut self, error: &ApiError) -> Option<String> {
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
        self.history.drop_bulky_results(why).then(|| format!("a tool's output was kept from the model: {why}"))
    }

    async fn run(
        &mut self,
        call: ToolUse,
        always_allowed: &mut HashSet<(String, String)>,
        tools: &Manager,
        user: &impl User,
    ) -> Result<(), TurnError> {
        let mut refuse = |name: &str, arguments: &Arguments, why: &str| {
            let result = ToolResult::error(format!("Not run: {why}."));
            self.history.set_result(&call.id, &result);
            user.show(Event::Called { name, arguments, result: &result, took: None });
            Ok(())
        };
        let Some(entry) = self.catalogue.by_api_name(&call.name) else {
            return refuse(&call.name, &Arguments::new(), "there is no such tool");
        };
        let name = entry.full_name();
        let Some(mut arguments) = call.arguments.map(|arguments| entry.restore_names(arguments)) else {
            return refuse(&name, &Arguments::new(), "its arguments were not a JSON object");
        };
        if let Err(why) = tools.guard(entry, &mut arguments) {
            return refuse(&name, &arguments, &why.to_string());
        }
        if self.in_doubt.iter().any(|(tool, sent)| *tool == call.name && *sent == arguments) {
            return refuse(&name, &arguments, "the same call may have taken effect already; tell the user");
        }
        let key = (entry.server.clone(), entry.tool.name().to_owned());
        if !entry.tool.is_read_only() && !always_allowed.contains(&key) {
            match user.approve(entry, &arguments).await {
                Approval::Yes => {}
                Approval::Always => {
                    always_allowed.insert(key);
                }
                Approval::No => return refuse(&name, &arguments, "the user declined"),
                Approval::Interrupt => return Err(TurnError::Interrupted),
            }
        }
        // This result stays in the history if the future is dropped during the call.
        self.history.set_result(&call.id, &ToolResult::in_doubt("the user interrupted the call"));
        user.show(Event::Calling(entry));
        let started = Instant::now();
        let result = tools.call(entry, &arguments).await;
        self.history.set_result(&call.id, &result);
        let took = Some(started.elapsed());
        user.show(Event::Called { name: &name, arguments: &arguments, result: &result, took });
        if result.is_in_doubt {
            self.in_doubt.push((call.name, arguments));
        }
        Ok(())
    }
}
