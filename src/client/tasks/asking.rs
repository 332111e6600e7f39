//! Decides whether a tool is called as a task, and words the request so.

use serde_json::{Value, json};

use crate::client::{Client, Error, OnProgress, TaskUse};
use crate::mcp::task::{self, Task};
use crate::mcp::{meta, method};
use crate::sys::lock;

/// What was done about tasks in the params of a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Asking {
    Asked,
    NotAsked,
    /// The caller has asked, and follows the task by itself.
    LeftToCaller,
}

impl Client {
    /// A `tools/call`, through the server's questions and its task.
    pub(in crate::client) async fn call(
        &self,
        mut params: Value,
        on_progress: &Option<OnProgress>,
    ) -> Result<Value, Error> {
        if self.takes_core_tasks() && self.task_use() != TaskUse::Never && !lock(&self.task_tools).is_listed {
            // Only the list says which tools take a task. If it fails, the call is a plain one.
            lock(&self.task_tools).is_listed = true;
            let _ = Box::pin(self.list_tools()).await;
        }
        let mut asking = self.ask_for_task(&mut params);
        // A task of 2025-11-25 goes on reporting progress after its request has been answered.
        let listener = on_progress.clone().filter(|_| asking == Asking::Asked && self.takes_core_tasks());
        let _listening = listener.map(|listener| self.connection.listen_for_progress(&mut params, listener));
        let mut first = self.attempt(method::TOOLS_CALL, params.clone(), on_progress).await;
        if asking == Asking::NotAsked && first.as_ref().is_err_and(|error| self.is_mended_by_task(error)) {
            lock(&self.task_tools).requires_task.insert(tool_name(&params).to_owned(), true);
            asking = self.ask_for_task(&mut params);
            first = Box::pin(self.attempt(method::TOOLS_CALL, params.clone(), on_progress)).await;
        }
        let result = self.see_through(first?, method::TOOLS_CALL, &params, on_progress).await?;
        self.outcome_of(result, asking, &params).await
    }

    pub(in crate::client) fn ask_for_task(&self, params: &mut Value) -> Asking {
        let own_capabilities = &params["_meta"][meta::CLIENT_CAPABILITIES];
        let has_declared =
            || task::declares_extension(own_capabilities) || task::declares_extension(&self.capabilities());
        if !params.is_object() || params.get("task").is_some() || (self.task_use() == TaskUse::Never && has_declared())
        {
            return Asking::LeftToCaller;
        }
        let requires_task = lock(&self.task_tools).requires_task.get(tool_name(params)).copied();
        let is_stateless = self.server.revision.is_stateless();
        let is_offered =
            if is_stateless { task::declares_extension(&self.server.capabilities) } else { requires_task.is_some() };
        let is_wanted = match self.task_use() {
            TaskUse::WhenOffered => is_offered || requires_task == Some(true),
            TaskUse::WhenRequired => requires_task == Some(true),
            TaskUse::Never => false,
        };
        if is_wanted && is_stateless {
            self.declare_extension(params);
        } else if is_wanted && self.takes_core_tasks() {
            // With no lifetime, some servers keep every task for ever.
            let lifetime = self.connection.options.task_timeout + self.timeout();
            params["task"] = json!({"ttl": lifetime.as_millis() as u64});
        } else {
            return Asking::NotAsked;
        }
        Asking::Asked
    }

    /// The outcome of the task, if the result is one.
    pub(in crate::client) async fn outcome_of(
        &self,
        result: Value,
        asking: Asking,
        params: &Value,
    ) -> Result<Value, Error> {
        match Task::created_by(&result).filter(|_| asking != Asking::LeftToCaller) {
            Some(task) => Box::pin(self.follow(task, tool_name(params))).await,
            None => Ok(result),
        }
    }

    /// The params of a request about one task.
    pub(super) fn about_task(&self, id: &str) -> Value {
        let mut params = json!({"taskId": id});
        if self.server.revision.is_stateless() {
            self.declare_extension(&mut params);
        }
        params
    }

    /// For a request about a task that the caller has worded.
    pub(in crate::client) fn declare_tasks_for_caller(&self, params: &mut Value) {
        if self.server.revision.is_stateless() && self.task_use() != TaskUse::Never {
            self.declare_extension(params);
        }
    }

    pub(super) fn can_cancel_tasks(&self) -> bool {
        task::can_be_cancelled(self.server.revision, &self.server.capabilities)
    }

    /// Only the requests that may lead to a task declare it, so that the others go out as to any server.
    fn declare_extension(&self, params: &mut Value) {
        let mut capabilities = self.capabilities();
        task::declare_extension(&mut capabilities);
        meta::add(params, meta::CLIENT_CAPABILITIES, capabilities);
    }

    /// The refusal should name what is missing. Where it does not, the server's own capabilities decide.
    fn is_mended_by_task(&self, error: &Error) -> bool {
        let Error::Rpc(error) = error else { return false };
        let is_about_tasks =
            task::is_lack_of_extension(error).unwrap_or_else(|| task::declares_extension(&self.server.capabilities));
        is_about_tasks && self.server.revision.is_stateless() && self.task_use() != TaskUse::Never
    }

    fn takes_core_tasks(&self) -> bool {
        task::can_be_asked_for(self.server.revision, &self.server.capabilities)
    }

    fn task_use(&self) -> TaskUse {
        self.connection.options.tasks
    }

    fn capabilities(&self) -> Value {
        self.connection.options.delegate.capabilities()
    }
}

fn tool_name(params: &Value) -> &str {
    params["name"].as_str().unwrap_or_default()
}
