//! Stands in for the user and the model when a server asks for something.

use std::sync::Mutex;

use serde_json::{Value, json};

use crate::mcp::{Revision, method};
use crate::rules::features::ABSENT;
use crate::schema::generate::{self, Clues, Style};
use crate::sys::lock;

/// How a form is answered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Manner {
    #[default]
    Accept,
    Decline,
    Cancel,
    /// Accepts, with content that breaks the form's schema.
    Botch,
}

/// Answers the requests of a server that has a handshake, on one connection.
#[derive(Default)]
pub struct Respondent(Mutex<State>);

#[derive(Default)]
struct State {
    manner: Manner,
    asked: usize,
    has_used_options: bool,
}

impl Respondent {
    /// `None` for a method that we lack.
    pub fn answer(&self, method: &str, params: &Value) -> Option<Value> {
        let mut state = lock(&self.0);
        state.asked += 1;
        state.has_used_options |= params["mode"] == "url" || params.get("tools").or(params.get("toolChoice")).is_some();
        answer(method, params, state.manner)
    }

    pub(super) fn asked(&self) -> usize {
        lock(&self.0).asked
    }

    /// Whether the server asked for something that a bare capability does not allow.
    pub(super) fn has_used_options(&self) -> bool {
        lock(&self.0).has_used_options
    }

    pub(super) fn set_manner(&self, manner: Manner) {
        lock(&self.0).manner = manner;
    }
}

/// What the main connection declares: all that the revision has, so that a server shows all that it can ask.
pub fn client_capabilities(revision: Revision) -> Value {
    match revision {
        _ if revision.is_within(Revision::V2025_11_25, None) => {
            json!({"roots": {}, "sampling": {"tools": {}}, "elicitation": {"form": {}, "url": {}}})
        }
        _ if revision.has_elicitation() => json!({"roots": {}, "sampling": {}, "elicitation": {}}),
        _ => json!({"roots": {}, "sampling": {}}),
    }
}

/// No folder is offered, no link is opened, and no box is ticked.
pub fn answer(method: &str, params: &Value, manner: Manner) -> Option<Value> {
    Some(match (method, manner) {
        (method::ROOTS_LIST, _) => json!({"roots": []}),
        (method::SAMPLE, _) => {
            json!({"role": "assistant", "content": {"type": "text", "text": "A test."}, "model": "mcp-lab", "stopReason": "endTurn"})
        }
        (method::ELICIT, Manner::Cancel) => json!({"action": "cancel"}),
        (method::ELICIT, _) if manner == Manner::Decline || params["mode"] == "url" => {
            json!({"action": "decline"})
        }
        (method::ELICIT, _) => {
            let schema = &params["requestedSchema"];
            let mut content = generate::object(schema, Style::Full, &Clues::default());
            if manner == Manner::Botch {
                botch(&mut content, schema);
            }
            json!({"action": "accept", "content": content})
        }
        _ => return None,
    })
}

/// The answer stays a well-formed message, so that only the form's own schema can refuse it.
fn botch(content: &mut Value, schema: &Value) {
    for (name, value) in content.as_object_mut().into_iter().flatten() {
        let field = &schema["properties"][name];
        let takes_any_text = value.is_string() && field.get("enum").or(field.get("oneOf")).is_none();
        // Nothing is put where it could be read as a yes.
        if !value.is_boolean() {
            *value = if takes_any_text { json!([ABSENT]) } else { json!(ABSENT) };
        }
    }
}
