//! Sees a request through the server's questions to its final result.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::error::{Limit, ProtocolError};
use super::{Client, Error, OnProgress, delegate};
use crate::jsonrpc::Code;
use crate::mcp::{method, outcome};
use crate::sys::{lock, text};

const MOST_ROUNDS: usize = 20;

impl Client {
    /// Any request, with the revision's envelope and headers. `params` is an object or null.
    pub async fn request(&self, method: &str, params: Value) -> Result<Value, Error> {
        self.request_with_progress(method, params, None).await
    }

    /// The result, which may itself say `isError`.
    pub async fn call_tool(
        &self,
        name: &str,
        arguments: Value,
        on_progress: Option<OnProgress>,
    ) -> Result<Value, Error> {
        self.request_with_progress(method::TOOLS_CALL, json!({"name": name, "arguments": arguments}), on_progress).await
    }

    pub async fn request_with_progress(
        &self,
        method: &str,
        mut params: Value,
        on_progress: Option<OnProgress>,
    ) -> Result<Value, Error> {
        if method::is_about_task(method) {
            self.declare_tasks_for_caller(&mut params);
        }
        if method == method::TOOLS_CALL {
            return self.call(params, &on_progress).await;
        }
        let first = self.attempt(method, params.clone(), &on_progress).await?;
        self.see_through(first, method, &params, &on_progress).await
    }

    /// Goes on from a request's first result for as long as the server asks for input.
    pub(super) async fn see_through(
        &self,
        mut result: Value,
        method: &str,
        params: &Value,
        on_progress: &Option<OnProgress>,
    ) -> Result<Value, Error> {
        let mut round = 0;
        while self.server.revision.is_stateless() && outcome::needs_input(&result) {
            if round + 1 == MOST_ROUNDS {
                return Err(Limit::Rounds(MOST_ROUNDS).into());
            }
            let mut retry = params.as_object().cloned().unwrap_or_default();
            if let Some(questions) = result["inputRequests"].as_object().filter(|questions| !questions.is_empty()) {
                retry.insert("inputResponses".into(), self.answer_all(questions).await?);
            } else {
                // A server that has nothing to ask wants time.
                tokio::time::sleep(Duration::from_millis(100) * round as u32).await;
            }
            if let Some(state) = result.get("requestState") {
                retry.insert("requestState".into(), state.clone());
            }
            result = Box::pin(self.attempt(method, retry.into(), on_progress)).await?;
            round += 1;
        }
        Ok(result)
    }

    pub(super) async fn attempt(
        &self,
        method: &str,
        params: Value,
        on_progress: &Option<OnProgress>,
    ) -> Result<Value, Error> {
        if method == method::TOOLS_CALL && self.mirrors_arguments() {
            self.call_with_headers(params, on_progress).await
        } else {
            self.request_once(method, params, &[], on_progress).await
        }
    }

    /// One `tools/call`. If the server misses a mirrored argument, the tool's definition is new
    /// to us or has changed, so it is fetched and the refused call repeated.
    async fn call_with_headers(&self, params: Value, on_progress: &Option<OnProgress>) -> Result<Value, Error> {
        let name = params["name"].as_str().unwrap_or_default();
        let mirrored = || lock(&self.mirrored).get(name).cloned().unwrap_or_default();
        let known = mirrored();
        let outcome = self.request_once(method::TOOLS_CALL, params.clone(), &known, on_progress).await;
        let is_mismatch = matches!(&outcome, Err(Error::Rpc(error)) if error.code == Code::HEADER_MISMATCH);
        if is_mismatch && self.list_tools().await.is_ok() && mirrored() != known {
            return self.request_once(method::TOOLS_CALL, params.clone(), &mirrored(), on_progress).await;
        }
        outcome
    }

    pub(super) async fn answer_all(&self, questions: &Map<String, Value>) -> Result<Value, Error> {
        let mut answers = Map::new();
        for (key, question) in questions {
            let method = question["method"].as_str().unwrap_or_default();
            let unanswered =
                |cause| ProtocolError::UnansweredQuestion { method: text::excerpt(method, 60), cause: Box::new(cause) };
            let answer = delegate::ask(&*self.connection.options.delegate, method, &question["params"]).await;
            answers.insert(key.clone(), answer.map_err(unanswered)?);
        }
        Ok(answers.into())
    }
}
