//! Tasks: a tool call that is answered with a handle, and whose outcome the client fetches later.
//!
//! Revision 2025-11-25 has them in its core, and there the client asks for one. From 2026-07-28 they are an extension,
//! and there the server decides.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::{Revision, era, meta, method};
use crate::jsonrpc::{Code, ErrorObject};

/// The key in the `extensions` of either party's capabilities.
pub const EXTENSION: &str = "io.modelcontextprotocol/tasks";
/// The `resultType` of a result that creates a task, in the extension.
pub const RESULT_TYPE: &str = "task";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Working,
    InputRequired,
    Completed,
    Failed,
    Cancelled,
}

impl Status {
    pub const ALL: [Self; 5] = [Self::Working, Self::InputRequired, Self::Completed, Self::Failed, Self::Cancelled];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Working => "working",
            Self::InputRequired => "input_required",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }

    pub fn is_terminal(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Cancelled)
    }
}

/// A task as a server reports it, in either form. Only its id is known to be well formed.
#[derive(Clone, Copy, Debug)]
pub struct Task<'a>(&'a Value);

impl<'a> Task<'a> {
    /// For a result of `tasks/get`, or the params of a notification about a task.
    pub fn new(report: &'a Value) -> Option<Self> {
        report["taskId"].is_string().then_some(Self(report))
    }

    /// The task that stands in a result in place of the outcome. A tool's own result has `content`.
    pub fn created_by(result: &'a Value) -> Option<Self> {
        if result["resultType"] == RESULT_TYPE {
            Self::new(result)
        } else {
            Self::new(&result["task"]).filter(|_| result["content"].as_array().is_none_or(Vec::is_empty))
        }
    }

    pub fn id(self) -> &'a str {
        self.0["taskId"].as_str().unwrap_or_default()
    }

    /// `None` for a word that the specification does not have.
    pub fn status(self) -> Option<Status> {
        Status::ALL.into_iter().find(|status| self.0["status"] == status.as_str())
    }

    pub fn is_terminal(self) -> bool {
        self.status().is_some_and(Status::is_terminal)
    }

    pub fn status_message(self) -> Option<&'a str> {
        self.0["statusMessage"].as_str()
    }

    /// How long the server would like the client to wait between two polls.
    pub fn poll_interval(self) -> Option<Duration> {
        self.milliseconds("pollIntervalMs").or_else(|| self.milliseconds("pollInterval"))
    }

    /// How long after its creation the server keeps it. `None` if there is no limit.
    pub fn lifetime(self) -> Option<Duration> {
        self.milliseconds("ttlMs").or_else(|| self.milliseconds("ttl"))
    }

    /// The open questions by their keys, in the extension.
    pub fn questions(self) -> Option<&'a Map<String, Value>> {
        self.0["inputRequests"].as_object()
    }

    /// In the extension, the tool's result or its JSON-RPC error. Some servers call a task failed for `isError`.
    pub fn outcome(self) -> Option<Result<&'a Value, &'a Value>> {
        let member = |name| self.0.get(name).filter(|member| member.is_object());
        match self.status()? {
            Status::Completed => member("result").map(Ok),
            Status::Failed => {
                member("error").map(Err).or(member("result").filter(|result| result["isError"] == true).map(Ok))
            }
            _ => None,
        }
    }

    /// For a task of 2025-11-25 that has failed and gives a result that does not say so, the error that it stands for.
    pub fn unspoken_failure(self, result: &Value) -> Option<ErrorObject> {
        let is_unspoken = self.status() == Some(Status::Failed) && result["isError"] != true;
        is_unspoken.then(|| ErrorObject::new(Code::INTERNAL_ERROR, self.status_message().unwrap_or("The task failed")))
    }

    pub fn json(self) -> &'a Value {
        self.0
    }

    fn milliseconds(self, member: &str) -> Option<Duration> {
        Duration::try_from_secs_f64(self.0[member].as_f64()? / 1000.0).ok()
    }
}

