//! A tool call that is put into bytes once, and sent many times.

use http::HeaderMap;
use serde_json::{Value, json};

use super::exchange::{Outgoing, tool_asked_as_task};
use super::tasks::Asking;
use super::{Client, Error};
use crate::mcp::method;
use crate::sys::lock;

/// For the client that made it, or another with the same revision and capabilities.
pub struct PreparedCall {
    params: Value,
    /// As JSON, with the revision's envelope.
    sent_params: String,
    headers: HeaderMap,
    asking: Asking,
    task_of: Option<String>,
}

impl PreparedCall {
    pub fn params(&self) -> &Value {
        &self.params
    }
}

impl Client {
    /// The tools must have been listed, so that the arguments which go in headers are known.
    pub fn prepare_call(&self, name: &str, arguments: Value) -> PreparedCall {
        let mut params = json!({"name": name, "arguments": arguments});
        let asking = self.ask_for_task(&mut params);
        let mirrored = lock(&self.mirrored).get(name).cloned().unwrap_or_default();
        let mut sent = params.clone();
        let headers = self.connection.address(self.server.revision, method::TOOLS_CALL, &mut sent, &mirrored);
        PreparedCall {
            params,
            sent_params: sent.to_string(),
            headers,
            asking,
            task_of: tool_asked_as_task(method::TOOLS_CALL, &sent),
        }
    }

    /// As [`Self::call_tool`].
    pub async fn call_prepared(&self, call: &PreparedCall) -> Result<Value, Error> {
        let (id, method) = (self.connection.next_id(), method::TOOLS_CALL);
        let json = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{}}}"#, call.sent_params);
        let request = Outgoing {
            id: Some(id),
            method: method.to_owned(),
            bytes: json.into(),
            headers: call.headers.clone(),
            task_of: call.task_of.clone(),
            ..Outgoing::default()
        };
        let first = self.send_in_session(request).await?;
        let result = self.see_through(first, method, &call.params, &None).await?;
        self.outcome_of(result, call.asking, &call.params).await
    }
}
