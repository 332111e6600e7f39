//! Stands in for the user and the model when a server asks for something.

use std::collections::HashSet;
use std::sync::Mutex;

use serde_json::{Value, json};
use tokio::sync::watch;

use crate::jsonrpc::ErrorObject;
use crate::mcp::{Revision, meta, method, task};
use crate::rules::probes::ABSENT;
use crate::schema::generate;
use crate::sys::lock;

/// A server that floods us with requests gets no more answers than this on one connection.
const MOST_ANSWERS: usize = 500;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FormAnswer {
    #[default]
    Accept,
    Decline,
    Cancel,
    /// Accepts, with content that breaks the form's schema.
    Invalid,
}

/// Answers the requests of a server that has a handshake, on one connection.
#[derive(Default)]
pub struct StandIn {
    state: Mutex<State>,
    /// The questions that wait for their answers, while questions are held.
    held: watch::Sender<Option<Vec<Value>>>,
}

#[derive(Default)]
struct State {
    form_answer: FormAnswer,
    requests: usize,
    questions: usize,
    has_used_options: bool,
    /// The ids of the tasks that have asked.
    tasks: HashSet<String>,
}

impl StandIn {
    /// `None` if the request is to get no response.
    pub fn answer(&self, method: &str, params: &Value) -> Option<Result<Value, ErrorObject>> {
        let mut state = lock(&self.state);
        state.requests += 1;
        if state.requests > MOST_ANSWERS {
            return None;
        }
        if method == method::PING {
            return Some(Ok(json!({})));
        }
        state.questions += 1;
        state.has_used_options |= params["mode"] == "url" || params.get("tools").or(params.get("toolChoice")).is_some();
        let mut answer = answer(method, params, state.form_answer);
        if let (Some(answer), Some(id)) = (&mut answer, task::related_id(params)) {
            meta::add(answer, meta::RELATED_TASK, json!({"taskId": id}));
            state.tasks.insert(id.to_owned());
        }
        Some(answer.ok_or_else(|| ErrorObject::method_not_found(method)))
    }

    pub fn has_heard_from(&self, task: &str) -> bool {
        lock(&self.state).tasks.contains(task)
    }

    /// From now on no question is answered, until they are released.
    pub fn hold_questions(&self) {
        self.held.send_replace(Some(Vec::new()));
    }

    /// Waits until one is held.
    pub async fn held_question(&self) {
        let _ = self.held.subscribe().wait_for(|held| held.as_ref().is_none_or(|held| !held.is_empty())).await;
    }

    /// Keeps a request for later, if it is a question and those are held.
    pub(super) fn holds(&self, request: &Value) -> bool {
        self.held.send_if_modified(|held| {
            let held = held.as_mut().filter(|held| request["method"] != method::PING && held.len() < MOST_ANSWERS);
            held.map(|held| held.push(request.clone())).is_some()
        })
    }

    pub(super) fn release_questions(&self) -> Vec<Value> {
        self.held.send_replace(None).unwrap_or_default()
    }

    /// How many requests have come, pings aside.
    pub fn questions(&self) -> usize {
        lock(&self.state).questions
    }

    /// Whether the server asked for something that a bare capability does not allow.
    pub fn has_used_options(&self) -> bool {
        lock(&self.state).has_used_options
    }

    pub fn answer_forms(&self, form_answer: FormAnswer) {
        lock(&self.state).form_answer = form_answer;
    }
}

/// What the main connection declares: all that the revision has, so that a server shows all that it can ask.
pub fn client_capabilities(revision: Revision) -> Value {
    if revision.is_within(Revision::V2025_11_25, None) {
        json!({"roots": {}, "sampling": {"tools": {}}, "elicitation": {"form": {}, "url": {}}})
    } else if revision.has_elicitation() {
        json!({"roots": {}, "sampling": {}, "elicitation": {}})
    } else {
        json!({"roots": {}, "sampling": {}})
    }
}

/// `None` for a method that we lack. No folder is offered, no link is opened, and no box is ticked.
pub fn answer(method: &str, params: &Value, form_answer: FormAnswer) -> Option<Value> {
    Some(match (method, form_answer) {
        (method::ROOTS_LIST, _) => json!({"roots": []}),
        (method::SAMPLE, _) => {
            json!({"role": "assistant", "content": {"type": "text", "text": "A test."}, "model": "mcp-lab", "stopReason": "endTurn"})
        }
        (method::ELICIT, FormAnswer::Cancel) => json!({"action": "cancel"}),
        (method::ELICIT, _) if form_answer == FormAnswer::Decline || params["mode"] == "url" => {
            json!({"action": "decline"})
        }
        (method::ELICIT, _) => {
            let schema = &params["requestedSchema"];
            let mut content = generate::object(schema);
            if form_answer == FormAnswer::Invalid {
                spoil(&mut content, schema);
            }
            json!({"action": "accept", "content": content})
        }
        _ => return None,
    })
}

/// The answer stays a well-formed message, so that only the form's own schema can refuse it.
fn spoil(content: &mut Value, schema: &Value) {
    for (name, value) in content.as_object_mut().into_iter().flatten() {
        let field = &schema["properties"][name];
        let takes_any_text = value.is_string() && field.get("enum").or(field.get("oneOf")).is_none();
        // A boolean stays false, since any text there could be read as a yes.
        if !value.is_boolean() {
            *value = if takes_any_text { json!([ABSENT]) } else { json!(ABSENT) };
        }
    }
}