/// Whether either party's capabilities have the extension.
pub fn declares_extension(capabilities: &Value) -> bool {
    capabilities["extensions"][EXTENSION].is_object()
}

/// Whether a server of 2025-11-25 lets a client ask for a tool call as a task.
pub fn takes_tool_calls(capabilities: &Value) -> bool {
    capabilities["tasks"]["requests"]["tools"]["call"].is_object()
}

/// Whether a client may ask this server for a tool call as a task, in the form of 2025-11-25.
pub fn can_be_asked_for(revision: Revision, capabilities: &Value) -> bool {
    revision.has_core_tasks() && takes_tool_calls(capabilities)
}

pub fn can_be_cancelled(revision: Revision, capabilities: &Value) -> bool {
    revision.is_stateless() || capabilities["tasks"]["cancel"].is_object()
}

/// Whether a call was refused for not declaring the extension. `None` if the refusal does not say what is missing.
pub fn is_lack_of_extension(error: &ErrorObject) -> Option<bool> {
    if error.code != Code::MISSING_CAPABILITY {
        return Some(false);
    }
    error.data.as_ref()?.get("requiredCapabilities").map(declares_extension)
}

/// Whether a request asks for a task or, in the extension, says that it would take one.
pub fn is_asked_for(method: &str, params: &Value) -> bool {
    method == method::TOOLS_CALL
        && match era::is_stateless_request(params) {
            true => declares_extension(&params["_meta"][meta::CLIENT_CAPABILITIES]),
            false => params["task"].is_object(),
        }
}

/// Takes the extension out of either party's capabilities.
pub fn undeclare_extension(capabilities: &mut Value) {
    let Some(declared) = capabilities.as_object_mut() else { return };
    let Some(Value::Object(extensions)) = declared.get_mut("extensions") else { return };
    if extensions.shift_remove(EXTENSION).is_some() && extensions.is_empty() {
        declared.shift_remove("extensions");
    }
}

/// Adds the extension to either party's capabilities.
pub fn declare_extension(capabilities: &mut Value) {
    if let Some(declared) = capabilities.as_object_mut()
        && let Value::Object(extensions) = declared.entry("extensions").or_insert_with(|| json!({}))
    {
        extensions.insert(EXTENSION.into(), json!({}));
    }
}

/// The id of the task that params or a result say they belong to, in 2025-11-25.
pub fn related_id(body: &Value) -> Option<&str> {
    body["_meta"][meta::RELATED_TASK]["taskId"].as_str()
}

/// Makes the result of a task what a plain call would have given.
pub fn make_plain(result: &mut Value, revision: Revision) {
    meta::remove(result, &[meta::RELATED_TASK]);
    if let Some(members) = result.as_object_mut().filter(|_| revision.is_stateless()) {
        members.entry("resultType").or_insert("complete".into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_is_told_from_a_tools_own_result_in_both_forms() {
        for (result, id) in [
            (json!({"resultType": "task", "taskId": "a"}), Some("a")),
            (json!({"task": {"taskId": "b"}}), Some("b")),
            (json!({"task": {"taskId": "b"}, "content": []}), Some("b")),
            (json!({"task": {"taskId": "b"}, "content": [{"type": "text", "text": "done"}]}), None),
            (json!({"resultType": "complete", "taskId": "a"}), None),
            (json!({"resultType": "task", "taskId": 1}), None),
        ] {
            assert_eq!(Task::created_by(&result).map(Task::id), id, "{result}");
        }
    }

    #[test]
    fn a_time_that_is_no_duration_is_absent() {
        let interval = |value: Value| Task(&json!({"pollInterval": value})).poll_interval();
        assert_eq!(interval(json!(250)), Some(Duration::from_millis(250)));
        assert_eq!([json!(-1), json!(1e300), json!("5")].map(interval), [None; 3]);
    }
}
