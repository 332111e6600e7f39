//! The name of each method, and what the specification says of it.
//!
//! A method stays a string, because a peer may send any.

use super::Party;

pub const INITIALIZE: &str = "initialize";
pub const DISCOVER: &str = "server/discover";
pub const PING: &str = "ping";
pub const TOOLS_LIST: &str = "tools/list";
pub const TOOLS_CALL: &str = "tools/call";
pub const PROMPTS_LIST: &str = "prompts/list";
pub const PROMPTS_GET: &str = "prompts/get";
pub const RESOURCES_LIST: &str = "resources/list";
pub const TEMPLATES_LIST: &str = "resources/templates/list";
pub const RESOURCES_READ: &str = "resources/read";
pub const SUBSCRIBE: &str = "resources/subscribe";
pub const UNSUBSCRIBE: &str = "resources/unsubscribe";
pub const COMPLETE: &str = "completion/complete";
pub const SET_LOG_LEVEL: &str = "logging/setLevel";
pub const LISTEN: &str = "subscriptions/listen";
pub const TASKS_GET: &str = "tasks/get";
pub const TASKS_CANCEL: &str = "tasks/cancel";
// In 2025-11-25 only.
pub const TASKS_RESULT: &str = "tasks/result";
pub const TASKS_LIST: &str = "tasks/list";
// In the extension only.
pub const TASKS_UPDATE: &str = "tasks/update";

// What a server asks of a client.
pub const ELICIT: &str = "elicitation/create";
pub const SAMPLE: &str = "sampling/createMessage";
pub const ROOTS_LIST: &str = "roots/list";

// Notifications.
pub const INITIALIZED: &str = "notifications/initialized";
pub const CANCELLED: &str = "notifications/cancelled";
pub const PROGRESS: &str = "notifications/progress";
pub const LOG_MESSAGE: &str = "notifications/message";
pub const TOOLS_CHANGED: &str = "notifications/tools/list_changed";
pub const PROMPTS_CHANGED: &str = "notifications/prompts/list_changed";
pub const RESOURCES_CHANGED: &str = "notifications/resources/list_changed";
pub const RESOURCE_UPDATED: &str = "notifications/resources/updated";
pub const ROOTS_CHANGED: &str = "notifications/roots/list_changed";
pub const LISTEN_ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
pub const ELICITATION_COMPLETE: &str = "notifications/elicitation/complete";
/// In 2025-11-25.
pub const TASK_STATUS: &str = "notifications/tasks/status";
/// In the extension.
pub const TASK_CHANGED: &str = "notifications/tasks";

/// All that a client may send, in any revision.
pub const OF_CLIENTS: [&str; 24] = [
    INITIALIZE,
    DISCOVER,
    PING,
    TOOLS_LIST,
    TOOLS_CALL,
    PROMPTS_LIST,
    PROMPTS_GET,
    RESOURCES_LIST,
    TEMPLATES_LIST,
    RESOURCES_READ,
    SUBSCRIBE,
    UNSUBSCRIBE,
    COMPLETE,
    SET_LOG_LEVEL,
    LISTEN,
    TASKS_GET,
    TASKS_LIST,
    TASKS_CANCEL,
    TASKS_UPDATE,
    TASKS_RESULT,
    INITIALIZED,
    CANCELLED,
    PROGRESS,
    ROOTS_CHANGED,
];

/// The one party that sends it. `None` if either may, or if the specification does not have it.
pub fn sender(method: &str) -> Option<Party> {
    match method {
        PING | CANCELLED | PROGRESS => None,
        TASKS_GET | TASKS_CANCEL | TASKS_RESULT | TASKS_LIST => None,
        ELICIT | SAMPLE | ROOTS_LIST | LOG_MESSAGE | LISTEN_ACKNOWLEDGED | ELICITATION_COMPLETE => Some(Party::Server),
        TOOLS_CHANGED | PROMPTS_CHANGED | RESOURCES_CHANGED | RESOURCE_UPDATED | TASK_CHANGED => Some(Party::Server),
        _ => OF_CLIENTS.contains(&method).then_some(Party::Client),
    }
}

/// The capability that a method needs, as a JSON pointer into the capabilities of the party that offers it.
pub fn capability(method: &str) -> Option<&'static str> {
    Some(match method {
        TOOLS_LIST | TOOLS_CALL => "/tools",
        TOOLS_CHANGED => "/tools/listChanged",
        PROMPTS_LIST | PROMPTS_GET => "/prompts",
        PROMPTS_CHANGED => "/prompts/listChanged",
        RESOURCES_LIST | TEMPLATES_LIST | RESOURCES_READ => "/resources",
        RESOURCES_CHANGED => "/resources/listChanged",
        SUBSCRIBE | UNSUBSCRIBE | RESOURCE_UPDATED => "/resources/subscribe",
        SET_LOG_LEVEL | LOG_MESSAGE => "/logging",
        COMPLETE => "/completions",
        ELICIT => "/elicitation",
        SAMPLE => "/sampling",
        ROOTS_LIST => "/roots",
        ROOTS_CHANGED => "/roots/listChanged",
        _ => return None,
    })
}

/// The member of `params` that names the tool, prompt or resource to use.
/// Only these requests may be answered with `input_required`.
pub fn subject_member(method: &str) -> Option<&'static str> {
    match method {
        TOOLS_CALL | PROMPTS_GET => Some("name"),
        RESOURCES_READ => Some("uri"),
        _ => None,
    }
}

/// The member of `params` that `Mcp-Name` mirrors.
pub fn name_header_member(method: &str) -> Option<&'static str> {
    match method {
        TASKS_GET | TASKS_UPDATE | TASKS_CANCEL => Some("taskId"),
        _ => subject_member(method),
    }
}

/// Whether it is a request about one task, which `taskId` names.
pub fn is_about_task(method: &str) -> bool {
    matches!(method, TASKS_GET | TASKS_RESULT | TASKS_UPDATE | TASKS_CANCEL)
}

/// Whether it is a notification that reports a task.
pub fn reports_task(method: &str) -> bool {
    matches!(method, TASK_STATUS | TASK_CHANGED)
}

/// Whether it is the first request of a conversation, in either era.
pub fn is_opening(method: &str) -> bool {
    matches!(method, INITIALIZE | DISCOVER)
}

/// Whether a server asks it of a client, who may have to ask a person or a model.
pub fn is_question(method: &str) -> bool {
    matches!(method, ELICIT | SAMPLE | ROOTS_LIST)
}

/// The methods whose stateless results carry caching hints.
pub const CACHEABLE: [&str; 6] = [TOOLS_LIST, PROMPTS_LIST, RESOURCES_LIST, TEMPLATES_LIST, DISCOVER, RESOURCES_READ];
